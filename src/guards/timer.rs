//! The countdown of one waiting request.

use serde::{Deserialize, Serialize};

use super::settings::table;
use crate::domain::{MINUTE, Millis, SECOND};
use crate::words::phrase;

table! {
    "approvalTimeoutMs" approval_timeout_ms: Millis = 10 * MINUTE, phrase("setting-approvalTimeoutMs");
    "timeoutMs" timeout_ms: Millis = 10 * MINUTE, phrase("setting-timeoutMs");
}

/// What someone who attaches gets for a request that is already overdue.
const GRACE: Millis = 60 * SECOND;
/// The clock waits this long after each key of an answer.
pub const TYPING_PATIENCE: Millis = 5 * MINUTE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timer {
    pub asked: Millis,
    /// When a person got the chance to see it.
    shown: Option<Millis>,
    paused_for: Millis,
    /// The last key of an answer that is being typed.
    last_key: Option<Millis>,
}

impl Timer {
    pub fn new(asked: Millis) -> Self {
        Self { asked, ..Self::default() }
    }

    /// A person may be looking from now on.
    pub fn show(&mut self, now: Millis) {
        self.shown = Some(now);
    }

    /// An entry can be dated ahead once the clock is set back, but nobody has seen a request in the future.
    pub fn keep_behind(&mut self, now: Millis) {
        self.shown = self.shown.map(|shown| shown.min(now));
    }

    pub fn follow_clock(&mut self, by: Millis) {
        [&mut self.asked].into_iter().chain(&mut self.shown).chain(&mut self.last_key).for_each(|time| *time += by);
    }

    /// When it expires as things stand at `now`; never with a timeout of 0.
    pub fn deadline(&self, timeout: Millis, now: Millis) -> Option<Millis> {
        let due = self.asked.saturating_add(timeout);
        let due = self.shown.map_or(due, |shown| if shown >= due { shown + GRACE } else { due });
        (timeout > 0).then(|| due.saturating_add(self.paused_for + self.current_pause(now)))
    }

    pub fn is_paused(&self, now: Millis) -> bool {
        self.last_key.is_some_and(|last_key| now < last_key + TYPING_PATIENCE)
    }

    pub fn on_key(&mut self, now: Millis) {
        self.stop_typing(now);
        self.last_key = Some(now);
    }

    pub fn stop_typing(&mut self, now: Millis) {
        self.paused_for += self.current_pause(now);
        self.last_key = None;
    }

    fn current_pause(&self, now: Millis) -> Millis {
        self.last_key.map_or(0, |last_key| (now - last_key).clamp(0, TYPING_PATIENCE))
    }
}
