//! One harness as the daemon knows it, and for how long it is kept.
//!
//! The plugin and the wire are two ways to see it and to act on it. A web harness has the wire, and may have the plugin
//! too. A headless one has only the plugin.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::LazyLock;

use super::Supervisor;
use super::messages::{ConnectionId, HarnessId, Output, Setup, StoredLogs};
use super::wakeups::Troubles;
use crate::domain::catalog::Peer;
use crate::domain::lack::{Hook, Method};
use crate::domain::link_error::RpcError;
use crate::domain::request::Request;
use crate::domain::{HOUR, Millis, SECOND, SessionId};
use crate::follow::sessions::Sessions;
use crate::guards::daily::ledger::Day;
use crate::protocol::view::Plugin;
use crate::protocol::{Files, Location, Role};

/// A harness that nothing needs is kept this long, so that a status bar's next look finds it read.
pub const LINGER: Millis = 30 * SECOND;
/// A harness that died under its work is waited for this long, to resume its runs and to say that it is back.
const AWAITED_FOR: Millis = HOUR;
/// The end of a harness's process is noticed within this time.
const NOTICED_WITHIN: Millis = SECOND;
/// Some releases unload a plugin up to 3 s before they load its successor.
pub const UPGRADE_GAP: Millis = 4 * SECOND;

#[derive(Debug, Default)]
pub(super) struct Harness {
    pub id: HarnessId,
    /// `None` for a headless harness, and for a client that asks only for a home's headless runs.
    pub location: Option<Location>,
    pub files: Files,
    /// Names its home, once that is known to be on this machine.
    pub home: Option<u64>,
    pub link: Link,
    pub peer: Peer,
    pub sessions: Sessions,
    /// Those that the wire has told of, for all sessions.
    pub requests: Vec<Request>,
    pub plugin: Plugin,
    /// When its route last gave another answer, on this machine's clock.
    pub plugin_changed_at: Millis,
    /// The last plugin that connected.
    pub plugged: Option<Plugged>,
    pub hooks_lacking: Vec<Hook>,
    pub methods_lacking: Vec<Method>,
    /// `None` until its plugin has told it, and empty where the plugin can't read it.
    pub version: Option<String>,
    /// Those of its last drill, with the time at which they went.
    pub struck: BTreeMap<SessionId, Millis>,
    /// How far its clock is ahead of this machine's.
    pub ahead: Millis,
    pub day: Day,
    /// The runs in its home, once that is scanned.
    pub stored: Option<BTreeMap<SessionId, StoredLogs>>,
    /// The runs that are yet to be read, and those whose files are being read.
    pub unread: VecDeque<SessionId>,
    pub reading_files: BTreeSet<SessionId>,
    /// The logs of one of them could not be read, so the day lacks it.
    pub lacks_stored_run: bool,
    /// What the summaries of its runs must have been made from.
    pub basis: u64,
    /// The name of its alarm, while that is kept.
    pub alarm: Option<String>,
    pub was_busy_at_last_sight: bool,
    pub troubles: Troubles,
    needed_at: Millis,
}

#[derive(Debug, Default)]
pub(super) enum Link {
    #[default]
    Connecting,
    Up {
        since: Millis,
    },
    Down {
        /// Since when nothing has been seen, and since when this machine has been awake and failing to connect.
        since: Millis,
        failing_since: Millis,
        why: RpcError,
        has_successor: bool,
    },
}

#[derive(Debug)]
pub(super) struct Plugged {
    /// `None` once it has ended.
    pub connection: Option<ConnectionId>,
    pub pid: u32,
    pub started: Millis,
    pub ended_at: Millis,
    /// The plugin has said that it is being unloaded, so its end is no crash.
    pub said_bye: bool,
}

impl Harness {
    pub fn connection(&self) -> Option<ConnectionId> {
        self.plugged.as_ref()?.connection
    }

    pub fn is_headless(&self) -> bool {
        self.location.is_none()
    }

    pub fn is_linked(&self) -> bool {
        matches!(self.link, Link::Up { .. })
    }

    pub fn is_down(&self) -> bool {
        matches!(self.link, Link::Down { .. })
    }

    pub fn is_seen(&self) -> bool {
        self.connection().is_some() || self.is_linked()
    }

    /// Whether its alarm is to ring, also where another harness of its home takes up its runs.
    pub fn is_lost_at_work(&self) -> bool {
        self.was_busy_at_last_sight && self.is_down() && !self.is_seen() && !self.has_successor()
    }

    pub fn has_successor(&self) -> bool {
        matches!(self.link, Link::Down { has_successor: true, .. })
    }

    pub fn machine_clock_was_set(&mut self, by: Millis) {
        (self.plugin_changed_at, self.needed_at) = (self.plugin_changed_at + by, self.needed_at + by);
        if let Some(plugged) = &mut self.plugged {
            (plugged.started, plugged.ended_at) = (plugged.started + by, plugged.ended_at + by);
        }
    }

    pub fn known_version(&self) -> Option<&str> {
        self.version.as_deref().filter(|version| !version.is_empty())
    }

    /// Like `dsh 0.2.1-rc.2`.
    pub fn name(&self) -> String {
        format!("dsh {}", self.known_version().unwrap_or_default()).trim_end().into()
    }

    pub fn address(&self) -> &str {
        self.location.as_ref().map_or("headless", |location| &location.address)
    }

    /// Whether the plugin has been gone for longer than an upgrade takes.
    pub fn is_plugin_gone(&self, now: Millis) -> bool {
        self.plugged
            .as_ref()
            .is_some_and(|plugged| plugged.connection.is_none() && now - plugged.ended_at >= UPGRADE_GAP)
    }

    /// Whether a plugin that is missing may only be between two of its copies.
    pub fn may_be_in_upgrade(&self, now: Millis) -> bool {
        !self.plugin.guards() && (0..UPGRADE_GAP).contains(&(now - self.plugin_changed_at))
    }

    /// Whether another process has the run in memory. To this harness a turn at work there looks as if it had crashed.
    pub fn is_locked_out_of(&self, root: &SessionId) -> bool {
        let is_locked = self.stored.as_ref().and_then(|stored| stored.get(root)).is_some_and(|logs| logs.is_locked);
        is_locked && !self.has_loaded(root)
    }

    /// Whether what it says of the end of the run's turn can be believed, which takes a look at its home.
    pub fn knows_ending_of(&self, root: &SessionId) -> bool {
        self.has_loaded(root) || (self.stored.is_some() && !self.is_locked_out_of(root))
    }

    pub fn has_loaded(&self, root: &SessionId) -> bool {
        self.sessions.get(root).is_some_and(|listing| listing.loaded)
    }

    pub fn shares_home_with(&self, other: &Self) -> bool {
        self.id == other.id || (self.home.is_some() && self.home == other.home)
    }
}

impl Supervisor {
    pub(super) fn setup(&self, harness: &Harness) -> &Setup {
        static NONE: LazyLock<Setup> = LazyLock::new(Setup::default);
        self.settings.get(&harness.files).unwrap_or(&NONE)
    }

    pub(super) fn harness_at(&self, address: &str) -> Option<&Harness> {
        self.harnesses.values().find(|harness| harness.location.as_ref().is_some_and(|known| known.address == address))
    }

    pub(super) fn add_harness(&mut self, location: Option<Location>, files: Files) -> HarnessId {
        let id = self.serials.take();
        let (home, plugin) = match &location {
            Some(_) => (None, Plugin::Unknown),
            None => (files.home_id(), Plugin::Absent),
        };
        self.harnesses.insert(id, Harness { id, files, home, plugin, needed_at: self.now, ..Harness::default() });
        self.update_basis(id);
        match location {
            Some(location) => {
                self.set_location(id, location);
                self.output(Output::Probe(id, true));
            }
            None => self.scan_home(id),
        }
        id
    }

    pub(super) fn set_location(&mut self, id: HarnessId, location: Location) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        if harness.location.replace(location.clone()).as_ref() != Some(&location) {
            self.output(Output::OpenLink(id, location));
        }
    }

    /// A harness that started after another one of its home went is taken for that one, back on another port.
    pub(super) fn succeed_lost_harnesses(&mut self, id: HarnessId, started: Millis) {
        let Some(home) = self.harnesses.get(&id).filter(|it| !it.is_headless()).and_then(|it| it.home) else { return };
        for other in self.harnesses.values_mut().filter(|other| other.home == Some(home) && !other.is_seen()) {
            if let Link::Down { since, has_successor, .. } = &mut other.link {
                *has_successor |= *since - other.ahead < started + NOTICED_WITHIN;
            }
        }
    }

    pub(super) fn on_harness_settings(&mut self, id: HarnessId) {
        self.update_basis(id);
        self.send_standing_orders(id);
        self.queue_unread(id);
        self.sweep_at = self.now;
    }

    /// Whether a person counts on the daemon for this harness, and so is told of its troubles.
    pub(super) fn is_attended(&self, harness: &Harness) -> bool {
        harness.connection().is_some()
            || self.watches_of(harness.id).any(|(_, watch)| watch.role != Role::Command)
            || self.runs_of(harness.id).any(|(root, _)| self.records.watched.contains_key(root))
    }

    pub(super) fn is_harness_needed(&self, harness: &Harness) -> bool {
        let is_awaited = match harness.link {
            Link::Down { since, .. } => self.now + harness.ahead - since < AWAITED_FOR,
            _ => true,
        };
        let has_duties = || {
            let is_watched_there = |root| self.records.watched.get(root).is_some_and(|watched| watched.is_at(harness));
            self.runs_of(harness.id)
                .any(|(root, supervised)| self.records.watched.contains_key(root) || supervised.has_errands())
                || (!harness.is_linked() && self.records.watched.keys().any(is_watched_there))
        };
        harness.connection().is_some()
            || self.clients.values().any(|client| client.harness == Some(harness.id))
            || self.queue.needs(harness)
            || (is_awaited && has_duties())
    }

    pub(super) fn sweep_harnesses(&mut self) {
        for id in Vec::from_iter(self.harnesses.keys().copied()) {
            self.end_headless_runs(id);
            self.count_day(id);
            self.end_hold_of_raised_budget(id);
            let is_needed = self.is_harness_needed(&self.harnesses[&id]);
            let Some(harness) = self.harnesses.get_mut(&id) else { continue };
            if is_needed {
                harness.needed_at = self.now;
            } else if harness.is_headless() || !(0..LINGER).contains(&(self.now - harness.needed_at)) {
                self.remove_harness(id);
            }
        }
        self.update_discovery();
    }

    fn remove_harness(&mut self, id: HarnessId) {
        let is_busy = self.is_busy(id) || self.harnesses[&id].is_lost_at_work();
        Vec::from_iter(self.runs_of(id).map(|(root, _)| root.clone())).iter().for_each(|root| self.forget_run(root));
        // The alarm of one that died under its work is left to ring.
        if let Some(alarm) = self.harnesses.remove(&id).and_then(|harness| harness.alarm).filter(|_| !is_busy) {
            self.post.end_alarm(&alarm);
        }
        self.output(Output::CloseLink(id));
    }

    /// Each home's discovery file names its oldest web harness, so that a second one never hides the first.
    pub(super) fn update_discovery(&mut self) {
        let is_findable = |harness: &&Harness| {
            let is_there = harness.connection().is_some() || (harness.plugin.guards() && !harness.is_down());
            is_there && self.setup(harness).discovery
        };
        let mut findable = Vec::from_iter(self.harnesses.values().filter(is_findable).filter_map(|harness| {
            let (plugged, url) = (harness.plugged.as_ref()?, harness.location.as_ref()?.url.clone());
            Some((plugged.started, harness.files.dsh_home.clone()?, (url, plugged.pid)))
        }));
        findable.sort_by_key(|(started, ..)| std::cmp::Reverse(*started));
        let wanted = BTreeMap::from_iter(findable.into_iter().map(|(_, home, found)| (home, found)));
        let earlier = std::mem::replace(&mut self.discovered, wanted.clone());
        for home in BTreeSet::from_iter(earlier.keys().chain(wanted.keys())) {
            if earlier.get(home) != wanted.get(home) {
                self.output(Output::Discovery(home.clone(), wanted.get(home).cloned()));
            }
        }
    }
}
