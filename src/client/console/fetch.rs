//! Fetches what the screen wants and memory doesn't hold: old texts, a row whole, a search's matches, a menu's list.

use std::ops::Range;
use std::time::Duration;

use crossterm::event::Event as TerminalEvent;
use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use super::archive::Archive;
use crate::app::browse::Coverage;
use crate::app::changes::{ChangesWanted, DiffWanted, Shown};
use crate::app::modes::menu::MenuKind;
use crate::app::{App, Intent, Mode, Page};
use crate::decode::Detail;
use crate::domain::catalog::{PluginRow, SlashCommand};
use crate::domain::changes::Changes;
use crate::domain::event::Event;
use crate::domain::queue::Offer;
use crate::domain::usage::Route;
use crate::domain::{Seq, SessionId};
use crate::rpc::{Link, RpcError};
use crate::system::clock::now;
use crate::system::task::Task;
use crate::transcript::Row;
use crate::words::speaking;

/// Events before those in view that are fetched with them, so that scrolling back finds its rows.
const MARGIN: Seq = 400;
/// A fetch that brought nothing new must not be followed by the same one at the speed of the frames.
const PAUSE: Duration = Duration::from_millis(100);

/// The logs are read for a search once the keys pause this long.
const NEXT_KEY: Duration = Duration::from_millis(150);

pub(super) enum Fetched {
    Excerpts(SessionId, Vec<Event>),
    Whole(Row, Vec<Event>),
    /// The events of one log that match the query.
    Found(String, SessionId, Vec<Seq>),
    Searched(String, Coverage),
    Changes(Box<ChangesWanted>, Result<Changes, String>),
    Diff(DiffWanted, Result<Shown, String>),
    /// What a call of `rewind` has printed, and the digest of the plan that it shows.
    Rewind {
        text: String,
        plan: Option<String>,
        has_failed: bool,
    },
    /// The end of what the command of this call has printed so far.
    Printed(String, String),
    /// Of the harness at this place.
    Offer(usize, Offer),
    SlashCommands(Vec<SlashCommand>),
    Models(Result<Vec<Route>, RpcError>),
    Plugins(Result<Vec<PluginRow>, RpcError>),
}

pub(super) struct Fetcher {
    messages: UnboundedSender<Message>,
    excerpts: Option<Task>,
    whole: Option<Task>,
    search: Option<Task>,
    menu: Option<Task>,
}

impl Fetcher {
    pub fn new(messages: UnboundedSender<Message>) -> Self {
        Self { messages, excerpts: None, whole: None, search: None, menu: None }
    }

    /// Returns what a paste or a click asks for. Keys and the terminal's end are the caller's.
    pub fn on_message(&mut self, app: &mut App, archive: Archive, message: Message) -> Vec<Intent> {
        match message {
            Message::Terminal(TerminalEvent::Paste(text), read_at) => return app.paste(&text, read_at),
            Message::Terminal(TerminalEvent::Mouse(event), read_at) => return app.point(event, read_at),
            Message::Terminal(..)
            | Message::Keys(..)
            | Message::KeysPaused(_)
            | Message::TerminalGone
            | Message::Connected(..) => {}
            Message::Missing(agent, seqs) => self.fetch_excerpts(app, archive, agent, seqs),
            Message::Fetched(fetched) => speaking(app.preferences.language, || fetched.store(app)),
        }
        Vec::new()
    }

    /// Gives back an intent that is not for reading the logs.
    pub fn on_intent(&mut self, app: &App, archive: Archive, intent: Intent) -> Option<Intent> {
        match intent {
            Intent::Inspect(row) => self.fetch_whole(app, archive, row),
            Intent::Search => self.search(app, archive),
            other => return Some(other),
        }
        None
    }

    fn fetch_excerpts(&mut self, app: &App, archive: Archive, agent: SessionId, seqs: Range<Seq>) {
        let seqs = seqs.start.saturating_sub(MARGIN)..seqs.end;
        let is_free = self.excerpts.as_ref().is_none_or(Task::is_finished);
        let Some(mut reader) = archive.read(app, &agent, seqs, Detail::Lean).filter(|_| is_free) else { return };
        let messages = self.messages.clone();
        self.excerpts = Some(Task::spawn(async move {
            while let Ok(Some(events)) = reader.next_chunk().await {
                let _ = messages.send(Message::Fetched(Fetched::Excerpts(agent.clone(), events)));
            }
            tokio::time::sleep(PAUSE).await;
        }));
    }

    /// Ends the search before it.
    pub fn search(&mut self, app: &App, archive: Archive) {
        let (query, messages) = (app.stream.search.query.clone(), self.messages.clone());
        let logs = app.run().filter(|_| !query.is_empty()).map(|run| archive.logs(run));
        self.search = logs.map(|logs| {
            Task::spawn(async move {
                tokio::time::sleep(NEXT_KEY).await;
                let (lowered, tell) = (query.to_lowercase(), |fetched| drop(messages.send(Message::Fetched(fetched))));
                let mut coverage = if logs.is_ok() { Coverage::Whole } else { Coverage::Unreadable };
                for (agent, mut log) in logs.into_iter().flatten() {
                    let mut seqs = Vec::new();
                    // One log's fault must not hide the matches in the others.
                    while let Ok(Some(events)) = log.next_chunk().await.inspect_err(|_| coverage = Coverage::Unreadable)
                    {
                        seqs.extend(events.iter().filter(|event| event.mentions(&lowered)).map(|event| event.seq));
                    }
                    tell(Fetched::Found(query.clone(), agent, seqs));
                }
                tell(Fetched::Searched(query, coverage));
            })
        });
    }

    pub fn fetch_menu(&mut self, link: Link, kind: MenuKind) {
        self.fetch_list(async move {
            match kind {
                MenuKind::Models => Some(Fetched::Models(link.models().await)),
                _ => Some(Fetched::Plugins(link.plugins().await)),
            }
        });
    }

    /// For what is on screen now, so it ends the one before.
    pub fn fetch_list(&mut self, fetching: impl Future<Output = Option<Fetched>> + Send + 'static) {
        let messages = self.messages.clone();
        self.menu = Some(Task::spawn(async move {
            fetching.await.into_iter().for_each(|fetched| _ = messages.send(Message::Fetched(fetched)));
        }));
    }

    fn fetch_whole(&mut self, app: &App, archive: Archive, row: Row) {
        let read =
            |seq: Seq| archive.read(app, &app.transcript()?.agents[row.agent as usize], seq..seq + 1, Detail::WithJson);
        let (readers, messages): (Vec<_>, _) = (row.seqs().filter_map(read).collect(), self.messages.clone());
        self.whole = Some(Task::spawn(async move {
            let mut events = Vec::new();
            for mut reader in readers {
                events.extend(reader.next_chunk().await.unwrap_or_default().unwrap_or_default());
            }
            let _ = messages.send(Message::Fetched(Fetched::Whole(row, events)));
        }));
    }
}

impl Fetched {
    pub fn store(self, app: &mut App) {
        let at = app.machine();
        let transcript = app.open.as_ref().and_then(|root| app.boards[at].runs.get_mut(root)?.transcript.as_mut());
        match (self, transcript, &mut app.mode) {
            (Self::Excerpts(agent, events), Some(transcript), _) => transcript.restore(&agent, &events),
            (
                Self::Whole(row, events),
                Some(transcript),
                Mode::Page { page: Page::Row { index, whole, is_unreadable }, .. },
            ) if transcript.rows.get(*index).is_some_and(|shown| (shown.time, shown.key) == (row.time, row.key)) => {
                (*is_unreadable, *whole) = (!row.is_whole_in(&events), events);
            }
            (Self::Found(query, agent, seqs), ..) if query == app.stream.search.query => {
                app.search_found(&agent, &seqs)
            }
            (Self::Searched(query, coverage), ..) if query == app.stream.search.query => {
                app.stream.search.coverage = coverage
            }
            (Self::Changes(wanted, read), ..) => app.workspace.take_changes(*wanted, read),
            (Self::Diff(wanted, read), ..) => app.workspace.take_diff(wanted, read),
            (Self::Rewind { text, plan, has_failed }, ..) => app.rewind_answered(text, plan, has_failed, now()),
            (Self::Printed(call, text), ..) => _ = app.stream.printed.insert(call, text),
            (Self::Offer(at, offer), ..) if at == app.task_form.machine => app.task_form.offer = Some(offer),
            (Self::SlashCommands(commands), ..) => app.slash_commands = commands,
            (Self::Models(models), _, Mode::Menu(menu)) => menu.models = Some(models.map_err(|error| error.brief())),
            (Self::Plugins(plugins), _, Mode::Menu(menu)) => {
                menu.plugins = Some(plugins.map_err(|error| error.brief()))
            }
            _ => {}
        }
    }
}
