//! `dsh-watch run`. Standard output has only the ids or the JSON, so that a script can take them.

mod requests;
mod waiting;

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use serde_json::json;
use tokio::time::Instant;

use super::args::RunArgs;
use super::{WrongCall, access, print, visit, warn};
use crate::board::Board;
use crate::config::Sources;
use crate::domain::place::Target;
use crate::domain::secret::masked;
use crate::domain::text::{json_line, one_line, safe};
use crate::guards::tasks::CHECK_KEY;
use crate::protocol::queue::{Accepted, QueueOrder, Refusal, TaskStage};
use crate::protocol::view::RunView;
use crate::words::tr;

/// A task that can start at once has started, or has been refused by its harness, well within this time.
const STARTING: Duration = Duration::from_secs(10);

pub async fn run(asked: RunArgs, targets: &[Target], sources: &Sources) -> Result<()> {
    let (now, zone) = (jiff::Timestamp::now(), jiff::tz::TimeZone::system());
    let drafts = requests::drafts(&asked, &sources.flags, now, &zone)?;
    let [target] = targets else {
        let choices = targets.iter().filter_map(|it| Some(format!("\n  --harness {}", it.name.as_ref()?)));
        bail!(WrongCall(tr!("which-machine-for-task", choices = String::from_iter(choices))));
    };
    let mut visit = visit(&access(target, sources)?, sources, None).await?;
    let prices = &visit.board.rules.prices;
    let tasks = drafts.iter().map(|draft| crate::domain::queue::Request {
        settings: draft.written.settings_in(prices),
        ..draft.request.clone()
    });
    let order =
        QueueOrder { tasks: tasks.collect(), is_dry_run: asked.dry_run, utc_offset: zone.to_offset(now).seconds() };
    let accepted = match visit.queue(order).await? {
        Ok(accepted) => accepted,
        Err(Refusal { task, why }) => match task.and_then(|at| drafts.get(at)) {
            Some(draft) => bail!(draft.mistake(why)),
            None => bail!(why),
        },
    };
    BTreeSet::from_iter(accepted.iter().flat_map(|task| &task.notes)).into_iter().for_each(|note| warn(note));
    if asked.dry_run {
        return print(&String::from_iter(accepted.iter().map(|task| preview(task, asked.json))));
    }
    let id_line = |task: &Accepted| match asked.tasks {
        Some(_) => format!("{}  {}\n", task.id, task.title),
        None => format!("{}\n", task.id),
    };
    if !asked.json {
        print(&String::from_iter(accepted.iter().map(id_line)))?;
    }
    let is_decided = |board: &Board| {
        accepted.iter().all(|task| board.rows.get(&task.id).is_some_and(|row| row.task != Some(TaskStage::Starts)))
    };
    // The tasks are queued, whatever becomes of this look at them.
    let _ = visit.wait(Instant::now() + STARTING, is_decided).await;
    visit.board.view.store_problems.iter().for_each(|problem| warn(problem));
    let board = match asked.wait {
        true => waiting::until_over(visit, &accepted, target, sources).await,
        false => visit.board,
    };
    for task in &accepted {
        match (asked.json, board.rows.get(&task.id)) {
            (true, row) => print(&state_json(task, row))?,
            (false, Some(row)) if !asked.wait => tell(task, row),
            (false, _) => {}
        }
    }
    let rows = Vec::from_iter(accepted.iter().map(|task| board.rows.get(&task.id)));
    if asked.wait {
        return waiting::verdict(&rows);
    }
    match rows.into_iter().flatten().find(|row| row.task == Some(TaskStage::NotStarted)) {
        Some(row) => bail!(tr!("task-can-be-tried-again", id = row.id().short())),
        None => Ok(()),
    }
}

/// One line of progress, for a person.
fn tell(task: &Accepted, row: &RunView) {
    let reason = if row.reason().is_empty() { String::new() } else { format!(": {}", one_line(row.reason(), 300)) };
    let line = format!("{}  {}  {}{reason}", row.id().short(), one_line(&task.title, 40), row.label());
    let _ = writeln!(std::io::stderr(), "{}", safe(&masked(&line)));
}

/// `row` is missing for a task that has been withdrawn.
fn state_json(task: &Accepted, row: Option<&RunView>) -> String {
    json_line(&json!({
        "session": task.id,
        "title": task.title,
        "state": row.map_or("withdrawn", |row| row.condition.state()),
        "reason": row.map(RunView::reason),
        "result": row.and_then(|row| row.state.as_ref()?.result.as_ref()),
    }))
}

fn preview(task: &Accepted, as_json: bool) -> String {
    let Accepted { title, cwd, model, permission, is_goal, check, settings, waits, .. } = task;
    if as_json {
        return json_line(&json!({
            "session": null, "state": "dry-run", "title": title, "cwd": cwd, "model": model.to_string(),
            "permission": permission, "goal": is_goal, "check": check, "set": settings, "waits": waits,
        }));
    }
    let own = settings.iter().filter(|(key, _)| *key != CHECK_KEY).map(|(key, value)| format!("{key}={value}"));
    let rows = [
        ("cwd", cwd.clone()),
        ("model", model.to_string()),
        ("permission", permission.clone().unwrap_or_else(|| tr("harness-default").into())),
        ("goal", if *is_goal { "true".into() } else { String::new() }),
        ("check", check.clone().unwrap_or_else(|| tr("none").into())),
        ("set", Vec::from_iter(own).join(" ")),
        ("start", if waits.is_empty() { tr("when-its-turn-comes").into() } else { waits.join("; ") }),
    ];
    let rows = rows.iter().filter(|(_, value)| !value.is_empty());
    let rows = String::from_iter(rows.map(|(key, value)| format!("  {key:<11}{}\n", one_line(value, 300))));
    masked(&format!("{title}\n{rows}")).into()
}
