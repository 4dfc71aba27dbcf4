//! How the operator's check of one task stands. The journal tells of its tries, and the log of what happened since.

use super::Folded;
use super::writing::could_write_by;
use crate::domain::check::Check;
use crate::domain::event::{Body, Event};

#[derive(Clone, Debug, Default)]
pub struct Checking {
    /// The command that runs now.
    pub under_way: Option<String>,
    pub last: Option<Try>,
    /// A call that could write has ended since the last try, or without one since the task began.
    pub has_written: bool,
    /// The tries that have failed since a person last wrote to the run, or it was resumed.
    pub failures: u32,
    /// An earlier task has left the files so that the check did not pass.
    is_inherited: bool,
    /// The root has taken a step since the last try.
    has_gone_on: bool,
}

#[derive(Clone, Debug)]
pub struct Try {
    /// The plugin's name for it.
    pub id: String,
    pub turn: u32,
    pub check: Check,
    /// The model was told to go on.
    pub sent_back: bool,
}

impl Checking {
    pub fn add(&mut self, done: Try) {
        let failures = if done.check.has_failed() { done.check.tries } else { 0 };
        *self = Self { last: Some(done), failures, ..Self::default() };
    }

    /// Whether the check is needed even though no file changes, since its last try did not pass.
    pub fn is_owed(&self) -> bool {
        self.last.as_ref().map_or(self.is_inherited, |last| !last.check.passed)
    }

    /// How the check stands when the run's next task begins.
    pub(super) fn successor(&self) -> Self {
        Self { is_inherited: self.is_owed(), ..Self::default() }
    }

    pub(super) fn fold(&mut self, event: &Event, folded: &Folded, is_root: bool) {
        match (&event.body, &folded.answered) {
            (Body::Outcome(_), Some(answered)) if !self.has_written => {
                self.has_written = could_write_by(&answered.call, &answered.commands);
            }
            (Body::StepStart, _) if is_root => (self.under_way, self.has_gone_on) = (None, true),
            (Body::TurnStart | Body::TurnEnd(_), _) if is_root => self.under_way = None,
            (Body::Delivered(message), _) if is_root && (message.is_human(true) || message.is_resumption()) => {
                self.failures = 0;
            }
            _ => {}
        }
    }

    /// The last try, unless it passed on files that may have changed since.
    pub fn standing(&self) -> Option<&Check> {
        self.last.as_ref().map(|last| &last.check).filter(|check| !(check.passed && self.has_written))
    }

    /// The last try failed, and was the end of the run's work.
    pub fn has_given_up(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.check.has_failed() && !last.sent_back) && !self.has_gone_on
    }

    /// Whether another try in this turn could only repeat the last one.
    pub fn is_settled(&self, turn: u32) -> bool {
        let is_final = |last: &Try| last.check.passed || (last.turn == turn && !last.sent_back);
        let could_not_run = |last: &Try| last.check.problem.is_some() && last.turn == turn;
        self.last.as_ref().is_some_and(|last| could_not_run(last) || (is_final(last) && !self.has_written))
    }
}
