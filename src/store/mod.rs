//! What we keep on disk, private to the user. Each format has a version.

pub mod changes;
pub mod checkpoints;
pub mod database;
pub mod discovery;
pub mod earlier;
mod files;
pub mod git;
pub mod guess;
pub mod journal;
pub mod logins;
pub mod logs;

use std::io;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

pub use self::files::{create_private_dir, rewrite, write_private};
use crate::domain::SessionId;
use crate::words::tr;

/// `$XDG_STATE_HOME/dsh-watch`.
pub fn state_dir() -> io::Result<PathBuf> {
    let home = etcetera::base_strategy::Xdg::new().ok().and_then(|xdg| xdg.state_dir());
    home.map(|home| home.join("dsh-watch")).ok_or_else(|| io::Error::other(tr("there-is-no-home-folder")))
}

/// Says of a session whether its log is in this home, and so whether its harness runs on this machine.
pub fn sessions_in(dsh_home: &Path) -> impl Fn(&SessionId) -> bool + use<> {
    let projects: Vec<_> = std::fs::read_dir(dsh_home.join("sessions")).into_iter().flatten().flatten().collect();
    move |id| projects.iter().any(|project| project.path().join(id.as_str()).exists())
}
