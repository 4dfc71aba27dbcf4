//! Writes a run as the harness logs it, and collects what the engine makes of it.

use std::collections::HashMap;
use std::sync::Arc;

use dsh_watch::config::Config;
use dsh_watch::decode::{self, Detail};
use dsh_watch::domain::command::Command;
use dsh_watch::domain::event::Event;
use dsh_watch::domain::money::Money;
use dsh_watch::domain::request::{Ask, Request};
use dsh_watch::domain::result::RunResult;
use dsh_watch::domain::signal::Mark;
use dsh_watch::domain::{Millis, Seq, SessionId};
use dsh_watch::engine::{Effects, Engine, Phase, Policy, Release, Resumer};
use dsh_watch::guards::Finding;
use dsh_watch::guards::Settings;
use dsh_watch::guards::entry::{Action, Entry};

use dsh_watch::follow::run::{History, Run};
use serde_json::{Value, json};

pub const ROOT: &str = "session-0737e2f5";
/// Friday 2026-12-25 02:00 UTC, a peak hour.
pub const START: Millis = 1_798_164_000_000;
pub const FAILED: &str = "no\n[exit code: 1]";

/// Uncached and cached input.
pub type Tokens = (u64, u64);
pub const WARM: Tokens = (1_000, 30_000);
pub const COLD: Tokens = (360_000, 0);

#[derive(Default)]
struct Place {
    seq: Seq,
    turn: u32,
    step: u32,
    /// A step has started and has no reply yet.
    requesting: bool,
    inbox: Vec<(&'static str, Value)>,
}

pub struct Story {
    pub watched: Run,
    pub now: Millis,
    pub phase: Phase,
    pub provider: &'static str,
    pub model: &'static str,
    /// The provider reports a cache miss as a write.
    pub writes_cache: bool,
    pub log: Vec<(SessionId, Event)>,
    pub commands: Vec<Command>,
    pub marks: Vec<Mark>,
    pub wake_at: Option<Millis>,
    agent: SessionId,
    places: HashMap<SessionId, Place>,
}

pub fn policy(settings: Settings) -> Arc<Policy> {
    Arc::new(Policy::new(settings, Config::default().prices))
}

pub fn person() -> Value {
    json!({"kind": "user", "rpcId": "from-a-browser"})
}

pub fn bash(command: impl ToString) -> (&'static str, Value) {
    ("bash", json!({"command": command.to_string()}))
}

pub fn toggle_armed(engine: &mut Engine, now: Millis) -> Effects {
    let decision = engine.decision(if engine.is_disarmed() { Action::Armed } else { Action::Disarmed }, now);
    decide(engine, decision, now)
}

pub fn release(engine: &mut Engine, now: Millis) -> Effects {
    release_with(engine, None, now)
}

pub fn release_with(engine: &mut Engine, amount: Option<Money>, now: Millis) -> Effects {
    match engine.release(amount, now) {
        Some(Release::Entry(decision)) => decide(engine, decision, now),
        Some(Release::Message(command)) => Effects { commands: vec![command], ..Effects::default() },
        None => Effects::default(),
    }
}

fn decide(engine: &mut Engine, decision: Entry, now: Millis) -> Effects {
    let mut effects = engine.adopt(&decision, now);
    effects.entries.insert(0, decision);
    effects
}

impl Story {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    /// A person has prompted, and the first step waits for its reply.
    pub fn with(change: impl FnOnce(&mut Settings)) -> Self {
        Self::named(ROOT, change)
    }

    pub fn named(root: &str, change: impl FnOnce(&mut Settings)) -> Self {
        let mut settings = Settings::default();
        change(&mut settings);
        let mut watched = Run::new(root.into(), policy(settings), true);
        watched.engine.set_enforcing(true);
        watched.engine.set_resumer(Resumer::Enforcer { stagger_pct: 0 });
        watched.history = History::Whole;
        let (log, commands, marks, places, wake_at) = Default::default();
        let (now, phase, model, agent) = (START, Phase::Live, "deepseek-flash", root.into());
        let (provider, writes_cache) = ("deepseek-official", false);
        let mut story =
            Self { watched, now, phase, provider, model, writes_cache, log, commands, marks, wake_at, agent, places };
        story.prompt("Move invoices to the new tax table");
        story
    }

    fn place(&mut self) -> &mut Place {
        self.places.entry(self.agent.clone()).or_default()
    }

    pub fn emit(&mut self, kind: &str, data: Value) -> &mut Self {
        self.place().seq += 1;
        let seq = self.place().seq;
        self.emit_at(seq, kind, data)
    }

    pub fn emit_at(&mut self, seq: Seq, kind: &str, data: Value) -> &mut Self {
        self.now += 1;
        let json = json!({"type": kind, "seq": seq, "time": self.now, "data": data}).to_string();
        let event = decode::event(&json, Detail::Lean).unwrap();
        let effects = self.watched.observe(&self.agent, &event, self.phase);
        self.log.push((self.agent.clone(), event));
        self.collect(effects).wait(0)
    }

    fn in_step(&mut self, kind: &str, mut data: Value) -> &mut Self {
        (data["turn"], data["step"]) = (self.place().turn.into(), self.place().step.into());
        self.emit(kind, data)
    }

    fn collect(&mut self, effects: Effects) -> &mut Self {
        effects.entries.into_iter().for_each(|entry| self.watched.keep(entry));
        self.commands.extend(effects.commands);
        self.marks.extend(effects.marks);
        self.wake_at = effects.wake_at;
        self
    }

    /// Does something to the engine, as the operator or the runtime would.
    pub fn act(&mut self, action: impl FnOnce(&mut Engine, Millis) -> Effects) -> &mut Self {
        let effects = action(&mut self.watched.engine, self.now);
        self.collect(effects).wait(0)
    }

    pub fn wait(&mut self, millis: Millis) -> &mut Self {
        self.now += millis;
        let effects = self.watched.engine.poll(self.now);
        self.collect(effects)
    }

    /// The events that follow are this agent's.
    pub fn on(&mut self, agent: &str) -> &mut Self {
        self.agent = agent.into();
        self
    }

    /// Starts a sub-agent and goes on as it.
    pub fn spawn(&mut self, child: &str) -> &mut Self {
        self.emit("subagent/catalog", json!({"childId": child, "label": child}));
        self.on(child).wake(json!({"kind": "user"}), "your task")
    }

    pub fn send(&mut self, lane: &'static str, source: Value, text: &str) -> &mut Self {
        let id = format!("m{}", self.log.len());
        let message = json!({"id": id, "role": "user", "source": source, "content": [{"type": "text", "text": text}]});
        let start = self.place().inbox.iter().filter(|(its, _)| *its == lane).count();
        self.place().inbox.push((lane, message.clone()));
        self.emit("agent/inbox/spliced", json!({"target": lane, "start": start, "inserted": [message]}))
    }

    pub fn steer(&mut self, text: &str) -> &mut Self {
        self.send("next-step", person(), text)
    }

    /// A message that starts a turn.
    pub fn wake(&mut self, source: Value, text: &str) -> &mut Self {
        self.send("next-turn", source, text).begin_turn()
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.wake(person(), text)
    }

    pub fn begin_turn(&mut self) -> &mut Self {
        let place = self.place();
        (place.turn, place.step) = (place.turn + 1, 0);
        let turn = place.turn;
        self.emit("turn/start", json!({"turn": turn})).begin_step()
    }

    fn begin_step(&mut self) -> &mut Self {
        let place = self.place();
        let is_first = place.step == 0;
        let claimed: Vec<_> = place.inbox.extract_if(.., |(lane, _)| is_first || *lane == "next-step").collect();
        (place.step, place.requesting) = (place.step + 1, true);
        for (lane, _) in &claimed {
            self.emit("agent/inbox/spliced", json!({"target": lane, "start": 0, "removedCount": 1, "inserted": []}));
        }
        self.in_step("step/start", json!({}));
        for (_, message) in claimed {
            self.emit("user/message", message);
        }
        self
    }

    pub fn end(&mut self, kind: &str) -> &mut Self {
        let turn = self.place().turn;
        self.emit("turn/end", json!({"turn": turn, "reason": {"kind": kind}}))
    }

    /// The turn dies of the provider's error.
    pub fn fail(&mut self, code: &str) -> &mut Self {
        self.fail_with(json!({"code": code, "message": "It said no"}))
    }

    pub fn fail_with(&mut self, error: Value) -> &mut Self {
        let turn = self.place().turn;
        self.in_step("step/end", json!({}));
        self.emit("turn/end", json!({"turn": turn, "reason": {"kind": "error", "error": error}}))
    }

    /// The engine's last message reaches the harness, and starts a turn.
    pub fn deliver(&mut self) -> &mut Self {
        let (request_id, text) = self.prompts().pop().unwrap();
        self.wake(json!({"kind": "user", "rpcId": request_id}), &text)
    }

    pub fn goal(&mut self, phase: &str, blocked_by: &str) -> &mut Self {
        let mut goal = json!({"id": "g", "revision": 2, "objective": "Ship it", "phase": phase, "maxGoalRounds": 3});
        goal["blockedReason"] = json!({"code": blocked_by, "message": "The archive is read-only"});
        self.emit("goal/change", json!({"goal": goal}))
    }

    pub fn todos(&mut self, done: usize, all: usize) -> &mut Self {
        let todo = |n| json!({"content": format!("Copy part {}", n + 1), "status": if n < done { "completed" } else { "pending" }});
        let todos = json!({"todos": Vec::from_iter((0..all).map(todo))});
        self.run(("todo_write", todos.clone()), "Updated").emit("todo/write", todos)
    }

    pub fn reply(&mut self, text: &str, (uncached, cached): Tokens, asks_for_calls: bool) -> &mut Self {
        if !self.place().requesting {
            self.begin_step();
        }
        self.place().requesting = false;
        let mut content = vec![json!({"type": "text", "text": text})];
        content.extend(asks_for_calls.then(|| json!({"type": "tool-call"})));
        let source = json!({"kind": "model", "provider": self.provider, "model": self.model});
        let (missed, written) = if self.writes_cache { (0, uncached) } else { (uncached, 0) };
        let output = if uncached + cached == 0 { 0 } else { 50 };
        let usage = json!({"inputTokens": missed, "cacheReadTokens": cached, "cacheWriteTokens": written, "outputTokens": output});
        self.in_step("assistant/message", json!({"message": {"content": content, "source": source}, "usage": usage}))
    }

    /// The model ends the turn by itself.
    pub fn finish(&mut self, tokens: Tokens) -> &mut Self {
        self.reply("Done.", tokens, false).end("completed")
    }

    /// Returns the call's id.
    pub fn call(&mut self, (tool, arguments): (&str, Value)) -> String {
        let id = format!("call_{}", self.log.len());
        self.in_step("tool/call", json!({"callId": id, "name": tool, "arguments": arguments.to_string()}));
        id
    }

    pub fn result(&mut self, id: &str, text: &str) -> &mut Self {
        let message = json!({"toolCallId": id, "isError": false, "content": [{"type": "text", "text": text}]});
        self.in_step("tool/result", json!({"message": message}))
    }

    /// A cheap step with this call.
    pub fn run(&mut self, call: (&str, Value), result: &str) -> &mut Self {
        self.run_for(0, call, result)
    }

    /// The same, with a call that takes this long.
    pub fn run_for(&mut self, millis: Millis, call: (&str, Value), result: &str) -> &mut Self {
        let id = self.reply("", WARM, true).call(call);
        self.wait(millis).result(&id, result)
    }

    /// A cheap step whose call the tool refuses.
    pub fn refuse(&mut self, call: (&str, Value), code: &str, text: &str) -> &mut Self {
        let id = self.reply("", WARM, true).call(call);
        let message = json!({"toolCallId": id, "isError": true, "content": [{"type": "text", "text": text}]});
        self.in_step("tool/result", json!({"message": message, "error": {"code": code}}))
    }

    /// A step of this size, with a call that repeats nothing.
    pub fn spend(&mut self, tokens: Tokens) -> &mut Self {
        let call = bash(format!("step {}", self.log.len()));
        let id = self.reply("", tokens, true).call(call);
        self.result(&id, "ok")
    }

    /// Plays steps 1 to `most`. Returns the one in which the engine asked for a cancel.
    pub fn until_cancel(&mut self, most: u64, mut step: impl FnMut(&mut Self, u64) -> &mut Self) -> Option<u64> {
        let before = self.cancels().len();
        (1..=most).find(|n| step(self, *n).cancels().len() > before)
    }

    /// Opens the request `id` the way a new link or a new request does.
    pub fn open(&mut self, id: &str, call_id: Option<String>, ask: Ask, attended: bool) -> &mut Self {
        let request = Request { id: id.into(), agent: self.agent.clone(), call_id, ask };
        self.watched.engine.request_opened(request, self.now, attended);
        self.wait(0)
    }

    /// Logs a question's call. Returns what its request asks.
    pub fn log_question(&mut self) -> Ask {
        let options = json!([{"label": "Half up (Recommended)"}, {"label": "银行家舍入 🏦"}]);
        let list = json!([{"id": "q", "question": "Which rounding rule should invoices use?", "options": options}]);
        self.reply("", WARM, true).call(("ask_user_question", json!({"questions": list})));
        decode::questions(&list)
    }

    pub fn question(&mut self) -> &mut Self {
        let ask = self.log_question();
        self.open("request", None, ask, true)
    }

    pub fn approval(&mut self) -> &mut Self {
        let id = self.reply("", WARM, true).call(bash("rm -rf build"));
        let ask = Ask::Approval { tool: "bash".into(), reason: "It writes outside the workspace".into() };
        self.emit("approval/asked", json!({"callId": id})).open("request", Some(id), ask, true)
    }

    pub fn engine(&self) -> &Engine {
        &self.watched.engine
    }

    pub fn outcome(&self) -> RunResult {
        self.engine().result(true, self.now + 3_000).unwrap()
    }

    pub fn last_seq(&self) -> Seq {
        self.log.last().unwrap().1.seq
    }

    /// The kind of finding that holds the run.
    pub fn held(&self) -> Option<String> {
        self.engine().hold().map(|hold| kind(&hold.finding))
    }

    pub fn warnings(&self) -> Vec<String> {
        let warned = |action: &Action| if let Action::Warned { finding } = action { Some(kind(finding)) } else { None };
        self.watched.entries.iter().filter_map(|entry| warned(&entry.action)).collect()
    }

    pub fn cancels(&self) -> Vec<(&str, u32)> {
        let cancels = self.commands.iter().filter_map(|command| match command {
            Command::Cancel { agent, turn } => Some((agent.id.as_str(), *turn)),
            _ => None,
        });
        cancels.collect()
    }

    /// The request id and the text of each message that the engine sent.
    pub fn prompts(&self) -> Vec<(String, String)> {
        let prompts = self.commands.iter().filter_map(|command| match command {
            Command::Prompt { request_id, text, .. } => Some((request_id.clone(), text.clone())),
            _ => None,
        });
        prompts.collect()
    }
}

fn kind(finding: &Finding) -> String {
    json!(finding)["kind"].as_str().unwrap().to_owned()
}
