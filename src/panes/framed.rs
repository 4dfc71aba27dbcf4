//! A box with a title: the shape of every card, form and page.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Padding, Widget};

use super::drawn::Drawn;
use super::layout::{Lines, fit, fits, paint, take_bottom};
use super::view::View;
use crate::app::keys::Action;
use crate::words::tr;

/// Borders and padding.
pub(super) const FRAME_WIDTH: usize = 4;

/// The columns inside a frame that is `width` wide.
pub(super) fn inner_width(width: u16) -> usize {
    usize::from(width).saturating_sub(FRAME_WIDTH)
}

#[derive(Default)]
pub(super) struct Card {
    pub style: Style,
    pub title: String,
    pub corner: Span<'static>,
    pub lines: Lines,
    /// The request that it shows.
    pub request: Option<String>,
}

impl Card {
    /// Takes at most `height` lines from the bottom of `area`.
    pub fn draw(mut self, view: View, buffer: &mut Buffer, area: &mut Rect, height: u16, drawn: &mut Drawn) {
        let room = usize::from(height).saturating_sub(2).max(1);
        let is_cut = self.lines.len() > room;
        if is_cut && self.request.is_some() {
            let more = tr!("there-is-more", key = view.key(Action::ReadRequest));
            self.lines.truncate(room.saturating_sub(1).max(1));
            self.lines.push(Line::styled(more, view.theme.warning));
        }
        let inner =
            frame(buffer, take_bottom(area, self.lines.len().min(room) + 2), self.style, &self.title, self.corner);
        drawn.card_shows_end = !is_cut && fits(&self.lines, inner);
        paint(buffer, inner, self.lines);
        drawn.card = if inner.is_empty() { None } else { self.request };
    }
}

/// Draws a border with a title at each end. Returns the room inside.
pub(super) fn frame(buffer: &mut Buffer, area: Rect, style: Style, title: &str, corner: Span<'static>) -> Rect {
    let title = fit(title, usize::from(area.width).saturating_sub(corner.width() + FRAME_WIDTH));
    let block = (Block::bordered().border_style(style).padding(Padding::horizontal(1)))
        .title(Span::styled(format!(" {title} "), style.bold()))
        .title(Line::from(corner).right_aligned());
    let inner = block.inner(area);
    block.render(area, buffer);
    inner
}
