//! The consoles that watch the judge: what they are told, and what they decide.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::pipe::Outgoing;
use super::{Judge, now, warn};
use crate::domain::SessionId;
use crate::domain::entry::Entry;
use crate::domain::judge::{FromJudge, ToJudge};
use crate::runtime::rules;
use crate::store::journal::Journal;

/// By run, each console that watches it with its overrides. The one that came last wins.
#[derive(Default)]
pub(super) struct Consoles(BTreeMap<SessionId, BTreeMap<u64, Map<String, Value>>>);

impl Consoles {
    pub fn overrides(&self, root: &SessionId) -> impl Iterator<Item = &Map<String, Value>> {
        self.0.get(root).into_iter().flat_map(BTreeMap::values)
    }
}

impl Judge {
    pub(super) fn on_console(&mut self, console: u64, message: Value) {
        match serde_json::from_value(message) {
            Ok(ToJudge::Watch { root, overrides }) => {
                let is_new = self.consoles.0.entry(root.clone()).or_default().insert(console, overrides).is_none();
                self.apply_rules(&root);
                if is_new {
                    let entries = self.entries(&root);
                    self.out.push(Outgoing::Console { id: console, message: FromJudge::Entries { root, entries } });
                }
            }
            // A console sends a decision again until it sees it come back.
            Ok(ToJudge::Entry { root, entry }) if !self.entries(&root).contains(&entry) => {
                self.runs.get_mut(&root).into_iter().for_each(|run| run.adopt(entry.clone(), now()));
                self.publish(&root, entry);
                self.settle(&root);
            }
            Ok(ToJudge::Typing { root, agent, is_typing }) => {
                self.runs.get_mut(&root).into_iter().for_each(|run| run.typing(&agent, is_typing, now()));
            }
            _ => {}
        }
    }

    pub(super) fn on_console_closed(&mut self, console: u64) {
        let mut left = Vec::new();
        self.consoles.0.retain(|root, consoles| {
            left.extend(consoles.remove(&console).map(|_| root.clone()));
            !consoles.is_empty()
        });
        left.iter().for_each(|root| self.apply_rules(root));
    }

    /// Keeps an entry and tells the consoles. A journal that can't be written is reported, and stops nothing.
    pub(super) fn publish(&mut self, root: &SessionId, entry: Entry) {
        let problem = Journal::of(&self.state_dir, root).append(&entry).err();
        let problem = problem.map(|error| {
            format!("the judge can't write its journal ({error}), so a restart would forget its holds and releases")
        });
        self.broadcast(root, &FromJudge::Entry { root: root.clone(), entry });
        if problem != self.journal_problem {
            problem.iter().for_each(|problem| warn(problem));
            self.journal_problem = problem;
            self.reapply_rules();
        }
    }

    pub(super) fn reapply_rules(&mut self) {
        let roots: std::collections::BTreeSet<_> = self.runs.keys().chain(self.consoles.0.keys()).cloned().collect();
        roots.iter().for_each(|root| self.apply_rules(root));
    }

    fn apply_rules(&mut self, root: &SessionId) {
        let rules = self.rules_for(root);
        self.runs.get_mut(root).into_iter().for_each(|run| run.watched.engine.set_policy(rules::policy(&rules).into()));
        self.broadcast(root, &FromJudge::Rules { root: root.clone(), rules: Box::new(rules) });
    }

    fn entries(&self, root: &SessionId) -> Vec<Entry> {
        match self.runs.get(root) {
            Some(run) => run.watched.entries.clone(),
            None => Journal::of(&self.state_dir, root).read_new().unwrap_or_default(),
        }
    }

    fn broadcast(&mut self, root: &SessionId, message: &FromJudge) {
        let consoles = self.consoles.0.get(root).into_iter().flat_map(BTreeMap::keys);
        self.out.extend(consoles.map(|id| Outgoing::Console { id: *id, message: message.clone() }));
    }
}
