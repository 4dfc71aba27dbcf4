//! Which settings apply to each agent of a run: those of the folder in which it works now.

use std::sync::Arc;

use foldhash::HashMap;

use super::Policy;
use crate::domain::SessionId;
use crate::guards::rules::Rules;

#[derive(Clone, Debug)]
pub struct Policies {
    /// The policy of the folder in which the run began.
    start: Arc<Policy>,
    /// Kept only where there are projects, so that another folder can make a difference.
    rules: Option<Arc<Rules>>,
    /// For the agents that have moved to where other settings apply.
    moved: HashMap<SessionId, Arc<Policy>>,
}

impl From<Arc<Policy>> for Policies {
    /// The same policy in every folder.
    fn from(start: Arc<Policy>) -> Self {
        Self { start, rules: None, moved: HashMap::default() }
    }
}

impl Policies {
    /// For a run that began in `folder`.
    pub fn new(rules: &Rules, folder: &str) -> Self {
        let has_projects = !rules.projects.is_empty();
        Self { rules: has_projects.then(|| rules.clone().into()), ..Arc::new(rules.policy_in(folder)).into() }
    }

    /// Most runs have the same policy, and one copy of it saves kilobytes for each.
    pub fn share_if_equal(&mut self, other: &Self) {
        if self.start == other.start {
            self.start = other.start.clone();
        }
    }

    /// These policies without any move, for a run whose log is read again from its start.
    pub fn unmoved(&self) -> Self {
        Self { start: self.start.clone(), rules: self.rules.clone(), moved: HashMap::default() }
    }

    pub(super) fn at_start(&self) -> &Policy {
        &self.start
    }

    pub fn of(&self, agent: &SessionId) -> &Arc<Policy> {
        self.moved.get(agent).unwrap_or(&self.start)
    }

    /// Each policy that applies to an agent, or would apply to a new one.
    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Policy>> {
        [&self.start].into_iter().chain(self.moved.values())
    }

    pub(super) fn on_move(&mut self, agent: &SessionId, folder: &str) {
        let Some(policy) = self.rules.as_ref().map(|rules| rules.policy_in(folder)) else { return };
        self.moved.remove(agent);
        if *self.start != policy {
            // Many sub-agents may work in one project.
            let shared = self.moved.values().find(|other| ***other == policy).cloned();
            self.moved.insert(agent.clone(), shared.unwrap_or_else(|| policy.into()));
        }
    }
}
