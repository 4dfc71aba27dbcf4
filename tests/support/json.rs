//! Parses what the harness writes. Kept apart from the product's parser, so that one can check the other.

use serde_json::Value;

/// The harness cuts text inside surrogate pairs, which `serde_json` refuses; a lone half becomes U+FFFD.
pub fn parse(text: &str) -> Value {
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
        .unwrap_or_else(|error| panic!("not JSON ({error}): {text:.300}"))
}

fn without_lone_surrogates(text: &str) -> String {
    let mut mended = text.to_owned();
    let mut at = 0;
    while let Some(offset) = text.get(at..).and_then(|rest| rest.find('\\')) {
        at += offset;
        at += match (escaped_unit(text, at), escaped_unit(text, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}
