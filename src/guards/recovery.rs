//! The settings for runs that stumble: when one has stalled, and when and how often one is taken up again.

use serde::{Deserialize, Serialize};

use super::settings::table;
use crate::domain::words::phrase;
use crate::domain::{DAY, MINUTE, Millis, SECOND};

table! {
    "resumeEnabled" resumes: bool = true, phrase("Resumes a turn that died of a rate limit, a server's error, the network or a time-out");
    "resumeAfterCrash" resumes_after_crash: bool = false, phrase("Also resumes a turn that a restart of the harness cut off");
    "resumeDelayMs" delay_ms: Millis = 30 * SECOND, phrase("The wait before the first try. It doubles with each further one, up to 15 minutes");
    "resumeMaxTries" max_tries: u64 = 8, phrase("Tries in a row without progress. Between two messages of a person there are 24 at most");
    "stallMs" stall_ms: Millis = 5 * MINUTE, phrase("A run that shows no sign of life for this long has stalled. 0 is never");
    "stallInterruptMs" interrupt_ms: Millis = 0, phrase("A call or a reply that hangs for this long is interrupted, and the run goes on. 0 is never");
}

pub const LONGEST_DELAY: Millis = 15 * MINUTE;
/// For the times that a provider names, counted from the first of them since the last progress.
pub const LONGEST_NAMED_WAIT: Millis = DAY;
/// Of resumes, and of interruptions, between two messages of a person.
pub const MOST_UNATTENDED: u32 = 24;

/// The enforcer's intention to take up the run after the root's `turn` has died.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub turn: u32,
    pub due: Millis,
    /// Counted from the last progress.
    pub attempt: u32,
    pub cause: String,
    /// The provider has named the time, so this uses up no try.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provider_named: bool,
}

impl Settings {
    pub fn delay(&self, attempt: u32) -> Millis {
        let doubled = self.delay_ms.saturating_mul(1 << attempt.saturating_sub(1).min(30));
        doubled.min(LONGEST_DELAY.max(self.delay_ms))
    }
}
