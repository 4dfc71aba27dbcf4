//! The reports of runs at rest, which the daemon keeps so that `report` reads no log twice.
//!
//! A kept report is a cache. It names all that it was made from, and counts only while that is the same.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Report;
use super::run::RunReport;
use crate::domain::wakeup::hashed;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Entry;
use crate::guards::rules::Rules;
use crate::store::logs::StoredRun;
use crate::words::Language;

#[derive(Default)]
pub struct Kept {
    /// `None` where no daemon keeps any.
    pub stored: Option<BTreeMap<SessionId, Value>>,
    /// Those that were read just now, and are worth keeping.
    pub fresh: Vec<(SessionId, Value)>,
    language: Language,
}

impl Kept {
    pub fn new(language: Language) -> Self {
        Self { language, ..Self::default() }
    }

    /// All that the run's report depends on. `None` where it is not to be kept.
    pub(super) fn basis(&self, run: &StoredRun, journal: &[Entry], rules: &Rules, report: &Report) -> Option<String> {
        self.stored.as_ref()?;
        let logs = Vec::from_iter(run.0.iter().map(|log| (&log.name, log.bytes, log.modified)));
        // A time before the run began leaves nothing out.
        let since = report.since.filter(|since| *since > run.root().created_at as Millis);
        let (settings, zone) = ((&rules.settings, &rules.projects, &rules.prices), format!("{:?}", report.zone));
        let all =
            json!([env!("CARGO_PKG_VERSION"), logs, journal, run.is_loaded(), settings, zone, since, self.language]);
        Some(hashed(&all.to_string()))
    }

    pub(super) fn take(&mut self, root: &SessionId, basis: &str) -> Option<RunReport> {
        let stored = self.stored.as_mut()?.remove(root).filter(|stored| stored["basis"] == basis)?;
        RunReport::deserialize(&stored["report"]).ok()
    }

    /// The report of a run that works or waits changes with the clock, so it is not kept.
    pub(super) fn offer(&mut self, report: &RunReport, basis: &str) {
        if report.turns > 0 && report.standing.result.is_some() && !report.standing.is_open() {
            self.fresh.push((report.id.clone(), json!({"basis": basis, "report": report})));
        }
    }
}
