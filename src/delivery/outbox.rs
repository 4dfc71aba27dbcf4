//! What a channel has been sent and is still owed.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::allowance::Allowance;
use super::error::CallError;
use super::heartbeat::{Alarm, Heart};
use super::letter::{Button, Letter, Purpose};
use super::ntfy::sequence_id;
use super::plan::Pace;
use crate::domain::wakeup::{Matter, Urgency};
use crate::domain::{DAY, Millis};

/// Past this many letters, those that matter least make room.
pub const MOST_LETTERS: usize = 1_000;
/// Until then a tap on a button that is out of date is still known, and answered.
const SETTLED_KEPT: Millis = 2 * DAY;
const OPEN_KEPT: Millis = 14 * DAY;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// These letters, by id. Several become one summary.
    Send(Vec<String>),
    /// Make the oldest notification of this matter say that it is settled.
    Clear(Matter),
    /// Ask how many messages are left today.
    Count,
    /// Put off the alarm of this harness, or ping its monitor.
    Beat(String, Alarm),
    Withdraw(String, Alarm),
}

/// A letter, and what has become of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub letter: Letter,
    pub tries: u32,
    /// The outcome of the last try that has ended.
    pub outcome: Option<Result<(), CallError>>,
    /// It is a notification of its own, which still asks for something.
    pub is_shown: bool,
    pub is_closed: bool,
    /// The server's id of the tap that used its buttons up.
    pub tap: Option<String>,
}

impl Item {
    fn button(&self, code: &str) -> Option<&Button> {
        self.letter.buttons.iter().find(|button| button.code == code)
    }

    pub fn is_owed(&self, now: Millis) -> bool {
        let is_done = |outcome: &Result<(), CallError>| outcome.is_ok() || self.letter.purpose != Purpose::Wakeup;
        !self.outcome.as_ref().is_some_and(is_done) && now < self.letter.expires
    }

    /// Whether a person can still settle what it is about.
    pub fn is_open(&self) -> bool {
        self.letter.matter.is_some() && !self.is_closed
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub since: Millis,
    pub last: Millis,
    pub why: CallError,
}

/// Its items are stored one by one, and the rest as one row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    /// The oldest first.
    #[serde(skip)]
    pub items: Vec<Item>,
    #[serde(skip)]
    pub under_way: Vec<Job>,
    /// The ids of the items that differ from the stored ones.
    #[serde(skip)]
    pub unsaved: BTreeSet<String>,
    pub attempts_made: u64,
    /// Why the last try failed, if it did.
    pub failure: Option<Failure>,
    pub allowance: Allowance,
    pub(super) pace: Pace,
    pub(super) hearts: BTreeMap<String, Heart>,
}

impl Outbox {
    pub fn item(&self, id: &str) -> Option<&Item> {
        self.items.iter().rfind(|item| item.letter.id() == id)
    }

    pub(super) fn shown_of(&self, matter: &Matter) -> Option<&Item> {
        self.items.iter().find(|item| item.is_shown && item.letter.matter.as_ref() == Some(matter))
    }

    /// The button that has this code, and its item.
    pub fn button(&self, code: &str) -> Option<(&Item, &Button)> {
        let of_item = |item| Some((item, Item::button(item, code.trim())?));
        self.items.iter().find_map(of_item)
    }

    /// Takes up a stored state. What this outbox has learned itself is newer, and stays.
    pub fn merge(&mut self, mut stored: Self, now: Millis) {
        // The stored times are too late if the clock was set back between two daemons.
        stored.pace.shorten_to_longest_wait(now);
        stored.hearts.values_mut().for_each(|heart| heart.is_in_doubt = true);
        if self.attempts_made == 0 {
            (self.attempts_made, self.failure, self.pace) = (stored.attempts_made, stored.failure, stored.pace);
            self.allowance = stored.allowance;
        }
        stored.hearts.into_iter().for_each(|(harness, heart)| _ = self.hearts.entry(harness).or_insert(heart));
    }

    pub fn post(&mut self, letter: Letter) {
        if self.item(letter.id()).is_some() {
            return;
        }
        let now = letter.posted;
        let is_closed = letter.matter.is_some()
            && self.items.iter().any(|item| item.letter.matter == letter.matter && item.is_closed);
        let is_of_no_use = |item: &mut Item| {
            let may_be_tapped = now - item.letter.posted < if item.is_open() { OPEN_KEPT } else { SETTLED_KEPT };
            (!may_be_tapped || item.letter.buttons.is_empty()) && now >= item.letter.expires
        };
        let mut dropped: Vec<_> = self.items.extract_if(.., is_of_no_use).collect();
        if self.items.len() >= MOST_LETTERS {
            let worth =
                |item: &Item| (item.is_open() || (item.is_owed(now) && !item.is_closed)).then_some(item.letter.urgency);
            let least = self.items.iter().enumerate().min_by_key(|(_, item)| worth(item));
            dropped.push(self.items.remove(least.map_or(0, |(at, _)| at)));
        }
        self.unsaved.extend(dropped.iter().map(|item| &item.letter).chain([&letter]).map(|letter| letter.id().clone()));
        self.items.push(Item { letter, tries: 0, outcome: None, is_shown: false, is_closed, tap: None });
    }

    /// The matter is settled, so its buttons act no more and its notification can go.
    pub fn close(&mut self, matter: &Matter) {
        self.change(|letter| letter.matter.as_ref() == Some(matter), |item| item.is_closed = true);
    }

    /// `reply` is the server's id of the message that the button posted.
    pub fn use_buttons(&mut self, id: &str, reply: &str) {
        self.change(|letter| letter.id() == id, |item| _ = item.tap.get_or_insert_with(|| reply.into()));
    }

    /// The ntfy server's clock has not jumped, so each alarm and each pause keeps its length.
    pub fn clock_was_set(&mut self, by: Millis) {
        for heart in self.hearts.values_mut() {
            (heart.busy_at, heart.beat_at) = (heart.busy_at + by, heart.beat_at + by);
            heart.unanswered_since = heart.unanswered_since.map(|since| since + by);
        }
        if let Some(Failure { since, last, .. }) = &mut self.failure {
            (*since, *last) = (*since + by, *last + by);
        }
        self.pace.clock_was_set(by);
        self.change(
            |_| true,
            |Item { letter, .. }| (letter.posted, letter.expires) = (letter.posted + by, letter.expires + by),
        );
    }

    pub fn begin(&mut self, job: &Job, now: Millis) {
        if let Job::Beat(harness, alarm) | Job::Withdraw(harness, alarm) = job {
            self.hearts.entry(harness.clone()).or_default().note_call(alarm, now);
        }
        self.attempts_made += u64::from(*job != Job::Count);
        self.change(|letter| job.sends(letter), |item| item.tries += 1);
        self.under_way.push(job.clone());
    }

    /// `answer` is the body of the server's answer.
    pub fn finish(&mut self, job: &Job, answer: Result<String, CallError>, time: Millis) {
        self.under_way.retain(|other| other != job);
        // A server that doesn't tell its count may take messages all the same.
        if *job == Job::Count {
            return self.allowance.on_answer(&answer.unwrap_or_default(), time);
        }
        let outcome = answer.map(drop);
        if let Job::Beat(harness, _) | Job::Withdraw(harness, _) = job {
            self.hearts.get_mut(harness).into_iter().for_each(|heart| heart.unanswered_since = None);
        }
        let is_single = matches!(job, Job::Send(ids) if ids.len() == 1);
        let (mut is_probe, mut is_news) = (false, false);
        self.change(
            |letter| job.sends(letter),
            |item| {
                is_probe = item.letter.purpose == Purpose::Probe;
                is_news = item.letter.urgency != Urgency::Urgent && item.letter.purpose == Purpose::Wakeup;
                item.is_shown |= is_single && outcome.is_ok();
                item.outcome = Some(outcome.clone());
            },
        );
        if is_probe {
            return;
        }
        let since = self.failure.take().map_or(time, |earlier| earlier.since);
        if let Err(why) = outcome {
            self.allowance.ask_again();
            return self.failure = Some(Failure { since, last: time, why });
        }
        self.allowance.count_message(is_news, time);
        match job {
            Job::Send(_) if is_news => self.pace.count_news(time),
            Job::Send(_) | Job::Count => {}
            Job::Clear(matter) => {
                let replaced = self.shown_of(matter).map(|item| sequence_id(&item.letter));
                self.change(|letter| Some(sequence_id(letter)) == replaced, |item| item.is_shown = false);
            }
            Job::Beat(harness, alarm) => {
                self.hearts.retain(|_, heart| time - heart.busy_at.max(heart.beat_at) < SETTLED_KEPT);
                let heart = self.hearts.entry(harness.clone()).or_default();
                (heart.beat_at, heart.alarm, heart.is_in_doubt) = (time, Some(alarm.clone()), false);
            }
            Job::Withdraw(harness, _) => _ = self.hearts.remove(harness),
        }
    }

    fn change(&mut self, is_meant: impl Fn(&Letter) -> bool, mut change: impl FnMut(&mut Item)) {
        for item in self.items.iter_mut().filter(|item| is_meant(&item.letter)) {
            change(item);
            self.unsaved.insert(item.letter.id().clone());
        }
    }
}

impl Job {
    pub(super) fn sends(&self, letter: &Letter) -> bool {
        matches!(self, Self::Send(ids) if ids.contains(letter.id()))
    }
}
