//! Reads the time at which a provider's error says to come back.

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};

use crate::domain::{DAY, HOUR, MINUTE, Millis, SECOND};

/// In bytes. A longer error is a page of HTML or an echo of the request.
const TEXT_READ: usize = 8_192;
/// A time counts only after one of these, since an error also holds the limit's own span and the present time.
#[rustfmt::skip]
const CUES: &[&str] = &[
    "retry", "again", "reset", "wait", "regain access", "until", "refresh", "renew", "resume", "available",
    "server requested", "reached|", "在", "于", "请", "等待", "重置时间", "恢复时间",
];
/// What may stand between a cue and its time. The first are the endings of a cue.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "s", "ed", "es", "ing", "in", "at", "on", "for", "after", "about", "approximately", "around", "time", "delay",
    "seconds", "ms", "tomorrow", "mon", "tue", "wed", "thu", "fri", "sat", "sun",
];
const UNITS: [(&[&str], Millis); 5] = [
    (&["ms", "millisecond", "milliseconds", "毫秒"], 1),
    (&["s", "sec", "secs", "second", "seconds", "秒钟", "秒"], SECOND),
    (&["m", "min", "mins", "minute", "minutes", "分钟", "分"], MINUTE),
    (&["h", "hr", "hrs", "hour", "hours", "个小时", "小时"], HOUR),
    (&["d", "day", "days", "天"], DAY),
];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// Hours ahead of UTC. `CST` is left out, as it stands for both Chicago and China.
#[rustfmt::skip]
const ZONES: [(&str, i32); 14] = [
    ("z", 0), ("utc", 0), ("gmt", 0), ("pst", -8), ("pdt", -7), ("mst", -7), ("mdt", -6), ("cdt", -5), ("est", -5),
    ("edt", -4), ("cet", 1), ("cest", 2), ("jst", 9), ("北京时间", 8),
];
/// A bare number from here on is a moment in epoch seconds, and from a thousand times that in milliseconds.
const EPOCH_FROM: f64 = 1e9;

/// The latest time that `text` names. Spans count from `now`.
pub(super) fn named_time(text: &str, now: Millis) -> Option<Millis> {
    let text = text[..text.floor_char_boundary(TEXT_READ)].to_ascii_lowercase();
    let is_chinese = text.contains(|c| ('一'..='鿿').contains(&c));
    let usual_zone = TimeZone::fixed(jiff::tz::offset(if is_chinese { 8 } else { 0 }));
    let after_cues = CUES.iter().flat_map(|cue| text.match_indices(cue)).map(|(at, cue)| &text[at + cue.len()..]);
    let of_cues = after_cues.filter_map(|rest| Reader(rest).time(now, &usual_zone));
    // Chinese needs no cue before a span: 30秒后 is "after 30 seconds".
    let numbers = text.match_indices(|c: char| is_chinese && c.is_ascii_digit());
    let of_spans = numbers.filter_map(|(at, _)| {
        let mut reader = Reader(&text[at..]);
        let is_whole = !text[..at].ends_with(|c: char| c.is_ascii_digit() || c == '.');
        let span = is_whole.then(|| reader.span())??;
        reader.take(&["后", "之后"]).then(|| now.saturating_add(span))
    });
    of_cues.chain(of_spans).max()
}

/// The text that is still to be read, in lower case.
#[derive(Clone, Copy)]
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn time(mut self, now: Millis, usual_zone: &TimeZone) -> Option<Millis> {
        let start = self.0;
        while self.skip("\"'\\:：=~_-,").take(FILLERS) {}
        let fillers = &start[..start.len() - self.0.len()];
        if let Some(span) = self.attempt(Self::span) {
            return Some(now.saturating_add(span));
        }
        if let Some(moment) = self.attempt(|reader| reader.moment(now, usual_zone)) {
            return Some(moment);
        }
        let number = self.number()?;
        let is_field = ["after", "delay", "seconds"].iter().any(|name| fillers.contains(name));
        match number {
            _ if number >= 1_000.0 * EPOCH_FROM => Some(number as Millis),
            _ if number >= EPOCH_FROM => Some((number * 1_000.0) as Millis),
            // "Retry after 3 attempts" counts something else.
            _ if !is_field || self.0.trim_start_matches(' ').starts_with(char::is_alphabetic) => None,
            _ if fillers.contains("ms") => Some(now + number as Millis),
            _ => Some(now + (number * 1_000.0) as Millis),
        }
    }

    /// Like `2s`, `1m30.5s`, `4 hours and 10 minutes` or `a minute`.
    fn span(&mut self) -> Option<Millis> {
        let part = |reader: &mut Self| {
            reader.skip(",").take(&["and"]);
            let count = if reader.take(&["a", "an", "one"]) { 1.0 } else { reader.number()? };
            let (_, unit) = UNITS.iter().find(|(names, _)| reader.take(names))?;
            Some((count * *unit as f64).ceil() as Millis)
        };
        std::iter::from_fn(|| self.attempt(part)).take(UNITS.len()).reduce(Millis::saturating_add)
    }

    /// A date, a time of day or both, with a zone or without. A time of day alone is the next such time.
    fn moment(&mut self, now: Millis, usual_zone: &TimeZone) -> Option<Millis> {
        let now = Timestamp::from_millisecond(now).ok()?;
        let date = self.attempt(|reader| reader.date(TimeZone::UTC.to_datetime(now).date()));
        self.skip(",").take(&["at", "t"]);
        let clock = self.attempt(Self::clock);
        if date.is_none() && clock.is_none() {
            return None;
        }
        let zone = self.zone().unwrap_or_else(|| Some(usual_zone.clone()))?;
        let on = |date: Date| zone.to_timestamp(date.to_datetime(clock.unwrap_or_default())).ok();
        let today = zone.to_datetime(now).date();
        let moment = match date {
            Some(date) => on(date)?,
            // A clock face is exact to the minute, so a time that has only just passed is not tomorrow's.
            None if on(today)?.as_millisecond() > now.as_millisecond() - 5 * MINUTE => on(today)?,
            None => on(today.tomorrow().ok()?)?,
        };
        Some(moment.as_millisecond())
    }

    /// Like `2026-12-25`, `2026年12月25日`, `25 Dec 2026` or `December 25th`.
    fn date(&mut self, today: Date) -> Option<Date> {
        let numeric = self.attempt(|reader| {
            let year = reader.digits(4..=4)?;
            let month = reader.take(&["-", "/", "年"]).then(|| reader.digits(1..=2))??;
            let day = reader.take(&["-", "/", "月"]).then(|| reader.digits(1..=2))??;
            reader.take(&["日"]);
            Date::new(year, month as i8, day as i8).ok()
        });
        if numeric.is_some() {
            return numeric;
        }
        let day_before = self.digits(1..=2);
        let name = self.word();
        let month = MONTHS.iter().position(|month| name.starts_with(month))? as i8 + 1;
        let day = day_before.or_else(|| self.digits(1..=2))? as i8;
        self.take(&["st", "nd", "rd", "th"]);
        let year = self.skip(",").digits(4..=4).unwrap_or(today.year() + i16::from(month < today.month()));
        Date::new(year, month, day).ok()
    }

    /// Like `15:00`, `15:00:07.5` or `3pm`. A bare number is none.
    fn clock(&mut self) -> Option<Time> {
        let hour = self.digits(1..=2)?;
        let minute = self.attempt(|reader| reader.take(&[":"]).then(|| reader.digits(2..=2))?);
        let second = self.attempt(|reader| reader.take(&[":"]).then(|| reader.number())?);
        let hour = match () {
            _ if self.take(&["am", "a.m."]) => hour % 12,
            _ if self.take(&["pm", "p.m."]) => hour % 12 + 12,
            _ => minute.and(Some(hour))?,
        };
        Time::new(hour as i8, minute.unwrap_or(0) as i8, second.unwrap_or(0.0) as i8, 0).ok()
    }

    /// `None` where the text names no zone, and `Some(None)` where it names one that this machine doesn't know.
    fn zone(&mut self) -> Option<Option<TimeZone>> {
        let is_of_name = |c: char| c.is_ascii_alphabetic() || "/_".contains(c);
        let name = self.skip("(（").0.split(|c| !is_of_name(c)).next().unwrap_or_default();
        if name.contains('/') {
            return Some(TimeZone::get(name).ok());
        }
        let named = ZONES.iter().find(|(name, _)| self.take(&[name])).map(|(_, hours)| hours * 3_600);
        let offset = self.attempt(|reader| {
            let sign = if reader.take(&["+"]) { 1 } else { reader.take(&["-"]).then_some(-1)? };
            let (hours, minutes) = match reader.digits(4..=4) {
                Some(both) => (both / 100, both % 100),
                None => (reader.digits(1..=2)?, if reader.take(&[":"]) { reader.digits(2..=2)? } else { 0 }),
            };
            Some(sign * (i32::from(hours) * 3_600 + i32::from(minutes) * 60))
        });
        Some(Offset::from_seconds(offset.or(named)?).ok().map(TimeZone::fixed))
    }

    /// Moves on only if `read` succeeds.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }

    /// Passes over white space and these marks.
    fn skip(&mut self, marks: &str) -> &mut Self {
        self.0 = self.0.trim_start_matches(|c: char| c.is_whitespace() || marks.contains(c));
        self
    }

    /// Passes over the first of `choices` that comes next. A word must come whole.
    fn take(&mut self, choices: &[&str]) -> bool {
        let is_letter = |c: char| c.is_ascii_alphabetic();
        let after = |choice: &&str| {
            let rest = self.0.trim_start().strip_prefix(*choice)?;
            (!choice.ends_with(is_letter) || !rest.starts_with(is_letter)).then_some(rest)
        };
        choices.iter().find_map(after).map(|rest| self.0 = rest).is_some()
    }

    fn run_of(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let (run, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.0 = rest;
        run
    }

    fn word(&mut self) -> &'a str {
        self.run_of(|c| c.is_ascii_alphabetic())
    }

    fn digits(&mut self, count: std::ops::RangeInclusive<usize>) -> Option<i16> {
        self.attempt(|reader| {
            let digits = reader.run_of(|c| c.is_ascii_digit());
            count.contains(&digits.len()).then(|| digits.parse().ok())?
        })
    }

    fn number(&mut self) -> Option<f64> {
        self.attempt(|reader| reader.run_of(|c| c.is_ascii_digit() || c == '.').trim_end_matches('.').parse().ok())
    }
}
