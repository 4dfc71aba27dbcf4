//! Which rows stay out of sight until the operator asks for all: repeats, runs of reads, denied calls and routine context.

use foldhash::HashMap;

use super::{NEARBY, Row, RowKind, Transcript};
use crate::domain::event::{Body, Outcome};
use crate::domain::message::Author;
use crate::guards::entry::Action;

/// How a call ended. Only calls that end alike are folded.
#[derive(Clone, Debug, PartialEq)]
struct Ended {
    is_error: bool,
    was_denied: bool,
    exit: Option<i32>,
    code: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct Folds {
    /// Each agent's last finished call in its turn: its row, how it ended, and whether it has read a file.
    last_calls: HashMap<u32, (usize, Ended, bool)>,
    /// Each agent's last call that a gate has denied, with its row once its result has come. Either may come first.
    denials: HashMap<u32, (String, Option<usize>)>,
}

impl Folds {
    pub fn end_turn(&mut self, agent: u32) {
        self.last_calls.remove(&agent);
    }
}

impl Transcript {
    /// Folds the newest row, which is that of `body`, if it is only routine context.
    pub(super) fn fold_if_routine(&mut self, body: &Body) {
        let is_context = |author: &Author| matches!(author, Author::Injected(_) | Author::Notice | Author::Release);
        if matches!(body, Body::Delivered(message) if is_context(&message.author)) {
            self.fold(self.rows.len() - 1, true);
        }
    }

    pub(super) fn fold_call(&mut self, index: usize, is_read: bool, outcome: &Outcome) {
        let Outcome { is_error, exit, ref code, .. } = *outcome;
        let ended = Ended { is_error, was_denied: outcome.was_denied(), exit, code: code.clone() };
        let (row, has_read) = (self.rows.at(index), is_read && !outcome.failed());
        if ended.was_denied {
            self.pair_denial(row.agent, &outcome.call_id, Some(index));
        }
        let last = self.folds.last_calls.insert(row.agent, (index, ended.clone(), has_read));
        let Some((last, _, had_read)) = last.filter(|(last, earlier, _)| *last < index && *earlier == ended) else {
            return;
        };
        let earlier = self.rows.at(last);
        if earlier.fingerprint == row.fingerprint && !outcome.was_aborted() {
            // A call that repeats the last one, and ends as it did, stands for both.
            self.fold(last, false);
            self.rows
                .change(index, |row| (row.repeats, row.reads) = (earlier.repeats.saturating_add(1), earlier.reads));
        } else if has_read && had_read && earlier.signals.is_empty() && self.has_only_thoughts(last + 1..index) {
            (last..index).for_each(|at| self.fold(at, true));
            self.rows.change(index, |row| row.reads = earlier.reads.saturating_add(1));
        }
    }

    fn has_only_thoughts(&self, mut rows: std::ops::Range<usize>) -> bool {
        let is_passed_over = |row: Row| row.is_folded || (row.kind == RowKind::Thinking && row.signals.is_empty());
        rows.len() <= NEARBY && rows.all(|at| is_passed_over(self.rows.at(at)))
    }

    /// The gate's entry names the call and the reason, so it stands for the call.
    pub(super) fn fold_denied_call(&mut self, agent: u32, action: &Action) {
        if let Action::Denied { call_id, .. } = action {
            self.pair_denial(agent, call_id, None);
        }
    }

    fn pair_denial(&mut self, agent: u32, call_id: &str, row: Option<usize>) {
        let other = self.folds.denials.insert(agent, (call_id.into(), row));
        let other = other.filter(|(its_id, its_row)| its_id == call_id && its_row.is_some() != row.is_some());
        other.and_then(|(_, its_row)| row.or(its_row)).into_iter().for_each(|row| self.fold(row, false));
    }

    fn fold(&mut self, index: usize, unfolds_on_signal: bool) {
        if !self.rows.at(index).is_folded {
            self.rows.change(index, |row| (row.is_folded, row.unfolds_on_signal) = (true, unfolds_on_signal));
            self.blocks.fold(index);
        }
    }

    pub(super) fn unfold_for_signal(&mut self, index: usize) {
        if self.rows.at(index).unfolds_on_signal {
            self.rows.change(index, |row| (row.is_folded, row.unfolds_on_signal) = (false, false));
            self.blocks.unfold(index);
        }
    }
}
