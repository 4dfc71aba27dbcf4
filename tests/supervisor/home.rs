//! A model of one home and the agents of its harnesses, which work, log, ask and obey commands. The tests on the real
//! harness show that it is right.

use std::collections::BTreeSet;

use dsh_watch::decode::{self, Detail};
use dsh_watch::domain::command::Command;
use dsh_watch::domain::event::{Body, Event};
use dsh_watch::domain::link::{Extent, HostEvent};
use dsh_watch::domain::link_error::RpcError;
use dsh_watch::domain::request::Request;
use dsh_watch::domain::{Listing, Millis, SessionId};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::clock::Clock;
use crate::harness::Harness;
use crate::phone::SECRET;
use crate::tasks::is_task;

pub const MODEL: &str = "night-model";
/// Uncached input of a runaway's step. The second in a row must be the last.
pub const RESEND: u64 = 360_000;
/// What a crash may take off the end of a log.
const UNFLUSHED: [&str; 4] = ["step/start", "assistant/message", "tool/call", "tool/result"];

#[derive(Clone, Copy, Default)]
pub struct Work {
    pub is_runaway: bool,
    pub steps: u32,
}

#[derive(Clone, PartialEq)]
enum Doing {
    Nothing,
    /// It has claimed these messages, and the plugin's hook has not returned.
    AskingPlugin(Vec<Value>),
    Requesting {
        since: Millis,
        until: Millis,
    },
    Calling {
        call: String,
        until: Millis,
    },
    AskingPerson {
        call: String,
    },
}

pub struct Logged {
    pub event: Event,
    pub json: String,
    /// On the steady clock.
    pub at: Millis,
    /// The date that it gave its file.
    pub written: Millis,
    kind: &'static str,
    /// Uncached, cached and output tokens.
    pub tokens: [u64; 3],
}

pub struct Agent {
    pub listing: Listing,
    pub root: SessionId,
    /// The one that last loaded it.
    pub harness: usize,
    pub log: Vec<Logged>,
    pub turn: u32,
    pub turn_began: Millis,
    /// How often a crash has cut the log, and to what length.
    pub cuts: Vec<usize>,
    step: u32,
    inbox: Vec<Value>,
    doing: Doing,
    work: Work,
    created: Millis,
}

impl Agent {
    pub fn extent(&self, end: usize) -> Extent {
        Extent { seqs: 0..end as _, created: self.created }
    }

    /// The date of its log's file.
    pub fn written(&self) -> Millis {
        self.log.last().map_or(self.created, |last| last.written)
    }

    pub fn is_asking_plugin(&self) -> bool {
        matches!(self.doing, Doing::AskingPlugin(_))
    }
}

pub struct Waiting {
    pub request: Request,
    pub json: Value,
    pub since: Millis,
}

/// What the plugin and the invariants are told, in order.
pub enum Happening {
    Logged { agent: usize, at: usize },
    BeforeStep(usize),
    StepBegan(usize),
    TurnEnded { agent: usize, kind: &'static str },
    Billed { agent: usize, is_resend: bool, requested_at: Millis, tokens: [u64; 3] },
    RequestOpened(String),
    RequestClosed { agent: usize, id: String },
}

pub struct Home {
    pub harnesses: Vec<Harness>,
    pub agents: Vec<Agent>,
    pub waiting: Vec<Waiting>,
    pub happenings: Vec<Happening>,
    /// Until then each request fails with a server's error.
    pub provider_down_until: Millis,
    pub clock: Clock,
    taken_request_ids: BTreeSet<(usize, String)>,
    serial: u64,
    rng: Rng,
}

impl Home {
    pub fn new(rng: Rng, clock: Clock) -> Self {
        let (harnesses, agents, waiting, happenings, taken_request_ids) = Default::default();
        Self {
            harnesses,
            agents,
            waiting,
            happenings,
            provider_down_until: 0,
            clock,
            taken_request_ids,
            serial: 0,
            rng,
        }
    }

    pub fn index(&self, id: &SessionId) -> usize {
        self.agents.iter().position(|agent| agent.listing.id == *id).unwrap()
    }

    pub fn agent(&self, id: &SessionId) -> &Agent {
        &self.agents[self.index(id)]
    }

    pub fn members<'a>(&'a self, root: &'a SessionId) -> impl Iterator<Item = &'a Agent> {
        self.agents.iter().filter(move |agent| agent.root == *root)
    }

    pub fn is_running(&self, root: &SessionId) -> bool {
        self.members(root).any(|agent| agent.listing.running)
    }

    /// A harness lists the sessions of the others in its home too, as if nobody had them loaded.
    pub fn listings(&self, harness: usize) -> Vec<Listing> {
        let listing = |agent: &Agent| match agent.harness == harness {
            true => agent.listing.clone(),
            false => Listing { loaded: false, running: false, ..agent.listing.clone() },
        };
        self.agents.iter().map(listing).collect()
    }

    /// A harness that reads another one's log takes its open turn for one that crashed.
    pub fn events_seen_from(&self, harness: usize, agent: usize) -> Vec<Event> {
        let agent = &self.agents[agent];
        let mut events = Vec::from_iter(agent.log.iter().map(|logged| logged.event.clone()));
        if let Some(last) = events.last().filter(|_| agent.harness != harness && agent.listing.running) {
            let data = json!({"turn": agent.turn, "reason": {"kind": "interrupted"}});
            events.push(decode::event(&line("turn/end", events.len(), last.time, &data), Detail::Lean).unwrap());
        }
        events
    }

    pub fn roots(&self) -> Vec<SessionId> {
        self.agents.iter().filter(|agent| agent.listing.parent.is_none()).map(|agent| agent.root.clone()).collect()
    }

    pub fn create(&mut self, harness: usize, parent: Option<SessionId>) -> usize {
        let id = SessionId::from(self.name(if parent.is_some() { "child" } else { "run" }).as_str());
        self.add(harness, Listing { id, parent, ..Listing::default() })
    }

    pub fn create_named(&mut self, harness: usize, id: SessionId, cwd: String) {
        self.add(harness, Listing { id, cwd, ..Listing::default() });
    }

    pub fn start_task(&mut self, harness: usize, agent: usize, work: Work) {
        self.load(harness, agent);
        self.prompt(agent, work);
    }

    /// A harness has written its log for sure only when it asks the model. Returns the tasks that a crash takes back.
    pub fn lose_unwritten_tasks(&mut self, harness: usize) -> Vec<SessionId> {
        let is_unwritten = |agent: &&mut Agent| {
            agent.harness == harness
                && is_task(&agent.listing.id)
                && agent.turn == 1
                && agent.step == 0
                && agent.listing.running
        };
        let lose = |agent: &mut Agent| {
            (agent.log, agent.turn, agent.doing, agent.listing.running) = (Vec::new(), 0, Doing::Nothing, false);
            agent.cuts.push(0);
            agent.root.clone()
        };
        let lost = Vec::from_iter(self.agents.iter_mut().filter(is_unwritten).map(lose));
        let agents = &self.agents;
        self.happenings
            .retain(|it| !matches!(it, Happening::Logged { agent, .. } if lost.contains(&agents[*agent].root)));
        lost
    }

    fn add(&mut self, harness: usize, listing: Listing) -> usize {
        let root = listing.parent.clone().unwrap_or(listing.id.clone());
        let listing = Listing { loaded: true, prompted_at: self.clock.wall(), ..listing };
        self.harnesses[harness].news.push(HostEvent::Listed(listing.clone()));
        self.agents.push(Agent {
            listing,
            root,
            harness,
            log: Vec::new(),
            turn: 0,
            turn_began: 0,
            cuts: Vec::new(),
            step: 0,
            inbox: Vec::new(),
            doing: Doing::Nothing,
            work: Work::default(),
            created: self.clock.wall(),
        });
        self.agents.len() - 1
    }

    /// A person types into the web page.
    pub fn prompt(&mut self, agent: usize, work: Work) {
        self.agents[agent].work = work;
        self.agents[agent].listing.prompted_at = self.clock.wall();
        let request_id = self.name("browser");
        self.steer(agent, &request_id, "Do the next part");
    }

    pub fn steer(&mut self, agent: usize, request_id: &str, text: &str) {
        if self.taken_request_ids.insert((agent, request_id.to_owned())) {
            let message = self.message(json!({"kind": "user", "rpcId": request_id}), text);
            self.deliver(agent, message);
        }
    }

    /// The plugin's own message, which has no request id.
    pub fn notice(&mut self, agent: usize, text: &str) {
        let message = self.message(json!({"kind": "dsh-watch"}), text);
        self.deliver(agent, message);
    }

    /// Another plugin takes up a turn that did not complete, in a person's name. Returns whether there was one.
    pub fn continue_automatically(&mut self, agent: usize) -> bool {
        let last = self.agents[agent].log.last().map(|logged| &logged.event.body);
        let was_cut_short = matches!(last, Some(Body::TurnEnd(ending)) if !ending.is_completed());
        if was_cut_short {
            let message = self.message(json!({"kind": "user"}), "Continue");
            self.deliver(agent, message);
        }
        was_cut_short
    }

    pub fn execute(&mut self, harness: usize, command: &Command) -> Result<(), RpcError> {
        let is_elsewhere = |id: &SessionId| self.agent(id).harness != harness;
        match command {
            Command::Prompt { to, .. } if is_elsewhere(&to.id) && self.agent(&to.id).listing.loaded => {
                return Err(RpcError::Other("another harness has that session's lock".into()));
            }
            Command::Prompt { to, request_id, text, .. } => {
                self.load(harness, self.index(&to.id));
                self.steer(self.index(&to.id), request_id, text);
            }
            Command::Withdraw { from, .. } if is_elsewhere(from) => {}
            Command::Cancel { agent, .. } if is_elsewhere(&agent.id) => {}
            Command::Withdraw { from, message_id } => drop(self.take(self.index(from), message_id)),
            // The harness ends whichever turn runs.
            Command::Cancel { agent, .. } => self.cancel(self.index(&agent.id), "user", None),
            Command::Settle { request, .. } => return self.settle(request),
            other => panic!("the model has no {other:?}"),
        }
        Ok(())
    }

    pub fn settle(&mut self, id: &str) -> Result<(), RpcError> {
        let waiting = self.waiting.iter().find(|waiting| waiting.request.id == id).ok_or(RpcError::Down)?;
        let agent = self.index(&waiting.request.agent);
        self.close_request(agent);
        if let Doing::AskingPerson { call } = self.agents[agent].doing.clone() {
            self.end_call(agent, &call);
        }
        Ok(())
    }

    /// It is `by` a `hook` or a `user`. The inbox stays parked, unless the message `wake` is sent again.
    pub fn cancel(&mut self, agent: usize, by: &'static str, wake: Option<&str>) {
        if self.agents[agent].doing != Doing::Nothing {
            self.end_turn(agent, by);
        }
        if let Some(message) = wake.and_then(|id| self.take(agent, id)) {
            self.deliver(agent, message);
        }
    }

    /// The plugin lets the step go, with the message `take` and without the message `drop`.
    pub fn go(&mut self, agent: usize, take: Option<&str>, drop: Option<&str>) {
        let Doing::AskingPlugin(mut claimed) = self.agents[agent].doing.clone() else { return };
        claimed.retain(|message| message["id"].as_str() != drop);
        claimed.extend(take.and_then(|id| self.take(agent, id)));
        self.start_step(agent, claimed);
    }

    pub fn take(&mut self, agent: usize, id: &str) -> Option<Value> {
        let at = self.agents[agent].inbox.iter().position(|message| message["id"] == id)?;
        let splice =
            json!({"target": "next-step", "start": at, "removedCount": 1, "inserted": [], "outcome": "canceled"});
        self.emit(agent, "agent/inbox/spliced", splice);
        Some(self.agents[agent].inbox.remove(at))
    }

    /// Each running agent of the harness loses the end of its log, and its turn.
    pub fn crash(&mut self, harness: usize) {
        for agent in self.running_in(harness) {
            let Agent { log, cuts, .. } = &mut self.agents[agent];
            for _ in 0..self.rng.usize(0..3) {
                if log.pop_if(|logged| UNFLUSHED.contains(&logged.kind)).is_some() {
                    cuts.push(log.len());
                }
            }
            self.end_turn(agent, "interrupted");
        }
        self.unload_all(harness);
    }

    /// The harness ends in good order.
    pub fn shut_down(&mut self, harness: usize) {
        self.running_in(harness).into_iter().for_each(|agent| self.end_turn(agent, "user"));
        self.unload_all(harness);
    }

    fn running_in(&self, harness: usize) -> Vec<usize> {
        let is_meant = |at: &usize| self.agents[*at].harness == harness && self.agents[*at].listing.running;
        (0..self.agents.len()).filter(is_meant).collect()
    }

    fn unload_all(&mut self, harness: usize) {
        self.agents.iter_mut().filter(|agent| agent.harness == harness).for_each(|agent| agent.listing.loaded = false);
    }

    fn load(&mut self, harness: usize, agent: usize) {
        if !std::mem::replace(&mut self.agents[agent].listing.loaded, true) {
            let root = self.agents[agent].root.clone();
            for member in self.agents.iter_mut().filter(|member| member.root == root) {
                member.harness = harness;
                self.harnesses[harness].news.push(HostEvent::Listed(member.listing.clone()));
            }
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        let until = |agent: &Agent| match agent.doing {
            Doing::Requesting { until, .. } | Doing::Calling { until, .. } => Some(until),
            _ => None,
        };
        self.agents.iter().filter_map(until).min()
    }

    pub fn advance(&mut self) {
        for agent in 0..self.agents.len() {
            match &self.agents[agent].doing {
                Doing::Requesting { since, until } if *until <= self.clock.now => self.reply(agent, *since),
                Doing::Calling { call, until } if *until <= self.clock.now => self.end_call(agent, &call.clone()),
                _ => {}
            }
        }
    }

    fn deliver(&mut self, agent: usize, message: Value) {
        self.load(self.agents[agent].harness, agent);
        self.insert(agent, message);
        if self.agents[agent].doing == Doing::Nothing {
            let idle = &mut self.agents[agent];
            idle.turn += 1;
            idle.step = 0;
            idle.turn_began = self.clock.now;
            let turn = idle.turn;
            self.set_running(agent, true);
            self.emit(agent, "turn/start", json!({"turn": turn}));
            self.before_step(agent);
        }
    }

    fn insert(&mut self, agent: usize, message: Value) {
        let start = self.agents[agent].inbox.len();
        self.emit(agent, "agent/inbox/spliced", json!({"target": "next-step", "start": start, "inserted": [message]}));
        self.agents[agent].inbox.push(message);
    }

    fn before_step(&mut self, agent: usize) {
        let claimed = std::mem::take(&mut self.agents[agent].inbox);
        if !claimed.is_empty() {
            let splice = json!({"target": "next-step", "start": 0, "removedCount": claimed.len(), "inserted": []});
            self.emit(agent, "agent/inbox/spliced", splice);
        }
        if self.harnesses[self.agents[agent].harness].has_plugin {
            self.agents[agent].doing = Doing::AskingPlugin(claimed);
            self.happenings.push(Happening::BeforeStep(agent));
        } else {
            self.start_step(agent, claimed);
        }
    }

    fn start_step(&mut self, agent: usize, claimed: Vec<Value>) {
        self.agents[agent].step += 1;
        self.happenings.push(Happening::StepBegan(agent));
        self.emit_in_step(agent, "step/start", json!({}));
        claimed.into_iter().for_each(|message| self.emit(agent, "user/message", message));
        self.agents[agent].doing =
            Doing::Requesting { since: self.clock.now, until: self.clock.now + self.rng.i64(1_000..2_500) };
    }

    fn reply(&mut self, agent: usize, requested_at: Millis) {
        if self.clock.now < self.provider_down_until {
            return self.end_turn(agent, "error");
        }
        let Agent { work, inbox, .. } = &mut self.agents[agent];
        let is_resend = work.is_runaway && work.steps > 0;
        work.steps = work.steps.saturating_sub(1);
        let goes_on = work.steps > 0 || !inbox.is_empty();
        let tokens = match is_resend {
            true => [RESEND, 0, self.rng.u64(1..500)],
            false => [self.rng.u64(1..3_000), self.rng.u64(20_000..40_000), self.rng.u64(1..500)],
        };
        let content = if goes_on { json!([{"type": "tool-call"}]) } else { json!([{"type": "text", "text": "Done."}]) };
        let message = json!({"content": content, "source": {"kind": "model", "provider": "p", "model": MODEL}});
        let usage = json!({"inputTokens": tokens[0], "cacheReadTokens": tokens[1], "outputTokens": tokens[2]});
        self.emit_in_step(agent, "assistant/message", json!({"message": message, "usage": usage}));
        self.agents[agent].log.last_mut().unwrap().tokens = tokens;
        self.happenings.push(Happening::Billed { agent, is_resend, requested_at, tokens });
        if goes_on { self.call(agent) } else { self.end_turn(agent, "completed") }
    }

    fn call(&mut self, agent: usize) {
        let (call, is_root) = (self.name("call"), self.agents[agent].listing.parent.is_none());
        let choice = if is_root { self.rng.u32(0..20) } else { u32::MAX };
        let questions = json!({"questions": [{"id": "q", "question": format!("Is {call}. right? password={SECRET}")}]});
        let (tool, arguments) = match choice {
            0 => ("ask_user_question", questions.clone()),
            _ => ("bash", json!({"command": format!("run {call}. --token {SECRET}")})),
        };
        self.emit_in_step(
            agent,
            "tool/call",
            json!({"callId": call, "name": tool, "arguments": arguments.to_string()}),
        );
        self.agents[agent].doing = Doing::Calling { call: call.clone(), until: self.clock.now + self.rng.i64(50..600) };
        match choice {
            0 => self.open_request(agent, call, questions),
            1 => {
                self.emit(agent, "approval/asked", json!({"callId": call}));
                self.open_request(
                    agent,
                    call.clone(),
                    json!({"callId": call, "toolName": "bash", "reason": "It writes"}),
                );
            }
            2 => self.spawn(agent),
            _ => {}
        }
    }

    fn spawn(&mut self, parent: usize) {
        let child = self.create(self.agents[parent].harness, Some(self.agents[parent].root.clone()));
        self.agents[child].work = Work { steps: self.rng.u32(2..8), ..self.agents[parent].work };
        self.emit(parent, "subagent/catalog", json!({"childId": self.agents[child].listing.id, "label": "helper"}));
        let task = self.message(json!({"kind": "user"}), "Your task");
        self.deliver(child, task);
    }

    fn open_request(&mut self, agent: usize, call: String, json: Value) {
        let request = decode::request(&call, self.agents[agent].listing.id.clone(), &json);
        self.harnesses[self.agents[agent].harness].news.push(HostEvent::RequestOpened(request.clone()));
        self.happenings.push(Happening::RequestOpened(call.clone()));
        self.waiting.push(Waiting { request, json, since: self.clock.now });
        self.agents[agent].doing = Doing::AskingPerson { call };
    }

    fn close_request(&mut self, agent: usize) {
        let owner = &self.agents[agent].listing.id;
        for Waiting { request, .. } in self.waiting.extract_if(.., |waiting| waiting.request.agent == *owner) {
            self.harnesses[self.agents[agent].harness].news.push(HostEvent::RequestClosed(request.id.clone()));
            self.happenings.push(Happening::RequestClosed { agent, id: request.id });
        }
    }

    fn end_call(&mut self, agent: usize, call: &str) {
        let message = json!({"toolCallId": call, "isError": false, "content": [{"type": "text", "text": call}]});
        self.emit_in_step(agent, "tool/result", json!({"message": message}));
        self.before_step(agent);
    }

    fn end_turn(&mut self, agent: usize, kind: &'static str) {
        if let Doing::AskingPlugin(claimed) = std::mem::replace(&mut self.agents[agent].doing, Doing::Nothing) {
            claimed.into_iter().for_each(|message| self.insert(agent, message));
        }
        self.close_request(agent);
        self.happenings.push(Happening::TurnEnded { agent, kind });
        let reason = match kind {
            "error" => {
                json!({"kind": kind, "error": {"code": "SERVER", "message": format!("Service Unavailable for sk-{SECRET}")}})
            }
            "hook" | "user" => json!({"kind": "aborted", "reason": {"kind": kind}}),
            _ => json!({"kind": kind}),
        };
        self.emit(agent, "turn/end", json!({"turn": self.agents[agent].turn, "reason": reason}));
        self.set_running(agent, false);
    }

    fn set_running(&mut self, agent: usize, running: bool) {
        let Agent { listing, harness, .. } = &mut self.agents[agent];
        listing.running = running;
        self.harnesses[*harness].news.push(HostEvent::Running(listing.id.clone(), running));
    }

    fn emit_in_step(&mut self, agent: usize, kind: &'static str, mut data: Value) {
        data["turn"] = self.agents[agent].turn.into();
        data["step"] = self.agents[agent].step.into();
        self.emit(agent, kind, data);
    }

    fn emit(&mut self, agent: usize, kind: &'static str, data: Value) {
        let log = &mut self.agents[agent].log;
        // What closes a turn after a crash is dated by the last event before it.
        let last = log.last().filter(|_| data["reason"]["kind"] == "interrupted");
        let json = line(kind, log.len(), last.map_or(self.clock.wall(), |last| last.event.time), &data);
        self.happenings.push(Happening::Logged { agent, at: log.len() });
        log.push(Logged {
            event: decode::event(&json, Detail::Lean).unwrap(),
            json,
            at: self.clock.now,
            written: self.clock.wall(),
            kind,
            tokens: [0; 3],
        });
    }

    fn message(&mut self, source: Value, text: &str) -> Value {
        json!({"id": self.name("message"), "role": "user", "source": source, "content": [{"type": "text", "text": text}]})
    }

    fn name(&mut self, kind: &str) -> String {
        self.serial += 1;
        format!("{kind}-{}", self.serial)
    }
}

fn line(kind: &str, seq: usize, time: Millis, data: &Value) -> String {
    format!(r#"{{"type":"{kind}","seq":{seq},"time":{time},"data":{data}}}"#)
}
