//! All judgement on one run. Inputs and the time go in; effects and the next deadline come out.
//!
//! Nothing here or below touches a socket, a file, a screen or a clock. State changes in two ways only: by
//! [`Engine::observe`] and by [`Engine::apply`]. A gate that acts records an entry and applies it, so an engine
//! that is fed the same events and entries arrives at the same state without acting.

mod check;
mod clock;
mod cut;
mod hold;
mod lapse;
mod money;
mod observe;
mod pipeline;
mod policies;
mod resume;
mod stall;
mod waiting;
mod what_if;
mod wire;

use std::sync::Arc;

pub use self::check::{CheckRun, CheckVerdict, DueCheck};
pub use self::hold::{Hold, Lifting, Release};
pub use self::pipeline::{CallVerdict, StepVerdict};
pub use self::policies::Policies;
pub use self::resume::Resumer;
pub use self::waiting::Waiting;
use foldhash::{HashMap, HashSet};

use crate::domain::catalog::Abilities;
use crate::domain::command::Command;
use crate::domain::lack::Hook;
use crate::domain::signal::Mark;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::{Action, Entry, Lift};
pub use crate::guards::settings::Policy;
use crate::guards::{Gate, GateId, Gates, Stance, notices};
pub use crate::guards::{Limit, LimitKind};
use crate::session::Session;
use crate::session::checking::Try;
use crate::session::meter::Bill;
use crate::signals::Tracer;

/// From where the engine enforces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Position {
    /// Outside the harness: it can only steer and cancel, after the fact.
    #[default]
    Wire,
    /// Inside: it is asked before each step and each call. Without a client that could release a hold, it can't pause.
    Pipeline { can_pause: bool },
}

/// How an event came to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// From a window of the log without its past: it shows what is open, and counts against no budget.
    Tail,
    /// From the whole log, in order. It rebuilds state and never acts.
    History,
    Live,
}

#[derive(Debug, Default)]
#[must_use]
pub struct Effects {
    /// Signals on the agent whose event this was.
    pub marks: Vec<Mark>,
    /// The event ended a stall of this length.
    pub stalled_for: Option<Millis>,
    pub bill: Option<Bill>,
    /// Applied already; to be shown and kept.
    pub entries: Vec<Entry>,
    pub commands: Vec<Command>,
    /// When [`Engine::poll`] has something to do even if nothing arrives.
    pub wake_at: Option<Millis>,
}

/// What is in no log and no entry. It moves to the engine that replaces this one.
#[derive(Clone, Debug, Default)]
struct Present {
    /// The gates act on this run. Otherwise the engine judges nothing, and only follows the daemon's entries.
    enforcing: bool,
    position: Position,
    /// Hooks that the harness doesn't call. Their gates act as they do over the wire.
    lacks: Vec<Hook>,
    can: Abilities,
    waiting: Vec<Waiting>,
    /// Words for a model, until its next step is certain.
    notices: Vec<(SessionId, String)>,
    /// Commands that went out and whose result has not shown yet, by what they are about.
    sent: HashMap<wire::Sent, Millis>,
    /// The agents whose step the hook has let go, until its reply is in the log.
    underway: HashSet<SessionId>,
    /// When a piece of a reply last arrived.
    streamed: Millis,
    /// When a request was last seen waiting for a person.
    waited: Millis,
    resumer: Resumer,
    /// The paused turn of a goal that a person's new directions end. The goal is taken up when the next turn begins.
    steered_turn: Option<u32>,
    /// The last turn of the root that was seen at work.
    watched: Option<u32>,
}

#[derive(Debug)]
pub struct Engine {
    policies: Policies,
    session: Session,
    tracers: HashMap<SessionId, Tracer>,
    gates: Gates,
    hold: Option<Hold>,
    cuts: Vec<cut::Cut>,
    recovery: resume::Recovery,
    /// How the last hold ended.
    lifting: Option<Lifting>,
    /// A message ended a hold while nothing guarded the run. That is recorded once it is guarded, for the journal's readers.
    unrecorded_lift: Option<Entry>,
    disarmed: bool,
    /// The places in the run's order at which a person last spoke, and at which the root's last turn ended.
    spoken: Millis,
    root_ended: Millis,
    last_hold_began: Millis,
    /// Messages of the release key that came after their hold had ended. They count as nobody's words.
    stale_releases: Vec<String>,
    present: Present,
    effects: Effects,
}

impl Engine {
    pub fn new(root: SessionId, policies: impl Into<Policies>) -> Self {
        Self {
            policies: policies.into(),
            session: Session::new(root),
            tracers: HashMap::default(),
            gates: Gates::default(),
            hold: None,
            cuts: Vec::new(),
            recovery: resume::Recovery::default(),
            lifting: None,
            unrecorded_lift: None,
            disarmed: false,
            spoken: 0,
            root_ended: 0,
            last_hold_began: 0,
            stale_releases: Vec::new(),
            present: Present::default(),
            effects: Effects::default(),
        }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The root's policy. It also decides what concerns the run as a whole, such as its prices and its resumes.
    pub fn policy(&self) -> &Arc<Policy> {
        self.policy_of(&self.session.id)
    }

    pub fn policies(&self) -> &Policies {
        &self.policies
    }

    pub fn policy_of(&self, agent: &SessionId) -> &Arc<Policy> {
        self.policies.of(agent)
    }

    pub fn is_disarmed(&self) -> bool {
        self.disarmed
    }

    pub fn is_enforcing(&self) -> bool {
        self.present.enforcing
    }

    pub fn set_enforcing(&mut self, enforcing: bool) {
        self.present.enforcing = enforcing;
    }

    pub fn set_position(&mut self, position: Position) {
        self.present.position = position;
        if position == Position::Wire {
            self.present.underway.clear();
        }
    }

    pub fn set_lacking(&mut self, hooks: &[Hook]) {
        hooks.clone_into(&mut self.present.lacks);
    }

    pub fn set_abilities(&mut self, can: Abilities) {
        self.present.can = can;
    }

    /// Says whose child an agent is, before its parent's log does.
    pub fn introduce(&mut self, child: &SessionId, parent: &SessionId) {
        if *child != self.session.id {
            self.session.agent_mut(child).address.parent = Some(parent.clone());
        }
    }

    pub fn set_policy(&mut self, policies: impl Into<Policies>) {
        let mut policies = policies.into();
        for agent in self.session.agents() {
            agent.folder.iter().for_each(|folder| policies.on_move(&agent.address.id, folder));
        }
        let (from, prices) = (self.policy().prices.currency, &policies.of(&self.session.id).prices);
        if from != prices.currency {
            let convert = |money| prices.exchange.convert(money, from, prices.currency);
            self.session.convert(&convert);
            self.gates.iter_mut().for_each(|(_, gate)| gate.on_currency(&convert));
        }
        self.policies = policies;
    }

    /// Keeps the countdowns of the engine that followed the run in another way until now.
    pub fn inherit(&mut self, earlier: &mut Self) {
        self.present.waiting = std::mem::take(&mut earlier.present.waiting);
        self.present.watched = earlier.present.watched;
    }

    /// Takes over from the engine that judged the live events while this one read the history.
    pub fn succeed(&mut self, earlier: &mut Self) {
        self.present = std::mem::take(&mut earlier.present);
        self.set_policy(earlier.policies.unmoved());
        self.gates.succeed(&earlier.gates);
    }

    /// Records the limits that the run passed while nothing guarded it, which then count anew. It never stops a run.
    pub fn look(&mut self, now: Millis) -> Effects {
        for id in GateId::GATES.iter().copied() {
            while self.present.enforcing && self.is_on(&self.session.id, id) && self.hold.is_none() {
                let policy = self.policies.of(&self.session.id);
                let Some(finding) = self.gates.get_mut(id).and_then(|gate| gate.passed_unseen(policy)) else {
                    break;
                };
                self.record_on_root(now, Action::Recounted { finding });
            }
        }
        self.take_effects()
    }

    /// Follows an entry that was made elsewhere just now, or that the operator made here.
    pub fn adopt(&mut self, entry: &Entry, now: Millis) -> Effects {
        let is_stale = self.is_stale(entry);
        self.apply(entry);
        match &entry.action {
            Action::Armed => return self.look(now),
            // Clients have applied the stale disarming already, so the daemon undoes it with an entry that they read too.
            Action::Disarmed if is_stale && self.present.enforcing => self.record_on_root(now, Action::Armed),
            _ => {}
        }
        self.take_effects()
    }

    /// Follows an entry, whoever made it and whenever.
    pub fn apply(&mut self, entry: &Entry) {
        let is_stale = self.is_stale(entry);
        // A late stop must not take the place of a newer hold either.
        let spares_hold = matches!(entry.action, Action::Held { .. }) && self.hold.is_some();
        if is_stale && (spares_hold || matches!(entry.action, Action::Lifted { .. } | Action::Interrupted { .. })) {
            return;
        }
        self.session.order.reach(entry.after);
        self.recovery.on_entry(entry);
        if matches!(
            entry.action,
            Action::Lifted { .. } | Action::PlanDecided { .. } | Action::Settled { .. } | Action::Checked { .. }
        ) {
            self.wait_ended(entry.time);
        }
        self.unrecorded_lift.take_if(|_| matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }));
        self.gates.iter_mut().for_each(|(_, gate)| gate.on_entry(entry));
        match &entry.action {
            Action::Held { finding, paused } => {
                self.begin_hold(entry, finding, *paused);
                if is_stale {
                    self.lift(finding.gate(), Lift::Message, None, entry.time);
                }
            }
            Action::Cut { finding } => self.begin_cut(entry, finding.to_string(), notices::cut(finding)),
            Action::Interrupted { what, silent_for, .. } => {
                self.begin_cut(entry, format!("{what} hung"), notices::interruption(what, *silent_for));
            }
            Action::Lifted { gate, by, .. } => self.lift(*gate, *by, entry.action.grant(), entry.time),
            Action::Billed(_) => self.count_bills_of(entry),
            Action::Checking { command } => self.session.tasks.current.checking.under_way = Some(command.clone()),
            Action::Checked { id, check, sent_back } => {
                let (id, turn, check) = (id.clone(), self.session.root.turn, *check.clone());
                self.session.tasks.current.checking.add(Try { id, turn, check, sent_back: *sent_back });
            }
            Action::Disarmed => self.disarmed = true,
            Action::Armed => {
                self.disarmed = false;
                self.show_waiting(entry.time);
            }
            _ => {}
        }
    }

    /// Does what the state calls for at `now`. Call it after each batch of input, and at `wake_at`.
    pub fn poll(&mut self, now: Millis) -> Effects {
        self.poll_waiting(now);
        self.poll_stall(now);
        if self.present.enforcing {
            self.effects.entries.extend(self.unrecorded_lift.take());
            self.lift_if_reason_is_gone(now);
            self.hold_if_day_is_over(now);
            self.carry_out_cuts(now);
            self.resume_steered_goal();
            // Inside the harness, hooks carry the notices and the pauses.
            if !self.is_asked(Hook::Step) || self.hold.as_ref().is_some_and(|hold| !hold.paused) {
                self.enforce_over_wire(now);
            }
        }
        self.poll_resume(now);
        self.take_effects()
    }

    /// Nothing runs, and nothing has for long enough that an interrupted sub-agent or an ended job would have woken it.
    pub fn is_at_rest(&self, now: Millis) -> bool {
        let may_wake =
            !self.session.children.is_empty() || self.hold.as_ref().is_some_and(|hold| !hold.jobs.is_empty());
        !self.session.is_running() && (!may_wake || now - self.session.heard_at >= SECOND)
    }

    /// The labels of the background jobs that still run.
    pub fn jobs_left(&self) -> Vec<&str> {
        self.session.background_jobs().map(|(_, job)| job.label.as_str()).collect()
    }

    /// How far the root's settings and the operator let `gate` go.
    pub fn stance(&self, gate: GateId) -> Stance {
        self.stance_under(self.policy(), gate)
    }

    fn stance_under(&self, policy: &Policy, gate: GateId) -> Stance {
        if self.disarmed && gate != GateId::Operator { Stance::Off } else { policy.stance(gate) }
    }

    fn is_on(&self, agent: &SessionId, gate: GateId) -> bool {
        self.stance_under(self.policy_of(agent), gate) != Stance::Off
    }

    /// Whether `gate` may hold the run or deny a call for what `agent` does, here or from inside the harness.
    fn may_stop(&self, agent: &SessionId, gate: GateId) -> bool {
        self.stance_under(self.policy_of(agent), gate).given_plugin(true) == Stance::Stops
    }

    fn may_stop_any(&self, gate: GateId) -> bool {
        self.policies.all().any(|policy| self.stance_under(policy, gate).given_plugin(true) == Stance::Stops)
    }

    /// The first objection among the gates that may stop `agent`.
    fn objection<T>(&self, agent: &SessionId, ask: impl Fn(&dyn Gate, &Policy) -> Option<T>) -> Option<T> {
        let policy = self.policy_of(agent);
        self.gates.iter().filter(|(id, _)| self.may_stop(agent, *id)).find_map(|(_, gate)| ask(gate, policy))
    }

    pub fn is_armed(&self) -> bool {
        self.is_armed_for(&self.session.id)
    }

    fn is_armed_for(&self, agent: &SessionId) -> bool {
        self.policy_of(agent).settings.all.enabled && !self.disarmed
    }

    /// Whether the harness waits for a verdict there.
    fn is_asked(&self, hook: Hook) -> bool {
        self.present.position != Position::Wire && !self.present.lacks.contains(&hook)
    }

    fn can_pause(&self) -> bool {
        self.present.position == Position::Pipeline { can_pause: true } && self.is_asked(Hook::Step)
    }

    fn record(&mut self, agent: &SessionId, time: Millis, action: Action) {
        let entry = self.entry(agent, time, action);
        self.apply(&entry);
        self.effects.entries.push(entry);
    }

    fn record_on_root(&mut self, time: Millis, action: Action) {
        self.record(&self.session.id.clone(), time, action);
    }

    fn wake_at(&mut self, time: Millis, now: Millis) {
        if time > now {
            self.effects.wake_at = Some(self.effects.wake_at.map_or(time, |earlier| earlier.min(time)));
        }
    }

    fn take_effects(&mut self) -> Effects {
        std::mem::take(&mut self.effects)
    }
}
