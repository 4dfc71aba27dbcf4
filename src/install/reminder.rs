//! A harness that is starting can miss a change of its patch file: it first looks at the folder, and then begins to
//! watch it. Nothing shows that such a harness runs, so the daemon touches the file a few times after each install.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::running;

/// dsh 0.2 loads the file once that has been still for 2 s, so touches that came sooner would put the load off.
const TOUCH_EVERY: Duration = Duration::from_secs(4);
/// Together they take less time than a daemon stays after its last client.
const TOUCHES: usize = 6;

/// It ends early when a harness has left its mark in `presence`. The file's bytes never change.
pub fn remind_harnesses(patch_file: PathBuf, presence: PathBuf) {
    std::thread::spawn(move || {
        for _ in 0..TOUCHES {
            std::thread::sleep(TOUCH_EVERY);
            if !running::present(&presence).is_empty() {
                return;
            }
            let _ = File::open(&patch_file).and_then(|file| file.set_modified(SystemTime::now()));
        }
    });
}
