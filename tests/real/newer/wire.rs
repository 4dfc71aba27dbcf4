//! Changes that a client meets.

use std::fs;

use super::*;

fn with_working_child(night: &Night, script: &str) -> String {
    night.dsh.model.script(script, [wait_for_go()]);
    let session = night.start_other(&format!("above-{script}"), [subagent(script), say("Delegated")]);
    until("the sub-agent's request", || night.dsh.model.request_count(script) == 1);
    session
}

#[test]
fn a_sub_agent_is_stopped_by_the_new_method_and_the_old_one_is_tried_once() {
    let night = changed("interrupt", []);
    let _keeps_the_connection = night.guard(&[]);
    for script in ["first", "second"] {
        let outcome = night.ask(&["stop", "-s", &with_working_child(&night, script)]);
        assert_eq!(outcome.code, 0, "{outcome:?}");
        night.wait_at_rest();
    }
    // The other call is the daemon's check, when it connects, of which methods there are.
    assert_eq!(fs::read_to_string(night.dsh.home().join("lacked")).unwrap().lines().count(), 2);
    assert_eq!(night.status()["problems"], serde_json::json!([]));
}

#[test]
fn a_stop_that_finds_no_method_names_it() {
    let night = changed("no interrupt", []);
    let Outcome { code, stderr, .. } = night.ask(&["stop", "-s", &with_working_child(&night, "kid")]);
    let names = "no such method (subagents/interruptByParent, subagents/interruptByUser)";
    assert!(code == 1 && stderr.contains(names) && !stderr.contains("address"), "{stderr}");
    let _guard = night.guard(&[]);
    assert_eq!(night.row(&night.session)["protection"]["level"], "partial");
}

#[test]
fn git_is_asked_where_the_workspace_has_moved() {
    let commit = "git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m 'In the worktree'";
    let steps = [call("enter_worktree", json!({})), bash(format!("git init -q worktree; cd worktree; {commit}"))];
    let night = changed("workspace", steps);
    // Git dates a commit in whole seconds.
    night.dsh.model.script("warm", [say("Ready").delay(std::time::Duration::from_secs(1))]);
    let screen = night.attach(&[]);
    night.dsh.prompt(&night.session, "[[warm]] go");
    night.endings(1);
    night.start();
    screen.wait_for("In the worktree");
    let run = until("the stored log", || Some(reported(&night)).filter(|run| run["outcome"] == "completed"));
    assert_eq!(run["workspace"], json!(night.dsh.cwd().join("worktree")));
    assert_eq!(run["git"]["commits"][0]["subject"], "In the worktree");
}

#[test]
fn logs_in_a_database_are_read_through_the_harness_and_named_without_it() {
    let elsewhere = tempfile::tempdir().unwrap();
    let row = json!({"id": "session-persistence-jsonl", "config": {"root": elsewhere.path()}});
    let leave_database = |home: &std::path::Path| {
        fs::create_dir_all(home.join("sessions/.segments")).unwrap();
        fs::write(home.join("sessions/.segments/sessions.sqlite"), "SQLite format 3\0").unwrap();
    };
    let dsh = Harness::builder().rows(move |_| vec![row]).before_start(leave_database).start();
    let mut night = Night::on(dsh, [say("Stored away").usage(4_321, 0)]);
    assert_eq!(night.operator.run_with_input(&["login"], &night.dsh.url()).code, 0);
    night.start();
    night.endings(1);
    until("the report", || reported(&night)["usage"]["uncached"] == 4_321);
    night.operator.console(&["replay"]).wait_for("Stored away");

    night.dsh.kill();
    let Outcome { code, stderr, .. } = night.operator.run(&["report"]);
    assert!(code == 1 && stderr.contains("sessions.sqlite: it is an SQLite store"), "{stderr}");
}
