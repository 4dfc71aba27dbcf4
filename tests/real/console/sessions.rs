//! All sessions on one screen, and the summary for one who returns.

use crate::night::*;

#[test]
fn every_running_session_is_guarded_and_listed_worst_first() {
    let night = Night::with([subagent("kid"), wait_for_go()]);
    night.dsh.model.script("kid", [wait_for_go()]);
    night.dsh.model.script("asker", [question()]);
    night.dsh.model.script("looper", vec![tally(); 20]);
    let screen = night.operator.console(&["--url", &night.dsh.url()]);
    screen.wait_for("All 1 loaded guarded (wire)");
    let [asker, looper] = ["asker", "looper"].map(|script| {
        let session = night.dsh.create();
        night.dsh.prompt(&session, &format!("[[{script}]] go"));
        session["session-".len()..][..8].to_owned()
    });
    night.start();

    let text = screen.wait_for_all(&["└ kid", "held  ", "waiting 9:", "All 3 loaded guarded", "Loop breaker: 4"]);
    let line_of =
        |words: &str| text.lines().position(|line| line.contains(words)).unwrap_or_else(|| panic!("{words}\n{text}"));
    assert!(line_of(&looper) < line_of("waiting 9:") && line_of(&asker) < line_of("└ kid"), "{text}");
    assert!(night.ran() <= 4, "{text}");

    screen.press(&format!("/{asker}\r"));
    screen.wait_gone(&looper);
    screen.enter();
    screen.wait_for("┌ Question");
    screen.press("w");
    screen.wait_for("Loop breaker: run stopped");
    screen.wait_for("×3");
    screen.press("w");
    screen.wait_for("┌ Question");
}

#[test]
fn on_return_it_says_what_happened_since_the_last_key() {
    let night = Night::with([question()].into_iter().chain(runaway()));
    night.operator.write_config("[ui]\nawayAfterMs = 1000\n[guards]\ntimeoutMs = 1000\n");
    let screen = night.attach(&[]);
    night.start();
    screen.wait_for_text("the whole summary", |text| {
        let card = text.lines().skip_while(|line| !line.contains("While you were away")).take(4).collect::<String>();
        let card = card.replace('│', " ").split_whitespace().collect::<Vec<_>>().join(" ");
        ["1 turn ended", "held: Cost fuse", "1 request timed out", " spent"].iter().all(|words| card.contains(words))
    });
    screen.press("j");
    screen.wait_gone("While you were away");
}

#[test]
fn a_run_that_was_left_held_is_listed_so_after_a_restart_of_the_harness() {
    let mut night = Night::with(vec![tally(); 20]);
    let guard = night.guard(&[]);
    night.start();
    assert_eq!(night.endings(1), ["aborted"]);
    linger();
    drop(guard);
    night.dsh.restart();
    night.operator.console(&["--url", &night.dsh.url()]).wait_for(">held");
}
