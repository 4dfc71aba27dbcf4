//! What a release of the cost fuse allows. The key, the command, the harness's card and the phone all ask here.

use super::{CostFuse, Finding, Settings};
use crate::domain::grant::{Allowance, Grant};
use crate::domain::money::{Currency, Money};
use crate::domain::prices::Prices;
use crate::guards::Lifted;
use crate::guards::settings::Policy;

/// What the first release about money allows, in dollars.
const FIRST_AMOUNT: Money = Money::units(1);
/// Each release doubles the next one's amount. This cap keeps that within a number's range.
const MOST_DOUBLINGS: u32 = 20;

/// A turn's budget after a release about tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Raised {
    /// What the turn had used at the release.
    pub from: u64,
    pub to: u64,
}

/// What the first release about money allows, in the currency in force.
pub fn first_amount(prices: &Prices) -> Money {
    prices.exchange.convert(FIRST_AMOUNT, Currency::Usd, prices.currency)
}

impl CostFuse {
    /// What a release of `finding` allows if it names no amount.
    ///
    /// A warning comes while some of its budget is left, and a release must not take that away.
    pub(super) fn next_grant(&self, finding: &Finding, is_warning: bool, policy: &Policy) -> Grant {
        let (settings, times) = (&policy.settings.cost, 1 << self.releases.min(MOST_DOUBLINGS));
        if finding.counts_tokens() {
            let budget = if settings.turn_budget > 0 { settings.turn_budget } else { Settings::default().turn_budget };
            let left = if is_warning { self.turn_limit(settings).saturating_sub(self.turn.spent) } else { 0 };
            return Grant::Tokens(budget.saturating_mul(times).saturating_add(left));
        }
        let left =
            if is_warning { settings.unattended_budget.minus(Money(self.unattended.spent)) } else { Money::ZERO };
        let money = first_amount(&policy.prices).scaled(times, 1) + left;
        Grant::Money(Allowance { money, currency: policy.prices.currency })
    }

    pub(super) fn release(&mut self, lifted: &Lifted) {
        // A release that is a message is told twice: by that message, and by its entry.
        let is_news = self.warning.take().is_some() | lifted.hold.is_some();
        match lifted.grant {
            Some(_) if !is_news => return,
            Some(Grant::Tokens(tokens)) => {
                self.raised = Some(Raised { from: self.turn.spent, to: self.turn.spent.saturating_add(tokens) });
            }
            Some(Grant::Money(allowance)) => {
                self.restart_unattended();
                self.allowance = Some(allowance.in_currency_of(lifted.prices));
            }
            None => self.waive(lifted.root_turn),
        }
        self.releases += u32::from(is_news);
    }

    /// A release word frees this turn of the token rules. The money budget starts again, as after any words of a person.
    pub(super) fn waive(&mut self, turn: u32) {
        (self.waived_turn, self.allowance) = (Some(turn), None);
        self.caches.rest_all();
        self.restart_unattended();
    }
}
