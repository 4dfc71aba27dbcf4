//! Entries that match no tool.

use super::*;

#[test]
fn an_entry_that_matches_no_tool_is_named_with_its_origin() {
    let toml = "[guards]\nplanTools = ['Bash', 'wrte', 'JOB_*', 'MCP__*', 'mcp__disk__*', 'edit, write']\n\
        [projects.'/srv']\nloopExclude = ['zzz']";
    let config = load(&[(TOML, toml)], &["loopExclude=job_lst"]).unwrap();
    let flagless = load(&[(TOML, toml)], &[]).unwrap();
    let offered = ["mcp__disk__touch".to_owned()];
    for (lines, expected) in [
        (config.unmatched_tools(&offered), &["loopExclude (--set) has `job_lst`", "mean write?", "by itself"][..]),
        (
            flagless.unmatched_tools(&[]),
            &["`wrte`", "`mcp__disk__*`", "`edit, write`", "(projects.\"/srv\") has `zzz`"],
        ),
        (Config::default().unmatched_tools(&[]), &[]),
    ] {
        assert_eq!(lines.len(), expected.len(), "{lines:?}");
        assert!(expected.iter().all(|words| lines.iter().any(|line| line.contains(words))), "{lines:?}");
    }
}
