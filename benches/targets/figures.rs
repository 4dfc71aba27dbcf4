//! Rows of the table, and the statistics in them.

use std::fmt::Display;
use std::time::Instant;

pub fn target(work: impl Display, measured: impl Display, target: &str, is_met: bool) {
    println!("| {work} | {measured} | {target} | {} |", if is_met { "met" } else { "**missed**" });
}

/// A figure that has no target.
pub fn aside(work: impl Display, measured: impl Display) {
    println!("| {work} | {measured} | | |");
}

pub fn percentile(samples: &[f64], pct: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * pct / 100).min(sorted.len() - 1)]
}

pub fn median(samples: &[f64]) -> f64 {
    percentile(samples, 50)
}

pub fn millis_between(began: Instant, ended: Instant) -> f64 {
    (ended - began).as_secs_f64() * 1e3
}

pub fn millis_of(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    millis_between(began, Instant::now())
}
