//! Saved logins: one cookie for each harness address, since a cookie is tied to the address that made it.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::words::tr;

const VERSION: u32 = 1;
const KEPT: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum LoginsError {
    #[error("{}", tr!("logins-cant-be-used", path = _0.display(), error = _1))]
    Io(PathBuf, io::Error),
    #[error("{}", tr!("saved-logins-in-path-are-damaged", path = _0.display()))]
    Damaged(PathBuf),
    #[error("{}", tr!("path-was-written-by-newer-dsh-watch", path = _0.display(), format = _1))]
    Newer(PathBuf, u64),
}

/// It has no `Debug`, which would print the cookie.
#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub url: String,
    pub cookie: String,
    /// The user and password for a proxy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Logins {
    version: u32,
    /// The newest first.
    logins: Vec<Login>,
}

impl Logins {
    pub fn load(state_dir: &Path) -> Result<Self, LoginsError> {
        let path = Self::path(state_dir);
        let bytes = match std::fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(Self { version: VERSION, logins: Vec::new() });
            }
            Err(error) => return Err(LoginsError::Io(path, error)),
        };
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        match json["version"].as_u64() {
            Some(version) if version > VERSION.into() => Err(LoginsError::Newer(path, version)),
            _ => Self::deserialize(json).map_err(|_| LoginsError::Damaged(path)),
        }
    }

    pub fn newest(&self) -> Option<&Login> {
        self.logins.first()
    }

    pub fn find(&self, url: &str) -> Option<&Login> {
        self.logins.iter().find(|login| login.url == url)
    }

    /// Makes it the login that is used when no URL is given.
    pub fn save(state_dir: &Path, login: Login) -> Result<(), LoginsError> {
        // One console logs in to many harnesses at once.
        static SAVING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _alone = SAVING.lock();
        let mut saved = Self::load(state_dir)?;
        saved.logins.retain(|other| other.url != login.url);
        saved.logins.insert(0, login);
        saved.logins.truncate(KEPT);
        let path = Self::path(state_dir);
        let write = || super::write_private(&path, &serde_json::to_vec_pretty(&saved)?);
        write().map_err(|error| LoginsError::Io(path, error))
    }

    fn path(state_dir: &Path) -> PathBuf {
        state_dir.join("logins.json")
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn holding(content: &str) -> tempfile::TempDir {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(Logins::path(dir.path()), content).unwrap();
        dir
    }

    #[test]
    fn format_1_opens_whole_and_takes_a_newer_login_privately() {
        let dir = holding(include_str!("../../tests/fixtures/logins-v1.json"));
        Logins::save(
            dir.path(),
            Login { url: "http://127.0.0.1:4000".into(), cookie: "c=new".into(), credentials: None },
        )
        .unwrap();
        let saved = Logins::load(dir.path()).unwrap();
        assert_eq!(saved.newest().unwrap().cookie, "c=new");
        assert_eq!(saved.find("http://127.0.0.1:3080").unwrap().cookie, "dsh-auth-a=one");
        assert_eq!(saved.logins.len(), 2);
        assert_eq!(std::fs::metadata(Logins::path(dir.path())).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_damaged_or_newer_file_is_named_and_left_alone() {
        for (content, words) in [("{\"version\": 1, \"log", "damaged"), ("{\"version\": 2}", "newer dsh-watch")] {
            let dir = holding(content);
            let error = Logins::save(dir.path(), Login { url: "u".into(), cookie: "c".into(), credentials: None })
                .unwrap_err()
                .to_string();
            assert!(error.contains(words) && error.contains("logins.json"), "{error}");
            assert_eq!(std::fs::read_to_string(Logins::path(dir.path())).unwrap(), content);
        }
    }
}
