//! One file's diff, indexed so that any part of it can be drawn without a look at the rest.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

/// A longer line is rarely written by hand, and comparing its words would slow a frame.
const LONGEST_COMPARED: usize = 1_000;

#[derive(Debug)]
pub struct Hunks {
    text: String,
    lines: Vec<Line>,
}

#[derive(Debug)]
struct Line {
    bytes: Range<usize>,
    /// Its number in the new file, or for a removed line in the old one. 0 for a hunk's header or a note.
    number: usize,
    /// The added line that took this one's place, or the other way round.
    partner: Option<usize>,
}

impl Hunks {
    pub fn new(text: String) -> Self {
        let (mut lines, mut start, mut numbers, mut removed) = (Vec::<Line>::new(), 0, [0, 0], 0..0);
        for line in text.split_terminator('\n') {
            let (at, sign) = (lines.len(), line.as_bytes().first().copied().unwrap_or(b' '));
            let number = match sign {
                b'@' => {
                    let first = |range: &str| range.get(1..)?.split(',').next()?.parse().ok();
                    numbers = [1, 2].map(|word| line.split(' ').nth(word).and_then(first).unwrap_or(0));
                    0
                }
                b'\\' => 0,
                _ => {
                    let number = numbers[usize::from(sign != b'-')];
                    numbers = [numbers[0] + usize::from(sign != b'+'), numbers[1] + usize::from(sign != b'-')];
                    number
                }
            };
            let partner = if sign == b'+' { removed.next() } else { None };
            match sign {
                b'-' if removed.end == at && !removed.is_empty() => removed.end += 1,
                b'-' => removed = at..at + 1,
                b'+' | b'\\' => {}
                _ => removed = 0..0,
            }
            partner.into_iter().for_each(|partner| lines[partner].partner = Some(at));
            lines.push(Line { bytes: start..start + line.len(), number, partner });
            start += line.len() + 1;
        }
        Self { text, lines }
    }

    pub fn count(&self) -> usize {
        self.lines.len()
    }

    /// The line's text with its sign, and its number if it has one.
    pub fn line(&self, at: usize) -> (&str, Option<usize>) {
        let Line { bytes, number, .. } = &self.lines[at];
        (&self.text[bytes.clone()], Some(*number).filter(|number| *number > 0))
    }

    /// The line without its sign, in pieces, each with whether it differs from the line's partner. Lines that have
    /// little in common are not compared.
    pub fn pieces(&self, at: usize) -> Vec<(&str, bool)> {
        let code = |at: usize| self.line(at).0.get(1..).unwrap_or_default();
        let own = code(at);
        let other = self.lines[at].partner.map(code).filter(|other| own.len().max(other.len()) <= LONGEST_COMPARED);
        let Some(other) = other else { return vec![(own, false)] };
        let [words, others] = [own, other].map(|line| Vec::from_iter(line.split_word_bounds()));
        let (mut pieces, mut start, mut shared) = (Vec::new(), 0, 0);
        for op in capture_diff_slices(Algorithm::Myers, &words, &others) {
            let end = start + words[op.old_range()].iter().map(|word| word.len()).sum::<usize>();
            shared += if op.tag() == DiffTag::Equal { own[start..end].trim().len() } else { 0 };
            pieces.extend((end > start).then(|| (&own[start..end], op.tag() != DiffTag::Equal)));
            start = end;
        }
        if shared * 3 >= own.trim().len().min(other.trim().len()) { pieces } else { vec![(own, false)] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_and_only_the_words_that_differ_from_a_like_line_are_marked() {
        let text = "@@ -7,4 +9,4 @@\n same\n-let rate = 0.2;\n-gone for good\n+let rate = table();\n+nothing alike\n 尾\n+new\n";
        let hunks = Hunks::new(text.into());
        let numbers = Vec::from_iter((0..hunks.count()).map(|at| hunks.line(at).1.unwrap_or(0)));
        assert_eq!(numbers, [0, 9, 8, 9, 10, 11, 12, 13]);
        let marked = |at| String::from_iter(hunks.pieces(at).iter().filter(|piece| piece.1).map(|piece| piece.0));
        assert_eq!([1, 2, 3, 4, 5, 6, 7].map(marked), ["", "0.2", "", "table()", "", "", ""]);
        assert_eq!(String::from_iter(hunks.pieces(4).iter().map(|piece| piece.0)), "let rate = table();");
    }
}
