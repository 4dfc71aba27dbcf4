//! Finds a run that re-bills its context or outspends a budget.

use std::collections::HashMap;

use super::settings::{CacheMode, Settings, reached};
use crate::domain::SessionId;
use crate::domain::finding::Finding;
use crate::domain::money::{Currency, Money};
use crate::domain::usage::{Route, Usage, percent};
use crate::session::agent::Agent;
use crate::session::meter::{Bill, Billed};

const WARN_PCT: u64 = 80;
/// A step shows that its route doesn't cache when it has this much context, and hits under this share of it.
const TELLING_CONTEXT: u64 = 10_000;
const NO_CACHE_PCT: u64 = 5;
const RESENDS_THAT_HOLD: u64 = 2;

/// One agent's last steps.
#[derive(Clone, Debug, Default)]
struct Steps {
    /// Resends with no cached step between.
    resends: u64,
    last_resend: Usage,
    route: Route,
    /// Steps in a row on `route` that the cache did nothing for.
    cold: u64,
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

/// Watches one run.
#[derive(Clone, Debug, Default)]
pub struct CostFuse {
    agents: HashMap<SessionId, Steps>,
    /// Uncached tokens of this turn.
    pub turn: Budget,
    /// Money since a person last spoke.
    pub unattended: Budget,
    /// Part of the unattended money is an estimate.
    pub estimated: bool,
    /// The root's turn that a release waived.
    waived_turn: Option<u32>,
    /// A warning stands, so a release means something.
    pub warned: bool,
}

impl CostFuse {
    pub fn is_waived(&self) -> bool {
        self.waived_turn.is_some()
    }

    /// Counts a model call. Returns what there is to warn of.
    pub fn on_bill(&mut self, agent: &SessionId, bill: &Bill, settings: &Settings) -> Option<Finding> {
        let usage = bill.usage;
        let is_cached = usage.hit_pct() >= settings.cost_cache_floor_pct;
        let allowance = if is_cached { settings.cost_step_allowance } else { 0 };
        self.turn.spent = self.turn.spent.saturating_add(usage.uncached.saturating_sub(allowance));
        self.unattended.spent = self.unattended.spent.saturating_add(bill.assumed.0);
        self.estimated |= bill.cost.is_none();
        if bill.kind != Billed::Step {
            return None;
        }

        let steps = self.agents.entry(agent.clone()).or_default();
        if steps.route != bill.route {
            (steps.route, steps.cold) = (bill.route.clone(), 0);
        }
        let is_cold = usage.context() >= TELLING_CONTEXT && usage.hit_pct() < NO_CACHE_PCT;
        steps.cold = if is_cold { steps.cold + 1 } else { 0 };

        let is_large =
            reached(usage.uncached, settings.cost_request_input_max) && usage.context() >= settings.cost_context_min;
        let is_resend = match settings.route_cache_mode {
            CacheMode::Cached => false,
            CacheMode::Nocache => is_large,
            CacheMode::Auto => is_large && !is_cached,
        };
        if is_resend {
            (steps.resends, steps.last_resend) = (steps.resends + 1, usage);
        } else if is_cached {
            steps.resends = 0;
        }
        let is_news = steps.resends == 1 || (steps.resends == RESENDS_THAT_HOLD && !settings.cost_hard_stop);
        (is_resend && is_news && self.waived_turn.is_none()).then(|| steps.resend())
    }

    /// A budget that the operator should hear of now: at 80%, and at 100% where nothing will stop the run.
    pub fn untold(&self, settings: &Settings, currency: Currency) -> Option<Finding> {
        let over = || self.over_and_untold(100, settings, currency).filter(|_| !settings.cost_hard_stop);
        over().or_else(|| self.over_and_untold(WARN_PCT, settings, currency))
    }

    /// A budget that was passed while no gate looked.
    pub fn passed_unseen(&self, settings: &Settings, currency: Currency) -> Option<Finding> {
        let unseen = |budget: &Budget, limit| budget.told_pct < 100 && reached(budget.spent, limit);
        if !self.is_waived() && unseen(&self.turn, settings.cost_turn_budget) {
            return Some(self.turn_finding(settings));
        }
        unseen(&self.unattended, settings.cost_unattended_budget.0).then(|| self.unattended_finding(settings, currency))
    }

    fn over_and_untold(&self, pct: u64, settings: &Settings, currency: Currency) -> Option<Finding> {
        if !self.is_waived() && self.turn.is_untold(settings.cost_turn_budget, pct) {
            return Some(self.turn_finding(settings));
        }
        let is_untold = self.unattended.is_untold(settings.cost_unattended_budget.0, pct);
        is_untold.then(|| self.unattended_finding(settings, currency))
    }

    /// Why `agent` must not make another request.
    pub fn objection(&self, agent: &Agent, settings: &Settings, currency: Currency) -> Option<Finding> {
        if reached(self.unattended.spent, settings.cost_unattended_budget.0) {
            return Some(self.unattended_finding(settings, currency));
        }
        if self.is_waived() {
            return None;
        }
        let (spent, budget) = (self.turn.spent, settings.cost_turn_budget);
        if reached(spent, budget) {
            return Some(self.turn_finding(settings));
        }
        let steps = self.agents.get(&agent.address.id)?;
        if steps.resends >= RESENDS_THAT_HOLD {
            return Some(steps.resend());
        }
        let never_caches = match settings.route_cache_mode {
            CacheMode::Nocache => true,
            CacheMode::Cached => false,
            CacheMode::Auto => steps.cold >= 2 && steps.route == agent.route,
        };
        let would_pass = budget > 0 && spent.saturating_add(agent.context) > budget;
        (never_caches && would_pass).then_some(Finding::LookAhead { spent, next: agent.context, budget })
    }

    fn turn_finding(&self, settings: &Settings) -> Finding {
        Finding::TurnBudget { spent: self.turn.spent, budget: settings.cost_turn_budget }
    }

    fn unattended_finding(&self, settings: &Settings, currency: Currency) -> Finding {
        let (spent, budget) = (Money(self.unattended.spent), settings.cost_unattended_budget);
        Finding::Unattended { spent, budget, currency, estimated: self.estimated }
    }

    /// The operator was told of `finding`.
    pub fn told(&mut self, finding: &Finding) {
        self.warned = true;
        match finding {
            Finding::TurnBudget { spent, budget } => self.turn.told_pct = percent(*spent, *budget),
            Finding::Unattended { spent, budget, .. } => self.unattended.told_pct = percent(spent.0, budget.0),
            _ => {}
        }
    }

    /// Counts the budget that `finding` names from nothing again.
    pub fn recount(&mut self, finding: &Finding) {
        self.warned = true;
        match finding {
            Finding::Unattended { .. } => self.on_human(),
            _ => self.turn = Budget::default(),
        }
    }

    /// Resends that no gate saw count as one, so it takes a further one to hold.
    pub fn forgive_resends(&mut self) {
        self.agents.values_mut().for_each(|steps| steps.resends = steps.resends.min(1));
    }

    pub fn on_human(&mut self) {
        (self.unattended, self.estimated) = (Budget::default(), false);
    }

    /// A human message or a goal round reaches the model in `turn`. A waiver outlives it only within its own turn.
    pub fn start_ledger(&mut self, turn: u32, by_human: bool) {
        (self.turn, self.warned) = (Budget::default(), false);
        self.waived_turn = self.waived_turn.filter(|waived| *waived == turn);
        if by_human {
            self.agents.values_mut().for_each(|steps| steps.resends = 0);
        }
    }

    pub fn waive(&mut self, turn: u32) {
        (self.waived_turn, self.warned) = (Some(turn), false);
        self.agents.values_mut().for_each(|steps| steps.resends = 0);
        self.on_human();
    }
}

impl Steps {
    fn resend(&self) -> Finding {
        Finding::Resend {
            uncached: self.last_resend.uncached,
            hit_pct: self.last_resend.hit_pct(),
            count: self.resends,
        }
    }
}
