//! The markers in the gutter.

use serde::{Deserialize, Serialize};

use super::Seq;
use crate::words::tr;

/// In order of weight: where a row has several, the gutter shows the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    Stall,
    LoopDetected,
    RedundantCall,
    ToolError,
    PlanRestart,
    PlanUpdate,
}

impl Signal {
    pub const ALL: [Self; 6] =
        [Self::Stall, Self::LoopDetected, Self::RedundantCall, Self::ToolError, Self::PlanRestart, Self::PlanUpdate];

    pub fn name(self) -> &'static str {
        match self {
            Self::Stall => "stall",
            Self::LoopDetected => "loop-detected",
            Self::RedundantCall => "redundant-call",
            Self::ToolError => "tool-error",
            Self::PlanRestart => "plan-restart",
            Self::PlanUpdate => "plan-update",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|signal| signal.name() == name)
    }

    /// The others mark one step in ten of a healthy run, and are seldom worth a look.
    pub fn deserves_a_person(self) -> bool {
        matches!(self, Self::Stall | Self::LoopDetected)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Stall => tr("running-turn-was-silent-for-5-minutes"),
            Self::LoopDetected => tr("third-or-later-identical-call-in-row"),
            Self::RedundantCall => tr("same-call-again-within-last-8"),
            Self::ToolError => tr("failed-result-or-non-zero-exit"),
            Self::PlanRestart => tr("same-tool-again-after-it-failed"),
            Self::PlanUpdate => tr("new-plan-or-changed-todo-list"),
        }
    }
}

/// A signal on one event of one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub signal: Signal,
    pub seq: Seq,
    /// The harness said so itself; otherwise it is our guess.
    pub from_harness: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SignalSet(u8);

impl SignalSet {
    /// Returns whether it is new.
    pub fn insert(&mut self, signal: Signal) -> bool {
        let is_new = !self.contains(signal);
        self.0 |= 1 << signal as u8;
        is_new
    }

    pub fn contains(self, signal: Signal) -> bool {
        self.0 & 1 << signal as u8 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Signal> {
        Signal::ALL.into_iter().filter(move |signal| self.contains(*signal))
    }
}

/// Of a turn or a run, with what the gates did in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct SignalCounts {
    by_signal: [u32; Signal::ALL.len()],
    pub warnings: u32,
    /// Holds, denials and cuts.
    pub interruptions: u32,
}

impl SignalCounts {
    pub fn add(&mut self, signal: Signal) {
        self.by_signal[signal as usize] += 1;
    }

    pub fn get(&self, signal: Signal) -> u32 {
        self.by_signal[signal as usize]
    }

    /// The signals that occurred, with how often.
    pub fn present(&self) -> impl Iterator<Item = (Signal, u32)> {
        Signal::ALL.into_iter().zip(self.by_signal).filter(|(_, count)| *count > 0)
    }
}
