//! "While you were away": what has happened to each run since some moment, trouble first.

use std::collections::HashMap;

use crate::board::fleet::Fleet;
use crate::domain::money::Cost;
use crate::domain::text::one_line;
use crate::domain::{DAY, Millis, SessionId};
use crate::protocol::view::{Condition, Incident, RunState, RunView};
use crate::words::tr;

#[derive(Debug, Default)]
pub struct Away {
    pub since_last_key: Moment,
    /// Taken when the operator last left. Before the first absence its time is 0, which means the last 24 hours.
    pub since_last_absence: Moment,
}

/// The runs' totals at one time, against which their news is measured.
#[derive(Debug, Default)]
pub struct Moment {
    pub time: Millis,
    /// Each run's ended turns and cost, at that time or when its history was first known.
    totals: HashMap<SessionId, (u32, Cost)>,
}

fn totals_of(state: &RunState) -> (u32, Cost) {
    (state.turns_ended, state.total.cost)
}

impl Away {
    pub fn on_key(&mut self, fleet: &Fleet, was_away: bool, now: Millis) {
        let earlier = std::mem::replace(&mut self.since_last_key, Moment { time: now, ..Moment::default() });
        if was_away {
            self.since_last_absence = earlier;
        }
        fleet.0.iter().for_each(|board| self.note_runs(board.rows.all()));
    }

    /// Call it with each run whose view has changed.
    pub fn note_runs<'a>(&mut self, rows: impl Iterator<Item = &'a RunView>) {
        let Moment { time, totals } = &mut self.since_last_key;
        for row in rows {
            match &row.state {
                None => _ = totals.remove(row.id()),
                Some(state) if state.is_whole && !totals.contains_key(row.id()) => {
                    let is_older = state.first_began.is_some_and(|began| began < *time);
                    totals.insert(row.id().clone(), if is_older { totals_of(state) } else { Default::default() });
                }
                Some(_) => {}
            }
        }
    }
}

impl Moment {
    /// A line for each run that has needed a person, ended, been stopped or spent since.
    pub fn news(&self, fleet: &Fleet, now: Millis) -> Vec<(Condition, String)> {
        let since = if self.time > 0 { self.time } else { now - DAY };
        let line = |row: &RunView| {
            let (condition, board) = (row.condition, fleet.board_of(row.id()));
            let since = since + board.clock_ahead;
            let machine = if fleet.is_several() { format!("{}: ", board.label()) } else { String::new() };
            let happenings =
                row.state.as_ref().map(|state| self.happenings(row.id(), state, since)).unwrap_or_default();
            let still_needs_person = row.needs_person() && !condition.is_idle();
            if row.is_reviewed
                || (row.last_active() <= since && !still_needs_person && (happenings.is_empty() || self.time == 0))
            {
                return None;
            }
            let state = match one_line(row.reason(), 160) {
                _ if condition == Condition::Idle && row.state.is_none() => tr("not-read-open-it-to-see").to_owned(),
                reason if reason.is_empty() => row.label().to_owned(),
                reason => format!("{}: {}", row.label(), reason.trim_end_matches('.')),
            };
            let parts = [state].into_iter().chain(happenings).collect::<Vec<_>>();
            Some((condition, format!("{machine}{} – {}", one_line(&row.listing.title, 30), parts.join("; "))))
        };
        fleet.ranked(now).into_iter().filter_map(line).collect()
    }

    fn happenings(&self, root: &SessionId, state: &RunState, since: Millis) -> Vec<String> {
        let now = totals_of(state);
        let before = self.totals.get(root).copied().unwrap_or(if self.time > 0 { now } else { Default::default() });
        let at_least = if state.incidents_lack_until > Some(since) { "≥" } else { "" };
        let tally = |meant: Incident| {
            let count = state.incidents.iter().filter(|(time, incident)| *time > since && *incident == meant).count();
            (count > 0).then_some(count)
        };
        let parts = [
            state.past_stop.clone().filter(|(time, _)| *time > since).map(|(_, words)| words),
            tally(Incident::Denied).map(|count| tr!("away-calls-denied", at_least, count)),
            tally(Incident::TimedOut).map(|count| tr!("away-requests-timed-out", at_least, count)),
            tally(Incident::Resumed).map(|count| tr!("away-resumed", at_least, count)),
            (now.0 > before.0).then(|| tr!("turns-ended", turns = tr!("n-turns", count = (now.0 - before.0)))),
            (now.1.total() > before.1.total())
                .then(|| tr!("cost-spent", cost = now.1.since(before.1).show(state.currency))),
        ];
        parts.into_iter().flatten().collect()
    }
}
