//! Styles by role. Nothing is told by colour alone.

use ratatui::style::{Color, Modifier, Style};

pub const BUILT_IN: [(&str, &str); 4] = [
    ("default", include_str!("../../themes/default.toml")),
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    ("high-contrast", include_str!("../../themes/high-contrast.toml")),
];

macro_rules! roles {
    ($($role:ident),*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Theme {
            $(pub $role: Style,)*
        }

        pub const ROLES: &[&str] = &[$(stringify!($role)),*];

        impl Theme {
            /// In the order of [`ROLES`].
            fn styles_mut(&mut self) -> [&mut Style; ROLES.len()] {
                [$(&mut self.$role),*]
            }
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

impl Theme {
    pub fn built_in() -> Self {
        Self::named("default").unwrap_or_default()
    }

    /// One of the built-in themes, by its exact name.
    pub fn named(name: &str) -> Option<Self> {
        let file: toml::Table = BUILT_IN.iter().find(|(known, _)| *known == name)?.1.parse().ok()?;
        let mut theme = Self::default();
        for (index, role) in ROLES.iter().enumerate() {
            theme.set(index, file.get("styles")?.get(role)?.as_str()?).ok()?;
        }
        Some(theme)
    }

    /// Gives the role at `index` of [`ROLES`] the style that `words` describe.
    pub fn set(&mut self, index: usize, words: &str) -> Result<(), String> {
        let style = style(words)?;
        *self.styles_mut()[index] = style;
        Ok(())
    }

    /// For `NO_COLOR`. What stood out by its background is reversed instead.
    pub fn without_colour(mut self) -> Self {
        for style in self.styles_mut() {
            *style = Style::new().add_modifier(style.add_modifier);
        }
        for style in [&mut self.selected, &mut self.caution_banner, &mut self.danger_banner, &mut self.found] {
            *style = style.add_modifier(Modifier::REVERSED);
        }
        // A match has to show within the selected row too.
        self.found = self.found.add_modifier(Modifier::UNDERLINED | Modifier::BOLD);
        self.muted = self.muted.add_modifier(Modifier::DIM);
        self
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

fn style(text: &str) -> Result<Style, String> {
    let color = |word: &str| {
        let advice = "use a name such as red, 0 to 255, #rrggbb, or bold, dim, italic, underlined or reversed";
        word.parse::<Color>().map_err(|_| format!("`{word}` is no colour; {advice}"))
    };
    let (mut style, mut words) = (Style::new(), text.split_whitespace());
    while let Some(word) = words.next() {
        style = match Modifier::from_name(&word.to_uppercase()) {
            Some(modifier) => style.add_modifier(modifier),
            None if word.eq_ignore_ascii_case("on") => {
                style.bg(color(words.next().ok_or("needs a colour after `on`")?)?)
            }
            None if style.fg.is_some() && color(word).is_ok() => {
                return Err("has two colours; put `on` before the background".into());
            }
            None => style.fg(color(word)?),
        };
    }
    Ok(style)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn luminance(color: Option<Color>) -> f64 {
        let Some(Color::Rgb(red, green, blue)) = color else { panic!("{color:?} depends on the terminal") };
        let linear = |part: u8| match f64::from(part) / 255.0 {
            low @ ..=0.04045 => low / 12.92,
            high => ((high + 0.055) / 1.055).powf(2.4),
        };
        0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue)
    }

    #[test]
    fn the_built_in_theme_parses() {
        assert_eq!(Theme::built_in().danger_banner, Style::new().white().on_red().bold());
    }

    #[test]
    fn every_role_has_the_contrast_that_wcag_asks() {
        for (name, least) in [("dark", 4.5), ("light", 4.5), ("high-contrast", 7.0)] {
            let mut theme = Theme::named(name).unwrap();
            let text = theme.text;
            for (role, style) in ROLES.iter().zip(theme.styles_mut()) {
                let style = text.patch(*style);
                let ratio = (luminance(style.fg) + 0.05) / (luminance(style.bg) + 0.05);
                assert!(ratio.max(1.0 / ratio) >= least, "{name}, {role}: {ratio}");
            }
        }
    }

    #[test]
    fn without_colour_what_matters_still_stands_out() {
        for (name, _) in BUILT_IN {
            let mut theme = Theme::named(name).unwrap().without_colour();
            assert!(theme.styles_mut().iter().all(|style| style.fg.or(style.bg).is_none()));
            for style in [theme.selected, theme.found, theme.caution_banner, theme.danger_banner] {
                assert!(style.add_modifier.contains(Modifier::REVERSED), "{name}");
            }
            assert_ne!(theme.found, theme.selected);
            assert_eq!(theme.title, Style::new().bold());
        }
    }
}
