//! `dsh-watch run`, the queue and the check, on the real harness.

pub mod check;
mod mistakes;
mod queue;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

fn plugged(guards: &str, steps: impl IntoIterator<Item = Step>) -> Night {
    let night = Night::with(steps);
    let table = night.notify_table();
    night.with_plugin(&format!("{guards}\n{table}"))
}

/// A new folder in the harness's own.
fn folder(night: &Night, name: &str) -> PathBuf {
    let path = night.dsh.cwd().join(name);
    std::fs::create_dir_all(&path).unwrap();
    path
}

/// `dsh-watch run` of the script with this name, in the folder with that one.
fn run_in(night: &Night, place: &str, script: &str, flags: &[&str]) -> Outcome {
    let cwd = folder(night, place);
    night.ask(&[&["run", &format!("[[{script}]] go"), "--cwd", cwd.to_str().unwrap()], flags].concat())
}

/// The same, and the id that it prints.
#[track_caller]
fn queue(night: &Night, place: &str, script: &str, flags: &[&str]) -> String {
    let outcome = run_in(night, place, script, flags);
    assert!(outcome.code == 0 && outcome.stdout.starts_with("session-"), "{outcome:?}");
    outcome.stdout.trim_end().into()
}

/// The exit code of `run --wait` of the script `main`, and the JSON that it prints.
#[track_caller]
fn wait_for_end(night: &Night, flags: &[&str]) -> (i32, Value) {
    let outcome = run_in(night, "", "main", &[&["--wait", "--json"], flags].concat());
    (outcome.code, serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}")))
}

#[track_caller]
fn result_of(night: &Night, id: &str) -> Value {
    until("its result", || Some(night.row(id)["result"].take()).filter(Value::is_object))
}

#[track_caller]
fn wait_queued(night: &Night, id: &str, words: &str) {
    let has_reason = |row: &Value| row["state"] == "queued" && row["reason"].as_str().unwrap().contains(words);
    until(words, || has_reason(&night.row(id)));
}

/// A command that writes down how the harness would confine it.
fn note_sandbox(name: &str) -> String {
    format!(r#"echo "$SANDBOX_OPTIONS" > {name}.sandbox"#)
}

fn sandbox_of(night: &Night, name: &str) -> String {
    std::fs::read_to_string(night.dsh.cwd().join(format!("{name}.sandbox"))).unwrap()
}

#[track_caller]
fn may_write(night: &Night, name: &str) -> bool {
    let options = sandbox_of(night, name);
    assert!(options.contains("--ro-bind / /"), "{options}");
    options.contains(&format!("--bind {0} {0}", night.dsh.cwd().display()))
}

fn woken_for(night: &Night, kind: &str) -> Vec<Value> {
    night.woken().into_iter().filter(|wakeup| wakeup["kind"] == kind).collect()
}

pub fn without_the_plugin_a_task_gets_its_settings_and_the_default_model_stays() {
    let night = Night::on(Harness::start(), [bash(note_sandbox("task")), say("Done")]);
    let flags = ["--model", "DeepSeek-V4-Pro", "--permission", "read-only", "--title", " Tidy  up "];
    let (code, ended) = wait_for_end(&night, &flags);
    assert_eq!(
        (code, &ended["result"]["kind"], &ended["result"]["check"]),
        (0, &json!("done"), &Value::Null),
        "{ended}"
    );
    assert_eq!(night.row(ended["session"].as_str().unwrap())["title"], "Tidy up");
    assert!(night.dsh.model.requests("main").iter().all(|request| request["model"] == "deepseek-v4-pro"));
    assert!(!may_write(&night, "task"));

    let other = night.start_other("other", [bash(note_sandbox("other")), say("Done")]);
    night.dsh.wait_turn_ends(&other, 1);
    assert_ne!(night.dsh.model.requests("other")[0]["model"], "deepseek-v4-pro");
    assert!(may_write(&night, "other"));
    assert!(night.ask(&["list"]).stdout.contains("done, not checked"));
}

#[test]
fn a_tasks_file_runs_over_ssh_through_a_kill_of_the_daemon_and_a_restart_of_the_harness() {
    let mut night = Night::on(Harness::start(), []);
    let table = night.notify_table();
    night = night.with_plugin(&table);
    let note = |name: &str| bash(format!("echo {name} >> order"));
    night.dsh.model.script("one", [note("one"), wait_for_go(), say("Done")]);
    night.dsh.model.script("two", [note("two"), bash(wait_for_file("never"))]);
    night.dsh.model.script("three", [note("three"), say("Done"), bash("touch fixed"), say("Mended")]);
    night.dsh.model.script("four", [note("four"), say("Done"), say("Really"), say("Honestly")]);
    night.dsh.model.script("five", [note("five"), say("Done")]);
    let server = Sshd::start(night.dsh.home());
    let laptop = Sshd::laptop(&[server.alias("gpu", server.port, "")]);
    std::fs::write(laptop.home().join("three.md"), "\u{feff}[[three]]\r\ngo\r\n").unwrap();
    let tasks = r#"
        [[task]]
        name = "one"
        prompt = "[[one]] go"
        [[task]]
        name = "two"
        prompt = "[[two]] go"
        after = "one"
        [[task]]
        name = "three"
        file = "three.md"
        check = "test -e fixed || { echo nothing is fixed; false; }"
        [[task]]
        name = "four"
        prompt = "[[four]] go"
        check = "false"
        budget = 2
        [[task]]
        name = "five"
        prompt = "[[five]] go"
        after = "Four"
    "#;
    let file = laptop.home().join("night.toml");
    std::fs::write(&file, tasks.replace('\n', "\r\n")).unwrap();
    let cwd = night.dsh.cwd().to_owned();
    let queued =
        laptop.run(&["--ssh", "gpu", "run", "--tasks", file.to_str().unwrap(), "--cwd", cwd.to_str().unwrap()]);
    let ids = Vec::from_iter(queued.stdout.lines().map(|line| line.split(' ').next().unwrap().to_owned()));
    assert_eq!((queued.code, ids.len()), (0, 5), "{queued:?}");
    let order = || std::fs::read_to_string(cwd.join("order")).unwrap_or_default();

    until("the first task", || order() == "one\n");
    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    std::fs::write(cwd.join("go"), "").unwrap();
    until("the second task", || night.dsh.model.request_count("two") == 2);
    night.dsh.restart_on_another_port();
    until("the third task", || order().contains("three"));
    let summary = until("the night's wake-up", || woken_for(&night, "queue").pop());

    assert_eq!(order(), "one\ntwo\nthree\nfour\n");
    let counts = ["one", "two", "three", "four", "five"].map(|script| night.dsh.model.request_count(script));
    assert_eq!(counts, [3, 2, 4, 4, 0]);
    assert!(night.dsh.model.requests("three")[2].to_string().contains("nothing is fixed"));
    let kinds = Vec::from_iter(ids[..4].iter().map(|id| result_of(&night, id)["kind"].take()));
    assert_eq!(kinds, ["done", "crashed", "done", "unfinished"]);
    wait_queued(&night, &ids[4], "which is not done but unfinished");
    let words = "5 tasks: 1 crashed · 1 unfinished · 1 done ✓ · 1 done, not checked · 1 never started.";
    assert!(summary["text"].as_str().unwrap().contains(words), "{summary}");

    let report = laptop.run(&["--ssh", "gpu", "report"]).stdout;
    assert!(report.contains("Never started: five") && report.contains("done ✓  "), "{report}");
    night.signal_daemon(Signal::KILL);
    night.daemon_pid();
    wait_queued(&night, &ids[4], "unfinished");
    linger();
    assert_eq!((woken_for(&night, "queue").len(), night.dsh.model.request_count("five")), (1, 0));

    let [_, last] = ["six", "seven"].map(|name| queue(&night, "", name, &[]));
    assert_eq!(result_of(&night, &last)["kind"], "done");
    let next = until("the next night's wake-up", || woken_for(&night, "queue").get(1).cloned());
    assert!(next["text"].as_str().unwrap().contains("Its 2 tasks: 2 done"), "{next}");
}
