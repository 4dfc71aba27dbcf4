//! The settings of a night. Its times are short, so that each runs out many times.

use dsh_watch::domain::money::{Currency, Money};
use dsh_watch::domain::notify::{NotifySettings, Ntfy, Topic};
use dsh_watch::domain::prices::{Prices, Rates};
use dsh_watch::domain::{Millis, SECOND};
use dsh_watch::guards::Settings;
use dsh_watch::guards::rules::Rules;
use dsh_watch::guards::settings::Preset;
use dsh_watch::protocol::Files;
use dsh_watch::supervisor::messages::Setup;

use crate::home::MODEL;

/// Of a request that nobody answers.
pub const TIMEOUT: Millis = 15 * SECOND;
pub const HEARTBEAT: Millis = 30 * SECOND;
/// Of one uncached, cached and output token, in 10⁻¹² dollars.
pub const PICO_PRICES: [u64; 3] = [140_000, 3_000, 280_000];
pub const CENT: u64 = 10_000_000_000;

pub fn cost_of(tokens: [u64; 3]) -> u64 {
    tokens.iter().zip(PICO_PRICES).map(|(count, price)| count * price).sum()
}

pub fn files() -> Files {
    Files { dsh_home: Some("/home".into()), ..Files::default() }
}

pub fn gates(preset: Preset, daily_budget: Money) -> Settings {
    let mut settings = Settings::preset(preset, Currency::Usd);
    settings.timers.timeout_ms = TIMEOUT;
    settings.timers.approval_timeout_ms = TIMEOUT;
    settings.recovery.delay_ms = 3 * SECOND;
    settings.recovery.resumes_after_crash = true;
    settings.daily.budget = daily_budget;
    settings
}

pub fn prices(pico_prices: [u64; 3]) -> Prices {
    let [cache_miss, cache_hit, output] = pico_prices.map(|price| Money(price * 1_000_000));
    let rates = Rates { cache_hit, cache_miss, cache_write: cache_miss, output, off_peak_pct: 100 };
    Prices { rates: [(MODEL.into(), rates)].into(), ..Prices::default() }
}

pub fn setup(daily_budget: Money, min_interval_ms: Millis) -> Setup {
    let [topic, replies] = ["http://ntfy/out", "http://ntfy/back"].map(Topic::parse);
    let ntfy = Some(Ntfy { topic: topic.unwrap(), token: None, replies, takes_text: false });
    let settings = gates(Preset::Daily, daily_budget).values();
    Setup {
        rules: Rules { settings, prices: prices(PICO_PRICES), ..Rules::default() }.into(),
        notify: NotifySettings { ntfy, min_interval_ms, heartbeat_ms: HEARTBEAT, ..NotifySettings::default() },
        ..Setup::default()
    }
}
