//! The Chinese catalogues against the texts in the source.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dsh_watch::domain::words::{zh, zh_reasons};

/// A literal's text, and the code after it. `source` begins inside its quotes.
fn literal(source: &str) -> Option<(String, &str)> {
    let (mut chars, mut text) = (source.chars(), String::new());
    loop {
        match chars.next()? {
            '"' => return Some((text, chars.as_str())),
            '\\' => match chars.next()? {
                '\n' => chars = chars.as_str().trim_start().chars(),
                'n' => text.push('\n'),
                escaped => text.push(escaped),
            },
            c => text.push(c),
        }
    }
}

/// Where an operator's words are made. The other commands, and the errors of a settings file, are English.
const READ_BY_OPERATORS: [&str; 19] = [
    "app",
    "panes",
    "guards",
    "engine",
    "session",
    "supervisor",
    "transcript",
    "domain",
    "delivery",
    "rpc",
    "decode/body.rs",
    "hosts/console",
    "hosts/notifier",
    "hosts/settings.rs",
    "hosts/locate.rs",
    "report/sections.rs",
    "report/plain.rs",
    "report/markdown.rs",
    "cli/list.rs",
];

/// Files, and the starts of texts, that stay English.
#[rustfmt::skip]
const ENGLISH: &[&str] = &[
    // For the model.
    "guards/notices.rs", "guards/plan_gate.rs", "Finish in as few steps", "All runs are held at the budget",
    "The run is held at the limit", "Repeating it will not", " Do not ", "The first request on the new route",
    "If this is not getting anywhere", "{} hung", "domain/message.rs", "the question was dismissed",
    // On the harness's own web page.
    "Allow {} more", "Only an amount for all runs", "A release {}", "{} paused this run",
    // Errors of a settings file or a command line.
    "app/keys.rs", "panes/theme.rs", "hosts/console/looks.rs", "domain/place.rs", "rpc/endpoint.rs",
    "domain/quantity.rs",
    "the console needs a terminal", "Run it in a terminal", "{} could not be asked",
    // Joined to a channel's name, with which it is translated.
    "{} failed: {}",
    // The names of senders in `doctor` and `notify test`.
    "delivery/outbox.rs",
    // What other programs write, and what we look for in it.
    "domain/output.rs", "domain/fault/mod.rs", "domain/fault/named_time.rs", "session/call_text.rs",
    "session/checks/output.rs", "session/consent.rs", "domain/secret/nearby.rs",
    "(no output)", "HOST IDENTIFICATION", "Host key verification", "Permission denied", "authentication failures",
    "Bad configuration option",
    "corrupt message", "past cursor", "session event", "/bin/sh", "dsh-watch bridge", "unknown shape", " list of ",
    // Names that nobody reads.
    "{} Gate hold", "{} again", "{} resuming", " reminder {}", "daily {}", "compaction {}", "home {}", "stale {}",
    "a call", "dsh 0.", "… {} more bytes", "ntfy {}", "monitor {}", "Bearer {}", "no turn",
];

/// A literal of the source, with the code before it.
struct Text {
    file: String,
    before: String,
    text: String,
}

impl Text {
    fn follows(&self, calls: &[&str]) -> bool {
        let follows =
            |call: &&str| self.before.strip_suffix(*call).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
        calls.iter().any(follows)
    }

    fn is_translated_in_place(&self) -> bool {
        self.follows(&["tr(", "tr!(", "phrase("])
    }
}

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn texts_in(path: &Path) -> Vec<Text> {
    if path.ends_with("domain/words") || path.ends_with("tests") {
        return Vec::new();
    }
    if path.is_dir() {
        return fs::read_dir(path).unwrap().flat_map(|entry| texts_in(&entry.unwrap().path())).collect();
    }
    let whole = fs::read_to_string(path).ok().filter(|_| path.extension().unwrap() == "rs").unwrap_or_default();
    let lines = whole.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
    let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n").replace("'\"'", "");
    let (mut rest, mut texts) = (&*code, Vec::new());
    while let Some((before, from_quote)) = rest.split_once('"') {
        let (text, after) = match before.ends_with("r#") {
            true => from_quote.split_once("\"#").map(|(text, after)| (text.to_owned(), after)).unwrap(),
            false => literal(from_quote).unwrap(),
        };
        texts.push(Text { file: path.display().to_string(), before: before.trim_end().into(), text });
        rest = after;
    }
    texts
}

/// The same for a format string and a template.
fn without_names(text: &str) -> String {
    Vec::from_iter(text.split(['{', '}']).step_by(2)).join("{}")
}

fn english(catalogue: &[(&str, &str)]) -> BTreeSet<String> {
    let known = BTreeSet::from_iter(catalogue.iter().map(|(english, _)| english.to_string()));
    assert_eq!(known.len(), catalogue.len(), "a text is there twice");
    known
}

#[test]
fn the_catalogue_has_every_text_and_no_other() {
    let marked = texts_in(&source("")).into_iter().filter(Text::is_translated_in_place);
    let (used, known) = (BTreeSet::from_iter(marked.map(|found| found.text)), english(zh::CATALOGUE));
    assert_eq!(&used - &known, BTreeSet::new(), "not translated");
    assert_eq!(&known - &used, BTreeSet::new(), "not used");
}

#[test]
fn no_words_for_an_operator_pass_the_catalogues_by() {
    let reasons = BTreeSet::from_iter(english(zh_reasons::CATALOGUE).iter().map(|reason| without_names(reason)));
    let is_for_people = |found: &Text| {
        !found.follows(&["expect(", "parsed(", "complete(", "reason ="])
            && !ENGLISH.iter().any(|file| found.file.ends_with(file))
    };
    let is_prose = |line: &String| {
        let is_word = |word: &str| word.len() > 1 && word.bytes().all(|c| c.is_ascii_lowercase() || c == b'\'');
        line.contains(' ') && line.split([' ', ',', '.', ';', '(', ')']).any(is_word)
    };
    let texts = READ_BY_OPERATORS.iter().flat_map(|path| texts_in(&source(path)));
    let missing: BTreeSet<_> = (texts.filter(|found| !found.is_translated_in_place() && is_for_people(found)))
        .flat_map(|found| Vec::from_iter(found.text.lines().map(without_names)))
        .filter(|line| {
            is_prose(line) && !reasons.contains(line) && !ENGLISH.iter().any(|start| line.starts_with(start))
        })
        .collect();
    assert!(missing.is_empty(), "give each to `tr`, or add it to the reasons or to ENGLISH: {missing:#?}");
}

#[test]
fn every_reason_is_still_given() {
    let files = fs::read_dir(source("../plugin")).unwrap();
    let plugin = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap().replace("\\`", "`"));
    let all = String::from_iter(texts_in(&source("")).into_iter().map(|found| found.text).chain(plugin));
    let is_gone = |reason: &String| {
        !reason.split(['{', '}']).step_by(2).all(|words| words.split(" failed").all(|words| all.contains(words)))
    };
    assert_eq!(Vec::from_iter(english(zh_reasons::CATALOGUE).into_iter().filter(is_gone)), [""; 0]);
}
