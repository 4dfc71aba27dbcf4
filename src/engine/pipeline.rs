//! Enforcement from inside the harness: verdicts before a step, a request and a call.

use super::{Effects, Engine};
use crate::domain::entry::Action;
use crate::domain::finding::{Finding, Gate};
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::guards::notices;
use crate::guards::plan_gate::PlanGate;
use crate::guards::settings::reached;

#[derive(Clone, Debug, PartialEq)]
pub enum StepVerdict {
    /// With words for the model.
    Go(Vec<String>),
    /// Ask again when anything has changed.
    Wait,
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
        if let Some(finding) = self.cost_objection(agent) {
            self.hold_run(agent, now, finding);
        }
        let verdict = self.held_verdict().unwrap_or_else(|| {
            StepVerdict::Go(self.present.notices.extract_if(.., |(to, _)| to == agent).map(|(_, text)| text).collect())
        });
        (verdict, self.take_effects())
    }

    /// Only here is the route of a request known before it goes out.
    pub fn before_request(&mut self, id: &SessionId, route: &Route, now: Millis) -> (StepVerdict, Effects) {
        let watcher =
            self.watches.get(id).map(|watch| &watch.route).filter(|watcher| watcher.released.as_ref() != Some(route));
        if let Some((watcher, agent)) = watcher.zip(self.run.agent(id)).filter(|_| self.holds_routes())
            && let Some(finding) = watcher.switch(route, agent.context, now, &self.policy.settings, &self.policy.prices)
        {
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
        let objection = self.watches.get(agent).and_then(|watch| watch.breaker.objection(call_id));
        let verdict = match objection.filter(|_| self.is_on(Gate::Loop)).cloned() {
            Some(finding) => self.deny(agent, call_id, finding, now),
            None if !self.is_armed() || !self.plan.asks_about(tool, &self.policy.settings) => CallVerdict::Allow,
            None if nested => CallVerdict::Deny(notices::nested_call_unapproved()),
            None => CallVerdict::Confirm,
        };
        (verdict, self.take_effects())
    }

    /// The plan gate's card was answered.
    pub fn confirmed(&mut self, agent: &SessionId, call_id: &str, allowed: bool, now: Millis) -> Effects {
        self.record(agent, now, Action::PlanDecided { call: self.call_name(agent, call_id), allowed });
        self.take_effects()
    }

    /// Whether a step must wait while the engine can't be asked: only an armed fuse fails closed.
    pub fn fails_closed(&self) -> bool {
        self.hold.is_some() || (self.is_on(Gate::Cost) && self.policy.settings.cost_hard_stop)
    }

    pub fn confirmed_tools(&self) -> Vec<String> {
        if self.is_armed() { PlanGate::tools(&self.policy.settings) } else { Vec::new() }
    }

    pub fn holds_routes(&self) -> bool {
        self.is_on(Gate::Route) && self.policy.settings.route_hold
    }

    fn held_verdict(&self) -> Option<StepVerdict> {
        let hold = self.hold.as_ref()?;
        Some(if hold.paused && self.can_pause() { StepVerdict::Wait } else { StepVerdict::Cancel(hold.reason()) })
    }

    fn deny(&mut self, agent: &SessionId, call_id: &str, finding: Finding, now: Millis) -> CallVerdict {
        let reason = notices::denial(&finding);
        self.record(agent, now, Action::Denied { finding, call_id: call_id.to_owned() });
        let count = self.watches.get(agent).map_or(0, |watch| watch.breaker.denials);
        if reached(count, self.policy.settings.loop_hold_after) {
            self.hold_run(agent, now, Finding::Denials { call: self.call_name(agent, call_id), count });
        }
        CallVerdict::Deny(reason)
    }

    fn call_name(&self, agent: &SessionId, call_id: &str) -> String {
        let open = self.run.agent(agent).and_then(|agent| agent.open_call(call_id));
        open.map_or_else(|| "a call".to_owned(), |open| open.call.name())
    }
}
