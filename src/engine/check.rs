//! The operator's check, before a run may call its work done: when it is due, and what follows from it.

use super::{Effects, Engine};
use crate::domain::check::{Check, CheckProblem};
use crate::domain::secret::masked;
use crate::domain::text::safe;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::Action;
use crate::guards::notices;
use crate::guards::settings::reached;
use crate::session::checking::Try;

/// The bytes that are kept of a check's output. A test runner's summary and its last failures fit.
const OUTPUT_KEPT: usize = 4_000;
/// What a shell exits with where it can't run a command, or can't find it.
const NOT_RUNNABLE: [i32; 2] = [126, 127];

#[derive(Clone, Debug, PartialEq)]
pub struct DueCheck {
    pub command: String,
    /// 0 is no limit.
    pub timeout: Millis,
    /// It is needed only if the run has changed a file since this turn began.
    pub if_changed_from: Option<u32>,
}

/// What the plugin saw of one try.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CheckRun {
    pub id: String,
    pub command: String,
    pub exit: Option<i32>,
    pub output: String,
    pub problem: Option<CheckProblem>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CheckVerdict {
    Finish,
    /// With the words for the model.
    GoOn(String),
    /// The tries are used up.
    GiveUp(String),
}

impl Engine {
    pub fn has_check(&self) -> bool {
        !self.policies.at_start().settings.tasks.check_command.is_empty()
    }

    /// The agent wants to end its turn, or else `completes_goal`. The settings are those of the folder in which the run
    /// began, so that it can't walk away from its check.
    pub fn due_check(&self, agent: &SessionId, completes_goal: bool) -> Option<DueCheck> {
        let (policy, session) = (self.policies.at_start(), &self.session);
        let (task, settings) = (&session.tasks.current, &policy.settings.tasks);
        let is_between_rounds = !completes_goal && session.goal_of(task).is_some_and(|goal| goal.phase != "complete");
        // The end of a sub-agent starts another turn of the root.
        let is_finishing =
            *agent == session.id && !is_between_rounds && session.children.values().all(|it| !it.running);
        let may_be_skipped = !policy.has_own_check && task.checking.last.is_none() && !task.checking.is_owed();
        let is_needed = !task.checking.is_settled(session.root.turn) && (task.checking.has_written || !may_be_skipped);
        (self.has_check() && is_finishing && is_needed).then(|| DueCheck {
            command: settings.check_command.clone(),
            timeout: settings.check_timeout_ms,
            if_changed_from: may_be_skipped.then_some(task.first_turn),
        })
    }

    pub fn begin_check(&mut self, command: &str, now: Millis) -> Effects {
        self.record_on_root(now, Action::Checking { command: masked(command).into() });
        self.take_effects()
    }

    /// The plugin tells a new daemon again of a try whose verdict was lost. That counts once.
    pub fn after_check(&mut self, run: CheckRun, now: Millis) -> (CheckVerdict, Effects) {
        let checking = &self.session.tasks.current.checking;
        if checking.last.as_ref().is_none_or(|last| last.id != run.id) {
            let not_runnable = run.exit.filter(|exit| NOT_RUNNABLE.contains(exit)).map(|_| CheckProblem::NotStarted);
            // A colour's code in the middle of a secret would hide it from the masking.
            let plain = anstream::adapter::strip_str(&run.output).to_string();
            let output = safe(&masked(&plain)).trim_end().to_owned();
            let check = Check {
                command: masked(&run.command).into(),
                passed: run.exit == Some(0) && run.problem.is_none(),
                exit: run.exit,
                output: output[output.ceil_char_boundary(output.len().saturating_sub(OUTPUT_KEPT))..].into(),
                problem: run.problem.or(not_runnable),
                tries: checking.failures + 1,
            };
            let most_tries = self.policies.at_start().settings.tasks.check_max_tries;
            let sent_back = check.has_failed() && !reached(check.tries.into(), most_tries);
            self.record_on_root(now, Action::Checked { id: run.id, check: check.into(), sent_back });
        }
        let verdict = match &self.session.tasks.current.checking.last {
            Some(Try { check, sent_back: true, .. }) => CheckVerdict::GoOn(notices::failed_check(check)),
            Some(Try { check, .. }) if check.has_failed() => CheckVerdict::GiveUp(notices::last_failed_check(check)),
            _ => CheckVerdict::Finish,
        };
        (verdict, self.take_effects())
    }

    /// The command of the check that runs now.
    pub fn running_check(&self) -> Option<&str> {
        if self.session.root.running { self.session.tasks.current.checking.under_way.as_deref() } else { None }
    }
}
