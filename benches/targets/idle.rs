//! A console on a real harness that does nothing.

use std::path::Path;
use std::sync::Barrier;
use std::thread::sleep;
use std::time::Duration;

use crate::figures::*;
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
    let own = Path::new(env!("CARGO_BIN_EXE_dsh-watch"));
    let consoles = [
        (own, Release::V0_1_0, false),
        (own, Release::V0_2, false),
        (own, Release::V0_2, true),
        (baseline, Release::V0_2, true),
    ];
    let ready = &Barrier::new(consoles.len());
    let [oldest, newest, with_plugin, baseline] = std::thread::scope(|scope| {
        let watches = consoles
            .map(|(binary, release, has_plugin)| scope.spawn(move || watch(binary, release, has_plugin, ready)));
        watches.map(|watch| watch.join().unwrap())
    });
    for (release, Idle { core_pct, needless_bytes }) in [(Release::V0_1_0, oldest), (Release::V0_2, newest)] {
        let measured = format!("{core_pct:.3}% of a core, {needless_bytes} bytes that changed nothing");
        let work = format!("Idle for a minute, on {}", release.version());
        target(work, measured, "< 0.2%, 0 bytes", core_pct < 0.2 && needless_bytes == 0);
    }
    let (own, first) = (with_plugin.core_pct, baseline.core_pct);
    let measured = format!("{own:.3}% of a core, {:.2}× the first release's {first:.3}%", own / first);
    target("Idle for a minute, with the plugin", measured, "≤ 1×", own <= first);
}

fn watch(binary: &Path, release: Release, has_plugin: bool, ready: &Barrier) -> Idle {
    release.choose();
    let operator = Operator::new();
    let home = operator.home().join("dsh");
    let operator = operator.env("DSH_HOME", &home);
    let mut builder = Harness::builder();
    if has_plugin {
        assert!(operator.program(binary, &["plugin", "install"]).output().unwrap().status.success());
        let patch = std::fs::read(home.join("cordis.patch.yml")).unwrap();
        builder = builder.before_start(move |home| std::fs::write(home.join("cordis.patch.yml"), patch).unwrap());
    }
    let dsh = builder.start();
    dsh.model.script("short", (0..30).map(|step| bash(format!("echo {step}"))));
    let session = dsh.create();
    dsh.prompt(&session, "[[short]] go");
    dsh.wait_turn_ends(&session, 1);
    let screen = Screen::open(&operator.program(binary, &["--url", &dsh.url(), "--session", &session]), 120, 40);
    screen.wait_for_all(&["Turn 1 completed", if has_plugin { "ARMED (plugin)" } else { "ARMED (wire)" }]);
    ready.wait();
    sleep(Duration::from_secs(15));

    let (mut last, mut needless_bytes) = ((screen.bytes_written(), screen.text()), 0);
    let mut look = || {
        for _ in 0..LOOKS {
            sleep(LOOK_EVERY);
            let now = (screen.bytes_written(), screen.text());
            needless_bytes += if now.1 == last.1 { now.0 - last.0 } else { 0 };
            last = now;
        }
    };
    // The daemon does work that the console once did, so both count.
    let mut daemon_pct = 0.0;
    let console_pct = Process(screen.pid()).core_pct(|| match operator.daemon().pid() {
        Some(_) => daemon_pct = Process::daemon_of(&operator).core_pct(look),
        None => look(),
    });
    let core_pct = console_pct + daemon_pct;
    Idle { core_pct, needless_bytes }
}
