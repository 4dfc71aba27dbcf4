//! The wire of dsh 0.1.0: methods like `session.list`, no login, and two sockets that push everything unasked.

mod commands;
mod frames;
mod pushes;

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::json;

use self::pushes::Pushes;
pub(super) use self::pushes::{FollowStream, HostStream};
use super::call::Call;
use super::http::Http;
use super::pages::{Page, Snapshot, TAIL_MESSAGES};
use super::shapes;
use crate::decode::Detail;
use crate::domain::command::{Address, Command};
use crate::domain::event::Event;
use crate::domain::link_error::RpcError;
use crate::domain::request::Settlement;
use crate::domain::text::one_line;
use crate::domain::{Listing, Seq, SessionId};

/// Far more than a person sends before the log shows the first.
const PROMPTS_REMEMBERED: usize = 64;

pub(super) struct Wire {
    http: Arc<Http>,
    pushes: Pushes,
    /// The ids of the last prompts. Later releases drop a repeated one themselves.
    prompted: tokio::sync::Mutex<VecDeque<String>>,
}

impl Wire {
    pub async fn connect(http: Arc<Http>) -> Result<(Self, HostStream), RpcError> {
        let (pushes, host) = Pushes::connect(&http).await?;
        Ok((Self { http, pushes, prompted: Default::default() }, host))
    }

    pub async fn list(&self) -> Result<Vec<Listing>, RpcError> {
        let mut listings = Call::new("session.list", json!({})).send(&self.http, shapes::listings).await?;
        listings.iter_mut().for_each(|listing| listing.loaded |= self.pushes.is_loaded(&listing.id));
        Ok(listings)
    }

    /// The socket repeats no event, so it is listened to before the history is asked for.
    pub async fn follow(&self, address: &Address) -> Result<(Snapshot, FollowStream), RpcError> {
        let mut stream = self.pushes.follow(&address.id);
        let snapshot = self.peek(address).await?;
        stream.skip_to(snapshot.end);
        Ok((snapshot, stream))
    }

    pub async fn peek(&self, address: &Address) -> Result<Snapshot, RpcError> {
        let args = json!({"sessionId": address.id, "maxMessages": TAIL_MESSAGES});
        Call::new("session.history", args).send(&self.http, |json| frames::snapshot(json, address)).await
    }

    pub async fn page(&self, id: &SessionId, before: Seq, messages: u64, detail: Detail) -> Result<Page, RpcError> {
        let args = json!({"sessionId": id, "beforeSeq": before, "maxMessages": messages});
        Call::new("session.history", args).send(&self.http, |json| frames::page(json, detail)).await
    }

    /// Nothing on this wire says how much of a fork is inherited, so this finds where the two logs part.
    pub async fn first_own(&self, id: &SessionId, source: &SessionId, end: Seq) -> Result<Seq, RpcError> {
        let mut unsure = 0..end;
        while !unsure.is_empty() {
            let seq = unsure.start.midpoint(unsure.end);
            let (own, inherited) = tokio::try_join!(self.event_at(id, seq), self.event_at(source, seq))?;
            unsure = if own.is_some() && own == inherited { seq + 1..unsure.end } else { unsure.start..seq };
        }
        Ok(unsure.start)
    }

    async fn event_at(&self, id: &SessionId, seq: Seq) -> Result<Option<Event>, RpcError> {
        match self.page(id, seq + 1, 1, Detail::Lean).await {
            // With its source deleted, a fork is the only record of what was spent.
            Err(error) if error.has_code("session-not-found") => Ok(None),
            page => Ok(page?.events.pop().filter(|event| event.seq == seq)),
        }
    }

    pub async fn execute(&self, command: &Command) -> Result<(), RpcError> {
        match command {
            Command::Settle { request, with } => self.settle(request, with).await,
            Command::Prompt { request_id, .. } => {
                let mut prompted = self.prompted.lock().await;
                if !prompted.contains(request_id) {
                    Call { id: request_id, ..commands::encode(command)? }.perform(&self.http).await?;
                    prompted.truncate(PROMPTS_REMEMBERED);
                    prompted.push_front(request_id.clone());
                }
                Ok(())
            }
            _ => commands::encode(command)?.perform(&self.http).await,
        }
    }

    async fn settle(&self, id: &str, with: &Settlement) -> Result<(), RpcError> {
        let claim = self.pushes.claim(id).ok_or(RpcError::SettledAlready)?;
        let response =
            json!({"type": "client-response", "rpcId": id, "result": commands::result(&claim.pending, with)});
        let receipt: serde_json::Value =
            serde_json::from_str(&self.http.post("api/respond", &response).await?).unwrap_or_default();
        match receipt["reason"].as_str() {
            _ if receipt["accepted"] == true => {
                claim.settled();
                Ok(())
            }
            Some("not-pending") => {
                claim.lost();
                Err(RpcError::SettledAlready)
            }
            reason => Err(RpcError::AnswerRefused { code: one_line(reason.unwrap_or("unknown"), 300) }),
        }
    }
}
