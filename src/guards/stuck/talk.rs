//! A run in which no agent works: a goal's rounds pass without a call, or agents only hand words and tasks to each other.

use foldhash::HashSet;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::recent::Recent;
use crate::domain::SessionId;
use crate::domain::event::Call;

const HANDOVERS: [&str; 4] = ["send_message", "subagent", "subagent_fork", "team_task_update"];
/// The arguments that say whom a handover is for, or which task it is about.
const OBJECTS: [&str; 5] = ["agent_id", "target", "task_id", "description", "prompt"];
/// The tools that only look at other agents, or wait for them.
const LOOKS: [&str; 6] =
    ["get_goal", "list_agents", "wait_agent", "interrupt_agent", "team_task_get", "team_task_list"];

/// What has happened since any agent of the run last worked.
#[derive(Debug, Default)]
pub(super) struct Talk {
    /// The goal's rounds that have begun.
    pub rounds: u64,
    /// The handovers that went to an agent, or were about a task, for the second time or more.
    handovers: u64,
    objects: Recent<u64>,
    /// The agent and the step of the last handover. Those of one step count once.
    last: Option<(SessionId, u64)>,
    /// The agents that are inside a call which works.
    working: HashSet<SessionId>,
}

impl Talk {
    /// Returns the number of handovers, if this call is one more.
    pub fn on_call(&mut self, agent: &SessionId, step: u64, call: &Call) -> Option<u64> {
        let tool = call.tool.as_str();
        // Reading the goal is no work on it.
        if tool != "get_goal" {
            self.rounds = 0;
        }
        if LOOKS.contains(&tool) {
            return None;
        }
        if !HANDOVERS.contains(&tool) {
            self.start_afresh();
            self.working.insert(agent.clone());
            return None;
        }
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let objects = OBJECTS.iter().filter_map(|key| arguments[key].as_str());
        let known = objects.filter(|object| self.objects.meet(xxh3_64(object.as_bytes()))).count();
        let is_own_step = self.last.replace((agent.clone(), step)).is_none_or(|last| last != (agent.clone(), step));
        if known == 0 || !is_own_step || !self.working.is_empty() {
            return None;
        }
        self.handovers += 1;
        Some(self.handovers)
    }

    pub fn on_calls_ended(&mut self, agent: &SessionId) {
        self.working.remove(agent);
    }

    pub fn start_afresh(&mut self) {
        if self.last.take().is_some() {
            (self.handovers, self.objects) = Default::default();
        }
    }
}
