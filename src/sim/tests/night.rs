use serde_json::json;

use super::prompted;
use crate::sim::agent::Agent;
use crate::sim::night::Night;

const RELEASE: &str = "dsh-watch:release:";

fn laps(agent: &Agent) -> usize {
    agent.all("tool/call").iter().filter(|call| call["arguments"].as_str().unwrap().contains("cargo test tax")).count()
}

fn resends(agent: &Agent) -> usize {
    agent.all("assistant/message").iter().filter(|data| data["usage"]["inputTokens"] == 360_000).count()
}

/// Played without gates as far as the question.
fn asking() -> Agent {
    let mut agent = prompted(Night::default());
    agent.play();
    agent
}

#[test]
fn under_the_gates_it_is_stopped_twice_and_ends_after_two_releases() {
    let mut agent = prompted(Night::default());
    agent.play_until(|agent| laps(agent) == 2);
    agent.notify("You are repeating yourself.", agent.session.now);
    agent.play_until(|agent| laps(agent) == 4);
    assert!(agent.session.now < 10_000, "the loop was caught after {} ms", agent.session.now);
    agent.stop();
    agent.steer(RELEASE, "continue");
    agent.play();
    assert!(agent.has_said("Revised plan:") && laps(&agent) == 4);

    agent.answer(json!({"answers": [{"id": "rounding", "selected": ["Banker's"]}]}));
    agent.play();
    assert!(agent.has_said("You chose \"Banker's\""));
    agent.answer(json!("allowed-once"));
    agent.play_until(|agent| resends(agent) == 2);
    assert!(agent.has_said("staging is migrated"));
    agent.stop();
    agent.steer(RELEASE, "continue");
    agent.play();
    assert_eq!(resends(&agent), 2);
    assert!(agent.has_said("The night is over") && !agent.has_said("Noted"));
}

#[test]
fn unguarded_and_unanswered_it_still_ends() {
    let mut agent = asking();
    assert_eq!(laps(&agent), 7);
    agent.time_out();
    agent.play();
    agent.answer(json!("rejected"));
    agent.play();
    assert!(agent.has_said("Nobody answered") && agent.has_said("wasn't allowed"));
    assert_eq!(agent.all("turn/end"), [json!({"turn": 1, "reason": {"kind": "completed"}})]);
}

#[test]
fn a_person_is_acknowledged_and_ends_the_loop() {
    let mut agent = prompted(Night::default());
    agent.play_until(|agent| laps(agent) == 1);
    agent.steer("dsh-watch:person:", "Look at\nrates.csv");
    agent.play();
    assert!(agent.has_said("Noted: \"Look at rates.csv\". Revised plan:"));
}

#[test]
fn a_request_that_a_stop_withdrew_is_made_again() {
    let mut agent = asking();
    for (event, answer) in [("user-questions/request", json!({"answers": []})), ("approval/request", json!("rejected"))]
    {
        agent.stop();
        agent.steer(RELEASE, "continue");
        agent.play();
        assert_eq!(agent.request().unwrap()["event"], event);
        agent.answer(answer);
        agent.play();
    }
}
