//! The settings and prices that apply to a harness's runs, with those of each project.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Settings;
use super::daily::BUDGET_KEY;
use super::settings::{Policy, Preset};
use super::tasks::CHECK_KEY;
use crate::domain::money::Money;
use crate::domain::prices::Prices;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub settings: Map<String, Value>,
    /// Where each setting comes from.
    pub origins: BTreeMap<String, String>,
    pub prices: Prices,
    /// A later project's settings are laid over an earlier one's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<Project>,
}

/// The settings that differ for the runs in or under a folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The name in the config. It is empty for one run's own settings, which apply in any folder.
    pub name: String,
    pub folders: Vec<PathBuf>,
    /// The settings that the project's table names.
    pub settings: Map<String, Value>,
    /// The settings that follow from the project's preset.
    pub by_preset: Map<String, Value>,
}

impl Project {
    /// Where its settings come from.
    pub fn origin(&self) -> String {
        if self.name.is_empty() { Rules::FROM_THE_RUN.into() } else { format!("projects.{:?}", self.name) }
    }
}

impl Rules {
    /// The origin of a setting that a console has laid over those of the files. It ends with that console.
    pub const FROM_A_CONSOLE: &str = "a console";
    /// The origin of a setting that was given with the run's task.
    pub const FROM_THE_RUN: &str = "this run";

    pub fn has_overrides(&self) -> bool {
        self.origins.values().any(|origin| origin == Self::FROM_A_CONSOLE)
    }

    pub fn daily_budget(&self) -> Money {
        self.settings.get(BUDGET_KEY).and_then(Value::as_f64).map_or(Money::ZERO, Money::from)
    }

    /// The policy for a run in no project.
    pub fn policy(&self) -> Policy {
        Policy::new(settings(&self.settings), self.prices.clone())
    }

    /// The policy for a run that works in `folder`.
    pub fn policy_in(&self, folder: &str) -> Policy {
        let general = self.policy();
        if self.has_project(folder) {
            let within = self.within(folder);
            let has_own_check = within.origins.get(CHECK_KEY).is_some_and(|origin| origin == Self::FROM_THE_RUN);
            Policy { settings: settings(&within.settings), has_own_check, ..general }
        } else {
            general
        }
    }

    pub fn has_project(&self, folder: &str) -> bool {
        self.projects_of(folder).next().is_some()
    }

    pub fn projects_of<'a>(&'a self, folder: &'a str) -> impl DoubleEndedIterator<Item = &'a Project> {
        self.projects.iter().filter(move |project| project.folders.iter().any(|top| Path::new(folder).starts_with(top)))
    }

    /// The settings and their origins for a run that works in `folder`.
    pub fn within(&self, folder: &str) -> Self {
        let mut rules = Self { projects: Vec::new(), ..self.clone() };
        // A setting that is given anywhere wins over any preset.
        let of_presets = self.projects_of(folder).map(|project| (&project.by_preset, "preset".to_owned()));
        let named = self.projects_of(folder).map(|project| (&project.settings, project.origin()));
        for (values, origin) in of_presets.chain(named) {
            rules.settings.extend(values.clone());
            rules.origins.extend(values.keys().map(|key| (key.clone(), origin.clone())));
        }
        rules
    }

    /// Lays a run's own settings over all others, as a project's are laid over the general ones.
    pub fn with_own(mut self, own: &Map<String, Value>) -> Self {
        let preset = own.get("preset").and_then(|preset| Preset::deserialize(preset).ok());
        let mut by_preset = preset.map(|it| Settings::preset(it, self.prices.currency).values()).unwrap_or_default();
        by_preset.retain(|key, _| self.origins.get(key).is_none_or(|origin| origin == "preset"));
        self.projects.push(Project {
            name: String::new(),
            folders: vec![PathBuf::new()],
            settings: own.clone(),
            by_preset,
        });
        self
    }

    /// Lays a console's overrides over these rules, unless one of them is no valid setting.
    pub fn overridden(mut self, overrides: &Map<String, Value>) -> Self {
        if let Ok(asked) = Settings::deserialize(overrides) {
            for (key, value) in asked.values().iter().filter(|(key, _)| overrides.contains_key(*key)) {
                if self.settings.insert(key.clone(), value.clone()).as_ref() != Some(value) {
                    self.origins.insert(key.clone(), Self::FROM_A_CONSOLE.to_owned());
                    for project in &mut self.projects {
                        project.settings.remove(key);
                        project.by_preset.remove(key);
                    }
                }
            }
        }
        self
    }
}

/// A setting that this release doesn't know is passed over.
fn settings(values: &Map<String, Value>) -> Settings {
    Settings::deserialize(values).unwrap_or_default()
}
