//! Money as an integer.

use std::iter::Sum;
use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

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

    /// Cents, or four decimals for an amount that cents would hide.
    pub fn show(self, currency: Currency) -> String {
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
