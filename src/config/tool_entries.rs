//! Finds the entries of `planTools` and `loopExclude` that match no tool, and so do nothing.

use serde_json::Value as Json;

use super::names;
use super::resolved::Config;
use crate::domain::text::one_line;
use crate::guards::Settings;
use crate::guards::settings::names_tool;
use crate::session::writing::HARMLESS_TOOLS;

const NAME_LIMIT: usize = 80;

/// The other tools that the known releases bring, whether or not a preset turns them on. An entry for all MCP tools
/// is right even where there are none yet.
const CHANGING_TOOLS: &str = "apply_patch bash cordis_define cordis_run create_worktree edit enter_worktree \
    exit_worktree mcp__* plugin_manager pwsh run_code str_replace_editor subagent_oar terminal_close terminal_list \
    terminal_open terminal_read terminal_send terminal_signal workflow write";

impl Config {
    /// A line for each entry that the user added and that matches neither a known tool nor one of `offered`.
    pub fn unmatched_tools(&self, offered: &[String]) -> Vec<String> {
        let known = HARMLESS_TOOLS.iter().copied().chain(CHANGING_TOOLS.split(' '));
        let tools: Vec<&str> = known.chain(offered.iter().map(String::as_str)).collect();
        let (defaults, general) = (Settings::default().values(), self.settings.values());
        let general = general.iter().map(|(key, value)| (key, value, self.origins[key].label().to_owned()));
        let of_projects = (self.projects.iter())
            .flat_map(|project| project.settings.iter().map(|(key, value)| (key, value, project.origin())));
        let mut lines = Vec::new();
        for (key, value, origin) in general.chain(of_projects) {
            // A default is right as it stands, even if it is no tool's name.
            let is_default = |entry: &str| entries(&defaults[key]).any(|default| default.eq_ignore_ascii_case(entry));
            let matches = |entry: &str| tools.iter().any(|tool| names_tool(&[entry.to_owned()], tool));
            for entry in entries(value).filter(|entry| !is_default(entry) && !matches(entry)) {
                let (advice, entry) = (advice(entry, &tools), one_line(entry, NAME_LIMIT));
                lines.push(format!(
                    "{key} ({origin}) has `{entry}`, which matches no tool that is known here.\n{advice}"
                ));
            }
        }
        lines
    }
}

/// Every setting that is a list names tools.
fn entries(setting: &Json) -> impl Iterator<Item = &str> {
    setting.as_array().into_iter().flatten().filter_map(Json::as_str)
}

fn advice(entry: &str, tools: &[&str]) -> String {
    match names::nearest(entry, tools.iter().copied()) {
        _ if entry.contains([',', ' ', ';', '|']) => r#"Give each name by itself, like ["bash", "write"]."#.to_owned(),
        Some(tool) => format!("Did you mean {}?", one_line(tool, NAME_LIMIT)),
        None => "Check its spelling, unless it is a plugin's tool that no recent session was offered.".to_owned(),
    }
}
