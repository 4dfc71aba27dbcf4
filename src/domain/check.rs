//! The operator's own check of a run's work, which is a command that must exit with 0.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::one_line;
use crate::words::tr;

/// One try of the check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub command: String,
    pub passed: bool,
    /// `None` where the command did not end by itself.
    pub exit: Option<i32>,
    /// The end of what it printed, without secrets.
    pub output: String,
    /// Why it says nothing of the work.
    pub problem: Option<CheckProblem>,
    /// Counted from 1, since a person last wrote to the run or it was resumed.
    pub tries: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckProblem {
    NotStarted,
    TimedOut,
}

impl Check {
    /// It ran, and found the work wanting.
    pub fn has_failed(&self) -> bool {
        !self.passed && self.problem.is_none()
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let command = one_line(&self.command, 60);
        let last_line = self.output.lines().rfind(|line| !line.trim().is_empty()).map(|line| one_line(line, 100));
        f.write_str(&match self.problem {
            _ if self.passed => return f.write_str(&tr!("check-passed", command)),
            Some(CheckProblem::TimedOut) => return f.write_str(&tr!("check-timed-out", command)),
            Some(CheckProblem::NotStarted) => tr!("check-could-not-start", command),
            None => tr!("check-failed", command, count = self.tries),
        })?;
        last_line.map_or(Ok(()), |line| f.write_str(&tr!("check-said", line)))
    }
}
