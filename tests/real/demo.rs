//! The demo, played to its end by the keys that the screen names.

use crate::night::read_card;
use crate::support::*;

#[test]
fn the_demo_plays_the_plugins_night_with_a_queue_a_check_and_a_diff_and_leaves_nothing_behind() {
    let operator = Operator::new();
    let screen = operator.console_sized(&["demo"], 80, 24);
    screen.wait_for_all(&["simulated harness", "guarded (plugin)", "1 of 5 todos done", "queued", "npm test passed"]);
    screen.wait_for(">held");
    screen.enter();
    for (card, keys) in
        [("Loop breaker: run paused", "r"), ("┌ Question", "a1\r"), ("┌ Approval", "y"), ("Cost fuse: run paused", "r")]
    {
        read_card(&screen, card);
        screen.press(keys);
    }
    screen.wait_for("Its check passed: cargo test");
    screen.press("V");
    screen.wait_for_all(&["done ✓", "1/2"]);
    screen.press("j");
    screen.wait_for("-    net.percent(flat_rate(region))");
    screen.press("U");
    let plan = screen.wait_for("put back   src/tax.rs");
    let folder = plan.split_whitespace().find(|word| word.contains("dsh-watch-demo-")).unwrap();
    let folder = std::path::PathBuf::from(folder.split_once("/projects").unwrap().0);
    assert!(folder.exists());
    screen.press("\x1b");
    screen.wait_for("Whole run");
    screen.press("q");
    assert_eq!((screen.wait_exit(), screen.in_alternate_screen()), (0, false));
    assert!(!operator.state_dir().exists() && !folder.exists());
}
