//! Tokens, and the route that they were spent on.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::words::tr;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub uncached: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Usage {
    /// What the model was given to read.
    pub fn context(&self) -> u64 {
        self.missed().saturating_add(self.cache_read)
    }

    /// The input that no cache held. Some providers report it as written to the cache.
    pub fn missed(&self) -> u64 {
        self.uncached.saturating_add(self.cache_write)
    }

    pub fn words(&self) -> String {
        let Self { uncached, cache_read, cache_write, output } = self;
        let written = if *cache_write > 0 { tr!("cache-write-written-to", cache_write) } else { String::new() };
        tr!("tokens-uncached-cache-read-cached-output", uncached, cache_read, output, written)
    }

    /// The share of the context that came from the cache, rounded down.
    pub fn hit_pct(&self) -> u64 {
        percent(self.cache_read, self.context())
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.uncached = self.uncached.saturating_add(more.uncached);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.output = self.output.saturating_add(more.output);
    }
}

/// `part` in hundredths of `whole`, rounded down; 0 of nothing.
pub fn percent(part: u64, whole: u64) -> u64 {
    (u128::from(part) * 100).checked_div(whole.into()).unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Route {
    pub provider: String,
    pub model: String,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}
