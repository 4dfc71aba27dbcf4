//! Money as an integer, and costs that say how sure they are.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::words::tr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Currency {
    #[default]
    Usd,
    Cny,
}

impl Currency {
    pub fn sign(self) -> char {
        match self {
            Self::Usd => '$',
            Self::Cny => '¥',
        }
    }
}

/// What a dollar is in yuan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange(pub Money);

impl Default for Exchange {
    fn default() -> Self {
        Self(Money::units(7))
    }
}

impl Exchange {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn convert(self, amount: Money, from: Currency, to: Currency) -> Money {
        match (from, to) {
            (Currency::Usd, Currency::Cny) => amount.scaled(self.0.0, UNIT),
            (Currency::Cny, Currency::Usd) => amount.scaled(UNIT, self.0.0),
            _ => amount,
        }
    }
}

/// Counted in 10⁻¹² of the currency's unit, so that the price of a single token is whole.
/// It is written and read as a decimal number of units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "f64", from = "f64")]
pub struct Money(pub u64);

const UNIT: u64 = 1_000_000_000_000;

impl Money {
    pub const ZERO: Self = Self(0);

    pub const fn units(units: u64) -> Self {
        Self(units * UNIT)
    }

    /// This amount times `times / over`.
    pub fn scaled(self, times: u64, over: u64) -> Self {
        let scaled = u128::from(self.0) * u128::from(times) / u128::from(over.max(1));
        Self(scaled.try_into().unwrap_or(u64::MAX))
    }

    /// What is left after `less`, or nothing.
    pub fn minus(self, less: Self) -> Self {
        Self(self.0.saturating_sub(less.0))
    }

    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    /// Cents, or four decimals for an amount that cents would hide. Only nothing is shown as zero.
    pub fn show(self, currency: Currency) -> String {
        if (1..UNIT / 10_000).contains(&self.0) {
            return format!("<{}0.0001", currency.sign());
        }
        let decimals = if self.0 > 0 && self.0 < UNIT / 10 { 4 } else { 2 };
        format!("{}{:.decimals$}", currency.sign(), f64::from(self))
    }
}

impl From<Money> for f64 {
    fn from(money: Money) -> Self {
        money.0 as f64 / UNIT as f64
    }
}

impl From<f64> for Money {
    fn from(units: f64) -> Self {
        Self((units * UNIT as f64).round() as u64)
    }
}

impl Add for Money {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self(self.0.saturating_add(more.0))
    }
}

impl AddAssign for Money {
    fn add_assign(&mut self, more: Self) {
        *self = *self + more;
    }
}

impl Sum for Money {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// What some model calls have cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    /// Of the calls that have a price and reported their usage.
    pub known: Money,
    /// Of the others.
    pub estimate: Money,
    /// How many lack a price.
    pub unpriced: u32,
    /// How many came without usage.
    pub unreported: u32,
}

impl Cost {
    pub fn known(known: Money) -> Self {
        Self { known, ..Self::default() }
    }

    /// What budgets count.
    pub fn total(self) -> Money {
        self.known + self.estimate
    }

    pub fn is_complete(self) -> bool {
        self.unpriced == 0 && self.unreported == 0
    }

    pub fn converted(self, convert: impl Fn(Money) -> Money) -> Self {
        Self { known: convert(self.known), estimate: convert(self.estimate), ..self }
    }

    /// What was added to `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        Self {
            known: self.known.minus(earlier.known),
            estimate: self.estimate.minus(earlier.estimate),
            unpriced: self.unpriced.saturating_sub(earlier.unpriced),
            unreported: self.unreported.saturating_sub(earlier.unreported),
        }
    }

    /// `~` marks an estimate, and `≥` a sum that lacks part of the log.
    pub fn show(self, currency: Currency) -> String {
        self.show_part(currency, true)
    }

    /// Without `is_whole`, some of the log has not been read.
    pub fn show_part(self, currency: Currency, is_whole: bool) -> String {
        if !self.is_complete() && self.total().is_zero() {
            return tr("cost-unknown").to_owned();
        }
        let at_least = if is_whole { "" } else { "≥" };
        format!("{at_least}{}{}", if self.is_complete() { "" } else { "~" }, self.total().show(currency))
    }

    /// For a sentence, where a sign before the amount would be missed.
    pub fn in_words(self, currency: Currency) -> String {
        match self.total().show(currency) {
            _ if !self.is_complete() && self.total().is_zero() => tr("unknown-amount").to_owned(),
            amount if self.unpriced > 0 => tr!("about-amount-estimated-model", amount),
            amount if self.unreported > 0 => tr!("about-amount-estimated-some-replies-had", amount),
            amount if self.total().is_zero() || amount.starts_with('<') => amount,
            amount => tr!("at-least-amount", amount),
        }
    }

    pub fn json(self, currency: Currency, is_whole: bool) -> Value {
        let complete = is_whole && self.is_complete();
        json!({"amount": self.known, "estimate": self.estimate, "currency": currency, "complete": complete})
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.known += more.known;
        self.estimate += more.estimate;
        self.unpriced = self.unpriced.saturating_add(more.unpriced);
        self.unreported = self.unreported.saturating_add(more.unreported);
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        let mut sum = Self::default();
        costs.for_each(|cost| sum += cost);
        sum
    }
}
