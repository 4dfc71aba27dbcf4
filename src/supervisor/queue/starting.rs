//! Starts the tasks that are due, tries again after an interruption, and takes the operator's orders about them.

use super::waiting::Wait;
use super::{Attempt, Stage, Task, ids_in_order};
use crate::domain::queue::{Launched, Obstacle};
use crate::domain::wakeup::{Announcement, Kind, Mark, Wakeup};
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::{GateId, Scope};
use crate::protocol::order::{Order, Outcome};
use crate::supervisor::Supervisor;
use crate::supervisor::messages::{HarnessId, Output};
use crate::words::{speaking, tr};

const RETRY_AFTER: Millis = SECOND;
/// A harness that restarts, or a plugin that is upgraded, is back sooner.
const AWAY_FROM: Millis = 5 * SECOND;

/// What becomes of an operator's order that names a task.
pub(in crate::supervisor) enum TaskOrder {
    /// The task has begun, or the run is none.
    ForTheRun,
    /// It is not known yet whether the task has begun.
    TooEarly,
    Done(Outcome),
}

impl Supervisor {
    pub(super) fn start_due_tasks(&mut self) {
        let mut ahead = Vec::new();
        for id in
            ids_in_order(self.queue.active().filter(|task| matches!(task.stage, Stage::Waiting | Stage::Starting)))
        {
            let task = &self.queue.tasks[&id];
            let wait = match (&task.stage, task.attempt) {
                (Stage::Waiting, _) => self.wait_of(task, &ahead),
                (_, Attempt::UnderWay | Attempt::Accepted(_)) => Some(Wait::Turn),
                (_, Attempt::Interrupted(at)) if (0..RETRY_AFTER).contains(&(self.now - at)) => Some(Wait::Harness),
                _ => self.harness_of(task).map_or(Some(Wait::Harness), |harness| self.wait_for_harness(task, harness)),
            };
            match wait {
                None => self.launch(&id),
                Some(wait) => {
                    ahead.extend((wait.is_due() && task.stage == Stage::Waiting).then(|| id.clone()));
                    self.note_wait(&id, wait);
                }
            }
        }
    }

    fn launch(&mut self, id: &SessionId) {
        if self.queue.tasks[id].stage == Stage::Waiting {
            self.change_task(id, |task| task.is_summed = false);
            self.set_stage(id, Stage::Starting);
        }
        let Some(task) = self.queue.tasks.get_mut(id) else { return };
        let Some(harness) = task.harness else { return };
        (task.attempt, task.wait) = (Attempt::UnderWay, Wait::Turn);
        let launch = task.launch.clone();
        self.save_records();
        self.output(Output::Launch(harness, launch.into()));
    }

    pub(in crate::supervisor) fn on_launched(&mut self, id: &SessionId, outcome: Launched) {
        let Some(task) = self.queue.tasks.get_mut(id).filter(|task| task.attempt == Attempt::UnderWay) else { return };
        (task.attempt, self.queue.has_news) = (Attempt::None, true);
        match outcome {
            Launched::Begun => (task.attempt, task.missed) = (Attempt::Accepted(self.now), None),
            Launched::Interrupted(_) => task.attempt = Attempt::Interrupted(self.now),
            Launched::KeepDefault(default) => {
                self.change_task(id, |task| task.launch.default_to_restore = Some(default))
            }
            Launched::Refused(obstacle) => self.refuse_task(id, obstacle),
        }
    }

    /// A harness that has restarted may have lost a task that it had only just taken.
    pub(in crate::supervisor) fn doubt_launches(&mut self, harness: HarnessId) {
        let of_harness = self.queue.tasks.values_mut().filter(|task| task.harness == Some(harness));
        of_harness
            .filter(|task| matches!(task.attempt, Attempt::Accepted(_)))
            .for_each(|task| task.attempt = Attempt::None);
    }

    pub(super) fn refuse_task(&mut self, id: &SessionId, obstacle: Obstacle) {
        self.change_task(id, |task| (task.attempt, task.is_released) = (Attempt::None, false));
        self.set_stage(id, Stage::Refused(obstacle.clone()));
        self.wake_for_task(id, Kind::Failed, || {
            (tr!("wakeup-task-not-started", why = obstacle), tr("wakeup-task-not-started-brief"))
        });
    }

    fn note_wait(&mut self, id: &SessionId, wait: Wait) {
        let Some(task) = self.queue.tasks.get_mut(id) else { return };
        task.missed.take_if(|_| (wait == Wait::Budget) != (task.wait == Wait::Budget));
        match wait {
            Wait::Harness | Wait::Plugin | Wait::Budget => _ = task.missed.get_or_insert((self.now, false)),
            // A harness that has only just come back may fail again.
            Wait::Reading | Wait::Turn => {}
            _ => task.missed = None,
        }
        let may_wake = matches!(wait, Wait::Harness | Wait::Plugin | Wait::Budget);
        let is_overdue =
            task.missed.take_if(|(since, is_told)| may_wake && !*is_told && self.now - *since >= AWAY_FROM);
        // Its words name other runs and spans of time, which change while it stays the same.
        task.wait = wait.clone();
        if let Some((since, _)) = is_overdue {
            task.missed = Some((since, true));
            self.wake_for_wait(id);
        }
        self.outdate_view(id);
    }

    /// One wake-up stands for all the tasks that a harness keeps waiting.
    fn wake_for_wait(&mut self, id: &SessionId) {
        let task = &self.queue.tasks[id];
        let is_told = |other: &Task| {
            let is_alike =
                other.location == task.location && (other.wait == Wait::Budget) == (task.wait == Wait::Budget);
            other.serial != task.serial && is_alike && matches!(other.missed, Some((_, true)))
        };
        let (kind, words): (_, fn() -> &'static str) = match (&task.wait, &task.stage) {
            _ if self.queue.active().any(is_told) => return,
            // A run that the budget holds has had its own wake-up.
            (Wait::Budget, _) if self.gate_to_release(task).is_none() => return,
            (Wait::Budget, _) => (Kind::Gate, || tr("wakeup-task-lacks-money")),
            (Wait::Plugin, _) => (Kind::Link, || tr("wakeup-task-lacks-plugin")),
            (_, Stage::Starting) => (Kind::Link, || tr("wakeup-task-start-is-cut-off")),
            _ => (Kind::Link, || tr("wakeup-task-lacks-harness")),
        };
        self.wake_for_task(id, kind, || (words().into(), words()));
    }

    /// The gate whose budget the task waits for, unless a held run is there to take the release of that gate.
    pub(super) fn gate_to_release(&self, task: &Task) -> Option<GateId> {
        let lacks_money = task.stage == Stage::Waiting && task.wait == Wait::Budget;
        if !lacks_money || self.runs_of(task.harness?).any(|(_, it)| it.run.engine.is_held_with_all_runs()) {
            return None;
        }
        GateId::limiting(Scope::AllRuns)
    }

    /// `words` gives the text, and one without the harness's own words.
    fn wake_for_task(&mut self, id: &SessionId, kind: Kind, words: impl FnOnce() -> (String, &'static str)) {
        let task = &self.queue.tasks[id];
        let (text, brief) = speaking(self.language_of_task(task), words);
        let mut wakeup = Wakeup::new(kind, self.now, Some(id.clone()), &text);
        (wakeup.title, wakeup.cwd) = (task.heading.clone(), Some(task.launch.cwd.clone()));
        wakeup.result = speaking(self.language_of_task(task), || task.result());
        let mark = Mark::Once(format!("{id} {kind:?} {}", task.since));
        self.announce_for_task(id, Announcement::new(wakeup, mark, brief));
    }

    pub(in crate::supervisor) fn order_for_task(&mut self, id: &SessionId, order: &Order) -> TaskOrder {
        let Some(task) = self.queue.tasks.get(id).filter(|task| !task.has_begun() && !self.has_turn(id)) else {
            return TaskOrder::ForTheRun;
        };
        let (title, is_seen) = (task.heading.clone(), self.harness_of(task).is_some_and(|harness| harness.is_linked()));
        TaskOrder::Done(match (order, &task.stage) {
            (_, Stage::Starting) if is_seen || task.attempt == Attempt::UnderWay => return TaskOrder::TooEarly,
            // Only a message can wake a session that has the task and began no turn.
            (Order::Say(_), Stage::Refused(Obstacle::NoTurn)) => return TaskOrder::ForTheRun,
            (_, Stage::Withdrawn) => Outcome::failed(&tr!("task-was-withdrawn-before", title)),
            (Order::Stop, _) => {
                self.change_task(id, |task| task.is_summed = true);
                self.set_stage(id, Stage::Withdrawn);
                Outcome::Confirmed(tr!("task-is-withdrawn", title))
            }
            (Order::Release(_, Some(amount)), _) => {
                let Some(gate) = self.gate_to_release(task) else {
                    return TaskOrder::Done(Outcome::failed(tr("task-has-not-begun")));
                };
                let currency = self.harness_of(task).map(|it| self.setup(it).rules.prices.currency).unwrap_or_default();
                task.harness.into_iter().for_each(|harness| self.allow_for_task(harness, id, *amount));
                self.queue.has_news = true;
                let (what, gate, grant) = (tr("all-runs"), gate.name(), amount.show(currency));
                Outcome::Confirmed(tr!("released-what-gate-for-grant-more", what, gate, grant))
            }
            (Order::Start, stage) => {
                let is_day_spent = self.harness_of(task).is_some_and(|harness| self.is_day_spent(harness));
                let stage = if *stage == Stage::Starting { Stage::Starting } else { Stage::Waiting };
                self.change_task(id, |task| task.is_released = true);
                self.set_stage(id, stage);
                Outcome::Confirmed(match (is_seen, is_day_spent) {
                    (true, false) => tr!("task-starts-now", title),
                    (true, true) => tr!("task-starts-without-money", title),
                    (false, _) => tr!("task-starts-later", title),
                })
            }
            _ => Outcome::failed(tr("task-has-not-begun")),
        })
    }
}
