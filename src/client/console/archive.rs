//! Where a run's old events can be read again: on the harness, or in stored logs.

use std::ops::Range;

use crate::app::App;
use crate::decode::Detail;
use crate::domain::command::Address;
use crate::domain::event::Event;
use crate::domain::link::Extent;
use crate::domain::{Seq, SessionId};
use crate::follow::run::Run;
use crate::rpc::{Link, LogReader, RpcError};
use crate::store::logs::{Events, Log, StoredRun};

/// Lines of a stored log that are read before the task can be ended.
const CHUNK: usize = 2_000;

#[derive(Clone, Copy)]
pub(super) enum Archive<'a> {
    /// Without a link until the harness has first answered.
    Live(Option<&'a Link>),
    Stored(&'a StoredRun),
}

pub(super) enum Reader {
    Live(LogReader),
    Stored(Box<Events>, Range<Seq>),
}

fn stored(log: &Log, seqs: Range<Seq>, detail: Detail) -> Reader {
    Reader::Stored(Box::new(Events::near(log.clone(), seqs.start, detail)), seqs)
}

impl Archive<'_> {
    pub fn read(self, app: &App, agent: &SessionId, seqs: Range<Seq>, detail: Detail) -> Option<Reader> {
        match self {
            Self::Live(link) => link?
                .read(app.run()?.engine.session().agent(agent)?.address.clone(), seqs, detail)
                .ok()
                .map(Reader::Live),
            Self::Stored(run) => run.0.iter().find(|log| log.header.id == *agent).map(|log| stored(log, seqs, detail)),
        }
    }

    pub fn logs(self, run: &Run) -> Result<Vec<(SessionId, Reader)>, RpcError> {
        Ok(match self {
            Self::Live(link) => {
                let link = link.ok_or(RpcError::Down)?;
                let open = |(address, extent): (Address, Extent)| {
                    Ok((address.id.clone(), Reader::Live(link.read(address, extent.seqs, Detail::Lean)?)))
                };
                run.logs().into_iter().map(open).collect::<Result<_, RpcError>>()?
            }
            Self::Stored(run) => {
                run.0.iter().map(|log| (log.header.id.clone(), stored(log, 0..Seq::MAX, Detail::Lean))).collect()
            }
        })
    }
}

impl Reader {
    /// `None` after the last events.
    pub async fn next_chunk(&mut self) -> Result<Option<Vec<Event>>, RpcError> {
        let (events, seqs) = match self {
            Self::Live(reader) => return reader.next_chunk().await,
            Self::Stored(events, seqs) => (events, seqs),
        };
        loop {
            tokio::task::yield_now().await;
            let mut chunk: Vec<_> = events.by_ref().take(CHUNK).collect();
            if chunk.first().is_none_or(|first| first.seq >= seqs.end) {
                return Ok(None);
            }
            chunk.retain(|event| seqs.contains(&event.seq));
            if !chunk.is_empty() {
                return Ok(Some(chunk));
            }
        }
    }
}
