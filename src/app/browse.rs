//! Navigation in a transcript: the filter, the search, and moving over the rows that show.

use std::ops::Range;

use super::App;
use super::keys::Action;
use super::scroll::Scroll;
use crate::domain::signal::{Signal, SignalSet};
use crate::domain::{Millis, Seq, SessionId};
use crate::transcript::{Block, Class, Row, Transcript};
use crate::words::{speaking, tr};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub class: Option<Class>,
    /// `Some(None)` is any signal.
    pub signal: Option<Option<Signal>>,
    pub agent: Option<SessionId>,
}

impl Filter {
    pub fn is_on(&self) -> bool {
        *self != Self::default()
    }

    fn takes_signals(&self, signals: SignalSet) -> bool {
        self.signal.is_none_or(|signal| signal.map_or(!signals.is_empty(), |signal| signals.contains(signal)))
    }

    /// The indices in `rows` that pass the filter. The row at `cursor` always does, even if folded, so that any row
    /// can be jumped to.
    fn apply<'a>(
        &'a self,
        transcript: &'a Transcript,
        rows: Range<usize>,
        cursor: Option<usize>,
        shows_folded: bool,
    ) -> impl DoubleEndedIterator<Item = usize> + 'a {
        let place =
            |wanted| transcript.agents.iter().position(|agent| agent == wanted).map_or(u32::MAX, |at| at as u32);
        let agent = self.agent.as_ref().map(place);
        let may_take = move |block: &Block| {
            (shows_folded || block.unfolded > 0)
                && self.class.is_none_or(|class| block.has_class(class))
                && self.takes_signals(block.signals)
                && agent.is_none_or(|agent| block.may_have_agent(agent))
        };
        let takes = move |row: &Row| {
            (shows_folded || !row.is_folded)
                && self.class.is_none_or(|class| class == row.kind.class())
                && self.takes_signals(row.signals)
                && agent.is_none_or(|agent| agent == row.agent)
        };
        (transcript.blocks.over(rows.start..rows.end.min(transcript.rows.len())))
            .filter(move |(rows, block)| may_take(block) || cursor.is_some_and(|cursor| rows.contains(&cursor)))
            .flat_map(|(rows, _)| rows)
            .filter(move |at| cursor == Some(*at) || takes(&transcript.rows.at(*at)))
    }
}

/// How far a search has come in the logs.
#[derive(Clone, Copy, Debug, Default)]
pub enum Coverage {
    Reading,
    #[default]
    Whole,
    Unreadable,
}

#[derive(Debug, Default)]
pub struct Search {
    pub query: String,
    /// The indices of the matching rows, ascending.
    pub matches: Vec<usize>,
    pub coverage: Coverage,
    /// Where the operator was when the search began.
    pub origin: Option<usize>,
}

impl App {
    /// The shown rows before `index`, the nearest first.
    pub fn rows_before(&self, index: usize) -> impl Iterator<Item = usize> {
        self.shown(0..index).rev()
    }

    pub fn rows_from(&self, index: usize) -> impl Iterator<Item = usize> {
        self.shown(index..usize::MAX)
    }

    fn shown(&self, rows: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        self.transcript()
            .map(|transcript| self.stream.filter.apply(transcript, rows, self.stream.scroll.cursor, self.is_verbose))
            .into_iter()
            .flatten()
    }

    fn row_count(&self) -> usize {
        self.transcript().map_or(0, |transcript| transcript.rows.len())
    }

    /// Moving down from the last row clears the cursor, so that the stream follows its tail.
    pub(super) fn move_cursor(&mut self, action: Action) {
        let Scroll { cursor, top, page } = self.stream.scroll;
        let (from, page) = (cursor.unwrap_or(self.row_count()), page.max(1));
        let back = |from, rows| self.rows_before(from).take(rows).last();
        let (cursor, new_top) = match action {
            Action::Up => (back(from, 1).or(cursor), None),
            Action::PageUp => (back(from, page).or(cursor), back(top, page)),
            Action::Down => (self.rows_from(from + 1).next(), None),
            Action::PageDown => (self.rows_from(from + 1).nth(page - 1), self.rows_from(top).nth(page)),
            Action::Top => (self.rows_from(0).next(), None),
            Action::Follow => (None, None),
            _ => return,
        };
        (self.stream.scroll.cursor, self.stream.scroll.top) = (cursor, new_top.unwrap_or(top));
    }

    /// Puts the cursor on a row, with a few before it in view.
    pub(super) fn jump_to(&mut self, row: usize) {
        (self.stream.scroll.cursor, self.stream.scroll.top) =
            (Some(row), self.rows_before(row).take(3).last().unwrap_or(row));
    }

    pub(super) fn jump_to_signal(&mut self, forwards: bool, now: Millis) {
        let Some(transcript) = self.transcript() else { return };
        let next =
            |row: &usize| if forwards { transcript.landmark_after(*row) } else { transcript.landmark_before(*row) };
        let from = self.stream.scroll.cursor.unwrap_or(usize::MAX);
        let found = match (self.stream.filter.signal, forwards) {
            // Under a signal filter every shown row is a stop, even one with a routine signal.
            (Some(_), true) => self.rows_from(from.saturating_add(1).min(self.row_count())).next(),
            (Some(_), false) => self.rows_before(from).next(),
            (None, _) => {
                std::iter::successors(next(&from), next).find(|row| self.shown(*row..row + 1).next().is_some())
            }
        };
        match found {
            Some(row) => self.jump_to(row),
            None => self.tell(if forwards { tr("no-later-signal") } else { tr("no-earlier-signal") }, now),
        }
    }

    /// Matches what is in memory at once. The logs are then read for the rest.
    pub fn search_anew(&mut self) {
        let query = self.stream.search.query.to_lowercase();
        let found = self.transcript().filter(|_| !query.is_empty()).map(|transcript| {
            transcript.rows_that(|row| match transcript.entry_of(row) {
                Some(entry) => {
                    speaking(self.preferences.language, || entry.action.to_string()).to_lowercase().contains(&query)
                }
                None => row
                    .seqs()
                    .filter_map(|seq| transcript.bodies.get(row.agent, seq))
                    .any(|event| event.mentions(&query)),
            })
        });
        (self.stream.search.matches, self.stream.search.coverage) = (found.unwrap_or_default(), Coverage::Reading);
        self.show_nearest_match();
    }

    /// Takes the events of one agent's log that match, ascending.
    pub fn search_found(&mut self, agent: &SessionId, seqs: &[Seq]) {
        let Some(transcript) = self.transcript() else { return };
        let found = transcript.rows_that(|row| {
            transcript.agents[row.agent as usize] == *agent && row.seqs().any(|seq| seqs.binary_search(&seq).is_ok())
        });
        let had_none = self.stream.search.matches.is_empty();
        self.stream.search.matches.extend(found);
        self.stream.search.matches.sort_unstable();
        self.stream.search.matches.dedup();
        if had_none {
            self.show_nearest_match();
        }
    }

    fn show_nearest_match(&mut self) {
        let (matches, origin) = (&self.stream.search.matches, self.stream.search.origin.unwrap_or(usize::MAX));
        match matches.iter().rfind(|row| **row <= origin).or(matches.first()) {
            Some(row) => self.jump_to(*row),
            None => self.stream.scroll.cursor = self.stream.search.origin,
        }
    }

    /// Jumps to the next or previous match, wrapping at either end.
    pub(super) fn next_match(&mut self, forwards: bool, now: Millis) {
        let (matches, from) = (&self.stream.search.matches, self.stream.scroll.cursor.unwrap_or(usize::MAX));
        let next = match forwards {
            true => matches.get(matches.partition_point(|row| *row <= from)).or(matches.first()),
            false => matches[..matches.partition_point(|row| *row < from)].last().or(matches.last()),
        };
        match next {
            Some(row) => self.jump_to(*row),
            None => self.tell(tr("no-match"), now),
        }
    }
}
