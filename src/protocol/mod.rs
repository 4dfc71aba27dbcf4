//! What the daemon and its clients tell each other, one JSON text a line.
//!
//! The daemon greets each connection, and the other side answers with an [`Opening`]. A client then sends [`Ask`]s and
//! gets [`Reply`]s, in which every figure and state is worked out. The plugin goes on as [`plugin`] says.

pub mod drill;
pub mod order;
pub mod plugin;
pub mod protection;
pub mod queue;
pub mod view;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::drill::{DrillOrder, DrillReport};
use self::order::{Order, Outcome};
use self::queue::{Accepted, QueueOrder, Refusal};
use self::view::{HarnessView, RunView};
use crate::checkpoint::jobs::{AtWork, RewindOrder};
use crate::delivery::error::CallError;
use crate::delivery::letter::Purpose;
use crate::domain::queue::Unstarted;
use crate::domain::secret::Secret;
use crate::domain::wakeup::Announcement;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Entry;
use crate::guards::rules::Rules;
use crate::words::Language;

/// Within one version, fields and messages may only be added. [`Greeting`] and [`Opening::Stop`] never change, since a
/// newer build uses them to replace the daemon.
pub const PROTOCOL: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub version: String,
    /// When its binary was written, which orders the builds of one version.
    pub built: Millis,
    pub pid: u32,
}

/// The settings files of a client or a plugin, and the language of its locale.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Files {
    pub config: Option<PathBuf>,
    pub dsh_home: Option<PathBuf>,
    pub locale: Language,
}

impl Files {
    /// Tells a harness's home from the others on its machine. The path must have no links in it.
    pub fn home_id(&self) -> Option<u64> {
        Some(xxhash_rust::xxh3::xxh3_64(self.dsh_home.as_ref()?.as_os_str().as_encoded_bytes()))
    }
}

/// Where a harness is, and a login to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// The address alone. It is the same for every spelling of a loopback address. The plugin leaves it to the daemon.
    #[serde(default)]
    pub address: String,
    /// The address with a token or a proxy's password, where there is one.
    pub url: Secret,
    pub cookie: Option<Secret>,
    /// That of its table in the config.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "open", rename_all = "kebab-case")]
pub enum Opening {
    /// The plugin in the harness with this process id. A headless harness has no location.
    Plugin {
        protocol: u32,
        pid: u32,
        started: Millis,
        location: Option<Location>,
        files: Files,
    },
    /// A client on the route of the plugin in this process. It can reach that harness and nothing else.
    Route {
        pid: u32,
    },
    /// A client of the harness at this place; without one, only of the headless runs of its home. With `only_plugged`
    /// the daemon answers [`Reply::NotHere`] unless that harness's plugin is connected.
    Harness {
        location: Option<Location>,
        files: Files,
        only_plugged: bool,
    },
    /// A client of the daemon itself.
    Machine {
        files: Files,
        #[serde(default)]
        language: Language,
    },
    /// The proxy variables of a harness's environment. Nothing follows.
    Proxy {
        variables: BTreeMap<String, Secret>,
    },
    Stop,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It looks or acts once. Nothing is guarded for its sake.
    #[default]
    Command,
    /// A person may be looking.
    Console,
    Guard,
}

/// What a client wants to see, and to have guarded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub role: Role,
    pub language: Language,
    /// An id or the start of one. Without it, a console or a guard has all runs guarded.
    pub session: Option<String>,
    /// Settings that lie over those of the files, for the runs that it has guarded, while it is connected.
    pub overrides: Map<String, Value>,
    /// After a lost connection: the entries from this time on are sent again.
    pub entries_since: Option<Millis>,
    /// It has the runs' folders looked at for what checkpoints would leave out, as a console does.
    #[serde(default)]
    pub wants_coverage: bool,
    /// It gets only the named run and those that a status line counts, so the runs that are done cost it nothing.
    #[serde(default)]
    pub skips_quiet_runs: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ask {
    /// Asks for the harness's view and those of its runs, now and as they change. It replaces the last one.
    Watch(Watch),
    /// Asks for the run's entries and rules too, by which the client can show its transcript.
    Follow(SessionId),
    Unfollow(SessionId),
    /// Has the run guarded, whatever the watch names.
    Guard(SessionId),
    /// `seen` is the place of the run's newest event that the operator knew. [`Reply::Outcome`] names the `id`.
    Order {
        id: u64,
        root: SessionId,
        order: Order,
        seen: Millis,
    },
    /// The answer is [`Reply::Queued`], once the tasks are stored.
    Queue(QueueOrder),
    /// Asks once for [`Reply::Unstarted`].
    Unstarted,
    /// Asks once for [`Reply::Reviewed`].
    Reviewed,
    /// The operator ends this client on purpose, and wants no more guarding for it.
    Leave,
    Status,
    /// Sends a test or a probe on each channel, with this button if the channel has buttons.
    Trial {
        purpose: Purpose,
        button: Option<String>,
    },
    /// Asks once for [`Reply::Drilled`]. The drill ends when the client does.
    Drill(DrillOrder),
    /// What another machine's daemon has told this client, so that this machine's channels wake people too.
    Relay {
        role: Role,
        name: Option<String>,
        reply: Box<Reply>,
    },
    /// Asks once for [`Reply::Entries`], with no read of the run's logs.
    Journal(SessionId),
    /// Has the report of this run stored, as the JSON text that [`crate::domain::record::Table::Reports`] holds.
    KeepReport(String, String),
    /// Has the run's record of checkpoints brought up to now. The answer is [`Reply::Checkpointed`].
    Checkpoint(SessionId),
    /// The answer is [`Reply::Rewound`]. The rewind goes on if the client ends.
    Rewind(Box<RewindOrder>),
    /// The plugin is being installed: has the patch file touched until a harness leaves its mark in `presence`.
    RemindHarnesses {
        patch_file: PathBuf,
        presence: PathBuf,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    /// The answer to an opening.
    Opened,
    NotHere,
    /// The answer to [`Ask::Leave`].
    Left,
    /// The views that have changed, and the runs that are gone. It comes every second at least, with the harness's time.
    Views {
        now: Millis,
        harness: Option<Box<HarnessView>>,
        runs: Vec<RunView>,
        gone: Vec<SessionId>,
    },
    /// Those in force for a followed run, or without one for the harness as a whole.
    Rules(Option<SessionId>, Arc<Rules>),
    /// All of a followed run's entries so far.
    Entries(SessionId, Vec<Entry>),
    Entry(SessionId, Entry),
    Outcome(u64, Outcome),
    /// A command of the gates has failed.
    Problem(SessionId, String),
    /// The harness's own report of a failed turn or load.
    Failed(SessionId, String),
    Wakeup(Box<Announcement>),
    SettingsReloaded,
    Status(Box<DaemonStatus>),
    Tried(Vec<ChannelTrial>),
    /// The tap on a trial's button has come back.
    Tapped,
    /// The error says why there was no drill, and what to do.
    Drilled(Result<Box<DrillReport>, String>),
    /// To a client that relays: a tap asks for this order. Its outcome is to be relayed under the same id.
    Order {
        id: u64,
        root: SessionId,
        order: Order,
    },
    Queued(Result<Vec<Accepted>, Refusal>),
    /// Those of the client's home.
    Unstarted(Vec<Unstarted>),
    /// Each run that was marked reviewed, with the turn after which it was.
    Reviewed(BTreeMap<SessionId, u32>),
    Checkpointed(AtWork),
    /// The error says how far it came, and what to do.
    Rewound(Result<(), String>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DaemonStatus {
    pub harnesses: Vec<HarnessStatus>,
    /// Without the one that asks.
    pub clients: Vec<ClientStatus>,
    pub undelivered: usize,
    pub problems: Vec<String>,
    /// The variables that it has, and that a notify command gets.
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HarnessStatus {
    /// `None` for a headless one.
    pub address: Option<String>,
    pub home: Option<PathBuf>,
    pub up: bool,
    pub plugin: bool,
    /// Through its plugin, or over the wire.
    pub guarded: bool,
    pub working_runs: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClientStatus {
    pub kind: Role,
    pub harness: Option<String>,
}

/// How a test or a probe fared on one channel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChannelTrial {
    pub channel: String,
    pub takes_wakeups: bool,
    pub failure: Option<CallError>,
    /// Why the channel's last real try failed, unless this one has worked since.
    pub standing_failure: Option<CallError>,
}
