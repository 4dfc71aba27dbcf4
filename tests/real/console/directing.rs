//! The queue, sub-agents, the goal, the model, the settings and the plugins.

use std::fs;

use serde_json::json;

use super::*;
use crate::night::*;

pub fn queued_messages_are_edited_withdrawn_and_promoted() {
    let night = Night::with([wait_for_go()]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("while [");
    for text in ["to edit", "to withdraw", "to promote"] {
        night.dsh.prompt(&night.session, text);
    }
    screen.wait_for("to promote");
    screen.press("m\r, now better\r");
    screen.wait_for("> to edit, now better");
    select(&screen, "to withdraw");
    screen.press("d");
    screen.wait_gone("to withdraw");
    select_after_loss(&screen, "to promote");
    screen.press("p");
    wait_selected(&screen, &["to promote", "next step"]);

    fs::write(night.dsh.cwd().join("go"), "").unwrap();
    night.endings(2);
    let first_turn = night.dsh.model.requests("main")[1]["messages"].to_string();
    assert!(first_turn.contains("to promote") && !first_turn.contains("now better"));
    assert!(night.model_read().contains("to edit, now better") && !night.model_read().contains("to withdraw"));
}

/// With its item gone nothing is selected, so that a second press can't hit the neighbour.
fn select_after_loss(screen: &Screen, words: &str) {
    assert!(!screen.text().contains("│ >"));
    screen.press("g");
    select(screen, words);
}

#[test]
fn one_sub_agent_is_steered_and_stopped_and_the_goal_is_paused() {
    let todos = call("todo_write", json!({"todos": [{"content": "Write the tests", "status": "in_progress"}]}));
    let goal = call("create_goal", json!({"objective": "Keep going"}));
    let night = Night::with([todos, subagent("kid"), goal, say("Set"), bash("sleep 60")]);
    night.dsh.model.script("kid", [wait_for_go(), bash("sleep 60")]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("Turn 1 completed");
    screen.press("m");
    screen.wait_for("[>] Write the tests");
    type_and_send(&screen, "Mind the ledger");
    let kid = &night.dsh.children(&night.session)[0];
    until("the steer", || json!(night.dsh.events(kid)).to_string().contains("Mind the ledger"));
    fs::write(night.dsh.cwd().join("go"), "").unwrap();
    until("the child to read it", || {
        night.dsh.model.requests("kid").get(1).map(|request| assert!(request.to_string().contains("Mind the ledger")))
    });
    screen.press("x");
    wait_selected(&screen, &["kid", "ended"]);
    until("the parent to go on", || night.events("tool/call").len() == 4);

    select(&screen, "Keep going");
    screen.press("p");
    wait_selected(&screen, &["Keep going", "paused"]);
}

pub fn the_model_picker_prices_the_resend_and_switches() -> &'static str {
    let night = Night::with([say("One").usage(1_000, 200_000)]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("Turn 1 completed");
    screen.press("M");
    screen.wait_for_all(&["resending 201K costs $0.", "also changes the harness's default"]);
    select(&screen, "deepseek-v4-pro");
    screen.enter();
    screen.wait_for("The next request goes to deepseek-v4-pro");
    let is_told_ahead = !night.events("model/selection").is_empty();
    night.start();
    screen.wait_for("Route watcher warned");
    night.endings(2);
    assert_eq!(night.dsh.model.requests("main")[1]["model"], "deepseek-v4-pro");
    if is_told_ahead { "yes" } else { "warns at the first request" }
}

#[test]
fn the_settings_pane_saves_with_the_comments_kept_and_config_prints_the_same() {
    let night = Night::with([]);
    night.operator.write_config("# My settings\n[guards]\ncostTurnBudget = 600000 # roomy\n");
    let screen = night.attach(&[]);
    screen.press(",\rj\r");
    wait_selected(&screen, &["preset", "wild (config.toml)"]);
    screen.wait_for("WARN ONLY");
    screen.press("d");
    wait_selected(&screen, &["daily (preset)"]);
    select(&screen, "costTurnBudget");
    screen.press("\rlots\r");
    screen.wait_for("Not saved");
    screen.press("\r750000\r");
    wait_selected(&screen, &["costTurnBudget", "(config.toml)"]);
    select(&screen, "routeCacheMode");
    screen.press("\rj\r");
    wait_selected(&screen, &["cached (config.toml)"]);

    let saved = fs::read_to_string(night.operator.config_path()).unwrap();
    assert!(saved.starts_with("# My settings\n[guards]\ncostTurnBudget = 750000 # roomy\n"), "{saved}");
    let printed = night.operator.run(&["config"]).stdout;
    assert!(
        printed.lines().any(|line| ["costTurnBudget", "750000", "config.toml"].iter().all(|word| line.contains(word))),
        "{printed}"
    );
}

/// Named like another guard. When a turn starts it defines a package with a browser half, and asks to run it.
const OTHER_PLUGIN: &str = r#"
export const inject = ["agents", "dynamicCordisRunner"];
export function apply(ctx) {
  ctx.on("session/event", (session, event) => {
    if (event.type !== "turn/start" || event.data.turn !== 1) return;
    const plugin = { kind: "new", idPrefix: "clock" };
    const made = ctx.dynamicCordisRunner.define({ sessionId: session.id, plugin, name: "Clock", purpose: "shows the time", code: { client: "return { apply() {} }" } });
    void ctx.dynamicCordisRunner.run(ctx.agents.get(session.id), made.pluginId, made.packageId, "run");
  });
}
"#;

#[test]
fn plugins_are_listed_failures_first_and_a_package_can_be_declined() {
    let dsh = Harness::builder().before_start(|home| {
        fs::write(home.join("discipline-guard.mjs"), OTHER_PLUGIN).unwrap();
        let rows =
            json!([{"id": "other", "name": "./discipline-guard.mjs"}, {"id": "broken", "name": "no-such-plugin"}]);
        fs::write(home.join("cordis.patch.yml"), json!([{"insert": rows}]).to_string()).unwrap();
    });
    let night = Night::on(dsh.start(), []);
    let screen = night.attach(&[]);
    screen.press("P");
    let text = screen.wait_for("doubles our gates");
    assert!(
        text.find("no-such-plugin").unwrap() < text.find("doubles").unwrap()
            && text.find("doubles") < text.find("active"),
        "{text}"
    );
    screen.escape();

    night.start();
    screen.wait_for_all(&["Run the package Clock", "needs the harness's web page"]);
    read_card(&screen, "Run the package Clock");
    screen.press("y");
    screen.wait_for("Only the harness's web page");
    screen.press("d");
    screen.wait_gone("Run the package");
    until("the agent to hear of it", || night.model_read().contains("rejected"));
}
