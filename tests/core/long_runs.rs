//! A run so long that its first rows are kept compressed.

use dsh_watch::domain::request::AskKind;
use dsh_watch::domain::signal::Signal;
use dsh_watch::guards::entry::{Action, Entry, Settled};
use dsh_watch::transcript::{RowKind, Transcript};

use serde_json::json;

use crate::keys::type_in;
use crate::screen::{app, frame};
use crate::story::*;

fn transcript(story: &Story) -> &Transcript {
    story.watched.transcript.as_ref().unwrap()
}

fn toil(story: &mut Story, steps: usize) {
    for step in 0..steps {
        story.run(bash(format!("echo {step}")), "");
    }
}

#[test]
fn the_start_looks_and_inspects_the_same_after_thousands_of_steps() {
    let views = [40, 3_000].map(|steps| {
        let mut story = Story::new();
        for _ in 0..3 {
            story.wait(1_000).run(bash("make"), "");
        }
        toil(&mut story, steps);
        let first_events: Vec<_> = story.log.iter().take(400).map(|(_, event)| event.clone()).collect();
        story.watched.transcript.as_mut().unwrap().restore(&ROOT.into(), &first_events);
        let (now, mut app) = (story.now, app(story));
        // The stream, then each of its first rows in the inspector; without the header, which has the totals.
        ["g", "gj\n", "gjj\n", "gjjj\n"].map(|keys| {
            app.mode = Default::default();
            type_in(&mut app, keys, now);
            frame(&app, (100, 30), now)[3..].join("\n")
        })
    });
    let shown = views[1].join("\n");
    assert!(
        ["make", "Loop breaker", "Its step", "As in the journal"].iter().all(|text| shown.contains(text)),
        "{shown}"
    );
    assert_eq!(views[0], views[1]);
}

#[test]
fn a_call_that_outlasts_thousands_of_rows_still_gets_its_result_and_its_mark() {
    let mut story = Story::new();
    let call = story.reply("", WARM, true).call(bash("wait"));
    let index = transcript(&story).rows.len() - 1;
    toil(story.spawn("helper"), 2_000);
    story.on(ROOT).result(&call, FAILED);

    let row = transcript(&story).rows.at(index);
    assert_eq!((u64::from(row.result), row.signals.contains(Signal::ToolError)), (story.last_seq(), true));
    assert_eq!(transcript(&story).landmark_before(usize::MAX), None, "one failure deserves no person");
    story.emit("trace/signal", json!({"signal": "loop-detected", "seq": row.key}));
    assert_eq!(transcript(&story).landmark_before(usize::MAX), Some(index));
}

#[test]
fn every_gate_action_keeps_its_row_when_the_run_has_forgotten_it() {
    let mut story = Story::new();
    for _ in 0..5_000 {
        story.act(toggle_armed);
    }
    let rows = transcript(&story).rows.iter().filter(|(_, row)| row.kind == RowKind::Entry);
    let entries: Vec<_> = rows.map(|(_, row)| transcript(&story).entry_of(&row).unwrap()).collect();
    assert!(entries.len() == 5_000 && story.watched.entries.len() <= 4_096);
    assert!(entries.chunks(2).all(|pair| pair == &entries[..2]) && entries[0] != entries[1]);
}

#[test]
fn the_summary_of_an_absence_says_when_it_could_not_count_all() {
    for (time_outs, key_after, said) in
        [(100, 0, "; 100 "), (101, 0, "; ≥100 "), (5_000, 0, "; ≥100 "), (5_000, 4_950, "; 50 ")]
    {
        let mut story = Story::new();
        let action =
            Action::Settled { ask: AskKind::Question, subject: "Go on?".into(), how: Settled::Expired, waited: 1 };
        for time in START + 1..=START + time_outs {
            story.watched.keep(Entry::new(time, time, ROOT.into(), action.clone()));
        }
        let mut app = app(story);
        app.note_key(false, START + key_after);
        let news = app.away.since_last_key.news(&app.fleet(), START);
        assert_eq!(news[0].1, format!("Refactor billing – running{said}requests timed out"));
    }
}
