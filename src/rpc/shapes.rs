//! What both wires say alike.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::call::Call;
use crate::decode::{self, Detail, text};
use crate::domain::catalog::PluginRow;
use crate::domain::command::Command;
use crate::domain::event::{Delta, Event};
use crate::domain::link::HostEvent;
use crate::domain::message::Lane;
use crate::domain::request::{Ask, Request, Settlement};
use crate::domain::usage::Route;
use crate::domain::{Listing, Millis, SessionId};

/// Only the few fields that we use: a row also holds every projection of its session.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row {
    session_id: SessionId,
    parent_session_id: Option<SessionId>,
    origin: Option<String>,
    cwd: Option<String>,
    updated_at: f64,
    /// Older releases don't say.
    agent_available: Option<bool>,
    running: bool,
    projections: Option<Projections>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Projections {
    values: Values,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Values {
    title: Value,
    model_selection: Value,
}

impl From<Row> for Listing {
    fn from(row: Row) -> Self {
        let values = row.projections.unwrap_or_default().values;
        let is_child = row.origin.as_deref() == Some("subagent");
        let (parent, forked_from) =
            if is_child { (row.parent_session_id, None) } else { (None, row.parent_session_id) };
        Self {
            id: row.session_id,
            forked_from,
            parent,
            title: text(&values.title),
            route: ["next", "lastUsed"].iter().find_map(|key| Route::deserialize(&values.model_selection[key]).ok()),
            cwd: row.cwd.unwrap_or_default(),
            prompted_at: row.updated_at.clamp(0.0, 1e15) as Millis,
            loaded: row.agent_available.unwrap_or(row.running),
            running: row.running,
        }
    }
}

pub(super) fn listings(json: &str) -> serde_json::Result<Vec<Listing>> {
    #[derive(Deserialize)]
    struct List {
        items: Vec<Row>,
    }
    Ok(serde_json::from_str::<List>(json)?.items.into_iter().map(Into::into).collect())
}

/// A session that the harness has just made or loaded.
pub(super) fn added(row: &Value) -> Option<Listing> {
    let row = decode::parsed("a session's row", Row::deserialize(row))?;
    Some(Row { agent_available: row.agent_available.or(Some(true)), ..row }.into())
}

pub(super) fn models(json: &str) -> serde_json::Result<Vec<Route>> {
    let catalogue: Value = serde_json::from_str(json)?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let routes = |group: Value| {
        list(&group["models"])
            .into_iter()
            .map(move |model| Route { provider: text(&group["id"]), model: text(&model["id"]) })
    };
    Ok(list(&catalogue["groups"]).into_iter().flat_map(routes).collect())
}

pub(super) fn plugins(json: &str) -> serde_json::Result<Vec<PluginRow>> {
    Vec::deserialize(&serde_json::from_str::<Value>(json)?["entries"])
}

/// Before 0.2 a harness also reports that it could not log the end of a cancelled turn, which is no failure of the run.
pub(super) fn failure(session: SessionId, message: &Value) -> Option<HostEvent> {
    let message = text(message);
    (!message.starts_with("session event \"turn/end\" carries non-JSON")).then_some(HostEvent::Failed(session, message))
}

/// An agent asks to run a package that it wrote, or that is settled.
pub(super) fn package_event(name: &str, about: &Value) -> Option<HostEvent> {
    let id = text(&about["requestId"]);
    match name {
        "cordis/request-run" if about["requiresApproval"] != false => Some(HostEvent::RequestOpened(Request {
            id,
            agent: about["agentId"].as_str()?.into(),
            call_id: None,
            ask: Ask::Package { name: text(&about["name"]), purpose: text(&about["purpose"]) },
        })),
        "cordis/request-run-resolved" => Some(HostEvent::RequestClosed(id)),
        _ => None,
    }
}

/// The commands that both wires spell the same.
pub(super) fn common_call(command: &Command) -> Option<Call<'static>> {
    let goal = |root, id, revision| json!({"agentId": root, "ref": {"id": id, "revision": revision}});
    Some(match command {
        Command::PauseGoal { root, id, revision } => Call::new("goals/pause", goal(root, id, revision)),
        Command::ResumeGoal { root, id, revision } => Call::new("goals/resume", goal(root, id, revision)),
        Command::ExtendGoal { root, id, revision, max_rounds } => {
            let mut arguments = goal(root, id, revision);
            arguments["request"] = json!({"maxGoalRounds": max_rounds});
            Call::new("goals/edit", arguments)
        }
        Command::Settle { request, with: Settlement::DeclinePackage } => Call::new(
            "dynamicCordisRunner/resolveRequestRun",
            json!({"requestId": request, "resolution": {"ok": false, "reason": "rejected"}}),
        ),
        _ => return None,
    })
}

/// The request of a command that changes a waiting message.
pub(super) fn queue_update(command: &Command) -> Option<Value> {
    let (root, message_id, action) = match command {
        Command::Withdraw { from, message_id } => (from, message_id, json!({"kind": "remove"})),
        Command::Promote { root, message_id } => (root, message_id, json!({"kind": "steer"})),
        Command::Rewrite { root, message_id, text } => {
            (root, message_id, json!({"kind": "edit", "content": content(text)}))
        }
        _ => return None,
    };
    Some(json!({"sessionId": root, "itemId": message_id, "action": action}))
}

pub(super) fn content(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

pub(super) fn mode(lane: Lane) -> &'static str {
    if lane == Lane::NextStep { "steer" } else { "queue" }
}

/// An event, and how the harness's own page would show it.
#[derive(Deserialize)]
pub(super) struct Record<'a> {
    #[serde(borrow)]
    pub event: Option<&'a RawValue>,
    pub view: Option<&'a RawValue>,
}

impl Record<'_> {
    pub fn event(&self, detail: Detail) -> Option<Event> {
        let mut event =
            decode::parsed("an event", decode::event(decode::complete("an event", self.event)?.get(), detail))?;
        self.view.into_iter().for_each(|view| decode::apply_view(&mut event, view));
        Some(event)
    }
}

/// A piece of a reply, as the model sent it.
#[derive(Deserialize)]
pub(super) struct Chunk {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default, alias = "argumentsDelta")]
    text: String,
}

impl Chunk {
    pub fn delta(self) -> Option<Delta> {
        match self.kind.as_str() {
            "text-delta" => Some(Delta::Text(self.text)),
            "reasoning-delta" => Some(Delta::Reasoning(self.text)),
            "tool-call-delta" => Some(Delta::Arguments(self.text)),
            _ => None,
        }
    }
}
