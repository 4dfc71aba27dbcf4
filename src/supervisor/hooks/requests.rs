//! Requests under the plugin. The wire names each with an id that people can answer it by. The plugin knows it by
//! another, and can end it as a time-out on every release.

use super::Hooks;
use crate::domain::catalog::Abilities;
use crate::domain::command::Command;
use crate::domain::request::{Request, Settlement};
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::Engine;
use crate::follow::run::Run;
use crate::guards::entry::Settled;
use crate::protocol::plugin::Outgoing;
use crate::supervisor::Supervisor;
use crate::supervisor::harness::{Harness, Link};
use crate::supervisor::runs::Supervised;

/// A link that is down for less is about to name the requests itself.
const LINK_PATIENCE: Millis = 3 * SECOND;

fn is_same(one: &Request, other: &Request) -> bool {
    let is_other_call = one.call_id.is_some() && other.call_id.is_some() && one.call_id != other.call_id;
    one.agent == other.agent && one.ask.kind() == other.ask.kind() && !is_other_call
}

impl Hooks {
    fn plugins_id(&self, request: &Request) -> Option<&String> {
        let exact = self.requests.iter().find(|told| told.id == request.id);
        exact.or_else(|| self.requests.iter().find(|told| is_same(told, request))).map(|told| &told.id)
    }

    /// Where there is no wire to name the requests, their countdowns run under the plugin's ids.
    pub(super) fn time_requests(&self, engine: &mut Engine, harness: &Harness, now: Millis) {
        let lacks_wire =
            harness.is_headless() || matches!(harness.link, Link::Down { since, .. } if now - since >= LINK_PATIENCE);
        for request in &self.requests {
            if harness.is_linked() {
                engine.request_closed(&request.id);
            } else if lacks_wire && engine.waiting().iter().all(|waiting| !is_same(&waiting.request, request)) {
                engine.request_opened(request.clone(), now, false);
            }
        }
        // A request that waited through an upgrade of the plugin is known only to the wire.
        let knows_all = engine.waiting().iter().all(|waiting| self.plugins_id(&waiting.request).is_some());
        engine.set_abilities(if knows_all { Abilities::default() } else { harness.peer.can });
    }

    /// `None` for a command that is no time-out, or whose request the plugin doesn't know.
    pub(super) fn expire(&mut self, run: &mut Run, command: &Command, now: Millis) -> Option<Outgoing> {
        let Command::Settle { request, with } = command else { return None };
        let waiting = run.engine.waiting().iter().find(|waiting| waiting.request.id == *request)?;
        let is_time_out = matches!(waiting.settling, Some(Settled::Expired | Settled::TimedOut));
        let id = self.plugins_id(&waiting.request).filter(|_| is_time_out)?.clone();
        self.requests.retain(|told| told.id != id);
        let effects = run.engine.settlement_sent(request, true, now);
        run.absorb(effects);
        let words = if let Settlement::TimeOut(words) = with { words.clone() } else { String::new() };
        Some(Outgoing::Expire { id, words })
    }
}

impl Supervisor {
    /// Returns whether the plugin has been told to do it.
    pub(in crate::supervisor) fn expire_through_plugin(&mut self, root: &SessionId, command: &Command) -> bool {
        let Some((_, _, now)) = self.run_in_memory(root) else { return false };
        let Some(Supervised { run, hooks: Some(hooks), harness, .. }) = self.runs.get_mut(root).map(Box::as_mut) else {
            return false;
        };
        let (id, message) = (*harness, hooks.expire(run, command, now));
        message.map(|message| self.tell_plugin(id, message)).is_some()
    }
}
