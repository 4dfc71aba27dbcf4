//! The one place that decides whether a task may start now, and else what it waits for.

use super::intake::names_check;
use super::progress::Progress;
use super::{Due, Stage, Task};
use crate::domain::changes::is_shared;
use crate::domain::result::ResultKind;
use crate::domain::{Millis, SessionId};
use crate::guards::settings::reached;
use crate::protocol::view::Plugin;
use crate::supervisor::Supervisor;
use crate::supervisor::harness::Harness;
use crate::supervisor::runs::is_open;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Wait {
    /// The daemon is still finding out what works in the harness.
    #[default]
    Reading,
    Until(Millis),
    OffPeak(Millis),
    /// For this run to be done.
    After(SessionId),
    Harness,
    Plugin,
    /// This run has its folder, or comes before it there.
    Folder(SessionId),
    Budget,
    /// This run waits for the same provider.
    Outage(SessionId),
    /// So many tasks work, which is the limit.
    Parallel(usize),
    /// Another task is being started.
    Turn,
}

impl Wait {
    /// Whether the task's own terms are met, so that it keeps its place in its folder.
    pub fn is_due(&self) -> bool {
        !matches!(self, Self::Until(_) | Self::OffPeak(_) | Self::After(_))
    }
}

impl Supervisor {
    /// `None` where the task may start. `ahead` are the due tasks before it in the queue.
    pub(super) fn wait_of(&self, task: &Task, ahead: &[SessionId]) -> Option<Wait> {
        let harness = self.harness_of(task);
        let after = task.after.clone().filter(|root| self.outcome_of(task, root) != Some(Some(ResultKind::Done)));
        if !task.is_released
            && let Some(wait) = after.map(Wait::After).or_else(|| self.time_wait(task))
        {
            return Some(wait);
        }
        let Some(harness) = harness else { return Some(Wait::Harness) };
        let by_others = || if task.is_released { None } else { self.wait_for_others(task, harness, ahead) };
        self.wait_for_harness(task, harness).or_else(by_others).or_else(|| self.wait_for_turn(task))
    }

    pub(super) fn time_wait(&self, task: &Task) -> Option<Wait> {
        match task.at? {
            Due::At(time) => (self.now < time).then_some(Wait::Until(time)),
            Due::OffPeak => {
                let begins = self.settings.get(&task.files)?.rules.prices.next_off_peak(self.now);
                (self.now < begins).then_some(Wait::OffPeak(begins))
            }
        }
    }

    /// How a run has ended that `task` comes after. `None` while it has not, or that is not known.
    pub(super) fn outcome_of(&self, task: &Task, root: &SessionId) -> Option<Option<ResultKind>> {
        let harness = self.harness_of(task);
        let progress = harness.map_or(Progress::Unknown, |harness| self.progress(harness, root));
        // Another harness of the same home may keep the run in memory for good, and then its task's last stage must do.
        let can_be_read = harness.is_some_and(|it| it.is_linked() && !it.is_locked_out_of(root));
        match (self.queue.tasks.get(root).map(|other| &other.stage), progress) {
            (Some(Stage::Waiting | Stage::Starting), _) => None,
            (Some(Stage::Withdrawn | Stage::Refused(_)), _) => Some(None),
            (_, Progress::Rests(kind)) => (!self.awaits_job(root)).then_some(kind),
            (Some(Stage::Ended(kind)), Progress::Unknown) if !can_be_read => Some(*kind),
            _ => None,
        }
    }

    pub(super) fn wait_for_harness(&self, task: &Task, harness: &Harness) -> Option<Wait> {
        match harness.plugin {
            _ if harness.is_down() => Some(Wait::Harness),
            _ if !harness.is_linked() => Some(Wait::Reading),
            Plugin::Unknown => Some(Wait::Reading),
            Plugin::Connected => None,
            _ if harness.plugin.guards() || names_check(&task.settings) => Some(Wait::Plugin),
            _ if harness.may_be_in_upgrade(self.now) && harness.plugged.is_some() => Some(Wait::Plugin),
            _ => None,
        }
    }

    fn wait_for_others(&self, task: &Task, harness: &Harness, ahead: &[SessionId]) -> Option<Wait> {
        let policy = self.setup(harness).rules.policy();
        let works = |other: &&Task| {
            let is_here = self.harness_of(other).is_some_and(|its| its.shares_home_with(harness));
            is_here && !matches!(self.progress_of_task(other), Progress::Held | Progress::Waits)
        };
        let working = self.queue.at_work().filter(works).count();
        let is_in_outage = |root: &&SessionId| {
            self.seen_engine(root).zip(self.run_in_memory(root)).is_some_and(|(engine, (.., now))| {
                engine.is_in_outage(now) && engine.session().root.route.provider == task.route.provider
            })
        };
        (self.user_of_folder(&task.launch.cwd, ahead).map(Wait::Folder))
            .or(self.is_day_spent(harness).then_some(Wait::Budget))
            .or_else(|| self.runs.keys().find(is_in_outage).cloned().map(Wait::Outage))
            .or(reached(working as u64, policy.settings.tasks.parallel).then_some(Wait::Parallel(working)))
            .or_else(|| (!self.has_read_runs(harness)).then_some(Wait::Reading))
    }

    pub(super) fn is_day_spent(&self, harness: &Harness) -> bool {
        let rules = &self.setup(harness).rules;
        harness.day.is_over(rules.daily_budget()) && rules.policy().limits_all_runs()
    }

    /// The run that works, waits or is held in `folder`, or above or below it. Else the task that is next there.
    fn user_of_folder(&self, folder: &str, ahead: &[SessionId]) -> Option<SessionId> {
        let is_near = |task: &&Task| is_shared(&task.launch.cwd, folder);
        let has_place = |task: &&Task| self.harness_of(task).is_some_and(Harness::is_seen);
        let of_queue = self.queue.at_work().filter(has_place).find(is_near).map(|task| &task.launch.id);
        let keeps = |root: &&SessionId| {
            let Some((supervised, harness, now)) = self.run_in_memory(root) else { return false };
            let is_busy = match self.progress(harness, root) {
                Progress::Unknown => harness.is_seen() && is_open(&supervised.run.engine, now),
                Progress::Rests(_) => self.awaits_job(root),
                _ => self.has_turn(root),
            };
            is_busy && self.folders_of(root, root).iter().any(|its| is_shared(its, folder))
        };
        let next = || ahead.iter().filter_map(|id| self.queue.tasks.get(id)).rfind(is_near).map(|task| &task.launch.id);
        of_queue.or_else(|| self.runs.keys().find(keeps)).or_else(next).cloned()
    }

    /// Selecting a task's model changes the harness's default for a moment. A run that has not made its first request
    /// would take that model, and another start would take it for the user's default.
    fn wait_for_turn(&self, task: &Task) -> Option<Wait> {
        let is_in_the_way = |other: &Task| {
            let is_routed =
                self.runs.get(&other.launch.id).is_some_and(|it| !it.run.engine.session().root.route.model.is_empty());
            let is_open_to_it =
                task.launch.model.is_some() && !is_routed && self.progress_of_task(other) != Progress::Held;
            let may_have_changed_it =
                other.launch.model.is_some() && !matches!(other.attempt, super::Attempt::Accepted(_));
            other.stage == Stage::Starting && other.harness == task.harness && (is_open_to_it || may_have_changed_it)
        };
        self.queue.at_work().any(is_in_the_way).then_some(Wait::Turn)
    }
}
