//! Keeps a connection up, and hands out what works on whichever one is current.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt;
use tokio::sync::watch;

use super::connection::Connection;
use super::history::LogReader;
use super::http::Http;
use super::slash::JobStream;
use crate::decode::Detail;
use crate::domain::catalog::{PluginRow, SlashCommand};
use crate::domain::command::{Address, Command};
use crate::domain::lack::Method;
use crate::domain::link::{Greeting, LinkEvent};
use crate::domain::link_error::RpcError;
use crate::domain::queue::{Launch, Launched, Offer};
use crate::domain::usage::Route;
use crate::domain::{Seq, SessionId};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const SLOWEST_RETRY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Link {
    current: watch::Receiver<Option<Arc<Connection>>>,
}

impl Link {
    /// Fails if the first connection does. From then on it reconnects by itself, for as long as a clone lives.
    pub async fn open(
        http: Arc<Http>,
        sink: impl Fn(LinkEvent) + Send + 'static,
    ) -> Result<(Self, Greeting), RpcError> {
        let (mut connection, mut host, greeting) = Connection::open(&http).await?;
        let (publish, current) = watch::channel(Some(connection.clone()));
        let link = Self { current };
        tokio::spawn(async move {
            loop {
                let mut why = loop {
                    let next = tokio::select! {
                        biased;
                        () = connection.reconnect.notified() => Err(RpcError::Slept),
                        next = host.next() => next,
                    };
                    match next {
                        Ok(event) => {
                            connection.track(&event);
                            sink(LinkEvent::Host(event));
                        }
                        Err(why) => break why,
                    }
                };
                drop(host);
                publish.send_replace(None);
                let mut pause = FIRST_RETRY;
                let greeting;
                (connection, host, greeting) = loop {
                    if publish.is_closed() {
                        return;
                    }
                    sink(LinkEvent::Down(why));
                    tokio::time::sleep(pause).await;
                    pause = SLOWEST_RETRY.min(pause * 2);
                    match http.open_tunnel().and_then(|()| Connection::open(&http)).await {
                        Ok(opened) => break opened,
                        Err(error) => why = error,
                    }
                };
                // Before any feed goes on, so that its events meet the right role.
                sink(LinkEvent::Up(greeting));
                publish.send_replace(Some(connection.clone()));
            }
        });
        Ok((link, greeting))
    }

    /// What the harness has now, with no link that lasts.
    pub async fn greet_once(http: &Arc<Http>) -> Result<Greeting, RpcError> {
        Ok(Connection::open(http).await?.2)
    }

    /// It never waits for a link and never tries again: by then the command could hit another turn.
    pub async fn execute(&self, command: &Command) -> Result<(), RpcError> {
        let connection = self.now_connected()?;
        tokio::select! {
            biased;
            result = connection.wire.execute(command) => result,
            () = self.replaced(&connection) => Err(RpcError::Down),
        }
    }

    pub async fn models(&self) -> Result<Vec<Route>, RpcError> {
        self.now_connected()?.wire.models().await
    }

    /// The offer has no folders. It waits for the link: a new connection is announced just before it can be used.
    pub async fn offer(&self) -> Result<Offer, RpcError> {
        self.connected().await.ok_or(RpcError::Down)?.wire.offer().await
    }

    /// One try, on one connection. `has_folder` is whether the task's folder exists.
    pub async fn launch(&self, task: &Launch, has_folder: bool) -> Launched {
        let Ok(connection) = self.now_connected() else { return Launched::Interrupted(RpcError::Down) };
        tokio::select! {
            biased;
            launched = connection.wire.launch(task, has_folder) => launched,
            () = self.replaced(&connection) => Launched::Interrupted(RpcError::Down),
        }
    }

    pub async fn slash_commands(&self, root: &SessionId) -> Result<Vec<SlashCommand>, RpcError> {
        self.now_connected()?.wire.slash_commands(root).await
    }

    pub fn follow_job(&self, owner: &SessionId, job: &str) -> Option<JobStream> {
        self.now_connected().ok()?.wire.follow_job(owner, job)
    }

    pub async fn plugins(&self) -> Result<Vec<PluginRow>, RpcError> {
        self.now_connected()?.wire.plugins().await
    }

    /// It waits for the link, since a new connection is announced just before it can be used.
    pub async fn lacking_methods(&self) -> Result<Vec<Method>, RpcError> {
        self.connected().await.ok_or(RpcError::Down)?.wire.lacking_methods().await
    }

    /// Drops a connection that may only look open.
    pub fn reconnect(&self) {
        self.now_connected().iter().for_each(|connection| connection.reconnect.notify_one());
    }

    pub fn read(&self, address: Address, seqs: Range<Seq>, detail: Detail) -> Result<LogReader, RpcError> {
        Ok(LogReader::new(self.now_connected()?, address, seqs, detail))
    }

    fn now_connected(&self) -> Result<Arc<Connection>, RpcError> {
        self.current.borrow().clone().ok_or(RpcError::Down)
    }

    pub(super) async fn connected(&self) -> Option<Arc<Connection>> {
        self.current.clone().wait_for(Option::is_some).await.ok()?.clone()
    }

    pub(super) async fn replaced(&self, connection: &Arc<Connection>) {
        let is_other = |current: &Option<Arc<Connection>>| {
            current.as_ref().is_none_or(|current| !Arc::ptr_eq(current, connection))
        };
        let _ = self.current.clone().wait_for(is_other).await;
    }
}
