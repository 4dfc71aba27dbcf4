//! A harness's sessions as it lists them, and which run an id means.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::link::HostEvent;
use crate::domain::text::one_line;
use crate::domain::{Listing, SessionId};
use crate::words::tr;

/// Deeper than any harness nests sub-agents. It also ends a walk over parents that form a ring.
const DEPTH_LIMIT: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Sessions(pub BTreeMap<SessionId, Listing>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unresolved {
    Unknown(String),
    /// With the id and the title of each run that it matches, or of the first few.
    Ambiguous {
        wanted: String,
        count: usize,
        examples: Vec<(SessionId, String)>,
    },
}

impl Unresolved {
    /// `found` are the runs that `wanted` matches, with their titles.
    pub fn only_one(wanted: &str, found: BTreeMap<SessionId, String>) -> Result<SessionId, Self> {
        let (wanted, count) = (one_line(wanted, 60), found.len());
        match found.keys().next() {
            None => Err(Self::Unknown(wanted)),
            Some(root) if count == 1 => Ok(root.clone()),
            Some(_) => Err(Self::Ambiguous { wanted, count, examples: found.into_iter().take(3).collect() }),
        }
    }
}

impl std::fmt::Display for Unresolved {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&match self {
            Self::Unknown(id) => tr!("there-is-no-session-id", id),
            Self::Ambiguous { wanted, count, examples } => {
                let name = |(root, title): &(SessionId, String)| {
                    one_line(&format!("{} ({})", root.short(), one_line(title, 24)), 40)
                };
                let examples = Vec::from_iter(examples.iter().map(name)).join(", ");
                tr!("wanted-matches-count-sessions", wanted, count, examples)
            }
        })
    }
}

impl std::error::Error for Unresolved {}

impl FromIterator<Listing> for Sessions {
    fn from_iter<T: IntoIterator<Item = Listing>>(listings: T) -> Self {
        Self(listings.into_iter().map(|listing| (listing.id.clone(), listing)).collect())
    }
}

impl Sessions {
    pub fn get(&self, id: &SessionId) -> Option<&Listing> {
        self.0.get(id)
    }

    pub fn has(&self, id: &SessionId) -> bool {
        self.0.contains_key(id)
    }

    pub fn root_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        let ancestors = std::iter::successors(Some(id), |id| self.get(id)?.parent.as_ref());
        ancestors.take(DEPTH_LIMIT).last().unwrap_or(id)
    }

    pub fn roots(&self) -> impl Iterator<Item = &Listing> {
        self.0.values().filter(|listing| listing.parent.is_none())
    }

    /// The roots of which the harness says that they, or a sub-agent of theirs, are at work.
    pub fn running_roots(&self) -> BTreeSet<&SessionId> {
        self.0.values().filter(|listing| listing.running).map(|listing| self.root_of(&listing.id)).collect()
    }

    /// The root and its sub-agents. The root's tail is what an operator waits for, and a running sub-agent is what may
    /// need a gate, so those come first.
    pub fn members(&self, root: &SessionId) -> Vec<&Listing> {
        let is_member = |listing: &&Listing| listing.parent.is_some() && self.root_of(&listing.id) == root;
        let mut members = Vec::from_iter(self.get(root).into_iter().chain(self.0.values().filter(is_member)));
        members.sort_by_key(|member| (member.parent.is_some(), !member.running));
        members
    }

    /// Takes what the harness says of a session. Returns that session's listing.
    pub fn apply(&mut self, event: &HostEvent) -> Option<&Listing> {
        let (id, loaded, running) = match event {
            HostEvent::Listed(news) => {
                let known = self.0.entry(news.id.clone()).or_default();
                // Not every harness repeats the title when it loads a session.
                let title = if news.title.is_empty() { std::mem::take(&mut known.title) } else { news.title.clone() };
                *known = Listing { title, ..news.clone() };
                return Some(known);
            }
            HostEvent::Loaded(id) => (id, Some(true), None),
            HostEvent::Running(id, running) => (id, running.then_some(true), Some(*running)),
            HostEvent::Unloaded(id) => (id, Some(false), Some(false)),
            HostEvent::Failed(..) | HostEvent::RequestOpened(_) | HostEvent::RequestClosed(_) => return None,
        };
        let listing = self.0.get_mut(id)?;
        (listing.loaded, listing.running) = (loaded.unwrap_or(listing.loaded), running.unwrap_or(listing.running));
        Some(listing)
    }

    /// The run that `wanted` names: an id or the start of one, with or without `session-`, of a root or a sub-agent.
    pub fn resolve(&self, wanted: &str) -> Result<SessionId, Unresolved> {
        let lowered = wanted.trim().to_lowercase();
        let start = lowered.strip_prefix("session-").unwrap_or(&lowered);
        let matches: Vec<_> = self.0.keys().filter(|id| id.bare().to_lowercase().starts_with(start)).collect();
        let exact = matches.iter().find(|id| id.bare().len() == start.len());
        let roots: BTreeSet<_> =
            exact.map_or(&matches[..], std::slice::from_ref).iter().map(|id| self.root_of(id)).collect();
        let titled = |root: &SessionId| {
            let title = self.get(root).map(|listing| listing.title.clone()).filter(|title| !title.is_empty());
            (root.clone(), title.unwrap_or_else(|| root.short()))
        };
        Unresolved::only_one(wanted, roots.into_iter().map(titled).collect())
    }
}
