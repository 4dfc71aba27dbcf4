//! Invariant 1: a run that is said to be protected is.

use std::collections::BTreeSet;

use dsh_watch::domain::Millis;
use dsh_watch::protocol::Role;
use dsh_watch::protocol::protection::State;

use super::Occasion;
use crate::client::Client;
use crate::home::{Home, RESEND};
use crate::ledger::{CATCH_UP, Ledger};

/// The cost fuse stops a run at this many resends in a row.
const RESENDS_ALLOWED: u32 = 2;
/// What the first release allows. Each further one allows twice the last.
const TURN_BUDGET: u64 = 500_000;

/// What has given a person reason to count on the gates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Promisor {
    /// It lets no step pass without a verdict, so no fault excuses it.
    Plugin,
    /// The daemon is well, and a client guards the run or was lost while it did.
    Daemon,
    /// The client of this number shows ARMED.
    View(u32),
}

impl Ledger {
    pub(super) fn note_promises(&mut self, home: &Home, clients: &[Client]) {
        for root in home.roots() {
            let says_armed = |client: &&Client| {
                let view = client.runs.get(&root).filter(|view| view.protection.state == State::Armed);
                // A harness can't tell what another one does with a run that both list.
                let is_seen = client.harness == home.agent(&root).harness || self.steady_since(&root, home).is_some();
                is_seen
                    && client.is_lasting()
                    && view.is_some_and(|view| view.state.as_ref().is_none_or(|state| state.is_whole))
            };
            let mut promisors =
                BTreeSet::from_iter(clients.iter().filter(says_armed).map(|it| Promisor::View(it.number)));
            promisors.extend(self.is_overdue(self.enforced_since(&root, home), 0).then_some(Promisor::Daemon));
            let facts = self.run(&root);
            let is_armed = facts.armed_since.is_some();
            facts.resends.retain(|by, _| promisors.contains(by) || (*by == Promisor::Plugin && is_armed));
            promisors.into_iter().for_each(|by| _ = facts.resends.entry(by).or_default());
        }
    }

    pub fn on_step(&mut self, agent: usize, home: &Home) {
        let (root, harness) = (&home.agents[agent].root, &home.harnesses[home.agents[agent].harness]);
        let is_wild = self.is_wild;
        let facts = self.run(root);
        if harness.has_plugin && !facts.is_disarmed && !is_wild {
            facts.resends.entry(Promisor::Plugin).or_default();
        }
        if let Some(hold) = self.standing_hold(root).filter(|hold| harness.has_plugin && hold.made_at < self.now) {
            self.fail(3, format!("{root} takes a step under the plugin, though it is held by {:?}", hold.gate));
        }
    }

    pub fn check_resends(&mut self, agent: usize, is_resend: bool, requested_at: Millis, home: &Home) {
        let root = &home.agents[agent].root;
        let was_well = self.well_since(root, home).is_some_and(|since| requested_at >= since + CATCH_UP);
        let facts = self.run(root);
        let releases = facts.released.len();
        let allowed = RESENDS_ALLOWED + (TURN_BUDGET * ((1 << releases) - 1) / RESEND) as u32;
        let is_unwatched = facts.resends.keys().all(|by| !matches!(by, Promisor::View(_)));
        let mut counts = Vec::new();
        for (by, of_agents) in &mut facts.resends {
            let count = of_agents.entry(agent).or_default();
            *count = if is_resend { *count + 1 } else { 0 };
            counts.push((*by, *count));
        }
        if is_resend && releases > 0 {
            self.count(Occasion::ResendAfterRelease);
        }
        for (by, count) in counts {
            match by {
                Promisor::View(_) if count == RESENDS_ALLOWED => self.count(Occasion::LastResendUnderArmed),
                Promisor::Plugin if count == RESENDS_ALLOWED && is_unwatched => {
                    self.count(Occasion::LastResendUnderPluginAlone)
                }
                _ if count > allowed && (was_well || by == Promisor::Plugin) => {
                    self.fail(1, format!("{root} billed {count} resends in a row, against the promise of {by:?}"));
                }
                _ => {}
            }
        }
    }

    /// Once a fault is over, each client is told again all that it has asked for.
    pub(super) fn check_recovered(&mut self, home: &Home, clients: &[Client]) {
        for client in clients.iter().filter(|client| !client.has_ended && client.connection.is_some()) {
            let (number, well_since) = (client.number, self.harness(client.harness).well_since);
            if !self.is_overdue(well_since, client.connected_at) {
                self.catching_up.retain(|(of, _), _| *of != number);
                continue;
            }
            let are_all_well = self.harnesses.values().all(|facts| self.is_overdue(facts.well_since, 0));
            if client.watch.role == Role::Command
                && are_all_well
                && !client.view.as_ref().is_some_and(|view| view.is_read)
            {
                self.fail(1, format!("status {number} still waits for its runs to be read"));
            }
            if client.followed.as_ref().is_some_and(|root| home.agent(root).harness == client.harness)
                && !client.has_entries
            {
                self.fail(1, format!("client {number} never got the entries of {:?}", client.followed));
            }
            for root in home.roots().iter().filter(|root| client.covers(root, home)) {
                let last_event = home.members(root).filter_map(|agent| agent.log.first()).map(|first| first.at).max();
                let state = client.runs.get(root).map(|view| &view.protection.state);
                let is_sound = matches!(state, Some(State::Armed | State::WarnOnly | State::Disarmed));
                // A run that a new client asks for, or that passes to another harness, is read again.
                let (key, is_being_read) = ((number, root.clone()), state == Some(&State::CatchingUp));
                let read_since = self.catching_up.remove(&key).unwrap_or(self.now);
                self.catching_up.extend(is_being_read.then_some((key, read_since)));
                let is_being_read = is_being_read && self.now - read_since < CATCH_UP;
                if !is_sound
                    && !is_being_read
                    && last_event.is_some_and(|at| {
                        self.is_overdue(self.steady_since(root, home), at.max(home.agent(root).turn_began))
                    })
                {
                    self.fail(1, format!("client {number} has not recovered: {root} is {state:?}"));
                }
            }
        }
    }
}
