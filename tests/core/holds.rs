use dsh_watch::domain::HOUR;
use dsh_watch::domain::command::Command;
use dsh_watch::domain::entry::Action;
use dsh_watch::domain::money::Currency;
use dsh_watch::engine::{Engine, Phase};
use dsh_watch::guards::settings::{Preset, Settings};
use serde_json::json;

use crate::story::*;

fn blown(mut story: Story) -> Story {
    story.spend(COLD).spend(COLD).end("aborted");
    assert_eq!(story.held().unwrap(), "turn-budget");
    story
}

fn cold_steps(story: &mut Story) -> Option<u64> {
    story.until_cancel(6, |s, _| s.spend(COLD))
}

#[test]
fn a_release_word_waives_the_fuse_and_other_words_start_a_guarded_turn() {
    for (text, waives) in [
        ("Continue!", true),
        ("继续。", true),
        ("放行", true),
        ("别停", true),
        ("照常", true),
        ("don't continue", false),
        ("不要继续", false),
    ] {
        let mut story = blown(Story::new());
        assert_eq!(story.prompt(text).held(), None, "{text}");
        assert_eq!(cold_steps(&mut story).is_none(), waives, "{text}");
    }
}

#[test]
fn a_release_word_needs_a_warning_or_a_hold() {
    assert_eq!(cold_steps(Story::new().steer("continue")), Some(2));
    assert_eq!(cold_steps(Story::new().spend(COLD).steer("continue")), None);
}

#[test]
fn a_waiver_lasts_one_turn_and_spares_the_unattended_budget() {
    for source in [person(), json!({"kind": "goal"})] {
        let mut story = blown(Story::new());
        story.prompt("continue").finish(WARM).wake(source.clone(), "next");
        assert!(cold_steps(&mut story).is_some(), "{source}");
    }
    // $10 at $0.10806 a step, counted from the release.
    assert_eq!(blown(Story::new()).prompt("continue").until_cancel(200, |s, _| s.spend(COLD)), Some(93));
}

#[test]
fn a_release_lifts_only_the_gate_that_tripped() {
    assert_eq!(blown(Story::new()).prompt("continue").until_cancel(9, |s, _| s.run(bash("ls"), "")), Some(4));
    let mut story = Story::new();
    story.until_cancel(9, |s, _| s.run(bash("ls"), ""));
    assert_eq!(cold_steps(story.end("aborted").prompt("continue")), Some(2));
}

#[test]
fn a_prompt_from_before_the_hold_does_not_lift_it() {
    let mut story = Story::new();
    story.send("next-turn", person(), "continue");
    let mut story = blown(story);
    story.begin_turn();
    assert!(story.held().is_some());
    assert_eq!(story.cancels(), [(ROOT, 1), (ROOT, 2)]);
}

#[test]
fn a_hold_never_times_out_and_cancels_each_wake_up() {
    let mut story = blown(Story::new());
    for kind in ["goal", "subagent-settled"] {
        story.wait(100 * HOUR).wake(json!({"kind": kind}), "continue").end("aborted");
    }
    story.prompt("look at the cache");
    assert_eq!((story.cancels(), story.held()), (vec![(ROOT, 1), (ROOT, 2), (ROOT, 3)], None));
}

#[test]
fn a_stop_withdraws_our_notices_first_and_nobody_elses_words() {
    let mut story = Story::new();
    let notice = format!("m{}", story.log.len());
    story.send("next-step", json!({"kind": "user", "rpcId": "dsh-watch:notice:1"}), "careful").steer("mine");
    story.act(Engine::stop);
    assert!(
        matches!(&story.commands[..], [Command::Withdraw { message_id, .. }, Command::Cancel { .. }] if *message_id == notice),
        "{:?}",
        story.commands
    );
}

#[test]
fn the_release_key_names_interrupted_children_and_resumes_the_goal() {
    let goal = |revision, phase| json!({"goal": {"id": "g", "revision": revision, "phase": phase}});
    for (phase, resumes) in [("active", true), ("paused", false)] {
        let mut story = Story::new();
        story.emit("goal/change", goal(1, phase)).spawn("kid").on(ROOT);
        let mut story = blown(story);
        story.on("kid").end("aborted").on(ROOT).emit("goal/change", goal(2, "paused")).act(Engine::release);
        let (id, text) = story.prompts().pop().unwrap();
        assert!(text.contains("kid"), "{text}");
        story.send("next-step", json!({"kind": "user", "rpcId": id}), &text).begin_turn();
        let resume = Command::ResumeGoal { root: ROOT.into(), id: "g".into(), revision: 2 };
        assert_eq!((story.commands.contains(&resume), cold_steps(&mut story)), (resumes, None));
    }
}

#[test]
fn looking_at_a_blown_budget_counts_again_from_there() {
    let mut story = Story::new();
    story.phase = Phase::History;
    assert_eq!(cold_steps(&mut story), None);
    story.phase = Phase::Live;
    story.act(Engine::look).spend(WARM);
    assert!(matches!(&story.watched.entries[..], [entry] if matches!(entry.action, Action::Recounted { .. })));
    assert_eq!(cold_steps(&mut story), Some(2));
}

#[test]
fn wild_only_warns_and_off_does_nothing() {
    for (preset, warns) in [(Preset::Wild, true), (Preset::Off, false)] {
        let mut story = Story::with(|s| *s = Settings::preset(preset, Currency::Usd));
        assert_eq!(story.until_cancel(30, |s, _| s.run(bash("ls"), FAILED)), None);
        assert_eq!(cold_steps(&mut story), None);
        assert_eq!((!story.warnings().is_empty(), !story.commands.is_empty()), (warns, warns));
    }
}

#[test]
fn disarming_lifts_a_hold_and_arming_does_not_stop_for_the_past() {
    let mut story = blown(Story::new());
    assert_eq!(story.act(Engine::toggle_armed).held(), None);
    assert_eq!(cold_steps(story.prompt("go")), None);
    assert_eq!(story.act(Engine::toggle_armed).spend(WARM).held(), None);
    assert_eq!(cold_steps(&mut story), Some(2));
}

#[test]
fn a_budget_passed_after_its_warning_while_nobody_guarded_does_not_stop_on_looking() {
    let mut story = Story::new();
    assert_eq!(story.spend((410_000, 0)).spend(WARM).warnings(), ["resend", "turn-budget"]);
    story.phase = Phase::History;
    story.spend(COLD).spend(WARM);
    story.phase = Phase::Live;
    assert_eq!(story.act(Engine::look).spend(WARM).held(), None);
}
