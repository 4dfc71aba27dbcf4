//! The rows that the daemon keeps in its database, and what can go wrong with its records.

use std::fmt;
use std::path::PathBuf;

use super::SessionId;
use crate::words::tr;

/// Each table maps a key to a JSON text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Table {
    /// By run: its record in the ledger of the daily budget.
    Spending,
    /// By channel: the state of its outbox.
    Channels,
    /// By channel and id: a wake-up, and what has become of it.
    Letters,
    /// By the hash of a channel and a mark: when that was announced.
    Announced,
    /// By run: the wake-ups that wait for their turn.
    WaitingWakeups,
    /// By run: the turn that was at work under guard.
    Watched,
    /// By run: the home whose headless harness ran it.
    Headless,
    /// By run: what `status` and the list show of it.
    Summaries,
    /// By run: its part of a report.
    Reports,
    /// By the hash of their paths: the last settings files that loaded.
    Settings,
    /// By home and version of the harness: how its drills went.
    Drills,
    /// By run: its open stretch of checkpoints, the size of its changes, and what its model is to be told of a rewind.
    Checkpoints,
    /// By run: its task in the queue, how far that has come, and the run's own settings.
    Tasks,
    /// By run: the turn after which the operator marked it reviewed.
    Reviews,
}

impl Table {
    pub const ALL: [Self; 14] = [
        Self::Spending,
        Self::Channels,
        Self::Letters,
        Self::Announced,
        Self::WaitingWakeups,
        Self::Watched,
        Self::Headless,
        Self::Summaries,
        Self::Reports,
        Self::Settings,
        Self::Drills,
        Self::Checkpoints,
        Self::Tasks,
        Self::Reviews,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Spending => "spending",
            Self::Channels => "channels",
            Self::Letters => "letters",
            Self::Announced => "announced",
            Self::WaitingWakeups => "waiting_wakeups",
            Self::Watched => "watched",
            Self::Headless => "headless",
            Self::Summaries => "summaries",
            Self::Reports => "reports",
            Self::Settings => "settings",
            Self::Drills => "drills",
            Self::Checkpoints => "checkpoints",
            Self::Tasks => "tasks",
            Self::Reviews => "reviews",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub table: Table,
    pub key: String,
    /// `None` deletes the row.
    pub value: Option<String>,
}

impl Row {
    pub fn new(table: Table, key: impl ToString, value: Option<&impl serde::Serialize>) -> Self {
        Self { table, key: key.to_string(), value: value.and_then(|value| serde_json::to_string(value).ok()) }
    }
}

/// The key in [`Table::Announced`] of a mark on the channel with this identity.
pub fn mark_key(channel: &str, mark: &str) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(format!("{channel} {mark}").as_bytes()))
}

/// Each has the system's own words for its cause.
#[derive(Clone, Debug, PartialEq)]
pub enum StoreProblem {
    JournalNotWritten(String),
    JournalNotRead(SessionId, String),
    DatabaseNotWritten(String),
    /// It was moved to this path, and is built anew.
    DatabaseDamaged(PathBuf),
    RowNotRead(Table),
    /// A file of an earlier release.
    NotImported(PathBuf, String),
}

impl fmt::Display for StoreProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::JournalNotWritten(error) => tr!("journal-cant-be-written", error),
            Self::JournalNotRead(root, error) => tr!("journal-of-session-id-cant-be-read", id = root.short(), error),
            Self::DatabaseNotWritten(error) => tr!("database-cant-be-written", error),
            Self::DatabaseDamaged(path) => tr!("database-was-damaged", path = path.display()),
            Self::RowNotRead(table) => {
                tr!("record-in-database-table-cant-be-read", table = table.name())
            }
            Self::NotImported(path, error) => {
                tr!("earlier-record-path-cant-be-taken-over", path = path.display(), error)
            }
        })
    }
}
