//! One log's own events, in order. What is damaged is skipped, counted and located.

use super::batches::{Batches, Line};
use super::lines::{Fault, Lines, Progress};
use super::seek::offset_before;
use super::{Log, Problem};
use crate::decode::Detail;
use crate::domain::event::{Body, Event};
use crate::domain::{NEWEST_FORMAT, Seq};
use crate::words::tr;

const LOCATED: usize = 5;

pub struct Events {
    pub log: Log,
    detail: Detail,
    progress: Progress,
    /// Where in the file it begins.
    offset: u64,
    lines: Option<Batches>,
    is_over: bool,
    /// For a line that has none.
    next_seq: Seq,
    /// What comes before was inherited from a parent, and counts there.
    first_own: Seq,
    /// The usage of a request that is open. If the log ends there, nothing else will bill it.
    unclaimed: Option<Event>,
    damaged: (usize, Vec<u64>),
    ending: Option<(String, bool)>,
}

impl Events {
    pub fn new(log: Log, detail: Detail, progress: Progress) -> Self {
        let (first_own, (lines, unclaimed, damaged, ending)) = (log.header.seed_length, Default::default());
        Self {
            log,
            detail,
            progress,
            offset: 0,
            lines,
            is_over: false,
            next_seq: 0,
            first_own,
            unclaimed,
            damaged,
            ending,
        }
    }

    /// Begins at event `seq` or shortly before, whether that is inherited or not.
    pub fn near(mut log: Log, seq: Seq, detail: Detail) -> Self {
        log.header.is_seeded = false;
        Self { offset: offset_before(&log.path, seq), ..Self::new(log, detail, Progress::hidden()) }
    }

    /// Whether every line so far was read as it was written.
    pub fn is_intact(&self) -> bool {
        self.damaged.0 == 0 && self.ending.is_none() && self.log.header.version <= NEWEST_FORMAT
    }

    pub fn problems(&self) -> impl Iterator<Item = Problem> {
        let version = self.log.header.version;
        let newer = (version > NEWEST_FORMAT).then(|| tr!("format-version-is-newer", version, newest = NEWEST_FORMAT));
        let (count, places) = &self.damaged;
        let places = places.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let damaged = (*count > 0).then(|| {
            tr!(
                "lines-skipped-at-line-places-more",
                places,
                lines = tr!("n-damaged-lines", count),
                more = if *count > LOCATED { ", …" } else { "" }
            )
        });
        let texts = newer.into_iter().chain(damaged).map(|text| (text, false)).chain(self.ending.clone());
        texts.map(|(text, refused)| Problem { file: self.log.name.clone(), text, refused })
    }

    fn open(&mut self) -> Option<()> {
        if self.log.header.is_seeded {
            // Only the last marker ends the inheritance: a fork of a fork has its parent's marker too.
            let mut log = self.log.clone();
            log.header.is_seeded = false;
            let markers =
                Self::new(log, Detail::Lean, Progress::hidden()).filter(|event| event.body == Body::InheritedEnd);
            self.first_own = markers.last().map_or(0, |marker| marker.seq + 1);
        }
        let mut lines = Lines::open(&self.log.path, self.offset, &self.progress)
            .map_err(|error| self.ending = Some((error.to_string(), true)))
            .ok()?;
        lines.next().ok()?;
        self.lines = Some(Batches::new(lines, self.detail));
        Some(())
    }

    fn read(&mut self) -> Option<Event> {
        if self.lines.is_none() {
            self.open()?;
        }
        let lines = self.lines.as_mut()?;
        loop {
            let Some(Line { number, has_end, decoded }) = lines.next() else {
                let ending = lines.fault().map(|fault| (fault.to_string(), !matches!(fault, Fault::Torn(..))));
                self.ending = ending.or(self.ending.take());
                return None;
            };
            match decoded.map_or_else(|line| line.numbered(self.next_seq, self.detail), Some) {
                Some((Event { body: Body::Unknown(kind), .. }, _)) if kind == "session" => {
                    self.ending = Some((tr!("line-number-starts-another-log", number), false));
                    return None;
                }
                Some((event, seqs)) => {
                    self.next_seq = self.next_seq.max(event.seq.saturating_add(seqs));
                    if event.seq >= self.first_own {
                        return Some(event);
                    }
                }
                None if !has_end => self.ending = Some((tr!("its-last-line", number), false)),
                None => {
                    (self.next_seq, self.damaged.0) = (self.next_seq.saturating_add(1), self.damaged.0 + 1);
                    self.damaged.1.extend((self.damaged.1.len() < LOCATED).then_some(number));
                }
            }
        }
    }
}

impl Iterator for Events {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let Some(event) = (!self.is_over).then(|| self.read()).flatten() else {
            (self.is_over, self.lines) = (true, None);
            return self.unclaimed.take();
        };
        match event.body {
            Body::UsageChunk(usage) => {
                self.unclaimed =
                    Some(Event { body: Body::Attempt { usage: Some(usage), streamed: 0 }, ..event.clone() })
            }
            ref body if body.ends_request() => self.unclaimed = None,
            _ => {}
        }
        Some(event)
    }
}
