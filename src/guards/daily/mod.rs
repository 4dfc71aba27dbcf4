//! Holds every run of a harness once all of them together have spent a day's budget.

pub mod ledger;

use std::fmt;

use serde::{Deserialize, Serialize};

use self::ledger::{Day, Milestone, Passed};
use super::entry::{Action, Entry, Lift};
use super::settings::{Policy, table};
use super::{About, Gate, Lifted, Limit, LimitKind, Scope, Seen, Stance, Underway, Verdict, WARN_PCT};
use crate::domain::Millis;
use crate::domain::grant::Grant;
use crate::domain::money::{Cost, Currency, Money};
use crate::domain::usage::percent;
use crate::session::agent::Agent;
use crate::words::{phrase, tr};

/// The daily budget covers the whole harness, so no project has one of its own.
pub const BUDGET_KEY: &str = "costDailyBudget";

table! {
    "costDailyBudget" budget: Money = Money::ZERO, phrase("setting-costDailyBudget");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Finding {
    /// `since` is the same for all runs that one passing of the budget holds.
    Daily { spent: Money, budget: Money, currency: Currency, estimated: bool, since: Millis },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Daily { spent, budget, currency, estimated, .. } = *self;
        let [spent, budget] = [spent, budget].map(|money| money.show(currency));
        let doubt = if estimated { tr("estimated-price-or-usage-is-missing") } else { "" };
        f.write_str(&(tr!("all-runs-spent-in-24-hours", spent, budget) + doubt))
    }
}

#[derive(Debug, Default)]
pub struct DailyBudget {
    /// What all runs have spent. It is `None` until the supervisor has set it, and for a stored log.
    day: Option<Day>,
    /// The last milestone of each kind that this run has passed. The ledger tells the other runs.
    milestones: Vec<Milestone>,
}

impl Gate for DailyBudget {
    fn about() -> About {
        About {
            name: phrase("daily-budget"),
            settings: EXPLAINED,
            stance: |all| match &all.cost {
                cost if !cost.enabled || all.daily.budget.is_zero() => Stance::Off,
                cost if cost.hard_stop => Stance::Stops,
                _ => Stance::Warns,
            },
            fails_closed: true,
            advice: "All runs are held at the budget. Bring the work to a good place to stop, and report where it stands.",
            budget: Some(Scope::AllRuns),
            ..About::DEFAULT
        }
    }

    fn on_event(&mut self, Seen { bill, policy, .. }: &Seen) -> Vec<Verdict> {
        let Some((day, bill)) = self.day.as_mut().zip(*bill) else { return Vec::new() };
        // The ledger hears of this bill only after the gates have judged it.
        *day = day.after(bill.cost);
        let budget = policy.settings.daily.budget;
        let level = |spent: Money| [100, WARN_PCT].into_iter().find(|pct| percent(spent.0, budget.0) >= *pct);
        let told = day.warned.filter(|(_, of)| *of == budget).and_then(|(spent, _)| level(spent));
        let is_due = match level(day.cost.total()) {
            Some(100) if policy.daily == Stance::Stops => false,
            reached => reached > told,
        };
        Vec::from_iter(is_due.then(|| Verdict::Warn(finding(day, policy))))
    }

    fn on_entry(&mut self, entry: &Entry) {
        match entry.action {
            Action::Warned { finding: super::Finding::Daily(Finding::Daily { spent, budget, currency, .. }) } => {
                self.day.iter_mut().for_each(|day| day.warned = Some((spent, budget)));
                self.pass(entry.time, currency, Passed::Warned { spent, budget });
            }
            Action::Held { finding: super::Finding::Daily(Finding::Daily { budget, since, currency, .. }), .. } => {
                self.pass(since, currency, Passed::Held { budget });
            }
            _ => {}
        }
    }

    fn on_lifted(&mut self, lifted: &Lifted) {
        let Some((_, super::Finding::Daily(Finding::Daily { since, .. }))) = lifted.hold else { return };
        let currency = lifted.prices.currency;
        if let Some(Grant::Money(allowance)) = lifted.grant {
            let amount = allowance.in_currency_of(lifted.prices);
            self.day.iter_mut().for_each(|day| (day.held_at, day.allowed) = (None, amount));
            // Whatever the clocks say, it comes after the hold that it ends.
            self.pass(
                lifted.time.max(since + 1),
                currency,
                Passed::Allowed { amount, before: Money::ZERO, from: None },
            );
        } else if lifted.by == Lift::Lapsed {
            // A ledger that learns of the hold from this run must learn of its end too.
            self.pass(since + 1, currency, Passed::Ended);
        }
    }

    fn before_step(&self, _: &Agent, policy: &Policy) -> Option<super::Finding> {
        self.day.as_ref().filter(|day| day.is_over(policy.settings.daily.budget)).map(|day| finding(day, policy))
    }

    fn on_currency(&mut self, convert: &dyn Fn(Money) -> Money) {
        self.day = self.day.map(|day| day.converted(convert));
    }

    fn may_be_used_up(&self, underway: &Underway, policy: &Policy) -> bool {
        let after = |day: Day| day.after(Cost::known(underway.cost));
        self.day.is_some_and(|day| after(day).is_over(policy.settings.daily.budget))
    }

    fn limits(&self, policy: &Policy) -> Vec<Limit> {
        let Some(day) = self.day else { return Vec::new() };
        let (used, budget) = (day.cost.total(), policy.settings.daily.budget);
        let more = day.allowance(budget);
        let whole = if more.is_zero() { budget } else { budget.max(used + more) };
        vec![Limit { kind: LimitKind::Daily, used: used.0, whole: whole.0 }]
    }

    fn has_lapsed(&self, _: &Agent, policy: &Policy) -> bool {
        self.day.as_ref().is_some_and(|day| !day.is_over(policy.settings.daily.budget))
    }
}

/// What passes between one run's gates and the ledger of all runs.
impl super::Gates {
    pub fn set_day(&mut self, day: Day) {
        self.daily.day = Some(day);
    }

    pub fn milestones(&self) -> &[Milestone] {
        &self.daily.milestones
    }

    /// Takes from the run's `earlier` gates what no log and no entry can rebuild.
    pub fn succeed(&mut self, earlier: &Self) {
        self.daily.day = earlier.daily.day;
    }
}

impl DailyBudget {
    fn pass(&mut self, time: Millis, currency: Currency, passed: Passed) {
        Milestone { time, currency: Some(currency), passed }.keep_in(&mut self.milestones);
    }
}

fn finding(day: &Day, policy: &Policy) -> super::Finding {
    let (budget, currency) = (policy.settings.daily.budget, policy.prices.currency);
    Finding::Daily { spent: day.cost.total(), budget, currency, estimated: !day.cost.is_complete(), since: day.since }
        .into()
}
