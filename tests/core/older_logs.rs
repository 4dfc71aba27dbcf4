//! What the engine makes of an older harness's log, and of a link that can do less.

use dsh_watch::domain::MINUTE;
use dsh_watch::domain::catalog::Abilities;
use dsh_watch::domain::command::Command;
use dsh_watch::domain::request::Settlement;
use serde_json::json;

use crate::story::*;

fn on_a_lesser_link() -> Story {
    let mut story = Story::new();
    story.watched.engine.set_abilities(Abilities { time_out_questions: false, steer_children: false, end_jobs: false });
    story
}

#[test]
fn without_ask_timeout_the_reason_is_steered_before_the_dismissal() {
    let mut story = on_a_lesser_link();
    story.question().wait(10 * MINUTE);
    let [Command::Prompt { text, .. }, Command::Settle { with: Settlement::Dismiss, .. }] = &story.commands[..] else {
        panic!("{:?}", story.commands)
    };
    assert!(text.contains("No person cancelled") && text.contains("nobody answered within 10m"), "{text}");
}

#[test]
fn a_sub_agent_that_takes_no_steer_is_warned_of_but_not_sent_a_turn() {
    let mut story = on_a_lesser_link();
    story.spawn("kid").run(bash("true"), "").run(bash("true"), "");
    assert_eq!((story.warnings().len(), story.prompts()), (1, Vec::new()));
}

#[test]
fn usage_that_a_chunk_reports_is_billed_once_with_or_without_a_reply() {
    for end in ["reply", "llm/retry", "step/end"] {
        let mut story = Story::new();
        story.emit("assistant/chunk", json!({"chunk": {"type": "usage", "usage": {"inputTokens": 1_000}}}));
        match end {
            "reply" => story.reply("Done", (1_000, 0), false),
            kind => story.emit(kind, json!({})),
        };
        assert_eq!(story.end("completed").engine().session().meter.total.usage.uncached, 1_000, "{end}");
    }
}

#[test]
fn a_step_that_ends_without_its_reply_ends_the_turn() {
    for has_reply in [false, true] {
        let mut story = Story::new();
        if has_reply {
            story.run(bash("true"), "");
        }
        assert_eq!(story.emit("step/end", json!({})).engine().session().is_running(), has_reply);
    }
}
