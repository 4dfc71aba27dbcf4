//! The top two lines: what runs, whether we see and guard it, and what it costs.

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::layout::{Lines, bar, fit, join, level, spread, width_of};
use super::{View, money};
use crate::app::Playback;
use crate::app::watched::Watched;
use crate::domain::finding::Gate;
use crate::domain::money::Money;
use crate::domain::text::{counted, span, tokens};
use crate::domain::usage::percent;
use crate::domain::words::tr;
use crate::guards::settings::Settings;

pub(super) fn lines(view: View, width: usize) -> Lines {
    let Some(watched) = view.app.watched() else { return all_sessions(view, width) };
    let right = vec![link(view), "  ".into(), strength(view, watched, width), " ".into()];
    let left = identity(view, watched, width.saturating_sub(width_of(&right) + 2));
    vec![spread([" ".into()].into_iter().chain(left).collect(), right, width), meter(view, watched, width)]
}

fn all_sessions(view: View, width: usize) -> Lines {
    let (board, theme) = (&view.app.board, view.theme);
    let title = Span::styled(format!(" {}", counted(board.roots().count(), tr("session"))), theme.title);
    let first = spread(
        vec![title, view.muted(tr!(" on {address}", address = fit(&board.address, width)))],
        vec![link(view), " ".into()],
        width,
    );

    let runs = || board.runs.values();
    let guarded = runs()
        .filter(|watched| {
            watched.engine.is_armed()
                && board.plugin.trouble().is_none()
                && (board.outage.is_none() || board.plugin.guards())
        })
        .count();
    let how = if board.plugin.guards() { tr("plugin") } else { tr("wire") };
    let guard = match guarded == board.runs.len() {
        true => Span::styled(tr!(" All {guarded} loaded guarded ({how})", guarded, how), theme.good),
        false => Span::styled(
            tr!(" Only {guarded} of {loaded} loaded guarded", guarded, loaded = board.runs.len()),
            theme.danger,
        ),
    };
    let sum = |of: &dyn Fn(&Watched) -> Money| runs().next().map(|first| money(first, runs().map(of).sum()));
    let cost = sum(&|watched| watched.engine.run().meter.total.cost).map(|cost| vec![format!("≥{cost}").into()]);
    let rate =
        sum(&|watched| watched.engine.run().meter.burn_rate(view.now)).map(|rate| vec![tr!("{rate}/h", rate).into()]);
    vec![first, join([Some(vec![guard]), cost, rate].into_iter().flatten(), &view.muted(" │ "), width).into()]
}

fn link(view: View) -> Span<'static> {
    if let Some(Playback { is_playing, speed, is_over }) = view.app.playback {
        let state = if is_over {
            tr("replay: the end").to_owned()
        } else if is_playing {
            tr!("replay ×{speed}", speed)
        } else {
            tr("replay: paused").to_owned()
        };
        return Span::styled(state, view.theme.person);
    }
    match &view.app.board.outage {
        None => Span::styled(tr("● live"), view.theme.good),
        Some(outage) => {
            Span::styled(tr!("✕ disconnected {span}", span = span(view.now - outage.since)), view.theme.danger)
        }
    }
}

/// How strongly the gates are enforced.
fn strength(view: View, watched: &Watched, width: usize) -> Span<'static> {
    let (engine, theme, plugin) = (&watched.engine, view.theme, &view.app.board.plugin);
    let (word, how, style) = match () {
        () if view.app.playback.is_some() => (tr("WHAT IF"), "", theme.person),
        () if view.app.board.outage.is_some() && plugin.guards() => (tr("PLUGIN UNSEEN"), "", theme.warning),
        () if view.app.board.outage.is_some() => (tr("UNGUARDED"), "", theme.danger),
        () if plugin.trouble().is_some() => (tr("JUDGE AWAY"), "", theme.danger),
        () if engine.is_disarmed() => (tr("DISARMED"), "", theme.danger),
        () if ![Gate::Loop, Gate::Cost, Gate::Route].into_iter().any(|gate| engine.is_on(gate)) => {
            (tr("GATES OFF"), "", theme.danger)
        }
        () if !can_stop(&engine.policy().settings, plugin.guards()) => (tr("WARN ONLY"), "", theme.warning),
        () if !view.app.board.lacks.is_empty() => (tr("ARMED"), tr(" (plugin in part)"), theme.warning),
        () if plugin.guards() => (tr("ARMED"), tr(" (plugin)"), theme.good),
        () if !engine.is_enforcing() => (tr("ARMED"), tr(" (wire, by another)"), theme.good),
        () => (tr("ARMED"), tr(" (wire)"), theme.good),
    };
    Span::styled(format!("{word}{}", if width >= 60 { how } else { "" }), style)
}

fn can_stop(settings: &Settings, has_plugin: bool) -> bool {
    let holds_early = settings.plan_enabled || (settings.route_enabled && settings.route_hold);
    (settings.loop_enabled && settings.loop_blocks())
        || (settings.cost_enabled && settings.cost_hard_stop)
        || (has_plugin && holds_early)
}

fn identity(view: View, watched: &Watched, width: usize) -> Vec<Span<'static>> {
    let run = watched.engine.run();
    let root = &run.root;
    let working = run.children.values().filter(|child| child.running).count();
    let place = match (root.running, working) {
        _ if watched.engine.hold().is_some() => tr!("turn {turn} held", turn = root.turn),
        (true, _) => tr!("turn {turn} step {step}", turn = root.turn, step = root.step),
        (false, 0) => tr("idle").to_owned(),
        (false, _) => counted(working, tr("sub-agent")),
    };
    let name = view.app.board.title(&run.id);
    let title = fit(&name, width.saturating_sub(place.width() + 3).max(width.min(8)));
    let mut parts = vec![vec![Span::styled(title, view.theme.title)], vec![place.into()]];
    parts.extend((!root.route.model.is_empty()).then(|| vec![view.muted(fit(&root.route.model, 30))]));
    join(parts, &view.muted(" · "), width)
}

fn meter(view: View, watched: &Watched, width: usize) -> Line<'static> {
    let run = watched.engine.run();
    let mut cost = vec![Span::styled(format!(" {}", watched.total_cost()), view.theme.title)];
    let rate = run.meter.burn_rate(view.now);
    cost.extend((rate.0 > 0).then(|| tr!("  {rate}/h", rate = money(watched, rate)).into()));

    let parts = |roomy| {
        let context = run.root.window.filter(|_| run.root.context > 0).map(|window| {
            let pct = percent(run.root.context, window);
            vec![view.muted(tr("context ")), Span::styled(format!("{pct}%"), view.theme.by_share(pct))]
        });
        [Some(cost.clone()), Some(turn_budget(view, watched, roomy)), cache(view, watched, roomy), context]
            .into_iter()
            .flatten()
    };
    // The charts shrink before a figure is left out.
    let separator = view.muted(" │ ");
    let fitting = [10, 6]
        .into_iter()
        .map(|cells| join(parts(cells), &separator, usize::MAX))
        .find(|spans| width_of(spans) <= width);
    fitting.unwrap_or_else(|| join(parts(if width >= 60 { 4 } else { 0 }), &separator, width)).into()
}

fn turn_budget(view: View, watched: &Watched, cells: usize) -> Vec<Span<'static>> {
    let (fuse, budget) = (watched.engine.fuse(), watched.engine.policy().settings.cost_turn_budget);
    let spent = tokens(fuse.turn.spent);
    let text = match () {
        () if fuse.is_waived() => {
            return vec![view.muted(tr("turn ")), Span::styled(tr!("{spent} waived", spent), view.theme.warning)];
        }
        () if budget == 0 => spent,
        () => format!("{spent}/{} {}", tokens(budget), bar(fuse.turn.spent, budget, cells)),
    };
    vec![
        view.muted(tr("turn ")),
        Span::styled(text.trim_end().to_owned(), view.theme.by_share(percent(fuse.turn.spent, budget))),
    ]
}

fn cache(view: View, watched: &Watched, cells: usize) -> Option<Vec<Span<'static>>> {
    let meter = &watched.engine.run().meter;
    let pct = meter.recent_hit_pct()?;
    let levels = meter.recent_steps.iter().skip(meter.recent_steps.len().saturating_sub(cells));
    let chart: String = levels.map(|usage| level(1 + usage.hit_pct() * 7 / 100)).collect();
    let is_low = pct < watched.engine.policy().settings.cost_cache_floor_pct;
    let style = if is_low { view.theme.warning } else { view.theme.text };
    Some(vec![view.muted(tr("cache ")), Span::styled(format!("{pct}% {chart}").trim_end().to_owned(), style)])
}
