use dsh_watch::domain::SECOND;
use dsh_watch::engine::Position;
use serde_json::json;

use crate::story::*;

type Step = fn(&mut Story, u64) -> &mut Story;

#[test]
fn repeats_warn_once_and_stop_at_their_limit() {
    let table: &[(&str, Step, Option<u64>, &[&str])] = &[
        ("identical", |s, _| s.run(bash("ls"), "a"), Some(4), &["repeats"]),
        ("failing", |s, _| s.run(bash("ls"), FAILED), Some(4), &["repeats"]),
        (
            "failing anew",
            |s, n| s.run(bash("ls"), &format!("request {n}a failed\n[exit code: 1]")),
            Some(4),
            &["repeats"],
        ),
        ("failing slowly", |s, _| s.run_for(90 * SECOND, bash("t"), "1 failed"), Some(4), &["repeats"]),
        ("a queue that exits with 1", |s, n| s.run(bash("next"), &format!("{n} done\n[exit code: 1]")), None, &[]),
        (
            "looking twice between waits",
            |s, _| s.run(bash("ls"), "").run(bash("ls"), "").run_for(9 * SECOND, bash("sleep 9"), ""),
            None,
            &["repeats"],
        ),
        ("only the clock changes", |s, n| s.run(bash("ls"), &format!("12:00:{n:02} idle")), Some(4), &["repeats"]),
        ("reworded", |s, n| s.run(("bash", json!({"command": "true", "description": n})), ""), Some(4), &["repeats"]),
        ("same start", |s, n| s.run(bash(format!("{}{n}", "x".repeat(80))), ""), None, &[]),
        ("excluded", |s, _| s.run(("job_output", json!({})), ""), Some(30), &["idle-polls"]),
        ("excluded, with news", |s, n| s.run(("job_output", json!({})), &(n / 9).to_string()), None, &[]),
        (
            "excluded, with pauses",
            |s, _| s.run(("job_output", json!({})), "").run_for(5 * SECOND, bash("x"), ""),
            None,
            &[],
        ),
        ("a team at work", |s, _| s.run(("wait_agent", json!({})), r#"{"timedOut":false}"#), None, &[]),
        (
            "no team",
            |s, _| s.run(("wait_agent", json!({})), r#"{"timedOut":false,"noProgress":{}}"#),
            Some(4),
            &["repeats"],
        ),
        ("excluded between", |s, _| s.run(("job_list", json!({})), "").run(bash("ls"), ""), Some(4), &["repeats"]),
        ("a slow model", |s, _| s.wait(90 * SECOND).run(bash("ls"), ""), Some(4), &["repeats"]),
        ("waiting", |s, _| s.run_for(5 * SECOND, bash("./look"), FAILED), None, &[]),
        ("waiting too briefly", |s, _| s.run_for(4 * SECOND, bash("./look"), ""), Some(4), &["repeats"]),
        ("changing", |s, n| s.run(bash("ls"), &n.to_string()), None, &[]),
    ];
    for (name, step, stop, warnings) in table.iter().copied() {
        let mut story = Story::new();
        assert_eq!(story.until_cancel(30, step), stop, "{name}");
        assert_eq!(story.warnings(), warnings, "{name}");
        assert_eq!(story.prompts().len(), warnings.len(), "{name}: the model hears each warning");
    }
}

#[test]
fn exclusions_are_globs() {
    let mut story = Story::with(|s| s.loops.exclude = vec!["mcp_*".into()]);
    assert_eq!(story.until_cancel(9, |s, _| s.run(("mcp_status", json!({})), "")), None);
}

#[test]
fn circles_count_by_laps() {
    for period in 2..=5 {
        let mut story = Story::new();
        let stop = story.until_cancel(40, |s, n| {
            assert_eq!(s.warnings().len(), usize::from(n > 2 * period), "before call {n} of period {period}");
            s.run(bash(n % period), "same")
        });
        assert_eq!(stop, Some(3 * period + 1));
        let polled = |limit| {
            let mut story = Story::with(|s| s.loops.poll_block_at = limit);
            story.until_cancel(120, |s, n| s.run(bash(n % period), &n.to_string()))
        };
        assert_eq!([polled(0), polled(20)], [None, Some(19 * period + 1)]);
    }
    assert_eq!(Story::with(|s| s.stuck.enabled = false).until_cancel(40, |s, n| s.run(bash(n % 6), "same")), None);
}

#[test]
fn denials_add_up_across_a_few_calls_that_ran() {
    for (between, is_held) in [(0, true), (1, true), (20, false)] {
        let mut story = Story::with(|s| s.stuck.enabled = false);
        story.watched.engine.set_position(Position::Pipeline { can_pause: true });
        for lap in 0..6 {
            for command in (0..between).map(|n| format!("other {lap} {n}")).chain(vec!["ls".into(); 3]) {
                story.run(bash(command), "");
            }
            let id = story.reply("", WARM, true).call(bash("ls"));
            story.act(|engine, now| engine.before_call(&ROOT.into(), &id, "bash", false, now).1);
        }
        assert_eq!(story.held().as_deref(), is_held.then_some("denials"), "{between}");
    }
}

#[test]
fn parallel_calls_count_as_they_are_asked_for() {
    let stop = Story::new().reply("", WARM, true).until_cancel(9, |s, _| {
        s.call(bash("ls"));
        s
    });
    assert_eq!(stop, Some(4));
}

#[test]
fn only_a_human_resets_the_count() {
    for (source, further_calls) in [
        (person(), 4),
        (json!({"kind": "user", "rpcId": "dsh-watch:say:1"}), 4),
        (json!({"kind": "user", "rpcId": "dsh-watch:notice:1"}), 1),
        (json!({"kind": "goal"}), 1),
        (json!({"kind": "runtime-context"}), 1),
    ] {
        let mut story = Story::new();
        assert_eq!(story.until_cancel(3, |s, _| s.run(bash("ls"), "")), None);
        story.send("next-step", source.clone(), "hello");
        assert_eq!(story.until_cancel(9, |s, _| s.run(bash("ls"), "")), Some(further_calls), "{source}");
    }
}

#[test]
fn each_agent_has_its_own_count_and_a_stop_takes_children_first() {
    let mut story = Story::new();
    story.spawn("kid");
    let stop = story.until_cancel(9, |s, n| s.on(if n % 2 == 1 { "kid" } else { ROOT }).run(bash("ls"), ""));
    assert_eq!((stop, story.cancels()), (Some(7), vec![("kid", 1), (ROOT, 1)]));
}
