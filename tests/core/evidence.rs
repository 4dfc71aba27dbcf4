//! What a result rests on besides the agent's own words.

use dsh_watch::domain::result::ResultKind::{Done, Unfinished};
use dsh_watch::domain::{MINUTE, SECOND};
use dsh_watch::guards::notices;
use serde_json::json;

use crate::story::*;

type Play = fn(&mut Story) -> &mut Story;

const RED: &str = "38 passed, 2 failed\n[exit code: 1]";
const GREEN: &str = "40 passed";

fn saying(words: &str) -> Story {
    let mut story = Story::new();
    story.spend(WARM).reply(words, WARM, false).end("completed");
    story
}

#[test]
fn a_check_that_failed_and_never_passed_stands_beside_the_claim() {
    type CommandsWithOutput = &'static [(&'static str, &'static str)];
    let table: &[(CommandsWithOutput, &[&str])] = &[
        (&[("cargo test", RED)], &["cargo test"]),
        (&[("cd app && CI=1 npm run lint", FAILED), ("npm test", GREEN)], &["npm run lint"]),
        (&[("pytest 2>&1 | tail -3", "=== 2 failed, 38 passed in 1s ===")], &["pytest"]),
        (&[("pytest", RED), ("pytest tests/fares.py", GREEN)], &["pytest"]),
        (&[("make", "make: *** [all] Error 1\n[exit code: 2]"), ("git commit -am Fix", "")], &["make"]),
        (&[("go test ./...", GREEN), ("go test ./...", RED)], &["go test ./..."]),
        (&[("cargo test", RED), ("npm test", GREEN)], &["cargo test"]),
        (&[("pytest > log 2>&1; echo exit=$?", "exit=1")], &["pytest"]),
        (&[("pytest", RED), ("pytest > log; echo $?", "0")], &[]),
        (&[("pytest && grep a b", RED), ("pytest && grep a b", "....\n\n40 passed\n[exit code: 1]")], &[]),
        (&[("cargo test", RED), ("cargo test --quiet", GREEN)], &[]),
        (&[("pytest tests/fares.py::test_zone", RED), ("python -m pytest tests/fares.py", GREEN)], &[]),
        (&[("cargo build", FAILED), ("cargo test", GREEN)], &[]),
        (&[("pytest", "pytest: command not found\n[exit code: 127]"), ("python -m unittest fares", "OK")], &[]),
        (&[("grep -r test src", FAILED), ("test -f a", FAILED), ("cat tests/a.py", FAILED)], &[]),
        (&[("cargo build 2>&1 | grep error", "[exit code: 1]")], &[]),
        (&[("cat > notes <<END\ncargo test\nEND\nfalse", FAILED)], &[]),
    ];
    for (calls, failed) in table {
        let mut story = Story::new();
        calls.iter().fold(&mut story, |s, (command, output)| s.run(bash(command), output)).finish(WARM);
        let result = story.outcome();
        assert_eq!(Vec::from_iter(result.failed_checks.iter().map(|check| &*check.command)), *failed, "{calls:?}");
        assert_eq!(result.gist().starts_with("a check failed"), !failed.is_empty(), "{calls:?}");
        assert!(result.kind == Done && result.gist().ends_with("Done."));
    }
}

#[test]
fn checks_in_the_background_and_of_sub_agents_count_and_those_of_an_earlier_task_do_not() {
    let table: [(Play, usize); 4] = [
        (
            |s| {
                s.run(bash("cargo test"), "started background job bash-1");
                s.run(("job_output", json!({"job_id": "bash-1"})), "2 failed\n[status: completed, exit code: 1]")
            },
            1,
        ),
        (|s| s.spawn("kid").run(bash("cargo test"), RED).finish(WARM).on(ROOT), 1),
        (|s| s.spawn("kid").run(bash("cargo test"), RED).finish(WARM).on(ROOT).run(bash("cargo test"), GREEN), 0),
        (|s| s.run(bash("cargo test"), RED).finish(WARM).prompt("What time is it?"), 0),
    ];
    for (row, (play, failed)) in table.into_iter().enumerate() {
        assert_eq!(play(&mut Story::new()).finish(WARM).outcome().failed_checks.len(), failed, "row {row}");
    }
}

#[test]
fn a_reply_that_ends_on_a_call_written_as_text_is_no_answer() {
    for words in [
        "Now.\n\n<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"bash\">\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
        "<tool_call>\n{\"name\": \"bash\", \"arguments\": {\"command\": \"ls\"}}\n</tool_call>",
        "<function=bash>\n<parameter=command>\nls",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bash<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        "[TOOL_CALLS]bash{\"command\": \"ls\"}",
        "Let me look.\n```json\n{\"name\": \"read\", \"arguments\": {\"file_path\": \"a\"}}\n```",
    ] {
        assert_eq!(saying(words).outcome().kind, Unfinished, "{words}");
    }
    for words in [
        "The parser now accepts `<tool_call>` and `</tool_call>`",
        "It reads this form:\n```\n<tool_call>{}</tool_call>\n```",
        "<tool_call>{}</tool_call> was the cause, and it is fixed.",
        "The result:\n{\"name\": \"Ada\", \"arguments\": 2}",
        "<html><p>Hello</p></html>",
    ] {
        assert_eq!(saying(words).outcome().kind, Done, "{words}");
    }
}

#[test]
fn the_model_is_told_once_of_a_call_written_as_text() {
    let leak = "<tool_call>{}</tool_call>";
    let mut story = saying(leak);
    assert!(story.wait(SECOND).prompts()[0].1.contains(notices::CALL_AS_TEXT));
    story.deliver().reply(leak, WARM, false).end("completed").wait(MINUTE);
    assert_eq!((story.prompts().len(), story.outcome().kind), (1, Unfinished));
    assert_eq!(saying(leak).wait(SECOND).deliver().spend(WARM).finish(WARM).outcome().kind, Done);
}

fn approval_times_out(story: &mut Story) -> &mut Story {
    let id = story.reply("", WARM, true).call(bash("make deploy"));
    let refusal = json!({"toolCallId": id, "isError": true, "content": [{"type": "text", "text": "Rejected"}]});
    story.emit("approval/asked", json!({"callId": id})).emit("tool/result", json!({"message": refusal}));
    let notice = json!({"kind": "user", "rpcId": "dsh-watch:notice:1"});
    story.send("next-step", notice, &notices::approval_timeout(10 * MINUTE))
}

fn plan_times_out(story: &mut Story) -> &mut Story {
    story.refuse(("exit_plan_mode", json!({"plan": "# Move"})), "ASK_TIMEOUT", &notices::question_timeout(MINUTE))
}

#[test]
fn a_task_that_gave_up_for_want_of_an_answer_is_not_done() {
    let table: [(Play, _, &str); 7] = [
        (approval_times_out, Unfinished, "nobody approved a call in time: bash make deploy"),
        (|s| approval_times_out(s).run(bash("git status; ls"), "a"), Unfinished, "nobody approved a call"),
        (|s| approval_times_out(s).run(bash("./deploy-to-staging"), "ok"), Done, "nobody approved a call"),
        (|s| approval_times_out(s).run(bash("make deploy"), "ok"), Done, ""),
        (plan_times_out, Unfinished, "nobody approved its plan in time"),
        (|s| plan_times_out(s).run(("exit_plan_mode", json!({"plan": "# Less"})), "Approved"), Done, ""),
        (|s| plan_times_out(s).finish(WARM).prompt("What time is it?"), Done, ""),
    ];
    for (row, (play, kind, words)) in table.into_iter().enumerate() {
        let result = play(&mut Story::new()).finish(WARM).outcome();
        let is_told = result.reason.contains(words) && result.reason.contains("nobody") != words.is_empty();
        assert!(result.kind == kind && is_told, "row {row}: {result:?}");
    }
}

#[test]
fn what_ran_after_a_time_out_outweighs_neither_an_unapproved_plan_nor_words_that_give_up() {
    let asks: Play = |s| s.refuse(("ask_user_question", json!({})), "ASK_TIMEOUT", &notices::question_timeout(MINUTE));
    let table: [(Play, &str, _); 4] = [
        (|s| approval_times_out(s).run(bash("python3 -V"), "3.12"), "I couldn’t deploy it.", Unfinished),
        (
            |s| plan_times_out(s).run(("write", json!({"file_path": "P", "content": "x"})), ""),
            "The plan is saved.",
            Unfinished,
        ),
        (asks, "Nobody answered, so I cannot go on.", Unfinished),
        (asks, "You didn't answer, so I assumed half up. It is 7.", Done),
    ];
    for (play, words, kind) in table {
        let result = play(&mut Story::new()).reply(words, WARM, false).end("completed").outcome();
        assert!(result.kind == kind && result.reason.contains("nobody"), "{result:?}");
    }
}
