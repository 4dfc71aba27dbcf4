//! One error that answers varied calls.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::push;
use crate::domain::event::{Call, Outcome};
use crate::domain::text::one_line;
use crate::session::answered::Answered;

/// One or two calls that keep failing are a test that is being worked on, or a loop. Other rules see those.
const VARIED_FROM: usize = 3;
/// Many items can rightly give one error, so a survey of items gets this many times the limit.
const SURVEY_PATIENCE: u64 = 3;

#[derive(Debug)]
struct Answer {
    /// Equal for equal errors. `None` for anything else.
    error: Option<u64>,
    call: u64,
    step: u64,
}

/// Failing calls that differ in one word and get one error, as when many items are asked the same.
#[derive(Debug, Default)]
struct Survey {
    command: String,
    error: u64,
    length: u64,
}

/// How many of the last steps got the newest error, from varied calls.
pub(super) struct SameErrors {
    pub steps: u64,
    /// They may be a survey of items, which is not at its limit yet.
    pub are_in_doubt: bool,
}

#[derive(Debug, Default)]
pub(super) struct Errors {
    answers: VecDeque<Answer>,
    survey: Survey,
}

impl Errors {
    /// Takes any result but that of a mere re-read. The calls of one step count once: the model had no chance to learn
    /// from the first.
    pub fn add(&mut self, answered: &Answered, outcome: &Outcome, step: u64, limit: u64) -> Option<SameErrors> {
        let (call, error) = (&answered.call, identify(answered, outcome));
        // A window of just under twice the limit never fills where new work and a failing test take turns.
        let window = (2 * limit).saturating_sub(2).max(limit);
        push(&mut self.answers, Answer { error, call: call.fingerprint, step }, window);
        self.survey.add(call, error?);
        let distinct = |of: fn(&Answer) -> u64| {
            let mut values = Vec::from_iter(self.answers.iter().filter(|answer| answer.error == error).map(of));
            values.sort_unstable();
            values.dedup();
            values.len()
        };
        let steps = distinct(|answer| answer.step) as u64;
        let are_in_doubt = (steps..SURVEY_PATIENCE * limit).contains(&self.survey.length);
        (distinct(|answer| answer.call) >= VARIED_FROM).then_some(SameErrors { steps, are_in_doubt })
    }
}

impl Survey {
    fn add(&mut self, call: &Call, error: u64) {
        let command = one_line(&call.subject, 400);
        let [before, now] = [&self.command, &command].map(|command| command.split_whitespace());
        let is_alike =
            before.clone().count() == now.clone().count() && before.zip(now).filter(|(a, b)| a != b).count() == 1;
        *self = Self { command, error, length: if is_alike && error == self.error { self.length + 1 } else { 1 } };
    }
}

fn identify(answered: &Answered, outcome: &Outcome) -> Option<u64> {
    match (answered.call.changes.first(), &outcome.code) {
        // An edit's error may quote what the edit looked for.
        (Some(change), Some(code)) => {
            Some(xxh3_64_with_seed(change.path.as_bytes(), xxh3_64_with_seed(code.as_bytes(), 0)))
        }
        _ => answered.is_error(outcome).then_some(outcome.gist),
    }
}
