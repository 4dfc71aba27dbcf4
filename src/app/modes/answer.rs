//! Answering a question. Its form is kept with the cards, so it outlasts this mode.

use crossterm::event::KeyEvent;

use super::{Hint, Mode, fixed};
use crate::app::answer_form::Pressed;
use crate::app::editor::is_escape;
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::domain::request::Settlement;
use crate::protocol::order::Order;
use crate::words::tr;

impl App {
    pub(super) fn answer_hints(&self, request: &str) -> Vec<Hint> {
        let Some(form) = self.cards.forms.get(request) else { return Vec::new() };
        let (question, field) = form.current();
        let choose = match () {
            () if field.is_typing(question) => ("Ctrl-j", tr("new-line")),
            () if question.multi_select => ("1-9", tr("toggle")),
            () => ("1-9", tr("pick")),
        };
        let onward = [("Enter", if form.is_last() { tr("send") } else { tr("next") }), choose, ("Tab", tr("skip"))];
        let back = (form.at > 0).then_some(("Shift-Tab", tr("back")));
        fixed(onward.into_iter().chain(back).chain([("Esc", tr("later"))]))
    }

    pub(super) fn in_answer(&mut self, request: String, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let form = self.cards.forms.get_mut(&request);
        let pressed = if is_escape(key) { None } else { form.map(|form| form.press(key)) };
        let pressed = pressed.map(|pressed| if self.was_seen(&request, now) { pressed } else { Pressed::Editing });
        let is_typing = matches!(pressed, Some(Pressed::Editing | Pressed::NothingChosen));
        let mut intents = self.order(Order::Typing { request: request.clone(), is_typing });
        match pressed {
            Some(Pressed::NothingChosen) => self.tell(tr("pick-option-or-type-answer-first"), now),
            Some(Pressed::Done(answers)) => {
                if let Some(order) = self.settlement(&request, Settlement::Answers(answers), now) {
                    intents.extend(self.order(order));
                }
            }
            _ => {}
        }
        if is_typing {
            self.mode = Mode::Answer { request };
        }
        intents
    }
}
