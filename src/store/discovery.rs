//! The file in which a loaded plugin leaves its harness's URL.

use std::path::{Path, PathBuf};

use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;

#[derive(Deserialize)]
struct Discovery {
    version: u32,
    url: String,
    pid: i32,
}

pub fn path(dsh_home: &Path) -> PathBuf {
    dsh_home.join("dsh-watch").join("discovery.json")
}

/// The URL with its token, if the harness that left it still runs. A killed one leaves its file behind.
pub fn url(dsh_home: &Path) -> Option<String> {
    let found: Discovery = serde_json::from_slice(&std::fs::read(path(dsh_home)).ok()?).ok()?;
    let is_alive = Pid::from_raw(found.pid.max(0)).is_some_and(|pid| test_kill_process(pid).is_ok());
    (found.version == 1 && is_alive).then_some(found.url)
}
