//! A daemon that dies, hangs or can't start.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;
use crate::night::*;

fn kill_daemons_until(night: &Night, mut is_over: impl FnMut() -> bool) {
    let mut kills = 0;
    until("the end of the killing", || {
        // It may have died already.
        kills += usize::from(rustix::process::kill_process(night.daemon_pid(), Signal::KILL).is_ok());
        std::thread::sleep(std::time::Duration::from_millis(400));
        kills >= 3 && is_over()
    });
}

#[test]
fn killing_the_daemon_lets_no_runaway_through_and_undoes_no_release() {
    let night = Night::plugged("", runaway());
    night.start();
    kill_daemons_until(&night, || !night.journal("held").is_empty());
    let browser = night.dsh.client();
    night.daemon_pid();
    linger();
    assert_eq!(night.billed(), 720_000);

    let card = browser.frames().into_iter().rfind(|frame| frame["type"] == "waterfall").unwrap();
    choose(&browser, &card, "Release");
    until("the release", || !night.journal("lifted").is_empty());
    kill_daemons_until(&night, || night.journal("held").len() == 2);
    linger();
    assert_eq!((night.billed(), night.events("turn/end").len(), night.journal("held").len()), (1_080_000, 0, 2));
}

pub fn a_new_daemon_counts_finished_children_and_their_loops() {
    let wait = wait_for_go();
    let night = Night::plugged("", [subagent("kid"), wait].into_iter().chain(quick_runaway(3)));
    night.dsh.model.script("kid", [bash("true").usage(90_000, 0), say("Done").usage(90_000, 0)]);
    night.start();
    until("the child to end", || night.dsh.model.billed("kid").uncached == 180_000);
    linger();
    night.signal_daemon(Signal::KILL);
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    night.wait_held(1);
    assert_eq!(night.journal("held")[0]["finding"]["spent"], 900_000);
}

#[test]
fn a_daemon_that_hangs_is_replaced_and_a_harmless_run_ends() {
    let night = Night::plugged("", healthy(12));
    let hung = night.daemon_pid();
    night.signal_daemon(Signal::STOP);
    night.start();
    assert_eq!(night.endings(1), ["completed"]);
    assert!(night.events("tool/result").iter().all(|result| result["data"]["message"]["isError"] == false));
    assert_ne!(night.daemon_pid(), hung);
}

/// The plugin from its folder, with a daemon that starts only while the file `broken` doesn't exist.
fn with_breakable_daemon(guards: &str, steps: Vec<Step>) -> Night {
    let night = Night::with(steps);
    night.operator.write_config(&format!("[guards]\n{guards}\n"));
    load_breakable_daemon(night)
}

fn load_breakable_daemon(night: Night) -> Night {
    let (home, command) = (night.operator.home(), night.operator.home().join("launcher"));
    let script = format!(
        "#!/bin/sh\n[ -e {}/broken ] && exit 9\nexec {} \"$@\"\n",
        home.display(),
        env!("CARGO_BIN_EXE_dsh-watch")
    );
    std::fs::write(&command, script).unwrap();
    std::fs::set_permissions(&command, std::fs::Permissions::from_mode(0o700)).unwrap();
    let env = json!({"XDG_CONFIG_HOME": home.join("config"), "XDG_STATE_HOME": home.join("state")});
    let row = json!({"id": "dsh-watch", "name": concat!(env!("CARGO_MANIFEST_DIR"), "/plugin/index.js"), "config": {"command": command, "env": env}});
    std::fs::write(night.dsh.home().join("cordis.patch.yml"), json!([{"insert": [row]}]).to_string()).unwrap();
    night
}

fn break_daemon(night: &Night) {
    night.daemon_pid();
    std::fs::write(night.operator.home().join("broken"), "").unwrap();
    night.signal_daemon(Signal::KILL);
}

#[test]
fn without_its_daemon_an_armed_fuse_waits_with_a_visible_reason() {
    let night = with_breakable_daemon("", vec![count()]);
    break_daemon(&night);
    // A console of the same operator would start the daemon that the plugin can't.
    let screen = Operator::new().console(&["--url", &night.dsh.url(), "--session", &night.session]);
    wait_loaded(&screen);
    night.start();
    screen.wait_for_all(&["The cost fuse is armed and can't be asked", "DAEMON AWAY", "no time limit"]);
    assert!(night.dsh.model.requests("main").is_empty());

    std::fs::remove_file(night.operator.home().join("broken")).unwrap();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 1));
    screen.wait_gone("can't be asked");
}

#[test]
fn without_its_daemon_the_loop_breaker_allows_and_the_plan_gate_still_asks() {
    let steps = [call("glob", json!({"pattern": "*"}))].into_iter().chain(vec![count(); 5]).collect();
    let night = with_breakable_daemon("costEnabled = false\nplanEnabled = true", steps);
    break_daemon(&night);
    let browser = night.dsh.client();
    night.start();
    let card = browser.wait_request();
    assert_eq!((card["event"].as_str(), night.ran()), (Some("approval/request"), 0));
    assert_eq!(card["request"]["toolName"], "bash");
    decide(&browser, &card, json!("allowed-once"));
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 5));
}

#[test]
fn a_daemon_that_never_ran_blocks_nothing_and_the_console_enforces() {
    let night = Night::with(vec![tally(); 20]);
    std::fs::write(night.operator.home().join("broken"), "").unwrap();
    let night = load_breakable_daemon(night);
    until("the failure", || night.plugin_status().contains("guards nothing"));
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["Loop breaker: run stopped", "ARMED (wire)", "The plugin has no daemon"]);
}

#[test]
fn a_daemon_tells_a_plugin_of_another_protocol_what_to_run() {
    let operator = Operator::new();
    let place: Value = serde_json::from_str(&operator.run(&["daemon", "start"]).stdout).unwrap();
    let opening = json!({"open": "plugin", "protocol": 99, "pid": 1, "started": 0, "files": place["files"]});
    let answer = operator.daemon().open(&opening).receive().unwrap();
    assert!(answer["type"] == "incompatible" && answer.to_string().contains("dsh-watch plugin install"), "{answer}");
}

#[test]
fn a_plugin_that_can_not_start_a_daemon_takes_the_one_that_a_console_starts() {
    let night = with_breakable_daemon("", vec![count(); 5]);
    break_daemon(&night);
    until("the reason", || night.plugin_status().contains("exit 9"));
    night.attach(&[]).wait_for("ARMED (plugin)");
    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 3));
}
