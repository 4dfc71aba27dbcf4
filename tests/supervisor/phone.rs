//! A model of the ntfy server, and of the phone of an operator who taps.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::delivery::ntfy::Heard;
use dsh_watch::domain::Millis;
use dsh_watch::domain::wakeup::{Deed, Matter};

/// It stands in the night's commands, questions and errors, and must never reach the server.
pub const SECRET: &str = "Fake0Fake1Fake2Fake3Fake4";

/// A message that the server has scheduled.
pub struct Alarm {
    /// As the daemon names it.
    pub harness: String,
    pub set_at: Millis,
    pub rings_at: Millis,
}

#[derive(Default)]
pub struct Phone {
    /// Until then the server refuses, or with `hangs` says nothing.
    pub down_until: Millis,
    pub hangs: bool,
    /// The notifications that have not been cleared.
    pub shown: BTreeSet<Matter>,
    pub buttons: Vec<(Matter, Deed, String)>,
    pub replies: Vec<Heard>,
    /// By the id under which a later one takes its place.
    pub alarms: BTreeMap<String, Alarm>,
}
