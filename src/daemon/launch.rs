//! Finds the daemon, and starts one where none answers, where it is frozen, or where this build is newer.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;

use color_eyre::eyre::{Result, bail, eyre};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use super::place::Place;
use super::proxy;
use crate::domain::SECOND;
use crate::domain::secret::Secret;
use crate::protocol::{Greeting, Opening, PROTOCOL};
use crate::words::tr;

/// All that the daemon, and so a notify command, gets of the environment of whoever starts it: what is needed to find
/// files, programs and the network. It never gets a harness's keys.
pub const ENVIRONMENT: [&str; 27] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "LC_MESSAGES",
    "TZ",
    "TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "DSH_HOME",
    "DSH_WATCH_LOG",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
];

/// A daemon whose loop has not run for this long is frozen.
pub const FROZEN_AFTER: Duration = Duration::from_secs(3);
/// After a sleep of the machine its loop has not run either, but it greets within this time.
const GREETS_WITHIN: Duration = Duration::from_millis(700);
const PATIENCE: Duration = Duration::from_secs(15);

/// This build, as it was when the process began. Linux marks the path of a binary that has been replaced since.
static BUILD: LazyLock<(PathBuf, Greeting)> = LazyLock::new(|| {
    let path = std::env::current_exe().unwrap_or_default();
    let built = std::fs::metadata(&path).map_or(0, |about| about.mtime() * SECOND + about.mtime_nsec() / 1_000_000);
    let path =
        path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), PathBuf::from);
    (path, Greeting { protocol: PROTOCOL, version: env!("CARGO_PKG_VERSION").into(), built, pid: std::process::id() })
});

pub fn own_greeting() -> &'static Greeting {
    &BUILD.1
}

pub fn environment() -> BTreeMap<String, String> {
    let adopted = proxy::adopted();
    let names = ENVIRONMENT.iter().filter(|name| adopted.is_empty() || !proxy::is_about_proxy(name));
    let own = BTreeMap::from_iter(names.filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))));
    own.into_iter().chain(adopted).collect()
}

fn is_newer(one: &Greeting, other: &Greeting) -> bool {
    let numbers = |version: &str| Vec::from_iter(version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()));
    (numbers(&one.version), one.built) > (numbers(&other.version), other.built)
}

/// A connection on which the daemon has greeted.
pub struct Greeted {
    pub greeting: Greeting,
    pub stream: BufReader<UnixStream>,
    pub place: Place,
}

impl Greeted {
    pub fn is_newer(&self) -> bool {
        is_newer(&self.greeting, own_greeting())
    }

    pub async fn open(&mut self, opening: &Opening) -> Result<()> {
        Ok(self.stream.write_all(format!("{}\n", serde_json::to_string(opening)?).as_bytes()).await?)
    }

    /// For a process that has a harness's environment.
    pub async fn name_proxy(mut self) -> Result<()> {
        let mut variables = environment();
        variables.retain(|name, _| proxy::is_about_proxy(name));
        self.open(&Opening::Proxy {
            variables: variables.into_iter().map(|(name, value)| (name, Secret(value))).collect(),
        })
        .await
    }

    /// Returns when the daemon has ended.
    pub async fn stop(mut self) -> Result<()> {
        self.open(&Opening::Stop).await?;
        match timeout(PATIENCE, self.stream.read_to_end(&mut Vec::new())).await {
            Ok(_) => Ok(()),
            Err(_) => bail!(tr!("daemon-process-pid-does-not-end", pid = self.greeting.pid)),
        }
    }
}

/// What answers at the socket.
pub enum Found {
    Nothing,
    Frozen(Option<Pid>),
    Running(Box<Greeted>),
}

/// It starts nothing.
pub async fn find(state_dir: &Path) -> Found {
    for place in Place::all(state_dir) {
        let Ok(stream) = UnixStream::connect(place.socket()).await else { continue };
        let Some(owner) = stream.peer_cred().ok().filter(|owner| owner.uid() == rustix::process::getuid().as_raw())
        else {
            continue;
        };
        let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
        while timeout(GREETS_WITHIN, stream.read_until(b'\n', &mut line)).await.is_err() {
            if place.silence() >= FROZEN_AFTER {
                return Found::Frozen(owner.pid().and_then(Pid::from_raw));
            }
        }
        if let Ok(greeting) = serde_json::from_slice(&line) {
            return Found::Running(Greeted { greeting, stream, place }.into());
        }
    }
    Found::Nothing
}

/// Ends a frozen daemon. It may die at any instruction, so nothing is lost.
pub fn kill(pid: Option<Pid>) {
    tracing::warn!(?pid, "the daemon is frozen, and is killed");
    pid.into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL));
}

/// Gives a daemon that is no older than this build.
pub async fn connect(state_dir: &Path) -> Result<Greeted> {
    let (end, mut may_replace, mut starting) = (Instant::now() + PATIENCE, true, None::<Starting>);
    loop {
        match find(state_dir).await {
            Found::Running(daemon)
                if is_newer(own_greeting(), &daemon.greeting) && std::mem::take(&mut may_replace) =>
            {
                // It waits for the lock, so that no older client starts its own build in between.
                starting = Some(Starting::spawn(Some(daemon.greeting.pid))?);
                daemon.stop().await?;
            }
            Found::Running(daemon) if daemon.greeting.protocol != PROTOCOL => {
                bail!(tr!("daemon-is-dsh-watch-version", version = daemon.greeting.version))
            }
            Found::Running(daemon) => return Ok(*daemon),
            Found::Frozen(pid) => kill(pid),
            Found::Nothing => {
                if starting.as_mut().map_or(Ok(true), Starting::has_ended)? {
                    starting = Some(Starting::spawn(None)?);
                }
            }
        }
        if Instant::now() >= end {
            bail!(tr("daemon-does-not-answer"));
        }
        sleep(Duration::from_millis(1)).await;
    }
}

struct Starting {
    child: Child,
    /// What it says if it fails to start. A pipe would break when this process ends.
    errors: Option<std::fs::File>,
}

impl Starting {
    fn spawn(successor_of: Option<u32>) -> Result<Self> {
        let errors = tempfile::tempfile().ok();
        let stderr = errors.as_ref().and_then(|file| file.try_clone().ok()).map_or_else(Stdio::null, Stdio::from);
        let mut command = Command::new(&BUILD.0);
        command.args(["daemon", "run", "--on-demand"]).args(successor_of.map(|pid| format!("--after={pid}")));
        command
            .env_clear()
            .envs(environment())
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr);
        // SAFETY: `setsid` is one system call, and may be made between fork and exec.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let child = command
            .spawn()
            .map_err(|error| eyre!(tr!("daemon-cant-be-started-from-path", path = BUILD.0.display(), error)))?;
        Ok(Self { child, errors })
    }

    /// It ends without an error when it finds that another has been started.
    fn has_ended(&mut self) -> Result<bool> {
        let Some(status) = self.child.try_wait()? else { return Ok(false) };
        let mut said = String::new();
        if let Some(file) = &mut self.errors {
            file.rewind().and_then(|()| file.read_to_string(&mut said))?;
        }
        if status.code().is_some_and(|code| code != 0) {
            bail!(tr!("daemon-cant-start-why", why = said.trim().trim_start_matches("dsh-watch: ")));
        }
        Ok(true)
    }
}
