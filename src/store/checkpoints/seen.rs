//! What a folder looked like at its last checkpoint, by which the next one reads only the files that have changed.
//!
//! It is a cache. One that is missing, damaged or of another format only costs the time to read every file again.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::Checkpoints;
use crate::checkpoint::node::{Node, ObjectId};
use crate::domain::{Millis, SECOND};
use crate::store::git::millis;

const VERSION: u64 = 1;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    /// By the hash of their path.
    pub entries: HashMap<u64, Entry>,
    /// By the hash of a repository's path and its HEAD, the tree of that commit's files.
    pub committed: HashMap<u64, ObjectId>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub node: Node,
    /// The [`stamp`] that the file had when `node` was read from it.
    pub stamp: u64,
    /// The hash of the ignore rules that it was held against, and whether they matched.
    pub rules: u64,
    pub is_matched: bool,
}

pub fn key_of(path: &Path) -> u64 {
    xxh3_64(path.as_os_str().as_bytes())
}

/// It changes when the file does. `None` for a file that has just changed, and could again within one tick of its clock.
pub fn stamp(about: &Metadata, now: Millis) -> Option<u64> {
    let tick = if about.ctime_nsec() == 0 { 2 * SECOND } else { 20 };
    let numbers =
        [about.ino() as i64, about.size() as i64, about.mtime(), about.mtime_nsec(), about.ctime(), about.ctime_nsec()];
    let is_settled = (now - millis(about.ctime(), about.ctime_nsec())).abs() > tick;
    is_settled.then(|| xxh3_64(numbers.map(i64::to_le_bytes).as_flattened()))
}

/// Stands for the content of a file that is not read. A new link to the file leaves it as it is.
pub fn fingerprint(size: u64, modified: (i64, i64)) -> ObjectId {
    let mut id = ObjectId([1; 20]);
    let numbers = [size as i64, modified.0, modified.1].map(i64::to_le_bytes);
    id.0[..16].copy_from_slice(&xxh3_128(numbers.as_flattened()).to_le_bytes());
    id
}

impl Checkpoints {
    pub(super) fn seen_path(&self, folder: &Path) -> PathBuf {
        self.dir.join("seen").join(format!("{:016x}", key_of(folder)))
    }
}

impl Seen {
    pub fn load(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap_or_default();
        let whole = bytes.split_first_chunk().filter(|(sum, rest)| **sum == checksum(rest));
        whole.and_then(|(_, rest)| postcard::from_bytes(rest).ok()).unwrap_or_default()
    }

    pub fn save(&self, path: &Path) -> std::io::Result<()> {
        let bytes = postcard::to_allocvec(self).map_err(std::io::Error::other)?;
        crate::store::write_private(path, &[&checksum(&bytes)[..], &bytes].concat())
    }
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    (xxh3_64(bytes) ^ VERSION).to_le_bytes()
}
