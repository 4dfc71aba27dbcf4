//! Text fitted to columns. Whatever comes from the harness is made safe on its way through here.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::app::editor::Editor;
pub(super) use crate::domain::columns::{column, cut, fit};
use crate::domain::text::safe;

pub type Lines = Vec<Line<'static>>;

/// Lazy by source line, so that what isn't visible is never wrapped.
pub fn wrap(text: &str, width: usize) -> impl Iterator<Item = String> {
    text.trim_end().lines().flat_map(move |line| wrap_line(&safe(line), width))
}

/// One line that is safe already, in pieces of at most `width` columns.
pub fn wrap_line(line: &str, width: usize) -> Vec<String> {
    let (width, mut pieces) = (width.max(2), Vec::new());
    for piece in textwrap::wrap(line, width) {
        // textwrap measures characters one by one, and takes an emoji such as ❤️ for half as wide as it is drawn.
        let (mut start, mut used) = (0, 0);
        if piece.width() > width {
            for (at, grapheme) in piece.grapheme_indices(true) {
                if used + grapheme.width() > width && at > start {
                    pieces.push(piece[start..at].to_owned());
                    (start, used) = (at, 0);
                }
                used += grapheme.width();
            }
        }
        pieces.push(piece[start..].to_owned());
    }
    pieces
}

/// A message in one style and `most` lines, with a margin. An ellipsis shows where it was cut.
pub fn notice(text: &str, width: usize, most: usize, style: Style) -> Lines {
    let room = width.saturating_sub(2);
    let mut lines: Vec<_> = wrap(text, room).take(most + 1).collect();
    if lines.len() > most {
        let rest = lines.split_off(most - 1).join(" ");
        lines.push(cut(&rest, room));
    }
    lines.into_iter().map(|line| Line::styled(format!(" {line}"), style)).collect()
}

pub fn paragraph(text: &str, width: usize, style: Style) -> impl Iterator<Item = Line<'static>> {
    wrap(text, width).map(move |line| Line::styled(line, style))
}

/// `text` beside `term`, wrapped in a column of its own.
pub fn hanging(term: Span<'static>, text: &str, width: usize) -> Lines {
    let indent = term.width();
    let starts = [term].into_iter().chain(std::iter::repeat(" ".repeat(indent).into()));
    starts
        .zip(wrap(text, width.saturating_sub(indent)))
        .map(|(start, text)| Line::from(vec![start, text.into()]))
        .collect()
}

pub fn width_of(spans: &[Span]) -> usize {
    spans.iter().map(Span::width).sum()
}

/// `left` and `right` at the two ends of `width` columns. The left gives way.
pub fn spread(left: Vec<Span<'static>>, right: Vec<Span<'static>>, width: usize) -> Line<'static> {
    let room = width.saturating_sub(width_of(&right));
    let mut free = if right.is_empty() { room } else { room.saturating_sub(1) };
    let mut spans = Vec::new();
    for span in left {
        if span.width() > free {
            spans.push(Span::styled(cut(&span.content, free), span.style));
            break;
        }
        free -= span.width();
        spans.push(span);
    }
    spans.push(" ".repeat(room.saturating_sub(width_of(&spans))).into());
    spans.extend(right);
    spans.into()
}

/// As many of `parts`, in order, as fit into `width`.
pub fn join(
    parts: impl IntoIterator<Item = Vec<Span<'static>>>,
    separator: &Span<'static>,
    width: usize,
) -> Vec<Span<'static>> {
    let mut spans = Vec::new();
    for part in parts {
        let gap = (!spans.is_empty()).then(|| separator.clone());
        if width_of(&spans) + width_of(gap.as_slice()) + width_of(&part) <= width {
            spans.extend(gap.into_iter().chain(part));
        }
    }
    spans
}

/// `part` of `whole` in `cells` columns, to an eighth of a cell.
pub fn bar(part: u64, whole: u64, cells: usize) -> String {
    let eighths = (u128::from(part.min(whole)) * cells as u128 * 8 / u128::from(whole.max(1))) as usize;
    let edge = " ▏▎▍▌▋▊▉".chars().nth(eighths % 8).filter(|edge| *edge != ' ');
    std::iter::repeat_n('█', eighths / 8).chain(edge).chain(std::iter::repeat('░')).take(cells).collect()
}

/// A cell filled from below, in eighths.
pub fn level(eighths: u64) -> char {
    " ▁▂▃▄▅▆▇".chars().nth(eighths.min(8) as usize).unwrap_or('█')
}

/// Whether [`paint`] would show all of `lines`.
pub fn fits(lines: &[Line], area: Rect) -> bool {
    lines.len() <= area.height.into() && lines.iter().all(|line| line.width() <= area.width.into())
}

pub fn paint(buffer: &mut Buffer, area: Rect, lines: impl IntoIterator<Item = Line<'static>>) {
    for (y, line) in (area.top()..area.bottom()).zip(lines) {
        buffer.set_style(Rect { y, height: 1, ..area }, line.style);
        buffer.set_line(area.x, y, &line, area.width);
    }
}

/// Cuts `rows` off the top of `area`.
pub fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    let taken = Rect { height, ..*area };
    (area.y, area.height) = (area.y + height, area.height - height);
    taken
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub fn editor_height(editor: &Editor, width: usize) -> usize {
    const EDITOR_LINES: usize = 8;
    let lines = editor.0.lines().iter().take(EDITOR_LINES);
    lines.map(|line| wrap(line, width.saturating_sub(1)).count().max(1)).sum::<usize>().min(EDITOR_LINES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_never_cross_the_edge() {
        for width in 0..14 {
            assert_eq!(column("ab中文👨‍👩‍👧字\x1b", width).width(), width);
            assert_eq!(spread(vec!["中文中文中文中文".into()], vec![], width).width(), width);
        }
        assert_eq!(fit("中文字", 4), "中…");
        assert_eq!([bar(0, 8, 2), bar(5, 8, 2), bar(9, 8, 2)], ["░░", "█▎", "██"]);
    }
}
