//! The table of runs. The console's list, `list` and `report` all lay theirs out here.

use std::collections::HashSet;

use unicode_width::UnicodeWidthStr;

use super::changes::{Brief, Lines};
use super::columns::{column, fit, share};
use super::text::tokens;
use super::{DAY, HOUR, MINUTE, Millis};
use crate::words::{phrase, tr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    State,
    Id,
    Machine,
    Task,
    Project,
    Model,
    Todo,
    Changed,
    Cost,
    Age,
    Now,
}

/// Each column with its heading, the least width at which it is of use, and when it gives way: the lowest first.
const COLUMNS: [(Column, &str, usize, Option<u8>); 11] = [
    (Column::State, phrase("column-state"), 20, None),
    (Column::Id, phrase("column-id"), 8, Some(1)),
    (Column::Machine, phrase("column-machine"), 8, Some(9)),
    (Column::Task, phrase("column-task"), 16, None),
    (Column::Project, phrase("column-project"), 7, Some(5)),
    (Column::Model, phrase("column-model"), 14, Some(2)),
    (Column::Todo, phrase("column-todo"), 7, Some(4)),
    (Column::Changed, phrase("column-changed"), 14, Some(6)),
    (Column::Cost, phrase("column-cost"), 12, Some(7)),
    (Column::Age, phrase("column-age"), 5, Some(3)),
    (Column::Now, phrase("column-now"), 20, None),
];
/// From this width on there are two blanks between columns, and more room for the words.
const ROOMY: usize = 100;
/// Below this width a task's name gives some of its room to the words.
const NARROW: usize = 60;
/// A longer cell would only push the others aside.
const WIDEST_TASK: usize = 48;
const WIDEST_NAME: usize = 24;
const WIDEST_WORDS: usize = 300;

/// One row's texts, in the order of [`Column`].
#[derive(Clone, Debug, Default)]
pub struct Cells([String; COLUMNS.len()]);

impl Cells {
    pub fn with(mut self, column: Column, text: impl AsRef<str>) -> Self {
        let most = match column {
            Column::Task => WIDEST_TASK,
            Column::Now => WIDEST_WORDS,
            _ => WIDEST_NAME,
        };
        self.0[column as usize] = fit(text.as_ref(), most);
        self
    }

    pub fn get(&self, column: Column) -> &str {
        &self.0[column as usize]
    }

    pub fn headings() -> Self {
        Self(COLUMNS.map(|(_, heading, ..)| tr(heading).to_owned()))
    }
}

pub struct Table {
    widths: Vec<usize>,
    gap: usize,
}

impl Table {
    /// Fits `rows` under `headings` into `width`. A column without a heading is left out. With `keeps_ids`, whoever reads
    /// it needs them to act on a run. Otherwise they show where there is room, or two tasks have one name.
    pub fn of(headings: &Cells, rows: &[Cells], width: usize, keeps_ids: bool) -> Self {
        let is_roomy = width >= ROOMY;
        let has_namesakes = HashSet::<&str>::from_iter(rows.iter().map(|row| row.get(Column::Task))).len() < rows.len();
        let wanted = COLUMNS.map(|(column, _, least, turn)| {
            let (heading, widest) =
                (headings.get(column).width(), rows.iter().map(|row| row.get(column).width()).max());
            let turn = match column {
                Column::Id if keeps_ids => None,
                Column::Id if has_namesakes => Some(6),
                Column::Id if !is_roomy => return (0, 0, turn),
                _ if widest == Some(0) => turn.map(|_| 0),
                _ => turn,
            };
            let least = match column {
                Column::Task | Column::Now if is_roomy => least * 5 / 4,
                Column::Task if width < NARROW => least * 3 / 4,
                _ => least,
            };
            (if heading == 0 { 0 } else { heading.max(widest.unwrap_or(0)) }, least.max(heading), turn)
        });
        let gap = if is_roomy { 2 } else { 1 };
        Self { widths: share(&wanted, width, gap), gap }
    }

    /// Where a column begins.
    pub fn start_of(&self, meant: Column) -> usize {
        self.widths[..meant as usize].iter().filter(|width| **width > 0).map(|width| width + self.gap).sum()
    }

    /// The cells that show, each filled up to its width and followed by the gap. Figures stand to the right.
    pub fn lay_out<'a>(&'a self, cells: &'a Cells) -> impl Iterator<Item = (Column, String)> + 'a {
        let last = self.widths.iter().rposition(|width| *width > 0);
        COLUMNS.iter().zip(&self.widths).filter(|(_, width)| **width > 0).map(move |((which, ..), width)| {
            let text = cells.get(*which);
            let text = match which {
                Column::Now => return (*which, fit(text, *width)),
                Column::Todo | Column::Changed | Column::Cost | Column::Age => {
                    " ".repeat(width.saturating_sub(text.width())) + &fit(text, *width)
                }
                _ => column(text, *width),
            };
            (*which, text + &" ".repeat(if last == Some(*which as usize) { 0 } else { self.gap }))
        })
    }

    pub fn line(&self, cells: &Cells) -> String {
        String::from_iter(self.lay_out(cells).map(|(_, text)| text)).trim_end().to_owned()
    }
}

/// Like `+120 -8`. Where lines can't be counted it is the number of files, and where nothing is known it is `?`.
pub fn changes_cell(changes: &Brief, is_at_work: bool) -> String {
    let size = match changes.lines.filter(|lines| *lines != Lines::default()) {
        _ if changes.rewound > 0 && changes.rewound == changes.files => return tr("changes-cell-rewound").into(),
        Some(Lines { added, removed }) => format!("+{} -{}", tokens(added as u64), tokens(removed as u64)),
        None if changes.files > 0 => tr!("n-files", count = changes.files),
        None if changes.commits > 0 => tr!("n-commits", count = changes.commits),
        None if changes.complete || is_at_work => return "0".into(),
        None => return "?".into(),
    };
    if changes.complete || is_at_work { size } else { format!("≥{size}") }
}

/// A span in its largest unit, from minutes on.
pub fn age_cell(age: Millis) -> String {
    match age {
        ..MINUTE => "<1m".into(),
        MINUTE..HOUR => format!("{}m", age / MINUTE),
        _ if age < 2 * DAY => format!("{}h", age / HOUR),
        _ => format!("{}d", age / DAY),
    }
}
