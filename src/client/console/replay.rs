//! A stored log in the console. There is no link here, so it can act on nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use color_eyre::Result;
use crossterm::event::KeyCode;
use tokio::sync::mpsc;

use super::archive::Archive;
use super::fetch::Fetcher;
use super::screen::Screen;
use super::{Clock, Message, keyboard};
use crate::app::keys::Action;
use crate::app::{App, Intent, Mode, Playback};
use crate::config::LiveSettings;
use crate::domain::event::Event;
use crate::domain::{Listing, Millis, SECOND, SessionId};
use crate::protocol::view::RunView;
use crate::rpc::RpcError;
use crate::store::logs::{Merged, Progress, StoredRun};
use crate::system::clock::duration;
use crate::system::signals::Endings;

use crate::board::Board;
use crate::follow::run::{History, Run};

/// A night has hours in which nothing happens.
const LONGEST_PAUSE: Millis = 2 * SECOND;
/// Between the events of a log that has no times.
const UNDATED_PAUSE: Millis = 100;
const FASTEST: u32 = 1_024;
/// Events are taken for this long before keys and frames have their turn.
const SLICE: Duration = Duration::from_millis(15);

/// How far to go without pausing.
#[derive(Clone, Copy, PartialEq)]
enum Seek {
    Rows(usize),
    /// Until a signal or gate action shows after this row.
    Signal(usize),
    End,
}

struct Player {
    root: SessionId,
    events: Merged,
    next: Option<(SessionId, Event)>,
    due: Instant,
    seek: Option<Seek>,
    /// The log's own time.
    now: Arc<AtomicI64>,
}

pub async fn run(run: StoredRun, settings: LiveSettings) -> Result<()> {
    super::require_terminal("report")?;
    let (root, rules) = (run.root().id.clone(), Arc::new(settings.config.rules()));
    let folder = run.root().cwd.clone().unwrap_or_default();
    let journal = run.journal();
    let shown = Run::stored(root.clone(), &rules, &folder, &journal);
    let listing = Listing { id: root.clone(), cwd: folder, ..Listing::default() };
    let row = RunView { listing, ..RunView::default() };
    let mut board = Board::default();
    (board.rules, board.rows, board.runs) = (rules, [row].into_iter().collect(), [(root.clone(), shown)].into());
    let mut app = App::new(board, jiff::tz::TimeZone::system());
    app.open = Some(root.clone());
    app.journal = journal;
    app.playback = Some(Playback { is_playing: true, speed: 4, is_over: false });
    let theme = super::apply_preferences(&mut app, &settings);

    let (mut events, now) = (run.events(&Progress::hidden()), Arc::new(AtomicI64::new(0)));
    let mut player = Player { root, next: events.next(), events, due: Instant::now(), seek: None, now: now.clone() };
    let clock: Clock = Arc::new(move || now.load(Ordering::Relaxed));
    let (sender, mut messages) = mpsc::unbounded_channel();
    let (mut endings, mut fetcher, archive) = (Endings::listen()?, Fetcher::new(sender.clone()), Archive::Stored(&run));
    let mut screen = Screen::open(app, theme, clock.clone(), sender.clone())?;
    keyboard::listen(clock, sender);
    let (mut wait, mut leaving) = (Some(0), None);
    loop {
        let message = tokio::select! {
            Some(message) = messages.recv() => Some(message),
            () = tokio::time::sleep(duration(wait.unwrap_or(0))), if wait.is_some() => None,
            () = endings.next() => return Ok(()),
        };
        screen.change(message.as_ref().is_some_and(Message::is_urgent), |app| {
            let intents = match message {
                // No key can act on anything here, so none waits to be told from a paste.
                Some(Message::Keys(keys, read_at)) => {
                    let press = |key| if player.press(app, key) { Vec::new() } else { app.press(key, read_at) };
                    keys.into_iter().flat_map(press).collect()
                }
                Some(Message::TerminalGone) => vec![Intent::Quit],
                Some(message) => fetcher.on_message(app, archive, message),
                None => Vec::new(),
            };
            for intent in intents {
                leaving = fetcher
                    .on_intent(app, archive, intent)
                    .filter(|intent| matches!(intent, Intent::Quit | Intent::Suspend));
            }
            wait = player.play(app);
            true
        });
        match leaving.take() {
            Some(Intent::Suspend) => screen.suspend()?,
            Some(_) => return Ok(()),
            None => {}
        }
    }
}

impl Player {
    /// False for a key that is the console's own.
    fn press(&mut self, app: &mut App, key: crossterm::event::KeyEvent) -> bool {
        let rows = app.transcript().map_or(0, |transcript| transcript.rows.len());
        let has_later_signal = app
            .transcript()
            .zip(app.stream.scroll.cursor)
            .is_some_and(|(transcript, cursor)| transcript.landmark_after(cursor).is_some());
        let is_next_signal = app.keys.action(key) == Some(Action::NextSignal);
        let Some(playback) = app.playback.as_mut().filter(|_| matches!(app.mode, Mode::Browse)) else {
            return false;
        };
        let seek = match key.code {
            KeyCode::Char(' ') => {
                playback.is_playing = !playback.is_playing && self.seek.is_none();
                None
            }
            KeyCode::Char(sign @ ('+' | '=' | '-')) => {
                playback.speed = if sign == '-' { playback.speed / 2 } else { playback.speed * 2 }.clamp(1, FASTEST);
                return true;
            }
            KeyCode::Char('.') => Some(Seek::Rows(rows + 1)),
            KeyCode::Char('e') => Some(Seek::End),
            _ if is_next_signal && !has_later_signal && self.next.is_some() => {
                Some(Seek::Signal(rows.saturating_sub(1)))
            }
            _ => return false,
        };
        playback.is_playing &= seek.is_none();
        (self.seek, self.due, app.stream.scroll.cursor) = (seek, Instant::now(), None);
        true
    }

    /// Takes the events that are due. Returns how long until the next.
    fn play(&mut self, app: &mut App) -> Option<Millis> {
        let (began, playback) = (Instant::now(), app.playback.as_mut()?);
        let run = app.boards[0].runs.get_mut(&self.root)?;
        while (self.seek.is_some() || (playback.is_playing && self.due <= Instant::now())) && began.elapsed() < SLICE {
            let Some((agent, event)) = std::mem::replace(&mut self.next, self.events.next()) else { break };
            self.now.fetch_max(event.time, Ordering::Relaxed);
            run.reenact(&agent, &event);
            let gap = self
                .next
                .as_ref()
                .map_or(0, |(_, next)| if next.time == 0 { UNDATED_PAUSE } else { next.time - event.time });
            self.due = self.due.max(began)
                + (Duration::from_millis(gap.max(0).unsigned_abs()) / playback.speed)
                    .min(Duration::from_millis(LONGEST_PAUSE.unsigned_abs()));
            let transcript = run.transcript.as_ref()?;
            self.seek.take_if(|seek| match *seek {
                Seek::Rows(rows) => transcript.rows.len() >= rows,
                Seek::Signal(after) => {
                    transcript.landmark_after(after).inspect(|row| app.stream.scroll.cursor = Some(*row)).is_some()
                }
                Seek::End => false,
            });
        }
        if self.next.is_none() && !std::mem::replace(&mut playback.is_over, true) {
            run.recall_before(Millis::MAX);
            let problems: Vec<_> = self.events.problems().map(|problem| problem.to_string()).collect();
            if !problems.is_empty() {
                (run.history, run.history_error) = (History::Incomplete, Some(RpcError::Other(problems.join("; "))));
            }
        }
        let title = run.engine.session().name();
        app.boards[0].rows.change_all(|row| row.listing.title.clone_from(&title));
        let wait = if self.seek.is_some() {
            0
        } else {
            self.due.saturating_duration_since(Instant::now()).as_millis() as Millis
        };
        (self.next.is_some() && (self.seek.is_some() || playback.is_playing)).then_some(wait)
    }
}
