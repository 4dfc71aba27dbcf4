//! A release with an amount, a free route, and a project's own limits.

use super::*;

#[test]
fn a_miss_billed_as_a_write_is_held_and_an_amount_allows_that_much_more() {
    let steps = (1..=16).map(|step| bash(format!("echo {step} >> tally")).usage(3, 0).writing(360_000));
    let night = Night::on(on_server("anthropic-messages", "relay", "claude-opus-5"), steps).with_plugin("");
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "Cost fuse: run paused");
    assert_eq!(night.ran(), 2);

    // A step costs $2.25.
    screen.press("R");
    screen.wait_for("Allow how much more, in $?");
    screen.press("5");
    screen.enter();
    screen.wait_for("$6.75 spent since a release that allowed $5.00");
    assert_eq!(night.ask(&["release", "--amount", "much"]).code, 2);
    assert!(night.ask(&["release", "--amount", "$1"]).stdout.contains("for $1.00 more"));
    night.wait_held(3);
    linger();
    assert_eq!(night.dsh.model.request_count("main"), 6);
}

#[test]
fn the_cards_key_marks_a_local_route_free_and_the_run_goes_on() {
    let night = Night::on(on_server("openai-completions", "local", "qwen3.6"), runaway().take(6));
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "the route free");
    screen.press("F");
    screen.wait_for("Is this route free?");
    screen.press("y");
    assert_eq!(night.endings(2), ["aborted", "completed"]);
    screen.wait_for_all(&["Turn 2 completed", " $0.00 of $10.00"]);
    assert!(std::fs::read_to_string(night.operator.config_path()).unwrap().contains(r#""local/qwen3.6""#));
}

#[test]
fn a_projects_settings_rule_its_runs_in_the_daemon_the_pane_the_config_and_the_report() {
    let night = Night::with(healthy(4));
    let project = format!("[projects.{:?}]\nunattendedMaxSteps = 2\ntimeoutMs = \"8h\"", night.dsh.cwd());
    let night = night.with_plugin(&project);
    night.dsh.model.script("other", healthy(4));
    let outside = night.dsh.rpc("session/create", json!({"request": {"cwd": night.operator.home()}}));
    night.dsh.prompt(outside["sessionId"].as_str().unwrap(), "[[other]] go");
    night.dsh.wait_turn_ends(outside["sessionId"].as_str().unwrap(), 1);
    night.start();
    night.wait_held(1);
    assert_eq!(["main", "other"].map(|script| night.dsh.model.request_count(script)), [2, 5]);

    let screen = night.operator.console_sized(&["--url", &night.dsh.url(), "--session", &night.session], 120, 70);
    wait_loaded(&screen);
    screen.press(",");
    screen.wait("the project's value", || {
        screen.text().lines().any(|line| ["timeoutMs", "8h", "projects."].iter().all(|word| line.contains(word)))
    });
    assert!(night.operator.run(&["config"]).stdout.contains("28800000"));
    let report: Value = serde_json::from_str(&night.operator.run(&["report", "--json"]).stdout).unwrap();
    for run in report["sessions"].as_array().unwrap() {
        assert_eq!(run["interruptions"] != 0, run["id"] == *night.session, "{run}");
    }
}
