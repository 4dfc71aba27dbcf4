//! The link going and coming, and what happened in between.

use super::Supervisor;
use super::board::Outage;
use super::messages::Output;
use super::run::{History, Run};
use crate::domain::link::{Greeting, Start};
use crate::domain::link_error::RpcError;
use crate::domain::money::Cost;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::{Action, Entry, Gap};

/// No tick comes this late unless the process or its machine slept, and the harness has dropped us by then.
const SLEEP: Millis = 5 * SECOND;

/// After a tick that is this late, what the harness said meanwhile may still be unread in the socket.
const NAP: Millis = SECOND;

/// A run as it stood when the link went.
#[derive(Debug)]
pub(super) struct OpenGap {
    since: Millis,
    /// Unknown while its history was still loading.
    before: Option<Totals>,
    /// When the link came back.
    until: Option<Millis>,
}

#[derive(Clone, Copy, Debug)]
struct Totals {
    steps: u64,
    calls: u64,
    cost: Cost,
}

fn totals(run: &Run) -> Totals {
    let meter = &run.engine.session().meter;
    Totals { steps: meter.steps, calls: meter.tool_calls, cost: meter.total.cost }
}

impl Supervisor {
    /// After a sleep the socket still looks open, and the countdowns are stale.
    pub(super) fn notice_sleep(&mut self, now: Millis) {
        if now - self.now >= NAP {
            self.drowsy_until = now + NAP;
        }
        if now - self.now < SLEEP {
            return;
        }
        if self.board.outage.is_none() {
            self.output(Output::Reconnect);
            self.begin_outage(self.now, "this process or its machine slept".into());
        }
        // The harness may have been well all along, so the time asleep is no reason to wake anyone.
        self.board.outage.iter_mut().for_each(|outage| outage.failing_since = now);
    }

    /// It comes before the time of its input is taken, so that a jump ahead isn't mistaken for a sleep.
    pub(super) fn on_clock_set(&mut self, by: Millis, now: Millis) {
        self.now += by;
        self.drowsy_until += by;
        self.ledger.clock_was_set(by, now);
        self.looks.outdate();
        if let Some(outage) = &mut self.board.outage {
            (outage.since, outage.failing_since) = (outage.since + by, outage.failing_since + by);
        }
        self.board.runs.values_mut().for_each(|run| run.engine.clock_was_set(by, now));
    }

    pub(super) fn on_down(&mut self, why: &RpcError) {
        let needs_operator = matches!(why, RpcError::NotLoggedIn { .. } | RpcError::UntrustedHost { .. });
        let since = self.now - if let RpcError::Silent(silence) = why { *silence } else { 0 };
        self.begin_outage(since, if needs_operator { why.to_string() } else { why.brief() });
    }

    fn begin_outage(&mut self, since: Millis, why: String) {
        if let Some(outage) = &mut self.board.outage {
            return outage.why = why;
        }
        self.board.outage = Some(Outage { since, failing_since: since, why });
        for run in self.board.runs.values_mut() {
            run.following.feeds.values_mut().for_each(|feed| feed.caught_up = false);
            let before = (run.history == History::Whole).then(|| totals(run));
            run.following.gap.get_or_insert(OpenGap { since, before, until: None }).until = None;
        }
        self.stand_down();
    }

    pub(super) fn on_up(&mut self, Greeting { peer, listings }: Greeting) {
        self.board.requests.clear();
        for run in self.board.runs.values_mut() {
            run.engine.relinked(self.now);
            run.engine.set_abilities(peer.can);
            run.following.gap.iter_mut().for_each(|gap| gap.until = Some(self.now));
        }
        self.board.peer = peer;
        // A session that is gone stays known while it is followed.
        let board = &mut self.board;
        board.listings.retain(|id, _| board.runs.values().any(|run| run.following.feeds.contains_key(id)));
        board.listings.extend(listings.iter().map(|listing| (listing.id.clone(), listing.clone())));
        board.set_headless(board.headless.clone());
        // A dormant run may have had a turn meanwhile.
        let since = board.outage.as_ref().map_or(self.now, |outage| outage.since);
        board
            .dormant
            .retain(|id, _| board.listings.get(id).is_some_and(|root| root.loaded && root.prompted_at < since));
        listings.iter().for_each(|listing| self.feed(listing, Start::Beginning));
        self.attach_loaded();
        self.board.outage = None;
        self.looks.outdate();
    }

    /// Once all of the run's logs are caught up, a row says what the gap held.
    pub(super) fn close_gap(&mut self, root: &SessionId) {
        let Some(run) = self.board.runs.get_mut(root).filter(|run| run.is_settled()) else { return };
        let Some(OpenGap { since, before, until: Some(until) }) = run.following.gap.take_if(|gap| gap.until.is_some())
        else {
            return;
        };
        let (after, engine) = (totals(run), &run.engine);
        let before = before.unwrap_or(after);
        let cost = after.cost.since(before.cost);
        let gap = Gap {
            millis: until - since,
            steps: after.steps.saturating_sub(before.steps),
            calls: after.calls.saturating_sub(before.calls),
            cost: cost.known,
            estimate: cost.estimate,
            lacks_usage: cost.unreported > 0,
            currency: engine.policy().prices.currency,
            unguarded: engine.is_enforcing(),
        };
        let entry = Entry::new(self.now, engine.session().latest(), root.clone(), Action::Gap(gap));
        // Only the enforcer's gap is the run's.
        if engine.is_enforcing() {
            self.share(root, &entry);
        }
        self.keep(root, entry, true);
    }
}
