//! Whose settings are in force, when clients lay theirs over the daemon's files.

use super::*;

#[test]
fn a_suspended_guard_does_not_keep_an_edit_that_was_undone() {
    let night = Night::plugged("", [wait_for_go()]);
    night.start();
    let guard = night.guard(&[]);
    let level = || night.row(&night.session)["protection"]["level"].clone();
    night.operator.write_config("[guards]\npreset = \"off\"");
    guard.wait_for("settings-reloaded", 1);
    until("the gates to be off", || level() == "off");
    linger();

    kill_process(guard.pid(), Signal::STOP).unwrap();
    night.operator.write_config("");

    until("the gates to be on again", || level() == "enforced");
    kill_process(guard.pid(), Signal::CONT).unwrap();
}

#[test]
fn without_the_plugin_the_daily_budget_of_a_console_on_one_session_is_shown_as_in_force() {
    let night = Night::with([wait_for_go()]);
    let screen = night.attach(&["--set", "costDailyBudget=7"]);
    until("the budget", || night.status()["daily"]["budget"] == 7.0);
    drop(screen);
    until("the budget to go", || night.status()["daily"]["budget"] == 0.0);
}
