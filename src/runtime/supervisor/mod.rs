//! Joins a link to the engines of the runs that are followed. It has no screen, so any host can use it.

mod feeds;
mod orders;
mod plugin;
mod rebuild;
mod roles;

use std::collections::HashMap;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::feeds::Tracked;
use self::plugin::JudgeLine;
use super::connect::Access;
use super::rules::{self, LiveSettings};
use crate::app::board::{Board, Outage, Plugin, Watched};
use crate::app::transcript::Transcript;
use crate::domain::command::Command;
use crate::domain::entry::Entry;
use crate::domain::{Listing, Millis, SessionId};
use crate::engine::Effects;
use crate::rpc::{FeedEvent, HostEvent, JudgeEvent, Link, LinkEvent, RpcError, Start, plugin_state};

/// What the supervisor's tasks send it.
#[derive(Debug)]
pub enum Input {
    Link(LinkEvent),
    Judge(JudgeEvent),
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
    Entry(SessionId, Entry),
    /// The log shows the message with this request id.
    Logged(SessionId, String),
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
    /// A person may be looking.
    attended: bool,
    tracked: HashMap<SessionId, Tracked>,
    serial: u64,
    notes: Vec<Note>,
}

impl Supervisor {
    /// Connects, and lists the harness's sessions on a new board.
    pub async fn start(
        access: Access,
        settings: &LiveSettings,
        attended: bool,
    ) -> Result<(Self, Board, mpsc::UnboundedReceiver<Input>), RpcError> {
        let (inputs, receiver) = mpsc::unbounded_channel();
        let sink = inputs.clone();
        let opening = Link::open(access.http.clone(), move |event| drop(sink.send(Input::Link(event))));
        let (opened, plugin) = tokio::join!(opening, plugin_state(&access.http));
        let (link, listings) = opened?;
        // It is no judge to us until the line to it is open.
        let plugin = Some(plugin::presence(plugin?))
            .filter(|plugin| *plugin != Plugin::Judging)
            .unwrap_or(Plugin::Away(String::new()));

        let ((to_judge, outgoing), sink) = (mpsc::unbounded_channel(), inputs.clone());
        let line = Task::spawn(link.clone().judge(outgoing, move |event| drop(sink.send(Input::Judge(event)))));
        let (judge, is_judged) = (JudgeLine::new(to_judge, settings.overrides(), line), plugin.guards());
        let listings = listings.into_iter().map(|listing| (listing.id.clone(), listing)).collect();
        let board = Board {
            address: access.http.endpoint.to_string(),
            plugin,
            rules: rules::rules(&settings.config),
            listings,
            ..Board::default()
        };
        let (tracked, notes) = Default::default();
        Ok((Self { link, access, inputs, judge, is_judged, attended, tracked, serial: 0, notes }, board, receiver))
    }

    pub fn now(&self) -> Millis {
        self.link.http.now()
    }

    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes)
    }

    /// Follows and guards the run of `root`.
    pub fn attach(&mut self, board: &mut Board, root: &SessionId, on_screen: bool) {
        if board.runs.contains_key(root) {
            return;
        }
        let mut watched = Watched::new(root.clone(), rules::policy(&board.rules).into(), on_screen);
        for request in board.requests.iter().filter(|request| board.root_of(&request.agent) == root) {
            watched.engine.request_opened(request.clone(), self.now(), self.attended);
        }
        board.runs.insert(root.clone(), watched);
        self.tracked.insert(root.clone(), Tracked::default());
        self.assign_roles(board);
        if board.plugin == Plugin::Judging {
            self.judge.watch(root);
        }
        let mut members: Vec<_> = board.members(root).cloned().collect();
        // The root's tail is what the operator waits for, and running children are what may need a gate.
        members.sort_by_key(|member| (member.parent.is_some(), !member.running));
        members.iter().for_each(|member| self.follow(board, member, Start::Tail));
    }

    pub fn set_rules(&mut self, board: &mut Board, settings: &LiveSettings) {
        (board.rules, self.judge.overrides) = (rules::rules(&settings.config), settings.overrides());
        for root in board.runs.keys().cloned().collect::<Vec<_>>() {
            self.apply_rules(board, &root);
            if board.plugin == Plugin::Judging {
                self.judge.watch(&root);
            }
        }
    }

    pub fn handle(&mut self, board: &mut Board, input: Input) {
        match input {
            Input::Link(LinkEvent::Up(listings)) => self.on_up(board, listings),
            Input::Link(LinkEvent::Down(why)) => self.on_down(board, &why),
            Input::Link(LinkEvent::Host(event)) => self.on_host(board, event),
            Input::Judge(event) => self.on_judge(board, event),
            Input::Feed { serial, agent, event } => self.on_feed(board, serial, &agent, event),
            Input::Progress { serial, root, pct } => self.on_progress(board, serial, &root, pct),
            Input::Rebuilt { serial, root, outcome } => self.on_rebuilt(board, serial, &root, outcome),
            Input::Executed { root, command, outcome } => self.on_executed(board, root, command, outcome),
        }
    }

    /// Lets each engine act on what it knows now. Returns when to call again, if nothing arrives before.
    pub fn poll(&mut self, board: &mut Board) -> Option<Millis> {
        let now = self.now();
        let mut wake_at = None;
        for root in board.runs.keys().cloned().collect::<Vec<_>>() {
            self.rebuild_if_due(board, &root, now);
            // An engine that is behind could cancel a turn that a person began meanwhile.
            if board.outage.is_none()
                && self.tracked.get(&root).is_some_and(|tracked| tracked.caught_up)
                && let Some(watched) = board.runs.get_mut(&root)
            {
                let effects = watched.engine.poll(now);
                wake_at = wake_at.into_iter().chain(effects.wake_at).min();
                self.carry_out(&root, watched, effects);
            }
        }
        wake_at
    }

    fn carry_out(&mut self, root: &SessionId, watched: &mut Watched, effects: Effects) {
        self.execute(root, effects.commands);
        for entry in effects.entries {
            if self.is_judged {
                self.judge.submit(root, &entry);
            }
            self.keep(root, watched, entry);
        }
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn on_down(&mut self, board: &mut Board, why: &RpcError) {
        if matches!(why, RpcError::NotLoggedIn { .. }) {
            self.access.reload_login();
        }
        let since = board.outage.as_ref().map_or_else(|| self.now(), |outage| outage.since);
        let needs_operator = matches!(why, RpcError::NotLoggedIn { .. } | RpcError::UntrustedHost { .. });
        board.outage = Some(Outage { since, why: if needs_operator { why.to_string() } else { why.brief() } });
        self.tracked.values_mut().for_each(|tracked| tracked.caught_up = false);
    }

    fn on_up(&mut self, board: &mut Board, listings: Vec<Listing>) {
        board.outage = None;
        board.requests.clear();
        board.runs.values_mut().for_each(|watched| watched.engine.relinked(self.now()));
        // A session that is gone stays known while it is followed.
        let mut earlier = std::mem::take(&mut board.listings);
        earlier.retain(|id, _| self.tracked.values().any(|tracked| tracked.follows(id)));
        board.listings =
            earlier.into_iter().chain(listings.iter().map(|listing| (listing.id.clone(), listing.clone()))).collect();
        listings.iter().for_each(|listing| self.follow(board, listing, Start::Beginning));
    }

    fn on_host(&mut self, board: &mut Board, event: HostEvent) {
        match event {
            HostEvent::Listed(listing) => {
                board.listings.insert(listing.id.clone(), listing.clone());
                self.follow(board, &listing, Start::Beginning);
            }
            HostEvent::Unloaded(id) => {
                drop(board.listings.entry(id).and_modify(|listing| (listing.loaded, listing.running) = (false, false)))
            }
            HostEvent::Running(id, running) => {
                drop(board.listings.entry(id).and_modify(|listing| listing.running = running))
            }
            HostEvent::Failed(id, why) => self.notes.push(Note::Failed(board.root_of(&id).clone(), why)),
            HostEvent::RequestOpened(request) if request.is_hold_card() => {}
            HostEvent::RequestOpened(request) => {
                if let Some(watched) = board.runs.get_mut(&board.root_of(&request.agent).clone()) {
                    watched.engine.request_opened(request.clone(), self.now(), self.attended);
                }
                board.requests.retain(|other| other.id != request.id);
                board.requests.push(request);
            }
            HostEvent::RequestClosed(id) => {
                board.requests.retain(|request| request.id != id);
                board.runs.values_mut().for_each(|watched| watched.engine.request_closed(&id));
            }
        }
    }
}
