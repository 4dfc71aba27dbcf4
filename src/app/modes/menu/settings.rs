//! The settings pane. It shows the settings in force, and says whose they are and how long a change lasts.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::{Item, Menu, MenuKind, Target, Tone};
use crate::app::{App, Intent};
use crate::board::Totals;
use crate::domain::money::Currency;
use crate::domain::quantity::Unit;
use crate::domain::setting::Change;
use crate::guards::Settings;
use crate::guards::rules::Rules;
use crate::words::tr;

use crate::follow::run::Run;

impl App {
    /// Where the root of the run on screen works now. The list shows the general settings.
    fn shown_folder(&self) -> &str {
        let moved = self.run().and_then(|run| run.engine.session().root.folder.as_deref());
        moved.unwrap_or_else(|| self.open.as_ref().map_or("", |root| self.board().folder(root)))
    }

    pub(super) fn shown_rules(&self) -> Rules {
        self.board().rules_of(self.open.as_ref()).within(self.shown_folder())
    }

    /// A value that a project gives is changed there: under `[guards]` it would have no effect on this run.
    pub(super) fn save(&self, key: String, value: Option<String>) -> Intent {
        let mut projects = self.board().rules.projects_of(self.shown_folder());
        let project = projects
            .rfind(|project| !self.board().has_other_files && project.settings.contains_key(&key))
            .map(|project| project.name.clone());
        Intent::Save(Change::Guard { project, key, value })
    }

    pub(super) fn settings(&self, run: Option<&Run>) -> Vec<Item> {
        let (rules, mut items) = (self.shown_rules(), Vec::new());
        if let Some(run) = run {
            let Totals { spend, cost, .. } = self.board().totals(run);
            let unreported = if spend.cost.unreported > 0 {
                tr!("count-replies-came-without-usage", count = spend.cost.unreported)
            } else {
                String::new()
            };
            items.push(Item::words(Tone::Plain, spend.usage.words()));
            let source = run.price_sources();
            items.push(Item::words(Tone::Note, tr!("at-least-cost-by-source-unreported", cost, source, unreported)));
        }
        items.push(self.whose_settings(&rules));
        for (heading, settings) in Settings::groups() {
            items.push(Item::words(Tone::Heading, tr(heading)));
            for (key, value) in settings.iter().filter_map(|(key, _)| rules.settings.get_key_value(*key)) {
                let origin = rules.origins.get(key).map_or("", String::as_str);
                let tone = if origin == Rules::FROM_A_CONSOLE { Tone::Warning } else { Tone::Plain };
                let origin = match origin {
                    "preset" => tr("preset"),
                    Rules::FROM_A_CONSOLE => tr("a-console"),
                    Rules::FROM_THE_RUN => tr("this-run"),
                    // The name of a file, a flag or a table.
                    name => name,
                };
                let detail = format!("{} ({origin})", spelled(key, value, rules.prices.currency));
                items.push(Item { tone, ..Item::new(Target::Setting(key.clone()), key, detail) });
            }
        }
        items
    }

    fn whose_settings(&self, rules: &Rules) -> Item {
        let board = self.board();
        let (tone, text) = if self.fleet().is_several() {
            (Tone::Warning, tr!("these-are-settings-of-machine", machine = board.label()))
        } else if rules.has_overrides() {
            (Tone::Warning, temporary_settings_notice().into())
        } else if board.has_other_files {
            (Tone::Note, tr("these-are-harness-own").into())
        } else if board.view.plugin.guards() {
            (Tone::Note, tr("change-is-saved-in-config-toml").into())
        } else {
            (Tone::Note, tr("change-is-saved-in-config-toml-plan").into())
        };
        Item::words(tone, text)
    }

    /// What stays in view under the settings: what the selected one does, and a warning while some will not last.
    pub fn menu_footnotes(&self, menu: &Menu, selected: Option<&Target>) -> Vec<Item> {
        let key = match (menu.kind, selected) {
            (MenuKind::Settings, Some(Target::Setting(key))) => key,
            (MenuKind::Choices, _) => &menu.setting,
            _ => return Vec::new(),
        };
        let explained = Settings::groups().flat_map(|(_, settings)| settings).find(|(other, _)| other == key);
        let is_temporary = self.shown_rules().origins.get(key).is_some_and(|origin| origin == Rules::FROM_A_CONSOLE);
        let warning = is_temporary.then(|| Item::words(Tone::Warning, temporary_settings_notice()));
        explained.map(|(_, explanation)| Item::words(Tone::Note, tr(explanation))).into_iter().chain(warning).collect()
    }
}

fn temporary_settings_notice() -> &'static str {
    tr("value-from-console-ends")
}

/// A setting's value, written as `--set` takes it.
pub(super) fn spelled(key: &str, value: &Value, currency: Currency) -> String {
    // Through the plugin a whole amount of money arrives as an integer, so the default's type tells money from a count.
    static DEFAULTS: LazyLock<Map<String, Value>> = LazyLock::new(|| Settings::default().values());
    let is_money = DEFAULTS.get(key).is_some_and(Value::is_f64);
    match (value, value.as_u64(), value.as_f64()) {
        (Value::String(text), ..) => text.clone(),
        (Value::Array(items), ..) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
        (_, _, Some(amount)) if is_money => format!("{}{amount}", currency.sign()),
        (_, Some(count), _) => Unit::of_setting(key).spell(count),
        _ => value.to_string(),
    }
}
