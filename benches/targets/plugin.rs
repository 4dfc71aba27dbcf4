//! What the plugin adds to a turn of 300 steps on the real harness, behind a model that answers at once.
//!
//! Two runs one after the other differ by more than the plugin costs, so each round starts two new harnesses and runs
//! them at the same time. Whatever disturbs the machine then disturbs both.

use std::sync::Barrier;

use crate::figures::*;
use crate::support::*;

const STEPS: usize = 300;
const ROUNDS: usize = 5;

pub fn measure() {
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let start = Barrier::new(2);
        let millis = std::thread::scope(|scope| {
            let start = &start;
            [false, true].map(|guarded| scope.spawn(move || turn_millis(guarded, start))).map(|run| run.join().unwrap())
        });
        ratios.push(millis[1] / millis[0]);
    }
    let [least, middle, most] = [0, 50, 100].map(|pct| percentile(&ratios, pct));
    let measured = format!("{middle:.3}× the time without it, from {least:.3} to {most:.3}");
    target("A turn of 300 steps with the plugin", measured, "≤ 1.05×", middle <= 1.05);
}

fn turn_millis(guarded: bool, start: &Barrier) -> f64 {
    let operator = Operator::new();
    let home = operator.home().join("dsh");
    let operator = operator.env("DSH_HOME", &home);
    assert_eq!(operator.run(&["plugin", "install"]).code, 0);
    // Installed before the start, so that both harnesses have done the same when the turn begins.
    let patch = if guarded { std::fs::read(home.join("cordis.patch.yml")).unwrap() } else { b"[]".to_vec() };
    let dsh = Harness::builder()
        .before_start(move |home| std::fs::write(home.join("cordis.patch.yml"), patch).unwrap())
        .start();
    let status = || operator.run(&["--url", &dsh.url(), "plugin", "status"]).stdout;
    until("the plugin's state", || status().contains(if guarded { "its daemon is" } else { "loaded: no" }));

    dsh.model.script("bench", (0..STEPS).map(|step| bash(format!("echo {step}"))));
    let (session, client) = (dsh.create(), dsh.client());
    start.wait();
    dsh.prompt(&session, "[[bench]] go");
    // Polling the log would load the harness that is being timed.
    while !client.frames().iter().any(|frame| frame["event"] == "api-session/status" && frame["args"][1] == false) {
        std::thread::sleep(std::time::Duration::from_millis(250));
    }
    start.wait();
    assert_eq!(dsh.model.requests("bench").len(), STEPS + 1);
    let time = |kind| dsh.events_of(&session, kind)[0]["time"].as_f64().unwrap();
    time("turn/end") - time("turn/start")
}
