//! The stream: the rows in view, and below them what is happening now.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::layout::{Lines, column, fit, paint, spread, width_of, wrap};
use super::rows::{self, Content};
use super::{Drawn, View};
use crate::app::board::{History, Watched};
use crate::app::keys::Action;
use crate::app::transcript::Transcript;
use crate::domain::Millis;
use crate::domain::message::{Author, Lane};
use crate::domain::signal::{Signal, SignalSet};
use crate::domain::text::{counted, span};

/// A longer text is cut in the stream and read in the inspector.
const LINES_OF_A_ROW: usize = 20;
const LABEL_WIDTH: usize = 6;
const CLOCK_FROM: usize = 60;

struct Stream<'a> {
    view: View<'a>,
    watched: &'a Watched,
    transcript: &'a Transcript,
    width: usize,
    height: usize,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, watched: &Watched, drawn: &mut Drawn) {
    let Some(transcript) = watched.transcript.as_ref().filter(|_| !area.is_empty()) else { return };
    let stream = Stream { view, watched, transcript, width: area.width.into(), height: area.height.into() };
    let (lines, shown) = match view.app.scroll.cursor.filter(|cursor| *cursor < transcript.rows.len()) {
        Some(cursor) => stream.around(cursor, view.app.scroll.top),
        None => stream.tail(),
    };
    paint(buffer, area, lines);
    drawn.window = Some((shown.start, shown.len()));

    let rows = &transcript.rows[shown];
    let mut absent = rows
        .iter()
        .flat_map(|row| row.seqs().map(|seq| (row.agent, seq)))
        .filter(|(agent, seq)| transcript.bodies.get(*agent, *seq).is_none());
    drawn.missing = absent.next().map(|(agent, first)| {
        let of_agent = absent.filter(|(other, _)| *other == agent).map(|(_, seq)| seq);
        (
            transcript.agents[agent as usize].clone(),
            of_agent.fold(first..first + 1, |seqs, seq| seqs.start.min(seq)..seqs.end.max(seq + 1)),
        )
    });
}

impl Stream<'_> {
    fn tail(&self) -> (Lines, std::ops::Range<usize>) {
        let (mut lines, count) = (self.present(), self.transcript.rows.len());
        let mut top = count;
        while lines.len() < self.height && top > 0 {
            top -= 1;
            lines.splice(0..0, self.row(top, false));
        }
        (lines.split_off(lines.len().saturating_sub(self.height)), top..count)
    }

    /// Stays at `top` as long as that keeps the cursor's row whole in view.
    fn around(&self, cursor: usize, top: usize) -> (Lines, std::ops::Range<usize>) {
        let (mut lines, mut shown) = (self.row(cursor, true), cursor..cursor + 1);
        while shown.start > top {
            let above = self.row(shown.start - 1, false);
            if lines.len() + above.len() > self.height {
                break;
            }
            lines.splice(0..0, above);
            shown.start -= 1;
        }
        while lines.len() < self.height && shown.end < self.transcript.rows.len() {
            lines.extend(self.row(shown.end, false));
            shown.end += 1;
        }
        if lines.len() < self.height {
            lines.extend(self.present());
        }
        (lines, shown)
    }

    fn row(&self, index: usize, is_selected: bool) -> Lines {
        let (view, row) = (self.view, &self.transcript.rows[index]);
        let mut content =
            rows::content(view, self.watched, self.transcript, index).unwrap_or_else(|| Content::aside(view, "", "…"));
        let agent = self.watched.engine.run().children.get(&self.transcript.agents[row.agent as usize]);
        if let Some(child) = agent {
            content.text = format!("↳ {}: {}", fit(&child.name(), 16), content.text);
        }
        if let Some(signal) = row.signals.iter().next() {
            content.glyph = Some(rows::glyph(view, signal));
            content.status.splice(0..0, self.signal_words(row.signals, row.confirmed));
        }
        let mut lines = self.lay_out(Some(row.time), content);
        if let Some(first) = lines.first_mut().filter(|_| is_selected) {
            first.spans[0] = ">".into();
            first.style = view.theme.selected;
        }
        lines
    }

    /// A failure needs no word: its status says it.
    fn signal_words(&self, signals: SignalSet, confirmed: SignalSet) -> Vec<Span<'static>> {
        let word = |signal| {
            let word = match signal {
                _ if confirmed.contains(signal) => return Some(format!("{} (harness)  ", Signal::name(signal))),
                Signal::LoopDetected => "loop",
                Signal::RedundantCall => "repeat",
                Signal::PlanRestart => "retry",
                _ => return None,
            };
            Some(format!("{word}  "))
        };
        let styled = |signal| Some(Span::styled(word(signal)?, rows::glyph(self.view, signal).style));
        signals.iter().find_map(styled).filter(|_| self.width >= CLOCK_FROM).into_iter().collect()
    }

    /// What is not in the log yet.
    fn present(&self) -> Lines {
        let (view, theme, engine) = (self.view, self.view.theme, &self.watched.engine);
        let (run, streaming) = (engine.run(), &self.watched.streaming);
        let mut lines = Lines::new();
        if streaming.text.trim().is_empty() && !streaming.reasoning.trim().is_empty() {
            let newest = wrap(&streaming.reasoning, self.text_width()).last().unwrap_or_default();
            lines.extend(self.lay_out(None, Content::aside(view, "think", newest)));
        }
        if !streaming.text.trim().is_empty() {
            let mut text: Vec<_> = wrap(&format!("{}▌", streaming.text.trim()), self.text_width()).collect();
            let newest = text.split_off(text.len().saturating_sub(self.line_limit()));
            lines.extend(self.lay_out(None, Content::new("agent", theme.agent, newest.join("\n")).wrapped()));
        }

        let pending = |text: &str, state| {
            self.lay_out(
                None,
                Content::new("steer", theme.person, text).with_status(Span::styled(state, theme.warning)),
            )
        };
        let waiting = run.root.inbox.waiting().chain(run.root.inbox.claimed().map(|message| (Lane::NextStep, message)));
        for (lane, message) in waiting
            .filter(|(_, message)| {
                (message.is_human(true) && !message.asks_release()) || message.author == Author::Context
            })
            .take(self.height)
        {
            lines.extend(pending(&message.text, if lane == Lane::NextStep { "pending" } else { "pending, next turn" }));
        }
        for outgoing in view.app.outbox().iter().flat_map(|outbox| &outbox.sending) {
            lines.extend(pending(&outgoing.text, "sending"));
        }

        let turn = self.transcript.turns.last();
        if let Some(silence) = engine.stalled_for(view.now).filter(|_| view.app.board.outage.is_none()) {
            lines.extend(self.lay_out(
                None,
                Content { glyph: Some(rows::glyph(view, Signal::Stall)), ..rows::stall(view, silence) },
            ));
        }
        if let Some(turn) = turn.filter(|_| run.is_running()) {
            let mut status = rows::chips(view, &turn.signals);
            status.push(view.muted(span(view.now - turn.began)));
            lines.extend(
                self.lay_out(
                    None,
                    Content { status, ..Content::aside(view, "", format!("Turn {} so far", turn.number)) },
                ),
            );
        } else if self.transcript.rows.is_empty() && self.watched.history == History::Whole {
            let text = format!("Nothing has happened here yet. {} writes the first message", view.key(Action::Steer));
            lines.extend(self.lay_out(None, Content::aside(view, "", text).wrapped()));
        }
        lines
    }

    fn indent(&self) -> usize {
        1 + if self.width >= CLOCK_FROM { 9 } else { 0 } + 2 + LABEL_WIDTH + 1
    }

    fn text_width(&self) -> usize {
        self.width.saturating_sub(self.indent() + 1)
    }

    fn line_limit(&self) -> usize {
        LINES_OF_A_ROW.min(self.height.saturating_sub(1)).max(1)
    }

    fn lay_out(&self, time: Option<Millis>, mut content: Content) -> Lines {
        let view = self.view;
        // In a narrow pane the words matter more than a long status, whose end says most.
        if width_of(&content.status) > self.text_width() * 2 / 3 {
            content.status.drain(..content.status.len().saturating_sub(1));
        }
        let status_width = if content.status.is_empty() { 0 } else { width_of(&content.status) + 1 };
        let mut texts: Vec<_> = match content.wraps {
            true => {
                wrap(&content.text, self.text_width().saturating_sub(status_width).max(self.text_width() / 2)).collect()
            }
            false => vec![fit(&content.text, self.text_width())],
        };
        let hidden = texts.len().saturating_sub(self.line_limit());
        texts.truncate(self.line_limit());
        let mut texts = texts.into_iter().map(|text| Span::styled(text, content.style));

        let mut first = vec![Span::raw(" ")];
        if self.width >= CLOCK_FROM {
            first.push(view.muted(column(&time.map(|time| view.clock(time, "%H:%M:%S")).unwrap_or_default(), 9)));
        }
        let label = Span::styled(format!(" {} ", column(&content.label.content, LABEL_WIDTH)), content.label.style);
        first.extend([content.glyph.unwrap_or(" ".into()), label].into_iter().chain(texts.next()));

        let excerpt = content.excerpt.map(|text| view.muted(fit(&format!("└ {text}"), self.text_width())));
        let more = (hidden > 0)
            .then(|| view.muted(format!("… {} more; {} opens it", counted(hidden, "line"), view.key(Action::Inspect))));
        let below =
            texts.chain(excerpt).chain(more).map(|text| Line::from(vec![" ".repeat(self.indent()).into(), text]));
        [spread(first, content.status, self.width.saturating_sub(1))].into_iter().chain(below).collect()
    }
}
