//! Lets nothing change in a turn before a person has approved it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::entry::{Action, Entry};
use super::settings::{Policy, names_tool, table, words};
use super::{About, CallObjection, Gate, Seen, Stance, Verdict};
use crate::domain::SessionId;
use crate::domain::event::{Body, Call};
use crate::domain::message::SIGNATURE;
use crate::session::writing::HARMLESS_TOOLS;
use crate::words::phrase;

/// Code can make any call, and its deadline runs on while it waits, so the gate comes before the code itself.
pub const CODE_TOOL: &str = "run_code";

/// The entry of `planTools` that stands for every tool which is not known to be harmless.
const AUTO: &str = "auto";

table! {
    "planEnabled" enabled: bool = false, phrase("setting-planEnabled");
    "planTools" tools: Vec<String> = words(&[AUTO]), phrase("setting-planTools");
}

/// The tools that need the approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GatedTools {
    /// The globs that name such tools.
    #[serde(rename = "confirms")]
    globs: Vec<String>,
    /// If this is set, every tool that is not in it needs the approval too.
    #[serde(rename = "confirmsAllBut")]
    all_but: Option<&'static [&'static str]>,
}

impl GatedTools {
    /// The tools that need the approval under any of these settings.
    pub fn of<'a>(all: impl IntoIterator<Item = &'a Settings>) -> Self {
        let entries = all.into_iter().filter(|settings| settings.enabled).flat_map(|settings| &settings.tools);
        let (auto, mut globs): (Vec<_>, Vec<_>) = entries.cloned().partition(|entry| entry.eq_ignore_ascii_case(AUTO));
        globs.extend((!globs.is_empty()).then(|| CODE_TOOL.to_owned()));
        globs.sort();
        globs.dedup();
        Self { globs, all_but: (!auto.is_empty()).then_some(HARMLESS_TOOLS) }
    }

    pub fn has(&self, tool: &str) -> bool {
        names_tool(&self.globs, tool) || self.all_but.as_ref().is_some_and(|harmless| !harmless.contains(&tool))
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
            verb_with_plugin: phrase("asks"),
            release_words: "",
            ..About::DEFAULT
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
        if self.is_approved || !GatedTools::of([&policy.settings.plan]).has(&call.tool) {
            return None;
        }
        let cannot_wait = "this turn is not approved yet, and code can't wait for that. Make the call again.";
        Some(match call.nested {
            true => CallObjection::Refuse(format!("{SIGNATURE} Plan gate: {cannot_wait}")),
            false => CallObjection::Confirm,
        })
    }
}
