//! The way to a harness over SSH. HTTP reaches it by a socket in a private folder, so no port is opened.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::bridge::{Ask, Login, Stream};
use super::ssh;
use crate::domain::link_error::{MESSAGE_LIMIT, RpcError, SshError};
use crate::domain::place::SshHost;

/// For a login through jump hosts, and for an answer on a link that is up.
const FIRST_ANSWER: Duration = Duration::from_secs(20);
const LATER_ANSWER: Duration = Duration::from_secs(5);
const SLOWEST_RETRY: Duration = Duration::from_secs(8);
const RETRY_AFTER_REFUSAL: Duration = Duration::from_secs(60);

/// Tunnels live in tasks that are never dropped, so their folders are removed from here.
static SOCKET_FOLDERS: Mutex<Vec<TempDir>> = Mutex::new(Vec::new());

pub fn remove_sockets() {
    SOCKET_FOLDERS.lock().clear();
}

#[derive(Debug)]
pub struct Tunnel {
    pub host: SshHost,
    dsh_home: String,
    pub(super) socket: PathBuf,
    run: Mutex<Option<SshRun>>,
}

#[derive(Debug)]
struct SshRun {
    wanted: mpsc::UnboundedSender<oneshot::Sender<Stream>>,
    /// Why it has ended, and when the next may start.
    ended: watch::Receiver<Option<(RpcError, Instant)>>,
    has_answered: bool,
    /// How many runs of `ssh` in a row before this one never answered.
    failures: u32,
    _task: JoinSet<()>,
}

impl Tunnel {
    /// It connects when it is first asked something.
    pub fn new(host: SshHost, dsh_home: Option<String>) -> Result<Arc<Self>, RpcError> {
        let listen = || {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix("dsh-watch-").permissions(private).tempdir()?;
            let socket = folder.path().join("ssh");
            SOCKET_FOLDERS.lock().push(folder);
            std::io::Result::Ok((UnixListener::bind(&socket)?, socket))
        };
        let (listener, socket) = listen().map_err(|error| SshError::NoSocket { error: error.to_string() })?;
        let tunnel = Arc::new(Self { host, dsh_home: dsh_home.unwrap_or_default(), socket, run: Mutex::new(None) });
        tokio::spawn(forward(listener, Arc::downgrade(&tunnel)));
        Ok(tunnel)
    }

    pub(super) async fn login(&self) -> Result<Login, RpcError> {
        self.in_time(self.call(&Ask::Login)).await
    }

    /// Gives the answer's first line, and the stream that goes on after it.
    pub async fn converse<T: DeserializeOwned>(&self, ask: &Ask) -> Result<(T, BufReader<Stream>), RpcError> {
        let (mut stream, mut line) = (BufReader::new(self.ask(ask).await?), Vec::new());
        if (&mut stream).take(MESSAGE_LIMIT as u64).read_until(b'\n', &mut line).await.unwrap_or(0) == 0 {
            return Err(self.why_ended().await);
        }
        Ok((self.read_answer(&line)?, stream))
    }

    /// Waits for a quick answer. That also finds out whether a link that looks open still is, as after a sleep.
    pub async fn in_time<T>(&self, asking: impl Future<Output = Result<T, RpcError>>) -> Result<T, RpcError> {
        let is_up = self.run.lock().as_ref().is_some_and(|run| run.has_answered && run.ended.borrow().is_none());
        let patience = if is_up { LATER_ANSWER } else { FIRST_ANSWER };
        timeout(patience, asking).await.unwrap_or_else(|_| {
            *self.run.lock() = None;
            Err(SshError::NoAnswer { host: self.host.as_str().into() }.into())
        })
    }

    pub async fn call<T: DeserializeOwned>(&self, ask: &Ask) -> Result<T, RpcError> {
        let mut answer = Vec::new();
        if self.ask(ask).await?.take(MESSAGE_LIMIT as u64).read_to_end(&mut answer).await.is_err() || answer.is_empty()
        {
            return Err(self.why_ended().await);
        }
        self.read_answer(&answer)
    }

    fn read_answer<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T, RpcError> {
        let answer: Result<T, String> = serde_json::from_slice(json).map_err(|_| self.mismatch())?;
        self.run.lock().iter_mut().for_each(|run| run.has_answered = true);
        answer.map_err(|why| SshError::FarEnd { host: self.host.as_str().into(), why }.into())
    }

    pub fn mismatch(&self) -> RpcError {
        SshError::Unreadable { host: self.host.as_str().into() }.into()
    }

    /// Starts `ssh` if it doesn't run.
    async fn ask(&self, ask: &Ask) -> Result<Stream, RpcError> {
        self.start()?;
        match self.open(ask).await {
            Some(stream) => Ok(stream),
            None => Err(self.why_ended().await),
        }
    }

    async fn why_ended(&self) -> RpcError {
        let Some(mut ended) = self.run.lock().as_ref().map(|run| run.ended.clone()) else { return RpcError::Down };
        match timeout(Duration::from_secs(2), ended.wait_for(Option::is_some)).await {
            Ok(Ok(ending)) => ending.clone().map_or(RpcError::Down, |(why, _)| why),
            _ => RpcError::Down,
        }
    }

    async fn open(&self, ask: &Ask) -> Option<Stream> {
        let (asker, opened) = oneshot::channel();
        self.run.lock().as_ref()?.wanted.send(asker).ok()?;
        let mut stream = opened.await.ok()?;
        stream.write_all(format!("{}\n", serde_json::to_string(ask).ok()?).as_bytes()).await.ok()?;
        Some(stream)
    }

    fn start(&self) -> Result<(), RpcError> {
        let mut run = self.run.lock();
        let failures = match run.as_ref().map(|run| (run, run.ended.borrow().clone())) {
            None => 0,
            Some((_, None)) => return Ok(()),
            Some((last, _)) if last.has_answered => 0,
            Some((_, Some((why, retry_at)))) if Instant::now() < retry_at => return Err(why),
            Some((last, _)) => last.failures + 1,
        };
        let ((wanted, asked), (end, ended), mut task) =
            (mpsc::unbounded_channel(), watch::channel(None), JoinSet::new());
        let (host, dsh_home) = (self.host.clone(), self.dsh_home.clone());
        task.spawn(async move {
            let why = ssh::run(&host, &dsh_home, asked).await;
            let pause = if ssh::needs_person(&why) {
                RETRY_AFTER_REFUSAL
            } else {
                SLOWEST_RETRY.min(Duration::from_millis(500) * (failures + 1))
            };
            end.send_replace(Some((why.into(), Instant::now() + pause)));
        });
        *run = Some(SshRun { wanted, ended, has_answered: false, failures, _task: task });
        Ok(())
    }
}

async fn forward(listener: UnixListener, tunnel: Weak<Tunnel>) {
    loop {
        let Ok((mut near, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; asking again at once would spin.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Some(tunnel) = tunnel.upgrade() else { return };
        tokio::spawn(async move {
            if let Some(mut far) = tunnel.open(&Ask::Dial).await {
                let _ = tokio::io::copy_bidirectional(&mut near, &mut far).await;
            }
        });
    }
}
