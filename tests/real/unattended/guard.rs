//! `dsh-watch guard`, consoles beside it, and what outlives a process.

use std::time::Duration;

use serde_json::json;

use crate::night::*;
use crate::support::*;

#[test]
fn it_guards_new_sessions_prints_each_action_and_ends_cleanly() {
    let mut night = Night::with([subagent("kid"), say("Delegated")]);
    let reworded =
        (0..20).map(|lap| call("bash", json!({"command": "sleep 0.3; true", "description": format!("Check {lap}")})));
    night.dsh.model.script("kid", reworded.map(|step| step.usage(2_000, 50_000)));
    let mut guard = night.guard(&[]);
    night.session = night.dsh.create();
    night.start();

    let held = guard.wait_for("held", 1);
    assert_eq!(
        (&held["session"], &held["finding"]["laps"], &held["version"]),
        (&json!(night.session), &json!(4), &json!(1))
    );
    assert_eq!(held["agent"], night.dsh.children(&night.session)[0]);
    linger();
    let status: serde_json::Value = serde_json::from_str(&night.ask(&["status", "--json"]).stdout).unwrap();
    assert_eq!(status["sessions"][0]["state"], "held");
    assert!(status["sessions"][0]["usage"]["cache_read"].as_u64().unwrap() >= 4 * 50_000 + 2 * 30_000, "{status}");
    assert_eq!((guard.terminate(), guard.lines("exited").len()), (Some(0), 1));
}

#[test]
fn a_stop_outlives_the_guard_and_release_resumes_the_run() {
    let job = call("bash", json!({"command": wait_for_file("go"), "description": "A job", "run_in_background": true}));
    let woken = (0..6).map(|_| bash("echo woke >> tally").delay(Duration::from_secs(2)));
    let night = Night::with([job, subagent("kid"), say("Delegated")].into_iter().chain(woken));
    night.dsh.model.script("kid", runaway());
    let guard = night.guard(&[]);
    night.start();
    guard.wait_for("held", 1);
    assert_eq!(night.endings(2)[1], "aborted");
    drop(guard);

    let guard = night.guard(&[]);
    let ran = night.ran();
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!(night.endings(3)[2], "aborted");
    assert_eq!((night.ran(), night.dsh.model.billed("kid").uncached), (ran, 720_000));

    night.dsh.model.script("main", [say("Resumed")]);
    let released = night.ask(&["release"]);
    assert_eq!(
        (released.code, released.stdout.as_str()),
        (0, "Released Scripted run (Cost fuse) for 500K more\n"),
        "{released:?}"
    );
    assert_eq!(night.endings(4)[3], "completed");
    assert_eq!(guard.wait_for("lifted", 1)["by"], "release");
}

#[test]
fn budgets_releases_and_disarming_outlive_the_guard_and_the_harness() {
    let wait = |file: &str| bash(wait_for_file(file));
    let heavy = |step: Step| step.usage(300_000, 400_000);
    let steps = [
        heavy(wait("one")),
        heavy(wait("two")),
        bash("sleep 1"),
        heavy(wait("three")),
        heavy(bash("sleep 0.4")),
        heavy(bash("sleep 0.3")),
    ];
    let mut night = Night::with(steps);
    let touch = |night: &Night, file: &str| std::fs::write(night.dsh.cwd().join(file), "").unwrap();
    let guard = night.guard(&[]);
    night.start();
    until("the first call", || night.events("tool/call").len() == 1);
    drop(guard);
    night.operator.daemon().kill();
    touch(&night, "one");
    until("the second call", || night.events("tool/call").len() == 2);

    // The budget was passed while no daemon ran, which is no first look.
    let guard = night.guard(&[]);
    linger();
    touch(&night, "two");
    assert_eq!(guard.wait_for("held", 1)["finding"]["spent"], 590_000);
    night.endings(1);
    drop(guard);
    linger();
    night.dsh.restart();
    let screen = night.attach(&[]);
    screen.wait_for("Cost fuse: run stopped");
    screen.press("r");
    screen.wait_for("[ ! -e three ");
    drop(screen);

    let screen = night.attach(&[]);
    screen.wait_for("885K/1.09M");
    touch(&night, "three");
    assert_eq!(night.endings(2), ["aborted", "aborted"]);
    screen.wait_for("Cost fuse: run stopped");
    screen.press("!");
    screen.wait_for("DISARMED");
    drop(screen);
    night.attach(&[]).wait_for("DISARMED");
}

#[test]
fn a_console_beside_the_guard_acts_and_has_the_run_guarded_when_the_guard_dies() {
    let night = Night::with(vec![tally(); 6]);
    let guard = night.guard(&[]);
    let screen = night.attach(&[]);
    screen.wait_for("ARMED (wire)");
    assert_eq!(night.row(&night.session)["protection"]["by"], "guard");
    night.start();
    screen.wait_for("Loop breaker: run stopped");
    night.endings(1);
    assert_eq!((night.journal("held").len(), night.model_read().matches("Loop breaker warning").count()), (1, 1));
    screen.press("r");
    assert_eq!(night.endings(2)[1], "completed");

    screen.press("!");
    guard.wait_for("disarmed", 1);
    screen.press("!");
    guard.wait_for("armed", 1);
    drop(guard);
    until("the console's turn", || night.row(&night.session)["protection"]["by"] == "console");
    night.dsh.model.script("main", vec![tally(); 6]);
    night.start();
    assert_eq!(night.endings(3)[2], "aborted");
}

#[test]
fn a_guards_countdown_waits_for_an_answer_that_is_typed_into_a_console() {
    let night = Night::with([question()]);
    let _guard = night.guard(&["--set", "timeoutMs=4000"]);
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "times out in");
    screen.press("aslowly");
    std::thread::sleep(Duration::from_secs(6));
    screen.enter();
    night.endings(1);
    assert!(night.model_read().contains("slowly") && !night.model_read().contains("ASK_TIMEOUT"));
}

#[test]
fn an_overdue_question_shows_its_true_age_and_ends_once() {
    let night = Night::with([question()]);
    night.start();
    night.dsh.client().wait_request();
    std::thread::sleep(Duration::from_secs(3));
    let screen = night.attach(&["--set", "timeoutMs=1000"]);
    let card = screen.wait_for("times out in 0:5");
    assert!(!["asked 0s", "asked 1s", "asked 2s"].iter().any(|young| card.contains(young)), "{card}");
    let guards = [night.guard(&["--set", "timeoutMs=1000"]), night.guard(&["--set", "timeoutMs=1000"])];
    // The console has got the question a minute of grace, which the next daemon has nobody to give to.
    drop(screen);
    night.operator.daemon().kill();
    night.endings(1);
    linger();
    assert_eq!((guards.map(|guard| guard.lines("settled").len()), night.journal("settled").len()), ([1, 1], 1));
}

#[test]
fn a_full_disk_is_reported_and_the_gates_go_on() {
    let night = Night::with(vec![tally(); 20]);
    let journals = night.operator.state_dir().join("journal");
    std::fs::create_dir_all(&journals).unwrap();
    std::os::unix::fs::symlink("/dev/full", journals.join(format!("{}.jsonl", night.session))).unwrap();
    let guard = night.guard(&[]);
    night.start();
    assert!(guard.wait_for("problem", 1)["text"].as_str().unwrap().contains("No space left"));
    assert_eq!(night.endings(1), ["aborted"]);
}
