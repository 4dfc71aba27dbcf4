//! Numbers as people type them: `8h`, `750K`, `16KB`, `50%`, `$5`.

use std::fmt;

use jiff::{Span, SpanRelativeTo, Unit as TimeUnit};

use super::money::{Currency, Money};
use super::{DAY, HOUR, MINUTE, SECOND};

/// Well inside what [`Money`] can hold.
pub const MAX_AMOUNT: f64 = 1_000_000.0;
const MARKS: [char; 2] = ['.', ','];

/// What a whole number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Bytes,
    Millis,
    Percent,
}

impl Unit {
    pub const ALL: [Self; 4] = [Self::Count, Self::Bytes, Self::Millis, Self::Percent];

    /// A setting's name ends in its unit.
    pub fn of_setting(key: &str) -> Self {
        let endings = [("Ms", Self::Millis), ("Pct", Self::Percent), ("Bytes", Self::Bytes)];
        endings.into_iter().find(|(ending, _)| key.ends_with(ending)).map_or(Self::Count, |(_, unit)| unit)
    }

    /// The suffixes as they are spelled, the largest first.
    fn suffixes(self) -> &'static [(&'static str, u64)] {
        match self {
            Self::Count => &[("M", 1_000_000), ("K", 1_000)],
            Self::Bytes => &[
                ("GiB", 1 << 30),
                ("GB", 1 << 30),
                ("G", 1 << 30),
                ("MiB", 1 << 20),
                ("MB", 1 << 20),
                ("M", 1 << 20),
                ("KiB", 1 << 10),
                ("KB", 1 << 10),
                ("K", 1 << 10),
            ],
            Self::Millis => {
                &[("d", DAY as u64), ("h", HOUR as u64), ("m", MINUTE as u64), ("s", SECOND as u64), ("ms", 1)]
            }
            Self::Percent => &[("%", 1)],
        }
    }

    pub fn parse(self, text: &str) -> Option<f64> {
        let text = text.trim().to_lowercase();
        let scaled = |(suffix, scale): &(&str, u64)| {
            let exact = number(text.strip_suffix(&suffix.to_lowercase())?)? * *scale as f64;
            // 1.1 times 1,000 is 1100.0000000000002.
            Some((exact * 1e3).round() / 1e3)
        };
        let in_words = || {
            let span: Span = text.parse().ok().filter(|_| self == Self::Millis)?;
            span.total((TimeUnit::Millisecond, SpanRelativeTo::days_are_24_hours())).ok()
        };
        number(&text).or_else(|| self.suffixes().iter().find_map(scaled)).or_else(in_words)
    }

    /// In the largest unit that loses nothing.
    pub fn spell(self, count: u64) -> String {
        let fits = |(_, scale): &&(&str, u64)| count > 0 && count.is_multiple_of(*scale);
        let spelled = self.suffixes().iter().find(fits).map(|(suffix, scale)| format!("{}{suffix}", count / scale));
        spelled.unwrap_or_else(|| count.to_string())
    }
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
}

/// A number such as `750.000` or `1,500`, whose mark groups thousands in some countries and begins a fraction in others.
#[derive(Debug, PartialEq)]
pub struct Ambiguous<'a> {
    written: &'a str,
    before: &'a str,
    after: &'a str,
}

impl<'a> Ambiguous<'a> {
    /// The first such number in a text, whatever sign or unit stands around it.
    pub fn find(text: &'a str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && !MARKS.contains(&c)).find_map(|written| {
            let (before, after) = written.split_once(MARKS)?;
            let may_be_groups = (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
            (may_be_groups && !after.contains(MARKS)).then_some(Self { written, before, after })
        })
    }
}

impl fmt::Display for Ambiguous<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { written, before, after } = self;
        let fraction = match after.trim_end_matches('0') {
            "" => String::new(),
            digits if digits == *after => format!(".{digits}0"),
            digits => format!(".{digits}"),
        };
        write!(f, "{written} is ambiguous; write {before}{after} or {before}{fraction}")
    }
}

/// Whether a comma, a second point, an apostrophe or a space stands between a number's digits.
pub fn has_digit_separator(text: &str) -> bool {
    let characters: Vec<char> = text.chars().collect();
    let between_digits = characters.windows(3).filter(|three| three[0].is_ascii_digit() && three[2].is_ascii_digit());
    let marks: Vec<char> = between_digits.map(|three| three[1]).collect();
    marks.iter().any(|mark| mark.is_whitespace() || ",，'’".contains(*mark))
        || marks.iter().filter(|mark| **mark == '.').count() > 1
}

/// An amount, and its currency where it names one.
pub fn parse_money(text: &str) -> Option<(Money, Option<Currency>)> {
    const SIGNS: [(&str, Currency); 6] = [
        ("$", Currency::Usd),
        ("usd", Currency::Usd),
        ("¥", Currency::Cny),
        ("￥", Currency::Cny),
        ("元", Currency::Cny),
        ("cny", Currency::Cny),
    ];
    let text = text.trim().to_lowercase();
    let marked = |(mark, currency)| Some((text.strip_prefix(mark).or(text.strip_suffix(mark))?, Some(currency)));
    let (digits, currency) = SIGNS.into_iter().find_map(marked).unwrap_or((&text, None));
    Some((number(digits).filter(|amount| (0.0..=MAX_AMOUNT).contains(amount))?.into(), currency))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn numbers_are_read_as_people_type_them() {
        for (unit, text, number) in [
            (Unit::Millis, "8h", Some(28_800_000.0)),
            (Unit::Millis, "1.5 H", Some(5_400_000.0)),
            (Unit::Millis, "1h30m", Some(5_400_000.0)),
            (Unit::Millis, "10 minutes", Some(600_000.0)),
            (Unit::Millis, "2 days", Some(172_800_000.0)),
            (Unit::Millis, "250ms", Some(250.0)),
            (Unit::Millis, "600_000", Some(600_000.0)),
            (Unit::Millis, "1 month", None),
            (Unit::Millis, "8K", None),
            (Unit::Count, "750K", Some(750_000.0)),
            (Unit::Count, "1.1k", Some(1_100.0)),
            (Unit::Count, "2m", Some(2_000_000.0)),
            (Unit::Count, "1,5M", None),
            (Unit::Count, "8h", None),
            (Unit::Count, "inf", None),
            (Unit::Bytes, "16 KB", Some(16_384.0)),
            (Unit::Bytes, "1.5gb", Some(1_610_612_736.0)),
            (Unit::Percent, "50%", Some(50.0)),
        ] {
            assert_eq!(unit.parse(text), number, "{text}");
        }
        let money = |text| parse_money(text).map(|(amount, currency)| (f64::from(amount), currency));
        assert_eq!(["$5", "5 USD", "5$"].map(money), [Some((5.0, Some(Currency::Usd))); 3]);
        assert_eq!(["¥0.5", "0.5元"].map(money), [Some((0.5, Some(Currency::Cny))); 2]);
        assert_eq!(["2", "€5", "$-1", "$", "1,5"].map(money), [Some((2.0, None)), None, None, None, None]);
    }

    #[test]
    fn a_mark_before_three_digits_is_ambiguous() {
        for (text, advice) in [
            ("750.000", "750.000 is ambiguous; write 750000 or 750"),
            ("$1,500", "1,500 is ambiguous; write 1500 or 1.5"),
            ("1.125 M", "1.125 is ambiguous; write 1125 or 1.1250"),
            ("1h 2.500s", "2.500 is ambiguous; write 2500 or 2.5"),
        ] {
            assert_eq!(Ambiguous::find(text).unwrap().to_string(), advice);
        }
        for text in ["750000", "750_000", "1.5M", "$2.50", "0.125", ".125", "1.1250", "1000.500", "1.000.000", "1.0.0"]
        {
            assert_eq!(Ambiguous::find(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(15), ..ProptestConfig::default() })]
        #[test]
        fn both_readings_that_are_offered_are_plain(whole in 1_u32..1_000, part in 0_u32..1_000, mark in "[.,]") {
            let advice = Ambiguous::find(&format!("{whole}{mark}{part:03}")).unwrap().to_string();
            let readings: Vec<_> = advice.split_once("write ").unwrap().1.split(" or ").collect();
            prop_assert!(readings.iter().all(|reading| Ambiguous::find(reading).is_none()));
            let grouped = f64::from(whole * 1_000 + part);
            prop_assert_eq!(Vec::from_iter(readings.into_iter().filter_map(number)), [grouped, grouped / 1e3]);
        }

        #[test]
        fn what_is_spelled_reads_back(count in 0_u64..5_000, scale in prop::sample::select(vec![1, 1_000, 1_024, 60_000])) {
            for unit in Unit::ALL {
                prop_assert_eq!(unit.parse(&unit.spell(count * scale)), Some((count * scale) as f64));
            }
        }
    }
}
