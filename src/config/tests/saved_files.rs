use super::*;
use crate::config::Layer;
use crate::domain::money::Money;
use crate::domain::notify::NotifySettings;
use crate::domain::prices::Rates;
use crate::domain::ui::UiSettings;
use crate::domain::wakeup::Kind;
use crate::words::Language;

#[test]
fn format_1_loads_whole() {
    let config = load(&[(TOML, FORMAT_1)], &[]).unwrap();
    let written: Json = toml::from_str(FORMAT_1).unwrap();
    let mut loaded = config.settings.values();
    loaded.retain(|key, _| config.origins[key] == Layer::ConfigFile);
    assert_eq!(Json::from(loaded), written["guards"]);
    let [cache_hit, cache_miss, cache_write, output] = [0.5, 4.0, 5.0, 16.0].map(Money::from);
    assert_eq!(
        config.prices.rates["acme/coder-1.5"],
        Rates { cache_hit, cache_miss, cache_write, output, off_peak_pct: 75 }
    );
    assert!(config.prices.holidays.is_superset(&[20_854, 20_857].into()));
    let language = Some(Language::Chinese);
    assert_eq!(
        config.ui,
        UiSettings { theme: "high-contrast".into(), ascii: true, mouse: true, language, away_after_ms: 90_000 }
    );
    let notify = NotifySettings {
        kinds: vec![Kind::Gate, Kind::Warning],
        bell: false,
        title: false,
        osc9: false,
        command: vec!["notify-send".into(), " dsh ".into()],
        min_interval_ms: 5000,
        reminder_ms: 0,
        language: Language::Chinese,
        ..NotifySettings::default()
    };
    assert_eq!(config.notify, notify);
    assert!(!config.discovery);
}

#[test]
fn files_as_people_save_them_load_like_clean_ones() {
    let yaml = "discipline-guard:\n  preset: wild\n  costTurnBudget: 750000\n  planEnabled: true\n";
    type Change = fn(&str) -> String;
    let changes: [(&str, Change); 11] = [
        ("CRLF", |text| text.replace('\n', "\r\n")),
        ("BOM", |text| format!("\u{feff}{text}")),
        ("blank lines", |text| format!("\n{}", text.replace('\n', "  \n\n"))),
        ("no final newline", |text| text.trim_end().to_owned()),
        ("lower case", str::to_lowercase),
        ("upper case", |text| text.to_uppercase().replace("= TRUE", "= true").replace("= FALSE", "= false")),
        ("snake_case", |text| text.replace("costTurnBudget", "cost_turn_budget").replace("cacheHit", "cache_hit")),
        ("kebab-case", |text| text.replace("costTurnBudget", "cost-turn-budget").replace("cacheHit", "cache-hit")),
        ("separators", |text| text.replace("750000", "750_000")),
        ("whole float", |text| text.replace("750000", "750_000.0")),
        ("exponent", |text| text.replace("750000", "7.5e5")),
    ];
    for (file, clean) in [(TOML, FORMAT_1), (YAML, yaml)] {
        let expected = load(&[(file, clean)], &[]).unwrap();
        assert_eq!(expected.settings.cost.turn_budget, 750_000);
        for (name, change) in changes {
            let mut saved = load(&[(file, &change(clean))], &[]).unwrap();
            // Tool names are the harness's, and their case counts.
            for tool in saved.settings.plan.tools.iter_mut().chain(&mut saved.settings.loops.exclude) {
                tool.make_ascii_lowercase();
            }
            // So it does in the names of files and programs.
            for word in saved.notify.command.iter_mut().chain([&mut saved.ui.theme]) {
                word.make_ascii_lowercase();
            }
            assert_eq!(saved, expected, "{file}: {name}");
        }
    }
}
