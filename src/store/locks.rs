//! Who enforces a run on this machine, and a watcher's word to that process that an answer is being typed.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::{Millis, SessionId};

const VERSION: u32 = 1;

fn path(state_dir: &Path, root: &SessionId, extension: &str) -> PathBuf {
    state_dir.join("locks").join(super::file_name(root, extension))
}

/// The system lets go of it when its process dies. Dropping it also removes its files.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    _file: File,
    /// Its last holder died with it, so the run has been guarded up to then.
    pub was_abandoned: bool,
}

impl Lock {
    /// `None` while another process has it.
    pub fn take(state_dir: &Path, root: &SessionId) -> io::Result<Option<Self>> {
        let path = path(state_dir, root, "lock");
        super::create_private_dir(&state_dir.join("locks"))?;
        let file = OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            outcome => outcome?,
        }
        let about = file.metadata()?;
        // Its last holder may have removed it between our open and our lock.
        if !std::fs::metadata(&path).is_ok_and(|named| named.ino() == about.ino()) {
            return Ok(None);
        }
        // On a full disk the lock holds all the same.
        let _ = file.write_all_at(format!("{{\"version\":{VERSION}}}\n").as_bytes(), 0);
        Ok(Some(Self { path, _file: file, was_abandoned: about.len() > 0 }))
    }

    pub fn is_held(state_dir: &Path, root: &SessionId) -> bool {
        File::open(path(state_dir, root, "lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.path.with_extension("typing"));
        let _ = std::fs::remove_file(&self.path);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Typing {
    version: u32,
    pub request: String,
    pub is_typing: bool,
    /// Of the last key.
    pub time: Millis,
}

impl Typing {
    pub fn write(state_dir: &Path, root: &SessionId, request: &str, is_typing: bool, time: Millis) -> io::Result<()> {
        let typing = Self { version: VERSION, request: request.to_owned(), is_typing, time };
        super::write_private(&path(state_dir, root, "typing"), &serde_json::to_vec(&typing)?)
    }

    pub fn read(state_dir: &Path, root: &SessionId) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(path(state_dir, root, "typing")).ok()?)
            .ok()
            .filter(|typing: &Self| typing.version == VERSION)
    }
}
