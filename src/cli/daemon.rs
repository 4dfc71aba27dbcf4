//! `dsh-watch daemon status | stop | run`, and the `daemon start` that the plugin runs.

use color_eyre::eyre::{Result, bail};
use serde_json::json;

use super::args::DaemonAction;
use super::print;
use crate::client::line::{Line, silent_daemon};
use crate::config::Sources;
use crate::daemon::launch::{self, Found};
use crate::daemon::{self, Options};
use crate::domain::text::json_line;
use crate::protocol::{DaemonStatus, Greeting, HarnessStatus, Opening};
use crate::store;

pub async fn run(action: DaemonAction, sources: &Sources) -> Result<()> {
    let (state_dir, files) = (store::state_dir()?, sources.files());
    match action {
        DaemonAction::Run { on_demand, after } => {
            daemon::run(state_dir, files, Options { is_on_demand: on_demand, after }).await
        }
        DaemonAction::Start => {
            let socket = launch::connect(&state_dir).await?.place.socket();
            print(&json_line(&json!({"socket": socket.to_string_lossy(), "files": serde_json::to_value(files)?})))
        }
        DaemonAction::Stop => match launch::find(&state_dir).await {
            Found::Nothing => print("No daemon runs.\n"),
            Found::Frozen(pid) => {
                launch::kill(pid);
                print("The daemon was frozen, and is killed.\n")
            }
            Found::Running(running) => {
                let pid = running.greeting.pid;
                running.stop().await?;
                print(&format!(
                    "Stopped the daemon, process {pid}. A plugin, a console or a guard that needs one starts the next.\n"
                ))
            }
        },
        DaemonAction::Status { json } => {
            let running = match launch::find(&state_dir).await {
                Found::Running(running) => *running,
                Found::Frozen(_) => bail!(
                    "the daemon is frozen.\nWhatever needs it next replaces it, and `dsh-watch daemon stop` ends it."
                ),
                Found::Nothing => {
                    bail!("no daemon runs.\nIt starts by itself when the plugin, a console or a command needs it.")
                }
            };
            let (greeting, place) = (running.greeting.clone(), running.place.clone());
            let mut line = Line::local(running, &Opening::Machine { files }).await.ok_or_else(silent_daemon)?;
            let status = line.status().await?;
            if !json {
                return print(&format!("{}log: {}\n", words(&greeting, &status), place.log().display()));
            }
            // The values may hold a proxy's password.
            let environment = Vec::from_iter(status.environment.keys());
            print(&json_line(&json!({
                "pid": greeting.pid,
                "version": greeting.version,
                "harnesses": status.harnesses,
                "clients": status.clients,
                "undelivered": status.undelivered,
                "problems": status.problems,
                "environment": environment,
                "socket": place.socket().to_string_lossy(),
                "log": place.log().to_string_lossy(),
            })))
        }
    }
}

fn words(greeting: &Greeting, status: &DaemonStatus) -> String {
    let harness = |harness: &HarnessStatus| {
        let state = match (harness.up, harness.plugin, harness.guarded) {
            (false, ..) => "down",
            (_, true, _) => "guarded through its plugin",
            (_, _, true) => "guarded over the wire",
            _ => "not guarded",
        };
        let address = harness.address.as_deref().unwrap_or("headless");
        format!("harness: {address}, {state}; runs at work: {}", harness.working_runs)
    };
    let mut lines = vec![format!("pid: {}", greeting.pid), format!("version: {}", greeting.version)];
    lines.extend(status.harnesses.iter().map(harness));
    lines.extend(status.clients.iter().map(|client| {
        let kind = json!(client.kind);
        format!("client: {} {}", kind.as_str().unwrap_or_default(), client.harness.as_deref().unwrap_or_default())
    }));
    lines.extend((status.undelivered > 0).then(|| format!("undelivered wake-ups: {}", status.undelivered)));
    lines.extend(status.problems.iter().map(|problem| format!("problem: {problem}")));
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
