//! Reads `config.toml`, each table by its own reader.

use super::error::Problem;
use super::guard_keys::{self, Values};
use super::layout::{check_version, misplaced, unknown};
use super::notify::NotifyTable;
use super::price_list::PriceChanges;
use super::projects::{self, Project};
use super::tree::Node;
use super::{harnesses, names, toml_tree, ui};
use crate::domain::place::Target;
use crate::domain::ui::UiSettings;

type Reader = fn(&mut ConfigFile, &Node) -> Result<(), Problem>;

/// Everything that may stand at the top level. A new table is a row here and a field of [`ConfigFile`].
const TOP_LEVEL: [(&str, Reader); 8] = [
    ("version", |_, version| check_version(version)),
    ("guards", |file, table| read_guards(table, &mut file.guards)),
    (projects::TABLE, |file, table| projects::read(table).map(|read| file.projects = read)),
    ("harnesses", |file, table| harnesses::read(table).map(|read| file.harnesses = read)),
    ("prices", |file, table| file.prices.read(table)),
    ("notify", |file, table| file.notify.read(table)),
    ("plugin", |file, table| read_plugin(table, file)),
    ("ui", |file, table| ui::read(table, &mut file.ui)),
];

#[derive(Default)]
pub struct ConfigFile {
    pub guards: Values,
    pub projects: Vec<Project>,
    pub harnesses: Vec<Target>,
    pub prices: PriceChanges,
    pub notify: NotifyTable,
    pub discovery: Option<bool>,
    pub drill: Option<bool>,
    pub ui: UiSettings,
}

impl ConfigFile {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let document = toml_tree::document(text)?;
        let entries = document.entries(names::fold)?;
        let mut file = Self::default();
        // In the order of the rows, so that a newer format is named before any key that only it knows.
        for (name, read) in TOP_LEVEL {
            if let Some(entry) = entries.iter().find(|entry| names::find(&entry.key, [name]).is_some()) {
                read(&mut file, entry)?;
            }
        }
        let known = TOP_LEVEL.map(|(name, _)| name);
        match entries.iter().find(|entry| names::find(&entry.key, known).is_none()) {
            Some(stray) => Err(unknown(stray, &known)),
            None => Ok(file),
        }
    }
}

fn read_guards(table: &Node, values: &mut Values) -> Result<(), Problem> {
    table.entries(names::fold)?.iter().try_for_each(|entry| match guard_keys::find(&entry.key) {
        Some(_) => guard_keys::read(entry, values),
        None => Err(misplaced(entry).unwrap_or_else(|| guard_keys::unknown(entry))),
    })
}

fn read_plugin(table: &Node, file: &mut ConfigFile) -> Result<(), Problem> {
    const KEYS: [&str; 2] = ["discovery", "drill"];
    table.entries(names::fold)?.iter().try_for_each(|entry| {
        let key = names::find(&entry.key, KEYS).ok_or_else(|| unknown(entry, &KEYS))?;
        *if key == "drill" { &mut file.drill } else { &mut file.discovery } = Some(entry.switch()?);
        Ok(())
    })
}
