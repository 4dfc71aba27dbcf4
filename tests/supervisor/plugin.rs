//! A model of the plugin in one harness, which speaks its protocol with the daemon.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::domain::event::Body;
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::protocol::plugin::{DaemonState, Outgoing, PluginState, Verdict};
use dsh_watch::protocol::{Opening, PROTOCOL};
use dsh_watch::supervisor::messages::{ConnectionId, Input};
use serde_json::{Value, json};

use crate::home::{Agent, Happening, Home, Waiting};
use crate::ledger::Ledger;
use crate::settings::files;

/// How long the steps that a copy of the plugin leaves wait for the next copy.
pub const HANDOVER: Millis = 3 * SECOND;

struct Ask {
    agent: usize,
    is_paused: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Presence {
    #[default]
    Absent,
    Loaded,
    /// It was unloaded. At this time the next copy is loaded, or else what waits goes on.
    Unloaded {
        until: Millis,
        has_successor: bool,
    },
}

#[derive(Default)]
pub struct Plugin {
    pub presence: Presence,
    pub connection: Option<ConnectionId>,
    /// What the daemon has not read yet.
    pub unread: Vec<Input>,
    harness: usize,
    /// By agent, how much of its log the daemon has been told.
    told: BTreeMap<usize, usize>,
    known: BTreeSet<SessionId>,
    guarded: BTreeSet<SessionId>,
    asks: BTreeMap<u64, Ask>,
    /// The calls that were asked about, each with its agent and the place of its event. Here no call waits for that.
    calls: BTreeMap<u64, (usize, usize)>,
    /// The requests that passed this copy's hooks. Its id for each is `plugin-` and the harness's.
    requests: BTreeSet<String>,
    serial: u64,
}

impl Plugin {
    pub fn new(harness: usize, presence: Presence) -> Self {
        Self { harness, presence, ..Self::default() }
    }

    /// The answer of its route.
    pub fn state(&self) -> Option<PluginState> {
        let daemon = if self.connection.is_some() { DaemonState::Up } else { DaemonState::Away };
        (self.presence == Presence::Loaded).then(|| PluginState {
            protocol: PROTOCOL,
            daemon,
            ..PluginState::default()
        })
    }

    pub fn is_pausing(&self, agent: usize) -> bool {
        self.asks.values().any(|ask| ask.agent == agent && ask.is_paused)
    }

    pub fn connect(&mut self, connection: ConnectionId, home: &Home) {
        let harness = &home.harnesses[self.harness];
        let (pid, started, location) = (harness.pid, harness.started, harness.location.clone());
        let opening = Opening::Plugin { protocol: PROTOCOL, pid, started, location, files: files() };
        self.connection = Some(connection);
        self.unread.push(Input::Opened(connection, opening));
        let works = |at: &usize| home.agents[*at].harness == self.harness && home.agents[*at].listing.running;
        Vec::from_iter((0..home.agents.len()).filter(works)).into_iter().for_each(|agent| self.open(agent, home));
        Vec::from_iter(self.asks.keys().copied()).into_iter().for_each(|id| self.put(id, home));
        home.waiting.iter().for_each(|waiting| self.tell_request(waiting, home));
    }

    pub fn disconnect(&mut self) {
        self.unread.extend(self.connection.take().map(Input::Closed));
        self.told.clear();
        self.known.clear();
    }

    pub fn unload(&mut self, until: Millis, has_successor: bool) {
        self.send(json!({"type": "bye"}));
        self.disconnect();
        self.requests.clear();
        self.presence = Presence::Unloaded { until, has_successor };
    }

    /// The harness's process has ended.
    pub fn end(&mut self) {
        self.disconnect();
        *self = Self { unread: std::mem::take(&mut self.unread), ..Self::new(self.harness, Presence::Absent) };
    }

    pub fn deadline(&self) -> Option<Millis> {
        if let Presence::Unloaded { until, .. } = self.presence { Some(until) } else { None }
    }

    pub fn advance(&mut self, home: &mut Home) {
        match self.presence {
            Presence::Unloaded { until, .. } if home.clock.now < until => {}
            Presence::Unloaded { has_successor: true, .. } => self.presence = Presence::Loaded,
            Presence::Unloaded { .. } => {
                (self.presence, home.harnesses[self.harness].has_plugin) = (Presence::Absent, false);
                self.guarded.clear();
                std::mem::take(&mut self.asks).into_values().for_each(|ask| home.go(ask.agent, None, None));
            }
            Presence::Absent | Presence::Loaded => {}
        }
    }

    pub fn hear(&mut self, happening: &Happening, home: &Home) {
        let is_own = |agent: &usize| home.agents[*agent].harness == self.harness;
        match happening {
            _ if self.presence == Presence::Absent => {}
            Happening::Logged { agent, at } if is_own(agent) => {
                self.open(*agent, home);
                // The run's past may have included it.
                if self.told.get(agent).is_none_or(|told| told <= at) {
                    self.tell_event("event", *agent, *at, home);
                }
                self.ask_about_call(*agent, *at, home);
            }
            Happening::BeforeStep(agent) if is_own(agent) && home.agents[*agent].is_asking_plugin() => {
                self.serial += 1;
                self.asks.insert(self.serial, Ask { agent: *agent, is_paused: false });
                self.put(self.serial, home);
            }
            Happening::TurnEnded { agent, .. } => {
                for (id, _) in Vec::from_iter(self.asks.extract_if(.., |_, ask| ask.agent == *agent)) {
                    self.send(json!({"type": "withdraw", "root": home.agents[*agent].root, "id": id}));
                }
            }
            Happening::RequestOpened(id) if self.presence == Presence::Loaded => {
                let opened = home.waiting.iter().find(|waiting| waiting.request.id == *id);
                if let Some(waiting) = opened.filter(|waiting| is_own(&home.index(&waiting.request.agent))) {
                    self.requests.insert(id.clone());
                    self.tell_request(waiting, home);
                }
            }
            Happening::RequestClosed { agent, id } if self.requests.contains(id) => {
                self.requests.remove(id);
                let (root, id) = (&home.agents[*agent].root, format!("plugin-{id}"));
                self.send(json!({"type": "request-closed", "root": root, "id": id}));
            }
            _ => {}
        }
    }

    pub fn obey(&mut self, message: Outgoing, home: &mut Home, ledger: &mut Ledger) {
        let ask_id = |id: &Value| id.as_u64().unwrap();
        match message {
            Outgoing::Verdict { id, verdict: Verdict { kind, take, drop, wake, .. } } => {
                let is_under_way = |(agent, at): &(usize, usize)| home.agents[*agent].log.len() == at + 1;
                if let Some((agent, _)) = self.calls.remove(&ask_id(&id)).filter(is_under_way) {
                    ledger.on_call_allowed(agent, home);
                }
                let Some(Ask { agent, .. }) = self.asks.remove(&ask_id(&id)) else { return };
                match kind {
                    "go" => home.go(agent, take.as_deref(), drop.as_deref()),
                    _ => home.cancel(agent, "hook", wake.as_deref()),
                }
            }
            Outgoing::Paused { id, queued: false } => {
                self.asks.get_mut(&ask_id(&id)).into_iter().for_each(|ask| ask.is_paused = true)
            }
            Outgoing::Cancel { agent, .. } => home.cancel(home.index(&agent), "hook", None),
            Outgoing::Steer { agent, text } => {
                ledger.on_notice(&agent, &text, true, home);
                home.notice(home.index(&agent), &text);
            }
            Outgoing::Remove { agent, message } => drop(home.take(home.index(&agent), &message)),
            Outgoing::Expire { id, .. } => {
                if let Some(id) = id.strip_prefix("plugin-").filter(|id| self.requests.contains(*id)) {
                    ledger.on_expiry(id, home);
                    let _ = home.settle(id);
                }
            }
            Outgoing::Finished { root } if self.asks.values().all(|ask| home.agents[ask.agent].root != root) => {
                self.known.remove(&root);
                self.send(json!({"type": "forget", "root": root}));
            }
            _ => {}
        }
    }

    /// Sends the past of the agent's run, unless the daemon has it.
    fn open(&mut self, agent: usize, home: &Home) {
        let root = &home.agents[agent].root;
        if self.connection.is_none() || !self.known.insert(root.clone()) {
            return;
        }
        let members = home.agents.iter().enumerate().filter(|(_, member)| member.root == *root);
        let mut past =
            Vec::from_iter(members.flat_map(|(agent, member)| (0..member.log.len()).map(move |at| (agent, at))));
        past.sort_by_key(|(agent, at)| home.agents[*agent].log[*at].at);
        past.into_iter().for_each(|(agent, at)| self.tell_event("past", agent, at, home));
        let unguarded = self.guarded.insert(root.clone());
        self.send(json!({"type": "ready", "root": root, "unguarded": unguarded, "cwd": ""}));
    }

    fn ask_about_call(&mut self, agent: usize, at: usize, home: &Home) {
        let Agent { root, listing, log, .. } = &home.agents[agent];
        if let Some(Body::Call(call)) = log.get(at).map(|it| &it.event.body)
            && call.is_shell()
        {
            self.serial += 1;
            self.calls.insert(self.serial, (agent, at));
            let (id, agent) = (self.serial, &listing.id);
            self.send(json!({"type": "ask", "hook": "call", "id": id, "root": root, "agent": agent, "callId": call.id, "tool": call.tool}));
        }
    }

    fn put(&mut self, id: u64, home: &Home) {
        let Ask { agent, is_paused } = self.asks[&id];
        self.open(agent, home);
        let (root, agent) = (&home.agents[agent].root, &home.agents[agent].listing.id);
        self.send(json!({"type": "ask", "hook": "step", "id": id, "root": root, "agent": agent, "paused": is_paused}));
    }

    fn tell_event(&mut self, kind: &str, agent: usize, at: usize, home: &Home) {
        let Some(connection) = self.connection else { return };
        self.told.insert(agent, at + 1);
        let agent = &home.agents[agent];
        let (root, id, parent, event) =
            (&agent.root, &agent.listing.id, json!(agent.listing.parent), &agent.log[at].json);
        let line = format!(r#"{{"type":"{kind}","root":"{root}","agent":"{id}","parent":{parent},"event":{event}}}"#);
        self.unread.push(Input::PluginSaid(connection, line));
    }

    fn tell_request(&mut self, Waiting { request, json, .. }: &Waiting, home: &Home) {
        if self.requests.contains(&request.id) {
            self.open(home.index(&request.agent), home);
            let (agent, id) = (&request.agent, format!("plugin-{}", request.id));
            self.send(json!({"type": "request", "root": agent, "agent": agent, "id": id, "request": json}));
        }
    }

    fn send(&mut self, message: Value) {
        self.unread.extend(self.connection.map(|connection| Input::PluginSaid(connection, message.to_string())));
    }
}
