//! What the daemon has worked out about a harness and its runs. Every screen and command prints these values.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::plugin::Trouble;
use super::protection::Protection;
use super::queue::TaskStage;
use crate::domain::changes::{Brief, RunFacts};
use crate::domain::command::Address;
use crate::domain::coverage::Coverage;
use crate::domain::lack::Lack;
use crate::domain::money::{Cost, Currency, Money};
use crate::domain::queue::NO_SANDBOX;
use crate::domain::request::AskKind;
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::signal::SignalCounts;
use crate::domain::text::countdown;
use crate::domain::usage::Route;
use crate::domain::{Listing, Millis, SessionId};
use crate::engine::Waiting;
use crate::follow::sessions::Unresolved;
use crate::guards::daily::ledger::Day;
use crate::guards::entry::Target;
use crate::guards::recovery::Plan;
use crate::guards::{Finding, GateId};
use crate::session::meter::Spend;
use crate::words::tr;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HarnessView {
    /// Without its token.
    pub address: String,
    pub release: String,
    /// As the plugin has read it in the harness.
    pub version: Option<String>,
    /// True where its last drill found no fault, and false where neither a drill nor our tests have run on that version.
    pub is_proven: Option<bool>,
    /// What to know of a release that is newer than any we know.
    pub release_notice: Option<String>,
    /// The link is up, and it is known whether the harness has the plugin.
    pub is_linked: bool,
    /// `None` while the link is up or is first being made.
    pub outage: Option<Outage>,
    pub plugin: Plugin,
    /// What lowers the protection of all its runs, the gravest first.
    pub lacks: Vec<Lack>,
    /// Whether a run that began now would be guarded.
    pub is_guarded: bool,
    /// The run that the client has named, once the harness has listed its sessions.
    pub named: Option<Result<SessionId, Unresolved>>,
    /// Nothing that the client asked for is still being read.
    pub is_read: bool,
    /// What all runs of its home have spent in the last 24 hours, and whether nothing is missing from that.
    pub day: Day,
    pub is_day_read: bool,
    /// A run works or waits.
    pub is_busy: bool,
    pub settings_files: Vec<PathBuf>,
    pub settings_problem: Option<String>,
    /// The records that can't be read or written.
    pub store_problems: Vec<String>,
    pub is_journal_unwritten: bool,
    /// The names of the channels that wake people, and why any of them fails.
    pub channels: Vec<String>,
    pub channel_problems: Vec<String>,
    pub undelivered: usize,
    /// How many messages of a harness or a plugin could not be parsed.
    pub unparsed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Plugin {
    /// The harness has not been asked yet.
    #[default]
    Unknown,
    Absent,
    /// It was there, and was unloaded.
    Gone,
    Connected,
    /// It is loaded, but not connected to this daemon: it is about to be, or it has the daemon of another machine.
    Unreached {
        since: Millis,
    },
    /// It has lost its daemon, for this reason, and plays safe.
    Away(Trouble),
    /// It is loaded, but has never had a daemon.
    Failed(Trouble),
}

impl Plugin {
    /// Whether guarding is the plugin's job, so that nothing may act over the wire. It may still be failing at that.
    pub fn guards(&self) -> bool {
        matches!(self, Self::Connected | Self::Unreached { .. } | Self::Away(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    /// Since when nothing has been seen.
    pub since: Millis,
    /// Since when this machine has been awake and failing to connect.
    pub failing_since: Millis,
    pub why: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunView {
    /// Its title is never empty, and `running` covers its sub-agents.
    pub listing: Listing,
    pub is_headless: bool,
    pub condition: Condition,
    pub protection: Protection,
    pub coverage: Coverage,
    /// `None` for a run that is not read, as it has long been at rest.
    pub state: Option<Box<RunState>>,
    /// Where the queue was given the run.
    pub task: Option<TaskStage>,
    /// The size of its changes, where it has checkpoints. While it works, that is as of the last look at them.
    pub changes: Option<Brief>,
    /// The operator has dealt with it, and it has not worked since.
    pub is_reviewed: bool,
}

/// What follows from a run's logs, its entries and its open requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunState {
    pub title: String,
    /// The whole history is counted.
    pub is_whole: bool,
    /// The logs are known up to their end, so what this lacks is not there.
    pub is_current: bool,
    /// The place of its newest event.
    pub latest: Millis,
    pub first_began: Option<Millis>,
    pub alive_at: Millis,
    /// Why it is in its condition. It is empty for healthy work.
    pub reason: String,
    /// When its soonest request times out, or else when it will be resumed.
    pub countdown: Option<Millis>,
    pub result: Option<RunResult>,
    pub resume: Option<Plan>,
    pub stall: Option<String>,
    pub is_disarmed: bool,
    pub hold: Option<HoldView>,
    /// Each with the end of its countdown.
    pub waiting: Vec<(Waiting, Option<Millis>)>,
    /// The gate that a release would lift, and the turn after which the run can be resumed.
    pub releasable: Option<GateId>,
    pub resumable: Option<u32>,
    /// What a release must name.
    pub target: Target,
    /// An agent runs.
    pub is_running: bool,
    /// An agent or a background job runs.
    pub has_work: bool,
    pub deferred: Vec<Deferred>,
    pub turn: u32,
    pub turns_ended: u32,
    pub total: Spend,
    pub steps: u64,
    pub tool_calls: u64,
    pub by_route: Vec<(Route, Spend)>,
    pub currency: Currency,
    /// Money an hour.
    pub burn_rate: Money,
    /// Why the total may be wrong, and what to do about it.
    pub caveats: Vec<String>,
    pub routes_without_usage: Vec<Route>,
    /// Of the root's newest turn.
    pub signals: SignalCounts,
    /// The first of them as a tree, those at work first, and how many there are.
    pub sub_agents: Vec<SubAgent>,
    pub sub_agent_count: usize,
    /// The newest, the oldest first. Some up to `incidents_lack_until` are missing.
    pub incidents: Vec<(Millis, Incident)>,
    pub incidents_lack_until: Option<Millis>,
    /// The last hold that is over, cut or interruption, in words.
    pub past_stop: Option<(Millis, String)>,
    /// The last request to be settled, if it timed out: when, its kind and its subject.
    pub timed_out: Option<(Millis, AskKind, String)>,
    /// How many of its todos are done, and how many it has.
    pub todos: (usize, usize),
    pub doing: Option<Doing>,
    /// That of the root's last request.
    pub model: String,
    /// See [`crate::session::Session::sandbox`].
    pub sandbox: Option<String>,
    /// `None` before its first turn.
    pub facts: Option<RunFacts>,
}

/// What a run at work is busy with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doing {
    /// A tool's name, or our word for waiting on the model.
    pub what: String,
    pub subject: String,
    pub since: Millis,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldView {
    pub since: Millis,
    pub finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubAgent {
    pub name: String,
    pub depth: usize,
    /// No other of its parent follows it.
    pub is_last: bool,
    pub is_running: bool,
    pub cost: Cost,
}

/// What the card "While you were away" counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Incident {
    Denied,
    TimedOut,
    Resumed,
}

/// The operator's message, which the harness would not take as a steer. It is sent when the agent's turn ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deferred {
    pub to: Address,
    pub request_id: String,
    pub text: String,
}

impl RunView {
    pub fn id(&self) -> &SessionId {
        &self.listing.id
    }

    pub fn reason(&self) -> &str {
        self.state.as_ref().map_or("", |state| &state.reason)
    }

    pub fn hold(&self) -> Option<&HoldView> {
        self.state.as_ref()?.hold.as_ref()
    }

    pub fn waiting(&self) -> impl Iterator<Item = &Waiting> {
        self.state.iter().flat_map(|state| &state.waiting).map(|(waiting, _)| waiting)
    }

    pub fn last_active(&self) -> Millis {
        self.state.as_ref().map_or(self.listing.prompted_at, |state| state.alive_at)
    }

    pub fn is_stopped_by_operator(&self) -> bool {
        self.hold().is_some_and(|hold| hold.finding.gate() == GateId::Operator)
    }

    /// Whoever has stopped a run, or marked it reviewed, knows of it.
    pub fn needs_person(&self) -> bool {
        self.condition.needs_person() && !self.is_reviewed && !self.is_stopped_by_operator()
    }

    /// Whether it can be marked reviewed: nothing more comes of it unless a person acts.
    pub fn is_over(&self) -> bool {
        let may_go_on = matches!(self.condition, Condition::Waiting | Condition::Resuming | Condition::Queued(_));
        !may_go_on && !self.listing.running && self.state.as_ref().is_none_or(|state| !state.is_running)
    }

    /// It has ended, and the operator has not dealt with it.
    pub fn awaits_review(&self) -> bool {
        self.is_over() && self.condition != Condition::Idle && !self.is_reviewed
    }

    pub fn is_outside_sandbox(&self) -> bool {
        self.state.as_ref().and_then(|state| state.sandbox.as_deref()) == Some(NO_SANDBOX)
    }

    pub fn result(&self) -> Option<&RunResult> {
        self.state.as_ref()?.result.as_ref()
    }

    /// Its harness takes no orders, and can't show its log yet.
    pub fn is_headless_at_work(&self) -> bool {
        self.is_headless && self.listing.running
    }

    /// It is a task of which the harness has no log.
    pub fn is_unbegun(&self) -> bool {
        self.task.is_some_and(|stage| !stage.has_begun())
    }

    pub fn countdown(&self) -> Option<Millis> {
        self.state.as_ref()?.countdown.filter(|_| matches!(self.condition, Condition::Waiting | Condition::Resuming))
    }

    /// The name of its condition, and of a run that is done whether that was checked.
    pub fn label(&self) -> &'static str {
        self.result()
            .filter(|_| self.condition == Condition::Ended(ResultKind::Done))
            .map_or(self.condition.name(), RunResult::label)
    }

    /// The condition, with its countdown if it has one.
    pub fn condition_words(&self, now: Millis) -> String {
        let name = self.label();
        self.countdown().map_or_else(|| name.into(), |end| format!("{name} {}", countdown(end - now)))
    }

    /// The total, which is never shown as more certain than it is.
    pub fn cost_words(&self) -> Option<String> {
        let begun = self.state.as_ref().filter(|_| !self.is_unbegun());
        begun.map(|state| state.total.cost.show_part(state.currency, state.is_whole))
    }
}

/// How a run stands. The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Default, Serialize, Deserialize)]
pub enum Condition {
    Held,
    Waiting,
    Stalled,
    /// It ended in a way that needs a person.
    Troubled(ResultKind),
    /// It has failed, and the daemon is about to take it up again.
    Resuming,
    Running,
    /// With its place in the queue.
    Queued(u64),
    Ended(ResultKind),
    /// It has had no turn, or it is not read.
    #[default]
    Idle,
}

impl Condition {
    pub fn of_result(kind: ResultKind) -> Self {
        if kind.needs_person() { Self::Troubled(kind) } else { Self::Ended(kind) }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Held => tr("held"),
            Self::Waiting => tr("waiting"),
            Self::Stalled => tr("stalled"),
            Self::Troubled(kind) | Self::Ended(kind) => kind.name(),
            Self::Resuming => tr("resuming"),
            Self::Running => tr("running"),
            Self::Queued(_) => tr("queued"),
            Self::Idle => tr("idle"),
        }
    }

    /// `state` in JSON, where the result has a field of its own.
    pub fn state(self) -> &'static str {
        if self.is_idle() && !self.is_queued() { Self::Idle.name() } else { self.name() }
    }

    pub fn is_queued(self) -> bool {
        matches!(self, Self::Queued(_))
    }

    pub fn result_kind(self) -> Option<ResultKind> {
        if let Self::Troubled(kind) | Self::Ended(kind) = self { Some(kind) } else { None }
    }

    /// Nothing runs, waits or is held.
    pub fn is_idle(self) -> bool {
        !matches!(self, Self::Held | Self::Waiting | Self::Stalled | Self::Running)
    }

    pub fn needs_person(self) -> bool {
        self < Self::Resuming
    }
}
