//! `dsh-watch daemon status | stop | run`, and the `daemon start` that the plugin runs.

use std::path::Path;

use color_eyre::eyre::{Result, bail};
use serde_json::json;

use super::args::DaemonAction;
use super::{print, say};
use crate::client::line::{Line, silent_daemon};
use crate::config::Sources;
use crate::daemon::launch::{self, Found};
use crate::daemon::{self, Options};
use crate::domain::text::json_line;
use crate::protocol::{DaemonStatus, Files, Greeting, HarnessStatus, Opening};
use crate::store;
use crate::system::signals::Endings;
use crate::words::{language, tr};

pub async fn run(action: DaemonAction, sources: &Sources) -> Result<()> {
    let (state_dir, files) = (store::state_dir()?, sources.files());
    match action {
        DaemonAction::Run { on_demand, after } => {
            let mut endings = Endings::listen()?;
            daemon::run(state_dir, files, Options { is_on_demand: on_demand, after }, endings.next()).await
        }
        DaemonAction::Start => {
            let daemon = launch::connect(&state_dir).await?;
            let socket = daemon.place.socket();
            daemon.name_proxy().await?;
            print(&json_line(&json!({"socket": socket.to_string_lossy(), "files": serde_json::to_value(files)?})))
        }
        DaemonAction::Stop => match launch::find(&state_dir).await {
            Found::Nothing => say(tr("no-daemon-runs")),
            Found::Frozen(pid) => {
                launch::kill(pid);
                say(tr("daemon-was-frozen-and-is-killed"))
            }
            Found::Running(running) => {
                let pid = running.greeting.pid;
                let leaves_runs = guards_alone(&state_dir, files).await.unwrap_or(false);
                running.stop().await?;
                say(&tr!("stopped-daemon-process-pid-plugin-console", pid))?;
                if leaves_runs { say(tr("stop-leaves-runs-unguarded")) } else { Ok(()) }
            }
        },
        DaemonAction::Status { json } => {
            let running = match launch::find(&state_dir).await {
                Found::Running(running) => *running,
                Found::Frozen(_) => bail!(tr("daemon-is-frozen")),
                Found::Nothing => {
                    bail!(tr("no-daemon-runs-it-starts"))
                }
            };
            let (greeting, place) = (running.greeting.clone(), running.place.clone());
            let opening = Opening::Machine { files, language: language() };
            let mut line = Line::local(running, &opening).await.ok_or_else(silent_daemon)?;
            let status = line.status().await?;
            if !json {
                return say(&(words(&greeting, &status) + &tr!("log-path", path = place.log().display())));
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

/// Whether the daemon guards work for which no plugin, console or guard would start the next one.
async fn guards_alone(state_dir: &Path, files: Files) -> Option<bool> {
    let Found::Running(running) = launch::find(state_dir).await else { return None };
    let mut line = Line::local(*running, &Opening::Machine { files, language: language() }).await?;
    let status = line.status().await.ok()?;
    let has_work =
        status.harnesses.iter().any(|harness| harness.guarded && !harness.plugin && harness.working_runs > 0);
    Some(has_work && super::notify::lasting_role(&status).is_none())
}

fn words(greeting: &Greeting, status: &DaemonStatus) -> String {
    let harness = |harness: &HarnessStatus| {
        let state = match (harness.up, harness.plugin, harness.guarded) {
            (false, ..) => tr("harness-down"),
            (_, true, _) => tr("guarded-through-its-plugin"),
            (_, _, true) => tr("guarded-over-wire"),
            _ => tr("not-guarded"),
        };
        let address = harness.address.as_deref().unwrap_or(tr("headless"));
        tr!("harness-address-state-runs-at-work", address, state, count = harness.working_runs)
    };
    let mut lines = vec![tr!("daemon-pid", pid = greeting.pid), tr!("daemon-version", version = greeting.version)];
    lines.extend(status.harnesses.iter().map(harness));
    lines.extend(status.clients.iter().map(|client| {
        let kind = json!(client.kind);
        tr!(
            "client-kind-harness",
            kind = kind.as_str().unwrap_or_default(),
            harness = client.harness.as_deref().unwrap_or_default()
        )
    }));
    lines.extend((status.undelivered > 0).then(|| tr!("undelivered-wake-ups-count", count = status.undelivered)));
    lines.extend(status.problems.iter().map(|problem| tr!("daemon-has-problem", problem)));
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}
