//! Whether a call could write a file, and whether it looks as if it would destroy some. In doubt it does.

use super::Session;
use super::shell::{self, ShellCommand};
use crate::domain::event::Call;

/// The tools that change nothing in the workspace, or only the conversation's own state, or only end what was approved
/// before, or lead to calls that are judged by themselves. `subagent_oar` is none: it starts another maker's agent.
/// Each is a whole name, since a later tool of the same family may write. They are sorted for a binary search.
#[rustfmt::skip]
pub const HARMLESS_TOOLS: &[&str] = &[
    "ask_user_question", "cordis_inspect_list", "cordis_inspect_query", "cordis_inspect_self", "cordis_stop",
    "cordis_undefine", "create_goal", "document_convert", "document_recalculate", "document_render", "exit_plan_mode",
    "get_goal", "glob", "grep", "interrupt_agent", "job_kill", "job_list", "job_output", "list_agents",
    "list_mcp_resource_templates", "list_mcp_resources", "list_subagent_models", "load_workspace_dependencies", "lsp",
    "office_convert", "office_recalculate", "office_render", "plugin_market", "present", "ralph", "read", "read_image",
    "read_mcp_resource", "report", "schedule_create", "schedule_delete", "schedule_list", "schedule_update",
    "send_message", "session_event_read", "session_event_search", "session_event_trace", "session_search",
    "session_trace", "skill", "spawn_teammate", "structured_output", "subagent", "subagent_fork", "team_task_create",
    "team_task_get", "team_task_list", "team_task_update", "todo_write", "update_goal", "wait_agent", "web_fetch",
    "web_search", "working_directory",
];

#[rustfmt::skip]
const DESTRUCTIVE_WORDS: &[&str] = &[
    "rm", "rmdir", "rmtree", "rmsync", "rimraf", "unlink", "unlinksync", "del", "delete", "remove", "shred", "truncate",
    "dd", "mv", "rsync", "clean", "distclean", "reset", "checkout", "restore", "stash", "switch", "rebase", "force",
];

/// Options by which a program that otherwise only reads writes a file, or runs another.
const WRITING_OPTIONS: [&str; 7] = ["-delete", "-exec", "-ok", "-fprint", "-fls", "--output", "--pre"];
const QUIET_REDIRECTIONS: [&str; 4] = ["2>&1", ">/dev/null", "> /dev/null", ">&2"];

pub fn could_write(call: &Call) -> bool {
    could_write_by(call, &if call.is_shell() { shell::commands(&call.subject) } else { Vec::new() })
}

/// `commands` are those of a shell's line.
pub(super) fn could_write_by(call: &Call, commands: &[ShellCommand]) -> bool {
    if !call.is_shell() {
        return HARMLESS_TOOLS.binary_search(&&*call.tool).is_err();
    }
    let line = &call.subject;
    let hides_more = || {
        let without_quiet = || QUIET_REDIRECTIONS.iter().fold(line.clone(), |line, quiet| line.replace(quiet, ""));
        line.contains('`') || line.contains("$(") || (line.contains('>') && without_quiet().contains('>'))
    };
    commands.is_empty() || !commands.iter().all(surely_only_reads) || hides_more()
}

fn surely_only_reads(command: &ShellCommand) -> bool {
    let mut arguments = command.words[1..].iter();
    let is_harmless = match command.program() {
        "sort" | "tree" | "file" => false,
        // A script that only prints lines by their numbers.
        "sed" => {
            let prints = |script: &String| script.chars().all(|c| c.is_ascii_digit() || ",;$p".contains(c));
            arguments.nth(1).is_some_and(prints) && arguments.all(|word| !word.starts_with('-'))
        }
        _ => arguments.all(|word| !WRITING_OPTIONS.iter().any(|option| word.starts_with(option))),
    };
    is_harmless && command.only_looks() && !command.words[0].contains('/')
}

/// A false match only costs a checkpoint, so any of the words counts wherever it stands.
pub fn looks_destructive(call: &Call) -> bool {
    let text = if call.is_shell() { &call.subject } else { &call.arguments };
    let is_destructive = |word: &str| DESTRUCTIVE_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known));
    let mut words = [&call.tool, text].into_iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric()));
    call.changes.is_empty() && (text.is_empty() || words.any(is_destructive))
}

impl Session {
    /// Whether a call that could write is under way.
    pub fn is_writing(&self) -> bool {
        self.agents().filter(|agent| agent.running).flat_map(|agent| &agent.open_calls).any(|it| could_write(&it.call))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bash(line: &str) -> Call {
        Call { tool: "bash".into(), subject: line.into(), ..Call::default() }
    }

    #[test]
    fn only_what_surely_reads_needs_no_checkpoint() {
        assert!(HARMLESS_TOOLS.is_sorted());
        for line in ["ls -la", "cd src && cat a | grep -o x 2>/dev/null", "git status; git diff 2>&1", "sed -n 1,40p a"]
        {
            assert!(!could_write(&bash(line)), "{line}");
        }
        #[rustfmt::skip]
        let writing = [
            "", "make", "echo 1 > a", "ls; > a", "cat a >> b", "find . -delete", "find . -exec rm {} +", "sort -o a a",
            "sed -n 'w b' a", "sed -n 1p -i a", "echo \"$(rm a)\"", "echo `rm a`", "./ls", "git diff --output=a",
            "cat a | tee b", "diff <(make) a", "ls\nrm a",
        ];
        writing.iter().for_each(|line| assert!(could_write(&bash(line)), "{line}"));
        let tool = |name: &str| could_write(&Call { tool: name.into(), ..Call::default() });
        assert_eq!(["read", "subagent", "write", "run_code", "a_new_tool"].map(tool), [false, false, true, true, true]);
    }

    #[test]
    fn a_destructive_word_counts_wherever_it_stands() {
        for line in
            ["rm -rf x", "git  reset --hard", "find -delete", "python -c 'shutil.rmtree(x)'", "Remove-Item x", ""]
        {
            assert!(looks_destructive(&bash(line)), "{line}");
        }
        ["cargo test", "echo 1 > form", "npm run format"].iter().for_each(|it| assert!(!looks_destructive(&bash(it))));
    }
}
