//! The list of sessions to pick from.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::layout::{column, fit, paint, paragraph, spread, take_top};
use super::{Drawn, View};
use crate::app::sessions::{Activity, ranked};
use crate::domain::text::span;
use crate::domain::{Listing, MINUTE};

pub(super) fn draw(view: View, buffer: &mut Buffer, mut area: Rect, drawn: &mut Drawn) {
    let (rows, width) = (ranked(&view.app.board, view.now), usize::from(area.width));
    let note = if rows.is_empty() {
        " No sessions yet. Start one in the harness; it shows up here."
    } else {
        " A session is guarded from when you open it until you quit."
    };
    let note: Vec<_> = paragraph(note, width, view.theme.muted).collect();
    paint(buffer, take_top(&mut area, note.len()), note);

    let (selected, height) = (view.app.list.position(&rows), usize::from(area.height).max(1));
    let top = view.app.list.scroll.top.clamp((selected + 1).saturating_sub(height), selected);
    let lines = rows
        .iter()
        .enumerate()
        .skip(top)
        .map(|(at, (activity, listing))| line(view, *activity, listing, at == selected, width));
    paint(buffer, area, lines);
    drawn.window = Some((top, height));
}

fn line(view: View, activity: Activity, listing: &Listing, is_selected: bool, width: usize) -> Line<'static> {
    let style = match activity {
        Activity::Held | Activity::Stalled => view.theme.danger,
        Activity::Waiting => view.theme.warning,
        Activity::Running => view.theme.good,
        Activity::Idle => view.theme.muted,
    };
    let title = if listing.title.is_empty() { "(no title)" } else { &listing.title };
    let left = vec![
        Span::raw(if is_selected { ">" } else { " " }),
        Span::styled(column(activity.name(), 9), style),
        view.muted(column(&listing.id.short(), 10)),
        fit(title, width).into(),
        view.muted(format!("  {}", fit(&listing.cwd, width))),
    ];
    let age = (view.now - listing.prompted_at) / MINUTE * MINUTE;
    let age = if age < MINUTE { "just now ".to_owned() } else { format!("{} ago ", span(age)) };
    let line = spread(left, (width >= 60).then(|| view.muted(age)).into_iter().collect(), width);
    if is_selected { line.style(view.theme.selected) } else { line }
}
