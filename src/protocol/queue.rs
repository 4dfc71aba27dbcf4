//! Giving tasks to the daemon's queue, and its answer.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::domain::SessionId;
use crate::domain::queue::Request;
use crate::domain::usage::Route;

/// All its tasks are queued, or none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueOrder {
    pub tasks: Vec<Request>,
    /// Only check them.
    pub is_dry_run: bool,
    /// That of the operator's time zone, in seconds. A task's start is told as the operator's clock will show it.
    pub utc_offset: i32,
}

/// A task as the daemon has understood it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accepted {
    pub id: SessionId,
    pub title: String,
    pub cwd: String,
    /// The harness's default, where the task names none.
    pub model: Route,
    pub permission: Option<String>,
    pub is_goal: bool,
    /// Its own, or its project's.
    pub check: Option<String>,
    pub settings: Map<String, Value>,
    /// What it is to wait for by its own terms.
    pub waits: Vec<String>,
    /// What may surprise the operator.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    /// The place of the task that has the mistake. Without one, the fault is not the operator's.
    pub task: Option<usize>,
    /// The cause, and the choices or the fix.
    pub why: String,
}

/// How far a run has come that the queue was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskStage {
    Waits,
    /// It waits for a run that has ended otherwise than done.
    Stuck,
    Starts,
    /// It was withdrawn, or could not be started.
    NotStarted,
    AtWork,
    Over,
}

impl TaskStage {
    /// Whether the harness has a log of it.
    pub fn has_begun(self) -> bool {
        matches!(self, Self::AtWork | Self::Over)
    }

    /// Nothing more will come of it unless a person acts.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Stuck | Self::NotStarted | Self::Over)
    }
}
