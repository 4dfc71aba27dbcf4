//! A console on a real harness that does nothing.

use std::thread::sleep;
use std::time::Duration;

use crate::figures::*;
use crate::process::Process;
use crate::support::*;

const LOOKS: usize = 600;
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub fn measure() {
    std::thread::scope(|scope| {
        for release in [Release::V0_1_0, Release::V0_2] {
            scope.spawn(move || measure_on(release));
        }
    });
}

fn measure_on(release: Release) {
    release.choose();
    let dsh = Harness::start();
    dsh.model.script("short", (0..30).map(|step| bash(format!("echo {step}"))));
    let session = dsh.create();
    dsh.prompt(&session, "[[short]] go");
    dsh.wait_turn_ends(&session, 1);
    let screen = Operator::new().console_sized(&["--url", &dsh.url(), "--session", &session], 120, 40);
    screen.wait_for("Turn 1 completed");
    sleep(Duration::from_secs(15));

    let (mut last, mut needless) = ((screen.bytes_written(), screen.text()), 0);
    let pct = Process(screen.pid()).core_pct(|| {
        for _ in 0..LOOKS {
            sleep(LOOK_EVERY);
            let now = (screen.bytes_written(), screen.text());
            needless += if now.1 == last.1 { now.0 - last.0 } else { 0 };
            last = now;
        }
    });
    let measured = format!("{pct:.3}% of a core, {needless} bytes that changed nothing");
    target(
        format!("Idle for a minute, on {}", release.version()),
        measured,
        "< 0.2%, 0 bytes",
        pct < 0.2 && needless == 0,
    );
}
