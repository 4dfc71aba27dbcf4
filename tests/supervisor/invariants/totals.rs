//! Invariant 4: each run's total and the day's equal an independent sum, and the daily budget holds by that sum.

use dsh_watch::domain::{Millis, SessionId};

use super::Occasion;
use crate::client::Client;
use crate::home::Home;
use crate::ledger::{CATCH_UP, IN_TRANSIT, Ledger};
use crate::settings::cost_of;

/// What the logs of the home had been billed for by this time.
fn logged_cost(home: &Home, until: Millis) -> u64 {
    let logged = home.agents.iter().flat_map(|agent| &agent.log);
    logged.filter(|logged| logged.at <= until).map(|logged| cost_of(logged.tokens)).sum()
}

impl Ledger {
    /// `status` prints the first views that are said to be read, so those must be right.
    pub fn on_status(&mut self, client: &Client, home: &Home) {
        self.tell(format!("status {} is answered", client.number));
        self.check_totals(client, home);
        self.check_pauses_are_real(client, home);
    }

    pub(super) fn check_totals(&mut self, client: &Client, home: &Home) {
        // Until a harness's home is scanned, a summary that was made through another harness may be out of date.
        let is_read = !client.has_ended && client.view.as_ref().is_some_and(|view| view.is_read);
        for (root, view) in client.runs.iter().filter(|_| is_read) {
            let Some(state) = view.state.as_ref().filter(|state| state.is_whole && state.is_current) else { continue };
            let logged = || home.members(root).flat_map(|agent| &agent.log);
            let last_event = logged().map(|logged| logged.at).max().unwrap_or(0);
            let is_own = home.agent(root).harness == client.harness;
            let able_since = if is_own { self.well_since(root, home) } else { self.steady_since(root, home) };
            if !self.is_overdue(able_since, last_event + IN_TRANSIT - CATCH_UP) {
                continue;
            }
            self.count(Occasion::TotalsCompared);
            let tokens = [0, 1, 2].map(|kind| logged().map(|logged| logged.tokens[kind]).sum::<u64>());
            let usage = state.total.usage;
            let (shown, summed) = (
                ([usage.uncached, usage.cache_read, usage.output], state.total.cost.known.0),
                (tokens, cost_of(tokens)),
            );
            if shown != summed {
                self.fail(4, format!("client {} has {shown:?} for {root}, and the logs {summed:?}", client.number));
            }
        }
        if let Some(view) = client.view.as_ref().filter(|view| view.is_day_read && !client.has_ended)
            && self.is_overdue(self.day_known_since(home), client.connected_at.min(self.now - CATCH_UP))
        {
            self.count(Occasion::DayCompared);
            // A crash can take a reply out of its log, which was billed all the same.
            let (shown, bounds) = (view.day.cost.known.0, logged_cost(home, self.now - 2 * IN_TRANSIT)..=self.billed);
            if !bounds.contains(&shown) {
                self.fail(4, format!("client {} has {shown} for the day, and the logs {bounds:?}", client.number));
            }
        }
    }

    /// Since when every run of the home has been under the daemon's eyes.
    fn day_known_since(&self, home: &Home) -> Option<Millis> {
        let roots = home.roots();
        let since = roots.iter().map(|root| self.steady_since(root, home));
        since.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    pub fn check_daily_budget(&mut self, root: &SessionId, requested_at: Millis, home: &Home) {
        let able_since = self.day_known_since(home).zip(self.enforced_since(root, home)).map(|(all, own)| all.max(own));
        let Some(limit) = self.day_limit.filter(|_| able_since.is_some_and(|since| requested_at >= since + CATCH_UP))
        else {
            return;
        };
        let spent = logged_cost(home, requested_at - IN_TRANSIT);
        if spent >= limit {
            self.fail(4, format!("{root} made a request after all runs had spent {spent} of {limit}"));
        }
    }

    pub(super) fn check_day_was_spent(&mut self, root: &SessionId, home: &Home) {
        if self.billed < self.daily_budget || self.daily_budget == 0 {
            self.fail(4, format!("the daily budget holds {root} at {} of {}", self.billed, self.daily_budget));
        }
        let spends = |at: &usize| home.agents.iter().any(|agent| agent.harness == *at && agent.turn > 0);
        if (0..home.harnesses.len()).filter(spends).count() > 1 {
            self.count(Occasion::DailyHoldWithTwoHarnesses);
        }
    }
}
