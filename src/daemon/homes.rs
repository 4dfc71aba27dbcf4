//! Reads the logs in a harness's home, off the loop that decides.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::domain::{Millis, SessionId};
use crate::follow::run::Replay;
use crate::guards::entry::Entry;
use crate::store::logs::{self, Progress, StoredRun};
use crate::supervisor::messages::StoredLogs;

pub fn scan(dsh_home: &Path) -> BTreeMap<SessionId, StoredLogs> {
    let describe = |run: StoredRun| {
        let written = run.0.iter().map(|log| log.modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()));
        let written = Vec::from_iter(written.map(|since| since.map_or(Millis::MAX / 2, |it| it.as_millis() as Millis)));
        let logs = StoredLogs {
            sessions: run.0.iter().map(|log| log.header.id.clone()).collect(),
            cwd: run.root().cwd.clone().unwrap_or_default(),
            modified: written.iter().copied().max().unwrap_or(0),
            root_modified: written.first().copied().unwrap_or(0),
            is_locked: run.is_loaded() == Some(true),
        };
        (run.root().id.clone(), logs)
    };
    // Files beside a database end where it took them over, so they can't vouch for a summary.
    let has_current_files = |folder: &PathBuf| folder.is_dir() && logs::database_in(folder).is_none();
    let sessions = Some(dsh_home.join("sessions")).filter(has_current_files);
    logs::find(sessions.as_slice()).runs.into_iter().map(describe).collect()
}

/// `None` unless each of the run's sessions has a log.
pub fn stored_run(dsh_home: &Path, sessions: &[SessionId]) -> Option<StoredRun> {
    sessions.iter().map(|id| logs::of_session(dsh_home, id)).collect::<Option<_>>().map(StoredRun)
}

/// `None` unless all of its logs can be read.
pub fn read_run(dsh_home: &Path, sessions: &[SessionId], journal: Vec<Entry>, mut replay: Replay) -> Option<Replay> {
    let run = stored_run(dsh_home, sessions)?;
    journal.into_iter().for_each(|entry| replay.entry(entry));
    for log in &run.0 {
        log.header.parent().into_iter().for_each(|parent| replay.engine().introduce(&log.header.id, parent));
    }
    let mut events = run.events(&Progress::hidden());
    events.by_ref().for_each(|(agent, event)| replay.event(&agent, &event));
    let is_whole = events.problems().all(|problem| !problem.refused);
    is_whole.then_some(replay)
}
