//! Keys, clicks and pasted text to intents.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

use super::browse::Search;
use super::editor::{is_escape, is_plain_enter};
use super::keys::Action;
use super::menus::MenuKind;
use super::scroll::Scroll;
use super::{App, Intent, Order, Overlay, Page};
use crate::domain::Millis;
use crate::domain::message::Lane;
use crate::domain::text::{TEXT_LIMIT, one_line};
use crate::domain::words::{speaking, tr};

const QUERY_LIMIT: usize = 200;

impl App {
    /// `now` is when the key was read.
    pub fn press(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        speaking(self.language, || self.on_key(key, now))
    }

    fn on_key(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        self.flash = None;
        self.away.on_key(&self.board, now);
        let action = self.keys.action(key);
        if action == Some(Action::Suspend) {
            return vec![Intent::Suspend];
        }
        if self.was_typing(key, now) {
            // The rest of the sentence must land in an editor, not on other keys.
            self.overlay = Overlay::Steer;
            self.tell(tr("That looked like typing, so nothing was decided. Esc closes this editor"), now);
            return Vec::new();
        }
        // Whatever is to stay open puts itself back.
        match std::mem::take(&mut self.overlay) {
            Overlay::None => action.map(|action| self.on_action(action, now)).unwrap_or_default(),
            Overlay::Steer => self.in_steer(key),
            Overlay::Answer { request } => self.in_answer(request, key, now),
            Overlay::Query => self.in_query(key),
            Overlay::Menu(menu) => self.in_menu(menu, action, now),
            Overlay::Edit { menu, editor } => self.in_edit(menu, editor, key),
            Overlay::Page { page, scroll } => self.in_page(page, scroll, key, now),
            Overlay::ConfirmStop if key.code == KeyCode::Char('y') => self.order(Order::Stop),
            Overlay::ConfirmQuit if key.code == KeyCode::Char('y') || action == Some(Action::Quit) => {
                vec![Intent::Quit]
            }
            Overlay::ConfirmStop | Overlay::ConfirmQuit => Vec::new(),
        }
    }

    /// The wheel moves. A click selects, and on what is selected it opens. No click decides anything.
    pub fn point(&mut self, event: MouseEvent, now: Millis) -> Vec<Intent> {
        speaking(self.language, || self.on_mouse(event, now))
    }

    fn on_mouse(&mut self, event: MouseEvent, now: Millis) -> Vec<Intent> {
        let is_browsing = matches!(self.overlay, Overlay::None | Overlay::Menu(_) | Overlay::Page { .. });
        let place = self.places.iter().rfind(|(top, _)| *top <= event.row).map(|(_, place)| *place);
        let action = match (event.kind, place, &self.open) {
            (MouseEventKind::ScrollUp, ..) if is_browsing => Action::Up,
            (MouseEventKind::ScrollDown, ..) if is_browsing => Action::Down,
            (MouseEventKind::Down(MouseButton::Left), Some(row), Some(_)) if matches!(self.overlay, Overlay::None) => {
                let was_selected = self.scroll.cursor.replace(row) == Some(row);
                return was_selected.then(|| self.inspect(row)).flatten().into_iter().collect();
            }
            (MouseEventKind::Down(MouseButton::Left), Some(at), None) if matches!(self.overlay, Overlay::None) => {
                let clicked = self.listed(now).get(at).map(|(_, listing)| listing.id.clone());
                let was_selected = std::mem::replace(&mut self.list.id, clicked) == self.list.id;
                return if was_selected { self.in_list(Action::Inspect, now) } else { Vec::new() };
            }
            _ => return Vec::new(),
        };
        match (std::mem::take(&mut self.overlay), action) {
            (Overlay::Menu(menu), action) => self.in_menu(menu, Some(action), now),
            (Overlay::Page { page, mut scroll }, action) => {
                scroll.apply_within(action, usize::MAX / 2);
                self.overlay = Overlay::Page { page, scroll };
                Vec::new()
            }
            (_, action) => self.on_action(action, now),
        }
    }

    /// Pasted text is text, never keys. With no editor open it begins a steer.
    pub fn paste(&mut self, text: &str, now: Millis) -> Vec<Intent> {
        speaking(self.language, || self.on_paste(text, now))
    }

    fn on_paste(&mut self, text: &str, now: Millis) -> Vec<Intent> {
        let (fits, intents) = match (&mut self.overlay, self.open.clone()) {
            (Overlay::Answer { request }, _) => {
                let request = request.clone();
                (
                    self.forms.get_mut(&request).is_none_or(|form| form.paste(text)),
                    self.order(Order::Typing { request, is_typing: true }),
                )
            }
            (Overlay::Edit { editor, .. }, _) => (editor.paste(text), Vec::new()),
            (Overlay::Query, _) => (true, self.change_query(|query| query.push_str(&one_line(text, QUERY_LIMIT)))),
            _ if self.playback.is_some() => (true, Vec::new()),
            (_, Some(root)) => {
                self.overlay = Overlay::Steer;
                (self.outbox_of(&root).draft.paste(text), Vec::new())
            }
            (_, None) => {
                self.tell(tr("Open a session to paste into a steer"), now);
                (true, Vec::new())
            }
        };
        if !fits {
            self.complain(tr!(
                "Not pasted: a message holds {limit} KiB at most. Name a file instead",
                limit = TEXT_LIMIT / 1024
            ));
        }
        intents
    }

    pub(super) fn order(&self, order: Order) -> Vec<Intent> {
        self.open.clone().map(|root| Intent::Order(root, order)).into_iter().collect()
    }

    pub(super) fn show(&mut self, page: Page) {
        self.overlay = Overlay::Page { page, scroll: Scroll::default() };
    }

    fn on_action(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        match action {
            Action::Help => self.show(Page::Help),
            Action::Settings => return self.open_menu(MenuKind::Settings),
            Action::Plugins if self.playback.is_none() => return self.open_menu(MenuKind::Plugins),
            Action::NextAttention => return self.open_next_in_need(now),
            Action::Search => {
                (self.overlay, self.search) =
                    (Overlay::Query, Search { origin: self.scroll.cursor, ..Search::default() });
                return self.change_query(String::clear);
            }
            Action::Quit if self.is_needed() || !self.board.deferred.is_empty() => self.overlay = Overlay::ConfirmQuit,
            Action::Quit => return vec![Intent::Quit],
            _ if self.open.is_none() => return self.in_list(action, now),
            _ => return self.in_run(action, now),
        }
        Vec::new()
    }

    pub(super) fn in_run(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        match action {
            _ if action.needs_harness() && self.playback.is_some() => self.tell(tr("A replay can act on nothing"), now),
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
            Action::Release => self.tell(tr("Nothing to release: no hold or cost warning is in force"), now),
            Action::Stop => self.overlay = Overlay::ConfirmStop,
            Action::ToggleArmed => return self.order(Order::ToggleArmed),
            Action::PreviousSignal | Action::NextSignal => self.jump_to_signal(action == Action::NextSignal, now),
            Action::NextMatch | Action::PreviousMatch => self.next_match(action == Action::NextMatch, now),
            Action::Filter => return self.open_menu(MenuKind::Filter),
            Action::Timeline => return self.open_menu(MenuKind::Timeline),
            Action::Manage => return self.open_menu(MenuKind::Manage),
            Action::Model => return self.open_menu(MenuKind::Models),
            Action::Inspect => {
                let row = self.scroll.cursor.or_else(|| self.rows_before(usize::MAX).next());
                return row.and_then(|row| self.inspect(row)).into_iter().collect();
            }
            Action::Back if !self.search.query.is_empty() => {
                self.search = Search::default();
                return vec![Intent::Search];
            }
            Action::Back if self.scroll.cursor.is_some() => self.scroll.cursor = None,
            Action::Back if self.filter.is_on() => self.filter = Default::default(),
            Action::Back if self.came_from_list => self.open = None,
            _ => self.move_cursor(action),
        }
        Vec::new()
    }

    fn in_query(&mut self, key: KeyEvent) -> Vec<Intent> {
        if is_escape(key) {
            return self.change_query(String::clear);
        }
        if key.code != KeyCode::Enter {
            self.overlay = Overlay::Query;
        }
        match (key.code, key.modifiers - KeyModifiers::SHIFT) {
            (KeyCode::Backspace, _) => {
                self.change_query(|query| query.truncate(query.floor_char_boundary(query.len().saturating_sub(1))))
            }
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.change_query(String::clear),
            (KeyCode::Char(c), KeyModifiers::NONE) => {
                self.change_query(|query| query.extend((query.len() < QUERY_LIMIT).then_some(c)))
            }
            _ => Vec::new(),
        }
    }

    fn change_query(&mut self, change: impl FnOnce(&mut String)) -> Vec<Intent> {
        if self.open.is_none() {
            change(&mut self.list.query);
            return Vec::new();
        }
        change(&mut self.search.query);
        self.search_anew();
        vec![Intent::Search]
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
                self.overlay = Overlay::Steer;
                return Vec::new();
            }
        };
        let Some(outgoing) = lane.and_then(|lane| self.outbox_of(&root).send(lane)) else { return Vec::new() };
        self.scroll.cursor = None;
        self.order(Order::Say(outgoing))
    }
}
