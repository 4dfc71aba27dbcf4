//! Secrets: a type for our own, and the masking of those that turn up in a run's text.
//!
//! [`masked`] is the one function for all that may leave the operator's terminal. Each file beside this one finds one
//! kind of secret, in time that grows in step with the text.

mod keys;
mod names;
mod nearby;
mod private_keys;
mod shell;
mod urls;
mod values;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// What stands in a secret's place.
pub const MASK: &str = "[masked]";

/// A token, a cookie, or a URL that is one. It prints as dots.
#[derive(Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

/// `text` with [`MASK`] in place of each secret, also of one whose end was cut off earlier.
///
/// Only data is masked. Commands, substitutions, variables and paths stay, so that a command still shows what it does.
pub fn masked(text: &str) -> Cow<'_, str> {
    let secrets = find(text);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut shown, mut copied) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        shown.extend([&text[copied..secret.start], MASK]);
        copied = secret.end;
    }
    Cow::Owned(shown + &text[copied..])
}

/// Whether a person can judge a command by its masked text alone.
///
/// Telling data from code takes a guess at a shell's quoting, and a command can be written to mislead that guess. So
/// each masked part must be one inert word. Unless it is random, it could also name a file: then it must be no argument
/// of its own, and the command must not go on to use it, as `TOKEN=src; rm -r $TOKEN` does.
pub fn masking_keeps_meaning(text: &str) -> bool {
    let uses_secret = shell::variables(text).any(|variable| names::secrecy(variable.name).is_some());
    find(text).into_iter().all(|place| {
        let (before, secret) = (&text[..place.start], &text[place]);
        let is_inert = !secret.contains(|c: char| c.is_whitespace() || shell::is_operator(c) || "{*".contains(c));
        let is_argument = before.trim_end_matches(['"', '\'']).ends_with(char::is_whitespace);
        let is_run = before.ends_with('`');
        is_inert && !is_run && (looks_random(secret) || !(is_argument || uses_secret))
    })
}

/// The first place from `at` on at which an excerpt can begin without parting a secret from what it is known by.
pub(super) fn next_safe_start(text: &str, at: usize) -> usize {
    /// It holds a long web token.
    const REACH: usize = 2_048;
    const NAME_BYTES: usize = 64;
    const USUAL_LINE: usize = 120;
    // Every long text is cut, so most must get by without a search. A secret is on the line of its name.
    if let Some(feed) =
        text[at..].bytes().take(USUAL_LINE).position(|c| c == b'\n').filter(|feed| at + feed + 1 < text.len())
    {
        return at + feed + 1;
    }
    let from = text.floor_char_boundary(at.saturating_sub(REACH));
    let secrets = find(&text[from..text.ceil_char_boundary(at + REACH)]);
    let pass = |start: usize, secret: Range<usize>| {
        if from + secret.start < start + NAME_BYTES { start.max(from + secret.end) } else { start }
    };
    secrets.into_iter().fold(at, pass)
}

/// Where the secrets are, in order and without overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut found =
        [keys::find, nearby::find, private_keys::find, urls::find, values::find].map(|find| find(text)).concat();
    found.sort_by_key(|secret| secret.start);
    found.dedup_by(|next, earlier| {
        let overlaps = next.start <= earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(next.end);
        }
        overlaps
    });
    found
}

/// The end of the characters from `start` on that all pass `test`.
fn end_of_run(text: &str, start: usize, test: impl Fn(char) -> bool) -> usize {
    text[start..].find(|c| !test(c)).map_or(text.len(), |length| start + length)
}

/// Whether `rest` begins with the mark of a text that was cut short.
fn is_cut(rest: &str) -> bool {
    ["…", "\n…", ".…", ".\n…", "..."].iter().any(|mark| rest.starts_with(mark))
}

/// Whether a machine made `word` up. Names such as `release-2026-notes` have only short runs between their dashes.
fn looks_random(word: &str) -> bool {
    let word = &word.as_bytes()[..word.len().min(128)];
    let has = |test: fn(&u8) -> bool| word.iter().any(test);
    let longest_run = word.split(|c| !c.is_ascii_alphanumeric()).map(<[u8]>::len).max().unwrap_or(0);
    let is_mixed = has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase);
    longest_run >= 20 || (has(u8::is_ascii_digit) && (longest_run >= 12 || (is_mixed && word.len() >= 20)))
}

/// Base64 can begin with a slash too, but then hardly with a folder's name.
fn is_path(word: &str) -> bool {
    let is_folder = |rest: &str| {
        let name_end = rest.bytes().skip(1).take(12).take_while(u8::is_ascii_lowercase).count() + 1;
        name_end >= 3 && rest.as_bytes().get(name_end).is_none_or(|c| !c.is_ascii_alphanumeric() && *c != b'+')
    };
    ["./", "../", "~/"].iter().any(|start| word.starts_with(start)) || word.strip_prefix('/').is_some_and(is_folder)
}

/// The length of the colour code at the start of `text`, as a program wrote it or as `text::safe` shows it.
fn colour_code(text: &str) -> Option<usize> {
    let numbers = text.strip_prefix("\x1b[").or_else(|| text.strip_prefix("^[["))?;
    let rest = numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').strip_prefix(['m', 'K'])?;
    Some(text.len() - rest.len())
}

/// The runs of letters, digits, `-` and `_`. A colour code, `\n` or `%20` ends in such characters, but is part of no word.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_word = |c: &u8| c.is_ascii_alphanumeric() || matches!(c, b'-' | b'_');
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while !is_in_word(bytes.get(at)?) {
            at += match bytes[at..] {
                [b'\\', b'n' | b'r' | b't', ..] => 2,
                [b'%', b'0'..=b'7', digit, ..] if digit.is_ascii_hexdigit() => 3,
                [b'\x1b' | b'^', ..] => colour_code(&text[at..]).unwrap_or(1),
                _ => 1,
            };
        }
        let start = at;
        at += bytes[at..].iter().take_while(|c| is_in_word(c)).count();
        Some(start..at)
    })
}
