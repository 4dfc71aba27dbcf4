//! The feeds of a run's sessions, and what they bring.

use std::collections::BTreeMap;

use super::gap::OpenGap;
use super::rebuild::Rebuild;
use super::run::{History, Run};
use super::sessions::Sessions;
use super::{Read, ReadRequest, Serials};
use crate::domain::command::Address;
use crate::domain::event::Event;
use crate::domain::link::{Extent, FeedEvent, Start};
use crate::domain::{Listing, Millis, SessionId};
use crate::engine::Phase;
use crate::transcript::Transcript;
use crate::words::tr;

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
    pub trouble: Option<crate::domain::link_error::RpcError>,
    serial: u64,
}

/// How a run is followed over the wire. It is empty for one whose events come from the plugin or from a stored log.
#[derive(Debug, Default)]
pub(super) struct Following {
    pub feeds: BTreeMap<SessionId, Feed>,
    pub gap: Option<OpenGap>,
    /// The engine was given events that the feeds don't continue, so it acts on nothing until it is rebuilt.
    pub is_outdated: bool,
    /// From when on the history is to be read (again).
    pub rebuild_at: Option<Millis>,
    pub rebuild: Option<Rebuild>,
}

impl Run {
    /// Starts a feed of the tail for each of the run's sessions.
    pub fn open_feeds(&mut self, sessions: &Sessions, serials: &mut Serials) -> Vec<ReadRequest> {
        let members = sessions.members(&self.engine.session().id);
        members.into_iter().filter_map(|member| self.open_feed(member, Start::Tail, serials)).collect()
    }

    /// `None` where the session has a feed already.
    pub fn open_feed(&mut self, listing: &Listing, start: Start, serials: &mut Serials) -> Option<ReadRequest> {
        if self.following.feeds.contains_key(&listing.id) {
            return None;
        }
        listing.parent.iter().for_each(|parent| self.engine.introduce(&listing.id, parent));
        let (address, serial) = (Address { id: listing.id.clone(), parent: listing.parent.clone() }, serials.take());
        let feed =
            Feed { address, extent: None, is_awaited: start == Start::Tail, caught_up: false, trouble: None, serial };
        self.following.feeds.insert(listing.id.clone(), feed);
        Some(ReadRequest::Feed { serial, listing: listing.clone(), start })
    }

    /// Its events will come from other feeds. Until those have caught up, the engine shows the run as it last stood.
    pub fn close_feeds(&mut self) {
        self.following = Following { is_outdated: true, gap: self.following.gap.take(), ..Following::default() };
    }

    pub fn has_feed(&self, session: &SessionId) -> bool {
        self.following.feeds.contains_key(session)
    }

    /// Returns the transcript that the whole history has replaced, if it has.
    pub fn on_read(&mut self, read: Read, now: Millis) -> Option<Transcript> {
        match read {
            Read::Feed { serial, agent, event } => self.on_feed(serial, &agent, event, now),
            Read::Progress { serial, pct } => self.on_progress(serial, pct),
            Read::History { serial, outcome } => return self.on_history(serial, outcome, now),
        }
        None
    }

    fn on_feed(&mut self, serial: u64, agent: &SessionId, event: FeedEvent, now: Millis) {
        let is_link_up = self.following.gap.as_ref().is_none_or(OpenGap::has_ended);
        let Some(feed) = self.following.feeds.get_mut(agent).filter(|feed| feed.serial == serial) else { return };
        let (extent, events, phase) = match event {
            FeedEvent::Delta(delta) => return self.stream(agent, delta, now),
            FeedEvent::NewerFormat => return,
            FeedEvent::Unreadable(error) => {
                (feed.trouble, feed.is_awaited) = (Some(error), false);
                return self.history = History::Incomplete;
            }
            FeedEvent::Tail { extent, .. } if self.following.is_outdated => (extent, Vec::new(), Phase::Tail),
            FeedEvent::Tail { extent, events } => (extent, events, Phase::Tail),
            FeedEvent::Rewound(extent) => {
                self.following.is_outdated = true;
                (extent, Vec::new(), Phase::Tail)
            }
            FeedEvent::Live { extent, events, caught_up } => {
                // What arrives during an outage was on its way before, and says nothing of the present.
                feed.caught_up = caught_up && is_link_up;
                (extent, events, Phase::Live)
            }
        };
        (feed.extent, feed.is_awaited) = (Some(extent), false);
        if feed.trouble.take().is_some() || phase == Phase::Tail {
            self.want_rebuild();
        }
        let is_roots_tail = phase == Phase::Tail && *agent == self.engine.session().id;
        let tail_from = events.first().map(|event| event.time);
        events.into_iter().for_each(|event| self.on_event(agent, event, phase, now));
        if is_roots_tail && let Some(from) = tail_from {
            self.saw_tail(from);
        }
    }

    fn on_event(&mut self, agent: &SessionId, event: Event, phase: Phase, now: Millis) {
        self.adopt_entries_before(self.engine.session().place_of(agent, &event), now);
        let effects = self.observe(agent, &event, phase);
        if let Some(rebuild) = &mut self.following.rebuild {
            rebuild.events.push((agent.clone(), event));
        }
        self.absorb(effects);
    }

    /// Why a part of the run's logs can't be read. With `only_at_work`, that of a sub-agent which has ended is no trouble.
    pub fn trouble(&self, only_at_work: bool) -> Option<String> {
        let session = self.engine.session();
        let counts = |id| !only_at_work || session.agent(id).is_none_or(|agent| agent.is_root() || agent.running);
        let mut failing = self.following.feeds.iter().filter(|(id, _)| counts(id));
        let (id, error) = failing.find_map(|(id, feed)| Some((id, feed.trouble.as_ref()?)))?;
        Some(tr!("session-id-cant-be-read-why", id = id.short(), why = error.brief()))
    }
}
