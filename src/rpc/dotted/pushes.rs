//! The two sockets, sorted into what a session's follower wants and what the host says.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::frames::{self, Pending, Push};
use crate::decode::mend_surrogates;
use crate::domain::event::{Body, Delta, Event};
use crate::domain::link::HostEvent;
use crate::domain::link_error::RpcError;
use crate::domain::{Seq, SessionId};
use crate::rpc::http::Http;
use crate::rpc::pages::Followed;
use crate::rpc::socket::{FarEnd, Socket};

type Logged = (Event, Option<Delta>);

#[derive(Default)]
struct Known {
    followers: HashMap<SessionId, UnboundedSender<Logged>>,
    loaded: HashSet<SessionId>,
    /// Requests that wait, by id.
    pending: HashMap<String, Pending>,
}

#[derive(Clone)]
pub(super) struct Pushes {
    known: Arc<Mutex<Known>>,
    host: UnboundedSender<HostEvent>,
}

pub(in crate::rpc) struct HostStream {
    events: UnboundedReceiver<HostEvent>,
    sockets: [Socket; 2],
}

pub(in crate::rpc) struct FollowStream {
    items: UnboundedReceiver<Logged>,
    /// What lies before is in the snapshot.
    from: Seq,
    delta: Option<Delta>,
}

impl Pushes {
    pub async fn connect(http: &Arc<Http>) -> Result<(Self, HostStream), RpcError> {
        let (host, events) = unbounded_channel();
        let pushes = Self { known: Arc::default(), host };
        let open = |path| {
            let (pushes, clock) = (pushes.clone(), http.clone());
            // The harness closes a socket that sends it a message.
            Socket::open(http, path, FarEnd::Harness, unbounded_channel().1, move |text| {
                frames::push(&mend_surrogates(text), clock.now()).into_iter().for_each(|push| pushes.sort(push));
            })
        };
        let sockets = tokio::try_join!(open("api/events.mux"), open("api/events.host"))?;
        Ok((pushes, HostStream { events, sockets: sockets.into() }))
    }

    pub fn is_loaded(&self, id: &SessionId) -> bool {
        self.known.lock().loaded.contains(id)
    }

    /// A session has one follower: this ends the one before.
    pub fn follow(&self, id: &SessionId) -> FollowStream {
        let (sender, items) = unbounded_channel();
        let mut known = self.known.lock();
        known.followers.retain(|_, follower| !follower.is_closed());
        known.followers.insert(id.clone(), sender);
        FollowStream { items, from: 0, delta: None }
    }

    /// Takes a request that we are about to settle, so that its end is not told as someone else's doing.
    pub fn claim(&self, id: &str) -> Option<Claim<'_>> {
        let (id, pending) = self.known.lock().pending.remove_entry(id)?;
        Some(Claim { pushes: self, id, pending, is_over: false })
    }

    fn sort(&self, push: Push) {
        let mut known = self.known.lock();
        let event = match push {
            Push::Event(id, record) => {
                if let Some(follower) = known.followers.get(&id).filter(|follower| !follower.is_closed()) {
                    let _ = frames::logged(&record).map(|logged| follower.send(logged).is_ok());
                }
                None
            }
            Push::Asked(request, pending) => {
                known.pending.insert(request.id.clone(), pending);
                Some(HostEvent::RequestOpened(request))
            }
            Push::QuestionResolved(id) => known.pending.remove(&id).map(|_| HostEvent::RequestClosed(id)),
            Push::ApprovalResolved(approval) => {
                let mut resolved = known.pending.extract_if(|_, pending| pending.approval.as_ref() == Some(&approval));
                resolved.next().map(|(id, _)| HostEvent::RequestClosed(id))
            }
            Push::Host(HostEvent::Loaded(id)) => known.loaded.insert(id.clone()).then_some(HostEvent::Loaded(id)),
            Push::Host(HostEvent::Unloaded(id)) => {
                known.loaded.remove(&id);
                Some(HostEvent::Unloaded(id))
            }
            Push::Host(event) => Some(event),
        };
        let _ = event.map(|event| self.host.send(event).is_ok());
    }
}

/// A request that we are settling. If this is dropped before the request is settled or lost, the request waits on.
pub(super) struct Claim<'a> {
    pushes: &'a Pushes,
    id: String,
    pub pending: Pending,
    is_over: bool,
}

impl Claim<'_> {
    pub fn settled(mut self) {
        self.is_over = true;
    }

    /// Someone else was first.
    pub fn lost(self) {
        let _ = self.pushes.host.send(HostEvent::RequestClosed(self.id.clone()));
        self.settled();
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            self.pushes.known.lock().pending.insert(self.id.clone(), self.pending.clone());
        }
    }
}

impl HostStream {
    /// An error is the end of the connection.
    pub async fn next(&mut self) -> Result<HostEvent, RpcError> {
        let [mux, host] = &mut self.sockets;
        tokio::select! {
            biased;
            Some(event) = self.events.recv() => Ok(event),
            why = mux.closed() => Err(why),
            why = host.closed() => Err(why),
        }
    }
}

impl FollowStream {
    pub(super) fn skip_to(&mut self, seq: Seq) {
        self.from = seq;
    }

    pub async fn next(&mut self) -> Result<Followed, RpcError> {
        if let Some(delta) = self.delta.take() {
            return Ok(Followed::Delta(delta));
        }
        loop {
            let (event, delta) = self.items.recv().await.ok_or(RpcError::Down)?;
            if event.seq >= self.from || matches!(event.body, Body::Trace(_)) {
                self.delta = delta;
                return Ok(Followed::Event(event));
            }
        }
    }
}
