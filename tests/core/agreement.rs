//! A plan or a command is allowed only once its end has been on screen.

use dsh_watch::app::App;
use dsh_watch::decode;
use dsh_watch::domain::Millis;
use dsh_watch::domain::request::Ask;
use dsh_watch::domain::text::TEXT_LIMIT;
use dsh_watch::panes::{self, theme::Theme};
use dsh_watch::protocol::order::Order;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::{Value, json};

use crate::keys::type_in;
use crate::screen::{app, frame};
use crate::story::*;

/// Each text ends in this one character, which no wrapping can split.
const END: &str = "Ω";

/// An operator who looks at a frame before each key.
struct Reader {
    app: App,
    size: (u16, u16),
    now: Millis,
    has_seen_end: bool,
}

impl Reader {
    fn new(story: Story, size: (u16, u16)) -> Self {
        Self { app: app(story), size, now: START, has_seen_end: false }
    }

    fn look(&mut self) {
        self.app.follow_selection(self.now);
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        let drawn = panes::draw(&mut buffer, &self.app, &Theme::default(), self.now);
        drawn.settle(&mut self.app);
        self.app.cards.note_shown(drawn.card, drawn.hold, self.now);
        self.has_seen_end |= buffer.content.iter().any(|cell| cell.symbol() == END);
    }

    fn screen(&self) -> String {
        frame(&self.app, self.size, self.now).join("\n")
    }

    /// Returns whether one of the keys settled the request.
    fn settles_with(&mut self, keys: &str) -> bool {
        keys.chars().any(|key| {
            self.look();
            self.now += 500;
            let orders = type_in(&mut self.app, &key.to_string(), self.now);
            orders.iter().any(|order| matches!(order, Order::Settle { .. } | Order::Deny { .. }))
        })
    }
}

fn plan(text: &str) -> Story {
    let options = json!([{"label": "Approve"}, {"label": "Keep planning"}]);
    let intent = json!({"kind": "plan-review", "approve": "Approve"});
    let review = json!([{"id": "plan", "question": "Go on?", "detail": text, "options": options, "intent": intent}]);
    let mut story = Story::new();
    story.open("request", None, decode::questions(&review), true);
    story
}

fn steps(count: usize) -> String {
    (1..count).map(|step| format!("{step}. Rename a helper\n")).collect::<String>() + &format!("{count}. Drop {END}")
}

fn ask_to_run(tool: &str) -> Ask {
    Ask::Approval { tool: tool.into(), reason: "It needs more rights".into() }
}

fn approval((tool, arguments): (&str, Value)) -> Story {
    let mut story = Story::new();
    let id = story.reply("", WARM, true).call((tool, arguments));
    story.open("request", Some(id), ask_to_run(tool), true);
    story
}

fn command(gap: &str) -> Story {
    approval(bash(format!("git status{gap}; rm {END}")))
}

fn written(lines: usize) -> Story {
    approval(("write", json!({"file_path": "a.txt", "content": "line\n".repeat(lines) + END})))
}

#[test]
fn what_fits_its_card_is_allowed_by_one_key() {
    for story in [plan(&steps(3)), command("\n"), written(2)] {
        let mut reader = Reader::new(story, (80, 24));
        assert!(reader.settles_with("y") && reader.has_seen_end);
    }
}

#[test]
fn what_is_longer_is_allowed_only_after_its_end_from_the_run_and_from_the_list() {
    let stories: [fn() -> Story; 4] =
        [|| plan(&steps(60)), || command(&"\n".repeat(80)), || command(&"\u{3000}".repeat(3_000)), || written(90)];
    for (story, size) in stories.into_iter().flat_map(|story| [(80, 24), (40, 8), (120, 40)].map(|size| (story, size)))
    {
        for (is_listed, to_end) in [(false, "G".to_owned()), (true, " ".repeat(200))] {
            let mut reader = Reader::new(story(), size);
            reader.app.open.take_if(|_| is_listed);
            assert!(!reader.settles_with("yyyy") && !reader.has_seen_end, "{}", reader.screen());
            assert!(reader.settles_with(&format!("{to_end}y")) && reader.has_seen_end, "{}", reader.screen());
        }
    }
}

#[test]
fn the_answer_form_approves_no_unread_plan_but_sends_one_back() {
    for (count, keys, settles) in [(3, "a1\n", true), (60, "a1\n", false), (60, "vG\x1ba1\n", true), (60, "a2\n", true)]
    {
        assert_eq!(Reader::new(plan(&steps(count)), (80, 24)).settles_with(keys), settles, "{count} steps, {keys:?}");
    }
    assert!(Reader::new(plan(&steps(60)), (80, 24)).settles_with("d\n"));
}

#[test]
fn a_refused_key_keeps_the_readers_place_and_says_what_to_do() {
    let mut reader = Reader::new(plan(&steps(60)), (80, 24));
    assert!(!reader.settles_with("y y"));
    insta::assert_snapshot!(reader.screen());
}

#[test]
fn a_key_that_was_read_before_the_end_appeared_allows_nothing() {
    let mut reader = Reader::new(plan(&steps(60)), (80, 24));
    reader.settles_with("vG");
    reader.look();
    assert_eq!(type_in(&mut reader.app, "y", reader.now - 1), []);
}

#[test]
fn a_plan_shows_the_words_that_markdown_would_hide() {
    let mut reader = Reader::new(plan(&format!("# Tidy up\n\n[//]: # (then drop {END})")), (80, 24));
    assert!(reader.settles_with("y") && reader.has_seen_end);
}

#[test]
fn a_text_whose_end_the_console_lacks_can_only_be_denied() {
    let mut unloaded = Story::new();
    unloaded.open("request", Some("not in the log".into()), ask_to_run("bash"), true);
    let filler = "x ".repeat(TEXT_LIMIT / 2);
    for (story, cause) in
        [(unloaded, "not loaded"), (command(&filler), "too long"), (plan(&(filler + END)), "too long")]
    {
        let mut reader = Reader::new(story, (80, 24));
        assert!(!reader.settles_with("vGy"));
        assert!(reader.screen().contains(cause));
        assert!(reader.settles_with("d\n"));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), cases: 200, ..ProptestConfig::default() })]
    #[test]
    fn no_keys_at_any_size_allow_what_has_not_been_seen(
        size in (8_u16..130, 3_u16..30),
        filler in select(vec!["\n", "\n\n", "\r\n", " ", "          ", "\t", "\u{a0}\u{a0}", "❤️❤️❤️", "发票 ", "a\n"]),
        count in 0_usize..120,
        is_plan: bool,
        is_listed: bool,
        keys in "([yvjkG ?\x1b]|a1\n){0,8}y",
    ) {
        let gap = filler.repeat(count);
        let mut reader = Reader::new(if is_plan { plan(&format!("Tidy{gap}{END}")) } else { command(&gap) }, size);
        reader.app.open.take_if(|_| is_listed);
        prop_assert!(!reader.settles_with(&keys) || reader.has_seen_end, "{}", reader.screen());
    }
}
