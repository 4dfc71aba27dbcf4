//! The tests, builds and other checks of a task that failed, and that have not passed since.

mod command;
mod output;

use std::collections::VecDeque;

use self::command::Check;
pub(super) use self::command::Purpose;
use self::output::{background_job, could_not_start, failure_line, printed_status};
use super::answered::Answered;
use super::shell::ShellCommand;
use crate::domain::event::Outcome;
use crate::domain::output::says_passed;
use crate::domain::result::FailedCheck;
use crate::domain::text::one_line;

/// The most failures, and the most checks in the background, that are kept. The oldest is forgotten first.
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
    status: Status,
}

/// Where the exit code of a line's last check shows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Status {
    /// It is that of the line.
    Own,
    /// An `echo $?` follows.
    Printed,
    /// The line's is that of a `grep` or a `tail` after it.
    Hidden,
}

#[derive(Clone, Debug)]
struct Failure {
    /// One of these failed, and none of them has passed since.
    checks: Vec<Check>,
    has_run: bool,
    shown: FailedCheck,
}

/// What the command checks, if it is a check.
pub(super) fn purpose(command: &ShellCommand) -> Option<Purpose> {
    Check::of(command).map(|check| check.purpose)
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
        let has_failed = match run.status {
            Status::Own => outcome.failed(),
            Status::Printed => printed_status(&outcome.text).is_some_and(|status| status != 0),
            Status::Hidden => false,
        };
        if line.is_some() || has_failed {
            let said = line.map_or_else(|| outcome.telling_line(), |line| one_line(line, 160));
            let shown = FailedCheck { command: run.command, said };
            self.failures.retain(|earlier| earlier.checks != run.checks);
            push_within_limit(&mut self.failures, Failure { checks: run.checks, has_run, shown });
        } else if has_run && (!outcome.failed() || outcome.text.lines().count() <= 2 || says_passed(&outcome.text)) {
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
    fn of(commands: &[ShellCommand]) -> Option<Self> {
        let found = commands.iter().enumerate().filter_map(|(at, command)| Some((at, Check::of(command)?)));
        let (places, checks): (Vec<_>, Vec<_>) = found.take(KEPT).unzip();
        let last = *places.last()?;
        let cannot_fail =
            |command: &ShellCommand| matches!(command.program(), "echo" | "printf" | "cd" | "rm" | "touch");
        let status = match &commands[last + 1..] {
            after if commands[last].decides_status && after.iter().all(cannot_fail) => Status::Own,
            [echo] if echo.words.last().is_some_and(|word| word.ends_with("$?")) => Status::Printed,
            _ => Status::Hidden,
        };
        let shown = Vec::from_iter(places.iter().map(|at| commands[*at].words.join(" ")));
        Some(Self { checks, command: one_line(&shown.join(" && "), 160), status })
    }
}

fn push_within_limit<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == KEPT {
        list.pop_front();
    }
    list.push_back(item);
}
