//! The settings of the check and of the queue. Those are no gates, so neither a preset nor disarming turns them off.

use super::settings::table;
use crate::domain::{MINUTE, Millis};
use crate::words::phrase;

pub const CHECK_KEY: &str = "checkCommand";
pub const PARALLEL_KEY: &str = "queueParallel";

table! {
    "checkCommand" check_command: String = String::new(), phrase("setting-checkCommand");
    "checkMaxTries" check_max_tries: u64 = 3, phrase("setting-checkMaxTries");
    "checkTimeoutMs" check_timeout_ms: Millis = 30 * MINUTE, phrase("setting-checkTimeoutMs");
    "queueParallel" parallel: u64 = 2, phrase("setting-queueParallel");
}
