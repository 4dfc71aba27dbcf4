//! Without the plugin: what becomes of the guarding when its console goes.

use super::*;

fn at_work() -> (Night, Screen) {
    let night = Night::with([wait_for_go()].into_iter().chain(runaway())).notifying("");
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["[ ! -e go ", "ARMED (wire)"]);
    (night, screen)
}

#[track_caller]
fn assert_guarded_by_the_daemon_alone(night: &Night) {
    until("the daemon to take over", || night.row(&night.session)["protection"]["by"] == "daemon");
    let doctor = night.ask(&["doctor"]);
    assert!(doctor.code == 0 && doctor.stdout.contains("guarded, until they rest"), "{doctor:?}");
    assert!(!doctor.stdout.contains("nobody would be woken"), "{doctor:?}");
    go(night);
    assert_eq!((night.endings(1), night.billed()), (vec!["aborted".to_owned()], 721_000));
    until("the wake-up", || woken_for(night, "gate").len() == 1);
}

#[test]
fn a_run_stays_guarded_when_its_console_is_hung_up_on_or_killed() {
    for signal in [Signal::HUP, Signal::KILL] {
        let (night, screen) = at_work();
        screen.signal(signal);
        screen.wait_exit();
        assert_guarded_by_the_daemon_alone(&night);
    }
}

#[test]
fn quitting_asks_and_y_keeps_the_run_guarded() {
    let (night, screen) = at_work();
    screen.press("q");
    screen.wait_for("Quit?");
    screen.press("y");
    assert_eq!(screen.wait_exit(), 0);
    assert_guarded_by_the_daemon_alone(&night);
}

#[test]
fn quitting_asks_and_n_ends_the_guarding() {
    let (night, screen) = at_work();
    screen.press("q");
    screen.wait_for("Quit?");
    screen.press("n");
    assert_eq!(screen.wait_exit(), 0);
    assert_eq!(night.row(&night.session)["protection"]["level"], "none");
    go(&night);
    night.wait_steps(6);
    assert!(night.journal("held").is_empty());
}

#[test]
fn the_guarding_of_a_lost_console_ends_when_its_run_rests() {
    let (night, screen) = at_work();
    night.dsh.model.script("main", [say("Done")]);
    drop(screen);
    go(&night);
    until("the wake-up", || woken_for(&night, "ended").len() == 1);
    until("the guarding to end", || night.row(&night.session)["protection"]["by"].is_null());
}
