//! A model of the store of checkpoints: which runs have an open one. A job that its daemon doesn't outlive does nothing.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::checkpoint::jobs::{Done, Job, Taken};
use dsh_watch::domain::SessionId;
use dsh_watch::domain::changes::Brief;
use dsh_watch::domain::coverage::Problem;

#[derive(Default)]
pub struct Store {
    /// By run, the turn of its open checkpoint.
    pub open: BTreeMap<SessionId, u32>,
    /// The runs of which a checkpoint has failed, since their last one that did not.
    pub failed: BTreeSet<SessionId>,
}

impl Store {
    pub fn carry_out(&mut self, job: Job, is_disk_full: bool) -> Done {
        match job {
            Job::Take(take) if is_disk_full => {
                self.failed.insert(take.root.clone());
                Done::Taken(take.root, Err(Problem::DiskFull))
            }
            Job::Take(take) => {
                self.failed.remove(&take.root);
                self.open.remove(&take.root);
                self.open.extend(take.is_open.then(|| (take.root.clone(), take.turn)));
                Done::Taken(take.root, Ok(Taken::default()))
            }
            Job::Sum { root, .. } => Done::Summed(root, Some(Brief { files: 1, complete: true, ..Brief::default() })),
            Job::Survey { folder, .. } => Done::Surveyed(folder, Vec::new()),
            Job::Disks { harness, .. } => Done::Disks(harness, Vec::new()),
            Job::Prune { .. } => Done::Pruned(0),
            Job::Rewind(order) => panic!("nobody has asked for {order:?}"),
        }
    }
}
