//! What a run has changed. The console, `diff`, `report`, `status` and the wake-ups all show these values.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::coverage::Gap;
use super::text::{Names, capitalized, one_line};
use super::{Millis, SessionId};
use crate::words::tr;

/// What a run's logs say, as far as finding its changes needs it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunFacts {
    pub root: SessionId,
    /// Where its files change now.
    pub folder: String,
    pub began: Millis,
    /// It has asked for a call that could write, and how many such calls have run to their end.
    pub may_have_written: bool,
    pub writes: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub source: Source,
    /// The oldest first.
    pub commits: Vec<Commit>,
    /// Each once, the deleted ones first.
    pub files: Vec<ChangedFile>,
    /// No commit and no call of the run is missing from them.
    pub complete: bool,
    pub is_in_repository: bool,
    /// The gravest first.
    pub alerts: Vec<Alert>,
    pub gaps: Vec<Gap>,
    /// The short ids of the other runs that worked in its folder meanwhile.
    pub shared_with: Vec<String>,
    /// The folders that its checkpoints cover. The paths of `files` start from the first, or else from `/`.
    pub folders: Vec<String>,
    /// How many of its files a rewind has put back.
    pub rewound: usize,
    /// The last rewind or undo has not come to its end.
    pub is_half_rewound: bool,
    /// Those in which the run has changed a file, where it has checkpoints.
    pub turns: Vec<u32>,
}

/// What one changed file can show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileDiff {
    /// As in a patch, from the first `@@` on. It is empty where only the file's mode has changed, or it has no content.
    Hunks(String),
    Binary,
    Withheld,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Checkpoints,
    /// The run made no call that could write.
    Log,
    /// All that git says has changed since the run began, whoever did it.
    #[default]
    Guess,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub time: Millis,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// That of a folder ends in `/`.
    pub path: String,
    pub change: FileChange,
    /// `None` where git has no say in the file.
    pub committed: Option<bool>,
    /// `None` where they were not counted.
    #[serde(default)]
    pub lines: Option<Lines>,
    /// Why no patch has its content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub withheld: Option<Withheld>,
    /// A rewind has put it back.
    #[serde(default, rename = "rewound", skip_serializing_if = "std::ops::Not::not")]
    pub is_rewound: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileChange {
    Deleted,
    Added,
    Modified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Withheld {
    Ignored,
    NotKept,
}

/// A binary file has none of either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    pub added: usize,
    pub removed: usize,
}

/// Something that a reviewer must not miss.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub kind: AlertKind,
    #[serde(flatten)]
    pub names: Names,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AlertKind {
    WorkspaceGone,
    RepositoryDeleted,
    WorkDiscarded,
    CommitsDropped,
    TestsRemoved,
    FoldersDeleted,
}

/// The size of a run's changes, for where there is no room for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    pub files: usize,
    pub deleted: usize,
    pub commits: usize,
    /// `None` where those of some file were not counted.
    pub lines: Option<Lines>,
    pub complete: bool,
    pub alerts: Vec<Alert>,
    pub shared_with: Vec<String>,
    /// How many of `files` a rewind has put back.
    pub rewound: usize,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.commits.is_empty() && self.files.is_empty()
    }

    pub fn brief(&self) -> Brief {
        let shown = self.files.iter().filter(|file| file.withheld.is_none());
        Brief {
            files: self.files.len(),
            deleted: self.files.iter().filter(|file| file.change == FileChange::Deleted).count(),
            commits: self.commits.len(),
            lines: shown.map(|file| file.lines).sum(),
            complete: self.complete,
            alerts: self.alerts.clone(),
            shared_with: self.shared_with.clone(),
            rewound: self.files.iter().filter(|file| file.is_rewound).count(),
        }
    }

    /// Their size, and what it is known from.
    pub fn summary(&self) -> String {
        match self.source {
            Source::Checkpoints | Source::Log => self.brief().to_string(),
            Source::Guess if !self.is_in_repository => tr("changes-unknown-without-git").into(),
            Source::Guess if self.is_empty() => tr!("changes-guess", changes = tr("nothing-that-git-knows-of")),
            Source::Guess => tr!("changes-guess", changes = self.brief()),
        }
    }

    /// What a reviewer must not miss, and what the list may lack. Only `in_full` names the ignored things among that.
    pub fn notes(&self, in_full: bool) -> impl Iterator<Item = String> {
        let alerts = self.alerts.iter().map(|alert| capitalized(&alert.to_string()));
        let gaps = self.gaps.iter().filter(move |gap| in_full || gap.is_surprise());
        alerts.chain(self.remarks()).chain(gaps.map(|gap| tr!("not-covered-gap", gap)))
    }

    /// What to know of the list as a whole, besides its alerts and its gaps.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let shared = if self.is_empty() { None } else { shared_words(&self.shared_with) };
        let rewound = (self.rewound > 0).then(|| tr!("changes-rewound", count = self.rewound));
        shared.into_iter().chain(if self.is_half_rewound { Some(tr("changes-half-rewound").into()) } else { rewound })
    }
}

impl Brief {
    pub fn is_empty(&self) -> bool {
        self.files == 0 && self.commits == 0
    }

    /// Its size, and whether another run may have a part in that.
    pub fn with_sharing(&self) -> String {
        let shared = if self.is_empty() { None } else { shared_words(&self.shared_with) };
        Vec::from_iter([self.to_string()].into_iter().chain(shared)).join("; ")
    }
}

/// Like `2 commits, 5 files (1 deleted), +40 -3`.
impl fmt::Display for Brief {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_empty(), self.complete) {
            (true, true) => return f.write_str(tr("changes-none")),
            (true, false) => return f.write_str(tr("changes-none-known")),
            (false, complete) => f.write_str(if complete { "" } else { "≥" })?,
        }
        if self.commits > 0 {
            write!(f, "{}, ", tr!("n-commits", count = self.commits))?;
        }
        f.write_str(&tr!("n-files", count = self.files))?;
        if self.deleted > 0 {
            f.write_str(&tr!("deleted-deleted", deleted = self.deleted))?;
        }
        self.lines.filter(|lines| *lines != Lines::default()).map_or(Ok(()), |lines| write!(f, ", {lines}"))?;
        match self.rewound {
            0 => Ok(()),
            count if count == self.files => f.write_str(tr("all-rewound")),
            count => f.write_str(&tr!("count-rewound", count)),
        }
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}

impl std::iter::Sum for Lines {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            added: sum.added + more.added,
            removed: sum.removed + more.removed,
        })
    }
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (names, count) = (&self.names, self.names.count);
        f.write_str(&match self.kind {
            AlertKind::WorkspaceGone => tr!("alert-workspace-gone", names),
            AlertKind::RepositoryDeleted => tr!("alert-repository-deleted", names),
            AlertKind::WorkDiscarded => tr!("alert-work-discarded", names),
            AlertKind::CommitsDropped => tr!("alert-commits-dropped", names),
            AlertKind::TestsRemoved => tr!("alert-tests-removed", names, count),
            AlertKind::FoldersDeleted => tr!("alert-folders-deleted", names, count),
        })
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
        let remark = match (self.withheld, self.committed) {
            _ if self.is_rewound => tr("file-is-rewound"),
            (Some(Withheld::Ignored), _) => tr("file-is-ignored"),
            (Some(Withheld::NotKept), _) => tr("file-is-not-kept"),
            // For a deleted file, "not committed" would read as if no commit had ever had the file.
            (None, Some(false)) if self.change != FileChange::Deleted => tr("not-committed"),
            (None, _) => "",
        };
        format!("{change} {}{remark}", self.path)
    }
}

/// Whether two runs work in one folder, or one in a folder under the other's.
pub fn is_shared(one: impl AsRef<std::path::Path>, other: impl AsRef<std::path::Path>) -> bool {
    let (one, other) = (one.as_ref(), other.as_ref());
    one.is_absolute() && other.is_absolute() && (one.starts_with(other) || other.starts_with(one))
}

pub fn moved_words(folder: &str) -> String {
    tr!("workspace-has-moved-to-folder", folder = one_line(folder, 200))
}

/// `others` are short ids.
pub fn shared_words(others: &[String]) -> Option<String> {
    (!others.is_empty()).then(|| tr!("workspace-is-shared-with-runs", runs = Names::of(others)))
}
