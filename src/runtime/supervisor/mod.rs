//! Joins a link to the engines of the runs that are followed. It has no screen, so any host can use it.

mod deferred;
mod feeds;
mod orders;
mod outages;
mod plugin;
mod rebuild;
mod roles;
mod sessions;

use std::collections::HashMap;
use std::time::SystemTime;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::feeds::Tracked;
pub use self::orders::failure_words;
use self::plugin::JudgeLine;
use super::connect::Access;
use super::notifier::Notifier;
use super::rules::{self, LiveSettings};
use crate::app::board::{Board, Plugin};
use crate::app::transcript::Transcript;
use crate::app::wakeups::Wakeups;
use crate::app::watched::Watched;
use crate::config::ConfigError;
use crate::domain::command::Command;
use crate::domain::entry::Entry;
use crate::domain::wakeup::Wakeup;
use crate::domain::{Millis, SessionId};
use crate::engine::Effects;
use crate::rpc::{FeedEvent, Greeting, JudgeEvent, Link, LinkEvent, RpcError, plugin_state};
use crate::store::locks::Lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A person may be looking.
    Console,
    Guard,
    /// It looks or acts once, and never enforces.
    Errand,
}

/// What the supervisor's tasks send it.
#[derive(Debug)]
pub enum Input {
    Link(LinkEvent),
    Judge(JudgeEvent),
    NotifyFailed(String),
    /// `serial` tells a task's messages from those of an earlier one for the same run.
    Feed {
        serial: u64,
        agent: SessionId,
        event: FeedEvent,
    },
    Progress {
        serial: u64,
        root: SessionId,
        pct: u64,
    },
    Rebuilt {
        serial: u64,
        root: SessionId,
        outcome: Result<Box<Watched>, RpcError>,
    },
    Executed {
        root: SessionId,
        command: Command,
        outcome: Result<(), RpcError>,
    },
}

/// What a host may want to tell of.
#[derive(Debug)]
pub enum Note {
    Entry {
        root: SessionId,
        entry: Entry,
        is_ours: bool,
    },
    /// Someone or something else settled this request.
    RequestClosed(String),
    Woke(Wakeup),
    SettingsReloaded,
    /// The last good settings stay in force.
    SettingsRejected(String),
    Problem(String),
    /// The log shows the message with this request id.
    Logged(SessionId, String),
    /// The message with this request id waits for the end of the turn, in the board's queue.
    Deferred(SessionId, String),
    Executed(SessionId, Command, Result<(), RpcError>),
    /// The run's whole history took the place of this transcript.
    Replaced(SessionId, Box<Transcript>),
    /// The harness's own report of a failed turn or load.
    Failed(SessionId, String),
}

/// A task that ends with its handle.
#[derive(Debug)]
pub struct Task(JoinHandle<()>);

impl Task {
    pub fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work))
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

pub struct Supervisor {
    pub link: Link,
    access: Access,
    inputs: mpsc::UnboundedSender<Input>,
    judge: JudgeLine,
    /// The plugin guards the harness.
    is_judged: bool,
    role: Role,
    pub settings: LiveSettings,
    /// Every run that the harness has loaded is attached, new ones too.
    guards_all: bool,
    wakeups: Wakeups,
    notifier: Notifier,
    /// How the last write went, until the board is told.
    journal_problem: Option<Option<String>>,
    last_awake: SystemTime,
    tracked: HashMap<SessionId, Tracked>,
    serial: u64,
    notes: Vec<Note>,
}

impl Supervisor {
    /// Connects, and lists the harness's sessions on a new board.
    pub async fn start(
        access: Access,
        settings: LiveSettings,
        role: Role,
    ) -> Result<(Self, Board, mpsc::UnboundedReceiver<Input>), RpcError> {
        let (inputs, receiver) = mpsc::unbounded_channel();
        let sink = inputs.clone();
        let opening = Link::open(access.http.clone(), move |event| drop(sink.send(Input::Link(event))));
        let (opened, plugin) = tokio::join!(opening, plugin_state(&access.http));
        let (link, Greeting { peer, listings }) = opened?;
        let lacks = plugin.iter().flatten().flat_map(|state| state.lacks.clone()).collect();
        // It is no judge to us until the line to it is open.
        let plugin = Some(plugin::presence(plugin?))
            .filter(|plugin| *plugin != Plugin::Judging)
            .unwrap_or(Plugin::Away(String::new()));

        let ((to_judge, outgoing), sink) = (mpsc::unbounded_channel(), inputs.clone());
        let line = Task::spawn(
            link.clone().judge(plugin != Plugin::Absent, outgoing, move |event| drop(sink.send(Input::Judge(event)))),
        );
        let (judge, is_judged) = (JudgeLine::new(to_judge, settings.overrides(), line), plugin.guards());
        let listings = listings.into_iter().map(|listing| (listing.id.clone(), listing)).collect();
        let board = Board {
            address: access.http.endpoint.to_string(),
            peer,
            plugin,
            lacks,
            rules: rules::rules(&settings.config),
            listings,
            ..Board::default()
        };
        let supervisor = Self {
            link,
            access,
            inputs,
            judge,
            is_judged,
            role,
            settings,
            guards_all: false,
            wakeups: Wakeups::default(),
            notifier: Notifier::default(),
            journal_problem: None,
            last_awake: SystemTime::now(),
            tracked: HashMap::new(),
            serial: 0,
            notes: Vec::new(),
        };
        Ok((supervisor, board, receiver))
    }

    pub fn now(&self) -> Millis {
        self.link.http.now()
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    pub fn is_settled(&self, root: &SessionId) -> bool {
        self.tracked.get(root).is_some_and(Tracked::is_settled)
    }

    /// By the plugin, or by another process on this machine.
    pub fn is_guarded(&self, root: &SessionId) -> bool {
        self.is_judged || self.access.state_dir.as_deref().is_some_and(|dir| Lock::is_held(dir, root))
    }

    pub fn handle(&mut self, board: &mut Board, inputs: Vec<Input>) {
        self.notice_sleep(board);
        for input in inputs {
            match input {
                Input::Link(LinkEvent::Up(greeting)) => self.on_up(board, greeting),
                Input::Link(LinkEvent::Down(why)) => self.on_down(board, &why),
                Input::Link(LinkEvent::Host(event)) => self.on_host(board, event),
                Input::Judge(event) => self.on_judge(board, event),
                Input::NotifyFailed(why) => self.notes.push(Note::Problem(why)),
                Input::Feed { serial, agent, event } => self.on_feed(board, serial, &agent, event),
                Input::Progress { serial, root, pct } => self.on_progress(board, serial, &root, pct),
                Input::Rebuilt { serial, root, outcome } => self.on_rebuilt(board, serial, &root, outcome),
                Input::Executed { root, command, outcome } => self.on_executed(board, root, command, outcome),
            }
        }
    }

    /// Looks at what no message tells of: files, locks and the clock. Returns whether anything changed.
    pub fn tick(&mut self, board: &mut Board) -> bool {
        let notes = self.notes.len();
        let changed = [self.notice_sleep(board), self.read_shared_state(board), self.assign_roles(board)];
        self.reload_settings(board);
        self.drop_unloaded(board);
        self.wake(board);
        changed.contains(&true) || self.notes.len() > notes
    }

    /// Lets each engine act on what it knows now. Returns when to call again, if nothing arrives before.
    pub fn poll(&mut self, board: &mut Board) -> Option<Millis> {
        let (now, mut wake_at) = (self.now(), None);
        for root in board.runs.keys().cloned().collect::<Vec<_>>() {
            self.rebuild_if_due(board, &root, now);
            let Some((tracked, watched)) = self.tracked.get(&root).zip(board.runs.get_mut(&root)) else { continue };
            wake_at = wake_at.into_iter().chain(tracked.rebuild_at.filter(|due| *due > now)).min();
            // An engine that is behind could cancel a turn that a person began meanwhile.
            if board.outage.is_none() && tracked.members.get(&root).is_some_and(|root| root.caught_up) {
                let keeps_stopping = tracked.keeps_stopping && watched.engine.hold().is_some();
                let effects = if keeps_stopping { watched.engine.stop(now) } else { watched.engine.poll(now) };
                wake_at = wake_at.into_iter().chain(effects.wake_at).min();
                self.carry_out(&root, watched, effects);
                self.close_gap(&root, watched, now);
                self.send_deferred(board, &root);
            }
        }
        if let Some(problem) = self.journal_problem.take() {
            board.store_problem = problem;
        }
        self.wake(board);
        wake_at
    }

    fn reload_settings(&mut self, board: &mut Board) {
        match self.settings.poll() {
            None => {}
            Some(Err(error)) => self.notes.push(Note::SettingsRejected(error.summary())),
            Some(Ok(())) => self.take_up_settings(board),
        }
    }

    pub fn save_setting(&mut self, board: &mut Board, key: &str, value: Option<&str>) -> Result<(), ConfigError> {
        self.settings.save(key, value)?;
        self.take_up_settings(board);
        Ok(())
    }

    fn take_up_settings(&mut self, board: &mut Board) {
        (board.rules, self.judge.overrides) = (rules::rules(&self.settings.config), self.settings.overrides());
        for root in board.runs.keys().cloned().collect::<Vec<_>>() {
            self.apply_rules(board, &root);
            self.watch_at_judge(board, &root);
        }
        self.notes.push(Note::SettingsReloaded);
    }

    fn wake(&mut self, board: &Board) {
        let settings = &self.settings.config.notify;
        for wakeup in self.wakeups.due(board, settings, self.link.http.now()) {
            // Each terminal rings, but of several processes only one runs the command.
            let leads =
                wakeup.session.as_ref().is_none_or(|root| board.runs.get(root).is_some_and(|watched| watched.leads));
            if leads && self.role != Role::Errand {
                let inputs = self.inputs.clone();
                self.notifier.run(&settings.command, &wakeup, move |why| drop(inputs.send(Input::NotifyFailed(why))));
            }
            self.notes.push(Note::Woke(wakeup));
        }
    }

    fn carry_out(&mut self, root: &SessionId, watched: &mut Watched, effects: Effects) {
        self.execute(root, effects.commands);
        for entry in effects.entries {
            self.share(root, &entry);
            self.keep(root, watched, entry, true);
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
