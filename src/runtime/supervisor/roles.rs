//! Who enforces a run, by which rules, and how the entries of the others reach us.

use super::{Note, Supervisor};
use crate::app::board::{Board, Watched};
use crate::domain::SessionId;
use crate::domain::entry::{Action, Entry};
use crate::runtime::rules;

impl Supervisor {
    /// We never enforce beside the plugin.
    pub(super) fn assign_roles(&mut self, board: &mut Board) {
        self.is_judged = board.plugin.guards();
        board.runs.values_mut().for_each(|watched| watched.engine.set_enforcing(!self.is_judged));
    }

    /// The judge's rules while it has the run, and otherwise our own.
    pub(super) fn apply_rules(&mut self, board: &mut Board, root: &SessionId) {
        let Some((watched, tracked)) = board.runs.get_mut(root).zip(self.tracked.get_mut(root)) else { return };
        let policy = rules::policy(watched.judges_rules.as_ref().unwrap_or(&board.rules));
        if policy.prices != watched.engine.policy().prices {
            tracked.want_rebuild();
        }
        watched.engine.set_policy(policy.into());
    }

    /// Follows an entry that another process made just now.
    pub(super) fn adopt(&mut self, root: &SessionId, watched: &mut Watched, entry: Entry) {
        if self.tracked.get(root).is_some_and(|tracked| !tracked.entries.iter().rev().any(|known| *known == entry)) {
            let effects = watched.engine.adopt(&entry, self.now());
            self.keep(root, watched, entry);
            self.carry_out(root, watched, effects);
        }
    }

    /// The run's past has other entries than we knew, so its state is built anew.
    pub(super) fn replace_entries(&mut self, board: &mut Board, root: &SessionId, entries: Vec<Entry>) {
        let Some((watched, tracked)) = board.runs.get_mut(root).zip(self.tracked.get_mut(root)) else { return };
        if tracked.entries.iter().ne(&entries) {
            // Whether a hold still stands depends on the log, but a disarmed run must be so from the first moment.
            let switch = entries.iter().rfind(|entry| matches!(entry.action, Action::Armed | Action::Disarmed));
            switch.into_iter().for_each(|entry| watched.engine.apply(entry));
            tracked.entries = entries;
            tracked.want_rebuild();
        }
    }

    /// Shows an entry that the run's engine has applied, and remembers it for a rebuild.
    pub(super) fn keep(&mut self, root: &SessionId, watched: &mut Watched, entry: Entry) {
        if let Some(tracked) = self.tracked.get_mut(root) {
            tracked.note_entry(&entry);
        }
        self.notes.push(Note::Entry(root.clone(), entry.clone()));
        watched.keep(entry);
    }
}
