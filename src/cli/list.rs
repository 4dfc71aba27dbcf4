//! `dsh-watch list`: the console's table as text, each row with whatever waits in that run.

use super::status::Rows;
use crate::board::fleet::Fleet;
use crate::domain::Millis;
use crate::domain::request::Ask;
use crate::domain::table::Table;
use crate::engine::Waiting;
use crate::words::tr;

const INDENT: &str = "    ";

pub fn text(fleet: &Fleet, rows: &Rows, now: Millis) -> String {
    let mut lines: Vec<_> = fleet.down().map(|(name, why)| format!("{}  {name}  {why}", tr("unreachable"))).collect();
    if rows.is_empty() && lines.is_empty() {
        return format!("{}\n", tr("no-sessions-yet-sentence"));
    }
    let width = super::terminal_width().unwrap_or(usize::MAX);
    let cells = Vec::from_iter(rows.iter().map(|row| fleet.cells(row, width, now)));
    let headings = fleet.headings(&cells);
    let table = Table::of(&headings, &cells, width, true);
    lines.push(table.line(&headings));
    for (cells, row) in cells.iter().zip(rows) {
        lines.push(table.line(cells));
        // Harness text is indented, so that none of it can pass for a row.
        lines.extend(row.waiting().flat_map(|waiting| {
            textwrap::indent(&request(waiting), INDENT).lines().map(String::from).collect::<Vec<_>>()
        }));
    }
    lines.join("\n") + "\n"
}

fn request(waiting: &Waiting) -> String {
    let (ask, id) = (&waiting.request.ask, waiting.request.id.chars().take(6).collect::<String>());
    let command = match ask {
        Ask::Approval { .. } | Ask::PlanReview { .. } => "approve|deny",
        Ask::Package { .. } => "deny",
        Ask::Questions(_) => "answer",
    };
    format!(
        "{} (dsh-watch {command} --request {id})\n{}",
        ask.kind().name(),
        textwrap::indent(&waiting.in_full(), "  ")
    )
}
