//! Who enforces a run, and whether the run is protected. Every screen and command prints this one value.

use std::sync::Arc;

use serde::Serialize;
use serde::ser::SerializeMap;

use super::board::{Board, Plugin};
use super::ranking::Condition;
use super::run::Run;
use crate::domain::SessionId;
use crate::domain::words::tr;
use crate::guards::settings::Policy;
use crate::guards::{GateId, Stance};
use crate::protocol::{Blind, Claim, Hook, Role, Rules};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Enforcer {
    #[default]
    Nobody,
    ThisProcess,
    /// Another dsh-watch on this machine, with what it says of itself if that can be read.
    Peer(Option<Arc<Claim>>),
    /// Another dsh-watch holds the lease but has stopped renewing it, and this process can't take over.
    Frozen,
    /// The plugin's judge, with its rules for the run once it has sent them.
    Judge(Option<Arc<Rules>>),
}

impl Enforcer {
    /// The rules in force, or our `own` where nobody enforces. `None` while the enforcer's are not known.
    pub fn rules<'a>(&'a self, own: &'a Rules) -> Option<&'a Rules> {
        match self {
            Self::Nobody | Self::ThisProcess | Self::Frozen => Some(own),
            Self::Peer(claim) => claim.as_ref().map(|claim| &*claim.rules),
            Self::Judge(rules) => rules.as_deref(),
        }
    }

    pub fn claim(&self) -> Option<&Claim> {
        if let Self::Peer(claim) = self { claim.as_deref() } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Enforced,
    WarnOnly,
    Off,
    None,
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Armed,
    /// The harness doesn't call this hook, so its gate acts after the fact.
    ArmedInPart(Hook),
    /// Some gate can stop the run, but none of them for what it spends.
    ArmedWithoutFuse,
    WarnOnly,
    GatesOff,
    Disarmed,
    NoEnforcer,
    LinkDown,
    EnforcerFrozen,
    Unreadable(String),
    JudgeAway(String),
    /// The enforcer may be well, but this process can't see it or the run.
    Unseen,
    /// A moment's state, until the run's log and its enforcer have been heard.
    CatchingUp,
    EnforcerUnknown,
}

/// The kind of process that enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum By {
    Plugin,
    Guard,
    Console,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Protection {
    pub state: State,
    pub by: Option<By>,
    /// The enforcer is this process.
    pub is_own: bool,
}

impl Board {
    /// It also answers for a session that is not followed.
    pub fn protection(&self, root: &SessionId) -> Protection {
        if self.is_headless_at_work(root) {
            let state = self.state_under(&self.rules.policy_in(self.folder(root)));
            return Protection { state, by: Some(By::Plugin), is_own: false };
        }
        let run = self.runs.get(root);
        let general = self.general_enforcer();
        let enforcer = run.map_or(&general, |run| &run.enforcer);
        let by_role = |role| if role == Role::Guard { By::Guard } else { By::Console };
        let by = match enforcer {
            Enforcer::Nobody | Enforcer::Frozen => None,
            Enforcer::ThisProcess => self.outage.is_none().then(|| by_role(self.role)),
            Enforcer::Peer(claim) => Some(claim.as_ref().map_or(By::Other, |claim| by_role(claim.role))),
            Enforcer::Judge(_) => Some(By::Plugin),
        };
        Protection { state: self.state(root, enforcer, run), by, is_own: *enforcer == Enforcer::ThisProcess }
    }

    /// The enforcer whose settings stand for the harness as a whole.
    pub fn general_enforcer(&self) -> Enforcer {
        if self.plugin.guards() { Enforcer::Judge(self.judges_rules.clone()) } else { Enforcer::Nobody }
    }

    fn state(&self, root: &SessionId, enforcer: &Enforcer, run: Option<&Run>) -> State {
        let own_blindness = run.and_then(Run::blindness);
        let enforcers_blindness = match enforcer {
            Enforcer::ThisProcess => own_blindness.clone(),
            _ => enforcer.claim().and_then(|claim| claim.blind.clone()),
        };
        match (enforcer, &self.plugin, enforcers_blindness) {
            (Enforcer::Judge(_) | Enforcer::Peer(_), ..) if self.outage.is_some() => State::Unseen,
            _ if self.outage.is_some() => State::LinkDown,
            (_, Plugin::Away(why), _) => State::JudgeAway(why.clone()),
            (_, Plugin::Unreached { .. }, _) => State::Unseen,
            _ if run.is_some_and(|run| run.engine.is_disarmed()) => State::Disarmed,
            (Enforcer::Nobody, ..) => State::NoEnforcer,
            (Enforcer::Frozen, ..) => State::EnforcerFrozen,
            (Enforcer::Peer(None), ..) => State::EnforcerUnknown,
            (.., Some(Blind::Unreadable(why))) => State::Unreadable(why),
            (Enforcer::Judge(None), ..) | (.., Some(Blind::CatchingUp)) => State::CatchingUp,
            (Enforcer::Judge(_), ..) if run.is_some_and(|run| !run.has_judges_entries()) => State::CatchingUp,
            // An entry that we have not reached yet may be the one that disarms the run.
            _ if own_blindness == Some(Blind::CatchingUp) => State::CatchingUp,
            _ => match run {
                Some(run) => self.state_under(run.engine.policy()),
                None => {
                    self.state_under(&enforcer.rules(&self.rules).unwrap_or(&self.rules).policy_in(self.folder(root)))
                }
            },
        }
    }

    fn state_under(&self, policy: &Policy) -> State {
        let stance = |gate: GateId| policy.stance(gate).given_plugin(self.plugin.guards() && self.lacks.is_empty());
        let any_gate = |wanted| GateId::GATES.iter().any(|gate| stance(*gate) == wanted);
        match self.lacks.first() {
            _ if !any_gate(Stance::Stops) && any_gate(Stance::Warns) => State::WarnOnly,
            _ if !any_gate(Stance::Stops) => State::GatesOff,
            _ if stance(GateId::Cost) != Stance::Stops => State::ArmedWithoutFuse,
            Some(hook) => State::ArmedInPart(*hook),
            None => State::Armed,
        }
    }
}

impl Protection {
    pub fn level(&self) -> Level {
        match self.state {
            State::Armed | State::ArmedInPart(_) | State::ArmedWithoutFuse => Level::Enforced,
            State::WarnOnly => Level::WarnOnly,
            State::GatesOff | State::Disarmed => Level::Off,
            State::NoEnforcer
            | State::LinkDown
            | State::EnforcerFrozen
            | State::Unreadable(_)
            | State::JudgeAway(_) => Level::None,
            State::Unseen | State::CatchingUp | State::EnforcerUnknown => Level::Unknown,
        }
    }

    /// Whether a list should point it out. An idle run needs no guard, but stays disarmed for its next turn.
    pub fn needs_mention(&self, condition: Condition) -> bool {
        self.is_lacking() && (!condition.is_idle() || self.state == State::Disarmed)
    }

    /// Whether a runaway bill would not be stopped, as far as is known.
    pub fn is_lacking(&self) -> bool {
        self.level() != Level::Enforced || self.state == State::ArmedWithoutFuse
    }

    /// What a list or a status bar says of a run that [needs a mention](Self::needs_mention).
    pub fn mention(&self) -> &'static str {
        match self.state {
            State::ArmedWithoutFuse => tr("NO COST STOP"),
            _ => self.word(),
        }
    }

    /// The word for a header.
    pub fn word(&self) -> &'static str {
        match self.state {
            State::Armed | State::ArmedInPart(_) | State::ArmedWithoutFuse => tr("ARMED"),
            State::WarnOnly => tr("WARN ONLY"),
            State::GatesOff => tr("GATES OFF"),
            State::Disarmed => tr("DISARMED"),
            State::NoEnforcer | State::LinkDown | State::EnforcerFrozen | State::Unreadable(_) => tr("UNGUARDED"),
            State::JudgeAway(_) => tr("JUDGE AWAY"),
            State::Unseen if self.by == Some(By::Plugin) => tr("PLUGIN UNSEEN"),
            State::Unseen | State::EnforcerUnknown => tr("UNKNOWN"),
            State::CatchingUp => tr("CHECKING"),
        }
    }

    /// What follows `ARMED` where there is room.
    pub fn detail(&self) -> String {
        let how = match self.state {
            _ if self.level() != Level::Enforced => "",
            State::ArmedInPart(_) => tr(" (plugin in part)"),
            _ if self.by == Some(By::Plugin) => tr(" (plugin)"),
            _ if self.is_own => tr(" (wire)"),
            _ => tr(" (wire, by another)"),
        };
        let lack = match self.state {
            State::ArmedWithoutFuse => tr(", no cost stop"),
            _ => "",
        };
        format!("{how}{lack}")
    }

    pub fn reason(&self) -> String {
        let sentence = match &self.state {
            State::Armed if self.by == Some(By::Plugin) => tr("the gates act inside the harness"),
            State::Armed => tr("the gates act over the wire, after the fact"),
            State::ArmedInPart(hook) => hook.lack(),
            State::ArmedWithoutFuse => tr("some gates act, but the cost fuse stops nothing"),
            State::WarnOnly => tr("its enforcer's settings only warn, and stop nothing"),
            State::GatesOff => tr("its enforcer's settings turn the gates off"),
            State::Disarmed => tr("an operator has disarmed this run"),
            State::NoEnforcer => tr("no plugin is loaded, and no console or guard on this machine follows it"),
            State::LinkDown => tr("the link to the harness is down"),
            State::EnforcerFrozen => tr("the dsh-watch that enforced it is suspended or frozen"),
            State::Unreadable(why) => return tr!("its enforcer can't see it: {why}", why),
            State::JudgeAway(why) => return tr!("the plugin's judge is away: {why}", why),
            State::Unseen => tr("its enforcer can't be reached from here"),
            State::CatchingUp => tr("its log or its enforcer has not been heard yet"),
            State::EnforcerUnknown => {
                tr("another dsh-watch has it and doesn't state its settings: an older release, or a full disk")
            }
        };
        sentence.to_owned()
    }
}

impl Serialize for Protection {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("level", &self.level())?;
        map.serialize_entry("by", &self.by)?;
        map.serialize_entry("reason", &self.reason())?;
        map.end()
    }
}
