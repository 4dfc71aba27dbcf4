//! Which tools a setting names.

use dsh_watch::guards::plan_gate::{GatedTools, Settings};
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
fn the_plan_gate_asks_about_what_it_does_not_know_unless_the_user_has_named_the_tools() {
    let on = |tools: &[&str]| Settings { enabled: true, tools: tools.iter().map(ToString::to_string).collect() };
    let tools = ["read", "web_fetch", "subagent", "bash", "run_code", "apply_patch", "subagent_oar", "READ_and_burn"];
    for (settings, asked) in [
        (vec![Settings { enabled: true, ..Settings::default() }], &tools[3..]),
        (vec![Settings::default()], &[]),
        (vec![on(&[])], &[]),
        (vec![on(&["Bash"])], &tools[3..5]),
        (vec![on(&["*"])], &tools),
        (vec![on(&["AUTO", "web_*", "subagent"])], &tools[1..]),
        // The standing orders cover the agents of several projects at once.
        (vec![on(&["subagent"]), on(&["auto"]), Settings { enabled: false, ..on(&["*"]) }], &tools[2..]),
    ] {
        let gated = GatedTools::of(&settings);
        assert_eq!(Vec::from_iter(tools.into_iter().filter(|tool| gated.has(tool))), asked, "{settings:?}");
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
