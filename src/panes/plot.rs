//! Cost and cache hits for each step of a run, with gate actions and route switches marked.

use ratatui::text::{Line, Span};

use super::layout::{Lines, column, fit, level};
use super::view::{View, money};
use crate::follow::run::Run;
use crate::transcript::{Incident, Worst};
use crate::words::tr;

const LABEL_WIDTH: usize = 9;
/// The cache's line, the marks' and the legend's.
const OTHER_LINES: usize = 3;

pub(super) fn lines(view: View, run: &Run, width: usize, height: usize) -> Lines {
    let Some(transcript) =
        run.transcript.as_ref().filter(|transcript| !transcript.steps.is_empty() && height > OTHER_LINES)
    else {
        return Lines::new();
    };
    let (columns, per_column) = transcript.outline.columns(width.saturating_sub(LABEL_WIDTH));
    let highest = columns.iter().map(|worst| worst.cost).max().unwrap_or_default();
    let bar_height = (height - OTHER_LINES) as u64;
    let line = |label: &str, cells: Vec<Span<'static>>| {
        Line::from_iter([view.muted(column(label, LABEL_WIDTH))].into_iter().chain(cells))
    };

    let mut lines = Lines::new();
    for floor in (0..bar_height).rev() {
        let cell = |Worst { cost, .. }: &Worst| {
            let eighths = cost.scaled(bar_height * 8, highest.0).0.max(u64::from(cost.0 > 0));
            Span::styled(level(eighths.saturating_sub(floor * 8)).to_string(), view.theme.tool)
        };
        lines.push(line(
            &if floor + 1 == bar_height { money(run, highest) } else { String::new() },
            columns.iter().map(cell).collect(),
        ));
    }
    let hits = |&Worst { hit_pct: pct, .. }: &Worst| {
        let is_low = pct < run.engine.policy().settings.cost.cache_floor_pct;
        Span::styled(level(1 + pct * 7 / 100).to_string(), if is_low { view.theme.warning } else { view.theme.good })
    };
    lines.push(line(tr("cache"), columns.iter().map(hits).collect()));

    let mark = |worst: &Worst| match worst.incident {
        Incident::HoldOrDenial => Span::styled("⊘", view.theme.danger),
        Incident::RouteSwitch => Span::styled("⇄", view.theme.warning),
        Incident::Warning => Span::styled("!", view.theme.warning),
        Incident::None => " ".into(),
    };
    lines.push(line(tr("gates"), columns.iter().map(mark).collect()));
    let legend = tr!("steps-column-hold-or-denial-route", steps = tr!("n-steps", count = per_column));
    lines.push(view.muted(fit(&legend, width)).into());
    lines
}
