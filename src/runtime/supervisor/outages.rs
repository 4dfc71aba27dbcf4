//! Never look alive when blind: the link going and coming, and what happened in between.

use std::time::{Duration, SystemTime};

use super::Supervisor;
use crate::app::board::{Board, Outage};
use crate::app::watched::{History, Watched};
use crate::domain::entry::{Action, Entry, Gap};
use crate::domain::money::Money;
use crate::domain::{Millis, SessionId};
use crate::rpc::{Greeting, RpcError, Start};

/// No tick comes this late unless the process or its machine slept, and the harness has dropped us by then.
const SLEEP: Duration = Duration::from_secs(5);

/// A run as it stood when the link went.
pub(super) struct Blindness {
    since: Millis,
    /// Unknown while its history was still loading.
    before: Option<(u64, u64, Money)>,
    until: Option<Millis>,
}

fn totals(watched: &Watched) -> (u64, u64, Money) {
    let meter = &watched.engine.run().meter;
    (meter.steps, meter.tool_calls, meter.total.cost)
}

impl Supervisor {
    /// After a sleep the socket still looks open, and the countdowns are stale. Returns whether there was one.
    pub(super) fn notice_sleep(&mut self, board: &mut Board) -> bool {
        let slept =
            std::mem::replace(&mut self.last_awake, SystemTime::now()).elapsed().ok().filter(|slept| *slept >= SLEEP);
        if let Some(slept) = slept.filter(|_| board.outage.is_none()) {
            self.link.reconnect();
            self.go_blind(board, self.now() - slept.as_millis() as Millis, "this process or its machine slept".into());
        }
        slept.is_some()
    }

    pub(super) fn on_down(&mut self, board: &mut Board, why: &RpcError) {
        if matches!(why, RpcError::NotLoggedIn { .. }) {
            self.access.renew_login();
        }
        let needs_operator = matches!(why, RpcError::NotLoggedIn { .. } | RpcError::UntrustedHost { .. });
        let since = self.now() - if let RpcError::Silent(silence) = why { silence.as_millis() as Millis } else { 0 };
        self.go_blind(board, since, if needs_operator { why.to_string() } else { why.brief() });
    }

    fn go_blind(&mut self, board: &mut Board, since: Millis, why: String) {
        board.outage = Some(Outage { since: board.outage.as_ref().map_or(since, |outage| outage.since), why });
        for (root, tracked) in &mut self.tracked {
            tracked.members.values_mut().for_each(|member| member.caught_up = false);
            let before = board.runs.get(root).filter(|watched| watched.history == History::Whole).map(totals);
            tracked.blindness.get_or_insert(Blindness { since, before, until: None }).until = None;
        }
        self.assign_roles(board);
    }

    pub(super) fn on_up(&mut self, board: &mut Board, Greeting { peer, listings }: Greeting) {
        let now = self.now();
        board.outage = None;
        board.requests.clear();
        for watched in board.runs.values_mut() {
            watched.engine.relinked(now);
            watched.engine.set_abilities(peer.can);
        }
        board.peer = peer;
        self.tracked
            .values_mut()
            .filter_map(|tracked| tracked.blindness.as_mut())
            .for_each(|blindness| blindness.until = Some(now));
        // A session that is gone stays known while it is followed.
        let mut earlier = std::mem::take(&mut board.listings);
        earlier.retain(|id, _| self.tracked.values().any(|tracked| tracked.follows(id)));
        board.listings =
            earlier.into_iter().chain(listings.iter().map(|listing| (listing.id.clone(), listing.clone()))).collect();
        listings.iter().for_each(|listing| self.follow(board, listing, Start::Beginning));
        self.read_shared_state(board);
        self.assign_roles(board);
        self.attach_loaded(board);
    }

    /// Once all of the run's logs are caught up, a row says what the gap held.
    pub(super) fn close_gap(&mut self, root: &SessionId, watched: &mut Watched, now: Millis) {
        let Some(tracked) = self.tracked.get_mut(root).filter(|tracked| tracked.is_settled()) else { return };
        let Some(Blindness { since, before, until: Some(until) }) =
            tracked.blindness.take_if(|blindness| blindness.until.is_some())
        else {
            return;
        };
        let (after, engine) = (totals(watched), &watched.engine);
        let before = before.unwrap_or(after);
        let gap = Gap {
            millis: until - since,
            steps: after.0.saturating_sub(before.0),
            calls: after.1.saturating_sub(before.1),
            cost: Money(after.2.0.saturating_sub(before.2.0)),
            currency: engine.policy().prices.currency,
            unguarded: engine.is_enforcing(),
        };
        let entry = Entry { time: now, after: engine.run().latest, agent: root.clone(), action: Action::Gap(gap) };
        // Only the enforcer's blindness is the run's.
        if engine.is_enforcing() {
            self.share(root, &entry);
        }
        self.keep(root, watched, entry, true);
    }
}
