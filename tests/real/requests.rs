//! Questions, plan reviews and approvals.

use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

/// How the harness logged the end of a question that nobody answered.
pub fn timed_out_as(result: &Value) -> &'static str {
    match result["error"]["code"].as_str() {
        Some("ASK_TIMEOUT") => "`ASK_TIMEOUT`",
        Some("ASK_CANCELLED") => "a steer, then a dismissal",
        _ => panic!("not timed out: {result}"),
    }
}

pub fn an_answer_a_time_out_and_a_steer_reach_the_model_in_one_turn() -> &'static str {
    let night = Night::with([question(), bash("true"), question(), say("All done")]);
    night.start();
    night.dsh.client().wait_request();
    std::thread::sleep(std::time::Duration::from_secs(2));

    let screen = night.attach(&[]);
    let card = read_card(&screen, "times out in 9:5");
    assert!(card.contains("Which rounding rule?") && !card.contains("asked 0s ago"), "{card}");
    screen.press("a2\r");
    screen.wait_for("Question answered");
    screen.wait("the second question", || night.events("tool/call").len() == 3);

    read_card(&screen, "times out in");
    type_and_send(&screen, "Mind the ledger");
    screen.wait_for("pending");
    screen.press("t");
    screen.wait_for_text("the end, and the steer's delivery", |text| {
        text.contains("All done")
            && text.lines().any(|line| line.contains("Mind the ledger") && line.contains("delivered"))
    });

    assert_eq!(night.endings(1), ["completed"]);
    assert_eq!(night.events("turn/start").len(), 1);
    for words in [r#"selected\":[\"Banker's\"]"#, "nobody answered", "Mind the ledger"] {
        assert!(night.model_read().contains(words), "{words}");
    }
    timed_out_as(&night.results()[2])
}

pub fn several_questions_take_ticks_free_text_and_a_skip() {
    let options = json!([{"label": "A"}, {"label": "B"}, {"label": "C"}]);
    let questions = json!([
        {"id": "many", "question": "Which ones?", "options": options, "multi_select": true},
        {"id": "other", "question": "Or what?", "options": options},
        {"id": "open", "question": "Anything else?"},
        {"id": "skipped", "question": "Really?", "options": options},
    ]);
    let night = Night::with([call("ask_user_question", json!({"questions": questions})), say("Thanks")]);
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "┌ Question");
    screen.press("a\r");
    screen.wait_for("Pick an option");
    screen.press("1232\ruse 中文 2\r");
    screen.paste("two\rlines");
    screen.press("\r\t");

    night.endings(1);
    let answers: Value =
        serde_json::from_str(night.results()[0]["message"]["content"][0]["text"].as_str().unwrap()).unwrap();
    let expected = json!([
        {"id": "many", "selected": ["A", "C"]},
        {"id": "other", "selected": [], "custom": "use 中文 2"},
        {"id": "open", "selected": [], "custom": "two\nlines"},
        {"id": "skipped", "selected": []},
    ]);
    assert_eq!(answers["answers"], expected);
}

pub fn unanswered_requests_expire_and_nothing_is_approved() -> &'static str {
    let night = Night::with([question(), escalated_bash("echo ran >> tally", "needs it"), say("Moved on")]);
    let screen = night.attach(&["--set", "timeoutMs=2000", "--set", "approvalTimeoutMs=2000"]);
    night.start();
    screen.wait_for("Approval expired and was refused");

    assert_eq!(night.endings(1), ["completed"]);
    assert!(night.dsh.model.requests("main")[1].to_string().contains("nobody answered within"));
    assert_eq!(night.events("approval/decided")[0]["data"]["outcome"], "rejected");
    assert!(night.model_read().contains("refused because nobody answered"));
    assert_eq!(night.ran(), 0);
    timed_out_as(&night.results()[0])
}

pub fn an_approval_shows_its_whole_command_and_typing_never_decides_it() {
    let long = format!("echo ran >> tally # {} the-very-end", "filler ".repeat(40));
    let wait = wait_for_go();
    let night = Night::with([
        wait,
        escalated_bash(&long, "first"),
        escalated_bash("echo again >> tally", "second"),
        say("Over"),
    ]);
    let screen = night.attach(&[]);
    night.start();
    screen.press("s");
    screen.wait_for("Steer the running turn");
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    screen.wait_for_all(&["┌ Approval", "the-very-end"]);
    read_card(&screen, "┌ Approval");
    screen.press("yes, try that");
    screen.wait_for("yes, try that");
    screen.escape();
    assert!(night.events("approval/decided").is_empty());

    screen.press("y");
    read_card(&screen, "│ $ echo again");
    screen.press("d");
    assert_eq!(night.endings(1), ["completed"]);
    let outcomes: Vec<_> =
        night.events("approval/decided").iter().map(|event| event["data"]["outcome"].clone()).collect();
    assert_eq!((outcomes, night.ran()), (vec![json!("allowed-once"), json!("rejected")], 1));
}

pub fn a_plan_is_readable_and_can_be_sent_back_or_approved() {
    let steps: String = (1..=60).map(|step| format!("{step}. Step number {step}\n")).collect();
    let plan = |title: &str| call("exit_plan_mode", json!({"plan": format!("# {title}\n\n{steps}")}));
    let night = Night::with([plan("First plan"), plan("Second plan"), plan("Third plan"), say("Working")]);
    night.dsh.command(&night.session, "/plan");
    let screen = night.attach(&[]);
    night.start();
    read_card(&screen, "┌ Plan review");
    screen.press("vG");
    screen.wait_for("Step number 60");
    screen.press("aShorter, please\r");
    read_card(&screen, "│ Second plan");
    screen.press("d");
    read_card(&screen, "│ Third plan");
    screen.press("y");
    screen.wait_for("Read it to its end first");
    screen.press("G");
    screen.wait_for("Step number 60");
    screen.press("y");

    assert_eq!(night.endings(1), ["completed"]);
    let refused: Vec<_> = night.results().iter().map(|result| result["message"]["isError"] == true).collect();
    assert_eq!(refused, [true, true, false]);
    assert!(night.model_read().contains("Shorter, please"));
}

pub fn a_request_settled_elsewhere_disappears_and_typed_text_survives_it() {
    let night = Night::with([question(), say("Went on")]);
    let (screen, browser) = (night.attach(&[]), night.dsh.client());
    night.start();
    read_card(&screen, "times out in");
    screen.press("aneither of");
    screen.wait_for("neither of");
    let answers = json!({"answers": [{"id": "rule", "selected": ["Half up"]}]});
    browser.settle(browser.wait_request()["eventId"].as_str().unwrap(), json!({"kind": "result", "value": answers}));

    screen.wait_for("no longer waits");
    screen.press(" xyz");
    screen.wait_for_text("the draft without its clock", |text| {
        text.contains("neither of xyz") && !text.contains("times out") && !text.contains("clock waits")
    });
    assert_eq!(night.endings(1), ["completed"]);
}
