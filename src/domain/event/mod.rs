//! One line of a session's log, reduced to what we show or judge.

mod aims;
mod call;

use serde::{Deserialize, Serialize};

pub use self::aims::{BlockedReason, Goal, Todo};
pub use self::call::{Call, Change, Outcome, is_shell};
use super::fault::{Fault, Outlook};
use super::message::{Lane, Message};
use super::signal::Mark;
use super::text::abridge;
use super::usage::{Route, Usage};
use super::{Millis, Seq, SessionId};
use crate::words::tr;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub seq: Seq,
    pub time: Millis,
    /// The turn and step, on events that happen inside one.
    pub turn: Option<u32>,
    pub step: Option<u32>,
    pub body: Body,
    /// The event's own JSON with all its fields, known or not, where the inspector asked for it.
    pub raw: String,
}

impl Event {
    /// The text that says most.
    pub fn text(&self) -> &str {
        match &self.body {
            Body::Delivered(message) => &message.text,
            Body::Reply(reply) => &reply.text,
            Body::Compaction(compaction) => &compaction.summary,
            Body::Call(call) => &call.subject,
            Body::Outcome(outcome) => &outcome.text,
            Body::TurnEnd(ending) => &ending.detail,
            Body::Goal(Some(goal)) => &goal.objective,
            Body::Retry(retry) => retry.failure.as_deref().unwrap_or_default(),
            Body::CompactionFailed(text) | Body::Unknown(text) => text,
            Body::SlashCommand(text) | Body::CommandDone { text, .. } => text,
            _ => "",
        }
    }

    /// `query` is in lower case.
    pub fn mentions(&self, query: &str) -> bool {
        let more = match &self.body {
            Body::Reply(reply) => [&*reply.reasoning, ""],
            Body::Call(call) => [&*call.tool, &call.arguments],
            _ => ["", ""],
        };
        [self.text()].into_iter().chain(more).any(|text| text.to_lowercase().contains(query))
    }

    pub fn changes(&self) -> &[Change] {
        match &self.body {
            Body::Call(call) => &call.changes,
            Body::Outcome(outcome) => &outcome.changes,
            _ => &[],
        }
    }

    /// It does nothing to an event that is no call and no result.
    pub fn set_changes(&mut self, changes: Vec<Change>) {
        match &mut self.body {
            Body::Call(call) => call.changes = changes,
            Body::Outcome(outcome) => outcome.changes = changes,
            _ => {}
        }
    }

    /// Cuts each text to about `limit` bytes, and drops file contents. Returns the bytes of text that are left.
    pub fn abridge(&mut self, limit: usize) -> usize {
        self.set_changes(Vec::new());
        let texts = match &mut self.body {
            Body::Delivered(message) => vec![&mut message.text],
            Body::Reply(reply) => vec![&mut reply.text, &mut reply.reasoning],
            Body::Compaction(compaction) => vec![&mut compaction.summary],
            Body::Call(call) => vec![&mut call.subject, &mut call.arguments],
            Body::Outcome(outcome) => vec![&mut outcome.text],
            Body::TurnEnd(ending) => vec![&mut ending.detail],
            Body::Retry(retry) => Vec::from_iter(&mut retry.failure),
            Body::CompactionFailed(text) | Body::Unknown(text) => vec![text],
            Body::SlashCommand(text) | Body::CommandDone { text, .. } => vec![text],
            _ => Vec::new(),
        };
        texts.into_iter().map(|text| abridge(text, limit)).sum()
    }
}

/// The large ones are boxed, since an event is moved many times on its way.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    TurnStart,
    TurnEnd(Ending),
    StepStart,
    StepEnd,
    /// A message reached the model.
    Delivered(Box<Message>),
    Inbox(Splice),
    Reply(Box<Reply>),
    /// A model request that failed, was cancelled or is retried, and how many bytes of a reply it had brought.
    Attempt {
        usage: Option<Usage>,
        streamed: usize,
    },
    /// Format 0 logs a reply's usage as it streams, and again on its message.
    UsageChunk(Usage),
    Retry(Retry),
    Compaction(Box<Compaction>),
    CompactionFailed(String),
    Call(Box<Call>),
    Outcome(Box<Outcome>),
    ApprovalAsked {
        call_id: String,
    },
    ApprovalDecided,
    /// The route of the request that is about to go out.
    Routed {
        route: Route,
        window: Option<u64>,
    },
    ModelSelected(Route),
    Todos(Vec<Todo>),
    Title(String),
    Goal(Option<Box<Goal>>),
    Child {
        id: SessionId,
        label: String,
    },
    /// What a sub-agent's own log says of it.
    Described {
        label: String,
        is_one_shot: bool,
    },
    Workflow(Box<WorkflowEvent>),
    /// A job has begun, or without details it has ended. Each shell command is one while it runs.
    Job {
        id: String,
        began: Option<JobBegan>,
    },
    /// The agent works in this folder from now on.
    Moved {
        to: String,
        /// The folder in which it may write has moved along.
        with_workspace: bool,
    },
    /// A person has run one of the harness's slash commands, with this line.
    SlashCommand(String),
    /// What that command had to say.
    CommandDone {
        has_failed: bool,
        text: String,
    },
    /// The mode of the agent's sandbox from now on, such as `workspace-write`.
    Sandbox(String),
    /// The harness has loaded the session anew. No job outlives that, and a goal is disarmed.
    Reloaded,
    /// All before this was copied from the session that this one was forked from.
    InheritedEnd,
    Trace(Mark),
    /// A known type that says nothing to an operator.
    Bookkeeping,
    /// A type that we don't know, or a known one in a shape that we don't.
    Unknown(String),
}

impl Body {
    /// Whether it shows that work goes on. A retry, a failed request or a message that waits does not.
    pub fn is_sign_of_life(&self) -> bool {
        use Body::*;
        matches!(self, TurnStart | TurnEnd(_) | StepStart | Reply(_) | Call(_) | Outcome(_) | Compaction(_))
            || matches!(self, ApprovalAsked { .. } | ApprovalDecided | UsageChunk(_) | Delivered(_))
    }

    /// Whether it is in the log for the harness's own sake, or ours, and shows no activity of the run.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(self, Self::Bookkeeping | Self::Reloaded | Self::Moved { .. } | Self::Sandbox(_))
            || matches!(self, Self::SlashCommand(_) | Self::CommandDone { .. })
    }

    /// No model request of this agent that began earlier is still open.
    pub fn ends_request(&self) -> bool {
        matches!(self, Self::Reply(_) | Self::Retry(_) | Self::StepStart | Self::StepEnd | Self::TurnEnd(_))
    }
}

/// The harness tries a model request again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retry {
    pub attempt: u64,
    /// A policy that retries for ever names no maximum.
    pub most: Option<u64>,
    /// In the provider's words.
    pub failure: Option<String>,
}

impl std::fmt::Display for Retry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (attempt, failure) = (self.attempt, self.failure.as_deref().unwrap_or(tr("request-failed")));
        f.write_str(&match self.most {
            Some(most) => tr!("try-attempt-of-most-failure", attempt, most, failure),
            None => tr!("try-attempt-failure", attempt, failure),
        })
    }
}

/// The reason with which the plugin cancels a paused turn for a person's message. It comes back in the turn's ending.
pub const NEW_DIRECTIONS: &str = "dsh-watch: a person gave new directions";

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// `completed`, `aborted`, `error`, `interrupted`, `max-tokens`, or one that a newer harness adds.
    pub kind: String,
    pub detail: String,
    /// Of an `error`.
    pub fault: Option<Box<Fault>>,
}

impl Ending {
    pub fn new(kind: &str, detail: &str) -> Self {
        Self { kind: kind.into(), detail: detail.into(), fault: None }
    }

    pub fn words(&self) -> String {
        let kind = match self.kind.as_str() {
            "completed" => tr("completed"),
            "aborted" => tr("aborted"),
            "blocked" => tr("blocked"),
            "error" => tr("error"),
            "max-tokens" => tr("max-tokens"),
            kind => kind,
        };
        match (self.kind.as_str(), self.detail.as_str()) {
            ("aborted", detail) if detail.starts_with("hook: ") => match &detail["hook: ".len()..] {
                NEW_DIRECTIONS => tr("cancelled-for-new-directions").to_owned(),
                reason => tr!("cancelled-reason", reason),
            },
            ("aborted", "user") => tr("cancelled").to_owned(),
            ("interrupted", _) => tr("interrupted-harness-died").to_owned(),
            (_, "") => kind.to_owned(),
            (_, detail) => format!("{kind}: {detail}"),
        }
    }

    pub fn is_completed(&self) -> bool {
        self.kind == "completed"
    }

    /// A plugin cancelled it from inside the harness.
    pub fn is_by_hook(&self) -> bool {
        self.kind == "aborted" && self.detail.starts_with("hook")
    }

    /// The harness died, or was shut down, while the turn ran.
    pub fn is_crash(&self) -> bool {
        self.kind == "interrupted" || (self.kind == "aborted" && self.detail == "disposed")
    }

    /// Whether the fault that ended the turn at `time` passes by itself. Any other ending lasts.
    pub fn outlook(&self, time: Millis) -> Outlook {
        self.fault.as_ref().map_or(Outlook::Lasts, |fault| fault.outlook(time))
    }

    /// Neither the model nor a person or a gate chose to end it.
    pub fn is_failure(&self) -> bool {
        !self.is_completed() && self.kind != "aborted"
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobBegan {
    pub label: String,
    /// The call that started it.
    pub call_id: String,
}

/// A workflow is a script that starts sub-agents by itself. In the background it also is a job.
#[derive(Clone, Debug, PartialEq)]
pub enum WorkflowEvent {
    Began { run: String, name: String },
    AgentBegan { run: String, number: u64, label: String },
    AgentFinished { run: String, number: u64 },
    Ended { run: String },
    JobBegan { job: String },
    JobEnded { job: String },
}

/// A change to one lane of the inbox.
#[derive(Clone, Debug, PartialEq)]
pub struct Splice {
    pub lane: Lane,
    pub start: usize,
    pub removed: usize,
    pub inserted: Vec<Message>,
    /// The removed messages were taken back; otherwise a step claimed them.
    pub withdrawn: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub asks_for_calls: bool,
    pub route: Route,
    pub usage: Option<Usage>,
    /// Bytes of all that the model wrote, its thinking and its calls' arguments included.
    pub size: usize,
    pub interrupted: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Compaction {
    pub route: Route,
    pub usage: Option<Usage>,
    pub summary: String,
}

/// A piece of a reply that is still being written.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    /// A reply begins or ends: what was streamed before is void.
    Reset,
    Text(String),
    Reasoning(String),
    /// Of a call's arguments, as JSON.
    Arguments(String),
}

impl Delta {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Reset => None,
            Self::Text(text) | Self::Reasoning(text) | Self::Arguments(text) => Some(text),
        }
    }
}
