//! Where the files are, and reading them.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

use super::error::ConfigError;
use super::layers;
use super::resolved::Config;
use super::texts::{FileText, Texts};
use crate::protocol::Files;
use crate::words::Language;

/// The default reads no file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    pub config_file: Option<PathBuf>,
    pub dsh_home: Option<PathBuf>,
    /// `KEY=VALUE`, from `--set`.
    pub flags: Vec<String>,
    /// The language of the locale.
    pub locale: Language,
}

impl Sources {
    pub fn from_env(flags: Vec<String>) -> Self {
        let folders = Xdg::new().ok();
        Self {
            config_file: folders.as_ref().map(|folders| folders.config_dir().join("dsh-watch").join("config.toml")),
            dsh_home: dsh_home(std::env::var_os("DSH_HOME"), folders.as_ref().map(Xdg::home_dir)),
            flags,
            locale: Language::of_locale(|name| std::env::var(name).ok()),
        }
    }

    /// The files as the daemon knows them. A home has one name, however `DSH_HOME` spells it.
    pub fn files(&self) -> Files {
        let real = |path: &PathBuf| {
            path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default().components().collect()
        };
        let config = self.config_file.as_ref().and_then(|file| std::path::absolute(file).ok());
        Files { config, dsh_home: self.dsh_home.as_ref().map(real), locale: self.locale }
    }

    pub fn of(Files { config, dsh_home, locale }: Files) -> Self {
        Self { config_file: config, dsh_home, flags: Vec::new(), locale }
    }

    /// The same flags and locale, with the defaults in place of the files.
    pub fn without_files(&self) -> Self {
        Self { config_file: None, dsh_home: None, ..self.clone() }
    }

    pub fn without_flags(&self) -> Self {
        Self { flags: Vec::new(), ..self.clone() }
    }

    /// A file that doesn't exist sets nothing.
    pub fn load(&self) -> Result<Config, ConfigError> {
        layers::resolve(&self.read(), &self.flags, self.locale)
    }

    /// The folder of `config.toml`, `keys.toml` and `themes`.
    pub fn config_dir(&self) -> Option<&Path> {
        self.config_file.as_deref()?.parent()
    }

    pub fn secrets_file(&self) -> Option<PathBuf> {
        Some(self.config_dir()?.join("secrets.toml"))
    }

    /// The harness's file that counts now, whether or not it exists.
    pub fn harness_file(&self) -> Option<PathBuf> {
        let [_, settings, imported, _] = self.paths();
        let is_there = |path: &Option<PathBuf>| path.as_deref().is_some_and(Path::exists);
        if !is_there(&settings) && is_there(&imported) { imported } else { settings }
    }

    /// `config.toml`, `settings.yaml`, `settings.yaml.imported` and `secrets.toml`.
    pub(super) fn paths(&self) -> [Option<PathBuf>; 4] {
        let in_home = |name| self.dsh_home.as_ref().map(|home| home.join(name));
        [self.config_file.clone(), in_home("settings.yaml"), in_home("settings.yaml.imported"), self.secrets_file()]
    }

    pub(super) fn read(&self) -> Texts {
        let [config, settings, imported, secrets] = self.paths().map(FileText::read);
        let are_secrets_open = fs::metadata(&secrets.path).is_ok_and(|file| file.mode() & 0o044 != 0);
        Texts { config, harness: if settings.is_absent() { imported } else { settings }, secrets, are_secrets_open }
    }
}

/// As the harness does it: a blank variable is unset, and a leading `~` is the user's home.
pub(super) fn dsh_home(variable: Option<OsString>, home: Option<&Path>) -> Option<PathBuf> {
    let named = variable.filter(|path| !path.to_string_lossy().trim().is_empty());
    let path = PathBuf::from(named.unwrap_or_else(|| "~/.dsh".into()));
    match path.strip_prefix("~") {
        Ok(within) => home.map(|home| home.join(within)),
        Err(_) => Some(path),
    }
}
