//! All sessions on one screen, the worst first, above a preview of the selected one.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::drawn::Drawn;
use super::framed::{Card, FRAME_WIDTH};
use super::layout::{Lines, column, fit, paint, paragraph, spread, take_top};
use super::view::View;
use super::{cards, results, rows};
use crate::app::Mode;
use crate::domain::result::ResultKind;
use crate::domain::text::{capitalized, span};
use crate::domain::{Listing, MINUTE};
use crate::words::tr;

use crate::protocol::view::{Condition, RunState, RunView};

/// Sub-agents under one session; those at work come first.
const CHILDREN_SHOWN: usize = 5;
/// From this width a reason fits beside an id and a title.
const ROOMY: usize = 70;
/// A frame and two lines.
const LEAST_PREVIEW: usize = 4;

type Row<'a> = &'a RunView;

/// How the rows share the screen.
#[derive(Clone, Copy)]
struct Shape {
    width: usize,
    state_width: usize,
    /// 0 where there is only one.
    machine_width: usize,
    title_width: usize,
    /// A run that needs a person has its reason on a line of its own.
    is_stacked: bool,
    shows_all_children: bool,
}

pub(super) fn draw(view: View, buffer: &mut Buffer, mut area: Rect, drawn: &mut Drawn) {
    let down = down_machines(view, area);
    paint(buffer, take_top(&mut area, down.len()), down);
    let (rows, width, height) = (view.app.listed(view.own_now), usize::from(area.width), usize::from(area.height));
    if rows.is_empty() && view.app.fleet().is_several() && view.app.board().outage().is_some() {
        return;
    }
    if rows.is_empty() {
        let note = if view.app.list.query.is_empty() { tr("no-sessions-yet") } else { tr("no-session-matches") };
        return paint(buffer, area, paragraph(note, width, view.theme.muted));
    }
    let (selected, shape) = (view.app.list.position(&rows), shape(view, &rows, width, height));
    let block = |at: usize| session(view, rows[at], at == selected, shape);

    // Every run that needs a person gets its lines before the preview does.
    let lines_of = |count: usize| (0..count.min(height)).map(|at| block(at).len()).sum::<usize>();
    let needy = rows.partition_point(|row| row.condition.needs_person());
    let for_list = lines_of(rows.len()).min((lines_of(needy) + 1).max(height * 3 / 5));
    let room = height.saturating_sub(for_list);
    if room >= LEAST_PREVIEW && matches!(view.app.mode, Mode::Browse | Mode::Query) {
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
    paint(buffer, area, lines);
}

/// Among several machines, each that can't be seen is a row that says why.
fn down_machines(view: View, area: Rect) -> Lines {
    let (fleet, room) = (view.app.fleet(), usize::from(area.height / 3).max(1));
    let down: Vec<_> = fleet.down().filter(|_| fleet.is_several()).collect();
    let row = |names: &str, why: &str| {
        Line::styled(fit(&format!(" {} {names}  {why}", tr("unreachable")), area.width.into()), view.theme.danger)
    };
    let in_full = if down.len() > room { room - 1 } else { room };
    let rest: Vec<_> = down.iter().skip(in_full).map(|(name, _)| *name).collect();
    let rest = (!rest.is_empty()).then(|| row(&format!("({}) {}", rest.len(), rest.join(" ")), ""));
    down.iter().take(in_full).map(|(name, why)| row(name, why)).chain(rest).collect()
}

fn shape(view: View, rows: &[Row], width: usize, height: usize) -> Shape {
    let (fleet, needy) = (view.app.fleet(), rows.partition_point(|row| row.condition.needs_person()));
    let widest = |text: &dyn Fn(&Row) -> String| rows.iter().take(200).map(|row| text(row).width()).max().unwrap_or(0);
    // A narrow list lets the long words for done stand out of their column, so that they cut no other run's title.
    let state_words = |row: &Row| match row.condition {
        Condition::Ended(ResultKind::Done) if width < ROOMY => String::new(),
        _ => row.condition_words(view.of_run(row.id()).1.now),
    };
    let state_width = widest(&state_words) + 1;
    let names = fleet.0.iter().filter(|_| fleet.is_several()).map(|board| board.label().width().min(width / 6) + 1);
    let machine_width = names.max().unwrap_or(0);
    let title_width = widest(&|row| fit(&row.listing.title, width)).min((width / 4).max(10)) + 1;
    let at_work = rows.iter().take(height).filter(|row| !row.condition.is_idle());
    let children = at_work.filter_map(|row| Some(row.state.as_ref()?.sub_agent_count));
    let with_children = rows.len() + children.map(|count| count.min(CHILDREN_SHOWN + 1)).sum::<usize>();
    let is_stacked = width < ROOMY && 2 * needy + usize::from(rows.len() > needy) <= height;
    Shape {
        width,
        state_width,
        machine_width,
        title_width,
        is_stacked,
        shows_all_children: with_children + needy <= height * 3 / 5,
    }
}

fn more(view: View, hidden: &[Row]) -> Line<'static> {
    match hidden.partition_point(|row| row.condition.needs_person()) {
        0 => view.muted(tr!("count-more", count = hidden.len())).into(),
        needy => Line::styled(tr!("count-more-of-which-needy-need", count = hidden.len(), needy), view.theme.danger),
    }
}

fn preview(view: View, row @ &RunView { condition, ref listing, .. }: Row, width: u16, height: usize) -> Option<Card> {
    if row.is_unbegun() {
        let width = usize::from(width).saturating_sub(FRAME_WIDTH);
        let mut lines = Vec::from_iter(paragraph(&capitalized(row.reason()), width, view.theme.text));
        lines.push(view.muted(fit(&listing.cwd, width)).into());
        let title = format!("{} · {}", capitalized(condition.name()), listing.title);
        return Some(Card { style: view.style_for(condition), title, corner: Span::default(), lines, request: None });
    }
    let run = view.app.focused_run().filter(|run| run.engine.session().id == listing.id)?;
    let mut card = cards::of_run(view, run, width, height as u16).unwrap_or_else(|| Card {
        style: view.style_for(condition),
        title: capitalized(row.label()),
        corner: Span::default(),
        lines: Lines::new(),
        request: None,
    });
    let (width, room) = (usize::from(width).saturating_sub(FRAME_WIDTH), height.saturating_sub(2 + card.lines.len()));
    card.lines.extend(results::preview(view, run, width, room));
    card.title = format!("{} · {}", card.title, view.app.board().title(&listing.id));
    (!card.lines.is_empty()).then_some(card)
}

fn session(view: View, row: Row, is_selected: bool, shape: Shape) -> Lines {
    let (condition, listing, protection) = (row.condition, &row.listing, &row.protection);
    let ((board, view), root, width) = (view.of_run(&listing.id), &listing.id, shape.width);
    let (run, reason) = (row.state.as_ref(), fit(row.reason(), width));
    let is_urgent = condition.needs_person() || condition == Condition::Resuming;
    // A narrow line has room for the id and the cost, or for the reason.
    let is_squeezed = width < ROOMY && is_urgent && !shape.is_stacked;
    let is_stacked = shape.is_stacked && is_urgent;

    let state = row.condition_words(view.now);
    let state = column(&state, shape.state_width.max(state.width() + 1));
    let mut spans =
        vec![Span::raw(if is_selected { ">" } else { " " }), Span::styled(state, view.style_for(condition))];
    spans.extend(
        (shape.machine_width > 0).then(|| format!("{} ", column(board.label(), shape.machine_width - 1)).into()),
    );
    spans.extend((!is_squeezed).then(|| view.muted(column(&root.short(), 9))));
    if protection.needs_mention(condition) {
        spans.push(Span::styled(format!("{} ", protection.mention()), view.style_of(protection)));
    }
    let has_reason_beside = !reason.is_empty() && (width >= ROOMY || is_squeezed);
    if has_reason_beside {
        spans.push(format!("{} ", column(&listing.title, shape.title_width - 1)).into());
        spans.push(Span::styled(reason.clone(), if is_urgent { view.theme.text } else { view.theme.muted }));
    } else {
        spans.push(fit(&listing.title, width).into());
    }
    spans.extend((width >= 110).then(|| view.muted(format!("  {}", fit(&listing.cwd, width)))));

    let mut right =
        run.filter(|_| !has_reason_beside || width >= 110).map(|run| pace(view, run, width)).unwrap_or_default();
    right.extend(match row.cost_words() {
        _ if is_squeezed => None,
        Some(cost) => Some(format!("{cost:>7} ").into()),
        None => Some(age(view, listing)),
    });
    let line = spread(spans, right, width);
    let mut lines = vec![if is_selected { view.selected(line) } else { line }];
    lines.extend(is_stacked.then(|| Line::from(format!("   {}", fit(&reason, width.saturating_sub(3))))));
    let shows_children = (shape.shows_all_children && !condition.is_idle()) || (is_selected && !is_urgent);
    lines.extend(run.filter(|_| shows_children).map(|run| tree(view, run, shape)).unwrap_or_default());
    lines
}

/// A session that the harness has not loaded isn't read, and needs no guard.
fn age(view: View, listing: &Listing) -> Span<'static> {
    let age = (view.now - listing.prompted_at) / MINUTE * MINUTE;
    view.muted(if age < MINUTE { tr("just-now").to_owned() } else { tr!("span-ago-padded", span = span(age)) })
}

/// Its signals, and its money an hour.
fn pace(view: View, run: &RunState, width: usize) -> Vec<Span<'static>> {
    let mut spans = if width >= ROOMY { rows::chips(view, &run.signals) } else { Vec::new() };
    let rate = run.burn_rate;
    spans.extend(
        (rate.0 > 0 && width >= 56).then(|| view.muted(tr!("rate-per-hour-padded", rate = rate.show(run.currency)))),
    );
    spans
}

fn tree(view: View, run: &RunState, Shape { width, state_width, machine_width, .. }: Shape) -> Lines {
    let mut lines = Lines::new();
    let margin = |depth| " ".repeat(1 + if width >= ROOMY { state_width + machine_width + 9 } else { 2 } + 2 * depth);
    for child in run.sub_agents.iter().take(CHILDREN_SHOWN) {
        let branch = if child.is_last { '└' } else { '├' };
        let left = vec![view.muted(format!("{}{branch} ", margin(child.depth))), fit(&child.name, width).into()];
        let state =
            if child.is_running { Span::styled(tr("running"), view.theme.good) } else { view.muted(tr("ended")) };
        lines.push(spread(left, vec![state, view.muted(format!(" {:>8} ", child.cost.show(run.currency)))], width));
    }
    let more = run.sub_agent_count - lines.len();
    lines.extend((more > 0).then(|| {
        Line::from(view.muted(tr!(
            "margin-agents-more",
            margin = margin(0),
            agents = tr!("n-sub-agents", count = more)
        )))
    }));
    lines
}
