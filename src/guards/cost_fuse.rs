//! Finds a run that re-bills its context or outspends a budget.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::entry::{Action, Entry, Lift};
use super::settings::{Policy, Preset, reached, table};
use super::{About, Claimed, Gate, GateId, HumanMessage, Lifted, Seen, Stance, Verdict};
use crate::domain::SessionId;
use crate::domain::money::{Currency, Money};
use crate::domain::prices::Basis;
use crate::domain::text::{one_line, tokens};
use crate::domain::usage::{Route, Usage, percent};
use crate::domain::words::{phrase, tr};
use crate::session::agent::Agent;
use crate::session::meter::{Bill, Billed};

const WARN_PCT: u64 = 80;
/// A step shows that its route doesn't cache when it has this much context, and hits under this share of it.
const TELLING_CONTEXT: u64 = 10_000;
const NO_CACHE_PCT: u64 = 5;
const RESENDS_THAT_HOLD: u64 = 2;
/// A route that has a cache has hit it by this step.
const HIT_BY_STEP: u64 = 3;

table! {
    "costEnabled" enabled: bool = true, phrase("Finds a run that re-bills its context or outspends a budget");
    "costCacheFloorPct" cache_floor_pct: u64 = 50, phrase("A step with fewer cache hits than this, in percent, is not well cached");
    "costContextMin" context_min: u64 = 80_000, phrase("The smallest context, in tokens, that counts as a resend, or counts at all where no cache hit was reported");
    "costHardStop" hard_stop: bool = true, phrase("Without it the fuse only warns");
    "costRequestInputMax" request_input_max: u64 = 100_000, phrase("This much uncached input in one step is a resend. The second in a row holds");
    "costStepAllowance" step_allowance: u64 = 5_000, phrase("This much uncached input of a well-cached step isn't counted");
    "costTurnBudget" turn_budget: u64 = 500_000, phrase("Uncached input of the run in one turn. Warns at 80%, holds at 100%");
    "costUnattendedBudget" unattended_budget: Money = Money::units(10), phrase("Money since a person last spoke. Warns at 80%, holds at 100%");
    "routeCacheMode" cache_mode: CacheMode = CacheMode::Auto, phrase("cached: no step is a resend. nocache: the hit rate isn't asked");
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
        let doubt = |estimated| if estimated { tr(" (estimated: a model has no price)") } else { "" };
        f.write_str(&match *self {
            Self::Resend { uncached, hit_pct, count } => {
                let uncached = tokens(uncached);
                let times = if count > 1 { tr!(" {count} times in a row", count) } else { String::new() };
                tr!("the context was billed in full ({uncached} uncached, {hit_pct}% cache hits)", uncached, hit_pct)
                    + &times
            }
            Self::TurnBudget { spent, budget } => {
                let (share, spent, budget) = (percent(spent, budget), tokens(spent), tokens(budget));
                tr!("this turn used {spent} of uncached input, {share}% of its {budget} budget", spent, share, budget)
            }
            Self::LookAhead { spent, next, budget } => {
                let [spent, next, budget] = [spent, next, budget].map(tokens);
                tr!(
                    "this route doesn't cache: {next} more on top of {spent} would pass the {budget} turn budget",
                    next,
                    spent,
                    budget
                )
            }
            Self::Unattended { spent, budget, currency, estimated } => {
                let [spent, budget] = [spent, budget].map(|money| money.show(currency));
                tr!("{spent} spent since a person last spoke, against a budget of {budget}", spent, budget)
                    + doubt(estimated)
            }
            Self::Allowance { spent, allowed, currency, estimated } => {
                let [spent, allowed] = [spent, allowed].map(|money| money.show(currency));
                tr!("{spent} spent since a release that allowed {allowed}", spent, allowed) + doubt(estimated)
            }
            Self::CacheUnreported { ref route, context_min } => tr!(
                "{route} reports no cache hits, so its steps under {context} count against money only",
                route,
                context = tokens(context_min)
            ),
        })
    }
}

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

/// What the run has seen of one route's cache.
#[derive(Clone, Debug, Default)]
struct Cache {
    has_hit: bool,
    /// Steps that counted against money only, for want of a hit.
    spared: u64,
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
    caches: BTreeMap<Route, Cache>,
    /// What a release allowed. Until a person speaks, it is the fuse's only limit, and `unattended` counts against it.
    pub allowance: Option<Money>,
    /// Uncached tokens of this turn.
    pub turn: Budget,
    /// Money since a person last spoke.
    pub unattended: Budget,
    /// Part of the unattended money is an estimate.
    pub estimated: bool,
    /// The root's turn that a release waived.
    waived_turn: Option<u32>,
    /// A warning stands, so a release means something.
    warned: bool,
    /// The message that released the fuse. The turn that delivers it is the waived one.
    release_message: Option<String>,
}

impl Gate for CostFuse {
    fn about() -> About {
        About {
            name: phrase("Cost fuse"),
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
            verb_with_plugin: phrase("pauses"),
            fails_closed: true,
            advice: "Finish in as few steps as you can, or stop and report where the work stands.",
            advice_on_release: "",
            release_words: phrase("resumes the work with a fresh unattended budget, and no other limit for this turn"),
        }
    }

    fn on_event(&mut self, Seen { agent, bill, policy, .. }: &Seen) -> Vec<Verdict> {
        let Some(bill) = bill.filter(|bill| !bill.is_free) else {
            return Vec::new();
        };
        let (settings, currency) = (&policy.settings.cost, policy.prices.currency);
        let news = self.on_bill(&agent.address.id, bill, settings);
        // A run that is about to be held needs no warning.
        if agent.continuing && settings.hard_stop && self.objection(agent, settings, currency).is_some() {
            return Vec::new();
        }
        news.into_iter().chain(self.untold(settings, currency).map(|finding| Verdict::Warn(finding.into()))).collect()
    }

    fn on_human(&mut self, human: &HumanMessage) {
        self.restart_unattended();
        self.allowance = None;
        match human.lifts {
            Some((GateId::Cost, Lift::Release)) => self.release_message = Some(human.message.id.clone()),
            // Children that still run must not trip on the old ledger before the root takes the message.
            Some((_, Lift::Message)) => self.start_ledger(human.root_turn.saturating_add(1), true),
            _ => {}
        }
    }

    fn on_claimed(&mut self, claimed: &Claimed) {
        if claimed.starts_work {
            // A cache goes cold between two scheduled turns, as it does while a person is away.
            self.start_ledger(claimed.root_turn, claimed.is_human || claimed.message.is_scheduled());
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
            self.waive(lifted.root_turn);
            self.allowance = lifted.amount;
        }
    }

    fn before_step(&self, agent: &Agent, policy: &Policy) -> Option<super::Finding> {
        let finding = self.objection(agent, &policy.settings.cost, policy.prices.currency)?;
        (!self.has_lapsed(agent, policy)).then(|| finding.into())
    }

    fn has_lapsed(&self, agent: &Agent, policy: &Policy) -> bool {
        policy.prices.basis(&agent.route) == Basis::Free
    }

    fn passed_unseen(&mut self, policy: &Policy) -> Option<super::Finding> {
        // Resends that no gate saw count as one, so it takes a further one to hold.
        self.agents.values_mut().for_each(|steps| steps.resends = steps.resends.min(1));
        let settings = &policy.settings.cost;
        let is_passed = |budget: &Budget, limit| budget.told_pct < 100 && reached(budget.spent, limit);
        if !self.is_waived() && is_passed(&self.turn, settings.turn_budget) {
            return Some(self.turn_finding(settings).into());
        }
        (self.allowance.is_none() && is_passed(&self.unattended, settings.unattended_budget.0))
            .then(|| self.unattended_finding(settings, policy.prices.currency).into())
    }

    fn has_releasable_warning(&self) -> bool {
        self.warned
    }
}

impl CostFuse {
    pub fn is_waived(&self) -> bool {
        self.waived_turn.is_some() || self.allowance.is_some()
    }

    /// Whether a request counts against money only: its route may cache without saying so, or have no cache to miss.
    fn is_spared(&self, route: &Route, context: u64, settings: &Settings) -> bool {
        let has_hit = self.caches.get(route).is_some_and(|cache| cache.has_hit);
        !has_hit && context < settings.context_min && settings.cache_mode != CacheMode::Nocache
    }

    /// Counts a model call. Returns what there is to tell of.
    fn on_bill(&mut self, agent: &SessionId, bill: &Bill, settings: &Settings) -> Option<Verdict> {
        let usage = bill.usage;
        self.unattended.spent = self.unattended.spent.saturating_add(bill.cost.total().0);
        self.estimated |= bill.cost.unpriced > 0;
        let is_spared = usage.cache_read == 0 && self.is_spared(&bill.route, usage.context(), settings);
        let cache = match self.caches.get_mut(&bill.route) {
            Some(cache) => cache,
            None => self.caches.entry(bill.route.clone()).or_default(),
        };
        cache.has_hit |= usage.cache_read > 0;
        cache.spared += u64::from(is_spared);
        let note = (is_spared && cache.spared == HIT_BY_STEP).then(|| {
            let route = one_line(&bill.route.to_string(), 200);
            Verdict::Note(Finding::CacheUnreported { route, context_min: settings.context_min }.into())
        });
        let is_cached = usage.hit_pct() >= settings.cache_floor_pct;
        let allowance = if is_cached { settings.step_allowance } else { 0 };
        let counted = if is_spared { 0 } else { usage.missed().saturating_sub(allowance) };
        self.turn.spent = self.turn.spent.saturating_add(counted);
        if bill.kind != Billed::Step {
            return note;
        }
        note.or(self.on_step(agent, bill, is_cached, settings).map(|resend| Verdict::Warn(resend.into())))
    }

    /// Returns a resend that is worth a warning.
    fn on_step(&mut self, agent: &SessionId, bill: &Bill, is_cached: bool, settings: &Settings) -> Option<Finding> {
        let (usage, is_waived) = (bill.usage, self.is_waived());
        let steps = self.agents.entry(agent.clone()).or_default();
        if steps.route != bill.route {
            (steps.route, steps.cold) = (bill.route.clone(), 0);
        }
        let is_cold = usage.context() >= TELLING_CONTEXT && usage.hit_pct() < NO_CACHE_PCT;
        steps.cold = if is_cold { steps.cold + 1 } else { 0 };

        let is_large = reached(usage.missed(), settings.request_input_max) && usage.context() >= settings.context_min;
        let is_resend = match settings.cache_mode {
            CacheMode::Cached => false,
            CacheMode::Nocache => is_large,
            CacheMode::Auto => is_large && !is_cached,
        };
        if is_resend {
            (steps.resends, steps.last_resend) = (steps.resends + 1, usage);
        } else if is_cached {
            steps.resends = 0;
        }
        let is_news = steps.resends == 1 || (steps.resends == RESENDS_THAT_HOLD && !settings.hard_stop);
        (is_resend && is_news && !is_waived).then(|| steps.resend())
    }

    /// A budget that the operator should hear of now: at 80%, and at 100% where nothing will stop the run.
    fn untold(&self, settings: &Settings, currency: Currency) -> Option<Finding> {
        let over = || self.over_and_untold(100, settings, currency).filter(|_| !settings.hard_stop);
        over().or_else(|| self.over_and_untold(WARN_PCT, settings, currency))
    }

    fn over_and_untold(&self, pct: u64, settings: &Settings, currency: Currency) -> Option<Finding> {
        if !self.is_waived() && self.turn.is_untold(settings.turn_budget, pct) {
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
        let (spent, budget) = (self.turn.spent, settings.turn_budget);
        if reached(spent, budget) {
            return Some(self.turn_finding(settings));
        }
        let steps = self.agents.get(&agent.address.id)?;
        if steps.resends >= RESENDS_THAT_HOLD {
            return Some(steps.resend());
        }
        let never_caches = match settings.cache_mode {
            CacheMode::Nocache => true,
            CacheMode::Cached => false,
            CacheMode::Auto => steps.cold >= 2 && steps.route == agent.route,
        };
        let would_pass = budget > 0 && spent.saturating_add(agent.context) > budget;
        (never_caches && would_pass && !self.is_spared(&agent.route, agent.context, settings))
            .then_some(Finding::LookAhead { spent, next: agent.context, budget })
    }

    fn turn_finding(&self, settings: &Settings) -> Finding {
        Finding::TurnBudget { spent: self.turn.spent, budget: settings.turn_budget }
    }

    fn unattended_finding(&self, settings: &Settings, currency: Currency) -> Finding {
        let (spent, budget) = (Money(self.unattended.spent), settings.unattended_budget);
        Finding::Unattended { spent, budget, currency, estimated: self.estimated }
    }

    /// The operator was told of `finding`.
    fn told(&mut self, finding: &Finding) {
        self.warned = true;
        match finding {
            Finding::TurnBudget { spent, budget } => self.turn.told_pct = percent(*spent, *budget),
            Finding::Unattended { spent, budget, .. } => self.unattended.told_pct = percent(spent.0, budget.0),
            _ => {}
        }
    }

    /// Counts the budget that `finding` names from nothing again.
    fn recount(&mut self, finding: &Finding) {
        self.warned = true;
        match finding {
            Finding::Unattended { .. } => self.restart_unattended(),
            _ => self.turn = Budget::default(),
        }
    }

    fn restart_unattended(&mut self) {
        (self.unattended, self.estimated) = (Budget::default(), false);
    }

    /// New work reaches the model in `turn`. A waiver outlives that only within its own turn.
    fn start_ledger(&mut self, turn: u32, forgets_resends: bool) {
        (self.turn, self.warned) = (Budget::default(), false);
        self.waived_turn = self.waived_turn.filter(|waived| *waived == turn);
        if forgets_resends {
            self.agents.values_mut().for_each(|steps| steps.resends = 0);
        }
    }

    fn waive(&mut self, turn: u32) {
        (self.waived_turn, self.warned) = (Some(turn), false);
        self.agents.values_mut().for_each(|steps| steps.resends = 0);
        self.restart_unattended();
    }
}

impl Steps {
    fn resend(&self) -> Finding {
        Finding::Resend {
            uncached: self.last_resend.missed(),
            hit_pct: self.last_resend.hit_pct(),
            count: self.resends,
        }
    }
}
