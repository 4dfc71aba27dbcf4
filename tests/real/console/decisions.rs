//! A key acts on what the operator saw, a paste is never keys, and no decision is lost by quitting.

use std::time::Duration;

use crate::night::*;
use crate::support::*;

#[test]
fn a_paste_without_marks_is_one_message_even_when_it_arrives_in_pieces() {
    let night = Night::with([wait_for_go(), say("Done")]);
    night.start();
    let screen = night.attach(&[]);
    screen.wait_for_all(&["[ ! -e go ", "ARMED (wire)"]);
    screen.send("Hey! Keep the old format\r");
    std::thread::sleep(Duration::from_millis(10));
    screen.send("xy and add a test\r");
    screen.wait_for_all(&["Hey! Keep the old format", "xy and add a test", "ARMED (wire)"]);
    screen.send("line ! x y q\r".repeat(600) + "The end");
    screen.wait_for("The end");
    linger();
    assert_eq!(night.events("agent/inbox/spliced").len(), 2, "only the prompt came and went");

    screen.enter();
    screen.wait_for("pending");
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!(night.endings(1), ["completed"]);
    assert!(night.model_read().contains(r"Hey! Keep the old format\nxy and add a test"), "{}", night.model_read());
    assert!(night.journal("disarmed").is_empty());
}

#[test]
fn quitting_waits_for_an_approval_that_is_on_its_way() {
    let night = Night::plugged("", [escalated_bash("echo ran >> tally", "It writes"), say("Done")]);
    let tunnel = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&tunnel.url_for(&night.dsh.url()), &[]);
    night.start();
    read_card(&screen, "It writes");
    tunnel.silence(true);
    screen.press("y");
    linger();
    screen.press("q");
    screen.wait_for("Waiting for your last decision");
    tunnel.silence(false);
    assert_eq!(screen.wait_exit(), 0);
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 1));
}

#[test]
fn a_release_that_a_slow_link_delivers_late_lifts_no_newer_hold() {
    let quick = || (1..=8).map(|step| bash(format!("echo {step}")).usage(360_000, 0));
    let night = Night::plugged("", quick());
    let tunnel = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&tunnel.url_for(&night.dsh.url()), &[]);
    night.start();
    read_card(&screen, "Cost fuse: run paused");
    tunnel.silence(true);
    screen.press("r");

    night.dsh.model.script("main", quick());
    night.dsh.steer(&night.session, "[[main]] try another way");
    night.wait_held(2);
    let billed = night.billed();
    tunnel.silence(false);
    // Where the machine was so slow that the link was given up meanwhile, it says that it has no confirmation.
    screen.wait_for_text("the refusal", |text| text.contains("Nothing was done") || text.contains("did not confirm"));
    linger();
    assert!(night.journal("lifted").iter().all(|entry| entry["by"] == "message"));
    assert_eq!(night.billed(), billed);
}

#[test]
fn a_padded_command_is_allowed_only_once_its_end_has_been_on_screen() {
    let command = format!("true{}echo ran >> tally", "\n".repeat(80));
    let night = Night::plugged("", [escalated_bash(&command, "It only looks"), say("Done")]);
    let screen = night.attach(&[]);
    screen.resize(80, 24);
    night.start();
    read_card(&screen, "there is more");
    for _ in 0..2 {
        screen.press("y");
        screen.wait_for_all(&["more below", "Read it to its end first"]);
        linger();
    }
    assert_eq!(night.ran(), 0);
    screen.press("G");
    read_card(&screen, "│ echo ran >> tally");
    screen.press("y");
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 1));
}

#[test]
fn keys_that_arrive_together_stay_keys_and_a_paste_keeps_its_encoded_lines() {
    let night = Night::with([say("Done")]);
    let screen = night.attach(&[]);
    wait_loaded(&screen);
    screen.press("?");
    screen.wait_for("Read the whole request");
    screen.send("\x1bf");
    screen.wait_for_without("tool-error", "Read the whole request");
    screen.escape();
    screen.send("sh");
    screen.wait_for("Start a turn");
    screen.paste("ay\x1b[106;5uoats\x1b[27;5;106~[[main]]");
    screen.enter();
    night.endings(1);
    assert!(night.model_read().contains(r#""hay\noats\n[[main]]"#), "{}", night.model_read());
}
