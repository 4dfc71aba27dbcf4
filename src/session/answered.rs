//! What kind of step a call was, as its words and its result tell: a wait, an edit, or one that went wrong.
//!
//! The loop breaker and the stuck gate both go by these, so that they agree on what is healthy.

use crate::domain::event::{Call, Outcome};
use crate::domain::{Millis, SECOND, output};

/// Anything quicker is no wait, and no rest between two turns.
pub const WAITS_FROM: Millis = 5 * SECOND;
const WORDS_OF_WAITING: [&str; 6] = ["sleep", "wait", "watch", "poll", "retry", "start-sleep"];
/// They exit with 1 when they find nothing.
const SEARCHES: [&str; 9] = ["grep", "egrep", "fgrep", "zgrep", "pgrep", "rg", "ag", "ack", "findstr"];
/// Besides the shells, these give the output of a program.
const RUNNERS: [&str; 4] = ["run_code", "job_output", "terminal_send", "terminal_read"];
const GIT_EDITS: [&str; 6] = ["apply", "checkout", "reset", "restore", "revert", "stash"];

/// A call whose result has just come.
#[derive(Clone, Debug)]
pub struct Answered {
    pub call: Call,
    /// From the call to its result, without the time in which the model thought.
    pub took: Millis,
    pub is_wait: bool,
}

impl Answered {
    pub(super) fn new(call: Call, outcome: &Outcome, took: Millis) -> Self {
        let is_wait = saw_teams_progress(&call, outcome) || (took >= WAITS_FROM && is_slow_call_a_wait(&call, outcome));
        Self { call, took, is_wait }
    }
}

/// `wait_agent` returns, at once if need be, whenever a teammate has done something.
pub fn saw_teams_progress(call: &Call, outcome: &Outcome) -> bool {
    call.tool == "wait_agent" && outcome.text.split_whitespace().collect::<String>() == r#"{"timedOut":false}"#
}

/// Slow work ends in an edit or a verdict. Anything else may be a script that waits, and is left alone.
fn is_slow_call_a_wait(call: &Call, outcome: &Outcome) -> bool {
    let said = format!("{} {}", call.tool, call.arguments.replace("\\n", " ")).to_ascii_lowercase();
    let says_so = |word: &str| WORDS_OF_WAITING.iter().any(|start| word.trim_start_matches('-').starts_with(start));
    let has_verdict = || {
        let is_over = names_failure(call, outcome) || (runs_program(call) && output::says_passed(&outcome.text));
        outcome.is_error || (is_over && !output::says_pending(&outcome.text))
    };
    said.split(|c: char| !c.is_alphanumeric() && c != '-').any(says_so) || !(is_edit(call) || has_verdict())
}

/// Whether the call's own words say that it changes a file.
pub fn is_edit(call: &Call) -> bool {
    if !call.is_shell() {
        return !call.changes.is_empty();
    }
    call.subject.split([';', '&', '|', '\n']).any(|command| {
        let mut words = command.split_whitespace();
        match words.next() {
            Some("sed" | "perl") => words.any(|word| word.starts_with("-i") || word == "-pi" || word == "--in-place"),
            Some("git") => words.next().is_some_and(|verb| GIT_EDITS.contains(&verb)),
            Some("cp" | "mv" | "patch" | "apply_patch") => true,
            Some("cat" | "echo" | "printf") if words.any(|word| word == ">") => true,
            _ => command.contains("<<"),
        }
    })
}

/// Whether the call failed, and said something about it. A search that finds nothing has not.
pub fn is_error(call: &Call, outcome: &Outcome) -> bool {
    let mut words = call.subject.split(|c: char| !c.is_alphanumeric());
    let is_search = outcome.exit == Some(1) && words.any(|word| SEARCHES.contains(&word));
    let has_words = if is_search { names_failure(call, outcome) } else { !output::is_silent(&outcome.text) };
    outcome.is_error || (outcome.failed() && has_words)
}

/// Whether it shows a problem, whatever its exit code.
pub fn shows_problem(call: &Call, outcome: &Outcome) -> bool {
    if outcome.failed() { is_error(call, outcome) } else { names_failure(call, outcome) }
}

/// Whether a program's output names a failure, and no summary of passed tests overrules that.
pub fn names_failure(call: &Call, outcome: &Outcome) -> bool {
    let is_named = runs_program(call) && output::failures(&outcome.text).next().is_some();
    is_named && (outcome.failed() || !output::says_passed(&outcome.text))
}

fn runs_program(call: &Call) -> bool {
    call.is_shell() || RUNNERS.contains(&call.tool.as_str())
}
