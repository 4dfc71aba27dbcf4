//! What kind of step a call was, as its words and its result tell: a wait, an edit, or one that went wrong.
//!
//! The loop breaker and the stuck gate both go by these, so that they agree on what is healthy.

use super::checks::{self, Purpose};
use super::shell::{self, ShellCommand};
use crate::domain::event::{Call, Outcome};
use crate::domain::{Millis, SECOND, output};

/// Anything quicker is no wait, and no rest between two turns.
pub const WAITS_FROM: Millis = 5 * SECOND;
const WORDS_OF_WAITING: [&str; 6] = ["sleep", "wait", "watch", "poll", "retry", "start-sleep"];
/// Besides the shells, these give the output of a program.
const RUNNERS: [&str; 4] = ["run_code", "job_output", "terminal_send", "terminal_read"];

/// A call whose result has just come.
#[derive(Clone, Debug)]
pub struct Answered {
    pub call: Call,
    /// From the call to its result, without the time in which the model thought.
    pub took: Millis,
    pub is_wait: bool,
    /// Those of a shell's command line.
    pub(super) commands: Vec<ShellCommand>,
}

impl Answered {
    pub(super) fn new(call: Call, outcome: &Outcome, took: Millis) -> Self {
        let commands = if call.is_shell() { shell::commands(&call.subject) } else { Vec::new() };
        let answered = Self { call, took, is_wait: false, commands };
        let is_wait = answered.saw_teams_progress(outcome) || answered.may_have_waited(outcome);
        Self { is_wait, ..answered }
    }

    /// `wait_agent` returns, at once if need be, whenever a teammate has done something.
    pub fn saw_teams_progress(&self, outcome: &Outcome) -> bool {
        self.call.tool == "wait_agent" && outcome.text.split_whitespace().collect::<String>() == r#"{"timedOut":false}"#
    }

    /// Whether the call's own words say that it changes a file.
    pub fn is_edit(&self) -> bool {
        if self.call.is_shell() { self.commands.iter().any(ShellCommand::edits) } else { !self.call.changes.is_empty() }
    }

    /// Whether the call failed, and said something about it. A search that finds nothing has not.
    pub fn is_error(&self, outcome: &Outcome) -> bool {
        let is_search = outcome.exit == Some(1) && self.commands.iter().any(ShellCommand::searches);
        let has_words = || if is_search { self.names_failure(outcome) } else { !output::is_silent(&outcome.text) };
        outcome.is_error || (outcome.failed() && has_words())
    }

    /// Whether it shows a problem, whatever its exit code. A test that speaks, and has no good word, shows one too.
    pub fn shows_problem(&self, outcome: &Outcome) -> bool {
        if outcome.failed() {
            return self.is_error(outcome);
        }
        let has_no_good_word = || !output::is_silent(&outcome.text) && !output::hints_at_success(&outcome.text);
        self.names_failure(outcome) || (self.runs_check(&[Purpose::Test, Purpose::All]) && has_no_good_word())
    }

    /// Whether a program's output names a failure, and no summary of passed tests overrules that.
    pub fn names_failure(&self, outcome: &Outcome) -> bool {
        let is_named = self.runs_program() && output::failures(&outcome.text).next().is_some();
        is_named && (outcome.failed() || !output::says_passed(&outcome.text))
    }

    /// Slow work is an edit, or ends in a verdict. Anything else may be a script that waits.
    fn may_have_waited(&self, outcome: &Outcome) -> bool {
        let is_pending = || output::says_pending(&outcome.text);
        if self.took < WAITS_FROM {
            return self.took >= SECOND && self.says_it_waits() && is_pending();
        }
        let has_verdict = || {
            let has_passed = self.runs_program() && output::says_passed(&outcome.text);
            let has_failed = self.names_failure(outcome) || (outcome.failed() && self.runs_check(&[Purpose::Test]));
            outcome.is_error || ((has_failed || has_passed) && !is_pending())
        };
        self.says_it_waits() || !(self.is_edit() || has_verdict())
    }

    fn says_it_waits(&self) -> bool {
        // A test may well be about retries, or run with `--watch=false`.
        let known = if self.runs_check(&[Purpose::Test]) { &["sleep"][..] } else { &WORDS_OF_WAITING };
        let said = format!("{} {}", self.call.tool, self.call.arguments.replace("\\n", " ")).to_ascii_lowercase();
        let mut words = said.split(|c: char| !c.is_alphanumeric() && c != '-');
        words.any(|word| known.iter().any(|start| word.trim_start_matches('-').starts_with(start)))
    }

    fn runs_check(&self, purposes: &[Purpose]) -> bool {
        self.commands.iter().filter_map(checks::purpose).any(|purpose| purposes.contains(&purpose))
    }

    fn runs_program(&self) -> bool {
        self.call.is_shell() || RUNNERS.contains(&self.call.tool.as_str())
    }
}
