//! Gives a marked paste back the line ends and tabs that tmux, with `extended-keys` on, has turned into key codes.

const CSI: &str = "\x1b[";
/// The bit of Ctrl in a key code's modifiers, which are sent with 1 added.
const CTRL: u32 = 4;

pub(super) fn restored(paste: &str) -> String {
    let mut pieces = paste.split(CSI);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match white_space_code(piece) {
            Some((character, rest)) => {
                text.push(character);
                text.push_str(rest);
            }
            None => text.extend([CSI, piece]),
        }
    }
    text
}

/// Reads `KEY;MODIFIERS u` or xterm's `27;MODIFIERS;KEY ~`. Returns its character, and what follows the code.
fn white_space_code(text: &str) -> Option<(char, &str)> {
    let (numbers, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ';')?);
    let numbers: Vec<u32> = numbers.split(';').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let (key, modifiers) = match (&numbers[..], rest.chars().next()?) {
        (&[key], 'u') => (key, 1),
        (&[key, modifiers], 'u') | (&[27, modifiers, key], '~') => (key, modifiers),
        _ => return None,
    };
    let key = char::from_u32(key)?;
    let has_ctrl = modifiers.saturating_sub(1) & CTRL != 0;
    let character = match key {
        '\t' | '\n' | '\r' => key,
        _ if has_ctrl => white_space_of_ctrl(key)?,
        _ => return None,
    };
    Some((character, &rest[1..]))
}

/// The character that a terminal sends for Ctrl and this letter, where a text may hold it.
pub(super) fn white_space_of_ctrl(letter: char) -> Option<char> {
    match letter.to_ascii_lowercase() {
        'i' => Some('\t'),
        'j' => Some('\n'),
        'm' => Some('\r'),
        _ => None,
    }
}
