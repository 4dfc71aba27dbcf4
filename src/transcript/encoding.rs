//! A page of each kind of record as bytes that compress well: counters as differences, and noise apart from the rest.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::packed::Record;
use super::{Row, Step};
use crate::domain::Millis;
use crate::guards::entry::Entry;

impl Record for Row {
    fn encode(page: &[Self]) -> Vec<u8> {
        let (mut time, mut key): (Millis, u32) = (0, 0);
        let split = |row: &Self| {
            let elapsed = row.time.wrapping_sub(std::mem::replace(&mut time, row.time));
            let advance = row.key.wrapping_sub(std::mem::replace(&mut key, row.key));
            let until_result = (row.result > 0).then(|| row.result.wrapping_sub(row.key));
            (
                elapsed,
                row.fingerprint,
                (until_result, Self { time: 0, key: advance, result: 0, fingerprint: 0, ..*row }),
            )
        };
        to_bytes(&page.iter().map(split).collect::<RowColumns>())
    }

    fn decode(bytes: &[u8]) -> Vec<Self> {
        let (mut time, mut key): (Millis, u32) = (0, 0);
        let (elapsed, fingerprints, rests): RowColumns = from_bytes(bytes);
        let rows =
            elapsed.into_iter().zip(fingerprints).zip(rests).map(|((elapsed, fingerprint), (until_result, rest))| {
                (time, key) = (time.wrapping_add(elapsed), key.wrapping_add(rest.key));
                Self { time, key, result: until_result.map_or(0, |until| key.wrapping_add(until)), fingerprint, ..rest }
            });
        rows.collect()
    }
}

/// The time since the row before, the fingerprint, and the rest.
type RowColumns = (Vec<Millis>, Vec<u32>, Vec<(Option<u32>, Row)>);

impl Record for Step {
    fn encode(page: &[Self]) -> Vec<u8> {
        let mut row = 0;
        let relative = |step: &Self| Self { row: step.row - std::mem::replace(&mut row, step.row), ..*step };
        to_bytes(&page.iter().map(relative).collect::<Vec<_>>())
    }

    fn decode(bytes: &[u8]) -> Vec<Self> {
        let (mut page, mut row) = (from_bytes::<Vec<Self>>(bytes), 0);
        for step in &mut page {
            row += step.row;
            step.row = row;
        }
        page
    }
}

/// Entries are kept as JSON, since their tagged enums need a format that names its fields.
impl Record for Entry {
    fn encode(page: &[Self]) -> Vec<u8> {
        serde_json::to_vec(page).expect("an entry has only plain fields")
    }

    fn decode(bytes: &[u8]) -> Vec<Self> {
        serde_json::from_slice(bytes).expect("we encoded it")
    }
}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("a record has only plain fields")
}

fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> T {
    postcard::from_bytes(bytes).expect("we encoded it")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::money::{Cost, Money};
    use crate::domain::signal::{Signal, SignalSet};
    use crate::domain::usage::Usage;
    use crate::transcript::{Class, RowKind};

    fn assert_comes_back<T: Record + PartialEq + std::fmt::Debug>(page: Vec<T>) {
        assert_eq!(T::decode(&T::encode(&page)), page);
    }

    #[test]
    fn rows_come_back_whatever_their_order_and_size() {
        let mut random = fastrand::Rng::with_seed(2);
        let row = || {
            let mut signals = SignalSet::default();
            signals.insert(random.choice(Signal::ALL).unwrap());
            let [key, result, fingerprint] = [(); 3].map(|()| random.choice([0, 1, 2, 70_000, u32::MAX]).unwrap());
            Row {
                time: random.choice([Millis::MIN, 0, 1_798_000_000_000, Millis::MAX]).unwrap(),
                key,
                result,
                agent: random.u32(..),
                fingerprint,
                repeats: random.u16(..),
                reads: random.u16(..),
                unfolds_on_signal: random.bool(),
                is_folded: random.bool(),
                kind: random.choice([RowKind::Entry, RowKind::Stall, RowKind::Event(Class::Shell)]).unwrap(),
                signals,
                confirmed: SignalSet::default(),
            }
        };
        assert_comes_back(std::iter::repeat_with(row).take(1_000).collect());
    }

    #[test]
    fn steps_and_entries_come_back() {
        let usage = Usage { uncached: 7, cache_read: u64::MAX, output: 9, cache_write: 0 };
        let estimate = Cost { estimate: Money(3), unpriced: 1, ..Cost::default() };
        let steps = [(0, estimate), (0, Cost::default()), (900, Cost::known(Money(u64::MAX)))];
        assert_comes_back(steps.map(|(row, cost)| Step::new(row, 1, usage, cost)).into());
        let journal = include_str!("../../tests/fixtures/journal-v1.jsonl");
        assert_comes_back(journal.lines().map(|line| serde_json::from_str::<Entry>(line).unwrap()).collect());
    }
}
