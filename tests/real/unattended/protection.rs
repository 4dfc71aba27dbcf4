//! Every output names a run's real protection, and a run keeps its gates when a process, a file or a port changes.

use std::net::TcpListener;

use rustix::process::kill_process;
use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

fn protection(night: &Night) -> Value {
    let status = night.ask(&["status", "--json", "--session", &night.session]);
    serde_json::from_str::<Value>(&status.stdout).expect(&status.stderr)["sessions"][0]["protection"].take()
}

#[test]
fn a_frozen_guard_costs_no_gate_and_does_nothing_stale_when_it_wakes() {
    let night = Night::with(runaway());
    let guard = night.guard(&[]);
    kill_process(guard.pid(), Signal::STOP).unwrap();
    night.start();
    assert_eq!((night.endings(1), night.billed()), (vec!["aborted".to_owned()], 720_000));
    night.dsh.model.script("main", [wait_for_go(), say("Done")]);
    night.start();
    night.wait_steps(3);
    kill_process(guard.pid(), Signal::CONT).unwrap();
    guard.wait_for("held", 1);
    linger();
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!((night.endings(2)[1].as_str(), night.journal("held").len()), ("completed", 1));
}

#[test]
fn a_guard_that_only_warns_and_a_disarmed_run_are_named_so_everywhere() {
    let night = Night::with([wait_for_go()]);
    let mut guard = night.guard(&["--set", "preset=wild"]);
    night.start();
    let screen = night.attach(&[]);
    screen.wait_for_without("WARN ONLY", "ARMED");
    night.operator.console(&["--url", &night.dsh.url()]).wait_for_without("WARN ONLY", "ARMED");
    let told = guard.wait_for("watching", 1)["protection"].take();
    assert_eq!((&told["level"], &told["by"]), (&json!("warn-only"), &json!("guard")));
    assert_eq!(protection(&night), told);
    for command in ["status", "doctor"] {
        assert!(night.ask(&[command]).stdout.contains("WARN ONLY"), "{command}");
    }

    assert_eq!(guard.terminate(), Some(0));
    screen.wait_for("ARMED (wire)");
    assert_eq!((&protection(&night)["level"], &protection(&night)["by"]), (&json!("enforced"), &json!("console")));
    night.operator.write_config("[guards]\ncostHardStop = false\n");
    screen.wait_for("no cost stop");
    until("status to say so", || night.ask(&["status"]).stdout.contains("1 NO COST STOP"));
    screen.press("!");
    screen.wait_for("DISARMED");
    let (line, id) = (night.ask(&["status"]).stdout, night.session.trim_start_matches("session-"));
    assert!(line.contains(&format!("1 DISARMED ({})", &id[..8])), "{line}");
    assert_eq!(protection(&night)["level"], "off");
}

#[test]
fn a_daemon_that_can_not_be_reached_is_not_called_armed() {
    let night = Night::plugged("", [wait_for_go()]);
    let proxy = Proxy::start(night.dsh.port());
    proxy.rewrite("GET /dsh-watch/judge HTTP/1.1\r\nconnection", "GET /dsh-watch/jxxxx HTTP/1.1\r\nconnection");
    night.start();
    let (laptop, url) = (Operator::new(), proxy.url_for(&night.dsh.url()));
    let screen = laptop.console(&["--url", &url, "--session", &night.session]);
    screen.wait_for_all(&["PLUGIN UNSEEN", "[ ! -e go "]);
    let doctor = laptop.run(&["doctor", "--url", &url]);
    assert!(doctor.code == 1 && doctor.stdout.contains("FAIL  gates"), "{doctor:?}");
    assert!(!screen.text().contains("ARMED"));
}

#[test]
fn status_answers_although_the_harness_never_does() {
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", deaf.local_addr().unwrap());
    let status = Operator::new().run(&["status", "--url", &url]);
    assert_eq!((status.code, status.stdout.as_str()), (1, "dsh: disconnected\n"));
    assert!(status.stderr.contains("no answer came in time"), "{status:?}");
    assert!(Operator::new().run(&["doctor", "--url", &url]).stdout.contains("suspended or frozen"));
}

#[test]
fn a_typo_drops_no_gate_when_the_daemon_restarts_and_the_commands_still_work() {
    let night = Night::plugged("unattendedMaxSteps = 1", runaway());
    night.operator.write_config("[guards]\nunattendedMaxSteps = 1\nloopBlokAt = 3\n");
    let first = night.daemon_pid();
    night.signal_daemon(Signal::KILL);
    until("a new daemon", || night.daemon_pid() != first);
    night.start();
    night.wait_held(1);
    assert_eq!(night.billed(), 360_000);

    let status = night.ask(&["status"]);
    assert!(status.stdout.starts_with("dsh: 1 held") && status.stderr.contains("loopBlokAt"), "{status:?}");
    assert_eq!([night.ask(&["release"]).code, night.ask(&["stop"]).code], [0, 0]);
    assert_eq!(night.endings(1), ["aborted"]);
}

#[test]
fn a_guard_waits_for_its_harness_and_follows_it_to_a_new_port() {
    let mut night = Night::on(Harness::start(), runaway()).with_plugin("");
    night.dsh.kill();
    let guard = Guard::start(&night.operator, &["--wait"]);
    guard.wait_for("waiting", 1);
    night.dsh.restart();
    guard.wait_for("connected", 1);

    night.dsh.restart_on_another_port();
    let address = guard.wait_for("connected", 2)["harness"].take();
    assert!(address.as_str().unwrap().contains(&format!(":{}", night.dsh.port())), "{address}");
    night.start();
    assert_eq!(guard.wait_for("held", 1)["session"], night.session);
}

#[test]
fn the_log_counts_what_does_not_parse_and_holds_no_secret() {
    let mut night = Night::with(runaway());
    let log = night.operator.home().join("diagnosis.log");
    night.operator = night.operator.env("DSH_WATCH_LOG", &log);
    let proxy = Proxy::start(night.dsh.port());
    proxy.rewrite(r#""type":"step/end","seq":"#, r#""type":"step/end","seq" "#);
    let guard = Guard::start(&night.operator, &["--url", &proxy.url_for(&night.dsh.url())]);
    guard.wait_for("watching", 1);
    night.start();
    assert!(guard.wait_for("problem", 1)["text"].as_str().unwrap().contains("could not be parsed"));

    let text = std::fs::read_to_string(log).unwrap();
    assert!(text.contains("not parsed") && text.contains("reading the journal"), "{text}");
    let logins = std::fs::read_to_string(night.operator.state_dir().join("logins.json")).unwrap();
    let cookie = serde_json::from_str::<Value>(&logins).unwrap()["logins"][0]["cookie"].take();
    let secrets = [night.dsh.url(), cookie.as_str().unwrap().to_owned()];
    for secret in secrets.iter().map(|secret| secret.rsplit('=').next().unwrap()) {
        assert!(secret.len() > 16 && !text.contains(secret), "{secret} in {text}");
    }
}
