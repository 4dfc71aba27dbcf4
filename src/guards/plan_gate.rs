//! Lets nothing change in a turn before a person has approved it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::entry::{Action, Entry};
use super::settings::{Policy, names_tool, table, words};
use super::{About, CallObjection, Gate, Seen, Stance, Verdict};
use crate::domain::SessionId;
use crate::domain::event::{Body, Call};
use crate::domain::message::SIGNATURE;
use crate::words::phrase;

/// Code can make any call, and its deadline runs on while it waits, so the gate comes before the code itself.
const CODE_TOOL: &str = "run_code";

/// Every tool of the known releases that can write a file, run a program or load code. `docs/gates.md` has the others.
const CHANGING_TOOLS: [&str; 13] = [
    "write",
    "edit",
    "bash",
    "pwsh",
    CODE_TOOL,
    "str_replace_editor",
    "workflow",
    "mcp__*",
    "terminal_*",
    "create_worktree",
    "plugin_manager",
    "cordis_define",
    "cordis_run",
];

table! {
    "planEnabled" enabled: bool = false, phrase("setting-planEnabled");
    "planTools" tools: Vec<String> = words(&CHANGING_TOOLS), phrase("setting-planTools");
}

impl Settings {
    /// Globs of the tools that need the approval.
    pub fn gated_tools(&self) -> Vec<String> {
        if !self.enabled || self.tools.is_empty() {
            return Vec::new();
        }
        self.tools.iter().cloned().chain([CODE_TOOL.to_owned()]).collect()
    }
}

/// This gate asks a person, so it has nothing to find.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {}

impl fmt::Display for Finding {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {}
    }
}

#[derive(Debug, Default)]
pub struct PlanGate {
    /// A person has approved the root's present turn.
    is_approved: bool,
}

impl Gate for PlanGate {
    fn about() -> About {
        About {
            name: phrase("plan-gate"),
            settings: EXPLAINED,
            stance: |all| {
                if all.plan.enabled && !all.plan.tools.is_empty() { Stance::NeedsPlugin } else { Stance::Off }
            },
            apply_preset: |_, _, _| {},
            verb_with_plugin: phrase("asks"),
            fails_closed: false,
            advice: "",
            advice_on_release: "",
            release_words: "",
        }
    }

    fn on_event(&mut self, seen: &Seen) -> Vec<Verdict> {
        if seen.event.body == Body::TurnStart && seen.agent.is_root() {
            self.is_approved = false;
        }
        Vec::new()
    }

    fn on_entry(&mut self, entry: &Entry) {
        self.is_approved |= matches!(entry.action, Action::PlanDecided { allowed: true, .. });
    }

    fn before_call(&self, _: &SessionId, call: &Call, policy: &Policy) -> Option<CallObjection> {
        if self.is_approved || !names_tool(&policy.settings.plan.gated_tools(), &call.tool) {
            return None;
        }
        let cannot_wait = "this turn is not approved yet, and code can't wait for that. Make the call again.";
        Some(match call.nested {
            true => CallObjection::Refuse(format!("{SIGNATURE} Plan gate: {cannot_wait}")),
            false => CallObjection::Confirm,
        })
    }
}
