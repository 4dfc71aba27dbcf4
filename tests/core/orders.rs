//! An order has one effect, and only a person gives one.

use dsh_watch::domain::command::Command;
use dsh_watch::domain::money::Money;
use dsh_watch::engine::{Engine, Position};
use serde_json::{Value, json};

use crate::story::*;

/// Costs $0.25125 on the model of [`dear`], and is far under the token rules.
const QUARTER: Tokens = (0, 500_000);

fn dear() -> Story {
    let mut story = Story::new();
    (story.provider, story.model) = ("anthropic", "claude-opus-5");
    story
}

fn offer(story: &Story) -> String {
    story.engine().offer().unwrap().to_string()
}

/// Releases a run that a gate has stopped. Returns what the release offered, and how many steps it then took.
fn release_and_spend(story: &mut Story, tokens: Tokens) -> (String, u64) {
    let offered = offer(story);
    let steps = story.end("aborted").act(release).deliver().until_cancel(99, |s, _| s.spend(tokens));
    (offered, steps.unwrap())
}

/// As a plugin sends it in a person's name: no client has signed it.
fn unsigned() -> Value {
    json!({"kind": "user"})
}

#[test]
fn a_release_allows_one_more_turn_budget_and_each_further_one_twice_the_last() {
    let mut story = Story::new();
    story.spend(COLD).spend(COLD);
    let releases = [(); 3].map(|()| release_and_spend(&mut story, COLD));
    assert_eq!(releases, [("500K".into(), 1), ("1.00M".into(), 2), ("2.00M".into(), 5)]);
    story.end("aborted").prompt("Try another way").spend(COLD);
    assert_eq!(offer(&story), "500K");
}

#[test]
fn a_release_of_a_hold_about_money_allows_money() {
    let mut story = dear();
    assert_eq!(story.until_cancel(99, |s, _| s.spend(QUARTER)), Some(40));
    let releases = [(); 3].map(|()| release_and_spend(&mut story, QUARTER));
    assert_eq!(releases, [("$1.00".into(), 4), ("$2.00".into(), 8), ("$4.00".into(), 16)]);
}

#[test]
fn a_release_allows_the_same_as_a_message_and_as_an_entry() {
    let mut story = Story::new();
    story.watched.engine.set_position(Position::Pipeline { can_pause: true });
    story.spend(COLD).spend(COLD);
    let mut steps_until_held = || {
        assert!(story.act(|engine, now| engine.before_step(&ROOT.into(), now).1).held().is_some());
        story.act(release);
        (1..).find(|_| story.spend(COLD).act(|engine, now| engine.before_step(&ROOT.into(), now).1).held().is_some())
    };
    assert_eq!([(); 3].map(|()| steps_until_held().unwrap()), [1, 2, 5]);
}

#[test]
fn a_release_about_tokens_gives_no_money_and_one_of_a_warning_takes_none_away() {
    let mut story = dear();
    story.spend(COLD).spend(COLD);
    let spent = story.engine().spending().unattended;
    assert_eq!(story.end("aborted").act(release).deliver().engine().spending().unattended, spent);

    let mut story = dear();
    story.until_cancel(32, |s, _| s.spend(QUARTER));
    assert_eq!((story.warnings(), offer(&story)), (vec!["unattended".into()], "$2.96".into()));
}

#[test]
fn a_plugins_continue_starts_no_budget_again_and_undoes_no_stop() {
    let mut story = dear();
    let stop = story.until_cancel(99, |s, _| s.spend(QUARTER).end("max-tokens").wake(unsigned(), "Continue"));
    assert_eq!(stop, Some(40));
    for text in ["Continue", "Go on with the task"] {
        let mut story = Story::new();
        story.act(Engine::stop).end("aborted").wake(unsigned(), text);
        assert_eq!((story.held().is_some(), story.cancels()), (true, vec![(ROOT, 1), (ROOT, 2)]), "{text}");
    }
}

#[test]
fn a_browsers_plugin_that_answers_each_failure_is_a_person_only_once() {
    let mut story = dear();
    assert_eq!(story.until_cancel(99, |s, _| s.spend(QUARTER).fail("AUTH").prompt("Continue")), Some(41));
}

#[test]
fn a_slash_command_speaks_for_the_person_who_typed_it() {
    let mut story = Story::new();
    story.act(Engine::stop).end("aborted").emit("command/run", json!({})).wake(unsigned(), "Review the change");
    assert_eq!(story.held(), None);
}

#[test]
fn a_denials_reason_lifts_no_hold_and_starts_no_budget_again() {
    let mut story = Story::new();
    story.spend(COLD).spend(COLD);
    story.send("next-step", json!({"kind": "user", "rpcId": "dsh-watch:reason:1"}), "I denied this: too risky");
    assert!(story.held().is_some() && story.engine().spending().unattended > Money::ZERO);
}

#[test]
fn only_a_persons_stop_ends_background_jobs_and_it_names_those_that_are_left() {
    let killed = |story: &Story| {
        let jobs = story.commands.iter().filter_map(|command| match command {
            Command::KillJob { job, .. } => Some(job.clone()),
            _ => None,
        });
        Vec::from_iter(jobs)
    };
    let job = |id: &str, label: &str| json!({"jobId": id, "kind": "bash", "label": label});
    let mut story = Story::new();
    story.emit("job/registered", job("bash-1", "npm run dev")).finish(WARM).prompt("Now deploy");
    story.spawn("kid").emit("job/registered", job("bash-2", "make watch")).on(ROOT).spend(COLD).spend(COLD);
    assert_eq!((story.held().is_some(), killed(&story)), (true, vec![]));

    assert_eq!(killed(story.act(Engine::stop)), ["bash-1", "bash-2"]);
    story.emit("job/settled", job("bash-1", ""));
    assert_eq!(story.engine().words_on_jobs().unwrap(), "1 background job still running: make watch");
    story.on("kid").emit("job/settled", job("bash-2", ""));
    assert_eq!(story.engine().words_on_jobs().unwrap(), "2 background jobs ended: npm run dev, make watch");
}

#[test]
fn a_stop_names_the_processes_that_no_job_stands_for() {
    let mut story = Story::new();
    for command in ["nohup ./serve > log 2>&1 &", "make a & make b & wait", "make 2>&1 |& tail", "npm run dev &"] {
        story.run(bash(command), "");
    }
    let words = story.act(Engine::stop).engine().words_on_jobs().unwrap();
    assert_eq!(words, "It can't end what may be left of ./serve, npm run dev");
}

#[test]
fn a_stop_that_replaced_a_hold_does_not_promise_that_its_release_resumes_the_work() {
    let words = |story: &mut Story| story.act(Engine::stop).engine().release_words().unwrap();
    assert_eq!(words(Story::new().spend(WARM)), "resumes the work");
    assert_eq!(words(Story::new().spend(COLD).spend(COLD)), "ends the stop, and Cost fuse then holds the run again");
}
