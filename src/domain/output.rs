//! What the output of a command says in words: that something failed, that tests passed, or that it is not over yet.
//!
//! An exit code can't tell these. A pipe hides it, a script catches its own errors, and "not yet" often exits with 1.

use super::text::one_line;

const WORDS_OF_FAILURE: [&str; 19] = [
    "fail",
    "fails",
    "failed",
    "failing",
    "failure",
    "failures",
    "fatal",
    "panic",
    "panicked",
    "traceback",
    "denied",
    "refused",
    "cannot",
    "unable",
    "invalid",
    "wrong",
    "incorrect",
    "mismatch",
    "unexpected",
];
/// As in `TypeError`, and alone.
const ENDINGS_OF_FAILURE: [&str; 3] = ["error", "errors", "exception"];
const PAIRS_OF_FAILURE: [[&str; 2]; 11] = [
    ["timed", "out"],
    ["not", "found"],
    ["no", "such"],
    ["not", "ok"],
    ["could", "not"],
    ["should", "be"],
    ["but", "got"],
    ["segmentation", "fault"],
    ["pass", "false"],
    ["passed", "false"],
    ["success", "false"],
];
const MARKS_OF_FAILURE: [&str; 5] = ["✗", "❌", "✘", "失败", "错误"];
/// The beginnings of words with which a script says that all is well.
const WORDS_OF_SUCCESS: [&str; 14] = [
    "ok", "pass", "succe", "done", "finish", "complete", "fine", "good", "well", "clean", "green", "valid", "correct",
    "verified",
];
const MARKS_OF_SUCCESS: [&str; 5] = ["✓", "✔", "✅", "通过", "成功"];
/// A line with one of these stops nothing, as in "timed out waiting for the rollout" or "cannot load it, continuing".
const WORDS_OF_TOLERANCE: [&str; 6] = ["waiting", "continuing", "skipping", "ignoring", "optional", "warn"];
const WORDS_OF_NONE: [&str; 4] = ["0", "no", "zero", "without"];
const PHRASES_OF_PENDING: [&str; 6] = ["pending", "queued", "in progress", "in_progress", "not ready", "still running"];
const TELLING_CHARS: usize = 160;

/// The lines that name a failure.
pub fn failures(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter(|line| names_failure(line))
}

/// Whether a test runner has summed up a run without a failure. Such a run may well log errors on its way.
pub fn says_passed(output: &str) -> bool {
    let mut has_passed = false;
    for line in output.lines() {
        let words = Vec::from_iter(words(line));
        let counts = |names: &[&str]| {
            let is_count = |word: &str| is(word, "all") || word.parse::<u64>().is_ok_and(|count| count > 0);
            let is_named = |word: &&str| names.iter().any(|name| is(word, name));
            (0..words.len()).any(|at| is_count(words[at]) && words[at + 1..].iter().take(2).any(is_named))
        };
        if line.starts_with("FAIL") || counts(&["failed", "failing", "failures", "error", "errors"]) {
            return false;
        }
        has_passed |=
            counts(&["passed", "passing"]) || ["OK", "PASS"].contains(&line.trim()) || line.starts_with("ok ");
    }
    has_passed
}

/// Whether it has any word of success, or counts no failures. That is much less than [`says_passed`].
pub fn hints_at_success(output: &str) -> bool {
    let is_hint = |word: &str| {
        let begins_with = |start: &&str| word.get(..start.len()).is_some_and(|first| is(first, start));
        WORDS_OF_SUCCESS.iter().any(begins_with) || WORDS_OF_NONE.iter().any(|none| is(word, none))
    };
    spoken_lines(output).flat_map(words).any(is_hint) || MARKS_OF_SUCCESS.iter().any(|mark| output.contains(mark))
}

pub fn says_pending(output: &str) -> bool {
    let output = output.to_ascii_lowercase();
    PHRASES_OF_PENDING.iter().any(|phrase| output.contains(phrase))
}

/// Whether it has no words but the harness's own.
pub fn is_silent(output: &str) -> bool {
    spoken_lines(output).next().is_none()
}

/// The line that says most about a failure: a named error, else any line that names a failure, else the last words.
pub fn line_of_failure(output: &str) -> String {
    // No single line of an object that is printed over many says anything.
    if output.trim_start_matches("Error: ").starts_with('{') {
        return one_line(&Vec::from_iter(output.split_whitespace().take(TELLING_CHARS)).join(" "), TELLING_CHARS);
    }
    let named = || spoken_lines(output).filter(|line| names_failure(line) && words(line).count() > 1);
    let explains = |line: &&str| line.split_once(": ").is_some_and(|(name, _)| names_failure(name));
    let line = named().find(explains).or_else(|| named().next_back());
    line.map_or_else(|| last_line(output), |line| one_line(line, TELLING_CHARS))
}

/// The last line with words, since a command's output ends with its outcome.
pub fn last_line(output: &str) -> String {
    one_line(spoken_lines(output).next_back().unwrap_or(output), TELLING_CHARS)
}

/// The lines with a letter, less the harness's own, such as `[exit code: 1]` and `</content>`.
fn spoken_lines(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    let is_harnesses =
        |line: &str| (line.starts_with('[') && line.ends_with(']')) || line.starts_with("</") || line == "(no output)";
    output.lines().filter(move |line| line.contains(char::is_alphabetic) && !is_harnesses(line))
}

fn names_failure(line: &str) -> bool {
    let is_quoted_source = line.split_once(" | ").is_some_and(|(number, _)| number.trim().parse::<u32>().is_ok());
    if is_quoted_source || line.contains("warning: ") {
        return false;
    }
    let (mut before, mut rest, mut is_named) = (["", ""], words(line).peekable(), false);
    while let Some(word) = rest.next() {
        if WORDS_OF_TOLERANCE.iter().any(|known| is(word, known)) {
            return false;
        }
        let is_pair = PAIRS_OF_FAILURE.iter().any(|[first, second]| is(word, second) && is(before[1], first));
        is_named |= is_pair || (is_word_of_failure(word) && !counts_none(before, rest.peek().copied()));
        before = [before[1], word];
    }
    is_named || (!line.is_ascii() && MARKS_OF_FAILURE.iter().any(|mark| line.contains(mark)))
}

/// Whether the words around a word of failure say that there is none: `0 failed`, `no syntax errors`, `Errors: 0`.
fn counts_none(before: [&str; 2], after: Option<&str>) -> bool {
    if let Ok(count) = before[1].parse::<u64>()
        && after != Some("0")
    {
        return count == 0;
    }
    after == Some("0") || before.iter().any(|word| WORDS_OF_NONE.iter().any(|none| is(word, none)))
}

/// A path or an identifier such as `test_error` is none.
fn is_word_of_failure(word: &str) -> bool {
    let ends_with = |ending: &&str| word.len() >= ending.len() && is(&word[word.len() - ending.len()..], ending);
    word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && (WORDS_OF_FAILURE.iter().any(|known| is(word, known)) || ENDINGS_OF_FAILURE.iter().any(ends_with))
}

/// Paths and identifiers stay whole.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let parts = line.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '/' | '.'));
    parts.map(|word| word.trim_matches(['.', '-'])).filter(|word| !word.is_empty())
}

fn is(word: &str, known: &str) -> bool {
    word.eq_ignore_ascii_case(known)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_names_a_failure_unless_it_counts_none_or_the_word_is_part_of_a_name() {
        for (line, is_named) in [
            ("ValueError: the fare is 7", true),
            ("error[E0308]: mismatched types", true),
            ("--- FAIL: TestFares (0.00s)", true),
            ("0 skipped, 2 failed", true),
            ("sh: 1: pytest: not found", true),
            ("expected 9 but got 7", true),
            ("✗ saves the order", true),
            ("测试失败", true),
            ("12 passed; 0 failed", false),
            ("Tests run: 4, Failures: 0, Errors: 0", false),
            ("no syntax errors", false),
            ("src/error.rs tests/fail/a.py test_error_page", false),
            ("error: timed out waiting for the condition", false),
            ("app.py:0", false),
            ("a.c:3: warning: unused variable 'error'", false),
            ("    3 | int error;", false),
            ("Failed to load a plugin, continuing", false),
        ] {
            assert_eq!(names_failure(line), is_named, "{line}");
        }
    }

    #[test]
    fn tests_have_passed_where_their_summary_says_so() {
        for (output, has_passed) in [
            ("ERROR:root:the disk is full\n12 passed in 0.3s", true),
            ("test result: ok. 3 passed; 0 failed; 0 ignored", true),
            ("Ran 4 tests\n\nOK", true),
            ("ok  \tshop/fares\t0.01s", true),
            ("All tests passed", true),
            ("1 failed, 11 passed", false),
            ("ok  \tshop/fares\nFAIL\tshop/orders", false),
            ("Case one passed", false),
            ("building", false),
        ] {
            assert_eq!(says_passed(output), has_passed, "{output}");
        }
    }

    #[test]
    fn the_line_of_a_failure_says_something() {
        for (output, line) in [
            (
                "Traceback (most recent call last):\n    raise KeyError(x)\nKeyError: 'C'\n[exit code: 1]",
                "KeyError: 'C'",
            ),
            ("error[E0308]: mismatched types\n  |\nerror: could not compile `shop`", "error[E0308]: mismatched types"),
            ("running\n1 failed\n=====\n}\n[exit code: 1]", "1 failed"),
            ("Error: {\n  \"message\": \"No credit\"\n}", "Error: { \"message\": \"No credit\" }"),
            ("[main] the sandbox is gone\n^^^\n[exit code: 2]", "[main] the sandbox is gone"),
            ("[exit code: 2]", "[exit code: 2]"),
        ] {
            assert_eq!(line_of_failure(output), line);
        }
    }
}
