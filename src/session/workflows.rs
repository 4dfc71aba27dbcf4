//! The scripts that start sub-agents by themselves, and how far each has come.

use std::collections::BTreeMap;

use crate::domain::SessionId;
use crate::domain::event::WorkflowEvent;

/// How many ended workflows are kept, since a hold asks about them once more at its release.
const ENDED_KEPT: usize = 16;
/// Past this many, a workflow's agents are only counted.
const NAMED_AT_MOST: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct Workflows {
    runs: Vec<Workflow>,
    /// Those that run in the background, by their job's id, with the agent that owns the job.
    pub jobs: BTreeMap<String, SessionId>,
}

#[derive(Clone, Debug, Default)]
pub struct Workflow {
    pub id: String,
    pub name: String,
    pub is_running: bool,
    /// How many of its agents did their work, and the labels of the last of them.
    pub finished: u64,
    pub last_finished: Vec<String>,
    /// By number, the labels of those that were started and have not done it.
    pub unfinished: BTreeMap<u64, String>,
}

impl Workflows {
    pub fn running(&self) -> impl Iterator<Item = &Workflow> {
        self.runs.iter().filter(|workflow| workflow.is_running)
    }

    pub fn get(&self, id: &str) -> Option<&Workflow> {
        self.runs.iter().find(|workflow| workflow.id == id)
    }

    pub(super) fn fold(&mut self, agent: &SessionId, event: &WorkflowEvent) {
        match event.clone() {
            WorkflowEvent::JobBegan { job } => drop(self.jobs.insert(job, agent.clone())),
            WorkflowEvent::JobEnded { job } => drop(self.jobs.remove(&job)),
            WorkflowEvent::Began { run, name } => {
                let ended = self.runs.len() - self.running().count();
                let oldest = self.runs.iter().position(|workflow| !workflow.is_running && ended >= ENDED_KEPT);
                oldest.into_iter().for_each(|at| drop(self.runs.remove(at)));
                self.runs.push(Workflow { id: run, name, is_running: true, ..Workflow::default() });
            }
            WorkflowEvent::AgentBegan { run, number, label } => self.change(&run, |workflow| {
                if workflow.unfinished.len() < NAMED_AT_MOST {
                    workflow.unfinished.insert(number, label);
                }
            }),
            WorkflowEvent::AgentFinished { run, number } => self.change(&run, |workflow| {
                workflow.finished += 1;
                workflow.last_finished.extend(workflow.unfinished.remove(&number));
                workflow.last_finished.drain(..workflow.last_finished.len().saturating_sub(NAMED_AT_MOST));
            }),
            WorkflowEvent::Ended { run } => self.change(&run, |workflow| workflow.is_running = false),
        }
    }

    /// A workflow lives in the harness's memory alone.
    pub(super) fn end_all(&mut self) {
        self.jobs.clear();
        self.runs.iter_mut().for_each(|workflow| workflow.is_running = false);
    }

    fn change(&mut self, id: &str, change: impl FnOnce(&mut Workflow)) {
        if let Some(workflow) = self.runs.iter_mut().find(|workflow| workflow.id == id) {
            change(workflow);
        }
    }
}
