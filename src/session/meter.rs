//! A run's totals, and the recent steps that give its rates.

use std::collections::{BTreeMap, VecDeque};
use std::iter::Sum;
use std::ops::AddAssign;

use crate::domain::money::{Currency, Money};
use crate::domain::prices::Prices;
use crate::domain::usage::{Route, Usage};
use crate::domain::words::tr;
use crate::domain::{HOUR, MINUTE, Millis, SECOND};

/// The burn rate looks this far back.
pub const BURN_WINDOW: Millis = 10 * MINUTE;
const BURN_BUCKET: Millis = 10 * SECOND;
/// The cache hit rate is that of this many last steps.
pub const RECENT_STEPS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Billed {
    Step,
    Attempt,
    Compaction,
}

/// One model call's usage and price.
#[derive(Clone, Debug)]
pub struct Bill {
    pub kind: Billed,
    pub time: Millis,
    pub route: Route,
    pub usage: Usage,
    /// `None` is an unknown price.
    pub cost: Option<Money>,
    /// The cost, or an estimate where it is unknown.
    pub assumed: Money,
}

impl Bill {
    pub fn new(kind: Billed, route: &Route, usage: Usage, time: Millis, prices: &Prices) -> Self {
        let known_time = (time > 0).then_some(time);
        let cost = prices.cost(route, usage, known_time);
        let assumed = cost.unwrap_or_else(|| prices.estimate(usage, known_time));
        Self { kind, time, route: route.clone(), usage, cost, assumed }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    pub usage: Usage,
    /// Of the priced calls only.
    pub cost: Money,
    pub unpriced_calls: u64,
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.usage += more.usage;
        self.cost += more.cost;
        self.unpriced_calls += more.unpriced_calls;
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        let mut sum = Self::default();
        spends.for_each(|spend| sum += spend);
        sum
    }
}

impl Spend {
    /// An unknown price is never shown as zero.
    pub fn shown(&self, currency: Currency) -> String {
        match (self.unpriced_calls, self.cost.show(currency)) {
            (0, known) => known,
            _ if self.cost == Money::ZERO => tr("cost unknown").to_owned(),
            (_, known) => tr!("{known} + unknown", known),
        }
    }

    pub fn add(&mut self, bill: &Bill) {
        *self +=
            Self { usage: bill.usage, cost: bill.cost.unwrap_or_default(), unpriced_calls: bill.cost.is_none().into() };
    }
}

#[derive(Clone, Debug, Default)]
pub struct Meter {
    pub total: Spend,
    pub by_route: BTreeMap<Route, Spend>,
    pub steps: u64,
    pub tool_calls: u64,
    /// Replies that came without usage. They make the totals a lower bound.
    pub unreported: u64,
    pub recent_steps: VecDeque<Usage>,
    /// Money by the time at which its bucket began.
    burn: VecDeque<(Millis, Money)>,
}

impl Meter {
    pub(super) fn add(&mut self, bill: &Bill) {
        self.total.add(bill);
        self.by_route.entry(bill.route.clone()).or_default().add(bill);
        if bill.kind == Billed::Step {
            self.steps += 1;
            if self.recent_steps.len() == RECENT_STEPS {
                self.recent_steps.pop_front();
            }
            self.recent_steps.push_back(bill.usage);
        }
        let cost = bill.cost.unwrap_or_default();
        match self.burn.back_mut() {
            Some((since, money)) if bill.time < *since + BURN_BUCKET => *money += cost,
            _ => self.burn.push_back((bill.time, cost)),
        }
        while self.burn.front().is_some_and(|(since, _)| *since < bill.time - BURN_WINDOW) {
            self.burn.pop_front();
        }
    }

    /// Money an hour over the last ten minutes, or over as much of them as the run was spending (a minute at least).
    pub fn burn_rate(&self, now: Millis) -> Money {
        let recent = || self.burn.iter().filter(|(since, _)| *since >= now - BURN_WINDOW);
        let Some((first, _)) = recent().next() else { return Money::ZERO };
        // In whole buckets, so that the figure doesn't flicker from one second to the next.
        let over = ((now - first) / BURN_BUCKET * BURN_BUCKET).max(MINUTE);
        recent().map(|(_, money)| *money).sum::<Money>().scaled(HOUR.unsigned_abs(), over.unsigned_abs())
    }

    pub fn recent_hit_pct(&self) -> Option<u64> {
        let mut sum = Usage::default();
        self.recent_steps.iter().for_each(|usage| sum += *usage);
        (sum.context() > 0).then(|| sum.hit_pct())
    }
}
