//! Links that drop or fall silent, a harness that dies, and clocks that disagree.

use std::time::{Duration, Instant};

use dsh_watch::sim;
use serde_json::{Value, json};

use crate::night::*;
use crate::support::*;

pub fn after_kill_9_of_the_harness_the_console_comes_back_and_its_totals_match_the_log() {
    let mut night = Night::with(healthy(2_000));
    let screen = night.attach(&[]);
    for life in 1..=2 {
        let steps = night.dsh.model.request_count("main");
        night.start();
        until("some steps", || night.dsh.model.request_count("main") > steps + 8);
        night.dsh.kill();
        screen.wait_for("disconnected");
        night.dsh.restart();
        screen.wait_for_all(&["● live", "Disconnected and unguarded"]);
        assert_eq!(night.endings(life)[life - 1], "interrupted");
        screen.wait_for("the harness died");
        night.assert_totals(&screen, night.logged("assistant/message"));
    }
}

#[test]
fn a_silent_link_is_shown_and_a_row_says_what_the_gap_held() {
    let night = Night::with(healthy(3));
    let proxy = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&proxy.url_for(&night.dsh.url()), &[]);
    // The console can have its history before the daemon, which counts the gap. `status` waits for the daemon's.
    assert_eq!(night.operator.run(&["status", "--url", &proxy.url_for(&night.dsh.url())]).code, 0);
    proxy.silence(true);
    let silenced = Instant::now();
    night.start();
    let text = screen.wait_for_all(&["disconnected", "UNGUARDED"]);
    println!("shown after {:?}", silenced.elapsed());
    assert!(!text.contains("disconnected 0s"), "{text}");
    proxy.cut();
    proxy.silence(false);
    screen.wait_for("4 steps, 3 calls");
}

#[test]
fn a_link_cut_at_20_seeded_points_changes_nothing() {
    // Pairs of identical calls, and two resends in a row: each is a warning, and so a steer.
    let step =
        |at: u64| bash(format!("echo {}; sleep 0.1", at / 2)).usage(if at / 2 == 3 { 120_000 } else { 1_000 }, 30_000);
    let night = Night::with((0..16).map(step).chain([wait_for_go()]));
    let wild = ["--set", "preset=wild"];
    let steady_operator = Operator::new();
    let steady = Guard::start(&steady_operator, &[&["--url", &night.dsh.url()], &wild[..]].concat());
    steady.wait_for("watching", 1);
    let proxy = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&proxy.url_for(&night.dsh.url()), &wild);
    night.start();

    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..20 {
        // Some cuts fall at a moment, the others after a number of bytes: inside a frame, a snapshot or a reply.
        if random.bool() {
            proxy.cut_after(random.usize(1..60_000));
        }
        std::thread::sleep(Duration::from_millis(random.u64(20..250)));
        proxy.cut();
    }
    proxy.cut_after(usize::MAX);
    std::fs::write(night.dsh.cwd().join("go"), "").unwrap();
    screen.wait_for("completed");
    until("the run to rest", || night.dsh.list()[0]["running"] == false);
    night.assert_totals(&screen, night.dsh.model.billed_total());

    let findings = |lines: Vec<Value>| lines.into_iter().map(|line| line["finding"].clone()).collect::<Vec<_>>();
    let expected = findings(steady.lines("warned"));
    assert!(expected.len() > 8, "{expected:?}");
    assert_eq!(findings(night.journal("warned")), expected);
    let mut ids: Vec<_> = night
        .events("user/message")
        .iter()
        .filter_map(|message| Some(message["data"]["source"]["rpcId"].as_str()?.to_owned()))
        .collect();
    let delivered = ids.len();
    ids.sort();
    ids.dedup();
    assert!(ids.len() == delivered && delivered <= 2 * expected.len() + 1, "{delivered} of {}", expected.len());
}

#[test]
fn a_steer_whose_reply_is_cut_off_arrives_once() {
    let night = Night::with([wait_for_go()]);
    let proxy = Proxy::start(night.dsh.port());
    let screen = night.attach_at(&proxy.url_for(&night.dsh.url()), &[]);
    night.start();
    screen.wait_for("while [");
    let arrived = |text: &str| {
        night.events("agent/inbox/spliced").iter().filter(|splice| splice.to_string().contains(text)).count()
    };
    for number in 0..5 {
        let text = format!("steer-{number}-");
        screen.press("s");
        screen.paste(&text);
        screen.wait_for(&text);
        proxy.cut_after(1);
        screen.enter();
        // The operator tries again whenever the text is back in the draft.
        screen.wait("its arrival", || {
            std::thread::sleep(Duration::from_millis(500));
            let is_kept = screen.text().contains("edit draft");
            screen.press(if is_kept { "s\r" } else { "" });
            !is_kept && arrived(&text) > 0
        });
        assert_eq!(arrived(&text), 1);
    }
}

#[test]
fn a_console_that_slept_leaves_no_gap_in_the_guarding_and_its_countdown_is_right() {
    let night = Night::with([question()]);
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for("times out in 9:5");
    screen.signal(Signal::STOP);
    std::thread::sleep(Duration::from_secs(11));
    screen.signal(Signal::CONT);
    screen.wait_for_all(&["● live", "ARMED (wire)", "times out in 9:4"]);
    assert!(night.journal("gap").is_empty());
}

#[test]
fn countdowns_follow_the_harnesss_clock_and_doctor_tells_of_the_skew() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _inside = runtime.enter();
    for (clock_offset_ms, words) in [(3_600_000, "behind"), (-3_600_000, "ahead of")] {
        let harness = sim::Sim::start(sim::Options { clock_offset_ms }).unwrap();
        let ask = sim::Step::call(sim::Call::ask(json!([{"id": "q", "question": "Skewed?"}])));
        let session = harness.add_session("Skew", sim::steps([ask]));
        harness.prompt(&session, "go");
        let operator = Operator::new();
        operator.console(&["--url", &harness.url(), "--session", &session]).wait_for("times out in 9:5");
        let report = operator.run(&["doctor"]).stdout;
        assert!(report.contains("note  clock") && report.contains(words), "{report}");
    }
}
