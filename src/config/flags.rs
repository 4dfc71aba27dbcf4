//! `--set KEY=VALUE`.

use super::error::{ConfigError, Problem};
use super::guard_keys::{self, Values};
use super::layout::CURRENCY;
use super::tree::{Node, Value};
use super::{lookalikes, names, price_list, toml_tree};
use crate::domain::money::Currency;

/// Every key that a flag can set.
pub fn keys() -> impl Iterator<Item = &'static str> {
    guard_keys::all().chain([CURRENCY])
}

#[derive(Default)]
pub struct Flags {
    pub guards: Values,
    pub currency: Option<Currency>,
}

impl Flags {
    /// Of two flags for one key the later wins, so that a shell alias can be overridden.
    pub fn parse(written: &[String]) -> Result<Self, ConfigError> {
        let mut flags = Self::default();
        for flag in written {
            flags.read(flag).map_err(|problem| problem.in_flag(flag))?;
        }
        Ok(flags)
    }

    fn read(&mut self, flag: &str) -> Result<(), Problem> {
        let (key, text) = flag.split_once('=').ok_or_else(|| Problem::new("write KEY=VALUE, like preset=wild"))?;
        let key = key.trim();
        let node = node(key, text)?;
        match names::find(key, keys()) {
            Some(CURRENCY) => self.currency = Some(price_list::currency(&node)?),
            Some(_) => guard_keys::read(&node, &mut self.guards)?,
            None => {
                // `guards.preset` is a fair guess at how to name `preset`.
                let bare = key.rsplit('.').next().unwrap_or(key);
                let advice = names::advice(bare, &keys().collect::<Vec<_>>());
                return Err(node.problem(format!("is not a setting; {advice}")));
            }
        }
        Ok(())
    }
}

/// A value as it is typed, without a file around it.
pub fn node(key: &str, text: &str) -> Result<Node, Problem> {
    let text = text.trim();
    let value = if text.starts_with(['[', '"', '\'']) {
        let advice = r#"is not valid TOML; write a list as a,b or as '["a", "b"]'"#;
        toml_tree::value(key, text).ok_or_else(|| Problem::new(lookalikes::advice(text).unwrap_or(advice.into())))?
    } else {
        Value::Bare(text.into())
    };
    Ok(Node { key: key.into(), line: 1, value })
}
