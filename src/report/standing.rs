//! How a stored run stands now: the result of each task, and whether a person is needed.

use serde::{Deserialize, Serialize};

use crate::domain::Millis;
use crate::domain::event::Todo;
use crate::domain::result::RunResult;
use crate::domain::text::one_line;
use crate::engine::Engine;
use crate::guards::entry::{Action, Entry};
use crate::guards::{Finding, GateId};
use crate::session::Session;
use crate::session::tasks::EndedTask;
use crate::words::tr;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Standing {
    pub result: Option<RunResult>,
    /// The oldest first. The last is missing while the run works on it.
    pub tasks: Vec<RunResult>,
    /// How many older tasks are not among them.
    pub forgotten_tasks: usize,
    /// The task that the run works on.
    pub open_task: Option<String>,
    /// An earlier task that needs a person, and that nobody has seen.
    pub neglected: Option<RunResult>,
    /// A gate's hold, a request or a stall, in words.
    pub waits_for: Option<String>,
    /// The name of the state in which it does so.
    pub waits_as: String,
    /// The time to the daemon's next try.
    pub resumes_in: Option<Millis>,
    pub last_message: String,
    pub todos: Vec<Todo>,
    /// The root's last turn, and whether the operator has marked the run reviewed since that ended.
    pub last_turn: u32,
    pub is_reviewed: bool,
    /// Its result would be another if a harness had the run in memory, or no longer had it.
    #[serde(skip)]
    pub depends_on_loading: bool,
}

/// What is known of a run besides its events.
pub(super) struct Circumstances<'a> {
    pub journal: &'a [Entry],
    /// Whether a harness has the run in memory. A copy of its log can't tell.
    pub is_loaded: Option<bool>,
    pub since: Option<Millis>,
    pub now: Millis,
}

impl Standing {
    /// `engine` has ended its reenactment, so only the journal tells of a hold.
    pub fn of(engine: &Engine, Circumstances { journal, is_loaded, since, now }: Circumstances) -> Self {
        let (run, hold) = (engine.session(), hold_in_force(engine, journal));
        let (stop, may_be_loaded) = (hold.map(Finding::words), is_loaded.unwrap_or(run.is_running()));
        let last = run.task_result(stop.clone(), may_be_loaded, now);
        let held =
            hold.filter(|hold| hold.gate() != GateId::Operator).map(|hold| tr!("held-hold", hold = hold.words()));
        let waiting = || open_request(run).filter(|_| last.is_none());
        // A reply that is still streaming leaves no trace in a log, so this claims no more than the log shows.
        let stalled = || {
            let words = engine.stall_words(now).filter(|_| is_loaded == Some(true) && hold.is_none())?;
            Some(tr!("stalled-by-its-log-why", why = words))
        };
        let waits = [(tr("held"), held), (tr("waiting"), waiting()), (tr("stalled"), stalled())];
        let (waits_as, waits_for) = waits.into_iter().find(|(_, words)| words.is_some()).unwrap_or_default();
        let neglected = run.neglected_task();
        let is_listed = |ended: &&EndedTask| {
            since.is_none_or(|since| ended.ended >= since) || (ended.kind.needs_person() && run.is_unseen(ended))
        };
        Self {
            result: run.result(stop, may_be_loaded, now),
            waits_for,
            waits_as: waits_as.into(),
            open_task: Some(run.tasks.current.asked.clone()).filter(|_| last.is_none() && run.root.turn > 0),
            tasks: run.earlier_tasks().filter(is_listed).map(EndedTask::result).chain(last).collect(),
            forgotten_tasks: run.tasks.forgotten,
            neglected: neglected.map(EndedTask::result_as_earlier),
            resumes_in: time_to_resume(run, journal, now),
            last_message: run.tasks.current.last_message.clone(),
            todos: run.tasks.current.todos.clone(),
            last_turn: run.root.turn,
            is_reviewed: false,
            depends_on_loading: run.task_result(None, true, now) != run.task_result(None, false, now),
        }
    }

    pub fn needs_person(&self) -> bool {
        let has_ended_badly = self.result.as_ref().is_some_and(|result| result.kind.needs_person());
        let is_in_need = self.waits_for.is_some() || self.neglected.is_some();
        !self.is_reviewed && (is_in_need || (has_ended_badly && self.resumes_in.is_none()))
    }

    /// Whether it belongs into any report, however long ago its last event was.
    pub fn is_open(&self) -> bool {
        self.waits_for.is_some() || self.resumes_in.is_some()
    }
}

fn hold_in_force<'a>(engine: &Engine, journal: &'a [Entry]) -> Option<&'a Finding> {
    let last = journal.iter().rfind(|entry| matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }))?;
    let Action::Held { finding, .. } = &last.action else { return None };
    (!engine.was_answered(last)).then_some(finding)
}

fn open_request(run: &Session) -> Option<String> {
    let mut calls = run.agents().flat_map(|agent| &agent.open_calls);
    let open = calls.find(|open| open.call.asks_person() || open.approval_since.is_some())?;
    Some(tr!("waiting-subject", subject = one_line(&open.call.subject, 200)))
}

fn time_to_resume(run: &Session, journal: &[Entry], now: Millis) -> Option<Millis> {
    let last_decision = journal.iter().rfind(|entry| !matches!(entry.action, Action::Gap(_)))?;
    let Action::ResumePlanned(plan) = &last_decision.action else { return None };
    let stands = plan.turn == run.root.turn && !run.work.was_goal_changed_at_rest;
    Some(plan.due - now).filter(|left| stands && *left > 0)
}
