//! `dsh-watch bridge`: the far end of `--ssh`. It does what has to be done on the harness's machine.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use color_eyre::eyre::{Result, bail, eyre};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Command;

use crate::daemon::launch::{self, Greeted};
use crate::domain::secret::Secret;
use crate::protocol::{Files, Location, Opening};
use crate::rpc::bridge::{self, Ask, GREETING, Login, Ran, Stream, VERSION};
use crate::rpc::{Endpoint, Http, Release};
use crate::store::discovery;
use crate::store::logs::StoredRun;

const ASK_LIMIT: u64 = 1 << 20;
/// Less than the other end waits before it takes the link for dead.
const LOGIN_PATIENCE: Duration = Duration::from_secs(3);

/// Gives the one stored run that a path or a session means. It may block.
pub type FindRun = dyn Fn(Option<PathBuf>, Option<&str>) -> Result<StoredRun> + Send + Sync;

/// Returns when its input ends.
pub async fn run(dsh_home: PathBuf, files: Files, find_run: Arc<FindRun>) -> Result<()> {
    let mut output = tokio::io::stdout();
    output.write_all(format!("{GREETING}{VERSION}\n").as_bytes()).await?;
    output.flush().await?;
    let accept = |stream| drop(tokio::spawn(serve(stream, dsh_home.clone(), files.clone(), find_run.clone())));
    let (_nobody, wanted) = tokio::sync::mpsc::unbounded_channel();
    bridge::carry(tokio::io::join(tokio::io::stdin(), output), yamux::Mode::Server, wanted, accept).await;
    Ok(())
}

async fn serve(stream: Stream, dsh_home: PathBuf, files: Files, find_run: Arc<FindRun>) -> Result<()> {
    let (mut stream, mut line) = (BufReader::new(stream), String::new());
    (&mut stream).take(ASK_LIMIT).read_line(&mut line).await?;
    let mut attached = None;
    let answer = match serde_json::from_str(&line) {
        Ok(Ask::Dial) => {
            let mut harness = TcpStream::connect(&*harness(&dsh_home)?.socket_addresses()?).await?;
            harness.set_nodelay(true)?;
            return Ok(tokio::io::copy_bidirectional(&mut stream, &mut harness).await.map(drop)?);
        }
        Ok(Ask::Daemon) => match open_daemon(&dsh_home, files).await {
            Ok(mut daemon) => {
                stream.write_all(spelled(Ok(&daemon.greeting))?.as_bytes()).await?;
                return Ok(tokio::io::copy_bidirectional(&mut stream, &mut daemon.stream).await.map(drop)?);
            }
            Err(error) => spelled::<()>(Err(error)),
        },
        Ok(Ask::Login) => spelled(login(&dsh_home).await),
        Ok(Ask::Run { arguments }) => spelled(run_self(&arguments, Stdio::piped()).await),
        Ok(Ask::Pipe { arguments }) => spelled(pipe_self(&arguments).await.map(|(ran, file)| {
            attached = Some(file);
            ran
        })),
        Ok(Ask::Changes { run, turn, is_fresh }) => spelled(super::changes::of_run(run, turn, is_fresh, files).await),
        Ok(Ask::FileDiff { root, turn, name }) => spelled(super::changes::of_file(root, turn, name).await),
        Ok(Ask::Logs { path, session }) => {
            let packing = tokio::task::spawn_blocking(move || pack(&find_run(path, session.as_deref())?));
            spelled(packing.await?.map(|(file, journal)| {
                attached = Some(file);
                journal
            }))
        }
        Err(_) => spelled::<()>(Err(eyre!("dsh-watch is too old for that (version mismatch).\nUpgrade it there."))),
    };
    stream.write_all(answer?.as_bytes()).await?;
    if let Some(file) = attached {
        tokio::io::copy(&mut tokio::fs::File::from_std(file), &mut stream).await?;
    }
    Ok(stream.shutdown().await?)
}

fn spelled<T: Serialize>(outcome: Result<T>) -> serde_json::Result<String> {
    Ok(serde_json::to_string(&outcome.map_err(|error| error.to_string()))? + "\n")
}

/// Opens a line to this machine's daemon for its harness, with this machine's own files.
async fn open_daemon(dsh_home: &Path, files: Files) -> Result<Greeted> {
    let url = harness_url(dsh_home)?;
    let location = Location { address: Endpoint::parse(&url)?.place(), url: Secret(url), ..Location::default() };
    let opening = Opening::Harness { location: Some(location), files, only_plugged: false };
    let mut daemon = launch::connect(&crate::store::state_dir()?).await?;
    daemon.stream.write_all((serde_json::to_string(&opening)? + "\n").as_bytes()).await?;
    Ok(daemon)
}

fn harness(dsh_home: &Path) -> Result<Endpoint> {
    Ok(Endpoint::parse(&harness_url(dsh_home)?)?)
}

fn harness_url(dsh_home: &Path) -> Result<String> {
    match discovery::url(dsh_home) {
        Some(url) => Ok(url),
        None if discovery::is_newer(dsh_home) => {
            bail!(
                "the plugin is of a newer version than dsh-watch.\nUpgrade dsh-watch there, and run `dsh-watch plugin install`."
            )
        }
        None => bail!(
            "no harness is running with the plugin.\nStart `dsh web` (or `npx @deepseek-ai/dsh web`) there, and leave `discovery` on in its config."
        ),
    }
}

async fn login(dsh_home: &Path) -> Result<Login> {
    let endpoint = harness(dsh_home)?;
    let http = Http::new(endpoint.clone(), None)?;
    let asking = async {
        if let Some(token) = &endpoint.token {
            http.log_in(token).await?;
        }
        Release::detect(&http).await
    };
    let outcome = tokio::time::timeout(LOGIN_PATIENCE, asking).await;
    let release = Some(outcome.map_err(|_| eyre!("the harness gives no answer.\nIt may be suspended or frozen."))??);
    Ok(Login { address: endpoint.to_string(), cookie: http.cookie().unwrap_or_default().0, release })
}

pub(super) async fn run_self(arguments: &[String], stdout: Stdio) -> Result<Ran> {
    let mut command = Command::new(std::env::current_exe()?);
    // This machine's own names for other harnesses must not lead it elsewhere.
    command.arg("--here").args(arguments).env_remove("DSH_WATCH_URL").stdin(Stdio::null()).kill_on_drop(true);
    let output = command.stdout(stdout).stderr(Stdio::piped()).spawn()?.wait_with_output().await?;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Ran { code: output.status.code().unwrap_or(1), stdout, stderr, piped: 0 })
}

/// Gives its standard output as a file.
async fn pipe_self(arguments: &[String]) -> Result<(Ran, std::fs::File)> {
    let mut file = tempfile::tempfile()?;
    let ran = run_self(arguments, file.try_clone()?.into()).await?;
    file.rewind()?;
    Ok((Ran { piped: file.metadata()?.len(), ..ran }, file))
}

/// The run's logs as they are stored, and its journal.
fn pack(run: &StoredRun) -> Result<(std::fs::File, Vec<crate::guards::entry::Entry>)> {
    let mut archive = zip::ZipWriter::new(tempfile::tempfile()?);
    let options =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored).large_file(true);
    for (number, log) in run.0.iter().enumerate() {
        archive.start_file(format!("{number}/session.jsonl"), options)?;
        std::io::copy(&mut log.open()?, &mut archive)?;
    }
    let mut file = archive.finish()?;
    file.flush().and_then(|()| file.rewind())?;
    Ok((file, run.journal()))
}
