//! Each request counts once: a fork's inherited ones never, and those that no log has too.

use super::*;

#[test]
fn a_fork_that_names_no_parent_is_not_billed_for_its_history() {
    let mut night = changed("fork", [say("Parent").usage(9_000, 0)]);
    night.start();
    night.endings(1);
    let mut fork_and_play = |steps: Vec<Step>, turn| {
        let fork = night.dsh.rpc("session/fork", json!({"request": {"sessionId": night.session}}));
        night.session = fork["sessionId"].as_str().unwrap().to_owned();
        night.dsh.model.script("main", steps);
        night.start();
        night.endings(turn);
        night.session.clone()
    };
    // The end of the inheritance lies within the tail of one, and before that of the other.
    let short = fork_and_play(vec![say("Short").usage(1_234, 0)], 2);
    let reads = (0..24).map(|file| call("glob", json!({"pattern": format!("{file}")})).usage(10, 0));
    let long = fork_and_play(reads.chain([say("Long").usage(10, 0)]).collect(), 3);
    assert!(night.dsh.list().iter().all(|row| row["parentSessionId"].is_null()));
    let counted = |night: &Night| [&short, &long].map(|fork| night.row(fork)["usage"]["uncached"].take());
    assert_eq!(counted(&night), [1_234, 250]);

    linger();
    night.dsh.restart();
    night.assert_totals(&night.attach(&[]), Tokens { uncached: 250, cached: 0, output: 25 * 50 });
    // A daemon that has no summary of them.
    night.operator = Operator::new().env("DSH_HOME", night.dsh.home());
    assert_eq!(counted(&night), [1_234, 250]);

    let night = night.with_plugin("");
    night.dsh.model.script("main", [say("More").usage(7, 0)]);
    night.start();
    night.endings(4);
    assert_eq!(counted(&night), [1_234, 257]);
}

#[test]
fn reviews_and_titles_count_everywhere_once_and_use_up_the_money_budget() {
    // A review costs $1, and misses the cache with twice the turn's budget.
    let settings = "costUnattendedBudget = 4.5\n[prices.models.deepseek-flash]\ncacheHit = 0\ncacheMiss = 1\noutput = 0\noffPeakPct = 100";
    let night = changed("review", healthy(9)).with_plugin(settings);
    let reviews = (0..9).map(|number| {
        // The third ends while the daemon hangs, so the next daemon must be told of it.
        say("Allowed").usage(1_000_000, 0).delay(std::time::Duration::from_millis(if number == 2 { 300 } else { 0 }))
    });
    night.dsh.model.script("review", reviews);
    let (daemon, screen) = (night.daemon_pid(), night.attach(&[]));
    night.start();
    until("the third review", || night.dsh.model.request_count("review") >= 3);
    rustix::process::kill_process(daemon, Signal::STOP).unwrap();
    night.wait_held(1);
    assert_eq!(night.journal("held")[0]["finding"]["kind"], "unattended");
    assert_eq!(night.dsh.model.request_count("review"), 5);

    night.signal_daemon(Signal::KILL);
    let billed = night.dsh.model.billed_total() + night.titles();
    assert!(night.titles().uncached > 0);
    night.assert_totals(&screen, billed);
    night.daemon_pid();
    until("the stored log", || reported(&night)["usage"]["uncached"] == billed.uncached);
    let (row, report) = (night.row(&night.session), reported(&night));
    assert_eq!((&row["usage"], &row["cost"]), (&report["usage"], &report["cost"]));
    for amount in [&row["cost"]["amount"], &night.status()["daily"]["amount"]] {
        assert!((amount.as_f64().unwrap() - billed.uncached as f64 / 1e6).abs() < 1e-9, "{amount}");
    }
    assert!(report["gates"].as_array().unwrap().iter().all(|entry| entry["action"] != "billed"));
}
