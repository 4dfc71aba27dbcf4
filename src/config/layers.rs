//! Lays the sources over one another.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::config_file::ConfigFile;
use super::error::{ConfigError, Problem};
use super::flags::Flags;
use super::guard_keys::{Values, convert_amounts};
use super::harness_settings::HarnessSettings;
use super::layout::CURRENCY;
use super::projects;
use super::resolved::{Config, Layer};
use super::texts::Texts;
use crate::domain::prices::Prices;
use crate::guards::Settings;
use crate::guards::rules::Project;
use crate::guards::settings::Preset;
use crate::words::Language;

/// More warnings than this would bury the screen.
const MAX_WARNINGS: usize = 10;

pub fn resolve(texts: &Texts, flags: &[String], locale: Language) -> Result<Config, ConfigError> {
    // Flags first: a wrong call is reported as one whatever the files hold.
    let flags = Flags::parse(flags)?;
    let harness = texts.harness.parse(HarnessSettings::parse)?;
    let file = texts.config.parse(ConfigFile::parse)?;

    let notify = texts.secrets.parse(|text| file.notify.clone().read_secrets(text).map(Some))?.unwrap_or(file.notify);
    let mut notify = notify.finish().map_err(|problem| texts.config.blame(problem))?;
    notify.language = file.ui.language.unwrap_or(locale);

    let mut origins = Config::default().origins;
    let mut given = Values::new();
    let layers =
        [(Layer::HarnessSettings, harness.guards), (Layer::ConfigFile, file.guards), (Layer::Flag, flags.guards)];
    for (layer, values) in layers {
        origins.extend(values.keys().map(|key| (key.clone(), layer)));
        given.extend(values);
    }

    let chosen = [(flags.currency, Layer::Flag), (file.prices.currency, Layer::ConfigFile)];
    let (currency, layer) = (chosen.into_iter().find_map(|(currency, layer)| Some((currency?, layer))))
        .unwrap_or((Default::default(), Layer::Preset));
    origins.insert(CURRENCY.to_owned(), layer);
    let prices = file.prices.apply(currency).map_err(|problem| texts.config.blame(problem))?;

    let mut values = Settings::preset(preset_of(&given).unwrap_or_default(), currency).values();
    values.extend(convert_amounts(given, &prices));
    let projects = file.projects.into_iter().map(|project| lay_over(project, &origins, &prices)).collect();
    let settings =
        Settings::deserialize(&values).map_err(|error| texts.config.blame(Problem::new(error.to_string())))?;

    let mut warnings = warnings(harness.passed_over, texts);
    warnings.extend(texts.are_secrets_open.then(|| "secrets.toml can be read by others; run chmod 600 on it".into()));
    let has_amounts = file.prices.has_rates() || origins.get("costUnattendedBudget") == Some(&Layer::ConfigFile);
    if has_amounts && currency != file.prices.currency.unwrap_or_default() {
        let sign = currency.sign();
        warnings.push(format!("--set currency converts nothing: the amounts in config.toml now count as {sign}"));
    }
    Ok(Config {
        settings,
        projects,
        harnesses: file.harnesses,
        prices,
        origins,
        warnings,
        notify,
        discovery: file.discovery.unwrap_or(true),
        drill: file.drill.unwrap_or(true),
        ui: file.ui,
    })
}

fn preset_of(given: &Values) -> Option<Preset> {
    Preset::deserialize(given.get("preset")?).ok()
}

/// A project wins over the files' general settings, and a flag over a project.
fn lay_over(project: projects::Project, origins: &BTreeMap<String, Layer>, prices: &Prices) -> Project {
    let mut settings = convert_amounts(project.guards, prices);
    settings.retain(|key, _| origins.get(key) != Some(&Layer::Flag));
    let of_preset = |preset| Settings::preset(preset, prices.currency).values();
    let mut by_preset = preset_of(&settings).map(of_preset).unwrap_or_default();
    by_preset.retain(|key, _| origins.get(key) == Some(&Layer::Preset));
    Project { name: project.name, folders: project.folders, settings, by_preset }
}

fn warnings(passed_over: Vec<Problem>, texts: &Texts) -> Vec<String> {
    let more = passed_over.len().saturating_sub(MAX_WARNINGS);
    let rest = (more > 0).then(|| Problem::new(format!("more keys are ignored ({more})")));
    let shown = passed_over.into_iter().take(MAX_WARNINGS).chain(rest);
    shown.map(|problem| texts.harness.blame(problem).summary()).collect()
}
