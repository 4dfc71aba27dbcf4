//! How a run ended, and the first screen of the morning.

use dsh_watch::app::App;
use dsh_watch::domain::result::ResultKind::{self, *};
use dsh_watch::domain::{Listing, MINUTE, SessionId};
use dsh_watch::engine::Engine;
use dsh_watch::guards::entry::Target;

use dsh_watch::protocol::order::Order;

use jiff::tz::TimeZone;
use serde_json::json;

use crate::keys::type_in;
use crate::screen::{board, frame, show};
use crate::story::*;

type Play = fn(&mut Story) -> &mut Story;

fn played(play: Play) -> Story {
    let mut story = Story::new();
    play(&mut story);
    story
}

fn job(story: &mut Story) -> &mut Story {
    story.emit("job/registered", json!({"jobId": "bash-1", "kind": "bash", "label": "npm run dev"}))
}

#[test]
fn each_way_of_ending_has_its_kind_and_reason() {
    let table: [(Play, ResultKind, &str); 21] = [
        (|s| s.finish(WARM), Done, "with an answer"),
        (|s| s.todos(5, 5).finish(WARM), Done, "with an answer"),
        (|s| s.todos(1, 5).finish(WARM).prompt("Never mind. What time is it?").finish(WARM), Done, "with an answer"),
        (|s| s.goal("complete", "").finish(WARM), Done, "goal is reached"),
        (|s| job(s).finish(WARM), Done, "1 background job still running: npm run dev"),
        (|s| s.emit("compaction/end", json!({"error": "Too large"})).finish(WARM), Done, "1 compaction failed"),
        (|s| s.spawn("kid").fail("SERVER").begin_turn().finish(WARM).on(ROOT).finish(WARM), Done, "with an answer"),
        (|s| s.todos(1, 5).finish(WARM), Unfinished, "1 of 5 todos done"),
        (|s| s.todos(1, 5).finish(WARM).wake(json!({"kind": "tool-jobs"}), "Over").finish(WARM), Unfinished, "1 of 5"),
        (|s| s.spend(WARM).reply(" ", WARM, false).end("completed"), Unfinished, "no answer"),
        (|s| s.reply("The first", WARM, false).end("max-tokens"), Unfinished, "token limit"),
        (|s| s.spawn("kid").fail("AUTH").on(ROOT).finish(WARM), Unfinished, "sub-agent kid died: error: AUTH"),
        (|s| s.goal("active", "").fail("AUTH").prompt("continue").finish(WARM), Unfinished, "no round follows"),
        (|s| s.goal("blocked", "model-reported").finish(WARM), Blocked, "The archive is read-only"),
        (|s| s.finish(WARM).goal("blocked", "round-limit"), Blocked, "all 3 rounds"),
        (|s| s.todos(1, 5).fail("QUOTA"), Failed, "QUOTA: It said no"),
        (|s| s.end("interrupted"), Crashed, "harness died"),
        (|s| s.spawn("kid").on(ROOT).finish(WARM).on("kid").end("interrupted"), Crashed, "harness died"),
        (|s| s.end("aborted"), Stopped, "aborted"),
        (|s| s.spend(COLD).spend(COLD).end("aborted"), Stopped, "Cost fuse: "),
        (|s| s.goal("paused", "").finish(WARM), Stopped, "goal is paused"),
    ];
    for (row, (play, kind, reason)) in table.into_iter().enumerate() {
        let story = played(play);
        let result = story.engine().result(true, story.now).unwrap();
        assert!(result.kind == kind && result.reason.contains(reason), "row {row}: {result:?}");
    }
}

#[test]
fn a_run_that_works_has_no_result_unless_no_harness_has_it() {
    let at_work: [Play; 3] =
        [|s| s.spend(WARM), |s| s.spawn("kid").on(ROOT).finish(WARM), |s| s.goal("active", "").finish(WARM)];
    for story in at_work.map(played) {
        assert_eq!(story.engine().result(true, story.now), None);
    }
    let unloaded = |play| played(play).engine().result(false, START).map(|result| (result.kind, result.notes));
    assert_eq!(unloaded(|s| s.spend(WARM)), Some((Crashed, vec![])));
    assert_eq!(unloaded(|s| job(s).finish(WARM)), Some((Done, vec![])));
}

/// Twelve runs, of which seven need a person.
fn morning() -> App {
    let runs: [(&str, Play); 12] = [
        ("Fix the login test", |s| s.finish(WARM)),
        ("Move the archive", |s| s.todos(1, 5).finish(WARM)),
        ("Translate the manual", |s| s.fail("QUOTA")),
        ("Upgrade the parser", |s| s.spend(WARM).end("interrupted")),
        ("Rename the modules", |s| s.spend(WARM)),
        ("Ship the release", |s| s.goal("blocked", "model-reported").finish(WARM)),
        ("Read the exports", |s| s.spend(COLD).spend(COLD).end("aborted")),
        ("Clean the build", Story::approval),
        ("Write the changelog", |s| s.reply("The first", WARM, false).end("max-tokens")),
        ("Try the new linter", |s| s.end("aborted")),
        ("Serve the preview", |s| job(s).finish(WARM)),
        ("迁移发票", |s| s.finish(WARM)),
    ];
    let mut board = board();
    for (at, (title, play)) in runs.into_iter().enumerate() {
        let id = SessionId::from(format!("session-{:08x}", 0x1357_9bdf_u32.wrapping_mul(at as u32 + 1)).as_str());
        let mut story = Story::named(id.as_str(), |_| {});
        play(&mut story);
        let running = story.engine().session().is_running();
        let listing = Listing {
            id: id.clone(),
            title: title.into(),
            running,
            loaded: true,
            prompted_at: START,
            ..Listing::default()
        };
        show(&mut board, listing, story, START + MINUTE);
    }
    let mut app = App::new(board, TimeZone::UTC);
    app.follow_selection(START);
    app
}

#[test]
fn the_first_screen_tells_which_of_twelve_runs_need_a_person_and_why() {
    let mut app = morning();
    for size in [(80, 24), (45, 20), (45, 14), (160, 30)] {
        let screen = frame(&app, size, START + MINUTE).join("\n");
        for reason in ["Cost fuse", "bash rm -rf", "harness died", "QUOTA", "The archive is", "1 of 5", "its reply"] {
            assert!(screen.contains(reason), "{reason} in\n{screen}");
        }
        insta::assert_snapshot!(format!("morning_{}x{}", size.0, size.1), screen);
    }
    type_in(&mut app, "/unfin\n", START);
    app.follow_selection(START);
    insta::assert_snapshot!("morning_filtered", frame(&app, (80, 24), START + MINUTE).join("\n"));
}

#[test]
fn the_away_card_counts_what_it_leaves_out_and_its_page_has_all() {
    let mut app = morning();
    app.away.since_last_key.time = START - 9 * MINUTE;
    insta::assert_snapshot!("morning_away", frame(&app, (80, 24), START + MINUTE).join("\n"));
    for mut app in [app, morning()] {
        type_in(&mut app, "A", START + MINUTE);
        let page = frame(&app, (200, 30), START + MINUTE).join("\n");
        assert_eq!((page.matches("│ ! ").count(), page.matches("│ · ").count()), (7, 5), "{page}");
    }
}

#[test]
fn a_run_that_the_operator_stopped_stands_behind_those_that_need_a_person() {
    let plays: [(&str, Play); 3] = [
        ("stopped", |s| s.act(Engine::stop).end("aborted")),
        ("failed", |s| s.fail("AUTH")),
        ("working", |s| s.spend(WARM)),
    ];
    let mut board = board();
    for (id, play) in plays {
        let mut story = Story::named(id, |_| {});
        let running = play(&mut story).engine().session().is_running();
        show(&mut board, Listing { id: id.into(), running, loaded: true, ..Listing::default() }, story, START + MINUTE);
    }
    let order = Vec::from_iter(
        dsh_watch::board::fleet::Fleet::of([&board]).ranked(START + MINUTE).into_iter().map(|row| row.id().as_str()),
    );
    assert_eq!(order, ["failed", "stopped", "working"]);
}

#[test]
fn keys_in_the_list_act_on_the_selected_run_once_it_has_been_seen() {
    let now = START + MINUTE;
    assert_eq!(type_in(&mut morning(), "r", START + 299), []);
    assert_eq!(type_in(&mut morning(), "jjr", now), [Order::Resume(1)]);
    assert_eq!(type_in(&mut morning(), "jxy", now), [Order::Stop]);
    assert!(matches!(&type_in(&mut morning(), "jjjsgo on\n", now)[..], [Order::Say(said)] if said.text == "go on"));

    let mut unseen = morning();
    type_in(&mut unseen, "j", now);
    let selected = unseen.focus().cloned();
    assert!(unseen.open.is_none() && selected.is_some());
    assert_eq!((type_in(&mut unseen, "y", now), unseen.open), (vec![], selected));
    let mut seen = morning();
    seen.cards.note_shown(Some("request".into()), Target::default(), START);
    assert!(matches!(type_in(&mut seen, "jy", now)[..], [Order::Settle { .. }]));
}
