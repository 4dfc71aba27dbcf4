//! The loop breaker, the cost fuse, the route watcher and the timers at full strength.

use serde_json::json;

use super::*;
use crate::night::*;

pub fn of_thirty_identical_calls_three_run_and_five_denials_hold_the_run() {
    let night = Night::plugged("", vec![count(); 30]);
    night.start();
    let browser = night.dsh.client();
    let card = browser.wait_request();
    assert!(card["request"]["questions"][0]["question"].as_str().unwrap().contains("5 calls in a row were denied"));
    linger();
    assert_eq!((night.ran(), night.journal("denied").len(), night.dsh.model.requests("main").len()), (3, 5, 8));
    assert!(night.model_read().contains("Loop breaker warning") && night.model_read().contains("denied this call"));

    choose(&browser, &card, "Release");
    let card = browser.wait_request();
    assert_eq!((night.ran(), night.events("turn/start").len()), (6, 1));
    choose(&browser, &card, "Stop the run");
    assert_eq!(night.endings(1), ["aborted"]);
}

#[test]
fn a_circle_of_three_runs_nine_and_a_changing_status_runs_on() {
    let circle = ["a", "b", "c"].map(|name| bash(format!("echo {name} >> tally")));
    let night = Night::plugged("", circle.into_iter().cycle().take(12));
    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 9));

    night.dsh.model.script("main", vec![bash("echo ran >> tally; wc -l < tally"); 15]);
    night.start();
    night.endings(2);
    assert_eq!(night.ran(), 9 + 15);
}

#[test]
fn a_call_that_failed_twice_is_denied_and_parallel_calls_count_as_they_are_asked_for() {
    let read = json!({"file_path": "tally"});
    let five_reads = (1..5).fold(call("read", read.clone()), |step, _| step.and_call("read", read.clone()));
    let night = Night::plugged("", vec![bash("echo ran >> tally; exit 1"); 3].into_iter().chain([five_reads]));
    night.start();
    night.endings(1);
    let denied: Vec<_> =
        night.events("tool/result").iter().map(|result| result["data"]["error"]["code"] == "DENIED").collect();
    assert_eq!((night.ran(), denied), (2, vec![false, false, true, false, false, false, true, true]));
}

pub fn calls_inside_code_are_covered() {
    let night = Night::on(with_code_tool(), [code_that_counts(5)]).with_plugin("");
    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 3));
}

pub fn the_runaway_bills_720k_or_on_a_known_route_360k_and_a_word_resumes_the_same_turn() {
    let night = Night::plugged("", quick_runaway(16).chain([say("Finished").usage(20_000, 0)]));
    night.start();
    night.wait_held(1);
    linger();
    assert_eq!(night.billed(), 720_000);
    night.dsh.prompt(&night.session, "continue");
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 16));
    assert!(night.model_read().contains(r#""continue""#));

    let first_turn = night.billed();
    night.dsh.model.script("main", quick_runaway(16));
    night.start();
    night.wait_held(2);
    linger();
    assert_eq!(night.billed() - first_turn, 360_000);
    night.dsh.steer(&night.session, "继续");
    assert_eq!((night.endings(2)[1].as_str(), night.ran()), ("completed", 32));
    linger();
    assert_eq!(night.events("turn/start").len(), 2);
}

#[test]
fn other_words_end_the_held_turn_and_start_a_guarded_one() {
    let night = Night::plugged("", quick_runaway(16));
    night.start();
    night.wait_held(1);
    night.dsh.steer(&night.session, "don't continue");
    night.wait_held(2);
    assert_eq!((night.endings(1), night.billed()), (vec!["aborted".to_owned()], 1_080_000));
    assert!(night.model_read().contains("don't continue"));
}

#[test]
fn an_active_goal_does_not_get_round_the_hold() {
    let goal = [call("create_goal", json!({"objective": "Keep going"})), say("Set")];
    let night = Night::plugged("", goal.into_iter().chain(quick_runaway(16)));
    night.start();
    night.wait_held(1);
    linger();
    assert_eq!((night.billed(), night.events("turn/start").len(), night.events("turn/end").len()), (722_000, 2, 1));
}

#[test]
fn a_held_sub_agent_is_released_on_its_root_at_no_cost_to_the_root() {
    let night = Night::plugged("", [subagent("kid"), say("Delegated")]);
    let slow_start = bash("sleep 1").usage(0, 0);
    night.dsh.model.script("kid", [slow_start].into_iter().chain(quick_runaway(4)).chain([bash("sleep 20")]));
    night.start();
    assert_eq!(night.dsh.client().wait_request()["agentId"], night.session);
    assert_eq!(night.dsh.model.billed("kid").uncached, 720_000);

    night.dsh.prompt(&night.session, "continue");
    until("the sub-agent to go on", || night.ran() == 4);
    assert_eq!(night.dsh.model.requests("main").len(), 2);
}

/// After a first turn, "precious words" are sent on another model.
pub fn change_route_and_be_held(night: &Night) {
    night.start();
    night.endings(1);
    let request = json!({"sessionId": night.session, "provider": "deepseek-official", "model": "deepseek-v4-pro"});
    night.dsh.rpc("session/selectModel", json!({"request": request}));
    night.dsh.prompt(&night.session, "precious words");
    night.wait_held(1);
}

pub fn route_hold_comes_before_the_first_request_and_a_cancel_loses_no_message() {
    let night = Night::plugged("routeHold = true", [say("One").usage(1_000, 200_000), say("Two")]);
    change_route_and_be_held(&night);
    night.dsh.rpc("session/cancel", json!({"request": {"sessionId": night.session}}));
    assert_eq!((night.endings(2)[1].as_str(), night.dsh.model.requests("main").len()), ("aborted", 1));

    night.dsh.prompt(&night.session, "continue");
    assert_eq!(night.endings(3)[2], "completed");
    assert_eq!(night.model_read().matches("precious words").count(), 1);
}

pub fn timers_end_requests_and_withdraw_their_cards() -> &'static str {
    let night = Night::plugged(
        "timeoutMs = 1500\napprovalTimeoutMs = 1500",
        [question(), escalated_bash("echo ran >> tally", "why")],
    );
    let browser = night.dsh.client();
    night.start();
    assert_eq!((night.endings(1), night.ran()), (vec!["completed".to_owned()], 0));
    assert_eq!(night.events("approval/decided")[0]["data"]["outcome"], "rejected");
    assert!(night.model_read().contains("refused because nobody answered"));
    assert_eq!(browser.frames().iter().filter(|frame| frame["type"] == "cancel").count(), 2);
    crate::requests::timed_out_as(&night.results()[0])
}

#[test]
fn in_the_headless_profile_a_hold_ends_the_turn_with_its_reason() {
    let mut night = Night::plugged("", vec![count(); 30]);
    night.dsh.headless("[[main]] go");
    assert_eq!((night.ran(), night.dsh.model.requests("main").len()), (3, 8));
    let other = night.dsh.list().into_iter().find(|row| row["sessionId"] != night.session).unwrap();
    night.session = other["sessionId"].as_str().unwrap().to_owned();
    let reason = night.events("turn/end")[0]["data"]["reason"]["reason"]["reason"].to_string();
    assert!(reason.contains("Loop breaker: 5 calls in a row were denied"), "{reason}");
}
