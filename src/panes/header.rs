//! The top two lines: what runs, whether we see and guard it, and what it costs.

use std::collections::BTreeSet;

use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::layout::{Lines, bar, fit, join, level, spread, width_of};
use super::view::{View, money};
use crate::app::Playback;
use crate::board::Board;
use crate::domain::SECOND;
use crate::domain::coverage::Coverage;
use crate::domain::money::Money;
use crate::domain::result::ResultKind;
use crate::domain::text::{span, tokens};
use crate::domain::usage::percent;
use crate::follow::run::Run;
use crate::protocol::protection::Level;
use crate::protocol::view::Condition;
use crate::words::tr;

pub(super) fn lines(view: View, width: usize) -> Lines {
    let Some(run) = view.app.run() else { return all_sessions(view, width) };
    let mut right = vec![link(view), "  ".into(), protection(view, run, width), " ".into()];
    right.extend(coverage(view, run, width).into_iter().flat_map(|word| [" ".into(), word, " ".into()]));
    let left = identity(view, run, width.saturating_sub(width_of(&right) + 2));
    vec![spread([" ".into()].into_iter().chain(left).collect(), right, width), meter(view, run, width)]
}

fn all_sessions(view: View, width: usize) -> Lines {
    let (fleet, theme) = (view.app.fleet(), view.theme);
    let (boards, down) = (|| fleet.0.iter().copied(), fleet.down().count());
    let title = Span::styled(
        format!(" {}", tr!("n-sessions", count = boards().map(|board| board.rows.len()).sum::<usize>())),
        theme.title,
    );
    let (place, link) = match &fleet.0[..] {
        [only] => (fit(only.label(), width), link(view)),
        all if down == 0 => (tr!("n-machines", count = all.len()), link(view)),
        all => (tr!("n-machines", count = all.len()), Span::styled(tr!("down-unreachable", down), theme.danger)),
    };
    let first = spread(vec![title, view.muted(tr!("on-address", address = place))], vec![link, " ".into()], width);

    let loaded = boards().flat_map(|board| board.rows.values()).filter(|row| row.listing.loaded || row.listing.running);
    let protections = Vec::from_iter(loaded.map(|row| &row.protection));
    let lacking: BTreeSet<_> = protections
        .iter()
        .filter(|protection| protection.level() != Level::Enforced)
        .map(|protection| protection.word())
        .collect();
    let guard = if protections.is_empty() {
        view.muted(tr("no-session-is-loaded"))
    } else if lacking.is_empty() {
        let ways = boards()
            .filter(|board| board.outage().is_none())
            .map(|board| if board.view.plugin.guards() { tr("plugin") } else { tr("wire") });
        let how = Vec::from_iter(BTreeSet::from_iter(ways)).join(", ");
        Span::styled(tr!("all-guarded-loaded-how", guarded = protections.len(), how), theme.good)
    } else {
        let guarded = protections.iter().filter(|protection| protection.level() == Level::Enforced).count();
        let count = tr!("only-guarded-of-loaded", guarded, loaded = protections.len());
        Span::styled(format!("{count}: {}", Vec::from_iter(lacking).join(", ")), theme.danger)
    };
    let cost = vec![tr!("cost-in-24h", cost = fleet.day_cost()).into()];
    let rate_of = |board: &Board| board.states().map(|(_, state)| state.burn_rate).sum();
    let rate: Money = boards().map(|board| fleet.converted(board, rate_of(board))).sum();
    let rate = vec![tr!("rate-per-hour", rate = rate.show(fleet.currency())).into()];
    vec![first, join([vec![guard], cost, rate], &view.muted(" │ "), width).into()]
}

fn link(view: View) -> Span<'static> {
    if let Some(Playback { is_playing, speed, is_over }) = view.app.playback {
        let state = if is_over {
            tr("replay-end").to_owned()
        } else if is_playing {
            tr!("replay-speed", speed)
        } else {
            tr("replay-paused").to_owned()
        };
        return Span::styled(state, view.theme.person);
    }
    match view.app.board().outage() {
        None => Span::styled(tr("live-text"), view.theme.good),
        Some(outage) => Span::styled(tr!("disconnected-span", span = span(view.now - outage.since)), view.theme.danger),
    }
}

fn protection(view: View, run: &Run, width: usize) -> Span<'static> {
    if view.app.playback.is_some() {
        return Span::styled(tr("what-if"), view.theme.person);
    }
    let protection = view.app.board().protection(&run.engine.session().id);
    let detail = if width >= 60 { protection.detail() } else { String::new() };
    Span::styled(format!("{}{detail}", protection.word()), view.style_of(&protection))
}

/// Without the plugin the header says already that the gates act over the wire, so this gives way sooner.
fn coverage(view: View, run: &Run, width: usize) -> Option<Span<'static>> {
    let coverage = &view.app.board().rows.get(&run.engine.session().id)?.coverage;
    let (least_width, style) =
        if *coverage == Coverage::NoPlugin { (100, view.theme.muted) } else { (60, view.theme.warning) };
    coverage.word().filter(|_| width >= least_width && !view.app.is_demo).map(|word| Span::styled(word, style))
}

fn identity(view: View, run: &Run, width: usize) -> Vec<Span<'static>> {
    let session = run.engine.session();
    let root = &session.root;
    let working = session.children.values().filter(|child| child.running).count();
    let place = match (root.running, working) {
        _ if run.engine.hold().is_some() => tr!("turn-held", turn = root.turn),
        (true, _) => tr!("turn-step", turn = root.turn, step = root.step),
        (false, 0) if run.engine.planned_resume(view.now).is_some() => Condition::Resuming.name().to_owned(),
        (false, 0) => run.engine.result_kind(view.now).map_or(tr("idle"), ResultKind::name).to_owned(),
        (false, _) => tr!("n-sub-agents", count = working),
    };
    let (board, title) = (view.app.board(), view.app.board().title(&session.id));
    let name = if view.app.fleet().is_several() { format!("{}: {title}", board.label()) } else { title };
    // A reply that is over within a second would only make the line flicker.
    let reply =
        run.streaming.largest().filter(|size| view.now - size.since >= SECOND && view.app.board().outage().is_none());
    let reply = reply.map(|size| {
        let (kilobytes, age) = (size.bytes as f64 / 1024.0, span(view.now - size.since));
        tr!("reply-size-kb-age", size = format!("{kilobytes:.1}"), age)
    });
    let beside_title = place.width() + 3 + reply.as_ref().map_or(0, |reply| reply.width() + 3);
    let title = fit(&name, width.saturating_sub(beside_title).max(width.min(8)));
    let mut parts = vec![vec![Span::styled(title, view.theme.title)], vec![place.into()]];
    parts.extend(reply.map(|reply| vec![Span::styled(reply, view.theme.agent)]));
    parts.extend((!root.route.model.is_empty()).then(|| vec![view.muted(fit(&root.route.model, 30))]));
    join(parts, &view.muted(" · "), width)
}

fn meter(view: View, run: &Run, width: usize) -> Line<'static> {
    let session = run.engine.session();
    let mut cost = vec![Span::styled(format!(" {}", run.total_cost()), view.theme.title)];
    let rate = run.engine.burn_rate(view.now);
    cost.extend((rate.0 > 0).then(|| tr!("rate-per-hour-suffix", rate = money(run, rate)).into()));

    let parts = |roomy| {
        let context = session.root.window.filter(|_| session.root.context > 0).map(|window| {
            let pct = percent(session.root.context, window);
            vec![view.muted(tr("context-prefix")), Span::styled(format!("{pct}%"), view.theme.by_share(pct))]
        });
        [Some(cost.clone()), Some(turn_budget(view, run, roomy)), cache(view, run, roomy), context]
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

fn turn_budget(view: View, run: &Run, cells: usize) -> Vec<Span<'static>> {
    let (fuse, budget) = (run.engine.fuse(), run.engine.fuse().turn_limit(&run.engine.policy().settings.cost));
    let spent = tokens(fuse.turn.spent);
    let text = match () {
        () if fuse.allowance.is_some() => {
            let left = money(run, fuse.allowance.unwrap_or_default().minus(Money(fuse.unattended.spent)));
            return vec![Span::styled(tr!("left-more-allowed-clause", left), view.theme.warning)];
        }
        () if fuse.is_waived() => {
            return vec![view.muted(tr("turn-prefix")), Span::styled(tr!("spent-waived", spent), view.theme.warning)];
        }
        () if budget == 0 => spent,
        () => format!("{spent}/{} {}", tokens(budget), bar(fuse.turn.spent, budget, cells)),
    };
    vec![
        view.muted(tr("turn-prefix")),
        Span::styled(text.trim_end().to_owned(), view.theme.by_share(percent(fuse.turn.spent, budget))),
    ]
}

fn cache(view: View, run: &Run, cells: usize) -> Option<Vec<Span<'static>>> {
    let meter = &run.engine.session().meter;
    let pct = meter.recent_hit_pct()?;
    if !meter.has_seen_hit(&run.engine.session().root.route) {
        return Some(vec![view.muted(tr("cache-unreported"))]);
    }
    let levels = meter.recent_steps.iter().skip(meter.recent_steps.len().saturating_sub(cells));
    let chart: String = levels.map(|usage| level(1 + usage.hit_pct() * 7 / 100)).collect();
    let is_low = pct < run.engine.policy().settings.cost.cache_floor_pct;
    let style = if is_low { view.theme.warning } else { view.theme.text };
    Some(vec![view.muted(tr("cache-prefix")), Span::styled(format!("{pct}% {chart}").trim_end().to_owned(), style)])
}
