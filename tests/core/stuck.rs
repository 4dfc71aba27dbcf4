use dsh_watch::domain::command::Command;
use dsh_watch::domain::event::Delta;
use dsh_watch::domain::{MINUTE, SECOND};
use dsh_watch::engine::Position;
use dsh_watch::guards::entry::Action;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::story::*;

type Step = fn(&mut Story, u64) -> &mut Story;

/// What a check prints that catches its own error.
const CAUGHT: &str = "ValueError: the fare is 7";

fn edit(old: impl ToString, new: impl ToString) -> (&'static str, Value) {
    ("edit", json!({"file_path": "rates.txt", "old_string": old.to_string(), "new_string": new.to_string()}))
}

/// A word without digits that is another for each number.
fn word(n: u64) -> String {
    n.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
}

fn round(story: &mut Story) -> &mut Story {
    story.finish(WARM).wake(json!({"kind": "goal"}), "go on")
}

fn read_all(story: &mut Story) -> &mut Story {
    (0..9).fold(story, |s, n| s.run(("read", json!({"file_path": word(n)})), "x"))
}

fn compact(story: &mut Story) -> &mut Story {
    story.reply("", WARM, true).emit("compaction/summary", json!({}))
}

fn checks(story: &mut Story) -> &mut Story {
    ["build", "lint", "test", "status", "docs"].into_iter().fold(story, |s, check| s.run(bash(check), "fine"))
}

#[test]
fn work_that_gets_nowhere_is_warned_of_and_then_held() {
    let table: &[(&str, Step, u64, &str)] = &[
        (
            "no fixed order",
            |s, n| s.run(bash(word([0, 1, 2, 3, 1, 0, 3, 2, 0, 2, 1, 3][n as usize % 12])), "x"),
            13,
            "nothing-new",
        ),
        ("a long circle", |s, n| s.run(bash(word(n % 9)), &format!("done in 0.{n}s")), 28, "nothing-new"),
        (
            "an edit and its undoing",
            |s, n| s.run(edit(n % 2, 1 - n % 2), "ok").run(bash("a"), "").run(bash("b"), ""),
            4,
            "nothing-new",
        ),
        ("slow tests", |s, n| s.run_for(MINUTE, bash(word(n % 6)), "12 passed"), 19, "nothing-new"),
        ("a failing check", |s, n| s.run(edit(n, n + 1), "ok").run(bash("test"), FAILED), 8, "same-answer"),
        ("a check that exits with 0", |s, n| s.run(edit(n, n + 1), "ok").run(bash("try"), CAUGHT), 8, "same-answer"),
        (
            "a test that only prints what it got",
            |s, n| s.run(edit(n, n + 1), "ok").run(bash("python reproduce.py"), "zone C: 7"),
            8,
            "same-answer",
        ),
        (
            "a slow check, and edits by the shell",
            |s, n| s.run(bash(format!("sed -i s/{n}/x/ a")), "").run_for(MINUTE, bash("sleep 5; try"), CAUGHT),
            8,
            "same-answer",
        ),
        (
            "a check in the background",
            |s, n| {
                s.run(edit(n, n + 1), "ok").finish(WARM).wait(MINUTE).wake(json!({"kind": "tool-jobs"}), "");
                s.run(("job_output", json!({"job_id": n})), CAUGHT)
            },
            8,
            "same-answer",
        ),
        (
            "edits back and forth, with other context and noisy logs",
            |s, n| {
                s.run(edit(format!("{n}\n{}", n % 2), format!("{n}\n{}", 1 - n % 2)), "ok").run(bash("go"), &word(n))
            },
            11,
            "back-and-forth",
        ),
        (
            "three versions of a file",
            |s, n| s.run(("write", json!({"file_path": "a", "content": word(n % 3)})), "ok").run(bash("go"), &word(n)),
            14,
            "back-and-forth",
        ),
        (
            "back and forth by the shell",
            |s, n| s.run(bash(format!("cp {} a", word(n % 2))), "").run(bash("go"), &format!("{} {CAUGHT}", word(n))),
            12,
            "back-and-forth",
        ),
        ("the same reading after each compaction", |s, _| compact(read_all(s)), 4, "same-after-compactions"),
        (
            "thanks for thanks",
            |s, n| s.run(("send_message", json!({"agent_id": "kid", "message": word(n)})), &word(n)),
            11,
            "handovers",
        ),
        (
            "one task, handed on slowly",
            |s, n| {
                let task = json!({"description": word(n), "prompt": "Review the patch"});
                s.run_for(MINUTE, ("subagent", task), &word(n)).finish(WARM).wait(MINUTE).wake(json!({"kind": "x"}), "")
            },
            11,
            "handovers",
        ),
        ("one error", |s, n| s.run(bash(format!("{0} {0}", word(n))), "no sandbox\n[exit code: 1]"), 6, "same-error"),
        (
            "an error that quotes",
            |s, n| s.refuse(edit(n, ""), "NO_MATCH", &format!("{n} is not there")),
            6,
            "same-error",
        ),
        ("with re-reads", |s, n| s.run(bash("cat"), "x").refuse(edit(n, ""), "NO_MATCH", "not there"), 6, "same-error"),
        ("a survey without end", |s, n| s.run(bash(format!("curl {n}")), FAILED), 18, "same-error"),
        ("a goal that is only read", |s, n| round(s.run(("get_goal", json!({})), &n.to_string())), 11, "idle-rounds"),
        ("a goal that spins", |s, _| round(s), 11, "idle-rounds"),
    ];
    for &(name, step, stop, kind) in table {
        let mut story = Story::new();
        assert_eq!((story.until_cancel(60, step), story.held().as_deref()), (Some(stop), Some(kind)), "{name}");
        assert_eq!((story.warnings().len(), story.prompts().len()), (1, 1), "{name}: the model is warned first");

        let mut wild = Story::with(|s| s.stuck.hard_stop = false);
        assert_eq!((wild.until_cancel(60, step), wild.warnings().len()), (None, 1), "{name}");
        assert_eq!(Story::with(|s| s.stuck.enabled = false).until_cancel(60, step), None, "{name}");
    }
}

#[test]
fn a_slow_test_that_fails_is_no_wait() {
    for (command, output) in [("timeout 6 pytest", "[exit code: 124]"), ("npm test -- retry.js | tail", "1 failed")] {
        let stop = Story::new().until_cancel(10, |s, _| s.run_for(6 * SECOND, bash(command), output));
        assert_eq!(stop, Some(4), "{command}");
    }
}

#[test]
fn healthy_work_is_left_alone() {
    let table: &[(&str, Step)] = &[
        ("numbered items", |s, n| s.run(bash(format!("migrate {n}")), "done")),
        ("each with its checks", |s, n| checks(s.run(bash(format!("migrate {n}")), "done"))),
        ("paging", |s, n| s.run(("read", json!({"offset": n})), &format!("{n}: 0 0 0"))),
        ("edits with their checks", |s, n| checks(s.run(edit(word(n), "x"), "ok"))),
        ("shell edits with their checks", |s, n| checks(s.run(bash(format!("sed -i x {}", word(n))), ""))),
        ("a queue", |s, n| checks(s.run(("next_item", json!({})), &word(n)))),
        ("a slow status", |s, n| s.run_for(15_000 + 700 * (n as i64 % 3), bash("./check_ci"), "pending")),
        ("fewer failures", |s, n| s.run(edit(n, "x"), "ok").run(bash("test"), &format!("{} {FAILED}", 99 - n))),
        ("searches that find nothing", |s, n| s.run(bash(word(n)), "(no output)\n[exit code: 1]")),
        ("one review of everything", |s, n| s.run(bash(word(n % 20)), "x")),
        ("a pause between looks", |s, n| s.run_for(5_000 + 99 * n as i64, bash("sleep 5"), "").run(bash("ls"), "")),
        ("a timer of its own", |s, _| s.run_for(8 * SECOND, bash("./look"), &"building ".repeat(20))),
        ("rounds with calls", |s, n| round(s.run(bash(word(n)), ""))),
        ("scheduled checks", |s, _| s.run(bash("ls"), "").finish(WARM).wake(json!({"kind": "schedule"}), "look")),
        ("woken by jobs", |s, _| {
            s.run(bash("ls"), "").finish(WARM).wait(MINUTE).wake(json!({"kind": "tool-jobs"}), "")
        }),
        ("reading again after compactions, and an edit", |s, n| compact(read_all(s).run(edit(n, n + 1), "ok"))),
        ("items with one long answer", |s, n| s.run(bash(n), &"All is well. ".repeat(20))),
        ("a green check that logs errors", |s, n| s.run(edit(n, n + 1), "ok").run(bash("test"), "ERROR x\n9 passed")),
        ("a script that says all is well", |s, n| s.run(edit(n, n + 1), "ok").run(bash("./check.sh"), "Looks good")),
        ("a formatter after each edit", |s, n| s.run(edit(n, n + 1), "ok").run(bash("prettier -w a"), "a 20ms")),
        ("file after file, with one old failure", |s, n| {
            s.run(("write", json!({"file_path": n.to_string(), "content": "x"})), "ok").run(bash("test"), FAILED)
        }),
        ("red, then green", |s, n| {
            s.run(edit(n, "a"), "ok").run(bash("test"), FAILED).run(edit(n, "b"), "ok").run(bash("test"), "ok")
        }),
        ("each mutation is taken back", |s, n| {
            s.run(edit("x", n), "ok").run(bash("t"), &word(n)).run(edit(n, "x"), "ok")
        }),
        ("one mutation on line after line", |s, n| {
            let (plain, mutated) = (format!("v{n} = 1"), format!("v{n} = 2"));
            s.run(edit(&plain, &mutated), "ok").run(bash("t"), &word(n)).run(edit(mutated, plain), "ok")
        }),
        ("a brisk poll", |s, _| s.run_for(2 * SECOND, bash("sleep 2; ./status"), "in_progress")),
        ("a switch for each item", |s, n| {
            s.run(edit("off", "on"), "ok").run(bash(format!("run {n}")), "ok").run(edit("on", "off"), "ok")
        }),
        ("a long undo", |s, n| s.run(if n <= 20 { edit(n, n + 1) } else { edit(42 - n, 41 - n) }, "ok")),
        ("a queue in the shell", |s, n| {
            s.run(bash("cp next a"), "").run(bash("do"), &word(n)).run(bash("sed -i 1d q"), "")
        }),
        ("an audit that counts 0", |s, n| s.run(bash(format!("grep -c {0} {0}", word(n))), "app.py:0\n[exit code: 1]")),
        ("a slow status that fails", |s, _| {
            s.run_for(9 * SECOND, bash("./ci"), "lint failed\ntests pending\n[exit code: 8]")
        }),
        ("a wait that fails", |s, _| {
            s.run_for(9 * SECOND, bash("sleep 9; curl x"), "Failed to connect\n[exit code: 7]")
        }),
        ("messages with work between", |s, n| {
            s.run(("send_message", json!({"agent_id": "kid", "message": n})), "").run(bash(n), "ok")
        }),
        ("a task for each item", |s, n| {
            s.run(("subagent", json!({"description": word(n), "prompt": word(n + 99)})), "")
        }),
    ];
    for (name, step) in table {
        let mut story = Story::new();
        assert_eq!((story.until_cancel(40, step), story.warnings()), (None, vec![]), "{name}");
    }
}

#[test]
fn messages_to_a_teammate_who_is_at_work_are_no_handovers() {
    let mut story = Story::new();
    story.spawn("kid").reply("", WARM, true).call(bash("make"));
    let ask = |n| ("send_message", json!({"agent_id": "kid", "message": word(n)}));
    assert_eq!(story.on(ROOT).until_cancel(30, |s, n| s.run(ask(n), &word(n))), None);
}

#[test]
fn a_batch_of_calls_that_fail_alike_is_one_step() {
    let mut story = Story::new();
    story.reply("", WARM, true);
    for id in (0..20).map(|n| story.call(bash(word(n)))).collect::<Vec<_>>() {
        story.result(&id, FAILED);
    }
    assert!(story.watched.entries.is_empty());
}

#[test]
fn an_hour_of_waiting_with_unchanged_results_is_told_once_and_holds_nothing() {
    for (news_every, told) in [(1_000, 1), (50, 0)] {
        let mut story = Story::new();
        let look = |s: &mut Story, n: u64| {
            s.run_for(MINUTE, ("job_output", json!({"wait": true})), &(n / news_every).to_string());
        };
        (1..60).for_each(|n| look(&mut story, n));
        assert!(story.warnings().is_empty());
        (60..200).for_each(|n| look(&mut story, n));
        assert_eq!((story.warnings(), story.held()), (vec!["long-wait".to_owned(); told], None));
    }
}

#[test]
fn a_hold_shows_the_calls_and_what_they_brought() {
    let mut story = Story::new();
    story.run(bash("cat a"), "same").run(bash("cat b"), "same");
    story.until_cancel(9, |s, _| s.run(bash("cargo test"), "running\n1 failed\n[exit code: 1]"));
    assert_eq!(story.engine().hold().unwrap().evidence, ["×3 bash cargo test → 1 failed"]);
}

fn stream_a_loop(story: &mut Story, agent: &str) {
    for _ in 0..400 {
        let piece = Delta::Reasoning("Now I will open the ledger and check the totals. ".into());
        story.act(|engine, now| engine.stream(&agent.into(), &piece, now));
    }
}

#[test]
fn a_looping_reply_is_cut_the_work_and_its_goal_go_on_and_the_second_one_holds() {
    for can_pause in [false, true] {
        let mut story = Story::new();
        story.watched.engine.set_position(if can_pause { Position::Pipeline { can_pause } } else { Position::Wire });
        story.emit("goal/change", json!({"goal": {"id": "g", "revision": 1, "phase": "active"}}));
        stream_a_loop(&mut story, ROOT);
        assert!(matches!(story.watched.entries[..], [ref only] if matches!(only.action, Action::Cut { .. })));
        assert_eq!((story.cancels(), story.prompts().len()), (vec![(ROOT, 1)], 0));

        story.emit("goal/change", json!({"goal": {"id": "g", "revision": 2, "phase": "paused"}})).end("aborted");
        let [(request_id, text)] = &story.prompts()[..] else { panic!("{:?}", story.prompts()) };
        assert!(text.contains("open the ledger"), "{text}");
        story.wake(json!({"kind": "user", "rpcId": request_id}), text);
        assert!(matches!(story.commands.last(), Some(Command::ResumeGoal { revision: 2, .. })));

        stream_a_loop(&mut story, ROOT);
        assert_eq!((story.held().unwrap(), story.cancels().len()), ("looping-reply".into(), 2));
        // With the plugin the next turn begins, and pauses before its request.
        assert_eq!(story.end("aborted").prompts().len(), 1 + usize::from(can_pause));
    }
}

#[test]
fn the_parent_of_a_one_shot_that_was_cut_off_is_told() {
    let mut story = Story::new();
    story.reply("", WARM, true).call(("subagent", json!({})));
    story.spawn("once").emit("subagent/descriptor", json!({"mode": "one-shot"}));
    stream_a_loop(&mut story, "once");
    story.end("aborted");
    assert_eq!(story.cancels(), [("once", 1)]);
    assert!(matches!(&story.prompts()[..], [(_, told)] if told.contains("\"once\" was cut off")));
}

#[test]
fn under_wild_or_disarmed_a_looping_reply_runs_on() {
    let mut wild = Story::with(|s| s.stuck.hard_stop = false);
    stream_a_loop(&mut wild, ROOT);
    assert_eq!((wild.warnings(), wild.cancels().len()), (vec!["looping-reply".to_owned()], 0));
    let mut disarmed = Story::new();
    stream_a_loop(disarmed.act(toggle_armed), ROOT);
    assert!(disarmed.commands.is_empty());
}

#[test]
fn a_stop_ends_a_background_workflow_and_the_release_says_what_is_left() {
    let mut story = Story::new();
    story.emit("tool-workflow/run-start", json!({"runId": "w", "name": "migrate"}));
    story.emit("job/registered", json!({"jobId": "workflow-1", "kind": "workflow"}));
    story.emit("job/registered", json!({"jobId": "bash-1", "kind": "bash"}));
    for (seq, label) in [(1, "file a"), (2, "file b")] {
        story.emit("tool-workflow/agent-start", json!({"runId": "w", "seq": seq, "label": label}));
    }
    story.emit("tool-workflow/agent-end", json!({"runId": "w", "seq": 1, "outcome": "completed"}));
    story.spend(COLD).spend(COLD);
    // A gate's stop leaves a shell's job alone.
    let kills: Vec<_> = story.commands.iter().filter(|command| matches!(command, Command::KillJob { .. })).collect();
    assert_eq!(kills, [&Command::KillJob { owner: ROOT.into(), job: "workflow-1".into() }]);

    story.emit("tool-workflow/agent-end", json!({"runId": "w", "seq": 2, "outcome": "cancelled"}));
    story.emit("tool-workflow/run-end", json!({"runId": "w"})).end("aborted").act(release);
    let told = &story.prompts()[0].1;
    assert!(
        told.contains("\"migrate\" was stopped") && told.contains("(1): file a. Started but not finished: file b.")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_order_of_a_few_calls_is_held_and_none_is_while_results_are_new(picks in prop::collection::vec(0..7_u64, 60)) {
        let play = |has_news: bool| {
            let mut story = Story::with(|s| s.loops.enabled = false);
            story.until_cancel(60, |s, n| s.run(bash(word(picks[n as usize - 1])), &word(if has_news { n } else { 0 })))
        };
        prop_assert!(play(false).is_some_and(|stop| stop >= 9));
        prop_assert_eq!(play(true), None);
    }
}
