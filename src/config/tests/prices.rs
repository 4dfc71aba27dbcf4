use super::*;
use crate::config::outdated_prices;
use crate::domain::money::Money;
use crate::domain::prices::{Basis, Prices, Rates};
use crate::domain::usage::{Route, Usage};

const MILLION: Usage = Usage { uncached: 1_000_000, cache_read: 0, cache_write: 0, output: 0 };

fn cost(prices: &Prices, provider: &str, model: &str, time: Option<&str>) -> Option<Money> {
    let time = time.map(|time| time.parse::<jiff::Timestamp>().unwrap().as_millisecond());
    let (basis, cost) = prices.cost(&route(provider, model), MILLION, time);
    (!basis.is_estimate()).then_some(cost.known)
}

fn route(provider: &str, model: &str) -> Route {
    Route { provider: provider.into(), model: model.into() }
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
fn off_peak_begins_with_the_first_cheap_hour() {
    let prices = load(&[], &[]).unwrap().prices;
    let millis = |time: &str| time.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    for (now, begins) in [
        ("2026-12-04T09:20:00Z", "2026-12-04T10:00:00Z"),
        ("2026-12-04T10:20:00Z", "2026-12-04T10:20:00Z"),
        ("2026-12-05T09:20:00Z", "2026-12-05T09:20:00Z"),
    ] {
        assert_eq!(prices.next_off_peak(millis(now)), millis(begins), "{now}");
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

#[test]
fn a_route_is_priced_by_the_user_then_the_list_then_its_maker_and_else_estimated() {
    let toml = r#"[prices.models]
        "anthropic/claude-opus-4-6" = { output = 1 }
        "openai/gpt-5" = { cacheMiss = 9 }
        "azure/deepseek-v4-pro" = { output = 1 }
        deepseek-v4-flash = { cacheMiss = 0.5 }
        "local/gpt-5" = { cacheHit = 0, cacheMiss = 0, output = 0 }"#;
    let prices = load(&[(TOML, toml)], &[]).unwrap().prices;
    for (provider, model, basis, amount) in [
        ("anthropic", "claude-opus-5", Basis::Listed, 5.0),
        ("OpenRouter", "Anthropic/Claude-Opus-5:batch", Basis::Listed, 2.5),
        ("acme", "claude-opus-5", Basis::Maker, 5.0),
        ("acme", "eu/anthropic/claude-opus-4.5", Basis::Maker, 5.0),
        ("acme", "deepseek-v4-pro", Basis::Own, 1.32),
        ("deepseek", "deepseek-v4-pro", Basis::Own, 1.32),
        ("opencode", "deepseek-v4-pro", Basis::Listed, 1.74),
        ("azure", "deepseek-v4-pro", Basis::Own, 1.925),
        ("opencode", "deepseek-v4-flash", Basis::Own, 0.5),
        ("anthropic", "claude-opus-4-6", Basis::Own, 5.0),
        ("openai", "gpt-5", Basis::Own, 9.0),
        ("local", "gpt-5", Basis::Free, 0.0),
        ("kimi-coding", "k3-256k", Basis::Subscription, 1.32),
        ("openrouter", "auto", Basis::Subscription, 1.32),
        ("acme", "zorblax-9", Basis::Unknown, 1.32),
    ] {
        let (found, cost) = prices.cost(&route(provider, model), MILLION, None);
        assert_eq!((found, cost.total()), (basis, amount.into()), "{provider}/{model}");
        assert_eq!((cost.estimate.is_zero(), cost.is_complete()), (!basis.is_estimate(), !basis.is_estimate()));
    }
}

#[test]
fn a_cache_read_without_a_listed_price_is_estimated_and_never_free() {
    let prices = Config::default().prices;
    let usage = Usage { cache_read: 1_000_000, ..MILLION };
    let (basis, cost) = prices.cost(&route("baseten", "moonshotai/Kimi-K3"), usage, None);
    assert_eq!(
        (basis, cost.known, cost.estimate, cost.is_complete()),
        (Basis::NoReadPrice, 3.0.into(), 0.3.into(), false)
    );
    for row in include_str!("../../domain/prices/listed.tsv").lines().filter(|line| !line.starts_with('#')) {
        let names = Vec::from_iter(row.split('\t'));
        let cost = |usage| prices.cost(&route(names[0], names[1]), usage, None).1.total();
        assert!(cost(MILLION).is_zero() || !cost(Usage { uncached: 0, ..usage }).is_zero(), "{row}");
    }
}

#[test]
fn cache_writes_and_long_contexts_have_their_own_rates() {
    let prices = Config::default().prices;
    let usage = |uncached, cache_read, cache_write| Usage { uncached, cache_read, cache_write, output: 1_000 };
    for (model, usage, amount) in [
        ("claude-opus-5", usage(0, 0, 360_000), 2.25 + 0.025),
        ("gpt-5.4", usage(72_000, 200_000, 0), 0.18 + 0.05 + 0.015),
        ("gpt-5.4", usage(100_000, 200_000, 0), 0.5 + 0.1 + 0.0225),
        ("gpt-5.4", usage(0, 0, 100_000), 0.25 + 0.015),
    ] {
        assert_eq!(prices.cost(&route("relay", model), usage, None).1.known, amount.into(), "{model} {usage:?}");
    }
}

#[test]
fn dollars_become_yuan_at_the_stated_rate() {
    for (rate, opus, budget) in [("", 35.0, 14.0), ("cnyPerUsd = 6.5", 32.5, 13.0)] {
        let toml = format!("[guards]\ncostDailyBudget = '$2'\n[prices]\ncurrency = 'CNY'\n{rate}");
        let config = load(&[(TOML, &toml)], &[]).unwrap();
        assert_eq!(cost(&config.prices, "anthropic", "claude-opus-5", None), Some(opus.into()));
        assert_eq!(config.settings.daily.budget, budget.into());
    }
}

#[test]
fn old_lists_and_spent_holidays_are_named() {
    let prices = Config::default().prices;
    for (today, named) in [
        ("2026-12-20", &[][..]),
        ("2027-01-02", &["holidays"]),
        ("2027-05-01", &["pi-ai", "holidays"]),
        ("2027-07-01", &["DeepSeek list", "pi-ai", "holidays"]),
    ] {
        let said = outdated_prices(&prices, today.parse().unwrap());
        assert!(
            said.len() == named.len() && said.iter().zip(named).all(|(text, name)| text.contains(name)),
            "{said:?}"
        );
    }
}
