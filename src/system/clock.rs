//! This machine's clock and name.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::domain::text::one_line;
use crate::domain::{Millis, SECOND};

/// A clock that nobody can set, and that goes on while the machine sleeps.
#[cfg(target_os = "linux")]
const STEADY: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const STEADY: ClockId = ClockId::Monotonic;
/// A time service slews the clock by less than this.
const SMALLEST_JUMP: Millis = 3 * SECOND;

/// What concerns several harnesses, as an outbox does, goes by this and not by one harness's clock.
pub fn now() -> Millis {
    jiff::Timestamp::now().as_millisecond()
}

/// Notices when a clock is set, by holding it against a steady one.
pub struct Jumps {
    ahead_of_steady: Millis,
}

impl Jumps {
    pub fn from(now: Millis) -> Self {
        let steady = clock_gettime(STEADY);
        Self { ahead_of_steady: now - (steady.tv_sec * SECOND + steady.tv_nsec / 1_000_000) }
    }

    /// By how much the clock that shows `now` has jumped since the last call, if it has.
    pub fn check(&mut self, now: Millis) -> Option<Millis> {
        let before = std::mem::replace(self, Self::from(now));
        Some(self.ahead_of_steady - before.ahead_of_steady).filter(|by| by.abs() >= SMALLEST_JUMP)
    }
}

pub fn duration(millis: Millis) -> Duration {
    Duration::from_millis(millis.max(0).unsigned_abs())
}

pub fn machine_name() -> String {
    one_line(&rustix::system::uname().nodename().to_string_lossy(), 60)
}
