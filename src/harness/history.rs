//! Reads a run's logs into a replay. It runs as a task, off the loop that decides.
//!
//! On the harness's machine, all but the end of a log comes from its file, which is ten times as fast as the wire.

use std::collections::VecDeque;
use std::mem::discriminant;
use std::ops::Range;
use std::path::Path;

use crate::decode::Detail;
use crate::domain::Seq;
use crate::domain::command::Address;
use crate::domain::event::{Body, Event};
use crate::domain::link::Extent;
use crate::domain::merge::ByTime;
use crate::domain::usage::percent;
use crate::follow::run::Replay;
use crate::rpc::{Link, LogReader, RpcError};
use crate::store::logs::{self, Events};

/// The harness writes its file a moment late, so this many last events always come over the wire.
const UNWRITTEN: Seq = 128;
/// After this many events the task tells its progress, and lets the others of its thread run.
const STRETCH: u64 = 4_096;
/// A transcript has no room for the texts of more last events than these.
const WITH_TEXTS: u64 = 30_000;

/// Each log holds one chunk in memory at most. `progress` gets percentages.
pub async fn read_history(
    link: &Link,
    dsh_home: Option<&Path>,
    logs: Vec<(Address, Extent)>,
    mut replay: Replay,
    progress: impl Fn(u64),
) -> Result<Replay, RpcError> {
    let total: u64 = logs.iter().map(|(_, extent)| extent.seqs.end.saturating_sub(extent.seqs.start)).sum();
    let mut order = ByTime::new(logs.iter().map(|(_, extent)| extent.created));
    let mut sources = Vec::from_iter(logs.into_iter().map(|(address, extent)| Source::new(address, extent.seqs)));
    // A line of a file can stand for many events, so progress goes by their numbers.
    let (mut passed, mut taken) = (0, 0);
    while let Some(log) = order.log_to_read() {
        let source = &mut sources[log];
        let before = source.unread.start;
        let next = match source.next_stored() {
            Some(event) => Some(event),
            None => source.next(link, dsh_home).await?,
        };
        passed += source.unread.start - before;
        let Some(event) = order.exchange(next) else { continue };
        replay.keep_texts(total.saturating_sub(passed) < WITH_TEXTS);
        replay.event(&source.address.id, &event);
        taken += 1;
        if taken % STRETCH == 0 {
            progress(percent(passed, total).min(99));
            tokio::task::yield_now().await;
        }
    }
    replay.keep_texts(true);
    Ok(replay)
}

/// The harness's file of a log, and the part that is taken from it.
type Stored = (Box<Events>, Range<Seq>);

/// One session's log.
struct Source {
    address: Address,
    unread: Range<Seq>,
    is_begun: bool,
    stored: Option<Stored>,
    wire: Option<LogReader>,
    chunk: VecDeque<Event>,
}

impl Source {
    fn new(address: Address, unread: Range<Seq>) -> Self {
        Self { address, unread, is_begun: false, stored: None, wire: None, chunk: VecDeque::new() }
    }

    async fn next(&mut self, link: &Link, dsh_home: Option<&Path>) -> Result<Option<Event>, RpcError> {
        if let Some(home) = dsh_home.filter(|_| !std::mem::replace(&mut self.is_begun, true)) {
            self.stored = self.matching_file(link, home).await?;
            if let Some(event) = self.next_stored() {
                return Ok(Some(event));
            }
        }
        let wire = match &mut self.wire {
            Some(wire) => wire,
            none => none.insert(link.read(self.address.clone(), self.unread.clone(), Detail::Lean)?),
        };
        while self.chunk.is_empty() {
            self.chunk = VecDeque::new();
            let Some(events) = wire.next_chunk().await? else { break };
            self.chunk = events.into();
        }
        Ok(self.chunk.pop_front().inspect(|event| self.pass(event)))
    }

    /// At a damaged line the file is left, and the wire gives the rest.
    fn next_stored(&mut self) -> Option<Event> {
        let (events, part) = self.stored.as_mut()?;
        let event =
            events.find(|event| event.seq >= part.start).filter(|event| events.is_intact() && event.seq < part.end);
        match &event {
            Some(event) => self.pass(event),
            None => self.stored = None,
        }
        event
    }

    /// A trace signal can share the number of the event that it marks.
    fn pass(&mut self, event: &Event) {
        let next = event.seq.saturating_add(Seq::from(!matches!(event.body, Body::Trace(_))));
        self.unread.start = self.unread.start.max(next);
    }

    /// The file may be from before an upgrade that numbered all events anew, or another harness's copy. So one of its last
    /// events is held against the wire's.
    async fn matching_file(&mut self, link: &Link, dsh_home: &Path) -> Result<Option<Stored>, RpcError> {
        let is_long = self.unread.end.saturating_sub(self.unread.start) > 2 * UNWRITTEN;
        let Some(log) = is_long.then(|| logs::of_session(dsh_home, &self.address.id)).flatten() else {
            return Ok(None);
        };
        let last_ones = self.unread.end - UNWRITTEN..self.unread.end;
        let is_telling = |event: &Event| event.seq >= last_ones.start && event.time > 0;
        let probe = Events::near(log.clone(), last_ones.start, Detail::Lean).find(is_telling);
        let Some(probe) = probe.filter(|probe| last_ones.contains(&probe.seq)) else { return Ok(None) };
        let served = link.read(self.address.clone(), probe.seq..probe.seq + 1, Detail::Lean)?.next_chunk().await?;
        let is_same =
            |event: &Event| (event.time, discriminant(&event.body)) == (probe.time, discriminant(&probe.body));
        let does_match = served.is_some_and(|served| served.iter().any(is_same));
        Ok(does_match
            .then(|| (Box::new(Events::near(log, self.unread.start, Detail::Lean)), self.unread.start..probe.seq)))
    }
}
