//! Cost and cache hits for each step of a run, with gate actions and route switches marked.

use ratatui::text::{Line, Span};

use super::layout::{Lines, column, fit, level};
use super::{View, money};
use crate::app::board::Watched;
use crate::app::transcript::{Class, Row, RowKind, Step};
use crate::domain::entry::Action;
use crate::domain::finding::Gate;
use crate::domain::money::Money;
use crate::domain::text::counted;
use crate::domain::words::tr;

const LABEL_WIDTH: usize = 9;
/// The cache's line, the marks' and the legend's.
const OTHER_LINES: usize = 3;

/// Where a column stands for several steps it shows the worst of them, so that no spike is averaged away.
pub(super) fn lines(view: View, watched: &Watched, width: usize, height: usize) -> Lines {
    let Some(transcript) =
        watched.transcript.as_ref().filter(|transcript| !transcript.steps.is_empty() && height > OTHER_LINES)
    else {
        return Lines::new();
    };
    let per_column = transcript.steps.len().div_ceil(width.saturating_sub(LABEL_WIDTH).max(1));
    let columns: Vec<&[Step]> = transcript.steps.chunks(per_column).collect();
    let costs: Vec<_> =
        columns.iter().map(|steps| steps.iter().map(|step| step.cost).max().unwrap_or_default()).collect();
    let (dearest, bar_height) = (costs.iter().copied().max().unwrap_or_default(), (height - OTHER_LINES) as u64);
    let line = |label: &str, cells: Vec<Span<'static>>| {
        Line::from_iter([view.muted(column(label, LABEL_WIDTH))].into_iter().chain(cells))
    };

    let mut lines = Lines::new();
    for floor in (0..bar_height).rev() {
        let cell = |cost: &Money| {
            let eighths = cost.scaled(bar_height * 8, dearest.0).0.max(u64::from(cost.0 > 0));
            Span::styled(level(eighths.saturating_sub(floor * 8)).to_string(), view.theme.tool)
        };
        lines.push(line(
            &if floor + 1 == bar_height { money(watched, dearest) } else { String::new() },
            costs.iter().map(cell).collect(),
        ));
    }
    let hits = |steps: &&[Step]| {
        let pct = steps.iter().map(|step| step.usage().hit_pct()).min().unwrap_or(0);
        let is_low = pct < watched.engine.policy().settings.cost_cache_floor_pct;
        Span::styled(level(1 + pct * 7 / 100).to_string(), if is_low { view.theme.warning } else { view.theme.good })
    };
    lines.push(line(tr("cache"), columns.iter().map(hits).collect()));

    let starts = columns.iter().map(|steps| steps[0].row as usize);
    let spans = starts.clone().zip(starts.skip(1).chain([transcript.rows.len()]));
    let marks = spans
        .map(|(from, to)| transcript.rows[from..to].iter().filter_map(|row| mark(watched, row)).min().unwrap_or(3));
    let styled = |rank: usize| {
        Span::styled(["⊘", "⇄", "!", " "][rank], if rank == 0 { view.theme.danger } else { view.theme.warning })
    };
    lines.push(line(tr("gates"), marks.map(styled).collect()));
    let legend = tr!(
        "{steps} a column   ⊘ hold or denial   ⇄ route switch   ! warning",
        steps = counted(per_column, tr("step"))
    );
    lines.push(view.muted(fit(&legend, width)).into());
    lines
}

/// The gravest is 0.
fn mark(watched: &Watched, row: &Row) -> Option<usize> {
    match (row.kind, watched.entries.get(row.key as usize).map(|entry| &entry.action)) {
        (RowKind::Entry, Some(Action::Held { .. } | Action::Denied { .. })) => Some(0),
        (RowKind::Event(Class::Model), _) => Some(1),
        (RowKind::Entry, Some(Action::Warned { finding })) => Some(if finding.gate() == Gate::Route { 1 } else { 2 }),
        _ => None,
    }
}
