//! What each event means to the signals and the gates.

use super::{Effects, Engine, Phase};
use crate::domain::event::{Body, Event};
use crate::domain::lack::Hook;
use crate::domain::message::{Author, Message};
use crate::domain::signal::Mark;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Action;
use crate::guards::{Claimed, Finding, HumanMessage, Seen, Verdict, notices};
use crate::session::Folded;

impl Engine {
    /// Takes the next event of one of the run's agents. Each agent's events come once, and in order.
    pub fn observe(&mut self, agent: &SessionId, event: &Event, phase: Phase) -> Effects {
        self.follow_clock_in_log(agent, event);
        if matches!(event.body, Body::Job { .. }) {
            // Events of jobs are a quarter of a log, and mean nothing to a gate.
            self.session.fold(agent, event, &self.policies.of(agent).prices);
            return Effects::default();
        }
        // A stored reply doesn't tell whether it was slow to start or only long.
        if event.body.is_sign_of_life() && (phase == Phase::Live || !matches!(event.body, Body::Reply(_))) {
            self.effects.stalled_for = self.stalled_for(event.time);
        }
        if matches!(event.body, Body::Retry(_) | Body::Attempt { .. }) {
            // What a failed request had streamed was no progress.
            self.present.streamed = 0;
        }
        if matches!(event.body, Body::Reply(_) | Body::StepEnd | Body::TurnEnd(_)) {
            self.present.underway.remove(agent);
        }
        self.trace(agent, event);
        let folded = self.session.fold(agent, event, &self.policies.of(agent).prices);
        if let Body::Moved { to, .. } = &event.body {
            self.policies.on_move(agent, to);
        }
        let live = phase == Phase::Live && self.present.enforcing;
        let is_root = *agent == self.session.id;
        if is_root {
            self.recovery.on_root_event(event);
            if !self.session.root.running && matches!(event.body, Body::StepEnd | Body::TurnEnd(_)) {
                self.root_ended = folded.place;
            }
        }
        if is_root && phase == Phase::Live && matches!(event.body, Body::TurnEnd(_)) {
            self.set_watched(self.session.root.turn);
        }

        for message in folded.arrived.iter().filter(|message| message.is_human(is_root)) {
            self.on_human(message, event.time, folded.place, live);
        }
        for message in &folded.claimed {
            self.on_claimed(message, is_root);
        }
        // After a gap, a child's old events can follow the newer words of a person, which they must not undo.
        let judged = live && folded.place >= self.spoken;
        let verdicts = self.tell_gates(agent, event, &folded, phase);
        if judged {
            verdicts.into_iter().for_each(|verdict| self.follow(agent, event.time, verdict));
            if !self.is_asked(Hook::Step) {
                if folded.claimed.iter().any(|message| message.author == Author::Goal) {
                    // A round that makes no call would be over before a notice is due, and the next is certain anyway.
                    self.send_notices(event.time, |to| to.is_root());
                }
                self.stop_before_request(agent, event);
            }
        }
        if let Body::TurnEnd(ending) = &event.body {
            self.present.notices.retain(|(to, _)| to != agent);
            if judged && is_root {
                self.tell_round_of_call_as_text();
            }
            // Only the plugin's removal lets a paused turn run to its end, and then nothing is held any more.
            self.hold.take_if(|hold| {
                hold.paused && hold.agent == *agent && is_root && ending.is_completed() && folded.place > hold.after
            });
        }
        Effects { bill: folded.bill, ..self.take_effects() }
    }

    fn trace(&mut self, agent: &SessionId, event: &Event) {
        let answered = match &event.body {
            Body::Trace(mark) => return self.effects.marks.push(*mark),
            Body::Outcome(outcome) => self.session.agent(agent).and_then(|agent| agent.open_call(&outcome.call_id)),
            Body::StepStart | Body::StepEnd | Body::Bookkeeping => return,
            _ => None,
        };
        let tracer = self.tracers.entry(agent.clone()).or_default();
        let signals = tracer.signals(event, answered.map(|open| &open.call));
        self.effects.marks.extend(signals.into_iter().map(|signal| Mark {
            signal,
            seq: event.seq,
            from_harness: false,
        }));
    }

    fn on_human(&mut self, message: &Message, time: Millis, place: Millis, live: bool) {
        if self.is_stale_release(message) {
            return self.stale_releases.push(message.id.clone());
        }
        self.spoken = self.spoken.max(place);
        self.recovery = Default::default();
        let human = HumanMessage {
            message,
            lifts: self.lifted_by(message, place),
            is_held: self.hold.is_some(),
            root_turn: self.session.root.turn,
        };
        self.gates.iter_mut().for_each(|(_, gate)| gate.on_human(&human));
        if let Some((gate, by)) = human.lifts {
            self.lift_by_message(gate, by, message, time, live);
        }
    }

    fn on_claimed(&mut self, message: &Message, is_root: bool) {
        let is_human = message.is_human(is_root) && !self.stale_releases.contains(&message.id);
        if is_human {
            self.tracers.values_mut().for_each(|tracer| tracer.start_afresh());
        }
        // A prompt from before the hold starts nothing: the hold outlasts it.
        let is_new_work = is_human || message.author == Author::Goal || message.is_scheduled();
        let starts_work = self.hold.is_none() && is_root && is_new_work;
        let (is_steer, root_turn) = (self.session.root.continuing, self.session.root.turn);
        let claimed = Claimed { message, is_human, starts_work, is_steer, root_turn };
        self.gates.iter_mut().for_each(|(_, gate)| gate.on_claimed(&claimed));
    }

    fn tell_gates(&mut self, agent: &SessionId, event: &Event, folded: &Folded, phase: Phase) -> Vec<Verdict> {
        let Some(agent) = self.session.agent(agent) else { return Vec::new() };
        let seen = Seen {
            event,
            agent,
            bill: folded.bill.as_ref().filter(|_| phase != Phase::Tail && folded.place >= self.spoken),
            answered: folded.answered.as_ref(),
            comes_after_rest: folded.comes_after_rest,
            can_deny: self.is_asked(Hook::Call),
            policy: self.policies.of(&agent.address.id),
        };
        let mut verdicts = Vec::new();
        self.gates.iter_mut().for_each(|(_, gate)| verdicts.append(&mut gate.on_event(&seen)));
        verdicts
    }

    /// Asks the gates as soon as another request is certain. A turn that ends by itself is never stopped.
    fn stop_before_request(&mut self, agent: &SessionId, event: &Event) {
        let is_certain = match &event.body {
            Body::Reply(reply) => reply.asks_for_calls,
            // Its messages are claimed by now, so a fresh ledger has begun if one is due.
            Body::StepStart => true,
            _ => false,
        };
        if is_certain {
            self.hold_before_step(agent, event.time);
        }
    }

    pub(super) fn warn(&mut self, agent: &SessionId, time: Millis, finding: Finding) {
        if self.is_on(agent, finding.gate()) && self.hold.is_none() {
            self.present.notices.push((agent.clone(), notices::warning(&finding)));
            self.record(agent, time, Action::Warned { finding });
        }
    }
}
