//! When a task is to start.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::quantity::Unit;
use super::text::one_line;
use super::{DAY, Millis};
use crate::words::tr;

const FURTHEST_START: Millis = 30 * DAY;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum When {
    /// A span from the moment of the request, since the clocks of two machines may differ.
    In(Millis),
    OffPeak,
}

impl When {
    /// A time of day is the next one. A bare number could be a span or an hour, so it is neither.
    pub fn parse(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, String> {
        let word = text.trim().to_lowercase();
        if word.replace(['-', '_', ' '], "") == "offpeak" {
            return Ok(Self::OffPeak);
        }
        let until = |moment: Timestamp| moment.as_millisecond() - now.as_millisecond();
        let local = |moment: DateTime| zone.to_timestamp(moment).ok().map(until);
        let time_of_day = || {
            let time = ["%H:%M", "%H:%M:%S"].into_iter().find_map(|form| Time::strptime(form, &word).ok())?;
            let today = zone.to_datetime(now).date();
            local(today.to_datetime(time))
                .filter(|left| *left >= 0)
                .or_else(|| local(today.tomorrow().ok()?.to_datetime(time)))
        };
        let span =
            || Unit::Millis.parse(&word).filter(|_| word.ends_with(char::is_alphabetic)).map(|span| span as Millis);
        let instant = || text.trim().parse().ok().map(until);
        let date = || local(text.trim().parse().ok()?);
        match time_of_day().or_else(span).or_else(instant).or_else(date) {
            Some(left @ 0..=FURTHEST_START) => Ok(Self::In(left)),
            Some(_) => Err(tr!("at-is-out-of-range", text = one_line(text, 40))),
            None => Err(tr!("at-is-no-time", text = one_line(text, 40))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{HOUR, MINUTE};

    #[test]
    fn a_start_is_a_time_of_day_a_span_a_date_or_off_peak() {
        // The clocks go forward at 02:00 that night.
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2027-03-27T22:00Z".parse().unwrap();
        for (text, left) in [
            ("01:30", 150 * MINUTE),
            ("1:30", 150 * MINUTE),
            ("23:30:00", 30 * MINUTE),
            ("04:00", 4 * HOUR),
            ("2h", 2 * HOUR),
            (" 1H 30M ", 90 * MINUTE),
            ("2027-03-28 01:00", 2 * HOUR),
            ("2027-03-27T23:00Z", HOUR),
        ] {
            assert_eq!(When::parse(text, now, &zone), Ok(When::In(left)), "{text}");
        }
        assert_eq!(
            ["off-peak", "Off Peak"].map(|text| When::parse(text, now, &zone)),
            [Ok(When::OffPeak), Ok(When::OffPeak)]
        );
        for text in ["", "2", "130", "25:00", "tonight", "-2h", "2h ago", "45d", "2027-03-01 10:00"] {
            assert!(When::parse(text, now, &zone).is_err(), "{text}");
        }
    }
}
