//! What an operator is told of a task that has not begun.

use super::progress::Progress;
use super::waiting::Wait;
use super::{Stage, Task, ids_in_order};
use crate::domain::queue::{MOST_WAITING, Unstarted, UnstartedState};
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::text::{one_line, span};
use crate::domain::{Listing, MINUTE, Millis, SessionId};
use crate::protocol::Files;
use crate::protocol::queue::TaskStage;
use crate::protocol::view::{Condition, RunState, RunView};
use crate::supervisor::Supervisor;
use crate::supervisor::harness::Harness;
use crate::supervisor::state::title_of;
use crate::words::tr;

impl Task {
    /// Of a task that will not start.
    pub(super) fn result(&self) -> Option<RunResult> {
        let result = match &self.stage {
            Stage::Withdrawn => RunResult::bare(ResultKind::Stopped, tr("task-was-withdrawn").into()),
            Stage::Refused(why) => RunResult::bare(ResultKind::Failed, tr!("task-was-not-started", why)),
            _ => return None,
        };
        Some(RunResult { task: self.heading.clone(), ..result })
    }

    /// Like `01:30, in 2h 10m`.
    fn moment(&self, time: Millis, now: Millis) -> String {
        let zone = jiff::tz::Offset::from_seconds(self.utc_offset).unwrap_or(jiff::tz::Offset::UTC);
        // The span came over a link, so it ends a little after the minute that the operator named.
        let clock = jiff::Timestamp::from_millisecond(time + 999).map(|time| zone.to_datetime(time).strftime("%H:%M"));
        let left = if time - now > MINUTE { (time - now + MINUTE / 2) / MINUTE * MINUTE } else { time - now + 999 };
        tr!("time-and-span", time = clock.map(|clock| clock.to_string()).unwrap_or_default(), span = span(left))
    }
}

impl Supervisor {
    fn shows_task(harness: &Harness, task: &Task) -> bool {
        // A client that finds no harness looks at its home.
        let is_look_at_home = harness.is_headless() && harness.files.dsh_home == task.files.dsh_home;
        !task.has_begun()
            && (task.is_at(harness) || is_look_at_home || (task.home.is_some() && task.home == harness.home))
    }

    pub(in crate::supervisor) fn has_unbegun_task(&self, harness: &Harness, root: &SessionId) -> bool {
        self.queue.tasks.get(root).is_some_and(|task| Self::shows_task(harness, task))
    }

    pub(in crate::supervisor) fn unbegun_tasks<'a>(
        &'a self,
        harness: &'a Harness,
    ) -> impl Iterator<Item = &'a SessionId> {
        self.queue.tasks.iter().filter(|(_, task)| Self::shows_task(harness, task)).map(|(id, _)| id)
    }

    pub(in crate::supervisor) fn task_stage(&self, root: &SessionId) -> Option<TaskStage> {
        let task = self.queue.tasks.get(root)?;
        Some(match task.stage {
            Stage::Ended(_) => TaskStage::Over,
            Stage::Begun => TaskStage::AtWork,
            _ if self.has_turn(root) => TaskStage::AtWork,
            Stage::Withdrawn | Stage::Refused(_) => TaskStage::NotStarted,
            Stage::Waiting if self.awaited_runs(task).any(|(task, root)| self.has_predecessor_failed(task, root)) => {
                TaskStage::Stuck
            }
            _ if matches!(task.wait, Wait::Turn | Wait::Reading) => TaskStage::Starts,
            _ => TaskStage::Waits,
        })
    }

    /// The run that the task waits for, the one that this waits for in turn, and so on. Each comes with its waiter.
    pub(super) fn awaited_runs<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = (&'a Task, &'a SessionId)> {
        let awaited = |task: &'a Task| match &task.wait {
            Wait::After(root) | Wait::Folder(root) if task.stage == Stage::Waiting => Some((task, root)),
            _ => None,
        };
        std::iter::successors(awaited(task), move |(_, root)| awaited(self.queue.tasks.get(*root)?)).take(MOST_WAITING)
    }

    /// Whether `task` comes after `root`, and that has ended otherwise than done.
    pub(super) fn has_predecessor_failed(&self, task: &Task, root: &SessionId) -> bool {
        matches!(task.wait, Wait::After(_))
            && self.outcome_of(task, root).is_some_and(|kind| kind != Some(ResultKind::Done))
    }

    /// `None` for a task that was withdrawn, unless it `is_named`.
    pub(in crate::supervisor) fn view_of_task(
        &self,
        viewer: &Harness,
        root: &SessionId,
        is_named: bool,
    ) -> Option<RunView> {
        let task = self.queue.tasks.get(root).filter(|task| is_named || task.stage != Stage::Withdrawn)?;
        let (title, cwd, result) = (task.heading.clone(), task.launch.cwd.clone(), task.result());
        let state = RunState {
            title: title.clone(),
            is_whole: true,
            is_current: true,
            alive_at: task.since + viewer.ahead,
            reason: self.reason_of(task),
            releasable: self.gate_to_release(task),
            currency: self.setup(viewer).rules.prices.currency,
            ..RunState::default()
        };
        Some(RunView {
            listing: Listing { id: root.clone(), title, cwd, prompted_at: state.alive_at, ..Listing::default() },
            condition: result
                .as_ref()
                .map_or(Condition::Queued(task.serial), |result| Condition::of_result(result.kind)),
            protection: self.protection(viewer, root, None),
            state: Some(Box::new(RunState { result, ..state })),
            task: self.task_stage(root),
            ..RunView::default()
        })
    }

    /// Those of the home that `files` name, in the order of the queue.
    pub(in crate::supervisor) fn unstarted_tasks(&self, files: &Files) -> Vec<Unstarted> {
        let is_meant = |task: &&Task| !task.has_begun() && task.files.dsh_home == files.dsh_home;
        let ids = ids_in_order(self.queue.tasks.values().filter(is_meant)).into_iter().filter(|id| !self.has_turn(id));
        let unstarted = |id: SessionId| {
            let task = &self.queue.tasks[&id];
            let state = match task.stage {
                Stage::Withdrawn => UnstartedState::Withdrawn,
                Stage::Refused(_) => UnstartedState::Failed,
                _ => UnstartedState::Queued,
            };
            let (title, cwd, reason) = (task.heading.clone(), task.launch.cwd.clone(), self.reason_of(task));
            Unstarted { id, title, cwd, state, reason, since: task.since, harness: None }
        };
        ids.map(unstarted).collect()
    }

    pub(super) fn reason_of(&self, task: &Task) -> String {
        task.result().map_or_else(|| self.wait_words(task, &task.wait), |result| result.reason)
    }

    pub(super) fn name_of_run(&self, harness: &Harness, root: &SessionId) -> String {
        let listing = harness.sessions.get(root).cloned().unwrap_or_default();
        let title = (self.queue.tasks.get(root).map(|task| task.heading.clone()))
            .or_else(|| Some(title_of(self.runs.get(root)?.run.engine.session(), &listing)));
        let title = one_line(&title.unwrap_or(listing.title), 40);
        if title.is_empty() { root.short() } else { format!("\"{title}\" ({})", root.short()) }
    }

    pub(super) fn wait_words(&self, task: &Task, wait: &Wait) -> String {
        let harness = self.harness_of(task);
        let name = |root: &SessionId| harness.map_or_else(|| root.short(), |harness| self.name_of_run(harness, root));
        let with_state = |words: String, root: &SessionId| {
            let stage = self.queue.tasks.get(root).map(|other| &other.stage);
            let state = match (harness.map(|harness| self.progress(harness, root)), self.outcome_of(task, root)) {
                _ if stage == Some(&Stage::Withdrawn) => tr("which-was-withdrawn").into(),
                _ if matches!(stage, Some(Stage::Refused(_))) => tr("which-was-not-started").into(),
                _ if self.awaits_job(root) => tr("whose-job-still-runs").into(),
                (Some(Progress::Held), _) => tr("which-is-held").into(),
                (Some(Progress::Waits), _) => tr("which-waits").into(),
                (_, Some(Some(kind))) if kind != ResultKind::Done => tr!("which-ended-as", kind = kind.name()),
                (_, Some(None)) => tr("which-has-no-result").into(),
                _ => String::new(),
            };
            words + &state
        };
        match wait {
            Wait::Reading | Wait::Turn => tr("waits-to-start").into(),
            Wait::Until(time) => tr!("waits-until", when = task.moment(*time, self.now)),
            Wait::OffPeak(time) => tr!("waits-for-off-peak", when = task.moment(*time, self.now)),
            Wait::After(root) => with_state(tr!("waits-after", run = name(root)), root),
            Wait::Harness if task.stage == Stage::Starting => tr("waits-since-start-is-cut-off").into(),
            Wait::Harness => tr("waits-for-harness").into(),
            Wait::Plugin => tr("waits-for-plugin").into(),
            Wait::Folder(root) => with_state(tr!("waits-for-folder", run = name(root)), root),
            Wait::Budget => tr("waits-for-budget").into(),
            Wait::Outage(root) => tr!("waits-for-provider", run = name(root)),
            Wait::Parallel(count) => tr!("waits-for-room", count),
        }
    }
}
