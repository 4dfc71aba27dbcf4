//! Explains a line that is not valid TOML. Any part of such a line may be a secret, so only a setting's is quoted.

use toml::de::{DeTable, DeValue};

use super::error::Problem;
use super::tree::SEPARATOR_ADVICE;
use super::{layout, lookalikes};
use crate::domain::quantity::{Ambiguous, Unit, has_digit_separator, parse_money};

pub fn problem(error: &toml::de::Error, text: &str) -> Problem {
    let generic = format!("is not valid TOML: {}", error.message());
    let Some(stop) = error.span().map(|span| text.floor_char_boundary(span.start)) else {
        return Problem::new(generic);
    };
    let start = text[..stop].rfind('\n').map_or(0, |feed| feed + 1);
    let end = text[stop..].find('\n').map_or(text.len(), |feed| stop + feed);
    let (before, line, after) = (&text[..start], &text[start..end], &text[end..]);

    let (key, value) = line.split_once('=').unwrap_or_default();
    let key = Some(key.trim()).filter(|key| layout::is_open_setting(key));
    let value = value.split('#').next().unwrap_or_default().trim();
    let message = lookalike_advice(before, line, after)
        .or_else(|| {
            line.trim_end().contains('\r').then(|| "ends its lines with CR alone; save it with LF or CRLF".into())
        })
        .or_else(|| number_advice(value, key.is_some()).map(|advice| format!("is not valid TOML: {advice}")));
    Problem { line: Some(line_at(text, stop)), key: key.map(str::to_owned), message: message.unwrap_or(generic) }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// A string or a comment may hold any character, so lookalikes are blamed only where the line is right without them.
fn lookalike_advice(before: &str, line: &str, after: &str) -> Option<String> {
    let is_mended_as = |line: &str| {
        let text = [before, line, after].concat();
        let stop = DeTable::parse(&text).err().and_then(|error| error.span());
        stop.is_none_or(|stop| line_at(&text, stop.start) != line_at(&text, before.len()))
    };
    let advice = lookalikes::advice(line)?;
    is_mended_as(&lookalikes::straightened(line)).then_some(advice)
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
