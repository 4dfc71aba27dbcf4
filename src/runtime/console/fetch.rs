//! Fetches what the screen wants and memory doesn't hold: old texts, a row whole, a search's matches, a menu's list.

use std::ops::Range;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use crate::app::menus::MenuKind;
use crate::app::transcript::Row;
use crate::app::{App, Overlay, Page};
use crate::decode::Detail;
use crate::domain::catalog::PluginRow;
use crate::domain::event::Event;
use crate::domain::usage::Route;
use crate::domain::{Seq, SessionId};
use crate::rpc::RpcError;
use crate::runtime::supervisor::{Supervisor, Task};

/// Events before those in view that are fetched with them, so that scrolling back finds its rows.
const MARGIN: Seq = 400;
/// A fetch that brought nothing new must not be followed by the same one at the speed of the frames.
const PAUSE: Duration = Duration::from_millis(100);

/// The logs are read for a search once the typing pauses this long.
const NEXT_KEY: Duration = Duration::from_millis(150);

pub(super) enum Fetched {
    Excerpts(SessionId, Vec<Event>),
    Whole(Row, Vec<Event>),
    /// The events of one log that match the query; with no log, the search is over.
    Found(String, Option<(SessionId, Vec<Seq>)>),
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

    pub fn fetch_excerpts(&mut self, app: &App, supervisor: &Supervisor, agent: SessionId, seqs: Range<Seq>) {
        let address =
            app.watched().and_then(|watched| watched.engine.run().agent(&agent)).map(|agent| agent.address.clone());
        let Some(address) = address.filter(|_| self.excerpts.as_ref().is_none_or(Task::is_finished)) else { return };
        let Ok(mut reader) = supervisor.link.read(address, seqs.start.saturating_sub(MARGIN)..seqs.end, Detail::Lean)
        else {
            return;
        };
        let messages = self.messages.clone();
        self.excerpts = Some(Task::spawn(async move {
            while let Ok(Some(events)) = reader.next_chunk().await {
                let _ = messages.send(Message::Fetched(Fetched::Excerpts(agent.clone(), events)));
            }
            tokio::time::sleep(PAUSE).await;
        }));
    }

    /// Ends the search before it.
    pub fn search(&mut self, app: &App, supervisor: &Supervisor) {
        let (query, messages) = (app.search.query.clone(), self.messages.clone());
        let logs = app.open.as_ref().filter(|_| !query.is_empty()).map(|root| supervisor.logs(root));
        self.search = logs.map(|logs| {
            Task::spawn(async move {
                tokio::time::sleep(NEXT_KEY).await;
                let (lowered, tell) = (query.to_lowercase(), |found| {
                    drop(messages.send(Message::Fetched(Fetched::Found(query.clone(), found))))
                });
                for mut log in logs {
                    let mut seqs = Vec::new();
                    while let Ok(Some(events)) = log.next_chunk().await {
                        seqs.extend(events.iter().filter(|event| event.mentions(&lowered)).map(|event| event.seq));
                    }
                    tell(Some((log.address.id.clone(), seqs)));
                }
                tell(None);
            })
        });
    }

    pub fn fetch_menu(&mut self, supervisor: &Supervisor, kind: MenuKind) {
        let (link, messages) = (supervisor.link.clone(), self.messages.clone());
        self.menu = Some(Task::spawn(async move {
            let fetched = if kind == MenuKind::Models {
                Fetched::Models(link.models().await)
            } else {
                Fetched::Plugins(link.plugins().await)
            };
            let _ = messages.send(Message::Fetched(fetched));
        }));
    }

    pub fn fetch_whole(&mut self, app: &App, supervisor: &Supervisor, row: Row) {
        let agent = app
            .transcript()
            .and_then(|transcript| app.watched()?.engine.run().agent(&transcript.agents[row.agent as usize]));
        let read = |seq: Seq| supervisor.link.read(agent?.address.clone(), seq..seq + 1, Detail::WithJson).ok();
        let (readers, messages): (Vec<_>, _) = (row.seqs().filter_map(read).collect(), self.messages.clone());
        self.whole = Some(Task::spawn(async move {
            let mut events = Vec::new();
            for mut reader in readers {
                events.extend(reader.next_chunk().await.into_iter().flatten().flatten());
            }
            let _ = messages.send(Message::Fetched(Fetched::Whole(row, events)));
        }));
    }
}

impl Fetched {
    pub fn store(self, app: &mut App) {
        let transcript = app.open.as_ref().and_then(|root| app.board.runs.get_mut(root)?.transcript.as_mut());
        match (self, transcript, &mut app.overlay) {
            (Self::Excerpts(agent, events), Some(transcript), _) => transcript.restore(&agent, &events),
            (Self::Whole(row, events), Some(transcript), Overlay::Page { page: Page::Row { index, whole }, .. })
                if transcript.rows.get(*index).is_some_and(|shown| (shown.time, shown.key) == (row.time, row.key)) =>
            {
                *whole = events;
            }
            (Self::Found(query, found), ..) if query == app.search.query => match found {
                Some((agent, seqs)) => app.search_found(&agent, &seqs),
                None => app.search.is_reading = false,
            },
            (Self::Models(models), ..) => app.models = Some(models.map_err(|error| error.brief())),
            (Self::Plugins(plugins), ..) => app.plugins = Some(plugins.map_err(|error| error.brief())),
            _ => {}
        }
    }
}
