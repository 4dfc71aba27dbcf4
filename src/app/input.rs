//! Keys and pasted text to intents.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::answer_form::{AnswerForm, Pressed};
use super::editor::{is_escape, is_plain_enter};
use super::keys::Action;
use super::scroll::Scroll;
use super::{App, Intent, Order, Overlay, Page, sessions};
use crate::domain::Millis;
use crate::domain::message::Lane;
use crate::domain::request::Settlement;
use crate::domain::text::TEXT_LIMIT;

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

    /// `now` is when the key was read.
    pub fn press(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        self.flash = None;
        let action = self.keys.action(key);
        if action == Some(Action::Suspend) {
            return vec![Intent::Suspend];
        }
        let is_stray_letter = action.is_none() && key.code.as_char().is_some_and(char::is_alphabetic);
        if self.deciding.take_if(|(_, due)| is_stray_letter && now < *due).is_some() {
            // The rest of the sentence must land in an editor, not on other keys.
            self.overlay = Overlay::Steer;
            self.tell("That looked like typing, so nothing was decided. Esc closes this editor", now);
            return Vec::new();
        }
        match &mut self.overlay {
            Overlay::None if self.open.is_none() => {
                action.and_then(|action| self.in_list(action, now)).into_iter().collect()
            }
            Overlay::None => action.map(|action| self.in_run(action, now)).unwrap_or_default(),
            Overlay::Steer => self.in_steer(key),
            Overlay::Answer { request } => {
                let request = request.clone();
                self.in_answer(request, key, now)
            }
            Overlay::ConfirmStop | Overlay::ConfirmQuit => match (std::mem::take(&mut self.overlay), key.code) {
                (Overlay::ConfirmStop, KeyCode::Char('y')) => self.order(Order::Stop),
                (Overlay::ConfirmQuit, code) if code == KeyCode::Char('y') || action == Some(Action::Quit) => {
                    vec![Intent::Quit]
                }
                _ => Vec::new(),
            },
            Overlay::Page { page, scroll } => match action {
                Some(action @ (Action::Allow | Action::Deny | Action::Answer | Action::TimeOut))
                    if matches!(page, Page::Request(_)) =>
                {
                    self.overlay = Overlay::None;
                    self.on_card(action, now)
                }
                Some(
                    Action::Back
                    | Action::Quit
                    | Action::Inspect
                    | Action::Help
                    | Action::Settings
                    | Action::ReadRequest,
                ) => {
                    self.overlay = Overlay::None;
                    Vec::new()
                }
                Some(action @ (Action::Steer | Action::Stop | Action::Release)) if self.open.is_some() => {
                    self.overlay = Overlay::None;
                    self.in_run(action, now)
                }
                action => {
                    // The drawing knows where the text ends, and pulls the cursor back.
                    action.map(|action| scroll.apply_within(action, usize::MAX / 2));
                    Vec::new()
                }
            },
        }
    }

    /// Pasted text is text, never keys. With no editor open it begins a steer.
    pub fn paste(&mut self, text: &str, now: Millis) -> Vec<Intent> {
        let (fits, intents) = match (&self.overlay, self.open.clone()) {
            (Overlay::Answer { request }, _) => {
                let fits = self.forms.get_mut(request).is_none_or(|form| form.paste(text));
                (fits, self.order(Order::Typing { request: request.clone(), is_typing: true }))
            }
            (_, Some(root)) => {
                self.overlay = Overlay::Steer;
                (self.outbox_of(&root).draft.paste(text), Vec::new())
            }
            (_, None) => {
                self.tell("Open a session to paste into a steer", now);
                (true, Vec::new())
            }
        };
        if !fits {
            self.complain(format!(
                "Not pasted: a message holds {} KiB at most. Name a file instead",
                TEXT_LIMIT / 1024
            ));
        }
        intents
    }

    fn order(&self, order: Order) -> Vec<Intent> {
        self.open.clone().map(|root| Intent::Order(root, order)).into_iter().collect()
    }

    fn show(&mut self, page: Page) {
        self.overlay = Overlay::Page { page, scroll: Scroll::default() };
    }

    fn in_list(&mut self, action: Action, now: Millis) -> Option<Intent> {
        let rows = sessions::ranked(&self.board, now);
        self.list.scroll.cursor = Some(self.list.position(&rows));
        let at = self.list.scroll.apply_within(action, rows.len());
        self.list.id = rows.get(at).map(|(_, listing)| listing.id.clone());
        match action {
            Action::Inspect => {
                let root = self.list.id.clone()?;
                (self.open, self.came_from_list, self.scroll) = (Some(root.clone()), true, Scroll::default());
                return Some(Intent::Open(root));
            }
            Action::Help => self.show(Page::Help),
            Action::Settings => self.show(Page::Settings),
            Action::Quit => return self.quit(),
            _ => {}
        }
        None
    }

    fn in_run(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let rows = self.transcript().map_or(0, |transcript| transcript.rows.len());
        match action {
            Action::Steer => self.overlay = Overlay::Steer,
            Action::Answer
            | Action::TimeOut
            | Action::Allow
            | Action::Deny
            | Action::ReadRequest
            | Action::NextRequest => {
                return self.on_card(action, now);
            }
            Action::Release if self.watched().is_some_and(|watched| watched.engine.releasable().is_some()) => {
                return self.order(Order::Release);
            }
            Action::Release => self.tell("Nothing to release: no hold or cost warning is in force", now),
            Action::Stop => self.overlay = Overlay::ConfirmStop,
            Action::ToggleArmed => return self.order(Order::ToggleArmed),
            Action::PreviousSignal | Action::NextSignal => self.jump_to_signal(action == Action::NextSignal, now),
            Action::Inspect => {
                return self.inspect(self.scroll.cursor.unwrap_or(rows.saturating_sub(1))).into_iter().collect();
            }
            Action::Settings => self.show(Page::Settings),
            Action::Help => self.show(Page::Help),
            Action::Back if self.scroll.cursor.is_some() => self.scroll.cursor = None,
            Action::Back if self.came_from_list => self.open = None,
            Action::Quit => return self.quit().into_iter().collect(),
            _ => self.scroll.apply(action, rows),
        }
        Vec::new()
    }

    fn quit(&mut self) -> Option<Intent> {
        if !self.is_needed() {
            return Some(Intent::Quit);
        }
        self.overlay = Overlay::ConfirmQuit;
        None
    }

    fn jump_to_signal(&mut self, forwards: bool, now: Millis) {
        let from = self.scroll.cursor.unwrap_or(usize::MAX);
        match self
            .transcript()
            .and_then(|rows| if forwards { rows.landmark_after(from) } else { rows.landmark_before(from) })
        {
            Some(row) => self.scroll.cursor = Some(row),
            None => self.tell(if forwards { "No later signal" } else { "No earlier signal" }, now),
        }
    }

    fn inspect(&mut self, index: usize) -> Option<Intent> {
        let row = *self.transcript()?.rows.get(index)?;
        self.show(Page::Row { index, whole: Vec::new() });
        Some(Intent::Inspect(row))
    }

    fn on_card(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let Some(request) = self.card().map(|waiting| waiting.request.clone()) else {
            self.tell("Nothing is waiting for you", now);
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
                        format!(
                            "This is an approval: {} allows, {} denies",
                            self.keys.name(Action::Allow),
                            self.keys.name(Action::Deny)
                        ),
                        now,
                    ),
                }
            }
            _ if !self.was_seen(&request.id, now) => {
                self.tell("That key came as the request appeared, so it was ignored", now)
            }
            (Action::TimeOut, _) => self.decide(Order::TimeOut { request: request.id }, now),
            (_, Some(Settlement::Allow)) if self.card_is_cut => {
                self.show(Page::Request(request.id));
                self.tell(
                    format!("Part of it was out of view. {} again allows it", self.keys.name(Action::Allow)),
                    now,
                );
            }
            (_, Some(with)) => self.decide(Order::Settle { request: request.id, with }, now),
            (_, None) => self.tell(format!("This is a question: {} answers it", self.keys.name(Action::Answer)), now),
        }
        Vec::new()
    }

    fn in_steer(&mut self, key: KeyEvent) -> Vec<Intent> {
        let Some(root) = self.open.clone() else { return Vec::new() };
        let lane = match key.code {
            _ if is_escape(key) => None,
            _ if is_plain_enter(key) => Some(Some(Lane::NextStep)),
            KeyCode::Tab => Some(Some(Lane::NextTurn)),
            KeyCode::Char('o') if key.modifiers == KeyModifiers::CONTROL => Some(None),
            _ => {
                self.outbox_of(&root).draft.press(key);
                return Vec::new();
            }
        };
        self.overlay = Overlay::None;
        let Some(outgoing) = lane.and_then(|lane| self.outbox_of(&root).send(lane)) else { return Vec::new() };
        self.scroll.cursor = None;
        self.order(Order::Say(outgoing))
    }

    fn in_answer(&mut self, request: String, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let pressed = self.forms.get_mut(&request).filter(|_| !is_escape(key)).map(|form| form.press(key));
        let pressed = pressed.map(|pressed| if self.was_seen(&request, now) { pressed } else { Pressed::Editing });
        let is_typing = matches!(pressed, Some(Pressed::Editing | Pressed::NothingChosen));
        let mut intents = self.order(Order::Typing { request: request.clone(), is_typing });
        match pressed {
            Some(Pressed::NothingChosen) => {
                self.tell("Pick an option or type an answer first; Tab skips the question", now)
            }
            Some(Pressed::Done(answers)) => {
                intents.extend(self.order(Order::Settle { request, with: Settlement::Answers(answers) }))
            }
            _ => {}
        }
        if !is_typing {
            self.overlay = Overlay::None;
        }
        intents
    }
}
