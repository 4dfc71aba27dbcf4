//! What a console and the plugin's judge say to each other, one JSON line each, through the plugin's route.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::SessionId;
use super::entry::Entry;
use super::prices::Prices;
use super::words::tr;

/// Of the pipe and of the route. Within one version, fields and message types may only be added.
pub const PROTOCOL: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum ToJudge {
    /// Asks for a run's entries and rules, now and as they change. `overrides` hold for the run while we watch it.
    Watch {
        root: SessionId,
        overrides: Map<String, Value>,
    },
    /// The operator's decision.
    Entry {
        root: SessionId,
        entry: Entry,
    },
    Typing {
        root: SessionId,
        agent: SessionId,
        is_typing: bool,
    },
    /// The plugin carries this one out itself.
    Inject {
        agent: SessionId,
        request_id: String,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum FromJudge {
    /// The plugin's own word on its judge: at the start, on a change and every 2 s.
    State(PluginState),
    Entries {
        root: SessionId,
        entries: Vec<Entry>,
    },
    Entry {
        root: SessionId,
        entry: Entry,
    },
    Rules {
        root: SessionId,
        rules: Box<Rules>,
    },
    Injected {
        request_id: String,
        refusal: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PluginState {
    pub protocol: u32,
    pub judge: JudgeState,
    #[serde(default)]
    pub trouble: String,
    #[serde(default)]
    pub version: String,
    pub pid: Option<u32>,
    #[serde(default)]
    pub lacks: Vec<Hook>,
}

/// A place where the harness waits for the judge.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum JudgeState {
    Up,
    /// Starting or restarting. Its standing orders guard the harness meanwhile.
    Away,
    /// It never ran, so the plugin guards nothing.
    #[serde(other)]
    Failed,
}

/// The settings that the judge applies to a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub settings: Map<String, Value>,
    /// Where each setting comes from.
    pub origins: BTreeMap<String, String>,
    pub prices: Prices,
    /// What is wrong with its settings files or its journal.
    pub problem: Option<String>,
}
