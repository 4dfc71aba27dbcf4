//! The engine's part in the limits on money: the harness's daily budget, and how much a release allows.

use super::{Effects, Engine};
use crate::domain::auxiliary::Auxiliary;
use crate::domain::grant::{Allowance, Grant};
use crate::domain::lack::Hook;
use crate::domain::money::Money;
use crate::domain::usage::{Route, percent};
use crate::domain::{Millis, SessionId};
use crate::guards::cost_fuse::{Spending, first_amount};
use crate::guards::daily::ledger::{Day, Milestone};
use crate::guards::entry::{Action, Entry};
use crate::guards::{GateId, Limit, Scope, Stance, Underway};
use crate::session::meter::Bill;
use crate::words::tr;

impl Engine {
    /// The limits in force, the nearest to being reached first.
    pub fn limits(&self) -> Vec<Limit> {
        let gates = self.gates.iter().filter(|(id, _)| self.stance(*id) != Stance::Off);
        let mut limits =
            Vec::from_iter(gates.flat_map(|(_, gate)| gate.limits(self.policy())).filter(|it| it.whole > 0));
        limits.sort_by_key(|limit| (std::cmp::Reverse(percent(limit.used, limit.whole)), limit.kind));
        limits
    }

    pub fn spending(&self) -> Spending {
        self.gates.spending()
    }

    pub fn set_day(&mut self, day: Day) {
        self.gates.set_day(day);
    }

    /// The plugin has seen a request that no log has.
    pub fn bill_auxiliary(&mut self, agent: &SessionId, request: Auxiliary, time: Millis) -> Effects {
        self.record(agent, time, Action::Billed(Box::new(request)));
        self.take_effects()
    }

    /// The bills of the requests that `entry` records. A gate's or the operator's entry has none.
    pub fn bills_of(&self, entry: &Entry) -> Vec<Bill> {
        let prices = &self.policy_of(&entry.agent).prices;
        entry.auxiliary().map(|requests| Bill::auxiliary(requests, entry.time, prices)).unwrap_or_default()
    }

    pub(super) fn count_bills_of(&mut self, entry: &Entry) {
        for bill in self.bills_of(entry) {
            self.session.add_bill(&entry.agent, &bill);
            self.gates.iter_mut().for_each(|(_, gate)| gate.on_auxiliary_bill(bill.cost));
        }
    }

    pub fn milestones(&self) -> &[Milestone] {
        self.gates.milestones()
    }

    pub fn is_held_by(&self, gate: GateId) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.finding.gate() == gate)
    }

    pub fn is_held_with_all_runs(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.finding.gate().covers_all_runs())
    }

    /// Money an hour; nothing while nothing runs.
    pub fn burn_rate(&self, now: Millis) -> Money {
        if self.session.is_running() && self.hold.is_none() { self.session.meter.burn_rate(now) } else { Money::ZERO }
    }

    /// What a release without an amount would allow, where it is about the run's own budgets.
    pub fn offer(&self) -> Option<Grant> {
        let agent = self.hold.as_ref().map_or(&self.session.id, |hold| &hold.agent);
        self.gates.get(self.releasable()?)?.offer(self.hold.as_ref().map(|hold| &hold.finding), self.policy_of(agent))
    }

    /// What a release with this amount, or without one, allows.
    pub fn grant(&self, amount: Option<Money>) -> Option<Grant> {
        let currency = self.policy().prices.currency;
        amount.map(|money| Grant::Money(Allowance { money, currency })).or_else(|| self.offer())
    }

    /// What a release without an amount would do, to follow the name of its key or button.
    pub fn release_words(&self) -> Option<String> {
        let next_objection =
            || self.objection(&self.session.id, |gate, policy| gate.before_step(&self.session.root, policy));
        if let Some(finding) = self.is_held_by(GateId::Operator).then(next_objection).flatten() {
            return Some(tr!("ends-stop-and-gate-then-holds", gate = finding.gate().name()));
        }
        Some(match self.offer() {
            Some(tokens @ Grant::Tokens(_)) => tr!("allows-up-to-tokens-more-uncached-input", tokens),
            Some(amount) => tr!("allows-amount-more", amount),
            None => tr(self.releasable()?.about().release_words).to_owned(),
        })
    }

    /// The amount to suggest, where a release can have one.
    pub fn offered_amount(&self) -> Option<Money> {
        match self.offer() {
            Some(Grant::Money(allowance)) => Some(allowance.money),
            _ => self.releasable()?.about().budget.map(|_| first_amount(&self.policy().prices)),
        }
    }

    /// Whether a release with this amount, or without one, fits what is in force.
    pub fn takes_release(&self, amount: Option<Money>) -> bool {
        match amount {
            Some(_) => self.offered_amount().is_some(),
            None => self.releasable().is_some_and(|gate| !gate.covers_all_runs() || self.has_hold_lapsed()),
        }
    }

    /// The route whose tokens hold the run, or whose estimated price does. It may be one that costs nothing.
    pub fn route_that_may_be_free(&self) -> Option<&Route> {
        let hold = self.hold.as_ref()?;
        let route = &self.session.agent(&hold.agent)?.route;
        let is_about_money = hold.finding.gate().about().budget.is_some();
        let is_in_doubt =
            hold.finding.counts_tokens() || (is_about_money && self.policy().prices.basis(route).is_estimate());
        (is_in_doubt && !route.model.is_empty()).then_some(route)
    }

    /// Whether the steps that other agents have under way may use up a budget, so that this agent's must wait for them.
    pub(super) fn must_wait_for_bills(&self, agent: &SessionId) -> bool {
        let agents = Vec::from_iter(self.present.underway.iter().filter(|other| *other != agent));
        let expected = |id: &&SessionId| {
            self.session.agent(id).and_then(|agent| agent.last_step).unwrap_or(self.session.meter.last_step)
        };
        let underway = Underway { cost: agents.iter().map(expected).sum(), agents };
        !underway.agents.is_empty()
            && self.objection(agent, |gate, policy| gate.may_be_used_up(&underway, policy).then_some(())).is_some()
    }

    /// Other runs can use the budget up, so it may be over with no event of this one.
    pub(super) fn hold_if_day_is_over(&mut self, now: Millis) {
        let may_hold = |gate: &GateId| self.hold.is_none() && self.may_stop(&self.session.id, *gate);
        let Some(gate) = GateId::limiting(Scope::AllRuns).filter(may_hold) else { return };
        let asks_first = self.is_asked(Hook::Step);
        let spender = self.session.agents().find(|agent| agent.continuing || (agent.is_requesting() && !asks_first));
        let held = |agent| Some((self.gates.get(gate)?.before_step(agent, self.policy())?, agent.address.id.clone()));
        if let Some((finding, agent)) = spender.and_then(held) {
            self.hold_run(&agent, now, finding);
        }
    }
}
