use crossterm::event::KeyCode;
use dsh_watch::app::{App, Intent, Order};
use dsh_watch::domain::Millis;
use dsh_watch::domain::request::{Answer, Settlement};

use crate::screen::app;
use crate::story::*;

/// Returns the orders that change a run.
pub fn type_in(app: &mut App, keys: &str, now: Millis) -> Vec<Order> {
    let code = |c| match c {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        c => KeyCode::Char(c),
    };
    let intents: Vec<_> = keys.chars().flat_map(|c| app.press(code(c).into(), now)).collect();
    let intents = intents.into_iter().chain(app.due_decision(now + 200));
    let orders = intents.filter_map(|intent| if let Intent::Order(_, order) = intent { Some(order) } else { None });
    orders.filter(|order| !matches!(order, Order::Typing { .. })).collect()
}

fn with_card(ask: fn(&mut Story) -> &mut Story) -> App {
    let mut story = Story::new();
    ask(&mut story);
    let mut app = app(story);
    app.note_card_shown(Some("request".into()), START);
    app
}

fn settle(with: Settlement) -> Order {
    Order::Settle { request: "request".into(), with }
}

#[test]
fn a_key_within_300_ms_of_a_card_never_decides_it() {
    let time_out = Order::TimeOut { request: "request".into() };
    for (key, order) in [("y", settle(Settlement::Allow)), ("d", settle(Settlement::Refuse)), ("t", time_out)] {
        let mut app = with_card(Story::approval);
        assert_eq!(type_in(&mut app, key, START + 299), []);
        assert_eq!(type_in(&mut app, key, START + 300), [order]);
    }
}

#[test]
fn a_digit_picks_and_enter_sends() {
    let answer = Answer { id: "q".into(), selected: vec!["Half up (Recommended)".into()], custom: None };
    assert_eq!(
        type_in(&mut with_card(Story::question), "a1\n", START + 300),
        [settle(Settlement::Answers(vec![answer]))]
    );
}

#[test]
fn keys_in_flight_do_not_answer_a_question_either() {
    assert_eq!(type_in(&mut with_card(Story::question), "a1\n", START + 299), []);
}

#[test]
fn a_card_takes_no_keys_from_a_steer_and_esc_keeps_the_draft() {
    let orders = type_in(&mut with_card(Story::approval), "syes, \x1bstry that\n", START + 999);
    assert!(matches!(&orders[..], [Order::Say(said)] if said.text == "yes, try that"), "{orders:?}");
}

#[test]
fn pasted_text_is_never_keys() {
    let mut app = with_card(Story::approval);
    assert_eq!(app.paste("y\rxy!q", START + 999), []);
    assert_eq!(app.outbox().unwrap().draft.text(), "y\nxy!q");
}

#[test]
fn a_stop_needs_its_confirmation() {
    let mut app = with_card(Story::approval);
    assert_eq!(type_in(&mut app, "xn", START + 999), []);
    assert_eq!(type_in(&mut app, "xy", START + 999), [Order::Stop]);
}

#[test]
fn a_word_that_begins_with_a_deciding_key_decides_nothing() {
    for (card, words) in
        [(Story::approval as fn(&mut Story) -> &mut Story, "yes"), (Story::approval, "don't"), (Story::question, "the")]
    {
        assert_eq!(type_in(&mut with_card(card), words, START + 999), [], "{words}");
    }
}

#[test]
fn an_approval_that_is_cut_is_shown_whole_before_it_is_allowed() {
    let mut app = with_card(Story::approval);
    app.card_is_cut = true;
    assert_eq!(type_in(&mut app, "y", START + 999), []);
    app.card_is_cut = false;
    assert!(matches!(&type_in(&mut app, "y", START + 999)[..], [Order::Settle { .. }]));
}
