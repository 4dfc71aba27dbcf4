//! From the key to a diff of 100,000 lines on the screen, on the real harness.

use std::time::Instant;

use crate::figures::*;
use crate::support::*;

/// Each with the file before the run, the command that changes it, and the first changed line.
const DIFFS: [(&str, &str, &str, &str); 3] = [
    ("a new file", ":", "seq -f 'new %g' 100000 > file", "+new 1"),
    ("every line rewritten", "seq -f 'old %g' 50000 > file", "sed -i s/old/new/ file", "-old 1"),
    ("every tenth line of 110,000", "seq -f 'old %g' 110000 > file", "sed -i '1~10s/old/new/' file", "+new 1"),
];

pub fn measure() {
    let dsh = Harness::start();
    let operator = Operator::new().env("DSH_HOME", dsh.home());
    assert_eq!(operator.run(&["plugin", "install"]).code, 0);
    until("the daemon", || operator.run(&["plugin", "status", "--check"]).code == 0);
    for (name, before, change, shown) in DIFFS {
        let prepare = format!("rm -f file; {before}");
        assert!(
            std::process::Command::new("sh").args(["-c", &prepare]).current_dir(dsh.cwd()).status().unwrap().success()
        );
        dsh.model.script("bench", [bash(change), say("Changed.")]);
        let session = dsh.create();
        dsh.prompt(&session, "[[bench]] go");
        let screen = operator.console(&["--session", &session]);
        screen.wait_for("Changed: 1 file");
        let pressed = Instant::now();
        screen.send("V");
        let millis = millis_between(pressed, screen.time_of(shown));
        target(
            format!("A diff of 100,000 lines opens: {name}"),
            format!("{millis:.0} ms"),
            "≤ 300 ms",
            millis <= 300.0,
        );
    }
}
