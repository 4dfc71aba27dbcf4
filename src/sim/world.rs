//! Every agent, and the `$events` clients that hear of them and settle their requests.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::agent::Agent;
use super::plugin::Plugin;
use super::stage::Stage;
use super::tool::Outcome;
use super::wire::{Fault, Millis, Stream, emit, new_id};

#[derive(Default)]
pub struct World {
    agents: Vec<Agent>,
    clients: Vec<Client>,
    pub plugin: Option<Plugin>,
    pub stage: Option<Stage>,
}

struct Client {
    id: String,
    stream: Stream,
    /// The requests that this client has answered or passed on.
    answered: HashSet<String>,
}

impl World {
    /// Returns the session's id.
    pub fn add(&mut self, mut agent: Agent) -> String {
        let id = agent.session.id.clone();
        agent.session.announcements.push(emit("api-session/added", json!([agent.session.row()])));
        (agent.is_hooked, agent.session.stage) = (self.plugin.is_some(), self.stage.clone());
        self.agents.push(agent);
        id
    }

    pub fn plug(&mut self, plugin: Plugin) {
        self.plugin = Some(plugin);
        self.agents.iter_mut().for_each(|agent| agent.is_hooked = true);
    }

    pub fn obey(&mut self, order: &Value, now: Millis) {
        if let Some(plugin) = &mut self.plugin {
            self.agents.iter_mut().for_each(|agent| plugin.obey(order, agent, now));
        }
    }

    pub fn agent(&mut self, id: &str) -> Result<&mut Agent, Fault> {
        let agent = self.agents.iter_mut().find(|agent| agent.session.id == id);
        agent.ok_or_else(|| Fault::new("session/not-found", format!("session \"{id}\" not found")))
    }

    pub fn rows(&self) -> Vec<Value> {
        let mut rows: Vec<Value> = self.agents.iter().map(|agent| agent.session.row()).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row["updatedAt"].as_i64()));
        rows
    }

    /// Gives each agent one move, and returns when the next is due.
    pub fn advance(&mut self, now: Millis) -> Option<Millis> {
        self.agents.iter_mut().for_each(|agent| agent.advance(now));
        self.announce();
        self.agents.iter().filter_map(Agent::due).min()
    }

    /// Passes on what the sessions have to tell.
    pub fn announce(&mut self) {
        if let Some(plugin) = &mut self.plugin {
            self.agents.iter_mut().for_each(|agent| plugin.relay(agent));
        }
        for frame in self.agents.iter_mut().flat_map(|agent| agent.session.announcements.drain(..)) {
            let has_answered =
                |client: &&Client| frame["eventId"].as_str().is_some_and(|id| client.answered.contains(id));
            self.clients.iter().filter(|client| !has_answered(client)).for_each(|client| client.stream.send(&frame));
        }
    }

    /// Opens `$events`. Requests that still wait are sent again; emits are not.
    pub fn subscribe(&mut self, stream: &Stream) {
        let id = new_id();
        stream.send(json!({"type": "ready", "clientId": id, "host": {"home": "/home/operator"}}));
        self.agents.iter().filter_map(Agent::request).for_each(|request| stream.send(request));
        self.clients.push(Client { id, stream: stream.clone(), answered: HashSet::new() });
    }

    pub fn close(&mut self, stream: &Stream) {
        self.clients.retain(|client| !client.stream.is(stream));
        self.agents.iter_mut().for_each(|agent| agent.session.unfollow(stream));
    }

    /// The first answer wins, and only the other clients are told. A late one is dropped without an error.
    pub fn settle(&mut self, client_id: &str, event_id: &str, outcome: Outcome, now: Millis) -> Result<(), Fault> {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == client_id) else {
            return Err(Fault::new("gateway/internal", "Remote event result identifies no active event stream"));
        };
        let waits = |agent: &&mut Agent| agent.request().is_some_and(|request| request["eventId"] == event_id);
        let Some(agent) = self.agents.iter_mut().find(waits) else { return Ok(()) };
        if !client.answered.insert(event_id.to_owned()) {
            return Ok(());
        }
        let others_hold_it = self.clients.iter().any(|client| !client.answered.contains(event_id));
        if !(matches!(outcome, Outcome::Next) && others_hold_it) {
            agent.session.announcements.push(json!({"type": "cancel", "eventId": event_id}));
            agent.settle(outcome, now);
        }
        Ok(())
    }
}
