//! Many streams on the one socket of the slash wire.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::decode::{mend_surrogates, parsed};
use crate::domain::link_error::RpcError;
use crate::rpc::http::Http;
use crate::rpc::socket::{FarEnd, Socket};

type Item = Result<String, RpcError>;

#[derive(Default)]
struct Streams {
    open: HashMap<String, mpsc::UnboundedSender<Item>>,
    /// A reused id would close the whole socket.
    opened: u64,
    socket_closed: bool,
}

#[derive(Clone)]
pub(super) struct Mux {
    outgoing: mpsc::UnboundedSender<String>,
    streams: Arc<Mutex<Streams>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Frame<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    stream_id: &'a str,
    value: Option<&'a RawValue>,
    error: Option<Value>,
}

/// The reader's hold on the streams: when the reader goes, they all end.
struct Router(Mux);

impl Router {
    fn route(&self, text: &str) {
        let text = mend_surrogates(text);
        let Some(frame) = parsed("a frame", serde_json::from_str::<Frame>(&text)) else { return };
        let item = match (frame.kind, frame.value, frame.error) {
            ("item", Some(value), _) => Ok(value.get().to_owned()),
            ("error", _, error) => Err(RpcError::refused(&error.unwrap_or_default())),
            ("end", ..) => Err(RpcError::StreamEnded),
            _ => return,
        };
        if let Some(stream) = self.0.streams.lock().open.get(frame.stream_id) {
            let _ = stream.send(item);
        }
    }
}

impl Drop for Router {
    fn drop(&mut self) {
        *self.0.streams.lock() = Streams { socket_closed: true, ..Streams::default() };
    }
}

impl Mux {
    pub async fn connect(http: &Http) -> Result<(Self, Socket), RpcError> {
        let (outgoing, queue) = mpsc::unbounded_channel();
        let mux = Self { outgoing, streams: Arc::default() };
        let router = Router(mux.clone());
        Ok((mux, Socket::open(http, "api/remote.mux", FarEnd::Harness, queue, move |text| router.route(text)).await?))
    }

    pub fn open(&self, endpoint: &str, args: Value) -> Stream {
        let (sender, items) = mpsc::unbounded_channel();
        let mut streams = self.streams.lock();
        streams.opened += 1;
        let id = format!("s{}", streams.opened);
        if !streams.socket_closed {
            streams.open.insert(id.clone(), sender);
        }
        self.send(&json!({"type": "open", "streamId": id, "endpoint": endpoint, "payload": {"args": args}}));
        Stream { id, items, mux: self.clone() }
    }

    fn send(&self, frame: &Value) {
        // A closed socket shows as the end of each stream.
        let _ = self.outgoing.send(frame.to_string());
    }
}

/// Dropping it cancels the stream.
pub(super) struct Stream {
    id: String,
    items: mpsc::UnboundedReceiver<Item>,
    mux: Mux,
}

impl Stream {
    /// The JSON of the next item, its surrogates mended.
    pub async fn next(&mut self) -> Item {
        self.items.recv().await.unwrap_or(Err(RpcError::Down))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.mux.streams.lock().open.remove(&self.id);
        self.mux.send(&json!({"type": "cancel", "streamId": self.id}));
    }
}
