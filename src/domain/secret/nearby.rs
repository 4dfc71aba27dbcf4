//! Words that a machine made up, on a line that speaks of a secret. Prose, tables and commands have too many forms for
//! the value to be found by its place.

use std::ops::Range;

use super::{names, words};

/// In characters. Shorter words with digits and both cases are often names in code.
const SHORTEST: usize = 16;

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut start, mut table_head) = (Vec::new(), 0, None);
    for line in text.split_inclusive('\n') {
        // A table names its columns once, in its first row.
        let is_row = line.trim_start().starts_with('|');
        table_head = is_row.then(|| table_head.unwrap_or_else(|| speaks_of_secret(line)));
        let mut made_up = words(line).filter(|word| is_made_up(line, word.clone())).peekable();
        if made_up.peek().is_some() && (table_head == Some(true) || speaks_of_secret(line)) {
            found.extend(made_up.map(|word| start + word.start..start + word.end));
        }
        start += line.len();
    }
    found
}

fn speaks_of_secret(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let says_key = ["api key", "access key", "api_key", "api-key"].iter().any(|name| line.contains(name));
    says_key || line.split(|c: char| !c.is_ascii_alphabetic()).any(names::ends_like_secret)
}

/// Hashes and UUIDs have one case only, and a name in code has long runs of small letters. Paths stay readable.
fn is_made_up(line: &str, place: Range<usize>) -> bool {
    let (before, word, after) = (&line[..place.start], line[place.clone()].as_bytes(), &line[place.end..]);
    let has_extension = after.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    if word.len() < SHORTEST || before.ends_with(['/', '.', '$']) || after.starts_with(['/', '(', '=']) || has_extension
    {
        return false;
    }
    let is_mixed =
        [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase].iter().all(|is| word.iter().any(is));
    let pieces = word.chunk_by(|one, next| one.is_ascii_lowercase() == next.is_ascii_lowercase()).count();
    let dashes = word.iter().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    is_mixed && pieces * 3 >= word.len() && dashes * 10 <= word.len()
}
