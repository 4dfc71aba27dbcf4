//! Keys, clicks and pasted text to intents.

use crossterm::event::{KeyEvent, MouseButton, MouseEvent, MouseEventKind};

use super::bursts::{Aim, Typed};
use super::keys::Action;
use super::modes::reason::Denial;
use super::{App, Intent, Mode, pasted};
use crate::domain::Millis;
use crate::domain::text::TEXT_LIMIT;
use crate::protocol::order::Order;
use crate::words::{speaking, tr};

impl App {
    /// Takes keys as the terminal gave them in one read. Most act only at the next [pause](Self::keys_paused).
    pub fn keys_arrived(&mut self, keys: &[KeyEvent], read_at: Millis) -> Vec<Intent> {
        let mut intents = Vec::new();
        for key in keys {
            let aim = match self.keys.action(*key) {
                Some(action) if self.is_browsing() && action.only_moves() => Aim::Cursor,
                _ if self.is_writing() => Aim::Editor,
                _ => Aim::Other,
            };
            let typed = self.burst.add(*key, read_at, aim);
            intents.extend(self.take_typed(typed, read_at));
        }
        intents
    }

    fn is_browsing(&self) -> bool {
        matches!(self.mode, Mode::Browse | Mode::Menu(_) | Mode::Page { .. })
    }

    pub fn keys_paused(&mut self, now: Millis) -> Vec<Intent> {
        let typed = self.burst.end();
        self.take_typed(typed, now)
    }

    fn take_typed(&mut self, typed: Vec<Typed>, now: Millis) -> Vec<Intent> {
        let language = self.preferences.language;
        let act = |typed| match typed {
            Typed::Key(key, read_at) if self.is_key_after_escape(key) => self.press_together(&[key], 0, read_at),
            Typed::Key(key, read_at) => self.press(key, read_at),
            Typed::Together { keys, acted, read_at } => self.press_together(&keys, acted, read_at),
            Typed::Text(text) => self.paste(&text, now),
        };
        speaking(language, || typed.into_iter().flat_map(act).collect())
    }

    /// A key that is known to be a keystroke. `now` is when it was read.
    pub fn press(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        speaking(self.preferences.language, || self.on_key(key, now))
    }

    fn on_key(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        self.flash = None;
        self.note_key(self.is_away(now), now);
        if self.keys.action(key) == Some(Action::Suspend) {
            return vec![Intent::Suspend];
        }
        if self.was_typing(key, now) {
            self.take_for_typing(now);
            return Vec::new();
        }
        self.press_in_mode(key, now)
    }

    /// Opens the steer editor, so that the rest of a sentence lands there and triggers no other keys.
    pub(super) fn take_for_typing(&mut self, now: Millis) {
        self.mode = Mode::Steer;
        self.tell(tr("that-looked-like-typing"), now);
    }

    /// The wheel moves. A click selects, and on what is selected it opens. No click decides anything.
    pub fn point(&mut self, event: MouseEvent, now: Millis) -> Vec<Intent> {
        speaking(self.preferences.language, || self.on_mouse(event, now))
    }

    fn on_mouse(&mut self, event: MouseEvent, now: Millis) -> Vec<Intent> {
        let place = self.places.iter().rfind(|(top, _)| *top <= event.row).map(|(_, place)| *place);
        if let (Some(review), Mode::Browse) = (&self.review, &self.mode) {
            let file = if event.column < review.files_width { place } else { None };
            self.point_in_review(event.kind, file);
            return Vec::new();
        }
        let action = match (event.kind, place, &self.open) {
            (MouseEventKind::ScrollUp, ..) if self.is_browsing() => Action::Up,
            (MouseEventKind::ScrollDown, ..) if self.is_browsing() => Action::Down,
            (MouseEventKind::Down(MouseButton::Left), Some(row), Some(_)) if matches!(self.mode, Mode::Browse) => {
                let was_selected = self.stream.scroll.cursor.replace(row) == Some(row);
                return was_selected.then(|| self.inspect(row)).flatten().into_iter().collect();
            }
            (MouseEventKind::Down(MouseButton::Left), Some(at), None) if matches!(self.mode, Mode::Browse) => {
                let clicked = self.listed(now).get(at).map(|row| row.id().clone());
                self.list.is_chosen = true;
                let was_selected = std::mem::replace(&mut self.list.id, clicked) == self.list.id;
                return if was_selected { self.in_list(Action::Inspect, now) } else { Vec::new() };
            }
            _ => return Vec::new(),
        };
        match (std::mem::take(&mut self.mode), action) {
            (Mode::Menu(menu), action) => self.in_menu(menu, Some(action), now),
            (Mode::Page { page, mut scroll }, action) => {
                scroll.apply_to_text(action);
                self.mode = Mode::Page { page, scroll };
                Vec::new()
            }
            (_, action) => self.browse(action, now),
        }
    }

    /// Pasted text is text, never keys. With no editor open it begins a steer.
    pub fn paste(&mut self, text: &str, now: Millis) -> Vec<Intent> {
        speaking(self.preferences.language, || self.on_paste(&pasted::restored(text), now))
    }

    fn on_paste(&mut self, text: &str, now: Millis) -> Vec<Intent> {
        self.cards.take_back_decision();
        let root = if matches!(self.mode, Mode::Steer) { self.focus().cloned() } else { self.open.clone() };
        let (fits, intents) = match (&mut self.mode, root) {
            (Mode::Answer { request }, _) => {
                let request = request.clone();
                (
                    self.cards.forms.get_mut(&request).is_none_or(|form| form.paste(text)),
                    self.order(Order::Typing { request, is_typing: true }),
                )
            }
            (Mode::Edit { editor, .. } | Mode::Amount { editor, .. } | Mode::Reason(Denial { editor, .. }), _) => {
                (editor.paste(text), Vec::new())
            }
            (Mode::NewTask, _) => (self.task_form.paste(text), Vec::new()),
            (Mode::Rewind(_), _) => (true, Vec::new()),
            (Mode::Query, _) => (true, self.paste_into_query(text)),
            _ if self.playback.is_some() => (true, Vec::new()),
            (_, Some(root)) => {
                self.mode = Mode::Steer;
                (self.outbox_of(&root).draft.paste(text), self.ask_slash_commands())
            }
            (_, None) => {
                self.tell(tr("open-session-to-paste-into-steer"), now);
                (true, Vec::new())
            }
        };
        if !fits {
            self.complain(tr!("not-pasted-message-holds-limit-kib", limit = TEXT_LIMIT / 1024));
        }
        intents
    }

    pub(super) fn order(&self, order: Order) -> Vec<Intent> {
        self.focus().cloned().map(|root| Intent::Order(root, order)).into_iter().collect()
    }
}
