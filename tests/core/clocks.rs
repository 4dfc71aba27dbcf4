//! A clock that is set, either way, disables no gate and fires no timer early.

use dsh_watch::domain::command::Command;
use dsh_watch::domain::{DAY, HOUR, MINUTE, Millis};
use dsh_watch::engine::Engine;
use dsh_watch::follow::run::{Replay, Run};
use dsh_watch::guards::Settings;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::story::*;

/// Only a process that runs at the time notices a jump. Any other has the log alone.
fn set_clock(story: &mut Story, by: Millis, is_noticed: bool) -> &mut Story {
    story.now += by;
    if is_noticed {
        story.watched.engine.clock_was_set(by, story.now);
    }
    story
}

/// Returns the story, and whether the run was held after each move.
fn play(moves: &[(u8, Millis)], has_jumps: bool) -> (Story, Vec<Option<String>>) {
    let mut story = Story::with(|s| s.limits.max_ms = HOUR as _);
    let mut holds = Vec::new();
    for (choice, jump) in moves {
        if has_jumps && *jump != 0 {
            set_clock(&mut story, *jump, *jump > 0 || choice % 2 == 0);
        }
        let is_held = story.held().is_some();
        match choice {
            0..=3 => story.spend(COLD),
            4 => story.spend(WARM),
            5 => story.run(bash("ls"), FAILED).run(bash("ls"), FAILED),
            6 => story.end("aborted").prompt("Try something else"),
            7 if is_held => story.end("aborted").act(release).deliver(),
            8 => story.act(Engine::stop),
            _ => story.wait(MINUTE),
        };
        holds.push(story.held());
    }
    (story, holds)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..ProptestConfig::default() })]
    #[test]
    fn the_gates_decide_the_same_whatever_the_clock_does(
        moves in prop::collection::vec((0..10_u8, select(vec![0, 0, 0, 0, -DAY, -HOUR, -MINUTE, 2 * HOUR])), 1..20),
    ) {
        let (live, holds) = play(&moves, true);
        prop_assert_eq!(holds, play(&moves, false).1);

        let fresh = Run::new(ROOT.into(), policy(Settings::default()), false);
        let mut replay = Replay::new(fresh, live.watched.entries.clone());
        live.log.iter().for_each(|(agent, event)| replay.event(agent, event));
        let named = |engine: &Engine| engine.hold().map(|hold| (hold.since, hold.finding.clone()));
        prop_assert_eq!(named(&replay.finish().engine), named(live.engine()));
    }
}

#[test]
fn a_countdown_and_a_stall_keep_their_length() {
    for by in [-DAY, -HOUR, HOUR, DAY] {
        let mut story = Story::new();
        let is_settled = |story: &Story| story.commands.iter().any(|command| matches!(command, Command::Settle { .. }));
        set_clock(story.question().wait(4 * MINUTE), by, true);
        assert!(!is_settled(story.wait(5 * MINUTE)) && is_settled(story.wait(MINUTE)), "{by}");

        let mut story = Story::with(|s| s.recovery.stall_ms = 10 * MINUTE);
        let is_stalled = |story: &Story| story.engine().stalled_for(story.now).is_some();
        set_clock(story.wait(4 * MINUTE), by, true);
        assert!(!is_stalled(story.wait(5 * MINUTE)) && is_stalled(story.wait(2 * MINUTE)), "{by}");
    }
}
