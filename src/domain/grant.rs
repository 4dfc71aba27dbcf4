//! How much more a release allows.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::money::{Currency, Money};
use super::prices::Prices;
use super::text::tokens;

/// An amount that a release allows. It names its currency, since it may be read after the operator has chosen another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub money: Money,
    pub currency: Currency,
}

impl Allowance {
    pub fn in_currency_of(self, prices: &Prices) -> Money {
        prices.exchange.convert(self.money, self.currency, prices.currency)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grant {
    Money(Allowance),
    /// Of uncached input, in this turn.
    Tokens(u64),
}

impl Grant {
    /// Its part of a release's request id, through which the harness's log keeps it.
    pub fn to_id(self) -> String {
        match self {
            Self::Money(Allowance { money, currency: Currency::Usd }) => format!("{}:usd", money.0),
            Self::Money(Allowance { money, currency: Currency::Cny }) => format!("{}:cny", money.0),
            Self::Tokens(count) => format!("{count}:tokens"),
        }
    }

    /// A number without a unit is money in `currency`.
    pub fn from_id(id: &str, currency: Currency) -> Option<Self> {
        let (number, unit) = id.split_once(':').unwrap_or((id, ""));
        let number = number.parse().ok()?;
        let currency = match unit {
            "tokens" => return Some(Self::Tokens(number)),
            "usd" => Currency::Usd,
            "cny" => Currency::Cny,
            _ => currency,
        };
        Some(Self::Money(Allowance { money: Money(number), currency }))
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match *self {
            Self::Money(Allowance { money, currency }) => money.show(currency),
            Self::Tokens(count) => tokens(count),
        })
    }
}
