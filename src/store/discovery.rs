//! The file in which the daemon leaves the URL of a harness that has loaded the plugin.

use std::path::{Path, PathBuf};

use rustix::process::{Pid, test_kill_process};
use serde_json::Value;

const VERSION: u64 = 1;

pub fn path(dsh_home: &Path) -> PathBuf {
    dsh_home.join("dsh-watch").join("discovery.json")
}

fn read(dsh_home: &Path) -> Option<Value> {
    serde_json::from_slice(&std::fs::read(path(dsh_home)).ok()?).ok()
}

/// The URL with its token, if the harness that left it still runs. A killed one leaves its file behind.
pub fn url(dsh_home: &Path) -> Option<String> {
    let found = read(dsh_home).filter(|found| found["version"] == VERSION)?;
    test_kill_process(Pid::from_raw(i32::try_from(found["pid"].as_u64()?).ok()?)?).ok()?;
    found["url"].as_str().map(String::from)
}

/// Leaves a URL and its harness's process id, or takes them away.
pub fn write(dsh_home: &Path, found: Option<(&str, u32)>) -> std::io::Result<()> {
    match found {
        Some((url, pid)) => {
            let json = serde_json::json!({"version": VERSION, "url": url, "pid": pid});
            super::write_private(&path(dsh_home), json.to_string().as_bytes())
        }
        None => std::fs::remove_file(path(dsh_home)),
    }
}

pub fn is_newer(dsh_home: &Path) -> bool {
    read(dsh_home).is_some_and(|found| found["version"].as_u64() > Some(VERSION))
}
