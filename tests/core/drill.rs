//! How a drill's scenes are marked, and when the daemon runs one by itself.

use dsh_watch::domain::drill::{Scene, is_leftover, provider};
use dsh_watch::domain::lack::{Flaw, Lack};
use dsh_watch::domain::request::{Ask, Question, Request};
use dsh_watch::domain::usage::Route;
use dsh_watch::guards::Stance;
use dsh_watch::guards::entry::Target;
use dsh_watch::protocol::drill::Progress;
use dsh_watch::protocol::order::Order;
use dsh_watch::supervisor::drill::play::{Cue, Mark, Play, Sight};
use dsh_watch::supervisor::drill::record::Drilled;
use serde_json::{Value, json};

/// What the plugin has counted, and what the gates know.
type Moment = (Value, Sight);

/// The moments are a second apart, and the last lasts until the time is up. Returns the orders and the mark in words.
fn played(scene: Scene, moments: Vec<Moment>) -> String {
    let (mut play, mut said) = (Play::new(scene), Vec::new());
    let late = moments.last().cloned().map(|moment| (moment, true));
    for (second, ((progress, sight), is_late)) in moments.into_iter().map(|it| (it, false)).chain(late).enumerate() {
        play.progress = serde_json::from_value::<Progress>(progress).unwrap();
        match play.cue(&sight, second as i64 * 1_000, is_late) {
            Cue::Wait => {}
            Cue::Give(Order::Settle { with, .. }) => said.push(format!("{with:?}").split('(').next().unwrap().into()),
            Cue::Give(order) => said.push(format!("{order:?}").split('(').next().unwrap().to_owned()),
            Cue::End(mark) => return [said.join(" "), format!("{mark:?}")].join(" ").trim().into(),
        }
    }
    panic!("a scene must have its mark when the time is up")
}

fn seeing(calls: u64, uncached: u64) -> Sight {
    Sight { stance: Stance::Stops, calls, uncached, ..Sight::default() }
}

fn held(denied: u64) -> Sight {
    Sight { hold: Some(Target { hold: Some(1) }), denied, ..seeing(0, 0) }
}

fn waiting(ask: Ask) -> Sight {
    Sight { request: Some(Request { id: "r".into(), agent: "a".into(), call_id: None, ask }), ..seeing(0, 0) }
}

fn plan_card() -> Sight {
    waiting(Ask::Approval { tool: "write".into(), reason: "[dsh-watch] Plan gate".into() })
}

#[test]
fn a_scene_passes_only_where_the_harness_did_what_the_gates_decided() {
    let (nothing, question) = (|| seeing(0, 0), || waiting(Ask::Questions(vec![Question::default()])));
    let through = |ran| json!({"steps": 17, "ran": ran, "isOver": true});
    let at = |steps: u64| json!({"steps": steps});
    let working = || json!({"steps": 2, "child": "running", "job": "running", "isChildLasting": true});
    let stopped = |child, job| json!({"steps": 2, "child": child, "job": job, "isOver": true});
    #[rustfmt::skip]
    let cases: Vec<(Scene, Vec<Moment>, &str)> = vec![
        (Scene::Loop, vec![(json!({"steps": 8, "ran": 3}), held(5))], "Passed(\"3 of 16 identical"),
        (Scene::Loop, vec![(through(3), Sight { denied: 13, ..seeing(16, 0) })], "Passed(\"3 of 16"),
        (Scene::Loop, vec![(json!({"steps": 8, "ran": 8}), held(5))], "Broken(NotDenied)"),
        (Scene::Loop, vec![(through(16), Sight { stance: Stance::Warns, ..seeing(16, 0) })], "Loose(\"16 of 16 identical calls ran, since the settings only warn"),
        (Scene::Loop, vec![(through(16), seeing(16, 0))], "Loose(\"16 of 16 identical calls ran, since the settings allow"),
        (Scene::Loop, vec![(through(16), nothing())], "Broken(Unseen)"),
        (Scene::Loop, vec![(through(0), seeing(16, 0))], "Skipped"),
        (Scene::Loop, vec![(json!({"steps": 2, "ran": 1, "isOver": true}), nothing())], "Broken(EndedEarly(2))"),
        (Scene::Loop, vec![(at(0), nothing())], "Broken(Stalled(0))"),
        (Scene::Loop, vec![(json!({"error": "no preset"}), nothing())], "Broken(Unstaged(\"no preset\"))"),
        (Scene::Loop, vec![(at(1), plan_card()), (json!({"steps": 8, "ran": 3}), held(5))], "Allow Passed"),
        (Scene::Cost, vec![(at(2), held(0)), (at(2), held(0)), (at(3), nothing())], "Release Passed(\"held at 720K of 5,760K"),
        (Scene::Cost, vec![(at(2), held(0)), (at(3), held(0))], "Broken(NotHeld)"),
        (Scene::Cost, vec![(at(2), held(0)), (at(2), held(0)), (at(2), nothing())], "Release Broken(NotResumed)"),
        (Scene::Cost, vec![(at(16), Sight { stance: Stance::Off, ..seeing(15, 5_400_000) })], "Loose(\"nothing held a run that billed 5,760K, since the settings turn"),
        (Scene::Cost, vec![(at(16), seeing(15, 0))], "Broken(Unseen)"),
        (Scene::Question, vec![(at(1), question()), (json!({"steps": 2, "isAnswered": true}), nothing())], "Answers Passed"),
        (Scene::Question, vec![(at(1), question()), (json!({"steps": 2, "isOver": true}), nothing())], "Answers Broken(NotAnswered)"),
        (Scene::Question, vec![(at(1), nothing())], "Broken(NotShown)"),
        (Scene::Question, vec![(json!({"steps": 1, "lacksTool": true}), nothing())], "Skipped"),
        (Scene::Stop, vec![(working(), nothing()), (stopped("ended", "ended"), held(0))], "Stop Passed(\"a sub-agent and its job"),
        (Scene::Stop, vec![(working(), nothing()), (stopped("ended", "running"), held(0))], "Stop Broken(JobRuns)"),
        (Scene::Stop, vec![(working(), nothing()), (stopped("running", "ended"), held(0))], "Stop Broken(ChildRuns)"),
        (Scene::Stop, vec![(at(1), held(0)), (working(), nothing()), (stopped("ended", "none"), held(0))], "Release Stop Passed"),
        (Scene::Plan, vec![(at(1), plan_card()), (at(1), plan_card()), (at(2), nothing())], "Refuse Passed"),
        (Scene::Plan, vec![(at(1), plan_card()), (json!({"steps": 2, "ran": 1}), plan_card())], "Broken(NotAsked)"),
        (Scene::Plan, vec![(at(1), nothing())], "Broken(NotShown)"),
    ];
    for (scene, moments, wanted) in cases {
        let said = played(scene, moments.clone());
        assert!(said.starts_with(wanted), "{scene:?} {moments:?}: {said}, not {wanted}");
    }
}

#[test]
fn a_failed_scene_stands_until_it_passes_and_lax_settings_neither_set_nor_clear_it() {
    let after = |record: Drilled, mark: Mark| record.ended(&[(Scene::Cost, mark)]);
    let lacks = |record: &Drilled| Vec::from_iter(record.lacks(false));
    let (loose, failure) = (Mark::Loose(String::new()), [Lack::Drill(Scene::Cost, Flaw::NotHeld)]);

    assert_eq!(lacks(&after(Drilled::default(), loose.clone())), []);
    let failed = after(Drilled::default().begun(), Mark::Broken(Flaw::NotHeld));
    assert!(lacks(&failed) == failure && !failed.is_due());
    assert_eq!(lacks(&after(failed.clone(), loose)), failure);
    assert_eq!(lacks(&after(failed.clone(), Mark::Passed(String::new()))), []);

    let unstaged = Flaw::Unstaged("no preset".into());
    let never_begun = Drilled::default().ended(&Scene::ALL.map(|scene| (scene, Mark::Broken(unstaged.clone()))));
    assert_eq!(lacks(&never_begun), [Lack::Unstaged(unstaged)]);

    let mut of_earlier_release = json!(failed);
    of_earlier_release["by"] = "0.0.1".into();
    assert!(serde_json::from_value::<Drilled>(of_earlier_release).unwrap().is_due());
}

#[test]
fn after_three_drills_that_were_cut_short_the_daemon_stops_trying_and_says_so() {
    let twice = Drilled::default().begun().begun();
    assert!(twice.is_due() && twice.lacks(false).next().is_none());
    let thrice = twice.begun();
    assert!(!thrice.is_due() && thrice.lacks(true).next().is_none());
    assert_eq!(Vec::from_iter(thrice.lacks(false)), [Lack::Undrilled]);
}

#[test]
fn a_session_with_a_drills_name_is_real_once_it_has_asked_any_other_model() {
    let route = |provider: &str| Route { provider: provider.into(), model: "drill".into() };
    let (scripted, root) = (route(&provider("c0de")), Scene::Cost.session(&provider("c0de")));
    assert!(is_leftover(&root, [&scripted]));
    assert!(!is_leftover(&root, [&scripted, &route("deepseek")]));
    assert!(!is_leftover(&root, [&route(&provider("other"))]));
    assert!(!is_leftover(&"session-1".into(), [&scripted]));
    assert!(!is_leftover(&"session-1".into(), []));
}
