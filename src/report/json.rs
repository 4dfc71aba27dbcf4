//! The report for programs. Fields are only ever added.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::Report;
use super::run::RunReport;
use crate::domain::changes::{Alert, AlertKind, Changes, Source};
use crate::domain::coverage::Gap;
use crate::domain::secret::masked;
use crate::domain::signal::Signal;
use crate::domain::text::one_line;
use crate::guards::entry::Entry;
use crate::session::meter::Spend;

pub fn json(report: &Report) -> Value {
    let mut total = totals(report, &report.runs.iter().collect::<Vec<_>>());
    (total["by_day"], total["by_project"]) = (spends(report, &report.by_day()), spends(report, &report.by_project()));
    total["by_model"] = spends(report, &report.by_model());
    total["by_harness"] = spends(report, &report.by_machine());
    let sessions: Vec<_> = report.runs.iter().map(|run| session(report, run)).collect();
    json!({"sessions": sessions, "never_started": report.unstarted, "total": total, "since": report.since, "prices": report.price_sources(), "problems": report.problems})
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
        "reviewed": run.standing.is_reviewed,
        "needs_person": run.standing.needs_person(),
        "waits_for": run.standing.waits_for,
        "asked": run.asked,
        "retries": run.retries.0,
        "failed_compactions": run.failed_compactions.0,
        "changes": run.changes.as_ref().map(changes),
        "git": run.changes.as_ref().and_then(git),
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

fn changes(changes: &Changes) -> Value {
    let alert =
        |it: &Alert| json!({"kind": it.kind, "names": it.names.names, "count": it.names.count, "text": it.to_string()});
    json!({
        "source": changes.source,
        "complete": changes.complete,
        "folders": changes.folders,
        "files": changes.files,
        "lines": changes.brief().lines,
        "commits": changes.commits,
        "alerts": Vec::from_iter(changes.alerts.iter().map(alert)),
        "not_covered": Vec::from_iter(changes.gaps.iter().map(ToString::to_string)),
        "shared_with": changes.shared_with,
        "rewound": changes.rewound,
    })
}

/// The part of the changes in which git has a say.
fn git(changes: &Changes) -> Option<Value> {
    let gone = changes.alerts.iter().find(|alert| alert.kind == AlertKind::WorkspaceGone).map(ToString::to_string);
    let unread =
        || changes.gaps.iter().find_map(|gap| if let Gap::Unread(why) = gap { Some(why.clone()) } else { None });
    let mut git = json!({
        "commits": changes.commits,
        "files": Vec::from_iter(changes.files.iter().filter(|file| file.committed.is_some())),
        "complete": changes.complete,
        "shared_with": changes.shared_with,
        "guess": changes.source == Source::Guess,
    });
    let problem = gone.or_else(unread).inspect(|problem| git["problem"] = json!(problem));
    (changes.is_in_repository || problem.is_some()).then_some(git)
}

/// A file that a file tool has changed is spelled as that tool spelled it.
fn files_changed(run: &RunReport) -> BTreeSet<&str> {
    let of_tools = Vec::from_iter(run.files_of_tools().map(|(name, _)| name.as_str()));
    let named = BTreeSet::from_iter(of_tools.iter().map(|name| run.absolute(name)));
    let others = run.changed_files().iter().map(|file| &*file.path).filter(|path| !named.contains(&run.absolute(path)));
    others.chain(of_tools).collect()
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
