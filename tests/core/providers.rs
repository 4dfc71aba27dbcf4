//! The cost fuse on providers that report and bill in other ways than DeepSeek does.

use std::sync::Arc;

use dsh_watch::board::Board;
use dsh_watch::domain::money::{Cost, Currency, Money};
use dsh_watch::domain::prices::Rates;
use dsh_watch::engine::Policy;
use dsh_watch::guards::cost_fuse::CacheMode;
use dsh_watch::guards::entry::Action;
use serde_json::json;

use crate::story::*;

const NO_USAGE: Tokens = (0, 0);

fn on(provider: &'static str, model: &'static str) -> Story {
    let mut story = Story::new();
    (story.provider, story.model) = (provider, model);
    story
}

fn mark_free(story: &mut Story) -> &mut Story {
    let mut policy = Policy::clone(story.engine().policy());
    policy.prices.rates.insert(story.model.into(), Rates::default());
    story.watched.engine.set_policy(Arc::new(policy));
    story.wait(0)
}

#[test]
fn a_miss_that_is_billed_as_a_cache_write_is_a_miss() {
    let mut story = on("anthropic", "claude-opus-5");
    story.writes_cache = true;
    assert_eq!((story.until_cancel(16, |s, _| s.spend(COLD)), story.warnings()), (Some(2), vec![]));
    let session = story.engine().session();
    assert_eq!((session.root.context, session.meter.total.cost), (360_000, Cost::known(4.5025.into())));
}

#[test]
fn without_a_reported_hit_small_steps_count_against_money_only() {
    let mut story = on("local", "qwen");
    assert_eq!(story.until_cancel(60, |s, n| s.spend((20_000 + 800 * n, 0))), None);
    let actions: Vec<_> = story.watched.entries.iter().map(|entry| &entry.action).collect();
    assert!(matches!(actions[..], [Action::Noted { .. }]) && story.commands.is_empty(), "{actions:?}");
    assert_eq!(story.until_cancel(200, |s, _| s.spend((70_000, 0))).and(story.held()).unwrap(), "unattended");
}

#[test]
fn a_route_that_has_hit_or_is_said_not_to_cache_is_spared_nothing() {
    let stop = |story: &mut Story| story.until_cancel(60, |s, _| s.spend((50_000, 0)));
    assert_eq!(stop(on("local", "qwen").spend(WARM)), Some(10));
    assert_eq!(stop(&mut Story::with(|s| s.cost.cache_mode = CacheMode::Nocache)), Some(10));
    assert_eq!(on("local", "qwen").until_cancel(16, |s, _| s.spend(COLD)), Some(2));
}

#[test]
fn a_route_priced_at_zero_never_trips_and_marking_it_so_ends_its_hold() {
    let mut story = on("local", "qwen");
    story.spend(COLD).spend(COLD).end("aborted");
    assert_eq!(story.engine().route_that_may_be_free().unwrap().to_string(), "local/qwen");
    assert_eq!(mark_free(&mut story).held(), None);
    assert!(story.prompts().last().unwrap().1.contains("that limit has been lifted"));
    assert_eq!(story.begin_turn().until_cancel(50, |s, _| s.spend(COLD)), None);
}

#[test]
fn a_reply_without_usage_is_estimated_from_the_sizes() {
    let mut story = on("anthropic", "claude-opus-5");
    let id = story.reply("", NO_USAGE, true).call(bash("cat big"));
    story.result(&id, &"x".repeat(240_000)).reply(&"y".repeat(4_000), NO_USAGE, false);
    // 8K and 68K of input at $5, and 1K of output at $25.
    assert_eq!(Board::default().totals(&story.watched).cost, "~$0.41");
    assert!(story.watched.cost_caveats()[0].contains("reports no usage"));
    assert_eq!(story.engine().session().meter.total.usage, Default::default());
    assert_eq!(Board::default().totals(&mark_free(&mut on("local", "qwen")).spend(NO_USAGE).watched).cost, "$0.00");
}

#[test]
fn a_route_without_usage_runs_into_the_money_budget_and_if_it_has_no_cache_into_the_turns() {
    for (bytes, mode, finding) in [
        (2_000, CacheMode::Auto, "unattended"),
        (200_000, CacheMode::Auto, "unattended"),
        (200_000, CacheMode::Nocache, "turn-budget"),
    ] {
        let mut story = Story::with(|s| s.cost.cache_mode = mode);
        (story.provider, story.model) = ("anthropic", "claude-opus-5");
        let stop = story.until_cancel(200, |s, n| {
            let id = s.reply("", NO_USAGE, true).call(bash(n));
            s.result(&id, &format!("{n}{}", "x".repeat(bytes)))
        });
        assert_eq!(stop.and(story.held()).unwrap(), finding);
    }
}

#[test]
fn a_request_that_was_cut_off_counts_if_it_brought_anything() {
    let text = json!({"message": {"content": [{"type": "text", "text": "z".repeat(4_000)}]}, "interrupted": true});
    let arguments = json!({"stream": [{"type": "tool-call-chunks", "args": ["z".repeat(3_000), "z".repeat(1_000)]}]});
    for (kind, data, estimate) in [
        // 31K from the cache at $0.50, the last reply and its result at $5, and 1K of output at $25.
        ("assistant/message", text, 0.040_755),
        ("assistant/attempt", arguments, 0.040_755),
        ("assistant/attempt", json!({"stream": []}), 0.0),
    ] {
        let mut story = on("anthropic", "claude-opus-5");
        let cost = story.spend(WARM).emit(kind, data).engine().session().meter.total.cost;
        assert_eq!((cost.estimate, story.watched.cost_caveats()), (estimate.into(), vec![]), "{kind}");
    }
}

#[test]
fn no_unknown_or_tiny_cost_reads_as_zero() {
    let estimated = |amount: f64| Cost { estimate: amount.into(), unpriced: 1, ..Cost::default() };
    for (cost, shown) in [
        (Cost::default(), "$0.00"),
        (Cost::known(Money(1)), "<$0.0001"),
        (Cost::known(0.004.into()), "$0.0040"),
        (estimated(1.5), "~$1.50"),
        (estimated(0.0), "cost unknown"),
    ] {
        assert_eq!(cost.show(Currency::Usd), shown);
    }
    for (provider, model, why) in [("acme", "zorblax-9", "No price for"), ("kimi-coding", "k3-256k", "not free")] {
        let caveats = on(provider, model).spend(WARM).watched.cost_caveats();
        assert!(caveats[0].contains(why) && caveats[0].contains("[prices.models."), "{caveats:?}");
    }
}

#[test]
fn each_scheduled_turn_has_a_budget_of_its_own() {
    let mut story = Story::new();
    story.finish(WARM);
    let check = |s: &mut Story| {
        s.wake(json!({"kind": "schedule"}), "Check the deploy").spend((150_000, 0)).finish((100, 0));
    };
    (0..8).for_each(|_| check(&mut story));
    assert_eq!((story.held(), story.cancels()), (None, vec![]));
}

#[test]
fn a_release_with_an_amount_allows_that_much_and_holds_again() {
    let mut story = Story::new();
    story.spend(COLD).spend(COLD).end("aborted").act(|engine, now| release_with(engine, Some(0.5.into()), now));
    story.deliver();
    // A step costs $0.108.
    assert_eq!(story.until_cancel(16, |s, _| s.spend(COLD)).zip(story.held()), Some((5, "allowance".into())));
    story.end("aborted").prompt("Try another way");
    assert_eq!(story.until_cancel(16, |s, _| s.spend(COLD)).zip(story.held()), Some((1, "look-ahead".into())));
}

#[test]
fn the_rate_is_zero_when_nothing_runs() {
    let mut story = Story::new();
    let rate = |story: &Story| story.engine().burn_rate(story.now);
    assert!(rate(story.spend(WARM)) > Money::ZERO);
    assert_eq!(rate(story.finish(WARM)), Money::ZERO);
    assert_eq!(rate(Story::new().spend(COLD).spend(COLD)), Money::ZERO);
}
