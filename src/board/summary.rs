//! What the console's list, its header and the commands say of a harness and its runs, from the daemon's views.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Board;
use crate::domain::result::RunResult;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::domain::{MINUTE, Millis, SessionId, changes};
use crate::engine::Waiting;
use crate::follow::run::{History, Run};
use crate::protocol::protection::Protection;
use crate::protocol::view::{Condition, Deferred, RunState, RunView};
use crate::session::meter::{Meter, Spend};
use crate::words::tr;

/// An answer that is typed on a phone can be this late.
const LATE_ANSWER: Millis = 2 * MINUTE;

/// What a run has used in all.
pub struct Totals {
    pub spend: Spend,
    pub steps: u64,
    pub tool_calls: u64,
    /// The cost in words, which never shows it as more certain than it is.
    pub cost: String,
}

impl Board {
    /// While a console still reads the run's history for its transcript, the daemon may know the totals already.
    pub fn totals(&self, run: &Run) -> Totals {
        let (session, is_whole) = (run.engine.session(), run.history == History::Whole);
        let (spend, steps, tool_calls, currency, is_whole) = match self.state(&session.id) {
            Some(state) if state.is_whole && !is_whole => {
                (state.total, state.steps, state.tool_calls, state.currency, true)
            }
            _ => {
                let Meter { total, steps, tool_calls, .. } = session.meter;
                (total, steps, tool_calls, run.engine.policy().prices.currency, is_whole)
            }
        };
        Totals { spend, steps, tool_calls, cost: spend.cost.show_part(currency, is_whole) }
    }

    /// What `harness` is in JSON: its name, or else its address.
    pub fn label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.address)
    }

    /// Among equals, what times out soonest comes first, and then the newest.
    pub(super) fn urgency(&self, row: &RunView, now: Millis) -> impl Ord + use<> {
        let (now, deadline) = (now + self.clock_ahead, row.countdown().filter(|_| row.condition == Condition::Waiting));
        // A run that the operator has stopped can wait, so it stands behind all that need a person.
        let rank = if row.is_stopped_by_operator() { Condition::Resuming } else { row.condition };
        (row.is_reviewed, rank, deadline.map_or(Millis::MAX, |end| end - now), Reverse(row.listing.prompted_at - now))
    }

    /// The runs that are read.
    pub fn states(&self) -> impl Iterator<Item = (&SessionId, &RunState)> {
        self.rows.all().filter_map(|row| Some((row.id(), row.state.as_deref()?)))
    }

    pub fn state(&self, root: &SessionId) -> Option<&RunState> {
        self.rows.get(root)?.state.as_deref()
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Waiting> {
        self.rows.open().flat_map(RunView::waiting)
    }

    pub fn title(&self, root: &SessionId) -> String {
        self.rows.get(root).map_or_else(|| root.short(), |row| row.listing.title.clone())
    }

    /// Where the run works.
    pub fn folder(&self, root: &SessionId) -> &str {
        self.rows.get(root).map_or("", |row| &row.listing.cwd)
    }

    /// Where its files change. Only a run that is mirrored shows that this has moved.
    pub fn workspace(&self, root: &SessionId) -> &str {
        let moved = self.runs.get(root).and_then(|run| run.engine.session().root.workspace.as_deref());
        moved.unwrap_or_else(|| self.folder(root))
    }

    pub fn protection(&self, root: &SessionId) -> Protection {
        self.rows.get(root).map(|row| row.protection.clone()).unwrap_or_default()
    }

    /// `None` while the run works, and for one that is not read.
    pub fn result(&self, root: &SessionId) -> Option<&RunResult> {
        self.state(root)?.result.as_ref()
    }

    pub fn deferred_in(&self, root: &SessionId) -> impl Iterator<Item = &Deferred> {
        self.state(root).into_iter().flat_map(|state| &state.deferred)
    }

    /// The last 24 hours: `$3.20`, or with a budget `$3.20 of $5.00`.
    pub fn day_cost(&self) -> String {
        let (day, budget, currency) = (&self.view.day, self.rules.daily_budget(), self.rules.prices.currency);
        let spent = day.cost.show_part(currency, self.view.is_day_read);
        if budget.is_zero() {
            return spent;
        }
        let [of, left] = [budget, day.allowance(budget)].map(|money| money.show(currency));
        let more = if day.allowance(budget).is_zero() { String::new() } else { tr!("left-more-allowed", left) };
        tr!("spent-of-budget", spent, budget = of) + &more
    }

    /// What is wrong with the harness, the plugin, the channels or the records as a whole.
    pub fn problems(&self) -> Vec<String> {
        let view = &self.view;
        let unparsed = (view.unparsed > 0).then(|| tr!("messages-of-harness-that-could", count = view.unparsed));
        let lacks = view.lacks.iter().map(|lack| one_line(&masked(&lack.to_string()), 400));
        let others = lacks.chain(view.release_notice.clone()).chain(view.store_problems.clone()).chain(unparsed);
        self.failing_channels().into_iter().chain(others).collect()
    }

    pub fn failing_channels(&self) -> BTreeSet<String> {
        self.local_problems.iter().chain(&self.view.channel_problems).cloned().collect()
    }

    /// The request that a late decision for `waiting` may be meant for, and how long ago it timed out.
    pub fn just_timed_out(&self, root: &SessionId, waiting: &Waiting, now: Millis) -> Option<(&str, Millis)> {
        self.states().find_map(|(other, state)| {
            let (time, kind, subject) = state.timed_out.as_ref()?;
            let (ago, may_be_mistaken) =
                (now + self.clock_ahead - time, other == root || *kind == waiting.request.ask.kind());
            (may_be_mistaken && ago < LATE_ANSWER).then_some((subject.as_str(), ago))
        })
    }

    /// The short ids of the other runs that have worked in this run's folder since it `began`.
    pub fn workspace_sharers(&self, root: &SessionId, began: Millis) -> Vec<String> {
        let shares =
            |row: &&RunView| row.id() != root && changes::is_shared(self.workspace(row.id()), self.workspace(root));
        let was_active = |row: &&RunView| row.listing.running || row.last_active() >= began;
        self.rows.all().filter(shares).filter(was_active).map(|row| row.id().short()).collect()
    }
}
