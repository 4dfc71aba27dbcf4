//! From launch to the tail on screen, on the real harness of dsh 0.1.0, which other clients can show too.

use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::figures::*;
use crate::plugged::Plugged;
use crate::support::*;

/// Two builds differ by less than two launches of one do.
const ROUNDS: usize = 31;
const STEPS: usize = 301;
const LAST_WORDS: &str = "ZZ-the-last-words";

pub fn measure(baseline: &Path, other_client: Option<&Path>) {
    Release::V0_1_0.choose();
    with_plugin(baseline);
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
    row("no plugin, and the daemon up", [up, before], 1.0);
    row("no plugin, and the daemon to be started", [started, before], 1.5);
    if let Some(path) = other_client {
        let mut command = old.program(path, &["--port", &dsh.port().to_string()]);
        command.env("DSH_TUI_SKIP_ONBOARDING", "1");
        let [other] = medians(ROUNDS / 3, [&|| millis_to_tail(&command)]);
        aside("The same in rbelem/dsh-tui", format!("{other:.0} ms, {:.1}× as long", other / up));
    }
}

fn with_plugin(baseline: &Path) {
    let nights = [Plugged::start(Operator::new()), Plugged::of_build(baseline)];
    let [own, old] = nights.each_ref().map(|night| night.operator.command(&["--session", &play(&night.dsh)]));
    row("with the plugin", medians(ROUNDS, [&|| millis_to_tail(&own), &|| millis_to_tail(&old)]), 1.0);
}

fn row(how: &str, [now, before]: [f64; 2], most: f64) {
    let figures = [format!("{now:.1} ms, {:.2}×", now / before), format!("{before:.1} ms")];
    compared(
        format!("Start to the tail of {STEPS} steps, {how}"),
        figures,
        &format!("≤ {most}×"),
        now <= most * before,
    );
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
