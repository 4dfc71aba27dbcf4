//! Holds that end without an order of their own: the limit is gone, the gate is off, or nothing waits any more.

use super::{Engine, Hold};
use crate::domain::Millis;
use crate::domain::command::Command;
use crate::domain::lack::Hook;
use crate::domain::message::{Lane, Purpose};
use crate::guards::entry::{Action, Lift};
use crate::guards::notices;

impl Engine {
    /// Whether the work that `hold` stopped still waits to go on, and was not cancelled or finished meanwhile.
    pub fn still_waits(&self, hold: &Hold) -> bool {
        let Some(ending) = self.session.root.last_ending.as_ref().filter(|_| !self.session.is_running()) else {
            return true;
        };
        if hold.paused {
            // A pause ends no turn. So a person has, unless the harness died or a looping reply was cut off.
            let held = self.session.agent(&hold.agent).and_then(|agent| agent.last_ending.as_ref());
            return ending.is_crash() || held.is_some_and(|ending| ending.is_crash()) || !self.cuts.is_empty();
        }
        if ending.is_by_hook() && !self.present.lacks.contains(&Hook::Step) {
            // The plugin stops instead of pausing only in a headless harness, which ends with its turn.
            return false;
        }
        !ending.is_completed() || !hold.interrupted.is_empty() || hold.stopped_goal
    }

    /// Whether the limit behind the hold is gone.
    pub(super) fn has_hold_lapsed(&self) -> bool {
        let Some(hold) = &self.hold else { return false };
        let (agent, policy) =
            (self.session.agent(&hold.agent).unwrap_or(&self.session.root), self.policy_of(&hold.agent));
        self.gates.get(hold.finding.gate()).is_some_and(|gate| gate.has_lapsed(agent, policy))
    }

    /// What lets a stopped run go on when the limit behind its hold is gone.
    pub(super) fn commands_after_lapse(&self, hold: &Hold) -> Vec<Command> {
        if !self.still_waits(hold) {
            return Vec::new();
        }
        let prompt = Command::Prompt {
            to: self.session.root.address.clone(),
            request_id: Purpose::Notice.request_id(format!("lapse-{}", hold.since)),
            lane: Lane::NextStep,
            text: notices::lapse(&hold.finding, &self.left_undone(hold)),
        };
        [prompt].into_iter().chain(self.goal_resumption(hold)).collect()
    }

    pub(super) fn lift_if_reason_is_gone(&mut self, now: Millis) {
        let Some(hold) = &self.hold else { return };
        let (gate, waits) = (hold.finding.gate(), self.still_waits(hold));
        let by = if self.has_hold_lapsed() {
            if !self.session.is_running() {
                self.effects.commands.extend(self.commands_after_lapse(hold));
            } else if !hold.paused {
                // Its cancel is on its way, and would end the turn after the hold.
                return;
            }
            if waits { Lift::Lapsed } else { Lift::Ended }
        } else if !self.may_stop(&hold.agent, gate) {
            Lift::GateOff
        } else if gate.covers_all_runs() && hold.paused && !waits {
            // The budget holds any later turn anew, so this run need not wait with the others.
            Lift::Ended
        } else {
            return;
        };
        self.record_on_root(now, Action::lifted(gate, by, None));
    }
}
