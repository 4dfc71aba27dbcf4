//! The places where a harness waits for the plugin.

use serde::{Deserialize, Serialize};

use crate::words::tr;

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
            Self::Step => tr("plugin-is-not-asked-before-steps"),
            Self::Request => tr("plugin-is-not-asked-before-requests"),
            Self::Call => tr("plugin-is-not-asked-before-calls"),
            Self::Other => tr("plugin-lacks-hook"),
        }
    }
}
