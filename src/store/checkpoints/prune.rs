//! Deletes the checkpoints of old runs, and then each object that nothing needs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;

use std::path::PathBuf;
use std::time::SystemTime;

use foldhash::HashSet;
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::Checkpoints;
use super::seen::Seen;
use crate::checkpoint::node::{Node, ObjectId};
use crate::domain::{DAY, Millis, SessionId};

impl Checkpoints {
    /// Returns the bytes that are left. A limit of 0 is none.
    ///
    /// It stops at three quarters of `max_bytes`, so that the first checkpoint of another folder has room. The newest
    /// run is never deleted for its size, and neither is one at work.
    pub fn prune(&self, max_age: Millis, max_bytes: u64) -> u64 {
        let mut runs = self.runs().unwrap_or_default();
        let is_at_rest = |root: &SessionId| !self.record(root).is_ok_and(|record| record.open().is_some());
        let is_old = |(written, root): &mut (SystemTime, SessionId)| {
            let age = written.elapsed().unwrap_or_default().as_millis() as Millis;
            max_age > 0 && age > max_age && (is_at_rest(root) || age > max_age + DAY)
        };
        let mut doomed = Vec::from_iter(runs.extract_if(.., is_old).map(|(_, root)| root));
        runs.pop();
        let mut has_swept = false;
        loop {
            if !doomed.is_empty() || has_swept {
                doomed.iter().for_each(|root| _ = fs::remove_file(self.record_path(root)));
                self.delete_unneeded().unwrap_or_else(|error| tracing::warn!(%error, "checkpoints were not pruned"));
            }
            let size = self.size();
            if max_bytes == 0 || size <= max_bytes / 4 * 3 || (has_swept && runs.is_empty()) {
                return size;
            }
            // The first round takes only what a checkpoint that failed has left behind.
            let oldest = if std::mem::replace(&mut has_swept, true) { runs.len().div_ceil(10) } else { 0 };
            doomed = runs.drain(..oldest).map(|(_, root)| root).filter(is_at_rest).collect();
        }
    }

    /// The bytes that the store takes on the disk.
    pub fn size(&self) -> u64 {
        let files = WalkDir::new(&self.dir).into_iter().flatten().filter(|file| file.file_type().is_file());
        files.filter_map(|file| file.metadata().ok()).map(|about| about.blocks() * 512).sum()
    }

    /// Checkpoints wait only for the second round of marking, which reads just what is new, and for the deleting.
    fn delete_unneeded(&self) -> io::Result<()> {
        let mut needed = HashSet::default();
        self.mark_needed(&mut needed)?;
        let files = WalkDir::new(self.dir.join("objects")).into_iter().flatten().filter(|it| it.file_type().is_file());
        let is_needed = |needed: &HashSet<ObjectId>, path: &PathBuf| {
            let mut names = path.iter().rev().map(|name| name.to_str().unwrap_or_default());
            let id = names.next().zip(names.next()).and_then(|(rest, start)| format!("{start}{rest}").parse().ok());
            id.is_some_and(|id| needed.contains(&id))
        };
        let unneeded = Vec::from_iter(files.map(|file| file.into_path()).filter(|path| !is_needed(&needed, path)));

        let lock = File::open(&self.dir)?;
        lock.lock()?;
        let caches = self.mark_needed(&mut needed)?;
        for cache in fs::read_dir(self.dir.join("seen")).into_iter().flatten().flatten().map(|file| file.path()) {
            let Seen { entries, committed } = Seen::load(&cache);
            let stored = entries.values().filter(|entry| entry.node.is_kept()).map(|entry| entry.node.id);
            // A cache must name no object that is gone, or the next checkpoint would lack it.
            if !caches.contains(&cache) || stored.chain(committed.into_values()).any(|id| !needed.contains(&id)) {
                fs::remove_file(cache)?;
            }
        }
        unneeded.iter().filter(|path| !is_needed(&needed, path)).for_each(|path| _ = fs::remove_file(path));
        Ok(())
    }

    /// Returns the caches of the folders that some record names. It fails if any record can't be read, since nobody
    /// knows what that one needs.
    fn mark_needed(&self, needed: &mut HashSet<ObjectId>) -> io::Result<BTreeSet<PathBuf>> {
        let mut caches = BTreeSet::new();
        for (_, root) in self.runs()? {
            let record = self.record(&root)?;
            caches.extend(record.folders().into_iter().map(|folder| self.seen_path(folder)));
            let moves = record.rewinds().flat_map(|(_, rewind, _)| &rewind.moves);
            let mut nodes =
                Vec::from_iter(moves.flat_map(|it| [it.from, it.to]).flatten().filter(|it| it.has_content()));
            for (_, checkpoint) in record.checkpoints() {
                nodes.extend(checkpoint.folders.iter().filter_map(|folder| folder.tree));
                nodes.extend(checkpoint.repositories().filter_map(|it| it.committed).map(|id| Node::folder(0, id)));
                needed.extend(checkpoint.repositories().filter_map(|repository| repository.references));
            }
            while let Some(node) = nodes.pop() {
                if node.is_kept() && needed.insert(node.id) && node.is_folder() {
                    nodes.extend(self.tree(node.id)?.into_values());
                }
            }
        }
        Ok(caches)
    }
}
