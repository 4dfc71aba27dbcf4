//! What a channel is sent next, and when.

use serde::{Deserialize, Serialize};

use super::letter::Purpose;
use super::outbox::{Item, Job, Outbox};
use crate::domain::notify::Channel;
use crate::domain::wakeup::Urgency;
use crate::domain::{MINUTE, Millis, SECOND};

/// A slow command holds up no other wake-up. A server gets one call at a time, which keeps their order.
const COMMANDS_AT_ONCE: usize = 16;
const LONGEST_PAUSE: Millis = 5 * MINUTE;
/// A letter that has failed this often lets the others go first.
const TRIES_IN_TURN: u32 = 3;
/// News is slower than ntfy's one call in 5 s and DingTalk's 20 a minute, which leaves room for what is urgent.
const NEWS: Bucket = Bucket { size: 5, refill: 15 * SECOND };

/// A token bucket, whose state is the time at which it is full again.
struct Bucket {
    size: i64,
    refill: Millis,
}

impl Bucket {
    /// The time until the bucket is full. Taking tokens never puts `full_at` two whole refills ahead, so such a time is
    /// from before the clock was set back.
    fn time_to_fill(&self, full_at: Millis, now: Millis) -> Millis {
        if full_at - now > 2 * self.size * self.refill { 0 } else { (full_at - now).max(0) }
    }

    fn left(&self, full_at: Millis, now: Millis) -> i64 {
        (self.size * self.refill - self.time_to_fill(full_at, now)) / self.refill
    }

    fn take(&self, full_at: &mut Millis, now: Millis) {
        *full_at = now + self.time_to_fill(*full_at, now).min(self.size * self.refill) + self.refill;
    }
}

/// How much news a channel has had of late.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    news: Millis,
}

impl Pace {
    pub fn clock_was_set(&mut self, by: Millis) {
        self.news += by;
    }

    pub fn shorten_to_longest_wait(&mut self, now: Millis) {
        self.news = self.news.min(now + NEWS.size * NEWS.refill);
    }

    pub fn count_news(&mut self, now: Millis) {
        NEWS.take(&mut self.news, now);
    }
}

impl Outbox {
    /// The letters that are still to be delivered, the oldest first.
    pub fn owed(&self, channel: &Channel, now: Millis) -> impl Iterator<Item = &Item> {
        let is_for_programs = channel.is_for_programs();
        let is_wanted = move |(at, item): &(usize, &Item)| match &item.letter.matter {
            None => true,
            // A program hears of a request that was settled within the moment, as it does of every other.
            Some(_) if is_for_programs => !item.is_closed || (item.tries == 0 && self.failure.is_none()),
            matter => !item.is_closed && !self.items[at + 1..].iter().any(|newer| newer.letter.matter == *matter),
        };
        self.items.iter().enumerate().filter(move |(_, item)| item.is_owed(now)).filter(is_wanted).map(|(_, item)| item)
    }

    /// `beat` is what the heartbeat asks for.
    pub fn next_job(&self, channel: &Channel, beat: Option<Job>, now: Millis) -> Option<Job> {
        let under_way = &self.under_way;
        if under_way.len() >= if matches!(channel, Channel::Command(_)) { COMMANDS_AT_ONCE } else { 1 } {
            return None;
        }
        // The pause grows with the outage. What has had no try yet doesn't wait for it.
        let (may_try, may_retry) = self.failure.as_ref().map_or((true, true), |failure| {
            let pause = ((failure.last - failure.since) / 4).clamp(SECOND, LONGEST_PAUSE);
            let is_over = |pause| !(0..pause).contains(&(now - failure.last));
            (is_over(SECOND), is_over(pause) && under_way.is_empty())
        });
        let is_taken = |item: &Item| under_way.iter().any(|job| job.sends(&item.letter));
        let ready =
            self.owed(channel, now).filter(|item| !is_taken(item) && (may_retry || (may_try && item.tries == 0)));
        let is_receipt = |item: &Item| item.letter.purpose == Purpose::Receipt;
        let goes_alone =
            |item: &&Item| item.letter.urgency == Urgency::Urgent || is_receipt(item) || channel.is_for_programs();
        let (mut single, news): (Vec<_>, Vec<_>) = ready.partition(goes_alone);
        let (allowance, room) = (&self.allowance, NEWS.left(self.pace.news, now));
        single.retain(|item| !is_receipt(item) || allowance.allows_follow_up(channel, now));
        let settled = self.items.iter().find(|item| item.is_shown && item.is_closed);
        let may_clear = may_retry && matches!(channel, Channel::Ntfy(_));
        let settling = if may_clear { settled.and_then(|item| item.letter.matter.clone()) } else { None };
        let beat = if may_retry { beat } else { None };

        // What is urgent never waits for the count, and a withdrawal may be the last call of a daemon.
        let has_routine = (room > 0 && !news.is_empty()) || settling.is_some() || matches!(beat, Some(Job::Beat(..)));
        if single.is_empty() && has_routine && allowance.is_due_to_be_asked(channel, now) {
            return Some(Job::Count);
        }
        let send = |items: &[&Item]| {
            let is_test = matches!(items[0].letter.purpose, Purpose::Test | Purpose::Probe);
            let failed_rounds = items.iter().map(|item| item.tries / TRIES_IN_TURN).min().unwrap_or(0);
            ((!is_test, failed_rounds), Job::Send(items.iter().map(|item| item.letter.id().clone()).collect()))
        };
        let has_room = room > 0 && news.iter().any(|item| allowance.allows_news(channel, item.letter.urgency, now));
        let is_much = news.len() as i64 > room.min(3) || allowance.is_scarce(channel, now);
        let news = has_room.then(|| send(if is_much { &news } else { &news[..1] }));
        let letters = single.chunks(1).map(send).chain(news).min_by_key(|(order, _)| *order);
        let chore = if allowance.allows_follow_up(channel, now) { beat.or(settling.map(Job::Clear)) } else { beat };
        // A letter that can never be delivered must not let the alarm ring. It has every other turn.
        let is_chores_turn =
            letters.as_ref().is_some_and(|((_, failed), _)| *failed > 0) && self.attempts_made.is_multiple_of(2);
        let letters = letters.map(|(_, job)| job);
        if is_chores_turn { chore.or(letters) } else { letters.or(chore) }
    }
}
