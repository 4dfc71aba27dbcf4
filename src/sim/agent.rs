//! The agent loop: turns and steps in the harness's order. It reads no clock, so history can be played at once.

use std::mem;

use serde_json::{Value, json};

use super::inbox::{Lane, Message};
use super::reply::Reply;
use super::script::{Script, Seen, ToolResult, steps};
use super::session::{Session, route};
use super::tool::{Outcome, Tool};
use super::wire::{CONTEXT_WINDOW, Fault, MODEL, Millis, PROVIDER, Stream, millis, new_id, text_content};

const LONGEST_TITLE: usize = 40;

pub struct Agent {
    pub session: Session,
    /// Whether it waits for the plugin's verdict before a step, a call and the end of a turn.
    pub is_hooked: bool,
    /// What it has to ask the plugin, until the plugin takes that.
    pub question: Option<Value>,
    /// `None` in a session that a client has made, until its first prompt.
    script: Option<Box<dyn Script>>,
    phase: Phase,
    attempts: u64,
    unseen_result: Option<ToolResult>,
    /// How the step that is under way ends its turn, if not as completed.
    fault: Option<Value>,
    failed_check: Option<String>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Idle,
    /// With the messages that the step has claimed.
    BeforeStep(Vec<Message>),
    BeforeEnd,
    Replying {
        reply: Reply,
        due: Millis,
    },
    Calling(Tool),
}

impl Agent {
    pub fn new(title: &str, now: Millis) -> Self {
        let (is_hooked, question, script, phase, attempts, unseen_result, fault, failed_check) = Default::default();
        let session = Session::new(title, now);
        Self { session, is_hooked, question, script, phase, attempts, unseen_result, fault, failed_check }
    }

    pub fn set_script(&mut self, script: impl Script) {
        self.script = Some(Box::new(script));
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle)
    }

    pub fn awaits_verdict(&self) -> bool {
        match &self.phase {
            Phase::Calling(tool) => tool.question().is_some(),
            phase => matches!(phase, Phase::BeforeStep(_) | Phase::BeforeEnd),
        }
    }

    /// When `advance` next has work; None while idle or waiting for a person.
    pub fn due(&self) -> Option<Millis> {
        match &self.phase {
            Phase::Idle | Phase::BeforeStep(_) | Phase::BeforeEnd => None,
            Phase::Replying { due, .. } => Some(*due),
            Phase::Calling(tool) => tool.due(),
        }
    }

    /// The `waterfall` frame of the question or approval that it waits on.
    pub fn request(&self) -> Option<&Value> {
        match &self.phase {
            Phase::Calling(tool) => tool.request(),
            _ => None,
        }
    }

    /// Makes one move, if one is due.
    pub fn advance(&mut self, now: Millis) {
        if self.due().is_none_or(|due| due > now) {
            return;
        }
        self.session.now = now;
        match mem::take(&mut self.phase) {
            Phase::Idle | Phase::BeforeStep(_) | Phase::BeforeEnd => {}
            Phase::Replying { mut reply, .. } => match reply.send_more(&mut self.session) {
                Some(pause) => self.phase = Phase::Replying { reply, due: now.saturating_add(pause) },
                None => match reply.commit(&mut self.session) {
                    Some((id, call)) => {
                        let tool = Tool::start(id, call, &mut self.session);
                        self.ask(tool.question().unwrap_or_default(), Phase::Calling(tool));
                    }
                    None => self.end_step(None),
                },
            },
            Phase::Calling(tool) => {
                let result = tool.finish(&mut self.session);
                self.end_step(Some(result));
            }
        }
    }

    pub fn prompt(&mut self, lane: Lane, request_id: &str, text: &str, now: Millis) {
        self.session.now = now;
        if let Some(splice) = self.session.inbox.insert(lane, request_id, text) {
            self.session.record("agent/inbox/spliced", splice);
            if self.is_idle() {
                self.begin_turn();
            }
        }
    }

    /// Steers the agent with a notice from the plugin.
    pub fn notify(&mut self, text: &str, now: Millis) {
        self.prompt(Lane::NextStep, "", text, now);
    }

    pub fn on_verdict(&mut self, verdict: &Value, now: Millis) {
        self.session.now = now;
        if verdict["kind"] == "cancel" {
            self.cancel_for(json!({"kind": "hook", "reason": verdict["reason"]}), now);
            if verdict["wake"].is_string() {
                self.begin_turn();
            }
            return;
        }
        let denial = if verdict["kind"] == "deny" { verdict["reason"].as_str() } else { None };
        match (mem::take(&mut self.phase), denial) {
            (Phase::BeforeStep(mut messages), _) => {
                messages.retain(|message| verdict["drop"] != message.id);
                messages.extend(verdict["take"].as_str().and_then(|id| self.withdraw(id, now).ok()));
                let notices = verdict["notices"].as_array().into_iter().flatten().filter_map(Value::as_str);
                messages.extend(notices.map(|text| Message::new("", text)));
                self.start_step(messages);
            }
            (Phase::Calling(mut tool), _) => {
                tool.admit(denial, &mut self.session);
                self.phase = Phase::Calling(tool);
            }
            (Phase::BeforeEnd, _) if verdict["check"].is_object() => {
                let (command, output) = (&verdict["check"]["command"], self.failed_check.take());
                let ran = json!({"id": new_id(), "command": command, "exit": i32::from(output.is_some()), "output": output.unwrap_or_default()});
                self.ask(json!({"hook": "check", "ran": ran}), Phase::BeforeEnd);
            }
            (Phase::BeforeEnd, Some(words)) => {
                self.phase = Phase::BeforeEnd;
                self.notify(words, now);
                self.begin_step(&[Lane::NextStep]);
            }
            (Phase::BeforeEnd, None) => self.finish_turn(json!({"kind": "completed"})),
            (other, _) => self.phase = other,
        }
    }

    /// Asks the plugin, and stays in `waiting` until its verdict. Without a plugin the agent goes on at once.
    fn ask(&mut self, question: Value, waiting: Phase) {
        self.phase = waiting;
        if self.is_hooked { self.question = Some(question) } else { self.on_verdict(&Value::Null, self.session.now) }
    }

    pub fn withdraw(&mut self, item_id: &str, now: Millis) -> Result<Message, Fault> {
        let gone = || Fault::new("session/queue-item-not-found", "queued item is no longer pending");
        let (message, splice) = self.session.inbox.remove(item_id).ok_or_else(gone)?;
        self.session.now = now;
        self.session.record("agent/inbox/spliced", splice);
        Ok(message)
    }

    pub fn settle(&mut self, outcome: Outcome, now: Millis) {
        self.session.now = now;
        if let Phase::Calling(tool) = &mut self.phase {
            tool.settle(outcome, &mut self.session);
        }
    }

    /// Ends the turn. The inbox stays parked until the next prompt.
    pub fn cancel(&mut self, now: Millis) {
        self.cancel_for(json!({"kind": "user"}), now);
    }

    pub fn cancel_for(&mut self, reason: Value, now: Millis) {
        (self.session.now, self.question) = (now, None);
        let phase = mem::take(&mut self.phase);
        let is_in_step = matches!(phase, Phase::Replying { .. } | Phase::Calling(_));
        match phase {
            Phase::Idle => return,
            Phase::BeforeStep(claimed) => claimed.into_iter().enumerate().for_each(|(at, message)| {
                let splice = self.session.inbox.insert_at(Lane::NextStep, at, message);
                self.session.record("agent/inbox/spliced", splice);
            }),
            Phase::BeforeEnd => {}
            Phase::Replying { reply, .. } => reply.interrupt(&mut self.session),
            Phase::Calling(tool) => self.unseen_result = Some(tool.abort(&mut self.session)),
        }
        if is_in_step {
            self.session.record_in_step("step/end", json!({}), None);
        }
        self.end_turn(json!({"kind": "aborted", "reason": reason}));
        self.session.set_running(false);
    }

    pub fn follow(&mut self, stream: &Stream, max_messages: Option<usize>, wants_chunks: bool) -> Result<(), Fault> {
        let mut state = json!({"revision": self.session.revision});
        if let Phase::Replying { reply, .. } = &self.phase {
            state["activeAttempt"] = reply.active_attempt(&self.session);
        }
        self.session.follow(stream, max_messages, wants_chunks.then_some(state))
    }

    fn begin_turn(&mut self) {
        self.session.turn += 1;
        self.session.step = 0;
        self.session.set_running(true);
        self.session.record("turn/start", json!({"turn": self.session.turn}));
        self.begin_step(&[Lane::NextStep, Lane::NextTurn]);
    }

    fn begin_step(&mut self, lanes: &[Lane]) {
        let session = &mut self.session;
        let mut messages: Vec<Message> = Vec::new();
        for lane in lanes {
            if let Some((claimed, splice)) = session.inbox.claim(*lane) {
                session.record("agent/inbox/spliced", splice);
                messages.extend(claimed);
            }
        }
        self.ask(json!({"hook": "step"}), Phase::BeforeStep(messages));
    }

    fn start_step(&mut self, messages: Vec<Message>) {
        let session = &mut self.session;
        session.step += 1;
        session.record_in_step("step/start", json!({}), None);
        let is_first = self.attempts == 0;
        if is_first {
            record_system_prompt(session);
        }
        for message in &messages {
            session.record("user/message", message.to_json());
            session.note_prompt();
        }
        let last_message = session.log.cursor();
        if is_first {
            record_route(session);
        }

        let delivered = Vec::from_iter(messages.into_iter().map(|message| message.words));
        let task = delivered.first().map_or("", |first| &first.text);
        if session.title.is_empty() {
            session.title = task.chars().take(LONGEST_TITLE).collect();
        }
        let script_for =
            || session.stage.as_ref().map_or_else(|| Box::new(steps([])) as _, |stage| (stage.script_for)(task));
        let script = self.script.get_or_insert_with(script_for);
        let step = script.next_step(Seen { delivered, result: self.unseen_result.take() });
        self.failed_check.clone_from(&step.failed_check);
        let due = session.now.saturating_add(millis(step.delay));
        self.attempts += 1;
        let error = |(code, message)| json!({"kind": "error", "error": {"code": code, "message": message}});
        self.fault = step.fault.clone().map(error);
        self.phase = Phase::Replying { reply: Reply::start(step, self.attempts, session), due };
        if is_first {
            let title = json!({"title": session.title, "messageSeqs": [last_message], "source": {"kind": "fallback"}});
            session.record("session/title", title);
        }
    }

    fn end_step(&mut self, result: Option<ToolResult>) {
        self.session.record_in_step("step/end", json!({}), None);
        self.unseen_result = result;
        // A steer that came during the last reply earns one more step.
        if self.unseen_result.is_some() || self.session.inbox.has(Lane::NextStep) {
            return self.begin_step(&[Lane::NextStep]);
        }
        match self.fault.take() {
            Some(fault) => self.finish_turn(fault),
            None => self.ask(json!({"hook": "check"}), Phase::BeforeEnd),
        }
    }

    fn finish_turn(&mut self, reason: Value) {
        self.end_turn(reason);
        if self.session.inbox.has(Lane::NextTurn) { self.begin_turn() } else { self.session.set_running(false) }
    }

    fn end_turn(&mut self, reason: Value) {
        self.session.record("turn/end", json!({"turn": self.session.turn, "reason": reason}));
    }
}

fn record_system_prompt(session: &mut Session) {
    let content = text_content("You are a simulated coding agent.");
    let message = json!({"role": "system", "content": content, "source": {"kind": "system-prompt"}, "id": new_id()});
    session.record_in_step("system/message", json!({"message": message}), None);
}

fn record_route(session: &mut Session) {
    session.record("request/header", json!({"header": {"config": route(), "tools": []}, "reason": "initial"}));
    let context = json!({
        "provider": PROVIDER, "model": MODEL, "contextWindow": CONTEXT_WINDOW, "systemPromptUpdate": "in-history",
    });
    session.record("request/context", context);
}
