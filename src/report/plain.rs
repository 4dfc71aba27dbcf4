//! The report as text for a terminal or a chat.

use unicode_width::UnicodeWidthStr;

use super::sections::{self, Row, Section};
use super::{Report, overview};
use crate::domain::columns::fit;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::words::tr;

/// Runs that fit on a screen with all their lines. More get a line each.
const IN_FULL: usize = 2;
const WARNING_LINES: usize = 5;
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

    let (runs, mut warnings) = (sections::worst_first(report), sections::warnings(report));
    let bullet = |text: &String| wrapped(&line(text, 400), "  - ");
    // The table has them all, so they are what gives way to keep it on the screen.
    let is_crowded =
        runs.len() > IN_FULL && String::from_iter(warnings.iter().map(bullet)).lines().count() > WARNING_LINES;
    if is_crowded {
        warnings = warnings.iter().take(WARNING_LINES).map(|text| fit(&masked(text), width.max(40) - 4)).collect();
    }
    let (title, bullets) = sections::opening(report, warnings);
    let mut parts = vec![format!("{title}\n{}", String::from_iter(bullets.iter().map(bullet)))];
    if runs.len() > IN_FULL {
        parts.push(overview::lines(report, width).join("\n") + "\n");
        parts.push(overview::closing(report).iter().map(|text| wrapped(&line(text, 400), "")).collect());
    } else {
        parts.extend(runs.iter().map(|run| section(sections::of_run(report, run))));
        parts.push(section(sections::totals(report)));
    }
    parts.join("\n")
}
