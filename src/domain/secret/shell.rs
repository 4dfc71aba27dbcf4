//! As much of a shell's syntax as it takes to tell data from what would be run.

use super::end_of_run;

/// What follows one of these is run.
const RUNNERS: [&str; 8] = ["eval", "exec", "sudo", "then", "do", "else", "-c", "-lc"];

/// Outside quotes, it ends a word and begins something else.
pub(super) fn is_operator(c: char) -> bool {
    matches!(c, ';' | '|' | '&' | '<' | '>' | '(' | ')' | '`')
}

/// Where `text` first has a command or an expression put in.
pub(super) fn first_expansion(text: &str) -> Option<usize> {
    text.match_indices(['$', '`']).map(|(at, _)| at).find(|at| is_expansion(&text[*at..]))
}

pub(super) fn is_expansion(text: &str) -> bool {
    ["$(", "${", "`"].iter().any(|start| text.starts_with(start))
}

/// Whether `word` only says where a value comes from, as `$TOKEN` does, and `$ecretW0rd` does not.
pub(super) fn is_variable(word: &str) -> bool {
    let Some(rest) = word.strip_prefix('$') else { return false };
    let name = &rest[..end_of_run(rest, 0, |c| c.is_ascii_alphanumeric() || c == '_')];
    let has = |test: fn(&u8) -> bool| name.as_bytes().iter().any(test);
    name.starts_with(|c: char| !c.is_ascii_digit()) && !(has(u8::is_ascii_lowercase) && has(u8::is_ascii_digit))
}

pub(super) struct Variable<'a> {
    pub name: &'a str,
    /// It stands where a command would, so its value is code.
    pub is_run: bool,
}

/// Each use of a variable in `text`.
pub(super) fn variables(text: &str) -> impl Iterator<Item = Variable<'_>> {
    text.match_indices('$').filter_map(|(at, _)| {
        let start = at + 1 + usize::from(text[at + 1..].starts_with('{'));
        let name = &text[start..end_of_run(text, start, |c| c.is_ascii_alphanumeric() || c == '_')];
        let before = text[..at].trim_end_matches([' ', '"', '\'']);
        let follows =
            |word: &&str| before.strip_suffix(*word).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
        let is_run = RUNNERS.iter().any(follows) || before.ends_with([';', '|', '&', '(', '\n']);
        (!name.is_empty()).then_some(Variable { name, is_run })
    })
}

/// Which quotes are open at a place in a line. It only reads forwards, so that each character is read once.
#[derive(Default)]
pub(super) struct Quotes {
    read_to: usize,
    in_single: bool,
    in_double: bool,
}

impl Quotes {
    /// Whether the quote at `at` ends a string, as the second one of `echo "token="; ls` does.
    pub fn closes(&mut self, text: &str, at: usize) -> bool {
        let bytes = text.as_bytes();
        for place in self.read_to..at {
            let before = place.checked_sub(1).map_or(b' ', |place| bytes[place]);
            let is_apostrophe = before.is_ascii_alphabetic() && bytes[place + 1].is_ascii_alphabetic();
            match bytes[place] {
                b'\n' => (self.in_single, self.in_double) = (false, false),
                b'"' if before != b'\\' => self.in_double ^= true,
                b'\'' if before != b'\\' && !is_apostrophe => self.in_single ^= true,
                _ => {}
            }
        }
        self.read_to = self.read_to.max(at);
        if bytes[at] == b'"' { self.in_double } else { self.in_single }
    }
}
