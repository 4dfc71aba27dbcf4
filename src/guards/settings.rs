//! What all gates' settings share. `docs/gates.md` explains each setting; a limit of 0 is no limit.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{GateId, Stance, checkpoints, daily, recovery, tasks, timer};
use crate::domain::money::Currency;
use crate::domain::prices::Prices;
use crate::words::phrase;

/// Each setting's key, and one line that explains it.
pub type Explained = &'static [(&'static str, &'static str)];

/// Defines a file's `Settings` and `EXPLAINED` from rows of `"key" field: Type = default, explanation;`.
macro_rules! table {
    ($($key:literal $field:ident: $kind:ty = $default:expr, $explanation:expr;)*) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct Settings {
            $(#[serde(rename = $key)] pub $field: $kind,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        pub(super) const EXPLAINED: $crate::guards::settings::Explained = &[$(($key, $explanation)),*];
    };
}
pub(super) use table;

table! {
    "preset" preset: Preset = Preset::Daily, phrase("setting-preset");
    "enabled" enabled: bool = true, phrase("setting-enabled");
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    #[default]
    Daily,
    Wild,
    Off,
}

/// The settings and the prices by which a run is judged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Policy {
    pub settings: super::Settings,
    pub prices: Prices,
    /// The daily budget's stance is the harness's, whatever the run's project says.
    pub(super) daily: Stance,
    /// The check was given for this very run, so it runs whether or not a file has changed.
    pub has_own_check: bool,
}

impl Policy {
    pub fn new(settings: super::Settings, prices: Prices) -> Self {
        Self { daily: settings.stance(GateId::Daily), settings, prices, has_own_check: false }
    }

    pub fn stance(&self, gate: GateId) -> Stance {
        if gate.covers_all_runs() { self.daily } else { self.settings.stance(gate) }
    }

    /// Whether a run must heed what the harness's other runs spend.
    pub fn limits_all_runs(&self) -> bool {
        self.daily != Stance::Off
    }
}

impl super::Settings {
    /// What a preset gives before any single setting is laid over it.
    pub fn preset(preset: Preset, currency: Currency) -> Self {
        let mut settings = Self { all: Settings { preset, enabled: preset != Preset::Off }, ..Self::default() };
        GateId::GATES.iter().for_each(|gate| (gate.about().apply_preset)(&mut settings, preset, currency));
        if preset == Preset::Wild {
            settings.timers.approval_timeout_ms = 0;
        }
        settings
    }

    /// By key.
    pub fn values(&self) -> Map<String, Value> {
        serde_json::to_value(self).and_then(serde_json::from_value).unwrap_or_default()
    }

    fn stance(&self, gate: GateId) -> Stance {
        if self.all.enabled || gate == GateId::Operator { (gate.about().stance)(self) } else { Stance::Off }
    }

    /// Every setting under its heading, in the order shown.
    pub fn groups() -> impl Iterator<Item = (&'static str, Explained)> {
        let gates = GateId::GATES.iter().map(|gate| (gate.about().name, gate.about().settings));
        let timers = (phrase("Timers"), timer::EXPLAINED);
        [(phrase("all-gates"), EXPLAINED)].into_iter().chain(gates).chain([
            timers,
            (phrase("Recovery"), recovery::EXPLAINED),
            (phrase("Checkpoints"), checkpoints::EXPLAINED),
            (phrase("Tasks"), tasks::EXPLAINED),
        ])
    }
}

/// Whether the setting is about all runs together, so that no project and no run can have its own.
pub fn is_shared(key: &str) -> bool {
    [daily::BUDGET_KEY, tasks::PARALLEL_KEY].contains(&key) || checkpoints::STORE_KEYS.contains(&key)
}

/// Whether `count` has reached `limit`, where 0 is no limit.
pub fn reached(count: u64, limit: u64) -> bool {
    limit > 0 && count >= limit
}

/// Whether one of the globs names this tool, in any letter case.
pub fn names_tool(globs: &[String], tool: &str) -> bool {
    // Each call is held against each glob, and nearly all differ in their first letter.
    let may_match = |glob: &&String| {
        let first = |name: &str| name.bytes().next().map(|first| first.to_ascii_lowercase());
        glob.starts_with(['*', '?']) || first(glob) == first(tool)
    };
    globs.iter().filter(may_match).any(|glob| wildmatch::WildMatch::new_case_insensitive(glob).matches(tool))
}

pub(super) fn words(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}
