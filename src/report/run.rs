//! All that a report knows of one run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::standing::Standing;
use crate::domain::changes::{ChangedFile, Changes, Source};
use crate::domain::coverage::Gap;
use crate::domain::signal::SignalCounts;
use crate::domain::usage::Route;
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
    /// It has asked for a call that could write, and how many such calls have run to their end.
    pub may_have_written: bool,
    pub writes: u64,
    pub changes: Option<Changes>,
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
    pub fn changed_files(&self) -> &[ChangedFile] {
        self.changes.as_ref().map_or(&[], |changes| &changes.files)
    }

    /// Each as a file tool named it, with whether [`Self::changed_files`] has it too. Where checkpoints show that the
    /// run has left a file as it was, that is not among them.
    pub fn files_of_tools(&self) -> impl Iterator<Item = (&String, bool)> {
        let listed = BTreeSet::from_iter(self.changed_files().iter().map(|file| self.absolute(&file.path)));
        let exact = self.changes.as_ref().filter(|changes| changes.source == Source::Checkpoints && changes.complete);
        let is_covered = move |path: &Path| {
            let is_left_out = |folder: &String| {
                let gaps = exact.iter().flat_map(|changes| &changes.gaps);
                let mut names = gaps.flat_map(|gap| if let Gap::LeftOut(_, it) = gap { &it.names[..] } else { &[] });
                names.any(|name| path.starts_with(Path::new(folder).join(name)))
            };
            exact.iter().flat_map(|it| &it.folders).any(|folder| path.starts_with(folder) && !is_left_out(folder))
        };
        self.files.iter().filter_map(move |name| {
            let is_listed = listed.contains(&self.absolute(name));
            (is_listed || !is_covered(&self.absolute(name))).then_some((name, is_listed))
        })
    }

    pub fn workspace(&self) -> &str {
        self.moved_to.as_ref().unwrap_or(&self.project)
    }

    /// Checkpoints name their folder without links, and a tool may name it as the harness does.
    pub fn absolute(&self, path: &str) -> PathBuf {
        let start = self.changes.as_ref().and_then(|changes| changes.folders.first());
        let path = Path::new(path)
            .strip_prefix(&self.project)
            .ok()
            .filter(|_| self.moved_to.is_none())
            .unwrap_or(path.as_ref());
        Path::new(start.map_or(self.workspace(), String::as_str)).join(path)
    }
}
