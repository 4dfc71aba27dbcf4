//! The console: one loop that owns the supervisor, with the keyboard and the drawing on threads of their own.

mod fetch;
mod keyboard;
mod screen;

use std::io::IsTerminal;
use std::time::Duration;

use color_eyre::eyre::{Result, bail};
use crossterm::event::{Event as TerminalEvent, KeyEventKind};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use self::fetch::{Fetched, Fetcher};
use self::screen::Screen;
use super::connect::Access;
use super::rules::LiveSettings;
use super::supervisor::{Input, Note, Supervisor};
use crate::app::{App, Intent, sessions};
use crate::config::Config;
use crate::domain::command::Command;
use crate::domain::message::Purpose;
use crate::domain::{Millis, Seq, SessionId};
use crate::rpc::RpcError;

const SETTINGS_CHECK: Duration = Duration::from_millis(500);
/// Inputs taken in one go, so that a flood of events leaves room for keys and frames.
const BATCH: usize = 256;

/// What the console's own threads and tasks send its loop.
enum Message {
    Terminal(TerminalEvent, Millis),
    TerminalGone,
    Missing(SessionId, std::ops::Range<Seq>),
    Fetched(Fetched),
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
    settings: LiveSettings,
    is_done: bool,
}

pub async fn run(Options { access, session, settings, is_demo }: Options) -> Result<()> {
    let http = access.http.clone();
    let (mut supervisor, board, mut inputs) = Supervisor::start(access, &settings, true).await?;
    let mut app = App::new(board, jiff::tz::TimeZone::system());
    app.is_demo = is_demo;
    show_warnings(&mut app, &settings.config);
    if let Some(wanted) = session {
        let root = sessions::resolve(&app.board, &wanted)?;
        supervisor.attach(&mut app.board, &root, true);
        app.open = Some(root);
    }

    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        bail!(
            "the console needs a terminal, and its input or output is not one.\nRun it in a terminal or a tmux pane; over SSH, use `ssh -t`."
        );
    }
    let (sender, mut messages) = mpsc::unbounded_channel();
    let [mut terminate, mut hangup, mut interrupt] =
        [signal(SignalKind::terminate())?, signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?];
    let screen = Screen::open(app, http.clone(), sender.clone())?;
    keyboard::listen(http, sender.clone());
    let mut console = Console { fetcher: Fetcher::new(sender), supervisor, settings, is_done: false };
    let mut settings_check = tokio::time::interval(SETTINGS_CHECK);
    settings_check.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let (mut batch, mut wake_at) = (Vec::new(), None::<Millis>);

    while !console.is_done {
        let wait = wake_at.map(|time| Duration::from_millis((time - console.supervisor.now()).max(0).unsigned_abs()));
        let (mut message, mut reloaded) = (None, None);
        tokio::select! {
            _ = inputs.recv_many(&mut batch, BATCH) => {}
            received = messages.recv() => message = received,
            () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            _ = settings_check.tick() => {
                reloaded = console.settings.poll();
                // A sleep doesn't count the time that the machine was suspended; the wall clock does.
                if reloaded.is_none() && wake_at.is_none_or(|time| time > console.supervisor.now()) {
                    continue;
                }
            }
            _ = terminate.recv() => break,
            _ = hangup.recv() => break,
            _ = interrupt.recv() => break,
        }
        wake_at = screen.change(|app| {
            match reloaded {
                Some(Ok(has_changed)) => console.on_settings(app, has_changed),
                Some(Err(error)) => app.settings_problem = Some(error.summary()),
                None => {}
            }
            console.step(app, batch.drain(..), message)
        });
    }
    Ok(())
}

fn show_warnings(app: &mut App, config: &Config) {
    if !config.warnings.is_empty() {
        app.complain(config.warnings.join(". "));
    }
}

impl Console {
    fn step(&mut self, app: &mut App, inputs: impl Iterator<Item = Input>, message: Option<Message>) -> Option<Millis> {
        inputs.for_each(|input| self.supervisor.handle(&mut app.board, input));
        if let Some(message) = message {
            self.on_message(app, message);
        }
        if let Some(intent) = app.due_decision(self.supervisor.now()) {
            self.carry_out(app, intent);
        }
        let wake_at = self.supervisor.poll(&mut app.board);
        self.supervisor.take_notes().into_iter().for_each(|note| self.on_note(app, note));
        app.forget_settled(self.supervisor.now());
        wake_at.into_iter().chain(app.decision_due_at()).min()
    }

    fn on_settings(&mut self, app: &mut App, has_changed: bool) {
        if app.settings_problem.take().is_some() || has_changed {
            app.tell("Settings reloaded", self.supervisor.now());
            show_warnings(app, &self.settings.config);
            self.supervisor.set_rules(&mut app.board, &self.settings);
        }
    }

    fn on_message(&mut self, app: &mut App, message: Message) {
        let intents = match message {
            Message::Terminal(TerminalEvent::Key(key), read_at) if key.kind != KeyEventKind::Release => {
                app.press(key, read_at)
            }
            Message::Terminal(TerminalEvent::Paste(text), read_at) => app.paste(&text, read_at),
            Message::Terminal(..) => return,
            Message::TerminalGone => vec![Intent::Quit],
            Message::Missing(agent, seqs) => return self.fetcher.fetch_excerpts(app, &self.supervisor, agent, seqs),
            Message::Fetched(fetched) => return fetched.store(app),
        };
        intents.into_iter().for_each(|intent| self.carry_out(app, intent));
    }

    fn carry_out(&mut self, app: &mut App, intent: Intent) {
        match intent {
            Intent::Order(root, order) => self.supervisor.order(&mut app.board, &root, order),
            Intent::Open(root) => self.supervisor.attach(&mut app.board, &root, true),
            Intent::Inspect(row) => self.fetcher.fetch_whole(app, &self.supervisor, row),
            Intent::Quit => self.is_done = true,
        }
    }

    fn on_note(&mut self, app: &mut App, note: Note) {
        match note {
            Note::Logged(root, request_id)
            | Note::Executed(root, Command::Prompt { request_id, .. } | Command::Inject { request_id, .. }, Ok(())) => {
                app.message_arrived(&root, &request_id, self.supervisor.now());
            }
            Note::Executed(_, Command::Settle { request, .. }, Ok(())) => drop(app.forms.remove(&request)),
            Note::Executed(root, command, Err(error)) => on_failure(app, &root, &command, &error),
            Note::Replaced(root, earlier) if app.open.as_ref() == Some(&root) => app.transcript_replaced(&earlier),
            Note::Failed(root, why) if app.open.as_ref() == Some(&root) => {
                app.complain(format!("The harness reports: {why}"))
            }
            _ => {}
        }
    }
}

fn on_failure(app: &mut App, root: &SessionId, command: &Command, error: &RpcError) {
    let what = match command {
        Command::Prompt { request_id, .. } | Command::Inject { request_id, .. } => match Purpose::of(request_id) {
            Some(Purpose::Say | Purpose::Inject) if app.outbox_of(root).failed(request_id) => {
                "Not sent; your text is kept in the draft"
            }
            Some(Purpose::Say | Purpose::Inject) => return,
            Some(Purpose::Release) => "Not released",
            _ => "A warning did not reach the model",
        },
        // The notice was delivered first, or the sub-agent had just ended: the engine looks again.
        Command::Withdraw { .. } => return,
        Command::Cancel { agent, .. } if agent.parent.is_some() && matches!(error, RpcError::Refused { .. }) => return,
        Command::Cancel { .. } => "Could not stop the run, trying again",
        Command::Settle { .. } => "Not sent; the request still waits",
        Command::ResumeGoal { .. } => "The goal was not resumed",
    };
    app.complain(format!("{what}: {}", error.brief()));
}
