//! A run's changes: its files beside the diff of one. Only the lines in view are looked at.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::drawn::Drawn;
use super::framed::{FRAME_WIDTH, frame, inner_width};
use super::layout::{Lines, fit, notice, paint, paragraph, spread, take_top, width_of};
use super::view::View;
use crate::app::changes::{Review, Shown};
use crate::app::hunks::Hunks;
use crate::app::keys::Action;
use crate::domain::changes::{ChangedFile, Changes, FileChange, Lines as Counts, Source};
use crate::domain::columns::tail;
use crate::domain::text::{safe, tokens};
use crate::words::tr;

/// Below this width the files stand above the diff.
const SIDE_BY_SIDE_FROM: u16 = 70;
const COMMITS_SHOWN: usize = 5;

pub(super) fn draw(view: View, buffer: &mut Buffer, mut area: Rect, drawn: &mut Drawn) {
    let (Some(review), width) = (&view.app.review, usize::from(area.width)) else { return };
    let has_no_turn =
        view.app.focused_row().and_then(|row| row.state.as_ref()).is_some_and(|it| it.is_whole && it.facts.is_none());
    let changes = match view.app.changes() {
        Some(Ok(changes)) => changes,
        Some(Err(why)) => return paint(buffer, area, notice(why, width, 5, view.theme.warning)),
        None => {
            let words = if has_no_turn { tr("run-changed-nothing") } else { tr("reading-changes") };
            return paint(buffer, area, notice(words, width, 2, view.theme.muted));
        }
    };
    let notes = changes.notes(changes.is_empty()).enumerate().flat_map(|(at, note)| match at < changes.alerts.len() {
        true => notice(&format!("⚠ {note}"), width, 2, view.theme.danger),
        false => notice(&note, width, 2, view.theme.warning),
    });
    let mut notes: Lines = notes.collect();
    if notes.len() > usize::from(area.height / 3).max(2) {
        notes.truncate(usize::from(area.height / 3).max(2) - 1);
        notes.push(view.muted(tr!("key-shows-all-notes", key = view.key(Action::Result))).into());
    }
    paint(buffer, take_top(&mut area, notes.len()), notes);

    let files = if area.width >= SIDE_BY_SIDE_FROM {
        let widest = changes.files.iter().take(200).map(|file| file.path.width() + 16).max().unwrap_or(0);
        let files = Rect { width: (widest + FRAME_WIDTH).min(width / 3).max(26) as u16, ..area };
        (area.x, area.width, drawn.files_width) = (files.right(), area.width - files.width, files.width);
        files
    } else {
        let height = changes.files.len().clamp(1, usize::from(area.height / 4).max(1)) + 2;
        take_top(&mut area, height)
    };
    draw_files(view, buffer, files, changes, review, drawn);
    draw_diff(view, buffer, area, changes, review, drawn);
}

fn draw_files(view: View, buffer: &mut Buffer, area: Rect, changes: &Changes, review: &Review, drawn: &mut Drawn) {
    let title = review.turn.map_or_else(|| tr("whole-run").into(), |turn| tr!("turn-number-title", turn));
    let selected = view.app.reviewed_file().map_or(0, |(at, _)| at);
    let corner = (!changes.files.is_empty()).then(|| view.muted(format!(" {}/{} ", selected + 1, changes.files.len())));
    let inner = frame(buffer, area, view.theme.muted, &title, corner.unwrap_or_default());
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    let top = selected.saturating_sub(height / 2).min(changes.files.len().saturating_sub(height));
    let mut lines = Lines::new();
    for (at, file) in changes.files.iter().enumerate().skip(top).take(height) {
        drawn.places.push((inner.y + lines.len() as u16, at));
        let line = file_line(view, file, if at == selected { ">" } else { " " }, width);
        lines.push(if at == selected { view.selected(line) } else { line });
    }
    if !changes.commits.is_empty() {
        let heading = Line::styled(tr!("n-commits", count = changes.commits.len()), view.theme.title);
        lines.extend([Line::default(), heading]);
        let newest = changes.commits.iter().rev().take(COMMITS_SHOWN);
        lines.extend(newest.map(|commit| view.muted(fit(&commit.words(), width)).into()));
    }
    paint(buffer, inner, lines);
}

/// A long path keeps its end, which names the file.
pub(super) fn file_line(view: View, file: &ChangedFile, margin: &'static str, width: usize) -> Line<'static> {
    let (letter, style) = match file.change {
        _ if file.is_rewound => ("↩ ", view.theme.muted),
        FileChange::Added => ("A ", view.theme.added),
        FileChange::Deleted => ("D ", view.theme.removed),
        FileChange::Modified => ("M ", view.theme.warning),
    };
    let Counts { added, removed } = file.lines.unwrap_or_default();
    let counts =
        [(" +", added, view.theme.added), (" -", removed, view.theme.removed)].into_iter().filter(|it| it.1 > 0);
    let counts = Vec::from_iter(
        counts.map(|(sign, count, style)| Span::styled(format!("{sign}{}", tokens(count as u64)), style)),
    );
    let name = tail(&file.path, width.saturating_sub(width_of(&counts) + margin.len() + 3));
    spread(vec![margin.into(), Span::styled(letter, style), name.into()], counts, width)
}

fn draw_diff(view: View, buffer: &mut Buffer, area: Rect, changes: &Changes, review: &Review, drawn: &mut Drawn) {
    let (width, height) = (inner_width(area.width), usize::from(area.height).saturating_sub(2));
    let file = view.app.reviewed_file().map(|(_, file)| file);
    let words = |text: &str| paragraph(text, width, view.theme.muted).collect();
    let mut corner = Span::default();
    let lines = match (file, view.app.diff()) {
        (None, _) => words(&tr!("diff-changed", changes = changes.summary())),
        _ if changes.source == Source::Guess => words(tr("diff-needs-checkpoints")),
        (_, Some(Ok(Shown::Hunks(hunks)))) if hunks.count() > 0 => {
            let (lines, top, shown) = window(view, hunks, review.top, width, height);
            drawn.window = Some((top, shown));
            if shown < hunks.count() {
                corner = view.muted(format!(" {}% ", (top + shown) * 100 / hunks.count()));
            }
            lines
        }
        (_, Some(Ok(Shown::Hunks(_)))) => words(tr("no-line-differs")),
        (_, Some(Ok(Shown::Binary))) => words(tr("file-is-binary")),
        (_, Some(Ok(Shown::Withheld))) => words(tr("content-is-withheld")),
        (_, Some(Err(why))) => words(why),
        (_, None) => words(tr("reading-changes")),
    };
    let title =
        file.map_or_else(|| tr("Changed").into(), |file| tail(&file.words(), width.saturating_sub(corner.width() + 2)));
    let inner = frame(buffer, area, view.theme.muted, &title, corner);
    paint(buffer, inner, lines);
}

/// The screen's lines from the diff's line `wanted` on, the line that they really begin at, and how many are whole in view.
fn window(view: View, hunks: &Hunks, wanted: usize, width: usize, height: usize) -> (Lines, usize, usize) {
    let gutter = (hunks.count().saturating_sub(2)..hunks.count()).filter_map(|at| hunks.line(at).1).max().unwrap_or(0);
    let gutter = if width < 40 { 0 } else { gutter.to_string().len() + 1 };
    let wrapped = |at: usize| diff_line(view, hunks, at, (gutter, width), height);
    let whole_lines = |lines: &mut dyn Iterator<Item = usize>| {
        let mut used = 0;
        let fits = |at: &usize| {
            used += wrapped(*at).len();
            used <= height
        };
        lines.take_while(fits).count().max(1)
    };
    let top = wanted.min(hunks.count() - whole_lines(&mut (0..hunks.count()).rev()));
    ((top..hunks.count()).flat_map(wrapped).take(height).collect(), top, whole_lines(&mut (top..hunks.count())))
}

/// One line of the diff, wrapped to at most `most` screen lines. If it needs more, the last one says so.
fn diff_line(view: View, hunks: &Hunks, at: usize, (gutter, width): (usize, usize), most: usize) -> Lines {
    let (text, number) = hunks.line(at);
    let (sign, style) = match text.as_bytes().first() {
        Some(b'+') => ("+", view.theme.added),
        Some(b'-') => ("-", view.theme.removed),
        Some(b'@' | b'\\') => return vec![view.muted(fit(text, width)).into()],
        _ => (" ", view.theme.text),
    };
    let margin = |number: Option<usize>, sign: &'static str| {
        let number = number.filter(|_| gutter > 0).map(|number| format!("{number} ")).unwrap_or_default();
        Line::from(vec![view.muted(format!("{number:>gutter$}")), Span::styled(sign, style)])
    };
    let (mut lines, room, mut used) = (vec![margin(number, sign)], width.saturating_sub(gutter + 1).max(2), 0);
    for (piece, is_changed) in hunks.pieces(at) {
        let style: Style = if is_changed { style.reversed() } else { style };
        for grapheme in safe(&piece[..piece.floor_char_boundary(4 * room * (most + 1))]).graphemes(true) {
            if used + grapheme.width() > room && lines.len() >= most {
                lines.splice(lines.len() - 1.., [view.muted(fit(tr("line-goes-on"), width)).into()]);
                return lines;
            } else if used + grapheme.width() > room {
                lines.push(margin(None, " "));
                used = 0;
            }
            used += grapheme.width();
            let Some(line) = lines.last_mut() else { break };
            match line.spans.last_mut().filter(|last| last.style == style) {
                Some(last) => last.content.to_mut().push_str(grapheme),
                None => line.push_span(Span::styled(grapheme.to_owned(), style)),
            }
        }
    }
    lines
}
