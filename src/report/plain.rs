//! The report as text for a terminal or a chat.

use unicode_width::UnicodeWidthStr;

use super::Report;
use super::sections::{self, Row, Section};
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::words::tr;

/// Runs that fit on a screen with all their lines.
const IN_FULL: usize = 2;
/// Past this many, the runs that need nobody are only counted.
const LISTED: usize = 12;
const LABEL_WIDTH: usize = 11;
const ITEMS_SHOWN: usize = 4;

pub fn plain(report: &Report, width: usize) -> String {
    // Masking comes first: a secret that is wrapped over two lines would not be found.
    let line = |text: &str, limit| one_line(&masked(text), limit);
    let wrapped = |text: &str, first: &str| {
        let others = " ".repeat(first.width());
        textwrap::fill(text, textwrap::Options::new(width.max(40)).initial_indent(first).subsequent_indent(&others))
            + "\n"
    };
    let row = |Row { label, items, is_prose }: &Row| {
        let more =
            (items.len() > ITEMS_SHOWN).then(|| tr!("and-count-more-markdown", count = items.len() - ITEMS_SHOWN));
        let items: Vec<_> = items.iter().take(ITEMS_SHOWN).map(|item| line(item, 400)).chain(more).collect();
        wrapped(
            &items.join(if *is_prose { "\n" } else { " · " }),
            &format!("  {label}{}", " ".repeat(LABEL_WIDTH.saturating_sub(label.width()))),
        )
    };
    let section = |section: Section| {
        format!("{}\n{}", line(&section.title, 200), section.rows.iter().map(row).collect::<String>())
    };

    let ((title, needy), runs) = (sections::opening(report), sections::worst_first(report));
    let mut parts =
        vec![format!("{title}\n{}", needy.iter().map(|run| wrapped(&line(run, 400), "  - ")).collect::<String>())];
    let shown = needy.len().max(LISTED);
    parts.extend(runs.iter().take(shown).map(|run| section(sections::of_run(report, run, runs.len() <= IN_FULL))));
    parts.extend((runs.len() > shown).then(|| tr!("and-count-more", count = runs.len() - shown)));
    parts.push(section(sections::totals(report)));
    parts.join("\n")
}
