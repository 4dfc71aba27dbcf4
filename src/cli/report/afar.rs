//! Logs that are no files here. Over SSH the work is done there; over a URL the harness exports them.

use std::path::PathBuf;

use color_eyre::eyre::{OptionExt, Result, bail};
use tempfile::NamedTempFile;

use super::Scope;
use crate::cli::access;
use crate::client::line::Line;
use crate::config::Sources;
use crate::domain::Listing;
use crate::domain::place::Target;
use crate::follow::sessions::{Sessions, Unresolved};
use crate::harness::access::Access;
use crate::protocol::{self, Reply};
use crate::report::{Kept, Part};
use crate::rpc::Tunnel;
use crate::rpc::bridge::{Ask, Ran};
use crate::store::logs::{self, Found, FromAfar, Problem, StoredRun};
use crate::words::{language, tr};

/// With the machine's name.
pub async fn part(target: &Target, scope: &Scope<'_>) -> (String, Result<Part>) {
    let access = match access(target, scope.sources) {
        Ok(access) => access,
        Err(error) => return (target.name.clone().unwrap_or_default(), Err(error)),
    };
    let part = match access.http.tunnel() {
        Some(tunnel) => part_over_ssh(tunnel, scope).await,
        None => part_over_wire(&access, scope).await,
    };
    (access.name.clone().unwrap_or_else(|| access.http.endpoint().to_string()), part)
}

async fn part_over_ssh(tunnel: &Tunnel, scope: &Scope<'_>) -> Result<Part> {
    // Its days, its language and its currency must be ours, or the parts would not add up.
    let currency = serde_json::json!(scope.rules.prices.currency);
    let mut arguments = vec![
        "report".to_owned(),
        format!("--part={}", scope.zone.iana_name().unwrap_or_default()),
        format!("--part-language={}", serde_json::json!(language())),
        format!("--set=currency={}", currency.as_str().unwrap_or_default()),
    ];
    arguments.extend(scope.sources.flags.iter().map(|flag| format!("--set={flag}")));
    arguments.extend(scope.session.map(|session| format!("--session={session}")));
    arguments.extend(
        scope.since.map(jiff::Timestamp::from_millisecond).transpose()?.map(|since| format!("--since={since}")),
    );
    arguments.extend(["--".to_owned()].into_iter().chain(scope.paths.iter().map(|path| path.display().to_string())));
    let ran: Ran = tunnel.call(&Ask::Run { arguments }).await?;
    if ran.code != 0 {
        bail!(tr!(
            "on-host-why",
            host = tunnel.host.as_str(),
            why = ran.stderr.trim().trim_start_matches("dsh-watch: ")
        ));
    }
    Ok(serde_json::from_str(&ran.stdout).map_err(|_| tunnel.mismatch())?)
}

async fn part_over_wire(access: &Access, scope: &Scope<'_>) -> Result<Part> {
    let sessions = match access.listed().await {
        Ok(sessions) => sessions,
        // A URL that stands in the environment for good must not keep anyone from reading their own stopped harness.
        Err(error) if std::env::var_os("DSH_WATCH_URL").is_some() && access.name.is_none() => {
            let Ok(report) = scope.read_here(None).await else { return Err(error) };
            crate::cli::warn(&tr!("address-gives-no-answer", address = access.http.endpoint()));
            return Ok(report.into_part());
        }
        Err(error) => return Err(error),
    };
    if access.local_home(sessions.all().map(|listing| &listing.id).take(20)).is_some() {
        return Ok(scope.read_here(Some(access)).await?.into_part());
    }
    let roots = match chosen(&sessions, scope.session) {
        Err(Unresolved::Unknown(_)) => Vec::new(),
        roots => roots?,
    };
    let mut report = scope.read(exported(access, &roots).await?, &mut Kept::default())?;
    let mut daemon = Line::on_route(&access.http).await.ok().flatten();
    report.add_unstarted(scope.unstarted(daemon.as_mut()).await);
    super::add_reviews(&mut report, daemon.as_mut()).await;
    Ok(report.into_part())
}

/// Where this machine's harness keeps its logs in a database, it exports them. `None` where it doesn't, or is down.
pub async fn from_database(given: Option<&Access>, session: Option<&str>, sources: &Sources) -> Option<Result<Found>> {
    logs::database_in(&sources.dsh_home.as_ref()?.join("sessions"))?;
    let access = given.cloned().or_else(|| access(&Target::default(), sources).ok())?;
    let sessions = access.listed().await.ok()?;
    Some(match chosen(&sessions, session) {
        Ok(roots) => exported(&access, &roots).await,
        Err(unresolved) => Err(unresolved.into()),
    })
}

fn chosen<'a>(sessions: &'a Sessions, session: Option<&str>) -> Result<Vec<&'a Listing>, Unresolved> {
    let root = session.map(|wanted| sessions.resolve(wanted)).transpose()?;
    Ok(sessions.roots().filter(|other| root.as_ref().is_none_or(|root| other.id == *root)).collect())
}

async fn exported(access: &Access, roots: &[&Listing]) -> Result<Found> {
    // Only the daemon behind the plugin has the journals.
    let mut daemon = Line::on_route(&access.http).await.ok().flatten();
    let mut found = Found::default();
    for root in roots {
        let mut file = NamedTempFile::new()?;
        match access.http.export(&root.id, &mut file).await {
            Ok(()) => {
                let mut known = FromAfar { is_loaded: Some(root.loaded), journal: None };
                if let Some(line) = &mut daemon
                    && let Ok(Reply::Entries(_, entries)) = line.call(&protocol::Ask::Journal(root.id.clone())).await
                {
                    known.journal = Some(entries);
                }
                unpack(&file, &root.id.short(), known, &mut found);
            }
            Err(error) => found.problems.push(Problem { file: root.id.short(), text: error.brief(), refused: true }),
        }
    }
    Ok(found)
}

fn unpack(archive: &NamedTempFile, name: &str, known: FromAfar, found: &mut Found) {
    let Found { runs, problems } = logs::find(&[archive.path().to_owned()]);
    found.problems.extend(problems.into_iter().map(|problem| Problem { file: name.into(), ..problem }));
    for mut run in runs {
        run.0.iter_mut().for_each(|log| log.name = log.header.id.short());
        run.0[0].from_afar = Some(known.clone());
        found.runs.push(run);
    }
}

pub async fn only_run(
    target: &Target,
    path: Option<PathBuf>,
    session: Option<&str>,
    sources: &Sources,
) -> Result<StoredRun> {
    let (access, mut found) = (access(target, sources)?, Found::default());
    match access.http.tunnel() {
        Some(tunnel) => {
            let ask = Ask::Logs { path, session: session.map(String::from) };
            let ((journal, mut stream), file) = (tunnel.converse(&ask).await?, NamedTempFile::new()?);
            tokio::io::copy_buf(&mut stream, &mut tokio::fs::File::from_std(file.reopen()?)).await?;
            unpack(&file, tunnel.host.as_str(), FromAfar { is_loaded: None, journal: Some(journal) }, &mut found);
        }
        None => {
            let sessions = access.listed().await?;
            let roots = chosen(&sessions, session)?;
            if roots.len() != 1 {
                bail!(super::pick_one(roots.len()));
            }
            found = exported(&access, &roots).await?;
        }
    }
    super::warn(&found.problems);
    found.runs.pop().ok_or_eyre(tr("its-log-cant-be-read"))
}
