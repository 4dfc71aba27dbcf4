//! Adds to each run what it has changed, and which other runs worked in its folder.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::Report;
use crate::domain::changes::{RunFacts, Source, is_shared};
use crate::domain::{Millis, SessionId};
use crate::store::logs::StoredRun;
use crate::store::{changes, guess};

const SHARERS_KEPT: usize = 20;

impl Report {
    pub fn roots(&self) -> impl Iterator<Item = &SessionId> {
        self.runs.iter().map(|run| &run.id)
    }

    /// `unreported` are runs that the report leaves out. Unless the logs `are_own`, a folder that is missing may be on
    /// another machine, so nothing is said of it.
    pub fn look_at_workspaces(&mut self, unreported: Vec<StoredRun>, are_own: bool) {
        let written = |run: &StoredRun| Some(run.0[0].modified?.duration_since(UNIX_EPOCH).ok()?.as_millis() as Millis);
        let unreported =
            unreported.iter().filter_map(|run| Some((run.root().cwd.clone()?, run.root().id.short(), written(run)?)));
        let mut workers = BTreeMap::<String, Vec<(String, Millis)>>::new();
        for (folder, id, ended) in
            self.runs.iter().map(|run| (run.workspace().to_owned(), run.id.short(), run.ended)).chain(unreported)
        {
            workers.entry(folder).or_default().push((id, ended));
        }
        let mut by_folder = BTreeMap::<String, Vec<_>>::new();
        for run in &mut self.runs {
            if let Some(began) = run.first_began.filter(|_| are_own || Path::new(run.workspace()).is_dir()) {
                by_folder.entry(run.workspace().to_owned()).or_default().push((began, run));
            }
        }
        for (folder, runs) in by_folder {
            // Git is asked once for each folder, and only if some run there needs a guess.
            let earliest = runs.iter().map(|(began, _)| *began).min().unwrap_or_default();
            let look = LazyCell::new(|| guess::Look::at(Path::new(&folder), earliest));
            let neighbours: Vec<_> =
                workers.iter().filter(|(other, _)| is_shared(other, &folder)).flat_map(|(_, runs)| runs).collect();
            for (began, run) in runs {
                let (root, may_have_written) = (run.id.clone(), run.may_have_written);
                let facts = RunFacts { root, folder: folder.clone(), began, may_have_written, writes: run.writes };
                let mut changes = changes::of_run(&facts, None, || look.since(began));
                if changes.source == Source::Guess {
                    let others = neighbours.iter().filter(|(id, ended)| *ended >= began && *id != run.id.short());
                    changes.shared_with = others.take(SHARERS_KEPT).map(|(id, _)| id.clone()).collect();
                }
                if let Some(result) = run.standing.result.as_mut().filter(|_| changes.source == Source::Checkpoints) {
                    result.add_changes(&changes.brief());
                }
                run.changes = Some(changes);
            }
        }
    }
}
