//! The morning after a night of many runs on the real harness: `status`, `list`, `report`, and the memory in use.

use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::figures::*;
use crate::plugged::{Plugged, add_project};
use crate::process::Process;
use crate::support::*;

const RUNS: usize = 60;
const STEPS: usize = 25;
const MORE_RUNS: usize = 540;
const AT_ONCE: usize = 6;
const ROUNDS: usize = 15;
const REPORT: [&str; 3] = ["report", "--since", "12h"];
/// Longer than a run takes to come to rest.
const AFTERWARDS: Duration = Duration::from_secs(8);

pub fn measure(baseline: &Path) {
    Release::V0_2.choose();
    let [own, old] = [Plugged::start(Operator::new()), Plugged::of_build(baseline)];
    [&own, &old].into_iter().for_each(|night| add_project(&night.dsh));
    std::thread::scope(|scope| [&own, &old].map(|night| scope.spawn(|| play(&night.dsh, RUNS, STEPS))).map(drop));
    sleep(AFTERWARDS);
    let time = |night: &Plugged, args: &[&str]| millis_to_run(&mut night.operator.command(args));
    let faster = |work: String, [now, before]: [f64; 2], wanted: f64| {
        let figures = [format!("{now:.1} ms, {:.1}× as fast", before / now), format!("{before:.0} ms")];
        compared(work, figures, &format!("≥ {wanted}×"), before >= wanted * now);
    };

    let first_report = time(&own, &REPORT);
    let of_runs = format!("{RUNS} watched runs of {STEPS} steps");
    for command in ["status", "list"] {
        let millis = medians(ROUNDS, [&|| time(&own, &[command]), &|| time(&old, &[command])]);
        faster(format!("`{command}`, {of_runs}"), millis, 20.0);
    }
    assert_same_figures(&own, baseline);
    faster(
        "`report --since 12h` of those".into(),
        medians(ROUNDS, [&|| time(&own, &REPORT), &|| time(&old, &REPORT)]),
        4.0,
    );
    aside("The morning's first such `report`", format!("{first_report:.1} ms, one try"));

    let [now, before] = [&own, &old].map(memory_with_console);
    let figures =
        [now, before].map(|[console, other]| format!("{:.1} MB: {console:.1} and {other:.1}", console + other));
    let work = "A console and the daemon after those runs, proportional set size";
    compared(work, figures, "No more than a console and a judge", now[0] + now[1] <= before[0] + before[1]);

    drop(old);
    let [few] = medians(4 * ROUNDS, [&|| time(&own, &["status"])]);
    play(&own.dsh, MORE_RUNS, 2);
    sleep(AFTERWARDS);
    let [many, list] = medians(4 * ROUNDS, [&|| time(&own, &["status"]), &|| time(&own, &["list"])]);
    let measured = format!("{many:.1} ms, {:.2}× that at {RUNS}; `list` takes {list:.0} ms", many / few);
    target(format!("`status`, {} watched runs", RUNS + MORE_RUNS), measured, "< 2×", many < 2.0 * few);
}

fn play(dsh: &Harness, runs: usize, steps: usize) {
    let start = |slot: usize| {
        let calls = (1..steps).map(|step| bash(format!("echo step {step}")));
        dsh.model.script(&format!("slot-{slot}"), calls.chain([say("All steps are done.")]));
        dsh.prompt(&dsh.create(), &format!("[[slot-{slot}]] go"));
    };
    for _ in 0..runs / AT_ONCE {
        (0..AT_ONCE).for_each(start);
        for slot in (0..AT_ONCE).map(|slot| format!("slot-{slot}")) {
            until("the run's last step", || dsh.model.request_count(&slot) >= steps);
            dsh.model.forget_requests(&slot);
        }
    }
}

/// The last release reads the same logs. It knows nothing of the requests for titles, which only our journal has.
fn assert_same_figures(night: &Plugged, baseline: &Path) {
    let sums = |operator: &Operator| {
        let report: Value = serde_json::from_str(&operator.run(&[&REPORT[..], &["--json"]].concat()).stdout).unwrap();
        let (total, runs) = (&report["total"], report["sessions"].as_array().unwrap().len());
        (runs, [&total["usage"]["cache_read"], &total["tool_calls"], &total["signals"]].map(Value::clone))
    };
    let of_baseline = sums(&Operator::new().using(baseline).env("DSH_HOME", night.dsh.home()));
    assert_eq!((sums(&night.operator), RUNS), (of_baseline.clone(), of_baseline.0));
}

/// Of a console on one of the runs, and of what decides for the plugin.
fn memory_with_console(night: &Plugged) -> [f64; 2] {
    let session = night.dsh.list()[0]["sessionId"].as_str().unwrap().to_owned();
    let screen = night.operator.console_sized(&["--session", &session], 120, 40);
    screen.wait_for_all(&["All steps are done", "ARMED (plugin)"]);
    sleep(Duration::from_secs(3));
    [Process(screen.pid()), Process::deciding_for(&night.operator)].map(Process::proportional_mb)
}
