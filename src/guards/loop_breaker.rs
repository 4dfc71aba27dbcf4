//! Finds an agent that repeats one call, or goes round a short circle of calls.

use std::collections::VecDeque;

use super::Verdict;
use super::settings::{Settings, names_tool, reached};
use crate::domain::event::{Call, Outcome};
use crate::domain::finding::Finding;
use crate::domain::{Millis, SECOND};

const LONGEST_CIRCLE: usize = 5;
/// Repeats that start this far apart are polling.
const POLL_GAP: Millis = 30 * SECOND;
/// More than a step asks for at once, so that a late result finds both its call and that call's previous lap.
const REMEMBERED: usize = 128;

#[derive(Clone, Debug)]
struct Seen {
    id: String,
    fingerprint: u64,
    started: Millis,
    digest: Option<u64>,
    blocked: Option<Finding>,
}

/// The calls that each repeated the call one period before them.
#[derive(Clone, Copy, Debug, Default)]
struct Streak {
    repeats: u64,
    /// Those since the last sign of polling: a long pause or a changed result.
    idle_repeats: u64,
    warned: bool,
}

/// The lap that the newest of `repeats` belongs to; the calls before any repeat were lap 1.
fn lap(repeats: u64, period: u64) -> u64 {
    repeats.div_ceil(period) + 1
}

/// Watches one agent.
#[derive(Clone, Debug, Default)]
pub struct LoopBreaker {
    /// The newest first.
    recent: VecDeque<Seen>,
    /// By period, from 1.
    streaks: [Streak; LONGEST_CIRCLE],
    /// Failures in a row of the newest call.
    failures: u64,
    /// Calls in a row that were denied.
    pub denials: u64,
}

impl LoopBreaker {
    pub fn on_call(&mut self, call: &Call, now: Millis, settings: &Settings) -> Option<Verdict> {
        if names_tool(&settings.loop_exclude, &call.tool) {
            return None;
        }
        self.count(call, now);
        let verdict = self.judge(call, settings);
        match &verdict {
            Some(Verdict::Block(finding)) => self.recent[0].blocked = Some(finding.clone()),
            _ => self.denials = 0,
        }
        verdict
    }

    /// Why the call must not run. Parallel calls are all counted before the first is asked about.
    pub fn objection(&self, call_id: &str) -> Option<&Finding> {
        self.recent.iter().find(|seen| seen.id == call_id)?.blocked.as_ref()
    }

    fn judge(&mut self, call: &Call, settings: &Settings) -> Option<Verdict> {
        let name = || call.name();
        // The same call in a row is also a circle of every length; only its shortest period is judged.
        let periods = if self.streaks[0].repeats >= LONGEST_CIRCLE as u64 { 1 } else { LONGEST_CIRCLE as u64 };

        for (period, streak) in (1..=periods).zip(&self.streaks).filter(|(_, streak)| streak.repeats > 0) {
            let (laps, idle_laps) = (lap(streak.repeats, period), lap(streak.idle_repeats, period));
            if reached(idle_laps, settings.loop_block_at) && is_whole_lap(streak.idle_repeats, period) {
                return Some(Verdict::Block(Finding::Repeats { call: name(), period, laps: idle_laps }));
            }
            if reached(laps, settings.loop_poll_block_at) && is_whole_lap(streak.repeats, period) {
                return Some(Verdict::Block(Finding::Polling { call: name(), period, laps }));
            }
        }
        if reached(self.failures, settings.loop_fail_block_at) {
            return Some(Verdict::Block(Finding::Failures { call: name(), count: self.failures }));
        }
        let already_warned = self.streaks.iter().any(|streak| streak.warned);
        let (period, streak, laps) = (1..=periods).zip(&mut self.streaks).find_map(|(period, streak)| {
            let laps = if period == 1 { streak.repeats } else { streak.idle_repeats / period } + 1;
            (!already_warned && laps > 1 && reached(laps, settings.loop_warn_at)).then_some((period, streak, laps))
        })?;
        streak.warned = true;
        Some(Verdict::Warn(Finding::Repeats { call: name(), period, laps }))
    }

    fn count(&mut self, call: &Call, now: Millis) {
        for (back, streak) in self.streaks.iter_mut().enumerate() {
            match self.recent.get(back).filter(|earlier| earlier.fingerprint == call.fingerprint) {
                Some(earlier) => {
                    streak.repeats += 1;
                    streak.idle_repeats = if now - earlier.started >= POLL_GAP { 0 } else { streak.idle_repeats + 1 };
                }
                None => *streak = Streak::default(),
            }
        }
        if self.streaks[0].idle_repeats == 0 {
            self.failures = 0;
        }
        self.recent.truncate(REMEMBERED - 1);
        self.recent.push_front(Seen {
            id: call.id.clone(),
            fingerprint: call.fingerprint,
            started: now,
            digest: None,
            blocked: None,
        });
    }

    /// Takes the result of a call that really ran.
    pub fn on_outcome(&mut self, outcome: &Outcome) {
        let Some(age) = self.recent.iter().position(|seen| seen.id == outcome.call_id) else { return };
        self.recent[age].digest = Some(outcome.digest);
        if age as u64 <= self.streaks[0].idle_repeats {
            self.failures = if outcome.failed() { self.failures + 1 } else { 0 };
        }
        for (period, streak) in (1..).zip(&mut self.streaks) {
            let last_lap = self.recent.get(age + period).and_then(|earlier| earlier.digest);
            let changed = last_lap.is_some_and(|digest| digest != outcome.digest);
            // One call that fails in ever new words is still a loop.
            if changed && (period > 1 || !outcome.failed()) {
                streak.idle_repeats = streak.idle_repeats.min(age as u64);
            }
        }
    }
}

/// A circle is one only once it went round: A B A is no lap yet.
fn is_whole_lap(repeats: u64, period: u64) -> bool {
    repeats >= period
}
