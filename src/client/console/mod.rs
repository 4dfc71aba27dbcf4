//! The console: one loop that owns the boards, with the keyboard and the drawing on threads of their own.

mod alerts;
mod archive;
mod fetch;
mod keyboard;
mod looks;
mod machines;
mod notes;
mod pace;
mod printing;
mod repaint;
pub mod replay;
mod screen;
mod workspace;

use std::io::IsTerminal;
use std::sync::Arc;

use color_eyre::eyre::{Result, bail};
use crossterm::event::{Event as TerminalEvent, KeyEvent};
use futures_util::future::join_all;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use self::archive::Archive;
use self::fetch::{Fetched, Fetcher};
use self::looks::Looks;
use self::machines::Machine;
use self::printing::Printing;
use self::screen::Screen;
use self::workspace::WorkspaceReader;
use super::attachment::{Attachment, TICK, watch_of};
use super::dialer::Dialer;

use crate::app::{App, Intent, Preferences};
use crate::board::fleet::Fleet;
use crate::board::{Board, Input};
use crate::config::{self, LiveSettings};
use crate::domain::{Millis, SECOND, Seq, SessionId};
use crate::panes::theme::Theme;
use crate::protocol::{Reply, Role};
use crate::system::clock::{duration, now};
use crate::system::signals::Endings;
use crate::words::{speaking, tr};

/// How long a console that is told to end, or has lost its terminal, stays for a decision in flight.
const LAST_DECISION_PATIENCE: Millis = 2 * SECOND;

/// So many runs at work are mirrored ahead of time, on all machines together, so that a key acts as soon as one is selected.
const MIRRORED_AHEAD: usize = 16;

/// The time that the screen goes by.
type Clock = Arc<dyn Fn() -> Millis + Send + Sync>;

/// What the console's own threads and tasks send its loop.
enum Message {
    /// Those of one read, with its time.
    Keys(Vec<KeyEvent>, Millis),
    KeysPaused(Millis),
    /// Anything but a key.
    Terminal(TerminalEvent, Millis),
    TerminalGone,
    Missing(SessionId, std::ops::Range<Seq>),
    Fetched(Fetched),
    /// The harness at this place has answered, or why it has not.
    Connected(usize, Result<Box<(Board, Attachment)>, String>),
}

impl Message {
    /// A frame that lacks a text asks for it, so an answer to that alone would spin. A command may print without end.
    fn is_urgent(&self) -> bool {
        !matches!(self, Self::Missing(..) | Self::Fetched(Fetched::Printed(..)))
    }
}

pub struct Options {
    pub machines: Vec<Dialer>,
    /// The one that is logged in, and must answer before the screen opens. The others may take their time.
    pub first: Option<usize>,
    /// An id or the start of one. Without it the console opens on the list.
    pub session: Option<String>,
    pub settings: LiveSettings,
    pub is_demo: bool,
}

struct Console {
    /// In the order of the app's boards; `None` until it has answered.
    machines: Vec<Option<Machine>>,
    fetcher: Fetcher,
    workspace: WorkspaceReader,
    printing: Printing,
    messages: mpsc::UnboundedSender<Message>,
    /// When all machines are next looked at, whether or not anything has arrived.
    tick_at: Millis,
    /// Quit, detach or suspend: what must be done with the state unlocked.
    leaving: Option<Intent>,
    /// It was told to end, or has lost its terminal, and ends by this time.
    ends_by: Option<Millis>,
    new_theme: Option<Theme>,
}

pub async fn run(Options { machines, first, session, settings, is_demo }: Options) -> Result<()> {
    // It reads the names of all zones, which takes as long as a call to the harness.
    let zone = tokio::task::spawn_blocking(jiff::tz::TimeZone::system);
    let (mut app, (sender, mut messages)) =
        (App::new(Board::default(), jiff::tz::TimeZone::UTC), mpsc::unbounded_channel());
    app.is_demo = is_demo;
    app.own_folder = std::env::current_dir().ok().and_then(|folder| folder.into_os_string().into_string().ok());
    let (theme, sources) = (apply_preferences(&mut app, &settings), settings.sources.clone());
    let connecting = speaking(app.preferences.language, || tr("connecting-text"));
    app.boards = machines.iter().map(|dialer| dialer.unreached(connecting.into())).collect();
    let mut console = Console {
        machines: machines.iter().map(|_| None).collect(),
        fetcher: Fetcher::new(sender.clone()),
        workspace: WorkspaceReader::new(sender.clone()),
        printing: Printing::default(),
        messages: sender.clone(),
        tick_at: 0,
        leaving: None,
        ends_by: None,
        new_theme: None,
    };

    let terminal = require_terminal("guard");
    if let Some(at) = first {
        // A console that can't open must not leave runs guarded as if it had been lost.
        let role = if terminal.is_ok() { Role::Console } else { Role::Command };
        let (board, attachment) =
            Attachment::open(machines[at].clone(), watch_of(role, session.clone(), &settings), settings).await?;
        app.open = session.as_ref().map(|wanted| Fleet::of([&board]).named(wanted)).transpose()?;
        // The list is all that can show such a run.
        app.list.id = app
            .open
            .take_if(|root| board.rows.get(root).is_some_and(|row| row.is_headless_at_work() || row.is_unbegun()));
        (app.list.is_chosen, app.list.kept) = (app.list.id.is_some(), app.list.id.clone());
        console.take_in(&mut app, at, (board, attachment));
    }
    terminal?;
    for (at, dialer) in machines.into_iter().enumerate().filter(|(at, _)| first != Some(*at)) {
        tokio::spawn(machines::connect(at, dialer, sources.clone(), session.clone(), sender.clone()));
    }
    app.note_key(false, now());
    app.zone = zone.await?;

    let (mut endings, mut suspensions) = (Endings::listen()?, signal(SignalKind::from_raw(Signal::TSTP.as_raw()))?);
    let mut screen = Screen::open(app, theme, Arc::new(now), sender.clone())?;
    keyboard::listen(Arc::new(now), sender);
    let leaving = loop {
        console.new_theme.take().into_iter().for_each(|theme| screen.set_theme(theme));
        tokio::select! {
            arrived = machines::next_inputs(&mut console.machines) => screen.change(false, |app| console.step(app, Some(arrived))),
            () = tokio::time::sleep(duration(console.tick_at - now()).min(TICK)) => screen.change(false, |app| console.step(app, None)),
            Some(message) = messages.recv() => screen.change(message.is_urgent(), |app| console.on_message(app, message)),
            () = endings.next() => screen.change(false, |app| console.on_message(app, Message::TerminalGone)),
            _ = suspensions.recv() => console.leaving = Some(Intent::Suspend),
        }
        match console.leaving.take() {
            Some(Intent::Suspend) => screen.suspend()?,
            Some(leaving) => break leaving,
            None => {}
        }
    };
    let mut are_connected = Vec::new();
    screen.change(false, |app| {
        are_connected.extend(app.boards.iter().map(Board::is_connected));
        false
    });
    drop(screen);
    if leaving == Intent::Quit {
        let machines = console.machines.into_iter().zip(are_connected);
        join_all(machines.filter_map(|(machine, is_connected)| Some(machine?.attachment.leave(is_connected)))).await;
    }
    Ok(())
}

fn require_terminal(instead: &str) -> Result<()> {
    if !std::io::stdin().is_terminal() || !std::io::stdout().is_terminal() {
        bail!(tr!("console-needs-terminal", instead));
    }
    Ok(())
}

/// Gives the screen the operator's keys, language and other settings. Returns the theme.
fn apply_preferences(app: &mut App, settings: &LiveSettings) -> Theme {
    let config = &settings.config;
    let Looks { theme, keys, problems } = Looks::load(settings.sources.config_dir(), &config.ui);
    let language = config.language();
    let with_defaults = |problem| speaking(language, || tr!("problem-defaults-stand-in", problem));
    app.keys = keys;
    app.preferences = Preferences {
        ui: config.ui.clone(),
        language,
        notify: config.notify.clone(),
        setting_choices: config.origins.keys().map(|key| (key.clone(), config::choices(key))).collect(),
        problems: speaking(language, || settings.problem().map(|problem| problem.to_string()))
            .into_iter()
            .chain(problems.iter().map(with_defaults))
            .collect(),
    };
    if !config.warnings.is_empty() {
        app.complain(config.warnings.join(". "));
    }
    theme
}

impl Console {
    fn take_in(&mut self, app: &mut App, at: usize, (board, attachment): (Board, Attachment)) {
        (app.boards[at], self.machines[at]) = (board, Some(Machine { attachment, served_at: 0 }));
        self.step(app, None);
    }

    /// Serves the machine for which something has arrived, or else all. Returns whether the screen is to be drawn.
    fn step(&mut self, app: &mut App, arrived: Option<(usize, Vec<Input>)>) -> bool {
        let now = now();
        let is_heartbeat = |input: &Input| matches!(input, Input::Reply(Reply::Views { harness: None, runs, gone, .. }) if runs.is_empty() && gone.is_empty());
        let mut has_changed = arrived.iter().flat_map(|(_, inputs)| inputs).any(|input| !is_heartbeat(input));
        let decision = app.due_decision(now);
        let serves_all = arrived.is_none() || decision.is_some() || !(now..=now + SECOND).contains(&self.tick_at);
        decision.into_iter().for_each(|intent| self.carry_out(app, intent));
        let (only, mut inputs) = arrived.unzip();
        for at in (0..self.machines.len()).filter(|at| serves_all || only == Some(*at)) {
            let inputs = inputs.take_if(|_| only == Some(at)).unwrap_or_default();
            has_changed |= speaking(app.preferences.language, || self.serve(app, at, inputs, now));
        }
        if serves_all {
            self.tick_at = now + TICK.as_millis() as Millis;
        }
        // A decision that is overdue waits for the keyboard to pause, which is a message.
        self.tick_at = app.decision_due_at().filter(|due| *due > now).map_or(self.tick_at, |due| due.min(self.tick_at));
        speaking(app.preferences.language, || app.forget_settled(now));
        if let Some(Machine { attachment, .. }) = &self.machines[app.machine()] {
            speaking(app.preferences.language, || self.workspace.keep_up(app, attachment));
            self.printing.keep_up(app, attachment.link(), &self.messages);
        }
        app.resume_quit().into_iter().for_each(|intent| self.carry_out(app, intent));
        if self.ends_by.is_some_and(|end| now >= end || !app.has_decision_in_flight()) {
            self.leaving.get_or_insert(Intent::Detach);
        }
        has_changed || app.is_ticking(now)
    }

    /// Returns whether there was something to tell.
    fn serve(&mut self, app: &mut App, at: usize, inputs: Vec<Input>, now: Millis) -> bool {
        let Some(Machine { attachment, served_at }) = &mut self.machines[at] else { return false };
        *served_at = now;
        attachment.deliver(&mut app.boards[at], inputs);
        if app.list.id.is_none() {
            app.follow_selection(now);
        }
        let [open, focus] = [app.open.as_ref(), app.focus()].map(|root| root.filter(|_| app.machine() == at).cloned());
        let (ahead, board) = (MIRRORED_AHEAD / app.boards.len(), &mut app.boards[at]);
        let had_focus = focus.as_ref().is_none_or(|root| board.runs.contains_key(root));
        board.mirror(open.as_ref(), focus.as_ref(), ahead, now);
        let has_new_focus = !had_focus && focus.is_some_and(|root| board.runs.contains_key(&root));
        let notes = attachment.carry_out(board);
        let changed = board.rows.take_changed();
        app.away.note_runs(changed.iter().filter_map(|root| board.rows.get(root)));
        let has_news = has_new_focus || !notes.is_empty();
        notes.into_iter().for_each(|note| self.on_note(app, at, note));
        has_news
    }

    fn on_message(&mut self, app: &mut App, message: Message) -> bool {
        let intents = match (message, self.machines[app.machine()].as_ref().map(|machine| machine.attachment.link())) {
            (Message::Keys(keys, read_at), _) => app.keys_arrived(&keys, read_at),
            (Message::KeysPaused(now), _) => app.keys_paused(now),
            (Message::TerminalGone, _) => {
                self.ends_by.get_or_insert(now() + LAST_DECISION_PATIENCE);
                app.keys_paused(now())
            }
            (Message::Connected(at, outcome), _) => {
                match outcome {
                    Ok(connected) => self.take_in(app, at, *connected),
                    Err(why) => app.boards[at].handle(Input::Lost(why), now()),
                }
                Vec::new()
            }
            (message, link) => self.fetcher.on_message(app, Archive::Live(link.flatten()), message),
        };
        intents.into_iter().for_each(|intent| self.carry_out(app, intent));
        self.step(app, None);
        true
    }

    fn carry_out(&mut self, app: &mut App, intent: Intent) {
        let at = match &intent {
            Intent::Quit | Intent::Detach | Intent::Suspend => return self.leaving = Some(intent),
            Intent::Order(root, _) => app.fleet().place_of(root).unwrap_or(app.machine()),
            Intent::Queue(at, _) => *at,
            Intent::AskOffer => app.task_form.machine,
            _ => app.machine(),
        };
        let is_one_of_several = self.machines.len() > 1;
        let Some(Machine { attachment, .. }) = &mut self.machines[at] else { return };
        speaking(app.preferences.language, || {
            match self.fetcher.on_intent(app, Archive::Live(attachment.link()), intent) {
                Some(Intent::Order(root, order)) => app.boards[at].order(root, order),
                Some(Intent::Ask(kind)) => {
                    attachment.link().into_iter().for_each(|link| self.fetcher.fetch_menu(link.clone(), kind))
                }
                Some(Intent::Queue(_, order)) => app.boards[at].queue(order),
                Some(Intent::AskOffer) => {
                    let link = attachment.link().cloned();
                    self.fetcher.fetch_list(async move { Some(Fetched::Offer(at, link?.offer().await.ok()?)) })
                }
                Some(Intent::AskSlashCommands) => {
                    let (link, root) = (attachment.link().cloned(), app.focus().cloned());
                    self.fetcher.fetch_list(async move {
                        Some(Fetched::SlashCommands(link?.slash_commands(&root?).await.ok()?))
                    })
                }
                Some(Intent::Rewind(arguments)) => {
                    app.focus().into_iter().for_each(|root| self.workspace.rewind(attachment, root, arguments.clone()))
                }
                Some(Intent::Save(change)) => match attachment.settings.save(&change, is_one_of_several) {
                    Ok(()) => attachment.on_settings_changed(&mut app.boards[at]),
                    Err(error) => app.complain(tr!("not-saved-why", why = error.summary())),
                },
                _ => {}
            }
        });
    }
}
