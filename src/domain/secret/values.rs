//! Values that are given to a secret's name: in an assignment, a field, a header, or after a flag.

use std::collections::BTreeSet;
use std::ops::Range;

use super::names::{self, PasswordFlag, Secrecy};
use super::{MASK, colour_code, end_of_run, is_cut, is_path, looks_random, shell, words};

/// In an authorization header, the secret follows one of these.
const SCHEMES: [&str; 7] = ["bearer", "basic", "token", "bot", "apikey", "negotiate", "key"];
const NO_SECRETS: [&str; 12] =
    ["true", "false", "null", "none", "nil", "undefined", "string", "str", "missing", "invalid", "expired", "required"];
/// Password, key, token and passphrase.
const CHINESE_NAMES: [&str; 4] = ["密码", "密钥", "令牌", "口令"];

/// What a value must be like to count as a secret. The less sure it is that it was assigned, the more it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    Anything,
    /// After `name: `, where a sentence may follow as well.
    NoSentence,
    /// After `name is`, and in `name:value`.
    NoPlainWord,
    Random,
}

pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let run: BTreeSet<_> = shell::variables(text).filter(|used| used.is_run).map(|used| used.name).collect();
    let (mut reader, mut found) = (Reader::new(text), Vec::<Range<usize>>::new());
    let (mut program, mut last_end) = ("", 0);
    for word in words(text) {
        let (name, gap) = (&text[word.clone()], &text[last_end..word.start]);
        last_end = word.end;
        if gap.contains([';', '|']) || gap.contains("&&") || (gap.contains('\n') && !gap.contains("\\\n")) {
            program = "";
        }
        if found.last().is_some_and(|last| word.start < last.end) || run.contains(name) {
            continue;
        }
        if let Some(flag) = names::password_flag(program, name) {
            found.extend(reader.after_flag(flag, word));
            // What follows may be another program's flags, as in `sshpass -p WORD ssh -p 22`.
            program = "";
        } else if let Some(value) = reader.after_name(word) {
            let is_cookie = name.eq_ignore_ascii_case("cookie");
            found.extend(std::iter::successors(Some(value), |last| is_cookie.then(|| reader.next_cookie(last.end))?));
        } else if names::takes_password(name) {
            program = name;
        }
    }
    for name in CHINESE_NAMES {
        let mut reader = Reader::new(text);
        found.extend(text.match_indices(name).filter_map(|(at, _)| reader.after_chinese_name(at + name.len())));
    }
    found
}

/// Reads values from the start of a text to its end.
struct Reader<'a> {
    text: &'a str,
    quotes: shell::Quotes,
    /// The last word without quotes. Names inside it, as in `a=b=c=d`, don't make it be read again.
    last_word: Range<usize>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, quotes: shell::Quotes::default(), last_word: 0..0 }
    }

    fn after_name(&mut self, word: Range<usize>) -> Option<Range<usize>> {
        let (text, name) = (self.text, &self.text[word.clone()]);
        let name_end = self.after_colours(word.end);
        // A field's name may stand in quotes, and those in brackets. Markdown sets it in bold or as code.
        let closers = text[name_end..].bytes().take(4).take_while(|c| b"\\\"']*`".contains(c)).count();
        let sign = self.after_blanks(name_end + closers);
        let (is_spaced, rest) = (text[name_end + closers..sign].contains(' '), &text[sign..]);
        let (start, demand) = match rest.as_bytes() {
            [b'=', b'=', ..] | [b':', b':', ..] => return None,
            [b':', b'=', ..] | [b'=', b'>', ..] => (self.after_blanks(sign + 2), Demand::Anything),
            // In `TOKEN= make`, the value is empty and a command follows.
            [b'=', ..] if !is_spaced => (self.after_colours(sign + 1), Demand::Anything),
            [b'=', ..] => (self.after_blanks(sign + 1), Demand::Anything),
            // A file's name in a message, or a URL's user.
            [b':', ..] if text[..word.start].ends_with('/') => return None,
            [b':', b'*', b'*', b' ', ..] => (self.after_blanks(sign + ":**".len()), Demand::NoSentence),
            [b':', b' ' | b'\t' | b'"' | b'\'' | b'\\', ..] => (self.after_blanks(sign + 1), Demand::NoSentence),
            [b':', ..] => {
                (self.after_blanks(sign + 1), if closers > 0 { Demand::NoSentence } else { Demand::NoPlainWord })
            }
            [b'>', ..] if text[..word.start].ends_with('<') => (sign + 1, Demand::Anything),
            [b'-', ..] => return None,
            _ if !is_spaced => return None,
            _ if name.starts_with("--") => (sign, Demand::Anything),
            [b'i', b's', b' ', ..] => (self.after_blanks(sign + 2), Demand::NoPlainWord),
            // SQL has no sign between the two.
            [b'\'', ..] if name == "PASSWORD" => (sign + 1, Demand::NoPlainWord),
            // As in `Bearer WORD` and `npm config set _authToken WORD`. Most words are followed by no such thing.
            _ if looks_random(self.next_word(sign)) => (sign, Demand::Random),
            _ => return None,
        };
        let is_unassigned = start == sign && !name.starts_with("--") && !name.eq_ignore_ascii_case("bearer");
        match names::secrecy(name)? {
            // A sentence's word or a command's argument may be followed by a commit's hash.
            secrecy if is_unassigned && (secrecy == Secrecy::Possible || !name.contains('_')) => None,
            Secrecy::Certain => self.value(start, demand),
            Secrecy::Possible => self.value(start, Demand::Random),
        }
    }

    fn after_flag(&mut self, flag: PasswordFlag, word: Range<usize>) -> Option<Range<usize>> {
        let start = self.after_blanks(word.end + usize::from(self.text[word.end..].starts_with('=')));
        match flag {
            PasswordFlag::Joined => self.value(word.start + "-p".len(), Demand::Anything),
            PasswordFlag::Apart => self.value(start, Demand::Anything),
            PasswordFlag::AfterUser => self.password_of_login(start),
        }
    }

    fn password_of_login(&mut self, start: usize) -> Option<Range<usize>> {
        let (login, _) = self.literal(start)?;
        let password = login.start + self.text[login.clone()].find(':')? + 1..login.end;
        is_data(&self.text[password.clone()]).then_some(password)
    }

    fn after_chinese_name(&mut self, name_end: usize) -> Option<Range<usize>> {
        let rest = self.text[name_end..].trim_start_matches([' ', ':', '：', '=', '是', '为']);
        let (start, is_assigned) = (self.text.len() - rest.len(), rest.len() < self.text.len() - name_end);
        let end = end_of_run(self.text, start, |c| c.is_ascii_graphic() && !shell::is_operator(c));
        let word = &self.text[start..end];
        (is_assigned && is_data(word) && (!is_plain_word(word) || is_cut(&self.text[end..]))).then_some(start..end)
    }

    /// The value of `; name=value`.
    fn next_cookie(&mut self, at: usize) -> Option<Range<usize>> {
        let name = self.text[at..].starts_with("; ").then_some(at + "; ".len())?;
        let sign = end_of_run(self.text, name, |c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        self.text[sign..].starts_with('=').then(|| self.value(sign + 1, Demand::Anything))?
    }

    fn value(&mut self, start: usize, demand: Demand) -> Option<Range<usize>> {
        // In a sentence, a backtick is Markdown's. One word that is no plain one is hardly a command.
        let opens_code = self.text[start..].starts_with('`') && !self.text[..start].ends_with('`');
        if opens_code && matches!(demand, Demand::NoSentence | Demand::NoPlainWord) {
            return self
                .value(start + 1, Demand::NoPlainWord)
                .filter(|word| self.text[word.end..].starts_with('`') || is_cut(&self.text[word.end..]));
        }
        let (mut value, is_quoted) = self.literal(start)?;
        let scheme = self.next_word(value.start);
        let after_scheme = value.start + scheme.len();
        // In `TOKEN=basic make`, a command follows the value.
        let may_have_scheme = is_quoted || !self.text[..start].ends_with('=');
        let has_scheme = may_have_scheme
            && SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme))
            && self.text[after_scheme..].starts_with(' ');
        if has_scheme {
            let start = self.after_blanks(after_scheme);
            value = if is_quoted { start.min(value.end)..value.end } else { self.literal(start)?.0 };
        }
        let (word, rest) = (&self.text[value.clone()], &self.text[value.end..]);
        // As in `token = read_token()`.
        let is_call = !is_quoted && rest.starts_with('(');
        let is_secret = match demand {
            // Too little may be left of it to tell.
            _ if is_cut(rest) => true,
            Demand::Random => looks_random(word),
            _ if is_quoted || has_scheme => true,
            Demand::Anything => true,
            Demand::NoSentence => !(may_begin_sentence(word) && rest.starts_with([' ', ',', '.', ':'])),
            Demand::NoPlainWord => !is_plain_word(word),
        };
        (is_secret && !is_call && is_data(word)).then_some(value)
    }

    /// The word or the string's content at `start`, up to anything that would be run, and whether it is in quotes.
    fn literal(&mut self, start: usize) -> Option<(Range<usize>, bool)> {
        let text = self.text;
        // In JSON inside a string, a quote has backslashes before it.
        let opener = start + text[start..].bytes().take(3).take_while(|c| *c == b'\\').count();
        let Some(quote) = text[opener..].chars().next().filter(|c| matches!(c, '"' | '\'')) else {
            return Some((self.word(start), false));
        };
        let (is_escaped, content) = (opener > start, opener + 1);
        let ends_string = |at: &usize| is_escaped || !text[..*at].ends_with('\\');
        let mut ends = text[content..].match_indices([quote, '\n', '…']).map(|(at, _)| content + at);
        let end = ends.find(ends_string).unwrap_or(text.len());
        let string = text[content..end].trim_end_matches('\\');
        let string = &string[..shell::first_expansion(string).unwrap_or(string.len())];
        let has_operator = string.contains(shell::is_operator);
        let may_be_code = match is_escaped || !self.quotes.closes(text, opener) {
            true => has_operator && string.contains(' '),
            false => has_operator || string.starts_with(' '),
        };
        Some(if may_be_code { (self.word(content), false) } else { (content..content + string.len(), true) })
    }

    /// The word without quotes at `start`, less the punctuation of what it stands in.
    fn word(&mut self, start: usize) -> Range<usize> {
        if !self.last_word.contains(&start) {
            let rest = &self.text[start..];
            let ends_word = |&(at, c): &(usize, char)| match c {
                '\\' => rest[at + 1..].starts_with(['n', 'r', 't', '\n', '"', '\'']),
                '$' => shell::is_expansion(&rest[at..]),
                '^' => rest[at..].starts_with("^["),
                '"' | '\'' => true,
                _ if c.is_ascii() => !c.is_ascii_graphic() || shell::is_operator(c),
                _ => !c.is_alphanumeric(),
            };
            self.last_word = start..start + rest.char_indices().find(ends_word).map_or(rest.len(), |(at, _)| at);
        }
        let word = &self.text[start..self.last_word.end];
        let punctuation = word.bytes().rev().take(4).take_while(|c| b",.:]}\\".contains(c)).count();
        start..start + word.len() - punctuation
    }

    /// Enough of the letters and digits at `start` to tell a scheme or a random word.
    fn next_word(&self, start: usize) -> &'a str {
        let is_in_word = |c: &u8| c.is_ascii_alphanumeric() || b"-_.+".contains(c);
        &self.text[start..start + self.text[start..].bytes().take(64).take_while(is_in_word).count()]
    }

    fn after_colours(&self, mut at: usize) -> usize {
        while let Some(length) = colour_code(&self.text[at..]) {
            at += length;
        }
        at
    }

    fn after_blanks(&self, at: usize) -> usize {
        self.after_colours(end_of_run(self.text, self.after_colours(at), |c| c == ' ' || c == '\t'))
    }
}

/// A word of a sentence, a small number, or a name in code.
fn is_plain_word(word: &str) -> bool {
    let is_spelled = |c: u8| c.is_ascii_lowercase() || b"-_".contains(&c);
    word.len() < 6 || (word.len() < 20 && word.bytes().skip(1).all(is_spelled))
}

/// As in `token: must be`, `token: expected` and `password: authentication failed`.
fn may_begin_sentence(word: &str) -> bool {
    is_plain_word(word) && (word.len() < 6 || ["ed", "ing", "ion", "ure", "not"].iter().any(|end| word.ends_with(end)))
}

/// Whether `word` is a value itself, and doesn't merely say where one is.
fn is_data(word: &str) -> bool {
    let start = &word[..word.floor_char_boundary(256)];
    let is_url = ["http://", "https://", "file://"].iter().any(|scheme| start.starts_with(scheme));
    let has_extension = start.rsplit_once('.').is_some_and(|(_, extension)| (2..=5).contains(&extension.len()));
    let is_file = is_path(start) || start.contains("/..") || (start.contains('/') && has_extension);
    let is_lookup = ["process.env.", "os.environ", "self."].iter().any(|place| start.starts_with(place));
    let is_keyword = NO_SECRETS.iter().any(|keyword| keyword.eq_ignore_ascii_case(start));
    let is_masked = start.starts_with(MASK.trim_end_matches(']'));
    let is_elsewhere = is_url || is_file || is_lookup || shell::is_variable(start);
    start.contains(char::is_alphanumeric) && !is_elsewhere && !is_keyword && !is_masked
}
