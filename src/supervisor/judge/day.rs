//! The judge's part in the ledger of the daily budget.

use super::{Judge, Output};
use crate::domain::SessionId;
use crate::guards::daily::ledger::Record;
use crate::guards::{GateId, Stance};
use crate::protocol::ToJudge;

impl Judge {
    /// Passes on what the run has spent, and tells it where the harness stands.
    pub(super) fn count_day(&mut self, root: &SessionId) {
        let Some(judged) = self.runs.get_mut(root) else { return };
        let home = Some(self.setup.home);
        let is_member = |record: &Record| record.home == home;
        let news = judged.run.show_to(&mut self.ledger, true, (home, &is_member), self.now);
        self.outputs.extend(news.map(Output::Spent));
        let engine = &mut judged.run.engine;
        // The sum takes longer with each run of the day, so it is made only for a run that heeds it.
        if engine.policy().stance(GateId::Daily) != Stance::Off || engine.is_held_by(GateId::Daily) {
            engine.set_day(self.ledger.day(&is_member, &self.policy.prices, self.now));
        }
    }

    /// Whether the daily budget holds the harness.
    pub fn is_day_held(&mut self) -> bool {
        self.ledger.day(&|record| record.home == Some(self.setup.home), &self.policy.prices, self.now).held_at.is_some()
    }

    pub(super) fn end_hold_of_raised_budget(&mut self) {
        let is_member = |record: &Record| record.home == Some(self.setup.home);
        let day = self.ledger.day(&is_member, &self.policy.prices, self.now);
        if day.held_at.is_some() {
            let all = ToJudge::all_runs();
            let budget = self.policy_for(&all).of(&all).settings.daily.budget;
            self.outputs.extend(self.ledger.raise(&day, budget, &is_member, self.now).map(Output::Spent));
        }
    }
}
