//! Follows a run's logs into an engine: first the tail, then what comes live, and meanwhile the whole history.
//!
//! The daemon follows runs to guard them, and a console to show one. Like the engine, this has no socket or clock.

mod feeds;
mod gap;
mod rebuild;
pub mod run;
pub mod sessions;
pub mod streaming;

use self::run::Replay;
use crate::domain::command::Address;
use crate::domain::link::{Extent, FeedEvent, Start};
use crate::domain::link_error::RpcError;
use crate::domain::{Listing, SessionId};

/// What is to be read from the harness for one run. A `serial` tells the answers from those to an earlier request.
#[derive(Debug)]
pub enum ReadRequest {
    /// Send [`Read::Feed`] for this session until told to stop.
    Feed { serial: u64, listing: Listing, start: Start },
    /// Pass these logs to the replay in order of time, and answer with [`Read::History`].
    History { serial: u64, logs: Vec<(Address, Extent)>, replay: Replay },
    /// End all reading of the run.
    Stop,
}

#[derive(Debug)]
pub enum Read {
    Feed { serial: u64, agent: SessionId, event: FeedEvent },
    Progress { serial: u64, pct: u64 },
    History { serial: u64, outcome: Result<Replay, RpcError> },
}

/// Gives out the serials of read requests.
#[derive(Debug, Default)]
pub struct Serials(u64);

impl Serials {
    pub fn take(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}
