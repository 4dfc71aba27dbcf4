//! The wire of dsh 0.1.5 and 0.2: methods like `session/list`, and streams on one socket.

mod commands;
mod frames;
mod mux;

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use self::mux::{Mux, Stream};
use super::blocking::without_blocking;
use super::call::Call;
use super::http::Http;
use super::pages::{Followed, Page, Snapshot, TAIL_MESSAGES};
use super::release::Release;
use super::shapes;
use super::socket::Socket;
use crate::decode::Detail;
use crate::domain::command::{Address, Command};
use crate::domain::link::HostEvent;
use crate::domain::link_error::{Oddity, RpcError};
use crate::domain::{Listing, Seq, SessionId};

/// The largest integer that the harness takes.
const PAST_ANY_END: Seq = 1 << 53;

pub(super) struct Wire {
    http: Arc<Http>,
    mux: Mux,
    /// Names this connection when it settles a request.
    client_id: String,
    release: Release,
    /// 0.1.5 wants a sub-agent's mode in its address. These turned out not to be continuable.
    one_shot: Mutex<HashSet<SessionId>>,
    /// The method that has stopped a sub-agent on this connection.
    interrupts_by: Mutex<Option<&'static str>>,
}

pub(super) struct HostStream {
    stream: Stream,
    socket: Socket,
}

pub(super) struct FollowStream(Stream);

pub struct JobStream(Stream);

impl Wire {
    pub async fn connect(http: Arc<Http>, release: Release) -> Result<(Self, HostStream), RpcError> {
        let (mux, socket) = Mux::connect(&http).await?;
        let mut stream = mux.open("$events", json!({}));
        let ready: Value = serde_json::from_str(&stream.next().await?).unwrap_or_default();
        let client_id = ready["clientId"].as_str().ok_or_else(|| http.foreign(Oddity::NoGreeting))?.to_owned();
        let (one_shot, interrupts_by) = Default::default();
        Ok((Self { http, mux, client_id, release, one_shot, interrupts_by }, HostStream { stream, socket }))
    }

    pub async fn list(&self) -> Result<Vec<Listing>, RpcError> {
        let mut listings =
            Call::new("session/list", json!({"_request": {}})).send(&self.http, shapes::listings).await?;
        if self.release == Release::V0_1_5 {
            // This release's rows don't say which sessions are loaded, but only a loaded one has a queue.
            let baseline = self.mux.open("session/control", json!({})).next().await?;
            let baseline: Value = serde_json::from_str(&baseline).unwrap_or_default();
            for listing in &mut listings {
                listing.loaded = baseline["value"]["queues"].get(listing.id.as_str()).is_some();
            }
        }
        Ok(listings)
    }

    /// This loads a cold root session and writes to its log; [`Self::peek`] doesn't.
    pub async fn follow(&self, address: &Address) -> Result<(Snapshot, FollowStream), RpcError> {
        let open = |address: Value| async move {
            let request = json!({"address": address, "maxMessages": TAIL_MESSAGES, "assistantStream": true});
            let mut stream = FollowStream(self.mux.open("session/follow", json!({"request": request})));
            loop {
                if let Followed::Snapshot(snapshot) = stream.next().await? {
                    return Ok((snapshot, stream));
                }
            }
        };
        self.addressing(address, open).await
    }

    /// Following a job doesn't consume its output, so the model can still read it.
    pub fn follow_job(&self, owner: &SessionId, job: &str) -> JobStream {
        JobStream(self.mux.open("job/follow", json!({"request": {"sessionId": owner, "jobId": job}})))
    }

    pub async fn peek(&self, address: &Address) -> Result<Snapshot, RpcError> {
        let end = Seq::try_from(self.last_seq(address).await? + 1).unwrap_or(0);
        let page =
            if end == 0 { Page::default() } else { self.page(address, end, TAIL_MESSAGES, Detail::Lean).await? };
        Ok(Snapshot { page, end, ..Snapshot::default() })
    }

    async fn last_seq(&self, address: &Address) -> Result<i64, RpcError> {
        if self.release == Release::V0_2 {
            let call = Call::new("session/projections", json!({"request": {"sessionId": address.id}}));
            if let Some(last) = call.value(&self.http).await?["asOfSeq"].as_i64() {
                return Ok(last);
            }
        }
        // Without projections, as of a log that awaits its migration, only a refused page tells where a log ends.
        let refusal = self.page(address, PAST_ANY_END, 1, Detail::Lean).await.err().unwrap_or(RpcError::Down);
        let RpcError::Refused { message, .. } = &refusal else { return Err(refusal) };
        message.split_once("past cursor ").and_then(|(_, last)| last.parse().ok()).ok_or(refusal)
    }

    pub async fn page(&self, address: &Address, before: Seq, messages: u64, detail: Detail) -> Result<Page, RpcError> {
        let fetch = |address: Value| {
            let request = json!({"address": address, "throughSeq": before.saturating_sub(1), "maxMessages": messages});
            Call::new("session/page", json!({"request": request}))
                .send(&self.http, move |json| frames::page(json, detail))
        };
        self.addressing(address, fetch).await
    }

    /// A fork's log marks where the copy of its parent's ends.
    pub async fn first_own(&self, address: &Address, tail: &Page) -> Result<Seq, RpcError> {
        let mut found = tail.after_inheritance();
        let mut before = tail.events.first().map_or(0, |event| event.seq);
        while found.is_none() && before > 0 {
            let page = self.page(address, before, 200, Detail::Lean).await?;
            found = page.after_inheritance();
            before = page.events.first().map(|event| event.seq).filter(|lowest| *lowest < before).unwrap_or(0);
        }
        Ok(found.unwrap_or(0))
    }

    pub async fn execute(&self, command: &Command) -> Result<(), RpcError> {
        match command {
            Command::Cancel { agent: Address { id, parent: Some(parent) }, .. } => self.interrupt(id, parent).await,
            _ => commands::encode(command, &self.client_id).ok_or(RpcError::NoSuchCommand)?.perform(&self.http).await,
        }
    }

    async fn interrupt(&self, child: &SessionId, parent: &SessionId) -> Result<(), RpcError> {
        let (mut calls, known) = (commands::interruptions(child, parent), *self.interrupts_by.lock());
        let names = calls.each_ref().map(|call| call.method);
        calls.sort_by_key(|call| Some(call.method) != known);
        for call in calls {
            let method = call.method;
            match call.perform(&self.http).await {
                Err(RpcError::NoSuchMethod { .. }) => {}
                outcome => return outcome.inspect(|()| *self.interrupts_by.lock() = Some(method)),
            }
        }
        Err(RpcError::NoSuchMethod { method: names.join(", ") })
    }

    async fn addressing<T, Reply>(&self, address: &Address, ask: impl Fn(Value) -> Reply) -> Result<T, RpcError>
    where
        Reply: Future<Output = Result<T, RpcError>>,
    {
        let Address { id, parent: Some(parent) } = address else {
            return ask(json!({"kind": "session", "sessionId": address.id})).await;
        };
        let child = |mode| json!({"kind": "subagent", "parentSessionId": parent, "childSessionId": id, "mode": mode});
        if self.release != Release::V0_1_5 {
            return ask(child("unknown")).await;
        }
        if !self.one_shot.lock().contains(id) {
            match ask(child("continuable")).await {
                Err(error) if error.has_code("unauthorized") => drop(self.one_shot.lock().insert(id.clone())),
                outcome => return outcome,
            }
        }
        ask(child("one-shot")).await
    }
}

impl HostStream {
    /// An error is the end of the connection.
    pub async fn next(&mut self) -> Result<HostEvent, RpcError> {
        loop {
            let item = tokio::select! {
                item = self.stream.next() => item,
                why = self.socket.closed() => return Err(why),
            };
            match item {
                Ok(json) => {
                    if let Some(event) = frames::host_event(&json) {
                        return Ok(event);
                    }
                }
                // The socket knows the reason.
                Err(RpcError::Down) => return Err(self.socket.closed().await),
                Err(error) => return Err(error),
            }
        }
    }
}

impl JobStream {
    /// More of its output, which may be none. An error is its end.
    pub async fn next(&mut self) -> Result<String, RpcError> {
        let frame: Value = serde_json::from_str(&self.0.next().await?).unwrap_or_default();
        Ok(frame["chunks"].as_array().into_iter().flatten().filter_map(|chunk| chunk["text"].as_str()).collect())
    }
}

impl FollowStream {
    pub async fn next(&mut self) -> Result<Followed, RpcError> {
        loop {
            let json = self.0.next().await?;
            if let Some(item) = without_blocking(json.len(), || frames::followed(&json)) {
                return Ok(item);
            }
        }
    }
}
