//! Changes one setting in `config.toml` and leaves the rest as the person wrote it.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use toml_edit::{Document, DocumentMut, Item, TableLike, Value};

use super::config_file::ConfigFile;
use super::error::{ConfigError, Problem};
use super::guard_keys::{self, Values};
use super::sources::{self, Sources};
use super::{flags, names};
use crate::store;

const GUARDS: &str = "guards";

impl Sources {
    /// Sets a key of `[guards]` from text as `--set` takes it, or with `None` removes it.
    pub fn save(&self, key: &str, value: Option<&str>) -> Result<(), ConfigError> {
        let Some(path) = &self.config_file else {
            return Err(Problem::new("is not in use here, so nothing is saved").in_file(Path::new("config.toml")));
        };
        save(path, key.trim(), value).map_err(|problem| problem.in_file(path))
    }
}

fn save(path: &Path, key: &str, value: Option<&str>) -> Result<(), Problem> {
    // The fault is in what was typed, not on a line of the file.
    let (key, value) = checked(key, value).map_err(|problem| Problem { line: None, ..problem })?;
    let whole = sources::read_text(path)?.unwrap_or_default();
    let old = whole.trim_start_matches('\u{feff}');
    check_file(old)?;
    let new = edited(old, key, value).ok_or_else(|| Problem::new("can't be changed from here; edit it by hand"))?;
    if new == old {
        return Ok(());
    }
    check_file(&new)?;
    let bom = &whole[..whole.len() - old.len()];
    if fs::metadata(path).is_ok_and(|file| file.permissions().readonly()) {
        return Err(Problem::new("can't be saved: it is read-only"));
    }
    store::rewrite(path, &format!("{bom}{new}")).map_err(|error| Problem::new(format!("can't be saved: {error}")))
}

fn checked(key: &str, text: Option<&str>) -> Result<(&'static str, Option<Value>), Problem> {
    let node = flags::node(key, text.unwrap_or_default())?;
    let key = guard_keys::find(key).ok_or_else(|| guard_keys::unknown(&node))?;
    let mut values = Values::new();
    if text.is_some() {
        guard_keys::read(&node, &mut values)?;
    }
    Ok((key, values.get(key).map(toml_value)))
}

fn toml_value(value: &Json) -> Value {
    match value {
        Json::Bool(on) => (*on).into(),
        Json::Array(items) => items.iter().map(toml_value).collect(),
        Json::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        _ => value.as_str().unwrap_or_default().into(),
    }
}

fn check_file(text: &str) -> Result<(), Problem> {
    let prices = ConfigFile::parse(text)?.prices;
    prices.apply(prices.currency.unwrap_or_default()).map(drop)
}

/// Where it can, this splices the text: printing a document anew drops a removed key's comments.
fn edited(text: &str, key: &str, value: Option<Value>) -> Option<String> {
    let line_end =
        if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let document = Document::parse(text).ok()?;
    let Some((table_name, table)) = spelled(document.as_table(), GUARDS) else {
        let Some(value) = value else { return Some(text.to_owned()) };
        let gap = line_end.repeat(if text.is_empty() { 0 } else { 1 + usize::from(!text.ends_with('\n')) });
        return Some(format!("{text}{gap}[{GUARDS}]{line_end}{key} = {value}{line_end}"));
    };
    let reprint = |change: &dyn Fn(&mut dyn TableLike)| {
        let mut document: DocumentMut = text.parse().ok()?;
        change(document.get_mut(table_name)?.as_table_like_mut()?);
        Some(document.to_string().replace("\r\n", "\n").replace('\n', line_end))
    };
    match (spelled(table.as_table_like()?, key), value) {
        (None, None) => Some(text.to_owned()),
        (None, Some(value)) => reprint(&|table| drop(table.insert(key, Item::Value(value.clone())))),
        (Some((_, old)), Some(value)) => {
            let span = old.span()?;
            Some(format!("{}{value}{}", text.get(..span.start)?, text.get(span.end..)?))
        }
        (Some((name, _)), None) if table.is_inline_table() => reprint(&|table| drop(table.remove(name))),
        (Some((_, old)), None) => {
            let span = old.span()?;
            let line_start = text.get(..span.start)?.rfind('\n').map_or(0, |feed| feed + 1);
            let rest = text.get(span.end..)?.trim_start_matches([' ', '\t', '\r']);
            Some(format!("{}{}", &text[..line_start], rest.strip_prefix('\n').unwrap_or(rest)))
        }
    }
}

fn spelled<'a>(table: &'a dyn TableLike, name: &str) -> Option<(&'a str, &'a Item)> {
    table.iter().find(|(written, _)| names::find(written, [name]).is_some())
}
