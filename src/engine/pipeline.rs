//! Enforcement from inside the harness: verdicts before a step, a request and a call.

use super::{Effects, Engine};
use crate::domain::event::Call;
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Action;
use crate::guards::plan_gate::GatedTools;
use crate::guards::{CallObjection, GateId, notices};

#[derive(Clone, Debug, PartialEq)]
pub enum StepVerdict {
    /// With words for the model.
    Go(Vec<String>),
    /// The run is held. Ask again when anything has changed.
    Wait,
    /// Other agents' steps may use a budget up. Ask again when one of them is billed.
    Queue,
    Cancel(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallVerdict {
    Allow,
    Deny(String),
    /// The plan gate wants a person's approval.
    Confirm,
}

impl Engine {
    pub fn before_step(&mut self, agent: &SessionId, now: Millis) -> (StepVerdict, Effects) {
        self.hold_before_step(agent, now);
        self.present.underway.remove(agent);
        let verdict = self.held_verdict().unwrap_or_else(|| {
            if self.must_wait_for_bills(agent) {
                return StepVerdict::Queue;
            }
            self.present.underway.insert(agent.clone());
            StepVerdict::Go(self.present.notices.extract_if(.., |(to, _)| to == agent).map(|(_, text)| text).collect())
        });
        (verdict, self.take_effects())
    }

    /// Only here is the route of a request known before it goes out.
    pub fn before_request(&mut self, id: &SessionId, route: &Route, now: Millis) -> (StepVerdict, Effects) {
        let agent = self.session.agent(id);
        if let Some(finding) = self.objection(id, |gate, policy| gate.before_request(agent?, route, now, policy)) {
            self.hold_run(id, now, finding);
        }
        (self.held_verdict().unwrap_or(StepVerdict::Go(Vec::new())), self.take_effects())
    }

    /// The call's own event has been observed.
    pub fn before_call(
        &mut self,
        agent: &SessionId,
        call_id: &str,
        tool: &str,
        nested: bool,
        now: Millis,
    ) -> (CallVerdict, Effects) {
        let logged = self.session.agent(agent).and_then(|agent| agent.open_call(call_id));
        // The hook's own word counts, so that a call that is missing from the log is still asked about.
        let subject = logged.map(|open| open.call.subject.clone()).unwrap_or_default();
        let call = Call { id: call_id.to_owned(), tool: tool.to_owned(), nested, subject, ..Call::default() };
        let verdict = match self.objection(agent, |gate, policy| gate.before_call(agent, &call, policy)) {
            None => CallVerdict::Allow,
            Some(CallObjection::Confirm) => CallVerdict::Confirm,
            Some(CallObjection::Refuse(reason)) => CallVerdict::Deny(reason),
            Some(CallObjection::Deny { finding, then_hold }) => {
                let reason = notices::denial(&finding);
                self.record(agent, now, Action::Denied { finding, call_id: call.id });
                then_hold.into_iter().for_each(|finding| self.hold_run(agent, now, finding));
                CallVerdict::Deny(reason)
            }
        };
        (verdict, self.take_effects())
    }

    /// The plan gate's card was answered.
    pub fn confirmed(&mut self, agent: &SessionId, call_id: &str, allowed: bool, now: Millis) -> Effects {
        self.record(agent, now, Action::PlanDecided { call: self.call_name(agent, call_id), allowed });
        self.take_effects()
    }

    /// Whether a step must wait while the engine can't be asked.
    pub fn fails_closed(&self) -> bool {
        self.hold.is_some() || GateId::GATES.iter().any(|gate| gate.about().fails_closed && self.may_stop_any(*gate))
    }

    pub fn confirmed_tools(&self) -> GatedTools {
        let armed = self.policies.all().filter(|policy| policy.settings.all.enabled && !self.disarmed);
        GatedTools::of(armed.map(|policy| &policy.settings.plan))
    }

    pub fn holds_routes(&self) -> bool {
        GateId::GATES.iter().any(|gate| gate.about().judges_routes && self.may_stop_any(*gate))
    }

    pub(super) fn hold_before_step(&mut self, id: &SessionId, now: Millis) {
        let agent = self.session.agent(id);
        if let Some(finding) = self.objection(id, |gate, policy| gate.before_step(agent?, policy)) {
            self.hold_run(id, now, finding);
        }
    }

    fn held_verdict(&self) -> Option<StepVerdict> {
        let hold = self.hold.as_ref()?;
        Some(if hold.paused && self.can_pause() { StepVerdict::Wait } else { StepVerdict::Cancel(hold.reason()) })
    }

    fn call_name(&self, agent: &SessionId, call_id: &str) -> String {
        let open = self.session.agent(agent).and_then(|agent| agent.open_call(call_id));
        open.map_or_else(|| "a call".to_owned(), |open| open.call.name())
    }
}
