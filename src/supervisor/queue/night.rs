//! The one wake-up that sums up a night, when the queue has nothing more that could start without a person.

use std::collections::{BTreeMap, BTreeSet};

use super::progress::Progress;
use super::waiting::Wait;
use super::{Stage, Task, ids_in_order};
use crate::domain::SessionId;
use crate::domain::money::Cost;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::domain::wakeup::{Announcement, Kind, Mark, Urgency, Wakeup, hashed};
use crate::protocol::view::{Condition, RunView};
use crate::supervisor::Supervisor;
use crate::supervisor::wakeups::Origin;
use crate::words::{Language, speaking, tr};

/// The ending of a single task has a wake-up of its own.
const LEAST_TASKS: usize = 2;
const TASKS_NAMED: usize = 20;

impl Supervisor {
    pub(super) fn sum_up_nights(&mut self) {
        let unsummed = self.queue.active().filter(|task| !task.is_summed);
        for address in BTreeSet::from_iter(unsummed.map(|task| task.location.address.clone())) {
            let there = || self.queue.active().filter(|task| task.location.address == address);
            if there().any(|task| self.goes_on_by_itself(task)) {
                continue;
            }
            let news = ids_in_order(there().filter(|task| !task.is_summed));
            if news.len() >= LEAST_TASKS && news.iter().any(|id| self.queue.tasks[id].stage != Stage::Waiting) {
                let night = ids_in_order(there().filter(|task| !task.is_summed || !task.was_counted));
                let tasks = Vec::from_iter(night.iter().map(|id| &self.queue.tasks[id]));
                let announcement = speaking(self.language_of_task(tasks[0]), || self.night_in_words(&tasks));
                self.announce_for_task(&night[0], announcement);
                night.iter().for_each(|id| self.change_task(id, |task| task.was_counted = true));
            }
            news.iter().for_each(|id| self.change_task(id, |task| task.is_summed = true));
        }
    }

    /// Whether the task needs no person. A question counts as work, since it has its own wake-up and mostly times out.
    fn goes_on_by_itself(&self, task: &Task) -> bool {
        let needs_person = |(waiter, root): (&Task, &SessionId)| {
            let is_held = self.harness_of(waiter).is_some_and(|harness| self.progress(harness, root) == Progress::Held);
            let is_out_of_money =
                self.queue.tasks.get(root).is_some_and(|it| it.stage == Stage::Waiting && it.wait == Wait::Budget);
            is_held || is_out_of_money || self.has_predecessor_failed(waiter, root)
        };
        match task.stage {
            Stage::Waiting => task.wait != Wait::Budget && !self.awaited_runs(task).any(needs_person),
            Stage::Starting | Stage::Begun => self.progress_of_task(task) != Progress::Held,
            // Its cost is not known before it is read.
            Stage::Ended(_) => {
                !task.is_summed && self.harness_of(task).is_some_and(|it| !it.is_down() && !self.has_read_runs(it))
            }
            Stage::Withdrawn | Stage::Refused(_) => false,
        }
    }

    fn night_in_words(&self, tasks: &[&Task]) -> Announcement {
        let view = |task: &&Task| self.run_view(self.harness_of(task)?, &task.launch.id, true);
        let views = Vec::from_iter(tasks.iter().map(view));
        let label = |task: &Task, view: &Option<RunView>| match (&task.stage, view) {
            (Stage::Waiting | Stage::Refused(_), _) => (Condition::Idle, tr("never-started")),
            (_, Some(view)) if view.state.is_some() => (view.condition, view.label()),
            (Stage::Ended(Some(kind)), _) => (Condition::of_result(*kind), kind.name()),
            _ => (Condition::Idle, tr("not-read")),
        };
        let mut rows = Vec::from_iter(tasks.iter().zip(&views).map(|(task, view)| (label(task, view), task, view)));
        rows.sort_by_key(|(label, ..)| *label);
        let mut counts = BTreeMap::<_, usize>::new();
        rows.iter().for_each(|(label, ..)| *counts.entry(label).or_default() += 1);
        let counts = Vec::from_iter(counts.iter().map(|((_, label), count)| format!("{count} {label}"))).join(" · ");

        let states = Vec::from_iter(views.iter().filter_map(|view| view.as_ref()?.state.as_ref()));
        let is_whole = states.len() == views.len() && states.iter().all(|state| state.is_whole);
        let currency = states.first().map(|state| state.currency).unwrap_or_default();
        let cost = states.iter().map(|state| state.total.cost).sum::<Cost>().show_part(currency, is_whole);
        let text = tr!("wakeup-night", count = tasks.len(), counts, cost);
        let lines = rows.iter().take(TASKS_NAMED).map(|((_, label), task, view)| {
            let reason = one_line(view.as_ref().map_or("", RunView::reason), 120);
            format!("\n{} – {label}: {reason}", one_line(&task.heading, 40))
        });
        let subject = Vec::from_iter(tasks.iter().map(|task| (&task.launch.id, task.since)));
        let mark = Mark::Once(hashed(&format!("{subject:?}")));
        let mut announcement = Announcement::new(Wakeup::new(Kind::Queue, self.now, None, &text), mark, &text);
        announcement.sheet.full = masked(&(text + &String::from_iter(lines))).into();
        // Whatever needs a person has had its own wake-up already.
        announcement.sheet.urgency = Urgency::Quiet;
        announcement
    }

    pub(super) fn language_of_task(&self, task: &Task) -> Language {
        self.settings.get(&task.files).map(|setup| setup.notify.language).unwrap_or_default()
    }

    pub(super) fn announce_for_task(&mut self, id: &SessionId, mut announcement: Announcement) {
        let Task { location, files, harness, .. } = self.queue.tasks[id].clone();
        Origin::new(&location.address, location.name.as_ref(), &self.machine.name).mark(&mut announcement.wakeup);
        self.announce(&files, announcement, |_, other| Some(other.id) == harness);
    }
}
