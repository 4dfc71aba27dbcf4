//! The drill. No release lacks a hook or a method, so another plugin takes one away here.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

/// The exit code, and each drill that was not skipped with whether it passed.
fn drill(night: &Night, flags: &[&str]) -> (i32, Vec<(String, bool)>, String) {
    let outcome = night.operator.run(&[&["drill", "--json"], flags].concat());
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    let of = |drill: &Value| Some((drill["name"].as_str()?.to_owned(), drill["passed"].as_bool()?));
    (outcome.code, report["drills"].as_array().unwrap().iter().filter_map(of).collect(), outcome.stdout)
}

#[track_caller]
fn assert_fails_only(night: &Night, flags: &[&str], failing: &[&str], words: &str) {
    let (code, drills, text) = drill(night, flags);
    let failed = Vec::from_iter(drills.iter().filter(|(_, passed)| !passed).map(|(name, _)| name.as_str()));
    assert!(code == i32::from(!failing.is_empty()) && failed == failing && text.contains(words), "{code} {text}");
}

fn files_of_drills(night: &Night) -> Vec<PathBuf> {
    let roots = [night.dsh.home().parent().unwrap().to_owned(), night.operator.state_dir()];
    let paths = roots.into_iter().flat_map(walkdir::WalkDir::new).flatten().map(|entry| entry.into_path());
    paths.filter(|path| path.to_string_lossy().contains("dsh-watch-drill")).collect()
}

fn sessions_of_drills(night: &Night) -> Vec<String> {
    let rows = night.dsh.list().into_iter().filter(|row| row["cwd"].as_str().is_some_and(|cwd| cwd.contains("drill")));
    rows.map(|row| row["sessionId"].as_str().unwrap().to_owned()).collect()
}

/// Questions get no answer, so a drill lasts until its time is up.
const SWALLOWED_QUESTIONS: &str = r#"ctx.on("user-questions/request", ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason))), { prepend: true })"#;

pub fn it_passes_and_leaves_no_trace() {
    let night = Night::with([wait_for_go(), say("Undisturbed")]);
    let table = night.notify_table();
    let night =
        night.with_plugin(&format!("planEnabled = true\nplanTools = ['write']\ncostDailyBudget = 0.5\n{table}"));
    night.start();
    night.wait_steps(1);
    linger();
    // A harness of the pool keeps its cache of sessions from the tests before.
    let (calls, before, files) = (night.dsh.model.calls(), night.status(), files_of_drills(&night));

    let outcome = night.operator.run(&["drill"]);

    let job = if night.dsh.release() == Release::V0_2 { "and its job ended" } else { "ended; no job was tried" };
    let lines = [
        "ok    loop      3 of 16 identical calls ran",
        "ok    cost      held at 720K of 5,760K, and went on after a release",
        "ok    question  shown, and answered",
        &format!("ok    stop      a sub-agent {job}"),
        "ok    plan      a change waited for approval",
        "ok    wake-up   ",
    ];
    let is_as_said = outcome.stdout.lines().zip(lines).all(|(line, start)| line.starts_with(start));
    assert!(outcome.code == 0 && is_as_said, "{outcome:?}");
    let version = outcome.stdout.lines().nth(6).unwrap().split(' ').nth(1).unwrap();
    assert!(dsh_watch::supervisor::drill::record::TESTED_VERSIONS.contains(&version), "{outcome:?}");
    assert_eq!(version.replace(['-', '.'], ""), night.dsh.release().version().replace(['-', '.'], ""));
    assert!(night.operator.run(&["doctor"]).stdout.contains(&format!("ok    release  dsh {version}\n")));

    linger();
    let woken = night.woken();
    assert!(woken.len() == 1 && woken[0]["text"].as_str().unwrap().starts_with("This is a drill"), "{woken:?}");
    assert_eq!((night.dsh.model.calls(), night.status()), (calls, before));
    let has_left_nothing = || files_of_drills(&night).iter().all(|file| files.contains(file));
    until("its files and sessions to go", || has_left_nothing() && sessions_of_drills(&night).is_empty());
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!(night.endings(1), ["completed"]);
}

#[test]
fn it_needs_the_plugin_works_over_ssh_and_fails_on_settings_that_only_warn() {
    let night = Night::with([]);
    let refused = night.ask(&["drill"]);
    assert!(refused.code == 1 && refused.stderr.contains("plugin install"), "{refused:?}");

    let night = night.with_plugin("");
    let sshd = Sshd::start(night.dsh.home());
    let far = Sshd::laptop(&[sshd.alias("box", sshd.port, "")]).run(&["drill", "--ssh", "box"]);
    assert!(far.code == 0 && far.stdout.contains("skip  plan      the plan gate is off"), "{far:?}");

    assert_fails_only(&night, &["--set", "preset=wild"], &["loop", "cost"], "the settings only warn");
    assert_fails_only(
        &night,
        &["--set", "loopBlockAt=50", "--set", "stuckEnabled=false"],
        &["loop"],
        "allow that much",
    );
    assert_fails_only(&night, &["--set", "loopExclude=bash"], &["loop"], "loopExclude");
    assert_fails_only(&night, &["--set", "loopEnabled=false"], &[], "the hold came from another gate: Stuck");
    assert_eq!(night.status()["problems"], json!([]));
    assert!(night.ask(&["doctor"]).stdout.contains("ok    drill    the last one found no fault"));
}

#[test]
fn it_names_a_hook_or_a_method_that_is_gone_and_that_stands_until_it_passes() {
    let night = Night::plugged("", []);
    let other = night.add_plugin(
        r#"ctx.on("tools/pre-execute", async () => ({ kind: "allow" }), { prepend: true });
        ctx.inject(["webServer"], ({ webServer }) => ctx.effect(() => webServer.register(
          { kind: "exact", path: "/api/subagents/interruptByParent", handler: (_, response) => response.writeHead(404).end() })))"#,
    );

    assert_fails_only(&night, &[], &["loop", "stop"], "tools/pre-execute");
    night.operator.daemon().kill();
    night.daemon_pid();
    let line = night.operator.run(&["status"]).stdout;
    assert!(line.contains("DRILL FAILED (Loop breaker, Stopping)"), "{line}");
    assert_eq!(night.row(&night.session)["protection"]["level"], "partial");
    let doctor = night.operator.run(&["doctor"]);
    assert!(doctor.code == 1 && doctor.stdout.contains("no method subagents/interruptByParent"), "{doctor:?}");
    let screen = night.attach(&[]);
    screen.wait_for_all(&["PARTIAL", "Loop breaker failed its drill"]);

    other.remove();
    assert_fails_only(&night, &[], &[], "is guarded");
    screen.wait_for_without("ARMED (plugin)", "failed its drill");
}

#[test]
fn one_that_is_killed_leaves_nothing_and_a_real_run_gains_nothing_by_its_name() {
    let night = Night::plugged("", runaway());
    let other = night.add_plugin(SWALLOWED_QUESTIONS);
    let mut names = Vec::new();
    for kills_daemon in [false, true] {
        let mut command = night.operator.command(&["drill"]).stderr(std::process::Stdio::null()).spawn().unwrap();
        names = until("its sessions", || Some(sessions_of_drills(&night)).filter(|names| names.len() == 5));
        assert_eq!(night.status()["sessions"].as_array().unwrap().len(), 1);
        if kills_daemon {
            night.operator.daemon().kill()
        } else {
            command.kill().unwrap()
        }
        command.wait().unwrap();
        until("all of it to go", || files_of_drills(&night).is_empty() && sessions_of_drills(&night).is_empty());
        let status = night.status();
        let (sessions, daily) = (status["sessions"].as_array().unwrap(), &status["daily"]);
        assert!(sessions.len() == 1 && status["problems"] == json!([]) && daily["complete"] == true, "{status}");
    }
    other.remove();

    let name = names.iter().find(|name| name.ends_with("-cost")).unwrap();
    night.dsh.rpc("session/create", json!({"request": {"cwd": night.dsh.cwd(), "sessionId": name}}));
    night.dsh.prompt(name, "[[main]] go");
    until("its hold", || night.row(name)["state"] == "held");
    assert_eq!(night.billed(), 720_000);
    // The scripted model reports 10 tokens for the title.
    until("all that it has cost", || night.row(name)["usage"]["uncached"] == 720_010);
}

#[test]
fn what_a_crash_of_the_harness_leaves_is_in_no_list_report_or_budget() {
    let mut night = Night::on(Harness::start(), []).with_plugin("");
    let other = night.add_plugin(SWALLOWED_QUESTIONS);
    let mut command = night.operator.command(&["drill"]).stderr(std::process::Stdio::null()).spawn().unwrap();
    let billed_a_step = |name: &String| name.ends_with("-cost") && !night.dsh.events_of(name, "step/end").is_empty();
    until("a billed step", || sessions_of_drills(&night).iter().any(billed_a_step));
    linger();

    night.dsh.kill();
    assert_eq!(command.wait().unwrap().code(), Some(1));
    drop(other);
    night.dsh.restart();
    night.daemon_pid();

    assert!(!sessions_of_drills(&night).is_empty());
    linger();
    let (status, report) = (night.status(), night.operator.run(&["report", "--json"]).stdout);
    assert!(!status.to_string().contains("drill") && status["daily"]["estimate"] == 0.0, "{status}");
    assert!(!report.contains("drill"), "{report}");
}

#[test]
fn the_daemon_drills_an_untested_version_once_and_wakes_the_operator_only_if_the_harness_is_at_fault() {
    let night = Night::on(Harness::start(), []);
    let notify = night.notify_table();
    let night =
        night.with_plugin(&format!("loopEnabled = false\nstuckEnabled = false\n{notify}\n[plugin]\ndrill = false"));
    let drills = || night.operator.daemon().log().matches("drill begun").count();
    let become_version = |version: &str, more: &str| {
        let identity = r#"(await ctx.get("loader").import("@deepseek-ai/dsh-llm")).APP_IDENTITY"#;
        night.add_plugin(&format!(r#"{identity}.version = "{version}"; {more}"#));
        night.operator.daemon().kill();
        until("its version", || night.operator.run(&["doctor"]).stdout.contains(&format!("dsh {version}")));
    };

    become_version("9.0.0", "");
    linger();
    assert!(drills() == 0 && night.ask(&["doctor"]).stdout.contains("note  drill    none has run"));
    night.operator.write_config(&format!("[guards]\nloopEnabled = false\nstuckEnabled = false\n{notify}"));
    until("its end", || night.operator.daemon().log().contains("drill struck"));
    linger();
    night.operator.daemon().kill();
    night.daemon_pid();
    linger();
    assert_eq!((drills(), night.woken(), night.status()["problems"].take()), (1, vec![], json!([])));

    become_version(
        "9.0.1",
        r#"ctx.on("agent/pre-step", async ({ messages }) => ({ kind: "enter", messages }), { prepend: true })"#,
    );
    let wakeup = until("a wake-up", || night.woken().pop());
    assert!(wakeup["text"].as_str().unwrap().starts_with("The drill failed on dsh 9.0.1: Cost fuse"), "{wakeup}");
    assert!(night.status()["problems"][0].as_str().unwrap().contains("agent/pre-step"));
    assert_eq!((drills(), night.woken().len()), (2, 1));
}
