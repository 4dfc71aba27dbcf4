//! Draws the newest state on a thread of its own. The terminal can stall; the keys and the orders can't.
//!
//! The state is locked while a frame is laid out in memory, never while it is written.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::Print;
use crossterm::terminal::{
    self, BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{cursor, execute, queue};
use parking_lot::{Condvar, Mutex};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::process::{Signal, getpid, kill_process};
use tokio::sync::mpsc::UnboundedSender;

use super::alerts::{self, Alerts};
use super::pace::Pace;
use super::repaint::repaint;
use super::{Clock, Message};
use crate::app::App;

use crate::panes::{self, theme::Theme};
use crate::system::panics::exit_on_panic;

/// Ages in the list are shown in minutes.
const IDLE_TICK: Duration = Duration::from_secs(30);
/// How long the exit waits for a terminal that takes no more output.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

struct State {
    app: App,
    theme: Theme,
    is_dirty: bool,
    /// The next frame doesn't wait for its turn.
    is_urgent: bool,
    /// A drawing thread ends when this is no longer the number that it started with.
    shift: u64,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    clock: Clock,
    messages: UnboundedSender<Message>,
}

/// Dropping it gives the terminal back.
pub(super) struct Screen {
    shared: Arc<Shared>,
    restored: Receiver<()>,
}

impl Screen {
    pub fn open(app: App, theme: Theme, clock: Clock, messages: UnboundedSender<Message>) -> io::Result<Self> {
        exit_on_panic(restore_terminal);
        let state = Mutex::new(State { app, theme, is_dirty: true, is_urgent: false, shift: 0 });
        let shared = Arc::new(Shared { state, changed: Condvar::new(), clock, messages });
        Ok(Self { restored: take_terminal(&shared)?, shared })
    }

    /// `change` returns whether the screen is to be drawn: at once if it is urgent or needs a person, or else in its turn.
    pub fn change(&self, is_urgent: bool, change: impl FnOnce(&mut App) -> bool) {
        let mut state = self.shared.state.lock();
        let alarms = state.app.alarms();
        if change(&mut state.app) {
            state.is_urgent |= is_urgent || state.app.alarms() != alarms;
            if !std::mem::replace(&mut state.is_dirty, true) || state.is_urgent {
                self.shared.changed.notify_all();
            }
        }
    }

    pub fn set_theme(&self, theme: Theme) {
        self.shared.state.lock().theme = theme;
        self.change(true, |_| true);
    }

    /// Gives the terminal back, stops the process, and returns when it is continued.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.leave_terminal();
        kill_process(getpid(), Signal::STOP)?;
        self.restored = take_terminal(&self.shared)?;
        Ok(())
    }

    fn leave_terminal(&self) {
        self.shared.state.lock().shift += 1;
        self.shared.changed.notify_all();
        let _ = self.restored.recv_timeout(EXIT_PATIENCE);
        let _ = terminal::disable_raw_mode();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.leave_terminal();
    }
}

/// Starts a drawing thread. The receiver tells when that has restored the terminal.
fn take_terminal(shared: &Arc<Shared>) -> io::Result<Receiver<()>> {
    terminal::enable_raw_mode()?;
    let ((on_restored, restored), shared) = (channel(), shared.clone());
    let shift = shared.state.lock().shift;
    std::thread::spawn(move || {
        if draw_during(shift, &shared).is_err() {
            let _ = shared.messages.send(Message::TerminalGone);
        }
        restore_terminal();
        let _ = on_restored.send(());
    });
    Ok(restored)
}

/// A dead terminal takes nothing, and there is nobody left to tell.
fn restore_terminal() {
    let _ = terminal::disable_raw_mode();
    let _ = execute!(
        io::stdout(),
        DisableBracketedPaste,
        LeaveAlternateScreen,
        cursor::Show,
        Print(alerts::MOUSE_OFF),
        Print(alerts::RESTORE_TITLE)
    );
}

fn draw_during(shift: u64, shared: &Shared) -> io::Result<()> {
    let (Shared { clock, messages, .. }, mut alerts) = (shared, Alerts::default());
    execute!(io::stdout(), Print(alerts::SAVE_TITLE), EnterAlternateScreen, EnableBracketedPaste, cursor::Hide)?;
    let (mut shown, mut frame) = (Buffer::default(), Buffer::default());
    let (mut pace, mut tick) = (Pace::default(), Duration::ZERO);
    loop {
        let mut state = shared.state.lock();
        shared.changed.wait_while_for(&mut state, |state| !state.is_dirty && state.shift == shift, tick);
        let turn = pace.next_frame(Instant::now());
        shared.changed.wait_while_until(&mut state, |state| !state.is_urgent && state.shift == shift, turn);
        if state.shift != shift {
            return Ok(());
        }
        let (now, (columns, rows)) = (clock(), terminal::size()?);
        frame.resize(Rect::new(0, 0, columns, rows));
        frame.reset();
        state.app.follow_selection(now);
        let drawn = panes::draw(&mut frame, &state.app, &state.theme, now);
        drawn.settle(&mut state.app);
        state.is_dirty = false;
        let is_paced = !std::mem::take(&mut state.is_urgent);
        tick = if state.app.is_ticking(now) {
            Duration::from_millis((1_000 - now % 1_000).unsigned_abs())
        } else {
            IDLE_TICK
        };
        let missing = drawn.missing.filter(|_| state.app.board().outage().is_none());
        let announcements = alerts.take(&mut state.app, now);
        drop(state);

        if let Some((agent, seqs)) = missing {
            let _ = messages.send(Message::Missing(agent, seqs));
        }
        let (changes, mut bytes) = (repaint(&shown, &frame, drawn.stream)?, Vec::new());
        if !changes.is_empty() {
            // The marks keep a terminal from showing half a frame.
            queue!(bytes, BeginSynchronizedUpdate)?;
            bytes.extend(changes);
            queue!(bytes, EndSynchronizedUpdate)?;
        }
        bytes.extend(announcements.as_bytes());
        io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush())?;
        if is_paced {
            pace.spend(bytes.len(), Instant::now());
        }
        std::mem::swap(&mut shown, &mut frame);
        shared.state.lock().app.cards.note_shown(drawn.card, drawn.hold, clock());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// The test runs itself in a pseudo-terminal, where it opens a screen and panics.
    #[test]
    fn a_panic_leaves_the_terminal_usable() {
        if std::env::var_os("IN_TERMINAL").is_some() {
            let clock = Arc::new(|| 0);
            let app = App::new(Default::default(), jiff::tz::TimeZone::UTC);
            let _screen = Screen::open(app, Theme::default(), clock, tokio::sync::mpsc::unbounded_channel().0).unwrap();
            std::thread::sleep(Duration::from_millis(500));
            panic!("on purpose");
        }
        let mut shell = CommandBuilder::new("sh");
        shell.args(["-c", r#""$0" --nocapture a_panic_leaves; echo "exit $?"; stty -a"#]);
        shell.arg(std::env::current_exe().unwrap());
        shell.env("IN_TERMINAL", "1");
        shell.env("RUST_BACKTRACE", "0");
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let mut child = pair.slave.spawn_command(shell).unwrap();
        drop(pair.slave);
        let mut output = Vec::new();
        let _ = pair.master.try_clone_reader().unwrap().read_to_end(&mut output);
        child.wait().unwrap();

        let output = String::from_utf8_lossy(&output);
        let (during, after) = output.rsplit_once("\x1b[?1049l").expect(&output);
        assert!(during.contains("\x1b[?1049h"), "{output}");
        assert!(["on purpose", "exit 1", " icanon", " echo "].iter().all(|words| after.contains(words)), "{after}");
    }
}
