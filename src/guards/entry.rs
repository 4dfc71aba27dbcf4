//! A gate's action, an operator's decision, or a request that only the plugin has seen.
//!
//! These are in no session log. A run's state is its events plus its entries, so replaying both rebuilds it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::recovery::{Awaited, Plan, Refusal};
use super::{Finding, GateId};
use crate::domain::auxiliary::Auxiliary;
use crate::domain::check::Check;
use crate::domain::grant::{Allowance, Grant};
use crate::domain::money::{Cost, Currency, Money};
use crate::domain::request::AskKind;
use crate::domain::text::{capitalized, one_line, span, tokens};
use crate::domain::{MINUTE, Millis, SessionId};
use crate::session::meter::slot_of;
use crate::words::{english, tr};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub time: Millis,
    /// The place of the newest event that was known: its time, unless the clock had been set back. A replay puts the
    /// entry after that event.
    pub after: Millis,
    pub agent: SessionId,
    #[serde(flatten)]
    pub action: Action,
    /// On an operator's release or disarming: the hold that was on screen. It acts on that hold or not at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Target>,
}

/// What the operator was looking at: the hold that began at this time, or no hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub hold: Option<Millis>,
}

impl Entry {
    pub fn new(time: Millis, after: Millis, agent: SessionId, action: Action) -> Self {
        Self { time, after, agent, action, target: None }
    }

    pub fn auxiliary(&self) -> Option<&Auxiliary> {
        if let Action::Billed(requests) = &self.action { Some(requests) } else { None }
    }

    /// Whether a gate really did what this what-if says, or something graver for the same finding.
    pub fn happened_in(&self, journal: &[Self]) -> bool {
        let is_same = |real: &Self| match (self.action.verdict(), real.action.verdict()) {
            (Some((gravity, finding)), Some((real_gravity, real_finding))) => {
                finding == real_finding && real_gravity >= gravity
            }
            _ => self.action == real.action,
        };
        journal.iter().any(|real| (real.after - self.after).abs() <= SAME_MOMENT && is_same(real))
    }
}

impl Action {
    pub fn lifted(gate: GateId, by: Lift, grant: Option<Grant>) -> Self {
        let (amount, tokens) = match grant {
            Some(Grant::Money(allowance)) => (Some(allowance), None),
            Some(Grant::Tokens(count)) => (None, Some(count)),
            None => (None, None),
        };
        Self::Lifted { gate, by, amount, tokens }
    }

    /// Without a `refusal`, the operator has called the resume off.
    pub fn not_resumed(turn: u32, refusal: Option<Refusal>) -> Self {
        Self::NotResumed { turn, why: refusal.as_ref().map(english), refusal }
    }

    /// Whether this is a hold that covers all runs, which no message ends.
    pub fn holds_all_runs(&self) -> bool {
        matches!(self, Self::Held { finding, .. } if finding.gate().covers_all_runs())
    }

    /// How much more a release allows, if it has a limit.
    pub fn grant(&self) -> Option<Grant> {
        let Self::Lifted { amount, tokens, .. } = *self else { return None };
        amount.map(Grant::Money).or(tokens.map(Grant::Tokens))
    }

    /// A gate's finding, and how grave its consequence is.
    pub fn verdict(&self) -> Option<(u8, &Finding)> {
        match self {
            Self::Noted { finding } | Self::Recounted { finding } => Some((0, finding)),
            Self::Warned { finding } => Some((1, finding)),
            Self::Denied { finding, .. } | Self::Cut { finding } => Some((2, finding)),
            Self::Held { finding, .. } => Some((3, finding)),
            _ => None,
        }
    }

    /// The words for an action that a gate would have taken on a stored log.
    pub fn as_what_if(&self) -> String {
        let (deed, finding) = match self {
            Self::Noted { finding } | Self::Recounted { finding } => (tr("noted"), finding),
            Self::Warned { finding } => (tr("warned"), finding),
            Self::Denied { finding, .. } => (tr("denied-call"), finding),
            Self::Cut { finding } => (tr("cut-off-reply"), finding),
            Self::Held { finding, .. } => (tr("held-run"), finding),
            Self::PlanDecided { call, .. } => return tr!("plan-gate-would-have-asked-about-call", call),
            Self::Lifted { .. } => return tr("person-spoke-which-would-have-ended").into(),
            other => return other.to_string(),
        };
        tr!("gate-would-have-deed-finding", gate = finding.gate().name(), deed, finding)
    }
}

/// A what-if and the real entry can follow different events of one step.
const SAME_MOMENT: Millis = 10 * MINUTE;
/// The most entries that a run keeps in memory, which is about what its journal holds.
const KEPT_IN_MEMORY: usize = 4_096;
/// The most sums of billed requests that are kept: a week of one agent's. More would leave no room for new entries.
const SUMS_KEPT: usize = 1_024;

/// What is left of the older half of a run's entries: those that may still be in force, and sums of the requests.
pub fn condensed(older: &[Entry]) -> Vec<Entry> {
    let (mut last, mut sums) = ([None; 5], Vec::<(usize, Entry)>::new());
    for (at, entry) in older.iter().enumerate() {
        match &entry.action {
            Action::Armed | Action::Disarmed => last[0] = Some(at),
            Action::Held { .. } => last[1] = Some(at),
            Action::Lifted { .. } => last[2] = Some(at),
            Action::Recounted { .. } => last[3] = Some(at),
            Action::Checked { .. } => last[4] = Some(at),
            Action::Billed(more) => {
                // Within one slot, so that each sum keeps its price and its place in the day.
                let of_slot = sums.iter_mut().rev().take_while(|(_, sum)| slot_of(sum.time) == slot_of(entry.time));
                let is_added =
                    of_slot.filter(|(_, sum)| sum.agent == entry.agent).any(|(_, sum)| match &mut sum.action {
                        Action::Billed(sum) => sum.absorb(more),
                        _ => false,
                    });
                sums.extend((!is_added).then(|| (at, entry.clone())));
            }
            _ => {}
        }
    }
    let mut kept = sums.split_off(sums.len().saturating_sub(SUMS_KEPT));
    kept.extend(last.into_iter().flatten().map(|at| (at, older[at].clone())));
    kept.sort_by_key(|(at, _)| *at);
    kept.into_iter().map(|(_, entry)| entry).collect()
}

/// Condenses the older half of `entries` once they reach the limit. Returns the time up to which some were dropped.
pub fn make_room(entries: &mut Vec<Entry>) -> Option<Millis> {
    let half = (entries.len() >= KEPT_IN_MEMORY).then_some(entries.len() / 2)?;
    let (kept, until) = (condensed(&entries[..half]), entries[half - 1].time);
    entries.splice(..half, kept);
    Some(until)
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum Action {
    /// The operator is told, and the model isn't.
    Noted {
        finding: Finding,
    },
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
    /// A reply was ended while it streamed.
    Cut {
        finding: Finding,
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
        gate: GateId,
        by: Lift,
        /// How much more money a release allows, if it has a limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        amount: Option<Allowance>,
        /// How much more uncached input it allows, if that is its limit.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens: Option<u64>,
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
    /// No gate has acted: this is money that the run's logs lack.
    Billed(Box<Auxiliary>),
    /// The operator's check has begun.
    Checking {
        command: String,
    },
    /// With `sent_back`, the model was told to go on. The `id` is the plugin's name for this try.
    Checked {
        id: String,
        #[serde(flatten)]
        check: Box<Check>,
        sent_back: bool,
    },
    ResumePlanned(Plan),
    /// The run was told to go on after the root's `turn`. The operator's resume has no `attempt`.
    Resumed {
        turn: u32,
        attempt: Option<u32>,
    },
    /// The run stays as `turn` left it. There is no reason where the operator has called the resume off.
    NotResumed {
        turn: u32,
        /// The English of `refusal`, which entries of earlier releases lack.
        why: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        refusal: Option<Refusal>,
    },
    /// A call or a reply that hung was ended, and the agent goes on with a notice.
    Interrupted {
        /// The English of `awaited`, which entries of earlier releases lack.
        what: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        awaited: Option<Awaited>,
        silent_for: Millis,
        unattended: bool,
    },
}

/// What happened while the link was down.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub millis: Millis,
    pub steps: u64,
    pub calls: u64,
    pub cost: Money,
    #[serde(default, skip_serializing_if = "Money::is_zero")]
    pub estimate: Money,
    /// Some of the steps came without usage.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_usage: bool,
    /// The link went before the run's history was read, so the counts say nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub uncounted: bool,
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
    /// A higher budget, a release of another run or a price of 0 has ended the reason for the hold.
    Lapsed,
    /// The run was cancelled or came to its end, so nothing waits any more.
    Ended,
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
            Self::Noted { finding } => write!(f, "{}: {finding}", finding.gate().name()),
            Self::Warned { finding } => f.write_str(&tr!("gate-warned-finding", gate = finding.gate().name(), finding)),
            Self::Recounted { finding } => f.write_str(&tr!("over-budget-before-gates-looked", finding)),
            Self::Held { finding: Finding::Operator(_), .. } => f.write_str(tr("stopped-by-operator")),
            Self::Held { finding, paused } => f.write_str(&tr!(
                "gate-verb-run-finding",
                gate = finding.gate().name(),
                verb = if *paused { tr("paused") } else { tr("stopped") },
                finding
            )),
            Self::Denied { finding, .. } => {
                f.write_str(&tr!("gate-denied-call-finding", gate = finding.gate().name(), finding))
            }
            Self::Cut { finding } => {
                f.write_str(&tr!("gate-cut-off-reply-finding", gate = finding.gate().name(), finding))
            }
            Self::PlanDecided { call, allowed: true } => f.write_str(&tr!("plan-gate-approved-for-this-turn", call)),
            Self::PlanDecided { call, allowed: false } => f.write_str(&tr!("plan-gate-denied-call", call)),
            Self::Lifted { gate, amount: Some(Allowance { money, currency }), .. } => {
                let amount = money.show(*currency);
                f.write_str(&match gate.covers_all_runs() {
                    true => tr!("released-all-runs-together-may-spend", amount),
                    false => tr!("released-run-may-spend-amount-more", amount),
                })
            }
            Self::Lifted { tokens: Some(count), .. } => {
                f.write_str(&tr!("released-this-turn-may-use-tokens", tokens = tokens(*count)))
            }
            Self::Lifted { by: Lift::Ended, .. } => f.write_str(tr("run-has-ended")),
            Self::Lifted { gate, by: Lift::Lapsed, .. } => {
                f.write_str(&tr!("gate-no-longer-objects", gate = gate.name()))
            }
            Self::Lifted { gate: GateId::Cost, by: Lift::Release, .. } => {
                f.write_str(tr("released-resends-and-turn-budget"))
            }
            Self::Lifted { by: Lift::Release, .. } => f.write_str(tr("released-run-goes-on")),
            Self::Lifted { by: Lift::Message, .. } => f.write_str(tr("person-spoke-fresh-guarded-turn-begins")),
            Self::Lifted { gate, by: Lift::GateOff, .. } => f.write_str(&tr!("gate-is-off", gate = gate.name())),
            Self::Disarmed => f.write_str(tr("disarmed-no-gate-or-timer-acts")),
            Self::Gap(Gap { millis, steps, calls, cost, estimate, lacks_usage, uncounted, currency, unguarded }) => {
                let (unpriced, unreported) = ((!estimate.is_zero()).into(), (*lacks_usage).into());
                let cost = Cost { known: *cost, estimate: *estimate, unpriced, unreported };
                f.write_str(&tr!(
                    "disconnected-unguarded-for-span",
                    unguarded = if *unguarded { tr("and-unguarded") } else { "" },
                    span = span(*millis)
                ))?;
                match (*steps as usize, *calls as usize) {
                    _ if *uncounted => f.write_str(tr("what-it-did-meanwhile-is-not-counted")),
                    (0, 0) => f.write_str(tr("no-step-or-call-was-made-meanwhile")),
                    (steps, calls) => f.write_str(&tr!(
                        "steps-calls-and-cost-meanwhile",
                        steps = tr!("n-steps", count = steps),
                        calls = tr!("n-calls", count = calls),
                        cost = cost.show(*currency)
                    )),
                }
            }
            Self::Billed(requests) => f.write_str(&requests.usage.words()),
            Self::Checking { command } => {
                f.write_str(&capitalized(&tr!("check-runs", command = one_line(command, 200))))
            }
            Self::Checked { check, .. } => f.write_str(&capitalized(&check.to_string())),
            Self::Armed => f.write_str(tr("armed-again")),
            Self::ResumePlanned(plan) => {
                let (attempt, cause) = (plan.attempt, plan.cause_words());
                f.write_str(&tr!("run-will-be-resumed", attempt, cause))
            }
            Self::Resumed { attempt: Some(attempt), .. } => f.write_str(&tr!("resumed-try-attempt", attempt)),
            Self::Resumed { .. } => f.write_str(tr("resumed-by-operator")),
            Self::NotResumed { refusal: Some(why), .. } => f.write_str(&tr!("not-resumed-why", why)),
            Self::NotResumed { why: Some(why), .. } => f.write_str(&tr!("not-resumed-why", why)),
            Self::NotResumed { .. } => f.write_str(tr("operator-called-resume-off")),
            Self::Interrupted { what, awaited, silent_for, .. } => f.write_str(&tr!(
                "interrupted-after-span-of-silence-what",
                span = span(*silent_for),
                what = awaited.as_ref().map_or_else(|| what.clone(), Awaited::to_string)
            )),
            Self::Settled { ask, subject, how, waited } => {
                let how = match (how, ask) {
                    (Settled::Answered, _) => tr("answered"),
                    (Settled::Allowed, _) => tr("allowed"),
                    (Settled::Refused, _) => tr("denied"),
                    (Settled::TimedOut, _) => tr("timed-out-by-operator"),
                    (Settled::Expired, AskKind::Approval) => tr("expired-and-was-refused"),
                    (Settled::Expired, _) => tr("timed-out"),
                };
                f.write_str(&tr!(
                    "ask-how-after-waited-subject",
                    ask = ask.name(),
                    how,
                    waited = span(*waited),
                    subject
                ))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_stay_bounded_and_keep_what_is_in_force() {
        let mut entries = Vec::new();
        for time in 0..5 * KEPT_IN_MEMORY as Millis {
            let action = match time {
                3 => Action::Armed,
                7 => Action::Disarmed,
                _ => Action::PlanDecided { call: String::new(), allowed: true },
            };
            make_room(&mut entries);
            entries.push(Entry::new(time, time, "root".into(), action));
            assert!(entries.len() <= KEPT_IN_MEMORY);
        }
        assert_eq!((entries[0].time, &entries[0].action), (7, &Action::Disarmed));
        assert!(
            entries.len() > KEPT_IN_MEMORY / 2 && entries[1..].windows(2).all(|two| two[0].time + 1 == two[1].time)
        );
    }
}
