//! The settings that come of all sources together.

use std::collections::BTreeMap;

use super::{flags, price_list};
use crate::domain::notify::NotifySettings;
use crate::domain::place::Target;
use crate::domain::prices::Prices;
use crate::domain::ui::UiSettings;
use crate::guards::Settings;
use crate::guards::rules::{Project, Rules};
use crate::words::Language;

/// Where a value came from, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Preset,
    HarnessSettings,
    ConfigFile,
    Flag,
}

impl Layer {
    pub fn label(self) -> &'static str {
        match self {
            Self::Preset => "preset",
            Self::HarnessSettings => "settings.yaml",
            Self::ConfigFile => "config.toml",
            Self::Flag => "--set",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub settings: Settings,
    pub projects: Vec<Project>,
    pub harnesses: Vec<Target>,
    pub prices: Prices,
    /// Holds every camelCase key of [`Settings`], and `currency`.
    pub origins: BTreeMap<String, Layer>,
    /// Safe lines about what was passed over or may surprise.
    pub warnings: Vec<String>,
    pub notify: NotifySettings,
    /// The plugin leaves the harness's URL where consoles on its machine find it.
    pub discovery: bool,
    /// The daemon drills each version of the harness that our tests don't cover.
    pub drill: bool,
    pub ui: UiSettings,
}

impl Config {
    /// The language that `[ui]` names, or else the locale's.
    pub fn language(&self) -> Language {
        self.notify.language
    }

    /// A line for each project that matches no run here, as after a typo.
    pub fn absent_projects(&self) -> impl Iterator<Item = String> {
        let absent = self.projects.iter().filter(|project| !project.folders.iter().any(|folder| folder.is_dir()));
        absent.map(|project| format!("[{}] names no folder of this machine", project.origin()))
    }

    pub fn rules(&self) -> Rules {
        let origins = self.origins.iter().map(|(key, layer)| (key.clone(), layer.label().to_owned())).collect();
        let (prices, projects) = (self.prices.clone(), self.projects.clone());
        Rules { settings: self.settings.values(), origins, prices, projects }
    }
}

impl Default for Config {
    fn default() -> Self {
        let prices = price_list::built_in(Default::default());
        let origins = flags::keys().map(|key| (key.to_owned(), Layer::Preset)).collect();
        Self {
            settings: Settings::default(),
            projects: Vec::new(),
            harnesses: Vec::new(),
            prices,
            origins,
            warnings: Vec::new(),
            notify: NotifySettings::default(),
            discovery: true,
            drill: true,
            ui: UiSettings::default(),
        }
    }
}
