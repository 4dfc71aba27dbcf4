//! A run that shows no sign of life: what hangs, and interrupting that.

use super::Engine;
use crate::domain::Millis;
use crate::domain::text::span;
use crate::guards::entry::{Action, Entry};
use crate::guards::recovery::{Awaited, MOST_UNATTENDED};
use crate::session::agent::Agent;
use crate::words::{english, tr};

impl Engine {
    /// For how long the run has been silent, once that is a stall.
    pub fn stalled_for(&self, now: Millis) -> Option<Millis> {
        let limit = self.policy().settings.recovery.stall_ms;
        Some(now - self.last_heard()).filter(|silence| limit > 0 && *silence >= limit && self.could_stall())
    }

    /// What hangs and for how long, once that is a stall.
    pub fn stall_words(&self, now: Millis) -> Option<String> {
        let silence = span(self.stalled_for(now)?);
        Some(tr!("no-progress-for-silence-what", silence, what = self.awaited()?))
    }

    /// What the run is waiting for, where that is no person.
    pub fn awaited(&self) -> Option<Awaited> {
        let agent = self.awaiting_agent()?;
        let awaited = match (&agent.retry, agent.open_calls.back()) {
            (Some(retry), _) => Awaited::Retry(retry.clone()),
            (_, Some(open)) => Awaited::Call { call: open.call.name() },
            _ if agent.is_requesting() => Awaited::Reply,
            _ => Awaited::Harness,
        };
        Some(if agent.is_root() { awaited } else { Awaited::SubAgent { name: agent.name(), awaited: awaited.into() } })
    }

    /// The decision to end what the run is waiting for. It does nothing once the run has moved on.
    pub fn interruption(&self, unattended: bool, now: Millis) -> Option<Entry> {
        let (awaited, silent_for) = (self.awaited()?, now - self.last_heard());
        let action = Action::Interrupted { what: english(&awaited), awaited: Some(awaited), silent_for, unattended };
        Some(self.entry(&self.awaiting_agent()?.address.id, now, action))
    }

    /// Time in which a person kept the run waiting is no silence.
    pub fn wait_ended(&mut self, time: Millis) {
        self.session.work.alive_at = self.session.work.alive_at.max(time);
    }

    pub(super) fn poll_stall(&mut self, now: Millis) {
        if !self.present.waiting.is_empty() {
            self.present.waited = now;
        }
        if !self.could_stall() {
            return;
        }
        let (settings, heard) = (self.policy().settings.recovery.clone(), self.last_heard());
        self.wake_at(heard + settings.stall_ms, now);
        let may_interrupt = settings.interrupt_ms > 0 && self.present.enforcing && self.acts_unattended();
        if may_interrupt && self.cuts.is_empty() && self.recovery.interruptions < MOST_UNATTENDED {
            self.wake_at(heard + settings.interrupt_ms, now);
            if now - heard >= settings.interrupt_ms
                && let Some(entry) = self.interruption(true, now)
            {
                self.record(&entry.agent, now, entry.action);
            }
        }
    }

    fn last_heard(&self) -> Millis {
        self.session.work.alive_at.max(self.present.streamed).max(self.present.waited)
    }

    fn could_stall(&self) -> bool {
        // A check has a time limit of its own.
        let waits = self.hold.is_some() || !self.present.waiting.is_empty() || self.running_check().is_some();
        self.session.work.alive_at > 0
            && self.session.is_running()
            && !waits
            && !self.session.agents().any(Agent::waits_for_person)
    }

    /// The agent that the run waits for. A parent waits for its sub-agents, so this is one that has none at work.
    fn awaiting_agent(&self) -> Option<&Agent> {
        let at_work = || self.session.agents().filter(|agent| agent.running);
        let is_parent = |agent: &Agent| at_work().any(|child| child.address.parent.as_ref() == Some(&agent.address.id));
        at_work().find(|agent| !is_parent(agent)).filter(|_| self.could_stall())
    }
}
