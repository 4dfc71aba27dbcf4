//! Invariant 2: what needs a person is announced, and only once.

use dsh_watch::delivery::letter::Letter;
use dsh_watch::domain::wakeup::{Kind, Wakeup, hashed};
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::guards::GateId;
use dsh_watch::guards::entry::Settled;
use dsh_watch::protocol::Reply;
use dsh_watch::protocol::order::Outcome;
use dsh_watch::supervisor::messages::ConnectionId;

use super::Occasion;
use crate::client::Client;
use crate::home::Home;
use crate::ledger::{CATCH_UP, Ledger};
use crate::settings::TIMEOUT;

/// A run's end is announced when it has rested for this long.
const REST: Millis = 2 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Channel,
    Terminal(ConnectionId),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Hold(SessionId, Millis),
    Request { id: String, is_reminder: bool },
}

pub type Announced = (Place, Subject);

impl Ledger {
    pub fn on_reply(&mut self, client: &Client, reply: &Reply) {
        self.on_reply_about_task(reply);
        match (reply, client.connection) {
            (Reply::Wakeup(announcement), Some(connection)) => {
                self.on_wakeup(Place::Terminal(connection), &announcement.wakeup)
            }
            (Reply::Outcome(_, outcome), _) => {
                self.tell(format!("client {} is told: {outcome:?}", client.number));
                if *outcome == Outcome::Stale {
                    self.count(Occasion::StaleDecision);
                }
            }
            _ => {}
        }
    }

    /// The daemon has put a new letter in the outbox.
    pub(super) fn on_letter(&mut self, letter: &Letter, home: &Home) {
        let wakeup = &letter.wakeup;
        self.tell(format!("posted {} on {:?}: {}", letter.id(), wakeup.session, letter.text.replace('\n', " ")));
        let follows_failed_tap = self.letters.keys().any(|earlier| *letter.id() == hashed(&format!("{earlier} again")));
        if follows_failed_tap || letter.text.contains("that button is out of date") {
            return;
        }
        self.on_wakeup(Place::Channel, wakeup);
        match (wakeup.kind, &wakeup.session) {
            // The queue lacks money. Its task has no agent yet, and nothing is held.
            (Kind::Gate, Some(root)) if self.tasks.get(root).is_some_and(|task| task.started_at.is_none()) => {}
            (Kind::Gate, Some(root)) if home.harnesses[home.agent(root).harness].is_headless() => {
                self.count(Occasion::HeadlessHoldAnnounced);
            }
            (Kind::Gate, _) => self.count(Occasion::HoldAnnounced),
            (Kind::Waiting, _) => self.count(Occasion::RequestAnnounced),
            (Kind::Timeout, Some(root)) => {
                (self.run(root).timeout_owed, self.run(root).timeout_told) = (None, wakeup.time)
            }
            (Kind::Ended | Kind::Failed, Some(root)) => self.on_ending(root, wakeup, home),
            (Kind::Link, _) => {
                let harness = home.harnesses.iter().position(|harness| harness.is_at(&wakeup.harness)).unwrap();
                self.on_link_wakeup(harness, &wakeup.text);
            }
            _ => {}
        }
    }

    fn on_wakeup(&mut self, place: Place, wakeup: &Wakeup) {
        let subject = match (wakeup.kind, &wakeup.session, &wakeup.request) {
            (Kind::Gate, Some(root), _) => Subject::Hold(root.clone(), wakeup.time),
            (Kind::Waiting, _, Some(id)) if wakeup.text.contains(id.trim_start_matches("plugin-")) => {
                Subject::Request { id: id.clone(), is_reminder: wakeup.reminder }
            }
            (Kind::Waiting, ..) => return self.fail(2, format!("a wake-up doesn't say what waits: {}", wakeup.text)),
            _ => return,
        };
        if !self.announced.insert((place, subject.clone())) {
            self.fail(2, format!("{subject:?} was announced twice at {place:?}"));
        }
    }

    fn on_ending(&mut self, root: &SessionId, wakeup: &Wakeup, home: &Home) {
        self.count(Occasion::EndingAnnounced);
        (self.run(root).is_ending_owed, self.run(root).is_ending_fresh) = (false, true);
        let crashes = home.members(root).flat_map(|agent| &agent.log).filter(|it| it.json.contains("\"interrupted\""));
        if wakeup.text.starts_with("Crashed") && crashes.count() == 0 {
            self.fail(2, format!("{root} is said to have crashed, which it never did"));
        }
    }

    /// The request has `waited` until `time`, on the machine's clock.
    pub fn on_settled(&mut self, root: &SessionId, how: Settled, time: Millis, waited: Millis) {
        let (now, facts) = (self.now, self.run(root));
        if how == Settled::Expired && facts.guarded_since.is_some() && facts.timeout_told <= time - waited {
            facts.timeout_owed.get_or_insert(now);
        }
    }

    fn on_link_wakeup(&mut self, harness: usize, text: &str) {
        let may_repeat = self.records_lost_at > 0;
        let facts = self.harness(harness);
        if text.starts_with("The link to the harness is back")
            && !std::mem::take(&mut facts.is_told_lost)
            && !may_repeat
        {
            self.fail(2, format!("harness {harness} is said to be back without a loss"));
        } else if text.starts_with("The link to the harness is lost") {
            facts.is_told_lost = true;
            match facts.untold_cuts.checked_sub(1) {
                Some(left) => facts.untold_cuts = left,
                None if may_repeat => {}
                None => self.fail(2, format!("harness {harness} is said to be lost more often than it was")),
            }
            self.count(Occasion::LostLinkAnnounced);
        }
    }

    pub(super) fn check_announced(&mut self, home: &Home, clients: &[Client]) {
        let mut owed = Vec::new();
        // One notification stands for all runs that the daily budget pauses or stops. Invariant 6 sees to that.
        for hold in self.holds.iter().filter(|hold| !hold.may_end && hold.gate != GateId::Operator) {
            let subject = Subject::Hold(hold.root.clone(), hold.since);
            if hold.is_headless && hold.made_at > self.records_lost_at {
                owed.push((&hold.root, subject, self.daemon_well_since, hold.made_at, 0));
            } else if !hold.is_headless && hold.gate != GateId::Daily {
                owed.push((&hold.root, subject, self.steady_since(&hold.root, home), hold.made_at, 0));
            }
        }
        for waiting in home.waiting.iter().filter(|waiting| !self.decided_requests.contains(&waiting.request.id)) {
            let agent = home.agent(&waiting.request.agent);
            let prefix = if home.harnesses[agent.harness].is_headless() { "plugin-" } else { "" };
            let subject = Subject::Request { id: format!("{prefix}{}", waiting.request.id), is_reminder: false };
            // A request waits for its turn, but not past the half of its countdown.
            let turn =
                if self.run_is_timed(&agent.root) { self.min_interval.min(TIMEOUT / 2) } else { self.min_interval };
            owed.push((&agent.root, subject, self.steady_since(&agent.root, home), waiting.since, turn));
        }
        let mut missing = Vec::new();
        for (root, subject, able_since, since, turn) in owed {
            let was_there = |client: &&Client| client.covers(root, home) && client.connected_at + CATCH_UP < since;
            let terminals =
                clients.iter().filter(was_there).filter_map(|client| client.connection).map(Place::Terminal);
            if self.is_overdue(able_since.map(|since| since + turn), since + turn) {
                let places = terminals.chain([Place::Channel]).map(|place| (place, subject.clone()));
                missing.extend(places.filter(|announced| !self.announced.contains(announced)));
            }
        }
        for (place, subject) in missing {
            self.fail(2, format!("{subject:?} was never announced at {place:?}"));
        }
        home.roots().iter().for_each(|root| self.check_news_of(root, home));
        self.check_returns_announced(home, clients);
    }

    fn run_is_timed(&self, root: &SessionId) -> bool {
        self.runs.get(root).is_some_and(|facts| facts.armed_since.is_some_and(|since| self.now - since > TIMEOUT))
    }

    /// Whether the end of a run, or a time-out, would be announced by now if it did not wait for its turn.
    pub fn is_news_put_off(&self, home: &Home) -> bool {
        self.runs.iter().any(|(root, facts)| {
            let last_event = home.members(root).filter_map(|agent| agent.log.last()).map(|last| last.at).max();
            let ending = last_event.filter(|_| facts.is_ending_owed && !home.is_running(root)).map(|at| at + CATCH_UP);
            ending
                .into_iter()
                .chain(facts.timeout_owed)
                .any(|since| self.is_overdue(self.well_since(root, home), since))
        })
    }

    /// News may wait for its turn, but no fault meanwhile may lose it.
    fn check_news_of(&mut self, root: &SessionId, home: &Home) {
        let (able_since, wait) = (self.well_since(root, home), REST + self.min_interval);
        let last_event = home.members(root).filter_map(|agent| agent.log.last()).map(|last| last.at).max().unwrap_or(0);
        let Some(facts) = self.runs.get(root) else { return };
        let is_late = |time: Millis| self.is_overdue(able_since.map(|since| since + REST), time + wait);
        if facts.is_ending_owed && !home.is_running(root) && is_late(last_event) {
            self.fail(2, format!("the end of {root} was never announced"));
        } else if facts.timeout_owed.is_some_and(is_late) {
            self.fail(2, format!("a time-out in {root} was never announced"));
        }
    }

    fn check_returns_announced(&mut self, home: &Home, clients: &[Client]) {
        for (at, harness) in home.harnesses.iter().enumerate() {
            let attending = clients.iter().filter(|client| client.is_lasting() && client.harness == at);
            let is_guarded =
                |root: &SessionId| home.agent(root).harness == at && self.is_overdue(self.steady_since(root, home), 0);
            let has_plugin = harness.has_plugin && home.roots().iter().any(is_guarded);
            let attended_since = attending.map(|client| client.connected_at).chain(has_plugin.then_some(0)).min();
            let facts = &self.harnesses[&at];
            if facts.is_told_lost && attended_since.is_some_and(|since| self.is_overdue(facts.well_since, since)) {
                self.fail(2, format!("harness {at} was never said to be back"));
            }
        }
    }
}
