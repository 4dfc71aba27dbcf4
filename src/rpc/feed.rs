//! One session's events, each once and in order, across reconnects and whether it is loaded or cold.

use std::collections::VecDeque;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::time::Duration;

use super::connection::Connection;
use super::history::LogReader;
use super::link::Link;
use super::pages::{Followed, Snapshot};
use crate::decode::Detail;
use crate::domain::command::Address;
use crate::domain::event::{Body, Delta, Event};
use crate::domain::link::{Extent, FeedEvent, Start};
use crate::domain::link_error::RpcError;
use crate::domain::{Listing, Millis, NEWEST_FORMAT, Seq, SessionId};

/// A crash of the harness loses its last 1 to 3 events and reuses their numbers; this many are compared.
const COMPARED: usize = 8;
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// Enough of an event to tell it from another that took its number.
#[derive(PartialEq)]
struct Fingerprint(Seq, Millis, Discriminant<Body>, u64);

impl Fingerprint {
    fn of(event: &Event) -> Self {
        let digest = if let Body::Outcome(outcome) = &event.body { outcome.digest } else { 0 };
        Self(event.seq, event.time, discriminant(&event.body), digest)
    }
}

/// A trace signal can share the number of the event that it marks, so it has no place in the count.
fn is_counted(event: &Event) -> bool {
    !matches!(event.body, Body::Trace(_))
}

impl Link {
    /// Feeds `sink` with one session's events for as long as the future is polled.
    pub fn feed<Sink: Fn(FeedEvent)>(
        &self,
        listing: &Listing,
        start: Start,
        sink: Sink,
    ) -> impl Future<Output = ()> + use<Sink> {
        Feed::new(listing, start, sink).run(self.clone())
    }
}

struct Feed<Sink> {
    address: Address,
    forked_from: Option<SessionId>,
    start: Start,
    sink: Sink,
    told: Option<Extent>,
    last_told: VecDeque<Fingerprint>,
}

impl<Sink: Fn(FeedEvent)> Feed<Sink> {
    fn new(listing: &Listing, start: Start, sink: Sink) -> Self {
        let address = Address { id: listing.id.clone(), parent: listing.parent.clone() };
        let forked_from = listing.forked_from.clone();
        Self { address, forked_from, start, sink, told: None, last_told: VecDeque::new() }
    }

    async fn run(mut self, link: Link) {
        while let Some(connection) = link.connected().await {
            let error = tokio::select! {
                biased;
                () = link.replaced(&connection) => continue,
                Err(error) = self.read(&connection) => error,
            };
            // The link reports its own faults, and a new connection is tried at once.
            if tokio::time::timeout(RETRY_AFTER, link.replaced(&connection)).await.is_err() {
                (self.sink)(FeedEvent::Unreadable(error));
            }
        }
    }

    async fn read(&mut self, connection: &Arc<Connection>) -> Result<std::convert::Infallible, RpcError> {
        let id = self.address.id.clone();
        loop {
            let is_loaded = connection.is_loaded(&id);
            let turn = connection.opening.acquire().await;
            // Following a cold root would load it, write to its log and keep its lock.
            if !is_loaded && self.address.parent.is_none() {
                let snapshot = connection.wire.peek(&self.address).await?;
                drop(turn);
                self.catch_up(connection, snapshot).await?;
                connection.until_loaded_is(&id, true).await;
                continue;
            }
            let (snapshot, mut stream) = connection.wire.follow(&self.address).await?;
            drop(turn);
            self.catch_up(connection, snapshot).await?;
            if !is_loaded {
                drop(stream);
                connection.until_loaded_is(&id, true).await;
                continue;
            }
            loop {
                let item = tokio::select! {
                    biased;
                    item = stream.next() => item?,
                    () = connection.until_loaded_is(&id, false) => break,
                };
                match item {
                    // What a harness appends while it loads a session isn't pushed on every wire.
                    Followed::Event(event) if is_counted(&event) && event.seq > self.extent().seqs.end => break,
                    Followed::Event(event) => self.tell_live(vec![event], true),
                    Followed::Delta(delta) => (self.sink)(FeedEvent::Delta(delta)),
                    Followed::Snapshot(snapshot) => self.catch_up(connection, snapshot).await?,
                }
            }
        }
    }

    async fn catch_up(&mut self, connection: &Arc<Connection>, mut snapshot: Snapshot) -> Result<(), RpcError> {
        let streamed = std::mem::take(&mut snapshot.streamed);
        if snapshot.format > NEWEST_FORMAT {
            (self.sink)(FeedEvent::NewerFormat);
        }
        if self.told.is_none() {
            let first = self.first_own(connection, &snapshot).await?;
            self.told = Some(Extent { seqs: first..first, created: snapshot.created });
            if self.start == Start::Tail {
                snapshot.page.events.retain(|event| event.seq >= first);
                let extent = self.jump_to(&snapshot);
                (self.sink)(FeedEvent::Tail { extent, events: std::mem::take(&mut snapshot.page.events) });
            }
        }
        if !self.fill_gap(connection, &mut snapshot).await? {
            // An upgrade of the harness numbers all events anew.
            self.extent().seqs.start = self.first_own(connection, &snapshot).await?;
            let extent = self.jump_to(&snapshot);
            (self.sink)(FeedEvent::Rewound(extent));
        }
        self.tell_live(Vec::new(), true);
        [Delta::Reset].into_iter().chain(streamed).for_each(|delta| (self.sink)(FeedEvent::Delta(delta)));
        Ok(())
    }

    /// Tells what lies between the last event told and the snapshot's end. False if the log no longer holds that event.
    async fn fill_gap(&mut self, connection: &Arc<Connection>, snapshot: &mut Snapshot) -> Result<bool, RpcError> {
        let told_end = self.extent().seqs.end;
        if snapshot.end < told_end {
            return Ok(false);
        }
        let Some(window_start) = snapshot.page.events.first().map(|event| event.seq) else { return Ok(true) };
        let from = self.last_told.front().map_or(told_end, |print| print.0);
        let mut gap = LogReader::new(connection.clone(), self.address.clone(), from..window_start, Detail::Lean);
        while let Some(events) = gap.next_chunk().await? {
            if !self.agrees_with(&events) {
                return Ok(false);
            }
            self.tell_live(events, false);
        }
        let agrees = self.agrees_with(&snapshot.page.events);
        if agrees {
            self.tell_live(std::mem::take(&mut snapshot.page.events), false);
        }
        Ok(agrees)
    }

    fn agrees_with(&self, events: &[Event]) -> bool {
        let told = |event: &Event| self.last_told.iter().find(|print| print.0 == event.seq);
        events
            .iter()
            .filter(|event| is_counted(event))
            .all(|event| told(event).is_none_or(|print| *print == Fingerprint::of(event)))
    }

    /// A fork's log opens with its parent's events, which were billed there.
    async fn first_own(&self, connection: &Connection, snapshot: &Snapshot) -> Result<Seq, RpcError> {
        if !snapshot.is_seeded && self.forked_from.is_none() {
            // A cold session's header can't be had. Where its marker lies before the tail, the replay meets it.
            return Ok(snapshot.page.after_inheritance().unwrap_or(0));
        }
        let source = self.forked_from.as_ref().or(self.address.parent.as_ref());
        connection.wire.first_own(&self.address, source, snapshot).await
    }

    fn jump_to(&mut self, snapshot: &Snapshot) -> Extent {
        self.last_told.clear();
        snapshot.page.events.iter().filter(|event| is_counted(event)).for_each(|event| self.remember(event));
        self.extent().seqs.end = snapshot.end;
        self.extent().clone()
    }

    fn tell_live(&mut self, mut events: Vec<Event>, caught_up: bool) {
        let told_end = self.extent().seqs.end;
        events.retain(|event| event.seq >= told_end || (caught_up && !is_counted(event)));
        for event in events.iter().filter(|event| is_counted(event)) {
            self.remember(event);
            self.extent().seqs.end = event.seq.saturating_add(1);
        }
        let extent = self.extent().clone();
        (self.sink)(FeedEvent::Live { extent, events, caught_up });
    }

    fn remember(&mut self, event: &Event) {
        if self.last_told.len() == COMPARED {
            self.last_told.pop_front();
        }
        self.last_told.push_back(Fingerprint::of(event));
    }

    fn extent(&mut self) -> &mut Extent {
        self.told.get_or_insert_default()
    }
}
