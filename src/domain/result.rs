//! How a task ended. The list, the header, `status`, wake-ups and `report` all show this one value.

use serde::{Deserialize, Serialize};

use super::changes::Brief;
use super::event::Todo;
use super::text::one_line;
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
    /// Of a run of which nothing else is known.
    pub fn crash() -> Self {
        let (notes, last_message, todos, task, failed_checks, changes) = Default::default();
        let (kind, reason) = (ResultKind::Crashed, tr("harness-died-under-it").into());
        Self { kind, reason, notes, last_message, todos, task, failed_checks, changes }
    }

    /// What a reviewer must not miss becomes its last notes.
    pub fn add_changes(&mut self, changes: &Brief) {
        for alert in changes.alerts.iter().map(ToString::to_string) {
            self.reason += &format!("; {alert}");
            self.notes.push(alert);
        }
        self.changes = Some(changes.clone());
    }

    /// Its line in a list of a run's tasks.
    pub fn task_line(&self) -> String {
        format!("{} – {}: {}", one_line(&self.task, 100), self.kind.name(), self.gist())
    }

    /// What a list says beside the kind. Of a run that is done, its own words say most.
    pub fn gist(&self) -> String {
        if self.kind != ResultKind::Done || self.last_message.is_empty() {
            return self.reason.clone();
        }
        [&self.notes[..], &[one_line(&self.last_message, 200)]].concat().join("; ")
    }
}
