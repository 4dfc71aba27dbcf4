//! How soon a wake-up is on a real ntfy server, and how soon a tap acts, with only the plugin running.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;

use crate::figures::*;
use crate::support::*;

const ROUNDS: usize = 20;

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() * 1e3
}

pub fn measure() {
    let (dsh, ntfy) = (Harness::start(), Ntfy::start());
    let operator = Operator::new().env("DSH_HOME", dsh.home());
    operator.write_config(&ntfy.table());
    assert_eq!(operator.run(&["plugin", "install"]).code, 0);
    until("the daemon", || operator.run(&["--url", &dsh.url(), "plugin", "status", "--check"]).code == 0);

    let question = |round| json!({"id": "q", "question": format!("Round {round}?"), "options": [{"label": "Yes"}]});
    dsh.model
        .script("bench", (0..ROUNDS).map(|round| call("ask_user_question", json!({"questions": [question(round)]}))));
    let session = dsh.create();
    dsh.prompt(&session, "[[bench]] go");
    let seen_and_tapped = |round| {
        let message = ntfy.wait_for(&format!("Round {round}?"));
        let seen = now();
        ntfy.tap(&message, "Yes");
        seen
    };
    let taps: Vec<_> = (0..ROUNDS).map(seen_and_tapped).collect();
    dsh.wait_turn_ends(&session, 1);

    for (work, kind, sign) in
        [("A question to the ntfy server", "tool/call", 1.0), ("A tap to the harness's log", "tool/result", -1.0)]
    {
        let events = dsh.events_of(&session, kind);
        let millis =
            Vec::from_iter(events.iter().zip(&taps).map(|(event, tap)| sign * (tap - event["time"].as_f64().unwrap())));
        let most = percentile(&millis, 100);
        target(
            work,
            format!("{most:.0} ms at most, median {:.0} ms, of {ROUNDS}", median(&millis)),
            "≤ 1 s",
            most <= 1e3,
        );
    }
    // Before the operator goes, or its plugin would start another daemon.
    drop(dsh);
}
