//! Holds each result of one agent against the stuck gate's rules.

use super::edits::{Edits, Sign};
use super::errors::{Errors, SameErrors};
use super::results::Results;
use super::warnings::{Situation, Warnings};
use super::{Finding, Settings, wider};
use crate::domain::event::Outcome;
use crate::domain::{Millis, output};
use crate::guards::Verdict;
use crate::guards::settings::{Policy, names_tool};
use crate::session::answered::Answered;

/// Reading everything again after a compaction is needed. The second time warns, and the third holds.
const STALE_COMPACTIONS: u64 = 3;

#[derive(Debug, Default)]
pub(super) struct Progress {
    pub warnings: Warnings,
    results: Results,
    errors: Errors,
    edits: Edits,
    /// Since when it has waited and learnt nothing, and whether the operator was woken for that.
    waiting: Option<(Millis, bool)>,
}

impl Progress {
    pub fn on_result(
        &mut self,
        answered: &Answered,
        outcome: &Outcome,
        now: Millis,
        policy: &Policy,
    ) -> Option<Verdict> {
        let (settings, call) = (&policy.settings.stuck, &answered.call);
        // The loop breaker has a limit of its own for these.
        let is_exempt = names_tool(&policy.settings.loops.exclude, &call.tool);
        let news = self.results.add(answered, outcome, is_exempt, settings.repeats_max);
        let of_edits = self.judge_edits(answered, outcome, settings);
        if answered.is_wait {
            self.errors = Errors::default();
            return self.on_wait(answered, news.is_new, now, settings).or(of_edits);
        }
        if news.times_before == 0 {
            self.waiting = None;
        }
        if is_exempt {
            return of_edits;
        }
        let (count, limit) = (self.results.stale_calls(), settings.repeats_max);
        if count == 0 && news.is_new && !self.edits.is_going_round() {
            self.warnings.forget(&Situation::Circle);
        }
        // Going through everything once more is a review. A third time warns, and a fourth holds.
        let count = if news.times_before >= 2 { count } else { 0 };
        let nothing_new = || Finding::NothingNew { count, of: wider(limit), call: call.name() };
        let of_results = self.warnings.judge(count, limit, settings.hard_stop && news.times_before >= 3, nothing_new);
        let is_reread = news.times_before > 0 && !outcome.failed();
        let of_errors = if is_reread { None } else { self.judge_errors(answered, outcome, settings) };
        of_results.or(of_errors).or(of_edits)
    }

    pub fn on_compaction(&mut self, settings: &Settings) -> Option<Verdict> {
        self.errors = Errors::default();
        let count = self.results.on_compaction();
        if count == 0 {
            self.warnings.forget(&Situation::Compactions);
        }
        let limit = if settings.repeats_max > 0 { STALE_COMPACTIONS } else { 0 };
        self.warnings.judge(count, limit, settings.hard_stop, || Finding::SameAfterCompactions { count })
    }

    /// Edits go on across a rest, since their check may run in the background.
    pub fn on_rest(&mut self) {
        self.results.on_rest();
        self.errors = Errors::default();
    }

    pub fn on_scheduled_turn(&mut self) {
        self.edits = Edits::default();
    }

    pub fn follow_clock(&mut self, by: Millis) {
        self.waiting.iter_mut().for_each(|(since, _)| *since += by);
    }

    fn judge_errors(&mut self, answered: &Answered, outcome: &Outcome, settings: &Settings) -> Option<Verdict> {
        let SameErrors { steps: count, are_in_doubt } =
            self.errors.add(answered, outcome, self.warnings.replies, settings.errors_max)?;
        let finding = || Finding::SameError { count, error: outcome.telling_line() };
        self.warnings.judge(count, settings.errors_max, settings.hard_stop && !are_in_doubt, finding)
    }

    fn judge_edits(&mut self, answered: &Answered, outcome: &Outcome, settings: &Settings) -> Option<Verdict> {
        let (call, limit) = (&answered.call, settings.edits_max);
        match self.edits.add(answered, outcome, limit)? {
            Sign::SameAnswer(count) => self.warnings.judge(count, limit, settings.hard_stop, || Finding::SameAnswer {
                count,
                answer: output::line_of_failure(&outcome.text),
            }),
            Sign::BackAndForth(count) => self
                .warnings
                .judge(count, limit, settings.hard_stop, || Finding::BackAndForth { count, call: call.name() }),
        }
    }

    fn on_wait(&mut self, answered: &Answered, is_new: bool, now: Millis, settings: &Settings) -> Option<Verdict> {
        if is_new {
            self.waiting = Some((now - answered.took, false));
            return None;
        }
        let (since, was_told) = self.waiting.get_or_insert((now - answered.took, false));
        let is_due = settings.wait_ms > 0 && now - *since >= settings.wait_ms && !std::mem::replace(was_told, true);
        is_due.then(|| Verdict::Warn(Finding::LongWait { millis: now - *since, call: answered.call.name() }.into()))
    }
}
