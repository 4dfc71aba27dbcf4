//! The stream: the rows in view, and below them what is happening now.

use std::collections::VecDeque;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::content::{Content, Flow};
use super::drawn::Drawn;
use super::layout::{Lines, column, fit, paint, spread, width_of, wrap};
use super::view::View;
use super::{markdown, rows};
use crate::app::keys::Action;
use crate::domain::Millis;
use crate::domain::message::{Author, Lane};
use crate::domain::signal::{Signal, SignalSet};
use crate::domain::text::span;
use crate::follow::run::{History, Run};
use crate::protocol::view::Deferred;
use crate::transcript::Transcript;
use crate::words::tr;

/// A longer text is cut in the stream and read in the inspector.
const LINES_OF_A_ROW: usize = 20;
const LABEL_WIDTH: usize = 6;
const CLOCK_FROM: usize = 60;
const FETCH_SPAN: u64 = 1_000;

/// The lines in view, by the row that they belong to.
#[derive(Default)]
struct Window(VecDeque<(Option<usize>, Lines)>);

impl Window {
    fn height(&self) -> usize {
        self.0.iter().map(|(_, lines)| lines.len()).sum()
    }
}

struct Stream<'a> {
    view: View<'a>,
    run: &'a Run,
    transcript: &'a Transcript,
    width: usize,
    height: usize,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, run: &Run, drawn: &mut Drawn) {
    let (Some(transcript), false) = (&run.transcript, area.is_empty()) else { return };
    let stream = Stream { view, run, transcript, width: area.width.into(), height: area.height.into() };
    let window = match view.app.stream.scroll.cursor.filter(|cursor| *cursor < transcript.rows.len()) {
        Some(cursor) => stream.around(cursor, view.app.stream.scroll.top),
        None => stream.tail(),
    };
    let follows_tail = view.app.stream.scroll.cursor.is_none();
    let hidden = if follows_tail { window.height().saturating_sub(stream.height) } else { 0 };
    let mut lines = Lines::new();
    for (row, block) in window.0 {
        drawn.places.extend(row.map(|row| (area.y.saturating_add(lines.len().saturating_sub(hidden) as u16), row)));
        lines.extend(block);
    }
    paint(buffer, area, lines.into_iter().skip(hidden));
    highlight(view, buffer, area);
    drawn.stream = area;
    drawn.window = Some((drawn.places.first().map_or(0, |(_, row)| *row), drawn.places.len()));

    let rows = drawn.places.iter().map(|(_, row)| transcript.rows.at(*row));
    let mut absent = rows
        .flat_map(|row| row.seqs().map(move |seq| (row.agent, seq)))
        .filter(|(agent, seq)| transcript.bodies.get(*agent, *seq).is_none());
    drawn.missing = absent.next().map(|(agent, first)| {
        // Under a filter the rows in view can lie far apart; the others come with the next frames.
        let of_agent =
            absent.filter(|(other, seq)| *other == agent && seq.abs_diff(first) < FETCH_SPAN).map(|(_, seq)| seq);
        (
            transcript.agents[agent as usize].clone(),
            of_agent.fold(first..first + 1, |seqs, seq| seqs.start.min(seq)..seqs.end.max(seq + 1)),
        )
    });
}

/// Marks the search's words wherever they show.
fn highlight(view: View, buffer: &mut Buffer, area: Rect) {
    let query = view.app.stream.search.query.to_lowercase();
    if query.is_empty() {
        return;
    }
    for y in area.top()..area.bottom() {
        let (mut text, mut columns, mut x) = (String::new(), Vec::new(), area.left());
        while x < area.right() {
            let symbol = buffer[(x, y)].symbol();
            text.push_str(&symbol.to_lowercase());
            columns.resize(text.len(), x);
            x += symbol.width().max(1) as u16;
        }
        let found: Vec<_> = text.match_indices(&query).flat_map(|(at, word)| &columns[at..at + word.len()]).collect();
        for x in found {
            buffer[(*x, y)].set_style(Style::reset().patch(view.theme.text).patch(view.theme.found));
        }
    }
}

impl Stream<'_> {
    fn tail(&self) -> Window {
        let (mut window, mut rows) =
            (Window([(None, self.live_lines())].into()), self.view.app.rows_before(usize::MAX));
        while window.height() < self.height
            && let Some(row) = rows.next()
        {
            window.0.push_front((Some(row), self.row(row, false)));
        }
        window
    }

    /// Stays at `top` as long as that keeps the cursor's row whole in view.
    fn around(&self, cursor: usize, top: usize) -> Window {
        let (app, mut window) = (self.view.app, Window([(Some(cursor), self.row(cursor, true))].into()));
        for row in app.rows_before(cursor).take_while(|row| *row >= top) {
            let lines = self.row(row, false);
            if window.height() + lines.len() > self.height {
                break;
            }
            window.0.push_front((Some(row), lines));
        }
        let mut below = app.rows_from(cursor + 1).map(Some).chain([None]);
        while window.height() < self.height
            && let Some(row) = below.next()
        {
            window.0.push_back((row, row.map_or_else(|| self.live_lines(), |row| self.row(row, false))));
        }
        window
    }

    fn row(&self, index: usize, is_selected: bool) -> Lines {
        let (view, row) = (self.view, self.transcript.rows.at(index));
        let content = rows::content(view, self.run, self.transcript, index, self.text_width());
        let mut content = content.unwrap_or_else(|| Content::aside(view, "", "…"));
        let agent = self.run.engine.session().children.get(&self.transcript.agents[row.agent as usize]);
        if let Some(child) = agent {
            let gap = if content.flow == Flow::Markdown { "\n" } else { " " };
            content.text = format!("↳ {}:{gap}{}", fit(&child.name(), 16), content.text);
        }
        if let Some(signal) = row.signals.iter().next() {
            content.glyph = Some(rows::glyph(view, signal));
            content.status.splice(0..0, self.signal_words(row.signals, row.confirmed));
        }
        let mut lines = self.lay_out(Some(row.time), content);
        if is_selected && let Some(first) = lines.first_mut() {
            first.spans[0] = ">".into();
            *first = view.selected(std::mem::take(first));
        }
        lines
    }

    /// The name of a row's signal. A failed call gets none, since its status says that it failed.
    fn signal_words(&self, signals: SignalSet, confirmed: SignalSet) -> Vec<Span<'static>> {
        let word = |signal| {
            let word = match signal {
                _ if confirmed.contains(signal) => {
                    return Some(tr!("signal-harness", signal = Signal::name(signal)));
                }
                Signal::LoopDetected => tr("loop"),
                Signal::RedundantCall => tr("repeat"),
                Signal::PlanRestart => tr("retry"),
                _ => return None,
            };
            Some(format!("{word}  "))
        };
        let styled = |signal| Some(Span::styled(word(signal)?, rows::glyph(self.view, signal).style));
        if self.width >= CLOCK_FROM { Vec::from_iter(signals.iter().find_map(styled)) } else { Vec::new() }
    }

    /// The lines below the last row: the streaming reply, waiting messages, a stall and the turn so far.
    fn live_lines(&self) -> Lines {
        let (view, theme, engine) = (self.view, self.view.theme, &self.run.engine);
        let (session, streaming) = (engine.session(), &self.run.streaming);
        let mut lines = Lines::new();
        if streaming.text.trim().is_empty() && !streaming.reasoning.trim().is_empty() {
            let newest = wrap(&streaming.reasoning, self.text_width()).last().unwrap_or_default();
            lines.extend(self.lay_out(None, Content::aside(view, tr("think"), newest)));
        }
        if !streaming.text.trim().is_empty() {
            let mut text: Vec<_> = wrap(&format!("{}▌", streaming.text.trim()), self.text_width()).collect();
            let newest = text.split_off(text.len().saturating_sub(self.line_limit()));
            lines.extend(self.lay_out(None, Content::new(tr("agent"), theme.agent, newest.join("\n")).wrapped()));
        }

        let pending = |text: &str, state| {
            let status = Span::styled(state, theme.warning);
            self.lay_out(None, Content::new(tr("steer"), theme.person, text).with_status(status))
        };
        let waiting =
            session.root.inbox.waiting().chain(session.root.inbox.claimed().map(|message| (Lane::NextStep, message)));
        let waiting = waiting.filter(|(_, message)| {
            (message.is_human(true) && !message.asks_release()) || message.author == Author::Context
        });
        for (lane, message) in waiting.take(self.height) {
            let state = if lane == Lane::NextStep { tr("pending") } else { tr("pending-next-turn") };
            lines.extend(pending(&message.text, state));
        }
        for child in session.children.values() {
            for (_, message) in child.inbox.waiting().filter(|(_, message)| message.is_human(false)) {
                lines.extend(pending(&format!("↳ {}: {}", child.name(), message.text), tr("pending")));
            }
        }
        for Deferred { to, text, .. } in view.app.board().deferred_in(&session.id) {
            let child = session.children.get(&to.id).map(|child| format!("↳ {}: ", child.name())).unwrap_or_default();
            let state = if engine.hold().is_some() { tr("after-release") } else { tr("when-turn-ends") };
            lines.extend(pending(&format!("{child}{text}"), state));
        }
        for outgoing in view.app.outbox().iter().flat_map(|outbox| &outbox.sending) {
            lines.extend(pending(&outgoing.text, tr("sending")));
        }

        if view.app.board().outage().is_none()
            && let Some(silence) = engine.stalled_for(view.now)
        {
            let glyph = Some(rows::glyph(view, Signal::Stall));
            lines.extend(self.lay_out(None, Content { glyph, ..rows::stall(view, silence) }));
        }
        if session.is_running()
            && let Some(turn) = self.transcript.turns.last()
        {
            let mut status = rows::chips(view, &turn.signals);
            status.push(view.muted(span(view.now - turn.began)));
            let text = tr!("turn-so-far", turn = turn.number);
            lines.extend(self.lay_out(None, Content { status, ..Content::aside(view, "", text) }));
        } else if self.transcript.rows.is_empty() && self.run.history == History::Whole {
            let text = tr!("nothing-has-happened-here-yet", key = view.key(Action::Steer));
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
            // After a call's status comes its duration, which matters less.
            content.status.pop_if(|last| content.flow == Flow::OneLine && last.content.starts_with("  "));
            content.status.drain(..content.status.len().saturating_sub(1));
        }
        let status_width = if content.status.is_empty() { 0 } else { width_of(&content.status) + 1 };
        let (room, limit) =
            (self.text_width().saturating_sub(status_width).max(self.text_width() / 2), self.line_limit());
        let plain = |text: String| Line::from(Span::styled(text, content.style));
        let mut texts: Lines = match content.flow {
            Flow::OneLine => vec![plain(fit(&content.text, self.text_width()))],
            Flow::Wrapped => wrap(&content.text, room).take(limit + 1).map(plain).collect(),
            Flow::Markdown => markdown::render(&content.text, room, limit, view.theme),
        };
        texts.extend(content.below);
        let has_more = content.has_more || texts.len() > limit;
        let mut texts = texts.into_iter().take(limit).map(|line| line.spans);

        let mut first = vec![Span::raw(" ")];
        if self.width >= CLOCK_FROM {
            first.push(view.muted(column(&time.map(|time| view.clock(time, "%H:%M:%S")).unwrap_or_default(), 9)));
        }
        let label = Span::styled(format!(" {} ", column(&content.label.content, LABEL_WIDTH)), content.label.style);
        first.extend([content.glyph.unwrap_or(" ".into()), label].into_iter().chain(texts.next().unwrap_or_default()));

        let more = has_more.then(|| vec![view.muted(tr!("key-opens-rest", key = view.key(Action::Inspect)))]);
        let below =
            texts.chain(more).map(|spans| Line::from_iter([" ".repeat(self.indent()).into()].into_iter().chain(spans)));
        [spread(first, content.status, self.width.saturating_sub(1))].into_iter().chain(below).collect()
    }
}
