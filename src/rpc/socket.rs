//! A WebSocket that stays alive whatever its users do, and ends when its peer falls silent.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutStream;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::blocking::without_blocking;
use super::http::Http;
use crate::domain::Millis;
use crate::domain::link_error::{MESSAGE_LIMIT, RpcError};

/// The harness pings every 2 s. This counts bytes, not frames, so a huge frame on a slow line is no silence.
const SILENCE: Duration = Duration::from_secs(7);
/// The harness drops a peer that is silent for 4 s, and its own ping can be stuck behind a huge frame.
const PING_EVERY: Duration = Duration::from_secs(2);

/// Who is at the other end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FarEnd {
    Harness,
    /// Its daemon speaks every second by itself, and drops nobody for silence, so it needs no pings.
    Plugin,
}

/// Dropping it closes the socket.
pub(super) struct Socket {
    tasks: JoinSet<RpcError>,
}

impl Socket {
    /// `on_text` runs on the reader's task and must not wait.
    pub async fn open(
        http: &Http,
        path: &str,
        far_end: FarEnd,
        mut outgoing: mpsc::UnboundedReceiver<String>,
        mut on_text: impl FnMut(&str) + Send + 'static,
    ) -> Result<Self, RpcError> {
        let mut stream = TimeoutStream::new(http.upgrade(path, "websocket").await?);
        stream.set_read_timeout(Some(SILENCE));
        let config = (WebSocketConfig::default().read_buffer_size(16 * 1024))
            .max_frame_size(Some(MESSAGE_LIMIT))
            .max_message_size(Some(MESSAGE_LIMIT));
        let (mut writer, mut reader) =
            WebSocketStream::from_raw_socket(Box::pin(stream), Role::Client, Some(config)).await.split();

        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            loop {
                match reader.next().await {
                    Some(Ok(Message::Text(text))) => without_blocking(text.len(), || on_text(&text)),
                    Some(Ok(_)) => {}
                    Some(Err(error)) => return closed(&error),
                    None => return closed(&Error::ConnectionClosed),
                }
            }
        });
        tasks.spawn(async move {
            let mut pings = tokio::time::interval(PING_EVERY);
            pings.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                let message = tokio::select! {
                    Some(text) = outgoing.recv() => Message::text(text),
                    _ = pings.tick(), if far_end == FarEnd::Harness => Message::Ping(Default::default()),
                    else => std::future::pending().await,
                };
                if let Err(error) = writer.send(message).await {
                    return closed(&error);
                }
            }
        });
        Ok(Self { tasks })
    }

    /// Waits for its end, and says why.
    pub async fn closed(&mut self) -> RpcError {
        self.tasks.join_next().await.and_then(Result::ok).unwrap_or(RpcError::Down)
    }
}

fn closed(error: &Error) -> RpcError {
    match error {
        Error::Capacity(_) => RpcError::TooLarge,
        Error::Io(error) if error.kind() == std::io::ErrorKind::TimedOut => {
            RpcError::Silent(SILENCE.as_millis() as Millis)
        }
        _ => RpcError::SocketClosed,
    }
}
