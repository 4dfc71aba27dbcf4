//! `doctor` fails where the night would go wrong, and nothing claims a gate that is gone.

use super::*;

#[test]
fn it_fails_on_a_working_run_that_nothing_guards_and_on_a_budget_that_is_spent() {
    let night = Night::with([wait_for_go()].into_iter().chain(dollars(2)).chain([say("Done")]));
    assert_eq!(night.ask(&["doctor"]).code, 0);
    night.start();
    night.wait_steps(1);
    let unguarded = night.ask(&["doctor"]);
    assert!(unguarded.code == 1 && unguarded.stdout.contains("FAIL  gates"), "{unguarded:?}");

    let night = night.with_plugin(&daily_budget(9));
    go(&night);
    night.endings(1);
    assert_eq!(night.ask(&["doctor"]).code, 0);

    night.operator.write_config(&format!("[guards]\n{}", daily_budget(1)));
    let spent = until("the failure", || Some(night.ask(&["doctor"])).filter(|outcome| outcome.code == 1));
    assert!(spent.stdout.lines().any(|line| line.starts_with("FAIL") && line.contains("budget")), "{spent:?}");
}

#[test]
fn after_an_uninstall_a_run_that_goes_on_is_called_neither_held_nor_guarded() {
    let night = Night::with(runaway().take(2).chain([wait_for_go(), say("All read")]));
    let table = night.notify_table();
    let night = night.with_plugin(&table);
    night.start();
    night.wait_held(1);

    assert_eq!(night.operator.run(&["plugin", "uninstall"]).code, 0);
    night.wait_steps(3);

    let row = until("the hold to go", || Some(night.row(&night.session)).filter(|row| row["state"] == "running"));
    assert!(row["hold"].is_null() && row["guarded"] == false, "{row}");
    assert_eq!(night.ask(&["doctor"]).code, 1);
    go(&night);
    until("its result", || night.row(&night.session)["result"]["kind"] == "done");
    assert!(night.woken().iter().all(|wakeup| !wakeup.to_string().contains("gates act")), "{:?}", night.woken());
}
