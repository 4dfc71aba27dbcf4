//! `dsh-watch config`: what is in force, and why.

use std::path::PathBuf;

use color_eyre::eyre::Result;
use serde_json::{Value as Json, json};
use unicode_width::UnicodeWidthStr;

use crate::config::{Config, Sources};
use crate::domain::money::Currency;
use crate::domain::notify::{NotifySettings, web_url};
use crate::domain::place::{Place, Target};
use crate::domain::prices::listed;
use crate::rpc::Endpoint;
use crate::words::{Language, tr};

pub fn report(sources: &Sources) -> Result<String> {
    let config = sources.load()?;
    let mut guards = serde_json::to_value(&config.settings)?;
    guards["currency"] = json!(match config.prices.currency {
        Currency::Usd => "USD",
        Currency::Cny => "CNY",
    });
    let mut lines = Vec::new();
    for (key, value) in guards.as_object().into_iter().flatten() {
        lines.push(row(key, value, config.origins.get(key).map_or("", |layer| layer.label())));
    }
    for project in &config.projects {
        lines.push(format!("\n[{}]", project.origin()));
        lines.extend(project.settings.iter().map(|(key, value)| row(key, value, &project.origin())));
    }
    lines.push(String::new());
    for Target { name, place } in &config.harnesses {
        let address = match place {
            Place::Ssh { host, .. } => Some(host.address()),
            Place::Url(url) => Endpoint::parse(&url.0).ok().map(|endpoint| endpoint.to_string()),
            Place::Usual => None,
        };
        lines.push(row(&format!("harnesses.{}", name.as_deref().unwrap_or_default()), &json!(address), "config.toml"));
    }
    for ((key, value), (_, default)) in others(&config).into_iter().zip(others(&Config::default())) {
        let may_be_secret = key.starts_with("notify.") && sources.secrets_file().is_some_and(|file| file.exists());
        let file = if may_be_secret { tr("config-toml-or-secrets") } else { "config.toml" };
        lines.push(row(key, &value, if value == default { tr("default") } else { file }));
    }
    lines.push(format!("\n{}", labelled(tr("price-list"), &config.prices.source)));
    let (source, date) = listed::origin();
    lines.push(labelled(tr("other-models-prices"), &tr!("source-list-of-date", source, date)));
    let beside = |name| sources.config_dir().map(|dir| dir.join(name));
    let files = [
        (tr("config-file"), sources.config_file.clone()),
        (tr("harness-settings"), sources.harness_file()),
        (tr("secrets"), sources.secrets_file()),
        (tr("keys"), beside("keys.toml")),
        (tr("themes"), beside("themes")),
    ];
    lines.extend(files.map(|(name, path)| labelled(name, &place(path))));
    lines.extend(
        config.warnings.iter().cloned().chain(config.absent_projects()).map(|warning| tr!("config-warning", warning)),
    );
    Ok(lines.join("\n") + "\n")
}

fn labelled(label: &str, text: &str) -> String {
    format!("{label}{}{text}", " ".repeat(22usize.saturating_sub(label.width())))
}

fn row(key: &str, value: &Json, origin: &str) -> String {
    let value = value.as_str().filter(|text| !text.is_empty()).map_or_else(|| value.to_string(), str::to_owned);
    format!("{key:<21} {value:<24} {origin}")
}

/// The settings that only our own files can change.
fn others(config: &Config) -> [(&'static str, Json); 23] {
    let (ui, notify) = (&config.ui, &config.notify);
    let NotifySettings { kinds, bell, title, osc9, command, min_interval_ms, reminder_ms, ntfy, webhook, .. } = notify;
    let server = |url: Option<&String>| {
        json!(url.and_then(|url| web_url(url)).map(|url| url.origin().ascii_serialization() + "/..."))
    };
    let language = match ui.language {
        None => "auto",
        Some(Language::English) => "en",
        Some(Language::Chinese) => "zh",
    };
    // A webhook's secret would be among the arguments, and this output gets pasted into bug reports.
    let command: Vec<_> =
        command.iter().take(1).map(String::as_str).chain((command.len() > 1).then_some("...")).collect();
    [
        ("ui.theme", json!(ui.theme)),
        ("ui.ascii", json!(ui.ascii)),
        ("ui.mouse", json!(ui.mouse)),
        ("ui.language", json!(language)),
        ("ui.awayAfterMs", json!(ui.away_after_ms)),
        ("notify.kinds", json!(kinds)),
        ("notify.bell", json!(bell)),
        ("notify.title", json!(title)),
        ("notify.osc9", json!(osc9)),
        ("notify.command", json!(command)),
        ("notify.minIntervalMs", json!(min_interval_ms)),
        ("notify.reminderMs", json!(reminder_ms)),
        ("notify.holdReminderMs", json!(notify.hold_reminder_ms)),
        ("notify.heartbeatMs", json!(notify.heartbeat_ms)),
        ("notify.heartbeatUrl", server(notify.heartbeat_url.as_ref().map(|url| &url.0))),
        ("notify.detail", json!(notify.detail.name())),
        ("notify.ntfy.url", server(ntfy.as_ref().map(|ntfy| &ntfy.topic.server))),
        ("notify.ntfy.replies", server(ntfy.as_ref().and_then(|ntfy| Some(&ntfy.replies.as_ref()?.server)))),
        ("notify.webhook.url", server(webhook.as_ref().map(|hook| &hook.url.0))),
        ("notify.webhook.format", json!(webhook.as_ref().map(|hook| hook.format.name()))),
        ("prices.cnyPerUsd", json!(config.prices.exchange)),
        ("plugin.discovery", json!(config.discovery)),
        ("plugin.drill", json!(config.drill)),
    ]
}

fn place(path: Option<PathBuf>) -> String {
    match path {
        Some(path) if path.exists() => path.display().to_string(),
        Some(path) => tr!("path-not-there", path = path.display()),
        None => tr("none-as-there-is-no-home").into(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Each key's value, as `dsh-watch config` prints it for this file.
    fn in_force(file: &str) -> BTreeMap<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.toml");
        std::fs::write(&path, file).unwrap();
        let text = report(&Sources { config_file: Some(path), ..Sources::default() }).unwrap();
        let rows = text.split("\nprice list").next().unwrap().lines().filter_map(|row| row.split_once(' '));
        rows.map(|(key, rest)| (key.into(), rest.split_whitespace().next().unwrap().into())).collect()
    }

    #[test]
    fn the_manuals_tables_have_every_setting_with_its_default() {
        let (defaults, mut documented) = (in_force(""), Vec::new());
        for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap() {
            let text = std::fs::read_to_string(page.unwrap().path()).unwrap();
            for rest in text.split("\n| In `[").skip(1) {
                let (table, rest) = rest.split_once("]` | Default |").unwrap();
                for row in rest.lines().skip(2).take_while(|row| row.starts_with('|')) {
                    let cells = Vec::from_iter(row.split('|').map(|cell| cell.trim().trim_matches('`')));
                    let (key, default) = (cells[1], cells[2]);
                    let name = if defaults.contains_key(key) { key.to_owned() } else { format!("{table}.{key}") };
                    match default {
                        "none" => assert_eq!(defaults[&name], "null"),
                        _ => assert_eq!(in_force(&format!("[{table}]\n{key} = {default}")), defaults, "{row}"),
                    }
                    documented.push(name);
                }
            }
        }
        // A channel's keys have no defaults, and stand in its example.
        let missing = defaults.keys().filter(|key| key.matches('.').count() < 2 && !documented.contains(key));
        assert_eq!(Vec::from_iter(missing), [""; 0]);
    }

    #[test]
    fn each_setting_comes_with_its_value_and_origin() {
        let config_file = Some(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/config-v1.toml").into());
        let text = report(&Sources { config_file, flags: vec!["loopWarnAt=4".into()], ..Sources::default() }).unwrap();
        for row in [
            "loopWarnAt 4 --set",
            "preset wild config.toml",
            "currency CNY config.toml",
            "ui.language zh config.toml",
            r#"notify.command ["notify-send","..."] config.toml"#,
        ] {
            assert!(text.lines().any(|line| line.split_whitespace().eq(row.split(' '))), "{row} in {text}");
        }
    }
}
