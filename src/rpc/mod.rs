//! The link to a harness: login, reconnect, paging. Nothing above this module sees the wire's JSON.

mod endpoint;
mod error;
mod feed;
mod history;
mod http;
mod judge_link;
mod link;
mod release;
mod slash;
mod socket;

pub use endpoint::{Endpoint, NotAUrl, Secret};
pub use error::RpcError;
pub use feed::{Extent, FeedEvent, Start};
pub use history::LogReader;
pub use http::Http;
pub use judge_link::{JudgeEvent, plugin_state};
pub use link::{Link, LinkEvent};
pub use release::Release;

use crate::domain::event::{Delta, Event};
use crate::domain::request::Request;
use crate::domain::{Listing, Millis, Seq, SessionId};

/// What a harness says about all its sessions.
#[derive(Debug)]
pub enum HostEvent {
    Listed(Listing),
    Unloaded(SessionId),
    Running(SessionId, bool),
    Failed(SessionId, String),
    RequestOpened(Request),
    RequestClosed(String),
}

/// A stretch of a log, in order.
#[derive(Debug, Default)]
struct Page {
    events: Vec<Event>,
    has_more: bool,
}

/// The end of a log.
#[derive(Debug, Default)]
struct Snapshot {
    page: Page,
    /// One past its last event.
    end: Seq,
    created: Millis,
    is_seeded: bool,
    /// The reply that is being written.
    streamed: Vec<Delta>,
}

#[derive(Debug)]
enum Followed {
    Snapshot(Snapshot),
    Event(Event),
    Delta(Delta),
}

/// Runs `decode` so that a text of many megabytes doesn't keep the socket's tasks from their thread.
fn without_blocking<T>(bytes: usize, decode: impl FnOnce() -> T) -> T {
    if bytes > 256 * 1024 { tokio::task::block_in_place(decode) } else { decode() }
}
