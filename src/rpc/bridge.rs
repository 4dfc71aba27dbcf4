//! What is spoken through `ssh`. At the far end, `dsh-watch bridge` prints its greeting, and then its standard input and
//! output carry many streams at once. Each stream begins with one [`Ask`] as a line of JSON.

use std::path::PathBuf;
use std::task::Poll;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};

use super::release::Release;
use crate::domain::SessionId;
use crate::domain::changes::RunFacts;

/// The protocol's version follows it. Within one version, asks and fields may only be added.
pub const GREETING: &str = "dsh-watch bridge ";
pub const VERSION: u32 = 2;

pub type Stream = Compat<yamux::Stream>;

/// Unless it says otherwise, the answer is one `Result` with a text for its error, as JSON.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "ask", rename_all = "kebab-case")]
pub enum Ask {
    /// For a [`Login`] to the harness that runs now.
    Login,
    /// The stream becomes a connection to that harness.
    Dial,
    /// The answer is a line with the `Result` of the daemon's greeting. The stream then is a client's line to that daemon.
    Daemon,
    /// For the [`Ran`] of dsh-watch with these arguments.
    Run { arguments: Vec<String> },
    /// The same, but the standard output follows the answer's line, byte for byte.
    Pipe { arguments: Vec<String> },
    /// For what this run has changed, in one turn or in all. With `is_fresh`, a run at work gets a checkpoint first.
    Changes { run: RunFacts, turn: Option<u32>, is_fresh: bool },
    /// For the diff of one of those files.
    FileDiff { root: SessionId, turn: Option<u32>, name: String },
    /// The answer is a line with a `Result`, and then a ZIP of that run's stored logs.
    Logs { path: Option<PathBuf>, session: Option<String> },
}

#[derive(Serialize, Deserialize)]
pub struct Login {
    /// The cookie is good only for this one.
    pub address: String,
    pub cookie: String,
    /// Finding it out from afar would take a round trip or three.
    pub release: Option<Release>,
}

/// The preview of a rewind ends with this, and the digest of its plan.
pub const PLAN_MARK: &str = "\nplan:";

#[derive(Serialize, Deserialize)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
    /// How many bytes follow, for [`Ask::Pipe`].
    #[serde(default)]
    pub piped: u64,
}

/// Carries all streams until the line ends. It opens one for each of `wanted`, and passes the other side's to `accept`.
pub async fn carry(
    line: impl AsyncRead + AsyncWrite + Unpin,
    mode: yamux::Mode,
    mut wanted: mpsc::UnboundedReceiver<oneshot::Sender<Stream>>,
    accept: impl Fn(Stream),
) {
    let (mut connection, mut waiting) = (yamux::Connection::new(line.compat(), yamux::Config::default(), mode), None);
    std::future::poll_fn(|context| {
        loop {
            if waiting.is_none()
                && let Poll::Ready(next) = wanted.poll_recv(context)
            {
                waiting = next;
            }
            if waiting.is_some()
                && let Poll::Ready(opened) = connection.poll_new_outbound(context)
            {
                let Ok(stream) = opened else { return Poll::Ready(()) };
                let _ = waiting.take().map(|asker| asker.send(stream.compat()));
                continue;
            }
            match std::task::ready!(connection.poll_next_inbound(context)) {
                Some(Ok(stream)) => accept(stream.compat()),
                _ => return Poll::Ready(()),
            }
        }
    })
    .await
}
