//! Invariant 5: a failed run is resumed once. A resume is no prompt, so the resends that invariant 1 counts go on
//! adding up over it.

use dsh_watch::domain::SessionId;
use dsh_watch::domain::event::Body;

use super::Occasion;
use crate::home::Home;
use crate::ledger::{IN_TRANSIT, Ledger};

impl Ledger {
    /// The daemon sends an agent a message, through the plugin or over the wire.
    pub fn on_notice(&mut self, root: &SessionId, text: &str, is_through_plugin: bool, home: &Home) {
        if !text.contains("is resumed now") {
            return;
        }
        self.tell(format!("{root} is resumed"));
        self.count(Occasion::Resume);
        if self.standing_hold(root).is_some() {
            self.fail(5, format!("{root} is resumed, which is held"));
        }
        let (agent, known_since) = (home.agent(root), self.now - IN_TRANSIT);
        let mut known = agent.log.iter().filter(|logged| logged.at < known_since).map(|logged| &logged.event.body);
        let last = known.rfind(|body| matches!(body, Body::TurnStart | Body::TurnEnd(_)));
        let is_fresh = agent.log.last().is_some_and(|logged| logged.at >= known_since);
        if !matches!(last, Some(Body::TurnEnd(ending)) if ending.is_failure()) && !is_fresh {
            self.fail(5, format!("{root} is resumed, which has not failed"));
        }
        // The harness drops a client's repeat by its request id, but not the plugin's.
        if is_through_plugin && (agent.listing.running || !self.run(root).resumed_turns.insert(agent.turn)) {
            self.fail(5, format!("{root} is resumed twice after turn {}", agent.turn));
        }
    }

    pub(super) fn check_resumed(&mut self, home: &Home) {
        for root in home.roots() {
            let (owed, delay) = (self.run(&root).resume_owed, self.run(&root).resume_delay);
            // Where the clock went back since a resume was planned, a new daemon can only count from its start.
            let anew = if self.is_clock_set_back { delay } else { 0 };
            if owed.is_some_and(|due| {
                self.is_overdue(self.well_since(&root, home).map(|since| since + anew + 2 * IN_TRANSIT), due)
            }) {
                self.fail(5, format!("{root} has failed, and was never resumed"));
            }
        }
    }
}
