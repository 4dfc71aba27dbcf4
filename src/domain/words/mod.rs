//! What an operator reads, in the operator's language.
//!
//! Outside [`speaking`] all is English, which keeps it so for the model, the journal, JSON and other processes.

mod retelling;
#[cfg(test)]
mod tests;
pub mod zh;
pub mod zh_reasons;

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::LazyLock;

use super::ui::Language;

thread_local! {
    static LANGUAGE: Cell<Language> = const { Cell::new(Language::English) };
}

static CHINESE: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| zh::CATALOGUE.iter().copied().collect());

/// Runs `work` with `language` as this thread's. Keep the supervisor's calls out of it.
pub fn speaking<T>(language: Language, work: impl FnOnce() -> T) -> T {
    struct Restore(Language);
    impl Drop for Restore {
        fn drop(&mut self) {
            LANGUAGE.set(self.0);
        }
    }
    let _restore = Restore(LANGUAGE.replace(language));
    work()
}

/// The language that this thread is speaking.
pub fn language() -> Language {
    LANGUAGE.get()
}

pub fn tr(english: &'static str) -> &'static str {
    match LANGUAGE.get() {
        Language::English => english,
        Language::Chinese => CHINESE.get(english).copied().unwrap_or(english),
    }
}

/// Marks a text in a constant for the catalogue. It goes through [`tr()`] where it is shown.
pub const fn phrase(english: &'static str) -> &'static str {
    english
}

/// Translates a reason that is English already: one from the journal, from another process or from an error.
/// What is not in our own words stays as it is.
pub fn retold(english: &str) -> Cow<'_, str> {
    match LANGUAGE.get() {
        Language::English => english.into(),
        Language::Chinese => retelling::in_chinese(english).into(),
    }
}

/// Fills the placeholders in one pass, so that braces in a value stay text. A `{why}` or `{problem}` is [`retold`].
pub fn fill(template: &str, values: &[(&str, &dyn Display)]) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let found = piece
            .split_once('}')
            .and_then(|(name, rest)| values.iter().find(|(known, _)| *known == name).map(|value| (value, rest)));
        text += &match found {
            Some((("why" | "problem", reason), rest)) => format!("{}{rest}", retold(&reason.to_string())),
            Some(((_, value), rest)) => format!("{value}{rest}"),
            None => format!("{{{piece}"),
        };
    }
    text
}

/// Translates and fills a text. Each placeholder is given as `name = value`, or as `name` for that variable.
macro_rules! translate {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($english:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        // Has the compiler match names to placeholders; `concat!` rules out capture.
        let _ = format_args!(concat!($english) $(, $name = "")*);
        $crate::domain::words::fill(
            $crate::domain::words::tr($english),
            &[$((stringify!($name), &$crate::domain::words::tr!(@value $name $($value)?))),*],
        )
    }};
}
pub(crate) use translate as tr;
