//! Reads a run's whole history into a new engine, while the present one goes on with the live events.
//!
//! One way serves the first attach, a crash of the harness that rewound its log, and a change of prices.

use super::feeds::Feed;
use super::run::{History, Replay, Run};
use super::{ReadRequest, Serials};
use crate::domain::event::Event;
use crate::domain::link_error::RpcError;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::Entry;
use crate::transcript::Transcript;

const RETRY_AFTER: Millis = 2 * SECOND;

/// What has happened since the reading began.
#[derive(Debug)]
pub(super) struct Rebuild {
    pub events: Vec<(SessionId, Event)>,
    pub entries: Vec<Entry>,
    serial: u64,
}

impl Run {
    pub fn want_rebuild(&mut self) {
        (self.following.rebuild_at, self.following.rebuild) = (Some(0), None);
    }

    pub fn is_rebuilding(&self) -> bool {
        self.following.rebuild.is_some()
    }

    pub fn is_rebuild_due(&self, now: Millis) -> bool {
        let is_ready = |feed: &Feed| !feed.is_awaited && (feed.caught_up || feed.trouble.is_some());
        self.following.rebuild_at.is_some_and(|due| due <= now)
            && !self.following.feeds.is_empty()
            && self.following.feeds.values().all(is_ready)
    }

    pub fn begin_rebuild(&mut self, serials: &mut Serials) -> ReadRequest {
        let (root, mut logs, serial) = (self.engine.session().id.clone(), self.logs(), serials.take());
        // The root first, so that a tie in time is always settled the same way.
        logs.sort_by_key(|(address, _)| address.id != root);
        let fresh = Run::new(root, self.engine.policies().unmoved(), self.transcript.is_some());
        self.following.rebuild_at = None;
        self.following.rebuild = Some(Rebuild { events: Vec::new(), entries: Vec::new(), serial });
        ReadRequest::History { serial, logs, replay: Replay::new(fresh, self.entries.clone()) }
    }

    pub(super) fn on_progress(&mut self, serial: u64, pct: u64) {
        if self.following.rebuild.as_ref().is_some_and(|rebuild| rebuild.serial == serial) {
            self.history = History::Loading { pct };
        }
    }

    pub(super) fn on_history(
        &mut self,
        serial: u64,
        outcome: Result<Replay, RpcError>,
        now: Millis,
    ) -> Option<Transcript> {
        let since = self.following.rebuild.take_if(|rebuild| rebuild.serial == serial)?;
        // Where the history can't be read, an engine that may be wrong guards better than none.
        self.following.is_outdated = false;
        self.history_error = outcome.as_ref().err().cloned();
        let Ok(mut replay) = outcome else {
            (self.history, self.following.rebuild_at) = (History::Incomplete, Some(now + RETRY_AFTER));
            return None;
        };
        since.entries.into_iter().for_each(|entry| replay.entry(entry));
        since.events.iter().for_each(|(agent, event)| replay.event(agent, event));
        self.replace_with(replay.finish())
    }
}
