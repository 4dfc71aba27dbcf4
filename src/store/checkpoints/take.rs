//! Takes a checkpoint of all the folders in which a run works, and adds it to the run's record.

use std::path::Path;

use super::Checkpoints;
use super::repositories::is_replaced;
use super::trees::TreeReader;
use crate::checkpoint::history::Selection;
use crate::checkpoint::jobs::{Take, Taken};
use crate::checkpoint::record::{AnyPath, Checkpoint, Folder, Line, Record};
use crate::domain::changes::{Commit, FileChange};
use crate::domain::coverage::{Gap, Problem};
use crate::store::git::{Logged, MOST_COMMITS};

/// The subjects of the helper commits that git makes for each entry of the stash.
const STASH_PARTS: [&str; 2] = ["index on ", "untracked files on "];

impl Checkpoints {
    pub fn take(&self, take: &Take) -> Result<Taken, Problem> {
        let record = self.record(&take.root)?;
        let open = record.open();
        if open.is_none() && !take.is_open {
            return Ok(Taken::default());
        }
        if open.is_some() && take.is_open && !take.continues {
            // Nobody saw the last stretch of work end, so it is not known when that was.
            let (root, limits) = (take.root.clone(), take.limits.clone());
            self.take(&Take { root, limits, late_after: Some(0), ..Take::default() })?;
            return self.take(take);
        }
        let _unpruned = self.open_to_write()?;
        let mut checkpoint = Checkpoint {
            time: super::now(),
            turn: if take.is_open { take.turn } else { open.map_or(take.turn, |open| open.turn) },
            is_open: take.is_open,
            call: take.call.clone(),
            writes: take.writes,
            shared_with: take.shared_with.clone(),
            late_after: take.late_after.zip(open).map(|(after, open)| after.max(open.time)),
            ..Checkpoint::default()
        };
        let mut taken = self.scan_folders(take, &record, &mut checkpoint)?;
        open.into_iter().for_each(|open| self.add_commits(open, &mut checkpoint));
        checkpoint.gaps.extend(taken.gaps.iter().cloned().chain(take.has_jobs.then_some(Gap::Job(checkpoint.turn))));
        checkpoint.gaps.retain(|gap| !record.checkpoints().any(|(_, earlier)| earlier.gaps.contains(gap)));
        // A checkpoint that repeats the open one is left out of the record, unless a call has waited for it.
        let repeats = |open: &Checkpoint| {
            *open == Checkpoint { time: open.time, call: open.call.clone(), writes: open.writes, ..checkpoint.clone() }
        };
        if !(take.call.is_empty() && open.is_some_and(repeats)) {
            self.append(&take.root, &Line::Checkpoint(checkpoint))?;
        }
        if !taken.folders.is_empty()
            && let Some(first_turn) = take.compares_from
        {
            let record = self.record(&take.root)?;
            let history = self.history(&record, &Selection { first_turn, ..Selection::default() })?;
            let may_hide = |gap: &Gap| gap.hides_changes() && !matches!(gap, Gap::Open(_));
            taken.is_unchanged = history.changes().next().is_none() && !history.gaps(take.writes).iter().any(may_hide);
        }
        Ok(taken)
    }

    /// It fails only where an open folder can't be scanned. That one then stays open.
    fn scan_folders(&self, take: &Take, record: &Record, checkpoint: &mut Checkpoint) -> Result<Taken, Problem> {
        let (mut taken, open, known) = (Taken::default(), record.open(), record.folders());
        let mut scan = |path: &Path, folders: &mut Vec<Folder>| {
            let scanned = self.scan(path, known.contains(&path), &take.limits)?;
            taken.gaps.extend(scanned.gaps);
            taken.new_bytes += scanned.new_bytes;
            folders.push(scanned.folder);
            Ok::<_, Problem>(())
        };
        for folder in open.iter().flat_map(|open| &open.folders) {
            scan(&folder.path, &mut checkpoint.folders)?;
        }
        let mut refused = Vec::new();
        for wanted in if take.is_open { &take.folders[..] } else { &[] } {
            let outcome = match self.allowed_folder(wanted) {
                // The run has deleted it, which the checkpoint of the folder that had it shows.
                Err(Problem::Failed(_))
                    if checkpoint.folders.iter().any(|it| Path::new(wanted).starts_with(&*it.path)) =>
                {
                    Ok(())
                }
                Ok(path) if checkpoint.folders.iter().any(|folder| self.covers(folder, &path)) => Ok(()),
                path => path.and_then(|path| scan(&path, &mut checkpoint.folders)),
            };
            refused.extend(outcome.err().map(|why| Gap::Folder(wanted.clone(), why)));
        }
        taken.gaps.splice(..0, refused);
        taken.folders = checkpoint.folders.iter().map(|folder| folder.path.display().to_string()).collect();
        Ok(taken)
    }

    /// A folder within it is not covered where it is ignored, as a worktree there mostly is.
    fn covers(&self, folder: &Folder, inner: &Path) -> bool {
        let found = |below| TreeReader::new(self).find(folder.tree?.id, below);
        *folder.path == *inner
            || inner.strip_prefix(&*folder.path).ok().and_then(found).is_some_and(|it| it.is_folder())
    }

    fn add_commits(&self, open: &Checkpoint, checkpoint: &mut Checkpoint) {
        for Folder { path: folder, repositories, .. } in &mut checkpoint.folders {
            let before = open.folders.iter().filter(|earlier| earlier.path == *folder).flat_map(|it| &it.repositories);
            for later in repositories {
                let earlier = before.clone().find(|earlier| earlier.path == later.path);
                later.is_replaced = earlier.is_some_and(|earlier| is_replaced(earlier, later));
                let commits = self.commits_between((earlier, open.time), later, folder).unwrap_or_else(|error| {
                    checkpoint.gaps.push(Gap::Unread(error.to_string()));
                    Vec::new()
                });
                let drops_stash = ["drop", "clear"].iter().any(|verb| open.call.contains(&format!("stash {verb}")));
                let dropped = earlier.map(|earlier| self.commits_dropped(earlier, later, drops_stash, folder));
                match dropped.filter(|_| !later.is_replaced).transpose() {
                    Ok(dropped) => {
                        let dropped =
                            dropped.into_iter().flatten().map(|logged| logged.commit).filter(is_no_stash_part);
                        checkpoint.dropped.extend(dropped.take(MOST_COMMITS));
                    }
                    Err(error) => checkpoint.gaps.push(Gap::Unread(error.to_string())),
                }
                for Logged { commit, files } in commits.into_iter().rev().take(MOST_COMMITS).rev() {
                    let saved = files.into_iter().filter(|(change, _)| *change != FileChange::Deleted);
                    checkpoint.committed_files.extend(saved.map(|(_, file)| AnyPath(later.path.join(file))));
                    checkpoint.commits.extend(Some(commit).filter(is_no_stash_part));
                }
            }
        }
    }
}

fn is_no_stash_part(commit: &Commit) -> bool {
    !STASH_PARTS.iter().any(|start| commit.subject.starts_with(start))
}
