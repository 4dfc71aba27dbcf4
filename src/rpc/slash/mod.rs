//! The wire of dsh 0.2: methods like `session/list`, and streams on one socket.

mod commands;
mod frames;
mod mux;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use self::mux::{Mux, Stream};
use super::socket::Socket;
use super::{Followed, HostEvent, Http, Page, RpcError, Snapshot, without_blocking};
use crate::decode::{Detail, mend_surrogates};
use crate::domain::catalog::PluginRow;
use crate::domain::command::{Address, Command};
use crate::domain::usage::Route;
use crate::domain::{Listing, Seq};

/// Messages in a snapshot: enough to fill a tall screen.
const TAIL_MESSAGES: u64 = 40;

/// One connection. A reconnect makes a new one.
pub(super) struct Wire {
    http: Arc<Http>,
    mux: Mux,
    /// Names this connection when it settles a request.
    client_id: String,
}

pub(super) struct HostStream {
    stream: Stream,
    socket: Socket,
}

pub(super) struct FollowStream(Stream);

impl Wire {
    pub async fn connect(http: Arc<Http>) -> Result<(Self, HostStream), RpcError> {
        let (mux, socket) = Mux::connect(&http).await?;
        let mut stream = mux.open("$events", json!({}));
        let ready: Value = serde_json::from_str(&stream.next().await?).unwrap_or_default();
        let client_id = ready["clientId"].as_str().ok_or_else(|| http.foreign("no greeting on its socket"))?.to_owned();
        Ok((Self { http, mux, client_id }, HostStream { stream, socket }))
    }

    pub async fn list(&self) -> Result<Vec<Listing>, RpcError> {
        self.call("session/list", json!({"_request": {}}), frames::listings).await
    }

    pub async fn models(&self) -> Result<Vec<Route>, RpcError> {
        self.call("session/modelCatalog", json!({}), frames::models).await
    }

    pub async fn plugins(&self) -> Result<Vec<PluginRow>, RpcError> {
        self.call("pluginInventory/list", json!({}), frames::plugins).await
    }

    /// This loads a cold root session and writes to its log; [`Self::peek`] doesn't.
    pub fn follow(&self, address: &Address) -> FollowStream {
        let request = json!({"address": address_json(address), "maxMessages": TAIL_MESSAGES, "assistantStream": true});
        FollowStream(self.mux.open("session/follow", json!({"request": request})))
    }

    pub async fn peek(&self, address: &Address) -> Result<Snapshot, RpcError> {
        let args = json!({"request": {"sessionId": address.id}});
        let projections: Value = self.call("session/projections", args, |json| serde_json::from_str(json)).await?;
        let Some(last) = projections["asOfSeq"].as_i64() else {
            let why = projections["kind"].as_str().unwrap_or("not found");
            return Err(RpcError::refused(
                &json!({"code": why, "message": "it cannot be read until it is opened in the harness"}),
            ));
        };
        let end = Seq::try_from(last + 1).unwrap_or(0);
        let page =
            if end == 0 { Page::default() } else { self.page(address, end, TAIL_MESSAGES, Detail::Lean).await? };
        Ok(Snapshot { page, end, ..Snapshot::default() })
    }

    /// The last `messages` messages before `before`, with all events between them.
    pub async fn page(&self, address: &Address, before: Seq, messages: u64, detail: Detail) -> Result<Page, RpcError> {
        let request =
            json!({"address": address_json(address), "throughSeq": before.saturating_sub(1), "maxMessages": messages});
        self.call("session/page", json!({"request": request}), |json| frames::page(json, detail)).await
    }

    pub async fn execute(&self, command: &Command) -> Result<(), RpcError> {
        let (method, args) = commands::encode(command, &self.client_id)
            .ok_or_else(|| RpcError::Closed("this wire has no such command".into()))?;
        self.call(method, args, |_| Ok(())).await
    }

    async fn call<T>(
        &self,
        method: &str,
        args: Value,
        read: impl FnOnce(&str) -> serde_json::Result<T>,
    ) -> Result<T, RpcError> {
        #[derive(Deserialize)]
        struct Reply<'a> {
            #[serde(borrow)]
            result: Outcome<'a>,
        }
        #[derive(Deserialize)]
        struct Outcome<'a> {
            #[serde(borrow)]
            value: Option<&'a RawValue>,
            error: Option<Value>,
        }

        let body = json!({"type": "client-request", "rpcId": "1", "method": method, "payload": {"args": args}});
        let text = self.http.post(&format!("api/{method}"), &body).await?;
        without_blocking(text.len(), || {
            let text = mend_surrogates(&text);
            let unreadable = |_| self.http.foreign(&format!("its reply to {method} is unreadable"));
            let Reply { result } = serde_json::from_str(&text).map_err(unreadable)?;
            match result.error {
                Some(error) => Err(RpcError::refused(&error)),
                None => read(result.value.map_or("null", RawValue::get)).map_err(unreadable),
            }
        })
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
                Err(error) if error == RpcError::down() => return Err(self.socket.closed().await),
                Err(error) => return Err(error),
            }
        }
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

fn address_json(address: &Address) -> Value {
    match &address.parent {
        None => json!({"kind": "session", "sessionId": address.id}),
        Some(parent) => {
            json!({"kind": "subagent", "parentSessionId": parent, "childSessionId": address.id, "mode": "unknown"})
        }
    }
}
