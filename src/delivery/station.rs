//! One process's part in one channel: it posts letters to the shared outbox, and takes jobs from it.

use super::Pulse;
use super::letter::{Letter, Purpose};
use super::outbox::{Attempt, Job, MOST_LETTERS, Outbox, Rank, Record, Sender};
use super::parcel::Parcel;
use crate::domain::notify::{Channel, NotifySettings};
use crate::domain::text::{capitalized, one_line};
use crate::domain::wakeup::Mark;
use crate::domain::words::speaking;
use crate::domain::{Millis, SECOND};

/// A better placed process has this long to take a job. If it doesn't, it is frozen or sees no such job.
const DEFERENCE: Millis = 2 * SECOND;

/// What the processes of a machine share for one channel.
pub trait Shelf {
    /// False if it could not be kept.
    fn append(&mut self, record: &Record) -> bool;
    /// The records since the last call, ours included.
    fn read_new(&mut self) -> Vec<Record>;
    /// Whether this process is the one that has changed it.
    fn change(&mut self, mark: &Mark) -> bool;
    /// Says, for as long as this shelf lives, that a process of this rank sends.
    fn attend(&mut self, rank: Rank);
    fn is_attended(&self, rank: Rank) -> bool;
    /// One that nobody can guess.
    fn new_code(&mut self) -> String;
}

pub struct Station<S> {
    pub channel: Channel,
    pub outbox: Outbox,
    pub shelf: S,
    pub me: Sender,
    /// Records that the shelf would not take. They count for this process alone, which so sends on a full disk.
    unsaved: Vec<Record>,
    /// Since when a job has been left to a better process, and how many attempts had been made by then.
    deferring: Option<(Millis, u64)>,
}

impl<S: Shelf> Station<S> {
    pub fn new(channel: Channel, shelf: S, me: Sender) -> Self {
        let mut station = Self { channel, outbox: Outbox::default(), shelf, me, unsaved: Vec::new(), deferring: None };
        station.catch_up();
        station
    }

    pub fn catch_up(&mut self) {
        for record in self.shelf.read_new() {
            let starts_anew = matches!(record, Record::Whole { .. });
            self.outbox.apply(record);
            if starts_anew {
                self.unsaved.iter().for_each(|record| self.outbox.apply(record.clone()));
            }
        }
    }

    pub fn record(&mut self, record: Record) {
        if self.shelf.append(&record) {
            return self.catch_up();
        }
        self.catch_up();
        if matches!(
            record,
            Record::Posted { .. } | Record::Tried { .. } | Record::Closed { .. } | Record::Tapped { .. }
        ) {
            self.unsaved.drain(..self.unsaved.len().saturating_sub(3 * MOST_LETTERS));
            self.unsaved.push(record.clone());
        }
        // Our next attempt must have the number that the others expect.
        let attempts_made = self.outbox.attempts_made;
        self.outbox.apply(record);
        self.outbox.attempts_made = attempts_made;
    }

    /// Its buttons get fresh codes, or go where no tap could come back.
    pub fn post(&mut self, mut letter: Letter) {
        letter.buttons.retain(|_| self.channel.replies().is_some());
        letter.buttons.iter_mut().for_each(|button| button.code = self.shelf.new_code());
        self.record(Record::Posted { letter: letter.into() });
    }

    /// The process that would send a wake-up now, of those that stay.
    pub fn sender(&self) -> Option<Rank> {
        Rank::LASTING.into_iter().find(|rank| self.shelf.is_attended(*rank))
    }

    /// The next call that this process is to make. Its host answers with [`Self::finish`].
    pub fn take_job(&mut self, settings: &NotifySettings, pulse: &Pulse, now: Millis) -> Option<(Attempt, Parcel)> {
        if self.outbox.lacks_word_of_work(&self.channel, settings, pulse, now) {
            self.record(Record::Busy { harness: pulse.harness.clone(), time: now });
        }
        let beat = self.outbox.next_beat(&self.channel, settings, pulse, now);
        let (job, number) = (self.outbox.next_job(&self.channel, beat, now), self.outbox.attempts_made);
        let since = self.deferring.take().filter(|(_, then)| *then == number).map_or(now, |(since, _)| since);
        // A command ends too soon to see anything through but its own test.
        let is_test = |job: &Job| {
            let is_test = |id: &String| self.outbox.item(id).is_some_and(|item| item.letter.purpose != Purpose::Wakeup);
            matches!(job, Job::Send(ids) if ids.iter().all(is_test))
        };
        let job = job.filter(|job| self.me.rank != Rank::Command || is_test(job))?;
        if self.sender().is_some_and(|rank| rank < self.me.rank) {
            self.deferring = Some((since, number));
            // A test would prove nothing of the process that really sends.
            if now - since < DEFERENCE || self.me.rank == Rank::Command {
                return None;
            }
        }
        let parcel = speaking(settings.language, || {
            self.outbox.parcel(&self.channel, &job, settings.detail, &pulse.machine, now)
        })?;
        let attempt = Attempt { number, job, by: self.me, until: now + parcel.time_limit() + SECOND };
        self.record(Record::Trying { attempt: attempt.clone() });
        self.outbox.under_way.contains(&attempt).then_some((attempt, parcel))
    }

    pub fn finish(&mut self, attempt: Attempt, outcome: Result<(), String>, now: Millis) {
        let failure = outcome.err().map(|why| one_line(&self.channel.redact(&why), 300));
        self.record(Record::Tried { attempt, time: now, failure });
    }

    /// It stands until a later try works.
    pub fn problem(&self) -> Option<String> {
        Some(format!(
            "{channel} failed: {why}",
            channel = capitalized(&self.channel.name()),
            why = self.outbox.failure.as_ref()?.why
        ))
    }
}
