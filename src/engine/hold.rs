//! How a hold begins and ends.

use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::entry::{Action, Entry, Lift};
use crate::domain::finding::{Finding, Gate};
use crate::domain::message::{Author, Lane, Message, Purpose};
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
    /// Names of the sub-agents that were at work.
    pub interrupted: Vec<String>,
    /// The stop paused or disarmed a goal.
    pub stopped_goal: bool,
}

impl Engine {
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
        self.hold_run(&self.run.id.clone(), now, Finding::OperatorStop);
        self.enforce_over_wire(now);
        self.take_effects()
    }

    /// The operator releases the run. A stop stays in force until the harness logs the message that resumes it.
    pub fn release(&mut self, now: Millis) -> Effects {
        match (&self.hold, self.releasable()) {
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
            self.record(agent, time, Action::Held { finding });
        }
    }

    pub(super) fn begin_hold(&mut self, entry: &Entry, finding: &Finding) {
        self.present.notices.clear();
        self.hold = Some(Hold {
            since: entry.time,
            agent: entry.agent.clone(),
            finding: finding.clone(),
            interrupted: self.run.children.values().filter(|child| child.running).map(Agent::name).collect(),
            stopped_goal: self.run.goal.as_ref().is_some_and(|goal| goal.phase == "active"),
        });
    }

    /// Lifts only the gate that tripped. It may come twice: from the message, and from the entry that records it.
    pub(super) fn lift(&mut self, gate: Gate, by: Lift) {
        self.hold = None;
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
        if !live {
            return self.lift(gate, by);
        }
        if let Some(hold) = self.hold.clone().filter(|_| by == Lift::Release) {
            self.resume_after(&hold, message.author == Author::Release);
        }
        self.record_on_root(time, Action::Lifted { gate, by });
    }

    fn resume_after(&mut self, hold: &Hold, model_was_told: bool) {
        if let Some(goal) = self.run.goal.as_ref().filter(|_| hold.stopped_goal) {
            let (root, id, revision) = (self.run.id.clone(), goal.id.clone(), goal.revision);
            self.effects.commands.push(Command::ResumeGoal { root, id, revision });
        }
        if !model_was_told && !hold.interrupted.is_empty() {
            let text = format!("{} {}", notices::SIGNATURE, notices::interrupted_children(&hold.interrupted));
            self.present.notices.push((self.run.id.clone(), text));
        }
    }

    pub(super) fn lift_if_gate_is_off(&mut self, now: Millis) {
        let Some(gate) = self.hold.as_ref().map(|hold| hold.finding.gate()) else { return };
        if !self.is_on(gate) || (gate == Gate::Cost && !self.policy.settings.cost_hard_stop) {
            self.record_on_root(now, Action::Lifted { gate, by: Lift::GateOff });
        }
    }
}
