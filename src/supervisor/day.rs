//! Keeps the ledger of the last 24 hours up with the runs, and tells each run where the daily budget stands.
//!
//! All harnesses of one home share a day.

use super::Supervisor;
use super::harness::Harness;
use super::messages::HarnessId;
use crate::domain::money::{Cost, Money};
use crate::domain::{SessionId, drill};
use crate::follow::run::{History, Run};
use crate::guards::daily::ledger::{Milestone, Record, RunSpending};

/// What the ledger was last shown of a run. Most looks find the same again.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Counted {
    calls: u64,
    cost: Cost,
    milestones: Vec<Milestone>,
    is_whole: bool,
}

fn belongs_to(harness: &Harness) -> impl Fn(&Record) -> bool {
    |record| (record.home.is_some() && record.home == harness.home) || harness.sessions.has(&record.root)
}

impl Supervisor {
    /// Passes on what the run has spent, and tells it where its harness stands.
    pub(super) fn count_run(&mut self, root: &SessionId) {
        let Some(mut supervised) = self.runs.remove(root) else { return };
        let (run, engine) = (&supervised.run, &supervised.run.engine);
        let (meter, is_whole) = (&engine.session().meter, run.history == History::Whole && run.is_settled());
        let counted =
            Counted { calls: meter.steps, cost: meter.total.cost, milestones: engine.milestones().to_vec(), is_whole };
        if supervised.counted != counted {
            self.count_spending(supervised.harness, run, is_whole);
            supervised.counted = counted;
        }
        // A new sum walks all runs of the day, so only a run that heeds it gets one before the next sweep.
        if engine.policy().limits_all_runs() || engine.is_held_with_all_runs() {
            self.count_day(supervised.harness);
        }
        self.harnesses
            .get(&supervised.harness)
            .into_iter()
            .for_each(|harness| supervised.run.engine.set_day(harness.day));
        self.runs.insert(root.clone(), supervised);
    }

    /// A run that is read whole may correct a sum, and not only extend it.
    pub(super) fn count_spending(&mut self, id: HarnessId, run: &Run, is_whole: bool) {
        let Some(harness) = self.harnesses.get(&id) else { return };
        let (engine, session) = (&run.engine, run.engine.session());
        if drill::is_leftover(&session.id, session.meter.by_route.keys()) {
            return;
        }
        let spending = RunSpending {
            root: &session.id,
            meter: &session.meter,
            milestones: engine.milestones(),
            prices: &engine.policy().prices,
            is_authority: is_whole,
        };
        self.records.ledger.note(id, &spending, harness.home, &belongs_to(harness), self.now + harness.ahead);
    }

    pub(super) fn count_day(&mut self, id: HarnessId) {
        let Some(harness) = self.harnesses.get(&id) else { return };
        let rules = self.setup(harness).rules.clone();
        let day = self.records.ledger.day(id, &belongs_to(harness), &rules.prices, self.now + harness.ahead);
        self.harnesses.get_mut(&id).into_iter().for_each(|harness| harness.day = day);
    }

    pub(super) fn end_hold_of_raised_budget(&mut self, id: HarnessId) {
        let Some(harness) = self.harnesses.get(&id).filter(|it| it.day.held_at.is_some() && self.is_attended(it))
        else {
            return;
        };
        let budget = self.rules_for(harness, None).daily_budget();
        self.records.ledger.raise(&harness.day, budget, &belongs_to(harness), self.now + harness.ahead);
    }

    /// Lets all runs of the harness spend `amount` more, for the sake of a queued `task`.
    pub(super) fn allow_for_task(&mut self, id: HarnessId, task: &SessionId, amount: Money) {
        let Some(harness) = self.harnesses.get(&id) else { return };
        let (record, rules) = (Record::blank(task.clone(), harness.home), self.setup(harness).rules.clone());
        let now = self.now + harness.ahead;
        self.records.ledger.allow(record, amount, &harness.day, &belongs_to(harness), &rules.prices, now);
        self.count_day(id);
    }

    /// Whether every run of the last 24 hours is counted.
    pub(super) fn is_day_read(&self, harness: &Harness) -> bool {
        self.has_read_runs(harness)
            && !harness.lacks_stored_run
            && self.runs_of(harness.id).all(|(_, supervised)| supervised.run.history == History::Whole)
    }

    /// Whether no run of the harness is still to be read.
    pub(super) fn has_read_runs(&self, harness: &Harness) -> bool {
        harness.stored.is_some()
            && harness.unread.iter().all(|root| self.runs.contains_key(root) || self.summary(harness, root).is_some())
            && harness.reading_files.is_empty()
            && self.arriving.values().all(|arriving| arriving.harness != harness.id)
            && self.runs_of(harness.id).all(|(_, supervised)| supervised.is_read())
    }
}
