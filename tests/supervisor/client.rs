//! A model of a console, a guard or a `status`: what it asks of the daemon, and what it has been told.

use std::collections::{BTreeMap, VecDeque};

use dsh_watch::domain::{Millis, SessionId};
use dsh_watch::protocol::view::{HarnessView, RunView};
use dsh_watch::protocol::{Ask, Opening, Reply, Role, Watch};
use dsh_watch::supervisor::messages::{ConnectionId, Input};

use crate::home::Home;
use crate::settings::files;

#[derive(Default)]
pub struct Client {
    pub number: u32,
    pub harness: usize,
    pub watch: Watch,
    /// The run whose transcript it shows, and whether this daemon has sent that run's entries.
    pub followed: Option<SessionId>,
    pub has_entries: bool,
    pub connection: Option<ConnectionId>,
    pub connected_at: Millis,
    /// What the daemon has not read yet, with the time at which it arrives.
    pub unread: VecDeque<(Millis, Input)>,
    /// It has closed its connection, or its terminal is lost.
    pub has_ended: bool,
    /// What a command asks of each daemon once the harness is linked, with the time at which it began.
    pub errand: Option<(Millis, Ask)>,
    pub has_asked: bool,
    pub view: Option<HarnessView>,
    pub runs: BTreeMap<SessionId, RunView>,
    /// The rows of the tasks that have not begun.
    pub tasks: BTreeMap<SessionId, RunView>,
}

impl Client {
    pub fn is_lasting(&self) -> bool {
        self.watch.role != Role::Command && !self.has_ended
    }

    /// Whether it has asked for the run to be guarded.
    pub fn covers(&self, root: &SessionId, home: &Home) -> bool {
        let is_named = self.watch.session.as_ref().is_none_or(|named| named == root.as_str());
        self.is_lasting() && is_named && home.agent(root).harness == self.harness
    }

    pub fn connect(&mut self, connection: ConnectionId, home: &Home) {
        let (location, now) = (home.harnesses[self.harness].location.clone(), home.clock.now);
        (self.connection, self.connected_at) = (Some(connection), now);
        let opening = Opening::Harness { location, files: files(), only_plugged: false };
        self.unread.push_back((now, Input::Opened(connection, opening)));
        self.ask(Ask::Watch(self.watch.clone()), now);
        self.followed.clone().into_iter().for_each(|root| self.ask(Ask::Follow(root), now));
    }

    pub fn lose_daemon(&mut self) {
        (self.connection, self.view, self.has_entries, self.has_asked) = (None, None, false, false);
        self.unread.clear();
        self.runs.clear();
        self.tasks.clear();
    }

    pub fn ask(&mut self, ask: Ask, arrives_at: Millis) {
        self.unread.extend(self.connection.map(|connection| (arrives_at, Input::Asked(connection, ask))));
    }

    /// What it has sent and is still held up is lost with it.
    pub fn end(&mut self, last_word: Option<Ask>, now: Millis) {
        self.unread.retain(|(at, _)| *at <= now);
        last_word.into_iter().for_each(|ask| self.ask(ask, now));
        self.unread.extend(self.connection.take().map(|connection| (now, Input::Closed(connection))));
        self.has_ended = true;
    }

    pub fn hear(&mut self, reply: Reply) {
        match reply {
            Reply::Views { harness, runs, gone, .. } => {
                self.view = harness.map(|view| *view).or(self.view.take());
                for root in gone.iter().chain(runs.iter().map(RunView::id)) {
                    self.runs.remove(root);
                    self.tasks.remove(root);
                }
                for view in runs {
                    let rows = if view.is_unbegun() { &mut self.tasks } else { &mut self.runs };
                    rows.insert(view.id().clone(), view);
                }
            }
            Reply::Queued(_) | Reply::Outcome(..) => self.errand = None,
            Reply::Entries(root, _) => self.has_entries |= self.followed == Some(root),
            _ => {}
        }
    }
}
