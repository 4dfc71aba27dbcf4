//! A simulated harness that speaks the wire of dsh 0.2.1 on loopback.
//!
//! It uses nothing else of this crate, so that a mistake in the client can't be mirrored here.
//! Each agent is a state machine that is told the time; one task drives them all.

mod agent;
mod history;
mod http;
mod inbox;
mod log;
mod methods;
mod mux;
pub mod night;
mod plugin;
mod reply;
mod script;
mod session;
mod stage;
#[cfg(test)]
mod tests;
mod tool;
mod wire;
mod world;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::{Mutex, MutexGuard};
use tokio::io::{AsyncBufRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};

pub use history::History;
pub use script::{Call, Delivered, Script, Seen, Step, ToolResult, steps};

use inbox::Lane;
use wire::{Millis, new_id};
use world::World;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// How far the harness's clock is ahead of this machine's; negative if it is behind.
    pub clock_offset_ms: i64,
}

/// Dropping it closes the port and every connection.
pub struct Sim {
    address: SocketAddr,
    shared: Arc<Shared>,
    _running: watch::Sender<()>,
}

impl Sim {
    /// Must be called inside a tokio runtime, of either kind. The other methods may be called from any thread.
    pub fn start(options: Options) -> io::Result<Self> {
        Handle::try_current().map_err(io::Error::other)?;
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let (running, stopped) = watch::channel(());
        let shared = Arc::new(Shared {
            world: Mutex::default(),
            changed: Notify::new(),
            stopped,
            started: Instant::now(),
            started_at: wire::millis(since_epoch).saturating_add(options.clock_offset_ms),
            token: new_id(),
            secret: new_id(),
        });
        shared.spawn(http::serve(TcpListener::from_std(listener)?, Arc::clone(&shared)));
        shared.spawn(drive_agents(Arc::clone(&shared)));
        Ok(Self { address, shared, _running: running })
    }

    /// What `dsh web` would print, token and all.
    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.shared.token)
    }

    /// An idle session, and its id. The script must not call back into this `Sim`.
    pub fn add_session(&self, title: &str, script: impl Script) -> String {
        self.add_session_with_history(title, History::default(), script)
    }

    /// The history is played at once, and dated to end shortly before now.
    pub fn add_session_with_history(&self, title: &str, history: History, script: impl Script) -> String {
        let mut agent = history.play(title, self.shared.now());
        agent.set_script(script);
        self.shared.change(|world, _| world.add(agent))
    }

    /// Loads the plugin. `line` leads to a daemon that has been sent its opening, and `state` is its route's answer.
    pub async fn plug(
        &self,
        line: impl AsyncBufRead + AsyncWrite + Unpin + Send + 'static,
        state: String,
    ) -> Option<()> {
        plugin::connect(line, state, &self.shared).await
    }

    /// Queues a person's message. False if there is no such session.
    pub fn prompt(&self, session: &str, text: &str) -> bool {
        self.shared.change(|world, now| {
            world.agent(session).map(|agent| agent.prompt(Lane::NextTurn, &new_id(), text, now)).is_ok()
        })
    }
}

/// What the tasks of one simulated harness have in common.
struct Shared {
    world: Mutex<World>,
    changed: Notify,
    stopped: watch::Receiver<()>,
    started: Instant,
    started_at: Millis,
    token: String,
    secret: String,
}

impl Shared {
    fn now(&self) -> Millis {
        self.started_at.saturating_add(wire::millis(self.started.elapsed()))
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }

    /// Acts on the world, then tells clients and the driver what came of it.
    fn change<T>(&self, act: impl FnOnce(&mut World, Millis) -> T) -> T {
        let mut world = self.world();
        let result = act(&mut world, self.now());
        world.announce();
        self.changed.notify_one();
        result
    }

    /// The task ends with the `Sim`.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut stopped = self.stopped.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = task => {}
                _ = stopped.changed() => {}
            }
        });
    }
}

async fn drive_agents(shared: Arc<Shared>) {
    loop {
        let due = shared.world().advance(shared.now());
        match due.map(|due| due - shared.now()) {
            None => shared.changed.notified().await,
            // A script without pauses must not starve the sockets.
            Some(..=0) => tokio::task::yield_now().await,
            Some(wait) => tokio::select! {
                () = sleep(Duration::from_millis(wait.unsigned_abs())) => {}
                () = shared.changed.notified() => {}
            },
        }
    }
}
