//! What a run's checkpoints don't cover, and why.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::text::{Names, one_line, size};
use crate::words::tr;

/// Whether a run could be rewound if it wrote now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Coverage {
    /// No harness has the run in memory, or that can't be seen.
    #[default]
    Unknown,
    /// Its folder is being looked at.
    Awaited,
    NoPlugin,
    Off,
    AllBut(Vec<Gap>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gap {
    /// A checkpoint of this folder could not be taken.
    Folder(String, Problem),
    LeftOut(Omission, Names),
    /// So many calls that could write ran while no checkpoint was open.
    Calls(u64),
    /// The checkpoint at the end of this turn was taken late.
    Late(u32),
    /// A background job outlasted this turn.
    Job(u32),
    /// This turn has no checkpoint at its end yet.
    Open(u32),
    /// Git or the checkpoints could not be read, for this reason.
    Unread(String),
}

/// Why a part of a folder is in no checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Omission {
    TooLarge,
    Unreadable,
    /// It is new, and would have taken the checkpoint past a limit.
    Overflow,
    LargeIgnored,
    IgnoredFolder,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    #[error("{}", tr("checkpoint-refuses-home"))]
    Home,
    #[error("{}", tr!("checkpoint-too-many-files", limit = .0))]
    TooManyFiles(usize),
    #[error("{}", tr!("checkpoint-too-large", limit = size(*.0)))]
    TooLarge(u64),
    #[error("{}", tr("checkpoint-store-is-full"))]
    StoreFull,
    #[error("{}", tr("checkpoint-disk-is-full"))]
    DiskFull,
    #[error("{}", tr("checkpoint-took-too-long"))]
    TookTooLong,
    /// With the system's own words.
    #[error("{0}")]
    Failed(String),
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull => Self::DiskFull,
            _ => Self::Failed(one_line(&error.to_string(), 200)),
        }
    }
}

impl Coverage {
    pub fn gaps(&self) -> &[Gap] {
        if let Self::AllBut(gaps) = self { gaps } else { &[] }
    }

    /// The words for a header, where something that an operator would count on is missing.
    pub fn word(&self) -> Option<&'static str> {
        let is_refused = self.gaps().iter().any(|gap| matches!(gap, Gap::Folder(..)));
        match self {
            Self::NoPlugin | Self::Off => Some(tr("no-checkpoints")),
            _ if is_refused => Some(tr("no-checkpoints")),
            _ => self.gaps().iter().any(Gap::is_surprise).then(|| tr("partial-checkpoints")),
        }
    }
}

impl Gap {
    /// Most projects have ignored things, and their owners expect those to be left out.
    pub fn is_surprise(&self) -> bool {
        !matches!(self, Self::LeftOut(Omission::IgnoredFolder | Omission::LargeIgnored, _))
    }

    /// Whether the run may have changed files that are not listed, outside what is ignored.
    pub fn hides_changes(&self) -> bool {
        matches!(self, Self::Calls(_) | Self::Open(_) | Self::Unread(_) | Self::LeftOut(Omission::Overflow, _))
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Folder(folder, why) => tr!("gap-folder", folder = one_line(folder, 200), why),
            Self::LeftOut(Omission::TooLarge, names) => tr!("gap-too-large", names),
            Self::LeftOut(Omission::Unreadable, names) => tr!("gap-unreadable", names),
            Self::LeftOut(Omission::Overflow, names) => tr!("gap-overflow", names),
            Self::LeftOut(Omission::LargeIgnored, names) => tr!("gap-large-ignored", names),
            Self::LeftOut(Omission::IgnoredFolder, names) => tr!("gap-ignored-folders", names),
            Self::Calls(count) => tr!("gap-calls", count),
            Self::Late(turn) => tr!("gap-late", turn),
            Self::Job(turn) => tr!("gap-job", turn),
            Self::Open(turn) => tr!("gap-open", turn),
            Self::Unread(why) => tr!("gap-unread", why),
        })
    }
}
