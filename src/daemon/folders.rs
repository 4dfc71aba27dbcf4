//! Looks at the folders that tasks name.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use crate::config::expand_home;
use crate::domain::queue::Folder;
use crate::store::git::top_of;

pub fn look_at(written: impl IntoIterator<Item = String>) -> BTreeMap<String, Result<Folder, String>> {
    written
        .into_iter()
        .map(|written| (written.clone(), folder(&written).map_err(|error| error.kind().to_string())))
        .collect()
}

fn folder(written: &str) -> io::Result<Folder> {
    let path = expand_home(Path::new(written)).filter(|path| path.is_absolute());
    let path = path.ok_or(io::ErrorKind::NotFound)?.canonicalize()?;
    path.read_dir()?;
    let cannot_commit = top_of(&path).is_some() && !path.join(".git").is_dir();
    Ok(Folder { path: path.to_str().ok_or(io::ErrorKind::InvalidFilename)?.into(), cannot_commit })
}
