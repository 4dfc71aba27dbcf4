//! The side pane of a wide screen: the gates, the totals and who is at work.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Widget};

use super::layout::{Lines, fit, paint, spread};
use super::{View, money, rows};
use crate::app::watched::Watched;
use crate::domain::finding::Gate;
use crate::domain::money::Money;
use crate::domain::request::AskKind;
use crate::domain::text::{span, tokens};
use crate::domain::words::tr;

const AGENTS_SHOWN: usize = 8;

struct Side<'a> {
    view: View<'a>,
    width: usize,
    lines: Lines,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, area: Rect, watched: &Watched) {
    let block = Block::new().borders(Borders::LEFT).border_style(view.theme.muted).padding(Padding::horizontal(1));
    let inner = block.inner(area);
    block.render(area, buffer);
    let mut side = Side { view, width: inner.width.into(), lines: Lines::new() };
    side.gates(watched);
    side.agents(watched);
    side.totals(watched);
    side.signals(watched);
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

    fn gates(&mut self, watched: &Watched) {
        let (engine, settings) = (&watched.engine, &watched.engine.policy().settings);
        let has_plugin = self.view.app.board.plugin.guards();
        let state = |gate, blocks: bool, inside| match (engine.is_on(gate), blocks, has_plugin) {
            (false, ..) => tr("off"),
            (true, false, _) => tr("warns"),
            (true, true, true) => inside,
            (true, true, false) => tr("stops"),
        };
        self.heading(if has_plugin { tr("Gates, inside the harness") } else { tr("Gates, acting after the fact") });
        self.pair(Gate::Loop.name(), state(Gate::Loop, settings.loop_blocks(), tr("denies")));
        self.pair(Gate::Cost.name(), state(Gate::Cost, settings.cost_hard_stop, tr("pauses")));
        self.pair(Gate::Route.name(), state(Gate::Route, settings.route_hold && has_plugin, tr("pauses")));
        let plan = if engine.confirmed_tools().is_empty() { tr("off") } else { tr("asks") };
        self.pair(tr("Plan gate"), if has_plugin { plan } else { tr("needs the plugin") });
        for (name, kind) in
            [(tr("Questions time out"), AskKind::Question), (tr("Approvals time out"), AskKind::Approval)]
        {
            self.pair(
                name,
                Some(engine.timeout(kind)).filter(|timeout| *timeout > 0).map_or(tr("never").to_owned(), span),
            );
        }
        if settings.cost_unattended_budget > Money::ZERO {
            let spent = money(watched, Money(engine.fuse().unattended.spent));
            let about = if engine.fuse().estimated { "~" } else { "" };
            self.pair(tr("Unattended"), format!("{about}{spent}/{}", money(watched, settings.cost_unattended_budget)));
        }
    }

    fn totals(&mut self, watched: &Watched) {
        let meter = &watched.engine.run().meter;
        self.heading(tr("Whole run"));
        self.pair(tr("Cost, at least"), watched.total_cost());
        self.pair(tr("Uncached input"), tokens(meter.total.usage.uncached));
        self.pair(tr("Cached input"), tokens(meter.total.usage.cache_read));
        self.pair(tr("Output"), tokens(meter.total.usage.output));
        self.pair(tr("Steps, calls"), format!("{}, {}", meter.steps, meter.tool_calls));
    }

    fn signals(&mut self, watched: &Watched) {
        let turn = watched
            .transcript
            .as_ref()
            .and_then(|transcript| transcript.turn_of(self.view.app.scroll.cursor.unwrap_or(usize::MAX)));
        let Some(turn) = turn.filter(|turn| turn.signals.present().next().is_some()) else { return };
        self.heading(tr("Signals of the turn"));
        for (signal, count) in turn.signals.present() {
            let name = vec![rows::glyph(self.view, signal), self.view.muted(format!(" {}", signal.name()))];
            self.lines.push(spread(name, vec![Span::raw(count.to_string())], self.width));
        }
    }

    fn agents(&mut self, watched: &Watched) {
        let mut children: Vec<_> = watched.engine.run().children.values().collect();
        children.sort_by_key(|child| std::cmp::Reverse((child.running, child.cost)));
        if !children.is_empty() {
            self.heading(tr("Sub-agents"));
        }
        for child in children.iter().take(AGENTS_SHOWN) {
            self.pair(
                &child.name(),
                format!("{} {}", if child.running { tr("running") } else { tr("ended") }, money(watched, child.cost)),
            );
        }
        if children.len() > AGENTS_SHOWN {
            self.pair(tr("and others"), (children.len() - AGENTS_SHOWN).to_string());
        }
    }
}
