//! What a list says of one run. The console's list, its away card and `dsh-watch list` print these same words.

use super::board::Board;
use super::ranking::Condition;
use crate::domain::result::RunResult;
use crate::domain::text::countdown;
use crate::domain::words::{retold, tr};
use crate::domain::{MINUTE, Millis, SessionId, workspace};
use crate::engine::Waiting;
use crate::guards::entry::{Action, Settled};
use crate::protocol::HeadlessRun;

/// An answer that is typed on a phone can be this late.
const MOMENTS: Millis = 2 * MINUTE;

impl Board {
    /// What a headless harness's judge says of a run that we don't follow.
    pub fn headless_run(&self, root: &SessionId) -> Option<&HeadlessRun> {
        self.headless.get(root).filter(|_| !self.runs.contains_key(root))
    }

    pub fn is_headless_at_work(&self, root: &SessionId) -> bool {
        self.headless.get(root).is_some_and(|run| run.result.is_none())
    }

    /// `None` while the run works, and for one that is not read.
    pub fn result(&self, root: &SessionId, now: Millis) -> Option<RunResult> {
        let Some(engine) = self.runs.get(root).map(|run| &run.engine) else {
            return self.headless.get(root)?.result.clone();
        };
        engine.result(self.is_loaded(root), now)
    }

    /// Whether the harness has the run in memory.
    pub(super) fn is_loaded(&self, root: &SessionId) -> bool {
        // The harness closes the open turns of a run that it has not loaded, so one that is open does run.
        let is_running = self.runs.get(root).is_some_and(|run| run.engine.session().is_running());
        is_running || self.listings.get(root).is_none_or(|listing| listing.loaded)
    }

    /// The condition, with its countdown if it has one.
    pub fn state_words(&self, root: &SessionId, condition: Condition, now: Millis) -> String {
        let end = self.runs.get(root).and_then(|run| match condition {
            Condition::Waiting => run.engine.soonest_deadline(now),
            Condition::Resuming => Some(run.engine.planned_resume(now)?.due),
            _ => None,
        });
        end.map_or_else(|| condition.name().into(), |end| format!("{} {}", condition.name(), countdown(end - now)))
    }

    /// Why the run is in its condition. It is empty for healthy work.
    pub fn reason(&self, root: &SessionId, condition: Condition, now: Millis) -> String {
        let engine = self.runs.get(root).map(|run| &run.engine);
        let reason = match (condition, engine) {
            (Condition::Held, Some(engine)) => engine.hold().map(|hold| hold.finding.words()),
            (Condition::Waiting, Some(engine)) => engine.waiting().first().map(|waiting| waiting.subject()),
            (Condition::Stalled, Some(engine)) => engine.stall_words(now),
            (Condition::Resuming, Some(engine)) => engine.planned_resume(now).map(|plan| retold(&plan.cause).into()),
            (Condition::Running, Some(engine)) => {
                let retry =
                    engine.session().agents().find_map(|agent| Some(retold(agent.retry.as_ref()?).into_owned()));
                retry.or_else(|| Some(engine.session().compaction_trouble()?.1))
            }
            (Condition::Running, None) => self.is_headless_at_work(root).then(|| tr("headless").into()),
            _ => self.result(root, now).map(|result| result.gist()),
        };
        reason.unwrap_or_default()
    }

    /// `None` for a run that is not read.
    pub fn cost_words(&self, root: &SessionId) -> Option<String> {
        let of_headless = || self.headless.get(root).map(|run| run.cost.show(run.currency));
        self.runs.get(root).map(|run| run.total_cost()).or_else(of_headless)
    }

    /// The request that a late decision for `waiting` may be meant for, and how long ago it timed out.
    pub fn just_timed_out(&self, root: &SessionId, waiting: &Waiting, now: Millis) -> Option<(&str, Millis)> {
        self.runs.iter().find_map(|(other, run)| {
            let last = run.entries.iter().rfind(|entry| matches!(entry.action, Action::Settled { .. }))?;
            let Action::Settled { how: Settled::Expired | Settled::TimedOut, ask, subject, .. } = &last.action else {
                return None;
            };
            let may_be_mistaken = other == root || *ask == waiting.request.ask.kind();
            (may_be_mistaken && now - last.time < MOMENTS).then(|| (subject.as_str(), now - last.time))
        })
    }

    /// The short ids of the other runs that have worked in this run's folder since it `began`.
    pub fn workspace_sharers(&self, root: &SessionId, began: Millis) -> Vec<String> {
        let last_active = |id| self.runs.get(id).map(|run| run.engine.session().work.alive_at);
        let others =
            self.roots().filter(|other| other.id != *root && workspace::is_shared(&other.cwd, self.folder(root)));
        let active =
            others.filter(|other| other.running || last_active(&other.id).unwrap_or(other.prompted_at) >= began);
        active.map(|other| other.id.short()).collect()
    }
}
