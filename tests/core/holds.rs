use dsh_watch::domain::HOUR;
use dsh_watch::domain::command::Command;
use dsh_watch::domain::money::Currency;
use dsh_watch::engine::{Engine, Phase};
use dsh_watch::guards::Settings;
use dsh_watch::guards::entry::Action;
use dsh_watch::guards::settings::Preset;
use serde_json::json;

use crate::story::*;

/// Two such steps are no resends, and use over 80% of the turn's budget.
const NEARLY_ALL: Tokens = (210_000, 500_000);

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
    assert_eq!(cold_steps(Story::new().spend(NEARLY_ALL).spend(NEARLY_ALL).steer("continue")), None);
    let mut at_rest = Story::new();
    at_rest.spend(NEARLY_ALL).spend(NEARLY_ALL).finish(WARM);
    assert_eq!((at_rest.warnings().len(), at_rest.engine().releasable()), (1, None));
    assert_eq!(cold_steps(at_rest.prompt("continue")), Some(2));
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
fn a_stop_withdraws_our_notices_and_nobody_elses_words() {
    let mut story = Story::new();
    let notice = format!("m{}", story.log.len());
    story.send("next-step", json!({"kind": "user", "rpcId": "dsh-watch:notice:1"}), "careful").steer("mine");
    story.act(Engine::stop);
    let withdrawn = story.commands.iter().filter_map(|command| match command {
        Command::Withdraw { message_id, .. } => Some(message_id),
        _ => None,
    });
    assert_eq!((withdrawn.collect::<Vec<_>>(), story.cancels()), (vec![&notice], vec![(ROOT, 1)]));
}

#[test]
fn a_release_that_comes_late_lifts_no_later_hold_and_waives_no_later_turn() {
    let late_release = || {
        let mut story = blown(Story::new());
        let (id, text) = story.act(release).prompts().pop().unwrap();
        story.prompt("something else");
        (story, json!({"kind": "user", "rpcId": id}), text)
    };
    let (mut story, source, text) = late_release();
    cold_steps(&mut story).unwrap();
    assert!(story.end("aborted").send("next-step", source, &text).begin_turn().held().is_some());

    let (mut story, source, text) = late_release();
    story.spend((410_000, 500_000)).send("next-step", source, &text);
    assert_eq!(story.until_cancel(6, |s, _| s.spend((100_000, 910_000))), Some(1));
}

#[test]
fn the_enforcer_undoes_a_disarming_that_was_made_before_its_hold() {
    let story = Story::new();
    let disarming = story.engine().decision(Action::Disarmed, story.now);
    let mut story = blown(story);
    story.act(|engine, now| engine.adopt(&disarming, now));
    assert!(story.held().is_some() && !story.engine().is_disarmed());
    assert_eq!(story.watched.entries.last().unwrap().action, Action::Armed);
}

#[test]
fn the_release_key_names_interrupted_children_and_resumes_the_goal() {
    let goal = |revision, phase| json!({"goal": {"id": "g", "revision": revision, "phase": phase}});
    for (phase, resumes) in [("active", true), ("paused", false)] {
        let mut story = Story::new();
        story.emit("goal/change", goal(1, phase)).spawn("kid").on(ROOT);
        let mut story = blown(story);
        story.on("kid").end("aborted").on(ROOT).emit("goal/change", goal(2, "paused")).act(release);
        let (id, text) = story.prompts().pop().unwrap();
        assert!(text.contains("kid"), "{text}");
        story.send("next-step", json!({"kind": "user", "rpcId": id}), &text).begin_turn();
        let resume = Command::ResumeGoal { root: ROOT.into(), id: "g".into(), revision: 2 };
        assert_eq!((story.commands.contains(&resume), story.held()), (resumes, None));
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
    assert_eq!(story.act(toggle_armed).held(), None);
    assert_eq!(cold_steps(story.prompt("go")), None);
    assert_eq!(story.act(toggle_armed).spend(WARM).held(), None);
    assert_eq!(cold_steps(&mut story), Some(2));
}

#[test]
fn a_budget_passed_after_its_warning_while_nobody_guarded_does_not_stop_on_looking() {
    let mut story = Story::new();
    assert_eq!(story.spend(NEARLY_ALL).spend(NEARLY_ALL).warnings(), ["turn-budget"]);
    story.phase = Phase::History;
    story.spend(COLD).spend(WARM);
    assert!(story.engine().spending().turn_tokens > 500_000);
    story.phase = Phase::Live;
    assert_eq!(story.act(Engine::look).spend(WARM).held(), None);
}
