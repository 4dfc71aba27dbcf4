//! Memory after many short runs have finished: of the daemon, and of a console that lists them all.

use std::io::Write;
use std::sync::mpsc::channel;
use std::thread::sleep;
use std::time::{Duration, Instant};

use dsh_watch::protocol::PROTOCOL;
use dsh_watch::sim;
use serde_json::{Value, json};

use crate::figures::*;
use crate::logs;
use crate::process::Process;
use crate::simulated::*;
use crate::support::*;

const RUNS: u32 = 10_000;
const RUNS_A_SECOND: u32 = 100;
/// A turn's start and five steps.
const EVENTS_A_RUN: usize = 26;
/// Longer than a finished run stays in memory.
const AFTERWARDS: Duration = Duration::from_secs(8);

pub fn measure() {
    std::thread::scope(|scope| {
        scope.spawn(daemon);
        console();
    });
}

fn for_each_run(mut start: impl FnMut(u32)) {
    let began = Instant::now();
    for run in 0..RUNS {
        sleep((Duration::from_secs(run.into()) / RUNS_A_SECOND).saturating_sub(began.elapsed()));
        start(run);
    }
}

/// The benchmark stands in for the plugin, and sends steps that were recorded from the real harness.
fn daemon() {
    let mut events: Vec<Value> =
        logs::events(EVENTS_A_RUN).map(|event| serde_json::from_str(&event).unwrap()).collect();
    events.push(json!({"type": "turn/end", "seq": EVENTS_A_RUN, "data": {"turn": 1, "reason": {"kind": "completed"}}}));
    let operator = Operator::new();
    let place: Value = serde_json::from_str(&operator.run(&["daemon", "start"]).stdout).unwrap();
    // Without a location it counts as a headless harness, so no wire is needed.
    let opening = json!({"open": "plugin", "protocol": PROTOCOL, "pid": std::process::id(), "started": 0, "files": place["files"]});
    let mut line = operator.daemon().open(&opening);
    let (mut input, (to_daemon, messages)) = (line.0.get_ref().try_clone().unwrap(), channel::<Value>());
    std::thread::spawn(move || {
        messages.iter().try_for_each(|message| input.write_all(format!("{message}\n").as_bytes()))
    });
    let replies = to_daemon.clone();
    std::thread::spawn(move || {
        let mut finished = std::iter::from_fn(|| line.receive()).filter(|message| message["type"] == "finished");
        finished.try_for_each(|message| replies.send(json!({"type": "forget", "root": message["root"]})))
    });
    for_each_run(|run| {
        let root = format!("session-{run:036}");
        to_daemon.send(json!({"type": "ready", "root": root, "unguarded": true})).unwrap();
        for event in &mut events {
            event["time"] = jiff::Timestamp::now().as_millisecond().into();
            to_daemon.send(json!({"type": "event", "root": root, "agent": root, "event": event})).unwrap();
        }
    });
    sleep(AFTERWARDS);
    let megabytes = Process::daemon_of(&operator).peak_mb().unwrap();
    target(
        "Peak memory, 10,000 finished runs in the daemon",
        format!("{megabytes:.1} MB"),
        "< 20 MB",
        megabytes < 20.0,
    );
}

fn console() {
    let harness = Simulated::start();
    let screen = Operator::new().console_sized(&["--url", &harness.sim.url()], 120, 40);
    screen.wait_for("● live");
    for_each_run(|run| {
        let session = harness.sim.add_session(&format!("Run {run}"), sim::steps((0..5).map(ordinary)));
        harness.sim.prompt(&session, "go");
    });
    screen.wait_for(&format!("Run {}", RUNS - 1));
    sleep(AFTERWARDS);
    let megabytes = Process(screen.pid()).peak_mb().unwrap();
    target(
        "Peak memory, 10,000 finished runs in the console",
        format!("{megabytes:.1} MB"),
        "≤ 64 MB",
        megabytes <= 64.0,
    );
}
