//! The gates' keys and what each accepts. Names, types and choices come from [`Settings`] itself.

use std::sync::LazyLock;

use serde::de::value::MapDeserializer;
use serde::{Deserialize, de};
use serde_json::{Map, Value as Json, json};

use super::error::Problem;
use super::names;
use super::tree::Node;
use crate::domain::HOUR;
use crate::domain::prices::Prices;
use crate::domain::quantity::{Unit, parse_money};
use crate::guards::Settings;

const MAX_TIMEOUT_MS: u64 = 30 * 24 * HOUR as u64;
/// A single call repeats nothing, so 1 would trip on every call.
const REPEAT_COUNTS: [&str; 3] = ["loopWarnAt", "loopBlockAt", "loopPollBlockAt"];

/// Checked values by camelCase key. An amount that names its currency is text until [`convert_amounts`].
pub type Values = Map<String, Json>;

static DEFAULTS: LazyLock<Values> = LazyLock::new(|| Settings::default().values());

pub fn all() -> impl Iterator<Item = &'static str> {
    DEFAULTS.keys().map(String::as_str)
}

/// The setting's own spelling.
pub fn find(written: &str) -> Option<&'static str> {
    names::find(written, all())
}

pub fn unknown(node: &Node) -> Problem {
    node.stray(format!("is not a setting; {}", names::advice(&node.key, &all().collect::<Vec<_>>())))
}

/// Checks one setting and adds it to `values`.
pub fn read(node: &Node, values: &mut Values) -> Result<(), Problem> {
    let key = find(&node.key).ok_or_else(|| unknown(node))?;
    let value = match &DEFAULTS[key] {
        Json::Bool(_) => json!(node.switch()?),
        Json::Array(_) => json!(node.tool_names()?),
        Json::String(_) if choices(key).is_empty() => json!(node.command()?),
        Json::String(_) => json!(node.choice(choices(key))?),
        default if default.is_f64() => match node.budget()? {
            (amount, None) => json!(amount),
            (amount, Some(currency)) => json!(format!("{}{}", currency.sign(), f64::from(amount))),
        },
        _ => json!(count(key, node)?),
    };
    values.insert(key.to_owned(), value);
    Ok(())
}

pub fn convert_amounts(mut values: Values, prices: &Prices) -> Values {
    for (_, value) in values.iter_mut().filter(|(key, _)| DEFAULTS.get(*key).is_some_and(Json::is_f64)) {
        if let Some((amount, Some(currency))) = value.as_str().and_then(parse_money) {
            *value = json!(prices.exchange.convert(amount, currency, prices.currency));
        }
    }
    values
}

fn count(key: &str, node: &Node) -> Result<u64, Problem> {
    match Unit::of_setting(key) {
        Unit::Percent => node.percent(),
        unit @ Unit::Millis => {
            let expected = r#"a time like "10m" or "8h", or whole milliseconds, from 0 (no limit) to 30 days"#;
            node.whole(unit, expected, |millis| millis <= MAX_TIMEOUT_MS)
        }
        unit @ Unit::Bytes => node.whole(unit, r#"a size like "16KB", or whole bytes"#, |_| true),
        unit if key.starts_with("stuck") && key.ends_with("Max") => {
            let expected = "0 (no limit) or a whole number of at least 3, since a warning comes first";
            node.whole(unit, expected, |limit| !(1..3).contains(&limit))
        }
        unit if REPEAT_COUNTS.contains(&key) => {
            node.whole(unit, "0 (no limit) or a whole number of at least 2", |calls| calls != 1)
        }
        unit => node.whole(unit, r#"a whole number, 0 or more, like 500 or "750K""#, |_| true),
    }
}

/// Serde tells an enum's variants only to the error for a wrong one, so this asks for a wrong one.
pub fn choices(key: &str) -> &'static [&'static str] {
    let wrong = MapDeserializer::<_, Variants>::new([(key, "")].into_iter());
    Settings::deserialize(wrong).err().map_or(&[], |variants| variants.0)
}

#[derive(Debug, thiserror::Error)]
#[error("one of {0:?}")]
struct Variants(&'static [&'static str]);

impl de::Error for Variants {
    fn custom<T>(_: T) -> Self {
        Self(&[])
    }

    fn unknown_variant(_: &str, variants: &'static [&'static str]) -> Self {
        Self(variants)
    }
}

/// The words that a setting takes, if it is one of those that take a word.
pub fn choices_of(key: &str) -> Vec<String> {
    find(key).map_or(&[][..], choices).iter().map(ToString::to_string).collect()
}
