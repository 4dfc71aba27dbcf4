//! Reads a run's whole history into a new engine, while the present one goes on judging the live events.
//!
//! One way serves the first attach, a crash of the harness that rewound its log, and a change of prices.

use super::Supervisor;
use super::messages::{Note, Output};
use super::run::{History, Replay, Run};
use crate::domain::event::Event;
use crate::domain::link_error::RpcError;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::Entry;

const RETRY_AFTER: Millis = 2 * SECOND;
/// Each rebuild holds a page of its log in memory. The run on screen doesn't wait for its turn.
const AT_ONCE: usize = 3;

/// What has happened since the reading began.
#[derive(Debug)]
pub(super) struct Rebuild {
    pub events: Vec<(SessionId, Event)>,
    pub entries: Vec<Entry>,
    serial: u64,
}

impl Supervisor {
    pub(super) fn rebuild_if_due(&mut self, root: &SessionId) {
        let is_due = |run: &&Run| {
            let is_ready =
                run.following.feeds.values().all(|feed| !feed.is_awaited && (feed.caught_up || feed.trouble.is_some()));
            is_ready && run.following.rebuild_at.is_some_and(|due| due <= self.now)
        };
        let Some(run) = self.board.runs.get(root).filter(is_due) else { return };
        let under_way = self.board.runs.values().filter(|other| other.following.rebuild.is_some()).count();
        if run.transcript.is_none() && under_way >= AT_ONCE {
            return;
        }
        let mut logs = run.logs();
        // The root first, so that a tie in time is always settled the same way.
        logs.sort_by_key(|(address, _)| address.id != *root);
        let fresh = Run::new(root.clone(), run.engine.policies().unmoved(), run.transcript.is_some());
        let (replay, serial) = (Replay::new(fresh, run.entries.clone()), self.next_serial());
        if let Some(run) = self.board.runs.get_mut(root) {
            run.following.rebuild_at = None;
            run.following.rebuild = Some(Rebuild { events: Vec::new(), entries: Vec::new(), serial });
        }
        self.output(Output::Rebuild { serial, root: root.clone(), logs, replay });
    }

    pub(super) fn on_progress(&mut self, serial: u64, root: &SessionId, pct: u64) {
        let is_current =
            |run: &&mut Run| run.following.rebuild.as_ref().is_some_and(|rebuild| rebuild.serial == serial);
        if let Some(run) = self.board.runs.get_mut(root).filter(is_current) {
            run.history = History::Loading { pct };
        }
    }

    pub(super) fn on_rebuilt(&mut self, serial: u64, root: &SessionId, outcome: Result<Replay, RpcError>) {
        let Some(run) = self.board.runs.get_mut(root) else { return };
        let Some(since) = run.following.rebuild.take_if(|rebuild| rebuild.serial == serial) else { return };
        // Where the history can't be read, an engine that may be wrong guards better than none.
        run.following.is_rewound = false;
        let mut replay = match outcome {
            Ok(replay) => replay,
            Err(error) => {
                run.history = History::Incomplete(error.brief());
                run.following.rebuild_at = Some(self.now + RETRY_AFTER);
                return;
            }
        };
        since.entries.into_iter().for_each(|entry| replay.entry(entry));
        since.events.iter().for_each(|(agent, event)| replay.event(agent, event));
        let earlier_transcript = run.replace_with(replay.finish());
        let effects = std::mem::take(&mut run.following.is_first_guard).then(|| run.engine.look(self.now));
        earlier_transcript.into_iter().for_each(|earlier| self.note(Note::Replaced(root.clone(), Box::new(earlier))));
        self.carry_out(root, effects.unwrap_or_default());
    }
}
