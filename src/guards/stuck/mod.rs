//! Finds a run that is busy and gets nowhere. Progress is a new result, not a new call.
//!
//! Each file beside this one counts one kind of standstill, and [`warnings`] turns a count into a warning or a hold.

mod edits;
mod errors;
mod finding;
mod progress;
mod recent;
mod repetition;
mod results;
mod stream;
mod talk;
mod warnings;

use std::collections::VecDeque;

use foldhash::HashMap;

pub use self::finding::Finding;
use self::progress::Progress;
use self::stream::Stream;
use self::talk::Talk;
use self::warnings::{Situation, Warnings};
use super::entry::{Action, Entry};
use super::settings::{Policy, Preset, table};
use super::{About, Claimed, Gate, HumanMessage, Lifted, Seen, Stance, Verdict};
use crate::domain::event::{Body, Call};
use crate::domain::message::Author;
use crate::domain::{HOUR, Millis, SessionId};
use crate::session::agent::Agent;
use crate::words::phrase;

/// No limit makes a rule look further back than this many calls.
const WIDEST: u64 = 256;

table! {
    "stuckEnabled" enabled: bool = true, phrase("setting-stuckEnabled");
    "stuckEditsMax" edits_max: u64 = 8, phrase("setting-stuckEditsMax");
    "stuckErrorsMax" errors_max: u64 = 6, phrase("setting-stuckErrorsMax");
    "stuckHardStop" hard_stop: bool = true, phrase("setting-stuckHardStop");
    "stuckRepeatsMax" repeats_max: u64 = 8, phrase("setting-stuckRepeatsMax");
    "stuckReplyBytes" reply_bytes: u64 = 16_384, phrase("setting-stuckReplyBytes");
    "stuckRoundsMax" rounds_max: u64 = 10, phrase("setting-stuckRoundsMax");
    "stuckWaitMs" wait_ms: Millis = HOUR, phrase("setting-stuckWaitMs");
}

#[derive(Debug, Default)]
pub struct StuckGate {
    agents: HashMap<SessionId, Box<Progress>>,
    streams: HashMap<SessionId, Stream>,
    talk: Talk,
    /// Of the rules about the run as a whole. Its replies are those of all agents.
    run_warnings: Warnings,
    /// The event that is being told gives the root a goal's round.
    is_round_beginning: bool,
    /// A reply was cut off since a person last spoke.
    has_cut: bool,
}

impl Gate for StuckGate {
    fn about() -> About {
        About {
            name: phrase("stuck-gate"),
            settings: EXPLAINED,
            stance: |all| match all.stuck {
                Settings { enabled: false, .. } => Stance::Off,
                Settings { hard_stop: false, .. }
                | Settings { edits_max: 0, errors_max: 0, repeats_max: 0, reply_bytes: 0, rounds_max: 0, .. } => {
                    Stance::Warns
                }
                _ => Stance::Stops,
            },
            apply_preset: |all, preset, _| all.stuck.hard_stop = preset != Preset::Wild,
            advice: "If this is not getting anywhere, take a different approach, or stop and report what blocks you.",
            advice_on_release: " Do not go on in the same way.",
            release_words: phrase("resumes-work-gate-counts-from-nothing"),
            ..About::DEFAULT
        }
    }

    fn on_event(&mut self, seen: &Seen) -> Vec<Verdict> {
        let (id, settings) = (&seen.agent.address.id, &seen.policy.settings.stuck);
        if seen.event.body.ends_request() && !self.streams.is_empty() {
            self.streams.remove(id);
        }
        if seen.comes_after_rest {
            self.agents.get_mut(id).into_iter().for_each(|progress| progress.on_rest());
        }
        if seen.agent.open_calls.is_empty() {
            self.talk.on_calls_ended(id);
        }
        if std::mem::take(&mut self.is_round_beginning) {
            let rounds = self.talk.rounds - 1;
            return Vec::from_iter(self.judge_run(rounds, settings, || Finding::IdleRounds { rounds }));
        }
        let verdict = match (&seen.event.body, seen.answered) {
            (Body::Reply(_), _) => {
                self.run_warnings.replies += 1;
                self.progress(id).warnings.replies += 1;
                None
            }
            (Body::Call(call), _) => self.on_call(id, call, settings),
            (Body::Compaction(_), _) => self.progress(id).on_compaction(settings),
            (Body::TurnEnd(_), _) if !seen.agent.is_root() => {
                self.agents.remove(id);
                None
            }
            (Body::Outcome(outcome), Some(answered)) if outcome.is_the_calls_own() => {
                self.progress(id).on_result(answered, outcome, seen.event.time, seen.policy)
            }
            _ => None,
        };
        Vec::from_iter(verdict)
    }

    fn on_stream(&mut self, agent: &SessionId, piece: &str, is_thinking: bool, policy: &Policy) -> Option<Verdict> {
        let settings = Some(&policy.settings.stuck).filter(|settings| settings.enabled && settings.reply_bytes > 0)?;
        let (passage, bytes) =
            self.streams.entry(agent.clone()).or_default().add(piece, is_thinking, settings.reply_bytes)?;
        let finding = Finding::LoopingReply { bytes: bytes as u64, passage }.into();
        Some(if settings.hard_stop {
            Verdict::Cut { finding, then_hold: self.has_cut }
        } else {
            Verdict::Warn(finding)
        })
    }

    fn on_stream_reset(&mut self, agent: &SessionId) {
        self.streams.remove(agent);
    }

    fn on_human(&mut self, human: &HumanMessage) {
        // The release key lifts only the gate that tripped.
        if human.message.author != Author::Release {
            self.forget_all();
        }
    }

    fn follow_clock(&mut self, by: Millis) {
        self.agents.values_mut().for_each(|progress| progress.follow_clock(by));
    }

    fn on_claimed(&mut self, claimed: &Claimed) {
        if claimed.message.author == Author::Goal {
            self.talk.rounds += 1;
            self.is_round_beginning = true;
        } else if claimed.message.is_scheduled() {
            self.talk.start_afresh();
            self.agents.values_mut().for_each(|progress| progress.on_scheduled_turn());
        }
    }

    fn on_entry(&mut self, entry: &Entry) {
        match &entry.action {
            Action::Cut { .. } => self.has_cut = true,
            Action::Warned { finding } => {
                self.run_warnings.on_warned(finding);
                self.progress(&entry.agent).warnings.on_warned(finding);
            }
            _ => {}
        }
    }

    fn on_lifted(&mut self, _: &Lifted) {
        self.forget_all();
    }

    fn evidence(&self, agent: &Agent, finding: &super::Finding) -> Vec<String> {
        use Finding::{BackAndForth, NothingNew, SameAfterCompactions, SameAnswer, SameError};
        match finding {
            super::Finding::Stuck(
                NothingNew { .. }
                | SameError { .. }
                | SameAnswer { .. }
                | BackAndForth { .. }
                | SameAfterCompactions { .. },
            ) => agent.answers.repeats(),
            _ => Vec::new(),
        }
    }
}

impl StuckGate {
    fn progress(&mut self, agent: &SessionId) -> &mut Progress {
        self.agents.entry(agent.clone()).or_default()
    }

    fn on_call(&mut self, agent: &SessionId, call: &Call, settings: &Settings) -> Option<Verdict> {
        let count = self.talk.on_call(agent, self.run_warnings.replies, call)?;
        self.judge_run(count, settings, || Finding::Handovers { count, call: call.name() })
    }

    /// `count` is that of the rounds or the handovers since any agent worked.
    fn judge_run(&mut self, count: u64, settings: &Settings, finding: impl FnOnce() -> Finding) -> Option<Verdict> {
        if count == 1 {
            self.run_warnings.forget(&Situation::NoWork);
        }
        self.run_warnings.judge(count, settings.rounds_max, settings.hard_stop, finding)
    }

    fn forget_all(&mut self) {
        *self = Self { streams: std::mem::take(&mut self.streams), ..Self::default() };
    }
}

/// The calls among which `limit` stale ones are too many.
fn wider(limit: u64) -> u64 {
    (limit + limit / 4).min(WIDEST)
}

/// Adds to a window of the last `length` items.
fn push<T>(window: &mut VecDeque<T>, item: T, length: u64) {
    window.push_back(item);
    window.drain(..window.len().saturating_sub(length.min(WIDEST) as usize));
}
