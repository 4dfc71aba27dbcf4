//! Tasks, the terminal and signals. It feeds the engines and carries out what they ask.

pub mod allocator;
pub mod connect;
pub mod console;
pub mod errand;
pub mod guard;
pub mod judge;
mod notifier;
mod pulse;
pub mod rules;
pub mod supervisor;

use serde_json::Value;

use crate::domain::text::safe;

/// An object of our JSON output as one line, with its format's version. Its texts are inert even when printed raw.
pub fn json_line(object: &impl serde::Serialize) -> String {
    let mut value = serde_json::to_value(object).unwrap_or_default();
    value["version"] = 1.into();
    make_safe(&mut value);
    format!("{value}\n")
}

fn make_safe(value: &mut Value) {
    match value {
        Value::String(text) => *text = safe(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(make_safe),
        Value::Object(fields) => fields.values_mut().for_each(make_safe),
        _ => {}
    }
}
