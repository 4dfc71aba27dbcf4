//! What is wrong with a setting, where, and how to put it right.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::domain::text::one_line;

const NAME_LIMIT: usize = 80;
const TEXT_LIMIT: usize = 400;

/// A fault within one source. It never quotes a value: through a YAML alias, any value may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Problem {
    pub line: Option<usize>,
    pub key: Option<String>,
    /// The cause and the fix.
    pub message: String,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, key: None, message: message.into() }
    }

    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    pub fn in_file(self, path: &Path) -> ConfigError {
        ConfigError { place: Place::File(path.to_owned()), problem: self }
    }

    pub fn in_flag(self, flag: &str) -> ConfigError {
        self.in_own_flag(&format!("--set {flag}"))
    }

    /// For a flag that stands for one setting, like `--budget`.
    pub fn in_own_flag(self, flag: &str) -> ConfigError {
        ConfigError { place: Place::Flag(flag.to_owned()), problem: self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Place {
    File(PathBuf),
    Flag(String),
}

/// Displays as its [`summary`](Self::summary), with a file's full path on a second line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    place: Place,
    problem: Problem,
}

impl ConfigError {
    /// Whether the command was called wrongly, rather than a file being at fault.
    pub fn is_flag(&self) -> bool {
        matches!(self.place, Place::Flag(_))
    }

    /// One safe line: the file's name, line, key, cause and fix.
    pub fn summary(&self) -> String {
        let Problem { line, key, message } = &self.problem;
        let place = match &self.place {
            Place::Flag(flag) => one_line(flag, NAME_LIMIT),
            Place::File(path) => {
                let name = one_line(&path.file_name().unwrap_or_default().to_string_lossy(), NAME_LIMIT);
                let line = line.map(|line| format!(", line {line}")).unwrap_or_default();
                let key = key.as_ref().map(|key| format!(", {}", one_line(key, NAME_LIMIT))).unwrap_or_default();
                format!("{name}{line}{key}")
            }
        };
        format!("{place}: {}", one_line(message, TEXT_LIMIT))
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        match &self.place {
            Place::File(path) => write!(f, "\nin {}", one_line(&path.to_string_lossy(), TEXT_LIMIT)),
            Place::Flag(_) => Ok(()),
        }
    }
}

impl std::error::Error for ConfigError {}
