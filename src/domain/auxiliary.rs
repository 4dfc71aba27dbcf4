//! Requests to a model that no log has, such as for a title or an automatic review. Only the plugin sees them.

use serde::{Deserialize, Serialize};

use super::usage::{Route, Usage};

/// One such request, or the sum of several on one route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Auxiliary {
    /// The plugin tells of a request until a daemon confirms it, so one can come twice.
    pub id: String,
    pub requests: u16,
    pub route: Route,
    pub usage: Usage,
    /// No usage came, so `usage` is worked out from sizes.
    pub estimated: bool,
}

impl Auxiliary {
    /// Returns whether `more` is like these, and so was added.
    pub fn absorb(&mut self, more: &Self) -> bool {
        let is_alike = self.route == more.route && self.estimated == more.estimated;
        let Some(requests) = self.requests.checked_add(more.requests).filter(|_| is_alike) else { return false };
        self.requests = requests;
        self.usage += more.usage;
        true
    }

    /// The usage in equal shares. A price can depend on a request's size, so a sum must not pass for one request.
    pub fn each(&self) -> impl Iterator<Item = Usage> + use<> {
        let (count, Usage { uncached, cache_read, cache_write, output }) = (u64::from(self.requests), self.usage);
        (0..count).map(move |number| {
            let [uncached, cache_read, cache_write, output] =
                [uncached, cache_read, cache_write, output].map(|all| all / count + u64::from(number < all % count));
            Usage { uncached, cache_read, cache_write, output }
        })
    }
}
