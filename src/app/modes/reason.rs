//! Typing why a request is denied. The key alone denies too, after a pause in which a reason could have begun.

use crossterm::event::KeyEvent;

use super::{Hint, Mode, fixed};
use crate::app::cards::NEXT_LETTER;
use crate::app::editor::{Editor, is_escape, is_plain_enter};
use crate::app::{App, Intent};
use crate::domain::{Millis, SECOND};
use crate::protocol::order::Order;
use crate::words::tr;

const PAUSE_THAT_DENIES: Millis = 4 * SECOND;

#[derive(Debug)]
pub struct Denial {
    pub request: String,
    pub editor: Editor,
    /// When the deny key was pressed. `None` once another key has followed.
    untouched_since: Option<Millis>,
}

impl Denial {
    pub(in crate::app) fn begun(request: String, now: Millis) -> Self {
        Self { request, editor: Editor::default(), untouched_since: Some(now) }
    }

    /// When the denial is sent without a reason. `None` once the operator has begun one.
    pub fn due_at(&self) -> Option<Millis> {
        self.editor.is_blank().then_some(self.untouched_since? + PAUSE_THAT_DENIES)
    }

    pub(super) fn hints(&self) -> Vec<Hint> {
        let deny = if self.editor.is_blank() { tr("deny-without-reason") } else { tr("deny-with-this-reason") };
        fixed([("Enter", deny), ("Esc", tr("cancel"))])
    }

    fn order(self) -> Order {
        Order::Deny { request: self.request, reason: self.editor.text(), id: uuid::Uuid::new_v4().to_string() }
    }
}

impl App {
    pub(super) fn in_reason(&mut self, mut denial: Denial, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let began_word = denial.untouched_since.take().is_some_and(|since| now < since + NEXT_LETTER)
            && key.code.as_char().is_some_and(char::is_alphabetic);
        let is_typing = !began_word && !is_escape(key) && !is_plain_enter(key);
        let mut intents = self.order(Order::Typing { request: denial.request.clone(), is_typing });
        if began_word {
            self.take_for_typing(now);
        } else if is_typing {
            denial.editor.press(key);
            self.mode = Mode::Reason(denial);
        } else if is_plain_enter(key) {
            intents.extend(self.order(denial.order()));
        }
        intents
    }

    pub(in crate::app) fn denial_due_at(&self) -> Option<Millis> {
        if let Mode::Reason(denial) = &self.mode { denial.due_at() } else { None }
    }

    pub(in crate::app) fn due_denial(&mut self, now: Millis) -> Option<Intent> {
        self.denial_due_at().filter(|due| *due <= now)?;
        let Mode::Reason(denial) = std::mem::take(&mut self.mode) else { return None };
        self.order(denial.order()).pop()
    }
}
