//! Settings name tools in any letter case.

use dsh_watch::guards::settings::names_tool;

use crate::story::*;

#[test]
fn a_glob_matches_in_any_letter_case() {
    for (glob, tool, matches) in [
        ("Bash", "bash", true),
        ("bash", "BASH", true),
        ("MCP__GitHub__*", "mcp__github__createIssue", true),
        ("*_LIST", "job_list", true),
        ("?ash", "Bash", true),
        ("Bash", "bash2", false),
        ("", "bash", false),
    ] {
        assert_eq!(names_tool(&[glob.to_owned()], tool), matches, "{glob} and {tool}");
    }
}

#[test]
fn the_loop_breaker_leaves_out_a_tool_that_is_excluded_in_capitals() {
    for (entry, warns) in [("BASH", false), ("READ", true)] {
        let mut story = Story::with(|settings| settings.loops.exclude = vec![entry.into()]);
        for _ in 0..4 {
            story.run(bash("true"), "");
        }
        assert_eq!(!story.warnings().is_empty(), warns, "{entry}");
    }
}
