//! `dsh-watch diff` and `dsh-watch rewind`: finding the run, and which of its changes are meant.

pub mod diff;
pub mod rewind;

use std::path::{Component, Path, PathBuf};

use color_eyre::eyre::{Result, bail};

use super::WrongCall;
use crate::checkpoint::history::Selection;
use crate::checkpoint::record::{AnyPath, Record};
use crate::config::Sources;
use crate::domain::coverage::Gap;
use crate::domain::prices::Prices;
use crate::domain::text::one_line;
use crate::domain::{Listing, SessionId};
use crate::follow::sessions::{Sessions, Unresolved};
use crate::session::Session;
use crate::store::checkpoints::Checkpoints;
use crate::store::logs::{self, Progress, StoredRun};
use crate::words::tr;

const CHOICES_SHOWN: usize = 10;

/// A run of this machine.
struct Run {
    store: Checkpoints,
    root: SessionId,
    /// As its logs have it, unless those are gone.
    session: Option<Session>,
}

/// Whether this machine has the run's logs or its checkpoints.
pub fn is_here(session: Option<&str>, sources: &Sources) -> bool {
    let store = crate::store::state_dir().map(|state_dir| Checkpoints::in_state_dir(&state_dir));
    session.zip(store.ok()).is_none_or(|(wanted, store)| resolve(wanted, &store, sources).is_ok())
}

/// An id must tell the run from all others, also from those without checkpoints.
fn resolve(wanted: &str, store: &Checkpoints, sources: &Sources) -> Result<(SessionId, Option<StoredRun>)> {
    let mut stored =
        sources.dsh_home.as_ref().map(|home| logs::find(&[home.join("sessions")]).runs).unwrap_or_default();
    let listing = |id: &SessionId, parent: Option<&SessionId>| Listing {
        id: id.clone(),
        parent: parent.cloned(),
        ..Listing::default()
    };
    let logged = stored.iter().flat_map(|run| &run.0).map(|log| listing(&log.header.id, log.header.parent()));
    let recorded = store.runs()?.into_iter().map(|(_, root)| listing(&root, None));
    let root = match Sessions::from_iter(recorded.chain(logged)).resolve(wanted) {
        Err(Unresolved::Unknown(id)) => bail!(tr!("no-such-session-has-begun", id)),
        root => root?,
    };
    let logs = stored.iter().position(|run| run.root().id == root).map(|at| stored.swap_remove(at));
    Ok((root, logs))
}

impl Run {
    fn find(session: Option<&str>, sources: &Sources) -> Result<Self> {
        let store = Checkpoints::in_state_dir(&crate::store::state_dir()?);
        let Some(wanted) = session else {
            let line = |(_, root): &(_, SessionId)| {
                let folder = store.record(root).ok()?.folders().first()?.display().to_string();
                Some(format!("\n  --session {}  {}", root.short(), one_line(&folder, 100)))
            };
            let choices = String::from_iter(store.runs()?.iter().rev().filter_map(line).take(CHOICES_SHOWN));
            bail!(WrongCall(if choices.is_empty() {
                tr("no-run-has-checkpoints").into()
            } else {
                tr!("which-run", choices)
            }));
        };
        let (root, logs) = resolve(wanted, &store, sources)?;
        let session = logs.map(|logs| {
            let (mut session, prices) = (Session::new(root.clone()), Prices::default());
            logs.events(&Progress::hidden()).for_each(|(agent, event)| _ = session.fold(&agent, &event, &prices));
            session
        });
        Ok(Self { store, root, session })
    }

    fn writes(&self) -> Option<u64> {
        self.session.as_ref().map(|session| session.work.writes)
    }

    /// `None` for a run that made no call which could write. One that did, and has no checkpoints, is an error.
    fn record(&self) -> Result<Option<Record>> {
        let record = self.store.record(&self.root)?;
        if !record.folders().is_empty() {
            return Ok(Some(record));
        }
        if self.session.as_ref().is_some_and(|session| !session.work.may_have_written) {
            return Ok(None);
        }
        let refusal = record.checkpoints().flat_map(|(_, it)| &it.gaps).find(|gap| matches!(gap, Gap::Folder(..)));
        let why = refusal.map_or_else(|| tr("why-no-checkpoints").into(), ToString::to_string);
        bail!(tr!("run-has-no-checkpoints-why", id = self.root.short(), why))
    }

    /// From the start of `turn` on, and only the `paths`.
    fn selection(&self, record: &Record, turn: Option<u32>, paths: &[PathBuf]) -> Result<Selection> {
        let recorded = record.checkpoints().map(|(_, checkpoint)| checkpoint.turn);
        let turns = recorded.chain(self.session.as_ref().map(|session| session.root.turn)).max().unwrap_or_default();
        if let Some(turn) = turn.filter(|turn| !(1..=turns).contains(turn)) {
            bail!(WrongCall(tr!("run-has-no-turn", turn, count = turns)));
        }
        let mut selection = Selection { first_turn: turn.unwrap_or_default(), ..Selection::default() };
        if paths.is_empty() {
            return Ok(selection);
        }
        let (history, here) = (self.store.history(record, &Selection::default())?, std::env::current_dir().ok());
        let folders = record.folders();
        // As in git, a path starts from here. Where that names no change, it starts from a folder of the run, as lists do.
        let starts = Vec::from_iter(here.as_deref().into_iter().chain(folders.iter().copied()));
        let is_changed = |meant: &PathBuf| {
            let is_within = folders.iter().any(|folder| meant.starts_with(folder));
            is_within && history.steps.range(meant.clone()..).next().is_some_and(|(path, _)| path.starts_with(meant))
        };
        for path in paths {
            let spellings =
                starts.iter().map(|start| start.join(path)).flat_map(|path| [without_dots(&path), real(&path)]);
            let Some(meant) = spellings.into_iter().find(is_changed) else {
                let path = one_line(&path.to_string_lossy(), 200);
                bail!(tr!("run-did-not-change-path", id = self.root.short(), path));
            };
            selection.paths.push(AnyPath(meant));
        }
        Ok(selection)
    }
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        if part == Component::ParentDir {
            _ = plain.pop()
        } else {
            plain.push(part)
        }
        plain
    })
}

/// `path` with its links resolved, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let resolved =
        path.ancestors().find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    without_dots(&resolved.unwrap_or_default())
}

/// The words of a call of `command` on the run's own machine.
fn ssh_arguments(command: &str, session: Option<&str>, flags: Vec<Option<String>>, paths: &[PathBuf]) -> Vec<String> {
    let flags = flags.into_iter().flatten().chain(session.map(|session| format!("--session={session}")));
    let paths = paths.iter().map(|path| path.display().to_string());
    [command.to_owned()].into_iter().chain(flags).chain(["--".to_owned()]).chain(paths).collect()
}
