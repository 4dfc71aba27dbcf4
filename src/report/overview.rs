//! A night of several runs on one screen: a line for each, and the money.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Report;
use super::run::RunReport;
use super::sections;
use crate::domain::changes::Source;
use crate::domain::result::ResultKind;
use crate::domain::secret::masked;
use crate::domain::table::{Cells, Column, Table, changes_cell};
use crate::domain::text::{one_line, project_of};
use crate::words::tr;

/// Past this many, the runs that need nobody are only counted.
const LISTED: usize = 30;
const MODELS_NAMED: usize = 4;

/// The table, for a terminal that is `width` wide.
pub(super) fn lines(report: &Report, width: usize) -> Vec<String> {
    let runs = sections::worst_first(report);
    let shown = runs.iter().filter(|run| run.standing.needs_person() || sections::has_alerts(run)).count().max(LISTED);
    let rows = Vec::from_iter(runs.iter().take(shown).map(|run| cells(report, run)));
    let has_machines = report.machines.len() > 1;
    let left_out =
        [Column::Model, Column::Todo, Column::Age].into_iter().chain((!has_machines).then_some(Column::Machine));
    let headings =
        left_out.fold(Cells::headings(), |all, column| all.with(column, "")).with(Column::Now, tr("column-outcome"));
    let table = Table::of(&headings, &rows, width, true);
    let mut lines = Vec::from_iter([&headings].into_iter().chain(&rows).map(|cells| table.line(cells)));
    lines.extend((runs.len() > shown).then(|| tr!("and-count-more", count = runs.len() - shown).trim_end().to_owned()));
    lines
}

fn cells(report: &Report, run: &RunReport) -> Cells {
    let standing = &run.standing;
    let result = standing.result.as_ref().filter(|_| standing.waits_for.is_none());
    let state = match result {
        None if standing.waits_for.is_some() => &standing.waits_as,
        None => {
            if run.turns == 0 {
                tr("idle")
            } else {
                tr("running")
            }
        }
        Some(_) if standing.resumes_in.is_some() => tr("resuming"),
        Some(result) if result.is_checked() => result.label(),
        Some(result) => result.kind.name(),
    };
    let words = match result {
        Some(result) if result.kind == ResultKind::Done && !result.is_checked() => {
            format!("{}: {}", tr("not-checked"), result.gist())
        }
        Some(result) => result.outcome_words(),
        None => sections::result(run).trim_start_matches(state).trim_start_matches([':', '：', ' ']).to_owned(),
    };
    let changed = run.changes.as_ref().map(|changes| match changes.source {
        Source::Guess if changes.is_in_repository => format!("~{}", changes_cell(&changes.brief(), true)),
        Source::Guess => "?".into(),
        _ => changes_cell(&changes.brief(), false),
    });
    Cells::default()
        .with(Column::State, state)
        .with(Column::Id, run.id.short())
        .with(Column::Machine, run.harness.as_deref().unwrap_or_default())
        .with(Column::Task, masked(&run.title))
        .with(Column::Project, masked(&project_of(&run.project)))
        .with(Column::Changed, changed.unwrap_or_default())
        .with(Column::Cost, sections::cost(report, run.spend))
        .with(Column::Now, masked(&if standing.is_reviewed { format!("{}: {words}", tr("reviewed")) } else { words }))
}

/// The sentences under the table.
pub(super) fn closing(report: &Report) -> Vec<String> {
    let mut models = Vec::from_iter(report.by_model());
    models.sort_by_key(|(_, spend)| Reverse(spend.cost.total()));
    let named = models
        .iter()
        .take(MODELS_NAMED)
        .map(|(name, spend)| format!("{} {}", one_line(name, 60), sections::cost(report, *spend)));
    let more =
        (models.len() > MODELS_NAMED).then(|| tr!("count-more", count = models.len() - MODELS_NAMED).trim().to_owned());
    let total = report.total().cost.in_words(report.policy.prices.currency);
    let mut lines = vec![tr!("total-cost-by-model", total, models = Vec::from_iter(named.chain(more)).join(" · "))];
    lines.extend(BTreeSet::from_iter(report.runs.iter().flat_map(|run| run.caveats.iter().cloned())));
    lines.extend(sections::what_if_words(report));
    lines.push(tr("report-tells-more").into());
    lines
}
