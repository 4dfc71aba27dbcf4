//! Keys on a text that fills the screen, and what the inspector offers of a row.

use crossterm::event::KeyEvent;

use super::{Hint, Mode};
use crate::app::keys::Action;
use crate::app::scroll::Scroll;
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::domain::event::Event;
use crate::domain::text::safe;
use crate::words::tr;

/// A text that fills the screen.
#[derive(Debug)]
pub enum Page {
    Help,
    Away,
    /// How the run in focus ended, and what it changed.
    Result,
    Request(String),
    /// The stream's own excerpts stand in until `whole` is fetched.
    Row {
        index: usize,
        whole: Vec<Event>,
        /// The fetch is over, and did not bring all.
        is_unreadable: bool,
    },
}

impl App {
    pub(in crate::app) fn show(&mut self, page: Page) {
        self.mode = Mode::Page { page, scroll: Scroll::default() };
    }

    pub(super) fn page_hints(&self, page: &Page) -> Vec<Hint> {
        let mut hints = match page {
            Page::Request(_) => self.card_hints(),
            Page::Row { .. } => vec![self.hint(Action::Copy), self.hint(Action::CopyJson)],
            Page::Help | Page::Away | Page::Result => Vec::new(),
        };
        hints.extend([self.pair(Action::Down, Action::Up, tr("scroll")), self.worded(Action::Back, tr("close"))]);
        hints
    }

    pub(in crate::app) fn inspect(&mut self, index: usize) -> Option<Intent> {
        let row = self.transcript()?.rows.get(index)?;
        self.show(Page::Row { index, whole: Vec::new(), is_unreadable: false });
        Some(Intent::Inspect(row))
    }

    /// The row's events: whole where they were fetched, and otherwise as the stream has them.
    pub fn events_of<'a>(&'a self, index: usize, whole: &'a [Event]) -> Vec<&'a Event> {
        let Some(transcript) = self.transcript() else { return Vec::new() };
        let Some(row) = transcript.rows.get(index) else { return Vec::new() };
        let fetched = |seq| whole.iter().find(|event| event.seq == seq);
        row.seqs().filter_map(|seq| fetched(seq).or_else(|| transcript.bodies.get(row.agent, seq))).collect()
    }

    pub(super) fn in_page(&mut self, page: Page, mut scroll: Scroll, key: KeyEvent, now: Millis) -> Vec<Intent> {
        let digit = key.code.as_char().and_then(|c| c.to_digit(10)?.checked_sub(1));
        if let (Page::Row { index, .. }, Some(digit)) = (&page, digit)
            && let Some(earlier) =
                self.transcript().and_then(|transcript| transcript.earlier_calls(*index).get(digit as usize).copied())
        {
            self.jump_to(earlier);
            return Vec::new();
        }
        match (self.keys.action(key), &page) {
            (Some(action @ (Action::Allow | Action::Deny | Action::Answer | Action::TimeOut)), Page::Request(_)) => {
                let intents = self.on_card(action, now);
                // A request that is shown again has not been read to its end, and the reader keeps their place.
                if let Mode::Page { scroll: shown_again, .. } = &mut self.mode {
                    *shown_again = scroll;
                }
                return intents;
            }
            (Some(Action::Back | Action::Quit), _) => return Vec::new(),
            // A key that opens a page closes it too.
            (Some(Action::Inspect | Action::Help | Action::ReadRequest | Action::Away | Action::Result), _) => {
                return Vec::new();
            }
            (Some(action @ (Action::Steer | Action::Stop | Action::Release)), _) if self.open.is_some() => {
                return self.direct_run(action, now);
            }
            (Some(action @ (Action::Copy | Action::CopyJson)), Page::Row { index, whole, .. }) => {
                self.copy_row(*index, whole, action == Action::CopyJson, now);
            }
            (Some(action), _) => scroll.apply_to_text(action),
            (None, _) => {}
        }
        self.mode = Mode::Page { page, scroll };
        Vec::new()
    }

    fn copy_row(&mut self, index: usize, whole: &[Event], as_json: bool, now: Millis) {
        let text = self.row_text(index, whole, as_json);
        let row = self.transcript().and_then(|transcript| transcript.rows.get(index));
        let is_whole = row.is_some_and(|row| row.is_whole_in(whole));
        let is_blank = text.trim().is_empty();
        self.clipboard = (!is_blank).then(|| safe(&text).into_owned());
        match (is_whole, is_blank) {
            (true, false) => self.tell(tr("sent-to-clipboard"), now),
            (true, true) => self.tell(tr("nothing-copied-row-has-no-text"), now),
            (false, false) => self.complain(tr("only-excerpts-were-copied")),
            (false, true) => self.complain(tr("nothing-copied-row-is-not-read")),
        }
    }

    fn row_text(&self, index: usize, whole: &[Event], as_json: bool) -> String {
        if let Some(entry) = self.transcript().and_then(|transcript| transcript.entry_of(&transcript.rows.get(index)?))
        {
            return if as_json { serde_json::to_string(&entry).unwrap_or_default() } else { entry.action.to_string() };
        }
        let texts =
            self.events_of(index, whole).into_iter().map(|event| if as_json { &event.raw } else { event.text() });
        texts.collect::<Vec<_>>().join("\n")
    }
}
