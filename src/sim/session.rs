//! What clients can read of a session: its log, its projections, and what it announces.

use serde_json::{Value, json};

use super::inbox::Inbox;
use super::log::Log;
use super::stage::Stage;
use super::wire::{CONTEXT_WINDOW, CWD, Fault, MODEL, Millis, PROVIDER, Stream, emit, new_id};

pub struct Session {
    pub id: String,
    pub title: String,
    pub cwd: String,
    pub stage: Option<Stage>,
    pub log: Log,
    pub inbox: Inbox,
    /// The time that new events get.
    pub now: Millis,
    /// Frames for every `$events` client, until the world takes them.
    pub announcements: Vec<Value>,
    pub todos: Value,
    pub turn: u32,
    pub step: u32,
    /// Counts `assistant-stream` frames.
    pub revision: u64,
    created_at: Millis,
    last_prompt_at: Option<Millis>,
    running: bool,
    total: Usage,
    last: Option<Usage>,
    followers: Vec<Follower>,
}

struct Follower {
    stream: Stream,
    wants_chunks: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub uncached: u64,
    pub cached: u64,
    pub output: u64,
}

impl Usage {
    pub fn to_json(self) -> Value {
        let Self { uncached, cached, output } = self;
        let total = uncached + cached + output;
        json!({"inputTokens": uncached, "outputTokens": output, "cacheReadTokens": cached, "totalTokens": total})
    }
}

impl Session {
    pub fn new(title: &str, now: Millis) -> Self {
        let mut session = Self {
            id: format!("session-{}", new_id()),
            title: title.to_owned(),
            cwd: CWD.into(),
            stage: None,
            log: Log::default(),
            inbox: Inbox::default(),
            now,
            announcements: Vec::new(),
            todos: Value::Null,
            turn: 0,
            step: 0,
            revision: 0,
            created_at: now,
            last_prompt_at: None,
            running: false,
            total: Usage::default(),
            last: None,
            followers: Vec::new(),
        };
        session.record("permission/preset", json!({"preset": "workspace-write"}));
        session.record("sandbox/mode", json!({"mode": "workspace-write"}));
        session.record("approval/policy", json!({"policy": "ask"}));
        session
    }

    /// Appends an event, sends it to the followers, and returns its seq.
    pub fn record(&mut self, kind: &str, data: Value) -> i64 {
        self.append(kind, &data, None)
    }

    /// As `record`, with the turn and step added to the object `data`.
    pub fn record_in_step(&mut self, kind: &str, mut data: Value, source: Option<i64>) -> i64 {
        data["turn"] = self.turn.into();
        data["step"] = self.step.into();
        self.append(kind, &data, source)
    }

    fn append(&mut self, kind: &str, data: &Value, source: Option<i64>) -> i64 {
        let record = self.log.append(kind, self.now, data, source);
        self.followers.iter().for_each(|follower| follower.stream.send(record));
        self.log.cursor()
    }

    /// Sends an `assistant-stream` frame, which is built only if somebody wants it.
    pub fn stream(&mut self, frame: impl FnOnce() -> Value) {
        self.revision += 1;
        let mut readers = self.followers.iter().filter(|follower| follower.wants_chunks).peekable();
        if readers.peek().is_some() {
            let mut frame = frame();
            frame["revision"] = self.revision.into();
            let item = format!(r#"{{"type":"assistant-stream","frame":{frame}}}"#);
            readers.for_each(|follower| follower.stream.send(&item));
        }
    }

    pub fn set_running(&mut self, running: bool) {
        if self.running != running {
            self.running = running;
            self.announcements.push(emit("api-session/status", json!([self.id, running])));
        }
    }

    pub fn note_prompt(&mut self) {
        self.last_prompt_at = Some(self.now);
        self.announcements.push(emit("api-session/activity", json!([self.id, self.now])));
    }

    pub fn bill(&mut self, usage: Usage) {
        self.total.uncached += usage.uncached;
        self.total.cached += usage.cached;
        self.total.output += usage.output;
        self.last = Some(usage);
    }

    /// Sends the snapshot, and from then on every event. With `assistant_stream`, every chunk too.
    pub fn follow(
        &mut self,
        stream: &Stream,
        max_messages: Option<usize>,
        assistant_stream: Option<Value>,
    ) -> Result<(), Fault> {
        let cursor = self.log.cursor();
        let page = self.log.page(cursor, None, max_messages)?;
        let header = json!({
            "version": 4, "id": self.id, "createdAt": self.created_at, "cwd": self.cwd,
            "isSeeded": false, "agentPreset": "standard",
        });
        let projections = json!({"asOfSeq": cursor, "values": self.projection_values()});
        let live = assistant_stream.as_ref().map(|state| format!(r#","assistantStream":{state}"#)).unwrap_or_default();
        let window = format!(r#""cursor":{cursor},"records":{},"hasMore":{}"#, page.records, page.has_more);
        stream.send(format!(r#"{{"type":"snapshot","header":{header},{window},"projections":{projections}{live}}}"#));
        self.followers.push(Follower { stream: stream.clone(), wants_chunks: assistant_stream.is_some() });
        Ok(())
    }

    pub fn unfollow(&mut self, stream: &Stream) {
        self.followers.retain(|follower| !follower.stream.is(stream));
    }

    /// Its row in `session/list`.
    pub fn row(&self) -> Value {
        json!({
            "sessionId": self.id,
            "updatedAt": self.last_prompt_at.unwrap_or(self.created_at),
            "agentAvailable": true,
            "formatStatus": "current",
            "running": self.running,
            "blank": self.turn == 0,
            "cwd": self.cwd,
            "projections": self.projections(),
        })
    }

    pub fn projections(&self) -> Value {
        json!({"kind": "sequenced", "asOfSeq": self.log.cursor(), "values": self.projection_values()})
    }

    fn projection_values(&self) -> Value {
        let route = (self.turn > 0).then(route);
        let pressure = self.last.map_or(json!({}), |last| {
            let input = last.uncached + last.cached;
            json!({"pressureTokens": input, "projectedTokens": input + last.output, "contextWindow": CONTEXT_WINDOW})
        });
        json!({
            "title": (self.turn > 0 && !self.title.is_empty()).then_some(&self.title),
            "goal": null,
            "tokenUsage": {
                "uncachedInputTokens": self.total.uncached, "outputTokens": self.total.output,
                "cacheReadTokens": self.total.cached, "cacheWriteTokens": 0,
            },
            "contextPressure": pressure,
            "inbox": self.inbox.projection(),
            "agentPreset": "standard",
            "userQuestions": {"active": [], "settled": []},
            "permissions": {"currentValue": "workspace-write"},
            "workingDirectory": self.cwd,
            "subagentCatalog": [],
            "subagent": null,
            "todos": self.todos,
            "plan": {"active": false, "pending": false},
            "modelSelection": {"lastUsed": route, "next": route},
            "sessionListMetadata": {"blank": self.turn == 0, "lastPromptAt": self.last_prompt_at},
        })
    }
}

pub fn route() -> Value {
    json!({"provider": PROVIDER, "model": MODEL, "reasoningEffort": "high"})
}
