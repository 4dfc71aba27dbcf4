//! Invariant 8: a call that could write has its turn's checkpoint, and no checkpoint stays open after the work.

use dsh_watch::domain::SECOND;

use super::Occasion;
use crate::home::Home;
use crate::ledger::Ledger;

impl Ledger {
    /// The daemon has let a call of this agent go, and that has not ended yet.
    pub fn on_call_allowed(&mut self, agent: usize, home: &Home) {
        let root = &home.agents[agent].root;
        let (turn, open) = (home.agent(root).turn, self.store.open.get(root).copied());
        // A sub-agent's call can be on its way while the root begins its next turn.
        let is_of_turn = open == Some(turn) || (open.is_some() && home.agent(root).turn_began >= self.now - SECOND);
        if is_of_turn {
            self.count(Occasion::CallAfterCheckpoint);
        } else if !self.store.failed.contains(root) {
            self.fail(8, format!("a call of {root} went ahead in turn {turn}, and the open checkpoint is {open:?}"));
        }
    }

    pub(super) fn check_checkpoints_closed(&mut self, home: &Home) {
        let is_overdue = |root: &&_| {
            let rests_since = home.members(root).filter_map(|agent| agent.log.last()).map(|last| last.at).max();
            let is_lost = self.store.failed.contains(*root) || self.records_lost_at > 0;
            // A run that no harness shows is given up after 4 s.
            let since = self.daemon_well_since.map(|since| since + 5 * SECOND);
            !home.is_running(root) && !is_lost && self.is_overdue(since, rests_since.unwrap_or_default() + 5 * SECOND)
        };
        if let Some(root) = self.store.open.keys().find(is_overdue).cloned() {
            self.fail(8, format!("{root} rests, and its checkpoint is still open"));
        }
    }
}
