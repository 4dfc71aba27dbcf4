//! The cost fuse and the route watcher over the wire.

use std::time::Duration;

use serde_json::json;

use crate::night::*;
use crate::support::*;

pub fn the_runaway_is_stopped_at_720k_and_each_r_allows_what_its_card_said() {
    let night = Night::with(runaway().chain([say("Finished")]));
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["Cost fuse: run stopped", "720K"]);
    assert_eq!(night.endings(1), ["aborted"]);
    linger();
    assert_eq!(night.dsh.model.billed("main").uncached, 720_000);

    for (holds, (offer, billed)) in
        [("500K", 1_080_000), ("1.00M", 1_800_000), ("2.00M", 3_600_000)].into_iter().enumerate()
    {
        read_card(&screen, &format!("r allows up to {offer} more"));
        screen.press("r");
        assert_eq!((night.endings(holds + 2)[holds + 1].as_str(), night.billed()), ("aborted", billed));
    }
    read_card(&screen, "r allows up to 4.00M more");
    screen.press("r");
    assert_eq!((night.endings(5)[4].as_str(), night.billed()), ("completed", 5_761_000));
    night.assert_totals(&screen, night.dsh.model.billed_total());
}

#[test]
fn a_route_known_not_to_cache_is_stopped_at_360k_and_continue_from_any_client_releases() {
    let night =
        Night::with([bash("true").usage(20_000, 0), say("Warm").usage(20_000, 0)].into_iter().chain(runaway().take(3)));
    let screen = night.attach(&[]);
    night.start();
    night.endings(1);
    night.start();
    screen.wait_for("route doesn't cache");
    assert_eq!(night.endings(2), ["completed", "aborted"]);
    assert_eq!(night.dsh.model.billed("main").uncached, 40_000 + 360_000);

    night.dsh.prompt(&night.session, "继续。");
    assert_eq!(night.endings(3)[2], "completed");
}

#[test]
fn one_cold_step_followed_by_cache_hits_gives_no_warning() {
    let warm = healthy(12).map(|step| step.usage(2_000, 360_000));
    let night = Night::with([bash("sleep 0.4").usage(360_000, 0)].into_iter().chain(warm));
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("Turn 1 completed");
    assert_eq!(night.endings(1), ["completed"]);
    assert!(!night.model_read().contains("Cost fuse warning"));
}

pub fn a_runaway_sub_agent_is_stopped_and_the_stop_holds_when_its_parent_wakes() {
    let woken = bash("echo parent >> woke").delay(Duration::from_secs(2));
    let night = Night::with([subagent("kid"), say("Delegated"), woken, say("Resumed")]);
    night.dsh.model.script("kid", runaway());
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_all(&["Cost fuse: run stopped", "Sub-agent kid"]);

    assert_eq!(night.endings(2), ["completed", "aborted"]);
    linger();
    assert_eq!(night.dsh.model.billed("kid").uncached, 720_000);
    assert!(night.dsh.list().iter().all(|row| row["running"] == false));
    assert!(screen.text().contains("run stopped"));

    screen.press("r");
    assert_eq!(night.endings(3)[2], "completed");
    assert!(night.model_read().contains("interrupted and did not finish: kid"));
}

pub fn goal_rounds_meet_the_unattended_budget_and_a_release_resumes_the_goal() {
    // Each round costs $0.0021 to $0.0042, by the hour of the day, and stays far under the turn budget.
    let rounds =
        (0..200).map(|round| say(format!("Round {round}")).usage(4_000, 490_000).delay(Duration::from_millis(200)));
    let night = Night::with([call("create_goal", json!({"objective": "Keep going"}))].into_iter().chain(rounds));
    let screen = night.attach(&["--set", "costUnattendedBudget=0.02"]);
    night.start();
    screen.wait_for("Cost fuse: run stopped");
    let phase = || night.events("goal/change").pop().unwrap()["data"]["goal"]["phase"].take();
    // An older harness only disarms the goal, if the cancel comes while a request is out.
    until("the goal to pause", || phase() == "paused" || night.dsh.release() != Release::V0_2);
    night.wait_at_rest();
    let turns = night.events("turn/start").len();
    linger();
    assert!(turns < 14 && night.events("turn/start").len() == turns, "{turns} turns");

    screen.press("r");
    until("more rounds", || night.events("turn/start").len() >= turns + 3);
    screen.wait_for("more allowed");
}

#[test]
fn looking_at_a_run_that_is_over_budget_never_stops_it() {
    let wait = wait_for_go().usage(400_000, 500_000);
    let night = Night::with([bash("true").usage(400_000, 500_000), wait].into_iter().chain(healthy(3)));
    night.start();
    until("the second call", || night.events("tool/call").len() == 2);
    let screen = night.attach(&[]);
    screen.wait_for("Over budget before the gates looked");
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    assert_eq!(night.endings(1), ["completed"]);
}

#[test]
fn a_model_switch_on_a_large_context_warns_once_with_its_price() {
    let night = Night::with([say("One").usage(1_000, 200_000), bash("sleep 0.4"), say("Two")]);
    let screen = night.attach(&[]);
    night.start();
    night.endings(1);
    let request = json!({"sessionId": night.session, "provider": "deepseek-official", "model": "deepseek-v4-pro"});
    night.dsh.rpc("session/selectModel", json!({"request": request}));
    screen.wait_for("resending 201K");
    night.start();
    let text = screen.wait_for_all(&["Turn 2 completed", "Route watcher warned"]);
    assert_eq!(text.matches("Route watcher warned").count(), 1, "{text}");
    assert!(night.model_read().contains("Route watcher warning"));
}
