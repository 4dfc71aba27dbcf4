//! Typing how much more money a release allows.

use crossterm::event::KeyEvent;

use super::{Hint, Mode, fixed};
use crate::app::editor::{Editor, is_escape, is_plain_enter};
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::guards::entry::Target;
use crate::protocol::order::Order;
use crate::words::tr;

pub(super) fn hints() -> Vec<Hint> {
    fixed([("Enter", tr("release")), ("Esc", tr("cancel"))])
}

impl App {
    pub(super) fn ask_amount(&mut self, now: Millis) {
        let Some(amount) = self.focused_run().and_then(|run| run.engine.offered_amount()) else {
            return self.tell(tr("only-hold-or-warning-about-money"), now);
        };
        let editor = Editor::offering(&f64::from(amount).to_string());
        self.mode = Mode::Amount { hold: self.cards.hold_seen(now), editor };
    }

    pub(super) fn in_amount(&mut self, hold: Target, mut editor: Editor, key: KeyEvent) -> Vec<Intent> {
        if is_escape(key) {
            return Vec::new();
        }
        let Some(run) = self.focused_run() else { return Vec::new() };
        match run.engine.policy().prices.amount(&editor.text()) {
            _ if !is_plain_enter(key) => editor.press(key),
            Some(amount) => return self.order(Order::Release(hold, Some(amount))),
            None => self.complain(tr("that-is-no-amount")),
        }
        self.mode = Mode::Amount { hold, editor };
        Vec::new()
    }
}
