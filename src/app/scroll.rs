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
    /// Moves among `count` rows; past the last is the tail.
    pub fn apply(&mut self, action: Action, count: usize) {
        let (from, page) = (self.cursor.unwrap_or(count), self.page.max(1));
        let to = match action {
            Action::Up => from.saturating_sub(1),
            Action::Down => from + 1,
            Action::PageUp => from.saturating_sub(page),
            Action::PageDown => from + page,
            Action::Top => 0,
            Action::Follow => count,
            _ => return,
        };
        match action {
            Action::PageUp => self.top = self.top.saturating_sub(page),
            Action::PageDown => self.top += page,
            _ => {}
        }
        self.cursor = (to < count).then_some(to);
    }

    /// As [`Self::apply`], in a list that has no tail to follow.
    pub fn apply_within(&mut self, action: Action, count: usize) -> usize {
        self.cursor.get_or_insert(0);
        self.apply(action, count);
        *self.cursor.get_or_insert(count.saturating_sub(1))
    }
}
