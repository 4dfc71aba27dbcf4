//! Peak memory with a million events, and with fifty busy sessions.

use std::thread::sleep;
use std::time::{Duration, Instant};

use dsh_watch::sim;

use crate::figures::*;
use crate::logs;
use crate::process::Process;
use crate::simulated::*;
use crate::support::*;

const MILLION: usize = 1_000_000;

pub fn measure() {
    replay();
    guard();
    console();
}

fn peak(work: &str, pid: u32, more: String) {
    let megabytes = Process(pid).peak_mb().unwrap();
    target(format!("Peak memory, {work}"), format!("{megabytes:.1} MB; {more}"), "≤ 64 MB", megabytes <= 64.0);
}

/// Its text has left memory long ago.
fn millis_to_old_text(screen: &Screen, keys: &str, text: &str) -> f64 {
    let pressed = Instant::now();
    screen.send(keys);
    millis_between(pressed, screen.time_of(text))
}

fn console() {
    let (harness, steps) = (Simulated::start(), MILLION as u64 / EVENTS_A_STEP);
    let session = harness.sim.add_session_with_history("Long", history(steps), sim::steps([]));
    let began = Instant::now();
    let screen = Operator::new().console_sized(&["--url", &harness.sim.url(), "--session", &session], 120, 40);
    let totals = screen.time_of(&format!(", {steps}")) - began;
    let back = millis_to_old_text(&screen, "g", "case_0");
    let more = format!("totals after {:.1} s, the first rows' text {back:.0} ms after the key", totals.as_secs_f64());
    peak("a million events in the console", screen.pid(), more);
}

fn replay() {
    let operator = Operator::new();
    let log = operator.home().join("session.jsonl.zstd");
    let calls = logs::write(&log, MILLION);
    let screen = operator.console_sized(&["replay", log.to_str().unwrap()], 120, 40);
    screen.wait_for("replay");
    let end = millis_to_old_text(&screen, "e", "replay: the end") / 1e3;
    screen.wait_for(&format!(", {calls}"));
    // 200 turns of 40 steps from the end, where a reader that began at the start would take longest.
    screen.press("T");
    screen.send("j".repeat(200));
    let turn = calls.div_ceil(40) - 200;
    screen.wait_for(&format!("> Turn {turn} "));
    // Right after the burst, Enter would count as part of a paste.
    sleep(Duration::from_millis(200));
    let back = millis_to_old_text(&screen, "\r", &format!("echo case {};", (turn - 1) * 40));
    let more = format!("the end after {end:.1} s, a late row's text {back:.0} ms after the key");
    peak("a million events in a replay", screen.pid(), more);
}

fn guard() {
    let (harness, operator) = (Simulated::start(), Operator::new());
    let start = |_| {
        let (script, progress) = paced(10, u64::MAX, ordinary);
        let session = harness.sim.add_session_with_history("Busy", history(1_000), script);
        harness.sim.prompt(&session, "go");
        progress
    };
    let sessions: Vec<_> = (0..50).map(start).collect();
    let guard = Guard::start(&operator, &["--url", &harness.sim.url()]);
    guard.wait_for("watching", 50);
    sleep(Duration::from_secs(10));
    let Process(pid) = Process::daemon_of(&operator);
    let pct = Process(pid).core_pct(|| sleep(Duration::from_secs(20)));
    assert!(sessions.iter().all(|progress| progress.steps() > 250) && guard.lines("problem").is_empty());
    peak("50 busy sessions in the daemon", pid, format!("{pct:.0}% of a core at 10 steps a second each"));
}
