//! What the slash wire wraps around events. A frame that we don't know is passed over.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::decode::{self, Detail};
use crate::domain::catalog::PluginRow;
use crate::domain::event::{Delta, Event};
use crate::domain::request::{Ask, Request};
use crate::domain::text::clipped;
use crate::domain::usage::Route;
use crate::domain::{Listing, Millis, Seq, SessionId};
use crate::rpc::{Followed, HostEvent, Page, Snapshot};

/// Only the few fields that we use: a row also holds every projection of its session.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Row {
    session_id: SessionId,
    parent_session_id: Option<SessionId>,
    origin: Option<String>,
    cwd: Option<String>,
    updated_at: f64,
    agent_available: bool,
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
        Self {
            id: row.session_id,
            forked: !is_child && row.parent_session_id.is_some(),
            parent: row.parent_session_id.filter(|_| is_child),
            title: text(&values.title),
            route: ["next", "lastUsed"].iter().find_map(|key| Route::deserialize(&values.model_selection[key]).ok()),
            cwd: row.cwd.unwrap_or_default(),
            prompted_at: row.updated_at.clamp(0.0, 1e15) as Millis,
            loaded: row.agent_available,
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

pub(super) fn host_event(json: &str) -> Option<HostEvent> {
    let frame: Value = serde_json::from_str(json).ok()?;
    let args = &frame["args"];
    let session = || args[0].as_str().map(SessionId::from);
    Some(match (frame["type"].as_str()?, frame["event"].as_str().unwrap_or_default()) {
        ("emit", "api-session/added") => HostEvent::Listed(Row::deserialize(&args[0]).ok()?.into()),
        ("emit", "api-session/removed") => HostEvent::Unloaded(session()?),
        ("emit", "api-session/status") => HostEvent::Running(session()?, args[1].as_bool()?),
        ("emit", "api-session/error") => HostEvent::Failed(session()?, text(&args[1])),
        ("waterfall", "user-questions/request" | "approval/request") => HostEvent::RequestOpened(decode::request(
            frame["eventId"].as_str()?,
            frame["agentId"].as_str()?.into(),
            &frame["request"],
        )),
        ("emit", "cordis/request-run") if args[0]["requiresApproval"] != false => HostEvent::RequestOpened(Request {
            id: text(&args[0]["requestId"]),
            agent: args[0]["agentId"].as_str()?.into(),
            call_id: None,
            ask: Ask::Package { name: text(&args[0]["name"]), purpose: text(&args[0]["purpose"]) },
        }),
        ("emit", "cordis/request-run-resolved") => HostEvent::RequestClosed(text(&args[0]["requestId"])),
        ("cancel", _) => HostEvent::RequestClosed(frame["eventId"].as_str()?.to_owned()),
        _ => return None,
    })
}

/// Any item of a follow stream, or a page.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    event: Option<&'a RawValue>,
    view: Option<&'a RawValue>,
    frame: Option<StreamFrame>,
    records: Vec<Record<'a>>,
    has_more: bool,
    cursor: i64,
    header: Value,
    assistant_stream: Value,
}

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(borrow)]
    event: Option<&'a RawValue>,
    view: Option<&'a RawValue>,
}

impl Record<'_> {
    fn event(&self, detail: Detail) -> Option<Event> {
        let mut event = decode::event(self.event?.get(), detail).ok()?;
        self.view.into_iter().for_each(|view| decode::apply_view(&mut event, view));
        Some(event)
    }
}

#[derive(Deserialize)]
struct StreamFrame {
    chunk: Option<Chunk>,
}

#[derive(Deserialize)]
struct Chunk {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    text: String,
}

impl Item<'_> {
    fn page(&self, detail: Detail) -> Page {
        let events = self.records.iter().filter_map(|record| record.event(detail));
        Page { events: events.collect(), has_more: self.has_more }
    }
}

pub(super) fn page(json: &str, detail: Detail) -> serde_json::Result<Page> {
    Ok(serde_json::from_str::<Item>(json)?.page(detail))
}

pub(super) fn followed(json: &str) -> Option<Followed> {
    let item: Item = serde_json::from_str(json).ok()?;
    Some(match item.kind {
        "event" => Followed::Event(Record { event: item.event, view: item.view }.event(Detail::Lean)?),
        "assistant-stream" => Followed::Delta(item.frame?.chunk.map_or(Some(Delta::Reset), delta)?),
        "snapshot" => Followed::Snapshot(Snapshot {
            page: item.page(Detail::Lean),
            end: Seq::try_from(item.cursor.saturating_add(1)).unwrap_or(0),
            created: item.header["createdAt"].as_i64().unwrap_or(0),
            is_seeded: item.header["isSeeded"] == true,
            streamed: item.assistant_stream["activeAttempt"]["stream"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(packed)
                .collect(),
        }),
        _ => return None,
    })
}

fn delta(chunk: Chunk) -> Option<Delta> {
    match chunk.kind.as_str() {
        "text-delta" => Some(Delta::Text(chunk.text)),
        "reasoning-delta" => Some(Delta::Reasoning(chunk.text)),
        "tool-call-delta" => Some(Delta::Arguments),
        _ => None,
    }
}

fn packed(chunks: &Value) -> Option<Delta> {
    let joined = chunks["texts"].as_array()?.iter().filter_map(Value::as_str).collect();
    Some(if chunks["type"] == "reasoning-chunks" { Delta::Reasoning(joined) } else { Delta::Text(joined) })
}

fn text(value: &Value) -> String {
    clipped(value.as_str().unwrap_or_default())
}
