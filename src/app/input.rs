//! Keys and pasted text to intents.

use crossterm::event::{KeyCode, KeyEvent};

use super::answer_form::{AnswerForm, Pressed};
use super::editor::{is_escape, is_plain_enter};
use super::keys::Action;
use super::scroll::Scroll;
use super::{App, Intent, Order, Overlay, Page, sessions};
use crate::domain::Millis;
use crate::domain::message::Lane;
use crate::domain::request::Settlement;
use crate::domain::text::TEXT_LIMIT;
use crate::engine::Engine;

/// A key this soon after a card appeared was meant for something else.
const KEYS_IN_FLIGHT: Millis = 300;

impl App {
    /// `now` is when the key was read.
    pub fn press(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        self.flash = None;
        let action = self.keys.action(key);
        match &mut self.overlay {
            Overlay::None if self.open.is_none() => {
                action.and_then(|action| self.in_list(action)).into_iter().collect()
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

    fn in_list(&mut self, action: Action) -> Option<Intent> {
        let rows = sessions::ranked(&self.board);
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
            Action::Quit => return Some(Intent::Quit),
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
            Action::Back if self.came_from_list => return self.open.take().map(Intent::Close).into_iter().collect(),
            Action::Quit if self.is_needed() => self.overlay = Overlay::ConfirmQuit,
            Action::Quit => return vec![Intent::Quit],
            _ => self.scroll.apply(action, rows),
        }
        Vec::new()
    }

    /// Whether quitting would leave a running turn without its gates.
    fn is_needed(&self) -> bool {
        let guards = |engine: &Engine| engine.is_enforcing() && engine.is_armed() && engine.run().is_running();
        !self.is_demo && self.board.outage.is_none() && self.board.runs.values().any(|watched| guards(&watched.engine))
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
        let was_seen =
            self.card_shown.as_ref().is_some_and(|(id, since)| *id == request.id && now - since >= KEYS_IN_FLIGHT);
        // It stays in front when the order of the requests changes.
        self.chosen_request = Some(request.id.clone());
        match (action, request.ask.decision(action == Action::Allow)) {
            (Action::NextRequest, _) => {
                let mut ids = self.waiting().iter().map(|waiting| &waiting.request.id);
                self.chosen_request = ids.find(|id| **id == request.id).and(ids.next()).cloned();
            }
            (Action::ReadRequest, _) => self.show(Page::Request(request.id)),
            (Action::Answer, _) => match AnswerForm::new(request.ask.questions()) {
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
            },
            _ if !was_seen => self.tell("That key came as the request appeared, so it was ignored", now),
            (Action::TimeOut, _) => return self.order(Order::TimeOut { request: request.id }),
            (_, Some(with)) => return self.order(Order::Settle { request: request.id, with }),
            (_, None) => self.tell(format!("This is a question: {} answers it", self.keys.name(Action::Answer)), now),
        }
        Vec::new()
    }

    fn in_steer(&mut self, key: KeyEvent) -> Vec<Intent> {
        let Some(root) = self.open.clone() else { return Vec::new() };
        let lane = match key.code {
            _ if is_escape(key) => None,
            _ if is_plain_enter(key) => Some(Lane::NextStep),
            KeyCode::Tab => Some(Lane::NextTurn),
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
