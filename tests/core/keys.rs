use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use dsh_watch::app::bursts::pause_that_ends;
use dsh_watch::app::{App, Intent, Mode};
use dsh_watch::domain::Millis;
use dsh_watch::domain::request::{Answer, Settlement};
use dsh_watch::guards::entry::Target;
use dsh_watch::protocol::order::Order;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::screen::{app, frame};
use crate::story::*;

/// Returns the orders that change a run.
pub fn type_in(app: &mut App, keys: &str, now: Millis) -> Vec<Order> {
    let intents: Vec<_> = keys.replace('\n', "\r").chars().flat_map(|c| app.press(key(c), now)).collect();
    orders(app, intents, now)
}

/// As a terminal in raw mode reports it.
fn key(c: char) -> KeyEvent {
    match c {
        '\r' => KeyCode::Enter.into(),
        '\n' => KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
        '\x03' => KeyEvent::new(KeyCode::Char('c'), KeyModifiers::CONTROL),
        '\t' => KeyCode::Tab.into(),
        '\x1b' => KeyCode::Esc.into(),
        '\x7f' => KeyCode::Backspace.into(),
        c => KeyCode::Char(c).into(),
    }
}

/// Each piece is one read of the terminal, `gap` after the last. Pauses are told as the keyboard's thread tells them.
fn deliver(app: &mut App, pieces: &[String], gap: Millis) -> Vec<Order> {
    let (mut intents, mut in_a_row, mut now) = (Vec::new(), 0, START + 999);
    for piece in pieces {
        let keys: Vec<_> = piece.chars().map(key).collect();
        intents.extend(app.keys_arrived(&keys, now));
        in_a_row += keys.len();
        now += gap;
        if gap >= pause_that_ends(in_a_row) {
            in_a_row = 0;
            intents.extend(app.keys_paused(now));
        }
    }
    intents.extend(app.keys_paused(now));
    assert!(!intents.contains(&Intent::Quit));
    orders(app, intents, now)
}

fn orders(app: &mut App, intents: Vec<Intent>, now: Millis) -> Vec<Order> {
    let intents = intents.into_iter().chain(app.due_decision(now + 200));
    let orders = intents.filter_map(|intent| if let Intent::Order(_, order) = intent { Some(order) } else { None });
    orders.filter(|order| !matches!(order, Order::Typing { .. })).collect()
}

fn with_card(ask: fn(&mut Story) -> &mut Story) -> App {
    let mut story = Story::new();
    ask(&mut story);
    let mut app = app(story);
    app.cards.note_shown(Some("request".into()), Target::default(), START);
    app
}

fn settle(with: Settlement) -> Order {
    Order::Settle { request: "request".into(), with }
}

#[test]
fn a_key_within_300_ms_of_a_card_never_decides_it() {
    let time_out = Order::TimeOut { request: "request".into() };
    for (key, order) in [("y", settle(Settlement::Allow)), ("t", time_out)] {
        let mut app = with_card(Story::approval);
        assert_eq!(type_in(&mut app, key, START + 299), []);
        assert_eq!(type_in(&mut app, key, START + 300), [order]);
    }
    let mut app = with_card(Story::approval);
    type_in(&mut app, "d", START + 299);
    assert!(matches!(app.mode, Mode::Browse));
}

#[test]
fn a_denial_takes_a_reason_or_none_and_can_be_called_off() {
    let reasons = |orders: Vec<Order>| {
        Vec::from_iter(orders.into_iter().map(|order| match order {
            Order::Deny { reason, .. } => reason,
            other => panic!("{other:?}"),
        }))
    };
    for (keys, after, at_once, after_the_pause) in [
        ("", 900, vec![], vec![""]),
        ("\n", 900, vec![""], vec![]),
        ("use make clean\n", 900, vec!["use make clean"], vec![]),
        ("u\x7f", 900, vec![], vec![]),
        ("no\x1b", 900, vec![], vec![]),
        ("o it", 350, vec![], vec![]),
    ] {
        let mut app = with_card(Story::approval);
        assert_eq!(type_in(&mut app, "d", START + 300), []);
        assert_eq!(reasons(type_in(&mut app, keys, START + after)), at_once, "{keys:?}");
        assert_eq!(reasons(type_in(&mut app, "", START + 4_300)), after_the_pause, "{keys:?}");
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
fn an_unmarked_paste_is_one_text_however_it_is_cut_up_and_whatever_is_open() {
    let texts = ["Hey! Keep it\rxy then\rstop", "just\tthis\r\nand q\r\n", "yes\ndo\x03 it\n", "stop!\r"];
    for (text, (size, gap), opened) in texts.into_iter().flat_map(|text| {
        [(usize::MAX, 0), (1, 5), (1, 20), (4, 60), (4, 0)]
            .into_iter()
            .flat_map(move |cut| ["", "s", "?", "x"].map(|keys| (text, cut, keys)))
    }) {
        let mut app = with_card(Story::approval);
        type_in(&mut app, opened, START);
        let pieces: Vec<String> = text.chars().collect::<Vec<_>>().chunks(size).map(String::from_iter).collect();
        assert_eq!(deliver(&mut app, &pieces, gap), [], "{pieces:?} after {opened:?}");
        let whole = text.replace("\r\n", "\n").replace('\r', "\n").replace('\x03', "");
        assert_eq!(app.outbox().unwrap().draft.text(), whole.trim(), "{pieces:?} after {opened:?}");
    }
}

#[test]
fn typing_still_acts_also_right_after_a_paste_and_over_a_slow_link() {
    for (pieces, gap, sent) in [
        (&["s", "h", "i", "\r"][..], 40, "hi"),
        (&["one\rtwo", "\r"], 4, "one\ntwo"),
        (&["s", "helo\x7flo", "\r"], 300, "hello"),
        (&["jjjkk", "s", "go", "\r"], 120, "go"),
    ] {
        let pieces: Vec<_> = pieces.iter().map(ToString::to_string).collect();
        let orders = deliver(&mut with_card(Story::approval), &pieces, gap);
        assert!(matches!(&orders[..], [Order::Say(said)] if said.text == sent), "{pieces:?}: {orders:?}");
    }
}

/// What the keys have opened, and where they have put the cursor.
fn view_of(app: &App) -> (Vec<String>, String) {
    (frame(app, (80, 24), START), app.outbox().map(|outbox| outbox.draft.text()).unwrap_or_default())
}

#[test]
fn keys_that_arrive_together_do_what_they_do_apart() {
    for (opened, together) in [
        ("", "\x1bf"),
        ("?", "\x1bf"),
        ("s", "\x1bT"),
        ("", "fj"),
        ("", "kk\r"),
        ("", "?j"),
        ("", "sh"),
        ("", "/rm"),
        ("/r", "m\r"),
        ("f", "j\r"),
        ("", "x\x1b"),
        ("s", "hi\x1b"),
    ] {
        let [mut apart, mut at_once] = [(); 2].map(|()| with_card(Story::approval));
        type_in(&mut apart, &format!("{opened}{together}"), START + 999);
        type_in(&mut at_once, opened, START + 999);
        assert_eq!(deliver(&mut at_once, &[together.to_owned()], 0), []);
        assert_eq!(view_of(&at_once), view_of(&apart), "{together:?} after {opened:?}");
    }
}

#[test]
fn esc_and_a_key_that_a_terminal_reports_as_alt_are_two_keys() {
    let [mut apart, mut at_once] = [(); 2].map(|()| with_card(Story::approval));
    type_in(&mut apart, "?\x1bf", START + 999);
    type_in(&mut at_once, "?", START + 999);
    at_once.keys_arrived(&[KeyEvent::new(KeyCode::Char('f'), KeyModifiers::ALT)], START + 999);
    at_once.keys_paused(START + 999);
    assert_eq!(view_of(&at_once), view_of(&apart));
}

#[test]
fn a_key_that_decides_asks_to_be_pressed_again_when_it_came_with_others() {
    for (together, order) in [("ky", settle(Settlement::Allow)), ("yq", settle(Settlement::Allow)), ("xy", Order::Stop)]
    {
        let mut app = with_card(Story::approval);
        assert_eq!(deliver(&mut app, &[together.to_owned()], 0), []);
        let (screen, draft) = view_of(&app);
        assert!(screen.concat().contains("Press it again") && draft.is_empty(), "{together}: {screen:#?}");
        assert_eq!(type_in(&mut app, "y", START + 2_000), [order]);
    }
}

#[test]
fn line_ends_and_tabs_that_tmux_turned_into_key_codes_are_restored() {
    for (code, meant) in [
        ("\x1b[106;5u", "\n"),
        ("\x1b[13u", "\n"),
        ("\x1b[13;1u", "\n"),
        ("\x1b[109;5u\x1b[106;5u", "\n"),
        ("\x1b[27;5;106~", "\n"),
        ("\x1b[27;1;13~", "\n"),
        ("\x1b[105;5u", "\t"),
        ("\x1b[106u", "^[[106u"),
        ("\x1b[31m", "^[[31m"),
    ] {
        let mut app = with_card(Story::approval);
        assert_eq!(app.paste(&format!("梨{code}plums"), START + 999), []);
        assert_eq!(app.outbox().unwrap().draft.text(), format!("梨{meant}plums"), "{code:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), cases: 600, ..ProptestConfig::default() })]
    #[test]
    fn no_unmarked_paste_gives_an_order(
        text in "[ydtrRx!iqsajkfm1, e\r\n\t]{2,6}",
        opened in select(vec!["", "s", "sgo", "x", "a", "a1", "v", "m", "/"]),
        is_question: bool,
    ) {
        let mut app = with_card(if is_question { Story::question } else { Story::approval });
        type_in(&mut app, opened, START + 999);
        prop_assert_eq!(deliver(&mut app, &[text], 0), []);
    }
}

#[test]
fn a_release_names_the_hold_that_was_on_screen_when_the_key_was_pressed() {
    let mut story = Story::new();
    story.spend(COLD).spend(COLD);
    let mut app = app(story);
    let [first, second] = [1, 2].map(|since| Target { hold: Some(since) });
    app.cards.note_shown(None, first, START);
    assert_eq!(type_in(&mut app, "r!", START + 1), [Order::Release(first, None), Order::Disarm(first)]);
    app.cards.note_shown(None, second, START + 1_000);
    assert_eq!(type_in(&mut app, "r", START + 1_299), [Order::Release(first, None)]);
    assert_eq!(type_in(&mut app, "r", START + 1_300), [Order::Release(second, None)]);
}

#[test]
fn quitting_waits_for_a_decision_and_stays_if_that_failed() {
    for has_failed in [false, true] {
        let mut app = with_card(Story::approval);
        app.is_demo = true;
        let pressed: Vec<_> = "yqq".chars().flat_map(|c| app.press(key(c), START + 999)).collect();
        assert_eq!((pressed, app.resume_quit()), (Vec::new(), Vec::new()));
        assert!(app.due_decision(START + 1_199).is_some());
        if has_failed {
            app.complain("Not sent");
        }
        assert_eq!(app.resume_quit() == [Intent::Quit], !has_failed);
    }
}
