//! How many messages an ntfy server still takes today.
//!
//! It counts all that comes from one address, whatever the topic or the sender: also an alarm that is put off, and a tap
//! from the same network. So the server is asked, and our own messages are counted between its answers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::notify::{Channel, Topic};
use crate::domain::wakeup::Urgency;
use crate::domain::{DAY, MINUTE, Millis};

/// What ntfy.sh allows an address. It counts until that server has said otherwise.
const PUBLIC_LIMIT: i64 = 250;
/// A fifth of the day's messages is kept for holds and requests, and this many at most.
const LARGEST_RESERVE: i64 = 50;
const ASKED_EVERY: Millis = MINUTE;
/// While only the reserve is left, nothing but a new day changes that.
const ASKED_EVERY_WHEN_LOW: Millis = 10 * MINUTE;
/// The heartbeat of a day on ntfy.sh uses a message this often.
const BEAT_EVERY: Millis = 20 * MINUTE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Allowance {
    /// Messages a day. `None` until the server has named its limit.
    limit: Option<i64>,
    /// The messages used on the day of `counted_at`. A server's day begins at midnight UTC.
    used: i64,
    counted_at: Millis,
    #[serde(skip)]
    asked_at: Option<Millis>,
    news_at: Millis,
}

pub(super) fn is_public(channel: &Channel) -> bool {
    matches!(channel, Channel::Ntfy(ntfy) if ntfy.topic.server.ends_with(Topic::PUBLIC_SERVER.trim_start_matches("https:")))
}

impl Allowance {
    pub(super) fn is_due_to_be_asked(&self, channel: &Channel, now: Millis) -> bool {
        let every = if self.is_down_to_reserve(channel, now) { ASKED_EVERY_WHEN_LOW } else { ASKED_EVERY };
        matches!(channel, Channel::Ntfy(_)) && self.asked_at.is_none_or(|at| !(0..every).contains(&(now - at)))
    }

    /// Takes the server's answer. One that doesn't tell changes nothing.
    pub(super) fn on_answer(&mut self, answer: &str, now: Millis) {
        let account = serde_json::from_str::<Value>(answer).unwrap_or_default();
        let told = account["limits"]["messages"].as_u64().zip(account["stats"]["messages_remaining"].as_u64());
        if let Some((limit, left)) =
            told.map(|(limit, left)| (limit.min(1 << 40) as i64, left.min(limit).min(1 << 40) as i64))
        {
            (self.limit, self.used, self.counted_at) = (Some(limit), limit - left, now);
        }
        self.asked_at = Some(now);
    }

    /// A call has failed, maybe because others have used up the day's messages.
    pub(super) fn ask_again(&mut self) {
        self.asked_at = None;
    }

    pub(super) fn count_message(&mut self, is_news: bool, now: Millis) {
        (self.used, self.counted_at) = (self.used_today(now) + 1, now);
        self.news_at = if is_news { now } else { self.news_at };
    }

    fn used_today(&self, now: Millis) -> i64 {
        if self.counted_at.div_euclid(DAY) == now.div_euclid(DAY) { self.used } else { 0 }
    }

    /// The limit, what is left of it today, and the reserve. `None` where no limit is known.
    fn standing(&self, channel: &Channel, now: Millis) -> Option<(i64, i64, i64)> {
        let limit = self.limit.or(is_public(channel).then_some(PUBLIC_LIMIT))?;
        Some((limit, limit - self.used_today(now), ((limit + 4) / 5).min(LARGEST_RESERVE)))
    }

    /// Whether only the reserve is left, which is kept for holds and requests.
    pub fn is_down_to_reserve(&self, channel: &Channel, now: Millis) -> bool {
        self.standing(channel, now).is_some_and(|(_, left, reserve)| left <= reserve)
    }

    /// A receipt, or the word that a matter is settled, may use half of the reserve.
    pub(super) fn allows_follow_up(&self, channel: &Channel, now: Millis) -> bool {
        self.standing(channel, now).is_none_or(|(_, left, reserve)| left > (reserve + 1) / 2)
    }

    /// An alarm whose own message reaches the reserve would be taken back at once, with one more.
    pub(super) fn allows_new_alarm(&self, channel: &Channel, now: Millis) -> bool {
        self.standing(channel, now).is_none_or(|(_, left, reserve)| left >= reserve + 2)
    }

    /// Whether two fifths of the day's messages are gone.
    pub(super) fn is_scarce(&self, channel: &Channel, now: Millis) -> bool {
        self.standing(channel, now).is_some_and(|(limit, left, _)| left * 5 <= limit * 3)
    }

    /// Scarce messages are spaced so that they last until midnight.
    pub(super) fn allows_news(&self, channel: &Channel, urgency: Urgency, now: Millis) -> bool {
        let Some((_, left, reserve)) = self.standing(channel, now) else { return true };
        let rest_of_day = DAY - now.rem_euclid(DAY);
        let for_heartbeat = if is_public(channel) { rest_of_day / BEAT_EVERY } else { 0 };
        let haste = if urgency == Urgency::Quiet { 1 } else { 4 };
        let gap = rest_of_day / (left - reserve - for_heartbeat).max(1) / haste;
        left > reserve && (!self.is_scarce(channel, now) || !(0..gap).contains(&(now - self.news_at)))
    }
}
