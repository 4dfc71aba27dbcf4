//! Whole nights in memory: the real supervisor among models of its harnesses, plugins, clients, disk and phone, under faults.
//!
//! A seed repeats a night exactly. `NIGHTS=1000 cargo test --test supervisor` plays more of them, and
//! `NIGHT=<seed> cargo test --test supervisor` plays one and prints what happened in it. `TASK_NIGHT=<seed>` does the same
//! for the nights with a queue.

mod client;
mod clock;
mod daemon;
mod disk;
mod faults;
mod harness;
mod home;
mod invariants;
mod ledger;
mod night;
mod operator;
mod phone;
mod plugin;
mod settings;
mod store;
mod summaries;
mod tasks;
mod upkeep;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::invariants::Occasion;
use crate::night::Night;

const NIGHTS_IN_CI: u64 = 500;
/// Later seeds whose nights have shown a fault.
const TELLING_NIGHTS: &[u64] = &[539, 585, 600, 724, 865, 958, 962, 1001, 1083, 1162, 1702, 1848];

fn number_from(variable: &str) -> Option<u64> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number, not {text:?}")))
}

#[test]
fn every_night_keeps_the_invariants() {
    if let Some(seed) = number_from("NIGHT") {
        let mut night = Night::new(seed);
        let outcome = night.play();
        println!("{}", night.world.ledger.story.join("\n"));
        return outcome.unwrap();
    }
    let nights = number_from("NIGHTS").unwrap_or(NIGHTS_IN_CI);
    let seeds = BTreeSet::from_iter((0..nights).chain(TELLING_NIGHTS.iter().copied()));
    let play = |seed| {
        let mut night = Night::new(seed);
        (night.play().err().map(|breach| format!("NIGHT={seed}: {breach}")), night.world.ledger.occasions)
    };
    let (breaches, occasions): (Vec<_>, Vec<_>) = seeds.into_par_iter().map(play).unzip();
    let breaches: Vec<_> = breaches.into_iter().flatten().collect();
    let first = &breaches[..breaches.len().min(60)];
    assert!(breaches.is_empty(), "{} of {nights} nights failed:\n{}", breaches.len(), first.join("\n"));

    // A model in which nothing happens would keep every invariant.
    let mut totals = BTreeMap::<_, u64>::new();
    occasions.into_iter().flatten().for_each(|(what, count)| *totals.entry(what).or_default() += count);
    println!("{nights} nights: {totals:#?}");
    for what in Occasion::ALL {
        let count = totals.get(what).copied().unwrap_or(0);
        assert!(count >= nights / 10, "{what:?}: only {count} in {nights} nights");
    }
}

#[test]
fn a_seed_repeats_its_night() {
    for seed in 0..4 {
        let [first, second] = [(); 2].map(|()| {
            let mut night = Night::new(seed);
            (night.play(), night.world.ledger.story)
        });
        assert!(first.1.len() > 20);
        assert_eq!(first, second);
    }
}
