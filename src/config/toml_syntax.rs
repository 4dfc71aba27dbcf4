//! Explains a line that is not valid TOML. Any part of such a line may be a secret, so only a setting's is quoted.

use toml::de::{DeTable, DeValue};

use super::error::Problem;
use super::tree::SEPARATOR_ADVICE;
use super::{layout, syntax_hints};
use crate::domain::quantity::{Ambiguous, Unit, has_digit_separator, parse_money};

pub fn problem(error: &toml::de::Error, text: &str) -> Problem {
    let invalid = |cause: &str| Problem::new(format!("is not valid TOML: {cause}"));
    let Some(number) = line_of(error, text) else { return invalid(error.message()) };
    let line = text.split('\n').nth(number - 1).unwrap_or_default().trim_end();
    if line.contains('\r') {
        return Problem::new("ends its lines with CR alone; save it with LF or CRLF").on_line(number);
    }
    let (key, value) = line.split_once('=').unwrap_or_default();
    let key = Some(key.trim()).filter(|key| layout::is_open_setting(key));
    let value = value.split('#').next().unwrap_or_default().trim();
    let problem = syntax_hints::explain(text, number, |text| line_of(&DeTable::parse(text).err()?, text))
        .unwrap_or_else(|| {
            invalid(number_advice(value, key.is_some()).as_deref().unwrap_or(error.message())).on_line(number)
        });
    Problem { key: key.filter(|_| problem.line == Some(number)).map(str::to_owned), ..problem }
}

fn line_of(error: &toml::de::Error, text: &str) -> Option<usize> {
    Some(text.bytes().take(error.span()?.start).filter(|byte| *byte == b'\n').count() + 1)
}

fn number_advice(value: &str, may_be_quoted: bool) -> Option<String> {
    let is_number = |text| parse_money(text).is_some() || Unit::ALL.iter().any(|unit| unit.parse(text).is_some());
    match Ambiguous::find(value) {
        _ if DeValue::parse(value).is_ok() => None,
        _ if !may_be_quoted => is_number(value).then(|| "write the value in quotes".to_owned()),
        Some(ambiguous) => Some(ambiguous.to_string()),
        None if is_number(value) => Some(format!("write it in quotes, \"{value}\"")),
        None => has_digit_separator(value).then(|| format!("that is no number{SEPARATOR_ADVICE}")),
    }
}
