//! Which runs are followed, and what the harness says of its sessions.

use super::feeds::Tracked;
use super::{Note, Role, Supervisor};
use crate::app::board::Board;
use crate::app::transcript::Transcript;
use crate::app::watched::{History, Watched};
use crate::decode::Detail;
use crate::domain::{MINUTE, SessionId};
use crate::rpc::{HostEvent, LogReader, RpcError, Start};
use crate::runtime::rules;
use crate::store::journal::Journal;

impl Supervisor {
    /// Follows and guards the run of `root`.
    pub fn attach(&mut self, board: &mut Board, root: &SessionId, on_screen: bool) {
        if let Some((watched, tracked)) = board.runs.get_mut(root).zip(self.tracked.get_mut(root)) {
            if on_screen && watched.transcript.is_none() {
                (watched.transcript, watched.history) = (Some(Transcript::default()), History::Loading { pct: 0 });
                tracked.want_rebuild();
            }
            return;
        }
        let mut watched = Watched::new(root.clone(), rules::policy(&board.rules).into(), on_screen);
        watched.engine.set_abilities(board.peer.can);
        for request in board.requests.iter().filter(|request| board.root_of(&request.agent) == root) {
            watched.engine.request_opened(request.clone(), self.now(), self.role == Role::Console);
        }
        board.runs.insert(root.clone(), watched);
        let mut journal = self.access.state_dir.as_deref().map(|dir| Journal::of(dir, root));
        let entries = journal.as_mut().and_then(|journal| journal.read_new().ok()).unwrap_or_default();
        self.tracked.insert(root.clone(), Tracked::new(journal));
        self.replace_entries(board, root, entries);
        self.assign_roles(board);
        self.watch_at_judge(board, root);

        let mut members: Vec<_> = board.members(root).cloned().collect();
        // The root's tail is what the operator waits for, and running children are what may need a gate.
        members.sort_by_key(|member| (member.parent.is_some(), !member.running));
        members.iter().for_each(|member| self.follow(board, member, Start::Tail));
    }

    /// Attaches the runs that were left held, and from now on every run that the harness has loaded.
    pub fn guard_all(&mut self, board: &mut Board) {
        self.guards_all = true;
        self.roots_of_interest(board).iter().for_each(|root| self.attach(board, root, false));
    }

    /// Where the logs of a run stand, for a reader of its own.
    pub fn logs(&self, root: &SessionId) -> Result<Vec<LogReader>, RpcError> {
        let members = self.tracked.get(root).into_iter().flat_map(|tracked| tracked.members.values());
        members
            .filter_map(|member| {
                Some(self.link.read(member.address.clone(), member.extent.clone()?.seqs, Detail::Lean))
            })
            .collect()
    }

    /// The runs that are loaded, and the cold ones that may be held.
    pub fn roots_of_interest(&self, board: &Board) -> Vec<SessionId> {
        let may_be_held = |root| self.access.state_dir.as_deref().is_some_and(|dir| Journal::of(dir, root).may_hold());
        board
            .roots()
            .filter(|root| root.loaded || root.running || may_be_held(&root.id))
            .map(|root| root.id.clone())
            .collect()
    }

    pub(super) fn attach_loaded(&mut self, board: &mut Board) {
        let loaded = board
            .roots()
            .filter(|root| self.guards_all && (root.loaded || root.running) && !board.runs.contains_key(&root.id));
        loaded.map(|root| root.id.clone()).collect::<Vec<_>>().iter().for_each(|root| self.attach(board, root, false));
    }

    /// Memory follows open work. A run that the harness unloaded stays a while, so that its end is still told.
    pub(super) fn drop_unloaded(&mut self, board: &mut Board) {
        let now = self.now();
        let is_over = |root: &SessionId, watched: &mut Watched| {
            let is_unloaded = board.listings.get(root).is_none_or(|listing| !listing.loaded && !listing.running);
            let is_quiet =
                self.tracked.get(root).is_some_and(Tracked::is_settled) && now - watched.engine.run().latest > MINUTE;
            self.guards_all
                && is_unloaded
                && is_quiet
                && watched.transcript.is_none()
                && watched.engine.hold().is_none()
        };
        for (root, _) in board.runs.extract_if(.., is_over).collect::<Vec<_>>() {
            self.tracked.remove(&root);
        }
    }

    pub(super) fn on_host(&mut self, board: &mut Board, event: HostEvent) {
        let may_have_loaded =
            matches!(event, HostEvent::Listed(_) | HostEvent::Loaded(_) | HostEvent::Running(_, true));
        match event {
            HostEvent::Listed(mut listing) => {
                // Not every harness repeats the title when it loads a session.
                if let Some(known) = board.listings.remove(&listing.id).filter(|_| listing.title.is_empty()) {
                    listing.title = known.title;
                }
                board.listings.insert(listing.id.clone(), listing.clone());
                self.follow(board, &listing, Start::Beginning);
            }
            HostEvent::Loaded(id) => drop(board.listings.entry(id).and_modify(|listing| listing.loaded = true)),
            HostEvent::Unloaded(id) => {
                drop(board.listings.entry(id).and_modify(|listing| (listing.loaded, listing.running) = (false, false)))
            }
            HostEvent::Running(id, running) => {
                drop(board.listings.entry(id).and_modify(|listing| listing.running = running))
            }
            HostEvent::Failed(id, why) => self.notes.push(Note::Failed(board.root_of(&id).clone(), why)),
            HostEvent::RequestOpened(request) if request.is_hold_card() => {}
            HostEvent::RequestOpened(request) => {
                if let Some(watched) = board.runs.get_mut(&board.root_of(&request.agent).clone()) {
                    watched.engine.request_opened(request.clone(), self.now(), self.role == Role::Console);
                }
                board.requests.retain(|other| other.id != request.id);
                board.requests.push(request);
            }
            HostEvent::RequestClosed(id) => {
                self.notes.push(Note::RequestClosed(id.clone()));
                board.requests.retain(|request| request.id != id);
                board.runs.values_mut().for_each(|watched| watched.engine.request_closed(&id));
            }
        }
        if may_have_loaded {
            self.attach_loaded(board);
        }
    }
}
