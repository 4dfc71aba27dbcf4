//! A night of 100,000 steps in a few minutes, with loops, runaways, unanswered requests and a link that keeps failing.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use dsh_watch::sim::{Call, Step};
use serde_json::{Value, json};

use crate::figures::*;
use crate::process::Process;
use crate::simulated::*;
use crate::support::*;

const STEPS: u64 = 100_000;
const FAULTS_EVERY: u64 = 2_000;
const SETTINGS: &str = "[guards]\ntimeoutMs = 100\napprovalTimeoutMs = 100\ncostUnattendedBudget = 0\n";

fn step(number: u64) -> Step {
    let slowly = |call: Call| Step::call(call.takes(Duration::from_millis(30))).usage(1, 100);
    match number % FAULTS_EVERY {
        100..108 => slowly(Call::bash("make check", "Check", "no rule", 2)),
        700..704 => slowly(Call::bash(&format!("cat {number}.log"), "Read", "…", 0)).usage(360_000, 0),
        1_200 => slowly(Call::ask(json!([{"id": "q", "question": "Shall I go on?"}]))),
        1_600 => slowly(Call::bash("git push", "Push", "", 0).needing_approval("It needs the network")),
        // A repeat, which is a warning and a line of the journal.
        _ if number % 10 == 1 => ordinary(number - 1),
        _ => ordinary(number),
    }
}

struct Sample {
    steps: u64,
    /// Of the console, and of the daemon or else the guard.
    megabytes: f64,
    descriptors: usize,
    disk_mb: f64,
}

pub fn measure(baseline: &Path) {
    let nights = [Operator::new(), Operator::new().using(baseline)].map(|operator| play(&operator));
    aside("Soak of 100,000 steps", &nights[0].0);
    let row = |what: &str, unit: &str, slack: f64, figure: fn(&Sample) -> f64| {
        let most = nights.each_ref().map(|(_, samples)| {
            let of = |quarter: u64| samples.iter().filter(move |sample| sample.steps * 4 / STEPS == quarter);
            [0, 1, 2, 3].map(|quarter| of(quarter).map(figure).fold(0.0, f64::max))
        });
        let shown =
            |most: [f64; 4]| most.map(|most| format!("{most:.*}", usize::from(!unit.is_empty()))).join(", ") + unit;
        // The first half warms up what has a limit.
        let is_flat = most[0][3] <= most[0][1] + slack;
        compared(format!("Soak: {what}, most in each quarter"), most.map(shown), "Flat", is_flat);
    };
    row("memory of both processes", " MB", 1.0, |sample| sample.megabytes);
    row("their descriptors", "", 2.0, |sample| sample.descriptors as f64);
    row("disk", " MB", 0.1, |sample| sample.disk_mb);
}

/// Returns what happened in words, and the samples.
fn play(operator: &Operator) -> (String, Vec<Sample>) {
    let (harness, (script, progress)) = (Simulated::start(), paced(u32::MAX, STEPS, step));
    let session = harness.sim.add_session("Night", script);
    let link = Proxy::start(url::Url::parse(&harness.sim.url()).unwrap().port().unwrap());
    let url = link.url_for(&harness.sim.url());
    operator.write_config(SETTINGS);
    let guard = Guard::start(operator, &["--url", &url]);
    guard.wait_for("watching", 1);
    let screen = operator.console_sized(&["--url", &url, "--session", &session], 120, 40);
    screen.wait_for("Nothing has happened");
    let deciding = if operator.daemon().pid().is_some() {
        Process::daemon_of(operator)
    } else {
        Process(guard.pid().as_raw_nonzero().get().unsigned_abs())
    };
    let processes = [deciding, Process(screen.pid())];

    let (mut samples, mut cuts, mut random, began) = (Vec::new(), 0, fastrand::Rng::with_seed(8), Instant::now());
    harness.sim.prompt(&session, "go");
    while progress.steps() <= STEPS {
        let before = progress.steps();
        sleep(Duration::from_millis(150));
        if progress.steps() == before && screen.text().contains("run stopped") {
            harness.sim.prompt(&session, "continue");
        }
        if random.usize(..20) == 0 {
            link.cut_after(random.usize(1..60_000));
            cuts += 1;
        }
        samples.push(Sample {
            steps: progress.steps(),
            megabytes: processes.map(Process::resident_mb).iter().sum(),
            descriptors: processes.map(Process::descriptors).iter().sum(),
            disk_mb: megabytes_in(&operator.state_dir()),
        });
        assert!(began.elapsed() < Duration::from_secs(1_800), "it is stuck:\n{}", screen.text());
    }
    link.cut_after(usize::MAX);
    let wire = Wire::log_in(&harness.sim.url());
    screen.press(",");
    screen.wait("the harness's own totals", || {
        let listed: &Value = &wire.call("session/list", json!({"_request": {}}))["items"][0];
        let truth = &listed["projections"]["values"]["tokenUsage"];
        let totals = format!("Tokens: {} uncached, {} cached", truth["uncachedInputTokens"], truth["cacheReadTokens"]);
        listed["running"] == false && screen.text().contains(&totals)
    });
    // The warnings of a guard that catches up after the last cut can push the last words off the screen.
    screen.escape();
    screen.press("/");
    screen.paste("cases are done");
    screen.enter();
    screen.wait_for(Progress::LAST_WORDS);

    let [held, warned, settled] = ["held", "warned", "settled"].map(|action| guard.lines(action).len());
    let seconds = began.elapsed().as_secs();
    let night = format!("{seconds} s; {cuts} cuts, {held} holds, {warned} warnings, {settled} time-outs; exact totals");
    (night, samples)
}

fn megabytes_in(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|about| about.is_file()).map(|about| about.len()).sum::<u64>() as f64 / 1e6
}
