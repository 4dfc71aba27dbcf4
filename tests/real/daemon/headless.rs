//! Headless harnesses, which connect like any other and end with their turn.

use super::*;

/// With the plugin installed, and no web harness or daemon running.
fn alone(guards: &str, steps: impl IntoIterator<Item = Step>) -> Night {
    let mut night = Night::on(Harness::start(), steps).notifying(guards);
    night.dsh.kill();
    assert_eq!(night.operator.run(&["plugin", "install"]).code, 0);
    night.operator.daemon().kill();
    night
}

#[test]
fn it_starts_the_daemon_which_outlives_it_and_announces_each_run_that_a_gate_ends() {
    let night = alone(&daily_budget(2), dollars(9));
    for ended in 1..=2 {
        night.dsh.headless("[[main]] go");
        assert!(night.operator.daemon().pid().is_some());
        until("the wake-up", || woken_for(&night, "gate").len() == ended);
    }
    linger();
    assert_eq!((night.woken().len(), night.dsh.model.request_count("main")), (2, 2), "{:?}", night.woken());
}

#[test]
fn a_frozen_daemon_does_not_keep_it_from_exiting() {
    let night = alone("", [say("Done").delay(Duration::from_secs(1))]);
    let mut harness = night.dsh.start_headless("[[main]] go");
    night.wait_steps(1);
    kill_process(night.operator.daemon().pid().unwrap(), Signal::STOP).unwrap();
    until("its exit", || harness.try_wait().unwrap());
    assert!(harness.wait().unwrap().success());
}

#[test]
fn its_protection_is_that_of_the_settings_in_force_whatever_the_viewer_sets() {
    let night = Night::plugged("preset = 'off'", [wait_for_go()]);
    let mut harness = night.dsh.start_headless("[[main]] go");
    night.wait_steps(1);
    let laptop = Operator::new();
    for viewer in [&night.operator, &laptop] {
        let look = || json_of(viewer.run(&["status", "--json", "--url", &night.dsh.url(), "--set", "preset=daily"]));
        let row = until("its row", || look()["sessions"].as_array()?.iter().find(|it| it["headless"] == true).cloned());
        assert_eq!((&row["state"], &row["protection"]["level"]), (&json!("running"), &json!("off")), "{row}");
    }
    go(&night);
    assert!(harness.wait().unwrap().success());
}
