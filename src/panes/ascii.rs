//! ASCII mode, as a last pass over a frame, so that no pane needs two sets of glyphs.

use ratatui::buffer::Buffer;

pub fn apply(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        if let Some(stand_in) = cell.symbol().parse().ok().and_then(stand_in) {
            cell.set_char(stand_in);
        }
    }
}

/// Only for glyphs one column wide, so that nothing moves.
fn stand_in(glyph: char) -> Option<char> {
    Some(match glyph {
        '↻' => '@',
        '≈' => '~',
        '✗' | '×' => 'x',
        '↩' | '≤' | '←' | '◂' => '<',
        '✎' => 'w',
        '⇄' => '=',
        '◷' => 't',
        '⊘' => 'O',
        '⚠' => '!',
        '✕' => 'X',
        '✓' | '↓' | '▾' => 'v',
        '↑' => '^',
        '●' | '•' => '*',
        '○' => 'o',
        '▸' | '»' | '↳' | '≥' | '→' => '>',
        '…' | '·' | '░' | '▁' => '.',
        '–' | '—' | '─' | '━' | '═' | '┄' | '┈' | '╌' => '-',
        '│' | '┃' | '║' | '┆' | '┊' | '╎' | '▏' | '▎' | '▍' => '|',
        '└' => '`',
        '\u{2500}'..='\u{257f}' => '+',
        '▂' | '▃' => ':',
        '▄' | '▅' => '=',
        '\u{2580}'..='\u{259f}' => '#',
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn glyphs_change_and_text_stays() {
        for (before, after) in [("┌─┐│└├", "+-+|`+"), ("█▋▏░ ▁▃▅▇", "##|. .:=#"), ("● 中文 é 🎉…", "* 中文 é 🎉.")]
        {
            let mut buffer = Buffer::with_lines([before]);
            apply(&mut buffer);
            assert_eq!(buffer, Buffer::with_lines([after]));
        }
    }

    #[test]
    fn every_glyph_has_a_stand_in_and_signals_stay_apart() {
        for glyph in "█▏▎▍▌▋▊▉░▁▂▃▄▅▆▇●✕⊘▸◷↻≈✗↩✎↳└├…·–•≥×⇄✓─│".chars()
        {
            assert!(stand_in(glyph).is_some_and(|sign| sign.is_ascii_graphic()), "{glyph}");
        }
        let marks = "↻≈✗↩✎◷⊘⇄✕▸";
        assert_eq!(marks.chars().map(stand_in).collect::<BTreeSet<_>>().len(), marks.chars().count());
    }
}
