//! The operator's check before a run is done.

use super::*;

fn complete_goal(night: &Night, id: &str) -> Step {
    let goal = until("the goal", || night.dsh.events_of(id, "goal/change").pop());
    call("update_goal", json!({"goal_id": goal["data"]["goal"]["id"], "revision": 1, "action": "complete"}))
}

pub fn a_failed_check_sends_the_agent_back_within_its_sandbox() {
    let night = plugged("", [bash("echo 1 > work"), say("Done"), bash("echo 2 > work"), say("Mended")]);
    let check = r#"seq 5000; echo "has $(cat work)" >&2; grep -q 2 work"#;
    let (code, ended) = wait_for_end(&night, &["--check", check]);
    let found = &ended["result"]["check"];
    assert_eq!(
        (code, &found["passed"], &found["exit"], &found["tries"]),
        (0, &json!(true), &json!(0), &json!(2)),
        "{ended}"
    );
    assert!(found["command"] == check && found["output"].as_str().unwrap().ends_with("5000\nhas 2"), "{found}");
    let told = night.dsh.model.requests("main")[2].to_string();
    assert!(told.contains("5000\\nhas 1") && !told.contains("\\n100\\n"), "{told}");

    let report: Value = serde_json::from_str(&night.operator.run(&["report", "--json"]).stdout).unwrap();
    let run = report["sessions"].as_array().unwrap().iter().find(|run| run["id"] == ended["session"]).unwrap();
    assert_eq!(&run["result"]["check"], found);
    let wakeup = until("its wake-up", || woken_for(&night, "ended").pop());
    assert!(wakeup["text"].as_str().unwrap().starts_with("Done ✓: Mended"), "{wakeup}");

    for (permission, writes) in [("read-only", false), ("workspace-write", true)] {
        night.dsh.model.script("main", [bash(note_sandbox("agent")), say("Done")]);
        assert_eq!(wait_for_end(&night, &["--permission", permission, "--check", &note_sandbox("check")]).0, 0);
        assert_eq!((may_write(&night, "check"), sandbox_of(&night, "check")), (writes, sandbox_of(&night, "agent")));
    }
}

#[test]
fn a_check_that_cannot_start_or_times_out_is_no_failure_of_the_work() {
    let night = plugged("checkTimeoutMs = 1500\nstallMs = 500\nstallInterruptMs = 700", []);
    for (check, problem, exit, words) in [
        ("no-such-program", "not-started", json!(127), "could not start"),
        ("echo begun; sleep 5; touch late", "timed-out", Value::Null, "timed out"),
    ] {
        night.dsh.model.script("main", [say("Done")]);
        let (code, mut ended) = wait_for_end(&night, &["--check", check]);
        let result = ended["result"].take();
        assert_eq!(
            (code, &result["kind"], night.dsh.model.forget_requests("main")),
            (1, &json!("unfinished"), 1),
            "{result}"
        );
        assert_eq!([&result["check"]["problem"], &result["check"]["exit"]], [&json!(problem), &exit]);
        assert!(result["reason"].as_str().unwrap().contains(words), "{result}");
    }
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert!(!night.dsh.cwd().join("late").exists());
}

#[test]
fn a_projects_check_covers_a_browsers_turns_that_change_a_file_once_the_sub_agents_rest() {
    let steps = [bash("python3 -c 1 || true"), say("Only looked"), subagent("kid"), say("Delegated"), say("Done")];
    let night = Night::with(steps);
    let (cwd, table) = (night.dsh.cwd().to_owned(), night.notify_table());
    let night = night.with_plugin(&format!("[projects.{cwd:?}]\ncheckCommand = \"echo x >> checked\"\n{table}"));
    night.dsh.model.script("kid", [bash(format!("{}; rm test_app.py", wait_for_file("go"))), say("Removed")]);
    std::fs::write(cwd.join("test_app.py"), "assert False\n").unwrap();
    night.start();
    night.endings(1);
    assert_eq!(result_of(&night, &night.session)["check"], Value::Null);
    night.start();
    night.endings(2);
    assert!(!cwd.join("checked").exists());
    std::fs::write(cwd.join("go"), "").unwrap();
    night.endings(3);
    let words = "its check passed after it removed the test file test_app.py";
    until("the note", || night.row(&night.session)["result"]["notes"] == json!([words]));
    assert_eq!(std::fs::read_to_string(cwd.join("checked")).unwrap(), "x\n");
    night.attach(&[]).wait_for_all(&["Done ✓", "Its check passed: echo x >> checked"]);
}

#[test]
fn a_question_after_a_failed_check_leaves_the_run_unfinished() {
    let check = r#"checkCommand = 'printf "\033[1;31mno\033[0m file"; test -e fixed'"#;
    let steps = [bash("touch work"), say("Done"), say("I don't know"), bash("touch fixed"), say("Mended"), say("Yes")];
    let night = plugged(&format!("checkMaxTries = 1\n{check}"), steps);
    for (turn, kind, passed) in [
        (1, "unfinished", json!(false)),
        (2, "unfinished", json!(false)),
        (3, "done", json!(true)),
        (4, "done", Value::Null),
    ] {
        night.start();
        night.endings(turn);
        let result = result_of(&night, &night.session);
        assert_eq!((&result["kind"], &result["check"]["passed"]), (&json!(kind), &passed), "{turn}: {result}");
        assert!(passed.is_null() || result["check"]["output"] == "no file", "{result}");
    }
}

#[test]
fn a_goal_is_checked_when_it_is_to_be_completed_and_ends_with_its_tries() {
    let night = plugged("checkMaxTries = 2", [wait_for_go()]);
    let id = queue(&night, "", "main", &["--goal", "--check", "echo x >> checked; test -e fixed"]);
    night.wait_steps(1);
    let complete = complete_goal(&night, &id);
    let steps = [say("Round one"), complete.clone(), complete.clone(), bash("touch fixed"), complete, say("Reached")];
    night.dsh.model.script("main", steps);
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    let tries = || std::fs::read_to_string(night.dsh.cwd().join("checked")).unwrap_or_default().lines().count();
    until("both tries", || tries() == 2);
    let result = result_of(&night, &id);
    assert!(
        result["kind"] == "unfinished" && result["reason"].as_str().unwrap().contains("failed 2 times"),
        "{result}"
    );
    linger();
    assert_eq!((tries(), night.dsh.model.request_count("main")), (2, 4));

    // A resume takes the goal up under a new revision, with fresh tries.
    let goal = night.dsh.events_of(&id, "goal/change").pop().unwrap()["data"]["goal"].take();
    let again =
        json!({"goal_id": goal["id"], "revision": goal["revision"].as_u64().unwrap() + 1, "action": "complete"});
    let pause = std::time::Duration::from_millis(500);
    night.dsh.model.script("main", [bash("touch fixed").delay(pause), call("update_goal", again), say("Reached")]);
    assert_eq!(night.ask(&["release", "-s", &id]).code, 0);
    until("the end", || night.row(&id)["result"]["kind"] == "done");
    assert_eq!((tries(), &night.row(&id)["result"]["check"]["tries"]), (3, &json!(1)));
}

#[test]
fn a_check_outlasts_the_daemon_and_an_upgrade_and_a_stop_ends_it() {
    let night = plugged("", [say("Done"), say("Again")]);
    let check = format!("echo x >> checked; {}; rm go; false", wait_for_file("go"));
    let id = queue(&night, "", "main", &["--check", &check]);
    let tries = || std::fs::read_to_string(night.dsh.cwd().join("checked")).unwrap_or_default().lines().count();
    let is_checking = || night.row(&id)["reason"].as_str().is_some_and(|reason| reason.starts_with("its check runs"));
    until("the check", || tries() == 1 && is_checking());
    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    until("the check under the next daemon", is_checking);
    let newer = night.operator.newer_build("dsh-watch");
    assert!(night.operator.program(&newer, &["plugin", "install"]).output().unwrap().status.success());
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    until("the second try", || tries() == 2);
    assert_eq!(night.ask(&["stop", "-s", &id]).code, 0);
    let result = result_of(&night, &id);
    assert_eq!((&result["kind"], &result["check"]["tries"]), (&json!("stopped"), &json!(1)), "{result}");
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    linger();
    assert!(night.dsh.cwd().join("go").exists());
}
