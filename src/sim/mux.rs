//! One stream socket: opening and cancelling streams, and the heartbeat.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::{self, Message};

use super::wire::Stream;
use super::{Shared, methods};

const PING_EVERY: Duration = Duration::from_secs(2);
const UNANSWERED_PINGS_ALLOWED: u32 = 2;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Order {
    Open { stream_id: String, endpoint: String, payload: Value },
    Cancel { stream_id: String },
}

/// The open streams of one socket, which are closed with it.
struct Streams<'a> {
    open: HashMap<String, Stream>,
    outgoing: mpsc::UnboundedSender<String>,
    shared: &'a Shared,
}

pub async fn serve(socket: WebSocketStream<impl AsyncRead + AsyncWrite + Unpin>, shared: &Shared) {
    let (mut sink, mut source) = socket.split();
    let (outgoing, mut frames) = mpsc::unbounded_channel();
    let (ping, mut pings) = mpsc::channel(1);
    let mut streams = Streams { open: HashMap::new(), outgoing, shared };

    // The reader runs apart from the writer, so that a peer that reads nothing is still heard and still times out.
    let read = async {
        let mut heartbeat = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut unanswered = 0;
        loop {
            tokio::select! {
                message = source.next() => {
                    unanswered = 0;
                    match message?.ok()? {
                        Message::Text(text) if streams.obey(&text).is_none() => return Some(CloseCode::Policy),
                        Message::Binary(_) => return Some(CloseCode::Unsupported),
                        _ => {}
                    }
                }
                _ = heartbeat.tick() => {
                    if unanswered == UNANSWERED_PINGS_ALLOWED {
                        return None;
                    }
                    unanswered += 1;
                    let _ = ping.try_send(());
                }
            }
        }
    };
    let write = async {
        loop {
            let message = tokio::select! {
                biased;
                Some(()) = pings.recv() => Message::Ping(Default::default()),
                Some(frame) = frames.recv() => Message::text(frame),
                else => return Ok::<(), tungstenite::Error>(()),
            };
            sink.feed(message).await?;
            if frames.is_empty() {
                sink.flush().await?;
            }
        }
    };
    let close_code = tokio::select! {
        close_code = read => close_code,
        _ = write => None,
    };
    drop(streams);
    if let Some(code) = close_code {
        let _ = timeout(PING_EVERY, sink.send(Message::Close(Some(CloseFrame { code, reason: "".into() })))).await;
    }
}

impl Streams<'_> {
    /// None if the frame breaks the protocol, which costs the client its whole socket.
    fn obey(&mut self, text: &str) -> Option<()> {
        match serde_json::from_str(text).ok()? {
            Order::Open { stream_id, .. } if self.open.contains_key(&stream_id) => return None,
            Order::Open { stream_id, endpoint, payload } => {
                let stream = Stream::new(&stream_id, self.outgoing.clone());
                match methods::open(&mut self.shared.world(), &endpoint, &payload["args"], &stream) {
                    Ok(()) => drop(self.open.insert(stream_id, stream)),
                    Err(fault) => stream.fail(&fault),
                }
            }
            Order::Cancel { stream_id } => {
                if let Some(stream) = self.open.remove(&stream_id) {
                    self.shared.world().close(&stream);
                }
            }
        }
        Some(())
    }
}

impl Drop for Streams<'_> {
    fn drop(&mut self) {
        let mut world = self.shared.world();
        self.open.values().for_each(|stream| world.close(stream));
    }
}
