//! Turns the flags or a tasks file into requests for the daemon's queue.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::cli::WrongCall;
use crate::cli::args::RunArgs;
use crate::config::tasks::{self, WrittenTask};
use crate::config::{expand_home, without_bom};
use crate::domain::queue::{LONGEST_TEXT, LONGEST_TEXTS, Request};
use crate::domain::text::one_line;
use crate::domain::when::When;
use crate::words::tr;

/// A request, and the task as it was written.
pub struct Draft {
    pub request: Request,
    pub written: WrittenTask,
    file: Option<PathBuf>,
}

impl Draft {
    /// The error for a mistake in this task. For a tasks file it names the file and the task's line.
    pub fn mistake(&self, why: String) -> WrongCall {
        let Some(file) = &self.file else { return WrongCall(why) };
        let name = self.written.name.as_ref().map(|name| format!(" ({})", one_line(name, 40))).unwrap_or_default();
        WrongCall(tr!("mistake-in-tasks-file", file = file.display(), line = self.written.line, name, why))
    }
}

/// `set` has the `--set` flags. With a tasks file, each flag stands for the tasks that lack its key.
pub fn drafts(asked: &RunArgs, set: &[String], now: Timestamp, zone: &TimeZone) -> Result<Vec<Draft>, WrongCall> {
    let wrong = |error: crate::config::ConfigError| WrongCall(error.to_string());
    let settings =
        WrittenTask::settings_of_flags(set, asked.budget.as_deref(), asked.check.as_deref()).map_err(wrong)?;
    let written = match &asked.tasks {
        Some(file) if file == "-" => {
            tasks::read_input(&read_text(tr("standard-input-name"), standard_input()).map_err(WrongCall)?)
                .map_err(wrong)?
        }
        Some(file) => tasks::read_file(file).map_err(wrong)?,
        None if asked.text == ["-"] => vec![WrittenTask { file: Some("-".into()), ..WrittenTask::default() }],
        None => {
            vec![WrittenTask { prompt: Some(asked.text.join(" ")), file: asked.file.clone(), ..WrittenTask::default() }]
        }
    };
    let ids = Vec::from_iter(written.iter().map(|_| Request::new_id()));
    let id_of =
        |after: &String| tasks::index_of(&written, after).map_or_else(|| after.clone(), |at| ids[at].to_string());
    // A path in a tasks file starts from that file, so that the file means the same from anywhere.
    let beside_file = asked.tasks.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let (mut drafts, mut length) = (Vec::new(), 0);
    for (task, id) in written.iter().zip(&ids) {
        let mut draft = Draft { request: Request::default(), written: task.clone(), file: asked.tasks.clone() };
        draft.written.settings = settings.clone().into_iter().chain(task.settings.clone()).collect();
        let text = match task.file.as_deref() {
            Some("-") => read_text(tr("standard-input-name"), standard_input()),
            Some(file) => {
                let path = expand_home(Path::new(file)).unwrap_or_else(|| file.into());
                read_text(file, File::open(beside_file.join(path)))
            }
            None => Ok(task.prompt.clone().unwrap_or_default()),
        };
        let folder = task.cwd.as_ref().map(|cwd| absolute(beside_file, cwd));
        let folder = folder.unwrap_or_else(|| absolute(Path::new(""), asked.cwd.as_deref().unwrap_or(".")));
        let at = task.at.as_ref().or(asked.at.as_ref());
        let at = at.map(|at| When::parse(at, now, zone).map_err(|why| format!("--at {why}"))).transpose();
        draft.request = Request {
            id: id.clone(),
            text: text.map_err(|why| draft.mistake(why))?,
            cwd: folder.map_err(|why| draft.mistake(why))?,
            model: task.model.clone().or(asked.model.clone()),
            permission: task.permission.clone().or(asked.permission.clone()),
            title: task.title.clone().or(task.name.clone()).or(asked.title.clone()),
            is_goal: task.goal.unwrap_or(asked.goal),
            settings: Default::default(),
            after: task.after.as_ref().map(id_of).or(asked.after.clone()),
            at: at.map_err(|why| draft.mistake(why))?,
        };
        length += draft.request.text.len();
        if draft.request.text.trim().is_empty() || length > LONGEST_TEXTS {
            return Err(draft
                .mistake(if length > LONGEST_TEXTS { tr("tasks-are-too-long") } else { tr("task-is-empty") }.into()));
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

fn standard_input() -> std::io::Result<impl Read> {
    if std::io::stdin().is_terminal() {
        crate::cli::warn(tr("type-task-and-end-it"));
    }
    Ok(std::io::stdin())
}

fn read_text(name: &str, input: std::io::Result<impl Read>) -> Result<String, String> {
    let (mut bytes, name) = (Vec::new(), one_line(name, 200));
    let read = input.and_then(|input| input.take(LONGEST_TEXT as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| tr!("task-file-cant-be-read", name, error = error.kind()))? > LONGEST_TEXT {
        return Err(tr("task-is-too-long").into());
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| tr!("task-file-is-no-text", name))?;
    Ok(without_bom(&text).replace("\r\n", "\n").trim().into())
}

/// A `~` stays, since it means the home on the harness's machine.
fn absolute(start: &Path, folder: &str) -> Result<String, String> {
    if Path::new(folder).starts_with("~") {
        return Ok(folder.into());
    }
    let path = std::path::absolute(start.join(folder)).map_err(|error| format!("--cwd: {error}"))?;
    Ok(path.components().collect::<PathBuf>().to_string_lossy().into())
}
