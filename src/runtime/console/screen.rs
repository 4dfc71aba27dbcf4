//! Draws the newest state on a thread of its own. The terminal can stall; the gates can't.
//!
//! The state is locked while a frame is laid out in memory, never while it is written.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use crate::app::App;
use crate::panes::{self, theme::Theme};
use crate::rpc::Http;

const FRAME_GAP: Duration = Duration::from_millis(50);
/// Ages in the list are shown in minutes.
const IDLE_TICK: Duration = Duration::from_secs(30);
/// How long the exit waits for a terminal that takes no more output.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

struct State {
    app: App,
    is_dirty: bool,
    is_closed: bool,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Dropping it gives the terminal back.
pub(super) struct Screen {
    shared: Arc<Shared>,
    restored: Receiver<()>,
}

impl Screen {
    pub fn open(app: App, clock: Arc<Http>, messages: UnboundedSender<Message>) -> io::Result<Self> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore_terminal();
            report_panic(panic);
            // With one of its threads dead, the console would look alive and guard nothing.
            std::process::exit(1);
        }));
        terminal::enable_raw_mode()?;
        let shared = Arc::new(Shared {
            state: Mutex::new(State { app, is_dirty: true, is_closed: false }),
            changed: Condvar::new(),
        });
        let (on_restored, restored) = channel();
        let drawn = shared.clone();
        std::thread::spawn(move || {
            if draw_until_closed(&drawn, &clock, &messages).is_err() {
                let _ = messages.send(Message::TerminalGone);
            }
            restore_terminal();
            let _ = on_restored.send(());
        });
        Ok(Self { shared, restored })
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut App) -> T) -> T {
        let mut state = self.shared.lock();
        state.is_dirty = true;
        self.shared.changed.notify_one();
        change(&mut state.app)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.shared.lock().is_closed = true;
        self.shared.changed.notify_one();
        if self.restored.recv_timeout(EXIT_PATIENCE).is_err() {
            let _ = terminal::disable_raw_mode();
        }
    }
}

/// A dead terminal takes nothing, and there is nobody left to tell.
fn restore_terminal() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(io::stdout(), DisableBracketedPaste, LeaveAlternateScreen, cursor::Show);
}

fn draw_until_closed(shared: &Shared, clock: &Http, messages: &UnboundedSender<Message>) -> io::Result<()> {
    let theme = Theme::built_in();
    let mut backend = CrosstermBackend::new(BufWriter::new(io::stdout()));
    execute!(backend, EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)?;
    let (mut shown, mut tick) = (Buffer::default(), Duration::ZERO);
    loop {
        let waited =
            shared.changed.wait_timeout_while(shared.lock(), tick, |state| !state.is_dirty && !state.is_closed);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        if state.is_closed {
            return Ok(());
        }
        let (began, now, size) = (Instant::now(), clock.now(), backend.size()?);
        let mut frame = Buffer::empty(Rect::new(0, 0, size.width, size.height));
        let drawn = panes::draw(&mut frame, &state.app, &theme, now);
        drawn.settle(&mut state.app);
        state.is_dirty = false;
        tick = if state.app.is_ticking(now) {
            Duration::from_millis((1_000 - now % 1_000).unsigned_abs())
        } else {
            IDLE_TICK
        };
        let missing = drawn.missing.filter(|_| state.app.board.outage.is_none());
        drop(state);

        if frame.area != shown.area {
            backend.clear()?;
            shown = Buffer::empty(frame.area);
        }
        let changes = shown.diff(&frame);
        if !changes.is_empty() {
            backend.draw(changes.into_iter())?;
            Write::flush(&mut backend)?;
        }
        shown = frame;
        shared.lock().app.note_card_shown(drawn.card, clock.now());
        if let Some((agent, seqs)) = missing {
            let _ = messages.send(Message::Missing(agent, seqs));
        }
        std::thread::sleep(FRAME_GAP.saturating_sub(began.elapsed()));
    }
}
