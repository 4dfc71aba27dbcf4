mod errors;
mod harnesses;
mod layering;
mod notify;
mod prices;
mod projects;
mod saved_files;
mod saving;
mod tasks;
mod tools;
mod typed;
mod ui;
mod watching;

use std::fs;
use std::path::PathBuf;

use serde_json::Value as Json;
use tempfile::TempDir;

use super::{Config, ConfigError, Sources};

const TOML: &str = "config.toml";
const YAML: &str = "settings.yaml";
const IMPORTED: &str = "settings.yaml.imported";
const FORMAT_1: &str = include_str!("../../../tests/fixtures/config-v1.toml");

/// One folder that serves as both the config folder and the harness's home.
struct Home(TempDir);

impl Home {
    fn with(files: &[(&str, &str)]) -> Self {
        let home = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| home.write(name, text));
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    fn sources(&self, flags: &[&str]) -> Sources {
        let flags = flags.iter().map(ToString::to_string).collect();
        Sources {
            config_file: Some(self.path(TOML)),
            dsh_home: Some(self.0.path().to_owned()),
            flags,
            ..Sources::default()
        }
    }
}

fn load(files: &[(&str, &str)], flags: &[&str]) -> Result<Config, ConfigError> {
    Home::with(files).sources(flags).load()
}

fn setting(config: &Config, key: &str) -> Json {
    serde_json::to_value(&config.settings).unwrap()[key].clone()
}
