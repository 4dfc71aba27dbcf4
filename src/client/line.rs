//! One connection to a daemon. It is the same whether a socket, `ssh` or the plugin's route carries it.

use std::path::Path;
use std::time::Duration;

use color_eyre::eyre::{Result, eyre};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use crate::daemon::launch::{self, Greeted};
use crate::protocol::{Ask, DaemonStatus, Files, Greeting, Opening, Reply};
use crate::rpc::{Http, RpcError, open_route};
use crate::system::task::Task;
use crate::words::{language, tr};

/// A daemon speaks every second to a client that watches, and answers at once when it is asked.
const SILENCE: Duration = Duration::from_secs(3);
const FAR_SILENCE: Duration = Duration::from_secs(7);
/// After a suspension of this process, what has arrived meanwhile is still to be read.
const SECOND_LOOK: Duration = Duration::from_millis(250);

pub struct Line {
    pub greeting: Greeting,
    /// The daemon is not this user's own on this machine.
    pub is_far: bool,
    outgoing: UnboundedSender<String>,
    incoming: UnboundedReceiver<String>,
    _carrier: Task,
}

impl Line {
    pub fn over(stream: impl AsyncRead + AsyncWrite + Send + 'static, greeting: Greeting, is_far: bool) -> Self {
        let ((outgoing, mut texts), (arrived, incoming)) = (unbounded_channel::<String>(), unbounded_channel());
        let (input, mut output) = tokio::io::split(stream);
        let reading = async move {
            let mut lines = BufReader::new(input).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                let _ = arrived.send(line);
            }
        };
        let writing = async move {
            while let Some(text) = texts.recv().await {
                let _ = output.write_all((text + "\n").as_bytes()).await.and(output.flush().await);
            }
        };
        let _carrier = Task::spawn(async {
            tokio::select! { () = reading => {}, () = writing => {} }
        });
        Self { greeting, is_far, outgoing, incoming, _carrier }
    }

    /// `None` where the daemon doesn't take the opening.
    pub async fn local(Greeted { stream, greeting, .. }: Greeted, opening: &Opening) -> Option<Self> {
        Self::over(stream, greeting, false).open(opening).await
    }

    /// A line to this machine's daemon, which is started if need be.
    pub async fn start(state_dir: &Path, opening: &Opening) -> Result<Self> {
        // A daemon may be leaving, or be replaced, just as it greets.
        for _ in 0..3 {
            if let Some(line) = Self::local(launch::connect(state_dir).await?, opening).await {
                return Ok(line);
            }
        }
        Err(silent_daemon())
    }

    /// A line about this machine's channels and records, and no one harness.
    pub async fn to_machine(files: Files) -> Result<Self> {
        Self::start(&crate::store::state_dir()?, &Opening::Machine { files, language: language() }).await
    }

    /// The plugin opens the line itself, so that it leads to that harness alone.
    pub async fn on_route(http: &Http) -> Result<Option<Self>, RpcError> {
        let ((outgoing, texts), (arrived, mut incoming)) = (unbounded_channel(), unbounded_channel());
        let _carrier = Task::spawn(open_route(http, texts, arrived).await?);
        let greeting = timeout(FAR_SILENCE, incoming.recv()).await.ok().flatten();
        let Some(greeting) = greeting.and_then(|text| serde_json::from_str(&text).ok()) else { return Ok(None) };
        Ok(Self { greeting, is_far: true, outgoing, incoming, _carrier }.opened().await)
    }

    pub async fn open(self, opening: &Opening) -> Option<Self> {
        self.write(opening);
        self.opened().await
    }

    pub async fn opened(mut self) -> Option<Self> {
        matches!(self.next().await, Some(Reply::Opened)).then_some(self)
    }

    pub fn send(&self, ask: &Ask) {
        self.write(ask);
    }

    fn write(&self, message: &impl Serialize) {
        serde_json::to_string(message).into_iter().for_each(|text| drop(self.outgoing.send(text)));
    }

    /// Waits for as long as the line is open. What this build doesn't know is passed over.
    pub async fn receive(&mut self) -> Option<Reply> {
        loop {
            if let Ok(reply) = serde_json::from_str(&self.incoming.recv().await?) {
                return Some(reply);
            }
        }
    }

    /// `None` also where the daemon has fallen silent.
    pub async fn next(&mut self) -> Option<Reply> {
        match timeout(if self.is_far { FAR_SILENCE } else { SILENCE }, self.receive()).await {
            Ok(reply) => reply,
            Err(_) => timeout(SECOND_LOOK, self.receive()).await.ok()?,
        }
    }

    /// For a line that watches nothing, and so gets only answers.
    pub async fn call(&mut self, ask: &Ask) -> Result<Reply> {
        self.send(ask);
        self.next().await.ok_or_else(silent_daemon)
    }

    pub async fn status(&mut self) -> Result<DaemonStatus> {
        match self.call(&Ask::Status).await? {
            Reply::Status(status) => Ok(*status),
            _ => Err(silent_daemon()),
        }
    }
}

pub fn silent_daemon() -> color_eyre::Report {
    eyre!(tr("daemon-does-not-answer"))
}
