//! What we keep on disk, private to the user. Each format has a version.

pub mod discovery;
pub mod journal;
pub mod locks;
pub mod logins;
pub mod logs;

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::domain::SessionId;

/// `$XDG_STATE_HOME/dsh-watch`.
pub fn state_dir() -> io::Result<PathBuf> {
    let home = etcetera::base_strategy::Xdg::new().ok().and_then(|xdg| xdg.state_dir());
    home.map(|home| home.join("dsh-watch"))
        .ok_or_else(|| io::Error::other("there is no home folder; set XDG_STATE_HOME"))
}

pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Replaces the file whole or not at all, with mode 0600.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    create_private_dir(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// An id comes from the harness, so it must not be able to name another folder.
fn file_name(id: &SessionId, extension: &str) -> String {
    let escaped: String = url::form_urlencoded::byte_serialize(id.as_str().as_bytes()).collect();
    format!("{escaped}.{extension}")
}
