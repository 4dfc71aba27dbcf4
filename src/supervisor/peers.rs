//! Who enforces a run among the processes of one machine.
//!
//! With the plugin it is the judge. Without it, it is the process that holds the run's lease. The holder renews the
//! lease at each look and states its settings in it; the others read those, and take over when the renewals stop.

use std::sync::Arc;

use super::Supervisor;
use super::messages::{Note, Output, Sight};
use super::protection::Enforcer;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::Policies;
use crate::protocol::{Claim, LEASE_LAPSES_AFTER, Lease, Role};

const LOOK_EVERY: Millis = SECOND / 2;
/// An answer that took this long may come from before a freeze, in which our leases could have lapsed.
const SLOW_ANSWER: Millis = LEASE_LAPSES_AFTER - 2 * LOOK_EVERY;

/// Our looks at the machine's shared files.
#[derive(Debug, Default)]
pub(super) struct Looks {
    last: Millis,
    /// Something happened after which the last look says too little.
    is_outdated: bool,
    /// The last look repeats a slow one. A disk that is always slow must not keep us from judging.
    is_repeat: bool,
    unanswered: usize,
}

impl Looks {
    pub fn starting(now: Millis) -> Self {
        Self { last: now, ..Self::default() }
    }

    fn next(&self) -> Millis {
        self.last + LOOK_EVERY
    }

    pub fn outdate(&mut self) {
        self.is_outdated = true;
    }
}

impl Supervisor {
    /// Beside a judge, a console has no lease to renew or take over, and waking up is most of what it costs at rest.
    pub(super) fn next_look(&self) -> Millis {
        let only_watches = self.board.role == Role::Console && self.board.plugin.guards();
        self.looks.next() + if only_watches { LOOK_EVERY } else { 0 }
    }

    /// If it has none, it asks for one.
    pub(super) fn has_fresh_look(&mut self) -> bool {
        let is_due = self.looks.is_outdated || !(self.looks.last..self.looks.next()).contains(&self.now);
        if is_due && self.looks.unanswered == 0 {
            self.looks.is_outdated = false;
            self.looks.last = self.now;
            self.forget_finished();
            // The judge shares its entries through the plugin.
            self.look_at(if self.board.plugin.guards() { Vec::new() } else { self.board.followed() });
        }
        self.looks.unanswered == 0
    }

    pub(super) fn look_at(&mut self, roots: Vec<SessionId>) {
        self.looks.unanswered += 1;
        self.output(Output::Look(roots));
    }

    pub(super) fn on_looked(&mut self, sights: Vec<Sight>) {
        self.looks.unanswered = self.looks.unanswered.saturating_sub(1);
        self.looks.is_repeat = self.now - self.looks.last >= SLOW_ANSWER && !self.looks.is_repeat;
        self.looks.is_outdated |= self.looks.is_repeat;
        if self.now >= self.looks.next() {
            self.looks.last = self.now;
        }
        for Sight { root, lease, mut entries, typing } in sights {
            let Some(run) = self.board.runs.get_mut(&root) else { continue };
            if let Some(typing) = typing.filter(|typing| run.following.typing.as_ref() != Some(typing)) {
                run.engine.typing(&typing.request, typing.is_typing, typing.time);
                run.following.typing = Some(typing);
            }
            if let Lease::Held { claim: Some(claim), .. } = &lease {
                entries.extend(claim.unsaved.iter().cloned());
            }
            match std::mem::replace(&mut run.following.has_read_journal, true) {
                true => entries.into_iter().for_each(|entry| self.receive(&root, entry)),
                false => self.replace_entries(&root, entries),
            }
            if !self.board.plugin.guards() {
                self.follow_lease(&root, lease);
            }
        }
    }

    fn follow_lease(&mut self, root: &SessionId, lease: Lease) {
        // A process that can't see the harness leaves the run to one that can.
        let can_enforce = self.board.role.can_enforce() && self.board.outage.is_none();
        let Some(run) = self.board.runs.get_mut(root) else { return };
        let was_guarded = matches!(lease, Lease::Held { .. } | Lease::Older | Lease::Free { was_abandoned: true });
        run.following.is_first_guard &= !was_guarded;
        let enforcer = match lease {
            Lease::Ours => Enforcer::ThisProcess,
            Lease::Unusable(why) if can_enforce => {
                // Two enforcers are better than none.
                self.board.store_problem.get_or_insert(format!("{why}; the gates act all the same"));
                Enforcer::ThisProcess
            }
            Lease::Held { claim, silent_for } if silent_for < LEASE_LAPSES_AFTER => Enforcer::Peer(claim),
            Lease::Older => Enforcer::Peer(None),
            Lease::Held { .. } | Lease::Free { .. } if can_enforce => return self.take_lease(root),
            Lease::Held { .. } => Enforcer::Frozen,
            // The last events from before the outage are still ours to judge.
            _ if run.enforcer == Enforcer::ThisProcess => return,
            _ => Enforcer::Nobody,
        };
        self.set_enforcer(root, enforcer);
    }

    fn take_lease(&mut self, root: &SessionId) {
        let claim = self.claim(root);
        self.board.runs.get_mut(root).into_iter().for_each(|run| run.following.published = Some(claim.clone()));
        self.looks.unanswered += 1;
        self.output(Output::TakeLease(root.clone(), claim));
    }

    /// Lets other processes take over at once, as before this one is suspended.
    pub fn stand_down(&mut self) {
        self.outputs.extend(self.board.followed().into_iter().map(Output::DropLease));
        self.looks.outdate();
    }

    pub(super) fn set_enforcer(&mut self, root: &SessionId, enforcer: Enforcer) {
        let Some(run) = self.board.runs.get_mut(root).filter(|run| run.enforcer != enforcer) else { return };
        run.engine.set_enforcing(enforcer == Enforcer::ThisProcess);
        run.enforcer = enforcer;
        self.apply_rules(root);
        self.note(Note::EnforcerChanged);
    }

    /// Gives the run's engine the rules in force, so that its budgets and countdowns are the enforcer's.
    pub(super) fn apply_rules(&mut self, root: &SessionId) {
        let folder = self.board.folder(root).to_owned();
        let Some(run) = self.board.runs.get_mut(root) else { return };
        // While the enforcer's rules are unknown, its last ones are a better guess than ours.
        let Some(rules) = run.enforcer.rules(&self.board.rules) else { return };
        if rules.prices != run.engine.policy().prices {
            run.following.want_rebuild();
            self.ledger.outdate();
        }
        run.engine.set_policy(Policies::new(rules, &folder));
    }

    /// Keeps what our lease says up to date.
    pub(super) fn publish_claim(&mut self, root: &SessionId) {
        let Some(run) = self.board.runs.get(root).filter(|run| run.enforcer == Enforcer::ThisProcess) else { return };
        let is_current = run.following.published.as_ref().is_some_and(|published| {
            published.blind == run.blindness()
                && published.unsaved == run.following.unsaved
                && published.store_problem == self.board.store_problem
                && published.rules == self.board.rules
        });
        if !is_current {
            let claim = self.claim(root);
            self.board.runs.get_mut(root).into_iter().for_each(|run| run.following.published = Some(claim.clone()));
            self.output(Output::UpdateClaim(root.clone(), claim));
        }
    }

    fn claim(&self, root: &SessionId) -> Arc<Claim> {
        let run = self.board.runs.get(root);
        let claim = Claim {
            role: self.board.role,
            pid: self.setup.pid,
            rules: self.board.rules.clone(),
            blind: run.and_then(|run| run.blindness()),
            store_problem: self.board.store_problem.clone(),
            unsaved: run.map(|run| run.following.unsaved.clone()).unwrap_or_default(),
        };
        claim.into()
    }
}
