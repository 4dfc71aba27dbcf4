//! Where the daemon's socket, lock and log are. Only its user can enter that folder.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::store;

/// A socket's path has 104 bytes at most on macOS, and 108 on Linux.
const LONGEST_SOCKET_PATH: usize = 100;

#[derive(Clone, Debug)]
pub struct Place(PathBuf);

impl Place {
    /// The one in the state folder, and a spare for where that can't hold a socket. The gates must act even then.
    pub fn all(state_dir: &Path) -> Vec<Self> {
        let name = xxhash_rust::xxh3::xxh3_64(state_dir.as_os_str().as_encoded_bytes());
        let spare = PathBuf::from(format!("/tmp/dsh-watch-{}-{name:016x}", rustix::process::getuid().as_raw()));
        let places = [state_dir.join("daemon"), spare].map(Self);
        places.into_iter().filter(|place| place.socket().as_os_str().len() <= LONGEST_SOCKET_PATH).collect()
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("socket")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("log")
    }

    /// The daemon keeps this file locked, and dates it while its loop runs.
    pub fn open_lock(&self) -> io::Result<File> {
        store::create_private_dir(&self.0)?;
        let about = fs::symlink_metadata(&self.0)?;
        if !about.is_dir() || about.uid() != rustix::process::getuid().as_raw() {
            return Err(io::Error::other(format!("{} is not this user's own folder", self.0.display())));
        }
        fs::set_permissions(&self.0, fs::Permissions::from_mode(0o700))?;
        OpenOptions::new().append(true).create(true).mode(0o600).open(self.0.join("lock"))
    }

    /// For how long the daemon's loop has not run.
    pub fn silence(&self) -> Duration {
        let dated = fs::metadata(self.0.join("lock")).and_then(|about| about.modified());
        // A date in the future is from before the clock was set back, and no sign of life either.
        dated.map_or(Duration::MAX, |dated| dated.elapsed().unwrap_or_else(|ahead| ahead.duration()))
    }
}
