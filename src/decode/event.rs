//! An event's envelope, and its body by type.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::call::{NestedData, ResultData, call};
use super::content::{Content, MessageData};
use crate::domain::event::{Body, Compaction, Ending, Event, Goal, Reply, Splice, Todo};
use crate::domain::message::Lane;
use crate::domain::signal::{Mark, Signal};
use crate::domain::text::clipped;
use crate::domain::usage::{Route, Usage};
use crate::domain::{Millis, Seq, SessionId};

/// Whether an event keeps its JSON. Only the inspector has a use for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    WithJson,
    Lean,
}

/// Types, or families of them, that say nothing to an operator.
const BOOKKEEPING: [&str; 26] = [
    "system/",
    "request/",
    "session/",
    "session-log-",
    "job/",
    "permission/",
    "sandbox/",
    "approval/",
    "subagent/",
    "workspace/",
    "working-directory/",
    "compaction/",
    "compact/",
    "command/",
    "tool-workflow/",
    "llm/",
    "web/",
    "plan/",
    "agent-preset/",
    "hook/",
    "feedback/",
    "developer/",
    "deliverables/",
    "image/",
    "schedule/",
    "team/",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    /// Format 0 may lack it, and calls it `seq0` on a row of packed chunks.
    #[serde(alias = "seq0")]
    seq: Option<Seq>,
    #[serde(default)]
    time: f64,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    #[serde(borrow)]
    surface_op: Option<&'a RawValue>,
}

/// Fails only where `json` is no event at all. Its surrogates must be mended already.
pub fn event(json: &str, detail: Detail) -> serde_json::Result<Event> {
    let envelope: Envelope = serde_json::from_str(json)?;
    let seq = envelope.seq.ok_or_else(|| serde::de::Error::missing_field("seq"))?;
    Ok(opened(envelope, seq, json, detail))
}

/// A line of a stored log, which takes `next_seq` if it has no number; and how many events it stands for.
pub fn stored_event(json: &str, next_seq: Seq, detail: Detail) -> serde_json::Result<(Event, u64)> {
    #[derive(Default, Deserialize)]
    struct Packed {
        #[serde(alias = "args")]
        texts: Vec<serde::de::IgnoredAny>,
    }
    let envelope: Envelope = serde_json::from_str(json)?;
    let packed = envelope
        .data
        .filter(|_| envelope.kind.ends_with("-chunks"))
        .and_then(|data| serde_json::from_str::<Packed>(data.get()).ok());
    let seq = envelope.seq.unwrap_or(next_seq);
    Ok((opened(envelope, seq, json, detail), packed.map_or(1, |packed| packed.texts.len() as u64)))
}

fn opened(envelope: Envelope, seq: Seq, json: &str, detail: Detail) -> Event {
    let data = envelope.data.map_or("{}", RawValue::get);
    let body = body(&envelope, seq, data).unwrap_or_else(|_| Body::Unknown(envelope.kind.to_string()));

    #[derive(Default, Deserialize)]
    struct Place {
        turn: Option<u32>,
        step: Option<u32>,
    }
    let is_placed = matches!(body, Body::TurnStart | Body::TurnEnd(_) | Body::StepStart | Body::Call(_));
    let place: Place = is_placed.then(|| serde_json::from_str(data).ok()).flatten().unwrap_or_default();
    let raw = if detail == Detail::Lean { String::new() } else { clipped(json) };
    // Far from the integer's ends, so that sums and differences of times can't overflow.
    let time = envelope.time.clamp(0.0, 1e15) as Millis;
    Event { seq, time, turn: place.turn, step: place.step, body, raw }
}

fn body(envelope: &Envelope, seq: Seq, data: &str) -> serde_json::Result<Body> {
    let loose = || serde_json::from_str::<Value>(data);
    let text = |value: &Value| clipped(value.as_str().unwrap_or_default());
    let replaces = envelope.surface_op.is_some_and(|op| op.get().starts_with('{'));
    Ok(match &*envelope.kind {
        "turn/start" => Body::TurnStart,
        "turn/end" => Body::TurnEnd(ending(&loose()?["reason"])),
        "step/start" => Body::StepStart,
        "step/end" => Body::StepEnd,
        // A pruned result or a checkpoint changes what the model sees; nothing new happened.
        "tool/result" | "user/message" if replaces => Body::Bookkeeping,
        "user/message" => Body::Delivered(serde_json::from_str::<MessageData>(data)?.into()),
        "agent/inbox/spliced" => Body::Inbox(serde_json::from_str::<SpliceData>(data)?.into()),
        "assistant/message" => Body::Reply(serde_json::from_str::<ReplyData>(data)?.into()),
        "assistant/attempt" => Body::Attempt(serde_json::from_str::<AttemptData>(data)?.usage()),
        "assistant/chunk" => serde_json::from_str::<StreamItem>(data)?
            .chunk
            .and_then(|chunk| chunk.usage)
            .map_or(Body::Bookkeeping, |usage| Body::UsageChunk(usage.into())),
        "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => Body::Bookkeeping,
        "steering/message" => {
            let data = loose()?;
            Body::Delivered(MessageData::deserialize(data.get("message").unwrap_or(&data))?.into())
        }
        "llm/retry" => Body::Retry(retry(&loose()?)),
        "compaction/summary" | "compact/summary" => {
            Body::Compaction(serde_json::from_str::<CompactionData>(data)?.into())
        }
        "tool/call" => {
            let CallData { call_id, name, arguments } = serde_json::from_str(data)?;
            Body::Call(call(call_id, name, &arguments))
        }
        "tool/result" => Body::Outcome(serde_json::from_str::<ResultData>(data)?.into()),
        "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => {
            Body::Call(serde_json::from_str::<NestedData>(data)?.call())
        }
        "tool/ptc-dispatch" | "tool/code-dispatch" => {
            Body::Outcome(serde_json::from_str::<NestedData>(data)?.outcome())
        }
        "approval/asked" => Body::ApprovalAsked { call_id: text(&loose()?["callId"]) },
        "approval/decided" => Body::ApprovalDecided,
        "request/context" => {
            Body::Routed { route: serde_json::from_str(data)?, window: loose()?["contextWindow"].as_u64() }
        }
        "model/selection" => Body::ModelSelected(serde_json::from_str(data)?),
        "todo/write" => Body::Todos(Vec::<Todo>::deserialize(&loose()?["todos"])?),
        "session/title" => Body::Title(text(&loose()?["title"])),
        "goal/change" => Body::Goal(Goal::deserialize(&loose()?["goal"]).ok()),
        "subagent/catalog" => {
            let data = loose()?;
            Body::Child { id: SessionId::deserialize(&data["childId"])?, label: text(&data["label"]) }
        }
        "subagent/descriptor" => {
            let data = loose()?;
            Body::Described { label: text(&data["label"]), is_one_shot: data["mode"] == "one-shot" }
        }
        "session/end-seed" if loose()?["inherited"] == true => Body::InheritedEnd,
        "trace/signal" => trace(&loose()?, seq).map_or(Body::Unknown("trace/signal".into()), Body::Trace),
        kind if BOOKKEEPING.iter().any(|family| kind.starts_with(family)) => Body::Bookkeeping,
        kind => Body::Unknown(kind.to_owned()),
    })
}

fn ending(reason: &Value) -> Ending {
    let details = ["/error/code", "/error/message", "/reason/kind", "/reason/reason"];
    let details: Vec<_> = details.iter().filter_map(|path| reason.pointer(path)?.as_str()).collect();
    Ending { kind: clipped(reason["kind"].as_str().unwrap_or("unknown")), detail: clipped(&details.join(": ")) }
}

fn retry(data: &Value) -> String {
    let failure = data["failure"]["message"].as_str().unwrap_or("the request failed");
    clipped(&format!("Try {} of {}: {failure}", data["retry"], data["maxRetries"]))
}

fn trace(data: &Value, own_seq: Seq) -> Option<Mark> {
    let signal = Signal::named(data["signal"].as_str()?)?;
    Some(Mark { signal, seq: data["seq"].as_u64().unwrap_or(own_seq), from_harness: true })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CallData<'a> {
    call_id: String,
    name: String,
    #[serde(borrow, default)]
    arguments: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SpliceData<'a> {
    target: Lane,
    start: usize,
    #[serde(default)]
    removed_count: usize,
    #[serde(borrow, default)]
    inserted: Vec<MessageData<'a>>,
    outcome: Option<String>,
}

impl From<SpliceData<'_>> for Splice {
    fn from(data: SpliceData<'_>) -> Self {
        Self {
            lane: data.target,
            start: data.start,
            removed: data.removed_count,
            inserted: data.inserted.into_iter().map(Into::into).collect(),
            withdrawn: data.outcome.is_some(),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UsageData {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl From<UsageData> for Usage {
    fn from(data: UsageData) -> Self {
        Self {
            uncached: data.input_tokens.unwrap_or(0),
            cache_read: data.cache_read_tokens.unwrap_or(0),
            cache_write: data.cache_write_tokens.unwrap_or(0),
            output: data.output_tokens.unwrap_or(0),
        }
    }
}

/// Its `stream` is a second copy of the reply, and is never read.
#[derive(Deserialize)]
struct ReplyData<'a> {
    #[serde(borrow, default)]
    message: ReplyMessage<'a>,
    usage: Option<UsageData>,
    #[serde(default)]
    interrupted: bool,
}

#[derive(Default, Deserialize)]
struct ReplyMessage<'a> {
    #[serde(borrow, default)]
    content: Content<'a>,
    #[serde(default)]
    source: Route,
}

impl From<ReplyData<'_>> for Reply {
    fn from(ReplyData { message, usage, interrupted }: ReplyData<'_>) -> Self {
        Self {
            text: clipped(&message.content.text()),
            reasoning: clipped(&message.content.reasoning()),
            asks_for_calls: message.content.has_calls() && !interrupted,
            route: message.source,
            usage: usage.map(Into::into),
            interrupted,
        }
    }
}

#[derive(Deserialize)]
struct AttemptData {
    #[serde(default)]
    stream: Vec<StreamItem>,
}

#[derive(Deserialize)]
struct StreamItem {
    chunk: Option<UsageChunk>,
}

#[derive(Deserialize)]
struct UsageChunk {
    usage: Option<UsageData>,
}

impl AttemptData {
    fn usage(&self) -> Option<Usage> {
        self.stream.iter().rev().find_map(|item| item.chunk.as_ref()?.usage).map(Into::into)
    }
}

#[derive(Deserialize)]
struct CompactionData<'a> {
    #[serde(default)]
    provider: String,
    #[serde(default)]
    model: String,
    usage: Option<UsageData>,
    #[serde(borrow, default)]
    summary: Content<'a>,
}

impl From<CompactionData<'_>> for Compaction {
    fn from(CompactionData { provider, model, usage, summary }: CompactionData<'_>) -> Self {
        Self { route: Route { provider, model }, usage: usage.map(Into::into), summary: clipped(&summary.text()) }
    }
}
