//! Who enforces a run, by which rules, and how the entries of the others reach us.
//!
//! With the plugin it is the judge. Without it, it is the process that has the run's lock, and entries travel
//! through the journal.

use super::{Note, Role, Supervisor};
use crate::app::board::Board;
use crate::app::watched::Watched;
use crate::domain::SessionId;
use crate::domain::entry::{Action, Entry};
use crate::runtime::rules;
use crate::store::locks::{Lock, Typing};

impl Supervisor {
    /// Returns whether a role changed.
    pub(super) fn assign_roles(&mut self, board: &mut Board) -> bool {
        self.is_judged = board.plugin.guards();
        if board.outage.is_some() {
            // A process that can't see the harness leaves the run to one that can. Its role stays until the link is
            // back, since the last events from before the outage are still its own to judge.
            self.stand_down();
            return false;
        }
        let mut changed = false;
        for (root, watched) in &mut board.runs {
            let Some(tracked) = self.tracked.get_mut(root) else { continue };
            let leads = match &self.access.state_dir {
                _ if self.role == Role::Errand => false,
                Some(dir) if tracked.lock.is_none() => match Lock::take(dir, root) {
                    Ok(lock) => {
                        tracked.must_look &= lock.as_ref().is_some_and(|lock| !lock.was_abandoned);
                        tracked.lock = lock;
                        tracked.lock.is_some()
                    }
                    // Two enforcers are better than none.
                    Err(error) => {
                        board.store_problem.get_or_insert(format!(
                            "Can't use {} ({error}); the gates act all the same",
                            dir.display()
                        ));
                        true
                    }
                },
                _ => true,
            };
            tracked.must_look &= !self.is_judged;
            let enforces = leads && !self.is_judged;
            if (watched.leads, watched.engine.is_enforcing()) != (leads, enforces) {
                (watched.leads, changed) = (leads, true);
                watched.engine.set_enforcing(enforces);
            }
        }
        changed
    }

    /// Lets another process take over.
    pub fn stand_down(&mut self) {
        self.tracked.values_mut().for_each(|tracked| tracked.lock = None);
    }

    /// Takes up what other processes wrote. Returns whether there was anything.
    pub(super) fn read_shared_state(&mut self, board: &mut Board) -> bool {
        let mut changed = false;
        for (root, watched) in &mut board.runs {
            let Some(tracked) = self.tracked.get_mut(root).filter(|_| !self.is_judged) else { continue };
            let asks_typing = watched.engine.is_enforcing() && !watched.engine.waiting().is_empty();
            let typing =
                self.access.state_dir.as_deref().filter(|_| asks_typing).and_then(|dir| Typing::read(dir, root));
            if let Some(typing) = typing.filter(|typing| tracked.typing.as_ref() != Some(typing)) {
                watched.engine.typing(&typing.request, typing.is_typing, typing.time);
                (tracked.typing, changed) = (Some(typing), true);
            }
            for entry in tracked.journal.as_mut().and_then(|journal| journal.read_new().ok()).unwrap_or_default() {
                changed |= self.adopt(root, watched, entry);
            }
        }
        changed
    }

    /// Hands an entry of ours to the others. A journal that can't be written is reported, and stops nothing.
    pub(super) fn share(&mut self, root: &SessionId, entry: &Entry) {
        if self.is_judged {
            return self.judge.submit(root, entry);
        }
        if let Some(journal) = self.tracked.get(root).and_then(|tracked| tracked.journal.as_ref()) {
            self.journal_problem = Some(journal.append(entry).err().map(|error| {
                format!("The journal can't be written ({error}). The gates act, but a restart would forget holds and releases")
            }));
        }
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

    /// Follows an entry that another process made just now. False if it is no news.
    pub(super) fn adopt(&mut self, root: &SessionId, watched: &mut Watched, entry: Entry) -> bool {
        let is_news = self.tracked.get(root).is_some_and(|tracked| !tracked.knows(&entry));
        if is_news {
            let effects = watched.engine.adopt(&entry, self.now());
            self.keep(root, watched, entry, false);
            self.carry_out(root, watched, effects);
        }
        is_news
    }

    /// The run's past has other entries than we knew, so its state is built anew.
    pub(super) fn replace_entries(&mut self, board: &mut Board, root: &SessionId, mut entries: Vec<Entry>) {
        let Some((watched, tracked)) = board.runs.get_mut(root).zip(self.tracked.get_mut(root)) else { return };
        // The gaps in our own view are known to nobody else.
        for gap in tracked.entries.iter().filter(|entry| matches!(entry.action, Action::Gap(_))) {
            if !entries.contains(gap) {
                entries.insert(entries.partition_point(|entry| entry.time <= gap.time), gap.clone());
            }
        }
        if tracked.entries != entries {
            // Whether a hold still stands depends on the log, but a disarmed run must be so from the first moment.
            let switch = entries.iter().rfind(|entry| matches!(entry.action, Action::Armed | Action::Disarmed));
            switch.into_iter().for_each(|entry| watched.engine.apply(entry));
            tracked.entries = entries;
            tracked.want_rebuild();
        }
    }

    /// Shows an entry that the run's engine has applied, and remembers it for a rebuild.
    pub(super) fn keep(&mut self, root: &SessionId, watched: &mut Watched, entry: Entry, is_ours: bool) {
        if let Some(tracked) = self.tracked.get_mut(root) {
            tracked.note_entry(&entry);
        }
        self.wakeups.note(root, &entry);
        self.notes.push(Note::Entry { root: root.clone(), entry: entry.clone(), is_ours });
        watched.keep(entry);
    }
}
