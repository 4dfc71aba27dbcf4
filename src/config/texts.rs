//! The text of a settings file, or why it can't be had.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::error::{ConfigError, Problem};

const MAX_BYTES: u64 = 1024 * 1024;

/// The files as they were at one moment.
#[derive(PartialEq)]
pub(super) struct Texts {
    pub config: FileText,
    pub harness: FileText,
    pub secrets: FileText,
    pub are_secrets_open: bool,
}

#[derive(PartialEq)]
pub(super) struct FileText {
    pub path: PathBuf,
    content: Result<Option<String>, Problem>,
}

impl FileText {
    pub fn read(path: Option<PathBuf>) -> Self {
        Self { content: path.as_deref().map_or(Ok(None), read_text), path: path.unwrap_or_default() }
    }

    pub fn is_absent(&self) -> bool {
        self.content == Ok(None)
    }

    pub fn holding(text: String) -> Self {
        Self { path: PathBuf::new(), content: Ok(Some(text)) }
    }

    pub fn parse<T: Default>(&self, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Result<T, ConfigError> {
        match &self.content {
            Ok(None) => Ok(T::default()),
            Ok(Some(text)) => parse(without_bom(text)).map_err(|problem| self.blame(problem)),
            Err(problem) => Err(self.blame(problem.clone())),
        }
    }

    pub fn blame(&self, problem: Problem) -> ConfigError {
        problem.in_file(&self.path)
    }

    pub fn is_unreadable(&self) -> bool {
        self.content.is_err()
    }
}

/// Replaces a leading `~` with the user's home. `None` where the path has one and the user has no home.
pub fn expand_home(path: &Path) -> Option<PathBuf> {
    path.strip_prefix("~").map_or(Some(path.to_owned()), |within| Some(std::env::home_dir()?.join(within)))
}

/// Some editors on Windows begin a file with a byte order mark.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// `None` where there is no such file.
pub(super) fn read_text(path: &Path) -> Result<Option<String>, Problem> {
    let bytes = match read_bytes(path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => return Err(Problem::new(format!("can't be read: {error}"))),
    };
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Problem::new("is over the limit of 1 MiB; shorten it"));
    }
    String::from_utf8(bytes).map(Some).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Problem::new("is not UTF-8 text; save it as UTF-8").on_line(before.split(|byte| *byte == b'\n').count())
    })
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for a writer, and the gates with it.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
