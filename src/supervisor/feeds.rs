//! The feeds of a run's sessions, and what they bring.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Supervisor;
use super::messages::{Note, Output};
use super::outages::OpenGap;
use super::rebuild::Rebuild;
use super::run::History;
use crate::domain::command::Address;
use crate::domain::event::{Body, Event};
use crate::domain::link::{Extent, FeedEvent, Start};
use crate::domain::{Listing, Millis, SessionId};
use crate::engine::Phase;
use crate::guards::entry::Entry;
use crate::protocol::{Claim, Typing};

/// The feed of one session's log.
#[derive(Debug)]
pub(super) struct Feed {
    pub address: Address,
    /// The part of the log that the engine has been given, or that is left to the rebuild.
    pub extent: Option<Extent>,
    /// Its tail has not arrived, so the run's history can't be read yet.
    pub is_awaited: bool,
    /// The engine knows the log up to its present end.
    pub caught_up: bool,
    pub trouble: Option<String>,
    serial: u64,
}

/// How a supervisor follows a run over the wire. It is empty for a run under the judge or from a stored log.
#[derive(Debug, Default)]
pub(super) struct Following {
    pub feeds: BTreeMap<SessionId, Feed>,
    /// What happened from this time on is news.
    pub since: Millis,
    /// Nothing guarded the run before us, so budgets that it has passed count again.
    pub is_first_guard: bool,
    pub has_read_journal: bool,
    pub has_judges_entries: bool,
    /// Since when received entries have waited for a log that is up to date.
    pub entries_wait_since: Option<Millis>,
    /// What our lease says.
    pub published: Option<Arc<Claim>>,
    /// Entries in force that the journal would not take.
    pub unsaved: Vec<Entry>,
    /// Another process's last word on typing that the engine was given.
    pub typing: Option<Typing>,
    /// We cancel each turn that wakes, even without being the enforcer.
    pub keeps_stopping: bool,
    pub gap: Option<OpenGap>,
    /// A crash of the harness has taken back events that the engine was given, so it is wrong until it is rebuilt.
    pub is_rewound: bool,
    /// From when on the history is to be read (again).
    pub rebuild_at: Option<Millis>,
    pub rebuild: Option<Rebuild>,
}

impl Following {
    pub fn want_rebuild(&mut self) {
        self.rebuild_at = Some(0);
        self.rebuild = None;
    }
}

impl Supervisor {
    /// Starts the session's feed, if its run is followed and it has none.
    pub(super) fn feed(&mut self, listing: &Listing, start: Start) {
        let (root, serial) = (self.board.root_of(&listing.id).clone(), self.next_serial());
        let Some(run) = self.board.runs.get_mut(&root).filter(|run| !run.following.feeds.contains_key(&listing.id))
        else {
            return;
        };
        listing.parent.iter().for_each(|parent| run.engine.introduce(&listing.id, parent));
        let address = Address { id: listing.id.clone(), parent: listing.parent.clone() };
        let feed =
            Feed { address, extent: None, is_awaited: start == Start::Tail, caught_up: false, trouble: None, serial };
        run.following.feeds.insert(listing.id.clone(), feed);
        self.output(Output::Feed { serial, root, listing: listing.clone(), start });
    }

    pub(super) fn on_feed(&mut self, serial: u64, agent: &SessionId, event: FeedEvent) {
        let root = self.board.root_of(agent).clone();
        let Some(run) = self.board.runs.get_mut(&root) else { return };
        let Some(feed) = run.following.feeds.get_mut(agent).filter(|feed| feed.serial == serial) else { return };
        let (extent, events, phase) = match event {
            FeedEvent::Delta(delta) => {
                let effects = run.stream(agent, delta, self.now);
                return self.carry_out(&root, effects);
            }
            FeedEvent::NewerFormat => return self.board.peer.is_unknown = true,
            FeedEvent::Unreadable(error) => {
                let trouble = format!("session {id} can't be read: {why}", id = agent.short(), why = error.brief());
                run.history = History::Incomplete(trouble.clone());
                feed.trouble = Some(trouble);
                feed.is_awaited = false;
                return;
            }
            FeedEvent::Tail { extent, events } => (extent, events, Phase::Glimpse),
            FeedEvent::Rewound(extent) => {
                run.following.is_rewound = true;
                (extent, Vec::new(), Phase::Glimpse)
            }
            FeedEvent::Live { extent, events, caught_up } => {
                // What arrives during an outage was on its way before, and says nothing of the present.
                feed.caught_up = caught_up && self.board.outage.is_none();
                (extent, events, Phase::Live)
            }
        };
        feed.extent = Some(extent);
        feed.is_awaited = false;
        if feed.trouble.take().is_some() || phase == Phase::Glimpse {
            run.following.want_rebuild();
        }
        let tail_from = events.first().filter(|_| phase == Phase::Glimpse && *agent == root).map(|event| event.time);
        for event in events {
            self.observe(&root, agent, event, phase);
        }
        if let Some((run, from)) = self.board.runs.get_mut(&root).zip(tail_from) {
            run.saw_tail(from);
        }
    }

    fn observe(&mut self, root: &SessionId, agent: &SessionId, event: Event, phase: Phase) {
        let place = self.board.runs.get(root).map(|run| run.engine.session().place_of(agent, &event));
        self.adopt_due_entries(root, place);
        let Some(run) = self.board.runs.get_mut(root) else { return };
        // An enforcer that stood in for us has judged this event already.
        let phase = if phase == Phase::Live && run.expects_judgement() { Phase::History } else { phase };
        let effects = run.observe(agent, &event, phase);
        if let Body::Inbox(splice) = &event.body {
            let request_ids = splice.inserted.iter().filter_map(|message| message.request_id.clone());
            self.outputs.extend(request_ids.map(|id| Output::Note(Note::Logged(root.clone(), id))));
        }
        if let Some(rebuild) = &mut run.following.rebuild {
            rebuild.events.push((agent.clone(), event));
        }
        self.carry_out(root, effects);
    }
}
