//! Finds an agent that repeats one call, or goes round a short circle of calls.

mod calls;

use std::fmt;
use std::num::NonZeroU64;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use self::calls::Calls;
use super::entry::{Action, Entry};
use super::settings::{Policy, Preset, names_tool, reached, table, words};
use super::{About, CallObjection, Claimed, Gate, HumanMessage, Lifted, Seen, Stance, Verdict};
use crate::domain::SessionId;
use crate::domain::event::{Body, Call};
use crate::domain::message::Author;
use crate::session::agent::Agent;
use crate::words::{phrase, tr};

/// The tools that only ask how something stands.
const STATUS_TOOLS: [&str; 9] = [
    "job_output",
    "job_list",
    "list_agents",
    "get_goal",
    "terminal_read",
    "terminal_list",
    "team_task_get",
    "team_task_list",
    "schedule_list",
];

table! {
    "loopEnabled" enabled: bool = true, phrase("setting-loopEnabled");
    "loopBlockAt" block_at: u64 = 4, phrase("setting-loopBlockAt");
    "loopExclude" exclude: Vec<String> = words(&STATUS_TOOLS),
        phrase("setting-loopExclude");
    "loopFailBlockAt" fail_block_at: u64 = 2, phrase("setting-loopFailBlockAt");
    "loopHoldAfter" hold_after: u64 = 5, phrase("setting-loopHoldAfter");
    "loopIdlePollsMax" idle_polls_max: u64 = 30, phrase("setting-loopIdlePollsMax");
    "loopPollBlockAt" poll_block_at: u64 = 0, phrase("setting-loopPollBlockAt");
    "loopWarnAt" warn_at: u64 = 2, phrase("setting-loopWarnAt");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    /// `call` is in lap `laps` of a cycle of `period` calls; a period of 1 is the same call in a row.
    Repeats {
        call: String,
        period: u64,
        laps: u64,
    },
    Failures {
        call: String,
        count: u64,
    },
    Polling {
        call: String,
        period: u64,
        laps: u64,
    },
    Denials {
        call: String,
        count: u64,
        /// Calls that ran between them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        between: Option<NonZeroU64>,
    },
    IdlePolls {
        call: String,
        count: u64,
    },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Repeats { call, period: 1, laps } => tr!("laps-identical-calls-in-row-call", laps, call),
            Self::Repeats { call, period, laps } => {
                tr!("lap-laps-of-circle-period-calls", laps, period, call)
            }
            Self::Failures { call, count } => {
                tr!("same-call-again-after-it-failed", count, call)
            }
            Self::Polling { call, period: 1, laps } => tr!("polled-laps-times-in-row-call", laps, call),
            Self::Polling { call, period, laps } => {
                tr!("lap-laps-of-circle-period-calls-call", laps, period, call)
            }
            Self::Denials { call, count, between: None } => {
                tr!("count-calls-in-row-were-denied", count, call)
            }
            Self::Denials { call, count, between: Some(between) } => {
                tr!("count-calls-were-denied", count, between, call)
            }
            Self::IdlePolls { call, count } => {
                tr!("polled-count-times-with-no-pause", count, call)
            }
        })
    }
}

#[derive(Debug, Default)]
pub struct LoopBreaker(HashMap<SessionId, Box<Calls>>);

impl Gate for LoopBreaker {
    fn about() -> About {
        About {
            name: phrase("loop-breaker"),
            settings: EXPLAINED,
            stance: |all| match all.loops {
                Settings { enabled: false, .. } => Stance::Off,
                Settings { block_at: 0, poll_block_at: 0, fail_block_at: 0, .. } => Stance::Warns,
                Settings { block_at: 0, poll_block_at: 0, .. } => Stance::StopsWithPlugin,
                _ => Stance::Stops,
            },
            apply_preset: |all, preset, _| {
                if preset == Preset::Wild {
                    all.loops = Settings { block_at: 0, fail_block_at: 0, poll_block_at: 0, ..Settings::default() };
                }
            },
            verb_with_plugin: phrase("denies"),
            advice: "Repeating it will not give a new result. Read the last output, then change the approach or report what blocks you.",
            advice_on_release: " Do not simply repeat that call.",
            release_words: phrase("resumes-work-breaker-counts-from-nothing"),
            ..About::DEFAULT
        }
    }

    fn on_event(&mut self, seen: &Seen) -> Vec<Verdict> {
        let (id, settings) = (&seen.agent.address.id, &seen.policy.settings.loops);
        match &seen.event.body {
            Body::Call(call) if !names_tool(&settings.exclude, &call.tool) => {
                let calls = self.0.entry(id.clone()).or_default();
                return Vec::from_iter(calls.on_call(call, seen.can_deny, settings));
            }
            Body::Outcome(outcome) if outcome.is_the_calls_own() => {
                let calls = self.0.entry(id.clone()).or_default();
                let verdict = match seen.answered {
                    None => None,
                    Some(answered) if answered.is_wait => {
                        calls.on_wait();
                        None
                    }
                    Some(answered) if names_tool(&settings.exclude, &answered.call.tool) => {
                        calls.on_poll(&answered.call, outcome, settings)
                    }
                    Some(answered) => calls.on_outcome(answered, outcome, settings),
                };
                return Vec::from_iter(verdict);
            }
            Body::TurnEnd(_) if !seen.agent.is_root() => drop(self.0.remove(id)),
            _ if seen.comes_after_rest => self.0.get_mut(id).into_iter().for_each(|calls| calls.on_wait()),
            _ => {}
        }
        Vec::new()
    }

    fn on_human(&mut self, human: &HumanMessage) {
        // The release key lifts only the gate that tripped.
        if human.message.author != Author::Release {
            self.0.clear();
        }
    }

    fn on_claimed(&mut self, claimed: &Claimed) {
        if claimed.is_human && claimed.message.author != Author::Release {
            self.0.clear();
        }
    }

    fn on_entry(&mut self, entry: &Entry) {
        if matches!(entry.action, Action::Denied { finding: super::Finding::Loop(_), .. }) {
            self.0.entry(entry.agent.clone()).or_default().on_denied();
        }
    }

    fn on_lifted(&mut self, _: &Lifted) {
        self.0.clear();
    }

    /// Parallel calls are all counted before the first is asked about, so each remembers whether it is blocked.
    fn before_call(&self, agent: &SessionId, call: &Call, policy: &Policy) -> Option<CallObjection> {
        let calls = self.0.get(agent)?;
        let finding = calls.blocked(call)?.into();
        let (count, between) = calls.denials_with_next();
        let holds = reached(count, policy.settings.loops.hold_after);
        Some(CallObjection::Deny {
            finding,
            then_hold: holds.then(|| Finding::Denials { call: call.name(), count, between }.into()),
        })
    }

    fn evidence(&self, agent: &Agent, _: &super::Finding) -> Vec<String> {
        agent.answers.repeats()
    }
}
