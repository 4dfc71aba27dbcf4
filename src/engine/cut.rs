//! Cutting off a reply that loops, or whatever hangs. The harness can only end a whole turn, so a notice then starts the next one.

use super::wire::Sent;
use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::event::Delta;
use crate::domain::message::{Lane, Purpose};
use crate::domain::{MINUTE, Millis, SessionId};
use crate::guards::entry::{Action, Entry};
use crate::guards::{Verdict, notices};

/// A daemon that comes later than this after a cut leaves the agent at rest.
const RESUMED_WITHIN: Millis = MINUTE;

/// A cut whose agent has not gone on yet.
#[derive(Clone, Debug)]
pub struct Cut {
    agent: SessionId,
    turn: u32,
    since: Millis,
    pub why: String,
    /// What starts the agent's next turn.
    pub notice: String,
    /// The cancel pauses or disarms a goal.
    stops_goal: bool,
}

impl Engine {
    /// Takes a piece of the reply that an agent is writing.
    pub fn stream(&mut self, agent: &SessionId, delta: &Delta, now: Millis) -> Effects {
        match delta.text() {
            // A reset also comes with each snapshot, which is no sign of life.
            None => self.gates.iter_mut().for_each(|(_, gate)| gate.on_stream_reset(agent)),
            Some(piece) => {
                self.present.streamed = now;
                self.judge_piece(agent, piece, matches!(delta, Delta::Reasoning(_)), now);
            }
        }
        self.take_effects()
    }

    pub(super) fn judge_piece(&mut self, agent: &SessionId, piece: &str, is_thinking: bool, now: Millis) {
        if !self.present.enforcing || !self.is_armed_for(agent) {
            return;
        }
        let verdict = self
            .gates
            .iter_mut()
            .find_map(|(_, gate)| gate.on_stream(agent, piece, is_thinking, self.policies.of(agent)));
        verdict.into_iter().for_each(|verdict| self.follow(agent, now, verdict));
    }

    pub(super) fn follow(&mut self, agent: &SessionId, time: Millis, verdict: Verdict) {
        match verdict {
            Verdict::Note(finding) if self.is_on(agent, finding.gate()) => {
                self.record(agent, time, Action::Noted { finding })
            }
            Verdict::Note(_) => {}
            Verdict::Warn(finding) => self.warn(agent, time, finding),
            Verdict::Hold(finding) => self.hold_run(agent, time, finding),
            Verdict::Cut { finding, then_hold } => {
                // A hold that stops the run ends the reply by itself. One that pauses waits for the next step.
                let is_stopped = self.hold.as_ref().map_or(then_hold && !self.can_pause(), |hold| !hold.paused);
                if !is_stopped && self.is_on(agent, finding.gate()) {
                    self.record(agent, time, Action::Cut { finding: finding.clone() });
                }
                if then_hold {
                    self.hold_run(agent, time, finding);
                }
            }
        }
    }

    pub(super) fn begin_cut(&mut self, entry: &Entry, why: String, notice: String) {
        let Some(agent) = self.session.agent(&entry.agent) else { return };
        let stops_goal = agent.is_root() && self.session.has_active_goal();
        let cut = Cut { agent: entry.agent.clone(), turn: agent.turn, since: entry.time, why, notice, stops_goal };
        self.cuts.retain(|earlier| earlier.agent != cut.agent && cut.since - earlier.since < RESUMED_WITHIN);
        self.cuts.push(cut);
    }

    pub fn cut_of(&self, agent: &SessionId) -> Option<&Cut> {
        self.cuts.iter().find(|cut| cut.agent == *agent)
    }

    pub(super) fn carry_out_cuts(&mut self, now: Millis) {
        let is_stopped = self.hold.as_ref().is_some_and(|hold| !hold.paused);
        for cut in std::mem::take(&mut self.cuts) {
            if !is_stopped && now - cut.since < RESUMED_WITHIN && self.carry_out_cut(&cut, now) {
                self.cuts.push(cut);
            }
        }
    }

    /// Cancels the cut agent's turn, and then starts its next. Returns whether the cut needs another look later.
    fn carry_out_cut(&mut self, cut: &Cut, now: Millis) -> bool {
        let Some(agent) = self.session.agent(&cut.agent) else { return false };
        let (address, text) = (agent.address.clone(), cut.notice.clone());
        let was_cancelled = agent.last_ending.as_ref().is_some_and(|ending| ending.kind == "aborted");
        if agent.turn != cut.turn {
            if cut.stops_goal && was_cancelled {
                self.effects.commands.extend(self.resume_goal());
            }
            return false;
        }
        if agent.running {
            self.send_once(
                Sent::Cancel(cut.agent.clone(), cut.turn),
                Command::Cancel { agent: address, turn: cut.turn },
                now,
            );
            return true;
        }
        if !was_cancelled {
            return false;
        }
        // The plugin sends the notice with its cancel, before the harness can unload a sub-agent.
        if agent.inbox.waiting().any(|(_, message)| message.text == text) {
            return true;
        }
        if agent.is_one_shot {
            // It takes no message, and its parent learns only that it was interrupted.
            let told = address.parent.map(|parent| (parent, notices::cut_child(&agent.name(), &cut.why)));
            self.present.notices.extend(told);
            return false;
        }
        // A root's queued message would wait behind parked prompts, and not every release steers a sub-agent.
        let lane = if agent.is_root() { Lane::NextStep } else { Lane::NextTurn };
        let request_id = Purpose::Notice.request_id(format!("cut-{}", cut.since));
        self.send_once(Sent::Resume(cut.since), Command::Prompt { to: address, request_id, lane, text }, now);
        true
    }
}
