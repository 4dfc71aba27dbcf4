//! The harness's stored logs, formats 0 to 4. Reading never changes one, and never keeps its lock.

mod batches;
mod events;
mod find;
mod lines;
mod seek;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use tempfile::NamedTempFile;

pub use self::events::Events;
pub use self::find::{Found, database_in, find, of_session};
pub use self::lines::Progress;
pub use self::tools::offered_tools;
use super::journal::Journal;
use crate::decode::{Detail, mend_surrogates};
use crate::domain::event::Event;
use crate::domain::merge::ByTime;
use crate::domain::{Millis, Seq, SessionId};
use crate::guards::entry::Entry;
use crate::words::tr;

/// A log's first line.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    pub version: u64,
    pub id: SessionId,
    pub created_at: f64,
    pub cwd: Option<String>,
    parent_session: Option<SessionId>,
    origin: Option<String>,
    delegation_depth: u64,
    /// Formats 0 and 1 count the events that a fork inherited; later ones mark their end.
    seed_length: Seq,
    is_seeded: bool,
}

impl Header {
    /// An error tells what the first line is instead.
    fn read(line: &[u8]) -> Result<Self, String> {
        let json = mend_surrogates(str::from_utf8(line).map_err(|_| tr("it-is-not-utf-8-text"))?);
        let header: serde_json::Value = serde_json::from_str(&json).map_err(|_| match line {
            _ if line.contains(&b'\r') => tr("its-lines-end-with-cr-alone"),
            [b'`', ..] => tr("its-first-line-is-markdown-code-fence"),
            [b'[', ..] => tr("it-is-one-json-array"),
            _ => tr("its-first-line-is-not-json"),
        })?;
        match &header {
            serde_json::Value::Array(_) => Err(tr("it-is-one-json-array").into()),
            _ if header["type"] != "session" => Err(tr("its-first-line-is-not-session-header").into()),
            _ => Self::deserialize(header).map_err(|error| tr!("its-header-has-wrong-value-error", error)),
        }
    }

    /// A user's fork names a parent too, but is a run of its own.
    pub fn parent(&self) -> Option<&SessionId> {
        let is_child = self.origin.as_ref().map_or(self.delegation_depth > 0, |origin| origin == "subagent");
        self.parent_session.as_ref().filter(|_| is_child)
    }
}

#[derive(Clone, Debug)]
pub struct Log {
    /// What the user knows it by.
    pub name: String,
    pub header: Header,
    pub bytes: u64,
    pub modified: Option<std::time::SystemTime>,
    path: PathBuf,
    /// The copy of one that came from standard input or an archive.
    _copy: Option<Arc<NamedTempFile>>,
    /// What only its harness's machine knows of a run that was copied from there.
    pub from_afar: Option<FromAfar>,
}

#[derive(Clone, Debug, Default)]
pub struct FromAfar {
    pub is_loaded: Option<bool>,
    /// Without the plugin there, ours counts.
    pub journal: Option<Vec<Entry>>,
}

impl Log {
    pub fn open(&self) -> std::io::Result<std::fs::File> {
        std::fs::File::open(&self.path)
    }
}

/// Something wrong with one file. It never stops the reading of another.
#[derive(Clone, Debug, PartialEq, serde::Serialize, Deserialize, thiserror::Error)]
#[error("{file}: {text}")]
pub struct Problem {
    pub file: String,
    pub text: String,
    /// Nothing of the file counts, or nothing past some point.
    pub refused: bool,
}

/// A root's log first, then those of its sub-agents.
#[derive(Clone, Debug)]
pub struct StoredRun(pub Vec<Log>);

impl StoredRun {
    pub fn root(&self) -> &Header {
        &self.0[0].header
    }

    /// Whether a harness has the run in memory, by the lock that it keeps beside the log. A copy can't tell.
    pub fn is_loaded(&self) -> Option<bool> {
        if let Some(known) = &self.0[0].from_afar {
            return known.is_loaded;
        }
        let lock = std::fs::File::open(self.0[0].path.with_file_name("session.lock")).ok()?;
        Some(lock.try_lock_shared().is_err())
    }

    /// Whether it could still be held, wait or hang, as far as that shows without reading its logs.
    pub fn may_be_open(&self) -> bool {
        let may_be_held = || super::state_dir().is_ok_and(|dir| Journal::of(&dir, &self.root().id).may_hold());
        self.is_loaded() == Some(true) || may_be_held()
    }

    /// What the gates really did.
    pub fn journal(&self) -> Vec<Entry> {
        let ours = || Some(Journal::of(&super::state_dir().ok()?, &self.root().id).read().0);
        self.0[0].from_afar.as_ref().and_then(|known| known.journal.clone()).or_else(ours).unwrap_or_default()
    }

    pub fn events(&self, progress: &Progress) -> Merged {
        Merged {
            order: ByTime::new(self.0.iter().map(|log| log.header.created_at as Millis)),
            logs: self.0.iter().map(|log| Events::new(log.clone(), Detail::Lean, progress.clone())).collect(),
        }
    }
}

/// The events of a run in order of time. A log is open only from its first event to its last.
pub struct Merged {
    logs: Vec<Events>,
    order: ByTime,
}

impl Merged {
    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        self.logs.iter().flat_map(Events::problems)
    }
}

impl Iterator for Merged {
    type Item = (SessionId, Event);

    fn next(&mut self) -> Option<Self::Item> {
        if let [only] = &mut self.logs[..] {
            return only.next().map(|event| (only.log.header.id.clone(), event));
        }
        loop {
            let events = &mut self.logs[self.order.log_to_read()?];
            if let Some(event) = self.order.exchange(events.next()) {
                return Some((events.log.header.id.clone(), event));
            }
        }
    }
}
