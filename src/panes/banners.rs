//! Lines that stay under the header for as long as something is not as it should be. The gravest first.

use super::layout::{Lines, notice};
use super::view::View;
use crate::app::keys::Action;
use crate::board::Board;
use crate::domain::text::span;
use crate::domain::words::{retold, tr};
use crate::domain::{Millis, SECOND};
use crate::follow::run::History;
use crate::protocol::view::Plugin;

/// The plugin connects to its daemon well within this time.
const CONNECTING: Millis = 2 * SECOND;

pub(super) fn lines(view: View, width: usize) -> Lines {
    let (app, theme) = (view.app, view.theme);
    let mut banners = Vec::new();
    let fleet = app.fleet();
    // That list has a row for each machine that is down.
    let is_list_of_several = fleet.is_several() && app.open.is_none();
    if let Some(outage) = app.board().outage().filter(|_| !is_list_of_several) {
        let lasting = span(view.now - outage.since);
        let state = match app.board().view.plugin.guards() {
            true => tr!("Nothing seen for {lasting}; the plugin guards the harness if that still runs", lasting),
            false if app.board().view.outage.is_none() => tr!("Nothing seen for {lasting}", lasting),
            false => tr!("dsh-watch has guarded nothing for {lasting}", lasting),
        };
        let text = tr!("{state}. Reconnecting: {why}", state, why = outage.why);
        banners.push((text.replace('\n', " "), theme.danger_banner));
    }
    if app.run().is_some_and(|run| run.engine.is_disarmed()) {
        let text =
            tr!("DISARMED: no gate or timer acts on this run. {key} arms it", key = view.key(Action::ToggleArmed));
        banners.push((text, theme.danger_banner));
    }
    let mut problems = Vec::new();
    for board in if is_list_of_several { fleet.0.clone() } else { vec![app.board()] } {
        for problem in of_harness(view, board) {
            let is_ours = board.local_problems.contains(&problem) || !is_list_of_several;
            let problem = retold(&problem).into_owned();
            let text = if is_ours { problem } else { format!("{}: {problem}", board.label()) };
            problems.extend((!problems.contains(&text)).then_some(text));
        }
    }
    let others_down: Vec<_> = fleet.down().map(|(name, _)| name).filter(|name| *name != app.board().label()).collect();
    if !is_list_of_several && !others_down.is_empty() {
        problems.push(tr!("Unreachable: {names}", names = others_down.join(", ")));
    }
    let problems = problems.into_iter().chain(app.preferences.problems.clone());
    banners.extend(problems.map(|text| (text, theme.caution_banner)));
    if let Some(run) = app.run() {
        if app.stream.filter.is_on() {
            banners.push((
                tr!(
                    "A filter hides rows. {change} changes it, {clear} clears it",
                    change = view.key(Action::Filter),
                    clear = view.key(Action::Back)
                ),
                theme.warning,
            ));
        }
        let engine = &run.engine;
        if engine.is_armed()
            && engine.policy().settings.plan.enabled
            && !app.board().view.plugin.guards()
            && app.playback.is_none()
        {
            banners.push((tr("The plan gate is not enforced: it needs the plugin").into(), theme.caution_banner));
        }
        banners.extend(engine.session().compaction_trouble().map(|(_, words)| (words, theme.caution_banner)));
        match &run.history {
            History::Whole => {}
            History::Loading { pct } => banners.push((tr!("Loading history, {pct}%. Totals follow", pct), theme.muted)),
            History::Incomplete => banners.push((
                tr!("Totals are incomplete: {why}", why = run.why_incomplete().unwrap_or_default()),
                theme.caution_banner,
            )),
        }
        banners.extend(run.cost_caveats().into_iter().take(2).map(|caveat| (caveat, theme.warning)));
    }
    if app.is_demo {
        banners.push((tr("DEMO on a simulated harness: nothing runs, nothing is billed").into(), theme.muted));
    }
    banners.into_iter().flat_map(|(text, style)| notice(&text, width, 3, style)).collect()
}

/// What is wrong with one harness, its link aside.
fn of_harness(view: View, board: &Board) -> Vec<String> {
    let plugin = match &board.view.plugin {
        Plugin::Gone => Some(tr("The plugin is gone: the gates act over the wire, after the fact").to_owned()),
        Plugin::Failed(why) => Some(tr!("The plugin has no daemon, so the gates act over the wire: {why}", why)),
        Plugin::Away(why) => {
            Some(tr!("The daemon is away. Steps wait, unless their card lets them go on unguarded: {why}", why))
        }
        Plugin::Unreached { since }
            if view.own_now + board.clock_ahead - since >= CONNECTING && board.outage().is_none() =>
        {
            Some(
                tr("The plugin's daemon can't be reached from here, so its holds and settings don't show. Run dsh-watch doctor")
                    .to_owned(),
            )
        }
        _ => {
            let problem = board.view.settings_problem.as_ref().filter(|it| !view.app.preferences.problems.contains(it));
            problem.map(|problem| tr!("Daemon: {problem}", problem))
        }
    };
    plugin.into_iter().chain(board.problems()).collect()
}
