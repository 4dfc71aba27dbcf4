//! Styles by role. Nothing is told by colour alone.

use ratatui::style::{Color, Modifier, Style};
use serde::{Deserialize, Deserializer, de};

macro_rules! roles {
    ($($role:ident),*) => {
        #[derive(Clone, Debug, Default, Deserialize)]
        pub struct Theme {
            $(#[serde(deserialize_with = "style")] pub $role: Style,)*
        }
    };
}

roles!(
    text,
    muted,
    title,
    person,
    agent,
    tool,
    good,
    warning,
    danger,
    key,
    code,
    added,
    removed,
    found,
    selected,
    caution_banner,
    danger_banner
);

#[derive(Deserialize)]
struct ThemeFile {
    styles: Theme,
}

impl Theme {
    pub fn built_in() -> Self {
        toml::from_str::<ThemeFile>(include_str!("../../themes/default.toml"))
            .map(|file| file.styles)
            .unwrap_or_default()
    }

    /// Calm, then a warning from 80%, then danger from 100%.
    pub fn by_share(&self, pct: u64) -> Style {
        match pct {
            0..80 => self.text,
            80..100 => self.warning,
            _ => self.danger,
        }
    }
}

fn style<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Style, D::Error> {
    let text = String::deserialize(deserializer)?;
    let color = |word: &str| word.parse::<Color>().map_err(|_| de::Error::custom(format!("`{word}` is no colour")));
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word == "on" => style.bg(color(words.next().unwrap_or_default())?),
            None => style.fg(color(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_theme_parses() {
        assert_eq!(Theme::built_in().danger_banner, Style::new().white().on_red().bold());
    }
}
