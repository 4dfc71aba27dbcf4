//! Causes of a syntax error that can't be seen in an editor, or that a parser's own words would not name.

use super::error::Problem;
use super::lookalikes;

/// `stops_at` gives the line on which the parser refuses a text, as it refuses this one on `line`.
pub fn explain(text: &str, line: usize, stops_at: impl Fn(&str) -> Option<usize>) -> Option<Problem> {
    let lines: Vec<&str> = text.split('\n').collect();
    // A string or a comment may hold any character, so a lookalike is blamed only where the error goes with it.
    let lookalike_on = |number: usize| {
        let at = number.checked_sub(1)?;
        let (advice, straight) = (lookalikes::advice(lines.get(at)?)?, lookalikes::straightened(lines[at]));
        let mended = [&lines[..at], &[&straight], &lines[at + 1..]].concat().join("\n");
        (stops_at(&mended) != Some(line)).then(|| Problem::new(advice).on_line(number))
    };
    if lines.get(line.checked_sub(1)?)?.trim_start().starts_with("```") {
        return Some(Problem::new("is a Markdown code fence; delete the lines with ```").on_line(line));
    }
    // YAML notices a broken key only on the line after it.
    lookalike_on(line).or_else(|| lookalike_on(line - 1))
}
