//! Values that know their key and line, and the checks that turn them into typed ones.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::error::Problem;
use super::{lookalikes, names};
use crate::domain::money::{Currency, Money};
use crate::domain::quantity::{Ambiguous, MAX_AMOUNT, Unit, has_digit_separator, parse_money};

/// Every whole number up to here is exact as an `f64`.
const MAX_COUNT: u64 = 1_000_000_000_000_000;
const LONGEST_COMMAND: usize = 8 << 10;
pub const SEPARATOR_ADVICE: &str = "; group digits only with _, and begin a fraction with a point";

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    /// In decimal digits, with the zeros of its fraction as they were written.
    Number(Rc<str>),
    Text(Rc<str>),
    /// Unquoted text from YAML or a flag, which takes the type that its setting asks for.
    Bare(Rc<str>),
    List(Vec<Node>),
    Table(Vec<Node>),
    /// A YAML key with nothing after it.
    Empty,
    /// YAML that no setting accepts, such as a `!!js` expression.
    Opaque,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// As written. The items of a list carry the list's key.
    pub key: Rc<str>,
    pub line: usize,
    pub value: Value,
}

impl Node {
    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem { line: Some(self.line), key: Some(self.key.to_string()), message: message.into() }
    }

    /// The problem with a key that is none of ours. It may be a pasted header or URL, so only its first word is shown.
    pub fn stray(&self, message: impl Into<String>) -> Problem {
        let key = self.key.split_once([':', '=']).map_or_else(|| self.key.to_string(), |(name, _)| format!("{name}…"));
        Problem { key: Some(key), ..self.problem(message) }
    }

    pub fn must_be(&self, expected: &str) -> Problem {
        let slip = self.text().and_then(lookalikes::advice).map(|advice| format!(". It {advice}")).unwrap_or_default();
        let tagged = if matches!(self.value, Value::Opaque) { ", written as a plain value" } else { "" };
        self.problem(format!("must be {expected}{tagged}{slip}"))
    }

    fn must_be_unquoted(&self, expected: &str) -> Problem {
        let quoted = if matches!(self.value, Value::Text(_)) { ", without quotes" } else { "" };
        self.must_be(&format!("{expected}{quoted}"))
    }

    /// A table's entries in the order written. Keys that `identity` makes equal are an error.
    pub fn entries(&self, identity: fn(&str) -> String) -> Result<&[Node], Problem> {
        let Value::Table(entries) = &self.value else { return Err(self.must_be("a table of keys and values")) };
        let mut seen = BTreeMap::new();
        for entry in entries {
            if let Some(Node { key, line, .. }) = seen.insert(identity(&entry.key), entry) {
                return Err(entry.problem(format!("is already set as {key} on line {line}; keep one of the two")));
            }
        }
        Ok(entries)
    }

    pub fn items(&self, expected: &str) -> Result<&[Node], Problem> {
        if let Value::List(items) = &self.value { Ok(items) } else { Err(self.must_be(expected)) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) | Value::Bare(text) = &self.value { Some(text.trim()) } else { None }
    }

    pub fn switch(&self) -> Result<bool, Problem> {
        match &self.value {
            Value::Bool(on) => Ok(*on),
            Value::Bare(word) if names::find(word, ["true", "yes", "on"]).is_some() => Ok(true),
            Value::Bare(word) if names::find(word, ["false", "no", "off"]).is_some() => Ok(false),
            _ => Err(self.must_be_unquoted("true or false")),
        }
    }

    pub fn choice<'a>(&self, choices: &[&'a str]) -> Result<&'a str, Problem> {
        let chosen = self.text().and_then(|text| names::find(text, choices.iter().copied()));
        chosen.ok_or_else(|| self.must_be(&names::either(choices)))
    }

    fn digits(&self) -> Option<&str> {
        if let Value::Number(digits) = &self.value { Some(digits) } else { self.text() }
    }

    fn check_unambiguous(&self) -> Result<(), Problem> {
        self.digits().and_then(Ambiguous::find).map_or(Ok(()), |ambiguous| Err(self.problem(ambiguous.to_string())))
    }

    fn must_be_number(&self, expected: &str) -> Problem {
        let has_separator = self.digits().is_some_and(has_digit_separator);
        self.must_be(&format!("{expected}{}", if has_separator { SEPARATOR_ADVICE } else { "" }))
    }

    /// A whole number that `allowed` accepts; `expected` says which those are.
    pub fn whole(&self, unit: Unit, expected: &str, allowed: impl Fn(u64) -> bool) -> Result<u64, Problem> {
        self.check_unambiguous()?;
        let number = self.digits().and_then(|digits| unit.parse(digits));
        match number.filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as u64) {
            Some(count) if allowed(count) && count <= MAX_COUNT => Ok(count),
            Some(count) if allowed(count) => Err(self.must_be(&format!("at most {MAX_COUNT}"))),
            _ => Err(self.must_be_number(expected)),
        }
    }

    pub fn percent(&self) -> Result<u64, Problem> {
        self.whole(Unit::Percent, "a whole percentage from 0 to 100", |percent| percent <= 100)
    }

    /// An amount of money, with its currency where it names one.
    pub fn amount(&self) -> Result<(Money, Option<Currency>), Problem> {
        let expected = || format!(r#"an amount from 0 to {MAX_AMOUNT}, like 5 or "$5""#);
        self.digits().and_then(parse_money).ok_or_else(|| self.must_be_number(&expected()))
    }

    /// An amount that may well be in the thousands. A price may not, and often has three decimals.
    pub fn budget(&self) -> Result<(Money, Option<Currency>), Problem> {
        self.check_unambiguous()?;
        self.amount()
    }

    /// A line for a shell. An empty one is none.
    pub fn command(&self) -> Result<&str, Problem> {
        let fits = |text: &&str| text.len() <= LONGEST_COMMAND && !text.contains('\0');
        self.text()
            .filter(fits)
            .ok_or_else(|| self.must_be(r#"a command in quotes, like "cargo test", of 8 KiB at most"#))
    }

    pub fn tool_names(&self) -> Result<Vec<String>, Problem> {
        const EXPECTED: &str = r#"a list of tool names, like ["bash", "job_*"]"#;
        let names: Vec<&str> = match &self.value {
            Value::Bare(names) => names.split(',').map(str::trim).filter(|name| !name.is_empty()).collect(),
            _ => (self.items(EXPECTED)?.iter())
                .map(|item| item.text().filter(|name| !name.is_empty()).ok_or_else(|| item.must_be(EXPECTED)))
                .collect::<Result<_, _>>()?,
        };
        // In YAML and in a flag, such a character would become part of a name that then matches nothing.
        match names.iter().find_map(|name| lookalikes::advice(name)) {
            Some(advice) => Err(self.problem(advice)),
            None => Ok(names.into_iter().map(str::to_owned).collect()),
        }
    }
}
