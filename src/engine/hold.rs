//! How a hold begins and ends.

use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::entry::{Action, Entry, Lift};
use crate::domain::finding::{Finding, Gate};
use crate::domain::message::{Author, Lane, Message, Purpose, SIGNATURE};
use crate::domain::words::tr;
use crate::domain::{Millis, SessionId};
use crate::guards::notices;
use crate::session::agent::Agent;

/// The run waits for a person. It never times out.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Millis,
    /// The agent that tripped the gate.
    pub agent: SessionId,
    pub finding: Finding,
    /// Its agents wait before their next request and will go on; otherwise their turns are cancelled.
    pub paused: bool,
    /// Names of the sub-agents that were at work.
    pub interrupted: Vec<String>,
    /// The stop paused or disarmed a goal.
    pub stopped_goal: bool,
}

impl Hold {
    pub fn reason(&self) -> String {
        format!("dsh-watch, {}: {}", self.finding.gate().name(), self.finding)
    }

    /// What a release would allow.
    pub fn release_words(&self) -> &'static str {
        match self.finding.gate() {
            Gate::Cost => tr("resumes the work; resends and the turn budget are waived for that one turn"),
            Gate::Loop => tr("resumes the work; the breaker counts from nothing again"),
            Gate::Route => tr("sends the request on the new route"),
            Gate::Operator => tr("resumes the work"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Lifting {
    pub by: Lift,
    /// The person's message that did it.
    pub message: Option<String>,
}

impl Engine {
    pub fn lifting(&self) -> Option<&Lifting> {
        self.lifting.as_ref()
    }

    /// Whether a held turn is still open, and so resumes by itself when the hold ends.
    pub fn is_paused(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.paused) && self.run.is_running()
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    /// The gate that a release would lift now.
    pub fn releasable(&self) -> Option<Gate> {
        let warned = self.fuse.warned && self.is_on(Gate::Cost);
        self.hold.as_ref().map(|hold| hold.finding.gate()).or(warned.then_some(Gate::Cost))
    }

    /// The operator stops the run.
    pub fn stop(&mut self, now: Millis) -> Effects {
        if self.hold.as_ref().is_none_or(|hold| hold.paused) {
            self.record_on_root(now, Action::Held { finding: Finding::OperatorStop, paused: false });
        }
        self.enforce_over_wire(now);
        self.take_effects()
    }

    /// The operator releases the run. A stop stays in force until the harness logs the message that resumes it.
    pub fn release(&mut self, now: Millis) -> Effects {
        match (self.hold.as_ref().filter(|_| !self.is_paused()), self.releasable()) {
            // A steer, since a queued message would wait behind parked prompts.
            (Some(hold), _) => self.effects.commands.push(Command::Prompt {
                to: self.run.root.address.clone(),
                // The same for each press and each console, so that the harness drops a repeat.
                request_id: Purpose::Release.request_id(hold.since),
                lane: Lane::NextStep,
                text: notices::release(&hold.finding, &hold.interrupted),
            }),
            (None, Some(gate)) => self.record_on_root(now, Action::Lifted { gate, by: Lift::Release }),
            (None, None) => {}
        }
        self.take_effects()
    }

    pub(super) fn hold_run(&mut self, agent: &SessionId, time: Millis, finding: Finding) {
        if self.hold.is_none() && self.is_on(finding.gate()) {
            let paused = self.can_pause();
            self.record(agent, time, Action::Held { finding, paused });
        }
    }

    pub(super) fn begin_hold(&mut self, entry: &Entry, finding: &Finding, paused: bool) {
        self.present.notices.clear();
        self.hold = Some(Hold {
            since: entry.time,
            agent: entry.agent.clone(),
            finding: finding.clone(),
            paused,
            interrupted: self.run.children.values().filter(|child| child.running && !paused).map(Agent::name).collect(),
            stopped_goal: !paused && self.run.goal.as_ref().is_some_and(|goal| goal.phase == "active"),
        });
    }

    /// Lifts only the gate that tripped. It may come twice: from the message, and from the entry that records it.
    pub(super) fn lift(&mut self, gate: Gate, by: Lift) {
        if let Some(hold) = self.hold.take() {
            self.lifting = Some(Lifting { by, message: None });
            if let (Finding::RouteSwitch { to, .. }, Lift::Release) = (hold.finding, by) {
                self.watches.entry(hold.agent).or_default().route.released = Some(to);
            }
        }
        match (gate, by) {
            (Gate::Cost, Lift::Release) => self.fuse.waive(self.run.root.turn),
            (Gate::Loop, _) => self.reset_breakers(),
            _ => {}
        }
    }

    /// The log alone lifts a hold, so one that a person ended while no gate ran doesn't come back.
    pub(super) fn lift_by_message(&mut self, message: &Message, time: Millis, live: bool) {
        let by = if message.asks_release() { Lift::Release } else { Lift::Message };
        let Some(gate) = self.releasable().filter(|_| self.hold.is_some() || by == Lift::Release) else { return };
        if (gate, by) == (Gate::Cost, Lift::Release) {
            self.release_message = Some(message.id.clone());
        }
        if by == Lift::Message {
            // Children that still run must not trip on the old ledger before the root takes the message.
            self.fuse.start_ledger(self.run.root.turn.saturating_add(1), true);
        }
        let held = self.hold.clone();
        if let Some(hold) = held.as_ref().filter(|_| live && by == Lift::Release) {
            self.resume_after(hold, message.author == Author::Release);
        }
        if live {
            self.record_on_root(time, Action::Lifted { gate, by });
        } else {
            self.lift(gate, by);
            let action = Action::Lifted { gate, by };
            self.unrecorded_lift =
                held.as_ref().map(|_| Entry { time, after: time, agent: self.run.id.clone(), action });
        }
        if held.is_some() {
            self.lifting = Some(Lifting { by, message: Some(message.id.clone()) });
        }
    }

    /// What takes up the goal that `hold` stopped.
    pub fn goal_resumption(&self, hold: &Hold) -> Option<Command> {
        let goal = self.run.goal.as_ref().filter(|_| hold.stopped_goal)?;
        Some(Command::ResumeGoal { root: self.run.id.clone(), id: goal.id.clone(), revision: goal.revision })
    }

    fn resume_after(&mut self, hold: &Hold, model_was_told: bool) {
        self.effects.commands.extend(self.goal_resumption(hold));
        if !model_was_told && !hold.interrupted.is_empty() {
            let text = format!("{} {}", SIGNATURE, notices::interrupted_children(&hold.interrupted));
            self.present.notices.push((self.run.id.clone(), text));
        }
    }

    pub(super) fn lift_if_gate_is_off(&mut self, now: Millis) {
        let Some(gate) = self.hold.as_ref().map(|hold| hold.finding.gate()) else { return };
        let settings = &self.policy.settings;
        let can_hold = match gate {
            Gate::Cost => settings.cost_hard_stop,
            Gate::Route => settings.route_hold,
            Gate::Loop => settings.loop_blocks(),
            Gate::Operator => true,
        };
        if !self.is_on(gate) || !can_hold {
            self.record_on_root(now, Action::Lifted { gate, by: Lift::GateOff });
        }
    }
}
