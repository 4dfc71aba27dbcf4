//! The list, a run and its changes, on one night.

use dsh_watch::app::App;
use dsh_watch::domain::changes::{ChangedFile, Changes, FileChange, FileDiff, Lines, Source};
use dsh_watch::domain::{Listing, MINUTE, Millis};
use dsh_watch::protocol::view::RunView;
use dsh_watch::words::{Language, speaking};
use jiff::tz::TimeZone;
use serde_json::json;

use crate::keys::type_in;
use crate::screen::{board, frame, show};
use crate::story::*;

type Play = fn(&mut Story) -> &mut Story;

const NOW: Millis = START + 2 * MINUTE;
const DIFF: &str = "@@ -12,6 +12,3 @@\n import sys\n-if sys.version_info < (3, 10):\n\
    -    from typing_extensions import ParamSpec\n+from typing import ParamSpec\n \n-MINIMUM = \"3.9\"\n+MINIMUM = \"3.10\"\n";

fn changes() -> Changes {
    let file = |path: &str, change, added, removed| ChangedFile {
        path: path.into(),
        change,
        committed: Some(true),
        lines: Some(Lines { added, removed }),
        withheld: None,
        is_rewound: false,
    };
    let files = vec![
        file("tests/test_old.py", FileChange::Deleted, 0, 88),
        file("src/compat.py", FileChange::Modified, 2, 3),
        file("文档/说明.md", FileChange::Added, 29, 0),
    ];
    Changes { source: Source::Checkpoints, files, complete: true, turns: vec![1], ..Changes::default() }
}

fn translating(story: &mut Story) -> &mut Story {
    story.emit("sandbox/mode", json!({"mode": "danger-full-access"})).todos(2, 4);
    for page in ["gates", "phone", "console"] {
        story.wait(2_000).run(("read", json!({"file_path": format!("docs/{page}.md")})), "<path>");
    }
    story.wait(60_000).reply("The **first pages** are done. Building to check the links.", WARM, true);
    story.call(bash("npm run build"));
    story
}

fn night(language: Language) -> App {
    let runs: [(&str, &str, &str, Play); 4] = [
        ("session-3f2a9c10", "Move billing to SQLite", "billing", |story| story.todos(2, 5).question()),
        ("session-77b0e4d2", "Translate the manual", "docs", translating),
        ("session-a41c0f58", "Drop Python 3.9", "sdk", |story| {
            story.reply("## Done\nIt needs `3.10` now.", WARM, false).end("completed")
        }),
        ("session-c09d2b61", "Tidy the logging", "api", |story| story.fail("QUOTA")),
    ];
    let mut board = board();
    for (id, title, project, play) in runs {
        let mut story = Story::named(id, |_| {});
        play(&mut story);
        let (running, cwd) = (story.engine().session().is_running(), format!("/srv/{project}"));
        let listing = Listing {
            id: id.into(),
            title: title.into(),
            cwd,
            running,
            loaded: true,
            prompted_at: START,
            ..Listing::default()
        };
        speaking(language, || show(&mut board, listing, story, NOW));
        let (row, is_reviewed) = (board.rows.get(&id.into()).unwrap().clone(), project == "api");
        board.rows.insert(RunView {
            changes: matches!(project, "docs" | "sdk").then(|| changes().brief()),
            is_reviewed,
            ..row
        });
    }
    let mut app = App::new(board, TimeZone::UTC);
    app.preferences.language = language;
    app.follow_selection(NOW);
    app
}

/// Presses the keys, and reads what the screen then lacks.
fn after(mut app: App, keys: &str) -> App {
    for key in keys.chars() {
        type_in(&mut app, &key.to_string(), NOW);
        app.follow_selection(NOW);
        app.changes_to_read().into_iter().for_each(|wanted| app.workspace.take_changes(wanted, Ok(changes())));
        let diff = || Ok(FileDiff::Hunks(DIFF.into()).into());
        app.diff_to_read().into_iter().for_each(|wanted| app.workspace.take_diff(wanted, diff()));
    }
    app
}

#[test]
fn they_look_as_recorded_in_both_languages() {
    for (tag, language) in [("en", Language::English), ("zh", Language::Chinese)] {
        for (name, keys) in [("list", ""), ("run", "j\n"), ("changes", "jjVj")] {
            let app = after(night(language), keys);
            for size in [(80, 24), (160, 45)] {
                insta::assert_snapshot!(
                    format!("{name}_{tag}_{}x{}", size.0, size.1),
                    frame(&app, size, NOW).join("\n")
                );
            }
        }
    }
}

#[test]
fn z_brings_back_the_reviewed_runs_and_the_folded_rows() {
    for (keys, hidden) in [("", "Tidy the logging"), ("j\n", "docs/phone.md")] {
        let shows =
            |keys: &str| frame(&after(night(Language::English), keys), (160, 45), NOW).concat().contains(hidden);
        assert!(!shows(keys) && shows(&format!("{keys}z")), "{hidden}");
    }
}

#[test]
fn the_changes_and_the_form_fit_every_small_size() {
    for app in ["jjVj", "o"].map(|keys| after(night(Language::Chinese), keys)) {
        // Drawing a frame checks that nothing hangs over its edge.
        (1..=61)
            .flat_map(|width| (1..=16).map(move |height| (width, height)))
            .for_each(|size| _ = frame(&app, size, NOW));
    }
}
