//! A frame, a scroll and a jump in a run of a million events, beside the same in one of a thousand.

use crossterm::event::KeyCode;
use dsh_watch::app::browse::Filter;
use dsh_watch::app::{App, Mode};
use dsh_watch::board::Board;
use dsh_watch::config::Config;
use dsh_watch::decode::{self, Detail};
use dsh_watch::domain::{Listing, SessionId};
use dsh_watch::engine::Phase;
use dsh_watch::follow::run::{History, Run};
use dsh_watch::guards::entry::{Action, Entry};
use dsh_watch::panes::{self, theme::Theme};
use dsh_watch::protocol::protection::{By, Protection, State};
use dsh_watch::protocol::view::RunView;
use dsh_watch::supervisor::state::state_of;
use dsh_watch::transcript::Class;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::figures::*;
use crate::logs;

const ROUNDS: usize = 300;

struct Console {
    app: App,
    theme: Theme,
}

pub fn measure() {
    let mut consoles = [1_000, 100_000, 1_000_000].map(Console::with);
    let edits = Filter { class: Some(Class::Edit), ..Filter::default() };
    for (work, filter, before, keys) in [
        ("A frame", Filter::default(), "", ""),
        ("A scroll", Filter::default(), "kkkkk", "k"),
        ("A jump to a signal", Filter::default(), "", "["),
        ("A jump to the start", Filter::default(), "", "g"),
        ("A frame under a filter that hides all", edits, "", ""),
        ("A frame of the timeline", Filter::default(), "T", ""),
    ] {
        let mut micros = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..ROUNDS {
            for (console, micros) in consoles.iter_mut().zip(&mut micros) {
                (console.app.stream.filter, console.app.mode, console.app.stream.scroll) =
                    (filter.clone(), Mode::Browse, Default::default());
                console.frame_after(before);
                micros.push(1e3 * millis_of(|| console.frame_after(keys)));
            }
        }
        let [few, more, many] = micros.map(|micros| median(&micros));
        let measured = format!("{many:.0} µs, {:.2}× that at 1,000, {:.2}× that at 100,000", many / few, many / more);
        target(format!("{work}, a million events"), measured, "≤ 1.2×", many <= 1.2 * few);
    }
}

impl Console {
    fn with(events: usize) -> Self {
        let (root, rules) = (SessionId::from("bench"), Config::default().rules());
        let (mut run, mut first) = (Run::new(root.clone(), std::sync::Arc::new(rules.policy()), true), Vec::new());
        for event in logs::events(events).map(|json| decode::event(&json, Detail::Lean).unwrap()) {
            drop(run.observe(&root, &event, Phase::History));
            first.extend((event.seq < 1_000).then_some(event));
        }
        // No signal of these steps deserves a person, so the jump needs a row of its own.
        let latest = run.engine.session().heard_at;
        run.keep(Entry::new(latest, latest, root.clone(), Action::Armed));
        run.history = History::Whole;
        // As a console would fetch it again.
        run.transcript.as_mut().unwrap().restore(&root, &first);
        let listing = Listing { id: root.clone(), ..Listing::default() };
        let (state, protection) =
            (state_of(&run, &listing, latest), Protection { state: State::Armed, by: Some(By::Console) });
        let row = RunView { listing, protection, state: Some(state), ..RunView::default() };
        let mut board = Board::default();
        (board.rules, board.rows, board.runs) =
            (rules.into(), [(root.clone(), row)].into(), [(root.clone(), run)].into());
        let mut app = App::new(board, jiff::tz::TimeZone::UTC);
        app.open = Some(root);
        Self { app, theme: Theme::built_in() }
    }

    fn frame_after(&mut self, keys: &str) {
        let now = self.app.run().unwrap().engine.session().heard_at;
        keys.chars().for_each(|key| drop(self.app.press(KeyCode::Char(key).into(), now)));
        let drawn = panes::draw(&mut Buffer::empty(Rect::new(0, 0, 120, 40)), &self.app, &self.theme, now);
        assert!(drawn.missing.is_none(), "a frame without its texts would be cheaper");
        drawn.settle(&mut self.app);
    }
}
