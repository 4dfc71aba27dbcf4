//! The report for programs. Fields are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::Report;
use super::run::RunReport;
use crate::domain::secret::masked;
use crate::domain::signal::Signal;
use crate::domain::text::one_line;
use crate::guards::entry::Entry;
use crate::session::meter::Spend;

pub fn json(report: &Report) -> Value {
    let mut total = totals(report, &report.runs.iter().collect::<Vec<_>>());
    (total["by_day"], total["by_project"]) = (spends(report, &report.by_day()), spends(report, &report.by_project()));
    total["by_harness"] = spends(report, &report.by_machine());
    let sessions: Vec<_> = report.runs.iter().map(|run| session(report, run)).collect();
    json!({"sessions": sessions, "total": total, "since": report.since, "prices": report.price_sources(), "problems": report.problems})
}

fn totals(report: &Report, runs: &[&RunReport]) -> Value {
    let sum = |of: &dyn Fn(&RunReport) -> u64| runs.iter().map(|run| of(run)).sum::<u64>();
    let count = |signal: Signal| (signal.name().to_owned(), sum(&|run| run.signals.get(signal).into()).into());
    let mut totals = spend(report, runs.iter().map(|run| run.spend).sum());
    totals["tool_calls"] = sum(&|run| run.tool_calls).into();
    totals["signals"] =
        Signal::ALL.into_iter().filter(|signal| *signal != Signal::Stall).map(count).collect::<Map<_, _>>().into();
    totals["stalls"] = count(Signal::Stall).1;
    totals["warnings"] = sum(&|run| run.warnings).into();
    totals["interruptions"] = sum(&|run| run.denials + run.holds).into();
    totals
}

fn session(report: &Report, run: &RunReport) -> Value {
    let with = |mut value: Value, more: Value| {
        value.as_object_mut().into_iter().zip(more.as_object()).for_each(|(fields, more)| fields.extend(more.clone()));
        value
    };
    let entry = |entry: &Entry| with(json!(entry), json!({"text": entry.action.to_string()}));
    let agents =
        run.by_agent.iter().map(|(id, (name, spent))| with(spend(report, *spent), json!({"id": id, "name": name})));
    let turns = run.dearest_turns.iter().map(|(turn, spent)| with(spend(report, *spent), json!({"turn": turn})));
    let what_if = run.what_if.iter().map(|would| {
        with(
            entry(&would.entry),
            json!({"turn": would.turn, "differs": would.differs, "spent_after": would.spent_after.map(|spent| spend(report, spent))}),
        )
    });
    let own = json!({
        "id": run.id,
        "harness": run.harness,
        "title": run.title,
        "cwd": run.project,
        "workspace": run.workspace(),
        "outcome": run.outcome,
        "result": run.standing.result,
        "tasks": run.standing.tasks,
        "needs_person": run.standing.needs_person(),
        "waits_for": run.standing.waits_for,
        "asked": run.asked,
        "retries": run.retries.0,
        "failed_compactions": run.failed_compactions.0,
        "git": run.changes.as_ref().map(|read| match read {
            Ok(changes) => with(json!(changes), json!({"shared_with": run.sharers})),
            Err(problem) => json!({"problem": problem}),
        }),
        "began": (run.began > 0).then_some(run.began),
        "ended": (run.ended > 0).then_some(run.ended),
        "turns": run.turns,
        "working_ms": run.working,
        "waiting_ms": run.waiting,
        "by_model": spends(report, &run.by_model),
        "subagents": agents.collect::<Vec<_>>(),
        "dearest_turns": turns.collect::<Vec<_>>(),
        "unanswered": run.unanswered,
        "files_changed": files_changed(run),
        "gates": run.journal.iter().map(entry).collect::<Vec<_>>(),
        "what_if": what_if.collect::<Vec<_>>(),
    });
    with(totals(report, &[run]), own)
}

/// By the file tools, and by any other means as git knows them.
fn files_changed(run: &RunReport) -> BTreeSet<&str> {
    let of_git = run.git_files().iter().map(|file| &*file.path).filter(|path| !run.files.contains(&run.absolute(path)));
    run.files.iter().map(String::as_str).chain(of_git).collect()
}

fn spend(report: &Report, spend: Spend) -> Value {
    json!({"usage": spend.usage, "cost": spend.cost.json(report.policy.prices.currency, true)})
}

fn spends(report: &Report, spends: &BTreeMap<String, Spend>) -> Value {
    spends
        .iter()
        .map(|(key, spent)| (one_line(&masked(key), 4_096), spend(report, *spent)))
        .collect::<Map<_, _>>()
        .into()
}
