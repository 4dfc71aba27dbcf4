//! `dsh-watch drill`: has the harness's daemon play its runaways, and prints how each went.

use std::time::Duration;

use color_eyre::eyre::{Result, bail, eyre};
use tokio::time::timeout;

use super::{print, say};
use crate::client::dialer::Dialer;
use crate::client::line::silent_daemon;
use crate::config::Sources;
use crate::domain::place::Target;
use crate::domain::text::json_line;
use crate::protocol::drill::{DrillLine, DrillOrder, DrillReport};
use crate::protocol::{Ask, Reply};
use crate::words::{language, tr};

/// Another drill of that harness may have to end first.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn run(target: &Target, sources: &Sources, json: bool) -> Result<()> {
    let report = play(target, sources, true).await?;
    match json {
        true => print(&json_line(&report))?,
        false => tell(&report)?,
    }
    match report.passed {
        true if json => Ok(()),
        true => say(&report.text),
        false => bail!(report.text),
    }
}

pub async fn play(target: &Target, sources: &Sources, wakes: bool) -> Result<DrillReport> {
    let overrides = super::lenient_settings(sources)?.flag_overrides();
    // The dialer keeps the SSH connection that the line may need.
    let dialer = Dialer::new(super::access(target, sources)?, sources.files());
    // No login is tried where the daemon can be reached without one: a login that fails is for the drill to report.
    let mut line = match dialer.dial_plugged_here().await? {
        Some(line) => line,
        None if dialer.access.http.tunnel().is_some() => dialer.dial().await?,
        None => {
            dialer.access.log_in_if_needed().await?;
            dialer.dial().await?
        }
    };
    line.send(&Ask::Drill(DrillOrder { language: language(), wakes, overrides }));
    match timeout(PATIENCE, line.receive()).await {
        Ok(Some(Reply::Drilled(outcome))) => outcome.map(|report| *report).map_err(|why| eyre!(why)),
        Ok(None) => bail!(tr("drill-was-cut-short")),
        _ => Err(silent_daemon()),
    }
}

pub fn tell(report: &DrillReport) -> Result<()> {
    let width = super::terminal_width().map_or(usize::MAX, |columns| columns.max(40));
    report.drills.iter().try_for_each(|DrillLine { name, passed, text }| {
        let tag = passed.map_or("skip", |passed| if passed { "ok" } else { "FAIL" });
        let (first, others) = (format!("{tag:<5} {name:<9} "), " ".repeat(16));
        say(&textwrap::fill(text, textwrap::Options::new(width).initial_indent(&first).subsequent_indent(&others)))
    })
}
