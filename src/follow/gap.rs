//! What a run did while the link to its harness was down.

use super::run::{History, Run};
use crate::domain::Millis;
use crate::domain::money::Cost;
use crate::guards::entry::{Action, Entry, Gap};

/// A run as it stood when the link went.
#[derive(Debug)]
pub(super) struct OpenGap {
    since: Millis,
    /// Unknown while its history was still loading.
    before: Option<Totals>,
    /// When the link came back.
    until: Option<Millis>,
}

impl OpenGap {
    pub fn has_ended(&self) -> bool {
        self.until.is_some()
    }
}

#[derive(Clone, Copy, Debug)]
struct Totals {
    steps: u64,
    calls: u64,
    cost: Cost,
}

impl Run {
    fn totals(&self) -> Totals {
        let meter = &self.engine.session().meter;
        Totals { steps: meter.steps, calls: meter.tool_calls, cost: meter.total.cost }
    }

    pub fn on_link_down(&mut self, since: Millis) {
        self.following.feeds.values_mut().for_each(|feed| feed.caught_up = false);
        let before = (self.history == History::Whole).then(|| self.totals());
        self.following.gap.get_or_insert(OpenGap { since, before, until: None }).until = None;
    }

    pub fn on_link_up(&mut self, now: Millis) {
        self.following.gap.iter_mut().for_each(|gap| gap.until = Some(now));
    }

    /// Once all of the run's logs are caught up after an outage, the entry that says what the gap held.
    pub fn close_gap(&mut self, now: Millis) -> Option<Entry> {
        let is_settled = self.is_settled();
        let OpenGap { since, before, until } = self.following.gap.take_if(|gap| is_settled && gap.has_ended())?;
        let (after, engine) = (self.totals(), &self.engine);
        let (uncounted, before) = (before.is_none(), before.unwrap_or(after));
        let cost = after.cost.since(before.cost);
        let gap = Gap {
            millis: until? - since,
            steps: after.steps.saturating_sub(before.steps),
            calls: after.calls.saturating_sub(before.calls),
            cost: cost.known,
            estimate: cost.estimate,
            lacks_usage: cost.unreported > 0,
            uncounted,
            currency: engine.policy().prices.currency,
            unguarded: engine.is_enforcing(),
        };
        Some(Entry::new(now, engine.session().latest(), engine.session().id.clone(), Action::Gap(gap)))
    }
}
