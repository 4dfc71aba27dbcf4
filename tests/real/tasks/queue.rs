//! What a task waits for, and what an operator can do about it.

use super::*;

#[test]
fn a_task_for_later_is_a_row_that_can_be_started_now_or_withdrawn() {
    let night = plugged("", [say("Done")]);
    let outcome = run_in(&night, "", "main", &["--at", "2h", "--title", "Later", "--json"]);
    let said: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let (first, second) = (said["session"].as_str().unwrap(), queue(&night, "", "other", &["--at", "3h"]));
    assert!(said["state"] == "queued" && said["reason"].as_str().unwrap().ends_with("in 2h 00m"), "{said}");
    let third = queue(&night, "", "other", &["--after", &second[8..14]]);
    assert_eq!(night.ask(&["status"]).stdout.split(" · ").take(2).collect::<Vec<_>>()[1].trim(), "3 queued");
    assert!(night.ask(&["list"]).stdout.contains(&format!("NOW\nqueued  {}", &first[8..16])));
    assert_eq!((night.ask(&["steer", "-s", first, "Hello"]).code, night.dsh.list().len()), (1, 1));

    assert!(night.ask(&["stop", "-s", &second]).stdout.starts_with("Withdrew"));
    wait_queued(&night, &third, "which was withdrawn");
    assert_eq!(night.ask(&["release", "-s", &second]).code, 1);
    let report: Value = serde_json::from_str(&night.operator.run(&["report", "--json"]).stdout).unwrap();
    let states = report["never_started"].as_array().unwrap().iter().map(|task| task["state"].as_str().unwrap());
    assert_eq!(Vec::from_iter(states), ["queued", "withdrawn", "queued"]);

    let screen = night.operator.console(&["--url", &night.dsh.url(), "--session", first]);
    screen.wait_for_all(&["Queued · Later", "It starts at", "r start now", "x withdraw"]);
    linger();
    screen.press("r");
    screen.wait_for("not checked: Done");
    let screen = night.operator.console(&["--url", &night.dsh.url(), "--session", &third]);
    screen.wait_for("x withdraw");
    screen.press("x");
    screen.wait_for("Withdraw the task?");
    screen.press("y");
    until("its withdrawal", || night.row(&third)["result"]["kind"] == "stopped");
    assert_eq!((night.dsh.model.request_count("main"), night.dsh.list().len()), (1, 2));
}

#[test]
fn a_held_run_keeps_its_folder_and_its_budget_and_leaves_its_place_to_another() {
    let night = plugged("queueParallel = 1", healthy(40).map(|step| step.usage(90_000, 900_000)));
    night.dsh.model.script("slow", [wait_for_go(), say("Done")]);
    let held = queue(&night, "a", "main", &["--budget", "0.02", "--set", "costTurnBudget=0"]);
    until("its hold", || night.row(&held)["state"] == "held");
    linger();
    let same_folder = queue(&night, "a/inner", "next", &[]);
    let (slow, last) = (queue(&night, "b", "slow", &[]), queue(&night, "c", "last", &[]));
    wait_queued(&night, &same_folder, "which is held");
    wait_queued(&night, &last, "queueParallel");

    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    std::fs::write(folder(&night, "b").join("go"), "").unwrap();
    assert_eq!([&slow, &last].map(|id| result_of(&night, id)["kind"].take()), ["done", "done"]);
    let summary = until("the night's wake-up", || woken_for(&night, "queue").pop());
    assert!(summary["text"].as_str().unwrap().contains("1 held · 2 done, not checked · 1 never started"), "{summary}");
    assert_eq!(night.row(&held)["state"], "held");
    assert_eq!(night.ask(&["stop", "-s", &held]).code, 0);
    assert_eq!(result_of(&night, &same_folder)["kind"], "done");
}

#[test]
fn without_the_plugin_the_daemon_guards_a_task_and_starts_none_past_the_daily_budget() {
    let costly = healthy(40).map(|step| step.usage(90_000, 900_000).delay(std::time::Duration::from_millis(300)));
    let night = Night::with(costly).notifying("costDailyBudget = 0.03");
    let first = queue(&night, "a", "main", &[]);
    until("the wake-up", || !woken_for(&night, "gate").is_empty());
    assert!(night.dsh.model.request_count("main") < 6 && night.row(&first)["state"] == "held");
    let second = queue(&night, "b", "other", &[]);
    wait_queued(&night, &second, "the daily budget is spent");
    let night = night.notifying("costDailyBudget = 50");
    assert_eq!(result_of(&night, &second)["kind"], "done");
}

#[test]
fn a_budget_that_a_last_step_spends_wakes_for_the_queue_and_takes_a_release() {
    let night = plugged("costDailyBudget = 0.01", [say("Done").usage(90_000, 0)]);
    night.dsh.model.script("other", [bash("true"), say("Done")]);
    let first = queue(&night, "", "main", &[]);
    let second = queue(&night, "", "other", &[]);
    let wakeup = until("the wake-up", || woken_for(&night, "gate").pop());
    assert!(wakeup["text"].as_str().unwrap().starts_with("The daily budget is spent"), "{wakeup}");
    assert_eq!(result_of(&night, &first)["kind"], "done");
    assert!(run_in(&night, "", "main", &["--dry-run"]).stdout.contains("the daily budget is spent"));
    assert!(night.operator.run(&["diff", "-s", &second]).stderr.contains("A queued task has changed nothing"));
    assert_eq!((night.ask(&["release"]).code, night.dsh.model.request_count("other")), (1, 0));
    let released = night.ask(&["release", "--amount", "2"]);
    assert!(released.stdout.starts_with("Released all runs (Daily budget) for $2.00 more"), "{released:?}");
    assert_eq!(result_of(&night, &second)["kind"], "done");
    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    let third = queue(&night, "", "third", &[]);
    assert_eq!(result_of(&night, &third)["kind"], "done");
}

#[test]
fn a_run_keeps_its_folder_while_its_background_job_will_wake_it() {
    let job = json!({"command": wait_for_file("go"), "description": "Build", "run_in_background": true});
    let night = plugged("", [call("bash", job), say("It builds"), bash("echo first >> order"), say("Done")]);
    night.dsh.model.script("other", [bash("echo second >> order"), say("Done")]);
    let first = queue(&night, "", "main", &[]);
    let [beside, after] = [queue(&night, "", "other", &[]), queue(&night, "a", "third", &["--after", &first])];
    [&beside, &after].into_iter().for_each(|id| wait_queued(&night, id, "whose background job still runs"));
    linger();
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!([&beside, &after].map(|id| result_of(&night, id)["kind"].take()), ["done", "done"]);
    assert_eq!(std::fs::read_to_string(night.dsh.cwd().join("order")).unwrap(), "first\nsecond\n");
}

#[test]
fn no_task_starts_into_an_outage() {
    let night = plugged("resumeDelayMs = \"10m\"", std::iter::repeat_n(refuse(503, "Overloaded"), 20));
    let first = queue(&night, "a", "main", &[]);
    until("its first failure", || night.dsh.model.request_count("main") > 1);
    let second = queue(&night, "b", "other", &[]);
    wait_queued(&night, &second, "outage");
    assert_eq!(night.ask(&["stop", "-s", &first]).code, 0);
    assert_eq!(result_of(&night, &second)["kind"], "done");
}

#[test]
fn a_task_that_is_due_while_the_harness_is_away_wakes_once_and_then_starts() {
    let mut night = Night::on(Harness::start(), [say("Done")]).notifying("");
    let [first, withdrawn, homeless] = ["a", "b", "c"].map(|place| queue(&night, place, "main", &["--at", "4s"]));
    night.dsh.kill();
    std::fs::remove_dir(folder(&night, "c")).unwrap();
    let wakeup = until("the wake-up", || woken_for(&night, "link").pop());
    assert!(wakeup["text"].as_str().unwrap().starts_with("A task is due"), "{wakeup}");
    assert_eq!(night.operator.run(&["list"]).stdout.matches("the harness is away").count(), 3);
    assert_eq!(night.ask(&["stop", "-s", &withdrawn]).code, 0);
    night.dsh.restart();
    until("the start", || night.dsh.model.request_count("main") == 1);
    assert_eq!(result_of(&night, &first)["kind"], "done");
    assert_eq!(result_of(&night, &homeless)["reason"], "it was not started: its folder is gone");
    until("its wake-up", || woken_for(&night, "failed").len() == 1);
    assert!(!night.dsh.cwd().join("c").exists() && woken_for(&night, "link").len() == 1);

    folder(&night, "c");
    assert_eq!(night.ask(&["release", "-s", &homeless]).code, 0);
    until("its start", || night.row(&homeless)["result"]["kind"] == "done");
    assert_eq!(night.dsh.model.request_count("main"), 2);
}

/// The daemon is killed at another point of each start, from before the first call to after the last.
#[test]
fn a_start_that_is_cut_off_anywhere_happens_once_and_leaves_the_default_model() {
    let night = Night::on(Harness::start(), []).with_plugin("queueParallel = 0");
    let default = || night.dsh.rpc("session/modelCatalog", json!({}))["default"].take();
    let before = default();
    let mut ids = Vec::new();
    for (at, millis) in [0, 15, 40, 80, 150, 300, 600].into_iter().enumerate() {
        let name = format!("task{at}");
        night.dsh.model.script(&name, [say("Done")]);
        let id =
            queue(&night, &name, &name, &["--at", "1h", "--model", "deepseek-v4-pro", "--permission", "read-only"]);
        let daemon = night.daemon_pid();
        assert_eq!(night.ask(&["release", "-s", &id]).code, 0);
        std::thread::sleep(std::time::Duration::from_millis(millis));
        rustix::process::kill_process(daemon, Signal::KILL).unwrap();
        until("its request", || night.dsh.model.request_count(&name) > 0);
        ids.push((name, id));
    }
    for (name, id) in ids {
        assert_eq!(result_of(&night, &id)["kind"], "done");
        assert_eq!(Vec::from_iter(night.dsh.model.requests(&name).iter().map(|it| &it["model"])), ["deepseek-v4-pro"]);
    }
    assert_eq!((default(), night.dsh.list().len()), (before, 8));
}
