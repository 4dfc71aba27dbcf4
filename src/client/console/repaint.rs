//! The fewest bytes that turn one frame into the next. Where the stream has moved, the terminal moves it.
//!
//! ratatui finds the changed cells and writes them. Its `Terminal` is not used: it never scrolls, so a moving stream would
//! be written anew with each row, and it writes while the caller still holds the state.

use std::io::{self, Write};

use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use xxhash_rust::xxh3::xxh3_64;

/// `stream` is the part of `next` that scrolls.
pub(super) fn repaint(shown: &Buffer, next: &Buffer, stream: Rect) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if shown.area != next.area {
        CrosstermBackend::new(&mut bytes).clear()?;
        return changes(bytes, &Buffer::empty(next.area), next);
    }
    let in_place = changes(Vec::new(), shown, next)?;
    let Some(up) = likeliest_move(shown, next, stream).filter(|_| !in_place.is_empty()) else { return Ok(in_place) };
    // Deleting and inserting lines within margins, unlike the scroll sequences, works on every terminal.
    let (first, last, action) = (stream.top() + 1, stream.bottom(), if up > 0 { 'M' } else { 'L' });
    write!(bytes, "\x1b[{first};{last}r\x1b[{first}H\x1b[{}{action}\x1b[r", up.abs())?;
    let scrolled = changes(bytes, &moved(shown, stream, up), next)?;
    Ok(if scrolled.len() < in_place.len() { scrolled } else { in_place })
}

fn changes(mut bytes: Vec<u8>, shown: &Buffer, next: &Buffer) -> io::Result<Vec<u8>> {
    let cells = shown.diff(next);
    if !cells.is_empty() {
        CrosstermBackend::new(&mut bytes).draw(cells.into_iter())?;
    }
    Ok(bytes)
}

/// By how many lines the stream went up; negative for down.
fn likeliest_move(shown: &Buffer, next: &Buffer, stream: Rect) -> Option<isize> {
    let prints = |buffer: &Buffer| -> Vec<u64> {
        let text = |row: Rect| row.positions().map(|at| buffer[at].symbol()).collect::<String>();
        stream.rows().map(|row| xxh3_64(text(row).as_bytes())).collect()
    };
    let (before, after) = (prints(shown), prints(next));
    let kept = |up: &isize| {
        let moved_here = |at: usize| before.get(at.checked_add_signed(*up)?);
        after.iter().enumerate().filter(|(at, line)| moved_here(*at) == Some(line)).count()
    };
    let height = before.len().cast_signed();
    (1 - height..height).max_by_key(|up| (kept(up), -up.abs())).filter(|up| *up != 0)
}

/// What the terminal shows after that move. It takes whole lines, with whatever stands beside the stream.
fn moved(shown: &Buffer, stream: Rect, up: isize) -> Buffer {
    let (mut moved, width) = (shown.clone(), usize::from(shown.area.width));
    let lines = &mut moved.content[usize::from(stream.top()) * width..usize::from(stream.bottom()) * width];
    let (by, all) = (up.unsigned_abs() * width, lines.len());
    lines.rotate_left(if up > 0 { by } else { all - by });
    lines[if up > 0 { all - by..all } else { 0..by }].fill(Cell::EMPTY);
    moved
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use ratatui::style::{Color, Style};
    use unicode_width::UnicodeWidthStr;

    use super::*;

    const AREA: Rect = Rect::new(0, 0, 60, 14);
    const STREAM: Rect = Rect::new(0, 2, 44, 10);

    /// A stream from its line `top`, between a header and a footer, and beside a pane that stays.
    fn frame(top: u64) -> Buffer {
        let mut frame = Buffer::empty(AREA);
        for y in 0..AREA.height {
            let number = if STREAM.rows().any(|row| row.y == y) { top + u64::from(y) } else { 0 };
            let text = format!("{:x} 中文 {}", xxh3_64(&number.to_le_bytes()), "x".repeat(number as usize % 20));
            frame.set_string(0, y, text, Style::new().bg(Color::Indexed(16 + number as u8 % 3)));
            frame.set_string(STREAM.width, y, format!("│ side {y}"), Style::new());
        }
        frame
    }

    #[test]
    fn whatever_the_move_the_terminal_ends_up_showing_the_frame() {
        let [rows, columns] = [AREA.height, AREA.width].map(|cells| NonZero::new(cells).unwrap());
        let (mut terminal, mut shown) = (vt100::Parser::new(rows, columns, 0), Buffer::default());
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let next = frame(random.u64(0..24));
            terminal.process(&repaint(&shown, &next, STREAM).unwrap());
            for y in 0..AREA.height {
                let mut x = 0;
                while x < AREA.width {
                    let (wanted, seen) = (&next[(x, y)], terminal.screen().cell(y, x).unwrap());
                    let background = if let Color::Indexed(index) = wanted.bg {
                        vt100::Color::Idx(index)
                    } else {
                        vt100::Color::Default
                    };
                    assert_eq!(
                        (seen.contents().trim(), seen.bgcolor()),
                        (wanted.symbol().trim(), background),
                        "{x}, {y}"
                    );
                    x += wanted.symbol().width() as u16;
                }
            }
            shown = next;
        }
    }

    #[test]
    fn a_move_costs_less_than_a_repaint_and_no_change_costs_nothing() {
        let bytes = |from, to| repaint(&frame(from), &frame(to), STREAM).unwrap().len();
        assert!(bytes(5, 6) * 2 < bytes(5, 100) && bytes(6, 5) * 2 < bytes(5, 100));
        assert_eq!(bytes(5, 5), 0);
    }
}
