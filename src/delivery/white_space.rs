//! Whether a person who opens a notification gets to see all of its text.

use unicode_width::UnicodeWidthChar;

/// About as much as an opened notification shows on a phone.
const COLUMNS: usize = 40;
const ROWS: usize = 12;
/// Code and prose set their parts off with up to this many empty lines.
const USUAL_EMPTY_LINES: usize = 2;
/// A text with fewer characters in its average row is mostly empty.
const SPARSE_ROW: usize = 6;

/// Whether white space makes `text` seem to end before it does, or pushes its end out of the notification.
pub(super) fn hides_behind_white_space(text: &str) -> bool {
    let text = text.trim_end_matches(is_blank);
    let is_wide = |gap: &str| {
        gap.matches('\n').count() > USUAL_EMPTY_LINES + 1 || gap.split('\n').any(|blanks| columns(blanks) >= COLUMNS)
    };
    let rows: usize = text.lines().map(|line| columns(line).div_ceil(COLUMNS).max(1)).sum();
    // Many small gaps do what one large gap does, so each part of a notification's height counts by itself.
    let lines: Vec<_> = text.lines().collect();
    let is_sparse = |part: &str, rows| part.split(is_blank).map(columns).sum::<usize>() < rows * SPARSE_ROW;
    let has_sparse_part = is_sparse(text, rows) || lines.windows(ROWS).any(|part| is_sparse(&part.concat(), ROWS / 2));
    text.split(|c| !is_blank(c)).any(is_wide) || (rows > ROWS && has_sparse_part)
}

/// `text` without empty lines, and with one space for each run of blanks.
pub(super) fn without_gaps(text: &str) -> String {
    let close = |line: &str| Vec::from_iter(line.split(is_blank).filter(|word| !word.is_empty())).join(" ");
    Vec::from_iter(text.lines().map(close).filter(|line| !line.is_empty())).join("\n")
}

/// White space, what takes no room, and the blanks of Braille and Hangul, which Unicode counts as signs.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.width() == Some(0) || matches!(c, '\u{2800}' | '\u{115f}' | '\u{3164}' | '\u{ffa0}')
}

/// A font may give room to a character that should have none.
fn columns(text: &str) -> usize {
    text.chars().map(|c| c.width().unwrap_or(1).max(1)).sum()
}
