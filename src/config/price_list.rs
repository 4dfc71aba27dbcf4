//! The built-in price list, and the `[prices]` table that changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;

use super::error::Problem;
use super::layout::{CURRENCY, EXCHANGE, PRICE_KEYS, RATE_KEYS, unknown};
use super::names;
use super::tree::{Node, Value};
use crate::domain::money::{Currency, Exchange, Money};
use crate::domain::prices::{Prices, Rates, STAND_IN_MODEL, listed};
use crate::domain::usage::Route;

/// Providers change their prices about this often.
const CURRENT_FOR_DAYS: i64 = 183;

static BUILT_IN: LazyLock<List> =
    LazyLock::new(|| toml::from_str(include_str!("prices.toml")).expect("the tests parse the embedded price list"));

#[derive(Deserialize)]
struct List {
    source: String,
    date: String,
    holidays: Vec<String>,
    models: BTreeMap<String, Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(default)]
    aliases: Vec<String>,
    usd: Given,
    cny: Given,
}

/// The rates that one entry states. Defaults are filled in last, so `cacheWrite` follows a changed `cacheMiss`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Given {
    cache_hit: Option<Money>,
    cache_miss: Option<Money>,
    cache_write: Option<Money>,
    output: Option<Money>,
    off_peak_pct: Option<u64>,
}

impl Given {
    /// `amount` reads a rate in the file's currency.
    fn read(model: &Node, amount: impl Fn(&Node) -> Result<Money, Problem>) -> Result<Self, Problem> {
        let mut given = Self::default();
        for entry in model.entries(names::fold)? {
            match names::find(&entry.key, RATE_KEYS) {
                Some("cacheHit") => given.cache_hit = Some(amount(entry)?),
                Some("cacheMiss") => given.cache_miss = Some(amount(entry)?),
                Some("cacheWrite") => given.cache_write = Some(amount(entry)?),
                Some("output") => given.output = Some(amount(entry)?),
                Some("offPeakPct") => given.off_peak_pct = Some(entry.percent()?),
                _ if matches!(entry.value, Value::Table(_)) => {
                    let name = format!("{}.{}", model.key, entry.key);
                    return Err(model.problem(format!(r#"a name with a dot needs quotes: [prices.models."{name}"]"#)));
                }
                _ => return Err(unknown(entry, &RATE_KEYS)),
            }
        }
        Ok(given)
    }

    fn of(rates: Rates) -> Self {
        let [cache_hit, cache_miss, cache_write, output] =
            [rates.cache_hit, rates.cache_miss, rates.cache_write, rates.output].map(Some);
        Self { cache_hit, cache_miss, cache_write, output, off_peak_pct: None }
    }

    fn over(self, lower: Self) -> Self {
        Self {
            cache_hit: self.cache_hit.or(lower.cache_hit),
            cache_miss: self.cache_miss.or(lower.cache_miss),
            cache_write: self.cache_write.or(lower.cache_write),
            output: self.output.or(lower.output),
            off_peak_pct: self.off_peak_pct.or(lower.off_peak_pct),
        }
    }

    /// Fails with the key of a rate that is missing.
    fn complete(self) -> Result<Rates, &'static str> {
        let cache_miss = self.cache_miss.ok_or("cacheMiss")?;
        Ok(Rates {
            cache_hit: self.cache_hit.ok_or("cacheHit")?,
            cache_miss,
            cache_write: self.cache_write.unwrap_or(cache_miss),
            output: self.output.ok_or("output")?,
            off_peak_pct: self.off_peak_pct.unwrap_or(100),
        })
    }
}

/// What `[prices]` says.
#[derive(Default)]
pub struct PriceChanges {
    pub currency: Option<Currency>,
    exchange: Exchange,
    holidays: BTreeSet<i64>,
    /// By lower-case name, each with the place that an error would name.
    models: BTreeMap<String, (Given, Problem)>,
}

impl PriceChanges {
    pub fn read(&mut self, table: &Node) -> Result<(), Problem> {
        let mut models = None;
        for entry in table.entries(names::fold)? {
            match names::find(&entry.key, PRICE_KEYS) {
                Some(CURRENCY) => self.currency = Some(currency(entry)?),
                Some("holidays") => self.holidays = holidays(entry)?,
                Some(EXCHANGE) => self.exchange = exchange(entry)?,
                Some("models") => models = Some(entry.entries(model_name)?),
                _ => return Err(unknown(entry, &PRICE_KEYS)),
            }
        }
        let (exchange, own) = (self.exchange, self.currency.unwrap_or_default());
        let amount = |node: &Node| node.amount().map(|(rate, named)| exchange.convert(rate, named.unwrap_or(own), own));
        for model in models.into_iter().flatten() {
            self.models.insert(model_name(&model.key), (Given::read(model, amount)?, model.problem("")));
        }
        Ok(())
    }

    pub fn has_rates(&self) -> bool {
        !self.models.is_empty()
    }

    /// The built-in list in `currency` with these changes made.
    pub fn apply(&self, currency: Currency) -> Result<Prices, Problem> {
        let mut prices = Prices { exchange: self.exchange, ..built_in(currency) };
        let unchanged = prices.rates.clone();
        for name in unchanged.keys().chain(self.models.keys()) {
            let given = self.given(name, &prices);
            let rates = given.complete().or_else(|_| given.over(listed_rates(name, &prices)).complete()).map_err(
                |missing| {
                    let message = format!("has no {missing}; a new model needs cacheHit, cacheMiss and output");
                    let place = self.models.get(name).map_or_else(|| Problem::new(""), |(_, place)| place.clone());
                    Problem { message, ..place }
                },
            )?;
            prices.rates.insert(name.clone(), rates);
        }
        prices.built_in.retain(|name| !self.models.contains_key(name) && prices.rates.get(name) == unchanged.get(name));
        if prices.rates != unchanged {
            prices.source.push_str(" + config.toml");
        }
        prices.holidays.extend(&self.holidays);
        Ok(prices)
    }

    /// The narrowest entry wins each rate: provider/model, model, the model that it is an alias of, a reseller's listed
    /// price, the built-in.
    fn given(&self, name: &str, prices: &Prices) -> Given {
        let changed = |name: &str| self.models.get(name).map(|(given, _)| *given).unwrap_or_default();
        let model = name.split_once('/').map_or(name, |(_, model)| model);
        let given = changed(name).over(changed(model));
        let listed = BUILT_IN.models.iter().find(|(main, listed)| listed.names(main).any(|name| name == model));
        let resold = prices.of_reseller(&route(name), 0).map(|(_, rates)| Given::of(rates));
        listed.map_or(given, |(main, listed)| {
            given.over(changed(main)).over(resold.unwrap_or(listed.rates(prices.currency)))
        })
    }
}

/// What the harness's list has for a `model` or a `provider/model`.
fn listed_rates(name: &str, prices: &Prices) -> Given {
    let listed = prices.listed(&route(name), 0);
    listed.filter(|(basis, _)| !basis.is_estimate()).map(|(_, rates)| Given::of(rates)).unwrap_or_default()
}

fn route(name: &str) -> Route {
    let (provider, model) = name.split_once('/').unwrap_or(("", name));
    Route { provider: provider.into(), model: model.into() }
}

impl Listed {
    fn names<'a>(&'a self, main: &'a String) -> impl Iterator<Item = &'a String> {
        self.aliases.iter().chain([main])
    }

    fn rates(&self, currency: Currency) -> Given {
        match currency {
            Currency::Usd => self.usd,
            Currency::Cny => self.cny,
        }
    }
}

pub fn built_in(currency: Currency) -> Prices {
    let mut rates = BTreeMap::new();
    for (main, listed) in &BUILT_IN.models {
        if let Ok(listed_rates) = listed.rates(currency).complete() {
            rates.extend(listed.names(main).map(|name| (name.clone(), listed_rates)));
        }
    }
    let source = format!("{} list of {}", BUILT_IN.source, BUILT_IN.date);
    let holidays = BUILT_IN.holidays.iter().filter_map(|date| epoch_day(date)).collect();
    let stand_in = rates.get(STAND_IN_MODEL).copied();
    let built_in = rates.keys().cloned().collect();
    Prices { currency, source, rates, built_in, holidays, exchange: Exchange::default(), stand_in }
}

/// A sentence and its fix for each list that is too old to trust on this day.
pub fn outdated(prices: &Prices, today: Date) -> Vec<String> {
    let today = days_since_epoch(today);
    let ((listed_source, listed_date), own_date) = (listed::origin(), format!("{}-01", BUILT_IN.date));
    let lists = [(BUILT_IN.source.as_str(), own_date.as_str()), (listed_source, listed_date)];
    let old = lists.into_iter().filter(|(_, date)| epoch_day(date).is_none_or(|made| today - made > CURRENT_FOR_DAYS));
    let fix = "Upgrade dsh-watch, or set your models' prices under [prices.models].";
    let mut lines =
        Vec::from_iter(old.map(|(source, date)| format!("the {source} list of {date} is out of date.\n{fix}")));
    if prices.holidays.last().is_none_or(|last| *last < today) {
        let fix = "Upgrade dsh-watch, or add this year's to holidays under [prices].";
        lines.push(format!("the holidays are out of date, so DeepSeek's calls on one are priced at peak.\n{fix}"));
    }
    lines
}

fn exchange(node: &Node) -> Result<Exchange, Problem> {
    let rate =
        node.amount().ok().map(|(rate, _)| rate).filter(|rate| (Money::units(1)..=Money::units(100)).contains(rate));
    rate.map(Exchange).ok_or_else(|| node.must_be("what a dollar is in yuan, from 1 to 100, like 7.1"))
}

pub fn currency(node: &Node) -> Result<Currency, Problem> {
    Ok(if node.choice(&["USD", "CNY"])? == "CNY" { Currency::Cny } else { Currency::Usd })
}

/// Unlike in a key, hyphens and underscores tell models apart.
fn model_name(written: &str) -> String {
    written.trim().to_lowercase()
}

fn holidays(list: &Node) -> Result<BTreeSet<i64>, Problem> {
    const EXPECTED: &str = "a list of dates as year-month-day, like [2027-02-05]";
    let day = |item: &Node| item.text().and_then(epoch_day).ok_or_else(|| item.must_be(EXPECTED));
    list.items(EXPECTED)?.iter().map(day).collect()
}

fn epoch_day(date: &str) -> Option<i64> {
    date.parse().ok().map(days_since_epoch)
}

fn days_since_epoch(date: Date) -> i64 {
    date.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24
}
