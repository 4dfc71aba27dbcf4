//! Estimates a request's tokens from the sizes in the log, where the provider reports none.

use crate::domain::usage::Usage;

/// The harness's own rule of thumb.
const BYTES_PER_TOKEN: u64 = 4;
/// The harness's system prompt and its default tools, as dsh 0.2 counts them. The daemon is not sent their texts.
const PREAMBLE_TOKENS: u64 = 8_000;
/// A cache that served this much of the last request is taken to hold all of it for the next.
const WORKING_CACHE_PCT: u64 = 50;

/// A request that stands by itself, from the bytes that it sent and brought.
pub fn of_sizes(sent: u64, streamed: u64) -> Usage {
    let [uncached, output] = [sent, streamed].map(|bytes| bytes.div_ceil(BYTES_PER_TOKEN));
    Usage { uncached, output, ..Usage::default() }
}

/// The size of one agent's conversation.
#[derive(Clone, Debug)]
pub(super) struct Conversation {
    /// Tokens up to the last reply that had usage.
    counted: u64,
    /// Those of them that the route's cache holds.
    cached: u64,
    /// Bytes of the messages, results and replies since.
    added: u64,
}

impl Default for Conversation {
    fn default() -> Self {
        Self { counted: PREAMBLE_TOKENS, cached: 0, added: 0 }
    }
}

impl Conversation {
    pub fn add(&mut self, bytes: usize) {
        self.added = self.added.saturating_add(bytes as u64);
    }

    /// A reply's usage replaces all that was estimated before it.
    pub fn reported(&mut self, usage: Usage) {
        let cached = if usage.hit_pct() >= WORKING_CACHE_PCT { usage.context() } else { 0 };
        *self = Self { counted: usage.context().saturating_add(usage.output), cached, added: 0 };
    }

    pub fn leave_cache(&mut self) {
        self.cached = 0;
    }

    /// A request that brought `reply_bytes`. The harness prunes what would not fit into the model's `window`.
    pub fn estimate(&self, reply_bytes: usize, window: Option<u64>) -> Usage {
        let whole = self.counted.saturating_add(self.added.div_ceil(BYTES_PER_TOKEN));
        let context = window.filter(|window| *window > 0).map_or(whole, |window| whole.min(window));
        let cache_read = self.cached.min(context);
        let output = (reply_bytes as u64).div_ceil(BYTES_PER_TOKEN);
        Usage { uncached: context - cache_read, cache_read, cache_write: 0, output }
    }
}
