//! How a run stands as far as the queue is concerned, and keeping each task's stage up with its run.

use super::{Attempt, Stage, Task, ids_in_order};
use crate::domain::queue::Obstacle;
use crate::domain::result::ResultKind;
use crate::domain::{MINUTE, Millis, SECOND, SessionId};
use crate::guards::GateId;
use crate::supervisor::Supervisor;
use crate::supervisor::harness::Harness;
use crate::supervisor::runs::is_open;
use crate::supervisor::wakeups::{CHANGES_PATIENCE, has_rested};

/// A harness that has taken a task begins its turn at once.
const FIRST_TURN_WITHIN: Millis = 30 * SECOND;
/// A job that outlasts its run's turn for so long is taken for a server, which would keep the queue waiting all night.
const JOBS_AWAITED_FOR: Millis = 30 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Progress {
    /// It is not read, or its harness can't be seen.
    Unknown,
    Works,
    /// For a person's answer.
    Waits,
    Held,
    /// With its result, if it has had a turn and still exists.
    Rests(Option<ResultKind>),
}

impl Supervisor {
    pub(super) fn progress(&self, harness: &Harness, root: &SessionId) -> Progress {
        let Some((.., now)) = self.run_in_memory(root) else {
            let is_gone = harness.is_linked() && !harness.sessions.has(root) && !self.arriving.contains_key(root);
            return match self.summary(harness, root) {
                Some(summary) => Progress::Rests(summary.condition.result_kind()),
                None if is_gone && self.has_read_runs(harness) => Progress::Rests(None),
                None => Progress::Unknown,
            };
        };
        let Some(engine) = self.seen_engine(root) else { return Progress::Unknown };
        // The run's end has been announced by then.
        let has_rested = has_rested(engine, now) && !self.awaits_changes(root, CHANGES_PATIENCE);
        if !is_open(engine, now) || self.was_ended_by_hold(root, engine) {
            if has_rested { Progress::Rests(engine.result_kind(now)) } else { Progress::Works }
        } else if engine.hold().is_some_and(|hold| hold.finding.gate() != GateId::Operator) {
            Progress::Held
        } else if engine.waiting().is_empty() {
            Progress::Works
        } else {
            Progress::Waits
        }
    }

    /// Whether the run rests with a background job, whose end will give it another turn.
    pub(super) fn awaits_job(&self, root: &SessionId) -> bool {
        self.seen_engine(root).zip(self.run_in_memory(root)).is_some_and(|(engine, (_, harness, now))| {
            let is_loaded = harness.sessions.get(root).is_some_and(|listing| listing.loaded);
            let has_job = is_loaded && engine.hold().is_none() && !engine.jobs_left().is_empty();
            has_job && !is_open(engine, now) && now - engine.session().ended_at() < JOBS_AWAITED_FOR
        })
    }

    pub(super) fn progress_of_task(&self, task: &Task) -> Progress {
        self.harness_of(task).map_or(Progress::Unknown, |harness| self.progress(harness, &task.launch.id))
    }

    /// Whether the run has begun a turn, as far as is known.
    pub(super) fn has_turn(&self, root: &SessionId) -> bool {
        self.runs.get(root).is_some_and(|supervised| supervised.run.engine.session().root.turn > 0)
    }

    /// The harness writes its log before it asks a model, so no crash undoes a turn that has come this far.
    fn has_lasting_turn(&self, root: &SessionId) -> bool {
        let agent = self.runs.get(root).map(|supervised| &supervised.run.engine.session().root);
        agent.is_some_and(|agent| agent.last_step.is_some() || agent.last_ending.is_some())
    }

    pub(super) fn follow_tasks(&mut self) {
        // A task that has ended can go on, but only while its run is in memory.
        let ended = self.runs.keys().filter_map(|root| self.queue.tasks.get(root)).filter(|task| !task.is_open());
        for id in ids_in_order(self.queue.active().filter(|task| task.is_open()).chain(ended)) {
            let task = &self.queue.tasks[&id];
            let of_interest = task.after.iter().filter(|_| task.stage == Stage::Waiting);
            let of_interest = Vec::from_iter(of_interest.chain(task.is_at_work().then_some(&id)).cloned());
            let (harness, stage) = (self.harness_of(task).map(|harness| harness.id), self.next_stage(task));
            harness.into_iter().for_each(|harness| of_interest.iter().for_each(|root| self.attach(harness, root)));
            match stage {
                Some(Stage::Refused(obstacle)) => self.refuse_task(&id, obstacle),
                Some(stage) => self.set_stage(&id, stage),
                None => {}
            }
        }
    }

    fn next_stage(&self, task: &Task) -> Option<Stage> {
        let id = &task.launch.id;
        let harness = self.run_in_memory(id).map(|(_, harness, _)| harness).or(self.harness_of(task))?;
        match (&task.stage, self.progress(harness, id), task.attempt) {
            (_, _, Attempt::UnderWay) => None,
            (Stage::Begun, Progress::Rests(kind), _) => Some(Stage::Ended(kind)),
            (Stage::Ended(_), Progress::Works | Progress::Waits | Progress::Held, _) => {
                self.seen_engine(id).is_some_and(|engine| engine.session().is_running()).then_some(Stage::Begun)
            }
            (Stage::Ended(known), Progress::Rests(kind), _) if *known != kind => Some(Stage::Ended(kind)),
            (Stage::Begun | Stage::Ended(_), ..) => None,
            _ if self.has_lasting_turn(id) => Some(Stage::Begun),
            (Stage::Starting, Progress::Rests(None), Attempt::Accepted(at)) if self.now - at > FIRST_TURN_WITHIN => {
                Some(Stage::Refused(Obstacle::NoTurn))
            }
            _ => None,
        }
    }
}
