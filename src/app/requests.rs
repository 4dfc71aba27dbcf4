//! Keys on a waiting request. No key decides one by accident.

use crossterm::event::KeyEvent;

use super::answer_form::{AnswerForm, Pressed};
use super::editor::is_escape;
use super::keys::Action;
use super::{App, Intent, Order, Overlay, Page};
use crate::domain::Millis;
use crate::domain::request::{Ask, Settlement};
use crate::domain::words::tr;

/// A key this soon after a card appeared was meant for something else.
const KEYS_IN_FLIGHT: Millis = 300;
/// `t`, `y` and `d` can't be undone, and begin "the", "yes" and "don't". A letter this soon after takes them back.
const NEXT_LETTER: Millis = 200;

impl App {
    /// When [`Self::due_decision`] has something.
    pub fn decision_due_at(&self) -> Option<Millis> {
        self.deciding.as_ref().map(|(_, due)| *due)
    }

    pub fn due_decision(&mut self, now: Millis) -> Option<Intent> {
        self.deciding.take_if(|(_, due)| *due <= now).map(|(intent, _)| intent)
    }

    fn decide(&mut self, order: Order, now: Millis) {
        self.deciding = self.order(order).pop().map(|intent| (intent, now + NEXT_LETTER));
    }

    fn was_seen(&self, request: &str, now: Millis) -> bool {
        self.card_shown.as_ref().is_some_and(|(id, since)| id == request && now - since >= KEYS_IN_FLIGHT)
    }

    /// Takes back a decision whose key turns out to have begun a word.
    pub(super) fn was_typing(&mut self, key: KeyEvent, now: Millis) -> bool {
        let is_letter = key.code.as_char().is_some_and(char::is_alphabetic);
        let acts_on_run = matches!(self.keys.action(key), Some(Action::Steer | Action::Quit));
        self.deciding.take_if(|(_, due)| is_letter && !acts_on_run && now < *due).is_some()
    }

    pub(super) fn on_card(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let Some(request) = self.card().map(|waiting| waiting.request.clone()) else {
            self.tell(tr("Nothing is waiting for you"), now);
            return Vec::new();
        };
        // It stays in front when the order of the requests changes.
        self.chosen_request = Some(request.id.clone());
        match (action, request.ask.decision(action == Action::Allow)) {
            (Action::NextRequest, _) => {
                let mut ids = self.waiting().iter().map(|waiting| &waiting.request.id);
                self.chosen_request = ids.find(|id| **id == request.id).and(ids.next()).cloned();
            }
            (Action::ReadRequest, _) => self.show(Page::Request(request.id)),
            (Action::Answer, _) => {
                match self.open.clone().and_then(|root| AnswerForm::new(root, request.ask.questions())) {
                    Some(form) => {
                        self.forms.entry(request.id.clone()).or_insert(form);
                        self.overlay = Overlay::Answer { request: request.id.clone() };
                        return self.order(Order::Typing { request: request.id, is_typing: true });
                    }
                    None => self.tell(
                        tr!(
                            "This is an approval: {allow} allows, {deny} denies",
                            allow = self.keys.name(Action::Allow),
                            deny = self.keys.name(Action::Deny)
                        ),
                        now,
                    ),
                }
            }
            _ if !self.was_seen(&request.id, now) => {
                self.tell(tr("That key came as the request appeared, so it was ignored"), now)
            }
            (Action::TimeOut, _) if request.is_untimed() => self.tell(tr("This one has no timer"), now),
            (Action::TimeOut, _) => self.decide(Order::TimeOut { request: request.id }, now),
            (_, Some(Settlement::Allow)) if self.card_is_cut => {
                self.show(Page::Request(request.id));
                self.tell(
                    tr!("Part of it was out of view. {key} again allows it", key = self.keys.name(Action::Allow)),
                    now,
                );
            }
            (_, Some(with)) => self.decide(Order::Settle { request: request.id, with }, now),
            (_, None) if matches!(request.ask, Ask::Package { .. }) => {
                self.tell(tr("Only the harness's web page can allow this"), now)
            }
            (_, None) => {
                self.tell(tr!("This is a question: {key} answers it", key = self.keys.name(Action::Answer)), now)
            }
        }
        Vec::new()
    }

    pub(super) fn in_answer(&mut self, request: String, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let pressed = self.forms.get_mut(&request).filter(|_| !is_escape(key)).map(|form| form.press(key));
        let pressed = pressed.map(|pressed| if self.was_seen(&request, now) { pressed } else { Pressed::Editing });
        let is_typing = matches!(pressed, Some(Pressed::Editing | Pressed::NothingChosen));
        let mut intents = self.order(Order::Typing { request: request.clone(), is_typing });
        match pressed {
            Some(Pressed::NothingChosen) => {
                self.tell(tr("Pick an option or type an answer first; Tab skips the question"), now)
            }
            Some(Pressed::Done(answers)) => intents
                .extend(self.order(Order::Settle { request: request.clone(), with: Settlement::Answers(answers) })),
            _ => {}
        }
        if is_typing {
            self.overlay = Overlay::Answer { request };
        }
        intents
    }
}
