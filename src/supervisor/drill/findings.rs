//! What follows from a harness's drills: whether another is due, who is woken, and what lowers its protection.

use super::play::Mark;
use super::record::{Drilled, TESTED_VERSIONS};
use crate::domain::drill::Scene;
use crate::domain::lack::Lack;
use crate::domain::record::Table;
use crate::domain::wakeup::{self, Announcement, Kind, Wakeup};
use crate::supervisor::Supervisor;
use crate::supervisor::harness::{Harness, Link};
use crate::supervisor::messages::HarnessId;
use crate::words::{speaking, tr};

impl Supervisor {
    pub(super) fn is_drill_due(&self, harness: &Harness) -> bool {
        is_untested(harness)
            && self.setup(harness).drill
            && harness.connection().is_some()
            && !harness.is_headless()
            && !matches!(harness.link, Link::Connecting)
            && self.drills.is_empty()
            && self.drilled(harness).is_none_or(Drilled::is_due)
    }

    pub(super) fn end_own_drill(&mut self, id: HarnessId, marks: &[(Scene, Mark)], was_late: bool) {
        if was_late && self.drilled(&self.harnesses[&id]).is_some_and(Drilled::is_first_try) {
            return;
        }
        self.change_record(id, |record| record.ended(marks));
        let harness = &self.harnesses[&id];
        if !marks.iter().any(|(_, mark)| matches!(mark, Mark::Broken(_))) {
            return;
        }
        let (lacks, now) = (self.lacks(harness), self.now + harness.ahead);
        let mark = wakeup::Mark::Once(format!("drill-{}-{now}", harness.address()));
        let mut announcement = speaking(self.setup(harness).notify.language, || {
            let subjects = Vec::from_iter(lacks.iter().filter_map(Lack::failed_subject)).join(", ");
            let brief = tr!("drill-failed-on-harness", harness = harness.name(), subjects);
            let full = lacks.iter().fold(brief.clone(), |text, lack| format!("{text}\n{lack}"));
            let mut announcement = Announcement::new(Wakeup::new(Kind::Link, now, None, &full), mark, &brief);
            announcement.sheet.full = full;
            announcement
        });
        self.origin(harness).mark(&mut announcement.wakeup);
        self.announce(&harness.files.clone(), announcement, |_, harness| harness.id == id);
    }

    fn drilled(&self, harness: &Harness) -> Option<&Drilled> {
        self.records.drills.get(&record_key(harness)?)
    }

    /// `Some(true)` where its last drill found no fault, and `Some(false)` where neither a drill nor our tests have run on it.
    pub(in crate::supervisor) fn is_proven(&self, harness: &Harness) -> Option<bool> {
        match self.drilled(harness) {
            Some(record) => record.found_no_fault().then_some(true),
            None => is_untested(harness).then_some(false),
        }
    }

    pub(super) fn change_record(&mut self, id: HarnessId, change: impl FnOnce(Drilled) -> Drilled) {
        let Some(key) = self.harnesses.get(&id).and_then(record_key) else { return };
        let record = change(self.records.drills.remove(&key).unwrap_or_default());
        self.records.save(Table::Drills, &key, &record);
        self.records.drills.insert(key, record);
    }

    /// All that lowers the protection of the harness's runs, the gravest first.
    pub(in crate::supervisor) fn lacks(&self, harness: &Harness) -> Vec<Lack> {
        let is_drilling = self.drills.contains_key(&harness.id);
        let mut lacks = Vec::from_iter(self.drilled(harness).into_iter().flat_map(|record| record.lacks(is_drilling)));
        let hooks = harness.hooks_lacking.iter().copied().map(Lack::Hook);
        let others = hooks.chain(harness.methods_lacking.iter().copied().map(Lack::Method));
        lacks.extend(Vec::from_iter(others.filter(|lack| !lacks.iter().any(|failed| failed.is_due_to(lack)))));
        lacks
    }
}

fn is_untested(harness: &Harness) -> bool {
    harness.version.as_deref().is_some_and(|version| !TESTED_VERSIONS.contains(&version))
}

/// A home has its own plugins and presets, so each version is drilled once in each.
fn record_key(harness: &Harness) -> Option<String> {
    Some(format!("{:016x} {}", harness.home?, harness.version.as_ref()?))
}
