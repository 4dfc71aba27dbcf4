//! What the engine tells a gate and asks of it.

use super::entry::{Entry, Lift};
use super::settings::{Explained, Policy, Preset};
use super::{Finding, GateId, Settings};
use crate::domain::event::{Call, Event};
use crate::domain::grant::Grant;
use crate::domain::message::Message;
use crate::domain::money::{Cost, Currency, Money};
use crate::domain::prices::Prices;
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::session::agent::Agent;
use crate::session::answered::Answered;
use crate::session::meter::Bill;
use crate::words::phrase;

/// Watches one run. It is told everything, also while it is off or another process enforces, so that it is ready
/// to take over. The engine ignores what it finds meanwhile.
pub trait Gate {
    fn about() -> About
    where
        Self: Sized;

    fn on_event(&mut self, _seen: &Seen) -> Vec<Verdict> {
        Vec::new()
    }

    /// A piece of the reply that an agent is writing. Only gates that act are told.
    fn on_stream(&mut self, _agent: &SessionId, _piece: &str, _is_thinking: bool, _policy: &Policy) -> Option<Verdict> {
        None
    }

    /// What the agent has streamed so far is void.
    fn on_stream_reset(&mut self, _agent: &SessionId) {}

    /// A person's message has entered an inbox.
    fn on_human(&mut self, _human: &HumanMessage) {}

    /// A step takes a message to the model.
    fn on_claimed(&mut self, _claimed: &Claimed) {}

    /// An entry of any gate or of the operator. It may have been made by another process, or long ago.
    fn on_entry(&mut self, _entry: &Entry) {}

    /// This gate's hold or warning was lifted. One lift can be told twice: by a message, and by its entry.
    fn on_lifted(&mut self, _lifted: &Lifted) {}

    /// The clock has jumped by this much. Each time from which the gate measures a span must move with it.
    fn follow_clock(&mut self, _by: Millis) {}

    /// The operator has chosen another currency. Each amount that the gate remembers must go through `convert`.
    fn on_currency(&mut self, _convert: &dyn Fn(Money) -> Money) {}

    /// Whether the steps that other agents have under way may use a budget up. The next step then waits for their bills.
    fn may_be_used_up(&self, _underway: &Underway, _policy: &Policy) -> bool {
        false
    }

    /// Why the run must be held before the agent's next step.
    fn before_step(&self, _agent: &Agent, _policy: &Policy) -> Option<Finding> {
        None
    }

    /// Why the run must be held before a request on this route. Only the plugin asks.
    fn before_request(&self, _agent: &Agent, _route: &Route, _now: Millis, _policy: &Policy) -> Option<Finding> {
        None
    }

    /// Why a call must not run yet, or at all. Only the plugin asks.
    fn before_call(&self, _agent: &SessionId, _call: &Call, _policy: &Policy) -> Option<CallObjection> {
        None
    }

    /// Whether the limit behind this gate's hold is gone, so that the run goes on without a release of its own.
    fn has_lapsed(&self, _agent: &Agent, _policy: &Policy) -> bool {
        false
    }

    /// A limit that the run passed while nothing guarded it. The engine records that it counts again from here.
    fn passed_unseen(&mut self, _policy: &Policy) -> Option<Finding> {
        None
    }

    /// Lines that show an operator why this gate's finding holds the run.
    fn evidence(&self, _agent: &Agent, _finding: &Finding) -> Vec<String> {
        Vec::new()
    }

    /// A request that no log has was billed. It counts against money alone, and says nothing of an agent's cache.
    fn on_auxiliary_bill(&mut self, _cost: Cost) {}

    /// The gate's limits on spending, and how much of each is used.
    fn limits(&self, _policy: &Policy) -> Vec<Limit> {
        Vec::new()
    }

    /// What a release without an amount allows: after the hold for `held`, or else after the warning that stands.
    fn offer(&self, _held: Option<&Finding>, _policy: &Policy) -> Option<Grant> {
        None
    }

    /// Whether a warning stands that the operator can release before it becomes a hold.
    fn has_releasable_warning(&self) -> bool {
        false
    }
}

/// What settings, screens and notices say of a gate.
#[derive(Clone, Copy)]
pub struct About {
    pub name: &'static str,
    pub settings: Explained,
    pub stance: fn(&Settings) -> Stance,
    /// Changes the gate's defaults to those of a preset and a currency.
    pub apply_preset: fn(&mut Settings, Preset, Currency),
    /// How it stops work from inside the harness, for the side pane.
    pub verb_with_plugin: &'static str,
    /// While it can stop the run and the daemon is away, steps wait for the daemon.
    pub fails_closed: bool,
    /// Follows a warning to the model.
    pub advice: &'static str,
    /// Follows the message that releases its stop.
    pub advice_on_release: &'static str,
    /// Tells the operator what a release would do, where that is not to allow an amount.
    pub release_words: &'static str,
    /// Whose spending the gate limits. A release of such a gate can name an amount.
    pub budget: Option<Scope>,
    /// The gate judges the route of each request, so the plugin must ask before it sends one.
    pub judges_routes: bool,
}

impl About {
    /// What a gate has unless its own `about` says otherwise.
    pub(super) const DEFAULT: Self = Self {
        name: "",
        settings: &[],
        stance: |_| Stance::Stops,
        apply_preset: |_, _, _| {},
        verb_with_plugin: phrase("pauses"),
        fails_closed: false,
        advice: "",
        advice_on_release: "",
        release_words: phrase("resumes-work"),
        budget: None,
        judges_routes: false,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    OneRun,
    AllRuns,
}

impl GateId {
    /// Whether the gate's hold is one for all runs of a harness. No message to a single run ends such a hold: only an
    /// amount or a higher budget does.
    pub fn covers_all_runs(self) -> bool {
        self.about().budget == Some(Scope::AllRuns)
    }

    /// The gate that limits the spending of `scope`.
    pub fn limiting(scope: Scope) -> Option<Self> {
        Self::GATES.iter().copied().find(|gate| gate.about().budget == Some(scope))
    }
}

/// One limit on what a run may spend, and how much of it is used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit {
    pub kind: LimitKind,
    /// Both are in tokens for [`LimitKind::Turn`], and otherwise in money.
    pub used: u64,
    pub whole: u64,
}

/// Of two limits that are equally near, the earlier kind is shown first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LimitKind {
    Unattended,
    /// What a release has allowed.
    Allowed,
    Daily,
    Turn,
}

/// How far a gate goes under some settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stance {
    #[default]
    Off,
    Warns,
    /// Without the plugin it only warns.
    StopsWithPlugin,
    /// Without the plugin it does nothing.
    NeedsPlugin,
    Stops,
}

impl Stance {
    /// `Off`, `Warns` or `Stops`.
    pub fn given_plugin(self, has_plugin: bool) -> Self {
        match self {
            Self::StopsWithPlugin | Self::NeedsPlugin if has_plugin => Self::Stops,
            Self::StopsWithPlugin => Self::Warns,
            Self::NeedsPlugin => Self::Off,
            other => other,
        }
    }
}

/// An event, with its agent as the event left it.
pub struct Seen<'a> {
    pub event: &'a Event,
    pub agent: &'a Agent,
    /// The model call that the event reports, if it counts against the budgets.
    pub bill: Option<&'a Bill>,
    /// The call that the event answers.
    pub answered: Option<&'a Answered>,
    /// The event starts work that a schedule asked for, or a turn after a rest.
    pub comes_after_rest: bool,
    /// The harness will ask [`Gate::before_call`] about each call.
    pub can_deny: bool,
    pub policy: &'a Policy,
}

pub struct HumanMessage<'a> {
    pub message: &'a Message,
    /// The hold or warning that it ends, and how.
    pub lifts: Option<(GateId, Lift)>,
    /// A hold was in force when it came.
    pub is_held: bool,
    pub root_turn: u32,
}

pub struct Claimed<'a> {
    pub message: &'a Message,
    pub is_human: bool,
    /// It gives the root new work: a person's message, a goal's round or a schedule's, with no hold in force.
    pub starts_work: bool,
    /// It joins the root's turn between two steps.
    pub is_steer: bool,
    pub root_turn: u32,
}

pub struct Lifted<'a> {
    pub by: Lift,
    pub time: Millis,
    /// How much more the release allows, if it has a limit.
    pub grant: Option<Grant>,
    pub prices: &'a Prices,
    /// The agent that tripped the hold, and the finding. `None` where no hold was in force.
    pub hold: Option<(&'a SessionId, &'a Finding)>,
    pub root_turn: u32,
}

/// The steps of a run that have been let go, and are not billed yet.
pub struct Underway<'a> {
    pub agents: Vec<&'a SessionId>,
    /// What they will cost, if each is like its agent's last.
    pub cost: Money,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// For the operator alone.
    Note(Finding),
    Warn(Finding),
    Hold(Finding),
    /// The reply that is being written is ended, and the agent goes on with a notice.
    Cut {
        finding: Finding,
        then_hold: bool,
    },
}

pub enum CallObjection {
    /// The denial is recorded. With `then_hold`, the run is held too.
    Deny { finding: Finding, then_hold: Option<Finding> },
    /// The model gets these words instead of a result, and nothing is recorded.
    Refuse(String),
    /// A person must approve it first.
    Confirm,
}
