//! What the daemon keeps in its database, as it has it in memory, and the rows that are yet to be written.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Supervisor;
use super::drill::record::Drilled;
use super::harness::Harness;
use super::messages::{Output, Stored};
use super::queue::Task;
use super::reviews::Review;
use super::summaries::Summary;
use crate::domain::record::{Row, StoreProblem, Table};
use crate::domain::wakeup::Announcement;
use crate::domain::{DAY, HOUR, Millis, SessionId};
use crate::guards::daily::ledger::Ledger;
use crate::protocol::{Files, Location};

/// Of a summary, of a turn that was watched, and of the word that a run was headless.
const KEPT_FOR: Millis = 2 * DAY;

/// A turn that was at work under guard, and whose run has not come to rest since.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Watched {
    pub turn: u32,
    /// The hour in which it was last seen.
    pub seen_at: Millis,
    /// Where it is guarded over the wire. That goes on until it rests, unless its last guard leaves on purpose.
    #[serde(default)]
    pub over_wire: Option<(Location, Files)>,
}

impl Watched {
    pub fn new(turn: u32, over_wire: Option<&Harness>, now: Millis) -> Self {
        let over_wire = over_wire.and_then(|harness| Some((harness.location.clone()?, harness.files.clone())));
        Self { turn, seen_at: now - now % HOUR, over_wire }
    }

    pub fn is_at(&self, harness: &Harness) -> bool {
        self.over_wire.as_ref().is_some_and(|(location, _)| location.address == harness.address())
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Headless {
    pub home: u64,
    pub began: Millis,
}

/// The wake-ups of one run that wait for their turn, and the files that name their channels.
#[derive(Serialize, Deserialize)]
pub(super) struct WaitingWakeups {
    pub files: Files,
    pub announcements: Vec<Announcement>,
}

#[derive(Debug, Default)]
pub(super) struct Records {
    pub ledger: Ledger,
    pub watched: BTreeMap<SessionId, Watched>,
    pub headless: BTreeMap<SessionId, Headless>,
    pub summaries: BTreeMap<SessionId, Box<Summary>>,
    pub drills: BTreeMap<String, Drilled>,
    pub reviews: BTreeMap<SessionId, Review>,
    pub may_be_held: BTreeSet<SessionId>,
    pub unreadable_journals: BTreeMap<SessionId, StoreProblem>,
    pub write_problems: Vec<StoreProblem>,
    unreadable_tables: BTreeSet<Table>,
    pruned_at: Millis,
    pub unsaved: Vec<Row>,
}

impl Records {
    pub fn save(&mut self, table: Table, key: impl ToString, value: &impl Serialize) {
        self.unsaved.push(Row::new(table, key, Some(value)));
    }

    pub fn delete(&mut self, table: Table, key: impl ToString) {
        self.unsaved.push(Row::new(table, key, None::<&()>));
    }

    pub fn watch(&mut self, root: &SessionId, watched: Watched) {
        if self.watched.get(root) != Some(&watched) {
            self.save(Table::Watched, root, &watched);
            self.watched.insert(root.clone(), watched);
        }
    }

    pub fn unwatch(&mut self, root: &SessionId) {
        if self.watched.remove(root).is_some() {
            self.delete(Table::Watched, root);
        }
    }

    pub fn problems(&self) -> Vec<StoreProblem> {
        let of_tables = self.unreadable_tables.iter().map(|table| StoreProblem::RowNotRead(*table));
        self.write_problems.iter().chain(self.unreadable_journals.values()).cloned().chain(of_tables).collect()
    }

    /// A row that can't be read is a problem, unless it is only a cache.
    pub fn parse<T: DeserializeOwned>(&mut self, row: &Row) -> Option<T> {
        let parsed = serde_json::from_str(row.value.as_deref()?).ok();
        if parsed.is_none() && row.table != Table::Summaries {
            self.unreadable_tables.insert(row.table);
        }
        parsed
    }

    /// Keeps the row in `known` unless it is too old.
    fn load<T: DeserializeOwned>(
        &mut self,
        row: &Row,
        known: fn(&mut Self) -> &mut BTreeMap<SessionId, T>,
        time: fn(&T) -> Millis,
        now: Millis,
    ) {
        match self.parse::<T>(row) {
            Some(value) if now - time(&value) < KEPT_FOR => {
                _ = known(self).entry(row.key.as_str().into()).or_insert(value)
            }
            None if row.table != Table::Summaries => {}
            _ => self.delete(row.table, &row.key),
        }
    }
}

impl Supervisor {
    pub(super) fn on_stored(&mut self, Stored { rows, may_be_held }: Stored) {
        let (records, now, mut waiting) = (&mut self.records, self.now, Vec::new());
        records.may_be_held.extend(may_be_held);
        for row in &rows {
            match row.table {
                Table::Spending => records.parse(row).into_iter().for_each(|record| records.ledger.merge(record)),
                Table::Watched => records.load(row, |all| &mut all.watched, |watched| watched.seen_at, now),
                Table::Headless => records.load(row, |all| &mut all.headless, |headless| headless.began, now),
                Table::Summaries => records.load(row, |all| &mut all.summaries, |summary| summary.made_at, now),
                Table::Channels | Table::Letters | Table::Announced => self.post.load(row, records, now),
                Table::WaitingWakeups => {
                    waiting.extend(records.parse::<WaitingWakeups>(row));
                    records.delete(row.table, &row.key);
                }
                Table::Drills => {
                    let record = records.parse(row);
                    records.drills.extend(record.map(|record| (row.key.clone(), record)));
                }
                Table::Reviews => {
                    let review = records.parse(row);
                    records.reviews.extend(review.map(|review| (row.key.as_str().into(), review)));
                }
                Table::Checkpoints | Table::Tasks | Table::Reports | Table::Settings => {}
            }
        }
        rows.iter().filter(|row| row.table == Table::Checkpoints).for_each(|row| self.load_checkpoints_row(row));
        rows.iter().filter(|row| row.table == Table::Tasks).for_each(|row| self.load_task_row(row));
        // Their wait began under an earlier daemon, and is taken to be over.
        for WaitingWakeups { files, announcements } in waiting {
            announcements.into_iter().for_each(|announcement| self.post_to_channels(&files, &announcement));
        }
        for (location, files) in Vec::from_iter(self.records.watched.values().filter_map(|it| it.over_wire.clone())) {
            if self.harness_at(&location.address).is_none() {
                self.add_harness(Some(location), files);
            }
        }
        Vec::from_iter(self.harnesses.keys().copied()).into_iter().for_each(|id| self.queue_unread(id));
    }

    /// Drops the old records that the next daemon would not load either, so that one can run for months.
    pub(super) fn prune_records(&mut self) {
        let now = self.now;
        if (0..HOUR).contains(&(now - self.records.pruned_at)) {
            return;
        }
        let is_needed = |root: &SessionId| {
            let is_loaded = |harness: &Harness| harness.sessions.get(root).is_some_and(|listing| listing.loaded);
            self.runs.contains_key(root) || self.is_wanted_by_client(root) || self.harnesses.values().any(is_loaded)
        };
        let is_old = |root: &SessionId, time: Millis| now - time >= KEPT_FOR && !is_needed(root);
        let summaries = self.records.summaries.iter().filter(|(root, summary)| is_old(root, summary.made_at));
        let summaries = Vec::from_iter(summaries.map(|(root, _)| root.clone()));
        for root in &summaries {
            self.forget_summary(root);
            self.outdate_view(root);
        }
        let Records { headless, summaries, .. } = &mut self.records;
        let is_over = |root: &SessionId| !self.runs.contains_key(root) && !summaries.contains_key(root);
        let ended = Vec::from_iter(headless.extract_if(.., |root, run| now - run.began >= KEPT_FOR && is_over(root)));
        ended.into_iter().for_each(|(root, _)| self.records.delete(Table::Headless, root));
        self.forget_old_checkpoints();
        self.forget_old_tasks();
        self.forget_old_reviews();
        self.records.pruned_at = now;
    }

    pub(super) fn save_records(&mut self) {
        let mut rows = std::mem::take(&mut self.records.unsaved);
        let spending = self.records.ledger.take_unsaved();
        rows.extend(spending.into_iter().map(|(root, record)| Row::new(Table::Spending, root, record)));
        rows.extend(self.post.take_unsaved());
        if !rows.is_empty() {
            self.output(Output::Save(rows));
        }
    }
}

/// The settings files that stored rows name. The supervisor must have those before it is given the rows.
pub fn files_named_in(rows: &[Row]) -> BTreeSet<Files> {
    let files = |row: &Row| match row.table {
        Table::Watched => Some(serde_json::from_str::<Watched>(row.value.as_ref()?).ok()?.over_wire?.1),
        Table::WaitingWakeups => Some(serde_json::from_str::<WaitingWakeups>(row.value.as_ref()?).ok()?.files),
        Table::Tasks => Some(serde_json::from_str::<Task>(row.value.as_ref()?).ok()?.files),
        _ => None,
    };
    rows.iter().filter_map(files).collect()
}
