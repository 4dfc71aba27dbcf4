//! The cards of waiting requests and holds. A key decides only what was on screen, and nothing by accident.

use std::collections::HashMap;

use crossterm::event::KeyEvent;

use super::answer_form::AnswerForm;
use super::keys::Action;
use super::modes::Hint;
use super::modes::reason::Denial;
use super::{App, Intent, Mode, Page};
use crate::domain::Millis;
use crate::domain::request::Ask;
use crate::engine::Waiting;
use crate::guards::entry::Target;
use crate::protocol::order::Order;
use crate::words::tr;

/// A key this soon after a card appeared was meant for something else.
pub(super) const KEYS_IN_FLIGHT: Millis = 300;
/// `t`, `y` and `d` can't be undone, and begin "the", "yes" and "do". A letter this soon after takes them back.
pub(super) const NEXT_LETTER: Millis = 200;

#[derive(Debug, Default)]
pub struct Cards {
    /// Answers begun, by request. They outlast Esc and a reconnect.
    pub forms: HashMap<String, AnswerForm>,
    /// The frame that was laid out last lacks the end of its request.
    pub is_cut: bool,
    /// The requests whose end has been on screen, and since when.
    pub(super) ends_shown: HashMap<String, Millis>,
    /// The request that the operator chose among several.
    chosen: Option<String>,
    /// The request whose card is on screen, and since when.
    shown: Option<(String, Millis)>,
    /// The hold in the last frame.
    hold: Target,
    /// The hold that was on screen before, and when it left.
    earlier_hold: Option<(Target, Millis)>,
    /// A decision by one key, and when it is sent unless that key turns out to begin a word.
    deciding: Option<(Intent, Millis)>,
}

impl Cards {
    /// Records that a frame with this request's card and this hold has reached the terminal.
    pub fn note_shown(&mut self, request: Option<String>, hold: Target, now: Millis) {
        if let Some(request) = &request
            && !self.is_cut
        {
            self.ends_shown.entry(request.clone()).or_insert(now);
        }
        if self.shown.as_ref().map(|(id, _)| id) != request.as_ref() {
            self.shown = request.map(|id| (id, now));
        }
        let earlier = std::mem::replace(&mut self.hold, hold);
        if earlier != hold && earlier.hold.is_some() {
            self.earlier_hold = Some((earlier, now));
        }
    }

    /// The hold that a key at this time was meant for.
    pub(super) fn hold_seen(&self, now: Millis) -> Target {
        match self.earlier_hold {
            Some((earlier, left)) if now - left < KEYS_IN_FLIGHT && self.hold.hold.is_some() => earlier,
            _ => self.hold,
        }
    }

    pub(super) fn is_shown(&self, request: &str) -> bool {
        self.shown.as_ref().is_some_and(|(id, _)| id == request)
    }

    /// `by` is when a key was read, which may be before the newest frame.
    pub(super) fn has_shown_end_of(&self, request: &str, by: Millis) -> bool {
        self.ends_shown.get(request).is_some_and(|since| *since <= by)
    }

    /// Takes back a decision whose key turns out to have begun a text.
    pub(super) fn take_back_decision(&mut self) {
        self.deciding = None;
    }
}

impl App {
    /// The request whose card is in front.
    pub fn card(&self) -> Option<&Waiting> {
        let chosen = self.waiting().iter().find(|waiting| Some(&waiting.request.id) == self.cards.chosen.as_ref());
        chosen.or(self.waiting().first())
    }

    /// When [`Self::due_decision`] will next return an intent.
    pub fn decision_due_at(&self) -> Option<Millis> {
        self.cards.deciding.as_ref().map(|(_, due)| *due).or(self.denial_due_at())
    }

    pub fn due_decision(&mut self, now: Millis) -> Option<Intent> {
        // The keys of an open burst have not acted yet, and may take the decision back.
        if self.burst.is_open() {
            return None;
        }
        self.cards.deciding.take_if(|(_, due)| *due <= now).map(|(intent, _)| intent).or_else(|| self.due_denial(now))
    }

    pub(super) fn decide(&mut self, order: Order, now: Millis) {
        self.cards.deciding = self.order(order).pop().map(|intent| (intent, now + NEXT_LETTER));
    }

    pub(super) fn was_seen(&self, request: &str, now: Millis) -> bool {
        self.cards.shown.as_ref().is_some_and(|(id, since)| id == request && now - since >= KEYS_IN_FLIGHT)
    }

    /// Takes back a decision whose key turns out to have begun a word.
    pub(super) fn was_typing(&mut self, key: KeyEvent, now: Millis) -> bool {
        let is_letter = key.code.as_char().is_some_and(char::is_alphabetic);
        let acts_on_run = matches!(self.keys.action(key), Some(Action::Steer | Action::Quit));
        self.cards.deciding.take_if(|(_, due)| is_letter && !acts_on_run && now < *due).is_some()
    }

    pub(super) fn on_card(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let Some(request) = self.card().map(|waiting| waiting.request.clone()) else {
            self.tell(tr("nothing-waits-for-you-in-this-run"), now);
            return Vec::new();
        };
        // Pin the card, so that it stays in front when the order of the requests changes.
        self.cards.chosen = Some(request.id.clone());
        match (action, request.ask.decision(action == Action::Allow)) {
            (Action::NextRequest, _) => {
                let mut ids = self.waiting().iter().map(|waiting| &waiting.request.id);
                self.cards.chosen = ids.find(|id| **id == request.id).and(ids.next()).cloned();
            }
            (Action::ReadRequest, _) => self.show(Page::Request(request.id)),
            (Action::Answer, _) => {
                match self.focus().cloned().and_then(|root| AnswerForm::new(root, request.ask.questions())) {
                    Some(form) => {
                        self.cards.forms.entry(request.id.clone()).or_insert(form);
                        self.mode = Mode::Answer { request: request.id.clone() };
                        return self.order(Order::Typing { request: request.id, is_typing: true });
                    }
                    None => {
                        let [allow, deny] = [Action::Allow, Action::Deny].map(|action| self.keys.name(action));
                        self.tell(tr!("this-is-approval", allow, deny), now);
                    }
                }
            }
            _ if !self.was_seen(&request.id, now) => self.tell(tr("that-key-came-as-request-appeared"), now),
            (Action::TimeOut, _) if request.is_untimed() => self.tell(tr("this-one-has-no-timer"), now),
            (Action::TimeOut, _) => self.decide(Order::TimeOut { request: request.id }, now),
            (Action::Deny, Some(_)) => {
                self.mode = Mode::Reason(Denial::begun(request.id.clone(), now));
                return self.order(Order::Typing { request: request.id, is_typing: true });
            }
            (_, Some(with)) => {
                if let Some(order) = self.settlement(&request.id, with, now) {
                    self.decide(order, now);
                }
            }
            (_, None) if matches!(request.ask, Ask::Package { .. }) => {
                self.tell(tr("only-harness-web-page-can-allow-this"), now)
            }
            (_, None) => self.tell(tr!("this-is-question-key-answers-it", key = self.keys.name(Action::Answer)), now),
        }
        Vec::new()
    }

    pub(super) fn card_hints(&self) -> Vec<Hint> {
        let Some(request) = self.card().map(|waiting| &waiting.request) else { return Vec::new() };
        let hint = |action| self.hint(action);
        match request.ask {
            Ask::Package { .. } => vec![self.worded(Action::Deny, tr("decline"))],
            Ask::Questions(_) if request.is_untimed() => vec![hint(Action::Answer)],
            Ask::Questions(_) => vec![hint(Action::Answer), hint(Action::TimeOut)],
            Ask::Approval { .. } => vec![hint(Action::Allow), hint(Action::Deny), hint(Action::TimeOut)],
            Ask::PlanReview { .. } => vec![
                self.worded(Action::Allow, tr("approve")),
                self.worded(Action::Deny, tr("keep-planning")),
                hint(Action::Answer),
                hint(Action::TimeOut),
            ],
        }
    }
}
