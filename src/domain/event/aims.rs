//! What an agent has set out to do: its todos and its goal.

use serde::{Deserialize, Serialize};

use crate::domain::text::one_line;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub content: String,
    pub status: String,
}

impl Todo {
    pub fn is_open(&self) -> bool {
        matches!(self.status.as_str(), "pending" | "in_progress")
    }

    /// Like `[x] Migrate the invoices`.
    pub fn line(&self) -> String {
        let tick = match self.status.as_str() {
            "pending" => "[ ]",
            "in_progress" => "[>]",
            _ => "[x]",
        };
        format!("{tick} {}", one_line(&self.content, 300))
    }

    /// Like `1 of 5 todos done`.
    pub fn progress(todos: &[Self]) -> String {
        tr!("done-of-all-todos", done = todos.iter().filter(|todo| !todo.is_open()).count(), all = todos.len())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Goal {
    pub id: String,
    pub revision: u64,
    #[serde(default)]
    pub objective: String,
    pub phase: String,
    #[serde(default)]
    pub max_goal_rounds: u64,
    #[serde(default)]
    pub blocked_reason: BlockedReason,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct BlockedReason {
    pub code: String,
    pub message: String,
}

impl Goal {
    pub fn is_out_of_rounds(&self) -> bool {
        self.blocked_reason.code == "round-limit"
    }
}
