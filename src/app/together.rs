//! A few keys that arrived together. A busy machine or a slow link delivers typing so, but a short paste looks the same.
//!
//! They therefore act as keys as long as that only changes the view or fills an editor. None decides, sends or quits.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::bursts::{character, text_of};
use super::editor::{is_ctrl, is_escape, is_plain_enter};
use super::keys::Action;
use super::modes::menu::MenuKind;
use super::{App, Intent, Mode};
use crate::domain::Millis;
use crate::words::tr;

/// What a key would do in the present mode.
enum Effect {
    None,
    Harmless,
    /// It decides, sends or quits.
    Binding,
}

impl App {
    /// The first `acted` of the keys have moved the cursor already.
    pub(super) fn press_together(&mut self, keys: &[KeyEvent], acted: usize, now: Millis) -> Vec<Intent> {
        let (mut keys, mut intents) = (keys.to_vec(), Vec::new());
        // If the keys turn out to be a text, it begins after the last Esc.
        let (mut at, mut text_from) = (acted, 0);
        while let Some(&key) = keys.get(at) {
            if self.is_key_after_escape(key) {
                keys.splice(at..=at, [KeyCode::Esc.into(), KeyEvent::new(key.code, key.modifiers - KeyModifiers::ALT)]);
                continue;
            }
            let written = keys[at..].iter().take_while(|key| self.is_writing() && is_text(**key)).count();
            if written > 0 {
                intents.extend(self.paste(&text_of(&keys[at..at + written]), now));
                at += written;
                continue;
            }
            match self.effect_of(key) {
                Effect::Harmless => intents.extend(self.press(key, now)),
                Effect::Binding if keys[at + 1..].iter().all(|later| self.keys.action(*later).is_some()) => {
                    self.cards.take_back_decision();
                    self.tell(tr("that-key-came-together-with-others"), now);
                    break;
                }
                Effect::None | Effect::Binding => {
                    intents.extend(self.paste(&text_of(&keys[text_from..]), now));
                    break;
                }
            }
            at += 1;
            if key.code == KeyCode::Esc {
                text_from = at;
            }
        }
        intents
    }

    /// A terminal sends Alt and a key as Esc and that key. Where Alt means nothing, they were two keys.
    pub(super) fn is_key_after_escape(&self, key: KeyEvent) -> bool {
        key.modifiers.contains(KeyModifiers::ALT)
            && character(key).is_some()
            && self.keys.action(key).is_none()
            && !self.is_writing()
    }

    /// Whether characters go into an editor.
    pub(super) fn is_writing(&self) -> bool {
        match &self.mode {
            Mode::Steer | Mode::Edit { .. } | Mode::Amount { .. } | Mode::Reason(_) | Mode::NewTask => true,
            Mode::Answer { request } => self.cards.forms.get(request).is_some_and(|form| {
                let (question, field) = form.current();
                field.is_typing(question)
            }),
            Mode::Browse | Mode::Query | Mode::Menu(_) | Mode::Confirm(_) | Mode::Page { .. } | Mode::Rewind(_) => {
                false
            }
        }
    }

    fn effect_of(&self, key: KeyEvent) -> Effect {
        let action = self.keys.action(key);
        let is_harmless = match (&self.mode, action) {
            (_, Some(Action::Suspend)) => false,
            (Mode::Query, _) => true,
            (Mode::NewTask | Mode::Reason(_), _) => !is_plain_enter(key),
            (Mode::Rewind(_), _) => is_escape(key),
            (Mode::Steer | Mode::Edit { .. } | Mode::Amount { .. } | Mode::Answer { .. }, _) => {
                !is_plain_enter(key) && key.code != KeyCode::Tab && !is_ctrl(key, 'o')
            }
            (Mode::Confirm(_), _) if matches!(key.code, KeyCode::Char('y' | 'n')) || action == Some(Action::Quit) => {
                false
            }
            (Mode::Confirm(_), _) if is_escape(key) => true,
            (Mode::Confirm(_), _) | (_, None) => return Effect::None,
            (Mode::Menu(_) | Mode::Page { .. }, Some(Action::Back | Action::Quit)) => true,
            (Mode::Menu(menu), Some(Action::Inspect)) => matches!(menu.kind, MenuKind::Filter | MenuKind::Timeline),
            (Mode::Menu(_), Some(action)) => action.only_moves(),
            (Mode::Browse | Mode::Page { .. }, Some(action)) => action.only_changes_view(),
        };
        if is_harmless { Effect::Harmless } else { Effect::Binding }
    }
}

fn is_text(key: KeyEvent) -> bool {
    character(key).is_some() && !key.modifiers.contains(KeyModifiers::ALT)
}
