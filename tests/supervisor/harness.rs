//! One harness's process: whether it runs, and whether it can be reached.

use dsh_watch::domain::Millis;
use dsh_watch::domain::link::HostEvent;
use dsh_watch::domain::secret::Secret;
use dsh_watch::protocol::Location;

#[derive(Default)]
pub struct Harness {
    /// `None` for a headless one.
    pub location: Option<Location>,
    /// Each start gives it another.
    pub pid: u32,
    /// On the machine's clock.
    pub started: Millis,
    pub is_up: bool,
    /// When it starts again, after a crash.
    pub restarts_at: Option<Millis>,
    /// Its steps wait for a verdict.
    pub has_plugin: bool,
    /// Until then its port carries nothing, and with `is_cut_silent` the sockets to it look open.
    pub cut_until: Millis,
    pub is_cut_silent: bool,
    /// All that it has told its clients so far.
    pub news: Vec<HostEvent>,
}

impl Harness {
    pub fn web(port: usize) -> Self {
        let address = format!("http://127.0.0.1:{port}");
        Self {
            location: Some(Location { url: Secret(address.clone()), address, ..Location::default() }),
            ..Self::default()
        }
    }

    pub fn is_headless(&self) -> bool {
        self.location.is_none()
    }

    pub fn is_at(&self, address: &str) -> bool {
        self.location.as_ref().is_some_and(|location| location.address == address)
    }

    pub fn is_reachable(&self, now: Millis) -> bool {
        self.is_up && now >= self.cut_until
    }
}
