//! How much room there is on the disks.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Checkpoints;
use crate::checkpoint::jobs::{Disk, Limits};
use crate::domain::coverage::Problem;

/// A checkpoint that stores less is tried whatever the room, since it matters most when a run has filled the disk.
const SMALL: u64 = 1 << 20;

fn disk_of(folder: &Path) -> Option<Disk> {
    let existing = folder.ancestors().find(|above| above.exists())?;
    let about = rustix::fs::statvfs(existing).ok().filter(|about| about.f_blocks > 0)?;
    let (free, size) = (about.f_bavail * about.f_frsize, about.f_blocks * about.f_frsize);
    Some(Disk { device: existing.metadata().ok()?.dev(), folder: folder.display().to_string(), free, size })
}

impl Checkpoints {
    /// The disks of these folders and of the store, each once.
    pub(super) fn disks(&self, folders: BTreeSet<String>) -> Vec<Disk> {
        let mut devices = BTreeSet::new();
        let all = folders.iter().map(Path::new).chain([&*self.state_dir]).filter_map(disk_of);
        all.filter(|disk| devices.insert(disk.device)).collect()
    }

    /// Checkpoints must not be what fills a disk.
    pub(super) fn check_room(&self, bytes: u64, limits: &Limits) -> Result<(), Problem> {
        let lacks_room = |disk: Disk| bytes > disk.free.saturating_sub(disk.least_free() / 2);
        match () {
            () if bytes <= SMALL => Ok(()),
            () if bytes > limits.new_bytes => Err(Problem::StoreFull),
            () if disk_of(&self.dir).is_some_and(lacks_room) => Err(Problem::DiskFull),
            () => Ok(()),
        }
    }
}
