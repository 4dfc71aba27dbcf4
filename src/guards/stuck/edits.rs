//! Edits that get nowhere: a check answers the same after each, or they only bring back what was there before.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use super::push;
use super::recent::Recent;
use crate::domain::event::{Call, Change, Outcome};
use crate::session::answered::Answered;

/// A result that showed a problem.
#[derive(Debug)]
struct Problem {
    answer: u64,
    call: u64,
    /// How many reworks came before it.
    after: u64,
}

/// What one result says about the agent's edits.
pub(super) enum Sign {
    /// It is the same problem as after this many of the last edits.
    SameAnswer(u64),
    /// It is the last of this many edits in a row that brought nothing but an earlier state back.
    BackAndForth(u64),
}

#[derive(Debug, Default)]
pub(super) struct Edits {
    /// By file, the [fingerprint](weight) of its content. Where only pieces are known, it counts from 0.
    files: Recent<u64, u64>,
    /// How often each file has had each fingerprint. A shell's edit stands for the state that it makes.
    states: Recent<(u64, u64), u64>,
    commands: Recent<u64>,
    last_shell_edit: Option<u64>,
    has_edited: bool,
    /// Edits to a file that was edited before. The first edit of each further file is a way through a list.
    reworks: u64,
    problems: VecDeque<Problem>,
    /// A problem has shown since the last edit.
    is_troubled: bool,
    returns: u64,
}

impl Edits {
    pub fn add(&mut self, answered: &Answered, outcome: &Outcome, limit: u64) -> Option<Sign> {
        let call = &answered.call;
        if let Some(change) = call.changes.first()
            && !call.is_shell()
        {
            return if outcome.failed() { None } else { self.on_change(change, writes_whole_file(call)) };
        }
        let is_edit = answered.is_edit();
        if !self.has_edited && !is_edit {
            return None;
        }
        let is_problem = answered.shows_problem(outcome);
        let back_and_forth = if is_edit { self.on_shell_edit(call, outcome) } else { None };
        self.is_troubled |= is_problem;
        if is_problem {
            return self.on_problem(call, outcome, limit).or(back_and_forth);
        }
        self.problems.retain(|problem| problem.call != call.fingerprint);
        // A setting may be switched on and off for each of many items.
        if call.is_shell() && !is_edit && !self.commands.meet(call.fingerprint) {
            self.returns = 0;
        }
        back_and_forth
    }

    /// Whether the last edit brought an earlier state back.
    pub fn is_going_round(&self) -> bool {
        self.returns > 0
    }

    fn on_change(&mut self, Change { path, old, new }: &Change, is_whole: bool) -> Option<Sign> {
        let file = xxh3_64(path.as_bytes());
        let after = |before: Option<u64>| {
            weight(new).wrapping_add(if is_whole { 0 } else { before.unwrap_or(0).wrapping_sub(weight(old)) })
        };
        let before = self.files.update(file, after);
        self.reworks += u64::from(before.is_some());
        if before.is_none() {
            self.visit((file, 0));
        }
        // Indents and moved lines leave the fingerprint as it is, and tell nothing.
        let is_return = after(before) != before.unwrap_or(0) && self.visit((file, after(before)));
        self.on_edit(is_return)
    }

    /// What a command does to a file is unknown. So it counts as a return only between failures, and in turn with another.
    fn on_shell_edit(&mut self, call: &Call, outcome: &Outcome) -> Option<Sign> {
        self.reworks += 1;
        let is_known = self.visit((call.fingerprint, outcome.gist));
        let takes_turns = self.last_shell_edit.replace(call.fingerprint) != Some(call.fingerprint);
        self.on_edit(is_known && takes_turns && self.is_troubled)
    }

    /// Returns whether the state was left twice before. To go back to it once is only to undo something.
    fn visit(&mut self, state: (u64, u64)) -> bool {
        self.states.update(state, |visits| visits.unwrap_or(0) + 1).is_some_and(|visits| visits >= 2)
    }

    fn on_edit(&mut self, is_return: bool) -> Option<Sign> {
        (self.has_edited, self.is_troubled) = (true, false);
        self.returns = if is_return { self.returns + 1 } else { 0 };
        is_return.then_some(Sign::BackAndForth(self.returns))
    }

    fn on_problem(&mut self, call: &Call, outcome: &Outcome, limit: u64) -> Option<Sign> {
        let is_same = |problem: &&Problem| problem.answer == outcome.gist;
        if self.problems.iter().filter(is_same).any(|problem| problem.after == self.reworks) {
            return None;
        }
        let problem = Problem { answer: outcome.gist, call: call.fingerprint, after: self.reworks };
        push(&mut self.problems, problem, 2 * limit);
        Some(Sign::SameAnswer(self.problems.iter().filter(is_same).count() as u64))
    }
}

fn writes_whole_file(call: &Call) -> bool {
    call.tool == "write" || (call.tool == "str_replace_editor" && call.subject == "create")
}

/// The sum of the hashes of a text's lines. An edit changes a file's sum by the difference of its two texts, however
/// many lines they quote around the change, so the file's content need not be known.
fn weight(text: &str) -> u64 {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| xxh3_64(line.as_bytes())).fold(0, u64::wrapping_add)
}
