//! Gives each event a place in its run's order that a clock which is set back can't undo.
//!
//! A place is the event's own time, since only that can be compared between the logs of a run and with its journal.
//! While the clock is behind a time that it has shown before, times say nothing. Places then count on from the highest,
//! in the order in which the events come.

use crate::domain::Millis;
use crate::domain::event::{Body, Event};

#[derive(Clone, Copy, Debug, Default)]
pub struct Order {
    /// The highest place so far.
    latest: Millis,
    is_clock_behind: bool,
}

impl Order {
    pub fn latest(self) -> Millis {
        self.latest
    }

    pub fn is_clock_behind(self) -> bool {
        self.is_clock_behind
    }

    /// Takes the next event of a log whose last one had the time `previous`, and returns its place.
    ///
    /// That is below [`Self::latest`] only for an event that has travelled slower than those of another log.
    pub(super) fn place(&mut self, event: &Event, previous: Millis) -> Millis {
        self.is_clock_behind =
            event.time <= self.latest && (self.is_clock_behind || (1..previous).contains(&event.time));
        if !self.is_clock_behind {
            self.latest = self.latest.max(event.time);
            return event.time;
        }
        // Only what the daemon and every console are both sent may count, or they would come to different places.
        self.latest += Millis::from(event.body.is_sign_of_life() || matches!(event.body, Body::Inbox(_)));
        self.latest
    }

    pub(super) fn set_back(&mut self) {
        self.is_clock_behind = true;
    }

    /// An entry was made after this place. Another process may have counted further than we have.
    pub fn reach(&mut self, place: Millis) {
        if self.is_clock_behind {
            self.latest = self.latest.max(place);
        }
    }
}
