//! The Fluent files, compiled in.
//!
//! A message is parsed alone when it is first used, since a process needs few of them and its start and memory count.
//! So a message can't refer to another one, or to a term.

use std::fmt::Display;
use std::sync::{LazyLock, OnceLock};

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource, FluentValue};
use fluent_syntax::ast::{Entry, Pattern};
use fluent_syntax::parser::parse_runtime;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::Language;

macro_rules! sources {
    ($code:literal) => {
        sources!($code: "console" "keys" "runs" "gates" "settings" "link" "daemon" "wakeups" "report" "commands" "drill" "changes" "tasks")
    };
    ($code:literal: $($file:literal)*) => {
        concat!($("\n", include_str!(concat!("../../locales/", $code, "/", $file, ".ftl"))),*)
    };
}

/// In the order of [`Language::ALL`].
static CATALOGUES: [LazyLock<Catalogue>; 2] =
    [LazyLock::new(|| Catalogue::new("en", sources!("en"))), LazyLock::new(|| Catalogue::new("zh", sources!("zh")))];

struct Catalogue {
    source: &'static str,
    /// The bundle holds no messages, only the language's rules for plurals.
    bundle: FluentBundle<FluentResource>,
    parsed: Mutex<HashMap<&'static str, Option<&'static Message>>>,
}

pub(super) struct Message {
    catalogue: &'static Catalogue,
    pattern: Pattern<&'static str>,
    plain: OnceLock<String>,
}

pub(super) fn message(language: Language, id: &'static str) -> Option<&'static Message> {
    let catalogue = &*CATALOGUES[language as usize];
    *catalogue.parsed.lock().entry(id).or_insert_with(|| Some(Box::leak(Box::new(catalogue.parse(id)?))))
}

impl Catalogue {
    fn new(code: &str, source: &'static str) -> Self {
        let mut bundle = FluentBundle::new_concurrent(Vec::from_iter(code.parse()));
        // A terminal shows the marks that Fluent would put around each value.
        bundle.set_use_isolating(false);
        Self { source, bundle, parsed: Mutex::default() }
    }

    fn parse(&'static self, id: &str) -> Option<Message> {
        let rest = &self.source[memchr::memmem::find(self.source.as_bytes(), format!("\n{id} =").as_bytes())? + 1..];
        // Every further line of a message is indented or empty.
        let end = rest.match_indices('\n').find(|(at, _)| !rest[at + 1..].starts_with([' ', '\r', '\n']));
        let entry = parse_runtime(end.map_or(rest, |(at, _)| &rest[..=at])).ok()?.body.pop();
        let Some(Entry::Message(message)) = entry else { return None };
        Some(Message { catalogue: self, pattern: message.value?, plain: OnceLock::new() })
    }
}

impl Message {
    pub fn plain(&self) -> &str {
        self.plain.get_or_init(|| self.filled(&[]))
    }

    pub fn filled(&self, values: &[(&str, &dyn Display)]) -> String {
        let values = FluentArgs::from_iter(values.iter().map(|(name, value)| (*name, as_value(value.to_string()))));
        self.catalogue.bundle.format_pattern(&self.pattern, Some(&values), &mut Vec::new()).into_owned()
    }
}

/// Only a number can pick a plural. A text becomes one only if that number is written the same, so `007` stays.
fn as_value(text: String) -> FluentValue<'static> {
    text.parse::<u32>().ok().filter(|number| number.to_string() == text).map_or_else(|| text.into(), Into::into)
}
