//! The languages that there are Fluent files for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Language {
    #[default]
    English,
    Chinese,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::English, Self::Chinese];

    /// `variable` reads the environment.
    pub fn of_locale(variable: impl Fn(&str) -> Option<String>) -> Self {
        let mut given = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().filter_map(variable);
        let locale = given.find(|value| !value.is_empty()).unwrap_or_default();
        let is_chinese = locale.split(['_', '-', '.', '@']).next().is_some_and(|code| code.eq_ignore_ascii_case("zh"));
        if is_chinese { Self::Chinese } else { Self::English }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_variable_that_is_set_picks_the_language() {
        for (set, language) in [
            ([("LANG", "zh_CN.UTF-8"), ("LC_ALL", "")], Language::Chinese),
            ([("LANG", "zh_CN.UTF-8"), ("LC_ALL", "C")], Language::English),
            ([("LC_MESSAGES", "zh"), ("LANG", "en_GB")], Language::Chinese),
            ([("LANG", "de_DE"), ("LANGUAGE", "")], Language::English),
        ] {
            let variable = |name: &str| set.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
            assert_eq!(Language::of_locale(variable), language, "{set:?}");
        }
    }
}
