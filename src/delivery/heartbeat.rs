//! Silence is an alarm. While work goes on, a message is kept scheduled on the ntfy server and put off again and again.
//! If the harness, the daemon or the machine dies, nobody puts it off, and it rings.

use serde::{Deserialize, Serialize};

use super::allowance::is_public;
use super::outbox::{Job, Outbox};
use crate::domain::notify::{Channel, NotifySettings};
use crate::domain::wakeup::hashed;
use crate::domain::{MINUTE, Millis, SECOND};

/// After this long with nothing at work, the alarm is withdrawn.
const REST: Millis = 5 * MINUTE;
const LONG_REST: Millis = 60 * MINUTE;
/// Each new time is a write to the store.
const BUSY_NOTED_EVERY: Millis = 10 * SECOND;
/// ntfy schedules nothing sooner.
const SHORTEST: Millis = 10 * SECOND;
/// More beats would take more than their share of a day's messages.
const SHORTEST_WITH_DAILY_LIMIT: Millis = 30 * MINUTE;

/// What the daemon knows of one harness.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pulse {
    /// Names its alarm.
    pub harness: String,
    pub machine: String,
    /// A run works or waits, as far as was last seen.
    pub is_busy: bool,
    pub is_seen: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heart {
    pub busy_at: Millis,
    pub beat_at: Millis,
    pub alarm: Option<Alarm>,
    /// The guarding has ended on purpose, so the alarm is to go at once.
    #[serde(default)]
    pub has_ended: bool,
    /// The last call about the alarm has not been seen to work, so the server may or may not have it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_in_doubt: bool,
    /// When that call began, until its answer is seen. A daemon that dies meanwhile may have put the alarm off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unanswered_since: Option<Millis>,
}

impl Heart {
    /// A new alarm is noted before its call. If the daemon dies in that call, the next one can still take it back.
    pub(super) fn note_call(&mut self, alarm: &Alarm, now: Millis) {
        if self.alarm.as_ref().is_none_or(|known| known.id != alarm.id) {
            (self.alarm, self.beat_at) = (Some(alarm.clone()), now);
        }
        (self.is_in_doubt, self.unanswered_since) = (true, Some(now));
    }

    /// Its alarm, unless that has rung. One that has is left on the phone.
    fn standing_alarm(&self, now: Millis) -> Option<&Alarm> {
        self.alarm.as_ref().filter(|alarm| now - self.unanswered_since.unwrap_or(self.beat_at) < alarm.delay)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    /// A newer message with this id takes the scheduled one's place.
    pub id: String,
    pub delay: Millis,
}

impl Outbox {
    /// Ends the alarms of the harnesses that `is_meant` picks. Returns whether there was one.
    pub fn end_alarms(&mut self, is_meant: impl Fn(&str) -> bool) -> bool {
        let mut has_ended_one = false;
        for (_, heart) in self.hearts.iter_mut().filter(|(harness, _)| is_meant(harness)) {
            has_ended_one |= !std::mem::replace(&mut heart.has_ended, true);
        }
        has_ended_one
    }

    /// The calls that take back the alarms which have ended.
    pub fn withdrawals(&self, now: Millis) -> impl Iterator<Item = Job> {
        let ended = self.hearts.iter().filter(|(_, heart)| heart.has_ended);
        ended.filter_map(move |(harness, heart)| {
            Some(Job::Withdraw(harness.clone(), heart.standing_alarm(now)?.clone()))
        })
    }

    pub fn next_beat(
        &mut self,
        channel: &Channel,
        settings: &NotifySettings,
        pulse: &Pulse,
        now: Millis,
    ) -> Option<Job> {
        self.hearts.get_mut(&pulse.harness).into_iter().for_each(|heart| heart.has_ended = false);
        if pulse.is_busy && keeps_alarm(channel, settings) {
            self.hearts.entry(pulse.harness.clone()).or_default().busy_at = now - now % BUSY_NOTED_EVERY;
        }
        let (harness, heart) = (&pulse.harness, self.hearts.get(&pulse.harness).cloned().unwrap_or_default());
        let since_beat = now - heart.beat_at;
        if let Channel::Monitor(_) = channel {
            let is_fresh = (0..(settings.heartbeat_ms / 2).max(SECOND / 2)).contains(&since_beat);
            let is_due = pulse.is_seen && (heart.is_in_doubt || !is_fresh);
            return is_due.then(|| Job::Beat(harness.clone(), Alarm { id: String::new(), delay: 0 }));
        }
        let alarm = heart.standing_alarm(now).cloned();
        let is_at_rest = !pulse.is_busy && now - heart.busy_at >= REST;
        // Where messages are scarce, putting the alarm off costs less than to take it back and set it again.
        let may_withdraw = is_at_rest && (!self.allowance.is_scarce(channel, now) || now - heart.busy_at >= LONG_REST);
        // An alarm that can't be put off would ring for nothing.
        if !keeps_alarm(channel, settings) || may_withdraw || self.allowance.is_down_to_reserve(channel, now) {
            return alarm.map(|alarm| Job::Withdraw(harness.clone(), alarm));
        }
        let delay = match is_public(channel) {
            true => {
                let standing = self.hearts.iter().filter(|(_, heart)| heart.standing_alarm(now).is_some());
                let others = standing.filter(|(other, _)| *other != harness).count();
                settings.heartbeat_ms.max(SHORTEST_WITH_DAILY_LIMIT * (1 + others as Millis))
            }
            false => settings.heartbeat_ms.max(SHORTEST),
        };
        let is_due = match &alarm {
            Some(alarm) => {
                // A beat in the future is from before the clock was set back.
                let is_fresh = (0..alarm.delay.min(delay) * 2 / 3).contains(&since_beat);
                (heart.is_in_doubt || !is_fresh) && (pulse.is_seen || !pulse.is_busy)
            }
            None => pulse.is_busy && pulse.is_seen && self.allowance.allows_new_alarm(channel, now),
        };
        let id = || alarm.map_or_else(|| hashed(&format!("{} {harness} {now}", pulse.machine)), |alarm| alarm.id);
        is_due.then(|| Job::Beat(harness.clone(), Alarm { id: id(), delay }))
    }
}

fn keeps_alarm(channel: &Channel, settings: &NotifySettings) -> bool {
    matches!(channel, Channel::Ntfy(_)) && settings.heartbeat_ms > 0 && settings.heartbeat_url.is_none()
}
