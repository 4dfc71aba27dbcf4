//! What the world did in a night, kept apart from what any supervisor believes of it.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::domain::wakeup::What;
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::guards::GateId;
use dsh_watch::guards::entry::{Action, Entry, Lift, Target};
use dsh_watch::supervisor::orders::{Order, Refusal};

use crate::invariants::{Beliefs, Occasion};
use crate::night::START;
use crate::process::Process;

/// Longer than any link's way there and back, together with one look at the journal.
pub const IN_TRANSIT: Millis = SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Maker {
    Judge,
    Process { pid: u32, machine: usize },
}

pub struct Hold {
    pub root: SessionId,
    pub since: Millis,
    pub made_at: Millis,
    pub is_by_gate: bool,
    /// Something has happened that may rightly end it.
    pub may_end: bool,
    maker: Maker,
    is_saved: bool,
}

impl Hold {
    /// A hold that is made over the wire is known on its own machine only.
    pub fn is_meant_for(&self, process: &Process) -> bool {
        self.is_known_to(Maker::Process { pid: process.pid, machine: process.machine })
    }

    pub fn is_known_to(&self, reader: Maker) -> bool {
        match (self.maker, reader) {
            (Maker::Judge, _) => true,
            (Maker::Process { machine, .. }, Maker::Process { machine: other, .. }) if self.is_saved => {
                machine == other
            }
            (Maker::Process { machine, .. }, Maker::Judge) => self.is_saved && machine == 0,
            (maker, reader) => maker == reader,
        }
    }
}

#[derive(Default)]
pub struct RunFacts {
    /// When people prompted it.
    pub prompts: Vec<Millis>,
    /// The same, without those that stayed in the inbox while the judge was away. They start no fresh turn yet.
    pub heard_prompts: Vec<Millis>,
    /// When its agents were billed for a resend.
    pub resends: Vec<Millis>,
    /// The turns after which the judge has resumed it.
    pub resumed_turns: BTreeSet<u32>,
    /// The holds that an operator has named in a release since the last prompt.
    pub released: BTreeSet<Millis>,
    /// The machines whose journal has disarmed it.
    disarmed_on: BTreeSet<usize>,
    /// The newest hold that an operator has named in a release or a disarming.
    newest_target: Option<Millis>,
}

#[derive(Default)]
pub struct Ledger {
    pub now: Millis,
    pub story: Vec<String>,
    /// The first invariant that was broken.
    pub breach: Option<String>,
    pub occasions: BTreeMap<Occasion, u64>,
    /// Until then the last fault or decision is within its bound.
    pub unsettled_until: Millis,
    pub holds: Vec<Hold>,
    pub runs: BTreeMap<SessionId, RunFacts>,
    pub decided_requests: BTreeSet<String>,
    /// By machine, the cuts of a link that no wake-up has told of.
    pub untold_cuts: BTreeMap<usize, u32>,
    /// At which process the stop key was last pressed, and when.
    pub last_stop: Option<(u32, Millis)>,
    pub beliefs: Beliefs,
}

impl Ledger {
    pub fn tell(&mut self, text: String) {
        self.story.push(format!("{:>7} {text}", self.now - START));
    }

    pub fn count(&mut self, occasion: Occasion) {
        *self.occasions.entry(occasion).or_default() += 1;
    }

    pub fn run(&mut self, root: &SessionId) -> &mut RunFacts {
        self.runs.entry(root.clone()).or_default()
    }

    pub fn on_fault(&mut self, text: String, bound: Millis) {
        self.tell(format!("FAULT: {text}"));
        self.unsettled_until = self.unsettled_until.max(self.now + bound);
        // The documented price of a full disk: a hold lasts only as long as its enforcer does.
        self.holds.iter_mut().for_each(|hold| hold.may_end |= !hold.is_saved);
    }

    /// The judge reads the journal of the harness's machine alone.
    pub fn on_plugin_loaded(&mut self) {
        let is_from_afar = |hold: &&mut Hold| matches!(hold.maker, Maker::Process { machine: 1.., .. });
        self.holds.iter_mut().filter(is_from_afar).for_each(|hold| hold.may_end = true);
    }

    pub fn on_cut(&mut self, machine: usize) {
        *self.untold_cuts.entry(machine).or_default() += 1;
    }

    pub fn on_prompt(&mut self, root: &SessionId, is_runaway: bool, is_heard: bool) {
        self.tell(format!("a person prompts {root}, runaway: {is_runaway}"));
        let now = self.now;
        self.run(root).prompts.push(now);
        self.run(root).heard_prompts.extend(is_heard.then_some(now));
        self.run(root).released.clear();
        self.let_end(root, now);
        self.beliefs.count_resends_anew(root);
    }

    pub fn on_order(&mut self, pid: u32, root: &SessionId, order: &Order, held_up_until: Option<Millis>) {
        self.tell(format!("at {pid}, on {root}: {order:?}, held up until {:?}", held_up_until.map(|at| at - START)));
        match order {
            Order::Settle { request, .. } | Order::TimeOut { request } => {
                self.decided_requests.insert(request.clone());
            }
            Order::Stop => self.last_stop = Some((pid, self.now)),
            Order::Release(target, _) | Order::Disarm(target) => {
                let facts = self.run(root);
                facts.newest_target = facts.newest_target.max(target.hold);
                let is_release = matches!(order, Order::Release(..)) && target.hold >= facts.prompts.last().copied();
                facts.released.extend(target.hold.filter(|_| is_release));
                target.hold.into_iter().for_each(|since| self.let_end(root, since));
            }
            _ => {}
        }
        if matches!(order, Order::Disarm(_) | Order::Arm) {
            // The other processes say ARMED until they have read it.
            self.unsettled_until = self.unsettled_until.max(self.now + IN_TRANSIT);
        }
    }

    /// It may rightly act on what its button was for, and on nothing else.
    pub fn on_tap(&mut self, root: &SessionId, what: &What) {
        self.count(Occasion::Tap);
        let order = match what.clone() {
            What::Request(request) => Order::TimeOut { request },
            What::Hold(since) => Order::Release(Target { hold: Some(since) }, None),
            What::Ending(_) => return,
        };
        self.on_order(0, root, &order, None);
    }

    pub fn on_refusal(&mut self, root: &SessionId, refusal: &Refusal) {
        self.tell(format!("refused on {root}: {refusal:?}"));
        if *refusal == Refusal::Stale {
            self.count(Occasion::StaleDecision);
        }
    }

    pub fn on_entry(&mut self, maker: Maker, root: &SessionId, entry: &Entry, is_saved: bool) {
        let (time, after) = (entry.time - START, entry.after - START);
        self.tell(format!("{maker:?} on {root} (time {time}, after {after}, saved {is_saved}): {}", entry.action));
        let is_known =
            self.holds.iter().any(|hold| hold.root == *root && hold.since == entry.time && hold.maker == maker);
        match &entry.action {
            Action::Held { finding, .. } if !is_known => {
                let is_by_gate = finding.gate() != GateId::Operator;
                if is_by_gate {
                    self.check_that_work_was_unhealthy(root, entry);
                }
                let facts = self.run(root);
                let is_overtaken = facts.prompts.last() >= Some(&entry.after);
                let is_named = facts.newest_target >= Some(entry.time);
                let is_later_stop = |hold: &Hold| hold.root == *root && !hold.is_by_gate && hold.since > entry.time;
                let may_end = is_overtaken || is_named || self.holds.iter().any(is_later_stop);
                // An operator's stop takes the place of any hold, unless a person has spoken since it was pressed.
                self.let_end(root, if is_by_gate || is_overtaken { entry.time - 1 } else { self.now });
                let (root, since, made_at) = (root.clone(), entry.time, self.now);
                self.holds.push(Hold { root, since, made_at, is_by_gate, may_end, maker, is_saved });
            }
            Action::Disarmed => {
                self.run(root).disarmed_on.insert(if let Maker::Process { machine, .. } = maker { machine } else { 0 });
            }
            // Over the wire a machine doesn't know that another has disarmed the run. With the plugin they meet.
            Action::Lifted { by: Lift::GateOff, .. } => {
                let disarmed_on = self.run(root).disarmed_on.clone();
                let was_unaware = |hold: &&Hold| matches!(hold.maker, Maker::Process { machine, .. } if disarmed_on.iter().any(|other| *other != machine));
                let newest = self
                    .holds
                    .iter()
                    .filter(|hold| hold.root == *root)
                    .filter(was_unaware)
                    .map(|hold| hold.since)
                    .max();
                newest.into_iter().for_each(|since| self.let_end(root, since));
            }
            // What a run spent while nothing guarded it counts again from a gate's first look.
            Action::Recounted { .. } if self.now <= self.unsettled_until => self.beliefs.count_resends_anew(root),
            _ => {}
        }
    }

    /// The run's holds up to this time may rightly end.
    pub fn let_end(&mut self, root: &SessionId, until: Millis) {
        self.holds.iter_mut().for_each(|hold| hold.may_end |= hold.root == *root && hold.since <= until);
    }
}
