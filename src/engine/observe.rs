//! What each event means to the signals and the gates.

use super::{Effects, Engine, Phase};
use crate::domain::entry::Action;
use crate::domain::event::{Body, Event};
use crate::domain::finding::{Finding, Gate};
use crate::domain::judge::Hook;
use crate::domain::message::{Author, Message};
use crate::domain::signal::Mark;
use crate::domain::{Millis, SessionId};
use crate::guards::loop_breaker::LoopBreaker;
use crate::guards::plan_gate::PlanGate;
use crate::guards::{Verdict, notices};
use crate::session::meter::Bill;

impl Engine {
    /// Takes the next event of one of the run's agents. Each agent's events come once, and in order.
    pub fn observe(&mut self, agent: &SessionId, event: &Event, phase: Phase) -> Effects {
        // A stored reply doesn't tell whether it was slow to start or only long.
        if phase == Phase::Live || !matches!(event.body, Body::Reply(_)) {
            self.effects.stalled_for = self.stalled_for(event.time);
        }
        self.trace(agent, event);
        let folded = self.run.fold(agent, event, &self.policy.prices);
        let live = phase == Phase::Live && self.present.enforcing;
        let is_root = *agent == self.run.id;

        for message in folded.arrived.iter().filter(|message| message.is_human(is_root)) {
            self.on_human(message, event.time, live);
        }
        for message in &folded.claimed {
            self.on_claimed(message, is_root);
        }
        // After a gap, a child's old events can follow the newer words of a person, which they must not undo.
        let judged = live && event.time >= self.spoken;
        if let Some(bill) = folded.bill.as_ref().filter(|_| phase != Phase::Glimpse) {
            self.on_bill(agent, bill, judged);
        }
        let verdict = self.watch_calls_and_route(agent, event);
        if judged {
            if let Some(verdict) = verdict {
                self.act_on(agent, event.time, verdict);
            }
            if !self.is_asked(Hook::Step) {
                self.stop_before_request(agent, event);
            }
        }
        match event.body {
            Body::TurnStart if is_root => self.plan = PlanGate::default(),
            Body::TurnEnd(ref ending) => {
                self.present.notices.retain(|(to, _)| to != agent);
                // Only the plugin's removal lets a paused turn run to its end, and then nothing is held any more.
                self.hold.take_if(|hold| {
                    hold.paused && hold.agent == *agent && is_root && ending.is_completed() && event.time > hold.since
                });
            }
            _ => {}
        }
        Effects { bill: folded.bill, ..self.take_effects() }
    }

    fn trace(&mut self, agent: &SessionId, event: &Event) {
        let answered = match &event.body {
            Body::Trace(mark) => return self.effects.marks.push(*mark),
            Body::Outcome(outcome) => self.run.agent(agent).and_then(|agent| agent.open_call(&outcome.call_id)),
            _ => None,
        };
        let tracer = &mut self.watches.entry(agent.clone()).or_default().tracer;
        let signals = tracer.signals(event, answered.map(|open| &open.call));
        self.effects.marks.extend(signals.into_iter().map(|signal| Mark {
            signal,
            seq: event.seq,
            from_harness: false,
        }));
    }

    fn on_human(&mut self, message: &Message, time: Millis, live: bool) {
        self.spoken = self.spoken.max(time);
        self.fuse.on_human();
        self.reset_breakers();
        self.lift_by_message(message, time, live);
    }

    fn on_claimed(&mut self, message: &Message, is_root: bool) {
        let by_human = message.is_human(is_root);
        if by_human {
            self.reset_breakers();
            self.watches.values_mut().for_each(|watch| watch.tracer.start_afresh());
        }
        // A prompt from before the hold starts nothing: the hold outlasts it.
        if self.hold.is_none() && is_root && (by_human || message.author == Author::Goal) {
            self.fuse.start_ledger(self.run.root.turn, by_human);
            if self.release_message.take_if(|id| *id == message.id).is_some() {
                self.fuse.waive(self.run.root.turn);
            }
        }
    }

    pub(super) fn reset_breakers(&mut self) {
        self.watches.values_mut().for_each(|watch| watch.breaker = LoopBreaker::default());
    }

    fn on_bill(&mut self, agent: &SessionId, bill: &Bill, judged: bool) {
        let resend = self.fuse.on_bill(agent, bill, &self.policy.settings);
        // Where the run is about to be stopped, that says it all.
        let goes_on = self.run.agent(agent).is_some_and(|agent| agent.continuing);
        if !judged || !self.is_on(Gate::Cost) || (goes_on && self.cost_objection(agent).is_some()) {
            return;
        }
        let budget = self.fuse.untold(&self.policy.settings, self.policy.prices.currency);
        for finding in resend.into_iter().chain(budget) {
            self.warn(agent, bill.time, finding);
        }
    }

    fn watch_calls_and_route(&mut self, id: &SessionId, event: &Event) -> Option<Verdict> {
        let (agent, watch) = (self.run.agent(id)?, self.watches.get_mut(id)?);
        let (settings, prices) = (&self.policy.settings, &self.policy.prices);
        match &event.body {
            Body::Call(call) => return watch.breaker.on_call(call, event.time, settings),
            Body::Routed { route, .. } | Body::ModelSelected(route) if watch.route.is_news(route) => {
                return watch.route.switch(route, agent.context, event.time, settings, prices).map(Verdict::Warn);
            }
            Body::Outcome(outcome) if !outcome.was_aborted() && !outcome.was_denied() => {
                watch.breaker.on_outcome(outcome)
            }
            Body::Reply(_) => watch.route.on_reply(&agent.route),
            _ => {}
        }
        None
    }

    fn act_on(&mut self, agent: &SessionId, time: Millis, verdict: Verdict) {
        match verdict {
            Verdict::Warn(finding) => self.warn(agent, time, finding),
            // The hook that follows denies it.
            Verdict::Block(_) if self.is_asked(Hook::Call) => {}
            // A stop costs the whole turn, which two failures don't justify.
            Verdict::Block(finding @ Finding::Failures { count, .. }) => {
                if count == self.policy.settings.loop_fail_block_at {
                    self.warn(agent, time, finding);
                }
            }
            Verdict::Block(finding) => self.hold_run(agent, time, finding),
        }
    }

    /// Asks the fuse as soon as another request is certain. A turn that ends by itself is never stopped.
    fn stop_before_request(&mut self, agent: &SessionId, event: &Event) {
        let is_certain = match &event.body {
            Body::Reply(reply) => reply.asks_for_calls,
            // Its messages are claimed by now, so a fresh ledger has begun if one is due.
            Body::StepStart => true,
            _ => false,
        };
        if is_certain && let Some(finding) = self.cost_objection(agent) {
            self.hold_run(agent, event.time, finding);
        }
    }

    pub(super) fn cost_objection(&self, agent: &SessionId) -> Option<Finding> {
        let settings = &self.policy.settings;
        let agent = self.run.agent(agent).filter(|_| self.is_on(Gate::Cost) && settings.cost_hard_stop)?;
        self.fuse.objection(agent, settings, self.policy.prices.currency)
    }

    fn warn(&mut self, agent: &SessionId, time: Millis, finding: Finding) {
        if self.is_on(finding.gate()) && self.hold.is_none() {
            self.present.notices.push((agent.clone(), notices::warning(&finding)));
            self.record(agent, time, Action::Warned { finding });
        }
    }
}
