//! What the cost fuse finds, and its words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::domain::money::{Currency, Money};
use crate::domain::text::tokens;
use crate::domain::usage::percent;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    Resend { uncached: u64, hit_pct: u64, count: u64 },
    TurnBudget { spent: u64, budget: u64 },
    LookAhead { spent: u64, next: u64, budget: u64 },
    Unattended { spent: Money, budget: Money, currency: Currency, estimated: bool },
    Allowance { spent: Money, allowed: Money, currency: Currency, estimated: bool },
    CacheUnreported { route: String, context_min: u64 },
}

impl Finding {
    /// Whether it is about tokens, which cost nothing on a free route.
    pub fn counts_tokens(&self) -> bool {
        matches!(self, Self::Resend { .. } | Self::TurnBudget { .. } | Self::LookAhead { .. })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let doubt = |estimated| if estimated { tr("estimated-price-or-usage-is-missing") } else { "" };
        f.write_str(&match *self {
            Self::Resend { uncached, hit_pct, count } => {
                let uncached = tokens(uncached);
                let times = if count > 1 { tr!("count-times-in-row", count) } else { String::new() };
                tr!("context-was-billed-in-full", uncached, hit_pct) + &times
            }
            Self::TurnBudget { spent, budget } => {
                let (share, spent, budget) = (percent(spent, budget), tokens(spent), tokens(budget));
                tr!("this-turn-used-spent-of-uncached-input", spent, share, budget)
            }
            Self::LookAhead { spent, next, budget } => {
                let [spent, next, budget] = [spent, next, budget].map(tokens);
                tr!("this-route-doesnt-cache", next, spent, budget)
            }
            Self::Unattended { spent, budget, currency, estimated } => {
                let [spent, budget] = [spent, budget].map(|money| money.show(currency));
                tr!("spent-since-person-last-spoke", spent, budget) + doubt(estimated)
            }
            Self::Allowance { spent, allowed, currency, estimated } => {
                let [spent, allowed] = [spent, allowed].map(|money| money.show(currency));
                tr!("spent-since-release-that-allowed", spent, allowed) + doubt(estimated)
            }
            Self::CacheUnreported { ref route, context_min } => {
                tr!("route-reports-no-cache-hits", route, context = tokens(context_min))
            }
        })
    }
}
