//! Makes one change in `config.toml` and leaves the rest as the person wrote it.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use toml_edit::{Document, DocumentMut, Item, Key, TableLike, Value};

use super::config_file::ConfigFile;
use super::error::{ConfigError, Problem};
use super::guard_keys::{self, Values};
use super::sources::Sources;
use super::{flags, names, projects, texts};
use crate::domain::notify::Ntfy;
use crate::domain::setting::Change;
use crate::store;

const GUARDS: &str = "guards";
const NTFY: [&str; 2] = ["notify", "ntfy"];

impl Sources {
    /// A value is text as `--set` takes it.
    pub fn save(&self, change: &Change) -> Result<(), ConfigError> {
        let Some((config, secrets)) = self.config_file.clone().zip(self.secrets_file()) else {
            return Err(Problem::new("is not in use here, so nothing is saved").in_file(Path::new("config.toml")));
        };
        let paths = match change {
            Change::Ntfy(_) => vec![secrets],
            Change::NoNtfy if has_entry(&config, &NTFY) => vec![config, secrets],
            Change::NoNtfy => vec![secrets],
            Change::Detail(_) if has_entry(&secrets, &["notify", "detail"]) => vec![secrets],
            Change::Text(_) if has_entry(&secrets, &["notify", "ntfy", "text"]) => vec![secrets],
            _ => vec![config],
        };
        paths.iter().try_for_each(|path| save(path, change).map_err(|problem| problem.in_file(path)))
    }

    /// Whether `setup` was told of an ntfy server, or that there is none.
    pub fn has_ntfy_choice(&self) -> bool {
        self.secrets_file().is_some_and(|secrets| has_entry(&secrets, &NTFY))
    }
}

fn has_entry(file: &Path, keys: &[&str]) -> bool {
    let text = texts::read_text(file).ok().flatten().unwrap_or_default();
    Document::parse(texts::without_bom(&text)).is_ok_and(|document| {
        keys.iter().try_fold(document.as_item(), |item, key| Some(spelled(item.as_table_like()?, key)?.1)).is_some()
    })
}

fn save(path: &Path, change: &Change) -> Result<(), Problem> {
    let (table, values) = match change {
        Change::Guard { project, key, value } => {
            // The fault is in what was typed, not on a line of the file.
            let checked = checked(key.trim(), value.as_deref()).map_err(|problem| Problem { line: None, ..problem })?;
            let table = project.as_ref().map_or(vec![GUARDS.into()], |name| vec![projects::TABLE.into(), name.clone()]);
            (table, vec![checked])
        }
        Change::Free(route) => {
            let rates = ["cacheHit", "cacheMiss", "cacheWrite", "output"].map(|rate| (rate, Some(0.into())));
            (vec!["prices".into(), "models".into(), route.to_string()], rates.into())
        }
        Change::Detail(detail) => (vec!["notify".into()], vec![("detail", Some(detail.name().into()))]),
        Change::Ntfy(Ntfy { topic, token, replies, .. }) => {
            let values = [
                ("url", Some(topic.url())),
                ("replies", replies.as_ref().map(|topic| topic.url())),
                ("token", token.as_ref().map(|token| token.0.clone())),
            ];
            (NTFY.map(String::from).into(), values.map(|(key, value)| (key, value.map(Value::from))).into())
        }
        Change::Text(acts) => (NTFY.map(String::from).into(), vec![("text", Some((*acts).into()))]),
        // Giving `url` a value first makes the table, where there is none.
        Change::NoNtfy => {
            let values = [("url", Some("".into())), ("url", None), ("replies", None), ("token", None), ("text", None)];
            (NTFY.map(String::from).into(), values.into())
        }
    };
    let whole = texts::read_text(path)?.unwrap_or_default();
    let old = texts::without_bom(&whole);
    check_file(old)?;
    let new = values.into_iter().try_fold(old.to_owned(), |text, (key, value)| edited(&text, &table, key, value));
    let new = new.ok_or_else(|| Problem::new("can't be changed from here; edit it by hand"))?;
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
    let as_typed =
        node.text().filter(|text| values.get(key).is_some_and(Json::is_number) && text.ends_with(char::is_alphabetic));
    Ok((key, as_typed.map(Value::from).or(values.get(key).map(toml_value))))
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
fn edited(text: &str, path: &[String], key: &str, value: Option<Value>) -> Option<String> {
    let line_end =
        if text.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let document = Document::parse(text).ok()?;
    let Some((spelled_path, table)) = find_table(document.as_item(), path) else {
        let Some(value) = value else { return Some(text.to_owned()) };
        let gap = line_end.repeat(if text.is_empty() { 0 } else { 1 + usize::from(!text.ends_with('\n')) });
        let header = path.iter().map(|name| Key::new(name).to_string()).collect::<Vec<_>>().join(".");
        return Some(format!("{text}{gap}[{header}]{line_end}{key} = {value}{line_end}"));
    };
    let reprint = |change: &dyn Fn(&mut dyn TableLike)| {
        let mut document: DocumentMut = text.parse().ok()?;
        change(
            spelled_path
                .iter()
                .try_fold(document.as_item_mut(), |item, name| item.get_mut(name))?
                .as_table_like_mut()?,
        );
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

/// The table at `path`, and how the file spells the way to it. The last name of a longer path is the user's own.
fn find_table<'a>(document: &'a Item, path: &[String]) -> Option<(Vec<&'a str>, &'a Item)> {
    let (mut way, mut item) = (Vec::new(), document);
    for (depth, name) in path.iter().enumerate() {
        let table = item.as_table_like()?;
        let named = |is_same: fn(&str, &str) -> bool| table.iter().find(|(written, _)| is_same(written, name));
        let (written, inner) = match depth > 0 && depth + 1 == path.len() {
            true => named(|a, b| a == b).or_else(|| named(str::eq_ignore_ascii_case))?,
            false => spelled(table, name)?,
        };
        way.push(written);
        item = inner;
    }
    Some((way, item))
}

fn spelled<'a>(table: &'a dyn TableLike, name: &str) -> Option<(&'a str, &'a Item)> {
    table.iter().find(|(written, _)| names::find(written, [name]).is_some())
}
