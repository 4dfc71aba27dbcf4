//! The texts of the rows that were seen last. Others are fetched again when they come into view.

use std::collections::{HashMap, VecDeque};

use super::diff::Diff;
use crate::domain::Seq;
use crate::domain::event::{Body, Event};
use crate::domain::text::abridge;

/// What the stream shows of a message or a reply; the inspector fetches the whole.
const WORDS_LIMIT: usize = 8 * 1024;
const DIFF_LIMIT: usize = 2 * 1024;
const TOOL_LIMIT: usize = 1024;
/// Many screens' worth at any size of text, so that what is in view never evicts itself.
const BYTE_LIMIT: usize = 3 << 20;
/// Ids and the map's own share of an event.
const OVERHEAD: usize = 160;

#[derive(Debug)]
struct Excerpt {
    event: Event,
    /// The event's diff, made before its texts were cut.
    diff: Option<Diff>,
}

#[derive(Debug, Default)]
pub struct Bodies {
    excerpts: HashMap<(u32, Seq), Box<Excerpt>>,
    /// Keys and sizes, the oldest first.
    order: VecDeque<((u32, Seq), usize)>,
    bytes: usize,
}

impl Bodies {
    pub fn get(&self, agent: u32, seq: Seq) -> Option<&Event> {
        self.excerpts.get(&(agent, seq)).map(|excerpt| &excerpt.event)
    }

    pub fn diff(&self, agent: u32, seq: Seq) -> Option<&Diff> {
        self.excerpts.get(&(agent, seq))?.diff.as_ref()
    }

    pub fn insert(&mut self, agent: u32, event: &Event) {
        let is_tool = matches!(event.body, Body::Call(_) | Body::Outcome(_));
        let mut excerpt = Excerpt { diff: Diff::of(event.changes()), event: event.clone() };
        let diff_bytes = excerpt.diff.as_mut().map_or(0, |diff| abridge(&mut diff.text, DIFF_LIMIT));
        let text_bytes = excerpt.event.abridge(if is_tool { TOOL_LIMIT } else { WORDS_LIMIT });
        let (key, size) = ((agent, event.seq), size_of::<Excerpt>() + OVERHEAD + text_bytes + diff_bytes);
        if self.excerpts.insert(key, Box::new(excerpt)).is_none() {
            self.order.push_back((key, size));
            self.bytes += size;
        }
        while self.bytes > BYTE_LIMIT
            && let Some((oldest, size)) = self.order.pop_front()
        {
            self.excerpts.remove(&oldest);
            self.bytes -= size;
        }
    }
}
