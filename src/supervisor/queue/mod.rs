//! The queue of tasks: what is stored of each, and which harness it belongs to.
//!
//! A task is stored before its client is answered, with the id that its session will have. Starting it first looks whether
//! that session has begun, so it can be tried again after any crash, and begins once.

mod intake;
mod night;
mod progress;
mod starting;
mod views;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::intake::Intake;
pub(super) use self::starting::TaskOrder;
use self::waiting::Wait;
use super::Supervisor;
use super::harness::Harness;
use super::messages::{ConnectionId, HarnessId};
use crate::domain::queue::{Launch, Obstacle};
use crate::domain::record::{Row, Table};
use crate::domain::result::ResultKind;
use crate::domain::usage::Route;
use crate::domain::{DAY, Millis, SessionId};
use crate::protocol::{Files, Location};

/// A run keeps its own settings for this long after its last work.
const KEPT_FOR: Millis = 365 * DAY;
/// Only a report tells of a withdrawn task, so it is forgotten sooner.
const WITHDRAWN_KEPT_FOR: Millis = 7 * DAY;

#[derive(Debug, Default)]
pub(super) struct Queue {
    tasks: BTreeMap<SessionId, Task>,
    /// The tasks that are open, or that no night's summary has told of. Others stay for a year, so sweeps walk only these.
    active: BTreeSet<SessionId>,
    /// The tasks that are starting or have begun.
    at_work: BTreeSet<SessionId>,
    last_serial: u64,
    /// By client: its order, while the harness is asked what it offers.
    intakes: BTreeMap<ConnectionId, Intake>,
    /// Something has happened that should not wait for the next sweep.
    pub has_news: bool,
}

/// A task is stored, so fields may only be added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Task {
    launch: Launch,
    /// Its title, or the start of its text.
    heading: String,
    /// Its model, or the harness's default when it was queued.
    route: Route,
    settings: Map<String, Value>,
    after: Option<SessionId>,
    at: Option<Due>,
    utc_offset: i32,
    location: Location,
    pub files: Files,
    /// Any harness of this home may start it, since one can come back on another port.
    home: Option<u64>,
    /// Its place in the queue.
    serial: u64,
    stage: Stage,
    /// When its stage began, on this machine's clock.
    since: Millis,
    /// The operator wants it started now, whatever it would wait for.
    is_released: bool,
    /// The wake-up at the end of a night has told of it, or has no need to.
    is_summed: bool,
    /// Such a wake-up has counted it, so later nights leave it out while it only waits.
    was_counted: bool,
    #[serde(skip)]
    wait: Wait,
    #[serde(skip)]
    attempt: Attempt,
    #[serde(skip)]
    harness: Option<HarnessId>,
    /// Since when it has been due while it could not be started, and whether that has been announced.
    #[serde(skip)]
    missed: Option<(Millis, bool)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Due {
    At(Millis),
    OffPeak,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stage {
    #[default]
    Waiting,
    /// It lasts until the run has logged what no crash can take back.
    Starting,
    Begun,
    /// With its result, unless its session is gone.
    Ended(Option<ResultKind>),
    Withdrawn,
    Refused(Obstacle),
}

/// This daemon's last try to start a task. The times are on this machine's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Attempt {
    #[default]
    None,
    UnderWay,
    Interrupted(Millis),
    Accepted(Millis),
}

impl Task {
    /// It has yet to start, or it works.
    fn is_open(&self) -> bool {
        matches!(self.stage, Stage::Waiting | Stage::Starting | Stage::Begun)
    }

    fn is_at_work(&self) -> bool {
        matches!(self.stage, Stage::Starting | Stage::Begun)
    }

    fn has_begun(&self) -> bool {
        matches!(self.stage, Stage::Begun | Stage::Ended(_))
    }

    fn is_at(&self, harness: &Harness) -> bool {
        let has_other_home = self.home.zip(harness.home).is_some_and(|(own, its)| own != its);
        harness.address() == self.location.address && !has_other_home
    }
}

impl Queue {
    pub fn own_settings(&self, root: &SessionId) -> Option<&Map<String, Value>> {
        self.tasks.get(root).map(|task| &task.settings).filter(|settings| !settings.is_empty())
    }

    /// Whether the queue has started the run, and answers for it until it rests.
    pub fn has_at_work(&self, root: &SessionId) -> bool {
        self.tasks.get(root).is_some_and(Task::is_at_work)
    }

    /// Whether the queue needs to know how the run stands.
    pub fn follows(&self, root: &SessionId) -> bool {
        let awaits = |task: &Task| task.stage == Stage::Waiting && task.after.as_ref() == Some(root);
        self.has_at_work(root) || self.active().any(awaits)
    }

    pub fn needs(&self, harness: &Harness) -> bool {
        self.active().any(|task| harness.address() == task.location.address)
    }

    pub fn clock_was_set(&mut self, by: Millis) {
        for task in self.tasks.values_mut() {
            task.missed.iter_mut().for_each(|(since, _)| *since += by);
            if let Attempt::Interrupted(time) | Attempt::Accepted(time) = &mut task.attempt {
                *time += by;
            }
        }
    }

    fn active(&self) -> impl Iterator<Item = &Task> {
        self.active.iter().filter_map(|id| self.tasks.get(id))
    }

    fn at_work(&self) -> impl Iterator<Item = &Task> {
        self.at_work.iter().filter_map(|id| self.tasks.get(id))
    }

    /// Call it after each change to a task.
    fn index(&mut self, id: &SessionId) {
        let task = self.tasks.get(id);
        self.last_serial = self.last_serial.max(task.map_or(0, |task| task.serial));
        let is_active = task.is_some_and(|task| task.is_open() || !task.is_summed);
        for (ids, belongs) in [(&mut self.active, is_active), (&mut self.at_work, task.is_some_and(Task::is_at_work))] {
            _ = if belongs { ids.insert(id.clone()) } else { ids.remove(id) };
        }
    }
}

/// The ids of `tasks`, in the order of the queue.
fn ids_in_order<'a>(tasks: impl Iterator<Item = &'a Task>) -> Vec<SessionId> {
    let mut tasks = Vec::from_iter(tasks);
    tasks.sort_by_key(|task| task.serial);
    tasks.into_iter().map(|task| task.launch.id.clone()).collect()
}

impl Supervisor {
    pub(super) fn load_task_row(&mut self, row: &Row) {
        if let Some(task) = self.records.parse::<Task>(row) {
            let id = SessionId::from(row.key.as_str());
            self.queue.tasks.entry(id.clone()).or_insert(task);
            self.queue.index(&id);
            self.queue.has_news = true;
        }
    }

    /// Call it after the runs have settled, so that a resume which one of them plans is known.
    pub(super) fn work_on_tasks(&mut self, is_sweep: bool) {
        if (std::mem::take(&mut self.queue.has_news) || is_sweep) && !self.queue.tasks.is_empty() && !self.is_stopping {
            ids_in_order(self.queue.active()).iter().for_each(|id| self.find_harness(id));
            self.follow_tasks();
            self.start_due_tasks();
            self.sum_up_nights();
        }
    }

    pub(super) fn forget_old_tasks(&mut self) {
        let kept_for = |task: &Task| if task.stage == Stage::Withdrawn { WITHDRAWN_KEPT_FOR } else { KEPT_FOR };
        let is_old = |task: &&Task| !task.is_open() && self.now - task.since > kept_for(task);
        for id in ids_in_order(self.queue.tasks.values().filter(is_old)) {
            self.queue.tasks.remove(&id);
            self.queue.index(&id);
            self.records.delete(Table::Tasks, &id);
            self.outdate_view(&id);
        }
    }

    fn harness_of(&self, task: &Task) -> Option<&Harness> {
        self.harnesses.get(&task.harness?)
    }

    /// A task stays with its address, unless that is silent and another harness of its home is there.
    fn find_harness(&mut self, id: &SessionId) {
        let task = &self.queue.tasks[id];
        let own = self.harnesses.values().find(|harness| task.is_at(harness));
        let is_successor =
            |it: &&Harness| !it.is_headless() && it.is_linked() && it.home.is_some() && it.home == task.home;
        let successor = || self.harnesses.values().find(is_successor).filter(|_| own.is_none_or(Harness::is_down));
        let found = own.filter(|own| own.is_seen()).or_else(successor).or(own);
        let place = found.and_then(|it| Some((it.location.clone()?, it.home.or(task.home))));
        let harness = match found {
            None if self.harness_at(&task.location.address).is_none() => {
                Some(self.add_harness(Some(task.location.clone()), task.files.clone()))
            }
            found => found.map(|harness| harness.id),
        };
        let Some(task) = self.queue.tasks.get_mut(id) else { return };
        task.harness = harness;
        if let Some(place) = place.filter(|(location, home)| (location, home) != (&task.location, &task.home)) {
            self.change_task(id, |task| (task.location, task.home) = place);
        }
    }

    fn change_task(&mut self, id: &SessionId, change: impl FnOnce(&mut Task)) {
        let Some(task) = self.queue.tasks.get_mut(id) else { return };
        change(task);
        self.records.save(Table::Tasks, id, task);
        self.queue.index(id);
        self.outdate_view(id);
    }

    fn set_stage(&mut self, id: &SessionId, stage: Stage) {
        let now = self.now;
        self.change_task(id, |task| {
            (task.stage, task.since, task.missed) = (stage, now, None);
            if task.has_begun() || task.stage == Stage::Withdrawn {
                task.launch.text = String::new();
            }
        });
        self.queue.has_news = true;
        self.note_urgent_news(id);
    }
}
