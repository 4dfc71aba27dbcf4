//! What a check's output says of it. Agents often pipe a check into `tail`, which hides its status.

use crate::domain::event::Outcome;

/// A runner's summary stands among this many last lines.
const LAST_LINES: usize = 12;
/// How runners and compilers begin a line that says that they failed.
#[rustfmt::skip]
const FAILURE_LINES: &[&str] = &[
    "FAILED ", "FAIL\t", "--- FAIL", "test result: FAILED", "error: could not compile", "error: test failed",
    "make: ***", "BUILD FAILED", "[INFO] BUILD FAILURE", "ninja: build stopped", "npm ERR! Test failed",
];
const CANNOT_START: &[&str] = &["command not found", "No module named", "can't open file", "Missing script"];

/// The last line that sums a failure up.
pub(super) fn failure_line(text: &str) -> Option<&str> {
    let is_failure = |line: &&str| FAILURE_LINES.iter().any(|start| line.starts_with(start)) || counts_failures(line);
    let lines = text.lines().rev().map(|line| line.trim_matches([' ', '='])).filter(|line| !line.is_empty());
    lines.take(LAST_LINES).find(is_failure)
}

/// Like `2 failed, 38 passed`, `Tests: 1 failed` or `3 failing`.
fn counts_failures(line: &str) -> bool {
    let words = line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty());
    let is_count = |(count, word): (&str, &str)| {
        count.parse::<u32>().is_ok_and(|count| count > 0)
            && matches!(word, "failed" | "failing" | "failures" | "failure")
    };
    words.clone().zip(words.skip(1)).any(is_count)
}

/// The runner or the script is not there.
pub(super) fn could_not_start(outcome: &Outcome) -> bool {
    let mut last_lines = outcome.text.lines().rev().take(LAST_LINES);
    matches!(outcome.exit, Some(126 | 127))
        || last_lines.any(|line| CANNOT_START.iter().any(|words| line.contains(words)))
}

/// The id of the job in which the command goes on, if this result only says that.
pub(super) fn background_job(text: &str) -> Option<&str> {
    let moved = || Some(text.rsplit_once("; moved to background job ")?.1);
    text.strip_prefix("started background job ").or_else(moved)?.split([']', '\n', ' ']).next()
}

/// The number with which the output ends.
pub(super) fn printed_status(text: &str) -> Option<u32> {
    text.trim_end().rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
