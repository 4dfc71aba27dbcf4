//! The one daemon of a user and a machine: its life, its records, and what it guards and announces by itself.

mod alarms;
mod day;
mod doctor;
mod far;
mod headless;
mod lifecycle;
mod quitting;
mod records;
mod restarts;
mod settings;
mod upgrade;

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::kill_process;
use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

/// With these prices, each step of [`dollars`] costs one dollar at any hour.
const PRICES: &str = "[prices.models.deepseek-flash]\ncacheHit = 10\ncacheMiss = 0\noutput = 0\noffPeakPct = 100";

fn dollars(count: usize) -> impl Iterator<Item = Step> {
    (0..count).map(|step| bash(format!("echo {step} >> tally")).usage(0, 100_000))
}

/// Keys of `[guards]`, and the table of prices after them.
fn daily_budget(dollars: u32) -> String {
    format!("costDailyBudget = {dollars}\n{PRICES}")
}

fn spent_today(status: &Value) -> f64 {
    status["daily"]["amount"].as_f64().unwrap_or_else(|| panic!("{status}")).round()
}

/// Lets the commands of [`wait_for_go`] end.
fn go(night: &Night) {
    fs::write(night.dsh.cwd().join("go"), "").unwrap();
}

fn woken_for(night: &Night, kind: &str) -> Vec<Value> {
    night.woken().into_iter().filter(|wakeup| wakeup["kind"] == kind).collect()
}

#[track_caller]
fn json_of(outcome: Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"))
}
