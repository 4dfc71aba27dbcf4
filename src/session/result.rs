//! The one function that says how a task ended, and which task's result stands for the run.

use super::Session;
use super::agent::Agent;
use super::consent::Unanswered;
use super::task::{LastReply, Task};
use super::tasks::EndedTask;
use crate::domain::event::{Ending, Goal, Todo};
use crate::domain::message::{Lane, Message};
use crate::domain::request::AskKind;
use crate::domain::result::{FailedCheck, ResultKind, RunResult};
use crate::domain::text::one_line;
use crate::domain::{Millis, SECOND};
use crate::words::tr;

/// A goal's next round begins well within this time.
const BETWEEN_ROUNDS: Millis = 2 * SECOND;

/// How the run stood when a task's last turn had ended.
#[derive(Clone, Debug)]
pub(super) struct End {
    ending: Ending,
    /// The words of the hold in force.
    stop: Option<String>,
    has_crashed: bool,
    /// The task's own.
    goal: Option<Goal>,
    /// The name of a sub-agent whose work nobody did, and how it ended.
    dead_child: Option<(String, Ending)>,
}

impl Task {
    fn result(&self, end: &End, notes_on_run: Vec<String>) -> RunResult {
        let (kind, cause) = self.verdict(end);
        let failed_checks = Vec::from_iter(self.checks.failed().cloned());
        let worked_around = self.consent.unanswered.as_ref().filter(|open| !open.ended_the_work(&self.last_message));
        let evidence = check_words(&failed_checks).into_iter().chain(worked_around.map(unanswered_words));
        let notes = Vec::from_iter(evidence.chain(notes_on_run));
        RunResult {
            kind,
            reason: [&[one_line(&cause, 300)], &notes[..]].concat().join("; "),
            notes,
            last_message: self.last_message.clone(),
            todos: self.todos.clone(),
            task: self.asked.clone(),
            failed_checks,
            check: self.checking.standing().cloned(),
            changes: None,
        }
    }

    pub(super) fn verdict(&self, end: &End) -> (ResultKind, String) {
        let ending = &end.ending;
        match (&end.stop, ending.kind.as_str()) {
            (Some(stop), _) => (ResultKind::Stopped, stop.clone()),
            _ if end.has_crashed => (ResultKind::Crashed, RunResult::crash().reason),
            // The end of a goal's tries is a cancel.
            (_, "aborted") if self.checking.has_given_up() => (ResultKind::Unfinished, self.check_words()),
            (_, "completed") => self.verdict_on_completed(end),
            (_, "max-tokens") => (ResultKind::Unfinished, tr("its-reply-reached-token-limit").into()),
            (_, "aborted" | "blocked" | "forked") => (ResultKind::Stopped, stop_words(ending)),
            _ if ending.detail.is_empty() => (ResultKind::Failed, ending.words()),
            _ => (ResultKind::Failed, ending.detail.clone()),
        }
    }

    fn check_words(&self) -> String {
        self.checking.standing().map(ToString::to_string).unwrap_or_default()
    }

    /// The model ended its turn by itself, which says nothing yet of the work.
    fn verdict_on_completed(&self, end: &End) -> (ResultKind, String) {
        let unfinished = |reason| (ResultKind::Unfinished, reason);
        match end.goal.as_ref().map(|goal| (goal.phase.as_str(), goal)) {
            Some(("blocked", goal)) => return (ResultKind::Blocked, blocked_words(goal)),
            Some(("paused", _)) => return (ResultKind::Stopped, tr("its-goal-is-paused").into()),
            Some(("active", _)) => return unfinished(tr("its-goal-is-not-reached").into()),
            _ => {}
        }
        if self.checking.standing().is_some_and(|check| !check.passed) {
            unfinished(self.check_words())
        } else if self.last_reply == LastReply::CallAsText {
            unfinished(tr("its-last-words-are-tool-call").into())
        } else if let Some(open) =
            self.consent.unanswered.as_ref().filter(|open| open.ended_the_work(&self.last_message))
        {
            unfinished(unanswered_words(open))
        } else if self.todos.iter().any(Todo::is_open) {
            unfinished(Todo::progress(&self.todos))
        } else if let Some((name, ending)) = &end.dead_child {
            unfinished(tr!("sub-agent-name-died-why", name, why = ending.words()))
        } else if self.last_reply == LastReply::NoAnswer {
            unfinished(tr("it-ended-with-no-answer").into())
        } else if self.checking.standing().is_some() {
            (ResultKind::Done, self.check_words())
        } else if end.goal.is_some() {
            (ResultKind::Done, tr("its-goal-is-reached").into())
        } else {
            (ResultKind::Done, tr("it-ended-with-answer").into())
        }
    }
}

impl EndedTask {
    pub fn result(&self) -> RunResult {
        self.task.result(&self.end, Vec::new())
    }

    /// Its result, for a place where the run's is expected.
    pub fn result_as_earlier(&self) -> RunResult {
        let (result, task) = (self.result(), one_line(&self.task.asked, 60));
        RunResult { reason: tr!("earlier-task-reason", task, reason = result.reason), ..result }
    }
}

impl Session {
    /// The result of the run's last task, unless that is done and would hide an earlier one that needs a person.
    ///
    /// `None` while the run works, and before its first turn. `stop` is the words of the hold in force. Without
    /// `is_loaded`, no harness has the run in memory.
    pub fn result(&self, stop: Option<String>, is_loaded: bool, now: Millis) -> Option<RunResult> {
        let last = self.task_result(stop, is_loaded, now)?;
        Some(self.neglected_behind(last.kind).map_or(last, EndedTask::result_as_earlier))
    }

    /// The kind of [`Self::result`] alone, which is cheap enough to rank many runs by.
    pub fn result_kind(&self, is_held: bool, now: Millis) -> Option<ResultKind> {
        let (last, _) = self.task_verdict(is_held.then(String::new), now)?;
        Some(self.neglected_behind(last).map_or(last, |neglected| neglected.kind))
    }

    /// The earlier task whose result stands for the run, where the last task's is of the kind `last`.
    pub fn neglected_behind(&self, last: ResultKind) -> Option<&EndedTask> {
        if last == ResultKind::Done { self.neglected_task() } else { None }
    }

    /// The last task's own result.
    pub fn task_result(&self, stop: Option<String>, is_loaded: bool, now: Millis) -> Option<RunResult> {
        let end = self.end_at_rest(stop, is_loaded, now)?;
        Some(self.tasks.current.result(&end, self.notes_on_run(&end.ending, is_loaded)))
    }

    /// What a person should know besides how the last task ended.
    fn notes_on_run(&self, ending: &Ending, is_loaded: bool) -> Vec<String> {
        let mut notes = Vec::new();
        if is_loaded && !self.work.jobs.is_empty() {
            let labels = Vec::from_iter(self.work.jobs.values().map(|job| job.label.as_str()));
            let jobs = tr!("n-background-jobs", count = labels.len());
            notes.push(tr!("jobs-still-running-labels", jobs, labels = one_line(&labels.join(", "), 120)));
        }
        notes.extend(self.compaction_trouble().map(|(_, words)| words));
        notes.extend(self.neglected_task().map(|neglected| {
            let (task, kind) = (one_line(&neglected.task.asked, 60), neglected.kind.name());
            tr!("earlier-task-needs-person-kind", task, kind)
        }));
        notes.extend(
            self.unseen_tasks()
                .filter(|ended| ended.task.checks.failed().next().is_some())
                .last()
                .map(|ended| tr!("check-failed-in-earlier-task", task = one_line(&ended.task.asked, 60))),
        );
        // After a turn that failed, the harness starts none of them until the run is woken.
        let is_queued = |(lane, message): &(Lane, &Message)| *lane == Lane::NextTurn && message.is_human(true);
        let queued =
            Vec::from_iter(self.root.inbox.waiting().filter(is_queued).map(|(_, task)| one_line(&task.text, 40)));
        if !queued.is_empty() && !ending.is_completed() {
            let tasks = tr!("n-queued-tasks", count = queued.len());
            notes.push(tr!("tasks-not-begun-labels", tasks, labels = one_line(&queued.join(", "), 120)));
        }
        notes
    }

    /// The kind and the cause of [`Self::task_result`], in a run that is loaded.
    pub fn task_verdict(&self, stop: Option<String>, now: Millis) -> Option<(ResultKind, String)> {
        Some(self.tasks.current.verdict(&self.end_at_rest(stop, true, now)?))
    }

    fn end_at_rest(&self, stop: Option<String>, is_loaded: bool, now: Millis) -> Option<End> {
        let awaits_round = self.work.is_goal_armed && now - self.work.alive_at < BETWEEN_ROUNDS && stop.is_none();
        if is_loaded && (self.is_running() || awaits_round) {
            return None;
        }
        if self.is_running() {
            let ending = Ending::new("interrupted", "");
            return Some(End { ending, stop: None, has_crashed: true, goal: None, dead_child: None });
        }
        Some(End { stop, ..self.end_of_task()? })
    }

    pub(super) fn end_of_task(&self) -> Option<End> {
        let ending = self.root.last_ending.clone()?;
        let has_crashed = |agent: &Agent| {
            agent.ended_at >= self.root.ended_at
                && agent.last_ending.as_ref().is_some_and(|end| end.kind == "interrupted")
        };
        Some(End {
            stop: None,
            has_crashed: ending.is_crash() || self.children.values().any(has_crashed),
            goal: self.goal_of(&self.tasks.current).cloned(),
            dead_child: self.dead_child().map(|(child, ending)| (child.name(), ending.clone())),
            ending,
        })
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
        ("aborted", "user") => tr("it-was-cancelled").into(),
        ("blocked", _) => tr("plugin-of-harness-refused-its-next-step").into(),
        _ => ending.words(),
    }
}

fn blocked_words(goal: &Goal) -> String {
    match &goal.blocked_reason.message {
        _ if goal.is_out_of_rounds() => tr!("its-goal-used-all-rounds", rounds = goal.max_goal_rounds),
        message if message.is_empty() => tr("its-goal-is-blocked").into(),
        message => message.clone(),
    }
}

fn unanswered_words(Unanswered { subject, kind, .. }: &Unanswered) -> String {
    match kind {
        AskKind::PlanReview => tr!("nobody-approved-its-plan-in-time", subject),
        AskKind::Approval => tr!("nobody-approved-call-in-time-subject", subject),
        AskKind::Question => tr!("nobody-answered-its-question-in-time", subject),
    }
}

/// It quotes the newest, and is short enough to leave room for the agent's own words in a wake-up.
fn check_words(failed: &[FailedCheck]) -> Option<String> {
    let (newest, others) = failed.split_last()?;
    let (command, said) = (one_line(&newest.command, 50), one_line(&newest.said, 50));
    Some(match others.len() {
        0 => tr!("check-failed-and-never-passed", command, said),
        more => tr!("count-checks-failed-and-never-passed", count = more + 1, command, said),
    })
}
