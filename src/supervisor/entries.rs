//! How a run's entries travel between processes: through the plugin if there is one, or else through the journal.

use super::Supervisor;
use super::messages::{Note, Output};
use super::orders::Refusal;
use super::protection::Enforcer;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::{Action, Entry, in_force};

/// An entry waits this long for the events before it, which a crash of the harness may have lost.
const EVENTS_PATIENCE: Millis = SECOND;

impl Supervisor {
    /// Hands an entry of ours to the others.
    pub(super) fn share(&mut self, root: &SessionId, entry: &Entry) {
        match self.board.plugin.guards() {
            true => self.submit_to_judge(root, entry),
            false => self.output(Output::Append(root.clone(), entry.clone())),
        }
    }

    /// A journal that can't be written is reported, and stops no gate.
    pub(super) fn on_appended(&mut self, root: &SessionId, entry: Entry, outcome: Result<(), String>) {
        let was_awaited = self.in_flight.take_entry(root, &entry);
        self.board.store_problem = outcome.as_ref().err().map(|error| {
            format!(
                "The journal can't be written ({error}). The gates act, but a restart would forget holds and releases"
            )
        });
        let Some(run) = self.board.runs.get_mut(root) else { return };
        let unsaved = &mut run.following.unsaved;
        match outcome {
            Ok(()) if was_awaited => self.adopt(root, entry, true),
            // Once the journal takes entries again, it gets those that it missed.
            Ok(()) if !unsaved.is_empty() => {
                let missed = unsaved.drain(..).filter(|missed| !supersedes(&entry, missed));
                // Ahead of the newer ones that wait to be written.
                missed.rev().for_each(|missed| self.outputs.push_front(Output::Append(root.clone(), missed)));
            }
            Ok(()) => {}
            // Our lease carries what is in force to the others instead.
            Err(_) if run.enforcer == Enforcer::ThisProcess => {
                unsaved.push(entry);
                *unsaved =
                    in_force(unsaved.iter().map(|entry| Some(&entry.action))).map(|at| unsaved[at].clone()).collect();
            }
            Err(error) => self.note(Note::Refused(root.clone(), Refusal::NotSaved(error))),
        }
    }

    /// Takes another process's entry, which is adopted once our copy of the log has reached it.
    pub(super) fn receive(&mut self, root: &SessionId, entry: Entry) {
        if let Some(run) = self.board.runs.get_mut(root).filter(|run| !run.knows(&entry)) {
            run.expect(entry);
            self.adopt_due_entries(root, None);
        }
    }

    /// Adopts the entries that belong before the `next_event`, or without one those that the log has reached.
    pub(super) fn adopt_due_entries(&mut self, root: &SessionId, next_event: Option<Millis>) {
        while let Some(run) = self.board.runs.get_mut(root) {
            let waits = next_event.is_none() && run.expects_entries() && run.is_current();
            let since = &mut run.following.entries_wait_since;
            *since = waits.then(|| since.unwrap_or(self.now));
            let is_overdue = since.is_some_and(|since| self.now - since >= EVENTS_PATIENCE);
            let reached = if is_overdue { Millis::MAX } else { run.engine.session().latest().saturating_add(1) };
            let Some(entry) = run.take_entry_before(next_event.unwrap_or(reached)) else { return };
            self.adopt(root, entry, false);
        }
    }

    pub(super) fn adopt(&mut self, root: &SessionId, entry: Entry, is_ours: bool) {
        let Some(run) = self.board.runs.get_mut(root).filter(|run| !run.knows(&entry)) else { return };
        let effects = run.engine.adopt(&entry, self.now);
        self.keep(root, entry, is_ours);
        self.carry_out(root, effects);
    }

    /// The run's past has other entries than we knew, so its state is built anew.
    pub(super) fn replace_entries(&mut self, root: &SessionId, mut entries: Vec<Entry>) {
        let Some(run) = self.board.runs.get_mut(root) else { return };
        // The gaps in our own view are known to nobody else.
        for gap in run.entries.iter().filter(|entry| matches!(entry.action, Action::Gap(_))) {
            if !entries.contains(gap) {
                entries.insert(entries.partition_point(|entry| entry.time <= gap.time), gap.clone());
            }
        }
        if run.entries != entries {
            run.replace_entries(entries);
            run.following.want_rebuild();
        }
    }

    /// Shows an entry that the run's engine has applied, and remembers it for a rebuild.
    pub(super) fn keep(&mut self, root: &SessionId, entry: Entry, is_ours: bool) {
        let Some(run) = self.board.runs.get_mut(root) else { return };
        run.following.rebuild.iter_mut().for_each(|rebuild| rebuild.entries.push(entry.clone()));
        run.keep(entry.clone());
        self.wakeups.note(root, &entry, self.setup.notify.language);
        self.note(Note::Entry { root: root.clone(), entry, is_ours });
    }
}

/// Whether `earlier` would undo `later` if it were written after it.
fn supersedes(later: &Entry, earlier: &Entry) -> bool {
    let is_switch = |entry: &Entry| matches!(entry.action, Action::Armed | Action::Disarmed);
    let is_about_hold = |entry: &Entry| matches!(entry.action, Action::Held { .. } | Action::Lifted { .. });
    (is_switch(later) && is_switch(earlier)) || (is_about_hold(later) && is_about_hold(earlier))
}
