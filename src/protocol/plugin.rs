//! The messages between the plugin and the daemon, and what the plugin says of itself on its route.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::drill::{Progress, Script};
use crate::decode::{self, Detail};
use crate::domain::event::Event;
use crate::domain::lack::Hook;
use crate::domain::money::Money;
use crate::domain::usage::Route;
use crate::domain::{Millis, SessionId};
use crate::engine::CheckRun;
use crate::guards::plan_gate::GatedTools;
use crate::words::tr;

/// Any message of the plugin. It is one struct so that an event's JSON is parsed only once.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Incoming<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    pub root: SessionId,
    pub agent: SessionId,
    pub parent: Option<SessionId>,
    pub event: Option<&'a RawValue>,
    /// No daemon has guarded the run until now.
    pub unguarded: bool,
    /// Where the run works.
    pub cwd: String,
    /// A number for an ask, a string for a request.
    pub id: Value,
    pub hook: &'a str,
    pub paused: bool,
    pub lacks: Vec<Hook>,
    pub route: Route,
    pub call_id: String,
    pub tool: String,
    pub nested: bool,
    pub allowed: bool,
    pub time: Millis,
    /// On a release from a card: the hold that the card was raised for.
    pub hold: Option<Millis>,
    pub amount: Option<Money>,
    /// A piece of a reply that is being written, or the harness's version.
    pub text: String,
    pub is_thinking: bool,
    pub request: Value,
    /// On an ask about the check: the agent wants to complete its goal, or the check has run.
    pub completes_goal: bool,
    pub ran: Option<CheckRun>,
    pub progress: Progress,
    /// Those of a drill, which are gone.
    pub sessions: BTreeSet<SessionId>,
}

impl Incoming<'_> {
    pub fn decoded_event(&self) -> Option<Event> {
        decode::parsed("an event from the plugin", decode::event(self.event?.get(), Detail::Lean))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub take: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drop: Option<String>,
    /// A queued task that the step claimed beside a resume. It waits for a turn of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requeue: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<CheckOrder>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckOrder {
    pub command: String,
    pub timeout_ms: Millis,
}

impl Verdict {
    pub fn of(kind: &'static str, reason: Option<String>) -> Self {
        Self { kind, reason, ..Self::default() }
    }
}

/// A choice on a hold's card.
#[derive(Debug, Serialize)]
pub struct CardRelease {
    pub label: String,
    pub amount: Option<Money>,
}

/// What the plugin does while the daemon can't be asked.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub waits: bool,
    #[serde(flatten)]
    pub confirms: GatedTools,
    pub asks_routes: bool,
    pub checks: bool,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Outgoing {
    Hello {
        version: &'static str,
        ignores: &'static [&'static str],
    },
    Incompatible {
        reason: String,
    },
    Pong,
    Standing {
        root: Option<SessionId>,
        #[serde(flatten)]
        standing: Standing,
    },
    /// A line for the harness's own output. The plugin prints the same line only once in a row.
    Warn {
        text: String,
    },
    Verdict {
        id: Value,
        #[serde(flatten)]
        verdict: Verdict,
    },
    /// The ask will wait: for a person, or if it is `queued` for a checkpoint or the steps of other agents.
    Paused {
        id: Value,
        queued: bool,
    },
    /// Raises the hold's card, or with no text withdraws it.
    Hold {
        root: SessionId,
        text: Option<String>,
        hold: Option<Millis>,
        releases: Vec<CardRelease>,
    },
    /// The run has long been idle. If the plugin agrees, it answers `forget`, and sends the past again when needed.
    Finished {
        root: SessionId,
    },
    /// The request that no log has is in the run's journal.
    Billed {
        id: Value,
    },
    Expire {
        id: String,
        words: String,
    },
    Cancel {
        agent: SessionId,
        reason: String,
        /// A notice that starts the agent's next turn.
        then: Option<String>,
    },
    /// A notice that no hook can carry.
    Steer {
        agent: SessionId,
        text: String,
    },
    Remove {
        agent: SessionId,
        message: String,
    },
    KillJob {
        agent: SessionId,
        job: String,
    },
    ResumeGoal {
        agent: SessionId,
        id: String,
        revision: u64,
    },
    /// The plugin tells each scene's progress, until it is to strike the drill.
    Drill {
        provider: String,
        scenes: Vec<Script>,
    },
    /// The plugin answers `struck`.
    Strike,
    /// The plugin answers `injected`, with the same id.
    Inject {
        agent: SessionId,
        id: String,
        text: String,
    },
}

/// The answer to a `GET` of the plugin's route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PluginState {
    pub protocol: u32,
    pub daemon: DaemonState,
    pub trouble: Trouble,
    /// The daemon's.
    pub version: String,
    pub pid: Option<u32>,
    pub lacks: Vec<Hook>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DaemonState {
    Up,
    /// Starting or restarting. Its standing orders guard the harness meanwhile.
    #[default]
    Away,
    /// It never ran, so the plugin guards nothing.
    Failed,
}

/// Why the plugin has no daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(untagged)]
pub enum Trouble {
    /// In the plugin's own words, which are English. They are empty while there is no trouble.
    #[error("{0}")]
    Said(String),
    #[error("{}", match theirs > ours {
        true => tr!("plugin-protocol-newer", theirs, ours),
        false => tr!("plugin-protocol-older", theirs, ours),
    })]
    OtherProtocol { theirs: u32, ours: u32 },
}

impl Default for Trouble {
    fn default() -> Self {
        Self::Said(String::new())
    }
}
