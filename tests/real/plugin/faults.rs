//! A judge that dies, hangs or can't start.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;
use crate::night::*;

fn kill_judges_until(night: &Night, mut is_over: impl FnMut() -> bool) {
    let mut kills = 0;
    until("the end of the killing", || {
        // It may have died already.
        kills += usize::from(rustix::process::kill_process(night.judge_pid(), Signal::KILL).is_ok());
        std::thread::sleep(std::time::Duration::from_millis(400));
        kills >= 3 && is_over()
    });
}

#[test]
fn killing_the_judge_lets_no_runaway_through_and_undoes_no_release() {
    let night = Night::judged("", runaway());
    night.start();
    kill_judges_until(&night, || !night.journal("held").is_empty());
    let browser = night.dsh.client();
    night.judge_pid();
    linger();
    assert_eq!(night.billed(), 720_000);

    let card = browser.frames().into_iter().rfind(|frame| frame["type"] == "waterfall").unwrap();
    choose(&browser, &card, "Release");
    until("the release", || !night.journal("lifted").is_empty());
    kill_judges_until(&night, || night.journal("held").len() == 2);
    linger();
    assert_eq!((night.billed(), night.events("turn/end").len(), night.journal("held").len()), (1_080_000, 0, 2));
}

pub fn a_new_judge_counts_finished_children_and_their_loops() {
    let wait = wait_for_go();
    let night = Night::judged("", [subagent("kid"), wait].into_iter().chain(quick_runaway(3)));
    night.dsh.model.script("kid", [bash("true").usage(90_000, 0), say("Done").usage(90_000, 0)]);
    night.start();
    until("the child to end", || night.dsh.model.billed("kid").uncached == 180_000);
    linger();
    night.signal_judge(Signal::KILL);
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    night.wait_held(1);
    assert_eq!(night.journal("held")[0]["finding"]["spent"], 900_000);
}

#[test]
fn a_judge_that_hangs_is_replaced_and_a_harmless_run_ends() {
    let night = Night::judged("", healthy(12));
    let hung = night.judge_pid();
    night.signal_judge(Signal::STOP);
    night.start();
    assert_eq!(night.endings(1), ["completed"]);
    assert!(night.events("tool/result").iter().all(|result| result["data"]["message"]["isError"] == false));
    assert_ne!(night.judge_pid(), hung);
}

/// The plugin from its folder, with a judge that starts only while the file `broken` doesn't exist.
fn with_breakable_judge(guards: &str, steps: Vec<Step>) -> Night {
    let night = Night::with(steps);
    night.operator.write_config(&format!("[guards]\n{guards}\n"));
    load_breakable_judge(night)
}

fn load_breakable_judge(night: Night) -> Night {
    let (home, command) = (night.operator.home(), night.operator.home().join("judge"));
    let script = format!(
        "#!/bin/sh\n[ -e {}/broken ] && exit 9\nexec {} judge\n",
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

fn break_judge(night: &Night) {
    night.judge_pid();
    std::fs::write(night.operator.home().join("broken"), "").unwrap();
    night.signal_judge(Signal::KILL);
}

#[test]
fn without_its_judge_an_armed_fuse_waits_with_a_visible_reason() {
    let night = with_breakable_judge("", vec![count()]);
    break_judge(&night);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["The cost fuse is armed and can't be asked", "The judge is away", "no time limit"]);
    assert!(night.dsh.model.requests("main").is_empty());

    std::fs::remove_file(night.operator.home().join("broken")).unwrap();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 1));
    screen.wait_gone("can't be asked");
}

#[test]
fn without_its_judge_the_loop_breaker_allows_and_the_plan_gate_still_asks() {
    let night = with_breakable_judge("costEnabled = false\nplanEnabled = true", vec![count(); 5]);
    break_judge(&night);
    let browser = night.dsh.client();
    night.start();
    let card = browser.wait_request();
    assert_eq!((card["event"].as_str(), night.ran()), (Some("approval/request"), 0));
    decide(&browser, &card, json!("allowed-once"));
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 5));
}

#[test]
fn a_judge_that_never_ran_blocks_nothing_and_the_console_enforces() {
    let night = Night::with(vec![tally(); 20]);
    std::fs::write(night.operator.home().join("broken"), "").unwrap();
    let night = load_breakable_judge(night);
    until("the failure", || night.plugin_status().contains("guards nothing"));
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["Loop breaker: run stopped", "ARMED (wire)", "The plugin has no judge"]);
}

#[test]
fn a_judge_tells_a_plugin_of_another_protocol_what_to_run() {
    let outcome = Operator::new().run_with_input(&["judge"], "not json\n{\"type\":\"hello\",\"protocol\":99}\n");
    assert!(
        outcome.stdout.contains("incompatible") && outcome.stdout.contains("dsh-watch plugin install"),
        "{outcome:?}"
    );
}
