//! Finds a run that re-bills its context or outspends a budget.

mod cache;
mod finding;
mod release;

use serde::{Deserialize, Serialize};

use self::cache::Caches;
pub use self::finding::Finding;
use self::release::Raised;
pub use self::release::first_amount;
use super::entry::{Action, Entry, Lift};
use super::settings::{Policy, Preset, reached, table};
use super::{
    About, Claimed, Gate, GateId, HumanMessage, Lifted, Limit, LimitKind, Scope, Seen, Stance, Underway, Verdict,
    WARN_PCT,
};
use crate::domain::Millis;
use crate::domain::event::{Body, Ending};
use crate::domain::grant::Grant;
use crate::domain::message::Author;
use crate::domain::money::{Cost, Currency, Money};
use crate::domain::prices::Basis;
use crate::domain::usage::percent;
use crate::session::agent::Agent;
use crate::words::phrase;

/// What a run may spend after a person has last written to it.
pub const BUDGET_KEY: &str = "costUnattendedBudget";

table! {
    "costEnabled" enabled: bool = true, phrase("setting-costEnabled");
    "costCacheFloorPct" cache_floor_pct: u64 = 50, phrase("setting-costCacheFloorPct");
    "costContextMin" context_min: u64 = 80_000, phrase("setting-costContextMin");
    "costHardStop" hard_stop: bool = true, phrase("setting-costHardStop");
    "costRequestInputMax" request_input_max: u64 = 100_000, phrase("setting-costRequestInputMax");
    "costStepAllowance" step_allowance: u64 = 5_000, phrase("setting-costStepAllowance");
    "costTurnBudget" turn_budget: u64 = 500_000, phrase("setting-costTurnBudget");
    "costUnattendedBudget" unattended_budget: Money = Money::units(10), phrase("setting-costUnattendedBudget");
    "routeCacheMode" cache_mode: CacheMode = CacheMode::Auto, phrase("setting-routeCacheMode");
}

impl Settings {
    fn has_a_limit(&self) -> bool {
        let counts_resends = self.request_input_max > 0 && self.cache_mode != CacheMode::Cached;
        counts_resends || self.turn_budget > 0 || self.unattended_budget > Money::ZERO
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheMode {
    Auto,
    Cached,
    Nocache,
}

/// What is spent against one budget.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub spent: u64,
    /// The highest share that the operator was told of, in percent.
    told_pct: u64,
}

impl Budget {
    fn is_untold(&self, limit: u64, pct: u64) -> bool {
        limit > 0 && percent(self.spent, limit) >= pct && self.told_pct < pct
    }
}

/// What counts against a run's own budgets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spending {
    /// The money since a person last spoke.
    pub unattended: Money,
    /// Part of that money is an estimate.
    pub is_estimated: bool,
    /// The money that a release has allowed in place of the budget.
    pub allowance: Option<Money>,
    /// The uncached tokens of this turn.
    pub turn_tokens: u64,
    /// No limit on tokens applies now.
    pub is_waived: bool,
}

impl super::Gates {
    pub fn spending(&self) -> Spending {
        let CostFuse { unattended, estimated, allowance, turn, .. } = self.cost;
        let (unattended, is_waived) = (Money(unattended.spent), self.cost.is_waived());
        Spending { unattended, is_estimated: estimated, allowance, turn_tokens: turn.spent, is_waived }
    }
}

/// Watches one run.
#[derive(Clone, Debug, Default)]
pub struct CostFuse {
    caches: Caches,
    /// The money that a release allowed. Until a person speaks, it is the fuse's only limit, and `unattended` counts against it.
    pub allowance: Option<Money>,
    /// The turn's budget after a release about tokens. It is the only token rule until the next turn's budget begins.
    raised: Option<Raised>,
    /// Uncached tokens of this turn.
    pub turn: Budget,
    /// Money since a person last spoke.
    pub unattended: Budget,
    /// Part of the unattended money is an estimate.
    pub estimated: bool,
    /// The root's turn that a release word waived.
    waived_turn: Option<u32>,
    /// The last warning of the root's present turn, while nobody has released it.
    warning: Option<Finding>,
    /// Releases since a person last gave new directions. Each doubles the next.
    releases: u32,
    /// The release word that ended a hold. The turn that delivers it is the waived one.
    release_message: Option<String>,
}

impl Gate for CostFuse {
    fn about() -> About {
        About {
            name: phrase("cost-fuse"),
            settings: EXPLAINED,
            stance: |all| match &all.cost {
                cost if !cost.enabled || !cost.has_a_limit() => Stance::Off,
                cost if cost.hard_stop => Stance::Stops,
                _ => Stance::Warns,
            },
            apply_preset: |all, preset, currency| {
                all.cost.hard_stop = preset != Preset::Wild;
                if currency == Currency::Cny {
                    all.cost.unattended_budget = Money::units(70);
                }
            },
            fails_closed: true,
            advice: "Finish in as few steps as you can, or stop and report where the work stands.",
            budget: Some(Scope::OneRun),
            ..About::DEFAULT
        }
    }

    fn on_event(&mut self, Seen { event, agent, bill, comes_after_rest, policy, .. }: &Seen) -> Vec<Verdict> {
        if matches!(event.body, Body::TurnStart) && agent.is_root() {
            self.warning = None;
        }
        // A turn that takes up a failed one goes on with the same work, as soon as it can.
        if *comes_after_rest && !agent.last_ending.as_ref().is_some_and(Ending::is_failure) {
            self.caches.rest(&agent.address.id);
        }
        let Some(bill) = bill.filter(|bill| !bill.is_free) else { return Vec::new() };
        let (settings, currency) = (&policy.settings.cost, policy.prices.currency);
        let counted = self.caches.count(&agent.address.id, bill, settings);
        self.turn.spent = self.turn.spent.saturating_add(counted.tokens);
        self.count_money(bill.cost);
        // A run that is about to be held needs no warning.
        if agent.continuing && settings.hard_stop && self.objection(agent, settings, currency).is_some() {
            return Vec::new();
        }
        let resend = if settings.hard_stop || self.is_released() { None } else { counted.resend };
        let warnings = resend.into_iter().chain(self.untold(settings, currency));
        let notes = counted.note.into_iter().map(|note| Verdict::Note(note.into()));
        notes.chain(warnings.map(|finding| Verdict::Warn(finding.into()))).collect()
    }

    fn on_human(&mut self, HumanMessage { message, lifts, is_held, root_turn }: &HumanMessage) {
        // The release key does the same as a message and as an entry, which is what `on_lifted` says.
        if message.author == Author::Release {
            return;
        }
        self.restart_unattended();
        self.allowance = None;
        if !message.asks_release() {
            self.releases = 0;
        }
        match lifts {
            // A word for a warning frees the turn that runs, and not a later one for which it was queued.
            Some((GateId::Cost, Lift::Release)) if *is_held => self.release_message = Some(message.id.clone()),
            // Children that still run must not trip on the old ledger before the root takes the message.
            Some((_, Lift::Message)) => self.start_ledger(root_turn.saturating_add(1), true),
            _ => {}
        }
    }

    fn on_claimed(&mut self, claimed: &Claimed) {
        if claimed.starts_work && claimed.message.author != Author::Release {
            // A cache goes cold between two scheduled turns, as it does while a person is away.
            let follows_rest = !claimed.is_steer && (claimed.is_human || claimed.message.is_scheduled());
            self.start_ledger(claimed.root_turn, follows_rest);
            if self.release_message.take_if(|id| *id == claimed.message.id).is_some() {
                self.waive(claimed.root_turn);
            }
        }
    }

    fn on_entry(&mut self, entry: &Entry) {
        match &entry.action {
            Action::Warned { finding: super::Finding::Cost(finding) } => self.told(finding),
            Action::Recounted { finding: super::Finding::Cost(finding) } => self.recount(finding),
            _ => {}
        }
    }

    fn on_lifted(&mut self, lifted: &Lifted) {
        if lifted.by == Lift::Release {
            self.release(lifted);
        }
    }

    fn follow_clock(&mut self, by: Millis) {
        self.caches.follow_clock(by);
    }

    fn on_currency(&mut self, convert: &dyn Fn(Money) -> Money) {
        self.unattended.spent = convert(Money(self.unattended.spent)).0;
        self.allowance = self.allowance.map(convert);
    }

    fn before_step(&self, agent: &Agent, policy: &Policy) -> Option<super::Finding> {
        let finding = self.objection(agent, &policy.settings.cost, policy.prices.currency)?;
        (!self.has_lapsed(agent, policy)).then(|| finding.into())
    }

    fn may_be_used_up(&self, underway: &Underway, policy: &Policy) -> bool {
        let settings = &policy.settings.cost;
        let money = self.unattended.spent.saturating_add(underway.cost.0);
        let tokens = underway.agents.iter().map(|agent| self.caches.expected(agent));
        let tokens = tokens.fold(self.turn.spent, u64::saturating_add);
        reached(money, self.allowance.unwrap_or(settings.unattended_budget).0)
            || (!self.is_waived() && reached(tokens, self.turn_limit(settings)))
    }

    fn has_lapsed(&self, agent: &Agent, policy: &Policy) -> bool {
        policy.prices.basis(&agent.route) == Basis::Free
    }

    fn passed_unseen(&mut self, policy: &Policy) -> Option<super::Finding> {
        self.caches.forgive_unseen();
        let settings = &policy.settings.cost;
        let is_passed = |budget: &Budget, limit| budget.told_pct < 100 && reached(budget.spent, limit);
        if !self.is_waived() && is_passed(&self.turn, self.turn_limit(settings)) {
            return Some(self.turn_finding(settings).into());
        }
        (self.allowance.is_none() && is_passed(&self.unattended, settings.unattended_budget.0))
            .then(|| self.unattended_finding(settings, policy.prices.currency).into())
    }

    fn on_auxiliary_bill(&mut self, cost: Cost) {
        self.count_money(cost);
    }

    fn limits(&self, policy: &Policy) -> Vec<Limit> {
        let settings = &policy.settings.cost;
        let kind = if self.allowance.is_some() { LimitKind::Allowed } else { LimitKind::Unattended };
        let money =
            Limit { kind, used: self.unattended.spent, whole: self.allowance.unwrap_or(settings.unattended_budget).0 };
        let tokens = Limit { kind: LimitKind::Turn, used: self.turn.spent, whole: self.turn_limit(settings) };
        if self.is_waived() { vec![money] } else { vec![money, tokens] }
    }

    fn offer(&self, held: Option<&super::Finding>, policy: &Policy) -> Option<Grant> {
        match held {
            Some(super::Finding::Cost(finding)) => Some(self.next_grant(finding, false, policy)),
            _ => Some(self.next_grant(self.warning.as_ref()?, true, policy)),
        }
    }

    fn has_releasable_warning(&self) -> bool {
        self.warning.is_some()
    }
}

impl CostFuse {
    fn count_money(&mut self, cost: Cost) {
        self.unattended.spent = self.unattended.spent.saturating_add(cost.total().0);
        self.estimated |= !cost.is_complete();
    }

    /// Whether no token rule applies now.
    pub fn is_waived(&self) -> bool {
        self.waived_turn.is_some() || self.allowance.is_some()
    }

    /// The turn's budget with what releases have added; 0 for none.
    fn turn_limit(&self, settings: &Settings) -> u64 {
        self.raised.map_or(settings.turn_budget, |raised| raised.to)
    }

    /// Whether the operator has seen this turn's tokens, and let it go on.
    fn is_released(&self) -> bool {
        self.is_waived() || self.raised.is_some()
    }

    /// A budget that the operator should hear of now: at 80%, and at 100% where nothing will stop the run.
    fn untold(&self, settings: &Settings, currency: Currency) -> Option<Finding> {
        let over = if settings.hard_stop { None } else { self.over_and_untold(100, settings, currency) };
        over.or_else(|| self.over_and_untold(WARN_PCT, settings, currency))
    }

    fn over_and_untold(&self, pct: u64, settings: &Settings, currency: Currency) -> Option<Finding> {
        if !self.is_released() && self.turn.is_untold(settings.turn_budget, pct) {
            return Some(self.turn_finding(settings));
        }
        let is_untold = self.allowance.is_none() && self.unattended.is_untold(settings.unattended_budget.0, pct);
        is_untold.then(|| self.unattended_finding(settings, currency))
    }

    /// Why `agent` must not make another request.
    fn objection(&self, agent: &Agent, settings: &Settings, currency: Currency) -> Option<Finding> {
        if let Some(allowed) = self.allowance {
            let (spent, estimated) = (Money(self.unattended.spent), self.estimated);
            return (spent >= allowed).then_some(Finding::Allowance { spent, allowed, currency, estimated });
        }
        if reached(self.unattended.spent, settings.unattended_budget.0) {
            return Some(self.unattended_finding(settings, currency));
        }
        if self.is_waived() {
            return None;
        }
        let (spent, budget) = (self.turn.spent, self.turn_limit(settings));
        if reached(spent, budget) {
            return Some(self.turn_finding(settings));
        }
        match self.raised {
            // A release lets one step go, however large.
            Some(raised) if raised.from == spent => return None,
            Some(_) => {}
            None => {
                if let Some(resends) = self.caches.resends_that_hold(&agent.address.id) {
                    return Some(resends);
                }
            }
        }
        let would_pass = budget > 0 && spent.saturating_add(agent.context) > budget;
        (would_pass && self.caches.will_miss(agent, settings)).then_some(Finding::LookAhead {
            spent,
            next: agent.context,
            budget,
        })
    }

    fn turn_finding(&self, settings: &Settings) -> Finding {
        Finding::TurnBudget { spent: self.turn.spent, budget: self.turn_limit(settings) }
    }

    fn unattended_finding(&self, settings: &Settings, currency: Currency) -> Finding {
        let (spent, budget) = (Money(self.unattended.spent), settings.unattended_budget);
        Finding::Unattended { spent, budget, currency, estimated: self.estimated }
    }

    /// The operator was told of `finding`.
    fn told(&mut self, finding: &Finding) {
        self.warning = Some(finding.clone());
        match finding {
            Finding::TurnBudget { spent, budget } => self.turn.told_pct = percent(*spent, *budget),
            Finding::Unattended { spent, budget, .. } => self.unattended.told_pct = percent(spent.0, budget.0),
            _ => {}
        }
    }

    /// Counts the budget that `finding` names from nothing again.
    fn recount(&mut self, finding: &Finding) {
        self.warning = Some(finding.clone());
        match finding {
            Finding::Unattended { .. } => self.restart_unattended(),
            _ => (self.turn, self.raised) = (Budget::default(), None),
        }
    }

    fn restart_unattended(&mut self) {
        (self.unattended, self.estimated) = (Budget::default(), false);
    }

    /// New work reaches the model in `turn`. A waiver outlives that only within its own turn.
    fn start_ledger(&mut self, turn: u32, follows_rest: bool) {
        (self.turn, self.raised, self.warning) = (Budget::default(), None, None);
        self.waived_turn = self.waived_turn.filter(|waived| *waived == turn);
        if follows_rest {
            self.caches.rest_all();
        }
    }
}
