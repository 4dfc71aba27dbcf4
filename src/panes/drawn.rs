//! What a frame reports back.

use std::ops::Range;

use ratatui::layout::Rect;

use crate::app::modes::rewind::Rewind;
use crate::app::{App, Mode};
use crate::domain::{Seq, SessionId};
use crate::guards::entry::Target;

/// What only the drawing knows.
#[derive(Debug, Default)]
pub struct Drawn {
    /// The first row or line in view, and how many are.
    pub window: Option<(usize, usize)>,
    /// Where the stream is, if it is in view.
    pub stream: Rect,
    /// Events in view whose texts are not in memory.
    pub missing: Option<(SessionId, Range<Seq>)>,
    /// The request whose card is in view.
    pub card: Option<String>,
    /// The hold of the run on screen.
    pub hold: Target,
    /// The last line of that request is in view.
    pub card_shows_end: bool,
    /// The first line of each row or session in view.
    pub places: Vec<(u16, usize)>,
    /// The width of the list of changed files.
    pub files_width: u16,
}

impl Drawn {
    /// Keeps the scroll position that this frame settled on.
    pub fn settle(&self, app: &mut App) {
        let is_whole = self.card.as_ref().is_some_and(|request| app.has_whole_text_of(request));
        app.cards.is_cut = !(is_whole && self.card_shows_end);
        app.places.clone_from(&self.places);
        let Some((top, page)) = self.window else { return };
        let scroll = match (&mut app.mode, &mut app.review) {
            (Mode::Page { scroll, .. } | Mode::Rewind(Rewind { scroll, .. }), _) => {
                scroll.cursor = Some(top);
                scroll
            }
            (Mode::Menu(menu) | Mode::Edit { menu, .. }, _) => &mut menu.scroll,
            (_, Some(review)) => {
                (review.top, review.page, review.files_width) = (top, page, self.files_width);
                return;
            }
            _ if app.open.is_some() => &mut app.stream.scroll,
            _ => &mut app.list.scroll,
        };
        (scroll.top, scroll.page) = (top, page);
    }
}
