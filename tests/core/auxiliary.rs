//! Requests that no log has.

use dsh_watch::domain::auxiliary::Auxiliary;
use dsh_watch::domain::usage::{Route, Usage};
use dsh_watch::follow::run::{Replay, Run};
use dsh_watch::guards::entry::{Entry, condensed};

use crate::story::*;

fn review(story: &mut Story, (provider, model): (&str, &str), uncached: u64, estimated: bool) {
    let (route, usage) =
        (Route { provider: provider.into(), model: model.into() }, Usage { uncached, ..Usage::default() });
    let request = Auxiliary { id: story.now.to_string(), requests: 1, route, usage, estimated };
    story.wait(1).act(|engine, now| engine.bill_auxiliary(&ROOT.into(), request, now));
}

const FLASH: (&str, &str) = ("deepseek-official", "deepseek-flash");

fn rebuilt(story: &Story, entries: Vec<Entry>) -> Run {
    let mut replay = Replay::new(Run::new(ROOT.into(), story.engine().policy().clone(), false), entries);
    story.log.iter().for_each(|(agent, event)| replay.event(agent, event));
    replay.finish()
}

#[test]
fn they_use_up_the_money_and_no_rule_about_tokens_sees_them() {
    // At $0.30 a million, the twelfth passes $10.
    let mut story = Story::new();
    let held_in = story.until_cancel(20, |story, _| {
        review(story, FLASH, 3_000_000, false);
        story.spend(WARM)
    });
    assert_eq!((held_in, story.held().as_deref()), (Some(12), Some("unattended")));
    assert_eq!((story.warnings(), story.engine().spending().turn_tokens), (vec!["unattended".to_owned()], 0));
    assert_eq!(story.engine().session().meter.steps, 12);
}

#[test]
fn one_without_usage_is_an_estimate_and_one_with_usage_hides_no_blind_route() {
    for (step, is_estimated, is_complete, caveats) in
        [(WARM, false, true, 0), (WARM, true, false, 0), ((0, 0), false, false, 1)]
    {
        let mut story = Story::new();
        review(story.spend(step), FLASH, 500, is_estimated);
        let total = story.engine().session().meter.total;
        assert_eq!(total.usage.uncached, step.0 + if is_estimated { 0 } else { 500 });
        assert_eq!((total.cost.is_complete(), story.watched.cost_caveats().len()), (is_complete, caveats));
    }
}

#[test]
fn their_sums_cost_what_they_did_also_where_a_price_has_tiers() {
    let mut story = Story::with(|settings| settings.cost.enabled = false);
    for number in 0..5_000 {
        // The night leaves the peak hours.
        story.wait(2_000);
        review(&mut story, [FLASH, ("google", "gemini-2.5-pro")][number % 2], 100_000, number % 3 == 0);
    }
    let (meter, entries) = (&story.engine().session().meter, &story.watched.entries);
    assert!(entries.len() < 4_096 && condensed(entries).len() < 100);
    for entries in [entries.clone(), condensed(entries)] {
        let again = rebuilt(&story, entries);
        assert_eq!(
            (again.engine.session().meter.total, &again.engine.session().meter.slots),
            (meter.total, &meter.slots)
        );
    }
}
