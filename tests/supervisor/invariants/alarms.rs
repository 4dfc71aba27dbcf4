//! Invariant 7: each harness's alarm rings when that dies under its work, and a deliberate end rings none.

use dsh_watch::domain::{Millis, SECOND};

use super::Occasion;
use crate::home::Home;
use crate::ledger::{CATCH_UP, IN_TRANSIT, Ledger};
use crate::phone::{Alarm, Phone};
use crate::settings::HEARTBEAT;
use crate::wire::SILENCE;

impl Ledger {
    pub(super) fn on_beat(&mut self, harness: &str, id: &str, delay: Millis, phone: &mut Phone) {
        phone.alarms.insert(id.into(), Alarm { harness: harness.into(), set_at: self.now, rings_at: self.now + delay });
    }

    pub(super) fn on_withdrawal(&mut self, id: &str, phone: &mut Phone) {
        if phone.alarms.remove(id).is_some() {
            self.count(Occasion::AlarmWithdrawn);
        }
    }

    /// The harness is about to crash, and will be gone for as long as this `lasts`.
    pub fn expect_alarm(&mut self, harness: usize, lasts: Millis, home: &Home) {
        let is_at_work = |root: &_| {
            let (agent, able_since) = (home.agent(root), self.steady_since(root, home));
            let is_meant = agent.harness == harness && agent.listing.running;
            is_meant
                && self.is_overdue(able_since, self.server_troubled_until.max(agent.turn_began + IN_TRANSIT - CATCH_UP))
        };
        if lasts > HEARTBEAT + 2 * SECOND && home.roots().iter().any(is_at_work) {
            self.harness(harness).must_ring_by = Some(self.now + HEARTBEAT + SECOND);
        }
    }

    /// Nothing tells a harness that starts after another has died from that one on a new port.
    pub fn on_possible_successor(&mut self, home: &Home) {
        let lost = self.harnesses.iter_mut().filter(|(at, _)| !home.harnesses[**at].is_up);
        lost.for_each(|(_, facts)| facts.must_ring_by = None);
    }

    /// Whoever ends the guarding on purpose is there, and needs no alarm.
    pub fn on_deliberate_end(&mut self) {
        self.harnesses.values_mut().for_each(|facts| facts.must_ring_by = None);
    }

    pub(super) fn check_alarms(&mut self, home: &Home, phone: &mut Phone) {
        let now = self.now;
        for (_, Alarm { harness: name, set_at, .. }) in phone.alarms.extract_if(.., |_, alarm| alarm.rings_at <= now) {
            self.tell(format!("the alarm of {name} rings"));
            let is_named =
                |harness: &crate::harness::Harness| harness.is_at(&name) || name == format!("headless {}", harness.pid);
            let at = home.harnesses.iter().position(is_named).unwrap();
            if self.harness(at).must_ring_by.take().is_some() {
                self.count(Occasion::AlarmAfterCrash);
            }
            // It is put off when two thirds of its time have passed, and is tried again from then on.
            let silence = if home.harnesses[at].is_cut_silent { SILENCE } else { 0 };
            let troubled_until = (self.harness(at).troubled_until + silence).max(self.server_troubled_until);
            if troubled_until < now - HEARTBEAT / 3 && self.records_lost_at < set_at {
                self.fail(7, format!("the alarm of {name} rings, though nothing is wrong"));
            }
        }
        if let Some((at, _)) = self.harnesses.iter().find(|(_, facts)| facts.must_ring_by.is_some_and(|by| by < now)) {
            self.fail(7, format!("harness {at} has died under its work, and its alarm never rang"));
        }
    }
}
