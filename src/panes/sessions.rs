//! All sessions on one screen, the worst first, above a preview of the selected one.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::drawn::Drawn;
use super::framed::{Card, inner_width};
use super::layout::{Lines, fit, paint, paragraph, spread, take_top};
use super::view::View;
use super::{cards, results, rows};
use crate::app::Mode;
use crate::app::keys::Action;
use crate::domain::table::{Cells, Column, Table};
use crate::domain::text::capitalized;
use crate::protocol::view::{Condition, RunState, RunView};
use crate::words::tr;

/// The most sub-agents that are listed under one session. Those at work come first.
const CHILDREN_SHOWN: usize = 5;
/// Below this width a run's words would be cut too short beside its title.
const STACKED_BELOW: usize = 60;
/// Below this width a run's signals would take the room of its words.
const SIGNALS_FROM: usize = 120;
/// The least height of a preview: a frame and two lines.
const LEAST_PREVIEW: usize = 4;
/// The columns are as wide as this many rows need, around the selected one.
const ROWS_MEASURED: usize = 200;

type Row<'a> = &'a RunView;

/// How the rows share the screen.
struct Shape {
    width: usize,
    headings: Cells,
    table: Table,
    /// A run that needs a person has its reason on a line of its own.
    is_stacked: bool,
    shows_all_children: bool,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, mut area: Rect, drawn: &mut Drawn) {
    let down = down_machines(view, area);
    paint(buffer, take_top(&mut area, down.len()), down);
    let (rows, width) = (view.app.listed(view.own_now), usize::from(area.width));
    if rows.is_empty() && view.app.fleet().is_several() && view.app.board().outage().is_some() {
        return;
    }
    let folded = folded_line(view, &rows);
    if rows.is_empty() {
        let note = match view.app.list.query.is_empty() {
            true if folded.is_some() => tr!("all-is-reviewed", key = view.key(Action::NewTask)),
            true => tr!("no-sessions-yet", key = view.key(Action::NewTask)),
            false => tr("no-session-matches").into(),
        };
        return paint(buffer, area, paragraph(&note, width, view.theme.muted).chain(folded));
    }
    let selected = view.app.list.position(&rows);
    let shape = shape(view, &rows, selected, width, usize::from(area.height).saturating_sub(1));
    if area.height > 3 {
        let headings = Line::styled(format!(" {}", shape.table.line(&shape.headings)), view.theme.muted.bold());
        paint(buffer, take_top(&mut area, 1), [headings]);
    }
    let (block, height) = (|at: usize| session(view, rows[at], at == selected, &shape), usize::from(area.height));

    // Every run that needs a person gets its lines before the preview does.
    let lines_of = |count: usize| (0..count.min(height)).map(|at| block(at).len()).sum::<usize>();
    let needy = rows.partition_point(|row| row.needs_person());
    let for_list =
        (lines_of(rows.len()) + usize::from(folded.is_some())).min((lines_of(needy) + 1).max(height * 3 / 5));
    let room = height.saturating_sub(for_list);
    if room >= LEAST_PREVIEW && matches!(view.app.mode, Mode::Browse | Mode::Query | Mode::Reason(_)) {
        let card = preview(view, rows[selected], area.width, room);
        card.into_iter().for_each(|card| card.draw(view, buffer, &mut area, room as u16, drawn));
    }

    let height = usize::from(area.height).max(1);
    let fits = |top: usize| {
        (top..=selected).map(|at| block(at).len()).sum::<usize>() + usize::from(selected + 1 < rows.len()) <= height
    };
    let mut top = view.app.list.scroll.top.clamp((selected + 1).saturating_sub(height), selected);
    while top < selected && !fits(top) {
        top += 1;
    }
    let mut lines = Lines::new();
    for at in top..rows.len() {
        let (own, left) = (block(at), rows.len() - at);
        if at > selected && lines.len() + own.len() + usize::from(left > 1) > height {
            lines.push(more(view, &rows[at..]));
            break;
        }
        drawn.places.push((area.y.saturating_add(lines.len() as u16), at));
        lines.extend(own);
    }
    drawn.window = Some((top, drawn.places.len()));
    paint(buffer, area, lines.into_iter().chain(folded));
}

/// The line that counts the reviewed runs that are not listed.
fn folded_line(view: View, listed: &[Row]) -> Option<Line<'static>> {
    let all = view.app.boards.iter().flat_map(|board| board.rows.all());
    let count =
        all.filter(|row| row.is_reviewed).count().saturating_sub(listed.iter().filter(|row| row.is_reviewed).count());
    (count > 0 && view.app.list.query.is_empty())
        .then(|| view.muted(tr!("count-reviewed-key-shows", count, key = view.key(Action::Verbose))).into())
}

/// Among several machines, each that can't be seen is a row that says why.
fn down_machines(view: View, area: Rect) -> Lines {
    let (fleet, room) = (view.app.fleet(), usize::from(area.height / 3).max(1));
    let down = if fleet.is_several() { Vec::from_iter(fleet.down()) } else { Vec::new() };
    let row = |names: &str, why: &str| {
        Line::styled(fit(&format!(" {} {names}  {why}", tr("unreachable")), area.width.into()), view.theme.danger)
    };
    let in_full = if down.len() > room { room - 1 } else { room };
    let rest: Vec<_> = down.iter().skip(in_full).map(|(name, _)| *name).collect();
    let rest = (!rest.is_empty()).then(|| row(&format!("({}) {}", rest.len(), rest.join(" ")), ""));
    down.iter().take(in_full).map(|(name, why)| row(name, why)).chain(rest).collect()
}

fn shape(view: View, rows: &[Row], selected: usize, width: usize, height: usize) -> Shape {
    let (fleet, needy) = (view.app.fleet(), rows.partition_point(|row| row.needs_person()));
    let measured = rows.iter().skip(selected.saturating_sub(ROWS_MEASURED / 2)).take(ROWS_MEASURED);
    let cells = Vec::from_iter(measured.map(|row| fleet.cells(row, width, view.own_now)));
    let is_stacked = width < STACKED_BELOW && 2 * needy + usize::from(rows.len() > needy) <= height;
    let headings = if is_stacked { fleet.headings(&cells).with(Column::Now, "") } else { fleet.headings(&cells) };
    let at_work = rows.iter().take(height).filter(|row| !row.condition.is_idle());
    let children = at_work.filter_map(|row| Some(row.state.as_ref()?.sub_agent_count));
    let with_children = rows.len() + children.map(|count| count.min(CHILDREN_SHOWN + 1)).sum::<usize>();
    let table = Table::of(&headings, &cells, width.saturating_sub(1), false);
    Shape { width, headings, table, is_stacked, shows_all_children: with_children + needy <= height * 3 / 5 }
}

fn more(view: View, hidden: &[Row]) -> Line<'static> {
    match hidden.partition_point(|row| row.needs_person()) {
        0 => view.muted(tr!("count-more", count = hidden.len())).into(),
        needy => Line::styled(tr!("count-more-of-which-needy-need", count = hidden.len(), needy), view.theme.danger),
    }
}

fn preview(view: View, row @ &RunView { condition, ref listing, .. }: Row, width: u16, height: usize) -> Option<Card> {
    if row.is_unbegun() {
        let width = inner_width(width);
        let mut lines = Vec::from_iter(paragraph(&capitalized(row.reason()), width, view.theme.text));
        lines.push(view.muted(fit(&listing.cwd, width)).into());
        let title = format!("{} · {}", capitalized(condition.name()), listing.title);
        return Some(Card { style: view.style_for(condition), title, lines, ..Card::default() });
    }
    let run = view.app.focused_run().filter(|run| run.engine.session().id == listing.id)?;
    let mut card = cards::of_run(view, run, width, height as u16).unwrap_or_else(|| Card {
        style: view.style_for(condition),
        title: capitalized(row.label()),
        ..Card::default()
    });
    let (width, room) = (inner_width(width), height.saturating_sub(2 + card.lines.len()));
    card.lines.extend(results::preview(view, run, width, room));
    card.title = format!("{} · {}", card.title, view.app.board().title(&listing.id));
    (!card.lines.is_empty()).then_some(card)
}

fn session(view: View, row: Row, is_selected: bool, shape: &Shape) -> Lines {
    let (cells, theme) = (view.app.fleet().cells(row, shape.width, view.own_now), view.theme);
    let (is_urgent, is_unguarded) =
        (row.needs_person() || row.condition == Condition::Resuming, row.protection.needs_mention(row.condition));
    let style = |column| match column {
        Column::Now if is_unguarded => view.style_of(&row.protection),
        _ if row.is_reviewed => theme.muted,
        Column::State => view.style_for(row.condition),
        Column::Now if row.result().is_some_and(|result| !result.notes.is_empty()) => theme.warning,
        Column::Now if is_urgent || row.condition == Condition::Running => theme.text,
        Column::Task | Column::Machine | Column::Changed | Column::Cost => theme.text,
        _ => theme.muted,
    };
    let spans = shape.table.lay_out(&cells).map(|(column, text)| Span::styled(text, style(column)));
    let spans = Vec::from_iter([Span::raw(if is_selected { ">" } else { " " })].into_iter().chain(spans));
    let state = row.state.as_ref();
    let chips = match state {
        Some(state) if shape.width >= SIGNALS_FROM && !row.is_reviewed => rows::chips(view, &state.signals),
        _ => Vec::new(),
    };
    let line = spread(spans, chips, shape.width);
    let mut lines = vec![if is_selected { view.selected(line) } else { line }];
    if shape.is_stacked && (is_urgent || is_unguarded) {
        let reason = fit(cells.get(Column::Now), shape.width.saturating_sub(3));
        lines.push(Line::styled(format!("   {reason}"), style(Column::Now)));
    }
    let shows_children = (shape.shows_all_children && !row.condition.is_idle()) || (is_selected && !is_urgent);
    if shows_children && let Some(state) = state {
        lines.extend(tree(view, state, shape));
    }
    lines
}

fn tree(view: View, run: &RunState, &Shape { width, ref table, .. }: &Shape) -> Lines {
    let mut lines = Lines::new();
    let margin =
        |depth| " ".repeat(1 + if width >= STACKED_BELOW { table.start_of(Column::Task) } else { 2 } + 2 * depth);
    for child in run.sub_agents.iter().take(CHILDREN_SHOWN) {
        let branch = if child.is_last { '└' } else { '├' };
        let left = vec![view.muted(format!("{}{branch} ", margin(child.depth))), fit(&child.name, width).into()];
        let state =
            if child.is_running { Span::styled(tr("running"), view.theme.good) } else { view.muted(tr("ended")) };
        lines.push(spread(left, vec![state, view.muted(format!(" {:>8} ", child.cost.show(run.currency)))], width));
    }
    let more = run.sub_agent_count - lines.len();
    if more > 0 {
        let agents = tr!("n-sub-agents", count = more);
        lines.push(view.muted(tr!("margin-agents-more", margin = margin(0), agents)).into());
    }
    lines
}
