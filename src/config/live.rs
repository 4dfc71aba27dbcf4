//! Settings that are kept up with their files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::error::ConfigError;
use super::guard_keys;
use super::resolved::{Config, Layer};
use super::sources::Sources;
use super::watcher::Watcher;
use crate::domain::record::Row;
use crate::domain::setting::{Change, SettingsProblem};
use crate::guards::Settings;

pub struct LiveSettings {
    pub config: Config,
    pub sources: Sources,
    /// What is wrong with the files.
    fault: Option<ConfigError>,
    /// No good settings were known when the fault was found.
    is_on_defaults: bool,
    /// What the files alone gave at the start.
    unflagged: Settings,
    /// Settings that were changed on the screen. They hold even where the change leads back to the start.
    touched: BTreeSet<String>,
    watcher: Watcher,
}

impl LiveSettings {
    /// A bad file is an error.
    pub fn load(sources: &Sources) -> Result<Self, ConfigError> {
        Self::start(sources, None, false)
    }

    /// For a console or a guard. The last good settings stand in for a bad file, if there are any.
    pub fn load_or_last_good(sources: &Sources, state_dir: Option<PathBuf>) -> Result<Self, ConfigError> {
        Self::start(sources, state_dir, false)
    }

    /// For what must work in spite of any file. Only a wrong flag is an error.
    pub fn load_anyhow(sources: &Sources, state_dir: Option<PathBuf>) -> Result<Self, ConfigError> {
        Self::start(sources, state_dir, true)
    }

    fn start(sources: &Sources, state_dir: Option<PathBuf>, takes_defaults: bool) -> Result<Self, ConfigError> {
        let watcher = Watcher::new(sources.clone());
        let or_stand_in = |sources: &Sources, loaded: Result<Config, ConfigError>| match loaded {
            Err(error) if !error.is_flag() => match state_dir.as_deref().and_then(|dir| sources.last_good(dir)) {
                Some(config) => Ok((config, Some(error), false)),
                None if takes_defaults => Ok((sources.without_files().load()?, Some(error), true)),
                None => Err(error),
            },
            loaded => loaded.map(|config| (config, None, false)),
        };
        let (config, fault, is_on_defaults) = or_stand_in(sources, watcher.load())?;
        let files = sources.without_flags();
        let unflagged = if sources.flags.is_empty() {
            config.settings.clone()
        } else {
            or_stand_in(&files, files.load())?.0.settings
        };
        let (sources, touched) = (sources.clone(), BTreeSet::new());
        Ok(Self { config, sources, fault, is_on_defaults, unflagged, touched, watcher })
    }

    /// What is wrong with the files, and which settings stand in for them.
    pub fn problem(&self) -> Option<SettingsProblem> {
        Some(SettingsProblem { problem: self.fault.as_ref()?.summary(), is_on_defaults: self.is_on_defaults })
    }

    /// The row that keeps these as the last good settings, if they are good.
    pub fn last_good_row(&self) -> Option<Row> {
        self.fault.is_none().then(|| self.watcher.last_good_row())
    }

    /// Call it twice a second. Returns whether the settings or their problem changed.
    pub fn poll(&mut self) -> bool {
        self.watcher.poll().is_some_and(|loaded| self.take(loaded))
    }

    /// Like [`Self::poll`], but it doesn't wait for a change that was saved just now to hold still.
    pub fn poll_at_once(&mut self) -> bool {
        self.watcher.poll_at_once().is_some_and(|loaded| self.take(loaded))
    }

    fn take(&mut self, loaded: Result<Config, ConfigError>) -> bool {
        match loaded {
            Err(error) => self.fault = Some(error),
            Ok(config) if self.fault.is_none() && config == self.config => return false,
            Ok(config) => (self.config, self.fault, self.is_on_defaults) = (config, None, false),
        }
        true
    }

    /// Writes one change to the config. It replaces a flag of this call.
    ///
    /// With `is_one_of_several` it becomes a flag itself, since the file would change every harness.
    pub fn save(&mut self, change: &Change, is_one_of_several: bool) -> Result<(), ConfigError> {
        let mut sources = self.sources.clone();
        let general = match change {
            Change::Guard { project, key, value } if project.is_none() || is_one_of_several => {
                Some((key.as_str(), value.as_deref()))
            }
            _ => None,
        };
        if let Some((key, _)) = general {
            sources.flags.retain(|flag| flag.split('=').next().and_then(guard_keys::find) != Some(key));
        }
        match (sources.config_file.is_some() && !is_one_of_several, general) {
            // The demo leaves no file behind.
            (false, Some((key, value))) => sources.flags.extend(value.map(|value| format!("{key}={value}"))),
            _ => sources.save(change)?,
        }
        let watcher = Watcher::new(sources.clone());
        self.config = watcher.load()?;
        self.watcher = watcher;
        self.sources = sources;
        self.fault = None;
        self.is_on_defaults = false;
        if let Some((key, value)) = general {
            self.touched.retain(|touched| touched != key);
            self.touched.extend(value.map(|_| key.to_owned()));
        }
        Ok(())
    }

    /// What the operator asks of the daemon: the flags, and what was edited since the start.
    ///
    /// The rest must not count: merely looking from a laptop would change the settings in force.
    pub fn overrides(&self) -> Map<String, Value> {
        self.differences_from(&self.unflagged, &self.touched)
    }

    /// The flags alone, for a daemon that reads the same files and so sees each edit itself.
    pub fn flag_overrides(&self) -> Map<String, Value> {
        match self.sources.without_flags().load() {
            _ if self.sources.flags.is_empty() => Map::new(),
            Ok(config) => self.differences_from(&config.settings, &BTreeSet::new()),
            Err(_) => self.overrides(),
        }
    }

    fn differences_from(&self, base: &Settings, touched: &BTreeSet<String>) -> Map<String, Value> {
        let (before, mut asked) = (base.values(), self.config.settings.values());
        asked.retain(|key, value| {
            touched.contains(key)
                || before.get(key) != Some(value)
                || self.config.origins.get(key) == Some(&Layer::Flag)
        });
        asked
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_for_one_of_several_harnesses_is_asked_of_its_daemon_and_written_nowhere() {
        let dir = tempfile::tempdir().unwrap();
        let sources = Sources { config_file: Some(dir.path().join("config.toml")), ..Sources::default() };
        let mut settings = LiveSettings::load(&sources).unwrap();
        settings
            .save(&Change::Guard { project: None, key: "enabled".into(), value: Some("false".into()) }, true)
            .unwrap();
        assert_eq!(settings.overrides()["enabled"], false);
        assert!(!settings.config.settings.all.enabled && sources.load().unwrap().settings.all.enabled);
    }
}
