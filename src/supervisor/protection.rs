//! Whether a run is guarded, for whose sake, and under which settings.

use std::sync::Arc;

use serde_json::Map;

use super::Supervisor;
use super::harness::Harness;
use super::runs::Supervised;
use crate::domain::SessionId;
use crate::domain::lack::Lack;
use crate::guards::daily::BUDGET_KEY;
use crate::guards::rules::Rules;
use crate::guards::settings::Policy;
use crate::guards::{GateId, Scope, Stance};
use crate::protocol::Role;
use crate::protocol::protection::{By, Protection, State};
use crate::protocol::view::Plugin;

impl Supervisor {
    /// The kind of client that wants this run of `harness` guarded. A guard counts before a console.
    pub(super) fn guard_among_clients(&self, harness: &Harness, root: &SessionId) -> Option<By> {
        // A budget for the harness can't be kept by looking at one run.
        let has_daily_budget = !self.setup(harness).rules.daily_budget().is_zero();
        let roles = self.clients.values().filter_map(|client| {
            let (watch, of_client) = (client.watch.as_ref()?, self.harnesses.get(&client.harness?)?);
            let wants_all = watch.session.is_none() || has_daily_budget || watch.overrides.contains_key(BUDGET_KEY);
            (of_client.sessions.has(root) && (wants_all || client.guarded.contains(root))).then_some(watch.role)
        });
        let by = |role| match role {
            Role::Guard => Some(By::Guard),
            Role::Console => Some(By::Console),
            Role::Command => None,
        };
        roles.filter_map(by).min_by_key(|by| *by != By::Guard)
    }

    /// For whose sake the gates act on the run over the wire, if they do.
    pub(super) fn wire_guard(&self, root: &SessionId) -> Option<By> {
        let (_, harness, _) = self.run_in_memory(root)?;
        self.wire_guard_in(harness, root)
    }

    fn wire_guard_in(&self, harness: &Harness, root: &SessionId) -> Option<By> {
        if harness.plugin.guards() || harness.plugin == Plugin::Unknown || harness.is_headless() {
            return None;
        }
        let is_kept = self.records.watched.get(root).is_some_and(|watched| watched.over_wire.is_some())
            || self.queue.has_at_work(root);
        self.guard_among_clients(harness, root).or(is_kept.then_some(By::Daemon))
    }

    /// The settings of the harness's files, under those of each client that has the run guarded, the newest on top.
    /// Without a run, only the clients that have all runs guarded count. Those of a run's own task lie over all.
    pub(super) fn rules_for(&self, harness: &Harness, root: Option<&SessionId>) -> Arc<Rules> {
        let overrides = self.clients.values().filter_map(|client| {
            let watch =
                client.watch.as_ref().filter(|watch| watch.role != Role::Command && !watch.overrides.is_empty())?;
            let applies = match root {
                Some(root) => {
                    let is_listed =
                        self.harnesses.get(&client.harness?)?.sessions.has(root) || client.harness == Some(harness.id);
                    is_listed && !harness.is_headless() && (watch.session.is_none() || client.guarded.contains(root))
                }
                None => client.harness == Some(harness.id) && watch.session.is_none(),
            };
            // Without the plugin, a client's daily budget has all runs of the harness guarded.
            let keeps_budget = client.harness == Some(harness.id) && !harness.plugin.guards();
            let is_meant = |(key, _): &(String, _)| applies || (keeps_budget && key == BUDGET_KEY);
            Some(Map::from_iter(watch.overrides.clone().into_iter().filter(is_meant))).filter(|meant| !meant.is_empty())
        });
        let rules = overrides.fold(self.setup(harness).rules.clone(), |rules, overrides| {
            Rules::clone(&rules).overridden(&overrides).into()
        });
        match root.and_then(|root| self.queue.own_settings(root)) {
            Some(own) => Rules::clone(&rules).with_own(own).into(),
            None => rules,
        }
    }

    /// `harness` is the one that has the run, where that is in memory.
    pub(super) fn protection(&self, harness: &Harness, root: &SessionId, run: Option<&Supervised>) -> Protection {
        let by = match harness.plugin.guards() {
            true => Some(By::Plugin),
            false if harness.is_down() => None,
            false => self.wire_guard_in(harness, root),
        };
        let is_hooked = run.is_some_and(|supervised| supervised.hooks.is_some());
        let unreadable = || {
            let of_journal = self.records.unreadable_journals.get(root).map(ToString::to_string);
            run?.run.trouble(true).filter(|_| by != Some(By::Plugin)).or(of_journal)
        };
        let state = match &harness.plugin {
            Plugin::Connected => None,
            plugin if harness.is_down() => Some(if plugin.guards() { State::Unseen } else { State::LinkDown }),
            Plugin::Away(why) => Some(State::DaemonAway(why.clone())),
            Plugin::Unreached { .. } => Some(State::Unseen),
            Plugin::Unknown => Some(State::CatchingUp),
            Plugin::Absent | Plugin::Gone | Plugin::Failed(_) => None,
        };
        let state = state.unwrap_or_else(|| match (run, unreadable()) {
            (Some(supervised), _) if supervised.run.engine.is_disarmed() => State::Disarmed,
            _ if by.is_none() => State::Unguarded,
            (_, Some(why)) if !is_hooked => State::Unreadable(why),
            (Some(supervised), _) if !supervised.run.is_current() || supervised.may_have_unseen_hold() => {
                State::CatchingUp
            }
            (Some(supervised), _) => state_under(supervised.run.engine.policy(), harness, self.lacks(harness)),
            (None, _) => {
                let folder = harness.sessions.get(root).map_or("", |listing| &listing.cwd);
                state_under(&self.rules_for(harness, Some(root)).policy_in(folder), harness, self.lacks(harness))
            }
        });
        Protection { state, by }
    }
}

fn state_under(policy: &Policy, harness: &Harness, lacks: Vec<Lack>) -> State {
    let stance =
        |gate: GateId| policy.stance(gate).given_plugin(harness.plugin.guards() && harness.hooks_lacking.is_empty());
    let any_gate = |wanted| GateId::GATES.iter().any(|gate| stance(*gate) == wanted);
    match lacks.into_iter().next() {
        _ if !any_gate(Stance::Stops) && any_gate(Stance::Warns) => State::WarnOnly,
        _ if !any_gate(Stance::Stops) => State::GatesOff,
        Some(lack) => State::ArmedInPart(lack),
        None if GateId::limiting(Scope::OneRun).map(stance) != Some(Stance::Stops) => State::ArmedWithoutFuse,
        None => State::Armed,
    }
}
