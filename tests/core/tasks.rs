//! Each task of a session has a result of its own.

use dsh_watch::domain::command::Command;
use dsh_watch::domain::result::ResultKind::{self, *};
use dsh_watch::engine::Engine;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::story::*;

type Play = fn(&mut Story) -> &mut Story;

fn earlier(story: &Story) -> Vec<ResultKind> {
    story.engine().session().earlier_tasks().map(|ended| ended.kind).collect()
}

/// The next task is queued before this one gives up, so nobody has seen that.
fn give_up_before_next(story: &mut Story) -> &mut Story {
    story.todos(0, 1).reply("I gave up.", WARM, false).send("next-turn", person(), "Fix the typo");
    story.end("completed").begin_turn()
}

#[test]
fn a_task_runs_from_a_persons_message_to_its_end() {
    let table: [(Play, &[ResultKind], ResultKind); 9] = [
        (|s| s.todos(0, 1).finish(WARM).prompt("Never mind"), &[Unfinished], Done),
        (|s| s.goal("blocked", "model-reported").finish(WARM).prompt("Never mind"), &[Blocked], Done),
        (|s| s.goal("paused", "").finish(WARM).prompt("Never mind"), &[Stopped], Done),
        (|s| s.goal("active", "").fail("AUTH").prompt("Never mind"), &[Failed], Done),
        (give_up_before_next, &[Unfinished], Unfinished),
        (|s| give_up_before_next(s).finish(WARM).prompt("Thanks"), &[Unfinished, Done], Done),
        (|s| s.todos(0, 1).steer("Use the new table"), &[], Unfinished),
        (|s| s.todos(0, 1).finish(WARM).prompt("continue"), &[], Unfinished),
        (|s| s.todos(0, 1).fail("AUTH").act(Engine::resume).deliver(), &[], Unfinished),
    ];
    for (row, (play, before, shown)) in table.into_iter().enumerate() {
        let mut story = Story::new();
        play(&mut story).finish(WARM);
        assert_eq!((&earlier(&story)[..], story.outcome().kind), (before, shown), "row {row}");
    }
}

#[test]
fn the_last_result_names_an_unseen_failed_check_and_the_tasks_that_never_began() {
    let mut story = Story::new();
    story.run(bash("pytest"), FAILED).send("next-turn", person(), "Fix the typo").finish(WARM).begin_turn();
    let of_check = "a check failed in the earlier task \"Move invoices to the new tax table\"";
    assert_eq!(story.finish(WARM).outcome().notes, [of_check]);
    let notes = Story::new().send("next-turn", person(), "Tag it").fail("QUOTA").outcome().notes;
    assert_eq!(notes, ["1 queued task not begun: Tag it"]);
}

#[test]
fn a_resume_takes_up_the_task_that_is_left_and_no_goal_of_another() {
    let mut story = Story::new();
    let result = give_up_before_next(&mut story).finish(WARM).outcome();
    assert_eq!(result.reason, "the earlier task \"Move invoices to the new tax table\": 0 of 1 todos done");
    assert!(story.act(Engine::resume).prompts()[0].1.contains("the earlier task \"Move invoices"));
    story.deliver().todos(1, 1).finish(WARM);
    assert_eq!((earlier(&story), story.outcome().kind), (vec![Done], Done));

    let mut story = Story::new();
    story.goal("paused", "").finish(WARM).prompt("Leave that, and fix the typo").fail("QUOTA").act(Engine::resume);
    assert!(matches!(story.commands[..], [Command::Prompt { .. }]), "{:?}", story.commands);
}

#[test]
fn a_steer_ends_a_gates_hold_and_keeps_the_goal_but_not_one_that_a_person_stopped() {
    let holds: [(Play, bool); 2] = [(|s| s.spend(COLD).spend(COLD), true), (|s| s.act(Engine::stop), false)];
    for (hold, goes_on) in holds {
        let mut story = Story::new();
        story.goal("active", "").finish(WARM).wake(json!({"kind": "goal"}), "go on");
        hold(&mut story).end("aborted").prompt("Read smaller parts");
        assert_eq!(story.commands.iter().any(|command| command.name() == "resume-goal"), goes_on);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(23), ..ProptestConfig::default() })]
    #[test]
    fn queued_tasks_are_done_only_if_each_is(gives_up in prop::collection::vec(prop::bool::weighted(0.02), 1..130)) {
        let mut story = Story::with(|s| s.all.enabled = false);
        for (n, gives_up) in gives_up.iter().enumerate() {
            story.todos(usize::from(!gives_up), 1).reply("Over.", WARM, false);
            // A schedule's message is nobody's look at the run.
            story.end("completed").wake(json!({"kind": "schedule"}), &format!("Task {n}"));
        }
        let kind = story.finish(WARM).outcome().kind;
        prop_assert_eq!(kind, if gives_up.contains(&true) { Unfinished } else { Done });
        prop_assert_eq!(earlier(&story).len() + story.engine().session().tasks.forgotten, gives_up.len());
    }
}
