//! What the supervisor asks of the store of checkpoints, and what comes back.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::history::Selection;
use crate::domain::changes::Brief;
use crate::domain::coverage::{Gap, Problem};
use crate::domain::text::Names;
use crate::domain::{MINUTE, Millis, SessionId};
use crate::words::Language;

/// A checkpoint that takes longer is given up. The files that it has stored by then spare the next try their time.
pub const TIME_LIMIT: Millis = 2 * MINUTE;

/// Each run that is at work on this machine, with each of its folders as its harness spells them.
pub type AtWork = BTreeSet<(SessionId, String)>;

#[derive(Clone, Debug)]
pub enum Job {
    Take(Take),
    /// `writes` is how many calls that could write the run has finished.
    Sum {
        root: SessionId,
        writes: Option<u64>,
    },
    Rewind(RewindOrder),
    /// Finds what a checkpoint would leave out, and stores nothing.
    Survey {
        folder: String,
        limits: Limits,
    },
    /// Looks at the disks of these folders and of the store, for the harness with this id.
    Disks {
        harness: u64,
        folders: BTreeSet<String>,
    },
    Prune {
        max_age: Millis,
        max_bytes: u64,
    },
}

#[derive(Clone, Debug)]
pub enum Done {
    Taken(SessionId, Result<Taken, Problem>),
    /// `None` where the run has no checkpoint that can be read.
    Summed(SessionId, Option<Brief>),
    /// The error is in the order's language.
    Rewound(SessionId, Result<Rewound, String>),
    Surveyed(String, Vec<Gap>),
    Disks(u64, Vec<Disk>),
    /// With the bytes that are left in the store.
    Pruned(u64),
}

#[derive(Clone, Debug, Default)]
pub struct Take {
    pub root: SessionId,
    pub turn: u32,
    /// The run may write after it. Otherwise it ends a stretch of work, and is not taken where none is open.
    pub is_open: bool,
    /// The open checkpoint before it is of the same stretch of work.
    pub continues: bool,
    /// The folders to cover, besides those of the open checkpoint.
    pub folders: Vec<String>,
    pub call: String,
    pub writes: Option<u64>,
    pub shared_with: BTreeSet<String>,
    pub has_jobs: bool,
    /// Asks for [`Taken::is_unchanged`], from this turn on.
    pub compares_from: Option<u32>,
    /// See [`super::record::Checkpoint::late_after`]. A time before the open checkpoint stands for that one's.
    pub late_after: Option<Millis>,
    pub limits: Limits,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub file_bytes: u64,
    pub folder_bytes: u64,
    /// What the store may still grow by.
    pub new_bytes: u64,
    /// A rewind must never touch a harness's own logs and settings.
    pub harness_homes: Vec<PathBuf>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: u64::MAX, folder_bytes: u64::MAX, new_bytes: u64::MAX, harness_homes: Vec::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Taken {
    /// The folders that the checkpoint covers, with no link in their paths.
    pub folders: Vec<String>,
    pub gaps: Vec<Gap>,
    /// At most this much was added to the store.
    pub new_bytes: u64,
    /// The run has surely changed no file since the turn that was asked about.
    pub is_unchanged: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RewindOrder {
    pub root: SessionId,
    /// `None` undoes the last rewind.
    pub selection: Option<Selection>,
    pub force: bool,
    /// The digest of the plan that the operator was shown.
    pub digest: String,
    pub folders: Vec<String>,
    pub language: Language,
    /// The daemon fills it in.
    #[serde(skip)]
    pub at_work: AtWork,
}

#[derive(Clone, Debug, Default)]
pub struct Rewound {
    /// The files that have other content now, and those that are gone.
    pub written: Names,
    pub deleted: Names,
}

#[derive(Clone, Debug)]
pub struct Disk {
    pub device: u64,
    /// A folder on it.
    pub folder: String,
    pub free: u64,
    pub size: u64,
}

impl Disk {
    /// A disk with fewer free bytes than this is nearly full.
    pub fn least_free(&self) -> u64 {
        (self.size / 10).min(2 << 30)
    }
}
