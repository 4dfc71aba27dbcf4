//! The tools that a harness has lately offered to its model. Only its logs name those of plugins and MCP servers.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::find::is_log_name;
use super::lines::{Lines, Progress};
use crate::decode::mend_surrogates;

const NEWEST_LOGS: usize = 20;
/// A session's first request comes within its first few dozen events.
const FIRST_LINES: usize = 200;

pub fn offered_tools(dsh_home: &Path) -> Vec<String> {
    let files = walkdir::WalkDir::new(dsh_home.join("sessions")).into_iter().flatten();
    let mut logs: Vec<_> =
        files.filter(|file| file.file_type().is_file() && is_log_name(&file.file_name().to_string_lossy())).collect();
    logs.sort_by_cached_key(|log| Reverse(log.metadata().ok().and_then(|about| about.modified().ok())));
    let names = logs.iter().take(NEWEST_LOGS).filter_map(|log| of_first_request(log.path())).flatten();
    BTreeSet::from_iter(names).into_iter().collect()
}

fn of_first_request(log: &Path) -> Option<Vec<String>> {
    let mut lines = Lines::open(log, 0, &Progress::hidden()).ok()?;
    let request = std::iter::from_fn(|| lines.next().ok()?).take(FIRST_LINES).find_map(|line| {
        let event: Value = serde_json::from_str(&mend_surrogates(str::from_utf8(&line).ok()?)).ok()?;
        (event["type"] == "request/header").then_some(event)
    })?;
    let tools = request["data"]["header"]["tools"].as_array()?;
    Some(tools.iter().filter_map(|tool| tool["name"].as_str().map(str::to_owned)).collect())
}
