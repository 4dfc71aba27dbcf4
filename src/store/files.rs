//! Writes a file whole or not at all.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// A file of ours, with mode 0600.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    write(path, content, None)
}

/// A file of the user's: links to it stay in place, and it keeps its mode.
pub fn rewrite(path: &Path, text: &str) -> io::Result<()> {
    let target =
        std::iter::successors(Some(path.to_owned()), |link| Some(link.with_file_name(fs::read_link(link).ok()?)))
            .take(MAX_LINKS)
            .last()
            .unwrap_or_default();
    write(&target, text.as_bytes(), fs::metadata(&target).ok().map(|file| file.permissions()))
}

fn write(path: &Path, content: &[u8], mode: Option<Permissions>) -> io::Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_private_dir(dir)?;
    let mut draft = tempfile::NamedTempFile::new_in(dir)?;
    draft.write_all(content)?;
    mode.map_or(Ok(()), |mode| draft.as_file().set_permissions(mode))?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
