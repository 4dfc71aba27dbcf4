//! Keeps the judge on the clock that dates the events, whichever way that is set.

use super::Judge;
use crate::domain::event::{Body, Event};
use crate::domain::{Millis, SECOND};

/// An event takes far less than this through the pipe, so a greater difference is one between the clocks.
const IN_THE_PIPE: Millis = 5 * SECOND;

impl Judge {
    pub(super) fn on_clock_set(&mut self, by: Millis) {
        self.last_tick += by;
        self.ledger.clock_was_set(by, self.now);
        self.runs.values_mut().for_each(|judged| judged.run.engine.clock_was_set(by, self.now));
    }

    /// Takes an event that has just happened.
    pub(super) fn follow_harness_clock(&mut self, event: &Event) {
        // What closes a turn after a crash is dated by the last event before it.
        let may_be_backdated = match &event.body {
            Body::Outcome(outcome) => outcome.was_aborted(),
            body => matches!(body, Body::StepEnd | Body::TurnEnd(_)),
        };
        let by = event.time - self.now;
        if by >= IN_THE_PIPE || (by <= -IN_THE_PIPE && event.time > 0 && !may_be_backdated) {
            (self.harness_ahead, self.now) = (self.harness_ahead + by, event.time);
            self.on_clock_set(by);
        }
    }
}
