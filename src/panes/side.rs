//! The side pane of a wide screen: what changes while a run works. Its settings and totals are there on request.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding, Widget};

use super::changes::file_line;
use super::header::limit_words;
use super::layout::{Lines, fit, paint, paragraph, spread};
use super::rows;
use super::view::{View, money};
use crate::board::Totals;
use crate::domain::changes::Source;
use crate::domain::money::Money;
use crate::domain::request::AskKind;
use crate::domain::text::{span, tokens};
use crate::domain::usage::percent;
use crate::follow::run::Run;
use crate::guards::{GateId, Stance};
use crate::protocol::protection::Level;
use crate::session::meter::Spend;
use crate::words::tr;

const WIDTH: u16 = 36;
/// A limit is named from this share on, in percent.
const NEAR_PCT: u64 = 50;

struct Side<'a> {
    view: View<'a>,
    width: usize,
    /// The most items that one part lists.
    most: usize,
    lines: Lines,
}

/// Takes its room from the right of `area`, unless it has nothing to say.
pub(super) fn draw(view: View, buffer: &mut Buffer, area: &mut Rect, run: &Run) {
    let block = Block::new().borders(Borders::LEFT).border_style(view.theme.muted).padding(Padding::horizontal(1));
    let own = Rect { x: area.right() - WIDTH, width: WIDTH, ..*area };
    let inner = block.inner(own);
    let mut side =
        Side { view, width: inner.width.into(), most: usize::from(area.height / 4).max(2), lines: Lines::new() };
    side.gates(run);
    if view.app.is_verbose {
        side.totals(run);
    }
    side.todos(run);
    side.files();
    side.agents(run);
    side.signals(run);
    if !side.lines.is_empty() {
        area.width -= WIDTH;
        block.render(own, buffer);
        paint(buffer, inner, side.lines);
    }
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
            _ if !self.view.app.is_verbose => return self.active_gates(run),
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
            let timeout = engine.timeout(&engine.session().id, kind);
            self.pair(name, if timeout > 0 { span(timeout) } else { tr("never").to_owned() });
        }
        let budget = engine.spending().allowance.unwrap_or(settings.cost.unattended_budget);
        if budget > Money::ZERO {
            let spent = money(run, engine.spending().unattended);
            let about = if engine.spending().is_estimated { "~" } else { "" };
            let name = if engine.spending().allowance.is_some() { tr("Allowed") } else { tr("Unattended") };
            self.pair(name, format!("{about}{spent}/{}", money(run, budget)));
        }
    }

    /// The gates that have acted, and the limits that are near.
    fn active_gates(&mut self, run: &Run) {
        let near = Vec::from_iter(run.engine.limits().into_iter().filter(|it| percent(it.used, it.whole) >= NEAR_PCT));
        let verdicts = || run.entries.iter().filter_map(|entry| entry.action.verdict());
        let acted =
            GateId::GATES.iter().map(|gate| (gate, verdicts().filter(|(_, finding)| finding.gate() == *gate).count()));
        let acted = Vec::from_iter(acted.filter(|(_, count)| *count > 0));
        if !near.is_empty() || !acted.is_empty() {
            self.heading(tr("Gates"));
        }
        for limit in near {
            let style = self.view.theme.by_share(percent(limit.used, limit.whole));
            self.lines.push(Line::styled(fit(&limit_words(run, limit), self.width), style));
        }
        acted.into_iter().for_each(|(gate, count)| self.pair(gate.name(), tr!("acted-count-times", count)));
    }

    fn counted_heading(&mut self, text: &'static str, count: String) {
        self.lines.extend((!self.lines.is_empty()).then(Line::default));
        self.lines.push(spread(vec![Span::styled(text, self.view.theme.title)], vec![count.into()], self.width));
    }

    fn todos(&mut self, run: &Run) {
        let todos = &run.engine.session().tasks.current.todos;
        if !todos.is_empty() {
            let done = todos.iter().filter(|todo| !todo.is_open()).count();
            self.counted_heading(tr("Todos"), format!("{done}/{}", todos.len()));
        }
        let open = todos.iter().filter(|todo| todo.is_open()).take(self.most);
        self.lines.extend(open.map(|todo| Line::from(fit(&todo.line(), self.width))));
    }

    fn files(&mut self) {
        let Some(changes) = self.view.app.loaded_changes().filter(|changes| !changes.files.is_empty()) else { return };
        let count = tr!("n-files", count = changes.files.len());
        let is_guess = changes.source == Source::Guess;
        self.counted_heading(tr("Changed"), if is_guess { format!("~{count}") } else { count });
        self.lines.extend(changes.files.iter().take(self.most).map(|file| file_line(self.view, file, "", self.width)));
    }

    fn totals(&mut self, run: &Run) {
        let Totals { spend: Spend { usage, .. }, steps, tool_calls, cost } = self.view.app.board().totals(run);
        self.heading(tr("whole-run"));
        self.pair(tr("cost-at-least"), cost);
        self.pair(tr("uncached-input"), tokens(usage.missed()));
        self.pair(tr("cached-input"), tokens(usage.cache_read));
        self.pair(tr("Output"), tokens(usage.output));
        self.pair(tr("steps-calls"), format!("{steps}, {tool_calls}"));
    }

    fn signals(&mut self, run: &Run) {
        let row = self.view.app.stream.scroll.cursor.unwrap_or(usize::MAX);
        let turn = run.transcript.as_ref().and_then(|transcript| transcript.turn_of(row));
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
        for child in children.iter().take(self.most) {
            let state = if child.running { tr("running") } else { tr("ended") };
            self.pair(&child.name(), format!("{state} {}", super::view::cost(run, child.cost)));
        }
        if children.len() > self.most {
            self.pair(tr("and-others"), (children.len() - self.most).to_string());
        }
    }
}
