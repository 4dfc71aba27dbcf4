//! Adds to each run what git says has changed in its workspace, and which other runs worked there.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::UNIX_EPOCH;

use super::Report;
use crate::domain::Millis;
use crate::domain::workspace::is_shared;
use crate::store::logs::StoredRun;
use crate::store::workspace;

/// As many as are named, and one to show that there are more.
const SHARERS_KEPT: usize = 6;

impl Report {
    /// Git is asked once for each folder. `unreported` are runs that the report leaves out.
    pub async fn look_at_workspaces(&mut self, unreported: Vec<StoredRun>) {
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
            if let Some(began) = run.first_began {
                by_folder.entry(run.workspace().to_owned()).or_default().push((began, run));
            }
        }
        for (folder, runs) in by_folder {
            let earliest = runs.iter().map(|(began, _)| *began).min().unwrap_or_default();
            let Some(read) = workspace::read(Path::new(&folder), earliest).await else { continue };
            let neighbours: Vec<_> =
                workers.iter().filter(|(other, _)| is_shared(other, &folder)).flat_map(|(_, runs)| runs).collect();
            for (began, run) in runs {
                run.changes = Some(read.as_ref().map(|all| all.since(began)).map_err(String::clone));
                let others = neighbours.iter().filter(|(id, ended)| *ended >= began && *id != run.id.short());
                run.sharers = others.take(SHARERS_KEPT).map(|(id, _)| id.clone()).collect();
            }
        }
    }
}
