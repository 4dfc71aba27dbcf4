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
use crate::domain::text::{one_line, project_of, span, tokens};
use crate::domain::usage::percent;
use crate::engine::{Limit, LimitKind};
use crate::follow::run::Run;
use crate::protocol::protection::Level;
use crate::protocol::view::{Condition, RunView};
use crate::words::tr;

pub(super) fn lines(view: View, width: usize) -> Lines {
    if view.app.review.is_some()
        && let Some(row) = view.app.focused_row()
    {
        return under_review(view, row, width);
    }
    let Some(run) = view.app.run() else { return all_sessions(view, width) };
    let mut right = vec![link(view), "  ".into(), protection(view, run, width), " ".into()];
    right.extend(coverage(view, run, width).into_iter().flat_map(|word| [" ".into(), word, " ".into()]));
    let left = identity(view, run, width.saturating_sub(width_of(&right) + 2));
    vec![spread([" ".into()].into_iter().chain(left).collect(), right, width), meter(view, run, width)]
}

fn all_sessions(view: View, width: usize) -> Lines {
    let (fleet, theme) = (view.app.fleet(), view.theme);
    let (boards, down) = (|| fleet.0.iter().copied(), fleet.down().count());
    let counts = fleet.counts().map(|(condition, words)| vec![Span::styled(words, view.style_for(condition).bold())]);
    let (place, link) = match &fleet.0[..] {
        [only] => (fit(only.label(), width), link(view)),
        all if down == 0 => (tr!("n-machines", count = all.len()), link(view)),
        all => (tr!("n-machines", count = all.len()), Span::styled(tr!("down-unreachable", down), theme.danger)),
    };
    let counts = join(counts, &view.muted(" · "), width.saturating_sub(link.width() + 4));
    let right = Vec::from_iter(counts.into_iter().chain(["  ".into(), link, " ".into()]));
    let names = [vec![Span::styled(" dsh-watch", theme.title)], vec![view.muted(place)]];
    let first = spread(join(names, &view.muted(" · "), width.saturating_sub(width_of(&right) + 1)), right, width);

    let loaded = boards().flat_map(|board| board.rows.all()).filter(|row| row.listing.loaded || row.listing.running);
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

/// What a reviewer wants to know before the diff: how the run ended, whether its check passed, and how much it changed.
fn under_review(view: View, row: &RunView, width: usize) -> Lines {
    let (theme, separator) = (view.theme, view.muted(" · "));
    let mut state = vec![Span::styled(row.condition_words(view.now), view.style_for(row.condition))];
    state.extend(row.is_reviewed.then(|| view.muted(format!(", {}", tr("reviewed")))));
    let room = width.saturating_sub(link(view).width() + 3);
    let title = Span::styled(fit(&row.listing.title, room.saturating_sub(width_of(&state) + 3).max(8)), theme.title);
    let first = join([vec![title], state, vec![view.muted(project_of(&row.listing.cwd))]], &separator, room);
    let size = view.app.loaded_changes().map(|changes| changes.summary().into());
    let verdict = row.result().and_then(|result| match &result.check {
        Some(check) if check.passed => {
            Some(Span::styled(tr!("command-passed", command = one_line(&check.command, 60)), theme.good))
        }
        _ => (result.kind != ResultKind::Done).then(|| Span::styled(fit(&result.reason, width), theme.warning)),
    });
    let second = join(
        [size, row.cost_words().map(Span::from), verdict].into_iter().flatten().map(|it| vec![it]),
        &separator,
        usize::MAX,
    );
    let indented = |spans: Vec<Span<'static>>| [" ".into()].into_iter().chain(spans).collect();
    vec![spread(indented(first), vec![link(view), " ".into()], width), spread(indented(second), Vec::new(), width)]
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

/// What checkpoints don't cover. A missing plugin needs a wider screen to show, as the header tells of it already.
fn coverage(view: View, run: &Run, width: usize) -> Option<Span<'static>> {
    let coverage = &view.app.board().rows.get(&run.engine.session().id)?.coverage;
    let (least_width, style) =
        if *coverage == Coverage::NoPlugin { (100, view.theme.muted) } else { (60, view.theme.warning) };
    (width >= least_width).then_some(Span::styled(coverage.word()?, style))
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
    let row = board.rows.get(&session.id);
    if row.is_some_and(RunView::is_outside_sandbox) {
        parts.push(vec![Span::styled(tr("no-sandbox"), view.theme.warning)]);
    }
    let project = row.map(|row| project_of(&row.listing.cwd)).filter(|project| !project.is_empty());
    parts.extend(project.map(|project| vec![view.muted(fit(&project, 24))]));
    parts.extend((!root.route.model.is_empty()).then(|| vec![view.muted(fit(&root.route.model, 30))]));
    join(parts, &view.muted(" · "), width)
}

fn meter(view: View, run: &Run, width: usize) -> Line<'static> {
    let session = run.engine.session();
    let totals = view.app.board().totals(run);
    let total = Span::styled(format!(" {}", totals.cost), view.theme.title);
    let rate = Some(run.engine.burn_rate(view.now)).filter(|rate| rate.0 > 0);
    let rate = rate.map(|rate| Span::from(tr!("rate-per-hour-suffix", rate = money(run, rate))));
    let limit = run.engine.limits().into_iter().next();
    // Until a person writes to a run again, all that it has cost counts against its budget.
    let is_of_total = |limit: &Limit| limit.kind == LimitKind::Unattended && limit.used == totals.spend.cost.total().0;

    let parts = |cells| {
        let context = session.root.window.filter(|_| session.root.context > 0).map(|window| {
            let pct = percent(session.root.context, window);
            vec![view.muted(tr("context-prefix")), Span::styled(format!("{pct}%"), view.theme.by_share(pct))]
        });
        let gauge = |limit: Limit, words: String| {
            let words = format!("{words} {}", bar(limit.used, limit.whole, cells));
            Span::styled(words.trim_end().to_owned(), view.theme.by_share(percent(limit.used, limit.whole)))
        };
        let of_total = limit
            .filter(is_of_total)
            .map(|it| gauge(it, tr!("of-budget-suffix", budget = money(run, Money(it.whole)))));
        let other = limit.filter(|it| !is_of_total(it)).map(|it| vec![gauge(it, limit_words(run, it))]);
        let waived = (run.engine.spending().is_waived && run.engine.spending().allowance.is_none()).then(|| {
            vec![
                view.muted(tr("turn-prefix")),
                Span::styled(
                    tr!("spent-waived", spent = tokens(run.engine.spending().turn_tokens)),
                    view.theme.warning,
                ),
            ]
        });
        let cost = [Some(total.clone()), of_total, rate.clone()].into_iter().flatten().collect();
        [Some(cost), other, waived, cache(view, run, cells), context].into_iter().flatten()
    };
    // The charts shrink before a figure is left out.
    let separator = view.muted(" │ ");
    let fitting = [10, 6]
        .into_iter()
        .map(|cells| join(parts(cells), &separator, usize::MAX))
        .find(|spans| width_of(spans) <= width);
    fitting.unwrap_or_else(|| join(parts(if width >= 60 { 4 } else { 0 }), &separator, width)).into()
}

pub(super) fn limit_words(run: &Run, Limit { kind, used, whole }: Limit) -> String {
    let [spent, budget] = [used, whole].map(|amount| money(run, Money(amount)));
    let about = if run.engine.spending().is_estimated { "~" } else { "" };
    match kind {
        LimitKind::Turn => format!("{}{}/{}", tr("turn-prefix"), tokens(used), tokens(whole)),
        LimitKind::Unattended => tr!("spent-of-budget-unattended", spent = format!("{about}{spent}"), budget),
        LimitKind::Allowed => tr!("left-more-allowed-clause", left = money(run, Money(whole).minus(Money(used)))),
        LimitKind::Daily => tr!("spent-of-budget-in-24h", spent, budget),
    }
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
