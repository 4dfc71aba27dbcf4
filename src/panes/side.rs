//! The side pane of a wide screen: the gates, the totals and who is at work.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Widget};

use super::layout::{Lines, fit, paint, paragraph, spread};
use super::rows;
use super::view::{View, money};
use crate::domain::money::Money;
use crate::domain::request::AskKind;
use crate::domain::text::{span, tokens};
use crate::follow::run::Run;
use crate::guards::{GateId, Stance};
use crate::protocol::protection::Level;
use crate::words::tr;

const AGENTS_SHOWN: usize = 8;

struct Side<'a> {
    view: View<'a>,
    width: usize,
    lines: Lines,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, run: &Run) {
    let block = Block::new().borders(Borders::LEFT).border_style(view.theme.muted).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    block.render(area, buffer);
    let mut side = Side { view, width: inner.width.into(), lines: Lines::new() };
    side.gates(run);
    side.agents(run);
    side.totals(run);
    side.signals(run);
    paint(buffer, inner, side.lines);
}

impl Side<'_> {
    fn heading(&mut self, text: &'static str) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
        self.lines.push(Line::styled(text, self.view.theme.title));
    }

    fn pair(&mut self, name: &str, value: impl Into<String>) {
        self.lines.push(spread(vec![self.view.muted(fit(name, self.width))], vec![value.into().into()], self.width));
    }

    fn gates(&mut self, run: &Run) {
        let (engine, settings) = (&run.engine, &run.engine.policy().settings);
        let board = self.view.app.board();
        let (has_plugin, protection) = (board.view.plugin.guards(), board.protection(&engine.session().id));
        match protection.level() {
            Level::None | Level::Unknown if self.view.app.playback.is_none() => {
                // What each gate would do is beside the point while none is known to act.
                self.lines.push(Line::styled(protection.word(), self.view.style_of(&protection)));
                return self.lines.extend(paragraph(&protection.reason(), self.width, self.view.theme.text));
            }
            Level::WarnOnly | Level::Off => self.heading(protection.word()),
            _ if has_plugin => self.heading(tr("gates-inside-harness")),
            _ => self.heading(tr("gates-acting-after-fact")),
        }
        for gate in GateId::GATES {
            let state = match engine.stance(*gate) {
                Stance::NeedsPlugin if !has_plugin => tr("needs-plugin"),
                stance => match stance.given_plugin(has_plugin) {
                    Stance::Stops if has_plugin => tr(gate.about().verb_with_plugin),
                    Stance::Stops => tr("stops"),
                    Stance::Warns => tr("warns"),
                    _ => tr("off"),
                },
            };
            self.pair(gate.name(), state);
        }
        for (name, kind) in
            [(tr("questions-time-out"), AskKind::Question), (tr("approvals-time-out"), AskKind::Approval)]
        {
            self.pair(
                name,
                Some(engine.timeout(&engine.session().id, kind))
                    .filter(|timeout| *timeout > 0)
                    .map_or(tr("never").to_owned(), span),
            );
        }
        let budget = engine.fuse().allowance.unwrap_or(settings.cost.unattended_budget);
        if budget > Money::ZERO {
            let spent = money(run, Money(engine.fuse().unattended.spent));
            let about = if engine.fuse().estimated { "~" } else { "" };
            let name = if engine.fuse().allowance.is_some() { tr("Allowed") } else { tr("Unattended") };
            self.pair(name, format!("{about}{spent}/{}", money(run, budget)));
        }
    }

    fn totals(&mut self, run: &Run) {
        let meter = &run.engine.session().meter;
        self.heading(tr("whole-run"));
        self.pair(tr("cost-at-least"), run.total_cost());
        self.pair(tr("uncached-input"), tokens(meter.total.usage.missed()));
        self.pair(tr("cached-input"), tokens(meter.total.usage.cache_read));
        self.pair(tr("Output"), tokens(meter.total.usage.output));
        self.pair(tr("steps-calls"), format!("{}, {}", meter.steps, meter.tool_calls));
    }

    fn signals(&mut self, run: &Run) {
        let turn = run
            .transcript
            .as_ref()
            .and_then(|transcript| transcript.turn_of(self.view.app.stream.scroll.cursor.unwrap_or(usize::MAX)));
        let Some(turn) = turn.filter(|turn| turn.signals.present().next().is_some()) else { return };
        self.heading(tr("signals-of-turn"));
        for (signal, count) in turn.signals.present() {
            let name = vec![rows::glyph(self.view, signal), self.view.muted(format!(" {}", signal.name()))];
            self.lines.push(spread(name, vec![Span::raw(count.to_string())], self.width));
        }
    }

    fn agents(&mut self, run: &Run) {
        let mut children: Vec<_> = run.engine.session().children.values().collect();
        children.sort_by_key(|child| std::cmp::Reverse((child.running, child.cost.total())));
        if !children.is_empty() {
            self.heading(tr("Sub-agents"));
        }
        for child in children.iter().take(AGENTS_SHOWN) {
            self.pair(
                &child.name(),
                format!(
                    "{} {}",
                    if child.running { tr("running") } else { tr("ended") },
                    super::view::cost(run, child.cost)
                ),
            );
        }
        if children.len() > AGENTS_SHOWN {
            self.pair(tr("and-others"), (children.len() - AGENTS_SHOWN).to_string());
        }
    }
}
