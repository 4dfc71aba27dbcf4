//! The texts of the rows that were seen last. Others are fetched again when they come into view.

use std::collections::{HashMap, VecDeque};

use crate::domain::Seq;
use crate::domain::event::{Body, Event};

/// What the stream shows of a message or a reply; the inspector fetches the whole.
const WORDS_LIMIT: usize = 8 * 1024;
const TOOL_LIMIT: usize = 512;
/// Many screens' worth at any size of text, so that what is in view never evicts itself.
const BYTE_LIMIT: usize = 3 << 20;
/// Ids and the map's own share of an event.
const OVERHEAD: usize = 160;

#[derive(Debug, Default)]
pub struct Bodies {
    events: HashMap<(u32, Seq), Box<Event>>,
    /// Keys and sizes, the oldest first.
    order: VecDeque<((u32, Seq), usize)>,
    bytes: usize,
}

impl Bodies {
    pub fn get(&self, agent: u32, seq: Seq) -> Option<&Event> {
        self.events.get(&(agent, seq)).map(Box::as_ref)
    }

    pub fn insert(&mut self, agent: u32, event: &Event) {
        let is_tool = matches!(event.body, Body::Call(_) | Body::Outcome(_));
        let mut event = event.clone();
        let text_bytes = event.abridge(if is_tool { TOOL_LIMIT } else { WORDS_LIMIT });
        let (key, size) = ((agent, event.seq), size_of::<Event>() + OVERHEAD + text_bytes);
        if self.events.insert(key, Box::new(event)).is_none() {
            self.order.push_back((key, size));
            self.bytes += size;
        }
        while self.bytes > BYTE_LIMIT
            && let Some((oldest, size)) = self.order.pop_front()
        {
            self.events.remove(&oldest);
            self.bytes -= size;
        }
    }
}
