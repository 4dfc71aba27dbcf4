//! The store of checkpoints. Only the daemon writes it; a client may read it.
//!
//! It is a bare git repository without references, so that git can read any checkpoint by the id of its tree. Beside
//! git's own `objects` it has `runs`, with a record for each run, and `seen`, with what each folder last looked like.

mod disk;
mod folder;
mod ignoring;
mod objects;
mod patch;
mod prune;
mod records;
mod repositories;
mod rewind;
mod scan;
mod seen;
mod summary;
mod take;
mod trees;
mod walk;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use self::repositories::{head_of, staged_in};
pub use self::rewind::check_nobody_works;
pub use self::summary::Counting;
use crate::checkpoint::history::Selection;
use crate::checkpoint::jobs::{Done, Job};
use crate::words::speaking;

#[derive(Clone, Debug)]
pub struct Checkpoints {
    dir: PathBuf,
    /// It is never part of a checkpoint.
    state_dir: PathBuf,
    home: Option<PathBuf>,
}

impl Checkpoints {
    pub fn in_state_dir(state_dir: &Path) -> Self {
        Self { dir: state_dir.join("checkpoints"), state_dir: state_dir.to_owned(), home: std::env::home_dir() }
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// It blocks, and any number of jobs may run at once.
    pub fn carry_out(&self, job: Job) -> Done {
        match job {
            Job::Take(take) => Done::Taken(take.root.clone(), self.take(&take)),
            Job::Sum { root, writes } => {
                let record = self.record(&root).ok().filter(|record| !record.folders().is_empty());
                let sum = |record| self.changes(&record, &Selection::default(), writes, Counting::Bounded).ok();
                Done::Summed(root, record.and_then(sum).map(|changes| changes.brief()))
            }
            Job::Rewind(order) => Done::Rewound(order.root.clone(), speaking(order.language, || self.rewind(&order))),
            Job::Survey { folder, limits } => Done::Surveyed(folder.clone(), self.survey(&folder, &limits)),
            Job::Disks { harness, folders } => Done::Disks(harness, self.disks(folders)),
            Job::Prune { max_age, max_bytes } => Done::Pruned(self.prune(max_age, max_bytes)),
        }
    }

    /// Makes the store if need be. While the file that this gives is open, pruning deletes no object.
    fn open_to_write(&self) -> io::Result<File> {
        if !self.dir.join("HEAD").exists() {
            ["objects", "refs", "runs"].iter().try_for_each(|name| super::create_private_dir(&self.dir.join(name)))?;
            fs::set_permissions(&self.dir, fs::Permissions::from_mode(0o700))?;
            super::write_private(&self.dir.join("HEAD"), b"ref: refs/heads/none\n")?;
        }
        let lock = File::open(&self.dir)?;
        lock.lock_shared().map(|()| lock)
    }
}

fn now() -> crate::domain::Millis {
    jiff::Timestamp::now().as_millisecond()
}
