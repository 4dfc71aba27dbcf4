//! Texts that fill the screen: the help, the settings, a whole request, a whole row.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use serde_json::Value;

use super::cards::{self, FRAME_WIDTH, frame};
use super::layout::{Lines, column, fit, hanging, paint, paragraph};
use super::{Drawn, View, header, money, rows};
use crate::app::Page;
use crate::app::board::Watched;
use crate::app::scroll::Scroll;
use crate::app::transcript::RowKind;
use crate::domain::event::{Body, Event};
use crate::domain::signal::Signal;
use crate::domain::usage::Usage;

struct Text<'a> {
    view: View<'a>,
    width: usize,
    /// Lines past this are out of view, and are not wrapped.
    limit: usize,
    lines: Lines,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, page: &Page, scroll: &Scroll, drawn: &mut Drawn) {
    let (wanted, height) = (scroll.cursor.unwrap_or(0), usize::from(area.height).saturating_sub(2));
    let width = usize::from(area.width).saturating_sub(FRAME_WIDTH);
    let mut text = Text { view, width, limit: wanted + height + 1, lines: Lines::new() };
    let mut corner = Span::default();
    let title = match (page, view.app.watched()) {
        (Page::Help, _) => text.help(),
        (Page::Settings, watched) => text.settings(watched),
        (Page::Row { index, whole }, Some(watched)) => text.row(watched, *index, whole),
        (Page::Request(id), Some(watched)) => {
            let Some(waiting) = view.app.waiting().iter().find(|waiting| waiting.request.id == *id) else { return };
            (corner, drawn.card) = (cards::clock(view, &watched.engine, waiting, width), Some(id.clone()));
            text.lines.extend(cards::request_lines(view, waiting, width).take(text.limit));
            cards::title(view, waiting)
        }
        (_, None) => return,
    };
    let top = wanted.min(text.lines.len().saturating_sub(height));
    let title = if text.lines.len() > top + height { format!("{title} · more below") } else { title };
    let inner = frame(buffer, area, view.theme.muted, &title, corner);
    paint(buffer, inner, text.lines.into_iter().skip(top));
    drawn.window = Some((top, height));
}

impl Text<'_> {
    fn heading(&mut self, text: &str) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
        self.lines.push(Line::styled(fit(text, self.width), self.view.theme.title));
    }

    fn words(&mut self, text: &str) {
        let room = self.limit.saturating_sub(self.lines.len());
        self.lines.extend(paragraph(text, self.width, self.view.theme.text).take(room));
    }

    fn section(&mut self, heading: &str, text: &str) {
        if !text.trim().is_empty() {
            self.heading(heading);
            self.words(text);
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
        self.heading("Keys");
        for binding in view.app.keys.bindings() {
            let keys = binding.key_names().take(2).collect::<Vec<_>>().join(" ");
            self.item(Span::styled(column(&keys, 17.min(self.width / 3)), view.theme.key), binding.help);
        }
        self.heading("Signals");
        Signal::ALL.into_iter().for_each(|signal| self.signal(signal, ""));
        self.section(
            "The turn's budget",
            "It counts uncached input. A step that the cache served well counts only beyond a small allowance, so a \
             healthy turn stays near 0.",
        );
        self.section(
            "ARMED (wire)",
            "The gates act from outside the harness, after the fact: a stop cancels the turn, so a call that was \
             already on its way may still run. They act only while this console runs and is connected.",
        );
        self.section(
            "ARMED (plugin)",
            "The gates act inside the harness, with or without a console: a call is denied before it runs, and a hold \
             pauses the turn. `dsh-watch plugin install` sets it up.",
        );
        "Help".into()
    }

    fn settings(&mut self, watched: Option<&Watched>) -> String {
        if let Some(watched) = watched {
            let (meter, prices) = (&watched.engine.run().meter, &watched.engine.policy().prices);
            let unreported = if meter.unreported > 0 {
                format!("; {} replies came without usage", meter.unreported)
            } else {
                String::new()
            };
            let totals = format!(
                "{}\nAt least {}, by the {}{unreported}",
                usage_words(meter.total.usage),
                header::total_cost(watched),
                prices.source
            );
            self.section("This run, sub-agents included", &totals);
        }
        let judges = watched.and_then(|watched| watched.judges_rules.as_ref());
        self.heading(if judges.is_some() { "The judge's settings" } else { "Settings in force" });
        self.words("Edit config.toml; a saved change acts within 2 s.");
        if judges.is_none() {
            self.words("The plan gate and routeHold need the plugin.");
        }
        let rules = judges.unwrap_or(&self.view.app.board.rules);
        for (key, value) in &rules.settings {
            let origin = rules.origins.get(key).map_or("", String::as_str);
            self.item(self.view.muted(column(key, 22.min(self.width / 2))), &format!("{} ({origin})", spelled(value)));
        }
        "Totals and settings".into()
    }

    fn row(&mut self, watched: &Watched, index: usize, whole: &[Event]) -> String {
        let Some((transcript, row)) = watched.transcript.as_ref().and_then(|rows| Some((rows, rows.rows.get(index)?)))
        else {
            return String::new();
        };
        for signal in row.signals.iter() {
            self.signal(signal, if row.confirmed.contains(signal) { " (given by the harness)" } else { "" });
        }
        let event = |seq| whole.iter().find(|event| event.seq == seq).or_else(|| transcript.bodies.get(row.agent, seq));
        let events: Vec<_> = row.seqs().filter_map(event).collect();
        events.iter().for_each(|event| self.event(watched, event));
        if matches!(row.kind, RowKind::Entry | RowKind::Stall) {
            self.words(&rows::content(self.view, watched, transcript, index).unwrap_or_default().text);
        }
        events.iter().for_each(|event| self.section(&format!("Event {} as logged", event.seq), &event.raw));
        let agent = watched.engine.run().children.get(&transcript.agents[row.agent as usize]);
        let by = agent.map(|child| format!(" · sub-agent {}", child.name())).unwrap_or_default();
        format!("{}{by}", self.view.clock(row.time, "%a %Y-%m-%d %H:%M:%S"))
    }

    fn event(&mut self, watched: &Watched, event: &Event) {
        match &event.body {
            Body::Delivered(message) => self.section("Message", &message.text),
            Body::Reply(reply) => {
                self.section("Reasoning", &reply.reasoning);
                self.section("Reply", &reply.text);
                if let Some(usage) = reply.usage {
                    let cost = watched.engine.policy().prices.cost(&reply.route, usage, Some(event.time));
                    let cost = cost.map_or("no known price".to_owned(), |cost| money(watched, cost));
                    self.section("Usage", &format!("{}\n{cost} on {}", usage_words(usage), reply.route));
                }
            }
            Body::Call(call) => self.section("Call", &cards::call_in_full(call)),
            Body::Outcome(outcome) => self.section("Result", &outcome.text),
            Body::Compaction(compaction) => self.section("Summary", &compaction.summary),
            _ => {}
        }
    }
}

fn usage_words(Usage { uncached, cache_read, cache_write, output }: Usage) -> String {
    let written = if cache_write > 0 { format!(", {cache_write} written to the cache") } else { String::new() };
    format!("Tokens: {uncached} uncached, {cache_read} cached, {output} output{written}")
}

fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(spelled).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
