use super::*;
use crate::domain::money::Money;
use crate::domain::prices::{Prices, Rates};
use crate::domain::usage::{Route, Usage};

const MILLION: Usage = Usage { uncached: 1_000_000, cache_read: 0, cache_write: 0, output: 0 };

fn cost(prices: &Prices, provider: &str, model: &str, time: Option<&str>) -> Option<Money> {
    let time = time.map(|time| time.parse::<jiff::Timestamp>().unwrap().as_millisecond());
    prices.cost(&Route { provider: provider.into(), model: model.into() }, MILLION, time)
}

/// Cache hit, cache miss, cache write and output.
fn rates(amounts: [f64; 4], off_peak_pct: u64) -> Rates {
    let [cache_hit, cache_miss, cache_write, output] = amounts.map(Money::from);
    Rates { cache_hit, cache_miss, cache_write, output, off_peak_pct }
}

#[test]
fn the_built_in_list_has_both_currencies() {
    for (flag, flash, pro) in [
        ("currency=USD", [0.006, 0.3, 0.3, 1.2], [0.044, 1.32, 1.32, 3.96]),
        ("currency=CNY", [0.04, 2.0, 2.0, 8.0], [0.3, 9.0, 9.0, 27.0]),
    ] {
        let prices = load(&[], &[flag]).unwrap().prices;
        for model in ["deepseek-flash", "deepseek-v4-flash", "deepseek-v4-flash-vision-exp"] {
            assert_eq!(prices.rates[model], rates(flash, 50));
        }
        assert_eq!(prices.rates["deepseek-v4-pro"], rates(pro, 50));
        assert_eq!((prices.source.as_str(), prices.holidays.len()), ("DeepSeek list of 2026-12", 20));
    }
}

#[test]
fn a_call_is_priced_by_its_time() {
    let prices = load(&[(TOML, "prices.holidays = [2027-02-05]")], &[]).unwrap().prices;
    for (time, amount, why) in [
        (Some("2026-12-04T09:59:59Z"), 0.3, "Friday at peak"),
        (Some("2026-12-04T10:00:00Z"), 0.15, "Friday after peak"),
        (Some("2026-12-05T09:00:00Z"), 0.15, "Saturday"),
        (Some("2026-10-07T09:00:00Z"), 0.15, "a built-in holiday"),
        (Some("2026-10-08T09:00:00Z"), 0.3, "the day after it"),
        (Some("2027-02-05T09:00:00Z"), 0.15, "the user's holiday"),
        (None, 0.3, "no time"),
    ] {
        assert_eq!(cost(&prices, "deepseek", "deepseek-flash", time), Some(amount.into()), "{why}");
    }
    assert_eq!(prices.source, "DeepSeek list of 2026-12");
}

#[test]
fn the_config_adds_and_overrides_rates() {
    let toml = r#"[prices.models]
        deepseek-flash = { cacheMiss = 0.5 }
        deepseek-v4-flash = { output = 2 }
        "Acme/DeepSeek-Flash" = { cacheMiss = 0.7, offPeakPct = 100 }
        local = { cacheHit = 0, cacheMiss = 1, output = 3 }"#;
    let prices = load(&[(TOML, toml)], &[]).unwrap().prices;
    for (name, expected) in [
        ("deepseek-flash", rates([0.006, 0.5, 0.5, 1.2], 50)),
        ("deepseek-v4-flash", rates([0.006, 0.5, 0.5, 2.0], 50)),
        ("deepseek-v4-flash-vision-exp", rates([0.006, 0.5, 0.5, 1.2], 50)),
        ("acme/deepseek-flash", rates([0.006, 0.7, 0.7, 1.2], 100)),
        ("local", rates([0.0, 1.0, 1.0, 3.0], 100)),
    ] {
        assert_eq!(prices.rates[name], expected, "{name}");
    }
    for (provider, model, amount) in
        [("acme", "deepseek-flash", Some(0.7)), ("other", "deepseek-flash", Some(0.5)), ("acme", "unknown", None)]
    {
        assert_eq!(cost(&prices, provider, model, None), amount.map(Money::from));
    }
    assert_eq!(prices.source, "DeepSeek list of 2026-12 + config.toml");
}
