//! Which runs are read, and through which harness.
//!
//! What works or may be held is read at once. The rest of the last 24 hours follows a few at a time, unless a summary
//! spares that.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Supervisor;
use super::harness::{Harness, Link};
use super::messages::{HarnessId, Output, StoredLogs};
use super::runs::Supervised;
use super::summaries::FINISHED_KEPT;
use crate::domain::link::{HostEvent, Start};
use crate::domain::record::StoreProblem;
use crate::domain::{DAY, Listing, SessionId};
use crate::engine::Policies;
use crate::follow::ReadRequest;
use crate::follow::run::{Replay, Run};
use crate::guards::entry::Entry;
use crate::protocol::view::Plugin;
use crate::protocol::{Reply, Role};

/// Runs at rest that are being read at one time.
const READ_AT_ONCE: usize = 6;

impl Supervisor {
    /// Begins to follow the run over the wire. Its journal comes first, since that may disarm it.
    pub(super) fn attach(&mut self, id: HarnessId, root: &SessionId) {
        let is_known = self.runs.contains_key(root) || self.arriving.contains_key(root);
        let Some(harness) = self.best_harness(root, id).filter(|_| !is_known) else { return };
        let Some(listing) = harness.sessions.get(root) else { return };
        let rules = self.rules_for(harness, Some(root));
        let mut run = Run::new(root.clone(), Policies::new(&rules, &listing.cwd), false);
        if let Link::Down { since, .. } = harness.link {
            run.on_link_down(since);
        }
        let owes_look = listing.loaded && !self.records.watched.contains_key(root) && !self.queue.has_at_work(root);
        self.runs.insert(
            root.clone(),
            Box::new(Supervised { owes_look, ..Supervised::new(run, harness.id, rules, self.now) }),
        );
        self.output(Output::ReadJournal(root.clone()));
        self.restore_present(root);
    }

    /// Gives the run's engine what no log has: the requests that wait, and whether its turn was watched.
    pub(super) fn restore_present(&mut self, root: &SessionId) {
        let Some((_, harness, now)) = self.run_in_memory(root) else { return };
        let is_attended = self.watches_of(harness.id).any(|(_, watch)| watch.role == Role::Console);
        let of_run = harness.requests.iter().filter(|request| harness.sessions.root_of(&request.agent) == root);
        let requests = Vec::from_iter(of_run.cloned());
        let Some(Supervised { run: Run { engine, .. }, .. }) = self.runs.get_mut(root).map(Box::as_mut) else { return };
        for request in requests {
            if engine.waiting().iter().all(|waiting| waiting.request.id != request.id) {
                engine.request_opened(request, now, is_attended);
            }
        }
        self.records.watched.get(root).into_iter().for_each(|watched| engine.set_watched(watched.turn));
        self.touched.insert(root.clone());
    }

    pub(super) fn on_journal(&mut self, root: &SessionId, entries: Vec<Entry>, trouble: Option<String>) {
        match trouble.map(|why| StoreProblem::JournalNotRead(root.clone(), why)) {
            Some(problem) => self.records.unreadable_journals.insert(root.clone(), problem),
            None => self.records.unreadable_journals.remove(root),
        };
        if let Some(supervised) = self.runs.get_mut(root).filter(|supervised| !supervised.has_journal) {
            supervised.has_journal = true;
            supervised.run.set_entries(entries.clone());
            self.open_feeds(root, Start::Tail);
            self.send_to_followers(root, || Reply::Entries(root.clone(), entries.clone()));
            self.touched.insert(root.clone());
        }
        self.on_journal_of_arriving(root, entries);
    }

    /// Opens a feed for each session of the run that has none. One that began while the run was followed takes `start`.
    pub(super) fn open_feeds(&mut self, root: &SessionId, start: Start) {
        let Some((supervised, harness, _)) = self.run_in_memory(root) else { return };
        let (id, start) = (harness.id, if supervised.run.has_feed(root) { start } else { Start::Tail });
        let members = Vec::from_iter(harness.sessions.members(root).into_iter().cloned());
        members.iter().for_each(|member| self.start_feed(id, root, member, start));
    }

    /// For a session that the harness has just listed.
    pub(super) fn open_feed(&mut self, id: HarnessId, root: &SessionId, listing: &Listing, start: Start) {
        if self.runs.get(root).is_some_and(|supervised| supervised.run.has_feed(root)) {
            self.start_feed(id, root, listing, start);
        }
    }

    fn start_feed(&mut self, id: HarnessId, root: &SessionId, listing: &Listing, start: Start) {
        let is_over_wire = |run: &&mut Box<Supervised>| run.harness == id && run.has_journal && run.hooks.is_none();
        let supervised = self.runs.get_mut(root).filter(is_over_wire);
        // The plugin may have told of a sub-agent that the wire lists only now, and no event must count twice.
        let is_told = |run: &Run| run.engine.session().agent(&listing.id).is_some_and(|agent| agent.logged_at > 0);
        let start = if supervised.as_ref().is_some_and(|it| is_told(&it.run)) { Start::Tail } else { start };
        if let Some(request) = supervised.and_then(|it| it.run.open_feed(listing, start, &mut self.serials)) {
            self.request_read(root, request);
        }
    }

    pub(super) fn request_read(&mut self, root: &SessionId, request: ReadRequest) {
        if let Some((_, harness, _)) = self.run_in_memory(root).filter(|(_, harness, _)| !harness.is_headless()) {
            let (harness, home) = (harness.id, harness.files.dsh_home.clone());
            self.output(Output::Read { harness, root: root.clone(), request, home });
        }
    }

    pub(super) fn forget_run(&mut self, root: &SessionId) {
        self.request_read(root, ReadRequest::Stop);
        self.runs.remove(root);
        self.outdate_view(root);
    }

    /// Several harnesses list a run where they share a home, or where two addresses lead to one harness. The one that
    /// has it loaded keeps it through an outage, since to the others a turn at work looks as if it had crashed.
    fn best_harness(&self, root: &SessionId, preferred: HarnessId) -> Option<&Harness> {
        let fitness = |harness: &&Harness| {
            let is_loaded = harness.sessions.get(root).is_some_and(|listing| listing.loaded);
            (is_loaded, harness.is_linked(), harness.connection().is_some(), harness.id == preferred)
        };
        self.harnesses
            .values()
            .filter(|harness| !harness.is_headless() && harness.sessions.has(root))
            .max_by_key(fitness)
    }

    pub(super) fn move_to_best_harness(&mut self, root: &SessionId) {
        let Some(supervised) = self.runs.get(root).filter(|supervised| supervised.hooks.is_none()) else { return };
        let best = self.best_harness(root, supervised.harness).map(|harness| harness.id);
        if let Some(best) = best.filter(|best| *best != supervised.harness) {
            self.follow_over_wire(root, best);
        }
    }

    /// Goes on with a run that was followed in another way until now.
    pub(super) fn follow_over_wire(&mut self, root: &SessionId, id: HarnessId) {
        self.request_read(root, ReadRequest::Stop);
        self.close_requests_left_behind(root, id);
        let (Some(supervised), Some(harness)) = (self.runs.get_mut(root), self.harnesses.get(&id)) else { return };
        (supervised.harness, supervised.hooks, supervised.read_from) = (id, None, self.now);
        supervised.run.engine.set_position(crate::engine::Position::Wire);
        supervised.run.engine.set_lacking(&[]);
        supervised.run.close_feeds();
        match harness.link {
            Link::Down { since, .. } => supervised.run.on_link_down(since),
            _ => supervised.run.on_link_up(self.now + harness.ahead),
        }
        self.open_feeds(root, Start::Tail);
        self.apply_rules(root);
        self.restore_present(root);
    }

    /// A request lives in the process that made it. One that went along to harness `id` would time out a later one there.
    pub(super) fn close_requests_left_behind(&mut self, root: &SessionId, id: HarnessId) {
        let moving = self.runs.get_mut(root).map(Box::as_mut).filter(|supervised| supervised.harness != id);
        let Some((Supervised { run, .. }, harness)) = moving.zip(self.harnesses.get(&id)) else { return };
        let waiting = run.engine.waiting().iter().map(|waiting| waiting.request.id.clone());
        for left in Vec::from_iter(waiting.filter(|id| harness.requests.iter().all(|request| request.id != *id))) {
            run.engine.request_closed(&left);
        }
    }

    /// The harness has loaded the run, or one of its agents has begun to work.
    pub(super) fn on_woken(&mut self, id: HarnessId, root: &SessionId) {
        self.forget_summary(root);
        match self.harnesses.get_mut(&id) {
            _ if self.runs.contains_key(root) => self.move_to_best_harness(root),
            // The plugin is about to tell of it, unless it only sits there.
            Some(harness) if harness.plugin == Plugin::Connected => harness.unread.push_back(root.clone()),
            _ => self.attach(id, root),
        }
    }

    pub(super) fn scan_home(&mut self, id: HarnessId) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        harness.stored = None;
        match harness.files.dsh_home.clone() {
            Some(home) => self.output(Output::ScanHome(id, home)),
            None => self.on_home_scanned(id, BTreeMap::new()),
        }
    }

    pub(super) fn on_home_scanned(&mut self, id: HarnessId, mut logs: BTreeMap<SessionId, StoredLogs>) {
        logs.retain(|root, _| !self.is_of_drill(id, root));
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        // A client names its own home, which is the harness's only if it holds the harness's sessions.
        if harness.sessions.roots().any(|root| logs.contains_key(&root.id)) {
            harness.home = harness.files.home_id();
        }
        match harness.home {
            Some(home) => self.records.ledger.claim(home, |root| logs.contains_key(root)),
            None => logs.clear(),
        }
        // A harness that is down has not kept a run whose logs are free.
        let is_free = |root: &SessionId| logs.get(root).is_none_or(|logs| !logs.is_locked);
        let free = Vec::from_iter(harness.sessions.roots().map(|root| root.id.clone()).filter(is_free));
        harness.stored = Some(logs);
        for other in self.harnesses.values_mut().filter(|other| other.id != id && other.is_down()) {
            free.iter().for_each(|root| _ = other.sessions.apply(&HostEvent::Unloaded(root.clone())));
        }
        self.check_summaries(id);
        self.queue_unread(id);
        self.outdate_all_views();
    }

    /// Finds the runs of the harness that are neither in memory nor summed up, and should be.
    pub(super) fn queue_unread(&mut self, id: HarnessId) {
        let Some(harness) = self.harnesses.get(&id) else { return };
        let (records, running) = (&self.records, harness.sessions.running_roots());
        let mut loaded = Vec::from_iter(harness.sessions.roots().filter(|root| root.loaded));
        loaded.sort_by_key(|root| Reverse(root.prompted_at));
        // Over the wire, the first events of a turn are judged only in a run that is followed already.
        let guarded =
            loaded.iter().take(FINISHED_KEPT).filter(|root| self.guard_among_clients(harness, &root.id).is_some());
        let guarded = guarded.filter(|_| !harness.plugin.guards() && harness.plugin != Plugin::Unknown);
        let guarded = Vec::from_iter(guarded.map(|root| root.id.clone()));
        let running = Vec::from_iter(running.into_iter().cloned());

        let stored = harness.stored.iter().flatten();
        let mut recent = BTreeMap::from_iter(stored.map(|(root, logs)| (root, logs.modified + harness.ahead)));
        for root in harness.sessions.roots() {
            let active_at = recent.entry(&root.id).or_default();
            *active_at = root.prompted_at.max(*active_at);
        }
        let may_be_open = |root: &SessionId| records.may_be_held.contains(root) || records.watched.contains_key(root);
        let is_wanted = |(root, active_at): &(&SessionId, i64)| {
            let is_loaded = harness.sessions.get(root).is_some_and(|listing| listing.loaded);
            is_loaded || may_be_open(root) || *active_at > self.now + harness.ahead - DAY
        };
        let mut wanted = Vec::from_iter(recent.into_iter().filter(is_wanted));
        wanted.sort_by_key(|(root, active_at)| Reverse((may_be_open(root), *active_at)));
        let unread = wanted.into_iter().map(|(root, _)| root.clone()).collect();
        self.harnesses.get_mut(&id).into_iter().zip([unread]).for_each(|(harness, unread)| harness.unread = unread);
        running.iter().for_each(|root| self.on_woken(id, root));
        for root in &guarded {
            self.move_to_best_harness(root);
            self.attach(id, root);
        }
    }

    /// Under the plugin, a new session waits for the next sweep, since most get a prompt before that.
    pub(super) fn admit_unread(&mut self, is_sweep: bool) {
        let is_ready = |harness: &&Harness| {
            let is_asked_for = self.watches_of(harness.id).next().is_some();
            !harness.unread.is_empty()
                && harness.stored.is_some()
                && (harness.is_linked() || harness.is_headless())
                && (is_sweep || is_asked_for || self.runs_of(harness.id).any(|(_, run)| !run.is_read()))
        };
        for id in Vec::from_iter(self.harnesses.values().filter(is_ready).map(|harness| harness.id)) {
            let under_way = self.runs_of(id).filter(|(_, supervised)| !supervised.is_read()).count();
            let mut room = READ_AT_ONCE.saturating_sub(under_way + self.harnesses[&id].reading_files.len());
            while room > 0
                && let Some(root) = self.harnesses.get_mut(&id).and_then(|harness| harness.unread.pop_front())
            {
                room -= usize::from(self.read_if_unknown(id, &root));
            }
        }
    }

    /// Returns whether a read has begun.
    fn read_if_unknown(&mut self, id: HarnessId, root: &SessionId) -> bool {
        let harness = &self.harnesses[&id];
        let is_known = self.runs.contains_key(root)
            || self.arriving.contains_key(root)
            || self.summary(harness, root).is_some()
            || self.harnesses.values().any(|other| other.reading_files.contains(root));
        if is_known || self.works_in_unseen_harness(harness, root) {
            return false;
        }
        if harness.sessions.has(root) && !harness.is_headless() {
            self.attach(id, root);
            return true;
        }
        // A web harness of that home reads its own runs, and knows more of them than their files tell.
        let is_of_sibling = self.harnesses.values().any(|other| other.is_linked() && other.sessions.has(root));
        let logs = harness.stored.as_ref().and_then(|stored| stored.get(root)).filter(|_| !is_of_sibling);
        let Some((logs, home)) = logs.zip(harness.files.dsh_home.clone()) else { return false };
        let run = Run::new(root.clone(), Policies::new(&self.rules_for(harness, None), &logs.cwd), false);
        let (sessions, replay) = (logs.sessions.clone(), Replay::new(run, Vec::new()));
        self.harnesses.get_mut(&id).into_iter().for_each(|harness| _ = harness.reading_files.insert(root.clone()));
        self.output(Output::ReadStoredRun { harness: id, home, sessions, replay });
        true
    }

    /// Whether the run was at work in another process that still has it, and whose plugin has not reached this daemon yet.
    pub(super) fn works_in_unseen_harness(&self, harness: &Harness, root: &SessionId) -> bool {
        harness.is_locked_out_of(root) && self.records.watched.contains_key(root) && !self.runs.contains_key(root)
    }
}
