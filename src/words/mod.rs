//! What an operator reads, in the operator's language. Each text is a message in `locales/`, named by its id.
//!
//! All is English unless a language is chosen, which keeps it so for the model, the journal, JSON and the daemon's log.

mod catalogue;
mod language;

use std::cell::Cell;
use std::fmt::Display;
use std::sync::OnceLock;

pub use self::language::Language;

static OF_PROCESS: OnceLock<Language> = OnceLock::new();

thread_local! {
    static OF_SCOPE: Cell<Option<Language>> = const { Cell::new(None) };
}

/// Chooses the language of all threads outside [`speaking`]. Only the first call counts.
pub fn set_default_language(language: Language) {
    OF_PROCESS.get_or_init(|| language);
}

/// Runs `work` with `language` as this thread's.
pub fn speaking<T>(language: Language, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Language>);
    impl Drop for Restore {
        fn drop(&mut self) {
            OF_SCOPE.set(self.0);
        }
    }
    let _restore = Restore(OF_SCOPE.replace(Some(language)));
    work()
}

/// The language that this thread is speaking.
pub fn language() -> Language {
    OF_SCOPE.get().or(OF_PROCESS.get().copied()).unwrap_or_default()
}

/// The English of a value, for the journal or the model, whatever language this thread is speaking.
pub fn english(value: &impl Display) -> String {
    speaking(Language::English, || value.to_string())
}

/// The text of a message that has no variables.
pub fn tr(id: &'static str) -> &'static str {
    catalogue::message(language(), id).map_or(id, |message| message.plain())
}

/// Marks an id in a constant, so that the tests find it. It goes through [`tr()`] where it is shown.
pub const fn phrase(id: &'static str) -> &'static str {
    id
}

/// The function behind [`tr!`].
pub fn fill(id: &'static str, values: &[(&str, &dyn Display)]) -> String {
    catalogue::message(language(), id).map_or_else(|| id.into(), |message| message.filled(values))
}

/// The text of a message. Each variable is given as `name = value`, or as `name` for the local of that name.
macro_rules! translate {
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
    ($id:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        $crate::words::fill($id, &[$((stringify!($name), &$crate::words::tr!(@value $name $($value)?))),*])
    };
}
pub(crate) use translate as tr;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_text_and_gets_no_isolation_marks() {
        let text = |name: &str| tr!("run-package-name-purpose", name, purpose = "{ $name } {");
        for name in ["{ $purpose }", "007", "+1", "1.50", "12345678901234567890", "4000000000"] {
            assert_eq!(text(name), format!("Run the package {name}: {{ $name }} {{"));
            assert_eq!(speaking(Language::Chinese, || text(name)), format!("运行包 {name}：{{ $name }} {{"));
        }
    }

    #[test]
    fn a_count_picks_its_plural() {
        assert_eq!([0, 1, 2].map(|count| tr!("n-steps", count)), ["0 steps", "1 step", "2 steps"]);
    }

    #[test]
    fn a_scope_restores_the_language() {
        let steps = || tr!("n-steps", count = 2);
        speaking(Language::Chinese, || {
            assert_eq!(speaking(Language::English, steps), "2 steps");
            assert_eq!(steps(), "2 步");
        });
        assert!(std::panic::catch_unwind(|| speaking(Language::Chinese, || panic!("on purpose"))).is_err());
        assert_eq!(steps(), "2 steps");
    }
}
