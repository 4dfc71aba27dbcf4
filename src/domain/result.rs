//! How a task ended. The list, the header, `status`, wake-ups and `report` all show this one value.

use serde::{Deserialize, Serialize};

use super::changes::{AlertKind, Brief};
use super::check::Check;
use super::event::Todo;
use super::secret::masked;
use super::text::{one_line, unmarked};
use crate::words::tr;

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResultKind {
    Crashed,
    Failed,
    Blocked,
    Unfinished,
    Stopped,
    Done,
}

impl ResultKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crashed => tr("crashed"),
            Self::Failed => tr("failed"),
            Self::Blocked => tr("blocked"),
            Self::Unfinished => tr("unfinished"),
            Self::Stopped => tr("stopped"),
            Self::Done => tr("done"),
        }
    }

    /// Nobody chose this end, and work is left.
    pub fn needs_person(self) -> bool {
        self <= Self::Unfinished
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunResult {
    pub kind: ResultKind,
    /// One safe line, which ends with the notes.
    pub reason: String,
    /// What else a person should know, such as a job that still runs.
    pub notes: Vec<String>,
    pub last_message: String,
    pub todos: Vec<Todo>,
    /// What was asked in the task that it is of.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub task: String,
    /// The oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_checks: Vec<FailedCheck>,
    /// The last try of the operator's own check.
    #[serde(default)]
    pub check: Option<Check>,
    /// Of the whole run, where it has checkpoints.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Brief>,
}

/// A test, a build or another check that failed, and never passed afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedCheck {
    pub command: String,
    /// The line of its output that says most.
    pub said: String,
}

impl RunResult {
    /// The result of a crashed run of which nothing else is known.
    pub fn crash() -> Self {
        Self::bare(ResultKind::Crashed, tr("harness-died-under-it").into())
    }

    pub fn bare(kind: ResultKind, reason: String) -> Self {
        let (notes, last_message, todos, task, failed_checks, check, changes) = Default::default();
        Self { kind, reason, notes, last_message, todos, task, failed_checks, check, changes }
    }

    /// What a reviewer must not miss becomes its last notes.
    pub fn add_changes(&mut self, changes: &Brief) {
        for alert in &changes.alerts {
            let note = match alert.kind {
                AlertKind::TestsRemoved if self.is_checked() => tr!("check-passed-after-removal", removal = alert),
                _ => alert.to_string(),
            };
            self.reason += &format!("; {note}");
            self.notes.push(note);
        }
        self.changes = Some(changes.clone());
    }

    pub fn is_checked(&self) -> bool {
        self.check.as_ref().is_some_and(|check| check.passed)
    }

    /// Its kind as people are told it. That a run is done is only its own word, unless a check has passed.
    pub fn label(&self) -> &'static str {
        match self.kind {
            ResultKind::Done if self.is_checked() => tr("done-checked"),
            ResultKind::Done => tr("done-not-checked"),
            kind => kind.name(),
        }
    }

    /// Its line in a list of a run's tasks.
    pub fn task_line(&self) -> String {
        format!("{} – {}: {}", one_line(&self.task, 100), self.label(), self.gist())
    }

    /// As its gist, but a check that has passed comes before the run's own words.
    pub fn outcome_words(&self) -> String {
        match self.check.as_ref().filter(|check| check.passed && self.kind == ResultKind::Done) {
            Some(check) => {
                let words = [tr!("command-passed", command = one_line(&check.command, 60)), self.last_words()];
                Vec::from_iter(self.notes.iter().cloned().chain(words).filter(|words| !words.is_empty())).join("; ")
            }
            None => self.gist(),
        }
    }

    fn last_words(&self) -> String {
        unmarked(&masked(&self.last_message), 200)
    }

    /// What a list says beside the kind. Of a run that is done, its own words say most.
    pub fn gist(&self) -> String {
        if self.kind != ResultKind::Done || self.last_message.is_empty() {
            return self.reason.clone();
        }
        [&self.notes[..], &[self.last_words()]].concat().join("; ")
    }
}
