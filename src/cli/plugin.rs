//! `dsh-watch plugin install | uninstall | status`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use color_eyre::eyre::{OptionExt, Result, bail, eyre};

use super::args::PluginAction;
use crate::client::line::Line;
use crate::config::Sources;
use crate::domain::place::Target;
use crate::install::{Home, Installed, PATIENCE, Program};
use crate::protocol::Ask;
use crate::protocol::plugin::{DaemonState, PluginState};
use crate::rpc::{Endpoint, plugin_state};
use crate::store;
use crate::words::tr;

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
                _ if !late.is_empty() => tr!(
                    "plugin-installed-but-not-loaded",
                    place,
                    pids = late.join(tr("between-names-or")),
                    seconds = PATIENCE.as_secs()
                ),
                Installed::Current => tr!("plugin-in-place-is-up-to-date", place),
                _ => tr!("installed-plugin-in-place", place),
            }
        }
        (PluginAction::Uninstall, before) => {
            home.uninstall()?;
            match before {
                Installed::No => tr!("plugin-was-not-installed-in-place", place),
                _ => tr!("removed-plugin-from-place", place),
            }
        }
        (PluginAction::Status { check }, installed) => {
            return status(&installed_words(&installed, &dsh_home), check, target, sources).await;
        }
    };
    super::say(&text)
}

async fn status(installed: &str, check: bool, target: &Target, sources: &Sources) -> Result<()> {
    let ask = async {
        let access = super::connect(target, sources).await?;
        Result::<_>::Ok((plugin_state(&access.http).await?, access.http.endpoint()))
    };
    let answer =
        tokio::time::timeout(ANSWER_WITHIN, ask).await.unwrap_or_else(|_| Err(eyre!(tr("harness-gives-no-answer"))));
    let fix = match &answer {
        Ok((Some(PluginState { daemon: DaemonState::Up, .. }), _)) => None,
        Err(_) => Some(tr("start-dsh-web")),
        Ok(_) => Some(tr("run-plugin-install")),
    };
    let loaded = match answer {
        Ok((state, at)) => loaded(state, &at),
        Err(error) => tr!("unknown-why", why = error.to_string().replace('\n', " ")),
    };
    super::say(&tr!("installed-loaded", installed, loaded))?;
    if check && let Some(fix) = fix {
        bail!(tr!("plugin-is-not-working-fix", fix));
    }
    Ok(())
}

/// Returns the process ids of the harnesses that have not loaded the new plugin in time.
pub async fn install(home: &Home<'_>, program: &Program, sources: &Sources) -> Result<Vec<String>> {
    // A bad settings file is refused first, since the daemon would start on the defaults.
    sources.load()?;
    // The daemon stores the settings as a line opens, and has written them when it answers a farewell. A typo that is
    // made before the harness next starts then has good settings to fall back on.
    let mut line = Line::to_machine(sources.files()).await?;
    line.send(&Ask::RemindHarnesses { patch_file: home.patch_file(), presence: home.presence(program) });
    line.call(&Ask::Leave).await?;
    Ok(home.install(program)?.iter().map(i32::to_string).collect())
}

pub fn dsh_home(sources: &Sources) -> Result<PathBuf> {
    Ok(std::path::absolute(sources.dsh_home.as_ref().ok_or_eyre(tr("there-is-no-home-folder-set"))?)?)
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
        Installed::No => tr!("installed-no", place),
        Installed::Current => tr!("installed-yes", place),
        Installed::Moved(binary) => tr!("installed-for-program-that-is-gone", place, program = binary.display()),
        Installed::Other => tr!("installed-by-other-build", place),
    }
}

fn loaded(state: Option<PluginState>, at: &Endpoint) -> String {
    let Some(PluginState { daemon, trouble, version, pid, lacks, .. }) = state else {
        return tr!("loaded-no", at);
    };
    let state = match daemon {
        DaemonState::Up => tr!("loaded-yes", at, version, pid = pid.unwrap_or(0)),
        DaemonState::Away if trouble == Default::default() => tr!("loaded-starting", at),
        DaemonState::Away => tr!("loaded-with-daemon-away", at, trouble),
        DaemonState::Failed => tr!("loaded-without-daemon", at, trouble),
    };
    lacks.iter().fold(state, |lines, hook| tr!("lines-lacks-hook", lines, hook))
}
