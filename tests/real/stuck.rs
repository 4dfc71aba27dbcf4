//! The stuck gate, the unattended limits, and what the loop breaker takes for waiting: over the wire and with the plugin.

use std::time::Duration;

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

/// It would take a minute to its end.
fn endless(passage: &str) -> String {
    passage.repeat(1_000_000 / passage.len())
}

fn streamed(step: Step) -> Step {
    step.drip(Duration::from_millis(1))
}

fn looping_thought() -> Step {
    streamed(say("Never said").thinking(endless("Now I will open the ledger and check the totals. ")))
}

/// Over the wire a stop needs a moment to land.
fn paced(step: Step) -> Step {
    step.delay(Duration::from_millis(100))
}

fn guarded(has_plugin: bool, guards: &str, night: Night) -> (Night, Guard) {
    night.operator.write_config(&format!("[guards]\n{guards}\n"));
    let night = if has_plugin { night.with_plugin(guards) } else { night };
    let guard = night.guard(&[]);
    (night, guard)
}

fn kind(line: Value) -> String {
    line["finding"]["kind"].as_str().unwrap().to_owned()
}

fn cut_and_then_held(has_plugin: bool) {
    let counted: String = (1..30_000).map(|n| format!("第{n}次：现在我要打开账本。")).collect();
    let in_arguments = streamed(call("write", json!({"file_path": "never", "content": counted})));
    let (night, guard) = guarded(has_plugin, "", Night::with([looping_thought(), in_arguments, say("Done")]));
    let screen = night.attach(&[]);
    night.start();
    assert_eq!(kind(guard.wait_for("cut", 1)), "looping-reply");
    assert_eq!(guard.wait_for("wake-up", 1)["kind"], "gate");
    assert_eq!(kind(guard.wait_for("held", 1)), "looping-reply");
    assert!(night.model_read().contains("Your last reply was cut off"));
    screen.wait_for_all(&["Stuck gate: run ", "现在我要打开账本"]);
    linger();
    assert_eq!((night.dsh.model.request_count("main"), night.dsh.model.billed("main").uncached), (2, 0));

    screen.press("r");
    screen.wait_for("completed");
    assert!(!night.dsh.cwd().join("never").exists());
}

pub fn a_looping_reply_is_cut_off_and_the_second_holds_the_run() {
    cut_and_then_held(false);
}

pub fn with_the_plugin_a_looping_reply_is_cut_off_and_the_second_holds_the_run() {
    cut_and_then_held(true);
}

#[test]
fn after_a_cut_a_goal_and_a_sub_agent_go_on() {
    for has_plugin in [false, true] {
        let goal = [call("create_goal", json!({"objective": "Keep going"})), say("Set"), looping_thought()];
        let (night, guard) = guarded(has_plugin, "", Night::with(goal.into_iter().chain([say("Back"), wait_for_go()])));
        night.start();
        guard.wait_for("cut", 1);
        night.wait_steps(5);
        assert_eq!(night.ask(&["stop"]).code, 0);

        night.dsh.model.script("boss", [subagent("kid"), say("Delegated")]);
        night.dsh.model.script("kid", [looping_thought(), tally(), say("Done")]);
        let boss = night.dsh.create();
        night.dsh.prompt(&boss, "[[boss]] go");
        assert_eq!(guard.wait_for("cut", 2)["agent"], night.dsh.children(&boss)[0]);
        until(&format!("the sub-agent to go on (plugin: {has_plugin})"), || night.ran() == 1);

        let script = r#"return await agent("[[" + "once]] go")"#;
        let workflow = call("workflow", json!({"script": script, "meta": {"name": "w", "description": "W"}}));
        night.dsh.model.script("flow", [workflow]);
        night.dsh.model.script("once", [looping_thought(), say("Recovered")]);
        let flow = night.dsh.create();
        night.dsh.prompt(&flow, "[[flow]] go");
        night.dsh.wait_turn_ends(&flow, 1);
        let read = night.dsh.model.requests("flow").pop().unwrap()["messages"].to_string();
        // Over the wire the workflow may see its agent at rest, and go on without its answer.
        assert!(read.contains("Recovered") || !has_plugin, "{read}");
        until("the workflow's agent to go on", || night.dsh.model.request_count("once") == 2);
    }
}

#[test]
fn a_long_reply_that_does_not_loop_runs_to_its_end_and_the_header_shows_its_size() {
    let table: String = (1..1_500).map(|row| format!("| {row} | Item {row} is in stock. | ok |\n")).collect();
    let night = Night::with([say(table).drip(Duration::from_millis(1))]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_text("the size", |text| text.lines().next().is_some_and(|top| top.contains(" KB, ")));
    assert_eq!((night.endings(1), night.journal("cut").len()), (vec!["completed".to_owned()], 0));
}

/// Writes the rate that `next` gives for each round, and runs the check after it.
fn rework(next: fn(usize) -> usize, check: &str) -> Vec<Step> {
    let file = format!("rate-{}", check.len());
    let write = |n| call("write", json!({"file_path": file, "content": format!("rate = {}", next(n))}));
    (0..19).flat_map(|n| [write(n), bash(check)]).collect()
}

fn each_rule_warns_and_then_holds(has_plugin: bool) {
    let read = |name: &str| call("read", json!({"file_path": name}));
    let edit = |n| call("edit", json!({"file_path": "a", "old_string": format!("south {n}"), "new_string": "x"}));
    let rounds = (0..30).map(|round| say(format!("Still at it, {round}")));
    let scripts: [(&str, &str, Vec<Step>); 7] = [
        ("nothing-new", "made before", "abcdefg".repeat(6).chars().map(|name| read(&name.to_string())).collect()),
        ("same-error", "the same error", (0..20).flat_map(|n| [read("a"), edit(n)]).collect()),
        ("same-answer", "the same answer", rework(|n| n + 1, "echo ValueError: the fare is 7")),
        ("back-and-forth", "only brought back", rework(|n| (n + 1) % 2, "echo release $RANDOM")),
        ("idle-polls", "no pause and nothing new", vec![call("job_list", json!({})); 50]),
        ("unattended-steps", "since a person last spoke", (0..60).map(|n| read(&format!("{n}"))).collect()),
        (
            "idle-rounds",
            "made no call",
            [call("create_goal", json!({"objective": "Go"}))].into_iter().chain(rounds).collect(),
        ),
    ];
    let (mut night, guard) = guarded(has_plugin, "unattendedMaxSteps = 40", Night::with([]));
    for name in ('a'..='g').map(String::from).chain((0..60).map(|n| n.to_string())) {
        std::fs::write(night.dsh.cwd().join(&name), &name).unwrap();
    }
    for (at, (finding, warning, steps)) in scripts.into_iter().enumerate() {
        night.dsh.model.script(finding, steps.into_iter().map(paced));
        night.session = night.dsh.create();
        night.dsh.prompt(&night.session, &format!("[[{finding}]] go"));
        assert_eq!(kind(guard.wait_for("held", at + 1)), finding);
        let was_warned = || night.dsh.model.requests(finding).last().unwrap()["messages"].to_string().contains(warning);
        assert!(was_warned(), "{finding}");
    }
}

#[test]
fn over_the_wire_each_rule_warns_and_then_holds() {
    each_rule_warns_and_then_holds(false);
}

#[test]
fn with_the_plugin_each_rule_warns_and_then_holds() {
    each_rule_warns_and_then_holds(true);
}

#[test]
fn waiting_is_no_loop_and_a_long_wait_wakes_the_operator() {
    let wait = |has_plugin| {
        let looks = vec![bash("sleep 5; echo ran >> tally; false"); 4];
        let (night, guard) = guarded(has_plugin, "stuckWaitMs = 9000", Night::with(looks));
        night.start();
        assert_eq!(guard.wait_for("wake-up", 1)["kind"], "stalled");
        assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 4));
        assert_eq!(guard.lines("warned").into_iter().map(kind).collect::<Vec<_>>(), ["long-wait"]);
    };
    std::thread::scope(|scope| {
        scope.spawn(|| wait(false));
        wait(true);
    });
}

#[test]
fn a_lead_that_waits_for_its_team_is_left_alone_and_the_persistent_shells_failures_count() {
    let config = json!({"freshProvider": "spawn", "forkProvider": "fork"});
    let team = json!([{"insert": [
        {"id": "agent-team", "name": "@deepseek-ai/dsh-experimental-agent-team"},
        {"id": "tool-agent-team", "name": "@deepseek-ai/dsh-experimental-tool-agent-team", "config": config},
    ]}]);
    let dsh = Harness::builder()
        .before_start(move |home| std::fs::write(home.join("cordis.patch.yml"), team.to_string()).unwrap());
    let spawn =
        call("spawn_teammate", json!({"name": "mate", "prompt": "[[mate]] plan", "description": "For [[main]]"}));
    let mut night = Night::on(dsh.start(), [spawn].into_iter().chain(vec![call("wait_agent", json!({})); 5]));
    let task = |n| call("team_task_create", json!({"subject": format!("Part {n}"), "description": "Do it"}));
    night.dsh.model.script("mate", (0..12).map(|n| task(n).delay(Duration::from_millis(700))));
    let guard = night.guard(&[]);
    night.start();
    assert_eq!((night.endings(1)[0].as_str(), night.events("tool/call").len()), ("completed", 6));
    assert!(guard.lines("warned").is_empty(), "{}", guard.output());

    let request = json!({"request": {"cwd": night.dsh.cwd(), "agentPreset": "minimal"}});
    night.session = night.dsh.rpc("session/create", request)["sessionId"].as_str().unwrap().to_owned();
    night
        .dsh
        .model
        .script("shell", vec![paced(call("bash", json!({"command": "echo failed in try $RANDOM; false"}))); 9]);
    night.dsh.prompt(&night.session, "[[shell]] go");
    assert_eq!(kind(guard.wait_for("held", 1)), "repeats");
}

#[test]
fn a_stop_ends_a_background_workflow_and_says_what_is_left() {
    let script = r#"for (let i = 0; i < 12; i++) await agent("[[" + "kid]] go", {label: "file " + i})"#;
    let meta = json!({"name": "migrate", "description": "Migrate"});
    let night = Night::with([call("workflow", json!({"script": script, "meta": meta, "run_in_background": true}))]);
    night.dsh.model.script("kid", [say("Migrated")].into_iter().chain(runaway()));
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["Cost fuse: run stopped", "The workflow \"migrate\" was stopped"]);
    let end = until("its end", || night.events("tool-workflow/run-end").pop());
    assert_eq!(end["data"]["stopReason"], "cancelled");
    night.wait_at_rest();
    linger();
    screen.press("r");
    until("the model to be told", || night.model_read().contains("(1): file 0. Started but not finished: file 1"));
}
