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
    /// Of the daemon and of the console.
    megabytes: [f64; 2],
    descriptors: [usize; 2],
    disk_mb: f64,
}

pub fn measure() {
    let (harness, operator, (script, progress)) = (Simulated::start(), Operator::new(), paced(u32::MAX, STEPS, step));
    let session = harness.sim.add_session("Night", script);
    let link = Proxy::start(url::Url::parse(&harness.sim.url()).unwrap().port().unwrap());
    let url = link.url_for(&harness.sim.url());
    operator.write_config(SETTINGS);
    let guard = Guard::start(&operator, &["--url", &url]);
    guard.wait_for("watching", 1);
    let screen = operator.console_sized(&["--url", &url, "--session", &session], 120, 40);
    screen.wait_for("Nothing has happened");
    let processes = [Process::daemon_of(&operator), Process(screen.pid())];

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
            megabytes: processes.map(Process::resident_mb),
            descriptors: processes.map(Process::descriptors),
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
    aside("Soak of 100,000 steps", night);
    // The first half warms up what has a limit.
    let quarters = |figure: &dyn Fn(&Sample) -> f64| {
        let of = |quarter: u64| samples.iter().filter(move |sample| sample.steps * 4 / STEPS == quarter);
        [0, 1, 2, 3].map(|quarter| of(quarter).map(figure).fold(0.0, f64::max))
    };
    let row = |what: &str, unit: &str, slack: f64, figure: &dyn Fn(&Sample) -> f64| {
        let most = quarters(figure);
        let measured = most.map(|most| format!("{most:.*}", usize::from(!unit.is_empty()))).join(", ");
        let is_flat = most[3] <= most[1] + slack;
        target(format!("Soak: {what}, most in each quarter"), format!("{measured}{unit}"), "Flat", is_flat);
    };
    row("the daemon's memory", " MB", 1.0, &|sample| sample.megabytes[0]);
    row("the console's memory", " MB", 1.0, &|sample| sample.megabytes[1]);
    row("descriptors of either", "", 2.0, &|sample| sample.descriptors[0].max(sample.descriptors[1]) as f64);
    row("disk", " MB", 0.1, &|sample| sample.disk_mb);
}

fn megabytes_in(folder: &Path) -> f64 {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|about| about.is_file()).map(|about| about.len()).sum::<u64>() as f64 / 1e6
}
