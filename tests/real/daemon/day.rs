//! The day's sum has one owner, however a harness is met.

use super::*;

#[test]
fn what_was_spent_before_the_plugin_came_counts() {
    let night = Night::with(dollars(3));
    night.start();
    night.endings(1);
    let night = night.with_plugin(&daily_budget(2));
    until("the sum", || spent_today(&night.status()) == 3.0);

    let other = night.start_other("other", dollars(3));
    until("the hold", || night.row(&other)["state"] == "held");
    assert_eq!(night.dsh.model.request_count("other"), 0);
}

#[test]
fn another_spelling_of_the_home_is_the_same_home() {
    let mut night = Night::plugged(&daily_budget(2), dollars(5));
    night.start();
    night.wait_held(1);
    let link = night.operator.home().join("link");
    std::os::unix::fs::symlink(night.dsh.home(), &link).unwrap();

    for (script, spelling) in [("slash", night.dsh.home().join("")), ("link", link)] {
        night.operator = night.operator.env("DSH_HOME", spelling);
        assert_eq!(night.operator.run(&["plugin", "install"]).code, 0);
        night.daemon_pid();
        let other = night.start_other(script, dollars(3));
        until("the hold", || night.row(&other)["state"] == "held");
        assert_eq!((night.dsh.model.request_count(script), spent_today(&night.status())), (0, 2.0), "{script}");
    }
}
