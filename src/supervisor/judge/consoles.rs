//! The consoles that watch the judge: what they are told, and what they decide.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::pipe::Outgoing;
use super::{Judge, NeedsJournal, Output};
use crate::decode;
use crate::domain::SessionId;
use crate::engine::Policies;
use crate::guards::entry::{Action, Entry};
use crate::protocol::{FromJudge, Rules, ToJudge};

/// By run, each console that watches it with its overrides. The one that came last wins.
#[derive(Default)]
pub(super) struct Consoles(BTreeMap<SessionId, BTreeMap<u64, Map<String, Value>>>);

impl Consoles {
    fn overrides(&self, root: &SessionId) -> impl Iterator<Item = &Map<String, Value>> {
        self.0.get(root).into_iter().flat_map(BTreeMap::values)
    }
}

impl Judge {
    pub(super) fn on_console(
        &mut self,
        console: u64,
        message: Value,
        journal: Option<Vec<Entry>>,
    ) -> Result<(), NeedsJournal> {
        match decode::parsed("a message of a console", serde_json::from_value(message)) {
            Some(ToJudge::Watch { root, overrides }) => {
                let entries = self.entries(&root, journal)?;
                let is_new = self.consoles.0.entry(root.clone()).or_default().insert(console, overrides).is_none();
                self.apply_rules(&root);
                if is_new {
                    self.send(Outgoing::Console { id: console, message: FromJudge::Entries { root, entries } });
                }
            }
            Some(ToJudge::Unwatch { root }) => self.unwatch(console, &root),
            Some(ToJudge::Entry { root, entry }) => {
                let entries = self.entries(&root, journal)?;
                self.decide(console, root, entry, &entries);
            }
            Some(ToJudge::Typing { root, agent, is_typing }) => {
                self.runs.get_mut(&root).into_iter().for_each(|judged| judged.typing(&agent, is_typing, self.now));
            }
            Some(ToJudge::Inject { .. }) | None => {}
        }
        Ok(())
    }

    fn decide(&mut self, console: u64, root: SessionId, entry: Entry, entries: &[Entry]) {
        // A console sends a stop again until it sees it come back.
        if entries.contains(&entry) {
            return self.send(Outgoing::Console { id: console, message: FromJudge::Entry { root, entry } });
        }
        // The journal alone must tell where the run is not in memory, or an older console names no hold.
        let last_hold = entries.iter().rfind(|earlier| matches!(earlier.action, Action::Held { .. }));
        let is_overtaken = matches!(entry.action, Action::Lifted { .. } | Action::Disarmed)
            && last_hold.is_some_and(|hold| {
                hold.after > entry.after && entry.target.and_then(|target| target.hold) != Some(hold.time)
            });
        if is_overtaken || self.runs.get(&root).is_some_and(|judged| judged.run.engine.is_stale(&entry)) {
            return self.send(Outgoing::Console { id: console, message: FromJudge::Stale { root, entry } });
        }
        self.loading.get_mut(&root).into_iter().for_each(|replay| replay.entry(entry.clone()));
        self.runs.get_mut(&root).into_iter().for_each(|judged| judged.adopt(entry.clone(), self.now));
        self.publish(&root, entry);
        self.settle(&root, Vec::new());
    }

    pub(super) fn on_console_closed(&mut self, console: u64) {
        self.consoles.0.keys().cloned().collect::<Vec<_>>().iter().for_each(|root| self.unwatch(console, root));
    }

    fn unwatch(&mut self, console: u64, root: &SessionId) {
        let Some(consoles) = self.consoles.0.get_mut(root) else { return };
        let had_overrides = consoles.remove(&console).is_some_and(|overrides| !overrides.is_empty());
        if consoles.is_empty() {
            self.consoles.0.remove(root);
        }
        if had_overrides {
            self.apply_rules(root);
        }
    }

    /// Keeps an entry and tells the consoles.
    pub(super) fn publish(&mut self, root: &SessionId, entry: Entry) {
        self.append(root, entry.clone());
        self.explain_if_headless(root, &entry);
        self.broadcast(root, &FromJudge::Entry { root: root.clone(), entry });
    }

    pub(super) fn reapply_rules(&mut self) {
        let roots: BTreeSet<_> = self.runs.keys().chain(self.consoles.0.keys()).cloned().collect();
        roots.iter().for_each(|root| self.apply_rules(root));
    }

    pub(super) fn policy_for(&self, root: &SessionId) -> Policies {
        let folder = self.folders.get(root).map_or("", String::as_str);
        if self.consoles.overrides(root).all(Map::is_empty) && self.setup.rules.projects.is_empty() {
            self.policy.clone().into()
        } else {
            Policies::new(&self.rules_for(root), folder)
        }
    }

    fn rules_for(&self, root: &SessionId) -> Rules {
        let mut own = self.setup.rules.clone();
        own.problem = own.problem.or_else(|| self.journal_problem.clone());
        if self.lacks_folders && !std::mem::take(&mut own.projects).is_empty() {
            own.problem.get_or_insert("this plugin is too old for [projects]. Run `dsh-watch plugin install`".into());
        }
        self.consoles.overrides(root).fold(own, Rules::overridden)
    }

    fn apply_rules(&mut self, root: &SessionId) {
        let policy = self.policy_for(root);
        self.runs.get_mut(root).into_iter().for_each(|judged| judged.run.engine.set_policy(policy.clone()));
        self.broadcast(root, &FromJudge::Rules { root: root.clone(), rules: self.rules_for(root).into() });
    }

    fn entries(&self, root: &SessionId, journal: Option<Vec<Entry>>) -> Result<Vec<Entry>, NeedsJournal> {
        let in_memory = self.runs.get(root).map(|judged| judged.run.entries.clone());
        in_memory.or(journal).ok_or_else(|| NeedsJournal(root.clone()))
    }

    fn broadcast(&mut self, root: &SessionId, message: &FromJudge) {
        let consoles = self.consoles.0.get(root).into_iter().flat_map(BTreeMap::keys);
        self.outputs.extend(consoles.map(|id| Output::Send(Outgoing::Console { id: *id, message: message.clone() })));
    }
}
