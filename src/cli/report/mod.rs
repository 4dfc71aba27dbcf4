//! `dsh-watch report` and `dsh-watch replay`: stored logs, here or on other machines.

mod afar;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use color_eyre::eyre::{OptionExt, Result, bail};
use futures_util::future::join_all;
use indicatif::ProgressStyle;
use jiff::tz::TimeZone;

use super::WrongCall;
use super::args::ReportArgs;
use crate::client::changes::bring_up_to_date;
use crate::client::console::replay;
use crate::client::line::Line;
use crate::config::LiveSettings;
use crate::config::Sources;
use crate::domain::place::{Place, Target};
use crate::domain::queue::Unstarted;
use crate::domain::record::Row;
use crate::domain::text::json_line;
use crate::domain::{Listing, Millis};
use crate::follow::sessions::{Sessions, Unresolved};
use crate::guards::rules::Rules;
use crate::harness::access::Access;
use crate::protocol::{Ask, Reply};
use crate::report::{self, Kept, Report};
use crate::store;
use crate::store::logs::{self, Found, Problem, Progress, StoredRun};
use crate::words::{set_default_language, tr};

/// Less is read in the blink of an eye.
const LONG_READ: u64 = 8 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}", tr!("why-name-session-log-or-folder", why = self.0))]
struct NoLogs(String);

/// What a report is to cover, on whichever machine.
struct Scope<'a> {
    paths: &'a [PathBuf],
    session: Option<&'a str>,
    since: Option<Millis>,
    zone: TimeZone,
    rules: Rules,
    sources: &'a Sources,
}

pub async fn report(args: ReportArgs, session: Option<&str>, targets: &[Target], sources: &Sources) -> Result<()> {
    args.part_language.into_iter().for_each(set_default_language);
    let zone = args.part.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system);
    let since = args.since.as_deref().map(|since| moment(since, &zone)).transpose()?;
    let config = super::lenient_settings(sources)?.config;
    let scope = Scope { paths: &args.paths, session, since, zone, rules: config.rules(), sources };
    if args.part.is_some() {
        return Ok(std::io::Write::write_all(&mut std::io::stdout(), &serde_json::to_vec(&scope.part_here().await?)?)?);
    }
    let report = match targets {
        _ if is_here(targets, !args.paths.is_empty(), sources) => scope.read_here(None).await?,
        _ => scope.read_afar(targets).await?,
    };
    if let Some(refusal) = report.problems.iter().find(|problem| problem.refused)
        && report.is_empty()
        && since.is_none()
    {
        bail!(refusal.clone());
    }
    warn(&report.problems);
    super::print(&match (args.json, args.markdown) {
        (true, _) => json_line(&report::json(&report)),
        (_, true) => report::markdown(&report),
        _ => report::plain(&report, super::terminal_width().unwrap_or(100)),
    })
}

pub async fn replay(path: Option<PathBuf>, session: Option<&str>, targets: &[Target], sources: &Sources) -> Result<()> {
    let settings = LiveSettings::load(sources)?;
    let run = match is_here(targets, path.is_some(), sources) {
        true => only_run(path, session, sources).await?,
        false => only_run_afar(targets, path, session, sources).await?,
    };
    replay::run(run, settings).await
}

/// Over SSH a run can be had while its harness is down, so each machine is asked for the run itself.
async fn only_run_afar(
    targets: &[Target],
    path: Option<PathBuf>,
    session: Option<&str>,
    sources: &Sources,
) -> Result<StoredRun> {
    if targets.len() > 1 && session.is_none() {
        bail!(WrongCall(tr("there-are-several-machines").into()));
    }
    let mut outcomes =
        join_all(targets.iter().map(|target| afar::only_run(target, path.clone(), session, sources))).await;
    let ids = BTreeSet::from_iter(outcomes.iter().flatten().map(|run| &run.root().id));
    if ids.len() > 1 {
        bail!(WrongCall(tr!("that-fits-runs-on-these-machines", runs = tr!("n-runs", count = ids.len()))));
    }
    outcomes.sort_by_key(Result::is_err);
    outcomes.remove(0)
}

/// Paths are this machine's, unless they go with one SSH host. A laptop that has only a login has no logs of its own.
fn is_here(targets: &[Target], has_paths: bool, sources: &Sources) -> bool {
    let has_login = || {
        store::state_dir()
            .is_ok_and(|dir| store::logins::Logins::load(&dir).is_ok_and(|saved| saved.newest().is_some()))
    };
    match targets {
        [Target { place: Place::Ssh { .. }, .. }] => false,
        [Target { place: Place::Usual, .. }] => {
            has_paths || sources.dsh_home.as_ref().is_some_and(|home| home.join("sessions").exists()) || !has_login()
        }
        _ => has_paths,
    }
}

async fn add_reviews(report: &mut Report, daemon: Option<&mut Line>) {
    if let Some(daemon) = daemon
        && let Ok(Reply::Reviewed(marks)) = daemon.call(&Ask::Reviewed).await
    {
        report.add_reviews(&marks);
    }
}

impl Scope<'_> {
    /// `access` leads to this machine's harness, where the user has named that.
    async fn read_here(&self, access: Option<&Access>) -> Result<Report> {
        let mut daemon = if self.paths.is_empty() && self.may_have_runs_here() {
            Line::to_machine(self.sources.files()).await.ok()
        } else {
            None
        };
        let unstarted = self.unstarted(daemon.as_mut()).await;
        let mut report = match self.read_logs_here(access, daemon.as_mut()).await {
            Err(error) if !unstarted.is_empty() && (error.is::<NoLogs>() || error.is::<Unresolved>()) => {
                self.read(Found::default(), &mut Kept::default())?
            }
            report => report?,
        };
        report.add_unstarted(unstarted);
        add_reviews(&mut report, daemon.as_mut()).await;
        Ok(report)
    }

    /// Where neither a daemon nor a harness has ever run, none is started for a report.
    fn may_have_runs_here(&self) -> bool {
        store::state_dir().is_ok_and(|dir| store::database::path(&dir).exists())
            || self.sources.dsh_home.as_ref().is_some_and(|home| home.join("sessions").exists())
    }

    async fn unstarted(&self, daemon: Option<&mut Line>) -> Vec<Unstarted> {
        let Some(daemon) = daemon else { return Vec::new() };
        let Ok(Reply::Unstarted(mut tasks)) = daemon.call(&Ask::Unstarted).await else { return Vec::new() };
        let is_named = |task: &Unstarted, wanted: &str| {
            Sessions::from_iter([Listing { id: task.id.clone(), ..Listing::default() }]).resolve(wanted).is_ok()
        };
        tasks.retain(|task| self.session.is_none_or(|wanted| is_named(task, wanted)));
        tasks
    }

    async fn read_logs_here(&self, access: Option<&Access>, daemon: Option<&mut Line>) -> Result<Report> {
        if self.paths.is_empty()
            && let Some(found) = afar::from_database(access, self.session, self.sources).await
        {
            return Ok(self.with_changes(self.read(found?, &mut Kept::default())?, Vec::new()).await);
        }
        let (found, others) = find(self.paths.to_vec(), self.session, self.sources)?;
        let mut kept = match store::state_dir() {
            Ok(state_dir) if self.paths.is_empty() => Kept::open(&state_dir, &self.rules, &self.zone),
            _ => Kept::default(),
        };
        let report = self.read(found, &mut kept)?;
        if let Some(daemon) = daemon {
            for Row { key, value, .. } in kept.fresh {
                daemon.send(&Ask::KeepReport(key, value.unwrap_or_default()));
            }
        }
        Ok(self.with_changes(report, others).await)
    }

    async fn with_changes(&self, mut report: Report, unreported: Vec<StoredRun>) -> Report {
        join_all(report.roots().map(|root| bring_up_to_date(root, self.sources.files()))).await;
        report.look_at_workspaces(unreported, self.paths.is_empty());
        report
    }

    /// Among other machines, one that has no logs yet or lacks the session only adds nothing.
    async fn part_here(&self) -> Result<report::Part> {
        match self.read_here(None).await {
            Err(error) if error.is::<NoLogs>() && self.paths.is_empty() => Ok(report::Part::default()),
            Err(error) if matches!(error.downcast_ref(), Some(Unresolved::Unknown(_))) => Ok(report::Part::default()),
            outcome => outcome.map(Report::into_part),
        }
    }

    async fn read_afar(&self, targets: &[Target]) -> Result<Report> {
        let parts = join_all(targets.iter().map(|target| afar::part(target, self))).await;
        let has_runs = parts.iter().any(|(_, part)| part.as_ref().is_ok_and(|part| !part.is_empty()));
        let is_any_read = parts.iter().any(|(_, part)| part.is_ok());
        let mut report = self.read(Found::default(), &mut Kept::default())?;
        for (name, part) in parts {
            report.add(&name, part.map_err(|error| error.to_string().replace('\n', " ")));
        }
        match self.session {
            _ if !is_any_read => bail!(tr!(
                "no-machine-could-be-read-problems",
                problems = String::from_iter(report.problems.iter().map(|problem| format!("\n{problem}")))
            )),
            Some(wanted) if !has_runs && self.since.is_none() => {
                warn(&report.problems);
                bail!(Unresolved::Unknown(wanted.into()))
            }
            _ => Ok(report),
        }
    }

    fn may_have_news(&self, run: &StoredRun) -> bool {
        let oldest = UNIX_EPOCH + Duration::from_millis(self.since.unwrap_or(0).max(0).unsigned_abs());
        run.0.iter().any(|log| log.modified.is_none_or(|modified| modified >= oldest)) || run.may_be_open()
    }

    fn read(&self, mut found: Found, kept: &mut Kept) -> Result<Report> {
        found.runs.retain(|run| self.may_have_news(run));
        let bytes = found.runs.iter().flat_map(|run| &run.0).map(|log| log.bytes).sum();
        let progress = if bytes > LONG_READ { Progress::new(bytes) } else { Progress::hidden() };
        progress.set_style(ProgressStyle::with_template(&tr!(
            "reading-bar-eta-left",
            bar = "{bar:30} {percent}%",
            eta = "{eta}"
        ))?);
        let report = Report::read(found, &self.rules, self.zone.clone(), self.since, &progress, kept);
        progress.finish_and_clear();
        Ok(report)
    }
}

pub async fn only_run(path: Option<PathBuf>, session: Option<&str>, sources: &Sources) -> Result<StoredRun> {
    let exported = if path.is_none() { afar::from_database(None, session, sources).await } else { None };
    let Found { mut runs, problems } =
        exported.unwrap_or_else(|| Ok(find(path.into_iter().collect(), session, sources)?.0))?;
    if runs.len() > 1 {
        bail!(pick_one(runs.len()));
    }
    warn(&problems);
    runs.pop().ok_or_eyre(tr("its-log-cant-be-read"))
}

fn pick_one(runs: usize) -> WrongCall {
    WrongCall(tr!("that-holds-runs", runs = tr!("n-runs", count = runs)))
}

/// It finds one run at least. Beside them stand those that `session` leaves out.
fn find(mut paths: Vec<PathBuf>, session: Option<&str>, sources: &Sources) -> Result<(Found, Vec<StoredRun>)> {
    if paths.is_empty() {
        let sessions = super::plugin::dsh_home(sources)?.join("sessions");
        if let Ok(false) = sessions.try_exists() {
            bail!(NoLogs(tr!("there-are-no-runs-yet", path = sessions.display())));
        }
        paths.push(sessions);
    }
    let mut found = logs::find(&paths);
    if found.runs.is_empty() {
        let last = found.problems.pop();
        warn(&found.problems);
        let why = last.map_or_else(|| tr("no-log-was-found").to_owned(), |problem| problem.to_string());
        bail!(NoLogs(why));
    }
    let mut others = Vec::new();
    if let Some(wanted) = session {
        let listing = |log: &logs::Log| Listing {
            id: log.header.id.clone(),
            parent: log.header.parent().cloned(),
            ..Listing::default()
        };
        let sessions = Sessions::from_iter(found.runs.iter().flat_map(|run| &run.0).map(listing));
        let root = sessions.resolve(wanted)?;
        others.extend(found.runs.extract_if(.., |run| *sessions.root_of(&run.root().id) != root));
    }
    Ok((found, others))
}

fn warn(problems: &[Problem]) {
    problems.iter().for_each(|problem| super::warn(&problem.to_string()));
}

/// A span back from now, or a date with or without a time.
fn moment(text: &str, zone: &TimeZone) -> Result<Millis, WrongCall> {
    let (text, now) = (text.trim(), jiff::Timestamp::now().to_zoned_datetime(zone.clone()));
    let back = || Some(now.checked_sub(text.to_lowercase().parse::<jiff::Span>().ok()?.abs()).ok()?.timestamp());
    let local = || zone.to_timestamp(text.parse().ok()?).ok();
    let moment = back().or_else(|| text.parse().ok()).or_else(local).map(jiff::Timestamp::as_millisecond);
    moment.ok_or_else(|| WrongCall(tr!("since-text-is-no-time", text)))
}
