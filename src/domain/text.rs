//! Text for people: made safe, cut to size, and numbers spelled short.

use std::borrow::Cow;
use std::fmt::Write;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secret::{self, masked};
use super::{HOUR, MINUTE, Millis, SECOND};
use crate::words::tr;

/// The most of any one text that is kept for showing. Gates judge the whole text before it is cut.
pub const TEXT_LIMIT: usize = 256 * 1024;

/// Makes untrusted text visible and inert. Everything shown or printed passes through here.
///
/// Line feeds stay; a caller that needs one line uses [`one_line`].
pub fn safe(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) || !text.chars().any(is_active) {
        return Cow::Borrowed(text);
    }
    let mut inert = String::with_capacity(text.len() + 8);
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\t' => inert.push_str("    "),
            _ if !is_active(c) => inert.push(c),
            '\0'..='\x1f' | '\x7f' => inert.extend(['^', char::from(c as u8 ^ 0x40)]),
            _ => write!(inert, "<U+{:04X}>", c as u32).unwrap_or_default(),
        }
    }
    Cow::Owned(inert)
}

/// Control codes, and the marks that reorder or break a line.
fn is_active(c: char) -> bool {
    (c.is_control() && c != '\n')
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// An object of our JSON output as one line, with its format's version unless it has a `version` of its own.
///
/// Its texts are inert even when printed raw. Their secrets are masked, as such lines end up in logs and other programs.
pub fn json_line(object: &impl serde::Serialize) -> String {
    let mut value = serde_json::to_value(object).unwrap_or_default();
    if value["version"].is_null() {
        value["version"] = 1.into();
    }
    make_safe(&mut value);
    format!("{value}\n")
}

fn make_safe(value: &mut Value) {
    match value {
        Value::String(text) => *text = safe(&masked(text)).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(make_safe),
        Value::Object(fields) => fields.values_mut().for_each(make_safe),
        _ => {}
    }
}

/// The start of `text` as one safe line of about `limit` characters at most.
///
/// A cut ends in `…`, by which [`masked`] knows the first part of a secret.
pub fn one_line(text: &str, limit: usize) -> String {
    let text = text.trim();
    let end = (text.len() > limit).then(|| text.char_indices().nth(limit)).flatten().map_or(text.len(), |(at, _)| at);
    let mut line = safe(&text[..end]).replace('\n', " ");
    if end < text.len() {
        line.push('…');
    }
    line
}

/// A model's Markdown as one line without its marks, of `limit` characters at most.
pub fn unmarked(markdown: &str, limit: usize) -> String {
    let mut plain = String::new();
    for (event, source) in
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS).into_offset_iter()
    {
        // Underscores are more often part of a name, such as `__init__.py`.
        let is_underscored = markdown[source].starts_with('_');
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => plain += &text,
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if is_underscored => plain += "__",
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if is_underscored => plain += "_",
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            Event::End(TagEnd::Heading(_)) if !plain.ends_with([':', '.', '!', '?']) => plain += ": ",
            Event::Start(Tag::Item) | Event::End(_) | Event::SoftBreak | Event::HardBreak => plain.push(' '),
            _ => {}
        }
    }
    one_line(&Vec::from_iter(plain.split_whitespace()).join(" "), limit)
}

/// The last name in a run's folder.
pub fn project_of(folder: &str) -> String {
    one_line(folder.rsplit('/').find(|name| !name.is_empty()).unwrap_or(folder), 80)
}

pub fn capitalized(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

/// `text` within [`TEXT_LIMIT`], saying how much was left out.
pub fn clipped(text: &str) -> String {
    if text.len() <= TEXT_LIMIT {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(TEXT_LIMIT);
    format!("{}\n… {} more bytes are not shown", &text[..end], text.len() - end)
}

/// Cuts out the middle of a long text, as a command's last lines say as much as its first. Returns its length.
pub fn abridge(text: &mut String, limit: usize) -> usize {
    if text.len() > limit {
        let (head, tail) = (text.floor_char_boundary(limit * 7 / 8), text.ceil_char_boundary(text.len() - limit / 8));
        let tail = secret::next_safe_start(text, tail);
        *text = format!("{}\n…\n{}", &text[..head], &text[tail..]);
    }
    text.len()
}

/// A token count: `950`, `41.2K`, `360K`, `5.76M`.
pub fn tokens(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..100_000 if count % 1_000 >= 100 => format!("{}.{}K", count / 1_000, count % 1_000 / 100),
        1_000..1_000_000 => format!("{}K", count / 1_000),
        _ => format!("{}.{:02}M", count / 1_000_000, count % 1_000_000 / 10_000),
    }
}

/// A number of bytes: `950 B`, `100 MiB`, `1.5 GiB`.
pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog2() / 10).min(4);
    let scaled = format!("{:.1}", bytes as f64 / (1_u64 << (10 * power)) as f64);
    format!("{} {}", scaled.trim_end_matches(".0"), ["B", "KiB", "MiB", "GiB", "TiB"][power as usize])
}

/// The first of any number of names, and how many there are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Names {
    pub names: Vec<String>,
    pub count: usize,
}

impl Names {
    const KEPT: usize = 20;
    const SHOWN: usize = 3;

    pub fn of(all: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut names = Self::default();
        all.into_iter().for_each(|name| names.push(name.as_ref()));
        names
    }

    pub fn push(&mut self, name: &str) {
        if self.names.len() < Self::KEPT {
            self.names.push(one_line(name, 200));
        }
        self.count += 1;
    }

    /// Adds those of another look at the same things.
    pub fn merge(&mut self, other: &Self) {
        let new = Vec::from_iter(other.names.iter().filter(|name| !self.names.contains(name)));
        new.into_iter().for_each(|name| self.push(name));
        self.count = self.count.max(other.count);
    }
}

/// Like `a, b, c and 4 more`.
impl std::fmt::Display for Names {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = &self.names[..self.names.len().min(Self::SHOWN)];
        match self.count - shown.len() {
            0 => f.write_str(&shown.join(", ")),
            count => f.write_str(&tr!("names-and-count-more", names = shown.join(", "), count)),
        }
    }
}

/// A span in its two largest units: `8s`, `4m 05s`, `7h 12m`, `3d 4h`.
pub fn span(millis: Millis) -> String {
    let millis = millis.max(0);
    let (hours, minutes, seconds) = (millis / HOUR, millis % HOUR / MINUTE, millis % MINUTE / SECOND);
    match (hours, minutes) {
        (0, 0) => format!("{seconds}s"),
        (0, _) if seconds == 0 => format!("{minutes}m"),
        (0, _) => format!("{minutes}m {seconds:02}s"),
        (..48, _) => format!("{hours}h {minutes:02}m"),
        _ => format!("{}d {}h", hours / 24, hours % 24),
    }
}

/// Time left on a clock face, rounded up so that `0:00` means over.
pub fn countdown(millis: Millis) -> String {
    let seconds = millis.max(0).saturating_add(SECOND - 1) / SECOND;
    match seconds / 3600 {
        0 => format!("{}:{:02}", seconds / 60, seconds % 60),
        hours => format!("{hours}:{:02}:{:02}", seconds % 3600 / 60, seconds % 60),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn active_characters_become_visible() {
        for (text, shown) in [
            ("plain 中文 🎉\nnext", "plain 中文 🎉\nnext"),
            ("\x1b]52;c;aGk=\x07", "^[]52;c;aGk=^G"),
            ("\x1b[2J\0\x7f", "^[[2J^@^?"),
            ("a\u{9b}31m", "a<U+009B>31m"),
            ("rm \u{202e}txt.exe", "rm <U+202E>txt.exe"),
            ("a\r\nb\rc\td", "a\nb^Mc    d"),
        ] {
            assert_eq!(safe(text), shown);
        }
    }

    #[test]
    fn numbers_are_spelled_short() {
        let counts = [0, 999, 1_000, 41_250, 360_000, 5_760_000].map(tokens);
        assert_eq!(counts, ["0", "999", "1K", "41.2K", "360K", "5.76M"]);
        assert_eq!([0, 950, 100 << 20, 3 << 29].map(size), ["0 B", "950 B", "100 MiB", "1.5 GiB"]);
        let spans = [-5, 8_900, 600_000, 245_000, 26_000_000, 274_000_000].map(span);
        assert_eq!(spans, ["0s", "8s", "10m", "4m 05s", "7h 13m", "3d 4h"]);
        assert_eq!([-1, 1, 522_000, 3_600_000].map(countdown), ["0:00", "0:01", "8:42", "1:00:00"]);
    }

    #[test]
    fn long_text_is_cut_between_characters_and_says_so() {
        let cut = clipped(&"中".repeat(TEXT_LIMIT));
        assert!(cut.len() < TEXT_LIMIT + 50 && cut.ends_with("more bytes are not shown"));
        assert_eq!(one_line("  一二三\n四五 ", 5), "一二三 四…");
    }
}
