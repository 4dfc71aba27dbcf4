//! Changes that the plugin meets.

use super::*;
use crate::plugin::gates::change_route_and_be_held;

#[test]
fn the_login_comes_from_the_entry_list_and_the_route_stays_closed() {
    let night = changed("login", [question()]);
    let notify = night.notify_table();
    night.operator.write_config(&notify);
    assert_eq!(night.operator.run(&["plugin", "install"]).code, 0);
    // No command is given the URL, since its login would be saved.
    until("the discovery file", || night.dsh.home().join("dsh-watch/discovery.json").exists());
    assert_eq!(night.operator.run(&["list"]).code, 0);
    night.start();
    until("a wake-up", || night.woken().iter().any(|wakeup| wakeup["kind"] == "waiting"));

    let stranger = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    let route = format!("http://127.0.0.1:{}/dsh-watch/judge", night.dsh.port());
    assert_eq!(stranger.get(route).send().unwrap().status(), 401);
}

#[test]
fn an_unknown_tool_waits_for_the_plan_gate_and_a_harmless_one_does_not() {
    let tools = ["document_render", "apply_patch"];
    let night = changed("tools", tools.map(|tool| call(tool, json!({})))).with_plugin("planEnabled = true");
    let have_run = || tools.map(|tool| night.dsh.cwd().join(tool).exists());
    night.start();
    until("a card", || night.ask(&["status"]).stdout.contains("1 waiting"));
    assert_eq!(have_run(), [true, false]);
    assert_eq!(night.ask(&["approve"]).code, 0);
    until("the call", || have_run() == [true, true]);
}

#[test]
fn a_change_of_route_is_held_without_the_request_hook() {
    let night = changed("route", [say("One").usage(1_000, 200_000), say("Two")]).with_plugin("routeHold = true");
    change_route_and_be_held(&night);
    assert_eq!(night.dsh.model.request_count("main"), 1);
    assert_eq!(night.ask(&["release", "-s", &night.session]).code, 0);
    assert_eq!(night.endings(2)[1], "completed");
    assert_eq!(night.model_read().matches("precious words").count(), 1);
    assert!(!night.plugin_status().contains("lacks:"));
}

#[test]
fn an_agent_that_refuses_messages_harms_neither_the_harness_nor_the_plugin() {
    let night = changed("closed", runaway()).with_plugin("");
    let browser = night.dsh.client();
    night.start();
    let card = browser.wait_request();
    let answer = json!({"id": card["request"]["questions"][0]["id"], "selected": [], "custom": "Try another way"});
    browser.settle(card["eventId"].as_str().unwrap(), json!({"kind": "result", "value": {"answers": [answer]}}));
    until("the refusal", || night.dsh.home().join("refused").exists());

    let screen = night.attach(&[]);
    screen.wait_for("ARMED (plugin)");
    screen.press("s");
    screen.paste("The staging database is down");
    screen.press("\x0f");
    screen.wait_for("is not loaded");
    assert!(!night.dsh.output().contains("The agent is closed"), "{}", night.dsh.output());
}
