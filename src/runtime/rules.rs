//! A loaded config as the engine, the screen and the judge's route want it.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::{self, Config, ConfigError, Layer, Sources, Watcher};
use crate::domain::judge::Rules;
use crate::engine::Policy;
use crate::guards::settings::Settings;

/// The settings of a console or a guard, kept up with their files.
pub struct LiveSettings {
    pub config: Config,
    /// What the files alone gave at the start.
    unflagged: Settings,
    pub sources: Sources,
    /// Settings that were changed on the screen. They hold even where the change leads back to the start.
    touched: BTreeSet<String>,
    watcher: Watcher,
    is_rejected: bool,
}

impl LiveSettings {
    pub fn load(sources: &Sources) -> Result<Self, ConfigError> {
        let (watcher, config) = (Watcher::new(sources.clone()), sources.load()?);
        let unflagged = match sources.flags.is_empty() {
            true => config.settings.clone(),
            false => Sources { flags: Vec::new(), ..sources.clone() }.load().unwrap_or_default().settings,
        };
        Ok(Self { config, unflagged, sources: sources.clone(), touched: BTreeSet::new(), watcher, is_rejected: false })
    }

    /// After a save: that the settings changed or are good again, or why the last good ones stay.
    pub fn poll(&mut self) -> Option<Result<(), ConfigError>> {
        let loaded = self.watcher.poll()?;
        let was_rejected = std::mem::replace(&mut self.is_rejected, loaded.is_err());
        loaded
            .map(|config| (std::mem::replace(&mut self.config, config) != self.config || was_rejected).then_some(()))
            .transpose()
    }

    /// Writes one setting to the config, or with no value takes it out. It replaces a flag of this call.
    pub fn save(&mut self, key: &str, value: Option<&str>) -> Result<(), ConfigError> {
        let mut sources = self.sources.clone();
        sources.flags.retain(|flag| flag.split('=').next().and_then(config::setting_named) != Some(key));
        match sources.config_file {
            Some(_) => sources.save(key, value)?,
            // The demo leaves no file behind.
            None => sources.flags.extend(value.map(|value| format!("{key}={value}"))),
        }
        (self.watcher, self.config, self.sources) = (Watcher::new(sources.clone()), sources.load()?, sources);
        self.touched.retain(|touched| touched != key);
        self.touched.extend(value.map(|_| key.to_owned()));
        Ok(())
    }

    /// What the operator asks of a judge: the flags, and what was edited since the start.
    ///
    /// The rest must not count: merely looking from a laptop would change the judge's settings.
    pub fn overrides(&self) -> Map<String, Value> {
        let (before, mut asked) = (self.unflagged.values(), self.config.settings.values());
        asked.retain(|key, value| {
            self.touched.contains(key)
                || before.get(key) != Some(value)
                || self.config.origins.get(key) == Some(&Layer::Flag)
        });
        asked
    }
}

pub fn rules(config: &Config) -> Rules {
    let origins = config.origins.iter().map(|(key, layer)| (key.clone(), layer.label().to_owned())).collect();
    Rules { settings: config.settings.values(), origins, prices: config.prices.clone(), problem: None }
}

/// A setting that this release doesn't know is passed over.
pub fn policy(rules: &Rules) -> Policy {
    Policy { settings: Settings::deserialize(&rules.settings).unwrap_or_default(), prices: rules.prices.clone() }
}

/// Lays a console's overrides over the judge's own rules, unless one of them is no valid setting.
pub fn overridden(mut rules: Rules, overrides: &Map<String, Value>) -> Rules {
    if Settings::deserialize(overrides).is_ok() {
        for (key, value) in overrides {
            if rules.settings.insert(key.clone(), value.clone()).as_ref() != Some(value) {
                rules.origins.insert(key.clone(), "a console".to_owned());
            }
        }
    }
    rules
}
