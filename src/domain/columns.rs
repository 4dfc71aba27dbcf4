//! Text fitted to the columns of a terminal.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::text::one_line;

/// One line of at most `width` columns, with an ellipsis where it was cut.
pub fn fit(text: &str, width: usize) -> String {
    // Some graphemes take several characters for their columns.
    cut(&one_line(text, width * 4 + 8), width)
}

/// As [`fit`], for a line that is safe already and whose indent matters.
pub fn cut(line: &str, width: usize) -> String {
    if line.width() <= width {
        return line.to_owned();
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += grapheme.width();
        used < width
    };
    line.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

/// The end of a line that is safe already, in `width` columns at most.
pub fn tail(line: &str, width: usize) -> String {
    if line.width() <= width {
        return line.to_owned();
    }
    let start = line.grapheme_indices(true).map(|(at, _)| at).find(|at| line[*at..].width() < width);
    format!("{}{}", if width > 0 { "…" } else { "" }, &line[start.unwrap_or(line.len())..])
}

/// As [`fit`], and filled up with spaces.
pub fn column(text: &str, width: usize) -> String {
    let text = fit(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// As [`one_line`], within `columns`, and cut after a whole word where the text has words.
pub fn shortened(text: &str, columns: usize) -> String {
    let line = one_line(text, 4 * columns);
    if line.width() <= columns {
        return line;
    }
    let mut used = 0;
    let past = line.grapheme_indices(true).find(|(_, grapheme)| {
        used += grapheme.width();
        used >= columns
    });
    let end = past.map_or(line.len(), |(at, _)| at);
    let word_end = line[..line.ceil_char_boundary(end + 1)].rfind(' ').filter(|at| *at > end / 2);
    format!("{}…", line[..word_end.unwrap_or(end)].trim_end_matches([' ', ',', ':', ';']))
}

/// The widths of a table's columns within `room`, where each is followed by `gap` blanks. A column that gives way gets 0.
///
/// `wanted` has for each column the width of its widest cell, the least width at which it is of use, and when it gives
/// way: the lowest first, and `None` never. Room that is left over goes to the columns that were narrowed, in turn.
pub fn share(wanted: &[(usize, usize, Option<u8>)], room: usize, gap: usize) -> Vec<usize> {
    let mut widths = Vec::from_iter(wanted.iter().map(|(widest, least, _)| *widest.min(least)));
    let used = |widths: &[usize]| widths.iter().filter(|width| **width > 0).map(|width| width + gap).sum::<usize>();
    let room = room.saturating_add(gap);
    while used(&widths) > room {
        let yielding = (0..widths.len()).filter(|at| widths[*at] > 0).filter_map(|at| Some((wanted[at].2?, at))).min();
        match (yielding, (0..widths.len()).filter(|at| widths[*at] > 1).max_by_key(|at| widths[*at])) {
            (Some((_, at)), _) => widths[at] = 0,
            (None, Some(widest)) => widths[widest] -= 1,
            (None, None) => break,
        }
    }
    let mut spare = room.saturating_sub(used(&widths));
    loop {
        let narrowed =
            Vec::from_iter((0..widths.len()).filter(|at| (1..wanted[*at].0).contains(&widths[*at])).take(spare));
        if narrowed.is_empty() {
            return widths;
        }
        spare -= narrowed.len();
        narrowed.into_iter().for_each(|at| widths[at] += 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_give_way_in_their_order_and_spare_room_is_shared() {
        let wanted = [(7, 7, None), (30, 10, None), (5, 5, Some(1)), (6, 6, Some(2)), (40, 10, None)];
        for (room, widths) in [
            (usize::MAX, [7, 30, 5, 6, 40]),
            (48, [7, 13, 5, 6, 13]),
            (41, [7, 13, 0, 6, 12]),
            (29, [7, 10, 0, 0, 10]),
            (14, [4, 4, 0, 0, 4]),
        ] {
            assert_eq!(share(&wanted, room, 1), widths, "{room}");
        }
    }
}
