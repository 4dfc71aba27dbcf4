//! The replies that are being written, as the screen shows them.

use std::collections::BTreeMap;

use crate::domain::event::Delta;
use crate::domain::{Millis, SessionId};

/// The end of a reply that is kept; its start has scrolled away by then.
const KEPT: usize = 8 * 1024;

#[derive(Debug, Default)]
pub struct Streaming {
    /// The end of the root's reply.
    pub text: String,
    pub reasoning: String,
    sizes: BTreeMap<SessionId, ReplySize>,
}

#[derive(Clone, Copy, Debug)]
pub struct ReplySize {
    pub bytes: u64,
    /// When its first piece arrived here.
    pub since: Millis,
}

impl Streaming {
    /// The largest reply that any agent of the run is writing.
    pub fn largest(&self) -> Option<ReplySize> {
        self.sizes.values().copied().max_by_key(|size| size.bytes)
    }

    pub(super) fn add(&mut self, agent: &SessionId, is_root: bool, delta: &Delta, now: Millis) {
        let Some(piece) = delta.text() else {
            self.sizes.remove(agent);
            if is_root {
                self.text.clear();
                self.reasoning.clear();
            }
            return;
        };
        self.sizes.entry(agent.clone()).or_insert(ReplySize { bytes: 0, since: now }).bytes += piece.len() as u64;
        let so_far = match delta {
            Delta::Text(_) if is_root => &mut self.text,
            Delta::Reasoning(_) if is_root => &mut self.reasoning,
            _ => return,
        };
        so_far.push_str(piece);
        if so_far.len() > 2 * KEPT {
            *so_far = so_far.split_off(so_far.ceil_char_boundary(so_far.len() - KEPT));
        }
    }
}
