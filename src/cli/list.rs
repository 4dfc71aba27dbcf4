//! `dsh-watch list`: the rows of the console's list as text, each with whatever waits in that run.

use unicode_width::UnicodeWidthStr;

use super::status::Rows;
use crate::board::fleet::Fleet;
use crate::domain::Millis;
use crate::domain::request::Ask;
use crate::domain::text::one_line;
use crate::engine::Waiting;
use crate::protocol::view::RunView;
use crate::words::tr;

const INDENT: &str = "    ";

pub fn text(fleet: &Fleet, rows: &Rows, now: Millis) -> String {
    let mut lines: Vec<_> = fleet.down().map(|(name, why)| format!("{}  {name}  {why}", tr("unreachable"))).collect();
    if rows.is_empty() && lines.is_empty() {
        return format!("{}\n", tr("no-sessions-yet-sentence"));
    }
    let cells = |row: &&RunView| {
        let (board, protection) = (fleet.board_of(row.id()), &row.protection);
        let mention =
            if protection.needs_mention(row.condition) { format!("{} ", protection.mention()) } else { String::new() };
        [
            row.condition_words(now + board.clock_ahead),
            if fleet.is_several() { board.label().to_owned() } else { String::new() },
            one_line(&row.id().short(), 8),
            row.cost_words().unwrap_or_default(),
            one_line(&row.listing.title, 32),
            mention + &one_line(row.reason(), 300),
        ]
    };
    let table: Vec<_> = rows.iter().map(cells).collect();
    let widths = [0, 1, 2, 3, 4, 5].map(|column| table.iter().map(|cells| cells[column].width()).max().unwrap_or(0));
    for (cells, row) in table.iter().zip(rows) {
        let padded = cells
            .iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.width())));
        lines.push(padded.collect::<String>().trim_end().to_owned());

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
