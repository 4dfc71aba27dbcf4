//! Tells a cache that stays broken from one that misses now and then, and so decides which tokens count.
//!
//! A miss counts only once the same agent's next step misses too, with no rest between. From then on its cache is
//! broken, and each miss counts, until a step hits again.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{CacheMode, Finding, Settings};
use crate::domain::text::one_line;
use crate::domain::usage::{Route, Usage};
use crate::domain::{MINUTE, Millis, SessionId};
use crate::guards::settings::reached;
use crate::session::agent::Agent;
use crate::session::meter::{Bill, Billed};

/// The shortest time for which providers keep a context. A longer gap between two requests is a rest.
const CACHE_LIFETIME: Millis = 5 * MINUTE;
/// A step shows that its route doesn't cache when it has this much context, and hits under this share of it.
const TELLING_CONTEXT: u64 = 10_000;
const NO_CACHE_PCT: u64 = 5;
const RESENDS_THAT_HOLD: u64 = 2;
/// A route that has a cache has hit it by this step.
const HIT_BY_STEP: u64 = 3;

/// One agent's last steps on its present route.
#[derive(Clone, Debug, Default)]
struct Steps {
    route: Route,
    /// The last step's usage and time.
    last: Option<(Usage, Millis)>,
    /// The tokens of a miss that stands alone so far, and is not counted yet.
    lone_miss: Option<u64>,
    is_broken: bool,
    /// What the last step added to the turn's count by itself.
    counted: u64,
    /// Resends with no cached step and no rest between.
    resends: u64,
    last_resend: Usage,
    /// Steps in a row that the cache did nothing for.
    cold: u64,
}

/// What the run has seen of one route's cache.
#[derive(Clone, Debug, Default)]
struct RouteRecord {
    has_hit: bool,
    /// Steps that counted against money only, for want of a hit.
    spared: u64,
}

/// What one model call means to the token rules.
#[derive(Default)]
pub(super) struct Counted {
    pub tokens: u64,
    /// Worth telling the operator once.
    pub note: Option<Finding>,
    /// The resend that makes the run's second in a row.
    pub resend: Option<Finding>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Caches {
    agents: HashMap<SessionId, Steps>,
    routes: BTreeMap<Route, RouteRecord>,
}

impl Caches {
    pub fn count(&mut self, agent: &SessionId, bill: &Bill, settings: &Settings) -> Counted {
        let usage = bill.usage;
        let is_spared = usage.cache_read == 0 && self.is_spared(&bill.route, usage.context(), settings);
        let note = if bill.is_estimated { None } else { self.record(bill, is_spared, settings) };
        let is_cached = usage.hit_pct() >= settings.cache_floor_pct;
        let allowance = if is_cached { settings.step_allowance } else { 0 };
        let tokens = if is_spared { 0 } else { usage.missed().saturating_sub(allowance) };

        let steps = self.agents.entry(agent.clone()).or_default();
        // Without usage nothing shows whether the cache works, so such a step goes by what was known before.
        if bill.kind != Billed::Step || bill.is_estimated {
            if bill.kind == Billed::Compaction {
                // No cache can hold the summary that the next step sends.
                steps.rest();
            }
            return Counted { tokens: if steps.counts_misses(settings) { tokens } else { 0 }, note, resend: None };
        }
        if steps.route != bill.route {
            *steps = Steps { route: bill.route.clone(), ..Steps::default() };
        }
        let before = steps.last.replace((usage, bill.time));
        let has_expired = before.is_some_and(|(_, time)| bill.time - time >= CACHE_LIFETIME);
        if has_expired {
            steps.rest();
        }
        // What the last step had sent should have come from the cache. The rest of the context is new.
        let lost = before.map_or(u64::MAX, |(before, _)| before.context().saturating_sub(usage.cache_read));
        let is_miss = !is_cached || usage.missed().min(lost) > settings.step_allowance;
        let resend = if has_expired { None } else { steps.note_resend(usage, is_cached, settings) };
        Counted { tokens: steps.count(tokens, is_miss, settings), note, resend }
    }

    /// The agent's next miss is no sign of a broken cache.
    pub fn rest(&mut self, agent: &SessionId) {
        self.agents.get_mut(agent).into_iter().for_each(Steps::rest);
    }

    pub fn rest_all(&mut self) {
        self.agents.values_mut().for_each(Steps::rest);
    }

    /// A clock that is set ahead makes no rest.
    pub fn follow_clock(&mut self, by: Millis) {
        self.agents.values_mut().filter_map(|steps| steps.last.as_mut()).for_each(|(_, time)| *time += by);
    }

    /// Resends that no gate saw count as one, so it takes a further one to hold.
    pub fn forgive_unseen(&mut self) {
        self.agents.values_mut().for_each(|steps| steps.resends = steps.resends.min(1));
    }

    pub fn resends_that_hold(&self, agent: &SessionId) -> Option<Finding> {
        self.agents.get(agent).filter(|steps| steps.resends >= RESENDS_THAT_HOLD).map(Steps::resend)
    }

    /// What the agent's next step will add to the turn's count, if it is like the last.
    pub fn expected(&self, agent: &SessionId) -> u64 {
        self.agents.get(agent).map_or(0, |steps| steps.counted)
    }

    /// Whether the agent's next step is known to pay for its whole context.
    pub fn will_miss(&self, agent: &Agent, settings: &Settings) -> bool {
        let Some(steps) = self.agents.get(&agent.address.id) else { return false };
        let never_caches = match settings.cache_mode {
            CacheMode::Nocache => true,
            CacheMode::Cached => false,
            CacheMode::Auto => steps.is_broken && steps.cold >= 2 && steps.route == agent.route,
        };
        never_caches && !self.is_spared(&agent.route, agent.context, settings)
    }

    /// Whether a request counts against money only: its route may cache without saying so, or have no cache to miss.
    fn is_spared(&self, route: &Route, context: u64, settings: &Settings) -> bool {
        let has_hit = self.routes.get(route).is_some_and(|record| record.has_hit);
        !has_hit && context < settings.context_min && settings.cache_mode != CacheMode::Nocache
    }

    /// Returns the note on a route that should have hit its cache by now.
    fn record(&mut self, bill: &Bill, is_spared: bool, settings: &Settings) -> Option<Finding> {
        let record = match self.routes.get_mut(&bill.route) {
            Some(record) => record,
            None => self.routes.entry(bill.route.clone()).or_default(),
        };
        record.has_hit |= bill.usage.cache_read > 0;
        record.spared += u64::from(is_spared);
        (is_spared && record.spared == HIT_BY_STEP).then(|| Finding::CacheUnreported {
            route: one_line(&bill.route.to_string(), 200),
            context_min: settings.context_min,
        })
    }
}

impl Steps {
    fn rest(&mut self) {
        (self.lone_miss, self.resends) = (None, 0);
    }

    fn counts_misses(&self, settings: &Settings) -> bool {
        self.is_broken || settings.cache_mode == CacheMode::Nocache
    }

    /// Takes a step with this many tokens that could count. Returns how many count now.
    fn count(&mut self, tokens: u64, is_miss: bool, settings: &Settings) -> u64 {
        let earlier = self.lone_miss.take().filter(|_| is_miss);
        self.is_broken = is_miss && (self.is_broken || earlier.is_some());
        let is_lone = is_miss && !self.counts_misses(settings);
        self.lone_miss = is_lone.then_some(tokens);
        self.counted = if is_lone { 0 } else { tokens };
        self.counted.saturating_add(earlier.unwrap_or(0))
    }

    /// Returns the resend that makes two in a row.
    fn note_resend(&mut self, usage: Usage, is_cached: bool, settings: &Settings) -> Option<Finding> {
        let is_cold = usage.context() >= TELLING_CONTEXT && usage.hit_pct() < NO_CACHE_PCT;
        self.cold = if is_cold { self.cold + 1 } else { 0 };
        let is_large = reached(usage.missed(), settings.request_input_max) && usage.context() >= settings.context_min;
        let is_resend = match settings.cache_mode {
            CacheMode::Cached => false,
            CacheMode::Nocache => is_large,
            CacheMode::Auto => is_large && !is_cached,
        };
        if is_resend {
            (self.resends, self.last_resend) = (self.resends + 1, usage);
        } else if is_cached {
            self.resends = 0;
        }
        (is_resend && self.resends == RESENDS_THAT_HOLD).then(|| self.resend())
    }

    fn resend(&self) -> Finding {
        let (uncached, hit_pct) = (self.last_resend.missed(), self.last_resend.hit_pct());
        Finding::Resend { uncached, hit_pct, count: self.resends }
    }
}
