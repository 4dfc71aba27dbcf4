//! Decodes a log's lines a batch at a time, on all cores: that is most of the time that a report takes.

use std::ops::Range;

use rayon::prelude::*;

use super::lines::{Fault, Lines};
use crate::decode::{self, Detail, mend_surrogates};
use crate::domain::Seq;
use crate::domain::event::Event;

/// Batches double up to this, so that each of a run's many short logs holds little.
const BATCH_BYTES: Range<usize> = 16 * 1024..1024 * 1024;
/// A run of very short lines must not make a batch of very many events.
const LINE_COSTS_AT_LEAST: usize = 256;
/// Fewer are decoded faster than they are handed to another core.
const LINES_A_JOB: usize = 32;

pub(super) struct Line {
    pub number: u64,
    /// It had its end.
    pub is_whole: bool,
    /// Its event, and how many it stands for.
    pub decoded: Option<(Event, u64)>,
}

pub(super) struct Batches {
    lines: Lines,
    detail: Detail,
    budget: usize,
    text: Vec<u8>,
    ready: std::vec::IntoIter<(Line, Range<usize>)>,
    /// It is told after the lines before it.
    fault: Option<Fault>,
}

impl Batches {
    pub fn new(lines: Lines, detail: Detail) -> Self {
        Self { lines, detail, budget: BATCH_BYTES.start, text: Vec::new(), ready: Default::default(), fault: None }
    }

    /// A line that has no number of its own takes `next_seq`.
    pub fn next(&mut self, next_seq: Seq) -> Result<Option<Line>, Fault> {
        if self.ready.len() == 0 && self.fault.is_none() {
            self.refill();
        }
        let Some((mut line, place)) = self.ready.next() else { return self.fault.take().map_or(Ok(None), Err) };
        if line.decoded.is_none() {
            line.decoded = decoded(&self.text[place], Some(next_seq), self.detail);
        }
        Ok(Some(line))
    }

    fn refill(&mut self) {
        let mut batch = Vec::new();
        self.text.clear();
        while self.text.len().max(batch.len() * LINE_COSTS_AT_LEAST) < self.budget {
            let Ok(Some((text, is_whole))) = self.lines.next().map_err(|fault| self.fault = Some(fault)) else { break };
            let place = self.text.len()..self.text.len() + text.len();
            self.text.extend_from_slice(text);
            batch.push((Line { number: self.lines.number, is_whole, decoded: None }, place));
        }
        let (text, detail) = (&self.text, self.detail);
        (batch.par_iter_mut().with_min_len(LINES_A_JOB))
            .for_each(|(line, place)| line.decoded = decoded(&text[place.clone()], None, detail));
        (self.ready, self.budget) = (batch.into_iter(), BATCH_BYTES.end.min(2 * self.budget));
    }
}

fn decoded(line: &[u8], next_seq: Option<Seq>, detail: Detail) -> Option<(Event, u64)> {
    decode::stored_event(&mend_surrogates(str::from_utf8(line).ok()?), next_seq, detail).ok()
}
