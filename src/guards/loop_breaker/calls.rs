//! One agent's last calls, and how often they have repeated with nothing new.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use xxhash_rust::xxh3::Xxh3Default;

use super::{Finding, Settings};
use crate::domain::event::{Call, Outcome};
use crate::guards::Verdict;
use crate::guards::settings::reached;
use crate::session::answered::Answered;

const LONGEST_CIRCLE: usize = 5;
/// Denials add up until this many calls in a row have run. A short circle gets fewer through between two of them.
const FORGIVEN_AFTER: u64 = 20;
/// More than a step asks for at once, so that a late result finds both its call and that call's previous lap.
const REMEMBERED: usize = 128;

#[derive(Clone, Debug)]
struct MadeCall {
    id: String,
    /// `None` once the agent has waited after it, so that making it again is no repeat.
    fingerprint: Option<u64>,
    result: Option<CallResult>,
    blocked: Option<Finding>,
}

/// The calls that each repeated the call one period before them.
#[derive(Clone, Copy, Debug, Default)]
struct Streak {
    repeats: u64,
    /// The repeats since the last changed result.
    idle_repeats: u64,
}

#[derive(Clone, Copy, Debug)]
struct CallResult {
    gist: u64,
    /// Of a failure: a hash of its words, without those that hold a digit.
    failure: Option<u64>,
}

impl CallResult {
    fn of(answered: &Answered, outcome: &Outcome) -> Self {
        let failure = (outcome.is_error || (outcome.failed() && answered.names_failure(outcome))).then(|| {
            let mut hasher = Xxh3Default::new();
            let words = outcome.text.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
            words.for_each(|word| hasher.update(word.as_bytes()));
            hasher.digest()
        });
        Self { gist: outcome.gist, failure }
    }

    /// With no other call between two failures, nothing was mended, so their numbers and ids are noise.
    fn is_news_after(self, earlier: Self, period: usize) -> bool {
        match (self.failure, earlier.failure) {
            (Some(now), Some(before)) if period == 1 => now != before,
            _ => self.gist != earlier.gist,
        }
    }
}

/// The lap that the newest of `repeats` belongs to; the calls before any repeat were lap 1.
fn lap(repeats: u64, period: u64) -> u64 {
    repeats.div_ceil(period) + 1
}

/// The last calls of one agent.
#[derive(Clone, Debug, Default)]
pub(super) struct Calls {
    /// The newest first.
    recent: VecDeque<MadeCall>,
    /// By period, from 1.
    streaks: [Streak; LONGEST_CIRCLE],
    /// Failures in a row of the newest call.
    failures: u64,
    denials: Denials,
    polls: Polls,
    /// The calls of which the agent was warned. A wait doesn't clear them, so a poller hears of each once.
    warned: VecDeque<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Denials {
    count: u64,
    /// Calls that ran between the first and the last of them, and since the last.
    between: u64,
    since_last: u64,
}

/// The calls of excluded tools since the agent last waited, did anything else, or learnt anything from one.
#[derive(Clone, Debug, Default)]
struct Polls {
    count: u64,
    /// Each call with its result.
    known: VecDeque<(u64, u64)>,
}

impl Calls {
    pub fn on_call(&mut self, call: &Call, can_deny: bool, settings: &Settings) -> Option<Verdict> {
        self.polls.count = 0;
        self.count(call);
        self.recent[0].blocked = self.passed_limit(call, settings);
        match self.recent[0].blocked.clone() {
            None => {
                self.denials.since_last += 1;
                if self.denials.count == 0 || self.denials.since_last >= FORGIVEN_AFTER {
                    self.denials = Denials::default();
                }
                None
            }
            // The harness asks about the call next, and it is denied then.
            Some(_) if can_deny => None,
            // A stop costs the whole turn, which two failures don't justify.
            Some(finding @ Finding::Failures { .. }) => self.warn_once(&[call.fingerprint], finding),
            Some(finding) => Some(Verdict::Hold(finding.into())),
        }
    }

    /// Why this call must not run.
    pub fn blocked(&self, call: &Call) -> Option<Finding> {
        self.recent.iter().find(|made| made.id == call.id)?.blocked.clone()
    }

    /// How many calls are denied if one more is, and how many ran between them.
    pub fn denials_with_next(&self) -> (u64, Option<NonZeroU64>) {
        (self.denials.count + 1, NonZeroU64::new(self.denials.between + self.denials.since_last))
    }

    pub fn on_denied(&mut self) {
        let Denials { count, between, since_last } = self.denials;
        self.denials = Denials { count: count + 1, between: between + since_last, since_last: 0 };
    }

    /// Takes the result of an excluded tool.
    pub fn on_poll(&mut self, call: &Call, outcome: &Outcome, settings: &Settings) -> Option<Verdict> {
        let (polls, pair) = (&mut self.polls, (call.fingerprint, outcome.gist));
        if !polls.known.contains(&pair) {
            polls.known.retain(|(earlier, _)| *earlier != call.fingerprint);
            polls.known.truncate(REMEMBERED - 1);
            polls.known.push_front(pair);
            polls.count = 0;
        }
        polls.count += 1;
        let count = polls.count;
        let finding = || Finding::IdlePolls { call: call.name(), count };
        // Settings that put no limit on repeats put none on these either.
        if reached(count, settings.idle_polls_max) && settings.block_at > 0 {
            return Some(Verdict::Hold(finding().into()));
        }
        if count > 1 && count == settings.idle_polls_max / 2 {
            self.warn_once(&[call.fingerprint], finding())
        } else {
            None
        }
    }

    /// `calls` are those that the finding is about.
    fn warn_once(&mut self, calls: &[u64], finding: Finding) -> Option<Verdict> {
        if calls.iter().all(|call| self.warned.contains(call)) {
            return None;
        }
        self.warned.extend(calls);
        self.warned.drain(..self.warned.len().saturating_sub(REMEMBERED));
        Some(Verdict::Warn(finding.into()))
    }

    /// The same call in a row is also a circle of every length; only its shortest period is judged.
    fn judged_periods(&self) -> std::ops::RangeInclusive<u64> {
        1..=if self.streaks[0].repeats >= LONGEST_CIRCLE as u64 { 1 } else { LONGEST_CIRCLE as u64 }
    }

    fn passed_limit(&self, call: &Call, settings: &Settings) -> Option<Finding> {
        for (period, streak) in self.judged_periods().zip(&self.streaks).filter(|(_, streak)| streak.repeats > 0) {
            let (laps, idle_laps) = (lap(streak.repeats, period), lap(streak.idle_repeats, period));
            if reached(idle_laps, settings.block_at) && is_whole_lap(streak.idle_repeats, period) {
                return Some(Finding::Repeats { call: call.name(), period, laps: idle_laps });
            }
            if reached(laps, settings.poll_block_at) && is_whole_lap(streak.repeats, period) {
                return Some(Finding::Polling { call: call.name(), period, laps });
            }
        }
        reached(self.failures, settings.fail_block_at)
            .then(|| Finding::Failures { call: call.name(), count: self.failures })
    }

    /// A warning comes only with a result, since a repeat that brings something new is no loop.
    fn warning(&mut self, call: &Call, settings: &Settings) -> Option<Verdict> {
        let (period, laps) = self.judged_periods().zip(&self.streaks).find_map(|(period, streak)| {
            let laps = streak.idle_repeats / period + 1;
            (laps > 1 && reached(laps, settings.warn_at)).then_some((period, laps))
        })?;
        let circle = Vec::from_iter(self.recent.iter().take(period as usize).filter_map(|made| made.fingerprint));
        self.warn_once(&circle, Finding::Repeats { call: call.name(), period, laps })
    }

    fn count(&mut self, call: &Call) {
        for (back, streak) in self.streaks.iter_mut().enumerate() {
            match self.recent.get(back).filter(|earlier| earlier.fingerprint == Some(call.fingerprint)) {
                Some(_) => {
                    streak.repeats += 1;
                    streak.idle_repeats += 1;
                }
                None => *streak = Streak::default(),
            }
        }
        if self.streaks[0].idle_repeats == 0 {
            self.failures = 0;
        }
        self.recent.truncate(REMEMBERED - 1);
        self.recent.push_front(MadeCall {
            id: call.id.clone(),
            fingerprint: Some(call.fingerprint),
            result: None,
            blocked: None,
        });
    }

    /// Waiting is not looping, so every count starts again.
    pub fn on_wait(&mut self) {
        self.recent.iter_mut().for_each(|made| made.fingerprint = None);
        *self = Self {
            recent: std::mem::take(&mut self.recent),
            warned: std::mem::take(&mut self.warned),
            ..Self::default()
        };
    }

    /// Takes the result of a call that really ran.
    pub fn on_outcome(&mut self, answered: &Answered, outcome: &Outcome, settings: &Settings) -> Option<Verdict> {
        let age = self.recent.iter().position(|made| made.id == outcome.call_id)?;
        let result = CallResult::of(answered, outcome);
        self.recent[age].result = Some(result);
        for (period, streak) in (1..).zip(&mut self.streaks) {
            let last_lap = self.recent.get(age + period).and_then(|earlier| earlier.result);
            if last_lap.is_some_and(|earlier| result.is_news_after(earlier, period)) {
                streak.idle_repeats = streak.idle_repeats.min(age as u64);
                if period == 1 {
                    self.failures = 0;
                }
            }
        }
        if age as u64 <= self.streaks[0].idle_repeats {
            self.failures = if outcome.failed() { self.failures + 1 } else { 0 };
        }
        if age == 0 { self.warning(&answered.call, settings) } else { None }
    }
}

/// Calls count as a circle only once all of them have repeated: A B A is no lap yet.
fn is_whole_lap(repeats: u64, period: u64) -> bool {
    repeats >= period
}
