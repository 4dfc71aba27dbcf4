//! What a run has changed up to now, on this machine.

use std::path::Path;
use std::time::Duration;

use color_eyre::eyre::Result;
use tokio::time::timeout;

use super::line::{Line, silent_daemon};
use crate::checkpoint::jobs::{AtWork, TIME_LIMIT};
use crate::domain::SessionId;
use crate::domain::changes::{Changes, FileDiff, RunFacts};
use crate::protocol::{Ask, Files, Reply};
use crate::store::checkpoints::Checkpoints;
use crate::store::{self, guess};
use crate::system::clock::duration;

/// A list of changes that says it isn't up to date is better than none for longer.
const LOOK_PATIENCE: Duration = Duration::from_secs(10);

/// Has the daemon bring the run's record up to now. Returns who is at work on this machine.
pub async fn checkpoint(daemon: &mut Line, root: &SessionId) -> Result<AtWork> {
    daemon.send(&Ask::Checkpoint(root.clone()));
    // One checkpoint of the run may be under way before this one.
    match timeout(duration(2 * TIME_LIMIT), daemon.receive()).await {
        Ok(Some(Reply::Checkpointed(at_work))) => Ok(at_work),
        _ => Err(silent_daemon()),
    }
}

/// The same for a run whose last checkpoint is open. Where that fails, its changes say that they end there.
pub async fn bring_up_to_date(root: &SessionId, files: Files) {
    let record = store::state_dir().and_then(|state_dir| Checkpoints::in_state_dir(&state_dir).record(root));
    if record.is_ok_and(|record| record.open().is_some()) {
        let _ = timeout(LOOK_PATIENCE, async { checkpoint(&mut Line::to_machine(files).await?, root).await }).await;
    }
}

/// With `is_fresh`, a run at work gets a checkpoint first.
pub async fn of_run(run: RunFacts, turn: Option<u32>, is_fresh: bool, files: Files) -> Result<Changes> {
    if is_fresh {
        bring_up_to_date(&run.root, files).await;
    }
    let guess = |run: &RunFacts| guess::Look::at(Path::new(&run.folder), run.began).since(run.began);
    Ok(tokio::task::spawn_blocking(move || store::changes::of_run(&run, turn, || guess(&run))).await?)
}

pub async fn of_file(root: SessionId, turn: Option<u32>, name: String) -> Result<FileDiff> {
    Ok(tokio::task::spawn_blocking(move || store::changes::of_file(&root, turn, &name)).await??)
}
