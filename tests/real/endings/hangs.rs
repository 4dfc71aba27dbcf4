//! Stalls, and interrupting what hangs.

use std::time::Duration;

use super::*;

#[test]
fn a_stall_names_its_call_and_one_key_lets_the_run_go_on() {
    let night = Night::with([bash(wait_for_file("never")), say("Went on")]).notifying("stallMs = \"2s\"");
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "i interrupts that");
    assert!(until("a wake-up", || night.woken().pop())["text"].to_string().contains("the call bash while"));
    screen.press("i");
    assert_eq!(night.endings(2), ["aborted", "completed"]);
    assert!(night.model_read().contains("You were interrupted"));
}

#[test]
fn the_daemon_interrupts_a_silent_reply_but_neither_a_slow_one_nor_a_wait_for_a_person() {
    let slow = bash("true").saying("One word after the other. ".repeat(8)).drip(Duration::from_millis(400));
    let steps = [slow, say("Never").delay(Duration::from_secs(60)), say("Went on")];
    let night = Night::plugged("stallMs = 3000\nstallInterruptMs = 3000\nplanEnabled = true", steps);
    let guard = night.guard(&[]);
    night.start();
    until("the card", || night.ask(&["status"]).stdout.contains("1 waiting"));
    std::thread::sleep(Duration::from_secs(4));
    assert!(guard.lines("wake-up").iter().all(|line| line["kind"] == "waiting"));
    assert_eq!(night.ask(&["approve"]).code, 0);
    assert_eq!(night.endings(2), ["aborted", "completed"]);
    let interrupted = night.journal("interrupted");
    assert!(interrupted.len() == 1 && interrupted[0]["what"] == "the model's reply", "{interrupted:?}");
    assert!(reported(&night, &night.session)["waiting_ms"].as_u64() >= Some(4_000));
}
