//! What is said of the time in which the link was down.

use dsh_watch::engine::Policies;
use dsh_watch::follow::run::{History, Run};

#[test]
fn a_gap_that_began_before_the_history_was_read_is_not_said_to_be_empty() {
    for (history, words) in [(History::Whole, "no step or call was made"), (History::Incomplete, "can't be told")] {
        let mut run = Run::new("root".into(), Policies::new(&Default::default(), ""), false);
        run.history = history;
        run.on_link_down(1_000);
        run.on_link_up(8_000);
        let said = run.close_gap(8_000).unwrap().action.to_string();
        assert!(said.contains(words), "{said}");
    }
}
