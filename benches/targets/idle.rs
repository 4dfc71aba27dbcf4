//! A console on a real harness that has the plugin, and does nothing.

use std::path::Path;
use std::sync::Barrier;
use std::thread::sleep;
use std::time::Duration;

use crate::figures::*;
use crate::plugged::Plugged;
use crate::process::Process;
use crate::support::*;

const LOOKS: usize = 600;
const LOOK_EVERY: Duration = Duration::from_millis(100);

struct Idle {
    core_pct: f64,
    /// Written to the terminal with no change on its screen.
    needless_bytes: usize,
}

pub fn measure(baseline: &Path) {
    let ready = &Barrier::new(2);
    let [own, old] = std::thread::scope(|scope| {
        let operators = [Operator::new(), Operator::new().using(baseline)];
        operators.map(|operator| scope.spawn(move || watch(operator, ready))).map(|watch| watch.join().unwrap())
    });
    let figures = [&own, &old]
        .map(|it| format!("{:.2}% of a core, {} bytes that changed nothing", it.core_pct, it.needless_bytes));
    let is_met = own.core_pct < 0.2 && own.needless_bytes == 0;
    compared("A console and the daemon, idle for a minute", figures, "< 0.2%, 0 bytes", is_met);
}

fn watch(operator: Operator, ready: &Barrier) -> Idle {
    let Plugged { dsh, operator } = &Plugged::start(operator);
    dsh.model.script("short", (0..30).map(|step| bash(format!("echo {step}"))));
    let session = dsh.create();
    dsh.prompt(&session, "[[short]] go");
    dsh.wait_turn_ends(&session, 1);
    let screen = operator.console_sized(&["--session", &session], 120, 40);
    screen.wait_for_all(&["Turn 1 completed", "ARMED (plugin)"]);
    ready.wait();
    sleep(Duration::from_secs(15));

    let (mut last, mut needless_bytes) = ((screen.bytes_written(), screen.text()), 0);
    let look = || {
        for _ in 0..LOOKS {
            sleep(LOOK_EVERY);
            let now = (screen.bytes_written(), screen.text());
            needless_bytes += if now.1 == last.1 { now.0 - last.0 } else { 0 };
            last = now;
        }
    };
    let mut daemon_pct = 0.0;
    let console_pct = Process(screen.pid()).core_pct(|| daemon_pct = Process::deciding_for(operator).core_pct(look));
    Idle { core_pct: console_pct + daemon_pct, needless_bytes }
}
