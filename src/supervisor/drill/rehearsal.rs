//! A second supervisor, which knows a drill's sessions and no others.
//!
//! It is the same code under the same settings, on the same plugin and link. But it has no day, no channel and no
//! store, so a drill can't get into a list, a budget or a journal, and no gate has to know what a drill is.

use std::sync::Arc;

use serde_json::Map;

use super::play::Sight;
use crate::domain::drill::Scene;
use crate::domain::link::{Greeting, LinkEvent};
use crate::domain::{Millis, SessionId};
use crate::guards::GateId;
use crate::guards::daily::BUDGET_KEY;
use crate::guards::entry::Action;
use crate::guards::rules::Rules;
use crate::protocol::order::{Order, Outcome};
use crate::protocol::plugin::Outgoing;
use crate::protocol::{Ask, Files, Opening, PROTOCOL, Reply};
use crate::supervisor::harness::Harness;
use crate::supervisor::messages::{ConnectionId, HarnessId, Input, Output, Setup};
use crate::supervisor::{Machine, Supervisor};

const PLUGIN: ConnectionId = 1;
const OPERATOR: ConnectionId = 2;

pub(super) struct Rehearsal {
    supervisor: Box<Supervisor>,
    pub harness: HarnessId,
    /// The orders that have failed, by the place of their scene in [`Scene::ALL`].
    pub failures: Vec<(usize, String)>,
    /// The real harness and its plugin.
    real: (HarnessId, ConnectionId),
    /// What the rehearsal wants of the real harness.
    pub outputs: Vec<Output>,
}

impl Rehearsal {
    pub fn new(real: &Harness, plugin: ConnectionId, rules: &Rules, now: Millis) -> Self {
        let machine = Machine { name: String::new(), new_code: Box::new(String::new), stagger_pct: 0 };
        let (mut supervisor, files) = (Box::new(Supervisor::new(machine, now)), Files::default());
        let without = [(BUDGET_KEY.into(), 0.into()), ("checkpointEnabled".into(), false.into())];
        let rules = Arc::new(rules.clone().overridden(&Map::from_iter(without)));
        let location = real.location.clone();
        let opening = Opening::Plugin { protocol: PROTOCOL, pid: 0, started: now, location, files: files.clone() };
        supervisor.handle(Input::Settings(files, Setup { rules, ..Setup::default() }.into()), now);
        supervisor.handle(Input::Opened(PLUGIN, opening), now);
        supervisor.handle(Input::Opened(OPERATOR, Opening::Route { pid: 0 }), now);
        supervisor
            .harnesses
            .values_mut()
            .for_each(|its| (its.ahead, its.hooks_lacking) = (real.ahead, real.hooks_lacking.clone()));
        let harness = supervisor.harnesses.keys().next().copied().unwrap_or_default();
        let mut rehearsal =
            Self { supervisor, harness, failures: Vec::new(), real: (real.id, plugin), outputs: Vec::new() };
        if real.is_linked() {
            let greeting = Greeting { peer: real.peer.clone(), listings: Vec::new() };
            rehearsal.handle(Input::Link(harness, LinkEvent::Up(greeting)), now);
        }
        rehearsal
    }

    pub fn on_plugin_line(&mut self, line: &str, now: Millis) {
        self.handle(Input::PluginSaid(PLUGIN, line.into()), now);
    }

    /// Gives the order of the scene at the place `at`, as a console would.
    pub fn order(&mut self, at: usize, root: &SessionId, order: Order, now: Millis) {
        let seen = self.supervisor.runs.get(root).map_or(0, |it| it.run.engine.session().latest());
        self.handle(Input::Asked(OPERATOR, Ask::Order { id: at as u64, root: root.clone(), order, seen }), now);
    }

    pub fn handle(&mut self, input: Input, now: Millis) {
        self.supervisor.handle(input, now);
        let (harness, plugin) = self.real;
        while let Some(output) = self.supervisor.poll_output() {
            match output {
                // These are about the plugin as a whole, which stays the real supervisor's.
                Output::ToPlugin(
                    _,
                    Outgoing::Hello { .. }
                    | Outgoing::Pong
                    | Outgoing::Warn { .. }
                    | Outgoing::Standing { root: None, .. },
                ) => {}
                Output::ToPlugin(_, message) => self.outputs.push(Output::ToPlugin(plugin, message)),
                Output::Execute(_, root, commands) => self.outputs.push(Output::Execute(harness, root, commands)),
                Output::ReadJournal(root) => self.supervisor.handle(Input::Journal(root, Vec::new(), None), now),
                Output::ToClient(_, Reply::Outcome(at, outcome @ (Outcome::Failed { .. } | Outcome::Unfit(_)))) => {
                    self.failures.extend(outcome.failure().map(|why| (at as usize, why)));
                }
                _ => {}
            }
        }
    }

    pub fn sight(&self, scene: Scene, root: &SessionId) -> Sight {
        let Some(run) = self.supervisor.runs.get(root).map(|supervised| &supervised.run) else {
            return Sight::default();
        };
        let (engine, meter) = (&run.engine, &run.engine.session().meter);
        let gate = if scene == Scene::Loop { GateId::Loop } else { GateId::Cost };
        Sight {
            stance: engine.stance(gate),
            other_gate: engine.hold().map(|hold| hold.finding.gate()).filter(|its| *its != gate),
            hold: engine.hold().map(|_| engine.target()),
            request: engine.waiting().iter().find(|it| it.settling.is_none()).map(|it| it.request.clone()),
            denied: run.entries.iter().filter(|entry| matches!(entry.action, Action::Denied { .. })).count() as u64,
            calls: meter.tool_calls,
            uncached: meter.total.usage.uncached,
        }
    }
}
