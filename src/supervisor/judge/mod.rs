//! The supervisor inside the harness: it enforces every run, and the plugin asks it before each step and call.
//!
//! Its host passes it each line of the plugin, and must answer [`Output::ReadJournal`] before the next.

mod clock;
mod consoles;
mod day;
mod journals;
pub mod pipe;
mod roster;
mod run;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use self::consoles::Consoles;
use self::pipe::{Incoming, Outgoing};
use self::run::{JudgedRun, standing};
use super::run::{Replay, Run};
use super::sessions::{FINISHED_KEPT, LINGER};
use super::wakeups::Wakeups;
use crate::decode::{self, mend_surrogates};
use crate::domain::notify::NotifySettings;
use crate::domain::wakeup::Announcement;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::{Engine, Policy};
use crate::guards::daily::ledger::{Ledger, Record};
use crate::guards::entry::Entry;
use crate::protocol::{Hook, PROTOCOL, Roster, Rules};

const TICK: Millis = SECOND / 2;
/// Large or frequent, and nothing to a gate: the plugin doesn't send them.
const IGNORED: [&str; 4] =
    ["system/message", "request/header", "session/title-llm-request", "session-log-deepseek/delivery-accepted"];

pub enum Input<'a> {
    Tick,
    /// This machine's clock has jumped by this much since the last input.
    ClockSet(Millis),
    Line(&'a str),
    Journal(Vec<Entry>),
    Appended(SessionId, Result<(), String>),
    Settings(Box<Setup>),
    /// What the ledger's file has gained. The host sends all of it before the first line.
    Spent(Vec<Record>),
    /// The plugin has closed the pipe.
    End,
}

#[derive(Debug)]
pub enum Output {
    Send(Outgoing),
    /// Answer with [`Input::Journal`].
    ReadJournal(SessionId),
    /// Answer with [`Input::Appended`]. It comes before the verdict that it belongs to, so a crash can't part the two.
    Append(SessionId, Entry),
    /// Add it to the ledger's file.
    Spent(Record),
    /// A line for the harness's own output.
    Warn(String),
    /// It replaces this judge's last one.
    Roster(Roster),
    Wake(Box<Announcement>),
    /// The harness's own URL, with its token.
    Address(String),
}

#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub rules: Rules,
    /// Where the plugin is to leave the harness's URL.
    pub discovery: Option<String>,
    /// Tells this harness's runs from those of others in the ledger.
    pub home: u64,
    pub notify: NotifySettings,
    pub machine: String,
    /// The turns that an earlier judge was watching, for as long as the courier may still have to see to them.
    pub inherited: BTreeMap<SessionId, u32>,
}

#[derive(Default)]
pub struct Judge {
    setup: Setup,
    /// That of the setup, shared by all runs that no console changes.
    policy: Arc<Policy>,
    journal_problem: Option<String>,
    unwritten: journals::Unwritten,
    lacks: Vec<Hook>,
    /// Runs whose past is still arriving.
    loading: HashMap<SessionId, Replay>,
    runs: BTreeMap<SessionId, JudgedRun>,
    consoles: Consoles,
    ledger: Ledger,
    /// The last that it has written.
    roster: Roster,
    wakeups: Wakeups,
    /// Where each run in memory works. A plugin of an earlier release doesn't say.
    folders: HashMap<SessionId, String>,
    lacks_folders: bool,
    /// The line that waits for a journal, and whose journal that is.
    waiting: (String, SessionId),
    outputs: VecDeque<Output>,
    /// On the harness's clock, which dates the events.
    now: Millis,
    /// How far that is ahead of the host's.
    harness_ahead: Millis,
    last_tick: Millis,
}

/// A line can't be handled before this run's journal is read.
struct NeedsJournal(SessionId);

impl Judge {
    pub fn new(setup: Setup) -> Self {
        Self { policy: setup.rules.policy().into(), setup, ..Self::default() }
    }

    pub fn handle(&mut self, input: Input, now: Millis) {
        self.now = now + self.harness_ahead;
        match input {
            Input::Tick => self.on_tick(),
            Input::ClockSet(by) => self.on_clock_set(by),
            Input::End => self.tell_machine(true),
            Input::Line(line) => self.on_line(line, None),
            Input::Journal(entries) => {
                let (line, root) = std::mem::take(&mut self.waiting);
                self.on_line(&line, Some(self.with_unwritten(&root, entries)));
            }
            Input::Appended(root, outcome) => self.on_appended(root, outcome),
            Input::Spent(records) => records.into_iter().for_each(|record| self.ledger.merge(record)),
            Input::Settings(setup) => {
                self.ledger.outdate();
                self.policy = setup.rules.policy().into();
                self.setup = *setup;
                self.announce_setup();
                self.reapply_rules();
            }
        }
    }

    pub fn poll_output(&mut self) -> Option<Output> {
        self.outputs.pop_front()
    }

    /// How long the host may wait before the next [`Input::Tick`].
    pub fn time_to_tick(&self, now: Millis) -> Millis {
        let now = now + self.harness_ahead;
        if (0..TICK).contains(&(now - self.last_tick)) { self.last_tick + TICK - now } else { 0 }
    }

    /// How many runs are in memory.
    pub fn runs_kept(&self) -> usize {
        self.runs.len() + self.loading.len()
    }

    fn on_line(&mut self, line: &str, journal: Option<Vec<Entry>>) {
        let mended = mend_surrogates(line);
        let Some(message) = decode::parsed("a line of the plugin", serde_json::from_str(&mended)) else { return };
        if let Err(NeedsJournal(root)) = self.on_message(message, journal) {
            self.waiting = (line.to_owned(), root.clone());
            self.outputs.push_back(Output::ReadJournal(root));
        }
    }

    fn on_message(&mut self, message: Incoming, journal: Option<Vec<Entry>>) -> Result<(), NeedsJournal> {
        let root = message.root.clone();
        match message.kind {
            "hello" => self.greet(message.protocol),
            "address" => self.outputs.push_back(Output::Address(message.url)),
            "ping" => self.send(Outgoing::Pong),
            "hooks" => {
                self.runs.values_mut().for_each(|judged| judged.run.engine.set_lacking(&message.lacks));
                self.lacks = message.lacks;
            }
            "past" => {
                let replay = self.replay(&root, journal)?;
                message.parent.iter().for_each(|parent| replay.engine().introduce(&message.agent, parent));
                message.decoded_event().iter().for_each(|event| replay.event(&message.agent, event));
            }
            "ready" => {
                self.note_folder(&root, message.cwd.as_deref());
                self.replay(&root, journal)?;
                self.begin(&root, message.unguarded);
            }
            "forget" => drop((self.runs.remove(&root), self.folders.remove(&root))),
            "console" => self.on_console(message.id.as_u64().unwrap_or(0), message.message, journal)?,
            "console-closed" => self.on_console_closed(message.id.as_u64().unwrap_or(0)),
            _ => {
                let mut answers = Vec::new();
                let event = message.decoded_event();
                event.iter().for_each(|event| self.follow_harness_clock(event));
                self.count_day(&root);
                if let Some(judged) = self.runs.get_mut(&root) {
                    judged.handle(message, event, self.now, &mut answers);
                }
                self.settle(&root, answers);
            }
        }
        Ok(())
    }

    fn greet(&mut self, protocol: u32) {
        if protocol != PROTOCOL {
            let reason = format!(
                "the plugin speaks protocol {protocol} and its judge {PROTOCOL}. Run `dsh-watch plugin install`"
            );
            return self.send(Outgoing::Incompatible { reason });
        }
        self.announce_setup();
        self.send(Outgoing::Hello { version: env!("CARGO_PKG_VERSION"), ignores: &IGNORED });
    }

    fn announce_setup(&mut self) {
        let engine = Engine::new(SessionId::default(), self.policy.clone());
        self.send(Outgoing::Standing { root: None, standing: standing(&engine) });
        self.send(Outgoing::Discovery { path: self.setup.discovery.clone() });
    }

    fn note_folder(&mut self, root: &SessionId, folder: Option<&str>) {
        match folder {
            Some(folder) if !self.folders.contains_key(root) => drop(self.folders.insert(root.clone(), folder.into())),
            None if !std::mem::replace(&mut self.lacks_folders, true) => self.reapply_rules(),
            _ => {}
        }
    }

    fn replay(&mut self, root: &SessionId, journal: Option<Vec<Entry>>) -> Result<&mut Replay, NeedsJournal> {
        if let Some(entries) = journal {
            let run = Run::new(root.clone(), self.policy_for(root), false);
            self.loading.insert(root.clone(), Replay::new(run, entries));
        }
        self.loading.get_mut(root).ok_or_else(|| NeedsJournal(root.clone()))
    }

    fn begin(&mut self, root: &SessionId, was_unguarded: bool) {
        let Some(mut run) = self.loading.remove(root).map(Replay::finish) else { return };
        run.engine.set_lacking(&self.lacks);
        run.engine.set_policy(self.policy_for(root));
        self.runs.insert(root.clone(), JudgedRun::new(run, was_unguarded, self.now));
        self.settle(root, Vec::new());
    }

    /// Lets the run act on what it knows now, and passes its new entries on before its `answers`.
    fn settle(&mut self, root: &SessionId, mut answers: Vec<Outgoing>) {
        self.count_day(root);
        let Some(judged) = self.runs.get_mut(root) else { return };
        for entry in judged.settle(self.now, &mut answers) {
            self.publish(root, entry);
        }
        self.count_day(root);
        self.outputs.extend(answers.into_iter().map(Output::Send));
    }

    fn on_tick(&mut self) {
        self.last_tick = self.now;
        self.retry_appends();
        self.end_hold_of_raised_budget();
        self.runs.keys().cloned().collect::<Vec<_>>().iter().for_each(|root| self.settle(root, Vec::new()));
        self.offer_to_forget();
        self.tell_machine(false);
        if !self.loading.is_empty() {
            // The plugin's ping waits behind the past that it is sending.
            self.send(Outgoing::Pong);
        }
    }

    /// Only the plugin knows whether more of a run is on its way, so it has the last word.
    fn offer_to_forget(&mut self) {
        let mut finished: Vec<_> = self.runs.iter().filter(|(_, judged)| judged.is_finished(self.now)).collect();
        finished.sort_by_key(|(_, judged)| Reverse(judged.run.last_active()));
        let oldest =
            finished.into_iter().skip(FINISHED_KEPT).filter(|(_, judged)| self.now - judged.run.last_active() > LINGER);
        self.outputs.extend(oldest.map(|(root, _)| Output::Send(Outgoing::Finished { root: root.clone() })));
    }

    fn send(&mut self, message: Outgoing) {
        self.outputs.push_back(Output::Send(message));
    }
}
