use dsh_watch::domain::MINUTE;
use dsh_watch::domain::money::Money;
use dsh_watch::guards::Settings;
use dsh_watch::guards::cost_fuse::CacheMode;
use serde_json::json;

use crate::story::*;

/// Uncached, and too small for a resend or a look-ahead's surprise.
const SMALL: Tokens = (60_000, 40_000);

#[test]
fn sixteen_steps_of_360k_bill_what_the_table_says() {
    let billed = |story: &mut Story| story.until_cancel(16, |s, _| s.spend(COLD)).unwrap_or(16) * 360;
    assert_eq!(billed(&mut Story::with(|s| s.cost.enabled = false)), 5_760);
    assert_eq!(billed(&mut Story::new()), 720);
    assert_eq!(billed(&mut Story::with(|s| s.cost.cache_mode = CacheMode::Nocache)), 360);
    let mut known = Story::new();
    assert_eq!(billed(known.spend((10_000, 0)).finish((10_000, 0)).prompt("again")), 360);
    assert_eq!(known.held().unwrap(), "look-ahead");
    assert_eq!(billed(Story::new().spend((10_000, 0)).finish((9_999, 0)).prompt("again")), 720);
    assert_eq!(Story::new().spend(COLD).until_cancel(15, |s, _| s.spend((1_000, 360_000))), None);
}

#[test]
fn a_long_healthy_turn_is_left_alone() {
    let mut story = Story::new();
    assert_eq!(story.until_cancel(1_500, |s, _| s.spend((2_000, 200_000))), None);
    assert_eq!((story.watched.entries.len(), story.commands.len()), (0, 0));
}

#[test]
fn steps_of_one_size_trip_the_rule_that_they_break() {
    type Row = (fn(&mut Settings), Tokens, Option<(u64, &'static str)>, &'static [&'static str]);
    let table: [Row; 10] = [
        (|_| {}, (55_000, 55_000), Some((10, "turn-budget")), &["turn-budget"]),
        (|s| s.cost.step_allowance = 0, (55_556, 60_000), Some((9, "turn-budget")), &["turn-budget"]),
        (|_| {}, (100_000, 99_000), Some((2, "resend")), &[]),
        (|_| {}, (99_999, 50_000), Some((6, "turn-budget")), &["turn-budget"]),
        (|_| {}, (100_000, 100_000), Some((6, "turn-budget")), &["turn-budget"]),
        (|s| s.cost.context_min = 200_000, (100_000, 50_000), Some((5, "turn-budget")), &["turn-budget"]),
        (|s| s.cost.cache_mode = CacheMode::Cached, (100_000, 0), Some((5, "turn-budget")), &["turn-budget"]),
        (|s| s.cost.cache_mode = CacheMode::Nocache, (100_000, 150_000), Some((2, "resend")), &[]),
        (|_| {}, (90_000, 0), Some((5, "look-ahead")), &[]),
        (|s| s.cost.hard_stop = false, SMALL, None, &["turn-budget", "turn-budget"]),
    ];
    for (row, (change, tokens, stop, warnings)) in table.into_iter().enumerate() {
        let mut story = Story::with(change);
        let stopped = story.until_cancel(16, |s, _| s.spend(tokens));
        assert_eq!(stopped.zip(story.held().as_deref()), stop, "row {row}");
        assert_eq!(story.warnings(), warnings, "row {row}");
    }
}

#[test]
fn only_a_cached_step_of_the_same_agent_parts_two_resends() {
    let resend = (110_000, 10_000);
    assert_eq!(Story::new().spend(resend).spend(WARM).spend(resend).held(), None);
    assert_eq!(Story::new().spend(resend).spend((500, 0)).spend(resend).held().unwrap(), "resend");
    assert_eq!(Story::new().spend(resend).spawn("kid").spend(resend).held(), None);
}

#[test]
fn compaction_costs_money_and_is_no_resend() {
    let mut story = Story::new();
    let summary = json!({"model": "deepseek-flash", "usage": {"inputTokens": 120_000}});
    story.emit("compaction/summary", summary.clone()).emit("compaction/summary", summary);
    assert_eq!(story.engine().spending().unattended, 0.072.into());
    assert_eq!((story.spend(COLD).spend(WARM).engine().spending().turn_tokens, story.watched.entries.len()), (0, 0));
}

#[test]
fn a_miss_that_stands_alone_or_follows_a_rest_counts_as_money_only() {
    let between: [fn(&mut Story) -> &mut Story; 5] = [
        |s| s.spend((2_000, 360_000)),
        |s| s.wait(5 * MINUTE),
        |s| s.finish((2_000, 360_000)).prompt("Next"),
        |s| s.emit("compaction/summary", json!({"model": "deepseek-flash", "usage": {"inputTokens": 9}})),
        |s| s.end("completed").wait(MINUTE).wake(json!({"kind": "subagent-settled"}), "It is done"),
    ];
    for (row, between) in between.into_iter().enumerate() {
        let mut story = Story::new();
        assert_eq!(story.until_cancel(12, |s, _| between(s.spend(COLD))), None, "row {row}");
        assert_eq!(story.warnings(), [""; 0], "row {row}");
        assert!(story.engine().session().meter.total.cost.known > 1.2.into(), "row {row}");
    }
}

#[test]
fn a_cache_that_has_expired_may_take_two_steps_to_fill() {
    let mut story = Story::new();
    story.spend((1_000, 130_000)).wait(5 * MINUTE).spend((104_000, 30_000)).spend((103_000, 32_000));
    assert_eq!(story.held(), None);
    assert_eq!(Story::new().spend(WARM).wait(5 * MINUTE).until_cancel(16, |s, _| s.spend(COLD)), Some(2));
}

#[test]
fn a_cache_that_breaks_late_or_only_in_part_is_held() {
    let mut story = Story::new();
    story.until_cancel(20, |s, _| s.spend((2_000, 360_000)));
    assert_eq!(story.until_cancel(16, |s, _| s.spend(COLD)), Some(2));
    assert_eq!(Story::new().until_cancel(16, |s, _| s.spend((120_000, 240_000))), Some(5));
}

#[test]
fn goal_rounds_run_into_the_unattended_budget() {
    // A round costs $0.00894 on flash and $0.052294 at the stand-in's rates.
    for (model, round, is_estimate) in [("deepseek-flash", 1_119, false), ("unlisted", 192, true)] {
        let mut story = Story::with(|s| s.stuck.rounds_max = 0);
        story.model = model;
        let stop = story.until_cancel(2_000, |s, _| {
            s.reply("", (14_800, 740_000), false).end("completed").wake(json!({"kind": "goal"}), "continue")
        });
        assert_eq!(stop, Some(round), "{model}");
        assert_eq!((story.held().unwrap(), story.warnings()), ("unattended".into(), vec!["unattended".into()]));
        assert_eq!(story.engine().hold().unwrap().finding.to_string().contains("estimated"), is_estimate);
        assert_eq!(story.engine().session().meter.total.cost.known == Money::ZERO, is_estimate);
    }
}

#[test]
fn an_unattended_budget_of_zero_is_off() {
    let mut story = Story::with(|s| s.cost.unattended_budget = Money::ZERO);
    assert_eq!(story.spend((0, 9_000_000_000)).spend(WARM).held(), None);
}

#[test]
fn a_turn_that_ends_by_itself_is_neither_stopped_nor_steered() {
    let mut story = Story::new();
    story.finish((600_000, 0));
    assert_eq!((story.held(), story.commands), (None, vec![]));
}

#[test]
fn only_a_human_or_a_goal_round_starts_a_fresh_ledger() {
    for (source, carried) in
        [(person(), 0), (json!({"kind": "goal"}), 0), (json!({"kind": "subagent-settled"}), 240_000)]
    {
        let mut story = Story::new();
        story.spawn("kid").on(ROOT).spend(SMALL).finish(SMALL).on("kid").spend(SMALL).finish(SMALL);
        story.on(ROOT).wake(source.clone(), "next");
        assert_eq!(story.engine().spending().turn_tokens, carried, "{source}");
    }
}

#[test]
fn a_step_is_priced_by_its_own_time() {
    let cost_after = |minutes: i64| {
        Story::new().wait(minutes * 60_000).spend((1_000_000, 0)).engine().session().meter.total.cost.known
    };
    assert_eq!([cost_after(479), cost_after(480)], [0.30006, 0.15003].map(Money::from));
}
