//! What a model call costs, by its own model and its own time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::money::{Currency, Money};
use super::usage::{Route, Usage};
use super::{HOUR, Millis};

const DAY: Millis = 24 * HOUR;
/// Peak hours in UTC, Monday to Friday.
const PEAK_HOURS: [std::ops::Range<i64>; 2] = [1..4, 6..10];
/// The dearest model that is built in stands in for one without a price.
pub const STAND_IN_MODEL: &str = "deepseek-v4-pro";

/// Prices of a million tokens at peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates {
    pub cache_hit: Money,
    pub cache_miss: Money,
    pub cache_write: Money,
    pub output: Money,
    /// What is left of these prices off peak, in percent.
    pub off_peak_pct: u64,
}

/// One price list in one currency.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices {
    pub currency: Currency,
    /// Says which list a figure uses.
    pub source: String,
    /// By `model` or `provider/model`, in lower case.
    pub rates: BTreeMap<String, Rates>,
    /// Days since 1970-01-01 that are off peak throughout.
    pub holidays: BTreeSet<i64>,
}

impl Prices {
    /// `None` is an unknown price. A call without a time is priced at peak.
    pub fn cost(&self, route: &Route, usage: Usage, time: Option<Millis>) -> Option<Money> {
        let named = |name: &str| self.rates.get(&name.to_lowercase());
        Some(self.charge(named(&route.to_string()).or_else(|| named(&route.model))?, usage, time))
    }

    /// What an unpriced call is taken to cost, for the unattended budget alone.
    pub fn estimate(&self, usage: Usage, time: Option<Millis>) -> Money {
        self.rates.get(STAND_IN_MODEL).map_or(Money::ZERO, |rates| self.charge(rates, usage, time))
    }

    fn charge(&self, rates: &Rates, usage: Usage, time: Option<Millis>) -> Money {
        let parts = [
            (rates.cache_hit, usage.cache_read),
            (rates.cache_miss, usage.uncached),
            (rates.cache_write, usage.cache_write),
            (rates.output, usage.output),
        ];
        let at_peak: Money = parts.into_iter().map(|(rate, tokens)| rate.scaled(tokens, 1_000_000)).sum();
        if time.is_none_or(|time| self.is_peak(time)) { at_peak } else { at_peak.scaled(rates.off_peak_pct, 100) }
    }

    fn is_peak(&self, time: Millis) -> bool {
        let (day, hour) = (time.div_euclid(DAY), time.rem_euclid(DAY) / HOUR);
        // 1970-01-01 was a Thursday.
        let is_weekday = (day + 3).rem_euclid(7) < 5;
        is_weekday && !self.holidays.contains(&day) && PEAK_HOURS.iter().any(|hours| hours.contains(&hour))
    }
}
