//! Keeps spans true when the harness's clock is set, by moving the times that they are measured from along with it.

use super::Engine;
use crate::domain::event::Event;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::{Action, Entry};

impl Engine {
    /// The clock has jumped by this much, and now shows `now`.
    pub fn clock_was_set(&mut self, by: Millis, now: Millis) {
        // Over the wire, events with the new time can arrive before the jump is noticed.
        let has_log_shown_it =
            if by < 0 { self.session.order.is_clock_behind() } else { self.session.heard_at > now - by / 2 };
        if !has_log_shown_it {
            self.move_logged_times(by);
        }
        self.present.waiting.iter_mut().for_each(|waiting| waiting.follow_clock(by));
        for time in [&mut self.present.streamed, &mut self.present.waited] {
            *time += if *time > 0 { by } else { 0 };
        }
        self.recovery.follow_clock(by);
    }

    /// A log shows a clock that was set back, also to a process that didn't run then. It can't show one set ahead.
    pub(super) fn follow_clock_in_log(&mut self, agent: &SessionId, event: &Event) {
        self.session.set_back_before(agent, event).into_iter().for_each(|by| self.move_logged_times(by));
    }

    fn move_logged_times(&mut self, by: Millis) {
        self.session.follow_clock(by);
        self.gates.iter_mut().for_each(|(_, gate)| gate.follow_clock(by));
    }

    /// A hold is named by its time. So no entry is dated before the last hold, and no two holds alike.
    pub(super) fn entry(&self, agent: &SessionId, time: Millis, action: Action) -> Entry {
        let earliest = self.last_hold_began + Millis::from(matches!(action, Action::Held { .. }));
        Entry::new(time.max(earliest), self.session.latest(), agent.clone(), action)
    }
}
