//! A run's totals, and the recent steps that give its rates.

use std::collections::{BTreeMap, VecDeque};
use std::iter::Sum;
use std::ops::AddAssign;

use crate::domain::auxiliary::Auxiliary;
use crate::domain::money::{Cost, Money};
use crate::domain::prices::{Basis, Prices};
use crate::domain::usage::{Route, Usage};
use crate::domain::{DAY, HOUR, MINUTE, Millis, SECOND};

/// The burn rate looks this far back.
pub const BURN_WINDOW: Millis = 10 * MINUTE;
const BURN_BUCKET: Millis = 10 * SECOND;
/// The last 24 hours are counted in pieces of this length.
pub const SLOT: Millis = 10 * MINUTE;
/// The cache hit rate is that of this many last steps.
pub const RECENT_STEPS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Billed {
    Step,
    /// A request that brought no whole reply.
    Attempt,
    Compaction,
    /// A request that no log has.
    Auxiliary,
}

/// One model call's usage and price.
#[derive(Clone, Debug)]
pub struct Bill {
    pub kind: Billed,
    pub time: Millis,
    pub route: Route,
    pub usage: Usage,
    /// No usage came, so `usage` is worked out from sizes. Budgets count it, and the totals of tokens don't.
    pub is_estimated: bool,
    pub cost: Cost,
    /// The user has priced its route at 0.
    pub is_free: bool,
}

impl Bill {
    pub fn auxiliary(requests: &Auxiliary, time: Millis, prices: &Prices) -> Vec<Self> {
        let bill = if requests.estimated { Self::estimated } else { Self::reported };
        requests.each().map(|usage| bill(Billed::Auxiliary, &requests.route, usage, time, prices)).collect()
    }

    pub(super) fn reported(kind: Billed, route: &Route, usage: Usage, time: Millis, prices: &Prices) -> Self {
        let (basis, cost) = prices.cost(route, usage, (time > 0).then_some(time));
        Self { kind, time, route: route.clone(), usage, is_estimated: false, cost, is_free: basis == Basis::Free }
    }

    pub(super) fn estimated(kind: Billed, route: &Route, usage: Usage, time: Millis, prices: &Prices) -> Self {
        let priced = Self::reported(kind, route, usage, time, prices);
        let cost = match priced.cost.total() {
            // At a price of 0, any number of tokens is known to cost nothing.
            Money::ZERO => priced.cost,
            estimate => Cost { known: Money::ZERO, estimate, unreported: 1, ..priced.cost },
        };
        Self { is_estimated: true, cost, ..priced }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Spend {
    pub usage: Usage,
    pub cost: Cost,
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.usage += more.usage;
        self.cost += more.cost;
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
    pub fn add(&mut self, bill: &Bill) {
        let usage = if bill.is_estimated { Usage::default() } else { bill.usage };
        *self += Self { usage, cost: bill.cost };
    }
}

/// The model calls of one [`SLOT`] of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slot {
    pub calls: u32,
    pub cost: Cost,
}

/// When the slot begins that holds `time`.
pub fn slot_of(time: Millis) -> Millis {
    time - time.rem_euclid(SLOT)
}

#[derive(Clone, Debug, Default)]
pub struct Meter {
    pub total: Spend,
    pub by_route: BTreeMap<Route, Spend>,
    /// The reported tokens among those that no log has.
    pub(super) auxiliary: BTreeMap<Route, Usage>,
    pub steps: u64,
    pub tool_calls: u64,
    /// What the newest step of any agent cost.
    pub last_step: Money,
    pub recent_steps: VecDeque<Usage>,
    /// Of the 24 hours before the newest call, by the time at which each began.
    pub slots: BTreeMap<Millis, Slot>,
    /// Money by the time at which its bucket began.
    burn: VecDeque<(Millis, Money)>,
}

impl Meter {
    pub(super) fn add(&mut self, bill: &Bill) {
        self.total.add(bill);
        self.by_route.entry(bill.route.clone()).or_default().add(bill);
        if bill.kind == Billed::Auxiliary && !bill.is_estimated {
            *self.auxiliary.entry(bill.route.clone()).or_default() += bill.usage;
        }
        if bill.kind == Billed::Step {
            self.steps += 1;
            self.last_step = bill.cost.total();
        }
        if bill.kind == Billed::Step && !bill.is_estimated {
            if self.recent_steps.len() == RECENT_STEPS {
                self.recent_steps.pop_front();
            }
            self.recent_steps.push_back(bill.usage);
        }
        let slot = self.slots.entry(slot_of(bill.time)).or_default();
        slot.calls += 1;
        slot.cost += bill.cost;
        while self.slots.first_key_value().is_some_and(|(began, _)| *began < slot_of(bill.time - DAY)) {
            self.slots.pop_first();
        }
        let cost = bill.cost.total();
        match self.burn.back_mut() {
            Some((since, money)) if bill.time < *since + BURN_BUCKET => *money += cost,
            _ => self.burn.push_back((bill.time, cost)),
        }
        while self.burn.front().is_some_and(|(since, _)| *since < bill.time - BURN_WINDOW) {
            self.burn.pop_front();
        }
    }

    pub(super) fn convert(&mut self, convert: &dyn Fn(Money) -> Money) {
        let spends = self.by_route.values_mut().chain([&mut self.total]).map(|spend| &mut spend.cost);
        for cost in spends.chain(self.slots.values_mut().map(|slot| &mut slot.cost)) {
            *cost = cost.converted(convert);
        }
        for money in self.burn.iter_mut().map(|(_, money)| money).chain([&mut self.last_step]) {
            *money = convert(*money);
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

    /// Whether the route has ever hit its cache. The pi-ai adapter leaves a count of zero out, so before a hit a cache
    /// that misses can't be told from none.
    pub fn has_seen_hit(&self, route: &Route) -> bool {
        self.by_route.get(route).is_some_and(|spend| spend.usage.cache_read > 0)
    }

    pub fn recent_hit_pct(&self) -> Option<u64> {
        let mut sum = Usage::default();
        self.recent_steps.iter().for_each(|usage| sum += *usage);
        (sum.context() > 0).then(|| sum.hit_pct())
    }
}
