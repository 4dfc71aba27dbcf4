//! What the report says to people, before it is laid out as text or as Markdown.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Report;
use super::run::{RunReport, WhatIf};
use super::standing::Standing;
use crate::domain::Millis;
use crate::domain::changes::{ChangedFile, Changes, Commit, Source, moved_words};
use crate::domain::event::Todo;
use crate::domain::queue::{Unstarted, UnstartedState};
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::secret::masked;
use crate::domain::text::{one_line, span, tokens, unmarked};
use crate::guards::entry::Action;
use crate::session::meter::Spend;
use crate::words::tr;

pub(super) struct Section {
    pub title: String,
    pub rows: Vec<Row>,
}

pub(super) struct Row {
    pub label: &'static str,
    pub items: Vec<String>,
    /// Each item is a sentence, which gets a line of its own.
    pub is_prose: bool,
}

impl Section {
    fn new(title: String, rows: impl IntoIterator<Item = Row>) -> Self {
        Self { title, rows: rows.into_iter().filter(|row| !row.items.is_empty()).collect() }
    }
}

fn prose(label: &'static str, items: impl IntoIterator<Item = String>) -> Row {
    Row { label, items: items.into_iter().filter(|item| !item.is_empty()).collect(), is_prose: true }
}

fn list(label: &'static str, items: impl IntoIterator<Item = String>) -> Row {
    Row { is_prose: false, ..prose(label, items) }
}

/// What needs a person comes first, the worst at the top. The rest goes by cost.
pub(super) fn worst_first(report: &Report) -> Vec<&RunReport> {
    let mut runs: Vec<_> = report.runs.iter().collect();
    runs.sort_by_key(|run| {
        let kind = run.standing.result.as_ref().map_or(ResultKind::Stopped, |result| result.kind);
        (
            run.standing.is_reviewed,
            run.standing.waits_for.is_none(),
            !run.standing.needs_person(),
            !has_alerts(run),
            kind,
            !run.what_if.iter().any(|would| would.differs),
            Reverse(run.spend.cost.total()),
        )
    });
    runs
}

/// A guess has only the alert that the folder is gone, which is true of most old runs.
pub(super) fn has_alerts(run: &RunReport) -> bool {
    let changes = run.changes.iter().filter(|changes| changes.source == Source::Checkpoints);
    changes.flat_map(|changes| &changes.alerts).next().is_some()
}

fn has_unreviewed_alerts(run: &RunReport) -> bool {
    has_alerts(run) && !run.standing.is_reviewed
}

/// The title, and a line for each machine that was not read, each of `runs` and each task that never started.
pub(super) fn opening(report: &Report, runs: Vec<String>) -> (String, Vec<String>) {
    let since = report.since.and_then(|since| clock(report, since, "%Y-%m-%d %H:%M"));
    let since = since.map(|time| tr!("since-time-suffix", time)).unwrap_or_default();
    let mut lines = runs;
    let verdict = match report.runs.iter().filter(|run| run.standing.needs_person()).count() {
        0 => tr("none-needs-person").to_owned(),
        1 => tr("n-1-needs-person").to_owned(),
        count => tr!("count-need-person", count),
    };
    let unread: Vec<_> = report
        .machines
        .iter()
        .filter_map(|(name, why)| Some(tr!("name-was-not-read-why", name, why = why.as_ref()?)))
        .collect();
    let lacks = if unread.is_empty() {
        String::new()
    } else {
        tr!("and-machines-not-read", machines = tr!("n-machines", count = unread.len()))
    };
    let has_failed_check = |run: &&RunReport| run.standing.tasks.iter().any(|task| !task.failed_checks.is_empty());
    let checks = match report.runs.iter().filter(has_failed_check).count() {
        0 => String::new(),
        count => tr!("count-with-failed-check", count),
    };
    let alerts = match report.runs.iter().filter(|run| has_unreviewed_alerts(run)).count() {
        0 => String::new(),
        count => tr!("count-with-alerts", count),
    };
    let never_started = match report.unstarted.len() {
        0 => String::new(),
        count => tr!("count-never-started", count),
    };
    lines.splice(..0, unread);
    lines.extend(report.unstarted.iter().map(unstarted_line));
    (
        format!("{}{since}: {verdict}{checks}{alerts}{never_started}{lacks}", tr!("n-runs", count = report.runs.len())),
        lines,
    )
}

/// Of each run that needs a person, or has changed something that a reviewer must not miss.
pub(super) fn warnings(report: &Report) -> Vec<String> {
    let is_meant = |run: &&RunReport| run.standing.needs_person() || has_unreviewed_alerts(run);
    worst_first(report).into_iter().filter(is_meant).map(run_line).collect()
}

fn run_line(run: &RunReport) -> String {
    let machine = run.harness.as_ref().map(|machine| tr!("on-machine", machine)).unwrap_or_default();
    format!("{} ({}{machine}) – {}", one_line(&masked(&run.title), 60), run.id.short(), result(run))
}

fn unstarted_line(Unstarted { id, title, state, reason, harness, .. }: &Unstarted) -> String {
    let machine = harness.as_ref().map(|machine| tr!("on-machine", machine)).unwrap_or_default();
    let why = if *state == UnstartedState::Queued { tr!("report-still-queued", reason) } else { reason.clone() };
    tr!("report-never-started", title = one_line(&masked(title), 60), id = id.short(), machine, why)
}

pub(super) fn result(run: &RunReport) -> String {
    let Standing { waits_for, result, resumes_in, neglected, .. } = &run.standing;
    let words = |result: &RunResult, next: &str| format!("{}{next}: {}", result.label(), result.reason);
    let now = match (waits_for, result) {
        (Some(waits_for), _) => waits_for.clone(),
        (_, Some(result)) => {
            let next = resumes_in.map(|left| tr!("resuming-in-left", left = span(left))).unwrap_or_default();
            return words(result, &next);
        }
        _ if run.turns == 0 && run.outcome == "no turn" => tr("it-has-had-no-turn").into(),
        _ => tr("still-at-work-where-its-log-ends").to_owned(),
    };
    Vec::from_iter([now].into_iter().chain(neglected.iter().map(|earlier| words(earlier, "")))).join("; ")
}

/// Of several tasks, those that need a person come first, since a screen shows only a few.
fn asked(run: &RunReport) -> Row {
    let Standing { tasks, open_task, forgotten_tasks, .. } = &run.standing;
    if tasks.len() + usize::from(open_task.is_some()) < 2 {
        return prose(tr("Asked"), run.asked.clone());
    }
    let mut numbered = Vec::from_iter((1..).zip(tasks));
    numbered.sort_by_key(|(_, task)| !task.kind.needs_person());
    let ended = numbered.into_iter().map(|(number, task)| format!("({number}) {}", task.task_line()));
    let open = open_task.iter().map(|task| format!("({}) {}", tasks.len() + 1, one_line(task, 100)));
    let forgotten = (*forgotten_tasks > 0).then(|| tr!("and-count-older-ones", count = forgotten_tasks));
    prose(tr("Tasks"), ended.chain(open).chain(forgotten))
}

/// What the present settings would have done, beyond what the gates did.
pub(super) fn what_if_words(report: &Report) -> Option<String> {
    let differing = |gravity| {
        let what_ifs = report.runs.iter().flat_map(|run| &run.what_if).filter(|would| would.differs);
        what_ifs.filter(|would| would.entry.action.verdict().is_some_and(|(of, _)| of == gravity)).count()
    };
    let what_if = [
        (differing(1) > 0).then(|| tr!("n-warnings", count = differing(1))),
        (differing(2) > 0).then(|| tr!("n-denials", count = differing(2))),
        (differing(3) > 0).then(|| tr!("n-holds", count = differing(3))),
    ];
    let what_if = Vec::from_iter(what_if.into_iter().flatten());
    (!what_if.is_empty()).then(|| tr!("these-settings-would-have-added-actions", actions = what_if.join(", ")))
}

pub(super) fn totals(report: &Report) -> Section {
    let several = |spends: BTreeMap<String, Spend>| spends.into_iter().filter(|_| report.runs.len() > 1);
    let total = report.total().cost.in_words(report.policy.prices.currency);
    let rows = [
        prose(tr("Cost"), [tr!("total-by-source", total, source = report.price_sources())]),
        prose(tr("Caveats"), BTreeSet::from_iter(report.runs.iter().flat_map(|run| run.caveats.iter().cloned()))),
        prose(tr("Tokens"), [token_words(report.total())]),
        list(
            tr("by-day"),
            report.by_day().into_iter().rev().map(|(day, spend)| format!("{day} {}", cost(report, spend))),
        ),
        prose(tr("by-machine"), [dearest_first(report, report.by_machine()).join(" · ")]),
        list(tr("by-model"), dearest_first(report, several(report.by_model()))),
        list(tr("by-project"), dearest_first(report, several(report.by_project()))),
        prose(tr("what-if-sentence"), what_if_words(report)),
    ];
    Section::new(tr("Totals").into(), rows)
}

pub(super) fn of_run(report: &Report, run: &RunReport) -> Section {
    let failures =
        |(count, why): &(usize, String), failures| (*count > 0).then(|| tr!("failures-last-why", failures, why));
    let trouble = [
        failures(&run.retries, tr!("n-retried-requests", count = run.retries.0)),
        failures(&run.failed_compactions, tr!("n-failed-compactions", count = run.failed_compactions.0)),
    ];
    let mut rows = vec![
        asked(run),
        prose(tr("Result"), [result(run)]),
        prose(tr("last-words"), [unmarked(&masked(&run.standing.last_message), usize::MAX)]),
        list(
            tr("left-to-do"),
            run.standing.todos.iter().filter(|todo| todo.is_open()).map(|Todo { content, .. }| content.clone()),
        ),
        prose(tr("Trouble"), trouble.into_iter().flatten()),
        prose(tr("Unanswered"), run.unanswered.clone()),
    ];
    rows.extend(changes(run));
    rows.push(prose(
        tr("Cost"),
        [tr!("cost-for-tokens", cost = cost(report, run.spend), tokens = token_words(run.spend))],
    ));
    rows.extend(spending(report, run));
    rows.extend(gates(report, run));
    Section::new(
        tr!("title-id-in-folder", title = masked(&run.title), id = run.id.short(), folder = report.place(run)),
        rows,
    )
}

fn changes(run: &RunReport) -> [Row; 4] {
    let changes = || run.changes.iter();
    let is_guess = changes().all(|changes| changes.source == Source::Guess);
    // The result has those of a run with checkpoints that has ended.
    let is_in_result =
        run.standing.waits_for.is_none() && run.standing.result.as_ref().is_some_and(|it| it.changes.is_some());
    let alerts = changes().filter(|_| !is_in_result).flat_map(|changes| &changes.alerts).map(ToString::to_string);
    let moved = run.moved_to.as_deref().filter(|_| is_guess).map(moved_words);
    let summary =
        changes().map(Changes::summary).chain(alerts).chain(changes().flat_map(Changes::remarks)).chain(moved);
    let others = run.files_of_tools().filter(|(_, is_listed)| !is_listed).map(|(name, _)| name.clone());
    let gaps = changes().flat_map(|changes| &changes.gaps);
    [
        prose(tr("Changed"), summary),
        prose(tr("Commits"), changes().flat_map(|changes| &changes.commits).map(Commit::words)),
        list(tr("Files"), run.changed_files().iter().map(ChangedFile::words).chain(others)),
        prose(tr("not-covered"), gaps.map(ToString::to_string)),
    ]
}

fn spending(report: &Report, run: &RunReport) -> [Row; 5] {
    let mut work = format!("{}, {}", tr!("n-turns", count = run.turns), tr!("n-calls", count = run.tool_calls));
    if let Some(began) = clock(report, run.began, "%m-%d %H:%M") {
        work += &tr!(
            "from-began-working-waiting-on-people",
            began,
            working = span(run.working),
            waiting = span(run.waiting)
        );
    }
    let signals: Vec<_> = run.signals.present().map(|(signal, count)| format!("{} {count}", signal.name())).collect();
    let turns = run.dearest_turns.iter().map(|(turn, spend)| (tr!("turn-turn", turn), *spend));
    [
        prose(tr("Work"), [work]),
        list(tr("Models"), dearest_first(report, run.by_model.clone())),
        list(tr("Sub-agents"), dearest_first(report, run.by_agent.values().cloned())),
        list(tr("Dearest"), dearest_first(report, turns.filter(|_| run.dearest_turns.len() > 1))),
        prose(tr("Signals"), [signals.join(", ")]),
    ]
}

/// The gravest first, since a screen shows only a few.
fn gates(report: &Report, run: &RunReport) -> [Row; 2] {
    let gravity = |action: &Action| action.verdict().map_or(0, |(gravity, _)| gravity);
    let at = |time| clock(report, time, "%H:%M ").unwrap_or_default();
    let would = |would: &WhatIf| {
        let after = would.spent_after.map(|spent| {
            tr!("after-it-run-spent-cost-tokens", cost = cost(report, spent), tokens = tokens(spent.usage.missed()))
        });
        format!(
            "{}{}: {}{}",
            at(would.entry.time),
            tr!("turn-turn", turn = would.turn),
            would.entry.action.as_what_if(),
            after.unwrap_or_default()
        )
    };
    let mut what_if: Vec<_> = run.what_if.iter().filter(|would| would.differs).collect();
    let mut journal: Vec<_> = run.journal.iter().collect();
    what_if.sort_by_key(|would| Reverse(gravity(&would.entry.action)));
    journal.sort_by_key(|entry| Reverse(gravity(&entry.action)));
    [
        prose(tr("gates-did"), journal.into_iter().map(|entry| format!("{}{}", at(entry.time), entry.action))),
        prose(tr("what-if-sentence"), what_if.into_iter().map(would)),
    ]
}

pub(super) fn cost(report: &Report, spend: Spend) -> String {
    spend.cost.show(report.policy.prices.currency)
}

fn token_words(spend: Spend) -> String {
    let [uncached, cached, output] = [spend.usage.missed(), spend.usage.cache_read, spend.usage.output].map(tokens);
    tr!("uncached-cached-output", uncached, cached, output)
}

fn dearest_first(report: &Report, spends: impl IntoIterator<Item = (String, Spend)>) -> Vec<String> {
    let mut spends: Vec<_> = spends.into_iter().collect();
    spends.sort_by_key(|(_, spend)| Reverse(spend.cost.total()));
    spends
        .into_iter()
        .map(|(name, spend)| {
            tr!("name-cost-tokens-uncached", name, cost = cost(report, spend), tokens = tokens(spend.usage.missed()))
        })
        .collect()
}

fn clock(report: &Report, time: Millis, format: &str) -> Option<String> {
    Some(
        report
            .zone
            .to_datetime(jiff::Timestamp::from_millisecond(time).ok().filter(|_| time > 0)?)
            .strftime(format)
            .to_string(),
    )
}
