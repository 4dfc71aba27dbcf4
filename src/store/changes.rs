//! The one place that chooses what a run's changes are known from: its checkpoints, its log, or a guess.

use std::path::Path;

use super::checkpoints::{Checkpoints, Counting};
use crate::checkpoint::history::Selection;
use crate::domain::SessionId;
use crate::domain::changes::{Alert, AlertKind, Changes, FileDiff, RunFacts, Source};
use crate::domain::coverage::Gap;
use crate::domain::text::Names;

/// `guess` is called only for a run that may have written, and that has no checkpoints.
pub fn of_run(run: &RunFacts, turn: Option<u32>, guess: impl FnOnce() -> Changes) -> Changes {
    let recorded = super::state_dir().and_then(|state_dir| {
        let store = Checkpoints::in_state_dir(&state_dir);
        store.changes(&store.record(&run.root)?, &Selection::of_turn(turn), Some(run.writes), Counting::Bounded)
    });
    let folder = Path::new(&run.folder);
    let gaps = match recorded {
        Ok(changes) if !changes.folders.is_empty() => return changes,
        _ if !run.may_have_written => {
            let is_in_repository = super::git::top_of(folder).is_some();
            return Changes { source: Source::Log, complete: true, is_in_repository, ..Changes::default() };
        }
        Ok(changes) => Vec::from_iter(changes.gaps.into_iter().filter(|gap| matches!(gap, Gap::Folder(..)))),
        Err(error) => vec![Gap::Unread(error.to_string())],
    };
    let mut changes = guess();
    changes.gaps.extend(gaps);
    if folder.is_absolute() && !folder.is_dir() {
        changes.alerts.push(Alert { kind: AlertKind::WorkspaceGone, names: Names::of([&run.folder]) });
    }
    changes
}

pub fn of_file(root: &SessionId, turn: Option<u32>, name: &str) -> std::io::Result<FileDiff> {
    let store = Checkpoints::in_state_dir(&super::state_dir()?);
    store.file_diff(&store.history(&store.record(root)?, &Selection::of_turn(turn))?, name)
}
