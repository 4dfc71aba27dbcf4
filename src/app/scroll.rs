//! Where the operator is in a list of rows.

use super::keys::Action;

#[derive(Clone, Debug, Default)]
pub struct Scroll {
    /// `None` follows the tail.
    pub cursor: Option<usize>,
    /// The first row in view and the number of rows in view, as of the last frame.
    pub top: usize,
    pub page: usize,
}

impl Scroll {
    /// Moves the cursor among `count` rows, and returns where it stands.
    pub fn apply(&mut self, action: Action, count: usize) -> usize {
        let (from, page) = (*self.cursor.get_or_insert(0), self.page.max(1));
        let (to, top) = match action {
            Action::Up => (from.saturating_sub(1), self.top),
            Action::Down => (from + 1, self.top),
            Action::PageUp => (from.saturating_sub(page), self.top.saturating_sub(page)),
            Action::PageDown => (from + page, self.top + page),
            Action::Top => (0, self.top),
            Action::Follow => (count, self.top),
            _ => return from,
        };
        self.top = top;
        *self.cursor.insert(to.min(count.saturating_sub(1)))
    }

    /// Scrolls a text. Only the drawing knows where that ends, so the next frame pulls the cursor back.
    pub fn apply_to_text(&mut self, action: Action) {
        self.apply(action, usize::MAX / 2);
    }
}

/// The index after or before `at` among `count`, wrapping at either end.
pub(super) fn wrapping_step(at: usize, count: usize, forwards: bool) -> usize {
    (at + if forwards { 1 } else { count - 1 }) % count
}
