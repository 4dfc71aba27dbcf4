//! Invariant 3: holds and countdowns begin and end only for their own reasons. A gate's cancel and a timer's expiry
//! are decisions too.

use dsh_watch::domain::command::Command;
use dsh_watch::domain::request::Settlement;
use dsh_watch::domain::{MINUTE, Millis, SessionId};
use dsh_watch::guards::GateId;
use dsh_watch::guards::entry::{Entry, Lift};

use super::Occasion;
use crate::client::Client;
use crate::clock::START;
use crate::home::Home;
use crate::ledger::{CATCH_UP, Hold, IN_TRANSIT, Ledger};
use crate::settings::TIMEOUT;

/// What a request gets that is overdue when a person begins to look.
const GRACE: Millis = MINUTE;

impl Ledger {
    pub fn on_hold(&mut self, root: &SessionId, entry: &Entry, gate: GateId, is_paused: bool, home: &Home) {
        let (now, is_clock_set_back) = (self.now, self.is_clock_set_back);
        match gate {
            GateId::Operator if self.last_stop == 0 => {
                self.fail(3, format!("{root} was stopped, which nobody decided"))
            }
            GateId::Operator => {}
            GateId::Daily => self.check_day_was_spent(root, home),
            _ => self.check_work_was_unhealthy(root, entry.time + home.clock.behind),
        }
        if let Some(earlier) = self.standing_hold(root).filter(|_| gate != GateId::Operator) {
            self.fail(3, format!("{root} is held again, though its hold since {} stands", earlier.since - START));
        }
        if now < self.disk_full_until {
            self.count(Occasion::HoldOnFullDisk);
        }
        let facts = self.run(root);
        // A prompt that the daemon had not seen yet ends the hold. A clock that went back can't tell whether it had.
        let is_overtaken = match is_clock_set_back {
            true => facts.prompt.is_some() && !facts.is_prompt_seen,
            false => facts.prompt.is_some_and(|prompt| prompt.now >= entry.after),
        };
        let is_named = facts.newest_target >= Some(entry.time);
        (facts.is_ending_owed, facts.resume_owed) = (false, None);
        let is_headless = home.harnesses[home.agent(root).harness].is_headless();
        let is_about_to_warn = self.is_wild && gate != GateId::Operator;
        let may_end =
            is_named || is_about_to_warn || if gate == GateId::Daily { now < self.day_release.1 } else { is_overtaken };
        // An operator's stop takes the place of any hold.
        for earlier in self.holds.iter_mut().filter(|hold| hold.root == *root) {
            (earlier.may_end, earlier.has_ended) = (true, true);
        }
        let (root, since, may_end) = (root.clone(), entry.time, may_end && !is_headless);
        self.holds.push(Hold { root, since, made_at: now, gate, is_paused, is_headless, may_end, has_ended: false });
    }

    /// `time` is that of the event on which the hold was made, or later.
    fn check_work_was_unhealthy(&mut self, root: &SessionId, time: Millis) {
        let (is_time_certain, records_lost_at) = (!self.is_clock_set_back, self.records_lost_at);
        let facts = self.run(root);
        // A hold that was lost with its daemon is made again, for the work before the prompt that ended it.
        let mut prompts =
            facts.heard_prompts.iter().rev().filter(|prompt| (records_lost_at + 1..time).contains(*prompt));
        let spoken = if is_time_certain || facts.is_prompt_seen { prompts.next() } else { None };
        if facts.last_resend.is_none() || facts.last_resend < spoken.copied() {
            self.fail(3, format!("healthy work in {root} was held"));
        }
    }

    pub fn on_lift(&mut self, root: &SessionId, time: Millis, by: Lift, home: &Home) {
        let Some(hold) = self.holds.iter_mut().rfind(|hold| hold.root == *root && hold.since <= time) else { return };
        let has_nothing_waiting = by == Lift::Ended && hold.gate == GateId::Daily && !home.is_running(root);
        let (is_right, since) = (hold.may_end || has_nothing_waiting || hold.is_headless, hold.since - START);
        (hold.may_end, hold.has_ended) = (true, true);
        self.count(Occasion::HoldEnded);
        if !is_right {
            self.fail(3, format!("the hold of {root} since {since} ended by {by:?}, which nobody decided"));
        }
    }

    pub fn check_request_was_not_held(&mut self, root: &SessionId, requested_at: Millis, home: &Home) {
        let Some((hold, since)) = self.standing_hold(root).zip(self.steady_since(root, home)) else { return };
        if requested_at > (since + CATCH_UP).max(hold.made_at + IN_TRANSIT) {
            self.fail(3, format!("{root} was billed, though it is held by {:?}", hold.gate));
        }
    }

    /// A client shows each hold that stands, and no pause that the run has gone past.
    pub(super) fn check_holds_shown(&mut self, home: &Home, clients: &[Client]) {
        for (client, root) in clients.iter().flat_map(|client| home.roots().into_iter().map(move |root| (client, root)))
        {
            let able_since = self.steady_since(&root, home).map(|since| since.max(client.connected_at));
            if !client.covers(&root, home) || !self.is_overdue(able_since, 0) {
                continue;
            }
            let (number, shown) = (client.number, client.runs.get(&root).and_then(|view| Some(view.hold()?.since)));
            let standing =
                self.standing_hold(&root).filter(|hold| self.now - hold.made_at >= IN_TRANSIT && !hold.is_headless);
            if let Some(hold) = standing.filter(|hold| shown != Some(hold.since)) {
                self.fail(3, format!("client {number} doesn't show the hold of {root} since {}", hold.since - START));
            }
        }
        clients.iter().filter(|client| client.is_lasting()).for_each(|client| self.check_pauses_are_real(client, home));
    }

    pub(super) fn check_pauses_are_real(&mut self, client: &Client, home: &Home) {
        for (root, view) in client.runs.iter().filter(|(root, _)| home.agent(root).harness == client.harness) {
            let (agent, shown) = (home.agent(root), view.hold().map(|hold| hold.since));
            let paused =
                self.holds.iter().rfind(|hold| hold.root == *root && Some(hold.since) == shown && hold.is_paused);
            let has_gone_on = |hold: &Hold| {
                let later =
                    agent.log.iter().filter(|logged| logged.at > hold.made_at + CATCH_UP && logged.tokens != [0; 3]);
                later.count() > 2
                    && agent.listing.running
                    && agent.turn_began <= hold.made_at
                    && !agent.is_asking_plugin()
            };
            if paused.is_some_and(has_gone_on)
                && self.is_overdue(self.well_since(root, home), 0)
                && view.protection.by.is_none()
            {
                self.fail(3, format!("client {} shows {root} as paused, which has long gone on", client.number));
            }
        }
    }

    /// `harness` is the one that the command goes to, if its link is up.
    pub fn on_command(&mut self, command: &Command, harness: Option<usize>, home: &Home) {
        self.tell(format!("to harness {harness:?}: {:.110}", format!("{command:?}")));
        let is_carried = harness.is_some_and(|at| home.harnesses[at].is_reachable(self.now));
        match command {
            Command::Prompt { to, text, .. } if is_carried => self.on_notice(&to.id, text, false, home),
            Command::Cancel { agent, turn } if is_carried => {
                let agent = home.agent(&agent.id);
                let is_paused = self.standing_hold(&agent.root).is_some_and(|hold| hold.is_paused);
                if is_paused && agent.is_asking_plugin() && self.last_stop != self.now {
                    self.fail(3, format!("{} is cancelled, which the plugin keeps paused", agent.listing.id));
                }
                // An operator's stop is meant for whichever turn runs.
                let is_stop =
                    |hold: &Hold| hold.root == agent.root && hold.gate == GateId::Operator && hold.made_at == self.now;
                let is_stopped = self.last_stop == self.now || self.holds.iter().any(is_stop);
                if agent.listing.running
                    && agent.turn != *turn
                    && self.now - agent.turn_began > IN_TRANSIT
                    && !is_stopped
                {
                    self.fail(3, format!("the cancel of turn {turn} of {} ends turn {}", agent.listing.id, agent.turn));
                }
            }
            Command::Settle { request, .. }
                if self.decided_requests.contains(request.trim_start_matches("plugin-")) => {}
            Command::Settle { request, with: Settlement::Allow | Settlement::Answers(_) } => {
                self.fail(3, format!("{request} is answered, which nobody decided"));
            }
            Command::Settle { request, .. } => self.on_expiry(request, home),
            _ => {}
        }
    }

    pub fn on_expiry(&mut self, id: &str, home: &Home) {
        self.count(Occasion::Expiry);
        let is_early =
            home.waiting.iter().any(|waiting| waiting.request.id == id && self.now - waiting.since < TIMEOUT);
        if is_early && !self.decided_requests.contains(id) {
            self.fail(3, format!("{id} expired before its time"));
        }
    }

    pub(super) fn check_countdowns(&mut self, home: &Home) {
        for waiting in &home.waiting {
            let root = &home.agent(&waiting.request.agent).root;
            let (able_since, due, shown_at) =
                (self.enforced_since(root, home), waiting.since + TIMEOUT, self.run(root).shown_at);
            let due = if shown_at + CATCH_UP >= due { shown_at + CATCH_UP + GRACE } else { due };
            // Where the clock went back since a request's call was logged, a new daemon can only count from its start.
            let anew = if self.is_clock_set_back { TIMEOUT } else { 0 };
            if self.is_overdue(able_since.map(|since| since + anew), due) {
                self.fail(3, format!("{} of {root} never timed out", waiting.request.id));
            }
        }
    }
}
