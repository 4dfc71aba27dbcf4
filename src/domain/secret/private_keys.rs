//! The base64 between the two marker lines of a private key, of which one may have been cut off.
//!
//! Anything else between such lines stays, so that a command can't hide there.

use std::ops::Range;

use super::{end_of_run, is_cut, is_path};

/// A key's last line may be shorter.
const SHORTEST_LINE: usize = 16;
/// Room for the headers of an encrypted key.
const LONGEST_GAP: usize = 120;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let markers = markers(text);
    let mut found = Vec::new();
    for (at, (marker, begins)) in markers.iter().enumerate() {
        let earlier = at.checked_sub(1).map(|at| &markers[at]);
        if *begins {
            let end = markers.get(at + 1).map_or(text.len(), |(next, _)| next.start);
            found.extend(lines_beside(text, marker.end, lines(text, marker.end..end).into_iter()));
        } else {
            let start = earlier.map_or(0, |(earlier, _)| earlier.end);
            found.extend(lines_beside(text, marker.start, lines(text, start..marker.start).into_iter().rev()));
        }
    }
    found
}

/// Each with whether it begins a key.
fn markers(text: &str) -> Vec<(Range<usize>, bool)> {
    let mut markers = Vec::<(Range<usize>, bool)>::new();
    for (at, words) in text.match_indices("PRIVATE KEY") {
        let earliest = markers.last().map_or(0, |(last, _)| last.end).max(at.saturating_sub(40));
        let from = text.ceil_char_boundary(earliest).min(at);
        let label = |word| text[from..at].rfind(word).map(|start| from + start);
        let (begin, end) = (label("BEGIN "), label("END "));
        markers.extend(begin.max(end).map(|start| (start..at + words.len(), begin > end)));
    }
    markers
}

/// The runs of base64 that can be a key's lines. Those with only a line's end between them count as one.
fn lines(text: &str, within: Range<usize>) -> Vec<Range<usize>> {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let (part, mut at, mut lines) = (&text[..within.end], within.start, Vec::<Range<usize>>::new());
    while let Some(start) = part[at..].find(is_base64).map(|skipped| at + skipped) {
        let is_escape = part[..start].ends_with('\\') && part[start..].starts_with(['n', 'r']);
        at = if is_escape { start + 1 } else { end_of_run(part, start, is_base64) };
        let (run, rest) = (&part[start..at], &text[at..]);
        let is_full = run.len() >= 60 || (run.len() >= SHORTEST_LINE && !is_path(run));
        let is_last = || run.ends_with('=') || is_cut(rest) || after_line_end(rest).starts_with("-----END");
        let line_before = lines.last_mut().filter(|last| after_line_end(&text[last.end..]).len() == text.len() - start);
        match line_before {
            _ if is_escape => {}
            Some(last) if is_full || is_last() => last.end = at,
            _ if is_full || is_cut(rest) || (part[..start].trim_end().ends_with('…') && is_last()) => {
                lines.push(start..at)
            }
            _ => {}
        }
    }
    lines
}

/// A line may end in a line feed, in its escape, or in the space that stands for it in a text of one line.
fn after_line_end(text: &str) -> &str {
    const LONGEST: usize = 32;
    let step = |rest: &str| ["\\n", "\\r", "\n", "\r", " ", "\t"].iter().find(|end| rest.starts_with(**end)).copied();
    (0..LONGEST).fold(text, |rest, _| &rest[step(rest).map_or(0, str::len)..])
}

/// Those of `lines`, the nearest first, that belong to the marker at `edge`. A long gap or another command ends them.
fn lines_beside(text: &str, mut edge: usize, lines: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let belongs = |line: &Range<usize>| {
        let (gap, far_edge) =
            if line.start >= edge { (edge..line.start, line.end) } else { (line.end..edge, line.start) };
        edge = far_edge;
        gap.len() <= LONGEST_GAP && !text[gap].contains([';', '&'])
    };
    lines.take_while(belongs).collect()
}
