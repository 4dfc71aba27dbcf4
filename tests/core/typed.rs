//! What a message from a phone is taken to mean.

use dsh_watch::board::Board;
use dsh_watch::board::fleet::Fleet;
use dsh_watch::board::typed::{Meaning, meaning_of};
use dsh_watch::domain::request::Settlement;
use dsh_watch::domain::{Listing, MINUTE, Millis};
use dsh_watch::protocol::order::Order;

use crate::screen::{board, show};
use crate::story::*;

/// `3f2a…` and `3f2b…` ask, as far as `askers` goes, and `77b0…` works.
fn runs(askers: usize) -> Board {
    let mut board = board();
    for (at, id) in ["session-3f2a9c10", "session-3f2b0000", "session-77b0e4d2"].into_iter().enumerate() {
        let mut story = Story::named(id, |_| {});
        if at < askers {
            story.question();
        }
        show(&mut board, Listing { id: id.into(), running: true, ..Listing::default() }, story, START + MINUTE);
    }
    board
}

fn meaning(board: &Board, text: &str, posted: Millis) -> String {
    match meaning_of(text, "message", posted, &Fleet(vec![board]), true) {
        Ok(Meaning::Status) => "status".into(),
        Ok(Meaning::Order { run, order, .. }) => match *order {
            Order::Settle { with: Settlement::Answers(answers), .. } => {
                format!("answers {} {:?} {:?}", run.id().short(), answers[0].selected, answers[0].custom)
            }
            _ => format!("steers {}", run.id().short()),
        },
        Err(refusal) => format!("{refusal:?}"),
    }
}

#[test]
fn a_message_reaches_only_the_run_that_it_can_mean() {
    for (askers, text, expected) in [
        (1, "Status.", "status"),
        (1, "1", r#"answers 3f2a9c10 ["Half up (Recommended)"] None"#),
        (1, "use SQLite", r#"answers 3f2a9c10 [] Some("use SQLite")"#),
        (2, "3F2B: use SQLite", r#"answers 3f2b0000 [] Some("use SQLite")"#),
        (1, "77b0 hurry", "steers 77b0e4d2"),
        (2, "use SQLite", "SeveralQuestions"),
        (0, "use SQLite", "NoQuestion"),
        (1, "3f2c use SQLite", "NoSuchRun"),
        (1, "3f2a", "NoWords"),
    ] {
        let meant = meaning(&runs(askers), text, START + MINUTE);
        assert!(meant.starts_with(expected), "{text}: {meant}");
    }
}

#[test]
fn a_message_does_not_answer_a_question_that_was_put_after_it() {
    assert_eq!(meaning(&runs(1), "yes", START - MINUTE), "NoQuestion");
}
