//! Reads a run's whole history into a new engine, while the present one goes on judging the live events.
//!
//! One way serves the first attach, a crash of the harness that rewound its log, and a change of prices.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::feeds::Tracked;
use super::{Input, Note, Supervisor, Task};
use crate::app::board::Board;
use crate::app::watched::{History, Replay, Watched};
use crate::decode::Detail;
use crate::domain::entry::Entry;
use crate::domain::event::Event;
use crate::domain::usage::percent;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::Phase;
use crate::rpc::{LogReader, RpcError};

const RETRY_AFTER: Millis = 2 * SECOND;
/// Each holds a page of its log in memory. The run on screen doesn't wait for its turn.
const AT_ONCE: usize = 3;

pub(super) enum Fact {
    Event(SessionId, Box<Event>),
    Entry(Entry),
}

pub(super) struct Rebuild {
    /// What happened since the reading began.
    pub backlog: Vec<Fact>,
    serial: u64,
    _task: Task,
}

struct Log {
    agent: SessionId,
    created: Millis,
    reader: LogReader,
    read: VecDeque<Event>,
}

impl Supervisor {
    pub(super) fn rebuild_if_due(&mut self, board: &mut Board, root: &SessionId, now: Millis) {
        let is_due = |tracked: &Tracked| {
            tracked.rebuild_at.is_some_and(|due| due <= now)
                && !tracked.members.values().any(|member| member.is_awaited)
        };
        let Some(watched) = board.runs.get(root).filter(|_| self.tracked.get(root).is_some_and(is_due)) else { return };
        if watched.transcript.is_none()
            && self.tracked.values().filter(|other| other.rebuild.is_some()).count() >= AT_ONCE
        {
            return;
        }
        let serial = self.next_serial();
        let Some(tracked) = self.tracked.get_mut(root) else { return };
        let (mut logs, mut total) = (Vec::new(), 0);
        for (member, extent) in tracked.members.values().filter_map(|member| Some((member, member.extent.clone()?))) {
            total += extent.seqs.end.saturating_sub(extent.seqs.start);
            let Ok(reader) = self.link.read(member.address.clone(), extent.seqs, Detail::Lean) else { return };
            logs.push(Log { agent: member.address.id.clone(), created: extent.created, reader, read: VecDeque::new() });
        }
        // The root first, so that a tie in time is always settled the same way.
        logs.sort_by_key(|log| (log.agent != *root, log.agent.clone()));

        let fresh = Watched::new(root.clone(), watched.engine.policy().clone(), watched.transcript.is_some());
        let (past, inputs, root) = (Replay::new(fresh, tracked.entries.clone()), self.inputs.clone(), root.clone());
        let task = Task::spawn(async move {
            let progress = |read| {
                drop(inputs.send(Input::Progress { serial, root: root.clone(), pct: percent(read, total).min(99) }))
            };
            let outcome = replay(past, logs, progress).await;
            let _ = inputs.send(Input::Rebuilt { serial, root, outcome });
        });
        (tracked.rebuild_at, tracked.rebuild) = (None, Some(Rebuild { backlog: Vec::new(), serial, _task: task }));
    }

    pub(super) fn on_progress(&mut self, board: &mut Board, serial: u64, root: &SessionId, pct: u64) {
        let is_current = self
            .tracked
            .get(root)
            .and_then(|tracked| tracked.rebuild.as_ref())
            .is_some_and(|rebuild| rebuild.serial == serial);
        if let Some(watched) = board.runs.get_mut(root).filter(|_| is_current) {
            watched.history = History::Loading { pct };
        }
    }

    pub(super) fn on_rebuilt(
        &mut self,
        board: &mut Board,
        serial: u64,
        root: &SessionId,
        outcome: Result<Box<Watched>, RpcError>,
    ) {
        let now = self.now();
        let Some((tracked, watched)) = self.tracked.get_mut(root).zip(board.runs.get_mut(root)) else { return };
        let Some(rebuild) = tracked.rebuild.take_if(|rebuild| rebuild.serial == serial) else { return };
        let mut fresh = match outcome {
            Ok(fresh) => *fresh,
            Err(error) => {
                (watched.history, tracked.rebuild_at) = (History::Incomplete(error.brief()), Some(now + RETRY_AFTER));
                return;
            }
        };
        for fact in rebuild.backlog {
            match fact {
                Fact::Event(agent, event) => drop(fresh.observe(&agent, &event, Phase::History)),
                Fact::Entry(entry) => fresh.recall(entry),
            }
        }
        for member in tracked.members.values() {
            member.address.parent.iter().for_each(|parent| fresh.engine.introduce(&member.address.id, parent));
        }
        fresh.engine.succeed(&mut watched.engine);
        (fresh.leads, fresh.judges_rules) = (watched.leads, watched.judges_rules.take());
        fresh.streaming = std::mem::take(&mut watched.streaming);
        fresh.history = tracked
            .members
            .values()
            .find_map(|member| member.trouble.clone())
            .map_or(History::Whole, History::Incomplete);
        if let Some(transcript) = std::mem::replace(watched, fresh).transcript {
            self.notes.push(Note::Replaced(root.clone(), Box::new(transcript)));
        }
        if std::mem::take(&mut tracked.must_look) {
            let effects = watched.engine.look(now);
            self.carry_out(root, watched, effects);
        }
    }
}

/// Merges the logs by time. A log is opened when its time has come, and holds one chunk at most.
async fn replay(mut past: Replay, mut logs: Vec<Log>, progress: impl Fn(u64)) -> Result<Box<Watched>, RpcError> {
    let mut due: BinaryHeap<_> = logs.iter().enumerate().map(|(at, log)| Reverse((log.created, at))).collect();
    let mut read = 0;
    while let Some(Reverse((time, at))) = due.pop() {
        let log = &mut logs[at];
        if let Some(event) = log.read.pop_front() {
            past.event(&log.agent, &event);
            read += 1;
        }
        if log.read.is_empty() {
            log.read = VecDeque::new();
            let Some(chunk) = log.reader.next_chunk().await? else { continue };
            log.read = chunk.into();
            progress(read);
        }
        due.push(Reverse((log.read.front().map_or(time, |event| event.time), at)));
    }
    Ok(past.finish())
}
