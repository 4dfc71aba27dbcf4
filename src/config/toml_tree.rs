//! Parses TOML into a tree with line numbers.

use std::rc::Rc;

use toml::de::{DeTable, DeValue};

use super::error::Problem;
use super::toml_syntax;
use super::tree::{Node, Value};

pub fn document(text: &str) -> Result<Node, Problem> {
    let lines = Lines::of(text);
    let table = DeTable::parse(text).map_err(|error| toml_syntax::problem(&error, text))?;
    Ok(Node { key: "".into(), line: 1, value: table_value(table.get_ref(), &lines) })
}

/// One value on its own, as in a flag.
pub fn value(key: &str, text: &str) -> Option<Value> {
    Some(convert(&key.into(), DeValue::parse(text).ok()?.get_ref(), &Lines::of(text)))
}

fn table_value(table: &DeTable, lines: &Lines) -> Value {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let nodes = entries.into_iter().map(|(key, value)| {
        let (line, key) = (lines.at(key.span().start), Rc::from(&**key.get_ref()));
        Node { value: convert(&key, value.get_ref(), lines), key, line }
    });
    Value::Table(nodes.collect())
}

fn convert(key: &Rc<str>, value: &DeValue, lines: &Lines) -> Value {
    match value {
        DeValue::Boolean(on) => Value::Bool(*on),
        DeValue::String(text) => Value::Text(Rc::from(&**text)),
        DeValue::Datetime(date) => Value::Text(date.to_string().into()),
        // No range holds NaN, so a number too long to read is refused with its setting's own words.
        DeValue::Integer(digits) => {
            let whole = i128::from_str_radix(digits.as_str(), digits.radix());
            Value::Number(whole.map_or_else(|_| "nan".into(), |whole| whole.to_string().into()))
        }
        DeValue::Float(digits) => Value::Number(digits.as_str().into()),
        DeValue::Table(table) => table_value(table, lines),
        DeValue::Array(items) => {
            let nodes = items.iter().map(|item| Node {
                key: key.clone(),
                line: lines.at(item.span().start),
                value: convert(key, item.get_ref(), lines),
            });
            Value::List(nodes.collect())
        }
    }
}

/// The offsets of a text's line feeds.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|feed| *feed < offset) + 1
    }
}
