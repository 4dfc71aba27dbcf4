//! An event's `data`, by its type.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny};
use serde_json::Value;

use super::call::{NestedData, ResultData, call};
use super::content::{Content, MessageData};
use super::text;
use crate::domain::event::{Body, Compaction, Ending, Goal, JobBegan, Reply, Retry, Splice, Todo, WorkflowEvent};
use crate::domain::fault::Fault;
use crate::domain::message::Lane;
use crate::domain::signal::{Mark, Signal};
use crate::domain::text::{clipped, one_line};
use crate::domain::usage::{Route, Usage};
use crate::domain::{Millis, Seq, SessionId};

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

#[derive(Default, Deserialize)]
pub(super) struct Place {
    #[serde(default, deserialize_with = "ordinal")]
    pub turn: Option<u32>,
    #[serde(default, deserialize_with = "ordinal")]
    pub step: Option<u32>,
}

/// One that is no number, or too large, must not cost the event.
fn ordinal<'de, Data: Deserializer<'de>>(data: Data) -> Result<Option<u32>, Data::Error> {
    Ok(Value::deserialize(data)?.as_u64().and_then(|number| number.try_into().ok()))
}

pub(super) struct Decoded {
    pub body: Body,
    pub place: Place,
    pub stands_for: u64,
}

impl From<Body> for Decoded {
    fn from(body: Body) -> Self {
        Self { body, place: Place::default(), stands_for: 1 }
    }
}

pub(super) struct BodyOf<'a> {
    pub kind: &'a str,
    pub seq: Seq,
}

impl<'de> DeserializeSeed<'de> for BodyOf<'_> {
    type Value = Decoded;

    fn deserialize<Data: Deserializer<'de>>(self, data: Data) -> Result<Decoded, Data::Error> {
        let placed = |body: Body, place| Ok(Decoded { place, ..body.into() });
        let body = match self.kind {
            "turn/start" => return placed(Body::TurnStart, Place::deserialize(data)?),
            "step/start" => return placed(Body::StepStart, Place::deserialize(data)?),
            "step/end" => IgnoredAny::deserialize(data).map(|_| Body::StepEnd)?,
            "turn/end" => {
                let data = Value::deserialize(data)?;
                return placed(Body::TurnEnd(ending(&data["reason"])), Place::deserialize(&data).unwrap_or_default());
            }
            "tool/call" => {
                let CallData { call_id, name, arguments, turn, step } = CallData::deserialize(data)?;
                return placed(Body::Call(Box::new(call(call_id, name, &arguments))), Place { turn, step });
            }
            "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => {
                let stands_for = Packed::deserialize(data)?.texts.map_or(1, |texts| texts.len() as u64);
                return Ok(Decoded { stands_for, ..Body::Bookkeeping.into() });
            }
            "user/message" => Body::Delivered(Box::new(MessageData::deserialize(data)?.into())),
            "agent/inbox/spliced" => Body::Inbox(SpliceData::deserialize(data)?.into()),
            "assistant/message" => Body::Reply(Box::new(ReplyData::deserialize(data)?.into())),
            "assistant/attempt" => AttemptData::deserialize(data)?.into(),
            "assistant/chunk" => (StreamItem::deserialize(data)?.chunk.and_then(|chunk| chunk.usage?.reported()))
                .map_or(Body::Bookkeeping, Body::UsageChunk),
            "compaction/summary" | "compact/summary" => {
                Body::Compaction(Box::new(CompactionData::deserialize(data)?.into()))
            }
            "tool/result" => Body::Outcome(Box::new(ResultData::deserialize(data)?.into())),
            "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => {
                Body::Call(Box::new(NestedData::deserialize(data)?.call()))
            }
            "tool/ptc-dispatch" | "tool/code-dispatch" => {
                Body::Outcome(Box::new(NestedData::deserialize(data)?.outcome()))
            }
            "job/registered" | "job/settled" => match JobData::deserialize(data)? {
                JobData { job_id, kind, label, tool_call } if kind != "workflow" => Body::Job {
                    id: job_id.into(),
                    began: (self.kind == "job/registered")
                        .then(|| JobBegan { label: one_line(&label, 60), call_id: tool_call.call_id.into() }),
                },
                JobData { job_id, .. } if self.kind == "job/settled" => {
                    workflow(WorkflowEvent::JobEnded { job: job_id.into() })
                }
                JobData { job_id, .. } => workflow(WorkflowEvent::JobBegan { job: job_id.into() }),
            },
            "model/selection" => Body::ModelSelected(Route::deserialize(data)?),
            kind => match rare(kind) {
                Some(read) => {
                    read(&Value::deserialize(data)?, self.seq).ok_or_else(|| Error::custom("unknown shape"))?
                }
                None => {
                    IgnoredAny::deserialize(data)?;
                    let is_known = BOOKKEEPING.iter().any(|family| kind.starts_with(family));
                    if is_known { Body::Bookkeeping } else { Body::Unknown(kind.to_owned()) }
                }
            },
        };
        Ok(body.into())
    }
}

/// The types that are too rare to need a struct of their own.
fn rare(kind: &str) -> Option<fn(&Value, Seq) -> Option<Body>> {
    Some(match kind {
        "steering/message" => |data, _| {
            Some(Body::Delivered(Box::new(MessageData::deserialize(data.get("message").unwrap_or(data)).ok()?.into())))
        },
        "llm/retry" => |data, _| Some(Body::Retry(retry(data))),
        "compaction/end" | "compact/end" => |data, _| {
            Some(data["error"].as_str().map_or(Body::Bookkeeping, |error| Body::CompactionFailed(clipped(error))))
        },
        "approval/asked" => |data, _| Some(Body::ApprovalAsked { call_id: text(&data["callId"]) }),
        "working-directory/change" => |data, _| Some(Body::Moved { to: text(&data["cwd"]), with_workspace: false }),
        "workspace-root/change" => |data, _| Some(Body::Moved { to: text(&data["cwd"]), with_workspace: true }),
        "command/run" => |data, _| Some(Body::SlashCommand(format!("/{}{}", text(&data["name"]), text(&data["args"])))),
        "command/done" => {
            |data, _| Some(Body::CommandDone { has_failed: data["kind"] == "error", text: text(&data["text"]) })
        }
        "sandbox/mode" => |data, _| Some(Body::Sandbox(label(&data["mode"]))),
        "approval/decided" => |_, _| Some(Body::ApprovalDecided),
        "request/context" => |data, _| {
            Some(Body::Routed { route: Route::deserialize(data).ok()?, window: data["contextWindow"].as_u64() })
        },
        "todo/write" => |data, _| Vec::<Todo>::deserialize(&data["todos"]).ok().map(Body::Todos),
        "session/title" => |data, _| Some(Body::Title(text(&data["title"]))),
        "goal/change" => |data, _| Some(Body::Goal(Goal::deserialize(&data["goal"]).ok().map(Box::new))),
        "subagent/catalog" => |data, _| {
            Some(Body::Child { id: SessionId::deserialize(&data["childId"]).ok()?, label: text(&data["label"]) })
        },
        "subagent/descriptor" => {
            |data, _| Some(Body::Described { label: text(&data["label"]), is_one_shot: data["mode"] == "one-shot" })
        }
        "session/end-seed" => {
            |data, _| Some(if data["inherited"] == true { Body::InheritedEnd } else { Body::Reloaded })
        }
        "tool-workflow/run-start" => {
            |data, _| Some(workflow(WorkflowEvent::Began { run: text(&data["runId"]), name: label(&data["name"]) }))
        }
        "tool-workflow/agent-start" => |data, _| {
            let (run, number) = (text(&data["runId"]), data["seq"].as_u64()?);
            Some(workflow(WorkflowEvent::AgentBegan { run, number, label: label(&data["label"]) }))
        },
        "tool-workflow/agent-end" => |data, _| {
            let finished = WorkflowEvent::AgentFinished { run: text(&data["runId"]), number: data["seq"].as_u64()? };
            Some(if data["outcome"] == "completed" { workflow(finished) } else { Body::Bookkeeping })
        },
        "tool-workflow/run-end" => |data, _| Some(workflow(WorkflowEvent::Ended { run: text(&data["runId"]) })),
        "trace/signal" => |data, seq| trace(data, seq).map(Body::Trace),
        _ => return None,
    })
}

fn workflow(event: WorkflowEvent) -> Body {
    Body::Workflow(Box::new(event))
}

fn label(value: &Value) -> String {
    one_line(value.as_str().unwrap_or_default(), 60)
}

fn ending(reason: &Value) -> Ending {
    let details = ["/error/code", "/error/message", "/reason/kind", "/reason/reason"];
    let details: Vec<_> = details.iter().filter_map(|path| reason.pointer(path)?.as_str()).collect();
    let error = &reason["error"];
    let fault = (reason["kind"] == "error").then(|| Fault {
        code: label(&error["code"]),
        message: clipped(error["message"].as_str().unwrap_or_default()),
        status: error["status"].as_u64(),
        retry_after: error["providerRetryAfterMs"].as_f64().map(|millis| millis.ceil() as Millis),
    });
    let (kind, detail) = (clipped(reason["kind"].as_str().unwrap_or("unknown")), clipped(&details.join(": ")));
    Ending { kind, detail, fault: fault.map(Box::new) }
}

fn retry(data: &Value) -> Retry {
    let failure = data["failure"]["message"].as_str().map(clipped);
    Retry { attempt: data["retry"].as_u64().unwrap_or(1), most: data["maxRetries"].as_u64(), failure }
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
    #[serde(default, deserialize_with = "ordinal")]
    turn: Option<u32>,
    #[serde(default, deserialize_with = "ordinal")]
    step: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JobData<'a> {
    #[serde(borrow, default)]
    job_id: Cow<'a, str>,
    #[serde(borrow, default)]
    kind: Cow<'a, str>,
    #[serde(borrow, default)]
    label: Cow<'a, str>,
    #[serde(borrow, default)]
    tool_call: JobsCall<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct JobsCall<'a> {
    #[serde(borrow, default)]
    call_id: Cow<'a, str>,
}

/// A row of format 0 that stands for several chunks.
#[derive(Deserialize)]
struct Packed {
    #[serde(alias = "args")]
    texts: Option<Vec<IgnoredAny>>,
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

impl UsageData {
    /// The pi-ai adapter gives zeros for a server that sends no usage.
    fn reported(self) -> Option<Usage> {
        let usage = Usage {
            uncached: self.input_tokens.unwrap_or(0),
            cache_read: self.cache_read_tokens.unwrap_or(0),
            cache_write: self.cache_write_tokens.unwrap_or(0),
            output: self.output_tokens.unwrap_or(0),
        };
        (usage != Usage::default()).then_some(usage)
    }
}

/// `None` unless it reports some tokens.
pub fn usage(value: &Value) -> Option<Usage> {
    UsageData::deserialize(value).ok()?.reported()
}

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
            usage: usage.and_then(UsageData::reported),
            size: message.content.size(),
            interrupted,
        }
    }
}

#[derive(Deserialize)]
struct AttemptData {
    #[serde(default)]
    stream: Vec<AttemptItem>,
}

/// One chunk of a reply that did not end, or the pieces of many that are packed together.
#[derive(Deserialize)]
struct AttemptItem {
    chunk: Option<AttemptChunk>,
    #[serde(default, alias = "args")]
    texts: Vec<String>,
}

#[derive(Deserialize)]
struct AttemptChunk {
    usage: Option<UsageData>,
    #[serde(default, alias = "argumentsDelta")]
    text: String,
}

#[derive(Deserialize)]
struct StreamItem {
    chunk: Option<UsageChunk>,
}

#[derive(Deserialize)]
struct UsageChunk {
    usage: Option<UsageData>,
}

impl From<AttemptData> for Body {
    fn from(AttemptData { stream }: AttemptData) -> Self {
        let pieces = stream.iter().flat_map(|item| item.texts.iter().chain(item.chunk.iter().map(|chunk| &chunk.text)));
        Self::Attempt {
            usage: stream.iter().rev().find_map(|item| item.chunk.as_ref()?.usage?.reported()),
            streamed: pieces.map(String::len).sum(),
        }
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
        Self {
            route: Route { provider, model },
            usage: usage.and_then(UsageData::reported),
            summary: clipped(&summary.text()),
        }
    }
}
