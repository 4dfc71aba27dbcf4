//! Keeps what the plugin and the wire say of a drill's sessions from the supervisor, and gives it to the drill.

use std::collections::BTreeSet;

use super::Drill;
use super::stage::Stage;
use crate::domain::command::Command;
use crate::domain::link::HostEvent;
use crate::domain::link_error::RpcError;
use crate::domain::{Millis, SECOND, SessionId};
use crate::protocol::plugin::Incoming;
use crate::supervisor::Supervisor;
use crate::supervisor::messages::{HarnessId, Input};

/// The wire may speak of a session for this long after the plugin has taken it away.
const ECHO: Millis = 3 * SECOND;

impl Supervisor {
    /// Returns whether the line is a drill's, and so none of this supervisor's business.
    pub(in crate::supervisor) fn pass_line_to_drill(&mut self, id: HarnessId, message: &Incoming, line: &str) -> bool {
        if message.kind == "struck" {
            self.drills.get_mut(&id).into_iter().for_each(|drill| drill.is_struck = drill.ended.is_some());
            self.forget_drill_sessions(id, message.sessions.clone());
            return true;
        }
        let is_taken = self.on_stage(id, |stage, now| stage.take_line(message, line, now));
        if !is_taken && let Some(harness) = self.harnesses.get_mut(&id) {
            // The plugin says no more of a drill that is over, so this is a real run with the same id.
            harness.struck.remove(&message.root);
        }
        is_taken
    }

    pub(in crate::supervisor) fn pass_event_to_drill(&mut self, id: HarnessId, event: &HostEvent) -> bool {
        self.on_stage(id, |stage, now| stage.take_event(event, now))
            || event.session().is_some_and(|session| self.is_of_drill(id, session))
    }

    pub(in crate::supervisor) fn on_executed_for_drill_or_run(
        &mut self,
        root: SessionId,
        command: Command,
        outcome: Result<(), RpcError>,
    ) {
        let ids = Vec::from_iter(self.drills.keys().copied());
        let take = |stage: &mut Stage, now| {
            let is_own = stage.sessions.contains(&root);
            if is_own {
                stage.rehearsal.handle(Input::Executed(root.clone(), command.clone(), outcome.clone()), now);
            }
            is_own
        };
        if !ids.into_iter().any(|id| self.on_stage(id, take)) {
            self.on_executed(&root, command, outcome);
        }
    }

    /// False where the harness has no scenes on.
    fn on_stage(&mut self, id: HarnessId, act: impl FnOnce(&mut Stage, Millis) -> bool) -> bool {
        let Some(Drill { stage: Some((_, stage)), ended, is_struck: false, .. }) = self.drills.get_mut(&id) else {
            return false;
        };
        let is_taken = act(stage, self.now);
        self.outputs.extend(stage.rehearsal.outputs.drain(..).filter(|_| ended.is_none()));
        is_taken
    }

    /// Whether a drill of this harness has this session, or had it until just now.
    pub(in crate::supervisor) fn is_of_drill(&self, id: HarnessId, session: &SessionId) -> bool {
        let stage = self.drills.get(&id).filter(|drill| !drill.is_struck).and_then(|drill| drill.stage.as_ref());
        let struck = self.harnesses.get(&id).and_then(|harness| harness.struck.get(session));
        stage.is_some_and(|(_, stage)| stage.sessions.contains(session))
            || struck.is_some_and(|at| (0..ECHO).contains(&(self.now - at)))
    }

    /// A daemon that began in the middle of a drill has met them as runs.
    pub(super) fn forget_drill_sessions(&mut self, id: HarnessId, sessions: BTreeSet<SessionId>) {
        sessions.iter().for_each(|session| self.forget_run(session));
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        harness.sessions = harness.sessions.all().filter(|listing| !sessions.contains(&listing.id)).cloned().collect();
        harness.stored.iter_mut().for_each(|stored| stored.retain(|root, _| !sessions.contains(root)));
        harness.unread.retain(|root| !sessions.contains(root));
        harness.struck = sessions.into_iter().map(|session| (session, self.now)).collect();
    }
}
