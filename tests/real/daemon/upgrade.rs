//! The upgrade from the last release without a daemon, under a run that its plugin holds.

use std::process::Command;

use rustix::process::{Pid, test_kill_process};

use super::*;

#[test]
fn a_held_run_stays_held_with_the_days_sum_and_its_undelivered_wake_up() {
    let (earlier, mut ntfy) = (earlier_release(), Ntfy::start());
    let night = Night::with(dollars(2));
    let stdout = |mut command: Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
    let as_earlier =
        |args: &[&str]| stdout(night.operator.program(&earlier, &[&["--url", &night.dsh.url()], args].concat()));
    let settings = format!("costUnattendedBudget = 3\n{}\n[notify]\nkinds = ['gate']", daily_budget(20));
    night.operator.write_config(&format!("[guards]\n{settings}\n{}", ntfy.table()));
    stdout(night.operator.program(&earlier, &["plugin", "install"]));
    let judge = until("its judge", || {
        Pid::from_raw(as_earlier(&["plugin", "status"]).split("process ").nth(1)?.lines().next()?.parse().ok()?)
    });
    night.start();
    night.endings(1);
    ntfy.kill();
    let held = night.start_other("held", dollars(9));
    until("the hold and its failed wake-up", || {
        let line = as_earlier(&["status"]);
        line.contains("1 held") && line.contains("WAKE-UPS FAILING")
    });
    let before: Value = serde_json::from_str(&as_earlier(&["status", "--json"])).unwrap();
    assert_eq!((spent_today(&before), night.dsh.model.request_count("held")), (5.0, 3));

    assert_eq!(night.operator.run(&["plugin", "install"]).code, 0);

    until("the judge to end", || test_kill_process(judge).is_err());
    until("the daemon", || Some(night.daemon_pid()) == night.operator.daemon().pid());
    until("the earlier files to go", || !night.operator.state_dir().join("spending.jsonl").exists());
    linger();
    let row = night.row(&held);
    assert_eq!((&row["state"], &row["protection"]["by"]), (&json!("held"), &json!("plugin")));
    assert_eq!((&night.status()["daily"], night.dsh.model.request_count("held")), (&before["daily"], 3));

    ntfy.restart();
    let hold = ntfy.wait_for("Cost fuse");
    linger();
    assert_eq!(ntfy.messages("Cost fuse").len(), 1);
    ntfy.tap(&hold, "Release");
    until("the same turn to go on", || night.dsh.model.request_count("held") > 3);
    assert!(night.dsh.events_of(&held, "turn/end").is_empty());
}
