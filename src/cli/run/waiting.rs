//! `run --wait`: stays until each task has come to its end, through any restart of the daemon or the harness.

use std::collections::BTreeMap;
use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use tokio::time::Instant;

use crate::board::Board;
use crate::cli::{access, warn};
use crate::client::visit::Visit;
use crate::config::Sources;
use crate::domain::place::Target;
use crate::domain::result::ResultKind;
use crate::protocol::queue::{Accepted, TaskStage};
use crate::protocol::view::{Condition, RunView};
use crate::words::tr;

const LOOK_EVERY: Duration = Duration::from_millis(250);
const REDIAL_EVERY: Duration = Duration::from_secs(1);

/// Returns the board as it was at the end.
pub async fn until_over(mut visit: Visit, tasks: &[Accepted], target: &Target, sources: &Sources) -> Board {
    let mut told = BTreeMap::new();
    loop {
        for (task, row) in tasks.iter().filter_map(|task| Some((task, visit.board.rows.get(&task.id)?))) {
            // A countdown in the reason is no news.
            let news = (row.condition, row.reason().replace(|c: char| c.is_ascii_digit(), ""));
            if told.insert(row.id().clone(), news.clone()) != Some(news) {
                super::tell(task, row);
            }
        }
        let board = &visit.board;
        let is_over = |task: &Accepted| {
            let has_ended = |row: &RunView| row.task.is_none_or(TaskStage::is_final) && row.state.is_some();
            board.rows.get(&task.id).is_none_or(has_ended)
        };
        if board.view.is_read && board.outage().is_none() && !board.is_catching_up() && tasks.iter().all(is_over) {
            return visit.board;
        }
        visit.board.outputs.retain(|output| matches!(output, crate::board::Output::Ask(_)));
        let lost = match visit.wait(Instant::now() + LOOK_EVERY, |_| false).await {
            Err(error) => error.to_string(),
            Ok(()) => match visit.board.outage() {
                Some(outage) => outage.why.clone(),
                None => continue,
            },
        };
        warn(&tr!(
            "waiting-on-after-loss",
            why = lost.lines().next().unwrap_or_default().trim_end_matches(['.', '。'])
        ));
        // The harness may come back on another port, which only a fresh look finds.
        visit = loop {
            tokio::time::sleep(REDIAL_EVERY).await;
            if let Ok(access) = access(target, sources)
                && let Ok(visit) = crate::cli::visit(&access, sources, None).await
            {
                break visit;
            }
        };
    }
}

/// A row is missing for a task that has been withdrawn.
pub fn verdict(rows: &[Option<&RunView>]) -> Result<()> {
    let is_done = |row: &&Option<&RunView>| row.is_some_and(|row| row.condition == Condition::Ended(ResultKind::Done));
    match (rows, rows.len() - rows.iter().filter(is_done).count()) {
        (_, 0) => Ok(()),
        ([None], _) => bail!(tr("task-was-withdrawn-sentence")),
        ([Some(row)], _) => bail!(tr!("task-is-not-done", state = row.label(), id = row.id().short())),
        (_, count) => bail!(tr!("tasks-are-not-done", count, all = rows.len())),
    }
}
