//! Lines that stay under the header for as long as something is not as it should be. The gravest first.

use ratatui::style::Style;
use ratatui::text::Line;

use super::View;
use super::layout::{Lines, wrap};
use crate::app::board::{History, Plugin};
use crate::app::keys::Action;
use crate::domain::prices::STAND_IN_MODEL;
use crate::domain::text::span;
use crate::domain::usage::Route;

pub(super) fn lines(view: View, width: usize) -> Lines {
    let (app, theme) = (view.app, view.theme);
    let mut banners = Vec::new();
    if let Some(outage) = &app.board.outage {
        let lasting = span(view.now - outage.since);
        let state = match app.board.plugin.guards() {
            true => format!("Nothing seen for {lasting}; the plugin guards the harness if that still runs"),
            false => format!("This console has guarded nothing for {lasting}"),
        };
        let text = format!("{state}. Reconnecting: {}", outage.why.replace('\n', " "));
        banners.push((text, theme.danger_banner));
    }
    if app.watched().is_some_and(|watched| watched.engine.is_disarmed()) {
        let text = format!("DISARMED: no gate or timer acts on this run. {} arms it", view.key(Action::ToggleArmed));
        banners.push((text, theme.danger_banner));
    }
    let plugin = match &app.board.plugin {
        Plugin::Gone => Some("The plugin is gone: the gates act over the wire, after the fact".to_owned()),
        Plugin::Failed(why) => Some(format!("The plugin has no judge, so the gates act over the wire: {why}")),
        Plugin::Away(why) if !why.is_empty() => {
            Some(format!("The judge is away. Steps wait, unless their card lets them go on unguarded: {why}"))
        }
        _ => app
            .watched()
            .and_then(|watched| watched.judges_rules.as_ref()?.problem.as_ref())
            .map(|problem| format!("Judge: {problem}")),
    };
    banners.extend(plugin.map(|text| (text, theme.caution_banner)));
    banners.extend(app.board.store_problem.clone().map(|problem| (problem, theme.caution_banner)));
    if let Some(problem) = &app.settings_problem {
        banners.push((format!("{problem} (the last good settings stay in force)"), theme.caution_banner));
    }
    banners.extend(
        app.looks_problems.iter().map(|problem| (format!("{problem} (the defaults stand in)"), theme.caution_banner)),
    );
    if let Some(watched) = app.watched() {
        if app.filter.is_on() {
            banners.push((
                format!(
                    "A filter hides rows. {} changes it, {} clears it",
                    view.key(Action::Filter),
                    view.key(Action::Back)
                ),
                theme.warning,
            ));
        }
        let engine = &watched.engine;
        if engine.is_armed() && engine.policy().settings.plan_enabled && !app.board.plugin.guards() {
            banners.push(("The plan gate is not enforced: it needs the plugin".into(), theme.caution_banner));
        }
        match &watched.history {
            History::Whole => {}
            History::Loading { pct } => banners.push((format!("Loading history, {pct}%. Totals follow"), theme.muted)),
            History::Incomplete(why) => banners.push((format!("Totals are incomplete: {why}"), theme.caution_banner)),
        }
        if let Some((Route { model, .. }, _)) =
            engine.run().meter.by_route.iter().find(|(_, spend)| spend.unpriced_calls > 0)
        {
            banners.push((
                format!("No price for {model}; the unattended budget assumes {STAND_IN_MODEL}'s"),
                theme.warning,
            ));
        }
    }
    if app.is_demo {
        banners.push(("DEMO on a simulated harness: nothing runs, nothing is billed".into(), theme.muted));
    }
    let lines = |(text, style): (String, Style)| {
        wrap(&text, width.saturating_sub(2))
            .take(2)
            .map(|line| Line::styled(format!(" {line}"), style))
            .collect::<Lines>()
    };
    banners.into_iter().flat_map(lines).collect()
}
