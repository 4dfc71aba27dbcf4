//! `dsh-watch plugin install | uninstall | status`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use color_eyre::eyre::{OptionExt, Result, bail, eyre};

use super::args::PluginAction;
use crate::client::line::Line;
use crate::config::Sources;
use crate::domain::place::Target;
use crate::install::{Home, Installed, Program, PATIENCE};
use crate::protocol::Ask;
use crate::protocol::plugin::{DaemonState, PluginState};
use crate::rpc::{Endpoint, plugin_state};
use crate::store;

/// A frozen harness takes a connection and then says nothing. A login over SSH can take 20 s.
const ANSWER_WITHIN: Duration = Duration::from_secs(25);

pub async fn run(action: PluginAction, target: &Target, sources: &Sources) -> Result<()> {
    let dsh_home = dsh_home(sources)?;
    let (home, place) = (Home(&dsh_home), dsh_home.display());
    let program = program(sources, &dsh_home)?;
    let text = match (action, home.installed(&program)?) {
        (PluginAction::Install, before) => {
            let late = install(&home, &program, sources).await?;
            match before {
                _ if !late.is_empty() => format!(
                    "Installed the plugin in {place}, but the harness with process id {} has not loaded it in {} s. When it does, a held turn may make one request; `dsh-watch plugin status` tells.",
                    late.join(" or "),
                    PATIENCE.as_secs()
                ),
                Installed::Current => format!("The plugin in {place} is up to date."),
                _ => format!(
                    "Installed the plugin in {place}. A running harness loads it within seconds; `dsh-watch plugin status` tells."
                ),
            }
        }
        (PluginAction::Uninstall, before) => {
            home.uninstall()?;
            match before {
                Installed::No => format!("The plugin was not installed in {place}."),
                _ => format!(
                    "Removed the plugin from {place}. A running harness unloads it within seconds, and turns that it held go on unless a console or a guard stops them."
                ),
            }
        }
        (PluginAction::Status { check }, installed) => {
            return status(&installed_words(&installed, &dsh_home), check, target, sources).await;
        }
    };
    super::print(&format!("{text}\n"))
}

async fn status(installed: &str, check: bool, target: &Target, sources: &Sources) -> Result<()> {
    let ask = async {
        let access = super::connect(target, sources).await?;
        Result::<_>::Ok((plugin_state(&access.http).await?, access.http.endpoint()))
    };
    let answer =
        tokio::time::timeout(ANSWER_WITHIN, ask).await.unwrap_or_else(|_| Err(eyre!("the harness gives no answer")));
    let fix = match &answer {
        Ok((Some(PluginState { daemon: DaemonState::Up, .. }), _)) => None,
        Err(_) => Some("Start `dsh web`, or mend what `loaded` says."),
        Ok(_) => Some("Run `dsh-watch plugin install`. If you just did, give the harness a few seconds."),
    };
    let loaded = match answer {
        Ok((state, at)) => loaded(state, &at),
        Err(error) => format!("unknown: {}", error.to_string().replace('\n', " ")),
    };
    super::print(&format!("installed: {installed}\nloaded: {loaded}\n"))?;
    if let Some(fix) = fix.filter(|_| check) {
        bail!("the plugin is not working.\n{fix}");
    }
    Ok(())
}

/// Returns the process ids of the harnesses that have not loaded it in time.
pub async fn install(home: &Home<'_>, program: &Program, sources: &Sources) -> Result<Vec<String>> {
    // The daemon would start on the defaults.
    sources.load()?;
    // The daemon stores the settings as a line opens, and has written them when it answers a farewell. A typo that is
    // made before the harness next starts then has good settings to fall back on.
    let mut line = Line::to_machine(sources.files()).await?;
    line.send(&Ask::RemindHarnesses { patch_file: home.patch_file(), presence: home.presence(program) });
    line.call(&Ask::Leave).await?;
    Ok(home.install(program)?.iter().map(i32::to_string).collect())
}

pub fn dsh_home(sources: &Sources) -> Result<PathBuf> {
    Ok(std::path::absolute(sources.dsh_home.as_ref().ok_or_eyre("there is no home folder.\nSet DSH_HOME.")?)?)
}

pub fn program(sources: &Sources, dsh_home: &Path) -> Result<Program> {
    // On macOS the path can be a link, by which one binary would count as two.
    let command = std::env::current_exe()?.canonicalize()?;
    let about = std::fs::metadata(&command)?;
    let build = format!("{} {} {:?}", env!("CARGO_PKG_VERSION"), about.len(), about.modified()?);
    let config_home = sources.config_file.as_deref().and_then(|file| file.parent()?.parent());
    let state_dir = store::state_dir()?;
    let folders =
        [("DSH_HOME", Some(dsh_home)), ("XDG_CONFIG_HOME", config_home), ("XDG_STATE_HOME", state_dir.parent())];
    let env = folders.into_iter().filter_map(|(name, folder)| Some((name, folder?.to_owned()))).collect();
    Ok(Program { command, build, env })
}

fn installed_words(installed: &Installed, dsh_home: &Path) -> String {
    let place = dsh_home.display();
    match installed {
        Installed::No => format!("no, not in {place}. Run `dsh-watch plugin install`"),
        Installed::Current => format!("yes, in {place}"),
        Installed::Moved(binary) => {
            format!("yes, in {place}, but for {}, which is gone. Run `dsh-watch plugin install`", binary.display())
        }
        Installed::Other => {
            format!(
                "yes, in {place}, but by another copy or build of dsh-watch, or for other folders. `dsh-watch plugin install` upgrades it"
            )
        }
    }
}

fn loaded(state: Option<PluginState>, at: &Endpoint) -> String {
    let Some(PluginState { daemon, trouble, version, pid, lacks, .. }) = state else {
        return format!("no, the harness at {at} runs without it");
    };
    let state = match daemon {
        DaemonState::Up => format!("yes, at {at}; its daemon is dsh-watch {version}, process {}", pid.unwrap_or(0)),
        DaemonState::Away if trouble == Default::default() => format!("starting, at {at}"),
        DaemonState::Away => format!("yes, at {at}, but its daemon is away: {trouble}"),
        DaemonState::Failed => format!("yes, at {at}, but it guards nothing: {trouble}"),
    };
    lacks.iter().fold(state, |lines, hook| format!("{lines}\nlacks: {}", hook.lack()))
}
