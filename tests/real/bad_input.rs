//! Each mistake gets one or two lines that name the cause and the fix.

use crate::night::*;
use crate::support::*;

#[track_caller]
pub fn assert_refused(outcome: Outcome, code: i32, words: &[&str]) {
    assert_eq!((outcome.code, outcome.stdout.as_str()), (code, ""), "{outcome:?}");
    assert!((1..=2).contains(&outcome.stderr.lines().count()) && !outcome.stderr.contains("s3cret"), "{outcome:?}");
    assert!(words.iter().all(|word| outcome.stderr.contains(word)), "{outcome:?}");
}

#[test]
fn mistakes_against_a_running_harness() {
    let night = Night::with([]);
    let (operator, url) = (&night.operator, night.dsh.url());
    let address = format!("http://127.0.0.1:{}", night.dsh.port());
    assert_refused(operator.run(&["--url", &address]), 1, &["not logged in", "dsh-watch login"]);
    let wrong = format!("{address}/?token=s3cret");
    assert_refused(operator.run(&["--url", &wrong]), 1, &["refused the token", "dsh-watch login"]);
    assert_refused(operator.run_with_input(&["login"], &wrong), 1, &["refused the token"]);
    assert_refused(operator.run_with_input(&["login"], &address), 1, &["has no token"]);
    assert_refused(operator.run(&["--url", &wrong.replace("http", "https")]), 1, &["secure connection", "scheme"]);

    assert_refused(operator.run(&["--url", &url, "--session", "zzz"]), 1, &["no session `zzz`", "dsh-watch list"]);
    assert_refused(operator.run(&["--session", &night.session]), 1, &["needs a terminal", "ssh -t"]);
    night.dsh.create();
    assert_refused(operator.run(&["--session", "session-"]), 1, &["matches 2 sessions", "more of the id"]);

    let screen = operator.console(&["--session", "zzz"]);
    assert_eq!((screen.wait_exit(), screen.in_alternate_screen()), (1, false));
}

#[test]
fn mistakes_before_any_harness() {
    let operator = Operator::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = format!("http://{closed}/?token=s3cret");
    assert_refused(operator.run(&["--url", &url]), 1, &["no harness answers", "dsh web"]);
    assert_refused(operator.run(&["--url", "s3cret"]), 2, &["not a harness URL"]);
    assert_refused(operator.run(&["--url", &url, "--set", "preset=mild"]), 2, &["preset", "wild"]);
    operator.write_config("[guards]\ncostTurnBudget = \"lots\"\n");
    assert_refused(operator.run(&["--url", &url]), 1, &["config.toml", "line 2", "costTurnBudget"]);
}
