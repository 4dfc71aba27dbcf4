//! What a link to a harness reports, whichever wire it speaks.

use std::ops::Range;

use super::catalog::Peer;
use super::event::{Delta, Event};
use super::link_error::RpcError;
use super::request::Request;
use super::{Listing, Millis, Seq, SessionId};

/// What each new connection finds.
#[derive(Clone, Debug, Default)]
pub struct Greeting {
    pub peer: Peer,
    pub listings: Vec<Listing>,
}

#[derive(Clone, Debug)]
pub enum LinkEvent {
    /// Every request that still waits follows as a host event.
    Up(Greeting),
    /// Also after each failed try.
    Down(RpcError),
    Host(HostEvent),
}

/// What a harness says about all its sessions.
#[derive(Clone, Debug)]
pub enum HostEvent {
    Listed(Listing),
    Loaded(SessionId),
    Unloaded(SessionId),
    Running(SessionId, bool),
    Failed(SessionId, String),
    RequestOpened(Request),
    RequestClosed(String),
}

impl HostEvent {
    /// `None` for the end of a request, which names only that request.
    pub fn session(&self) -> Option<&SessionId> {
        match self {
            Self::Listed(Listing { id, .. }) | Self::RequestOpened(Request { agent: id, .. }) => Some(id),
            Self::Loaded(id) | Self::Unloaded(id) | Self::Running(id, _) | Self::Failed(id, _) => Some(id),
            Self::RequestClosed(_) => None,
        }
    }
}

/// Where the feed of a session's events begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// Its past is history: send the tail, then what follows.
    Tail,
    /// It began while we watched: all of it is live.
    Beginning,
}

/// The part of a log that is the session's own, and that its feed has reported so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub seqs: Range<Seq>,
    pub created: Millis,
}

#[derive(Clone, Debug)]
pub enum FeedEvent {
    /// The log so far is history, and these are its last events.
    Tail {
        extent: Extent,
        events: Vec<Event>,
    },
    /// What we were told last is not in the log: the harness crashed or was upgraded. The log so far is history again.
    Rewound(Extent),
    /// With `caught_up` false, more of a gap follows.
    Live {
        extent: Extent,
        events: Vec<Event>,
        caught_up: bool,
    },
    Delta(Delta),
    /// The log is of a format that we don't know, so the harness is a newer one.
    NewerFormat,
    /// It is tried again.
    Unreadable(RpcError),
}
