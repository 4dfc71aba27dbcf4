//! A console that opens a run of a million events on the real harness's machine, once the daemon has seen that run.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::figures::*;
use crate::logs::Recording;
use crate::process::Process;
use crate::support::*;

const ROUNDS: usize = 5;
/// The harness reads the whole log before it serves the first page.
const LOADING: Duration = Duration::from_secs(120);

pub fn measure(baseline: &Path) {
    let mut recording = Recording::new();
    let calls = recording.lengthen(1_000_000);
    recording.dsh.restart();
    let (dsh, session) = (&recording.dsh, &recording.session);
    let [own, old] = [Operator::new(), Operator::new().using(baseline)].map(|it| it.env("DSH_HOME", dsh.home()));
    let (url, named) = (dsh.url(), ["--session", session]);
    let args = [&["--url", &url], &named[..]].concat();
    // A status bar keeps the daemon up, and the daemon sums the run up meanwhile.
    let cost = || Some(own.run(&[&args[..], &["status"]].concat()).stdout.split(" · ").last()?.trim().to_owned());
    let cost = within(LOADING, || cost().filter(|cost| cost.starts_with('$'))).expect("the run's cost");

    // Each gives the milliseconds to the tail and to the totals, and the peak memory once all is read.
    let open = |operator: &Operator, totals: &str| {
        // The harness may still be collecting its garbage.
        sleep(Duration::from_secs(3));
        let (began, screen) = (Instant::now(), operator.console_sized(&args, 120, 40));
        let [tail, totals] = ["Running case", totals].map(|words| millis_between(began, screen.time_of(words)));
        screen.wait("the start of the run", || {
            screen.press("g");
            screen.text().contains("[[record]] go")
        });
        [tail, totals, Process(screen.pid()).peak_mb().unwrap()]
    };
    let rounds =
        Vec::from_iter((0..ROUNDS).map(|_| [open(&own, &format!(" {cost}")), open(&old, &format!(", {calls}"))]));
    let [now, before] =
        [0, 1].map(|build| [0, 1, 2].map(|at| median(&Vec::from_iter(rounds.iter().map(|it| it[build][at])))));
    let figures =
        [now, before].map(|[tail, totals, _]| format!("{totals:.0} ms, {:.1}× the tail's {tail:.0} ms", totals / tail));
    compared("Complete totals of a watched run of a million events", figures, "≤ 2× the tail", now[1] <= 2.0 * now[0]);
    let figures = [now, before].map(|[.., megabytes]| format!("{megabytes:.1} MB"));
    compared("That console's peak memory", figures, "≤ 64 MB", now[2] <= 64.0);
}
