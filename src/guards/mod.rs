//! The gates. Each is a state machine that finds; the engine decides what follows from a finding.
//!
//! A gate is one file that implements [`Gate`], and one line in the list below.

pub mod checkpoints;
pub mod cost_fuse;
pub mod daily;
pub mod entry;
mod gate;
pub mod limits;
mod list;
pub mod loop_breaker;
pub mod notices;
pub mod plan_gate;
pub mod recovery;
pub mod route_watcher;
pub mod rules;
pub mod settings;
pub mod stuck;
pub mod tasks;
pub mod timer;

pub use self::gate::{
    About, CallObjection, Claimed, Gate, HumanMessage, Lifted, Limit, LimitKind, Scope, Seen, Stance, Underway, Verdict,
};

// Each line: the gate's name in JSON, its field in `Gates` and `Settings`, its file and its type.
list::gates! {
    Loop loops: loop_breaker::LoopBreaker,
    Stuck stuck: stuck::StuckGate,
    Daily daily: daily::DailyBudget,
    Cost cost: cost_fuse::CostFuse,
    Limit limits: limits::Limits,
    Route route: route_watcher::RouteWatcher,
    Plan plan: plan_gate::PlanGate,
}

impl Finding {
    /// Whether it counts tokens instead of money, and so would be void on a route that costs nothing.
    pub fn counts_tokens(&self) -> bool {
        matches!(self, Self::Cost(finding) if finding.counts_tokens())
    }

    /// Whether it finds a run that stands still, and not one that does something wrong.
    pub fn is_stall(&self) -> bool {
        matches!(self, Self::Stuck(stuck::Finding::LongWait { .. }))
    }
}

/// A gate warns once this share of a limit is used.
const WARN_PCT: u64 = 80;
