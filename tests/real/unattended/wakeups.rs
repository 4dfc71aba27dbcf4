//! The bell, the title, OSC 9 and the notify command.

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

fn record_to(night: &Night, more: &str) -> impl Fn() -> Vec<Value> + use<> {
    let file = night.operator.home().join("woken; $(x).jsonl");
    night.operator.write_config(&format!("[notify]\ncommand = {}\n{more}", json!(["tee", "-a", file])));
    move || {
        std::fs::read_to_string(&file)
            .unwrap_or_default()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

#[test]
fn the_command_hears_of_a_question_its_last_chance_a_gate_an_end_and_a_lost_link() {
    let mut night = Night::with([question()].into_iter().chain(vec![tally(); 4]));
    let woken = record_to(&night, "[guards]\ntimeoutMs = 4000\n");
    let guards = [night.guard(&[]), night.guard(&[])];
    night.start();
    night.endings(1);
    until("the gate", || woken().len() == 4);
    night.dsh.prompt(&night.session, "continue");
    until("the end", || woken().len() == 5);
    night.dsh.kill();
    until("the link", || woken().len() > 5);
    let has_told_of_link = |guard: &Guard| guard.lines("wake-up").iter().any(|line| line["kind"] == "link");
    until("both guards to tell of the link", || guards.iter().all(has_told_of_link));
    linger();

    let kinds: Vec<_> =
        woken().iter().map(|event| format!("{} {}", event["kind"].as_str().unwrap(), event["reminder"])).collect();
    assert_eq!(kinds, ["waiting false", "waiting true", "timeout false", "gate false", "ended false", "link false"]);
    let first = &woken()[0];
    assert!(
        first["session"] == night.session && first["text"].as_str().unwrap().contains("Which rounding rule?"),
        "{first}"
    );
}

#[test]
fn a_slow_or_failing_command_delays_no_gate() {
    let night = Night::with(runaway());
    night
        .operator
        .write_config("[notify]\nkinds = [\"warning\", \"gate\"]\ncommand = [\"sh\", \"-c\", \"sleep 4; exit 3\"]\n");
    let guard = night.guard(&[]);
    night.start();
    assert_eq!((night.endings(1), night.billed()), (vec!["aborted".to_owned()], 720_000));
    assert!(guard.wait_for("problem", 1)["text"].as_str().unwrap().contains("exit status: 3"));
}

#[test]
fn the_terminal_rings_and_inside_tmux_the_notification_is_passed_through() {
    let mut night =
        Night::with([call("ask_user_question", json!({"questions": [{"id": "q", "question": "Wake\x07\x1b\\ up?"}]}))]);
    night.operator = Operator::new().env("TMUX", "set");
    let screen = night.attach(&[]);
    night.start();
    let raw = || String::from_utf8_lossy(&screen.raw()).into_owned();
    until("the notification", || {
        raw().contains("\x07\x1bPtmux;\x1b\x1b]9;dsh-watch: ") && raw().contains("Wake^G^[\\ up?\x07\x1b\\")
    });
    until("the title", || raw().contains("\x1b]2;WAITING: Scripted run - dsh-watch\x07"));
}

#[test]
fn more_of_the_same_trouble_does_not_ring_after_the_run_is_done() {
    let night = Night::plugged("", vec![tally(); 5].into_iter().chain([say("Done")]));
    let woken = record_to(&night, "minIntervalMs = 12000\n");
    until("the daemon to send", || night.ask(&["doctor"]).stdout.contains("can be reached by the daemon"));
    night.start();
    until("the end", || woken().iter().any(|wakeup| wakeup["kind"] == "ended"));
    assert_eq!(night.journal("denied").len(), 2);

    std::thread::sleep(std::time::Duration::from_secs(13));
    assert_eq!(woken().last().unwrap()["kind"], "ended", "{:?}", woken());
}
