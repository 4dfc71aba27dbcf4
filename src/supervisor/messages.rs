//! All that passes between a supervisor and its host.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::orders::{Order, Refusal};
use super::run::Replay;
use crate::domain::command::{Address, Command};
use crate::domain::link::{Extent, FeedEvent, LinkEvent, Start};
use crate::domain::link_error::RpcError;
use crate::domain::notify::NotifySettings;
use crate::domain::wakeup::Announcement;
use crate::domain::{Listing, Millis, SessionId};
use crate::guards::daily::ledger::Record;
use crate::guards::entry::Entry;
use crate::protocol::{Claim, HeadlessRun, JudgeEvent, Lease, Rules, ToJudge, Typing};
use crate::transcript::Transcript;

/// This process's own settings.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub rules: Arc<Rules>,
    /// Those that it asks the judge to apply to the runs that it follows.
    pub overrides: Map<String, Value>,
    pub notify: NotifySettings,
    /// Names this process to the others on its machine.
    pub pid: u32,
    /// The name of that machine.
    pub machine: String,
}

/// A `serial` is the one of the output that asked for this, and tells it from the answers to an earlier one.
#[derive(Debug)]
pub enum Input {
    Tick,
    /// The harness's clock has jumped by this much since the last input.
    ClockSet(Millis),
    Link(LinkEvent),
    /// The harness has come back at another address.
    Moved(String),
    Judge(JudgeEvent),
    Feed {
        serial: u64,
        agent: SessionId,
        event: FeedEvent,
    },
    Progress {
        serial: u64,
        root: SessionId,
        pct: u64,
    },
    Rebuilt {
        serial: u64,
        root: SessionId,
        outcome: Result<Replay, RpcError>,
    },
    Executed {
        root: SessionId,
        command: Command,
        outcome: Result<(), RpcError>,
    },
    Looked(Vec<Sight>),
    Appended {
        root: SessionId,
        entry: Entry,
        outcome: Result<(), String>,
    },
    Settings(Box<Setup>),
    /// What the ledger's file has gained. The host sends all of it before the first tick.
    Spent(Vec<Record>),
    /// How many messages of the harness or the plugin could not be parsed so far.
    Unparsed(u64),
    /// What is wrong with this process's channels.
    ChannelProblems(Vec<String>),
    Headless(BTreeMap<SessionId, HeadlessRun>),
    /// Follow these runs. An earlier judge saw these turns at work, so how they ended is news.
    Watched(BTreeMap<SessionId, u32>),
    Follow(SessionId),
    /// Follow every run that the harness loads, and the cold ones whose journal ends in a hold.
    FollowAll {
        may_be_held: Vec<SessionId>,
    },
    /// Follow this run, and keep a transcript of it instead of any other.
    Show(SessionId),
    Order(SessionId, Order),
}

#[derive(Debug)]
pub enum Output {
    /// Send [`Input::Feed`] for this session until its run is forgotten.
    Feed {
        serial: u64,
        root: SessionId,
        listing: Listing,
        start: Start,
    },
    /// Pass these logs to the replay in order of time, and answer with [`Input::Rebuilt`]. It replaces the run's last such task.
    Rebuild {
        serial: u64,
        root: SessionId,
        logs: Vec<(Address, Extent)>,
        replay: Replay,
    },
    /// End the run's tasks, and give up its lease.
    Forget(SessionId),
    /// Answer each with [`Input::Executed`]. Cancels go out at once; the others one after the other.
    Execute {
        root: SessionId,
        commands: Vec<Command>,
    },
    ToJudge(ToJudge),
    /// Drop a connection that may only look open.
    Reconnect,
    /// Renew our leases on these runs, and answer with [`Input::Looked`]. Other inputs wait for that answer.
    Look(Vec<SessionId>),
    /// Take the run's lease if it is free or its holder is frozen, and answer with [`Input::Looked`].
    TakeLease(SessionId, Arc<Claim>),
    UpdateClaim(SessionId, Arc<Claim>),
    DropLease(SessionId),
    /// Add it to the run's journal, and answer with [`Input::Appended`].
    Append(SessionId, Entry),
    /// Add it to the ledger's file.
    Spent(Record),
    /// Tell the holder of the run's lease that an answer is being typed.
    Typing(SessionId, Typing),
    Wake(Box<Announcement>),
    Note(Note),
}

/// What the machine's shared files say of one run.
#[derive(Debug)]
pub struct Sight {
    pub root: SessionId,
    pub lease: Lease,
    /// The journal's entries since the last look. Some may be known already.
    pub entries: Vec<Entry>,
    pub typing: Option<Typing>,
}

/// What a host may want to tell of.
#[derive(Debug)]
pub enum Note {
    Entry {
        root: SessionId,
        entry: Entry,
        is_ours: bool,
    },
    /// A run has another enforcer, or its enforcer other settings or another trouble.
    EnforcerChanged,
    HeadlessChanged,
    /// The operator's decision was not carried out, or is not known to have been.
    Refused(SessionId, Refusal),
    /// Someone or something else settled this request.
    RequestClosed(String),
    /// The log shows the message with this request id.
    Logged(SessionId, String),
    /// The message with this request id waits for the end of the turn, in the board's queue.
    Deferred(SessionId, String),
    Executed(SessionId, Command, Result<(), RpcError>),
    /// The run's whole history took the place of this transcript.
    Replaced(SessionId, Box<Transcript>),
    /// The harness's own report of a failed turn or load.
    Failed(SessionId, String),
}
