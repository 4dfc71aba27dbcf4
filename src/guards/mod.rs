//! The gates. Each is a state machine that finds; the engine decides what follows from a finding.

pub mod cost_fuse;
pub mod loop_breaker;
pub mod notices;
pub mod plan_gate;
pub mod route_watcher;
pub mod settings;
pub mod timer;

use crate::domain::finding::Finding;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Warn(Finding),
    /// Past a limit.
    Block(Finding),
}
