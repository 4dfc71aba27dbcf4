//! All that passes between the supervisor and the daemon's loop.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::checkpoint::jobs as checkpoint;
use crate::delivery::error::CallError;
use crate::delivery::ntfy::{Heard, Inbox};
use crate::delivery::outbox::Job;
use crate::delivery::parcel::Parcel;
use crate::domain::command::Command;
use crate::domain::lack::Method;
use crate::domain::link::LinkEvent;
use crate::domain::link_error::RpcError;
use crate::domain::notify::{NotifySettings, Ntfy};
use crate::domain::queue::{Launch, Launched, Offer};
use crate::domain::record::{Row, StoreProblem};
use crate::domain::secret::Secret;
use crate::domain::setting::SettingsProblem;
use crate::domain::{Millis, SessionId};
use crate::follow::run::Replay;
use crate::follow::{Read, ReadRequest};
use crate::guards::entry::Entry;
use crate::guards::rules::Rules;
use crate::protocol::plugin::{Outgoing, PluginState};
use crate::protocol::{Ask, Files, Location, Opening, Reply};
use crate::words::Language;

/// Names a plugin's or a client's connection. The daemon's loop gives it out.
pub type ConnectionId = u64;
/// Names a harness while the supervisor knows it.
pub type HarnessId = u64;

/// What one set of settings files says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Setup {
    pub rules: Arc<Rules>,
    pub notify: NotifySettings,
    /// Whether a harness's URL is left in its home.
    pub discovery: bool,
    /// Whether the daemon drills a version of the harness that our tests don't cover.
    pub drill: bool,
    pub problem: Option<SettingsProblem>,
    pub paths: Vec<PathBuf>,
}

/// What the state folder holds.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub rows: Vec<Row>,
    /// The runs whose journal ends in a hold, or can't be read.
    pub may_be_held: BTreeSet<SessionId>,
}

/// A run's logs in a harness's home.
#[derive(Clone, Debug, Default)]
pub struct StoredLogs {
    /// The root first.
    pub sessions: Vec<SessionId>,
    pub cwd: String,
    /// When the last of them was written, on this machine's clock.
    pub modified: Millis,
    /// The same for the root's own log.
    pub root_modified: Millis,
    /// Some harness has the run in memory.
    pub is_locked: bool,
}

/// A run that has come to rest, with what its report depends on.
#[derive(Debug)]
pub struct RestedRun {
    pub home: PathBuf,
    /// The root first, and then its sub-agents by their ids.
    pub sessions: Vec<SessionId>,
    pub rules: Arc<Rules>,
    pub language: Language,
}

#[derive(Debug)]
pub enum Input {
    Tick,
    /// This machine's clock has jumped by this much since the last input.
    ClockSet(Millis),
    /// It comes first, and again when the files of an earlier release are taken over.
    Stored(Stored),
    /// It comes before any opening that names these files, and when they change.
    Settings(Files, Box<Setup>),
    Opened(ConnectionId, Opening),
    PluginSaid(ConnectionId, String),
    Asked(ConnectionId, Ask),
    Closed(ConnectionId),
    Link(HarnessId, LinkEvent),
    /// By the replies of the harness, its clock is this far ahead of ours.
    Skew(HarnessId, Millis),
    /// The answer of the plugin's route, which is asked while no plugin is connected. `None` where there is no route.
    Probed(HarnessId, Option<PluginState>),
    /// Those that the harness lacks.
    MethodsChecked(HarnessId, Vec<Method>),
    Read(SessionId, Read),
    Executed(SessionId, Command, Result<(), RpcError>),
    /// For the order of this client.
    Offered(ConnectionId, Result<Offer, RpcError>),
    Launched(SessionId, Launched),
    /// The entries that could be read, and why there may be more.
    Journal(SessionId, Vec<Entry>, Option<String>),
    HomeScanned(HarnessId, BTreeMap<SessionId, StoredLogs>),
    /// `None` where the logs can't be read whole.
    StoredRunRead(HarnessId, SessionId, Option<Replay>),
    Checkpoint(checkpoint::Done),
    /// All that is wrong with writing the records now.
    StoreProblems(Vec<StoreProblem>),
    /// With the body of the answer. A channel is named by the hash of its identity.
    Called(String, Job, Result<String, CallError>),
    /// With the time of its posting on this machine's clock, which is right to within a second.
    Heard(String, Inbox, Heard, Millis),
    /// Why nothing can arrive from there, if that is so.
    Listening(String, Inbox, Option<CallError>),
    /// How many messages of a harness or a plugin could not be parsed so far.
    Unparsed(u64),
    /// The daemon is about to end on purpose.
    Stopping,
}

#[derive(Debug)]
pub enum Output {
    ToPlugin(ConnectionId, Outgoing),
    ToClient(ConnectionId, Reply),
    /// Keep a link to the harness up, with this login from now on, and send [`Input::Link`].
    OpenLink(HarnessId, Location),
    /// Drop a connection that may only look open.
    Reconnect(HarnessId),
    CloseLink(HarnessId),
    /// Whether to send [`Input::Probed`], at once and then every second.
    Probe(HarnessId, bool),
    /// Answer with [`Input::MethodsChecked`], unless the harness fails to.
    CheckMethods(HarnessId),
    /// A long history may come from the files in this home.
    Read {
        harness: HarnessId,
        root: SessionId,
        request: ReadRequest,
        home: Option<PathBuf>,
    },
    /// Answer each with [`Input::Executed`]. Cancels go out at once; the others one after the other.
    Execute(HarnessId, SessionId, Vec<Command>),
    /// Answer with [`Input::Offered`], which tells of each of these folders.
    ReadOffer {
        harness: HarnessId,
        client: ConnectionId,
        folders: Vec<String>,
    },
    /// Once all that was saved before is on the disk, try to start the task, and answer with [`Input::Launched`].
    Launch(HarnessId, Box<Launch>),
    /// Answer with [`Input::Journal`], which has all that was appended before.
    ReadJournal(SessionId),
    Append(SessionId, Entry),
    /// The rows of one tick are written together or not at all.
    Save(Vec<Row>),
    /// Answer with [`Input::HomeScanned`].
    ScanHome(HarnessId, PathBuf),
    /// Pass the run's journal and these logs to the replay, and answer with [`Input::StoredRunRead`].
    ReadStoredRun {
        harness: HarnessId,
        home: PathBuf,
        sessions: Vec<SessionId>,
        replay: Replay,
    },
    PrepareReport(RestedRun),
    /// Answer with [`Input::Checkpoint`]. No job may wait for another.
    Checkpoint(checkpoint::Job),
    /// Leave this URL and process id in the home, or take them away.
    Discovery(PathBuf, Option<(Secret, u32)>),
    /// Once all that was saved before is on the disk, make the call, and answer with [`Input::Called`].
    Call(String, Job, Parcel),
    /// Send [`Input::Heard`] for this server's topics, or stop that.
    Listen(String, Option<Ntfy>),
}
