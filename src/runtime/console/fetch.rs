//! Fetches the texts of rows that left memory, and a row's events whole for the inspector.

use std::ops::Range;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use crate::app::transcript::Row;
use crate::app::{App, Overlay, Page};
use crate::decode::Detail;
use crate::domain::event::Event;
use crate::domain::{Seq, SessionId};
use crate::runtime::supervisor::{Supervisor, Task};

/// Events before those in view that are fetched with them, so that scrolling back finds its rows.
const MARGIN: Seq = 400;
/// A fetch that brought nothing new must not be followed by the same one at the speed of the frames.
const PAUSE: Duration = Duration::from_millis(100);

pub(super) enum Fetched {
    Excerpts(SessionId, Vec<Event>),
    Whole(Row, Vec<Event>),
}

pub(super) struct Fetcher {
    messages: UnboundedSender<Message>,
    excerpts: Option<Task>,
    whole: Option<Task>,
}

impl Fetcher {
    pub fn new(messages: UnboundedSender<Message>) -> Self {
        Self { messages, excerpts: None, whole: None }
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
        let Some(transcript) = app.open.as_ref().and_then(|root| app.board.runs.get_mut(root)?.transcript.as_mut())
        else {
            return;
        };
        match (self, &mut app.overlay) {
            (Self::Excerpts(agent, events), _) => transcript.restore(&agent, &events),
            (Self::Whole(row, events), Overlay::Page { page: Page::Row { index, whole }, .. }) => {
                if transcript.rows.get(*index).is_some_and(|shown| (shown.time, shown.key) == (row.time, row.key)) {
                    *whole = events;
                }
            }
            (Self::Whole(..), _) => {}
        }
    }
}
