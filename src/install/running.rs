//! Which running harnesses have loaded a row of ours. A loaded plugin leaves a file that is named by its process id.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, test_kill_process};
use serde_json::Value;

/// How long a harness gets to load a new plugin. An idle one takes about 3 s.
pub const PATIENCE: Duration = Duration::from_secs(20);
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// The process ids of the harnesses that run this entry of the patch file.
pub fn harnesses(entry: &Value) -> BTreeSet<i32> {
    entry["config"]["presence"].as_str().map(Path::new).map(present).unwrap_or_default()
}

/// The process ids of the running harnesses that have left their mark in `presence`.
pub fn present(presence: &Path) -> BTreeSet<i32> {
    let marks = std::fs::read_dir(presence).into_iter().flatten().flatten();
    marks.filter_map(|mark| mark.file_name().to_str()?.parse().ok()).filter(|pid| is_alive(*pid)).collect()
}

/// Waits until each of the harnesses has left its mark in `presence`, or has ended. Returns those that did neither.
pub fn wait_for(mut harnesses: BTreeSet<i32>, presence: &Path) -> BTreeSet<i32> {
    let start = Instant::now();
    loop {
        let loaded = present(presence);
        harnesses.retain(|pid| is_alive(*pid) && !loaded.contains(pid));
        if harnesses.is_empty() || start.elapsed() > PATIENCE {
            return harnesses;
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

/// A harness that was killed leaves its files behind.
fn is_alive(pid: i32) -> bool {
    Pid::from_raw(pid.max(0)).is_some_and(|pid| test_kill_process(pid).is_ok())
}
