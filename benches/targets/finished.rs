//! Memory after many short runs have finished: of the daemon, and of a console that lists them all.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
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

pub fn measure(baseline: &Path) {
    let [daemon, judge, console, old_console] = std::thread::scope(|scope| {
        let of_baseline = || Operator::new().using(baseline);
        let peaks = [
            scope.spawn(daemon),
            scope.spawn(move || judge(&of_baseline())),
            scope.spawn(|| console(&Operator::new())),
            scope.spawn(move || console(&of_baseline())),
        ];
        peaks.map(|peak| peak.join().unwrap())
    });
    for (what, now, before) in [("the console", console, old_console), ("the daemon", daemon, judge)] {
        let figures = [now, before].map(|megabytes| format!("{megabytes:.1} MB"));
        compared(format!("Peak memory of {what}, 10,000 runs at 100 a second"), figures, "< 32 MB", now < 32.0);
    }
}

fn for_each_run(mut start: impl FnMut(u32)) {
    let began = Instant::now();
    for run in 0..RUNS {
        sleep((Duration::from_secs(run.into()) / RUNS_A_SECOND).saturating_sub(began.elapsed()));
        start(run);
    }
}

fn daemon() -> f64 {
    let operator = Operator::new();
    let place: Value = serde_json::from_str(&operator.run(&["daemon", "start"]).stdout).unwrap();
    // Without a location it counts as a headless harness, so no wire is needed.
    let opening = json!({"open": "plugin", "protocol": PROTOCOL, "pid": std::process::id(), "started": 0, "files": place["files"]});
    let line = operator.daemon().open(&opening).0;
    stand_in_for_plugin(line.get_ref().try_clone().unwrap(), line);
    Process::daemon_of(&operator).peak_mb().unwrap()
}

/// What decided for the plugin in the last release.
fn judge(operator: &Operator) -> f64 {
    let mut judge = operator.command(&["judge"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = judge.stdin.take().unwrap();
    writeln!(input, "{}", json!({"type": "hello", "protocol": 1})).unwrap();
    stand_in_for_plugin(input, BufReader::new(judge.stdout.take().unwrap()));
    let megabytes = Process(judge.id()).peak_mb().unwrap();
    judge.kill().and_then(|()| judge.wait()).unwrap();
    megabytes
}

/// Sends steps that were recorded from the real harness.
fn stand_in_for_plugin(mut input: impl Write + Send + 'static, output: impl BufRead + Send + 'static) {
    let mut events: Vec<Value> =
        logs::events(EVENTS_A_RUN).map(|event| serde_json::from_str(&event).unwrap()).collect();
    events.push(json!({"type": "turn/end", "seq": EVENTS_A_RUN, "data": {"turn": 1, "reason": {"kind": "completed"}}}));
    let (sender, messages) = channel::<Value>();
    std::thread::spawn(move || {
        messages.iter().try_for_each(|message| input.write_all(format!("{message}\n").as_bytes()))
    });
    let replies = sender.clone();
    std::thread::spawn(move || {
        let said = output.lines().map_while(Result::ok).map(|line| serde_json::from_str::<Value>(&line).unwrap());
        let mut finished = said.filter(|message| message["type"] == "finished");
        finished.try_for_each(|message| replies.send(json!({"type": "forget", "root": message["root"]})))
    });
    for_each_run(|run| {
        let root = format!("session-{run:036}");
        sender.send(json!({"type": "ready", "root": root, "unguarded": true})).unwrap();
        for event in &mut events {
            event["time"] = jiff::Timestamp::now().as_millisecond().into();
            sender.send(json!({"type": "event", "root": root, "agent": root, "event": event})).unwrap();
        }
    });
    sleep(AFTERWARDS);
}

fn console(operator: &Operator) -> f64 {
    let harness = Simulated::start();
    let screen = operator.console_sized(&["--url", &harness.sim.url()], 120, 40);
    screen.wait_for("● live");
    for_each_run(|run| {
        let session = harness.sim.add_session(&format!("Run {run}"), sim::steps((0..5).map(ordinary)));
        harness.sim.prompt(&session, "go");
    });
    screen.wait_for(&format!("Run {}", RUNS - 1));
    sleep(AFTERWARDS);
    Process(screen.pid()).peak_mb().unwrap()
}
