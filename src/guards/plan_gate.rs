//! Lets nothing change in a turn before a person has approved it.

use super::settings::{Settings, names_tool};

/// Code can make any call, and its deadline runs on while it waits, so the gate comes before the code itself.
pub const CODE_TOOL: &str = "run_code";

/// One turn of a run's root.
#[derive(Clone, Debug, Default)]
pub struct PlanGate {
    pub approved: bool,
}

impl PlanGate {
    /// Globs of the tools that need the approval.
    pub fn tools(settings: &Settings) -> Vec<String> {
        let is_on = settings.plan_enabled && !settings.plan_tools.is_empty();
        settings.plan_tools.iter().cloned().chain([CODE_TOOL.to_owned()]).filter(|_| is_on).collect()
    }

    pub fn asks_about(&self, tool: &str, settings: &Settings) -> bool {
        settings.plan_enabled && !self.approved && names_tool(&Self::tools(settings), tool)
    }
}
