//! The feeds of a run's sessions, and what they bring.

use std::collections::HashMap;

use super::outages::Blindness;
use super::rebuild::{Fact, Rebuild};
use super::{Input, Note, Supervisor, Task};
use crate::app::board::Board;
use crate::app::watched::{History, Watched};
use crate::domain::command::Address;
use crate::domain::entry::{Entry, make_room};
use crate::domain::event::{Body, Event};
use crate::domain::{Listing, Millis, SessionId};
use crate::engine::Phase;
use crate::rpc::{Extent, FeedEvent, Start};
use crate::store::journal::Journal;
use crate::store::locks::{Lock, Typing};

pub(super) struct Member {
    pub address: Address,
    /// What the engine has been told of its log, or told to be history.
    pub extent: Option<Extent>,
    /// Its past must be known before the run's history is read.
    pub is_awaited: bool,
    /// The engine knows all of its log.
    pub caught_up: bool,
    pub trouble: Option<String>,
    serial: u64,
    _feed: Task,
}

/// The tasks of one run.
#[derive(Default)]
pub(super) struct Tracked {
    pub members: HashMap<SessionId, Member>,
    /// Even those that the present engine has not replayed.
    pub entries: Vec<Entry>,
    /// Entries up to this time may have been dropped from those.
    forgotten_until: Option<Millis>,
    pub journal: Option<Journal>,
    pub lock: Option<Lock>,
    /// The last claim of another process that was passed to the engine.
    pub typing: Option<Typing>,
    /// Nothing guarded the run before us, so budgets that it has passed count again.
    pub must_look: bool,
    pub has_judges_entries: bool,
    /// We cancel each turn that wakes, even without being the enforcer.
    pub keeps_stopping: bool,
    pub blindness: Option<Blindness>,
    /// From when on the history is to be read (again).
    pub rebuild_at: Option<Millis>,
    pub rebuild: Option<Rebuild>,
}

impl Tracked {
    pub fn new(journal: Option<Journal>) -> Self {
        Self { journal, must_look: true, ..Self::default() }
    }

    pub fn follows(&self, id: &SessionId) -> bool {
        self.members.contains_key(id)
    }

    /// The engine knows the whole run, as far as it can be read.
    pub fn is_settled(&self) -> bool {
        let is_read = self.rebuild_at.is_none() && self.rebuild.is_none();
        is_read && self.members.values().all(|member| member.caught_up || member.trouble.is_some())
    }

    pub fn want_rebuild(&mut self) {
        (self.rebuild_at, self.rebuild) = (Some(0), None);
    }

    pub fn knows(&self, entry: &Entry) -> bool {
        self.forgotten_until >= Some(entry.time) || self.entries.iter().rev().any(|known| known == entry)
    }

    pub fn note_entry(&mut self, entry: &Entry) {
        self.forgotten_until = make_room(&mut self.entries).or(self.forgotten_until);
        self.entries.push(entry.clone());
        if let Some(rebuild) = &mut self.rebuild {
            rebuild.backlog.push(Fact::Entry(entry.clone()));
        }
    }
}

impl Supervisor {
    /// Starts the session's feed, if its run is attached and it has none.
    pub(super) fn follow(&mut self, board: &mut Board, listing: &Listing, start: Start) {
        let (root, serial) = (board.root_of(&listing.id).clone(), self.next_serial());
        let Some(tracked) = self.tracked.get_mut(&root).filter(|tracked| !tracked.follows(&listing.id)) else { return };
        if let Some((watched, parent)) = board.runs.get_mut(&root).zip(listing.parent.as_ref()) {
            watched.engine.introduce(&listing.id, parent);
        }
        let (inputs, agent) = (self.inputs.clone(), listing.id.clone());
        let sink = move |event| drop(inputs.send(Input::Feed { serial, agent: agent.clone(), event }));
        let member = Member {
            address: Address { id: listing.id.clone(), parent: listing.parent.clone() },
            extent: None,
            is_awaited: start == Start::Tail,
            caught_up: false,
            trouble: None,
            serial,
            _feed: Task::spawn(self.link.feed(listing, start, sink)),
        };
        tracked.members.insert(listing.id.clone(), member);
    }

    pub(super) fn on_feed(&mut self, board: &mut Board, serial: u64, agent: &SessionId, event: FeedEvent) {
        let (root, now) = (board.root_of(agent).clone(), self.now());
        let Some((tracked, watched)) = self.tracked.get_mut(&root).zip(board.runs.get_mut(&root)) else { return };
        let Some(member) = tracked.members.get_mut(agent).filter(|member| member.serial == serial) else { return };
        let (extent, events, phase) = match event {
            FeedEvent::Delta(delta) => return watched.stream(agent, delta, now),
            FeedEvent::NewerFormat => return board.peer.is_unknown = true,
            FeedEvent::Unreadable(error) => {
                let trouble = format!("session {} can't be read: {}", agent.short(), error.brief());
                watched.history = History::Incomplete(trouble.clone());
                (member.trouble, member.is_awaited) = (Some(trouble), false);
                return;
            }
            FeedEvent::Tail { extent, events } => (extent, events, Phase::Glimpse),
            FeedEvent::Rewound(extent) => (extent, Vec::new(), Phase::Glimpse),
            FeedEvent::Live { extent, events, caught_up } => {
                member.caught_up = caught_up;
                (extent, events, Phase::Live)
            }
        };
        (member.extent, member.is_awaited) = (Some(extent), false);
        if member.trouble.take().is_some() || phase == Phase::Glimpse {
            tracked.want_rebuild();
        }
        for event in events {
            self.observe(&root, watched, agent, event, phase);
        }
    }

    fn observe(&mut self, root: &SessionId, watched: &mut Watched, agent: &SessionId, event: Event, phase: Phase) {
        let effects = watched.observe(agent, &event, phase);
        if let Body::Inbox(splice) = &event.body {
            let request_ids = splice.inserted.iter().filter_map(|message| message.request_id.clone());
            self.notes.extend(request_ids.map(|id| Note::Logged(root.clone(), id)));
        }
        if let Some(rebuild) = self.tracked.get_mut(root).and_then(|tracked| tracked.rebuild.as_mut()) {
            rebuild.backlog.push(Fact::Event(agent.clone(), Box::new(event)));
        }
        self.carry_out(root, watched, effects);
    }
}
