//! The built-in price list, and the `[prices]` table that changes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;

use super::config_file::unknown;
use super::error::Problem;
use super::names;
use super::tree::{Node, Value};
use crate::domain::money::{Currency, Money};
use crate::domain::prices::{Prices, Rates};

pub const CURRENCY: &str = "currency";
pub const TABLE_KEYS: [&str; 3] = [CURRENCY, "holidays", "models"];
pub const RATE_KEYS: [&str; 5] = ["cacheHit", "cacheMiss", "output", "cacheWrite", "offPeakPct"];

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
    fn read(model: &Node) -> Result<Self, Problem> {
        let mut given = Self::default();
        for entry in model.entries(names::fold)? {
            match names::find(&entry.key, RATE_KEYS) {
                Some("cacheHit") => given.cache_hit = Some(entry.amount()?),
                Some("cacheMiss") => given.cache_miss = Some(entry.amount()?),
                Some("cacheWrite") => given.cache_write = Some(entry.amount()?),
                Some("output") => given.output = Some(entry.amount()?),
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
    holidays: BTreeSet<i64>,
    /// By lower-case name, each with the place that an error would name.
    models: BTreeMap<String, (Given, Problem)>,
}

impl PriceChanges {
    pub fn read(&mut self, table: &Node) -> Result<(), Problem> {
        for entry in table.entries(names::fold)? {
            match names::find(&entry.key, TABLE_KEYS) {
                Some(CURRENCY) => self.currency = Some(currency(entry)?),
                Some("holidays") => self.holidays = holidays(entry)?,
                Some("models") => {
                    for model in entry.entries(model_name)? {
                        self.models.insert(model_name(&model.key), (Given::read(model)?, model.problem("")));
                    }
                }
                _ => return Err(unknown(entry, &TABLE_KEYS)),
            }
        }
        Ok(())
    }

    pub fn has_rates(&self) -> bool {
        !self.models.is_empty()
    }

    /// The built-in list in `currency` with these changes made.
    pub fn apply(&self, currency: Currency) -> Result<Prices, Problem> {
        let mut prices = built_in(currency);
        let unchanged = prices.rates.clone();
        for name in unchanged.keys().chain(self.models.keys()) {
            let rates = self.given(name, currency).complete().map_err(|missing| {
                let message = format!("has no {missing}; a new model needs cacheHit, cacheMiss and output");
                let place = self.models.get(name).map_or_else(|| Problem::new(""), |(_, place)| place.clone());
                Problem { message, ..place }
            })?;
            prices.rates.insert(name.clone(), rates);
        }
        if prices.rates != unchanged {
            prices.source.push_str(" + config.toml");
        }
        prices.holidays.extend(&self.holidays);
        Ok(prices)
    }

    /// The narrowest entry wins each rate: provider/model, model, the model that it is an alias of, the built-in.
    fn given(&self, name: &str, currency: Currency) -> Given {
        let changed = |name: &str| self.models.get(name).map(|(given, _)| *given).unwrap_or_default();
        let model = name.split_once('/').map_or(name, |(_, model)| model);
        let given = changed(name).over(changed(model));
        let listed = BUILT_IN.models.iter().find(|(main, listed)| listed.names(main).any(|name| name == model));
        listed.map_or(given, |(main, listed)| given.over(changed(main)).over(listed.rates(currency)))
    }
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
    Prices { currency, source, rates, holidays: BUILT_IN.holidays.iter().filter_map(|date| epoch_day(date)).collect() }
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
    Some(date.parse::<Date>().ok()?.duration_since(Date::constant(1970, 1, 1)).as_hours() / 24)
}
