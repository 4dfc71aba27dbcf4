//! The theme and the keys that the operator chose. A fault in them never keeps the console from starting.

use std::path::Path;

use crate::app::keys::Keys;
use crate::config::{ConfigError, Patch, PatchLayout};
use crate::domain::text::one_line;
use crate::domain::ui::UiSettings;
use crate::panes::theme::{self, Theme};

const NAME_LIMIT: usize = 80;

pub(super) struct Looks {
    pub theme: Theme,
    pub keys: Keys,
    /// One safe line for each file that was passed over.
    pub problems: Vec<String>,
}

impl Looks {
    pub fn load(config_dir: Option<&Path>, ui: &UiSettings) -> Self {
        Self::load_with(config_dir, ui, |name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    fn load_with(config_dir: Option<&Path>, ui: &UiSettings, variable: impl Fn(&str) -> Option<String>) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty());
        let (theme, keys) = (theme(config_dir, &ui.theme), keys(config_dir).map_err(|error| error.summary()));
        let problems = [theme.as_ref().err(), keys.as_ref().err()].into_iter().flatten().cloned().collect();
        let theme = theme.unwrap_or_else(|_| Theme::built_in());
        Self {
            theme: if variable("NO_COLOR").is_some() { theme.without_colour() } else { theme },
            keys: keys.unwrap_or_default(),
            problems,
        }
    }
}

/// A user's file named like a built-in theme patches that one.
fn theme(config_dir: Option<&Path>, name: &str) -> Result<Theme, String> {
    let names = theme::ROLES.iter().map(ToString::to_string).collect();
    let layout =
        PatchLayout { table: "styles", noun: "a role", names, bases: theme::BUILT_IN.map(|(name, _)| name).into() };
    let file = config_dir.map_or(Ok(None), |dir| layout.read(&dir.join("themes").join(format!("{name}.toml"))));
    match (file.map_err(|error| error.summary())?, layout.base(name).and_then(Theme::named)) {
        (Some(patch), named) => patched(named, &patch).map_err(|error| error.summary()),
        (None, Some(named)) => Ok(named),
        (None, None) => {
            let (advice, name) = (layout.base_advice(name), one_line(name, NAME_LIMIT));
            Err(format!("config.toml, theme: is not built in, and there is no themes/{name}.toml; {advice}"))
        }
    }
}

/// A user's theme lies over its `base`, or else over `under`.
fn patched(under: Option<Theme>, patch: &Patch) -> Result<Theme, ConfigError> {
    let mut theme = patch.base.and_then(Theme::named).or(under).unwrap_or_else(Theme::built_in);
    for entry in &patch.entries {
        let words = entry.text().ok_or_else(|| entry.error(r#"must be words in quotes, like "red bold""#))?;
        theme.set(entry.index, words).map_err(|message| entry.error(message))?;
    }
    Ok(theme)
}

fn keys(config_dir: Option<&Path>) -> Result<Keys, ConfigError> {
    let layout = PatchLayout { table: "keys", noun: "an action", names: Keys::action_names(), bases: Vec::new() };
    let entries = config_dir.map_or(Ok(None), |dir| layout.read(&dir.join("keys.toml")))?.unwrap_or_default().entries;
    let expected = r#"must be a key in quotes or a list of them, like ["j", "ctrl-n"]"#;
    let changes = entries.iter().map(|entry| Ok((entry.index, entry.texts().ok_or_else(|| entry.error(expected))?)));
    Keys::patched(&changes.collect::<Result<Vec<_>, ConfigError>>()?)
        .map_err(|(at, message)| entries[at].error(message))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use ratatui::style::Style;

    use super::*;
    use crate::app::keys::Action;

    fn load(theme: &str, keys: &str) -> Looks {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("themes")).unwrap();
        fs::write(dir.path().join("themes/mine.toml"), theme).unwrap();
        fs::write(dir.path().join("keys.toml"), keys).unwrap();
        Looks::load_with(Some(dir.path()), &UiSettings { theme: "mine".into(), ..UiSettings::default() }, |_| None)
    }

    #[test]
    fn format_1_loads_however_it_was_saved() {
        let changes: [fn(&str) -> String; 3] =
            [str::to_owned, |text| format!("\u{feff}{}", text.replace('\n', "\r\n")), str::to_uppercase];
        for change in changes {
            let looks = load(
                &change(include_str!("../../../tests/fixtures/theme-v1.toml")),
                &change(include_str!("../../../tests/fixtures/keys-v1.toml")),
            );
            assert_eq!(looks.problems, [""; 0]);
            assert_eq!(looks.theme.danger_banner, Style::new().white().on_magenta());
            assert_eq!(looks.theme.text, Theme::named("dark").unwrap().text);
            assert_eq!(
                [Action::Stop, Action::Suspend, Action::Steer].map(|action| looks.keys.name(action)),
                ["X", "", "s"]
            );
        }
    }

    #[test]
    fn two_actions_can_swap_keys() {
        let keys = load("", "[keys]\nstop = 's'\nsteer = 'x'").keys;
        assert_eq!([Action::Stop, Action::Steer].map(|action| keys.name(action)), ["s", "x"]);
    }

    #[test]
    fn a_bad_file_is_named_and_leaves_the_defaults() {
        for (theme, keys, start) in [
            ("[styles]\ntext = 'red'\ngood = 'gren'", "", "mine.toml, line 3, good: `gren` is no colour"),
            ("[styles]\ndangr = 'red'", "", "mine.toml, line 2, dangr: is not a role; did you mean danger?"),
            ("base = 'blue'", "", "mine.toml, line 1, base: must be default, dark"),
            ("new = 1\nversion = 2", "", "mine.toml, line 2, version: format 2 is newer"),
            ("", "[keys]\nstop = 's'", "keys.toml, line 2, stop: `s` is on both stop and steer"),
            ("", "[keys]\nstop = 'hyper-x'", "keys.toml, line 2, stop: `hyper-x` is no key"),
            ("", "[keys]\nstopp = 'z'", "keys.toml, line 2, stopp: is not an action; did you mean stop?"),
            ("", "[keys]\nquit = []", "keys.toml, line 2, quit: needs a key"),
            ("", "stop = 'z'", "keys.toml, line 1, stop: is in the wrong place"),
        ] {
            let looks = load(theme, keys);
            assert!(matches!(&looks.problems[..], [line] if line.starts_with(start)), "{:?}", looks.problems);
            assert_eq!((looks.theme, looks.keys.name(Action::Stop)), (Theme::built_in(), "x".into()));
        }
        assert!(theme(None, "drak").unwrap_err().ends_with("no themes/drak.toml; did you mean dark?"));
    }

    #[test]
    fn no_color_takes_the_colours_away_unless_it_is_empty() {
        for (value, has_colour) in [("1", false), ("", true)] {
            let looks =
                Looks::load_with(None, &UiSettings::default(), |name| (name == "NO_COLOR").then(|| value.into()));
            assert_eq!(looks.theme.good.fg.is_some(), has_colour);
        }
    }
}
