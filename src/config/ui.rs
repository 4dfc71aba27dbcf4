//! The `[ui]` table.

use super::error::Problem;
use super::layout::{UI_KEYS, unknown};
use super::tree::Node;
use super::{names, notify};
use crate::domain::ui::UiSettings;
use crate::words::Language;

pub fn read(table: &Node, settings: &mut UiSettings) -> Result<(), Problem> {
    for entry in table.entries(names::fold)? {
        match names::find(&entry.key, UI_KEYS) {
            Some("theme") => settings.theme = theme(entry)?,
            Some("ascii") => settings.ascii = entry.switch()?,
            Some("mouse") => settings.mouse = entry.switch()?,
            Some("language") => settings.language = language(entry)?,
            Some("awayAfterMs") => settings.away_after_ms = notify::span(entry)?,
            _ => return Err(unknown(entry, &UI_KEYS)),
        }
    }
    Ok(())
}

fn theme(entry: &Node) -> Result<String, Problem> {
    let name = entry.text().map(|name| name.strip_suffix(".toml").unwrap_or(name));
    let name = name.filter(|name| !name.is_empty() && !name.contains(['/', '\\']));
    name.map(str::to_owned).ok_or_else(|| entry.must_be(r#"a theme's name without a folder, like "dark""#))
}

fn language(entry: &Node) -> Result<Option<Language>, Problem> {
    match entry.text().map(names::fold).as_deref() {
        Some("auto") => Ok(None),
        Some("en" | "enus" | "engb") => Ok(Some(Language::English)),
        Some("zh" | "zhcn" | "zhhans") => Ok(Some(Language::Chinese)),
        _ => Err(entry.must_be("auto, en or zh")),
    }
}
