//! The daily budget, with the plugin and over the wire.

use super::*;

/// A step of the scripts costs 10 cents at any hour.
const PRICES: &str = "[prices.models.deepseek-flash]\ncacheHit = 1\ncacheMiss = 0\noutput = 0\noffPeakPct = 100";
const SCRIPTS: [&str; 3] = ["a", "b", "c"];

fn budget(dollars: f64) -> String {
    format!("costDailyBudget = {dollars}\n{PRICES}")
}

fn start_three(night: &Night) -> [String; 3] {
    SCRIPTS.map(|script| night.start_other(script, (0..40).map(|n| bash(format!("sleep 0.5 # {n}")).usage(0, 100_000))))
}

/// Waits until three runs are held, and at least `least` steps are billed. Returns how many are.
fn billed_once_held(night: &Night, least: u64) -> u64 {
    let steps = || SCRIPTS.iter().map(|script| night.dsh.model.billed(script).cached / 100_000).sum();
    until("three holds", || steps() >= least && night.ask(&["status"]).stdout.contains("3 held"));
    linger();
    steps()
}

#[test]
fn three_thrifty_runs_are_held_together_and_stay_held_when_the_daemon_is_killed() {
    let night = Night::plugged(&budget(1.0), []);
    let guard = night.guard(&[]);
    let sessions = start_three(&night);
    // A request of each other run can be out when the budget is passed.
    let billed = billed_once_held(&night, 10);
    assert!(billed <= 12, "{billed}");

    let killed = night.daemon_pid();
    night.signal_daemon(Signal::KILL);
    until("a new daemon", || night.daemon_pid() != killed);
    night.dsh.steer(&sessions[0], "continue");
    assert_eq!(night.ask(&["release"]).code, 1);
    assert_eq!(billed_once_held(&night, 10), billed);
    assert_eq!(guard.lines("wake-up").iter().filter(|line| line["kind"] == "gate").count(), 1);

    assert!(night.ask(&["release", "--amount", "0.6"]).stdout.contains("Released all runs"));
    let more = billed_once_held(&night, billed + 6) - billed;
    assert!(more <= 8, "{more}");

    night.operator.write_config(&format!("[guards]\n{}", budget(3.0)));
    let billed = billed_once_held(&night, 30);
    night.dsh.model.script("main", healthy(1));
    night.start();
    night.wait_held(1);
    assert!(billed <= 32 && night.dsh.model.request_count("main") == 0, "{billed}");
}

#[test]
fn more_money_lets_no_run_go_on_that_was_cancelled_meanwhile() {
    let night = Night::plugged(&budget(0.5), []);
    let sessions = start_three(&night);
    billed_once_held(&night, 5);
    night.dsh.rpc("session/cancel", json!({"request": {"sessionId": sessions[0]}}));
    until("two holds", || night.ask(&["status"]).stdout.contains("2 held"));
    let before = SCRIPTS.map(|script| night.dsh.model.request_count(script));
    assert_eq!(night.ask(&["release", "--amount", "5"]).code, 0);
    until("the others", || (1..3).all(|at| night.dsh.model.request_count(SCRIPTS[at]) > before[at] + 2));
    assert_eq!(night.dsh.model.request_count(SCRIPTS[0]), before[0]);
}

#[test]
fn over_the_wire_the_sum_and_the_hold_outlast_the_harness_and_the_guard() {
    let mut night = Night::on(Harness::start(), healthy(6));
    night.operator.write_config(&format!("[guards]\n{}", budget(1.0)));
    let guard = night.guard(&[]);
    start_three(&night);
    let billed = billed_once_held(&night, 10);
    let before = night.status()["daily"].take();
    assert!(billed <= 12 && (before["amount"].as_f64().unwrap() - billed as f64 / 10.0).abs() < 1e-9, "{before}");

    drop(guard);
    night.dsh.restart();
    assert_eq!((&night.status()["daily"], &before["held"]), (&before, &json!(true)));
    assert!(night.ask(&["status"]).stdout.contains("of $1.00"));
    let _guard = night.guard(&[]);
    night.start();
    assert_eq!(night.endings(1), ["aborted"]);
    assert!(night.dsh.model.request_count("main") <= 1);
}

#[test]
fn with_the_plugin_alone_a_higher_budget_frees_runs_that_a_restart_has_unloaded() {
    let mut night = Night::on(Harness::start(), []).with_plugin(&budget(0.5));
    start_three(&night);
    let billed = billed_once_held(&night, 5);
    night.start();
    night.wait_held(1);
    linger();
    night.dsh.restart();
    night.daemon_pid();
    night.operator.write_config(&format!("[guards]\n{}", budget(50.0)));
    for script in SCRIPTS {
        until("the run to go on", || night.dsh.model.request_count(script) as u64 > billed);
    }
    assert!(night.model_read().contains("[[main]] go"));
}
