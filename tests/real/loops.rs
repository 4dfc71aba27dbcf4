//! The loop breaker over the wire, and the keys that stop and disarm.

use crate::night::*;
use crate::support::*;

pub fn of_twenty_identical_calls_at_most_four_run() {
    let night = Night::with(vec![tally(); 20]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["Loop breaker: run stopped", "4 identical calls in a row"]);

    assert_eq!(night.endings(1), ["aborted"]);
    linger();
    assert!((3..=4).contains(&night.ran()), "{} ran", night.ran());
    assert_eq!(night.events("turn/start").len(), 1);
    assert!(night.model_read().contains("Loop breaker warning"));
}

#[test]
fn a_status_command_with_changing_output_runs_on() {
    let night = Night::with(vec![bash("echo ran >> tally; wc -l < tally; sleep 0.1"); 10]);
    let _screen = night.attach(&[]);
    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 10));
}

#[test]
fn a_disarmed_run_loops_on_until_it_is_armed_again() {
    let night = Night::with(vec![tally(); 40]);
    let screen = night.attach(&[]);
    screen.press("!");
    screen.wait_for("DISARMED: no gate or timer acts");
    night.start();
    until("six calls", || night.ran() >= 6);
    screen.press("!");
    screen.wait_for("Loop breaker: run stopped");
    assert_eq!(night.endings(1), ["aborted"]);
    assert!(!night.operator.config_path().exists());
}

#[test]
fn x_stops_only_when_confirmed_and_a_new_message_starts_a_fresh_turn() {
    let night = Night::with([bash("sleep 60"), say("Fresh start")]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("sleep 60");
    screen.press("xn");
    linger();
    assert!(night.events("turn/end").is_empty());
    screen.press("xy");
    screen.wait_for("Operator: run stopped");
    assert_eq!(night.endings(1), ["aborted"]);

    type_and_send(&screen, "Do it another way");
    screen.wait_for("Fresh start");
    screen.wait_gone("run stopped");
    assert_eq!(night.endings(2), ["aborted", "completed"]);
}

pub fn a_stop_while_the_model_is_at_work_brings_the_run_to_rest() {
    let minute = std::time::Duration::from_secs(60);
    let night =
        Night::with([say("Never").delay(minute), say("Begun, and never finished").drip(minute), say("Resumed")]);
    let screen = night.attach(&[]);
    night.start();
    for request in 1..=2 {
        until("the request", || night.dsh.model.requests("main").len() == request);
        screen.wait_for(if request == 1 { "step 1" } else { "Begun" });
        assert_eq!(night.ask(&["stop"]).code, 0);
        read_card(&screen, "Operator: run stopped");
        screen.wait_gone("so far");
        assert!(!screen.text().contains("The harness reports"));
        screen.press("r");
    }
    screen.wait_for("Resumed");
    screen.press("T");
    screen.wait_for_without("Turn 3 completed  ", "running");
}
