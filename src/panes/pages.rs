//! Texts that fill the screen: the help, a whole request, a whole row, a run's details.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::drawn::Drawn;
use super::framed::{Card, frame, inner_width};
use super::layout::{Lines, column, fit, fits, hanging, paint, paragraph};
use super::view::View;
use super::{away, calls, cards, markdown, results, rows};
use crate::app::Page;
use crate::app::modes::rewind::{Rewind, Stage};
use crate::app::modes::run::replay_hints;
use crate::app::scroll::Scroll;
use crate::domain::event::{Body, Event};
use crate::domain::signal::Signal;
use crate::follow::run::Run;
use crate::transcript::Transcript;
use crate::transcript::diff::Diff;
use crate::words::tr;

struct Text<'a> {
    view: View<'a>,
    width: usize,
    /// Lines past this are out of view, and are not wrapped.
    limit: usize,
    lines: Lines,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, page: &Page, scroll: &Scroll, drawn: &mut Drawn) {
    let (wanted, height) = (scroll.cursor.unwrap_or(0), usize::from(area.height).saturating_sub(2));
    let width = inner_width(area.width);
    let mut text = Text { view, width, limit: wanted + height + 1, lines: Lines::new() };
    let (mut corner, mut request) = (Span::default(), None);
    let title = match (page, view.app.focused_run()) {
        (Page::Help, _) => text.help(),
        (Page::Away, _) => {
            (text.lines, corner) = away::page(view, width);
            tr("while-you-were-away").into()
        }
        (Page::Result, Some(run)) => {
            results::details(view, run).iter().for_each(|(heading, body)| text.section(heading, body));
            view.app.board().title(&run.engine.session().id)
        }
        (Page::Row { index, whole, is_unreadable }, Some(run)) => {
            if *is_unreadable {
                text.section(tr("excerpts-only"), tr("log-cant-be-read-now"));
            }
            text.row(run, *index, whole).unwrap_or_default()
        }
        (Page::Request(id), Some(run)) => {
            let Some(waiting) = view.app.find_waiting(id) else { return };
            (corner, request) = (cards::clock(view, &run.engine, waiting, width), Some(id.clone()));
            text.lines = cards::request_lines(view, waiting, width, text.limit);
            cards::title(view, waiting)
        }
        (_, None) => return,
    };
    let card = Card { style: view.theme.muted, title, corner, lines: text.lines, request };
    draw_scrolled(buffer, area, card, scroll, drawn);
}

pub(super) fn draw_rewind(view: View, buffer: &mut Buffer, area: Rect, rewind: &Rewind, drawn: &mut Drawn) {
    let text = match &rewind.stage {
        Stage::Planning => tr("making-plan"),
        Stage::Shown { text, .. } => text,
        Stage::Working => tr("putting-files-back"),
    };
    let lines = Vec::from_iter(paragraph(text, inner_width(area.width), view.theme.text));
    let title = tr!("rewind-title", title = view.app.focused_row().map_or("", |row| &row.listing.title));
    let card = Card { style: view.theme.danger, title, lines, ..Card::default() };
    draw_scrolled(buffer, area, card, &rewind.scroll, drawn);
}

/// Fills `area` with the card, from the line at the cursor on.
fn draw_scrolled(buffer: &mut Buffer, area: Rect, card: Card, scroll: &Scroll, drawn: &mut Drawn) {
    let Card { style, title, corner, lines, request } = card;
    let height = usize::from(area.height).saturating_sub(2);
    let top = scroll.cursor.unwrap_or(0).min(lines.len().saturating_sub(height));
    let title = if lines.len() > top + height { tr!("title-more-below", title) } else { title };
    let inner = frame(buffer, area, style, &title, corner);
    if request.is_some() {
        (drawn.card, drawn.card_shows_end) = (request, !inner.is_empty() && fits(&lines[top..], inner));
    }
    paint(buffer, inner, lines.into_iter().skip(top));
    drawn.window = Some((top, height));
}

impl Text<'_> {
    fn room(&self) -> usize {
        self.limit.saturating_sub(self.lines.len())
    }

    fn heading(&mut self, text: &str) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
        self.lines.push(Line::styled(fit(text, self.width), self.view.theme.title));
    }

    fn section(&mut self, heading: &str, text: &str) {
        if !text.trim().is_empty() {
            self.heading(heading);
            self.lines.extend(paragraph(text, self.width, self.view.theme.text).take(self.room()));
        }
    }

    fn item(&mut self, term: Span<'static>, text: &str) {
        self.lines.extend(hanging(term, text, self.width));
    }

    fn signal(&mut self, signal: Signal, note: &str) {
        let glyph = rows::glyph(self.view, signal);
        self.item(
            Span::styled(format!("{} ", glyph.content), glyph.style),
            &format!("{}: {}{note}", signal.name(), signal.meaning()),
        );
    }

    fn help(&mut self) -> String {
        let view = self.view;
        self.heading(tr("Keys"));
        let key_column = 17.min(self.width / 3);
        if view.app.playback.is_some() {
            for (keys, help) in replay_hints() {
                self.item(Span::styled(column(&keys, key_column), view.theme.key), &help);
            }
        }
        for binding in view.app.keys.bindings().iter().filter(|binding| view.app.offers(binding.action)) {
            let keys = binding.key_names().take(2).collect::<Vec<_>>().join(" ");
            self.item(Span::styled(column(&keys, key_column), view.theme.key), binding.help());
        }
        self.heading(tr("Signals"));
        Signal::ALL.into_iter().for_each(|signal| self.signal(signal, ""));
        self.item(Span::styled("⚠ ", view.theme.warning), tr("run-is-outside-sandbox"));
        self.section(tr("turn-budget"), tr("it-counts-uncached-input"));
        self.section(tr("armed-wire"), tr("gates-act-from-outside-harness"));
        self.section(tr("armed-plugin"), tr("gates-act-inside-harness-with-or-without"));
        tr("Help").into()
    }

    fn row(&mut self, run: &Run, index: usize, whole: &[Event]) -> Option<String> {
        let (view, transcript) = (self.view, run.transcript.as_ref()?);
        let row = transcript.rows.get(index)?;
        for signal in row.signals.iter() {
            self.signal(signal, if row.confirmed.contains(signal) { tr("given-by-harness") } else { "" });
        }
        let entry = transcript.entry_of(&row);
        entry.iter().for_each(|entry| self.section(tr("Why"), &rows::entry_words(view, entry)));
        self.earlier_calls(transcript, index);

        let events = view.app.events_of(index, whole);
        events.iter().for_each(|event| self.event(event));
        if let Some(diff) = events.iter().rev().find_map(|event| Diff::of(event.changes())) {
            self.heading(tr("Change"));
            self.lines.extend(calls::whole_diff(view, &diff, self.width, self.room()));
        }
        let is_from_step =
            events.iter().any(|event| matches!(event.body, Body::Reply(_) | Body::Call(_) | Body::Compaction(_)));
        if is_from_step && let Some(step) = transcript.step_of(index) {
            let (usage, cost) = (step.usage().words(), super::view::cost(run, step.cost()));
            self.section(tr("its-step"), &tr!("usage-cost-by-source", usage, cost, source = run.price_sources()));
        }
        events.iter().for_each(|event| self.section(&tr!("event-seq-as-logged", seq = event.seq), &event.raw));
        if let Some(entry) = &entry {
            self.section(tr("as-in-journal"), &serde_json::to_string(entry).unwrap_or_default());
        }

        let agent = run.engine.session().children.get(&transcript.agents[row.agent as usize]);
        let by = agent.map(|child| tr!("sub-agent-name", name = child.name())).unwrap_or_default();
        Some(format!("{}{by}", view.clock(row.time, "%Y-%m-%d %H:%M:%S")))
    }

    fn earlier_calls(&mut self, transcript: &Transcript, index: usize) {
        let earlier = transcript.earlier_calls(index);
        if !earlier.is_empty() {
            self.heading(tr("earlier-calls-digit-jumps-to-one"));
        }
        for (at, row) in earlier.into_iter().map(|row| transcript.rows.at(row)).enumerate() {
            let subject = transcript.bodies.get(row.agent, row.key.into()).map_or("", Event::text);
            let text =
                fit(&format!("{} {subject}", self.view.clock(row.time, "%H:%M:%S")), self.width.saturating_sub(2));
            self.item(Span::styled(format!("{} ", at + 1), self.view.theme.key), &text);
        }
    }

    fn event(&mut self, event: &Event) {
        match &event.body {
            Body::Reply(reply) => {
                self.section(tr("Reasoning"), &reply.reasoning);
                self.heading(tr("Reply"));
                self.lines.extend(markdown::render(&reply.text, self.width, self.room(), self.view.theme));
            }
            Body::Call(call) => self.section(tr("Call"), &call.in_full()),
            Body::TurnEnd(ending) => self.section(tr("Text"), &ending.words()),
            Body::Outcome(_) => self.section(tr("Result"), event.text()),
            _ => self.section(tr("Text"), event.text()),
        }
    }
}
