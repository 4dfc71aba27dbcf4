//! Decodes a log's lines a batch at a time, on all cores and one batch ahead: that is most of a report's time.

use std::ops::Range;
use std::sync::mpsc::{Receiver, sync_channel};

use rayon::prelude::*;

use super::lines::{Fault, Lines};
use crate::decode::{self, Detail, mend_surrogates};
use crate::domain::Seq;
use crate::domain::event::Event;

/// Batches double up to this, so that each of a run's many short logs holds little.
const BATCH_BYTES: Range<usize> = 16 * 1024..512 * 1024;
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

#[derive(Default)]
struct Batch {
    text: Vec<u8>,
    lines: std::vec::IntoIter<(Line, Range<usize>)>,
    /// It is told after the lines before it.
    fault: Option<Fault>,
}

struct Reader {
    lines: Lines,
    detail: Detail,
    budget: usize,
}

pub(super) struct Batches {
    detail: Detail,
    current: Batch,
    coming: Option<Receiver<(Batch, Reader)>>,
}

impl Batches {
    pub fn new(lines: Lines, detail: Detail) -> Self {
        let reader = Reader { lines, detail, budget: BATCH_BYTES.start };
        Self { detail, current: Batch::default(), coming: Some(reader.read_ahead(Vec::new())) }
    }

    /// A line that has no number of its own takes `next_seq`.
    pub fn next(&mut self, next_seq: Seq) -> Result<Option<Line>, Fault> {
        if self.current.lines.len() == 0
            && let Some(coming) = self.coming.take()
        {
            let (batch, reader) = coming.recv().expect("a panic in the pool ends the process");
            let spent = std::mem::replace(&mut self.current, batch);
            let may_go_on = self.current.lines.len() > 0 && self.current.fault.is_none();
            self.coming = may_go_on.then(|| reader.read_ahead(spent.text));
        }
        let Batch { text, lines, fault } = &mut self.current;
        let Some((mut line, place)) = lines.next() else { return fault.take().map_or(Ok(None), Err) };
        if line.decoded.is_none() {
            line.decoded = decoded(&text[place], Some(next_seq), self.detail);
        }
        Ok(Some(line))
    }
}

impl Reader {
    fn read_ahead(mut self, buffer: Vec<u8>) -> Receiver<(Batch, Self)> {
        let (sender, coming) = sync_channel(1);
        rayon::spawn(move || drop(sender.send((self.read(buffer), self))));
        coming
    }

    fn read(&mut self, mut text: Vec<u8>) -> Batch {
        let (mut lines, mut fault) = (Vec::with_capacity(self.budget / LINE_COSTS_AT_LEAST), None);
        text.clear();
        while text.len().max(lines.len() * LINE_COSTS_AT_LEAST) < self.budget {
            let Ok(Some((place, is_whole))) = self.lines.append_next(&mut text).map_err(|found| fault = Some(found))
            else {
                break;
            };
            lines.push((Line { number: self.lines.number, is_whole, decoded: None }, place));
        }
        let detail = self.detail;
        (lines.par_iter_mut().with_min_len(LINES_A_JOB))
            .for_each(|(line, place)| line.decoded = decoded(&text[place.clone()], None, detail));
        self.budget = BATCH_BYTES.end.min(2 * self.budget);
        Batch { text, lines: lines.into_iter(), fault }
    }
}

fn decoded(line: &[u8], next_seq: Option<Seq>, detail: Detail) -> Option<(Event, u64)> {
    decode::stored_event(&mend_surrogates(str::from_utf8(line).ok()?), next_seq, detail).ok()
}
