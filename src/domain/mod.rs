//! The words that every other module shares. Nothing here does I/O or reads a clock.

pub mod auxiliary;
pub mod catalog;
pub mod changes;
pub mod check;
pub mod columns;
pub mod command;
pub mod coverage;
pub mod drill;
pub mod event;
pub mod fault;
pub mod grant;
pub mod lack;
pub mod link;
pub mod link_error;
pub mod merge;
pub mod message;
pub mod money;
pub mod notify;
pub mod output;
pub mod place;
pub mod prices;
pub mod quantity;
pub mod queue;
pub mod record;
pub mod request;
pub mod result;
pub mod secret;
pub mod setting;
pub mod signal;
pub mod table;
pub mod text;
pub mod ui;
pub mod usage;
pub mod wakeup;
pub mod when;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A moment in epoch milliseconds on the harness's clock, or a span between two.
pub type Millis = i64;

/// An event's place in its session's log.
pub type Seq = u64;

/// The newest format of a session's log that we know.
pub const NEWEST_FORMAT: u64 = 4;

pub const SECOND: Millis = 1_000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

/// Names a session, and so the agent that runs in it.
#[derive(Clone, Debug, Default, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[allow(clippy::derived_hash_with_manual_eq, reason = "equal ids have equal texts")]
pub struct SessionId(Arc<str>);

/// Ids are compared several times for each event, and are mostly copies of one another.
impl PartialEq for SessionId {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The id without the prefix that root sessions carry.
    pub fn bare(&self) -> &str {
        self.0.strip_prefix("session-").unwrap_or(&self.0)
    }

    /// Enough of the id to tell sessions apart, and to pass to `--session`.
    pub fn short(&self) -> String {
        self.bare().chars().take(8).collect()
    }
}

impl From<&str> for SessionId {
    fn from(id: &str) -> Self {
        Self(id.into())
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A session as the harness lists it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub id: SessionId,
    /// Set for a sub-agent only.
    pub parent: Option<SessionId>,
    /// A user's fork opens with a copy of this one's log. Not every harness names it.
    pub forked_from: Option<SessionId>,
    pub title: String,
    pub cwd: String,
    /// Where its next request will go.
    pub route: Option<usage::Route>,
    /// The last prompt, not the last activity.
    pub prompted_at: Millis,
    /// Whether the harness holds its agent in memory.
    pub loaded: bool,
    pub running: bool,
}
