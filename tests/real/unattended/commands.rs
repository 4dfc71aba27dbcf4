//! `status`, `doctor` and the commands of one action.

use serde_json::{Value, json};

use crate::bad_input::assert_refused;
use crate::night::*;
use crate::support::*;

#[track_caller]
fn done(outcome: Outcome) -> String {
    assert_eq!((outcome.code, outcome.stderr.as_str()), (0, ""), "{outcome:?}");
    outcome.stdout
}

pub fn a_run_is_directed_by_single_commands() {
    let steps = [
        question(),
        escalated_bash("echo ran >> tally", "one"),
        escalated_bash("echo no >> tally", "two"),
        bash("sleep 60"),
        say("Resumed"),
    ];
    let night = Night::with(steps);
    let browser = night.dsh.client();
    assert_eq!(done(night.ask(&["status"])), "dsh: idle · $0.00\n");
    assert_refused(night.ask(&["answer", "1"]), 1, &["no such question is waiting"]);
    assert_refused(night.ask(&["release", "--session", &night.session]), 1, &["nothing to release"]);

    done(night.ask(&["steer", "--session", &night.session, "[[main]]", "go"]));
    browser.wait_request();
    let line = done(night.ask(&["status"]));
    assert!(line.starts_with("dsh: 1 waiting ") && line.contains("1 UNGUARDED"), "{line}");
    assert_eq!(done(night.ask(&["answer", "banker's"])), "Answered [Banker's]: Which rounding rule?\n");
    assert_eq!(night.events("tool/result").len(), 1);
    for (command, decided) in [("approve", 1), ("deny", 2)] {
        browser.wait_request();
        done(night.ask(&[command]));
        assert_eq!(night.events("approval/decided").len(), decided);
    }
    until("the long call", || night.events("tool/call").len() == 4);
    assert!(done(night.ask(&["stop"])).contains("Nothing on this machine guards it"));
    assert_eq!((night.events("turn/end").len(), night.ran()), (1, 1));
    assert!(done(night.ask(&["status"])).starts_with("dsh: 1 held"));
    done(night.ask(&["release"]));
    assert_eq!(night.endings(2), ["aborted", "completed"]);
    assert!(night.model_read().contains(r#"selected\":[\"Banker's\"]"#));
}

#[test]
fn with_the_plugin_they_act_on_the_daemon() {
    let night = Night::plugged("planEnabled = true", runaway().take(2).chain([bash("true"), bash("sleep 60")]));
    let alone = |args: &[&str]| done(Operator::new().env("DSH_HOME", night.dsh.home()).run(args));
    night.start();
    night.dsh.client().wait_request();
    assert!(alone(&["approve"]).contains("bash echo 1"));
    night.wait_held(1);
    assert!(alone(&["status"]).starts_with("dsh: 1 held · $"));
    assert!(alone(&["steer", "--inject", "some context"]).contains("still held"));
    alone(&["release"]);
    until("the long call", || night.events("tool/call").len() == 4);
    assert_eq!(alone(&["stop"]), "Stopped Scripted run\n");
    assert_eq!((night.endings(1), night.journal("held").len()), (vec!["aborted".to_owned()], 2));
    assert!(night.model_read().contains("some context"));
}

#[test]
fn a_steer_says_that_it_ends_the_hold() {
    let night = Night::plugged("", runaway().take(2).chain([say("Stopping")]));
    night.start();
    night.wait_held(1);
    assert_eq!(
        done(night.ask(&["steer", "Wrap up"])),
        "Sent to Scripted run. That ends its hold, and the run goes on\n"
    );
    assert_eq!(night.endings(2), ["aborted", "completed"]);
}

#[test]
fn with_several_waiting_they_are_named_and_their_text_is_inert() {
    let hostile = "Evil \x1b]52;c;aGk=\x07 \u{9b}2J \u{202e}?";
    let two = json!({"questions": [{"id": "a", "question": hostile}, {"id": "b", "question": "And then?"}]});
    let night = Night::with([question()]);
    night.dsh.model.script("other", [call("ask_user_question", two)]);
    let (other, browser, guard) = (night.dsh.create(), night.dsh.client(), night.guard(&[]));
    night.start();
    night.dsh.prompt(&other, "[[other]] go");
    browser.wait_request();
    browser.wait_request();

    let which = night.ask(&["answer", "1"]);
    assert_eq!((which.code, which.stderr.matches("--request ").count()), (2, 2), "{which:?}");
    let id = which.stderr.lines().find(|line| line.contains("Evil")).unwrap().split_whitespace().nth(1).unwrap();
    let short = night.ask(&["answer", "--request", id, "just one"]);
    assert!(short.code == 2 && short.stderr.contains("And then?"), "{short:?}");
    let status = done(night.ask(&["status", "--json"]));
    let sessions = serde_json::from_str::<Value>(&status).unwrap()["sessions"].take();
    assert!(
        sessions.as_array().unwrap().iter().all(|run| run["state"] == "waiting" && run["guarded"] == true),
        "{status}"
    );
    let answered = done(night.ask(&["answer", "--request", id, "first", "-"]));
    night.dsh.wait_turn_ends(&other, 1);
    guard.wait_for("settled", 1);
    assert!(night.events("turn/end").is_empty());

    for output in [which.stderr, status, answered, guard.output()] {
        assert!(
            output.contains("^[]52") && !output.contains(['\x1b', '\u{9b}', '\u{202e}']) && !output.contains("\\u001b"),
            "{output}"
        );
    }
}

#[test]
fn doctor_names_each_failure_with_its_fix() {
    let models = json!([{"id": "deepseek-flash"}, {"id": "unpriced"}]);
    let patch =
        json!([{"id": "llm-deepseek", "config": {"apiKeyEnv": "DEEPSEEK_API_KEY", "models": models}}]).to_string();
    let dsh = Harness::builder().before_start(|home| std::fs::write(home.join("cordis.patch.yml"), patch).unwrap());
    let mut night = Night::on(dsh.start(), []);
    night.start();
    night.endings(1);
    let address = format!("http://127.0.0.1:{}", night.dsh.port());
    let failing = |night: &Night, url: &str, words: &[&str]| {
        let outcome = night.operator.run(&["doctor", "--url", url]);
        assert!(outcome.code == 1 && words.iter().all(|words| outcome.stdout.contains(words)), "{outcome:?}");
    };
    failing(&night, &address, &["ok    harness", "FAIL  login", "dsh-watch login"]);
    let healthy = done(night.ask(&["doctor"]));
    for words in ["dsh 0.2", "note  plugin", "ok    prices   deepseek-official/deepseek-flash", "ok    clock"] {
        assert!(healthy.contains(words), "{healthy}");
    }

    night.operator.write_config("[guards]\nplanEnabled = true\n[notify]\ncommand = [\"no-such-program\"]\n");
    failing(&night, &address, &["FAIL  plugin", "dsh-watch plugin install", "FAIL  notify"]);
    night = night.with_plugin("");
    assert!(done(night.ask(&["doctor"])).contains("ok    plugin"));
    let request = json!({"sessionId": night.session, "provider": "deepseek-official", "model": "unpriced"});
    night.dsh.rpc("session/selectModel", json!({"request": request}));
    failing(&night, &address, &["FAIL  prices", "[prices.models.\"unpriced\"]"]);
    night.operator.write_config("[guards\n");
    night.dsh.kill();
    failing(&night, &address, &["FAIL  config", "line 1", "FAIL  harness", "dsh web"]);
    let status = Operator::new().run(&["status", "--url", &address]);
    assert_eq!((status.code, status.stdout.as_str()), (1, "dsh: disconnected\n"));
}
