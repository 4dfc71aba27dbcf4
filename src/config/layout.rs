//! What every table's reader needs to know of the whole file: its version, and where a stray key belongs.

use super::error::Problem;
use super::tree::Node;
use super::{guard_keys, names};
use crate::domain::quantity::Unit;

const VERSION: u64 = 1;

pub const CURRENCY: &str = "currency";
pub const EXCHANGE: &str = "cnyPerUsd";
pub const PRICE_KEYS: [&str; 4] = [CURRENCY, EXCHANGE, "holidays", "models"];
pub const RATE_KEYS: [&str; 5] = ["cacheHit", "cacheMiss", "output", "cacheWrite", "offPeakPct"];
pub const UI_KEYS: [&str; 5] = ["theme", "ascii", "mouse", "language", "awayAfterMs"];

pub fn check_version(node: &Node) -> Result<(), Problem> {
    match node.whole(Unit::Count, &VERSION.to_string(), |version| version > 0)? {
        ..=VERSION => Ok(()),
        newer => {
            Err(node.problem(format!("format {newer} is newer than this program reads ({VERSION}); upgrade dsh-watch")))
        }
    }
}

/// Whether this is the key of a setting whose value is never a secret.
pub fn is_open_setting(key: &str) -> bool {
    names::find(key, guard_keys::all().chain(PRICE_KEYS).chain(RATE_KEYS).chain(UI_KEYS)).is_some()
}

/// The problem with a key that its table doesn't know.
pub fn unknown(node: &Node, known: &[&str]) -> Problem {
    misplaced(node).unwrap_or_else(|| {
        let is_near = names::nearest(&node.key, known.iter().copied()).is_some();
        let advice = match names::nearest(&node.key, guard_keys::all()) {
            Some(key) if !is_near => format!("did you mean {key}, under [guards]?"),
            _ => names::advice(&node.key, known),
        };
        node.stray(format!("is not a known key or table; {advice}"))
    })
}

pub fn misplaced(node: &Node) -> Option<Problem> {
    let is_among = |keys: &[&str]| names::find(&node.key, keys.iter().copied()).is_some();
    let home = if guard_keys::find(&node.key).is_some() {
        "under [guards]"
    } else if is_among(&PRICE_KEYS) {
        "under [prices]"
    } else if is_among(&RATE_KEYS) {
        r#"under [prices.models."MODEL"]"#
    } else if is_among(&UI_KEYS) {
        "under [ui]"
    } else if is_among(&["version"]) {
        "above the first table"
    } else {
        return None;
    };
    Some(node.problem(format!("is in the wrong place; move it {home}")))
}
