//! The list of sessions to pick from.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::board::Board;
use super::keys::Action;
use super::scroll::Scroll;
use super::{App, Intent};
use crate::domain::text::one_line;
use crate::domain::words::tr;
use crate::domain::{Listing, Millis, SessionId};

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Held,
    Waiting,
    Stalled,
    Running,
    Idle,
}

impl Activity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Held => tr("held"),
            Self::Waiting => tr("waiting"),
            Self::Stalled => tr("stalled"),
            Self::Running => tr("running"),
            Self::Idle => tr("idle"),
        }
    }

    pub fn needs_person(self) -> bool {
        self <= Self::Stalled
    }
}

/// The roots, the most urgent first. Holds and stalls are known only of runs that are followed.
pub fn ranked(board: &Board, now: Millis) -> Vec<(Activity, &Listing)> {
    let running: BTreeSet<_> =
        board.listings.values().filter(|listing| listing.running).map(|l| board.root_of(&l.id)).collect();
    let activity = |root: &SessionId| match board.runs.get(root).map(|watched| &watched.engine) {
        Some(engine) if engine.hold().is_some() => Activity::Held,
        _ if board.requests.iter().any(|request| board.root_of(&request.agent) == root) => Activity::Waiting,
        Some(engine) if engine.stalled_for(now).is_some() => Activity::Stalled,
        _ if running.contains(root) => Activity::Running,
        _ => Activity::Idle,
    };
    let mut rows: Vec<_> = board.roots().map(|listing| (activity(&listing.id), listing)).collect();
    rows.sort_by_key(|(activity, listing)| (*activity, Reverse(listing.prompted_at)));
    rows
}

/// It names a session, not a place, since the list reorders itself.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub id: Option<SessionId>,
    pub scroll: Scroll,
    /// Only sessions whose title, folder, id or sub-agent holds it are listed.
    pub query: String,
}

impl App {
    pub fn listed(&self, now: Millis) -> Vec<(Activity, &Listing)> {
        let (mut rows, query) = (ranked(&self.board, now), self.list.query.to_lowercase());
        let texts = |listing: &Listing| {
            let children = self
                .board
                .runs
                .get(&listing.id)
                .into_iter()
                .flat_map(|watched| watched.engine.run().children.values().map(|child| child.name()));
            [self.board.title(&listing.id), listing.cwd.clone(), listing.id.bare().to_owned()]
                .into_iter()
                .chain(children)
                .collect::<Vec<_>>()
        };
        rows.retain(|(_, listing)| {
            query.is_empty() || texts(listing).iter().any(|text| text.to_lowercase().contains(&query))
        });
        rows
    }

    pub(super) fn in_list(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let (rows, mut scroll) = (self.listed(now), self.list.scroll.clone());
        scroll.cursor = Some(self.list.position(&rows));
        self.list.id = rows.get(scroll.apply_within(action, rows.len())).map(|(_, listing)| listing.id.clone());
        match (action, self.list.id.clone()) {
            (Action::Inspect, Some(root)) => {
                self.came_from_list = true;
                return self.open_run(root);
            }
            (Action::Back, _) => self.list.query.clear(),
            _ => {}
        }
        Vec::new()
    }

    fn open_run(&mut self, root: SessionId) -> Vec<Intent> {
        (self.scroll, self.filter, self.search) = Default::default();
        (self.open, self.list.id) = (Some(root.clone()), Some(root.clone()));
        vec![Intent::Open(root)]
    }

    /// The runs that need a person, the one on screen aside.
    pub fn needing_attention(&self, now: Millis) -> usize {
        ranked(&self.board, now)
            .iter()
            .filter(|(activity, listing)| activity.needs_person() && Some(&listing.id) != self.open.as_ref())
            .count()
    }

    /// It goes round them, from the worst.
    pub(super) fn open_next_in_need(&mut self, now: Millis) -> Vec<Intent> {
        let rows = ranked(&self.board, now).into_iter().filter(|(activity, _)| activity.needs_person());
        let roots: Vec<_> = rows.map(|(_, listing)| listing.id.clone()).collect();
        let after = roots.iter().position(|root| Some(root) == self.open.as_ref()).map_or(0, |at| at + 1);
        match roots.iter().cycle().nth(after).filter(|root| Some(*root) != self.open.as_ref()) {
            Some(root) => {
                self.came_from_list = true;
                self.open_run(root.clone())
            }
            None => {
                self.tell(tr("No other session needs you"), now);
                Vec::new()
            }
        }
    }
}

impl Selection {
    pub fn position(&self, rows: &[(Activity, &Listing)]) -> usize {
        rows.iter().position(|(_, listing)| Some(&listing.id) == self.id.as_ref()).unwrap_or(0)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unresolved {
    #[error("there is no session `{0}`.\nRun it without --session to see which there are.")]
    Unknown(String),
    #[error("`{wanted}` matches {count} sessions, such as {examples}.\nGive more of the id.")]
    Ambiguous { wanted: String, count: usize, examples: String },
}

/// The run that `wanted` names: an id or the start of one, with or without `session-`, of a root or a sub-agent.
pub fn resolve(board: &Board, wanted: &str) -> Result<SessionId, Unresolved> {
    let lowered = wanted.trim().to_lowercase();
    let start = lowered.strip_prefix("session-").unwrap_or(&lowered);
    let matches: Vec<_> = board.listings.keys().filter(|id| id.bare().to_lowercase().starts_with(start)).collect();
    let exact = matches.iter().find(|id| id.bare().len() == start.len());
    let roots: BTreeSet<_> =
        exact.map_or(&matches[..], std::slice::from_ref).iter().map(|id| board.root_of(id)).collect();
    let name = |root: &&SessionId| one_line(&format!("{} ({})", root.short(), one_line(&board.title(root), 24)), 40);
    match roots.first() {
        None => Err(Unresolved::Unknown(one_line(wanted, 60))),
        Some(root) if roots.len() == 1 => Ok((*root).clone()),
        Some(_) => {
            let examples = roots.iter().take(3).map(name).collect::<Vec<_>>().join(", ");
            Err(Unresolved::Ambiguous { wanted: one_line(wanted, 60), count: roots.len(), examples })
        }
    }
}
