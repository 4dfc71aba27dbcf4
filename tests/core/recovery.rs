//! Resuming a run that stumbled, and interrupting one that hangs.

use dsh_watch::domain::command::Command;
use dsh_watch::domain::money::Money;
use dsh_watch::domain::{HOUR, MINUTE, Millis, SECOND};
use dsh_watch::engine::{Engine, Phase};
use dsh_watch::guards::Settings;
use dsh_watch::guards::entry::{Action, Entry};
use dsh_watch::guards::settings::Preset;
use serde_json::json;

use crate::story::*;

type Play = fn(&mut Story) -> &mut Story;
type Change = fn(&mut Settings);

/// Waits out the countdown, and returns its length in seconds.
fn resume(story: &mut Story) -> Option<Millis> {
    let (left, sent) = (story.engine().planned_resume(story.now)?.due - story.now, story.prompts().len());
    assert_eq!(story.wait(left - 1).prompts().len(), sent);
    assert_eq!(story.wait(1).prompts().len(), sent + 1);
    story.deliver();
    Some(left / SECOND)
}

fn goal_commands(story: &Story) -> Vec<&'static str> {
    story.commands.iter().map(Command::name).filter(|name| name.contains("goal")).collect()
}

#[test]
fn the_delay_doubles_up_to_15_minutes_and_the_ninth_failure_gives_up() {
    let mut story = Story::new();
    let delays: Vec<_> = std::iter::from_fn(|| resume(story.fail("SERVER"))).collect();
    assert_eq!(delays, [30, 60, 120, 240, 480, 900, 900, 900]);
    assert!(story.engine().result(true, story.now).unwrap().reason.contains("giving up after 8 tries"));
    assert_eq!(resume(story.act(Engine::resume).deliver().fail("TIMEOUT")), Some(30));
}

#[test]
fn progress_starts_the_tries_again_up_to_24_between_two_messages() {
    let mut story = Story::new();
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| resume(story.spend(WARM).fail("RATE_LIMIT")))), [30; 24]);
    assert_eq!(resume(story.prompt("Go on").fail("TRANSPORT")), Some(30));
}

fn limited<'a>(story: &'a mut Story, wait: &str) -> &'a mut Story {
    story.fail_with(json!({"code": "QUOTA", "message": format!("Usage limit reached. Try again in {wait}")}))
}

#[test]
fn a_time_that_the_provider_names_is_waited_for_and_uses_up_no_try() {
    let mut story = Story::with(|s| s.recovery.max_tries = 2);
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| resume(limited(&mut story, "5h")))), [5 * 3_600 + 1; 4]);
    assert!(story.outcome().reason.contains("which is over 24 hours"), "{:?}", story.outcome());

    let mut story = Story::with(|s| s.recovery.max_tries = 2);
    let waits = [(); 4].map(|()| resume(limited(&mut story, "2s")).unwrap());
    assert_eq!((waits, resume(story.fail("SERVER"))), ([3, 30, 60, 120], Some(30)));
}

#[test]
fn only_a_passing_fault_of_a_guarded_run_within_its_budgets_is_resumed() {
    let fail: Play = |s| s.fail("SERVER");
    let table: [(Change, Play); 17] = [
        (|_| {}, |s| s.fail("AUTH")),
        (|_| {}, |s| s.fail("QUOTA")),
        (|_| {}, |s| s.fail("INVALID_REQUEST")),
        (|_| {}, |s| s.end("aborted")),
        (|_| {}, |s| s.end("interrupted")),
        (|_| {}, |s| s.spend(COLD).spend(COLD).fail("SERVER")),
        (|_| {}, |s| s.fail("SERVER").act(Engine::stop)),
        (|_| {}, |s| s.fail("SERVER").act(toggle_armed)),
        (|_| {}, |s| s.act(toggle_armed).fail("SERVER").act(toggle_armed)),
        (|_| {}, |s| s.fail("SERVER").prompt("Leave it").finish(WARM)),
        (|_| {}, |s| s.fail("SERVER").act(decline)),
        (|_| {}, |s| s.goal("active", "").fail("SERVER").goal("paused", "")),
        (|_| {}, |s| s.goal("active", "").fail("SERVER").emit("goal/change", json!({"goal": null}))),
        (|s| s.recovery.resumes = false, fail),
        (|s| *s = Settings::preset(Preset::Wild, Default::default()), fail),
        (|s| s.all.enabled = false, fail),
        (|s| (s.cost.hard_stop, s.cost.unattended_budget) = (false, Money(1)), |s| s.spend(WARM).fail("SERVER")),
    ];
    for (row, (change, play)) in table.into_iter().enumerate() {
        let mut story = Story::with(change);
        play(&mut story).wait(31 * SECOND).wait(MINUTE);
        assert!(story.prompts().iter().all(|(id, _)| !id.contains("resume")), "row {row}");
    }
    assert!(resume(Story::with(|s| s.recovery.resumes_after_crash = true).end("interrupted")).is_some());
}

fn decline(engine: &mut Engine, now: Millis) -> dsh_watch::engine::Effects {
    engine.adopt(&Entry::new(now, now, ROOT.into(), Action::not_resumed(1, None)), now)
}

#[test]
fn a_failure_from_before_we_watched_is_left_but_a_recorded_plan_is_carried_out_unless_it_is_old() {
    let mut failed = Story::new();
    failed.fail("SERVER");
    for (knows_plan, later, resumes) in [(false, MINUTE, false), (true, MINUTE, true), (true, HOUR, false)] {
        let mut engine = Engine::new(ROOT.into(), policy(Settings::default()));
        failed.log.iter().for_each(|(agent, event)| drop(engine.observe(agent, event, Phase::History)));
        failed.watched.entries.iter().filter(|_| knows_plan).for_each(|entry| engine.apply(entry));
        engine.set_resumer(dsh_watch::engine::Resumer::Enforcer { stagger_pct: 0 });
        let effects = engine.poll(failed.now + later);
        assert_eq!((effects.commands.len(), effects.entries.len()), (resumes.into(), resumes.into()));
    }
}

#[test]
fn a_resume_resets_no_budget() {
    let mut story = Story::new();
    resume(story.spend(COLD).fail("SERVER")).unwrap();
    assert!(story.spend(COLD).held().is_some());
}

#[test]
fn a_goal_is_armed_again_only_if_the_fault_disarmed_it() {
    let table: [(Play, &[&str]); 3] = [
        (|s| s.goal("active", "").fail("SERVER"), &["resume-goal"]),
        (
            |s| s.goal("active", "").fail("SERVER").wake(json!({"kind": "tool-jobs"}), "Over").finish(WARM),
            &["resume-goal"],
        ),
        (|s| s.goal("active", "").end("aborted").prompt("Something else").fail("SERVER"), &[]),
    ];
    for (play, commands) in table {
        assert_eq!(goal_commands(play(&mut Story::new()).wait(30 * SECOND)), commands);
    }
}

#[test]
fn the_operator_resumes_whatever_is_not_done_with_its_goal() {
    let table: [(Play, Option<&[&str]>); 6] = [
        (|s| s.finish(WARM), None),
        (|s| s.spend(WARM), None),
        (|s| s.todos(1, 5).finish(WARM), Some(&[])),
        (|s| s.goal("active", "").fail("QUOTA"), Some(&["resume-goal"])),
        (|s| s.goal("blocked", "model-reported").finish(WARM), Some(&["resume-goal"])),
        (|s| s.finish(WARM).goal("blocked", "round-limit"), Some(&["extend-goal", "resume-goal"])),
    ];
    for (play, commands) in table {
        let mut story = Story::new();
        play(&mut story);
        let resumed = story.engine().resumable(story.now).map(|_| goal_commands(story.act(Engine::resume)));
        assert_eq!(resumed.as_deref(), commands);
    }
}

#[test]
fn a_task_that_a_crash_took_out_of_the_inbox_comes_with_the_resume() {
    let mut story = Story::new();
    story.finish(WARM).send("next-turn", person(), "Rename the module").emit("turn/start", json!({"turn": 2}));
    story.emit("agent/inbox/spliced", json!({"target": "next-turn", "start": 0, "removedCount": 1}));
    story.emit("turn/end", json!({"turn": 2, "reason": {"kind": "interrupted"}})).act(Engine::resume);
    assert!(story.prompts()[0].1.ends_with("Rename the module"));
}

#[test]
fn retries_are_no_sign_of_life_and_a_stall_names_what_hangs() {
    let retry = |s: &mut Story| {
        s.wait(MINUTE).emit("assistant/attempt", json!({}));
        s.emit("llm/retry", json!({"retry": 63, "failure": {"message": "Insufficient Balance"}}));
    };
    let mut retrying = Story::new();
    (0..6).for_each(|_| retry(&mut retrying));
    let mut calling = Story::new();
    calling.spawn("kid").reply("", WARM, true).call(bash("make"));
    for (story, words) in [
        (&mut retrying, "no progress for 6m: the model request keeps failing (Try 63: Insufficient Balance)"),
        (calling.wait(6 * MINUTE).steer("Hello?"), "no progress for 6m: the call bash make, in the sub-agent kid"),
        (Story::new().wait(6 * MINUTE), "no progress for 6m: the model's reply"),
    ] {
        assert_eq!(story.engine().stall_words(story.now).unwrap(), words);
    }
}

#[test]
fn time_spent_waiting_on_a_person_is_no_stall() {
    let mut story = Story::new();
    let id = story.reply("", WARM, true).call(bash("make"));
    story.wait(6 * MINUTE).act(|engine, now| engine.confirmed(&ROOT.into(), &id, true, now));
    assert_eq!(story.engine().stalled_for(story.now + MINUTE), None);
    assert!(story.engine().stalled_for(story.now + 5 * MINUTE).is_some());
}

#[test]
fn what_hangs_is_interrupted_unattended_and_the_run_goes_on() {
    let hang = |change: Change| {
        let mut story = Story::with(|s| {
            s.recovery.interrupt_ms = 10 * MINUTE;
            change(s);
        });
        story.goal("active", "").reply("", WARM, true).call(bash("make"));
        assert_eq!(story.wait(10 * MINUTE - 1).cancels(), []);
        story.wait(1);
        story
    };
    assert_eq!(hang(|s| s.all.preset = Preset::Wild).cancels(), []);
    let mut story = hang(|_| {});
    assert_eq!(story.cancels(), [(ROOT, 1)]);
    assert!(story.end("aborted").prompts()[0].1.contains("after 10m without progress: the call bash make"));
    assert_eq!((goal_commands(story.deliver()), story.held()), (vec!["resume-goal"], None));
}

#[test]
fn an_interruption_that_comes_after_the_call_has_returned_does_nothing() {
    let mut story = Story::new();
    let id = story.reply("", WARM, true).call(bash("make"));
    story.wait(6 * MINUTE);
    let late = story.engine().interruption(false, story.now).unwrap();
    assert_eq!(story.result(&id, "ok").act(|engine, now| engine.adopt(&late, now)).cancels(), []);
}
