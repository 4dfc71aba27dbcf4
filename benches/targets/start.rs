//! From launch to the tail on screen, on the real harness of dsh 0.1.0, which other clients can show too.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::figures::*;
use crate::support::*;

/// Two builds differ by less than two launches of one do.
const ROUNDS: usize = 31;
const STEPS: usize = 301;
const LAST_WORDS: &str = "ZZ-the-last-words";

pub fn measure(baseline: &Path, other_client: Option<&Path>) {
    Release::V0_1_0.choose();
    let dsh = Harness::start();
    let session = play(&dsh);
    let args = ["--url", &dsh.url(), "--session", &session];
    let [warm, cold, old] = [Operator::new(), Operator::new(), Operator::new().using(baseline)];
    let without_daemon = || {
        let millis = millis_to_tail(&cold.command(&args));
        assert_eq!(cold.run(&["daemon", "stop"]).code, 0);
        millis
    };
    let [up, started, before] = medians(
        ROUNDS,
        [&|| millis_to_tail(&warm.command(&args)), &without_daemon, &|| millis_to_tail(&old.command(&args))],
    );
    for (how, millis, most) in [("with the daemon up", up, 1.0), ("which starts the daemon", started, 1.5)] {
        let figures = [format!("{millis:.1} ms, {:.2}×", millis / before), format!("{before:.1} ms")];
        compared(
            format!("Start to the tail of {STEPS} steps, {how}"),
            figures,
            &format!("≤ {most}×"),
            millis <= most * before,
        );
    }
    if let Some(path) = other_client {
        let mut command = old.program(path, &["--port", &dsh.port().to_string()]);
        command.env("DSH_TUI_SKIP_ONBOARDING", "1");
        let [other] = medians(ROUNDS / 3, [&|| millis_to_tail(&command)]);
        aside("The same in rbelem/dsh-tui", format!("{other:.0} ms, {:.1}× as long", other / up));
    }
}

fn millis_to_tail(command: &Command) -> f64 {
    // The harness may still be answering the client before.
    sleep(Duration::from_millis(300));
    let began = Instant::now();
    let screen = Screen::open(command, 120, 40);
    millis_between(began, screen.time_of(LAST_WORDS))
}

fn play(dsh: &Harness) -> String {
    let calls = (1..STEPS).map(|step| bash(format!("echo step {step}")).saying(format!("Now step {step}.")));
    dsh.model.script("long", calls.chain([say(LAST_WORDS)]));
    let session = dsh.create();
    dsh.prompt(&session, "[[long]] go");
    let mut requests = 0;
    while requests < STEPS {
        sleep(Duration::from_millis(200));
        requests += dsh.model.forget_requests("long");
    }
    dsh.wait_turn_ends(&session, 1);
    session
}
