//! The console: one loop that owns the supervisor, with the keyboard and the drawing on threads of their own.

mod alerts;
mod archive;
mod fetch;
mod keyboard;
mod looks;
mod notes;
mod pace;
mod repaint;
pub mod replay;
mod screen;

use std::io::IsTerminal;
use std::sync::Arc;

use color_eyre::eyre::{Result, bail};
use crossterm::event::Event as TerminalEvent;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use self::archive::Archive;
use self::fetch::{Fetched, Fetcher};
use self::looks::Looks;
use self::screen::Screen;
use super::connect::Access;
use super::pulse::{Beat, Pulse};
use super::rules::LiveSettings;
use super::supervisor::{Role, Supervisor};
use crate::app::{App, Intent, sessions};
use crate::config;
use crate::domain::words::{speaking, tr};
use crate::domain::{Millis, Seq, SessionId};
use crate::panes::theme::Theme;

/// The time that the screen goes by.
type Clock = Arc<dyn Fn() -> Millis + Send + Sync>;

/// What the console's own threads and tasks send its loop.
enum Message {
    Terminal(TerminalEvent, Millis),
    TerminalGone,
    Missing(SessionId, std::ops::Range<Seq>),
    Fetched(Fetched),
}

impl Message {
    /// A frame that lacks a text asks for it, so an answer to that alone would spin.
    fn is_urgent(&self) -> bool {
        !matches!(self, Self::Missing(..))
    }
}

pub struct Options {
    pub access: Access,
    /// An id or the start of one. Without it the console opens on the list.
    pub session: Option<String>,
    pub settings: LiveSettings,
    pub is_demo: bool,
}

struct Console {
    supervisor: Supervisor,
    fetcher: Fetcher,
    wake_at: Option<Millis>,
    /// Quit or suspend: what must be done with the state unlocked.
    leaving: Option<Intent>,
    new_theme: Option<Theme>,
}

pub async fn run(Options { access, session, settings, is_demo }: Options) -> Result<()> {
    // It reads the names of all zones, which takes as long as a call to the harness.
    let zone = tokio::task::spawn_blocking(jiff::tz::TimeZone::system);
    let http = access.http.clone();
    let clock: Clock = Arc::new(move || http.now());
    let (supervisor, board, inputs) = Supervisor::start(access, settings, Role::Console).await?;
    let (sender, mut messages) = mpsc::unbounded_channel();
    let mut console =
        Console { supervisor, fetcher: Fetcher::new(sender.clone()), wake_at: None, leaving: None, new_theme: None };
    let mut app = App::new(board, zone.await?);
    app.is_demo = is_demo;
    app.open = session.map(|wanted| sessions::resolve(&app.board, &wanted)).transpose()?;
    require_terminal("guard")?;
    console.take_up_settings(&mut app);
    app.away.on_key(&app.board, console.supervisor.now());
    match &app.open {
        Some(root) => console.supervisor.attach(&mut app.board, root, true),
        None => console.supervisor.guard_all(&mut app.board),
    }

    let (mut pulse, mut suspensions) = (Pulse::new(inputs)?, signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?);
    let mut screen = Screen::open(app, console.new_theme.take().unwrap_or_default(), clock.clone(), sender.clone())?;
    keyboard::listen(clock, sender);
    loop {
        console.new_theme.take().into_iter().for_each(|theme| screen.set_theme(theme));
        let wait = console.wake_at.map(|time| time - console.supervisor.now());
        tokio::select! {
            beat = pulse.next(wait) => match beat {
                Beat::Inputs(inputs) => screen.change(false, |app| {
                    console.supervisor.handle(&mut app.board, inputs);
                    console.step(app)
                }),
                Beat::Tick => screen.change(false, |app| {
                    let is_busy = app.is_ticking(console.supervisor.now());
                    (console.supervisor.tick(&mut app.board) || is_busy) && console.step(app)
                }),
                Beat::End => return Ok(()),
            },
            Some(message) = messages.recv() => screen.change(message.is_urgent(), |app| {
                console.on_message(app, message);
                console.step(app)
            }),
            _ = suspensions.recv() => console.leaving = Some(Intent::Suspend),
        }
        match console.leaving.take() {
            Some(Intent::Suspend) => {
                console.supervisor.stand_down();
                screen.suspend()?;
            }
            Some(_) => return Ok(()),
            None => {}
        }
    }
}

fn require_terminal(instead: &str) -> Result<()> {
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        bail!(
            "the console needs a terminal, and its input or output is not one.\nRun it in a terminal (over SSH: `ssh -t`), or run `dsh-watch {instead}`, which needs none."
        );
    }
    Ok(())
}

/// Gives the screen the operator's keys, language and other settings. Returns the theme.
fn dress(app: &mut App, settings: &LiveSettings) -> Theme {
    let config = &settings.config;
    let looks = Looks::load(settings.sources.config_dir(), &config.ui);
    (app.settings_problem, app.notify, app.ui) = (None, config.notify.clone(), config.ui.clone());
    (app.keys, app.looks_problems, app.language) = (looks.keys, looks.problems, looks.language);
    app.setting_choices = config.origins.keys().map(|key| (key.clone(), config::choices(key))).collect();
    if !config.warnings.is_empty() {
        app.complain(config.warnings.join(". "));
    }
    looks.theme
}

impl Console {
    /// Follows each change of state. Returns that the screen is to be drawn.
    fn step(&mut self, app: &mut App) -> bool {
        if let Some(intent) = app.due_decision(self.supervisor.now()) {
            self.carry_out(app, intent);
        }
        let wake_at = self.supervisor.poll(&mut app.board);
        self.supervisor.take_notes().into_iter().for_each(|note| speaking(app.language, || self.on_note(app, note)));
        app.away.note_runs(&app.board);
        speaking(app.language, || app.forget_settled(self.supervisor.now()));
        self.wake_at = wake_at.into_iter().chain(app.decision_due_at()).min();
        true
    }

    fn take_up_settings(&mut self, app: &mut App) {
        self.new_theme = Some(dress(app, &self.supervisor.settings));
    }

    fn on_message(&mut self, app: &mut App, message: Message) {
        for intent in self.fetcher.on_message(app, Archive::Live(&self.supervisor), message) {
            self.carry_out(app, intent);
        }
    }

    fn carry_out(&mut self, app: &mut App, intent: Intent) {
        match self.fetcher.on_intent(app, Archive::Live(&self.supervisor), intent) {
            Some(Intent::Order(root, order)) => self.supervisor.order(&mut app.board, &root, order),
            Some(Intent::Open(root)) => self.supervisor.attach(&mut app.board, &root, true),
            Some(Intent::Ask(kind)) => self.fetcher.fetch_menu(&self.supervisor, kind),
            Some(Intent::Save { key, value }) => {
                if let Err(error) = self.supervisor.save_setting(&mut app.board, &key, value.as_deref()) {
                    app.complain(speaking(app.language, || tr!("Not saved: {why}", why = error.summary())));
                }
            }
            Some(leaving) => self.leaving = Some(leaving),
            None => {}
        }
    }
}
