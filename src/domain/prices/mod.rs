//! What a model call costs, by its own route and its own time.

pub mod listed;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::money::{Cost, Currency, Exchange, Money};
use super::quantity::{Ambiguous, parse_money};
use super::usage::{Route, Usage};
use super::{DAY, HOUR, Millis};
use crate::words::tr;

/// Peak hours in UTC, Monday to Friday.
const PEAK_HOURS: [std::ops::Range<i64>; 2] = [1..4, 6..10];
/// DeepSeek's dearest model stands in for one without a price.
pub const STAND_IN_MODEL: &str = "deepseek-v4-pro";

/// Prices of a million tokens at peak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates {
    pub cache_hit: Money,
    pub cache_miss: Money,
    pub cache_write: Money,
    pub output: Money,
    /// What is left of these prices off peak, in percent.
    pub off_peak_pct: u64,
}

impl Rates {
    fn is_zero(&self) -> bool {
        [self.cache_hit, self.cache_miss, self.cache_write, self.output] == [Money::ZERO; 4]
    }

    fn charge(&self, usage: Usage) -> Money {
        let parts = [
            (self.cache_hit, usage.cache_read),
            (self.cache_miss, usage.uncached),
            (self.cache_write, usage.cache_write),
            (self.output, usage.output),
        ];
        parts.into_iter().map(|(rate, tokens)| rate.scaled(tokens, 1_000_000)).sum()
    }
}

/// Where a route's price comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// DeepSeek's list, or the user's config.
    Own,
    /// The user has priced it at 0.
    Free,
    /// The harness's list names this provider and model.
    Listed,
    /// That list names the model's maker, but not this route.
    Maker,
    /// That list has the route or its maker, but no price for a cache read. Those reads are an estimate.
    NoReadPrice,
    /// That list has 0 for it, as it does for a subscription and for a router that picks the model.
    Subscription,
    Unknown,
}

impl Basis {
    pub fn is_estimate(self) -> bool {
        matches!(self, Self::Subscription | Self::Unknown)
    }
}

/// The prices in force, in one currency.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices {
    pub currency: Currency,
    /// Says which list `rates` is.
    pub source: String,
    /// DeepSeek's and the user's, by `model` or `provider/model`, in lower case.
    pub rates: BTreeMap<String, Rates>,
    /// The names in `rates` that the user has said nothing of. A reseller's listed price wins over these.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub built_in: BTreeSet<String>,
    /// Days since 1970-01-01 that are off peak throughout.
    pub holidays: BTreeSet<i64>,
    #[serde(default, skip_serializing_if = "Exchange::is_default")]
    pub exchange: Exchange,
    /// Those of [`STAND_IN_MODEL`], whatever the user says of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<Rates>,
}

impl Prices {
    pub fn basis(&self, route: &Route) -> Basis {
        self.find(route, 0).0
    }

    /// A call without a time is priced at peak.
    pub fn cost(&self, route: &Route, usage: Usage, time: Option<Millis>) -> (Basis, Cost) {
        let (basis, rates) = self.find(route, usage.context());
        let at_peak = rates.charge(usage);
        let cost = match time {
            _ if basis.is_estimate() => Cost { estimate: at_peak, unpriced: 1, ..Cost::default() },
            _ if basis == Basis::NoReadPrice && usage.cache_read > 0 => {
                let known = rates.charge(Usage { cache_read: 0, ..usage });
                Cost { known, estimate: at_peak.minus(known), unpriced: 1, ..Cost::default() }
            }
            Some(time) if !self.is_peak(time) => Cost::known(at_peak.scaled(rates.off_peak_pct, 100)),
            _ => Cost::known(at_peak),
        };
        (basis, cost)
    }

    /// What it costs to send a context that no cache holds. A provider that bills writes bills it as one.
    pub fn resend(&self, route: &Route, context: u64, now: Millis) -> Cost {
        let (missed, written) =
            (Usage { uncached: context, ..Usage::default() }, Usage { cache_write: context, ..Usage::default() });
        let [missed, written] = [missed, written].map(|usage| self.cost(route, usage, Some(now)).1);
        if written.total() > missed.total() { written } else { missed }
    }

    /// An amount above 0 as a person has typed it, in our currency.
    pub fn amount(&self, text: &str) -> Option<Money> {
        let (amount, currency) =
            parse_money(text).filter(|(amount, _)| !amount.is_zero() && Ambiguous::find(text).is_none())?;
        Some(self.exchange.convert(amount, currency.unwrap_or(self.currency), self.currency))
    }

    /// Names the lists by which these routes are priced.
    pub fn sources<'a>(&self, routes: impl IntoIterator<Item = &'a Route>) -> String {
        let is_listed = |route| matches!(self.basis(route), Basis::Listed | Basis::Maker | Basis::NoReadPrice);
        let (listed, others): (Vec<_>, Vec<_>) = routes.into_iter().partition(|route| is_listed(route));
        let name = |(source, date): (&str, &str)| tr!("source-list-of-date", source, date);
        // Our own list's name is English, as it may come from another process.
        let own = || self.source.split_once(" list of ").map_or_else(|| self.source.clone(), name);
        match (listed.is_empty(), others.is_empty()) {
            (true, _) => own(),
            (false, true) => name(listed::origin()),
            (false, false) => format!("{}, {}", own(), name(listed::origin())),
        }
    }

    /// The harness's rates for a route, in our currency.
    pub fn listed(&self, route: &Route, context: u64) -> Option<(Basis, Rates)> {
        let (provider, model) = (route.provider.to_lowercase(), route.model.to_lowercase());
        let of_route = listed::of_route(&provider, &model).map(|row| (Basis::Listed, row));
        let (mut basis, row) = of_route.or_else(|| Some((Basis::Maker, listed::of_maker(&model)?)))?;
        let mut rates = row.rates(context);
        if rates.cache_hit.is_zero() && !rates.cache_miss.is_zero() {
            // The list has 0 where it doesn't know. A read costs at least what the maker asks, and at most a miss.
            let of_maker = listed::of_maker(&model).map(|row| row.rates(context).cache_hit);
            rates.cache_hit = of_maker.filter(|rate| !rate.is_zero()).unwrap_or(rates.cache_miss).min(rates.cache_miss);
            basis = Basis::NoReadPrice;
        }
        for rate in [&mut rates.cache_hit, &mut rates.cache_miss, &mut rates.cache_write, &mut rates.output] {
            *rate = self.exchange.convert(*rate, Currency::Usd, self.currency);
        }
        let is_named_free = model.ends_with(":free") || model.ends_with("-free");
        Some((if rates.is_zero() && !is_named_free { Basis::Subscription } else { basis }, rates))
    }

    /// The rates that the harness's list has for this very route, unless that is DeepSeek's own, which we know better.
    pub fn of_reseller(&self, route: &Route, context: u64) -> Option<(Basis, Rates)> {
        let provider = route.provider.to_lowercase();
        if provider.starts_with("deepseek") || listed::of_route(&provider, &route.model.to_lowercase()).is_none() {
            return None;
        }
        self.listed(route, context).filter(|(basis, _)| !basis.is_estimate())
    }

    fn find(&self, route: &Route, context: u64) -> (Basis, Rates) {
        let named = |name: &str| self.rates.get(&name.to_lowercase());
        let of_route = || self.rates.keys().any(|name| name.contains('/')).then(|| named(&route.to_string()))?;
        let own = |rates: &Rates| (if rates.is_zero() { Basis::Free } else { Basis::Own }, *rates);
        if let Some(rates) = of_route() {
            return own(rates);
        }
        if let Some(rates) = named(&route.model) {
            let resold = self.of_reseller(route, context);
            return resold.filter(|_| self.built_in.contains(&route.model.to_lowercase())).unwrap_or(own(rates));
        }
        match self.listed(route, context).unwrap_or((Basis::Unknown, Rates::default())) {
            (basis, _) if basis.is_estimate() => {
                (basis, self.stand_in.or_else(|| named(STAND_IN_MODEL).copied()).unwrap_or_default())
            }
            found => found,
        }
    }

    pub fn has_off_peak(&self, route: &Route) -> bool {
        let (basis, rates) = self.find(route, 0);
        !basis.is_estimate() && !rates.is_zero() && rates.off_peak_pct < 100
    }

    /// `now` itself, if that is off peak.
    pub fn next_off_peak(&self, now: Millis) -> Millis {
        let hours = (1..=24).map(|count| now - now.rem_euclid(HOUR) + count * HOUR);
        [now].into_iter().chain(hours).find(|time| !self.is_peak(*time)).unwrap_or(now)
    }

    fn is_peak(&self, time: Millis) -> bool {
        let (day, hour) = (time.div_euclid(DAY), time.rem_euclid(DAY) / HOUR);
        // 1970-01-01 was a Thursday.
        let is_weekday = (day + 3).rem_euclid(7) < 5;
        is_weekday && !self.holidays.contains(&day) && PEAK_HOURS.iter().any(|hours| hours.contains(&hour))
    }
}
