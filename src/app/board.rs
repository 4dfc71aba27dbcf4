//! What is known of a harness and of the runs that are followed on it.

use std::collections::BTreeMap;

use super::watched::Watched;
use crate::domain::catalog::Peer;
use crate::domain::command::Address;
use crate::domain::judge::{Hook, Rules};
use crate::domain::request::Request;
use crate::domain::{Listing, Millis, SessionId};

/// Deeper than any harness nests sub-agents. It also ends a walk over parents that form a ring.
const DEPTH_LIMIT: usize = 64;

#[derive(Debug, Default)]
pub struct Board {
    /// The harness's address, without its token.
    pub address: String,
    pub peer: Peer,
    /// `None` while the link is up.
    pub outage: Option<Outage>,
    pub plugin: Plugin,
    /// Hooks that the harness doesn't call the plugin on.
    pub lacks: Vec<Hook>,
    /// Our own settings and prices.
    pub rules: Rules,
    /// Why the journal or the locks can't be kept.
    pub store_problem: Option<String>,
    pub listings: BTreeMap<SessionId, Listing>,
    /// Of all sessions, followed or not.
    pub requests: Vec<Request>,
    pub runs: BTreeMap<SessionId, Watched>,
    /// In the order in which they were written.
    pub deferred: Vec<Deferred>,
}

/// The operator's message, which the harness would not take as a steer. It is sent when the agent's turn ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Deferred {
    pub root: SessionId,
    pub to: Address,
    pub request_id: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Plugin {
    #[default]
    Absent,
    /// It was there, and was unloaded.
    Gone,
    Judging,
    /// Its judge is restarting or can't be reached, for this reason if one is known.
    Away(String),
    /// It is loaded, but its judge never ran.
    Failed(String),
}

impl Plugin {
    /// Why the judge is away, once that is more than a moment's restart of the line to it.
    pub fn trouble(&self) -> Option<&str> {
        if let Self::Away(why) = self { Some(why.as_str()).filter(|why| !why.is_empty()) } else { None }
    }

    pub fn guards(&self) -> bool {
        matches!(self, Self::Judging | Self::Away(_))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub since: Millis,
    pub why: String,
}

impl Board {
    pub fn root_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        let ancestors = std::iter::successors(Some(id), |id| self.listings.get(id)?.parent.as_ref());
        ancestors.take(DEPTH_LIMIT).last().unwrap_or(id)
    }

    pub fn roots(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values().filter(|listing| listing.parent.is_none())
    }

    /// The root and its sub-agents.
    pub fn members<'a>(&'a self, root: &'a SessionId) -> impl Iterator<Item = &'a Listing> {
        self.listings.values().filter(move |listing| self.root_of(&listing.id) == root)
    }

    pub fn deferred_in<'a>(&'a self, root: &'a SessionId) -> impl Iterator<Item = &'a Deferred> {
        self.deferred.iter().filter(move |deferred| deferred.root == *root)
    }

    pub fn title(&self, root: &SessionId) -> String {
        let logged = self.runs.get(root).map(|watched| &watched.engine.run().title);
        let titles = logged.into_iter().chain(self.listings.get(root).map(|listing| &listing.title));
        titles.into_iter().find(|title| !title.is_empty()).cloned().unwrap_or_else(|| root.short())
    }
}
