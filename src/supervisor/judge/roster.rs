//! What the judge tells its machine: which turns it watches, and all about the runs of a headless harness.

use super::{Judge, Output};
use crate::domain::result::ResultKind;
use crate::domain::wakeup::Wakeup;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::{Action, Entry};
use crate::protocol::{HeadlessRun, Roster};
use crate::supervisor::run::Run;

impl Judge {
    /// `has_ended`: the plugin has closed the pipe.
    pub(super) fn tell_machine(&mut self, has_ended: bool) {
        let now = self.now;
        let runs = |is_headless| {
            self.runs.values().filter(move |judged| judged.is_headless == is_headless).map(|judged| &judged.run)
        };
        let may_go_on = |run: &&Run| {
            let engine = &run.engine;
            let has_crashed = engine.was_end_watched() && engine.result_kind(now) == Some(ResultKind::Crashed);
            engine.session().is_running()
                || has_crashed
                || engine.hold().is_some()
                || engine.planned_resume(now).is_some()
        };
        let sessions = runs(false).filter(may_go_on).map(|run| run.engine.session());
        let mut watched = self.setup.inherited.clone();
        watched.extend(sessions.map(|session| (session.id.clone(), session.root.turn)));
        let headless: Vec<_> = runs(true).collect();
        let row = |run: &&Run| {
            let (session, currency) = (run.engine.session(), run.engine.policy().prices.currency);
            HeadlessRun {
                id: session.id.clone(),
                title: session.name(),
                cwd: self.folders.get(&session.id).cloned().unwrap_or_default(),
                began: session.work.first_began.unwrap_or(session.heard_at),
                turn: session.root.turn,
                usage: session.meter.total.usage,
                cost: session.meter.total.cost,
                currency,
                result: run.engine.result(false, now).filter(|_| has_ended),
            }
        };
        let roster = Roster { home: self.setup.home, watched, headless: headless.iter().map(row).collect() };
        let place = |wakeup: &mut Wakeup| {
            let run = roster.headless.iter().find(|run| Some(&run.id) == wakeup.session.as_ref());
            wakeup.title = run.map(|run| run.title.clone()).unwrap_or_default();
            wakeup.cwd = run.map(|run| run.cwd.clone());
            wakeup.machine = self.setup.machine.clone();
            wakeup.harness = "headless".into();
        };
        let wakeups = self.wakeups.due_of_headless(&headless, has_ended, &self.setup.notify, place, now);
        if (&roster.watched, &roster.headless) != (&self.roster.watched, &self.roster.headless) {
            self.roster = roster.clone();
            self.outputs.push_back(Output::Roster(roster));
        }
        self.outputs.extend(wakeups.into_iter().map(|wakeup| Output::Wake(wakeup.into())));
    }

    /// For how long its oldest headless run has been at work.
    pub fn headless_work(&self) -> Option<Millis> {
        self.roster.headless.iter().filter(|run| run.result.is_none()).map(|run| self.now - run.began).max()
    }

    /// Whether a run on the web harness works or waits.
    pub fn has_work(&self) -> bool {
        self.runs.values().any(|judged| !judged.is_headless && judged.run.engine.session().is_running())
    }

    /// A headless harness only says that its turn was aborted.
    pub(super) fn explain_if_headless(&mut self, root: &SessionId, entry: &Entry) {
        if self.runs.get(root).is_some_and(|judged| judged.is_headless) {
            self.wakeups.note(root, entry, self.setup.notify.language);
            if matches!(entry.action, Action::Held { .. }) {
                self.outputs.push_back(Output::Warn(entry.action.to_string()));
            }
        }
    }
}
