//! All that a report knows of one run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::standing::Standing;
use crate::domain::signal::SignalCounts;
use crate::domain::usage::Route;
use crate::domain::workspace::{ChangedFile, Changes};
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Entry;
use crate::session::meter::Spend;

/// What the gates would have done, and for a hold what was spent until a person next spoke.
#[derive(Serialize, Deserialize)]
pub(super) struct WhatIf {
    pub entry: Entry,
    pub turn: u32,
    /// No gate really did this.
    pub differs: bool,
    pub spent_after: Option<Spend>,
}

/// It travels between machines as JSON, so fields may only be added.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RunReport {
    /// Where it was read, unless that is here.
    pub harness: Option<String>,
    pub id: SessionId,
    pub title: String,
    pub project: String,
    /// Where its files change now, if it has left `project`.
    pub moved_to: Option<String>,
    pub outcome: String,
    /// What people asked first, and last.
    pub asked: Vec<String>,
    #[serde(flatten)]
    pub standing: Standing,
    /// When its first turn began, whatever the report leaves out.
    pub first_began: Option<Millis>,
    pub changes: Option<Result<Changes, String>>,
    /// The short ids of the runs that have worked in the same folder since.
    pub sharers: Vec<String>,
    /// Each with its count and its last cause.
    pub retries: (usize, String),
    pub failed_compactions: (usize, String),
    pub began: Millis,
    pub ended: Millis,
    pub turns: u64,
    pub tool_calls: u64,
    pub working: Millis,
    pub waiting: Millis,
    pub spend: Spend,
    pub routes: Vec<Route>,
    /// Why its cost may be wrong.
    pub caveats: Vec<String>,
    pub by_model: BTreeMap<String, Spend>,
    pub by_day: BTreeMap<String, Spend>,
    /// Sub-agents only, with their names.
    pub by_agent: BTreeMap<SessionId, (String, Spend)>,
    pub dearest_turns: Vec<(u32, Spend)>,
    pub signals: SignalCounts,
    pub unanswered: Vec<String>,
    pub files: BTreeSet<String>,
    pub journal: Vec<Entry>,
    pub what_if: Vec<WhatIf>,
    pub warnings: u64,
    pub denials: u64,
    pub holds: u64,
}

impl RunReport {
    pub fn git_files(&self) -> &[ChangedFile] {
        self.changes.as_ref().and_then(|read| read.as_ref().ok()).map_or(&[], |changes| &changes.files)
    }

    pub fn workspace(&self) -> &str {
        self.moved_to.as_ref().unwrap_or(&self.project)
    }

    pub fn absolute(&self, path: &str) -> String {
        std::path::Path::new(self.workspace()).join(path).display().to_string()
    }
}
