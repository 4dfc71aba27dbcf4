//! The reports of runs at rest, which are kept in the database so that no log is read twice.
//!
//! A kept report is a cache. It names all that it was made from, and counts only while that is the same.

use std::path::Path;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::run::RunReport;
use crate::domain::record::{Row, Table};
use crate::domain::wakeup::hashed;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Entry;
use crate::guards::rules::Rules;
use crate::store::database::Database;
use crate::store::logs::StoredRun;
use crate::words::language;

/// The default one keeps nothing, and is for logs that are not those of this machine's home.
#[derive(Default)]
pub struct Kept {
    /// The hash of what all reports depend on besides their runs. `None` where nothing is kept.
    settings: Option<String>,
    database: Option<Database>,
    /// The reports that were read just now, for the daemon to store.
    pub fresh: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct Stored<Report> {
    basis: String,
    report: Report,
}

/// What one run's report depends on.
pub(super) struct Basis {
    /// For a report that is the same whether or not a harness has the run in memory.
    loaded_or_not: String,
    as_loaded_now: String,
}

impl Kept {
    /// For reports in the language that is being spoken.
    pub fn open(state_dir: &Path, rules: &Rules, zone: &TimeZone) -> Self {
        let rules = (&rules.settings, &rules.projects, &rules.prices);
        let settings = json!([env!("CARGO_PKG_VERSION"), rules, format!("{zone:?}"), language()]);
        Self {
            settings: Some(hashed(&settings.to_string())),
            database: Database::open_to_read(state_dir),
            fresh: Vec::new(),
        }
    }

    pub(super) fn basis(&self, run: &StoredRun, journal: &[Entry], since: Option<Millis>) -> Option<Basis> {
        let logs = Vec::from_iter(run.0.iter().map(|log| (&log.header.id, log.bytes, log.modified)));
        // A time before the run began leaves nothing out.
        let since = since.filter(|since| *since > run.root().created_at as Millis);
        let loaded_or_not = hashed(&serde_json::to_string(&(self.settings.as_ref()?, logs, journal, since)).ok()?);
        Some(Basis { as_loaded_now: format!("{loaded_or_not} {:?}", run.is_loaded()), loaded_or_not })
    }

    pub(super) fn report(&self, root: &SessionId, basis: &Basis) -> Option<RunReport> {
        let json = self.database.as_ref()?.get(Table::Reports, root.as_str()).ok()??;
        let stored: Stored<RunReport> = serde_json::from_str(&json).ok()?;
        [&basis.loaded_or_not, &basis.as_loaded_now].contains(&&stored.basis).then_some(stored.report)
    }

    /// The report of a run that works or waits changes with the clock, so it is not kept.
    pub(super) fn offer(&mut self, report: &RunReport, basis: Basis) {
        if report.turns > 0 && report.standing.result.is_some() && !report.standing.is_open() {
            let basis = if report.standing.depends_on_loading { basis.as_loaded_now } else { basis.loaded_or_not };
            self.fresh.push(Row::new(Table::Reports, &report.id, Some(&Stored { basis, report })));
        }
    }
}
