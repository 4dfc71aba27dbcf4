//! The Fluent files against the texts in the source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dsh_watch::delivery::error::CallError;
use dsh_watch::guards::entry::Action;
use dsh_watch::guards::recovery::Refusal;
use dsh_watch::words::{Language, speaking, tr};
use fluent_syntax::ast::{Entry, Expression, InlineExpression, Pattern, PatternElement};
use serde::Deserialize;
use serde_json::{Value, json};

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

/// Where an operator's words are made. The errors of a settings file, and the guard's lines, are English.
#[rustfmt::skip]
const READ_BY_OPERATORS: &[&str] = &[
    "app", "board", "cli", "client/console", "client/locate.rs", "client/visit.rs", "decode/body.rs", "delivery",
    "domain", "engine", "follow", "guards", "harness", "panes", "protocol", "report", "rpc", "session", "store/logs",
    "supervisor", "transcript",
];

/// Files, and the starts of texts, that stay English.
#[rustfmt::skip]
const ENGLISH: &[&str] = &[
    // For the model.
    "supervisor/drill/scripts.rs",
    "guards/notices.rs", "guards/plan_gate.rs", "Finish in as few steps", "All runs are held at the budget",
    "The run is held at the limit", "Repeating it will not", " Do not ", "The first request on the new route",
    "If this is not getting anywhere", "{} hung", "domain/message.rs", "the question was dismissed",
    "I denied this",
    // On the harness's own web page.
    "Allow {} more", "Only an amount for all runs", "A release {}", "{} paused this run",
    "dsh-watch: a person gave", "the plugin speaks protocol",
    // Errors of a settings file or a command line.
    "app/keys.rs", "panes/theme.rs", "client/console/looks.rs", "domain/place.rs",
    "domain/quantity.rs",
    // The help and the manual page.
    "cli/help.rs", "cli/args.rs", "cli/manuals.rs",
    // What other programs write, and what we look for in it.
    "domain/output.rs", "domain/fault/mod.rs", "domain/fault/named_time.rs", "session/call_text.rs",
    "session/checks/output.rs", "session/consent.rs", "domain/secret/nearby.rs",
    "(no output)", "HOST IDENTIFICATION", "Host key verification", "Permission denied", "authentication failures",
    "Bad configuration option", "dsh web: http",
    "not found", "corrupt message", "past cursor", "session event", "/bin/sh", "dsh-watch bridge", "unknown shape", " list of ",
    // Commands.
    "git -C {}", "{}{} reset {}",
    // Names that nobody reads.
    "{} Gate hold", "{} again", "{} resuming", " reminder {}", "daily {}", "compaction {}", "home {}", "stale {}",
    "a call", "dsh 0.", "dsh {}", "… {} more bytes", "ntfy {}", "monitor {}", "Bearer {}", "no turn", "a console",
    "headless {}", "standard input", "no room {}", "this run",
];

/// A literal of the source, with the code before it.
struct Text {
    file: String,
    before: String,
    text: String,
    /// The variables, if it is the id of a `tr!`.
    names: BTreeSet<String>,
}

impl Text {
    fn follows(&self, calls: &[&str]) -> bool {
        let follows =
            |call: &&str| self.before.strip_suffix(*call).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
        calls.iter().any(follows)
    }

    fn is_id(&self) -> bool {
        self.follows(&["tr(", "tr!(", "phrase("])
    }
}

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)
}

fn texts_in(path: &Path) -> Vec<Text> {
    if path.ends_with("tests") {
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
        let before = before.trim_end().to_owned();
        let names = if before.ends_with("tr!(") { names_given(after) } else { BTreeSet::new() };
        texts.push(Text { file: path.display().to_string(), before, text, names });
        rest = after;
    }
    texts
}

/// A format string with `{}` for each placeholder.
fn without_names(text: &str) -> String {
    Vec::from_iter(text.split(['{', '}']).step_by(2)).join("{}")
}

/// The variables of each message in a language's files.
fn messages(language: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut messages = BTreeMap::new();
    for file in fs::read_dir(source("../locales").join(language)).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for entry in fluent_syntax::parser::parse_runtime(&*text).unwrap().body {
            let Entry::Message(message) = entry else { panic!("only messages are compiled in: {entry:?}") };
            let mut variables = BTreeSet::new();
            add_variables(&message.value.unwrap(), &mut variables);
            assert!(messages.insert(message.id.name.into(), variables).is_none(), "{} is there twice", message.id.name);
        }
    }
    messages
}

fn add_variables(pattern: &Pattern<&str>, variables: &mut BTreeSet<String>) {
    for element in &pattern.elements {
        let PatternElement::Placeable { expression } = element else { continue };
        let (Expression::Inline(inline) | Expression::Select { selector: inline, .. }) = expression;
        match inline {
            InlineExpression::VariableReference { id } => drop(variables.insert(id.name.into())),
            InlineExpression::StringLiteral { .. } => {}
            other => panic!("a message is parsed alone, so it can't have {other:?}"),
        }
        if let Expression::Select { variants, .. } = expression {
            variants.iter().for_each(|variant| add_variables(&variant.value, variables));
        }
    }
}

/// The names that a `tr!` gives. `code` begins after its id.
fn names_given(code: &str) -> BTreeSet<String> {
    let (mut depth, mut is_in_text, mut names) = (1, false, BTreeSet::new());
    for (at, c) in code.char_indices() {
        match c {
            '"' => is_in_text = !is_in_text,
            _ if is_in_text => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth == 1 => break,
            ')' | ']' | '}' => depth -= 1,
            ',' if depth == 1 => {
                let name = code[at + 1..].trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
                names.extend(name.filter(|name| !name.is_empty()).map(String::from));
            }
            _ => {}
        }
    }
    names
}

#[test]
fn each_id_is_in_both_languages_with_the_variables_that_its_uses_give_and_no_message_is_unused() {
    let used = Vec::from_iter(texts_in(&source("")).into_iter().filter(Text::is_id));
    for language in ["en", "zh"] {
        let known = messages(language);
        let wrong = used.iter().filter(|id| known.get(&id.text) != Some(&id.names));
        let wrong = Vec::from_iter(wrong.map(|id| (&id.file, &id.text, &id.names)));
        assert!(wrong.is_empty(), "not in locales/{language}, or with other variables: {wrong:#?}");
        let unused = Vec::from_iter(known.keys().filter(|known| used.iter().all(|id| id.text != **known)));
        assert!(unused.is_empty(), "not used: {unused:#?}");
        let speaks = if language == "en" { Language::English } else { Language::Chinese };
        for id in known.into_keys().filter(|id| id.contains('-') && !["max-tokens", "Sub-agents"].contains(&&**id)) {
            let id = id.leak();
            assert_ne!(speaking(speaks, || tr(id)), id, "its file is not compiled in");
        }
    }
}

#[test]
fn no_words_for_an_operator_pass_the_fluent_files_by() {
    let is_for_people = |found: &Text| {
        !found.follows(&["expect(", "parsed(", "complete(", "reason ="])
            && !ENGLISH.iter().any(|file| found.file.ends_with(file))
    };
    let is_prose = |line: &String| {
        let is_word = |word: &str| word.len() > 1 && word.bytes().all(|c| c.is_ascii_lowercase() || c == b'\'');
        line.contains(' ') && line.split([' ', ',', '.', ';', '(', ')']).any(is_word)
    };
    let texts = READ_BY_OPERATORS.iter().flat_map(|path| texts_in(&source(path)));
    let missing: BTreeSet<_> = (texts.filter(|found| !found.is_id() && is_for_people(found)))
        .flat_map(|found| Vec::from_iter(found.text.lines().map(without_names)))
        .filter(|line| is_prose(line) && !ENGLISH.iter().any(|start| line.starts_with(start)))
        .collect();
    assert!(missing.is_empty(), "give each a message in locales/, or add it to ENGLISH: {missing:#?}");
}

#[test]
fn the_journal_keeps_its_english_beside_a_reason_and_an_earlier_entry_opens_without_one() {
    let action = speaking(Language::Chinese, || Action::not_resumed(2, Some(Refusal::NoProgress { tries: 8 })));
    let mut stored = serde_json::to_value(&action).unwrap();
    assert_eq!(stored["why"], "giving up after 8 tries without progress");
    let shown = |stored: &Value| speaking(Language::Chinese, || Action::deserialize(stored).unwrap().to_string());
    assert!(shown(&stored).ends_with("连续 8 次尝试没有进展，已放弃"));
    stored.as_object_mut().unwrap().remove("refusal").unwrap();
    assert!(shown(&stored).ends_with("giving up after 8 tries without progress"));
}

#[test]
fn a_channels_failure_is_stored_as_a_value_and_an_earlier_one_as_text() {
    let refused = CallError::TapsRefused { why: CallError::other("HTTP 403").into() };
    for error in [refused, CallError::NoAnswer { seconds: 10 }, CallError::ServerSilent] {
        assert_eq!(CallError::deserialize(json!(error)).unwrap(), error);
    }
    assert_eq!(CallError::deserialize(json!("HTTP 500")).unwrap(), CallError::other("HTTP 500"));
}

#[test]
fn a_command_speaks_the_configs_language_or_else_the_locales_and_its_json_stays_english() {
    let home = tempfile::tempdir().unwrap();
    let log = [
        json!({"type": "session", "version": 4, "id": "session-a", "createdAt": 1, "cwd": "/nowhere"}),
        json!({"type": "turn/start", "seq": 0, "time": 1, "data": {"turn": 1}}),
        json!({"type": "turn/end", "seq": 1, "time": 2, "data": {"turn": 1, "reason": {"kind": "max-tokens"}}}),
    ];
    fs::write(home.path().join("log.jsonl"), log.map(|line| format!("{line}\n")).concat() + "{\"torn").unwrap();
    let run = |locale: &str, args: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dsh-watch"));
        command.env_clear().env("HOME", home.path()).env("LANG", locale).current_dir(home.path());
        let output = command.args(args).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let text = run("zh_CN.UTF-8", &["report", "log.jsonl"]);
    assert!(text.contains("回复达到") && text.contains("残缺") && !text.contains("token limit"), "{text}");
    let json = run("zh_CN.UTF-8", &["report", "log.jsonl", "--json"]);
    assert!(
        json.contains("its reply reached the token limit") && json.contains("is torn") && json.is_ascii(),
        "{json}"
    );

    assert_eq!(run("C", &["daemon", "stop"]), "No daemon runs.\n");
    let config = home.path().join(".config/dsh-watch");
    fs::create_dir_all(&config).unwrap();
    fs::write(config.join("config.toml"), "[ui]\nlanguage = \"zh\"\n").unwrap();
    assert_eq!(run("C", &["daemon", "stop"]), "没有守护进程在运行。\n");
    assert!(run("C", &["daemon", "status", "--json"]).contains("no daemon runs"));
}
