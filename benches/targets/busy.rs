//! A console on a busy run: how soon a key shows, and how much it writes to its terminal.

use std::thread::sleep;
use std::time::{Duration, Instant};

use dsh_watch::sim::Step;

use crate::figures::*;
use crate::simulated::*;
use crate::support::*;

const KEYS: usize = 400;
const WATCHED_FOR: Duration = Duration::from_secs(20);

fn watch(harness: &Simulated, session: &str, (columns, rows): (u16, u16)) -> Screen {
    let args = ["--url", &harness.sim.url(), "--session", session, "--set", "costUnattendedBudget=0"];
    let screen = Operator::new().console_sized(&args, columns, rows);
    screen.wait_for("Nothing has happened");
    screen
}

pub fn measure_keys() {
    let (harness, (script, progress)) =
        (Simulated::start(), paced((10_000 / EVENTS_A_STEP) as u32, u64::MAX, ordinary));
    let session = harness.sim.add_session("Flood", script);
    let screen = watch(&harness, &session, (120, 40));
    harness.sim.prompt(&session, "go");
    screen.press("s");
    sleep(Duration::from_secs(1));

    let (began, steps_before, mut random) = (Instant::now(), progress.steps(), fastrand::Rng::with_seed(1));
    // A character that nothing else on the screen has.
    let millis = ('一'..).take(KEYS).map(|key| {
        // Faster keys would count as a paste.
        sleep(Duration::from_millis(random.u64(40..140)));
        let pressed = Instant::now();
        screen.send(key.to_string());
        millis_between(pressed, screen.time_of(&key.to_string()))
    });
    let millis: Vec<_> = millis.collect();
    let rate = ((progress.steps() - steps_before) * EVENTS_A_STEP) as f64 / began.elapsed().as_secs_f64();

    progress.finish();
    screen.escape();
    screen.wait_for(Progress::LAST_WORDS);
    let steps = progress.steps();
    screen.press("z");
    let is_whole =
        screen.wait_for_all(&["Turn 1 completed", "Steps, calls"]).contains(&format!("{steps}, {}", steps - 1));
    let p99 = percentile(&millis, 99);
    let lost = if is_whole { "none lost" } else { "some lost" };
    let measured = format!("p99 {p99:.1} ms, median {:.1} ms, at {rate:.0} events a second; {lost}", median(&millis));
    target("Key press to screen in a flood", measured, "p99 < 50 ms", p99 < 50.0 && is_whole && rate > 9_900.0);
}

pub fn measure_output() {
    let streaming: fn(u64) -> Step = |number| ordinary(number).drip(Duration::from_millis(25));
    for (what, per_second, step) in [("3 steps a second", 3, streaming), ("2,000 steps a second", 2_000, ordinary)] {
        let harness = Simulated::start();
        let session = harness.sim.add_session("Busy", paced(per_second, u64::MAX, step).0);
        let screens = [(80, 24), (200, 50)].map(|size| watch(&harness, &session, size));
        harness.sim.prompt(&session, "go");
        // Until the larger screen is full, and scrolls.
        sleep(Duration::from_secs(8));
        let before = screens.each_ref().map(Screen::bytes_written);
        sleep(WATCHED_FOR);
        let [small, large] =
            [0, 1].map(|at| (screens[at].bytes_written() - before[at]) as f64 / WATCHED_FOR.as_secs_f64() / 1e3);
        let measured = format!("{small:.1} kB/s at 80×24, {large:.1} kB/s at 200×50");
        target(format!("Output to the terminal, {what}"), measured, "< 5 kB/s", small.max(large) < 5.0);
    }
}
