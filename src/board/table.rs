//! What the table of runs says of each.

use super::fleet::Fleet;
use crate::domain::Millis;
use crate::domain::result::ResultKind;
use crate::domain::table::{Cells, Column, age_cell, changes_cell};
use crate::domain::text::{one_line, project_of, span, unmarked};
use crate::protocol::view::{Condition, Doing, RunView};
use crate::words::tr;

/// Below this width `done, not checked` would take the room of every other run's words.
const SPELLS_OUT_FROM: usize = 120;

impl Fleet<'_> {
    /// MACHINE and MODEL are there only where they differ.
    pub fn headings(&self, rows: &[Cells]) -> Cells {
        let mut models = rows.iter().map(|row| row.get(Column::Model)).filter(|model| !model.is_empty());
        let first = models.next();
        let left_out =
            [(Column::Machine, !self.is_several()), (Column::Model, models.all(|model| Some(model) == first))];
        left_out.into_iter().filter(|(_, is)| *is).fold(Cells::headings(), |all, (column, _)| all.with(column, ""))
    }

    /// For a table that is `width` wide.
    pub fn cells(&self, row: &RunView, width: usize, now: Millis) -> Cells {
        let (board, state) = (self.board_of(row.id()), row.state.as_ref());
        let now = now + board.clock_ahead;
        let is_unchecked = row.condition == Condition::Ended(ResultKind::Done)
            && row.result().is_some_and(|result| !result.is_checked());
        let is_short = is_unchecked && width < SPELLS_OUT_FROM;
        let condition = if is_short { row.condition.name().to_owned() } else { row.condition_words(now) };
        let todos = state.map(|state| state.todos).filter(|(_, all)| *all > 0);
        let began = state.and_then(|state| state.first_began).unwrap_or(row.listing.prompted_at);
        let has_only_read = state.and_then(|state| state.facts.as_ref()).is_some_and(|facts| !facts.may_have_written);
        let changed = row.changes.as_ref().map(|it| changes_cell(it, !row.is_over()));
        let changed = changed.or_else(|| (has_only_read && row.is_over()).then(|| "0".into()));
        let prefaces = [
            row.protection.needs_mention(row.condition).then(|| row.protection.mention()),
            row.is_reviewed.then(|| tr("reviewed")),
            is_short.then(|| tr("not-checked")),
        ];
        let words = prefaces.into_iter().flatten().map(String::from).chain(Some(now_words(row, now)));
        Cells::default()
            .with(Column::State, condition + if row.is_outside_sandbox() { " ⚠" } else { "" })
            .with(Column::Id, row.id().short())
            .with(Column::Machine, board.label())
            .with(Column::Task, &row.listing.title)
            .with(Column::Project, project_of(&row.listing.cwd))
            .with(Column::Model, state.map_or("", |state| &state.model))
            .with(Column::Todo, todos.map(|(done, all)| format!("{done}/{all}")).unwrap_or_default())
            .with(Column::Changed, changed.unwrap_or_default())
            .with(Column::Cost, row.cost_words().unwrap_or_default())
            .with(Column::Age, if row.is_unbegun() || began <= 0 { String::new() } else { age_cell(now - began) })
            .with(Column::Now, Vec::from_iter(words.filter(|words| !words.is_empty())).join(": "))
    }

    /// Like `2 need you`, `2 working` and `1 queued`, as far as there are any.
    pub fn counts(&self) -> impl Iterator<Item = (Condition, String)> {
        let rows = || self.0.iter().flat_map(|board| board.rows.all());
        let needy = rows().filter(|row| row.needs_person()).count();
        let working = rows().filter(|row| matches!(row.condition, Condition::Running | Condition::Resuming)).count();
        let queued = rows().filter(|row| row.condition.is_queued()).count();
        let to_review = rows().filter(|row| row.awaits_review() && !row.needs_person()).count();
        let all = [
            (needy > 0).then(|| (Condition::Held, tr!("count-need-you", count = needy))),
            (working > 0).then(|| (Condition::Running, tr!("count-working", count = working))),
            (queued > 0).then(|| (Condition::Idle, tr!("count-queued", count = queued))),
            (to_review > 0).then(|| (Condition::Idle, tr!("count-to-review", count = to_review))),
        ];
        all.into_iter().flatten()
    }
}

fn now_words(row: &RunView, now: Millis) -> String {
    let doing = row.state.as_ref().and_then(|state| state.doing.as_ref());
    match (row.condition, doing, row.result()) {
        (Condition::Running, Some(Doing { what, subject, since }), _) if row.reason().is_empty() => {
            format!("{what} {}{}{subject}", span(now - since), if subject.is_empty() { "" } else { ": " })
        }
        (Condition::Ended(_), ..) if row.state.is_none() => tr("not-read-open-it-to-see").into(),
        (Condition::Ended(ResultKind::Done), _, Some(result)) => result.outcome_words(),
        (Condition::Waiting, ..) if row.waiting().next().is_some_and(|it| !it.request.ask.questions().is_empty()) => {
            unmarked(row.reason(), 300)
        }
        _ => one_line(row.reason(), 300),
    }
}
