//! Sub-agents, in which the releases differ most.

use serde_json::json;

use crate::console::select;
use crate::night::*;
use crate::support::*;

pub fn steers_reach_it_in_order() -> &'static str {
    let night = Night::with([subagent("kid"), say("Delegated")]);
    night.dsh.model.script("kid", [wait_for_go()]);
    let mut screen = night.attach(&[]);
    night.start();
    screen.wait_for("Turn 1 completed");
    screen.wait_for("↳ kid: $ while");
    screen.press("m");
    for text in ["First words", "Second words"] {
        select(&screen, "kid");
        type_and_send(&screen, text);
    }
    screen.escape();
    let text = screen.wait_for("↳ kid: Second words");
    let is_deferred = text.contains("when the turn ends");
    if is_deferred {
        screen.press("m");
        select(&screen, "kid");
        type_and_send(&screen, "Withdrawn words");
        screen.press("g");
        select(&screen, "Withdrawn words");
        screen.press("d");
        screen.wait_gone("Withdrawn words");
        screen.escape();
        // The daemon keeps the two that wait, so they outlive the console.
        screen.press("q");
        screen.wait_for("Quit?");
        screen.press("y");
        assert_eq!(screen.wait_exit(), 0);
        screen = night.attach(&[]);
        screen.wait_for("when the turn ends");
    }

    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    let read = until("the sub-agent to read both", || {
        night
            .dsh
            .model
            .requests("kid")
            .pop()
            .map(|request| request.to_string())
            .filter(|read| read.contains("Second words"))
    });
    assert!(read.split("Second words").next().unwrap().contains("First words") && !read.contains("Withdrawn"));
    screen.wait_gone("when the turn ends");
    // The sub-agent's end wakes the root, and between the two the run looks at rest.
    screen.press(",");
    screen.wait("the totals of the run at rest", || {
        night.wait_at_rest();
        let Tokens { uncached, cached, output } = night.dsh.model.billed_total();
        screen.text().contains(&format!("Tokens: {uncached} uncached, {cached} cached, {output} output"))
    });
    if is_deferred { "when its turn ends" } else { "yes" }
}

#[test]
fn a_waiting_steer_does_not_restart_a_sub_agent_that_is_stopped_and_a_one_shot_takes_none() {
    Release::V0_1_0.choose();
    let once = call("subagent", json!({"description": "once", "prompt": "[[once]] work", "run_in_background": false}));
    let night = Night::with([subagent("kid"), once]);
    ["kid", "once"].into_iter().for_each(|name| night.dsh.model.script(name, [wait_for_go()]));
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("↳ once: $ while");
    screen.press("m");
    select(&screen, "once");
    screen.press("s");
    screen.wait_for("is a one-shot, and takes no messages");
    screen.escape();
    screen.wait_for("↳ once: $ while");
    screen.press("m");
    select(&screen, "kid");
    screen.press("sUse tabs\r");
    screen.wait_for("when the turn ends");
    screen.press("x");
    screen.wait_for("your text is now a draft for the root: you stopped it");
    linger();
    assert_eq!(night.dsh.model.requests("kid").len(), 1);
}

pub fn its_question_never_waits_for_ever() -> &'static str {
    let night = Night::with([subagent("kid"), say("Delegated")]);
    night.dsh.model.script("kid", [question(), say("Went on alone")]);
    let screen = night.attach(&["--set", "timeoutMs=2000"]);
    night.start();
    screen.wait_for("Went on alone");
    night.wait_at_rest();
    let kid = &night.dsh.children(&night.session)[0];
    assert_eq!(night.dsh.events_of(kid, "turn/start").len(), 1);
    match night.dsh.events_of(kid, "tool/result")[0]["data"]["error"]["code"].as_str() {
        Some("ASK_CANCELLED") if night.journal("settled").len() == 1 => "shown, and dismissed in time",
        Some("DELEGATED_CALLER") => "refused by the harness",
        other => panic!("{other:?}"),
    }
}

/// On the older releases it can't be continued, and inherits its parent's first turn.
pub fn one_that_is_waited_for_is_counted() -> &'static str {
    let task = json!({"description": "once", "prompt": "[[once]] work", "run_in_background": false});
    let script = r#"return await agent("[[once]] work")"#;
    let once = match Release::chosen() {
        Release::V0_1_0 => call("subagent_fork", task),
        Release::V0_1_5 => call("subagent_once", task),
        Release::V0_2 => call("workflow", json!({"script": script, "meta": {"name": "once", "description": "Once"}})),
    };
    let night = Night::with([say("Warm"), once]);
    night.dsh.model.script("once", healthy(2).map(|step| step.usage(7_000, 11_000)));
    let watching = night.attach(&[]);
    for turn in 1..=2 {
        night.start();
        night.endings(turn);
    }
    night.wait_at_rest();
    assert_eq!(night.dsh.model.billed("once").uncached, 15_000);
    for screen in [&watching, &night.attach(&[])] {
        night.assert_totals(screen, night.dsh.model.billed_total());
    }
    let parent = json!([night.dsh.list(), night.events("subagent/catalog")]).to_string();
    if parent.contains(r#""mode":"one-shot""#) { "yes, a one-shot" } else { "yes" }
}
