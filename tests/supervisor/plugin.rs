//! A model of the plugin, which speaks its protocol with the real judge.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::domain::{Millis, SessionId};
use dsh_watch::protocol::{FromJudge, JudgeState, PROTOCOL, PluginState, Rules, ToJudge};
use dsh_watch::supervisor::judge::pipe::{Outgoing, Verdict};
use dsh_watch::supervisor::judge::{Input, Judge, Output, Setup};
use serde_json::{Value, json};

use crate::harness::{Happening, Harness, Waiting};
use crate::ledger::{Ledger, Maker};
use crate::machine::Machine;

/// All that the plugin and its judge reach.
pub struct Server<'a> {
    pub harness: &'a mut Harness,
    pub machine: &'a mut Machine,
    pub ledger: &'a mut Ledger,
}

struct Ask {
    agent: usize,
    is_paused: bool,
}

#[derive(Default)]
pub struct Plugin {
    /// When the next judge starts, while there is none.
    pub restarts_at: Millis,
    /// By console, what it has not read yet.
    pub lines: BTreeMap<u64, Vec<FromJudge>>,
    rules: Rules,
    judge: Option<Judge>,
    /// By agent, how much of its log the judge has been told.
    told: BTreeMap<usize, usize>,
    known: BTreeSet<SessionId>,
    guarded: BTreeSet<SessionId>,
    asks: BTreeMap<u64, Ask>,
    unsent: Vec<String>,
    serial: u64,
}

impl Plugin {
    pub fn new(rules: Rules) -> Self {
        Self { rules, ..Self::default() }
    }

    pub fn state(&self) -> PluginState {
        let (judge, trouble) = if self.judge.is_some() { (JudgeState::Up, "") } else { (JudgeState::Away, "it died") };
        let (version, pid, lacks) = Default::default();
        PluginState { protocol: PROTOCOL, judge, trouble: trouble.into(), version, pid, lacks, websocket: true }
    }

    pub fn is_judge_away(&self) -> bool {
        self.judge.is_none()
    }

    pub fn is_pausing(&self, agent: usize) -> bool {
        self.asks.values().any(|ask| ask.agent == agent && ask.is_paused)
    }

    pub fn deadline(&self, now: Millis) -> Millis {
        self.judge.as_ref().map_or(self.restarts_at, |judge| now + judge.time_to_tick(now))
    }

    pub fn kill_judge(&mut self, until: Millis) {
        self.judge = None;
        self.restarts_at = until;
        self.told.clear();
        self.known.clear();
        self.unsent.clear();
        self.tell_state();
    }

    pub fn open_line(&mut self) -> u64 {
        self.serial += 1;
        self.lines.insert(self.serial, vec![FromJudge::State(self.state())]);
        self.serial
    }

    pub fn close_line(&mut self, console: u64) {
        self.lines.remove(&console);
        self.send(json!({"type": "console-closed", "id": console}));
    }

    pub fn receive(&mut self, console: u64, message: &ToJudge) {
        if self.lines.contains_key(&console) {
            self.send(json!({"type": "console", "id": console, "message": message}));
        }
    }

    pub fn hear(&mut self, happening: &Happening, harness: &Harness) {
        match happening {
            Happening::Logged { agent, at } => {
                self.open(*agent, harness);
                // The run's past may have included it.
                if self.told.get(agent).is_none_or(|told| told <= at) {
                    self.tell_event("event", *agent, *at, harness);
                }
            }
            Happening::BeforeStep(agent) if harness.agents[*agent].is_asking_plugin() => {
                self.serial += 1;
                self.asks.insert(self.serial, Ask { agent: *agent, is_paused: false });
                self.put(self.serial, harness);
            }
            Happening::TurnEnded(agent) => {
                for (id, _) in self.asks.extract_if(.., |_, ask| ask.agent == *agent).collect::<Vec<_>>() {
                    self.send(json!({"type": "withdraw", "root": harness.agents[*agent].root, "id": id}));
                }
            }
            Happening::RequestOpened(id) => {
                let opened = harness.waiting.iter().filter(|waiting| waiting.request.id == *id);
                opened.for_each(|waiting| self.tell_request(waiting, harness));
            }
            Happening::RequestClosed { agent, id } => {
                self.send(json!({"type": "request-closed", "root": harness.agents[*agent].root, "id": id}));
            }
            Happening::BeforeStep(_) | Happening::Billed { .. } => {}
        }
    }

    /// Lets the judge read what was sent to it, and obeys it.
    pub fn advance(&mut self, server: &mut Server) {
        let now = server.harness.now;
        if self.judge.is_none() && now >= self.restarts_at {
            self.judge = Some(Judge::new(Setup { rules: self.rules.clone(), home: 1, ..Setup::default() }));
            self.pass(Input::Spent(server.machine.spending.clone()), server);
            self.send(json!({"type": "hello", "protocol": PROTOCOL}));
            self.asks.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.put(id, server.harness));
            server.harness.waiting.iter().for_each(|waiting| self.tell_request(waiting, server.harness));
            self.tell_state();
        }
        for line in std::mem::take(&mut self.unsent) {
            self.pass(Input::Line(&line), server);
        }
        if self.deadline(now) <= now {
            self.pass(Input::Tick, server);
        }
    }

    fn pass(&mut self, input: Input, server: &mut Server) {
        let now = server.harness.now;
        let Some(mut judge) = self.judge.take() else { return };
        judge.handle(input, now);
        while let Some(output) = judge.poll_output() {
            match output {
                Output::ReadJournal(root) => judge.handle(Input::Journal(server.machine.journal(&root).to_vec()), now),
                Output::Append(root, entry) => {
                    let outcome = server.machine.append(&root, &entry, now);
                    server.ledger.on_entry(Maker::Judge, &root, &entry, outcome.is_ok());
                    judge.handle(Input::Appended(root, outcome), now);
                }
                Output::Send(message) => self.obey(message, server),
                Output::Spent(record) => server.machine.spending.push(record),
                Output::Warn(_) | Output::Roster(_) | Output::Wake(_) | Output::Address(_) => {}
            }
        }
        self.judge = Some(judge);
    }

    fn obey(&mut self, message: Outgoing, Server { harness, ledger, .. }: &mut Server) {
        let ask_id = |id: &Value| id.as_u64().unwrap();
        match message {
            Outgoing::Verdict { id, verdict: Verdict { kind, take, drop, wake, .. } } => {
                let Some(Ask { agent, .. }) = self.asks.remove(&ask_id(&id)) else { return };
                match kind {
                    "go" => harness.go(agent, take.as_deref(), drop.as_deref()),
                    _ => harness.cancel(agent, wake.as_deref()),
                }
            }
            Outgoing::Paused { id, queued: false } => {
                self.asks.get_mut(&ask_id(&id)).into_iter().for_each(|ask| ask.is_paused = true)
            }
            Outgoing::Cancel { agent, .. } => harness.cancel(harness.index(&agent), None),
            Outgoing::Steer { agent, text } => {
                ledger.on_resume(Maker::Judge, &agent, harness);
                harness.notice(harness.index(&agent), &text);
            }
            Outgoing::Remove { agent, message } => drop(harness.take(harness.index(&agent), &message)),
            Outgoing::Expire { id, .. } => {
                ledger.on_expiry(&id, harness);
                let _ = harness.settle(&id);
            }
            Outgoing::Console { id, message } => {
                self.lines.get_mut(&id).into_iter().for_each(|line| line.push(message.clone()))
            }
            _ => {}
        }
    }

    /// Sends the past of the agent's run, unless the judge has it.
    fn open(&mut self, agent: usize, harness: &Harness) {
        let root = &harness.agents[agent].root;
        if self.judge.is_none() || !self.known.insert(root.clone()) {
            return;
        }
        let members = harness.agents.iter().enumerate().filter(|(_, member)| member.root == *root);
        let mut past: Vec<_> =
            members.flat_map(|(agent, member)| (0..member.log.len()).map(move |at| (agent, at))).collect();
        past.sort_by_key(|(agent, at)| harness.agents[*agent].log[*at].event.time);
        past.into_iter().for_each(|(agent, at)| self.tell_event("past", agent, at, harness));
        let unguarded = self.guarded.insert(root.clone());
        self.send(json!({"type": "ready", "root": root, "unguarded": unguarded, "cwd": ""}));
    }

    fn put(&mut self, id: u64, harness: &Harness) {
        let Ask { agent, is_paused } = self.asks[&id];
        self.open(agent, harness);
        let (root, agent) = (&harness.agents[agent].root, &harness.agents[agent].listing.id);
        self.send(
            json!({"type": "ask", "hook": "step", "id": id, "root": root, "agent": agent, "paused": is_paused, "canPause": true}),
        );
    }

    fn tell_event(&mut self, kind: &str, agent: usize, at: usize, harness: &Harness) {
        if self.judge.is_some() {
            self.told.insert(agent, at + 1);
            let agent = &harness.agents[agent];
            let (root, id, parent, event) =
                (&agent.root, &agent.listing.id, json!(agent.listing.parent), &agent.log[at].json);
            self.unsent.push(format!(
                r#"{{"type":"{kind}","root":"{root}","agent":"{id}","parent":{parent},"event":{event}}}"#
            ));
        }
    }

    fn tell_request(&mut self, Waiting { request, json, since }: &Waiting, harness: &Harness) {
        self.open(harness.index(&request.agent), harness);
        let (agent, id) = (&request.agent, &request.id);
        self.send(json!({"type": "request", "root": agent, "agent": agent, "id": id, "time": since, "request": json}));
    }

    fn tell_state(&mut self) {
        let state = self.state();
        self.lines.values_mut().for_each(|line| line.push(FromJudge::State(state.clone())));
    }

    fn send(&mut self, message: Value) {
        self.unsent.extend(self.judge.is_some().then(|| message.to_string()));
    }

    pub fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }
}
