//! The console's modes. Each file has one mode's state, its keys and its hints for the footer.

mod amount;
mod answer;
mod confirm;
mod direct;
pub mod list;
pub mod menu;
mod new_task;
mod page;
mod query;
pub mod reason;
mod review;
pub mod rewind;
pub mod run;
mod steer;

use std::borrow::Cow;

use crossterm::event::KeyEvent;

pub use self::confirm::Confirm;
use self::menu::Menu;
pub use self::page::Page;
use self::rewind::Rewind;
use super::editor::Editor;
use super::keys::Action;
use super::scroll::Scroll;
use super::{App, Intent};
use crate::domain::Millis;
use crate::guards::entry::Target;
use crate::words::tr;

/// What has the keyboard.
#[derive(Debug, Default)]
pub enum Mode {
    /// A run's changes, the open run's stream, or else the list of sessions.
    #[default]
    Browse,
    Steer,
    Answer {
        request: String,
    },
    /// How much more money the release of this hold allows.
    Amount {
        hold: Target,
        editor: Editor,
    },
    Reason(reason::Denial),
    NewTask,
    Rewind(Rewind),
    /// The search, or the filter of the sessions, is being typed.
    Query,
    Menu(Menu),
    /// The text of what is selected in the menu.
    Edit {
        menu: Menu,
        editor: Editor,
    },
    Confirm(Confirm),
    Page {
        page: Page,
        scroll: Scroll,
    },
}

/// Keys, and the word for what they do.
pub type Hint = (String, Cow<'static, str>);

impl App {
    pub(super) fn press_in_mode(&mut self, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let action = self.keys.action(key);
        // A mode that is to stay open puts itself back.
        match std::mem::take(&mut self.mode) {
            Mode::Browse => action.map(|action| self.browse(action, now)).unwrap_or_default(),
            Mode::Steer => self.in_steer(key),
            Mode::Answer { request } => self.in_answer(request, key, now),
            Mode::Amount { hold, editor } => self.in_amount(hold, editor, key),
            Mode::Reason(denial) => self.in_reason(denial, key, now),
            Mode::NewTask => self.in_new_task(key, now),
            Mode::Rewind(rewind) => self.in_rewind(rewind, key, now),
            Mode::Query => self.in_query(key),
            Mode::Menu(menu) => self.in_menu(menu, action, now),
            Mode::Edit { menu, editor } => self.in_edit(menu, editor, key),
            Mode::Confirm(question) => self.in_confirm(question, key),
            Mode::Page { page, scroll } => self.in_page(page, scroll, key, now),
        }
    }

    /// The footer's hints, the most useful first. The last is the way out of the mode, or to the help.
    pub fn hints(&self, now: Millis) -> Vec<Hint> {
        let mut hints = match &self.mode {
            Mode::Browse if self.review.is_some() => self.review_hints(),
            Mode::Browse if self.open.is_none() => self.list_hints(now),
            Mode::Browse => self.run_hints(now),
            Mode::Steer => self.steer_hints(),
            Mode::Answer { request } => self.answer_hints(request),
            Mode::Amount { .. } => amount::hints(),
            Mode::Reason(denial) => denial.hints(),
            Mode::NewTask => self.new_task_hints(),
            Mode::Rewind(rewind) => self.rewind_hints(rewind),
            Mode::Query => query::hints(),
            Mode::Menu(menu) => self.menu_hints(menu, now),
            Mode::Edit { .. } => menu::edit_hints(),
            Mode::Confirm(question) => question.hints(),
            Mode::Page { page, .. } => self.page_hints(page),
        };
        hints.retain(|(keys, _)| !keys.is_empty());
        hints
    }

    /// Whether the action does anything in the list or the run that is on screen. The help lists only those.
    pub fn offers(&self, action: Action) -> bool {
        match self.open {
            None => list::ACTIONS.contains(&action) || direct::ACTIONS.contains(&action),
            Some(_) => self.playback.is_none() || !action.needs_harness(),
        }
    }

    /// The keys that the list and a run have in common.
    pub(super) fn browse(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        match action {
            Action::Help => self.show(Page::Help),
            Action::Away if self.playback.is_none() => self.show(Page::Away),
            Action::Settings => return self.open_menu(menu::MenuKind::Settings),
            Action::Plugins if self.playback.is_none() => return self.open_menu(menu::MenuKind::Plugins),
            Action::NextAttention => return self.open_next_in_need(now),
            Action::NewTask if self.playback.is_none() => return self.open_task_form(),
            Action::Verbose => self.toggle_verbose(now),
            Action::Quit => return self.quit(),
            _ if self.review.is_some() => return self.in_review(action, now),
            Action::Search => return self.open_query(),
            _ if self.open.is_none() => return self.in_list(action, now),
            _ => return self.in_run(action, now),
        }
        Vec::new()
    }

    fn toggle_verbose(&mut self, now: Millis) {
        self.is_verbose = !self.is_verbose;
        let key = self.keys.name(Action::Verbose);
        self.tell(if self.is_verbose { tr!("every-row-shows", key) } else { tr("rows-are-folded-again").into() }, now);
    }

    pub(super) fn hint(&self, action: Action) -> Hint {
        self.worded(action, self.keys.binding(action).word())
    }

    pub(super) fn worded(&self, action: Action, word: &'static str) -> Hint {
        (self.keys.name(action), word.into())
    }

    fn pair(&self, one: Action, other: Action, word: &'static str) -> Hint {
        (format!("{} {}", self.keys.name(one), self.keys.name(other)), word.into())
    }

    fn attention_hint(&self, now: Millis) -> Option<Hint> {
        let rows = self.fleet().ranked(now);
        let another_needs_person = rows.iter().any(|row| row.needs_person() && Some(row.id()) != self.open.as_ref());
        another_needs_person.then(|| self.worded(Action::NextAttention, tr("next-that-needs-you")))
    }
}

/// Hints for keys that `keys.toml` can't change.
fn fixed<'a>(hints: impl IntoIterator<Item = (&'a str, &'static str)>) -> Vec<Hint> {
    hints.into_iter().map(|(key, word)| (key.to_owned(), word.into())).collect()
}
