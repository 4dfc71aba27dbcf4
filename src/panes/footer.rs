//! The keys that matter now, and the answer to the last one.

use ratatui::text::{Line, Span};

use super::layout::{Lines, join, notice, spread};
use super::view::View;
use crate::app::Mode;
use crate::app::browse::Coverage;
use crate::app::modes::Hint;
use crate::domain::text::safe;
use crate::words::tr;

pub(super) fn lines(view: View, width: usize) -> Lines {
    let mut lines = Lines::new();
    if let Some(flash) = view.app.flash(view.own_now) {
        let style = if flash.is_error { view.theme.danger } else { view.theme.warning };
        lines.extend(notice(&flash.text, width, 3, style));
    }
    lines.extend(query_line(view, width));
    let spans = |(key, word): Hint| vec![Span::styled(format!(" {key}"), view.theme.key), format!(" {word}").into()];
    let mut hints = view.app.hints(view.own_now);
    hints.retain(|(key, _)| !key.trim().is_empty());
    // The last hint is the way to all the others, so room is kept for it.
    let last = hints.pop().map(spans).unwrap_or_default();
    let room = width.saturating_sub(super::layout::width_of(&last) + 1);
    let first = join(hints.into_iter().map(spans), &" ".into(), room);
    lines.push(join([first, last], &" ".into(), width).into());
    lines
}

fn query_line(view: View, width: usize) -> Option<Line<'static>> {
    let (app, search) = (view.app, &view.app.stream.search);
    let (query, is_typing) =
        (if app.open.is_some() { &search.query } else { &app.list.query }, matches!(app.mode, Mode::Query));
    let place = app.stream.scroll.cursor.and_then(|cursor| search.matches.binary_search(&cursor).ok());
    let (place, count) = (place.map(|at| tr!("place-of", place = at + 1)).unwrap_or_default(), search.matches.len());
    let found = match search.coverage {
        _ if app.open.is_none() || query.is_empty() => String::new(),
        Coverage::Reading => tr!("place-count-reading", place, count),
        Coverage::Whole => tr!("place-count-found", place, count),
        Coverage::Unreadable => tr!("place-count-found-not-all", place, count),
    };
    let typed = vec![
        Span::styled(" /", view.theme.key),
        safe(query).into_owned().into(),
        if is_typing { "▌" } else { "" }.into(),
    ];
    (is_typing || !query.is_empty()).then(|| spread(typed, vec![view.muted(found)], width))
}
