//! The places where a harness waits for the plugin.

use serde::{Deserialize, Serialize};

use super::words::tr;

/// A place where the harness waits for a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Hook {
    Step,
    Request,
    Call,
    /// One that only a newer plugin knows.
    #[serde(other)]
    Other,
}

impl Hook {
    /// What it means that the harness doesn't call this one.
    pub fn lack(self) -> &'static str {
        match self {
            Self::Step => {
                tr("The plugin is not asked before steps: the cost fuse and holds stop a turn after the fact")
            }
            Self::Request => {
                tr("The plugin is not asked before requests: a change of route gets a warning, never a hold")
            }
            Self::Call => tr(
                "The plugin is not asked before calls: the loop breaker acts after the fact, and the plan gate not at all",
            ),
            Self::Other => tr("The plugin lacks a hook; upgrade dsh-watch to see which"),
        }
    }
}

