//! One result for a run, in every output.

use super::*;

#[test]
fn status_list_wakeups_the_report_and_the_console_agree_on_each_ending() {
    let mut night = Night::on(Harness::start(), [bash(wait_for_file("never"))]).notifying("");
    let _guard = night.guard(&[]);
    let server = json!({"command": wait_for_file("never"), "description": "Serve", "run_in_background": true});
    let capped = call("create_goal", json!({"objective": "Move it", "max_goal_rounds": 2}));
    let runs = [
        (night.start_other("done", [call("bash", server), say("All is well.")]), "done", "still running"),
        (night.start_other("part", [todos(1), say("I give up.")]), "unfinished", "1 of 5 todos done"),
        (night.start_other("broke", [refuse(402, "Insufficient Balance")]), "failed", "Insufficient Balance"),
        (night.start_other("capped", [capped]), "blocked", "all 2 rounds"),
        (night.session.clone(), "crashed", "harness died"),
    ];
    night.start();
    night.wait_steps(1);
    assert_eq!(
        [&night.row(&night.session), &reported(&night, &night.session)].map(|run| run["result"].is_null()),
        [true; 2]
    );
    for (session, kind, reason) in &runs {
        if *kind == "crashed" {
            night.dsh.restart();
        }
        let is_it = |wakeup: &Value| wakeup["session"] == **session && wakeup["result"]["kind"] == *kind;
        let wakeup = until(kind, || night.woken().into_iter().find(is_it));
        for result in [&wakeup["result"], &night.row(session)["result"], &reported(&night, session)["result"]] {
            assert!(result["kind"] == *kind && result["reason"].as_str().unwrap().contains(reason), "{result}");
        }
    }
    let part = night.row(&runs[1].0);
    assert_eq!((&part["state"], &part["result"]["last_message"]), (&json!("idle"), &json!("I give up.")));
    assert!(night.ask(&["status"]).stdout.starts_with("dsh: idle · 1 crashed · 1 failed · 1 blocked · 1 unfinished"));
    let list = night.ask(&["list"]).stdout;
    let states: Vec<_> = list.lines().filter_map(|line| line.split([' ', ',']).next()).collect();
    assert_eq!(states, ["STATE", "crashed", "failed", "blocked", "unfinished", "done"]);
    assert!(night.operator.run(&["report"]).stdout.starts_with("5 runs: 4 need a person\n  - "));

    night.dsh.model.script("part", [todos(5), say("Now it is whole.")]);
    let screen = night.operator.console_sized(&["--url", &night.dsh.url()], 80, 24);
    screen.wait_for_all(&[">crashed", "QUOTA", "1 of 5 todos done", "not checked: All is"]);
    screen.press("/unfin\r");
    read_card(&screen, "[ ] Part 4");
    screen.press("r");
    screen.escape();
    screen.wait_for("Now it is whole.");

    assert_eq!(night.ask(&["release"]).code, 1);
    assert_eq!(night.ask(&["release", "-s", &runs[0].0]).code, 1);
    assert_eq!(night.ask(&["release", "-s", &runs[3].0]).code, 0);
    until("two more rounds", || night.row(&runs[3].0)["result"]["reason"] == "its goal used all 4 rounds");
}

#[test]
fn list_prints_what_waits_the_consoles_list_answers_it_and_deny_takes_a_reason() {
    let night = Night::with([question(), escalated_bash("rm -rf build", "To start clean"), say("Over")]);
    night.start();
    until("the options", || night.ask(&["list"]).stdout.contains("2 Banker's – to even"));
    let screen = night.operator.console_sized(&["--url", &night.dsh.url()], 80, 24);
    read_card(&screen, "┌ Question");
    screen.press("a2\r");
    until("the command", || night.ask(&["list"]).stdout.contains("$ rm -rf build"));
    assert_eq!(night.ask(&["deny", "It", "holds the only copy"]).code, 0);
    night.endings(1);
    assert!(night.model_read().contains("It holds the only copy") && night.dsh.model.request_count("main") == 3);
}

#[test]
fn a_headless_run_shows_while_it_runs_and_its_stop_is_explained_and_wakes_the_operator() {
    let night = Night::on(Harness::start(), [wait_for_go()].into_iter().chain(runaway()));
    let table = night.notify_table();
    let night = night.with_plugin(&table);
    let screen = night.operator.console(&["--url", &night.dsh.url()]);
    let run = night.dsh.start_headless("[[main]] go");
    screen.wait_for_all(&["running", "headless"]);
    assert!(night.ask(&["status"]).stdout.starts_with("dsh: 1 running"));
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    let said = String::from_utf8(run.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("dsh-watch: Cost fuse stopped the run"), "{said}");
    assert_eq!(until("a wake-up", || night.woken().pop())["kind"], "gate");
    screen.wait_for_all(&["stopped", "Cost fuse: "]);
}

#[test]
fn compactions_that_keep_failing_are_shown_and_reported_and_wake_the_operator() {
    let pages = (0..3).map(|page| {
        bash(format!("echo {page}")).saying(String::from_iter((0..9_000).map(|n| format!("{} ", n * 7 + page))))
    });
    let night = Night::on(Harness::start(), pages.chain([say("Read")])).notifying("");
    let _guard = night.guard(&[]);
    night.start();
    night.endings(1);
    night.dsh.model.refuse_all();
    (0..3).for_each(|_| drop(night.dsh.command(&night.session, "/compact")));
    until("a wake-up", || {
        night.woken().iter().any(|wakeup| wakeup["text"].to_string().contains("3 compactions failed"))
    });
    night.attach(&[]).wait_for_all(&["3 compactions failed", "compaction failed: "]);
    assert_eq!(reported(&night, &night.session)["failed_compactions"], 3);
}
