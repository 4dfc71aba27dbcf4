//! Typing the search in a run, or the filter of the sessions.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{Hint, Mode, fixed};
use crate::app::browse::Search;
use crate::app::editor::is_escape;
use crate::app::{App, Intent};
use crate::domain::text::one_line;
use crate::words::tr;

const QUERY_LIMIT: usize = 200;

pub(super) fn hints() -> Vec<Hint> {
    fixed([("Enter", tr("keep")), ("Esc", tr("clear"))])
}

impl App {
    pub(super) fn open_query(&mut self) -> Vec<Intent> {
        self.mode = Mode::Query;
        self.stream.search = Search { origin: self.stream.scroll.cursor, ..Search::default() };
        self.change_query(String::clear)
    }

    pub(in crate::app) fn paste_into_query(&mut self, text: &str) -> Vec<Intent> {
        self.change_query(|query| query.push_str(&one_line(text, QUERY_LIMIT)))
    }

    pub(super) fn in_query(&mut self, key: KeyEvent) -> Vec<Intent> {
        if is_escape(key) {
            return self.change_query(String::clear);
        }
        if key.code != KeyCode::Enter {
            self.mode = Mode::Query;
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
        change(&mut self.stream.search.query);
        self.search_anew();
        vec![Intent::Search]
    }
}
