//! Each task's own result, and the evidence on which it rests.

use super::*;

fn queue(night: &Night, script: &str, steps: impl IntoIterator<Item = Step>) {
    night.dsh.model.script(script, steps);
    night.dsh.prompt(&night.session, &format!("[[{script}]] go"));
}

fn kinds(night: &Night) -> Vec<String> {
    let tasks = reported(night, &night.session)["tasks"].take();
    tasks.as_array().into_iter().flatten().map(|task| task["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_queued_task_that_gave_up_is_hidden_by_no_later_one_and_can_be_resumed() {
    let night = plugged(Night::with([wait_for_go(), say("The first is done.")]), "");
    night.start();
    night.wait_steps(1);
    queue(&night, "second", [todos(1), say("I give up.")]);
    queue(&night, "third", [say("The third is done.")]);
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    until("three results", || kinds(&night) == ["done", "unfinished", "done"]);
    let report = night.operator.run(&["report"]).stdout;
    assert!(
        report.starts_with("1 run: 1 needs a person") && report.contains("(2) [[second]] go – unfinished"),
        "{report}"
    );
    let wakeup = until("its wake-up", || night.woken().into_iter().find(|it| it["result"]["kind"] == "unfinished"));
    assert_eq!(wakeup["result"]["task"], "[[second]] go");

    night.dsh.model.script("second", [todos(5), say("Now it is whole.")]);
    let screen = night.attach(&[]);
    read_card(&screen, "The earlier task");
    screen.press("r");
    until("all to be done", || kinds(&night) == ["done"; 3]);
}

#[test]
fn a_resume_leaves_a_queued_task_its_own_turn() {
    let steps = [wait_for_go(), refuse(503, "Service Unavailable"), say("The first is done.")];
    let night = plugged(Night::on(without_retries(), steps), "resumeDelayMs = 1000");
    night.start();
    night.wait_steps(1);
    queue(&night, "second", [say("The second is done.")]);
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!(night.endings(3), ["error", "completed", "completed"]);
    assert_eq!(night.dsh.model.request_count("main"), 3);
    until("both results", || kinds(&night) == ["done"; 2]);
}

#[test]
fn a_failed_check_an_unapproved_plan_and_a_call_as_text_show_in_the_wake_up() {
    let night = plugged(Night::with([]), "approvalTimeoutMs = 1000\ntimeoutMs = 1000");
    std::fs::write(night.dsh.cwd().join("run-tests.sh"), "echo 38 passed, 2 failed; exit 1").unwrap();
    let leak = say("<tool_call>\n{\"name\": \"bash\", \"arguments\": {}}\n</tool_call>");
    let scripts = [
        ("claims", vec![bash("sh run-tests.sh | tail -1"), say("All pass.")], "done", "2 failed); All pass"),
        ("asks", vec![escalated_bash("make", "To build"), say("I gave up.")], "unfinished", "nobody approved a call"),
        ("leaks", vec![leak.clone(), leak.clone()], "unfinished", "written as text"),
        ("mends", vec![leak, tally(), say("Migrated.")], "done", "Migrated"),
    ];
    let runs = scripts.map(|(name, steps, kind, words)| (night.start_other(name, steps), kind, words));
    for (session, kind, words) in runs {
        let is_last = |wakeup: &Value| {
            wakeup["session"] == *session && wakeup["result"].is_object() && wakeup["resuming"] == false
        };
        let wakeup = until(words, || night.woken().into_iter().find(is_last));
        assert!(wakeup["result"]["kind"] == kind && wakeup["text"].as_str().unwrap().contains(words), "{wakeup}");
        assert_eq!(reported(&night, &session)["result"], wakeup["result"]);
    }
    assert_eq!((night.dsh.model.request_count("leaks"), night.ran()), (2, 1));
}

#[test]
fn the_report_names_what_is_held_waits_or_hangs_however_long_ago_it_began() {
    let night = Night::plugged("stallMs = 2000", runaway());
    night.start();
    night.start_other("asks", [question()]);
    night.start_other("hangs", [bash(wait_for_file("never"))]);
    night.start_other("ends", [say("Done.")]);
    night.wait_held(1);
    let report = until("only the three", || {
        Some(night.operator.run(&["report", "--since", "3s"]).stdout)
            .filter(|report| report.starts_with("3 runs since") && report.contains("\nCost $0.00"))
    });
    for words in ["3 need a person", "held: Cost fuse", "waiting: ", "stalled, by its log"] {
        assert!(report.contains(words), "{words} in {report}");
    }
}

#[test]
fn steering_a_held_run_keeps_its_goal_going() {
    for has_plugin in [false, true] {
        let goal = [call("create_goal", json!({"objective": "[[main]] Move every part"})), say("Set")];
        let night = Night::with(goal.into_iter().chain(runaway()));
        let night = if has_plugin { night.with_plugin("") } else { night };
        let _guard = (!has_plugin).then(|| night.guard(&[]));
        night.start();
        night.wait_held(1);
        linger();
        night.dsh.model.script(
            "main",
            (0..50).flat_map(|round| [bash(format!("echo {round} >> tally; sleep 0.2")), say("Moved")]),
        );
        let before = night.ran();
        assert_eq!(night.ask(&["steer", "Read smaller parts"]).code, 0);
        until("three more rounds", || night.ran() >= before + 4);
    }
}
