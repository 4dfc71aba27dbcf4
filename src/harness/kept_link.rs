//! A link to a harness that may not answer yet. Once it has, the link reconnects by itself.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::domain::link::LinkEvent;
use crate::rpc::{Http, Link, RpcError};
use crate::system::task::Task;

const RETRY_EVERY: Duration = Duration::from_millis(500);

pub struct KeptLink {
    link: Arc<OnceLock<Link>>,
    _connecting: Task,
}

impl KeptLink {
    pub fn open(http: Arc<Http>, sink: impl Fn(LinkEvent) + Send + 'static) -> Self {
        let link = Arc::default();
        Self { _connecting: Task::spawn(connect(http, Arc::clone(&link), sink)), link }
    }

    /// It is there before the first [`LinkEvent::Up`] is told.
    pub fn get(&self) -> Option<&Link> {
        self.link.get()
    }
}

impl Drop for KeptLink {
    /// The link's own task ends at its next try, since nobody has the link any more.
    fn drop(&mut self) {
        self.get().into_iter().for_each(Link::reconnect);
    }
}

async fn log_in(http: &Http) -> Result<(), RpcError> {
    let Some(token) = http.endpoint().token else { return Ok(()) };
    http.log_in(&token).await.map(drop)
}

async fn connect(http: Arc<Http>, slot: Arc<OnceLock<Link>>, sink: impl Fn(LinkEvent)) {
    loop {
        // What the harness says right after its greeting must not overtake that.
        let (events, mut early) = tokio::sync::mpsc::unbounded_channel();
        let opening = async {
            if http.cookie().is_none() {
                log_in(&http).await?;
            }
            Link::open(http.clone(), move |event| drop(events.send(event))).await
        };
        let opened = opening.await.map(|(link, greeting)| slot.set(link).map(|()| greeting));
        let mut next = match opened {
            Ok(greeting) => greeting.ok().map(LinkEvent::Up),
            Err(why) => Some(LinkEvent::Down(why)),
        };
        while let Some(event) = next {
            // A harness that was restarted or upgraded may want a new login.
            if matches!(event, LinkEvent::Down(RpcError::NotLoggedIn { .. })) {
                let _ = log_in(&http).await;
            }
            sink(event);
            next = early.recv().await;
        }
        tokio::time::sleep(RETRY_EVERY).await;
    }
}
