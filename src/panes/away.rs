//! "While you were away": as a card at the top, and whole as a page.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::framed::{frame, inner_width};
use super::layout::{Lines, hanging, paint, take_top};
use super::view::View;
use crate::app::keys::Action;
use crate::protocol::view::Condition;
use crate::words::tr;

/// Takes its room from the top of `area`. Any key dismisses it, and acts as usual.
pub(super) fn draw(view: View, buffer: &mut Buffer, area: &mut Rect) {
    let (news, width) = (view.app.news(view.own_now), inner_width(area.width));
    let (room, mut lines) = (usize::from(area.height / 2).saturating_sub(2).max(1), Lines::new());
    for (shown, item) in news.iter().enumerate() {
        let (own, left) = (item_lines(view, item, width), news.len() - shown);
        if lines.len() + own.len() + usize::from(left > 1) > room {
            let runs = tr!("n-runs", count = left);
            // The worst is shown even if only its start fits.
            lines.extend(own.into_iter().take(if shown == 0 { room - 1 } else { 0 }));
            let more = tr!("key-shows-runs-more", key = view.key(Action::Away), runs);
            lines.push(Line::styled(more, view.theme.warning));
            break;
        }
        lines.extend(own);
    }
    if !lines.is_empty() {
        let since = view.muted(tr!("since-time", time = view.clock(view.app.away.since_last_key.time, "%H:%M")));
        let inner = frame(buffer, take_top(area, lines.len() + 2), view.theme.person, tr("while-you-were-away"), since);
        paint(buffer, inner, lines);
    }
}

/// The page's lines, and its corner.
pub(super) fn page(view: View, width: usize) -> (Lines, Span<'static>) {
    let moment = &view.app.away.since_last_absence;
    let news = moment.news(&view.app.fleet(), view.own_now);
    let mut lines: Lines = news.iter().flat_map(|item| item_lines(view, item, width)).collect();
    lines.extend(news.is_empty().then(|| Line::from(view.muted(tr("nothing-happened")))));
    let corner = match moment.time {
        0 => tr("runs-of-last-24-hours").to_owned(),
        time => tr!("since-time", time = view.clock(time, "%H:%M")),
    };
    (lines, view.muted(corner))
}

fn item_lines(view: View, (condition, text): &(Condition, String), width: usize) -> Lines {
    hanging(Span::styled(if condition.needs_person() { "! " } else { "· " }, view.style_for(*condition)), text, width)
}
