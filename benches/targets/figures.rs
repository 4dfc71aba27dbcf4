//! Rows of the table, and the statistics in them.

use std::fmt::Display;
use std::process::{Command, Stdio};
use std::time::Instant;

/// A row that the last release has a figure for too.
pub fn compared(work: impl Display, [measured, baseline]: [String; 2], target: &str, is_met: bool) {
    println!("| {work} | {measured} | {baseline} | {target} | {} |", if is_met { "met" } else { "**missed**" });
}

pub fn target(work: impl Display, measured: impl Display, target: &str, is_met: bool) {
    compared(work, [measured.to_string(), String::new()], target, is_met);
}

/// A figure that has no target.
pub fn aside(work: impl Display, measured: impl Display) {
    println!("| {work} | {measured} | | | |");
}

/// The median of each figure. They are taken in turns, so that whatever disturbs the machine disturbs all alike.
pub fn medians<const COUNT: usize>(rounds: usize, figures: [&dyn Fn() -> f64; COUNT]) -> [f64; COUNT] {
    let mut samples = [const { Vec::new() }; COUNT];
    for which in (0..rounds).flat_map(|round| (0..COUNT).map(move |turn| (round + turn) % COUNT)) {
        samples[which].push(figures[which]());
    }
    samples.map(|samples| median(&samples))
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

/// From its launch to its end, with its output thrown away.
pub fn millis_to_run(command: &mut Command) -> f64 {
    let command = command.stdin(Stdio::null()).stdout(Stdio::null());
    millis_of(|| assert!(command.status().expect("start the program").success(), "{command:?}"))
}
