use std::time::Duration;

use serde_json::json;

use super::prompted;
use crate::sim::inbox::Lane;
use crate::sim::{Call, History, Seen, Step, steps};

fn slow_call() -> Call {
    Call::bash("make", "Build", "built", 0).takes(Duration::from_secs(1))
}

#[test]
fn a_turn_has_the_events_of_the_real_harness_in_their_order() {
    let mut agent = prompted(steps([Step::call(slow_call().needing_approval("why"))]));
    agent.play();
    agent.answer(json!("allowed-once"));
    agent.play();
    assert_eq!(
        agent.types_from(3),
        "agent/inbox/spliced turn/start agent/inbox/spliced step/start system/message user/message request/header \
         request/context session/title assistant/message tool/call approval/asked approval/decided job/registered \
         job/settled tool/result step/end step/start assistant/message step/end turn/end"
    );
}

#[test]
fn a_steer_lands_in_the_same_turn_and_a_queued_prompt_gets_its_own() {
    let mut agent = prompted(|seen: Seen| Step::say(format!("heard {}", seen.delivered[0].text)));
    agent.prompt(Lane::NextTurn, "queued", "later", 0);
    agent.steer("", "now");
    agent.play();
    let replies = agent.all("assistant/message");
    let replies: Vec<_> =
        replies.iter().map(|data| json!([data["turn"], data["message"]["content"][0]["text"]])).collect();
    assert_eq!(replies, [json!([1, "heard go"]), json!([1, "heard now"]), json!([2, "heard later"])]);
}

#[test]
fn a_request_id_is_taken_once_unless_its_message_was_removed() {
    let mut agent = prompted(steps([]));
    agent.prompt(Lane::NextTurn, "first", "a repeat of what was delivered", 0);
    agent.prompt(Lane::NextTurn, "second", "withdrawn", 0);
    agent.prompt(Lane::NextTurn, "second", "a repeat of what waits", 0);
    let item = agent.session.inbox.projection()["next-turn"][0]["id"].as_str().unwrap().to_owned();
    agent.withdraw(&item, 0).unwrap();
    assert_eq!(agent.withdraw(&item, 0).unwrap_err().code, "session/queue-item-not-found");
    agent.prompt(Lane::NextTurn, "second", "sent again", 0);
    agent.play();
    let texts: Vec<_> = agent.all("user/message").iter().map(|data| data["content"][0]["text"].clone()).collect();
    assert_eq!(texts, ["go", "sent again"]);
}

#[test]
fn a_cancel_aborts_the_tool_and_parks_the_inbox_until_the_next_prompt() {
    let mut agent = prompted(steps([Step::call(slow_call())]));
    agent.advance(0);
    agent.steer("", "parked");
    agent.stop();
    assert_eq!(agent.all("tool/result")[0]["error"]["code"], "ABORTED");
    assert_eq!(agent.all("turn/end")[0]["reason"], json!({"kind": "aborted", "reason": {"kind": "user"}}));
    assert_eq!(agent.due(), None);

    let next = agent.session.log.cursor() + 1;
    agent.prompt(Lane::NextTurn, "wake", "wake up", 1);
    assert_eq!(
        agent.types_from(next),
        "agent/inbox/spliced turn/start agent/inbox/spliced agent/inbox/spliced step/start user/message user/message"
    );
}

#[test]
fn a_cancelled_reply_keeps_its_words_and_reports_no_usage() {
    let mut agent = prompted(steps([Step::say("one two three").drip(Duration::from_secs(1))]));
    agent.advance(0);
    agent.stop();
    let reply = &agent.all("assistant/message")[0];
    assert_eq!(reply["message"]["content"], json!([{"type": "text", "text": "one "}]));
    assert_eq!((&reply["interrupted"], reply.get("usage")), (&json!(true), None));

    agent.steer("", "again");
    agent.stop();
    assert_eq!(agent.all("assistant/attempt"), [json!({"turn": 2, "step": 1, "stream": []})]);
}

#[test]
fn a_cancel_withdraws_a_waiting_approval() {
    let mut agent = prompted(steps([Step::call(slow_call().needing_approval("why"))]));
    agent.play();
    let cancel = json!({"type": "cancel", "eventId": agent.request().unwrap()["eventId"]});
    agent.stop();
    assert!(agent.session.announcements.contains(&cancel));
    assert_eq!(agent.all("approval/decided")[0]["outcome"], "cancelled");
    assert!(agent.all("job/registered").is_empty());
}

#[test]
fn a_long_history_is_dated_in_order_and_ends_just_before_now() {
    let now = 1_800_000_000_000;
    let waiting = [Step::call(Call::ask(json!([]))), Step::call(slow_call().needing_approval("why"))];
    let history = History::default().turn("ask", waiting).turn("build", vec![Step::call(slow_call()); 1_000]);
    let agent = history.play("Long", now);
    let times: Vec<i64> = agent.events().iter().map(|event| event["time"].as_i64().unwrap()).collect();
    assert!(times.is_sorted());
    assert!((now - 60_000..now).contains(times.last().unwrap()));
    assert_eq!(agent.session.projections()["values"]["tokenUsage"]["uncachedInputTokens"], 1_004 * 1_000);
}
