//! The plugin's two asks about the operator's check: whether one is due, and what follows from the one that it ran.

use serde_json::Value;

use crate::domain::SessionId;
use crate::engine::{CheckVerdict, DueCheck};
use crate::protocol::plugin::{CheckOrder, Incoming, Outgoing, Verdict};
use crate::supervisor::Supervisor;

impl Supervisor {
    /// Returns the answers that can be given now.
    pub(super) fn on_check_ask(&mut self, root: &SessionId, ask: Incoming) -> Vec<Outgoing> {
        let now = self.run_in_memory(root).map_or(self.now, |(.., now)| now);
        let Some(run) = self.runs.get_mut(root).map(|supervised| &mut supervised.run) else { return Vec::new() };
        let verdict = match (ask.ran, run.engine.due_check(&ask.agent, ask.completes_goal)) {
            (Some(ran), _) => {
                let (verdict, effects) = run.engine.after_check(ran, now);
                run.absorb(effects);
                match verdict {
                    CheckVerdict::Finish => Verdict::of("go", None),
                    CheckVerdict::GoOn(words) => Verdict::of("deny", Some(words)),
                    CheckVerdict::GiveUp(words) => Verdict::of("cancel", Some(words)),
                }
            }
            (None, None) => Verdict::of("go", None),
            (None, Some(due)) if self.check_waits_for_checkpoint(root, &ask.id, &due) => {
                return vec![Outgoing::Paused { id: ask.id, queued: true }];
            }
            (None, Some(due)) => return vec![self.order_check(root, ask.id, due)],
        };
        vec![Outgoing::Verdict { id: ask.id, verdict }]
    }

    /// The answer to the ask `id` that has the plugin run the check.
    pub(in crate::supervisor) fn order_check(&mut self, root: &SessionId, id: Value, due: DueCheck) -> Outgoing {
        let now = self.run_in_memory(root).map_or(self.now, |(.., now)| now);
        if let Some(supervised) = self.runs.get_mut(root) {
            let effects = supervised.run.engine.begin_check(&due.command, now);
            supervised.run.absorb(effects);
            self.pass_on_effects(root, Vec::new());
        }
        let check = Some(CheckOrder { command: due.command, timeout_ms: due.timeout });
        Outgoing::Verdict { id, verdict: Verdict { check, ..Verdict::of("check", None) } }
    }
}
