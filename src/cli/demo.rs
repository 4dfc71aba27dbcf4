//! `dsh-watch demo`: the real daemon and console on a simulated harness, all in this process.

use std::fs;
use std::time::Duration;

use color_eyre::eyre::{OptionExt, Result, bail};
use serde_json::Map;
use tempfile::TempDir;
use tokio::sync::oneshot;

use crate::client::console::{self, Options};
use crate::client::dialer::Dialer;
use crate::config::{LiveSettings, Sources};
use crate::daemon;
use crate::daemon::launch::{self, Found};
use crate::domain::queue::Request;
use crate::domain::secret::Secret;
use crate::guards::tasks::CHECK_KEY;
use crate::harness::access::Access;
use crate::protocol::plugin::{DaemonState, PluginState};
use crate::protocol::queue::QueueOrder;
use crate::protocol::{Location, Opening, PROTOCOL};
use crate::rpc::Endpoint;
use crate::sim::night::{self, Task};
use crate::store;
use crate::system::clock::now;
use crate::words::tr;

const SETTINGS: &str = "[guards]\ntimeoutMs = 60000\napprovalTimeoutMs = 60000\n";

/// Has this process, and what it starts, keep settings, state and projects in a folder that goes with the value.
///
/// # Safety
/// It changes the environment, so the process must have one thread.
pub unsafe fn move_to_own_folder() -> Result<TempDir> {
    // macOS's own temporary folder is too deep for the daemon's socket.
    let folder = TempDir::with_prefix_in("dsh-watch-demo-", "/tmp")?;
    for (variable, name) in [("XDG_CONFIG_HOME", "config"), ("XDG_STATE_HOME", "state"), ("DSH_HOME", "dsh")] {
        // SAFETY: as the caller has promised.
        unsafe { std::env::set_var(variable, folder.path().join(name)) };
    }
    let (config, projects) = (folder.path().join("config/dsh-watch"), folder.path().join("projects"));
    [&config, &projects, &folder.path().join("dsh")].into_iter().try_for_each(fs::create_dir_all)?;
    fs::write(config.join("config.toml"), SETTINGS)?;
    std::env::set_current_dir(projects)?;
    Ok(folder)
}

pub async fn run(sources: &Sources) -> Result<()> {
    let (settings, state_dir) = (LiveSettings::load(sources)?, store::state_dir()?);
    let options = daemon::Options { is_on_demand: false, after: None };
    let (stop, ending) = oneshot::channel::<()>();
    let daemon = tokio::spawn(daemon::run(state_dir.clone(), sources.files(), options, ending));
    let mut greeted = loop {
        match launch::find(&state_dir).await {
            Found::Running(greeted) => break greeted,
            _ if daemon.is_finished() => return daemon.await?,
            _ => tokio::time::sleep(Duration::from_millis(2)).await,
        }
    };

    let (harness, tasks) = night::start(&std::env::current_dir()?)?;
    let location = Some(Location { url: Secret(harness.url()), ..Location::default() });
    let opening = Opening::Plugin {
        protocol: PROTOCOL,
        pid: std::process::id(),
        started: now(),
        location,
        files: sources.files(),
    };
    greeted.open(&opening).await?;
    let state = PluginState { protocol: PROTOCOL, daemon: DaemonState::Up, ..PluginState::default() };
    harness.plug(greeted.stream, serde_json::to_string(&state)?).await.ok_or_eyre(tr("daemon-does-not-answer"))?;

    let access = Access::find(Some(Endpoint::parse(&harness.url())?), None, Some(state_dir.clone()))?;
    if let Err(refusal) = super::visit(&access, sources, None).await?.queue(order(tasks)).await? {
        bail!(refusal.why);
    }
    let machines = vec![Dialer::new(access, sources.files())];
    let outcome = console::run(Options { machines, first: Some(0), session: None, settings, is_demo: true }).await;
    // It must have written its last before the folder goes.
    drop(stop);
    let _ = daemon.await;
    outcome
}

fn order(tasks: Vec<Task>) -> QueueOrder {
    let mut order = QueueOrder::default();
    for Task { title, text, folder, check, follows_last } in tasks {
        let after = order.tasks.last().filter(|_| follows_last).map(|last| last.id.to_string());
        let settings = Map::from_iter([(CHECK_KEY.into(), check.into())]);
        let (id, title, text) = (Request::new_id(), Some(title.into()), text.into());
        order.tasks.push(Request { id, title, text, cwd: folder, settings, after, ..Request::default() });
    }
    order
}
