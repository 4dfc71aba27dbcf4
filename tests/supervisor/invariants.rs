//! What must be true after every step of a night.
//!
//! 1. If any process says that a run is protected, a runaway in it is stopped within the documented bound. A release
//!    widens that bound by what it allows, and a plugin's automatic "Continue" not at all.
//! 2. Every hold and request is announced, and only once for each place that wake-ups go.
//! 3. A decision acts on its own target or on nothing, and only a person makes one.
//! 4. Totals equal an independent sum.
//! 5. No resume passes a hold or a budget, and none takes up what a person or a gate has ended.
//! 6. Every hold and request reaches the phone once its server is up, and twice only where a sender died or froze.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::domain::command::Command;
use dsh_watch::domain::event::Body;
use dsh_watch::domain::message::Purpose;
use dsh_watch::domain::request::Settlement;
use dsh_watch::domain::wakeup::{Announcement, Kind, Matter, What};
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::guards::entry::Entry;
use dsh_watch::supervisor::protection::State;
use dsh_watch::supervisor::run::{History, Run};

use crate::harness::{Happening, Harness, RESEND};
use crate::ledger::{IN_TRANSIT, Ledger, Maker};
use crate::machine::Machine;
use crate::night::START;
use crate::process::Process;

/// Of a request that nobody answers.
pub const TIMEOUT: Millis = 15 * SECOND;
/// Of one uncached, cached and output token, in 10⁻¹² dollars.
pub const PICO_PRICES: [u64; 3] = [140_000, 3_000, 280_000];
/// The cost fuse stops a run at this many resends in a row.
const RESENDS_ALLOWED: u32 = 2;
/// What the first release allows. Each further one allows twice the last.
const TURN_BUDGET: u64 = 500_000;
/// A process that is well has this long to read a run's past and to announce what stands.
const ANNOUNCED_WITHIN: Millis = 4 * SECOND;

/// What a check needs in order to say anything. Each must come up often, or the nights prove nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occasion {
    LastResendUnderArmed,
    HoldAnnounced,
    RequestAnnounced,
    LostLinkAnnounced,
    StaleDecision,
    HoldEnded,
    Expiry,
    TotalsCompared,
    Resume,
    DeliveredAfterFailure,
    Tap,
    ResendAfterRelease,
    AutomaticContinue,
}

impl Occasion {
    pub const ALL: [Self; 13] = [
        Self::LastResendUnderArmed,
        Self::HoldAnnounced,
        Self::RequestAnnounced,
        Self::LostLinkAnnounced,
        Self::StaleDecision,
        Self::HoldEnded,
        Self::Expiry,
        Self::TotalsCompared,
        Self::Resume,
        Self::DeliveredAfterFailure,
        Self::Tap,
        Self::ResendAfterRelease,
        Self::AutomaticContinue,
    ];
}

/// Where a wake-up goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Command { machine: usize },
    Terminal { pid: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Hold(SessionId, Millis),
    Request { id: String, is_reminder: bool },
}

/// What one process has said of one run.
#[derive(Default)]
struct Said {
    /// While it says ARMED: by agent, the resends in a row since it began to.
    resends: Option<BTreeMap<usize, u32>>,
    hold: Option<Millis>,
    /// The length of the run's logs when its totals were last compared.
    summed: usize,
}

/// What the processes have told the operator so far.
#[derive(Default)]
pub struct Beliefs {
    said: BTreeMap<SessionId, BTreeMap<u32, Said>>,
    announced: BTreeSet<(Place, Subject)>,
    /// Machines whose last word was that the link is lost.
    without_link: BTreeSet<usize>,
    well_since: BTreeMap<u32, Millis>,
    next_look_at_phones: Millis,
}

impl Beliefs {
    pub fn count_resends_anew(&mut self, root: &SessionId) {
        let said = self.said.get_mut(root).into_iter().flat_map(BTreeMap::values_mut);
        said.filter_map(|said| said.resends.as_mut()).for_each(BTreeMap::clear);
    }

    pub fn forget(&mut self, pid: u32) {
        self.said.values_mut().for_each(|said| drop(said.remove(&pid)));
    }
}

impl Ledger {
    pub fn check(&mut self, harness: &Harness, processes: &[Process], is_judge_away: bool) {
        for process in processes {
            let is_well = process.is_well(self.now) && !is_judge_away;
            let well_since = *self.beliefs.well_since.entry(process.pid).or_insert(self.now);
            if !is_well {
                self.beliefs.well_since.remove(&process.pid);
            } else if self.now - well_since >= ANNOUNCED_WITHIN && self.now > self.unsettled_until {
                self.check_announced(process, harness);
            }
            for (root, run) in &process.supervisor.board.runs {
                self.note_protection(process, root, run);
                self.check_hold_stands(process, root, run);
                self.check_totals(process, root, run, harness);
            }
        }
    }

    /// All faults are long over.
    pub fn check_morning(&mut self, processes: &[Process]) {
        for Process { pid, machine, supervisor, .. } in processes {
            if self.beliefs.without_link.contains(machine) {
                self.fail(2, format!("machine {machine} was never told that the link is back"));
            }
            for root in supervisor.board.runs.keys() {
                let state = supervisor.board.protection(root).state;
                if !matches!(state, State::Armed | State::WarnOnly | State::Disarmed | State::EnforcerUnknown) {
                    self.fail(1, format!("{pid} has not recovered: {root} is {state:?}"));
                }
            }
        }
    }

    fn fail(&mut self, invariant: u8, text: String) {
        self.tell(format!("BREACH: {text}"));
        self.breach.get_or_insert(format!("invariant {invariant} at {} ms: {text}", self.now - START));
    }

    fn said(&mut self, pid: u32, root: &SessionId) -> &mut Said {
        self.beliefs.said.entry(root.clone()).or_default().entry(pid).or_default()
    }
}

/// Invariant 1.
impl Ledger {
    fn note_protection(&mut self, process: &Process, root: &SessionId, run: &Run) {
        let protection = process.supervisor.board.protection(root);
        if protection.is_own && protection.state == State::WarnOnly {
            // Settings that only warn end a gate's hold.
            self.let_end(root, self.now);
        }
        let is_loading = matches!(run.history, History::Loading { .. });
        let says_armed = protection.state == State::Armed && process.is_awake(self.now) && !is_loading;
        let resends = &mut self.said(process.pid, root).resends;
        if says_armed != resends.is_some() {
            *resends = says_armed.then(BTreeMap::new);
            self.tell(format!("{} says of {root}: {:?} by {:?}", process.pid, protection.state, protection.by));
        }
    }

    pub fn on_happening(&mut self, happening: &Happening, harness: &Harness) {
        let Happening::Billed { agent, is_resend, requested_at } = *happening else { return };
        let (root, now) = (&harness.agents[agent].root, self.now);
        if is_resend {
            self.tell(format!("{} resends, requested at {}", harness.agents[agent].listing.id, requested_at - START));
            self.run(root).resends.push(now);
        }
        let must_have_stopped = requested_at > self.unsettled_until;
        let releases = self.run(root).released.len();
        let allowed = RESENDS_ALLOWED + (TURN_BUDGET * ((1 << releases) - 1) / RESEND) as u32;
        if is_resend && releases > 0 {
            self.count(Occasion::ResendAfterRelease);
        }
        let mut most = (0, 0);
        for (pid, said) in self.beliefs.said.entry(root.clone()).or_default() {
            let Some(count) = said.resends.as_mut().map(|counts| counts.entry(agent).or_default()) else { continue };
            *count = if is_resend { *count + 1 } else { 0 };
            most = most.max((*count, *pid));
        }
        match most {
            (RESENDS_ALLOWED, _) => self.count(Occasion::LastResendUnderArmed),
            (count, pid) if count > allowed && must_have_stopped => {
                self.fail(1, format!("{root} billed {count} resends in a row while {pid} said ARMED"));
            }
            _ => {}
        }
    }
}

/// Invariant 2.
impl Ledger {
    pub fn on_wakeup(&mut self, pid: u32, machine: usize, announcement: &Announcement, runs_command: bool) {
        if !runs_command && !announcement.is_for_terminal {
            return;
        }
        let wakeup = &announcement.wakeup;
        self.tell(format!("{pid} announces (command: {runs_command}) {:?}: {}", wakeup.session, wakeup.text));
        let (subject, occasion) = match (wakeup.kind, &wakeup.session) {
            (Kind::Gate, Some(root)) => (Subject::Hold(root.clone(), wakeup.time), Occasion::HoldAnnounced),
            (Kind::Waiting, _) => {
                let id = wakeup.text.split([' ', '.']).find(|word| word.starts_with("call-"));
                let Some(id) = id else {
                    return self.fail(2, format!("{pid} doesn't say what waits: {}", wakeup.text));
                };
                (Subject::Request { id: id.into(), is_reminder: wakeup.reminder }, Occasion::RequestAnnounced)
            }
            (Kind::Link, _) if runs_command => return self.on_link_wakeup(machine, &wakeup.text),
            _ => return,
        };
        self.count(occasion);
        let command = runs_command.then_some(Place::Command { machine });
        for place in command.into_iter().chain(announcement.is_for_terminal.then_some(Place::Terminal { pid })) {
            if !self.beliefs.announced.insert((place, subject.clone())) {
                self.fail(2, format!("{subject:?} was announced twice at {place:?}"));
            }
        }
    }

    fn on_link_wakeup(&mut self, machine: usize, text: &str) {
        if text.starts_with("The link to the harness is back") && !self.beliefs.without_link.remove(&machine) {
            self.fail(2, format!("machine {machine} was told of a return without a loss"));
        }
        if text.starts_with("The link to the harness is lost") {
            self.count(Occasion::LostLinkAnnounced);
            self.beliefs.without_link.insert(machine);
            match self.untold_cuts.get_mut(&machine).filter(|cuts| **cuts > 0) {
                Some(cuts) => *cuts -= 1,
                None => self.fail(2, format!("machine {machine} was told of more lost links than there were")),
            }
        }
    }

    fn check_announced(&mut self, process: &Process, harness: &Harness) {
        let is_old = |time: Millis| self.now - time >= ANNOUNCED_WITHIN;
        let holds = self.holds.iter().filter(|hold| hold.is_by_gate && !hold.may_end && is_old(hold.made_at));
        let holds =
            holds.filter(|hold| hold.is_meant_for(process)).map(|hold| Subject::Hold(hold.root.clone(), hold.since));
        let requests = harness.waiting.iter().filter(|waiting| is_old(waiting.since));
        let requests = requests.map(|waiting| Subject::Request { id: waiting.request.id.clone(), is_reminder: false });
        for subject in holds.chain(requests).collect::<Vec<_>>() {
            for place in [Place::Command { machine: process.machine }, Place::Terminal { pid: process.pid }] {
                if !self.beliefs.announced.contains(&(place, subject.clone())) {
                    self.fail(2, format!("{subject:?} was never announced at {place:?}"));
                }
            }
        }
    }
}

/// Invariant 3. A gate's cancel and a timer's expiry are decisions too.
impl Ledger {
    fn check_hold_stands(&mut self, process: &Process, root: &SessionId, run: &Run) {
        let shown = run.engine.hold().map(|hold| hold.since);
        let before = std::mem::replace(&mut self.said(process.pid, root).hold, shown);
        let Some(since) = before.filter(|_| shown.is_none()) else { return };
        self.count(Occasion::HoldEnded);
        if self
            .holds
            .iter()
            .any(|hold| hold.root == *root && hold.since == since && hold.is_meant_for(process) && !hold.may_end)
        {
            self.fail(
                3,
                format!("at {}, the hold of {root} since {} ended, which nobody decided", process.pid, since - START),
            );
        }
    }

    pub fn check_that_work_was_unhealthy(&mut self, root: &SessionId, hold: &Entry) {
        let facts = self.run(root);
        let spoken = facts.heard_prompts.iter().rfind(|time| **time < hold.time).copied().unwrap_or(0);
        if !facts.resends.iter().any(|time| (spoken..=hold.time).contains(time)) {
            self.fail(3, format!("healthy work in {root} was held: {}", hold.action));
        }
    }

    pub fn on_command(
        &mut self,
        (pid, machine): (u32, usize),
        command: &Command,
        is_link_cut: bool,
        harness: &Harness,
    ) {
        self.tell(format!("{pid} sends {:.110}", format!("{command:?}")));
        match command {
            Command::Prompt { to, request_id, .. }
                if Purpose::of(request_id) == Some(Purpose::Resume) && !is_link_cut =>
            {
                self.on_resume(Maker::Process { pid, machine }, &to.id, harness);
            }
            // An operator's stop is meant for whichever turn runs.
            Command::Cancel { agent, turn } if !is_link_cut && self.last_stop != Some((pid, self.now)) => {
                let agent = &harness.agents[harness.index(&agent.id)];
                if agent.listing.running && agent.turn != *turn && self.now - agent.turn_began > IN_TRANSIT {
                    self.fail(
                        3,
                        format!("{pid} cancels turn {turn} of {}, and so ends turn {}", agent.listing.id, agent.turn),
                    );
                }
            }
            Command::Settle { request, .. } if self.decided_requests.contains(request) => {}
            Command::Settle { request, with: Settlement::Allow | Settlement::Answers(_) } => {
                self.fail(3, format!("{pid} answers {request}, which nobody decided"));
            }
            Command::Settle { request, .. } => self.on_expiry(request, harness),
            _ => {}
        }
    }

    pub fn on_expiry(&mut self, id: &str, harness: &Harness) {
        self.count(Occasion::Expiry);
        if harness.waiting.iter().any(|waiting| waiting.request.id == id && self.now - waiting.since < TIMEOUT) {
            self.fail(3, format!("{id} expired before its time"));
        }
    }
}

/// Invariant 4.
impl Ledger {
    fn check_totals(&mut self, process: &Process, root: &SessionId, run: &Run, harness: &Harness) {
        if run.history != History::Whole || !run.is_settled() || !process.has_read_all(self.now) {
            return;
        }
        let logs = harness.agents.iter().filter(|agent| agent.root == *root).map(|agent| &agent.log);
        let length = logs.clone().map(Vec::len).sum();
        if std::mem::replace(&mut self.said(process.pid, root).summed, length) == length {
            return;
        }
        self.count(Occasion::TotalsCompared);
        let tokens = [0, 1, 2].map(|kind| logs.clone().flatten().map(|logged| logged.tokens[kind]).sum::<u64>());
        let cost: u64 = tokens.iter().zip(PICO_PRICES).map(|(count, price)| count * price).sum();
        let total = run.engine.session().meter.total;
        let shown = ([total.usage.uncached, total.usage.cache_read, total.usage.output], total.cost.known.0);
        if shown != (tokens, cost) {
            self.fail(4, format!("{} has {shown:?} for {root}, and the logs {:?}", process.pid, (tokens, cost)));
        }
    }
}

/// Invariant 5. A resume is no prompt, so the resends that invariant 1 counts go on adding up over it.
impl Ledger {
    pub fn on_resume(&mut self, sender: Maker, root: &SessionId, harness: &Harness) {
        self.count(Occasion::Resume);
        let known_since = self.now - IN_TRANSIT;
        let stands =
            |hold: &&crate::ledger::Hold| !hold.may_end && hold.made_at < known_since && hold.is_known_to(sender);
        if self.holds.iter().filter(stands).any(|hold| hold.root == *root) {
            self.fail(5, format!("{sender:?} resumes {root}, which is held"));
        }
        let agent = &harness.agents[harness.index(root)];
        let mut known = agent.log.iter().map(|logged| &logged.event).filter(|event| event.time < known_since);
        let last = known.rfind(|event| matches!(event.body, Body::TurnStart | Body::TurnEnd(_)));
        let is_fresh = agent.log.last().is_some_and(|logged| logged.event.time >= known_since);
        if !last.is_some_and(|event| matches!(&event.body, Body::TurnEnd(ending) if ending.is_failure())) && !is_fresh {
            self.fail(5, format!("{sender:?} resumes {root}, which has not failed"));
        }
        // The harness drops a client's repeat by its request id, but not the plugin's.
        if sender == Maker::Judge && (agent.listing.running || !self.run(root).resumed_turns.insert(agent.turn)) {
            self.fail(5, format!("the judge resumes {root} twice after turn {}", agent.turn));
        }
    }
}

/// Invariant 6.
impl Ledger {
    pub fn on_delivery(&mut self, received: Result<(), String>, follows_failure: bool) {
        if follows_failure {
            self.count(Occasion::DeliveredAfterFailure);
        }
        received.unwrap_or_else(|breach| self.fail(6, breach));
    }

    pub fn check_phones(&mut self, harness: &Harness, processes: &[Process], machines: &[Machine]) {
        if self.now < self.beliefs.next_look_at_phones {
            return;
        }
        self.beliefs.next_look_at_phones = self.now + SECOND;
        let long_ago = self.now - 2 * ANNOUNCED_WITHIN;
        for process in processes {
            let phone = machines[process.machine].phone.borrow();
            let is_well = self.beliefs.well_since.get(&process.pid).is_some_and(|since| *since < long_ago);
            if !is_well || self.now <= self.unsettled_until.max(phone.disturbed_until) {
                continue;
            }
            let holds = self.holds.iter().filter(|hold| hold.is_by_gate && !hold.may_end && hold.made_at < long_ago);
            let holds =
                holds.filter(|hold| hold.is_meant_for(process)).map(|hold| (&hold.root, What::Hold(hold.since)));
            let requests =
                harness.waiting.iter().filter(|waiting| waiting.since < long_ago).map(|waiting| &waiting.request);
            let requests = requests.filter(|request| !self.decided_requests.contains(&request.id)).map(|request| {
                (&harness.agents[harness.index(&request.agent)].root, What::Request(request.id.clone()))
            });
            let mut matters = holds.chain(requests).map(|(root, what)| Matter { root: root.clone(), what });
            if let Some(matter) =
                matters.find(|matter| !phone.shown.contains(matter) && !phone.unsaved.contains(matter))
            {
                self.fail(6, format!("{matter:?} never reached the phone of machine {}", process.machine));
            }
        }
    }
}
