//! Characters that word processors, chat apps and input methods put in the place of a file's punctuation.

/// The ASCII character that this one is mistaken for.
fn meant_by(character: char) -> Option<char> {
    match character {
        '“' | '”' | '„' | '‟' | '«' | '»' | '″' | '「' | '」' | '＂' => Some('"'),
        '‘' | '’' | '‚' | '‛' | '′' | '＇' => Some('\''),
        '‐'..='—' | '−' => Some('-'),
        '【' => Some('['),
        '】' => Some(']'),
        '、' => Some(','),
        // The full-width forms repeat ASCII in its order.
        '！'..='～' => char::from_u32(character as u32 - '！' as u32 + '!' as u32),
        '\u{200b}' | '\u{feff}' => Some(' '),
        _ => (character.is_whitespace() && !character.is_ascii()).then_some(' '),
    }
}

/// `text` with ASCII in the place of each lookalike.
pub fn straightened(text: &str) -> String {
    text.chars().map(|character| meant_by(character).unwrap_or(character)).collect()
}

/// Names the first lookalike in `text`, and what to type instead.
pub fn advice(text: &str) -> Option<String> {
    let (written, meant) = text.chars().find_map(|character| Some((character, meant_by(character)?)))?;
    let code = written as u32;
    Some(match meant {
        '"' | '\'' => "has curly quotes (“ ” or ‘ ’); type straight ones (\" or ') instead".to_owned(),
        ' ' => format!("has a special space (U+{code:04X}); delete it, or type a plain space instead"),
        _ => format!("has {written} (U+{code:04X}); type the ASCII {meant} instead"),
    })
}
