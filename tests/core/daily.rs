//! The daily budget: several runs that share one ledger.

use dsh_watch::domain::money::Money;
use dsh_watch::domain::{DAY, HOUR, MINUTE, Millis};
use dsh_watch::engine::Position;
use dsh_watch::guards::Settings;
use dsh_watch::guards::daily::ledger::{Day, Ledger, Record, RunSpending};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::story::*;

/// Costs $0.25125 on the model below, at any hour, and is far under a run's own limits.
const QUARTER: Tokens = (0, 500_000);

struct Harness {
    runs: Vec<Story>,
    ledger: Ledger,
    /// Each record that the ledger has had saved.
    written: Vec<Record>,
    budget: Money,
}

impl Harness {
    fn with_budget(dollars: u64) -> Self {
        let mut harness =
            Self { runs: Vec::new(), ledger: Ledger::default(), written: Vec::new(), budget: Money::units(dollars) };
        (0..3).for_each(|_| harness.add_run());
        harness
    }

    fn add_run(&mut self) {
        let mut story = Story::with(|s| s.daily.budget = self.budget);
        (story.provider, story.model) = ("anthropic", "claude-opus-5");
        story.now = story.now.max(self.now());
        self.runs.push(story);
        self.tick();
    }

    fn now(&self) -> Millis {
        self.runs.iter().map(|story| story.now).max().unwrap_or(START)
    }

    fn day(&mut self) -> Day {
        let now = self.now();
        self.ledger.day(0, &|_| true, &policy(Settings::default()).prices, now)
    }

    /// As a supervisor does. Returns which runs are held.
    fn tick(&mut self) -> Vec<bool> {
        for at in (0..self.runs.len()).cycle().take(2 * self.runs.len()) {
            let (engine, root, now) = (self.runs[at].engine(), format!("run-{at}").as_str().into(), self.now());
            let (meter, milestones, prices) = (&engine.session().meter, engine.milestones(), &engine.policy().prices);
            let spending = RunSpending { root: &root, meter, milestones, prices, is_authority: true };
            self.ledger.note(0, &spending, None, &|_| true, now);
            let day = self.day();
            self.ledger.outdate();
            assert_eq!(day, self.day(), "a sum that was extended equals a new one");
            self.ledger.raise(&day, self.budget, &|_| true, now);
            self.written.extend(self.ledger.take_unsaved().into_iter().filter_map(|(_, record)| record.cloned()));
            let day = self.day();
            self.runs[at].watched.engine.set_day(day);
            self.runs[at].now = now;
            self.runs[at].wait(0);
        }
        self.runs.iter().map(|story| story.held().as_deref() == Some("daily")).collect()
    }

    /// Returns after how many steps, taken in turns, a run was held.
    fn spend_until_held(&mut self) -> usize {
        let mut step = |n: &usize| {
            self.runs[n % 3].spend(QUARTER);
            self.tick().contains(&true)
        };
        (1..100).find(|n| step(n)).unwrap()
    }

    fn cancel_all(&mut self) {
        self.runs.iter_mut().for_each(|story| _ = story.end("aborted"));
    }

    fn set_budget(&mut self, dollars: u64) -> Vec<bool> {
        self.budget = Money::units(dollars);
        let mut settings = Settings::default();
        settings.daily.budget = self.budget;
        self.runs.iter_mut().for_each(|story| story.watched.engine.set_policy(policy(settings.clone())));
        self.tick()
    }
}

#[test]
fn it_warns_once_at_80_percent_and_holds_every_working_run_at_100() {
    let mut harness = Harness::with_budget(5);
    assert_eq!((harness.spend_until_held(), harness.tick()), (20, vec![true; 3]));
    assert_eq!(harness.runs.iter().flat_map(Story::warnings).collect::<Vec<_>>(), ["daily"]);
    harness.add_run();
    assert_eq!(harness.tick(), [true; 4]);
}

#[test]
fn neither_time_nor_a_message_nor_a_plain_release_nor_a_restart_lifts_it() {
    let mut harness = Harness::with_budget(1);
    harness.spend_until_held();
    harness.cancel_all();
    harness.runs[0].prompt("continue").end("aborted");
    harness.runs[1].prompt("Do something else").end("aborted");
    harness.runs[2].act(release).wait(3 * DAY);
    harness.ledger = Ledger::default();
    harness.written.iter().for_each(|record| harness.ledger.merge(record.clone()));
    assert_eq!((harness.tick(), harness.day().cost.total()), (vec![true; 3], Money::ZERO));
    harness.add_run();
    assert_eq!(harness.tick(), [true; 4]);
}

#[test]
fn a_release_with_an_amount_covers_all_runs_together() {
    let mut harness = Harness::with_budget(1);
    harness.spend_until_held();
    harness.cancel_all();
    harness.runs[0].act(|engine, now| release_with(engine, Some(Money::units(2)), now));
    harness.runs[0].deliver();
    assert_eq!(harness.tick(), [false; 3]);
    for story in &mut harness.runs[1..] {
        assert!(story.prompts().last().unwrap().1.contains("Continue the work"));
        story.begin_turn();
    }
    assert_eq!((harness.spend_until_held(), harness.tick()), (8, vec![true; 3]));
}

#[test]
fn more_money_revives_no_run_that_was_cancelled_while_it_waited() {
    let mut harness = Harness::with_budget(1);
    for story in &mut harness.runs {
        story.watched.engine.set_position(Position::Pipeline { can_pause: true });
    }
    harness.spend_until_held();
    harness.runs[1].end("aborted");
    assert_eq!(harness.tick(), [true, false, true]);
    harness.runs[0].act(|engine, now| release_with(engine, Some(Money::units(2)), now));
    assert_eq!((harness.tick(), harness.runs[1].prompts()), (vec![false; 3], vec![]));
}

#[test]
fn a_lower_budget_takes_an_amount_back() {
    let mut harness = Harness::with_budget(2);
    harness.spend_until_held();
    harness.cancel_all();
    harness.runs[0].act(|engine, now| release_with(engine, Some(Money::units(50)), now)).deliver();
    assert_eq!([harness.tick()[0], harness.set_budget(1)[0]], [false, true]);
}

#[test]
fn a_higher_budget_lifts_it_and_a_lower_one_does_not() {
    let mut harness = Harness::with_budget(2);
    harness.spend_until_held();
    harness.cancel_all();
    assert_eq!([1, 2, 3].map(|dollars| harness.set_budget(dollars)), [[true; 3], [true; 3], [false; 3]]);
}

#[test]
fn money_leaves_the_sum_a_day_after_it_was_spent_and_not_at_midnight() {
    let mut harness = Harness::with_budget(0);
    harness.runs[0].spend(QUARTER);
    let mut after = |millis| {
        harness.runs[0].wait(millis);
        harness.tick();
        f64::from(harness.day().cost.total())
    };
    assert_eq!([after(23 * HOUR), after(59 * MINUTE), after(12 * MINUTE)], [0.25125, 0.25125, 0.0]);
}

#[test]
fn a_clock_that_is_set_ahead_gives_no_money_back() {
    let mut harness = Harness::with_budget(0);
    harness.runs[0].spend(QUARTER);
    harness.tick();
    harness.runs[0].now += 3 * DAY;
    harness.ledger.clock_was_set(3 * DAY, harness.now());
    let mut after = |millis| {
        harness.runs[0].wait(millis);
        f64::from(harness.day().cost.total())
    };
    assert_eq!([after(0), after(23 * HOUR), after(2 * HOUR)], [0.25125, 0.25125, 0.0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(24), ..ProptestConfig::default() })]
    #[test]
    fn records_in_any_order_and_any_number_of_times_give_the_same_sum(
        steps in prop::collection::vec((0..3_usize, 0..30 * MINUTE), 1..30),
        repeats in prop::collection::vec(any::<prop::sample::Index>(), 0..40),
    ) {
        let mut harness = Harness::with_budget(0);
        for (run, pause) in &steps {
            harness.runs[*run].wait(*pause).spend(QUARTER);
            harness.tick();
        }
        harness.ledger = Ledger::default();
        let again = repeats.iter().map(|index| index.get(&harness.written));
        again.clone().chain(harness.written.iter().rev()).chain(again).for_each(|record| harness.ledger.merge(record.clone()));
        prop_assert_eq!(harness.day().cost.total(), Money::from(0.25125).scaled(steps.len() as u64, 1));
    }
}

#[test]
fn a_clock_that_is_set_back_neither_adds_to_an_amount_nor_takes_from_it() {
    for is_set_back_first in [false, true] {
        let mut harness = Harness::with_budget(1);
        harness.spend_until_held();
        harness.cancel_all();
        let set_back = |harness: &mut Harness| {
            harness.runs.iter_mut().for_each(|story| story.now -= HOUR);
            harness.tick();
        };
        is_set_back_first.then(|| set_back(&mut harness));
        harness.runs[0].act(|engine, now| release_with(engine, Some(Money::units(2)), now)).deliver();
        assert_eq!(harness.tick(), [false; 3]);
        (!is_set_back_first).then(|| set_back(&mut harness));
        harness.runs[1..].iter_mut().for_each(|story| _ = story.begin_turn());
        assert_eq!(harness.spend_until_held(), 8, "set back first: {is_set_back_first}");
    }
}

#[test]
fn a_release_for_a_queued_task_allows_just_its_amount_after_the_clock_went_back() {
    let mut harness = Harness::with_budget(100);
    harness.runs[0].wait(HOUR).spend(QUARTER);
    harness.tick();
    let (prices, now) = (policy(Settings::default()).prices.clone(), harness.now() - HOUR);
    let day = harness.ledger.day(0, &|_| true, &prices, now);
    harness.ledger.allow(Record::blank("task".into(), None), Money::units(2), &day, &|_| true, &prices, now);
    let after = harness.ledger.day(0, &|_| true, &prices, now);
    assert_eq!((day.cost.total().is_zero(), after.allowed), (false, Money::units(2)));
}
