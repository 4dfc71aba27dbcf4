//! Lines that stay under the header for as long as something is not as it should be. The gravest first.

use super::layout::{Lines, notice};
use super::view::View;
use crate::app::keys::Action;
use crate::board::Board;
use crate::domain::text::{capitalized, span};
use crate::domain::{Millis, SECOND};
use crate::follow::run::History;
use crate::protocol::view::Plugin;
use crate::words::tr;

/// The plugin connects to its daemon well within this time.
const CONNECTING: Millis = 2 * SECOND;

pub(super) fn lines(view: View, width: usize) -> Lines {
    let (app, theme) = (view.app, view.theme);
    let mut banners = Vec::new();
    let fleet = app.fleet();
    // The list of several machines has its own row for each one that is down.
    let is_list_of_several = fleet.is_several() && app.open.is_none();
    if !is_list_of_several && let Some(outage) = app.board().outage() {
        let lasting = span(view.now - outage.since);
        let state = match app.board().view.plugin.guards() {
            true => tr!("nothing-seen-for-lasting", lasting),
            false if app.board().view.outage.is_none() => tr!("nothing-seen-for-lasting-sentence", lasting),
            false => tr!("dsh-watch-has-guarded-nothing-for-lasting", lasting),
        };
        let text = tr!("state-reconnecting-why", state, why = outage.why);
        banners.push((text.replace('\n', " "), theme.danger_banner));
    }
    if app.run().is_some_and(|run| run.engine.is_disarmed()) {
        let text = tr!("disarmed-no-gate-or-timer-acts-on-this-run", key = view.key(Action::ToggleArmed));
        banners.push((text, theme.danger_banner));
    }
    let mut problems = Vec::new();
    for board in if is_list_of_several { fleet.0.clone() } else { vec![app.board()] } {
        for problem in of_harness(view, board) {
            let is_ours = board.local_problems.contains(&problem) || !is_list_of_several;
            let text = if is_ours { problem } else { format!("{}: {problem}", board.label()) };
            problems.extend((!problems.contains(&text)).then_some(text));
        }
    }
    let others_down: Vec<_> = fleet.down().map(|(name, _)| name).filter(|name| *name != app.board().label()).collect();
    if !is_list_of_several && !others_down.is_empty() {
        problems.push(tr!("unreachable-names", names = others_down.join(", ")));
    }
    let problems = problems.into_iter().chain(app.preferences.problems.clone());
    banners.extend(problems.map(|text| (text, theme.caution_banner)));
    if let Some(run) = app.run() {
        if app.stream.filter.is_on() {
            let text = tr!("filter-hides-rows", change = view.key(Action::Filter), clear = view.key(Action::Back));
            banners.push((text, theme.warning));
        }
        let engine = &run.engine;
        if engine.is_armed()
            && engine.policy().settings.plan.enabled
            && !app.board().view.plugin.guards()
            && app.playback.is_none()
        {
            banners.push((tr("plan-gate-is-not-enforced").into(), theme.caution_banner));
        }
        let gaps = app.board().rows.get(&engine.session().id).into_iter().flat_map(|row| row.coverage.gaps());
        let gaps = gaps.filter(|gap| gap.is_surprise()).take(2);
        banners.extend(gaps.map(|gap| (capitalized(&tr!("no-checkpoint-covers-gap", gap)), theme.warning)));
        banners.extend(engine.session().compaction_trouble().map(|(_, words)| (words, theme.caution_banner)));
        match &run.history {
            History::Whole => {}
            History::Loading { pct } => banners.push((tr!("loading-history-pct-totals-follow", pct), theme.muted)),
            History::Incomplete => banners.push((
                tr!("totals-are-incomplete-why", why = run.why_incomplete().unwrap_or_default()),
                theme.caution_banner,
            )),
        }
        banners.extend(run.cost_caveats().into_iter().take(2).map(|caveat| (caveat, theme.warning)));
    }
    if app.is_demo {
        banners.push((tr("demo-on-simulated-harness").into(), theme.muted));
    }
    banners.into_iter().flat_map(|(text, style)| notice(&text, width, 3, style)).collect()
}

/// What is wrong with one harness, its link aside.
fn of_harness(view: View, board: &Board) -> Vec<String> {
    let plugin = match &board.view.plugin {
        Plugin::Gone => Some(tr("plugin-is-gone-gates").to_owned()),
        Plugin::Failed(why) => Some(tr!("plugin-has-no-daemon", why)),
        Plugin::Away(why) => Some(tr!("daemon-is-away", why)),
        Plugin::Unreached { since }
            if view.own_now + board.clock_ahead - since >= CONNECTING && board.outage().is_none() =>
        {
            Some(tr("plugin-daemon-cant-be-reached-from-here").to_owned())
        }
        _ => {
            let problem = board.view.settings_problem.as_ref().filter(|it| !view.app.preferences.problems.contains(it));
            problem.map(|problem| tr!("daemon-problem", problem))
        }
    };
    plugin.into_iter().chain(board.problems()).collect()
}
