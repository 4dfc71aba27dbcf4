use dsh_watch::app::{App, Mode};
use dsh_watch::board::{Board, Input};
use dsh_watch::config::Config;
use dsh_watch::domain::catalog::PluginRow;
use dsh_watch::domain::{Listing, MINUTE, Millis};
use dsh_watch::panes::{self, theme::Theme};
use dsh_watch::protocol::protection::{By, Protection, State};
use dsh_watch::protocol::view::{HarnessView, Plugin, RunView};
use dsh_watch::protocol::{Role, Watch};
use dsh_watch::supervisor::state::{condition_of, state_of};
use dsh_watch::words::Language;
use jiff::tz::TimeZone;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::keys::type_in;
use crate::story::*;

const NOW: Millis = START + 2 * MINUTE;

/// Shows the run as its daemon would at `now`, for a console that guards it over the wire and mirrors it.
pub fn show(board: &mut Board, listing: Listing, story: Story, now: Millis) {
    let (root, state) = (listing.id.clone(), state_of(&story.watched, &listing, now));
    let condition = condition_of(story.engine(), listing.running, now);
    board.view.day.cost += state.total.cost;
    board.rows.insert(RunView { condition, state: Some(state.into()), ..unread(listing) });
    board.runs.insert(root, story.watched);
}

fn unread(listing: Listing) -> RunView {
    let protection = Protection { state: State::Armed, by: Some(By::Console) };
    RunView { listing, protection, ..RunView::default() }
}

pub fn board() -> Board {
    let mut board = Board::new(None, "http://127.0.0.1:3080".into(), Watch { role: Role::Console, ..Watch::default() });
    board.handle(Input::Connected { is_far: false }, START);
    let (is_linked, is_guarded, is_read, is_day_read) = (true, true, true, true);
    board.view =
        HarnessView { plugin: Plugin::Absent, is_linked, is_guarded, is_read, is_day_read, ..HarnessView::default() };
    board
}

fn listing(id: &str, title: String) -> Listing {
    let (cwd, running) = ("/srv/billing".into(), id == ROOT);
    Listing { id: id.into(), title, cwd, running, prompted_at: START, ..Listing::default() }
}

pub fn app(story: Story) -> App {
    let (mut board, other) = (board(), listing("session-9a1b2c3d", "迁移发票🎉".repeat(20)));
    board.rows.insert(unread(other));
    show(&mut board, listing(ROOT, "Refactor billing".into()), story, NOW);
    let mut app = App::new(board, TimeZone::UTC);
    app.open = Some(ROOT.into());
    app
}

/// The lines as a terminal shows them: a wide character covers the cell after it.
pub fn frame(app: &App, (width, height): (u16, u16), now: Millis) -> Vec<String> {
    static THEME: std::sync::LazyLock<Theme> = std::sync::LazyLock::new(Theme::built_in);
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    panes::draw(&mut buffer, app, &THEME, now);
    let line = |y| {
        let (mut line, mut x) = (String::new(), 0);
        while x < width {
            let symbol = buffer[(x, y)].symbol();
            line.push_str(symbol);
            x += symbol.width().max(1) as u16;
        }
        assert_eq!(x, width, "a wide character hangs over the edge: {line}");
        assert!(!line.contains(char::is_control), "{line:?}");
        line.trim_end().to_owned()
    };
    (0..height).map(line).collect()
}

fn busy() -> Story {
    let mut story = Story::new();
    story.wait(3_000).run(("read", json!({"file_path": "src/tax.rs"})), "a\nb\nc");
    story.wait(2_000).run(bash(format!("echo {}", "发票🎉".repeat(30))), "\x1b[2Jcleared");
    for _ in 0..3 {
        story.wait(4_000).run(bash("cargo test tax"), "1 failed\n[exit code: 101]");
    }
    story.steer("Look at rates.csv").reply(&format!("Revised plan: {}", "先检查税率表🧾".repeat(9)), WARM, true);
    story
}

/// The busy stream with one more event, after these keys.
fn scene(then: fn(&mut Story) -> &mut Story, keys: &str) -> App {
    let mut story = busy();
    then(&mut story);
    let mut app = app(story);
    type_in(&mut app, keys, NOW);
    app
}

fn edit(story: &mut Story) -> &mut Story {
    let arguments = json!({"file_path": "src/税.rs", "old_string": "let rate = 0.2;", "new_string": "// 税率🧾\nlet rate = table();"});
    story.run(("edit", arguments), "done").reply("## Done\n- **one** `thing`\n- 第二件🎉", WARM, true)
}

fn managed(story: &mut Story) -> &mut Story {
    story.emit("todo/write", json!({"todos": [{"content": "迁移发票🎉", "status": "in_progress"}]}));
    story.emit("goal/change", json!({"goal": {"id": "g", "revision": 1, "objective": "Ship it", "phase": "active"}}));
    story.send("next-turn", person(), "然后跑测试🧪").spawn("检查员")
}

fn scenes() -> Vec<(&'static str, App)> {
    let with = |mut app: App, change: fn(&mut App)| {
        change(&mut app);
        app
    };
    let hold: fn(&mut Story) -> &mut Story = |story| story.spend(COLD).spend(COLD).end("aborted");
    let row = |module: &str, phase: Option<&str>| PluginRow {
        module: module.into(),
        enabled: true,
        phase: phase.map(Into::into),
    };
    let mut plugins = scene(edit, "P");
    let Mode::Menu(menu) = &mut plugins.mode else { panic!("no menu") };
    menu.plugins =
        Some(Ok(vec![row("时钟🕒", Some("active")), row("dsh-discipline-guard", Some("active")), row("broken", None)]));
    let mut away = app(busy());
    away.note_key(false, START - 9 * MINUTE);
    let mut later = busy();
    hold(&mut later);
    let day = away.board().view.day;
    show(&mut away.boards[0], listing(ROOT, "Refactor billing".into()), later, NOW);
    away.boards[0].view.day = day;
    vec![
        ("question", scene(Story::question, "")),
        ("hold", scene(hold, "")),
        ("approval", scene(Story::approval, "")),
        ("answer", scene(Story::question, "a2")),
        ("help", scene(Story::question, "?")),
        (
            "list",
            with(scene(|story| managed(story).on(ROOT).question(), ""), |app| {
                app.open = None;
                app.follow_selection(NOW);
            }),
        ),
        ("cards", scene(edit, "")),
        ("inspector", scene(edit, "[[[\n")),
        ("search", scene(edit, "/发票")),
        ("filter", scene(edit, "f")),
        ("timeline", scene(hold, "T")),
        ("away", away),
        ("settings", with(scene(edit, ","), |app| app.boards[0].rules = Config::default().rules().into())),
        ("manage", scene(managed, "m")),
        ("models", scene(edit, "M")),
        ("plugins", plugins),
        ("ascii", with(scene(hold, ""), |app| app.preferences.ui.ascii = true)),
        ("chinese", with(scene(Story::question, ""), |app| app.preferences.language = Language::Chinese)),
    ]
}

#[test]
fn scenes_look_as_recorded() {
    for (name, app) in scenes() {
        for size in [(40, 12), (80, 24), (200, 50)] {
            insta::assert_snapshot!(format!("{name}_{}x{}", size.0, size.1), frame(&app, size, NOW).join("\n"));
        }
    }
}

#[test]
fn every_mode_fits_every_small_size_and_keeps_the_protection_and_the_way_out_in_view() {
    let modes = ["s发票🎉", "x", "q", "v"].map(|keys| scene(Story::question, keys));
    for app in scenes().iter().map(|(_, app)| app).chain(&modes) {
        for size in (1..=50).chain([59, 60, 120]).flat_map(|width| (1..=16).map(move |height| (width, height))) {
            // Drawing a frame checks that nothing hangs over its edge.
            let screen = frame(app, size, NOW);
            if size.0 >= 40 && size.1 >= 8 {
                let is_told =
                    ["ARMED", "布防"].iter().any(|word| screen[0].contains(word)) || screen[1].contains("guarded");
                let way_out = &app.hints(NOW).pop().unwrap().0;
                assert!(is_told && screen.last().unwrap().contains(way_out), "{size:?}\n{}", screen.join("\n"));
            }
        }
    }
}

#[test]
fn the_daemons_totals_stand_in_while_the_history_is_read() {
    let (mut board, mut story) = (board(), Story::new());
    story.spend((1_000, 2_000)).spend((1_000, 2_000));
    let (now, whole) = (story.now, story.engine().session().meter.total);
    show(&mut board, listing(ROOT, "Long".into()), story, now);
    let mut tail = Story::new();
    tail.spend((1_000, 2_000)).watched.history = dsh_watch::follow::run::History::Incomplete;
    let totals = board.totals(&tail.watched);
    assert_eq!((totals.spend, totals.steps), (whole, 2));
}
