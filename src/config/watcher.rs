//! Notices saved changes by polling, which also works on network mounts and across renames.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use super::error::ConfigError;
use super::layers;
use super::resolved::Config;
use super::sources::Sources;
use super::texts::Texts;
use crate::domain::record::Row;

/// A second edit within the file system's tick (2 s at worst) can leave the same stamp. So for this many polls
/// after a change, the text is compared too.
const RECHECKS: u8 = 6;

pub struct Watcher {
    sources: Sources,
    stamps: [Option<Stamp>; 4],
    texts: Texts,
    rechecks_left: u8,
    is_unreported: bool,
}

impl Watcher {
    pub fn new(sources: Sources) -> Self {
        let (stamps, texts) = (stamps(&sources), sources.read());
        Self { sources, stamps, texts, rechecks_left: RECHECKS, is_unreported: false }
    }

    /// The files as the watcher last read them, so that no change falls between this and the next poll.
    pub fn load(&self) -> Result<Config, ConfigError> {
        layers::resolve(&self.texts, &self.sources.flags, self.sources.locale)
    }

    /// The row that keeps what has just loaded as the [last good settings](Sources::last_good).
    pub fn last_good_row(&self) -> Row {
        self.sources.last_good_row(&self.texts)
    }

    /// Reports a change without waiting for it to hold still, for a caller that has just saved it.
    pub fn poll_at_once(&mut self) -> Option<Result<Config, ConfigError>> {
        self.poll().or_else(|| self.is_unreported.then(|| self.poll()).flatten())
    }

    /// Call once or twice a second. A change is reported once, after it has held still for one poll, so that a file caught
    /// half saved is never loaded. The result may equal the last one, as when only a comment changed.
    pub fn poll(&mut self) -> Option<Result<Config, ConfigError>> {
        let stamps = stamps(&self.sources);
        // A failed read can mend without the file changing.
        let is_unreadable =
            [&self.texts.config, &self.texts.harness, &self.texts.secrets].iter().any(|file| file.is_unreadable());
        if stamps == self.stamps && self.rechecks_left == 0 && !is_unreadable {
            return None;
        }
        let texts = self.sources.read();
        if stamps != self.stamps || texts != self.texts {
            (self.stamps, self.texts) = (stamps, texts);
            (self.rechecks_left, self.is_unreported) = (RECHECKS, true);
            return None;
        }
        self.rechecks_left = self.rechecks_left.saturating_sub(1);
        // From the text that held still: reading again could catch the next save halfway.
        std::mem::take(&mut self.is_unreported).then(|| self.load())
    }
}

#[derive(PartialEq)]
struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
    /// The inode and its change time, which tell a replaced file even when its length and date were kept.
    inode: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = fs::metadata(path).ok()?;
        Some(Self {
            length: file.len(),
            modified: file.modified().ok(),
            inode: (file.ino(), file.ctime(), file.ctime_nsec()),
        })
    }
}

fn stamps(sources: &Sources) -> [Option<Stamp>; 4] {
    sources.paths().map(|path| Stamp::of(&path?))
}
