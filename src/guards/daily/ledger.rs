//! What the runs of a machine's harnesses have spent in the last 24 hours, and where the daily budget stands.
//!
//! A record states a run's totals by slot of time, not additions. So a run may be read any number of times,
//! and the sum stays right.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::domain::money::{Cost, Currency, Money};
use crate::domain::prices::Prices;
use crate::domain::{DAY, Millis, SessionId};
use crate::session::meter::{Meter, SLOT, Slot, slot_of};

/// A hold that nobody ends is forgotten after this long, unless the money is still over the budget.
const MILESTONES_KEPT: Millis = 90 * DAY;

/// The last 24 hours of one harness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Day {
    pub cost: Cost,
    /// The budget that holds the harness. Time doesn't end that.
    pub held_at: Option<Money>,
    /// When the hold began. Without a hold, it is the time that a new one would get.
    pub since: Millis,
    /// What is left of the amount that the last release allowed.
    pub allowed: Money,
    /// The budget that held the harness before that release.
    pub allowed_under: Money,
    /// What was spent at the last warning, and the budget then.
    pub warned: Option<(Money, Money)>,
}

impl Day {
    /// What the last release still allows. A budget that was lowered since takes that back.
    pub fn allowance(&self, budget: Money) -> Money {
        if budget >= self.allowed_under { self.allowed } else { Money::ZERO }
    }

    /// The day once this has been spent too.
    pub fn after(mut self, cost: Cost) -> Self {
        self.cost += cost;
        Self { allowed: self.allowed.minus(cost.total()), ..self }
    }

    pub fn converted(self, convert: impl Fn(Money) -> Money) -> Self {
        Self {
            cost: self.cost.converted(&convert),
            held_at: self.held_at.map(&convert),
            since: self.since,
            allowed: convert(self.allowed),
            allowed_under: convert(self.allowed_under),
            warned: self.warned.map(|(spent, budget)| (convert(spent), convert(budget))),
        }
    }

    pub fn is_over(&self, budget: Money) -> bool {
        let is_spent = self.cost.total() >= budget && self.allowance(budget).is_zero();
        !budget.is_zero() && (is_spent || self.held_at.is_some_and(|held_at| budget <= held_at))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    pub time: Millis,
    /// The currency of the amounts in `passed`. `None` stands for that of the milestone's record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub currency: Option<Currency>,
    #[serde(flatten)]
    pub passed: Passed,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Passed {
    Warned {
        spent: Money,
        budget: Money,
    },
    Held {
        budget: Money,
    },
    /// `before` is what all runs had spent in the slot of that release, which is not part of the amount.
    Allowed {
        amount: Money,
        before: Money,
        /// The slot from which spending counts against it, where the clock has gone back behind that of the release.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<Millis>,
    },
    /// The hold is over, as when the budget was raised or switched off.
    Ended,
}

impl Passed {
    fn converted(self, convert: impl Fn(Money) -> Money) -> Self {
        match self {
            Self::Warned { spent, budget } => Self::Warned { spent: convert(spent), budget: convert(budget) },
            Self::Held { budget } => Self::Held { budget: convert(budget) },
            Self::Allowed { amount, before, from } => {
                Self::Allowed { amount: convert(amount), before: convert(before), from }
            }
            Self::Ended => Self::Ended,
        }
    }
}

impl Milestone {
    fn is_news_to(&self, known: &[Self]) -> bool {
        !known.iter().any(|other| discriminant(&other.passed) == discriminant(&self.passed) && other.time >= self.time)
    }

    pub(super) fn keep_in(self, known: &mut Vec<Self>) {
        if self.is_news_to(known) {
            known.retain(|other| discriminant(&other.passed) != discriminant(&self.passed));
            known.push(self);
        }
    }
}

/// Start, calls, known and estimated money in 10⁻¹², unpriced calls and calls without usage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct SlotRow(Millis, u32, u64, u64, u32, u32);

impl SlotRow {
    fn of(start: Millis, Slot { calls, cost }: Slot) -> Self {
        Self(start, calls, cost.known.0, cost.estimate.0, cost.unpriced, cost.unreported)
    }

    fn start(&self) -> Millis {
        self.0
    }

    fn calls(&self) -> u32 {
        self.1
    }

    fn cost(&self, convert: impl Fn(Money) -> Money) -> Cost {
        Cost { known: Money(self.2), estimate: Money(self.3), unpriced: self.4, unreported: self.5 }.converted(convert)
    }
}

/// All or part of what is known of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub root: SessionId,
    /// Names the harness's home, where that is on this machine. Any other harness's runs are known from its list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub home: Option<u64>,
    currency: Currency,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    slots: Vec<SlotRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    milestones: Vec<Milestone>,
}

impl Record {
    pub fn blank(root: SessionId, home: Option<u64>) -> Self {
        Self { root, home, ..Self::default() }
    }

    /// The cost of all its slots, in its own currency.
    fn cost(&self) -> Cost {
        self.slots.iter().map(|slot| slot.cost(|money| money)).sum()
    }
}

/// One run, as far as it has been read.
pub struct RunSpending<'a> {
    pub root: &'a SessionId,
    pub meter: &'a Meter,
    pub milestones: &'a [Milestone],
    pub prices: &'a Prices,
    /// The whole run was read, by the prices that count, so `meter` may correct a sum and not only extend it.
    pub is_authority: bool,
}

/// Says which records are those of the harness in question.
pub type Membership<'a> = &'a dyn Fn(&Record) -> bool;

/// A harness's day as it was last summed from all records.
#[derive(Debug)]
struct DaySum {
    day: Day,
    currency: Currency,
    /// The slot in which the sum was made.
    slot: Millis,
    /// No money and no milestone grows too old within these times.
    lasts: Range<Millis>,
}

#[derive(Debug, Default)]
pub struct Ledger {
    /// They are boxed, since a map's nodes are half empty and a day can have thousands.
    records: BTreeMap<SessionId, Box<Record>>,
    /// By harness.
    summed: BTreeMap<u64, DaySum>,
    /// The runs whose record differs from the stored one.
    unsaved: BTreeSet<SessionId>,
    /// How far the clock was set ahead of late, and when that last happened.
    set_ahead: (Millis, Millis),
}

impl Ledger {
    fn get(&self, root: &SessionId) -> Option<&Record> {
        self.records.get(root).map(Box::as_ref)
    }

    fn all(&self) -> impl Iterator<Item = &Record> {
        self.records.values().map(Box::as_ref)
    }

    pub fn merge(&mut self, news: Record) {
        self.summed.clear();
        self.unsaved.insert(news.root.clone());
        let known = self.records.entry(news.root.clone()).or_default();
        if known.currency != news.currency && !news.slots.is_empty() {
            known.slots.clear();
            for milestone in &mut known.milestones {
                milestone.currency.get_or_insert(known.currency);
            }
        }
        if known.slots.is_empty() {
            known.currency = news.currency;
            // Most runs never need more, and a day can have thousands of them.
            known.slots.reserve_exact(news.slots.len());
        }
        (known.root, known.home) = (news.root, news.home.or(known.home));
        for slot in news.slots {
            match known.slots.binary_search_by_key(&slot.start(), SlotRow::start) {
                Ok(at) if known.slots[at].calls() <= slot.calls() => known.slots[at] = slot,
                Ok(_) => {}
                Err(at) => known.slots.insert(at, slot),
            }
        }
        news.milestones.into_iter().for_each(|milestone| milestone.keep_in(&mut known.milestones));
    }

    /// Call it when the runs that belong to the harness, or the prices, have changed.
    pub fn outdate(&mut self) {
        self.summed.clear();
    }

    /// Call it when a harness lists a session anew. One that has spent nothing changes no sum.
    pub fn on_listed(&mut self, session: &SessionId) {
        if self.records.contains_key(session) {
            self.outdate();
        }
    }

    /// Gives `home` the records of the runs that are stored in it.
    pub fn claim(&mut self, home: u64, is_stored: impl Fn(&SessionId) -> bool) {
        for record in self.records.values_mut().filter(|record| record.home != Some(home) && is_stored(&record.root)) {
            record.home = Some(home);
            self.unsaved.insert(record.root.clone());
        }
        self.outdate();
    }

    /// The records that have changed since the last call. One that is gone is `None`.
    pub fn take_unsaved(&mut self) -> Vec<(SessionId, Option<&Record>)> {
        std::mem::take(&mut self.unsaved).into_iter().map(|root| (root.clone(), self.get(&root))).collect()
    }

    /// Takes what is new in a run of `harness`. A step that only adds money extends the sum without a walk over all runs.
    pub fn note(&mut self, harness: u64, run: &RunSpending, home: Option<u64>, is_member: Membership, now: Millis) {
        let blank = Record::default();
        let (known, currency) = (self.get(run.root).unwrap_or(&blank), run.prices.currency);
        let is_news = |slot: &SlotRow| match known.slots.binary_search_by_key(&slot.start(), SlotRow::start) {
            Ok(at) if slot.calls() == known.slots[at].calls() => run.is_authority && *slot != known.slots[at],
            Ok(at) => slot.calls() > known.slots[at].calls(),
            Err(_) => true,
        };
        let recent = || run.meter.slots.range(window(now)..).map(|(start, slot)| SlotRow::of(*start, *slot));
        let mut slots: Vec<_> = recent().filter(is_news).collect();
        if (known.currency != currency && !slots.is_empty()) || home.is_some_and(|home| known.home != Some(home)) {
            slots = recent().collect();
        }
        let mut milestones = run.milestones.to_vec();
        milestones
            .retain(|milestone| milestone.time > now - MILESTONES_KEPT && milestone.is_news_to(&known.milestones));
        if slots.is_empty() && milestones.is_empty() {
            return;
        }
        let is_in_sum = !self.records.contains_key(run.root) || (known.currency == currency && is_member(known));
        let (cost_before, steady) = (known.cost(), now - self.lead(now));
        let extensible = self.summed.remove(&harness).filter(|sum| {
            let only_adds = milestones.is_empty() && slots.iter().all(|slot| slot.start() >= sum.slot);
            is_in_sum && only_adds && sum.currency == currency && sum.lasts.contains(&steady)
        });
        let news = Record { root: run.root.clone(), home, currency, slots, milestones: Vec::new() };
        self.merge(news.clone());
        for Milestone { time, currency: own, passed } in &mut milestones {
            if let Passed::Allowed { before, .. } = passed {
                let spent = self.spent_before_release(*time, is_member, run.prices, now);
                *before = run.prices.exchange.convert(spent, currency, own.unwrap_or(currency));
            }
        }
        self.merge(Record { milestones, ..news });
        let record = &self.records[run.root];
        let added = record.cost().since(cost_before);
        // A correction that lowers the run's cost takes a new sum.
        if let Some(sum) = extensible
            && is_member(record)
            && record.cost().since(added) == cost_before
        {
            self.summed.insert(harness, DaySum { day: sum.day.after(added), ..sum });
        }
    }

    /// The money that is spent already, and lies in the slots which count against a release at `time`.
    fn spent_before_release(&self, time: Millis, is_member: Membership, prices: &Prices, now: Millis) -> Money {
        // What lies in the future was spent before the clock was set back.
        let future = self.spent(slot_of(now.max(time)) + 1..=Millis::MAX, is_member, prices);
        self.spent(slot_of(time)..=slot_of(time), is_member, prices).total() + future.total()
    }

    pub fn day(&mut self, harness: u64, is_member: Membership, prices: &Prices, now: Millis) -> Day {
        let day = match self.summed.get(&harness) {
            Some(sum) if sum.slot == slot_of(now) => sum.day,
            _ => {
                let steady = now - self.lead(now);
                self.forget_old(steady);
                self.count_releases_from(slot_of(now), is_member, prices);
                let day = self.sum(is_member, prices, steady);
                let milestones = self.all().flat_map(|record| &record.milestones);
                let expiries = milestones.flat_map(|it| [it.time + DAY, it.time + MILESTONES_KEPT]);
                let until = expiries.filter(|time| *time > steady).fold(slot_of(steady) + SLOT, Millis::min);
                let (currency, slot) = (prices.currency, slot_of(now));
                self.summed.insert(harness, DaySum { day, currency, slot, lasts: steady..until });
                day
            }
        };
        if day.held_at.is_some() { day } else { Day { since: day.since.max(now), ..day } }
    }

    /// Money that was spent before a jump of the clock stays in the sum for its real 24 hours.
    pub fn clock_was_set(&mut self, by: Millis, now: Millis) {
        self.set_ahead = ((self.lead(now - by) + by).max(0), now);
    }

    fn lead(&self, now: Millis) -> Millis {
        let (by, at) = self.set_ahead;
        if now - at < DAY { by } else { 0 }
    }

    /// Ends the harness's hold for good if the budget is now higher or off, so that a lower one later starts afresh.
    pub fn raise(&mut self, day: &Day, budget: Money, is_member: Membership, now: Millis) {
        if !day.held_at.is_some_and(|held_at| budget > held_at || budget.is_zero()) {
            return;
        }
        let is_held = |record: &&Record| record.milestones.iter().any(|milestone| milestone.time == day.since);
        let held = self.all().filter(is_held).find(|record| is_member(record)).cloned();
        if let Some(record) = held {
            let milestones = vec![Milestone { time: now.max(day.since + 1), currency: None, passed: Passed::Ended }];
            self.merge(Record { slots: Vec::new(), milestones, ..record });
        }
    }

    /// A release that no run's journal has, since it is for a task that has not begun. `record` names that task.
    pub fn allow(
        &mut self,
        record: Record,
        amount: Money,
        day: &Day,
        member: Membership,
        prices: &Prices,
        now: Millis,
    ) {
        let time = now.max(day.since + 1);
        let passed =
            Passed::Allowed { amount, before: self.spent_before_release(time, member, prices, now), from: None };
        self.merge(Record { milestones: vec![Milestone { time, currency: Some(prices.currency), passed }], ..record });
    }

    /// Once the clock is set back, money goes into slots from before a release, and must still use its amount up.
    fn count_releases_from(&mut self, slot: Millis, is_member: Membership, prices: &Prices) {
        let start_of = |milestone: &Milestone| match milestone.passed {
            Passed::Allowed { from, .. } => Some(from.unwrap_or(slot_of(milestone.time))).filter(|start| *start > slot),
            _ => None,
        };
        let ahead = self.all().filter_map(|record| {
            let (at, start) = record.milestones.iter().enumerate().find_map(|(at, it)| Some((at, start_of(it)?)))?;
            is_member(record)
                .then(|| (record.root.clone(), at, self.spent(slot..=start - 1, is_member, prices).total()))
        });
        for (root, at, spent) in Vec::from_iter(ahead) {
            let Some(record) = self.records.get_mut(&root) else { continue };
            if let Milestone { currency, passed: Passed::Allowed { before, from, .. }, .. } = &mut record.milestones[at]
            {
                let spent = prices.exchange.convert(spent, prices.currency, currency.unwrap_or(record.currency));
                (*before, *from) = (*before + spent, Some(slot));
            }
            self.unsaved.insert(root);
        }
    }

    fn forget_old(&mut self, now: Millis) {
        for record in self.records.values_mut() {
            record.slots.retain(|slot| slot.start() >= window(now));
            record.milestones.retain(|milestone| milestone.time > now - MILESTONES_KEPT);
        }
        let empty = self.records.extract_if(.., |_, record| record.slots.is_empty() && record.milestones.is_empty());
        self.unsaved.extend(empty.map(|(root, _)| root));
    }

    fn spent(&self, starts: RangeInclusive<Millis>, is_member: Membership, prices: &Prices) -> Cost {
        let of_record = |record: &Record| {
            let convert = |money| prices.exchange.convert(money, record.currency, prices.currency);
            record
                .slots
                .iter()
                .filter(|slot| starts.contains(&slot.start()))
                .map(|slot| slot.cost(convert))
                .sum::<Cost>()
        };
        self.all().filter(|record| is_member(record)).map(of_record).sum()
    }

    fn sum(&self, is_member: Membership, prices: &Prices, now: Millis) -> Day {
        let spent_from = |start| self.spent(start..=Millis::MAX, is_member, prices);
        let members = self.all().filter(|record| !record.milestones.is_empty() && is_member(record));
        let in_our_currency = |(record, milestone): (&Record, &Milestone)| {
            let from = milestone.currency.unwrap_or(record.currency);
            (milestone.time, milestone.passed.converted(|money| prices.exchange.convert(money, from, prices.currency)))
        };
        let all = members.flat_map(|record| record.milestones.iter().map(move |milestone| (record, milestone)));
        let mut milestones: Vec<_> = all.map(in_our_currency).collect();
        milestones.sort_by_key(|(time, _)| *time);
        let mut day = Day { cost: spent_from(window(now)), ..Day::default() };
        for (time, passed) in milestones {
            let is_recent = time > now - DAY;
            match passed {
                Passed::Warned { spent, budget } => day.warned = is_recent.then_some((spent, budget)),
                Passed::Held { .. } if day.held_at.is_some() => {}
                Passed::Held { budget } => {
                    day =
                        Day { held_at: Some(budget), since: time, allowed: Money::ZERO, allowed_under: budget, ..day };
                }
                Passed::Allowed { amount, before, from } if is_recent => {
                    let allowed = (amount + before).minus(spent_from(from.unwrap_or(slot_of(time))).total());
                    (day.held_at, day.since, day.allowed) = (None, time + 1, allowed);
                }
                Passed::Allowed { .. } | Passed::Ended => (day.held_at, day.since) = (None, time + 1),
            }
        }
        day
    }
}

/// When the oldest slot begins that still counts. Money thus stays up to one slot longer, and never shorter.
fn window(now: Millis) -> Millis {
    slot_of(now - DAY)
}
