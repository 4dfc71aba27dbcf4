//! The one function that says how a run ended.

use super::Session;
use super::agent::Agent;
use crate::domain::event::{Ending, Todo};
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::text::{counted, one_line};
use crate::domain::words::tr;
use crate::domain::{Millis, SECOND};

/// A goal's next round begins well within this time.
const BETWEEN_ROUNDS: Millis = 2 * SECOND;

impl Session {
    /// `None` while the run works, and before its first turn.
    ///
    /// `stop` is the words of the hold in force. Without `is_loaded`, no harness has the run in memory.
    pub fn result(&self, stop: Option<String>, is_loaded: bool, now: Millis) -> Option<RunResult> {
        let (kind, cause) = self.result_kind(stop, is_loaded, now)?;
        let jobs = Vec::from_iter(self.work.jobs.values().filter(|_| is_loaded).map(|job| job.label.as_str()));
        let jobs = (!jobs.is_empty()).then(|| {
            let labels = one_line(&jobs.join(", "), 120);
            tr!("{jobs} still running: {labels}", jobs = counted(jobs.len(), tr("background job")), labels)
        });
        let notes: Vec<_> = jobs.into_iter().chain(self.compaction_trouble().map(|(_, words)| words)).collect();
        let reason = [&[one_line(&cause, 300)], &notes[..]].concat().join("; ");
        Some(RunResult {
            kind,
            reason,
            notes,
            last_message: self.work.last_message.clone(),
            todos: self.work.todos.clone(),
        })
    }

    /// The kind and its cause alone, which is cheap enough to rank many runs by.
    pub fn result_kind(&self, stop: Option<String>, is_loaded: bool, now: Millis) -> Option<(ResultKind, String)> {
        let crash = || (ResultKind::Crashed, RunResult::crash().reason);
        let awaits_round = self.work.is_goal_armed && now - self.work.alive_at < BETWEEN_ROUNDS;
        if self.is_running() || (awaits_round && is_loaded && stop.is_none()) {
            return (!is_loaded).then(crash);
        }
        let ending = self.root.last_ending.as_ref()?;
        let has_crashed = |agent: &Agent| {
            agent.ended_at >= self.root.ended_at
                && agent.last_ending.as_ref().is_some_and(|end| end.kind == "interrupted")
        };
        Some(match (stop, ending.kind.as_str()) {
            (Some(stop), _) => (ResultKind::Stopped, stop),
            _ if ending.is_crash() || self.children.values().any(has_crashed) => crash(),
            (_, "completed") => self.judge_completed(),
            (_, "max-tokens") => (ResultKind::Unfinished, tr("its reply reached the token limit").into()),
            (_, "aborted" | "blocked" | "forked") => (ResultKind::Stopped, stop_words(ending)),
            _ if ending.detail.is_empty() => (ResultKind::Failed, ending.words()),
            _ => (ResultKind::Failed, ending.detail.clone()),
        })
    }

    /// The model ended its turn by itself, which says nothing yet of the work.
    fn judge_completed(&self) -> (ResultKind, String) {
        let (work, goal) = (&self.work, self.goal.as_ref());
        let unfinished = |reason| (ResultKind::Unfinished, reason);
        match goal.map(|goal| (goal.phase.as_str(), goal)) {
            Some(("blocked", goal)) if goal.is_out_of_rounds() => {
                (ResultKind::Blocked, tr!("its goal used all {rounds} rounds", rounds = goal.max_goal_rounds))
            }
            Some(("blocked", goal)) if goal.blocked_reason.message.is_empty() => {
                (ResultKind::Blocked, tr("its goal is blocked").into())
            }
            Some(("blocked", goal)) => (ResultKind::Blocked, goal.blocked_reason.message.clone()),
            Some(("paused", _)) => (ResultKind::Stopped, tr("its goal is paused").into()),
            Some(("active", _)) => unfinished(tr("its goal is not reached, and no round follows").into()),
            _ if work.todos.iter().any(Todo::is_open) => unfinished(Todo::progress(&work.todos)),
            _ => match self.dead_child() {
                Some((child, ending)) => {
                    unfinished(tr!("the sub-agent {name} died: {why}", name = child.name(), why = ending.words()))
                }
                None if !work.has_answer => unfinished(tr("it ended with no answer").into()),
                None if goal.is_some() => (ResultKind::Done, tr("its goal is reached").into()),
                None => (ResultKind::Done, tr("it ended with an answer").into()),
            },
        }
    }

    /// A sub-agent of this piece of work that failed, and whose task no later one of that name has completed.
    fn dead_child(&self) -> Option<(&Agent, &Ending)> {
        let of_this_work = || self.children.values().filter(|child| child.ended_at >= self.work.began);
        let ended = || of_this_work().filter_map(|child| Some((child, child.last_ending.as_ref()?)));
        let was_redone = |dead: &Agent| {
            ended().any(|(other, ending)| {
                ending.is_completed() && other.label == dead.label && other.ended_at > dead.ended_at
            })
        };
        ended().find(|(child, ending)| ending.is_failure() && !was_redone(child))
    }
}

fn stop_words(ending: &Ending) -> String {
    match (ending.kind.as_str(), ending.detail.as_str()) {
        ("aborted", "user") => tr("it was cancelled").into(),
        ("blocked", _) => tr("a plugin of the harness refused its next step").into(),
        _ => ending.words(),
    }
}
