//! What a gate found, with the numbers that prove it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::money::{Currency, Money};
use super::text::tokens;
use super::usage::{Route, percent};
use super::words::tr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    Loop,
    Cost,
    Route,
    /// A person stopped the run.
    Operator,
}

impl Gate {
    pub fn name(self) -> &'static str {
        match self {
            Self::Loop => tr("Loop breaker"),
            Self::Cost => tr("Cost fuse"),
            Self::Route => tr("Route watcher"),
            Self::Operator => tr("Operator"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    /// `call` is in lap `laps` of a cycle of `period` calls; a period of 1 is the same call in a row.
    Repeats {
        call: String,
        period: u64,
        laps: u64,
    },
    Failures {
        call: String,
        count: u64,
    },
    Polling {
        call: String,
        period: u64,
        laps: u64,
    },
    Denials {
        call: String,
        count: u64,
    },
    Resend {
        uncached: u64,
        hit_pct: u64,
        count: u64,
    },
    TurnBudget {
        spent: u64,
        budget: u64,
    },
    LookAhead {
        spent: u64,
        next: u64,
        budget: u64,
    },
    Unattended {
        spent: Money,
        budget: Money,
        currency: Currency,
        estimated: bool,
    },
    RouteSwitch {
        from: Route,
        to: Route,
        context: u64,
        cost: Option<Money>,
        currency: Currency,
    },
    OperatorStop,
}

impl Finding {
    pub fn gate(&self) -> Gate {
        match self {
            Self::Repeats { .. } | Self::Failures { .. } | Self::Polling { .. } | Self::Denials { .. } => Gate::Loop,
            Self::Resend { .. } | Self::TurnBudget { .. } | Self::LookAhead { .. } | Self::Unattended { .. } => {
                Gate::Cost
            }
            Self::RouteSwitch { .. } => Gate::Route,
            Self::OperatorStop => Gate::Operator,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Repeats { call, period: 1, laps } => {
                f.write_str(&tr!("{laps} identical calls in a row: {call}", laps, call))
            }
            Self::Repeats { call, period, laps } => f.write_str(&tr!(
                "lap {laps} of a circle of {period} calls with unchanged results: {call}",
                laps,
                period,
                call
            )),
            Self::Failures { call, count } => {
                f.write_str(&tr!("the same call again after it failed {count} times: {call}", count, call))
            }
            Self::Polling { call, period: 1, laps } => {
                f.write_str(&tr!("polled {laps} times in a row: {call}", laps, call))
            }
            Self::Polling { call, period, laps } => {
                f.write_str(&tr!("lap {laps} of a circle of {period} calls: {call}", laps, period, call))
            }
            Self::Denials { call, count } => {
                f.write_str(&tr!("{count} calls in a row were denied, the last: {call}", count, call))
            }
            Self::Resend { uncached, hit_pct, count } => {
                f.write_str(&tr!(
                    "the context was billed in full ({uncached} uncached, {hit_pct}% cache hits)",
                    uncached = tokens(*uncached),
                    hit_pct
                ))?;
                if *count > 1 { f.write_str(&tr!(" {count} times in a row", count)) } else { Ok(()) }
            }
            Self::TurnBudget { spent, budget } => {
                let (share, spent, budget) = (percent(*spent, *budget), tokens(*spent), tokens(*budget));
                f.write_str(&tr!(
                    "this turn used {spent} of uncached input, {share}% of its {budget} budget",
                    spent,
                    share,
                    budget
                ))
            }
            Self::LookAhead { spent, next, budget } => {
                let [spent, next, budget] = [*spent, *next, *budget].map(tokens);
                f.write_str(&tr!(
                    "this route doesn't cache: {next} more on top of {spent} would pass the {budget} turn budget",
                    next,
                    spent,
                    budget
                ))
            }
            Self::Unattended { spent, budget, currency, estimated } => {
                let [spent, budget] = [spent, budget].map(|money| money.show(*currency));
                f.write_str(&tr!(
                    "{spent} spent since a person last spoke, against a budget of {budget}",
                    spent,
                    budget
                ))?;
                if *estimated { f.write_str(tr(" (estimated: a model has no price)")) } else { Ok(()) }
            }
            Self::RouteSwitch { from, to, context, cost, currency } => {
                let [from, to] = [from, to]
                    .map(|route| if from.provider == to.provider { route.model.clone() } else { route.to_string() });
                let cost = cost.map_or(tr("an unknown amount").to_owned(), |cost| cost.show(*currency));
                f.write_str(&tr!(
                    "{from} changed to {to}; resending {context} of context costs {cost}",
                    from,
                    to,
                    context = tokens(*context),
                    cost
                ))
            }
            Self::OperatorStop => f.write_str(tr("a person stopped this run")),
        }
    }
}
