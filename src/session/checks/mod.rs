//! The tests, builds and other checks of a task that failed, and that have not passed since.

mod command;
mod output;

use std::collections::VecDeque;

use self::command::Check;
use self::output::{background_job, could_not_start, failure_line};
use super::answered::Answered;
use super::shell::Simple;
use crate::domain::event::Outcome;
use crate::domain::result::FailedCheck;
use crate::domain::text::one_line;

/// Of failures, and of checks that run in the background. Past it the oldest is forgotten.
const KEPT: usize = 32;

#[derive(Clone, Debug, Default)]
pub(super) struct Checks {
    /// The oldest first.
    failures: VecDeque<Failure>,
    /// By the id of their job.
    in_background: VecDeque<(String, CheckRun)>,
}

/// The checks of one command line.
#[derive(Clone, Debug)]
struct CheckRun {
    checks: Vec<Check>,
    /// Those commands alone, as they are shown.
    command: String,
    /// The line's status is that of a check, and not of a `grep` or a `tail` after it.
    has_own_status: bool,
}

#[derive(Clone, Debug)]
struct Failure {
    /// One of these failed, and none of them has passed since.
    checks: Vec<Check>,
    has_run: bool,
    shown: FailedCheck,
}

/// Whether the command tries the work out, which a build or a linter doesn't.
pub(super) fn is_test(command: &Simple) -> bool {
    Check::of(command).is_some_and(|check| check.is_test())
}

impl Checks {
    pub fn failed(&self) -> impl Iterator<Item = &FailedCheck> {
        self.failures.iter().map(|failure| &failure.shown)
    }

    pub fn add(&mut self, Answered { call, commands, .. }: &Answered, outcome: &Outcome) {
        // The tool's own error, such as a refused approval, says nothing of the command.
        if outcome.is_error {
            return;
        }
        if call.is_shell() {
            let Some(run) = CheckRun::of(commands) else { return };
            match background_job(&outcome.text) {
                Some(job) => push_within_limit(&mut self.in_background, (job.to_owned(), run)),
                None => self.judge(run, outcome),
            }
        } else if call.tool == "job_output" && outcome.exit.is_some() {
            let at = self.in_background.iter().position(|(job, _)| *job == call.subject);
            if let Some((_, run)) = at.and_then(|at| self.in_background.remove(at)) {
                self.judge(run, outcome);
            }
        }
    }

    fn judge(&mut self, run: CheckRun, outcome: &Outcome) {
        let line = failure_line(&outcome.text);
        let has_run = !could_not_start(outcome);
        if line.is_some() || (outcome.failed() && run.has_own_status) {
            let said = line.map_or_else(|| outcome.telling_line(), |line| one_line(line, 160));
            let shown = FailedCheck { command: run.command, said };
            self.failures.retain(|earlier| earlier.checks != run.checks);
            push_within_limit(&mut self.failures, Failure { checks: run.checks, has_run, shown });
        } else if has_run && (!outcome.failed() || outcome.text.lines().count() <= 2) {
            // A `grep` that found no error in a check's output fails, and prints nothing.
            self.failures.retain_mut(|failure| !failure.is_mended_by(&run.checks));
        }
    }
}

impl Failure {
    /// Strikes off what has passed. A check that could not start is made up for by any of its kind.
    fn is_mended_by(&mut self, passed: &[Check]) -> bool {
        let has_run = self.has_run;
        let is_made_up =
            |failed: &Check| passed.iter().any(|new| new.covers(failed) || (!has_run && new.is_like(failed)));
        self.checks.retain(|failed| !is_made_up(failed));
        self.checks.is_empty()
    }
}

impl CheckRun {
    fn of(commands: &[Simple]) -> Option<Self> {
        let found = commands.iter().enumerate().filter_map(|(at, command)| Some((at, Check::of(command)?)));
        let (places, checks): (Vec<_>, Vec<_>) = found.take(KEPT).unzip();
        let last = *places.last()?;
        let cannot_fail = |command: &Simple| matches!(command.program(), "echo" | "printf" | "cd" | "rm" | "touch");
        let has_own_status = commands[last].decides_status && commands[last + 1..].iter().all(cannot_fail);
        let shown = Vec::from_iter(places.iter().map(|at| commands[*at].words.join(" ")));
        Some(Self { checks, command: one_line(&shown.join(" && "), 160), has_own_status })
    }
}

fn push_within_limit<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == KEPT {
        list.pop_front();
    }
    list.push_back(item);
}
