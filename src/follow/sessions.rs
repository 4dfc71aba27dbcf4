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
pub struct Sessions {
    /// They are boxed, since a map's nodes are half empty and a harness can list thousands.
    by_id: BTreeMap<SessionId, Box<Listing>>,
    /// By parent, so that finding a run's sub-agents walks no other run.
    children: BTreeMap<SessionId, BTreeSet<SessionId>>,
}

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
        let mut sessions = Self::default();
        listings.into_iter().for_each(|listing| _ = sessions.insert(listing));
        sessions
    }
}

impl Sessions {
    pub fn get(&self, id: &SessionId) -> Option<&Listing> {
        self.by_id.get(id).map(Box::as_ref)
    }

    pub fn all(&self) -> impl Iterator<Item = &Listing> {
        self.by_id.values().map(Box::as_ref)
    }

    /// It takes the place of any listing of that session.
    pub fn insert(&mut self, listing: Listing) -> &Listing {
        if let Some(parent) = &listing.parent {
            self.children.entry(parent.clone()).or_default().insert(listing.id.clone());
        }
        let kept = self.by_id.entry(listing.id.clone()).or_default();
        **kept = listing;
        kept
    }

    pub fn has(&self, id: &SessionId) -> bool {
        self.by_id.contains_key(id)
    }

    pub fn root_of<'a>(&'a self, id: &'a SessionId) -> &'a SessionId {
        let ancestors = std::iter::successors(Some(id), |id| self.get(id)?.parent.as_ref());
        ancestors.take(DEPTH_LIMIT).last().unwrap_or(id)
    }

    pub fn roots(&self) -> impl Iterator<Item = &Listing> {
        self.all().filter(|listing| listing.parent.is_none())
    }

    /// The roots of which the harness says that they, or a sub-agent of theirs, are at work.
    pub fn running_roots(&self) -> BTreeSet<&SessionId> {
        self.all().filter(|listing| listing.running).map(|listing| self.root_of(&listing.id)).collect()
    }

    /// The root and its sub-agents. The root's tail is what an operator waits for, and a running sub-agent is what may
    /// need a gate, so those come first.
    pub fn members(&self, root: &SessionId) -> Vec<&Listing> {
        let (mut members, mut parents) = (Vec::from_iter(self.get(root)), vec![root]);
        while let Some(parent) = parents.pop() {
            let listed = self.children.get(parent).into_iter().flatten().filter_map(|child| self.get(child));
            // A session may have been listed anew with another parent, and parents may form a ring.
            for child in listed.filter(|child| child.parent.as_ref() == Some(parent) && child.id != *root) {
                members.push(child);
                parents.push(&child.id);
            }
        }
        members.sort_by_key(|member| (member.parent.is_some(), !member.running));
        members
    }

    /// Takes what the harness says of a session. Returns that session's listing.
    pub fn apply(&mut self, event: &HostEvent) -> Option<&Listing> {
        let (id, loaded, running) = match event {
            HostEvent::Listed(news) => {
                // Not every harness repeats the title when it loads a session.
                let titled = if news.title.is_empty() { self.get(&news.id).unwrap_or(news) } else { news };
                return Some(self.insert(Listing { title: titled.title.clone(), ..news.clone() }));
            }
            HostEvent::Loaded(id) => (id, Some(true), None),
            HostEvent::Running(id, running) => (id, running.then_some(true), Some(*running)),
            HostEvent::Unloaded(id) => (id, Some(false), Some(false)),
            HostEvent::Failed(..) | HostEvent::RequestOpened(_) | HostEvent::RequestClosed(_) => return None,
        };
        let listing = self.by_id.get_mut(id)?;
        (listing.loaded, listing.running) = (loaded.unwrap_or(listing.loaded), running.unwrap_or(listing.running));
        Some(listing)
    }

    /// The run that `wanted` names: an id or the start of one, with or without `session-`, of a root or a sub-agent.
    pub fn resolve(&self, wanted: &str) -> Result<SessionId, Unresolved> {
        let lowered = wanted.trim().to_lowercase();
        let start = lowered.strip_prefix("session-").unwrap_or(&lowered);
        let matches: Vec<_> = self.by_id.keys().filter(|id| id.bare().to_lowercase().starts_with(start)).collect();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runs_members_follow_the_newest_listings_and_survive_a_ring() {
        let listed = |(id, parent): (&str, &str)| Listing {
            id: id.into(),
            parent: (!parent.is_empty()).then(|| parent.into()),
            ..Listing::default()
        };
        let family = [("a", ""), ("b", ""), ("kid", "a"), ("grandkid", "kid"), ("moved", "a"), ("moved", "b")];
        let sessions = Sessions::from_iter(family.into_iter().chain([("x", "y"), ("y", "x")]).map(listed));
        for (root, expected) in [("a", "a kid grandkid"), ("b", "b moved"), ("x", "x y"), ("unknown", "")] {
            let members = Vec::from_iter(sessions.members(&root.into()).iter().map(|member| member.id.as_str()));
            assert_eq!(members.join(" "), expected);
        }
    }
}
