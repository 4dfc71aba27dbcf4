//! Turns the flags or a tasks file into requests for the daemon's queue.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::cli::WrongCall;
use crate::cli::args::RunArgs;
use crate::config::tasks::{self, WrittenTask};
use crate::domain::quantity::Unit;
use crate::domain::queue::{LONGEST_TEXT, LONGEST_TEXTS, Request, When};
use crate::domain::text::one_line;
use crate::domain::{DAY, Millis, SessionId};
use crate::words::tr;

const FURTHEST_START: Millis = 30 * DAY;

/// A request, and the task as it was written.
pub struct Draft {
    pub request: Request,
    pub written: WrittenTask,
    file: Option<PathBuf>,
}

impl Draft {
    /// Puts the place of the task's table before the words on a mistake.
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
    let ids = Vec::from_iter(written.iter().map(|_| SessionId::from(&*format!("session-{}", uuid::Uuid::new_v4()))));
    let id_of = |after: &String| {
        let named =
            tasks::named(&written, after).and_then(|it| written.iter().position(|other| std::ptr::eq(it, other)));
        named.map_or_else(|| after.clone(), |at| ids[at].to_string())
    };
    // A path in a tasks file starts from that file, so that the file means the same from anywhere.
    let beside_file = asked.tasks.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
    let (mut drafts, mut length) = (Vec::new(), 0);
    for (task, id) in written.iter().zip(&ids) {
        let mut draft = Draft { request: Request::default(), written: task.clone(), file: asked.tasks.clone() };
        draft.written.settings = settings.clone().into_iter().chain(task.settings.clone()).collect();
        let text = match task.file.as_deref() {
            Some("-") => read_text(tr("standard-input-name"), standard_input()),
            Some(file) => read_text(file, File::open(beside_file.join(in_own_home(file)))),
            None => Ok(task.prompt.clone().unwrap_or_default()),
        };
        let folder = task.cwd.as_ref().map(|cwd| absolute(beside_file, cwd));
        let folder = folder.unwrap_or_else(|| absolute(Path::new(""), asked.cwd.as_deref().unwrap_or(".")));
        let at = task.at.as_ref().or(asked.at.as_ref()).map(|at| when(at, now, zone)).transpose();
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
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim().into())
}

fn in_own_home(path: &str) -> PathBuf {
    let within = Path::new(path).strip_prefix("~").ok();
    within.and_then(|within| Some(std::env::home_dir()?.join(within))).unwrap_or_else(|| path.into())
}

/// A `~` stays, since it means the home on the harness's machine.
fn absolute(start: &Path, folder: &str) -> Result<String, String> {
    if Path::new(folder).starts_with("~") {
        return Ok(folder.into());
    }
    let path = std::path::absolute(start.join(folder)).map_err(|error| format!("--cwd: {error}"))?;
    Ok(path.components().collect::<PathBuf>().to_string_lossy().into())
}

/// A time of day is the next one. A bare number could be a span or an hour, so it is neither.
fn when(text: &str, now: Timestamp, zone: &TimeZone) -> Result<When, String> {
    let word = text.trim().to_lowercase();
    if word.replace(['-', '_', ' '], "") == "offpeak" {
        return Ok(When::OffPeak);
    }
    let until = |moment: Timestamp| moment.as_millisecond() - now.as_millisecond();
    let local = |moment: DateTime| zone.to_timestamp(moment).ok().map(until);
    let time_of_day = || {
        let time = ["%H:%M", "%H:%M:%S"].into_iter().find_map(|form| Time::strptime(form, &word).ok())?;
        let today = zone.to_datetime(now).date();
        local(today.to_datetime(time))
            .filter(|left| *left >= 0)
            .or_else(|| local(today.tomorrow().ok()?.to_datetime(time)))
    };
    let span = || Unit::Millis.parse(&word).filter(|_| word.ends_with(char::is_alphabetic)).map(|span| span as Millis);
    let instant = || text.trim().parse().ok().map(until);
    let date = || local(text.trim().parse().ok()?);
    match time_of_day().or_else(span).or_else(instant).or_else(date) {
        Some(left @ 0..=FURTHEST_START) => Ok(When::In(left)),
        Some(_) => Err(tr!("at-is-out-of-range", text = one_line(text, 40))),
        None => Err(tr!("at-is-no-time", text = one_line(text, 40))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{HOUR, MINUTE};

    #[test]
    fn a_start_is_a_time_of_day_a_span_a_date_or_off_peak() {
        // The clocks go forward at 02:00 that night.
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2027-03-27T22:00Z".parse().unwrap();
        for (text, left) in [
            ("01:30", 150 * MINUTE),
            ("1:30", 150 * MINUTE),
            ("23:30:00", 30 * MINUTE),
            ("04:00", 4 * HOUR),
            ("2h", 2 * HOUR),
            (" 1H 30M ", 90 * MINUTE),
            ("2027-03-28 01:00", 2 * HOUR),
            ("2027-03-27T23:00Z", HOUR),
        ] {
            assert_eq!(when(text, now, &zone), Ok(When::In(left)), "{text}");
        }
        assert_eq!(["off-peak", "Off Peak"].map(|text| when(text, now, &zone)), [Ok(When::OffPeak), Ok(When::OffPeak)]);
        for text in ["", "2", "130", "25:00", "tonight", "-2h", "2h ago", "45d", "2027-03-01 10:00"] {
            assert!(when(text, now, &zone).is_err(), "{text}");
        }
    }
}
