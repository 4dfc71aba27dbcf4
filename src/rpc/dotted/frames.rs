//! What the dotted wire wraps around events. A frame that we don't know is passed over.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::decode::{self, Detail, text};
use crate::domain::command::Address;
use crate::domain::event::{Body, Delta, Event};
use crate::domain::link::HostEvent;
use crate::domain::request::Request;
use crate::domain::{Listing, Millis, SessionId};
use crate::rpc::pages::{Page, Snapshot};
use crate::rpc::shapes::{self, Chunk, Record};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame<'a> {
    rpc_id: &'a str,
    method: &'a str,
    payload: &'a RawValue,
}

/// What a response to a request must repeat.
#[derive(Clone)]
pub(super) struct Pending {
    pub session: SessionId,
    pub approval: Option<String>,
}

pub(super) enum Push<'a> {
    /// Left undecoded, since most are of sessions that nobody follows.
    Event(SessionId, Record<'a>),
    Asked(Request, Pending),
    QuestionResolved(String),
    ApprovalResolved(String),
    Host(HostEvent),
}

pub(super) fn push(json: &str, now: Millis) -> Option<Push<'_>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Logged<'a> {
        session_id: SessionId,
        #[serde(borrow)]
        event: Option<&'a RawValue>,
        view: Option<&'a RawValue>,
    }

    let Frame { rpc_id, method, payload } = decode::parsed("a frame", serde_json::from_str(json))?;
    match method {
        "session/event" => {
            let Logged { session_id, event, view } =
                decode::parsed("a frame's payload", serde_json::from_str(payload.get()))?;
            return Some(Push::Event(session_id, Record { event, view }));
        }
        // Frequent, and the log tells the same.
        "session/projection" | "session/queue" => return None,
        _ => {}
    }
    let about: Value = decode::parsed("a frame's payload", serde_json::from_str(payload.get()))?;
    let session = || decode::complete("a frame's session", about["sessionId"].as_str().map(SessionId::from));
    Some(match method {
        "question/requested" | "approval/requested" => {
            let pending = Pending { session: session()?, approval: about["approvalId"].as_str().map(str::to_owned) };
            Push::Asked(decode::request(rpc_id, session()?, &about), pending)
        }
        "question/resolved" => Push::QuestionResolved(text(&about["questionRpcId"])),
        "approval/resolved" => Push::ApprovalResolved(text(&about["approvalId"])),
        "session/subscribed" => Push::Host(HostEvent::Loaded(session()?)),
        "host/session-added" => Push::Host(HostEvent::Listed(Listing { prompted_at: now, ..shapes::added(&about)? })),
        "host/session-removed" => Push::Host(HostEvent::Unloaded(session()?)),
        "host/session-status" => Push::Host(HostEvent::Running(
            session()?,
            decode::complete("a session's status", about["running"].as_bool())?,
        )),
        "host/agent-error" => Push::Host(shapes::failure(session()?, &about["message"])?),
        "host/remote-event" => Push::Host(shapes::package_event(about["event"].as_str()?, &about["args"][0])?),
        _ => return None,
    })
}

/// An event, and what it means for the reply that is being written: here that reply's pieces are events too.
pub(super) fn logged(record: &Record) -> Option<(Event, Option<Delta>)> {
    #[derive(Deserialize)]
    struct Streamed {
        data: Data,
    }
    #[derive(Deserialize)]
    struct Data {
        chunk: Chunk,
    }

    let event = record.event(Detail::Lean)?;
    let delta = match &event.body {
        Body::Bookkeeping => {
            serde_json::from_str(record.event?.get()).ok().and_then(|Streamed { data }| data.chunk.delta())
        }
        body => body.ends_request().then_some(Delta::Reset),
    };
    Some((event, delta))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History<'a> {
    #[serde(borrow)]
    events: Vec<Record<'a>>,
    has_more: bool,
    #[serde(default)]
    projections: Value,
}

impl History<'_> {
    fn page(&self, detail: Detail) -> Page {
        Page { events: self.events.iter().filter_map(|record| record.event(detail)).collect(), has_more: self.has_more }
    }
}

pub(super) fn page(json: &str, detail: Detail) -> serde_json::Result<Page> {
    Ok(serde_json::from_str::<History>(json)?.page(detail))
}

pub(super) fn snapshot(json: &str, address: &Address) -> serde_json::Result<Snapshot> {
    let history: History = serde_json::from_str(json)?;
    let page = history.page(Detail::Lean);
    let deltas = history.events.iter().rev().filter_map(|record| logged(record)?.1);
    let mut streamed: Vec<_> = deltas.take_while(|delta| *delta != Delta::Reset).collect();
    streamed.reverse();
    Ok(Snapshot {
        end: page.events.last().map_or(0, |event| event.seq + 1),
        created: if page.has_more { 0 } else { page.events.first().map_or(0, |event| event.time) },
        // A sub-agent that inherited nothing may open its log with its own description.
        is_seeded: address.parent.is_some() && history.projections["values"]["subagent"]["seq"] != 0,
        format: 0,
        streamed,
        page,
    })
}
