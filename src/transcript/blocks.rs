//! What each stretch of rows holds, so that a filter or a long fold can pass over it unread.

use std::ops::Range;

use super::{Class, Row};
use crate::domain::signal::{Signal, SignalSet};

const ROWS: usize = 512;

#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    pub signals: SignalSet,
    pub unfolded: u16,
    classes: u8,
    /// A bit for each agent, shared past 64 of them.
    agents: u64,
}

impl Block {
    pub fn has_class(&self, class: Class) -> bool {
        self.classes & 1 << class as u8 != 0
    }

    pub fn may_have_agent(&self, agent: u32) -> bool {
        self.agents & 1 << (agent % 64) != 0
    }
}

#[derive(Debug, Default)]
pub struct Blocks(Vec<Block>);

impl Blocks {
    /// The parts of `rows` that lie in one block each, in order.
    pub fn over(&self, rows: Range<usize>) -> impl DoubleEndedIterator<Item = (Range<usize>, &Block)> {
        (rows.start / ROWS..rows.end.div_ceil(ROWS))
            .map(move |at| (rows.start.max(at * ROWS)..rows.end.min((at + 1) * ROWS), &self.0[at]))
    }

    pub(super) fn add(&mut self, index: usize, row: &Row) {
        self.0.resize(index / ROWS + 1, Block::default());
        let block = &mut self.0[index / ROWS];
        block.unfolded += 1;
        block.classes |= 1 << row.kind.class() as u8;
        block.agents |= 1 << (row.agent % 64);
    }

    pub(super) fn fold(&mut self, index: usize) {
        self.0[index / ROWS].unfolded -= 1;
    }

    pub(super) fn unfold(&mut self, index: usize) {
        self.0[index / ROWS].unfolded += 1;
    }

    pub(super) fn mark(&mut self, index: usize, signal: Signal) {
        self.0[index / ROWS].signals.insert(signal);
    }
}
