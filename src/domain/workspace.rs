//! What has changed in a workspace that is a git repository.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Millis;
use super::text::one_line;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub time: Millis,
    pub subject: String,
    #[serde(skip)]
    pub files: Vec<ChangedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// From the workspace.
    pub path: String,
    pub change: FileChange,
    pub committed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileChange {
    Deleted,
    Added,
    Modified,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workspace {
    /// The oldest first.
    pub commits: Vec<Commit>,
    /// Each with the time of its change. A deleted file has none.
    pub uncommitted: Vec<(ChangedFile, Option<Millis>)>,
    /// There are older commits than these, which were not read.
    pub lacks_commits: bool,
}

/// What has changed since one run began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    pub commits: Vec<Commit>,
    /// Each once, the deleted ones first.
    pub files: Vec<ChangedFile>,
    pub complete: bool,
}

impl Workspace {
    pub fn since(&self, began: Millis) -> Changes {
        let commits: Vec<_> = self.commits.iter().filter(|commit| commit.time >= began).cloned().collect();
        let uncommitted = self.uncommitted.iter().filter(|(_, time)| time.is_none_or(|time| time >= began));
        let mut by_path = BTreeMap::<&str, ChangedFile>::new();
        for file in commits.iter().flat_map(|commit| &commit.files).chain(uncommitted.map(|(file, _)| file)) {
            let is_still_new = file.change == FileChange::Modified
                && by_path.get(&*file.path).is_some_and(|earlier| earlier.change == FileChange::Added);
            let change = if is_still_new { FileChange::Added } else { file.change };
            by_path.insert(&file.path, ChangedFile { change, ..file.clone() });
        }
        let mut files: Vec<_> = by_path.into_values().collect();
        files.sort_by_key(|file| file.change);
        Changes { complete: !self.lacks_commits || commits.len() < self.commits.len(), commits, files }
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.commits.is_empty() && self.files.is_empty()
    }

    /// Like `2 commits, 5 files (1 deleted)`.
    pub fn summary(&self) -> String {
        let at_least = if self.complete { "" } else { "≥" };
        let (commits, files) = (tr!("n-commits", count = self.commits.len()), tr!("n-files", count = self.files.len()));
        match self.files.iter().filter(|file| file.change == FileChange::Deleted).count() {
            0 => format!("{at_least}{commits}, {files}"),
            deleted => format!("{at_least}{commits}, {files}") + &tr!("deleted-deleted", deleted),
        }
    }
}

impl Commit {
    pub fn words(&self) -> String {
        format!("{:.7} {}", self.id, self.subject)
    }
}

impl ChangedFile {
    pub fn words(&self) -> String {
        let change = match self.change {
            FileChange::Deleted => tr("deleted"),
            FileChange::Added => tr("added"),
            FileChange::Modified => tr("changed"),
        };
        format!("{change} {}{}", self.path, if self.committed { "" } else { tr("not-committed") })
    }
}

/// Whether two runs work in one folder, or one in a folder under the other's.
pub fn is_shared(one: &str, other: &str) -> bool {
    let (one, other) = (std::path::Path::new(one), std::path::Path::new(other));
    one.is_absolute() && other.is_absolute() && (one.starts_with(other) || other.starts_with(one))
}

pub fn moved_words(folder: &str) -> String {
    tr!("workspace-has-moved-to-folder", folder = one_line(folder, 200))
}

/// `others` are the short ids of the runs that have worked there since this one began.
pub fn shared_words(others: &[String]) -> Option<String> {
    let named = others.iter().take(5).map(String::as_str).chain((others.len() > 5).then_some("…"));
    let runs = named.collect::<Vec<_>>().join(", ");
    (!others.is_empty()).then(|| tr!("workspace-is-shared-with-runs", runs))
}
