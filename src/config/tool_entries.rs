//! Finds the entries of `planTools` and `loopExclude` that match no tool, and so do nothing.

use serde_json::Value as Json;

use super::names;
use super::resolved::Config;
use crate::domain::text::one_line;
use crate::guards::Settings;
use crate::guards::settings::names_tool;

const NAME_LIMIT: usize = 80;

/// The tools that the known releases bring, whether or not a preset turns them on.
const KNOWN_TOOLS: &str = "ask_user_question bash cordis_define cordis_inspect_list cordis_inspect_query cordis_run \
    cordis_stop cordis_undefine create_goal create_worktree edit exit_plan_mode get_goal glob grep interrupt_agent \
    job_kill job_list job_output list_agents list_mcp_resource_templates list_mcp_resources list_subagent_models \
    load_workspace_dependencies plugin_manager plugin_market present pwsh ralph read read_image read_mcp_resource \
    run_code schedule_create schedule_delete schedule_list schedule_update send_message session_event_read \
    session_event_search session_event_trace session_search session_trace skill spawn_teammate str_replace_editor \
    subagent subagent_fork team_task_create team_task_get team_task_list team_task_update terminal_close terminal_list \
    terminal_open terminal_read terminal_send terminal_signal todo_write update_goal wait_agent web_fetch web_search \
    workflow working_directory write";

impl Config {
    /// A line for each entry that the user added and that matches neither a known tool nor one of `offered`.
    pub fn unmatched_tools(&self, offered: &[String]) -> Vec<String> {
        let tools: Vec<&str> = KNOWN_TOOLS.split(' ').chain(offered.iter().map(String::as_str)).collect();
        let (defaults, general) = (Settings::default().values(), self.settings.values());
        let general = general.iter().map(|(key, value)| (key, value, self.origins[key].label().to_owned()));
        let of_projects = (self.projects.iter())
            .flat_map(|project| project.settings.iter().map(|(key, value)| (key, value, project.origin())));
        let mut lines = Vec::new();
        for (key, value, origin) in general.chain(of_projects) {
            // A default such as `mcp__*` is meant for tools that may never be there.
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
