//! A gate's action or an operator's decision.
//!
//! These are in no session log. A run's state is its events plus its entries, so replaying both rebuilds it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::finding::{Finding, Gate};
use super::money::{Currency, Money};
use super::request::AskKind;
use super::text::{counted, span};
use super::{Millis, SessionId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub time: Millis,
    /// The time of the newest event that was known. A replay puts the entry after it, whatever the clocks did.
    pub after: Millis,
    pub agent: SessionId,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    Warned {
        finding: Finding,
    },
    /// A budget was already exceeded when we first looked, and counts again from here.
    Recounted {
        finding: Finding,
    },
    /// The call never ran.
    Denied {
        finding: Finding,
        call_id: String,
    },
    /// The run waits for a person: `paused` before its next request, or else stopped.
    Held {
        finding: Finding,
        paused: bool,
    },
    /// A person, or the timer, answered the plan gate.
    PlanDecided {
        call: String,
        allowed: bool,
    },
    Lifted {
        gate: Gate,
        by: Lift,
    },
    Disarmed,
    Armed,
    Settled {
        ask: AskKind,
        subject: String,
        how: Settled,
        waited: Millis,
    },
    Gap(Gap),
}

/// What happened while the link was down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub millis: Millis,
    pub steps: u64,
    pub calls: u64,
    pub cost: Money,
    pub currency: Currency,
    /// Nothing else is known to have enforced the gates meanwhile.
    pub unguarded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lift {
    Release,
    /// A person said something else, which starts a fresh, guarded turn.
    Message,
    /// The gate was disarmed or switched off.
    GateOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Settled {
    Answered,
    Allowed,
    Refused,
    /// The operator pressed the time-out key.
    TimedOut,
    /// Its countdown ran out.
    Expired,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warned { finding } => write!(f, "{} warned: {finding}", finding.gate().name()),
            Self::Recounted { finding } => {
                write!(f, "Over budget before the gates looked: {finding}. Counting again from here")
            }
            Self::Held { finding: Finding::OperatorStop, .. } => f.write_str("Stopped by the operator"),
            Self::Held { finding, paused } => {
                write!(f, "{} {} the run: {finding}", finding.gate().name(), if *paused { "paused" } else { "stopped" })
            }
            Self::Denied { finding, .. } => write!(f, "{} denied a call: {finding}", finding.gate().name()),
            Self::PlanDecided { call, allowed: true } => write!(f, "Plan gate: approved for this turn, at {call}"),
            Self::PlanDecided { call, allowed: false } => write!(f, "Plan gate: denied {call}"),
            Self::Lifted { gate: Gate::Cost, by: Lift::Release } => {
                f.write_str("Released: resends and the turn budget are waived for this turn")
            }
            Self::Lifted { by: Lift::Release, .. } => f.write_str("Released: the run goes on"),
            Self::Lifted { by: Lift::Message, .. } => f.write_str("A person spoke: a fresh, guarded turn begins"),
            Self::Lifted { gate, by: Lift::GateOff } => {
                write!(f, "{} is off: a paused turn goes on, a stopped one needs a steer", gate.name())
            }
            Self::Disarmed => f.write_str("Disarmed: no gate or timer acts on this run"),
            Self::Gap(Gap { millis, steps, calls, cost, currency, unguarded }) => {
                write!(f, "Disconnected{} for {}: ", if *unguarded { " and unguarded" } else { "" }, span(*millis))?;
                match (*steps as usize, *calls as usize) {
                    (0, 0) => f.write_str("no step or call was made meanwhile"),
                    (steps, calls) => write!(
                        f,
                        "{}, {} and {} meanwhile",
                        counted(steps, "step"),
                        counted(calls, "call"),
                        cost.show(*currency)
                    ),
                }
            }
            Self::Armed => f.write_str("Armed again"),
            Self::Settled { ask, subject, how, waited } => {
                let how = match (how, ask) {
                    (Settled::Answered, _) => "answered",
                    (Settled::Allowed, _) => "allowed",
                    (Settled::Refused, _) => "denied",
                    (Settled::TimedOut, _) => "timed out by the operator",
                    (Settled::Expired, AskKind::Approval) => "expired and was refused",
                    (Settled::Expired, _) => "timed out",
                };
                write!(f, "{} {how} after {}: {subject}", ask.name(), span(*waited))
            }
        }
    }
}
