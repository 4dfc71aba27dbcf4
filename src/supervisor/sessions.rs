//! Which runs are followed and which are forgotten, and what the harness says of its sessions.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Supervisor;
use super::messages::{Note, Output};
use super::protection::Enforcer;
use super::run::{History, Run};
use crate::domain::link::{HostEvent, Start};
use crate::domain::{DAY, MINUTE, Millis, SECOND, SessionId};
use crate::engine::Policies;
use crate::protocol::{Role, ToJudge};
use crate::transcript::Transcript;

/// Of the finished runs that the harness keeps loaded, this many stay in memory. The others return with their next turn.
pub(super) const FINISHED_KEPT: usize = 100;
/// A finished run stays at least this long, so that its end is announced.
pub(super) const LINGER: Millis = 5 * SECOND;

impl Supervisor {
    pub(super) fn attach(&mut self, root: &SessionId) {
        // To the web harness, a run that another process is writing looks as if it had crashed.
        if self.board.runs.contains_key(root) || self.board.is_headless_at_work(root) {
            return;
        }
        let mut run = Run::new(root.clone(), Policies::new(&self.board.rules, self.board.folder(root)), false);
        run.engine.set_abilities(self.board.peer.can);
        for request in self.board.requests.iter().filter(|request| self.board.root_of(&request.agent) == root) {
            run.engine.request_opened(request.clone(), self.now, self.board.role == Role::Console);
        }
        let was_followed = self.board.dormant.remove(root) == Some(true);
        let is_cold = self.board.listings.get(root).is_some_and(|root| !root.loaded && !root.running);
        run.engine.set_day(self.board.day);
        run.following.since = self.board.outage.as_ref().map_or(self.now, |outage| outage.since);
        run.following.is_first_guard = !was_followed && !is_cold && !self.board.plugin.guards();
        if self.board.plugin.guards() {
            run.enforcer = Enforcer::Judge(None);
        }
        self.board.runs.insert(root.clone(), run);
        self.look_at(vec![root.clone()]);
        self.watch_at_judge(root);

        let mut members: Vec<_> = self.board.members(root).cloned().collect();
        // The root's tail is what the operator waits for, and running children are what may need a gate.
        members.sort_by_key(|member| (member.parent.is_some(), !member.running));
        members.iter().for_each(|member| self.feed(member, Start::Tail));
    }

    pub(super) fn follow_watched(&mut self, turns: BTreeMap<SessionId, u32>) {
        for (root, turn) in
            turns.into_iter().filter(|(root, _)| self.board.listings.contains_key(root)).collect::<Vec<_>>()
        {
            self.attach(&root);
            self.board.runs.get_mut(&root).into_iter().for_each(|run| run.engine.set_watched(turn));
        }
    }

    pub(super) fn show(&mut self, root: &SessionId) {
        self.attach(root);
        for (id, run) in &mut self.board.runs {
            if id != root {
                run.transcript = None;
            } else if run.transcript.is_none() {
                run.transcript = Some(Transcript::default());
                run.history = History::Loading { pct: 0 };
                run.following.want_rebuild();
            }
        }
    }

    pub(super) fn follow_all(&mut self, may_be_held: &[SessionId]) {
        self.follows_all = true;
        may_be_held.iter().for_each(|root| self.attach(root));
        self.attach_loaded();
    }

    /// Follows what runs, and the newest of what is loaded and idle.
    pub(super) fn attach_loaded(&mut self) {
        if !self.follows_all {
            return;
        }
        let board = &self.board;
        let running = board.running_roots();
        let mut loaded: Vec<_> = board.roots().filter(|root| root.loaded || running.contains(&root.id)).collect();
        loaded.sort_by_key(|root| Reverse(root.prompted_at));
        let is_wanted =
            |rank, root| running.contains(root) || (rank < FINISHED_KEPT && !board.dormant.contains_key(root));
        let roots: Vec<_> =
            loaded.iter().enumerate().map(|(rank, root)| (root.id.clone(), is_wanted(rank, &root.id))).collect();
        for (root, is_wanted) in roots {
            if is_wanted {
                self.attach(&root);
            } else if !self.board.runs.contains_key(&root) {
                self.board.dormant.entry(root).or_default();
            }
        }
        self.recent_cold_roots().iter().for_each(|root| self.attach(root));
    }

    /// They are read for the list and for the daily budget. A guard without one has no use for them.
    fn recent_cold_roots(&self) -> Vec<SessionId> {
        let is_needed = self.board.role == Role::Console || !self.board.rules.daily_budget().is_zero();
        if is_needed { self.board.recent_cold_roots(self.now) } else { Vec::new() }
    }

    /// Memory follows open work.
    pub(super) fn forget_finished(&mut self) {
        if !self.follows_all || self.board.outage.is_some() {
            return;
        }
        let board = &self.board;
        let is_over = |run: &&Run| {
            let is_listed_running = board.listings.get(&run.engine.session().id).is_some_and(|root| root.running);
            run.transcript.is_none() && run.is_settled() && run.is_finished(self.now) && !is_listed_running
        };
        let mut finished: Vec<_> = board.runs.values().filter(is_over).map(|run| (run.last_active(), run)).collect();
        finished.sort_by_key(|(active, _)| Reverse(*active));
        let mut forgotten = Vec::new();
        for (rank, (active, run)) in finished.into_iter().enumerate() {
            let session = run.engine.session();
            let is_loaded = board.listings.get(&session.id).is_some_and(|root| root.loaded);
            let quiet = self.now - active;
            let is_recent = board.listings.get(&session.id).is_some_and(|root| root.prompted_at > self.now - DAY);
            if (rank >= FINISHED_KEPT && quiet > LINGER) || (!is_loaded && !is_recent && quiet > MINUTE) {
                forgotten.push((session.id.clone(), is_loaded));
            }
        }
        for (root, is_loaded) in forgotten {
            self.board.runs.remove(&root);
            self.board.dormant.extend(is_loaded.then(|| (root.clone(), true)));
            self.output(Output::ToJudge(ToJudge::Unwatch { root: root.clone() }));
            self.output(Output::Forget(root));
        }
    }

    pub(super) fn on_host(&mut self, event: HostEvent) {
        let listings = &mut self.board.listings;
        let woken = match event {
            HostEvent::Listed(mut listing) => {
                // Not every harness repeats the title when it loads a session.
                if let Some(known) = listings.remove(&listing.id).filter(|_| listing.title.is_empty()) {
                    listing.title = known.title;
                }
                listings.insert(listing.id.clone(), listing.clone());
                self.feed(&listing, Start::Beginning);
                (listing.loaded || listing.running).then_some(listing.id)
            }
            HostEvent::Loaded(id) => listings.get_mut(&id).map(|listing| {
                listing.loaded = true;
                id
            }),
            HostEvent::Running(id, running) => {
                listings.get_mut(&id).into_iter().for_each(|listing| listing.running = running);
                (running && listings.contains_key(&id)).then_some(id)
            }
            HostEvent::Unloaded(id) => {
                if let Some(listing) = listings.get_mut(&id) {
                    listing.loaded = false;
                    listing.running = false;
                }
                self.board.dormant.remove(&id);
                None
            }
            HostEvent::Failed(id, why) => return self.note(Note::Failed(self.board.root_of(&id).clone(), why)),
            HostEvent::RequestOpened(request) if request.is_hold_card() => None,
            HostEvent::RequestOpened(request) => {
                if let Some(run) = self.board.runs.get_mut(&self.board.root_of(&request.agent).clone()) {
                    run.engine.request_opened(request.clone(), self.now, self.board.role == Role::Console);
                }
                self.board.requests.retain(|other| other.id != request.id);
                self.board.requests.push(request);
                None
            }
            HostEvent::RequestClosed(id) => {
                self.board.requests.retain(|request| request.id != id);
                self.board.runs.values_mut().for_each(|run| run.engine.request_closed(&id));
                return self.note(Note::RequestClosed(id));
            }
        };
        let root = woken.map(|id| self.board.root_of(&id).clone());
        if let Some(root) = root.filter(|root| self.follows_all && self.board.listings.contains_key(root)) {
            self.attach(&root);
        }
    }
}
