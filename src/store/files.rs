//! Names a run's files, and writes a file whole or not at all.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::domain::SessionId;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// One line of a run's journal or of its record of checkpoints.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Versioned<T> {
    pub version: u32,
    #[serde(flatten)]
    pub line: T,
}

/// An id comes from the harness, so it must not be able to name another folder.
pub fn file_name_of(root: &SessionId) -> String {
    url::form_urlencoded::byte_serialize(root.as_str().as_bytes()).chain([".jsonl"]).collect()
}

pub fn run_of_file_name(name: &OsStr) -> Option<SessionId> {
    let escaped = name.to_str()?.strip_suffix(".jsonl")?;
    Some(SessionId::from(&*url::form_urlencoded::parse(escaped.as_bytes()).next()?.0))
}

pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Opens a file of lines to append to, and makes it with mode 0600 if need be.
pub fn open_to_append(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), create_private_dir)?;
    OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)
}

/// A file of ours, with mode 0600.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    write(path, content, |_| Ok(()))
}

/// A file of the user's: links to it stay in place, and it keeps its mode.
pub fn rewrite(path: &Path, text: &str) -> io::Result<()> {
    let target =
        std::iter::successors(Some(path.to_owned()), |link| Some(link.with_file_name(fs::read_link(link).ok()?)))
            .take(MAX_LINKS)
            .last()
            .unwrap_or_default();
    write(&target, text.as_bytes(), |draft| {
        fs::metadata(&target).map_or(Ok(()), |old| draft.set_permissions(old.permissions()))?;
        draft.sync_all()
    })
}

fn write(path: &Path, content: &[u8], finish: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_private_dir(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(content)?;
    finish(draft.as_file())?;
    draft.persist(path)?;
    Ok(())
}
