//! What the plugin, a channel and checkpoints add to a turn on the real harness, behind a model that answers at once.
//!
//! Two runs one after the other differ by more than all that costs, so each round starts two new harnesses and runs
//! them at the same time. Whatever disturbs the machine then disturbs both.

use std::path::Path;
use std::sync::Barrier;

use crate::figures::*;
use crate::plugged::{Plugged, add_project};
use crate::support::*;

const STEPS: usize = 300;
const ROUNDS: usize = 3;

pub fn measure(baseline: &Path) {
    let ntfy = Ntfy::start();
    let own = || {
        let operator = Operator::new();
        operator.write_config(&ntfy.table());
        ratio(operator, |night, session| {
            assert!(night.operator.run(&["diff", "--session", session]).stdout.contains("+value = 299"));
        })
    };
    let [now, before] = medians(ROUNDS, [&own, &|| ratio(Operator::new().using(baseline), |_, _| {})]);
    let work = format!("A turn of {STEPS} steps that each write a file, with the plugin, a channel and checkpoints");
    let figures = [format!("{now:.3}× the harness alone"), format!("{before:.3}×, with the plugin only")];
    compared(work, figures, "≤ 1.05×", now <= 1.05);
}

fn ratio(operator: Operator, check: impl Fn(&Plugged, &str)) -> f64 {
    let start = &Barrier::new(2);
    std::thread::scope(|scope| {
        let alone = scope.spawn(|| play(&Harness::start(), start).1);
        let guarded = Plugged::start(operator);
        let (session, millis) = play(&guarded.dsh, start);
        check(&guarded, &session);
        millis / alone.join().unwrap()
    })
}

/// Returns the session, and the milliseconds that its turn took.
fn play(dsh: &Harness, start: &Barrier) -> (String, f64) {
    add_project(dsh);
    dsh.model.script("bench", (0..STEPS).map(|step| bash(format!("echo 'value = {step}' >> part_{}.py", step % 50))));
    let (session, client) = (dsh.create(), dsh.client());
    start.wait();
    dsh.prompt(&session, "[[bench]] go");
    // Polling the log would load the harness that is being timed.
    while !client.frames().iter().any(|frame| frame["event"] == "api-session/status" && frame["args"][1] == false) {
        std::thread::sleep(std::time::Duration::from_millis(250));
    }
    start.wait();
    assert_eq!(dsh.model.request_count("bench"), STEPS + 1);
    let time = |kind| dsh.events_of(&session, kind)[0]["time"].as_f64().unwrap();
    let millis = time("turn/end") - time("turn/start");
    (session, millis)
}
