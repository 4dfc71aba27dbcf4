//! The runs that a console reads from the harness itself, for their transcripts and cards.
//!
//! A mirror's engine decides nothing. It takes the run's events from the harness, and its rules, its entries and its
//! waiting requests from the daemon.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Board, Note, Output};
use crate::domain::catalog::Abilities;
use crate::domain::event::Body;
use crate::domain::link::{FeedEvent, Greeting, HostEvent, LinkEvent, Start};
use crate::domain::link_error::RpcError;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::Policies;
use crate::follow::run::{History, Run};
use crate::follow::sessions::Sessions;
use crate::follow::{Read, ReadRequest, Serials};
use crate::guards::entry::{Action, Entry};
use crate::guards::rules::Rules;
use crate::protocol::Ask;
use crate::protocol::view::{Outage, RunView};
use crate::transcript::Transcript;

/// An entry waits this long for the events before it. The plugin tells of some that never reach a log.
const EVENTS_PATIENCE: Millis = SECOND;

#[derive(Debug, Default)]
pub(super) struct Mirror {
    pub outage: Option<Outage>,
    /// `None` until the harness has first answered.
    abilities: Option<Abilities>,
    sessions: Sessions,
    serials: Serials,
    rules: BTreeMap<SessionId, Arc<Rules>>,
    expects_entries_since: BTreeMap<SessionId, Millis>,
}

impl Board {
    /// Those in force for this run, as far as they are known.
    pub fn rules_of(&self, root: Option<&SessionId>) -> &Arc<Rules> {
        root.and_then(|root| self.mirror.rules.get(root)).unwrap_or(&self.rules)
    }

    /// Mirrors the run that is open, with its transcript, the one in focus, and for a list the `ahead` most urgent ones.
    pub fn mirror(&mut self, open: Option<&SessionId>, focus: Option<&SessionId>, ahead: usize, now: Millis) {
        let is_readable = |row: &&RunView| {
            !row.is_headless_at_work() && !row.is_unbegun() && (row.state.is_some() || Some(row.id()) == open)
        };
        let lists_all = self.watch().session.is_none();
        let mut active = if lists_all { Vec::from_iter(self.rows.open()) } else { Vec::new() };
        active.sort_by_key(|row| self.urgency(row, now));
        let ahead = active.into_iter().take(ahead);
        let rows = focus.and_then(|root| self.rows.get(root)).into_iter().chain(ahead).filter(is_readable);
        let mut wanted = BTreeSet::from_iter(rows.map(|row| row.id().clone()));
        wanted.extend(open.filter(|root| self.runs.contains_key(*root)).cloned());

        for root in Vec::from_iter(self.runs.keys().filter(|root| !wanted.contains(*root)).cloned()) {
            self.runs.remove(&root);
            self.mirror.rules.remove(&root);
            self.mirror.expects_entries_since.remove(&root);
            self.outputs.extend([Output::Read(root.clone(), ReadRequest::Stop), Output::Ask(Ask::Unfollow(root))]);
        }
        for root in &wanted {
            self.begin_mirror(root, Some(root) == open);
            self.keep_up(root, now + self.clock_ahead);
        }
    }

    /// Asks for the tail of the run that the watch names, before a daemon has answered. It returns those requests.
    pub fn mirror_named_run(&mut self) -> Vec<(SessionId, ReadRequest)> {
        let sessions = &self.mirror.sessions;
        let root = self.watch().session.as_ref().and_then(|wanted| sessions.resolve(wanted).ok());
        // Only the daemon knows whether a run that is not loaded here works in a headless harness.
        if let Some(root) = root.filter(|root| sessions.get(root).is_some_and(|listing| listing.loaded)) {
            self.begin_mirror(&root, true);
        }
        let read = |output| if let Output::Read(root, request) = output { Some((root, request)) } else { None };
        self.outputs.drain(..).filter_map(read).collect()
    }

    /// Goes on with the link and the runs of a board that had no line to a daemon.
    pub fn take_mirror_of(&mut self, early: Self) {
        (self.mirror, self.runs) = (early.mirror, early.runs);
        self.outputs.extend(self.runs.keys().cloned().map(Ask::Follow).map(Output::Ask));
    }

    fn begin_mirror(&mut self, root: &SessionId, is_open: bool) {
        if is_open && self.line.guarded.insert(root.clone()) {
            self.ask(Ask::Guard(root.clone()));
        }
        if !self.runs.contains_key(root) {
            self.runs
                .insert(root.clone(), Run::new(root.clone(), Policies::new(&self.rules, self.folder(root)), is_open));
            self.ask(Ask::Follow(root.clone()));
            self.open_feeds(root);
        }
        let Some(run) = self.runs.get_mut(root) else { return };
        if !is_open {
            run.transcript = None;
        } else if run.transcript.is_none() {
            (run.transcript, run.history) = (Some(Transcript::default()), History::Loading { pct: 0 });
            run.want_rebuild();
        }
    }

    fn open_feeds(&mut self, root: &SessionId) {
        let Some((run, abilities)) = self.runs.get_mut(root).zip(self.mirror.abilities) else { return };
        // The harness lists a headless run late or never, but it can read its log.
        if let Some(row) = self.rows.get(root)
            && !self.mirror.sessions.has(root)
        {
            self.mirror.sessions.insert(row.listing.clone());
        }
        run.engine.set_abilities(abilities);
        let requests = run.open_feeds(&self.mirror.sessions, &mut self.mirror.serials);
        self.outputs.extend(requests.into_iter().map(|request| Output::Read(root.clone(), request)));
    }

    /// `now` is on the harness's clock.
    fn keep_up(&mut self, root: &SessionId, now: Millis) {
        let Some(run) = self.runs.get_mut(root) else { return };
        run.adopt_entries_before(run.engine.session().latest().saturating_add(1), now);
        if !run.expects_entries() || !run.is_current() {
            self.mirror.expects_entries_since.remove(root);
        } else if now - *self.mirror.expects_entries_since.entry(root.clone()).or_insert(now) >= EVENTS_PATIENCE {
            run.adopt_entries_before(Millis::MAX, now);
        }
        if run.is_rebuild_due(now) {
            self.outputs.push(Output::Read(root.clone(), run.begin_rebuild(&mut self.mirror.serials)));
        }
        run.engine.set_day(self.view.day);
        drop(run.engine.poll(now));
        run.engine.mirror_waiting(self.rows.get(root).into_iter().flat_map(RunView::waiting).cloned().collect());
        // Without the plugin the daemon has lost its link too, and writes the gap into the journal.
        if let Some(gap) = run.close_gap(now).filter(|_| self.view.plugin.guards()) {
            run.keep(gap);
        }
        run.new_entries.clear();
        run.commands.clear();
    }

    pub(super) fn on_rules(&mut self, root: Option<SessionId>, rules: Arc<Rules>) {
        let Some(root) = root else { return };
        let policies = Policies::new(&rules, self.folder(&root));
        let Some(run) = self.runs.get_mut(&root) else { return };
        if run.engine.policy().prices != rules.prices {
            run.want_rebuild();
        }
        run.engine.set_policy(policies);
        self.mirror.rules.insert(root, rules);
    }

    pub(super) fn on_entries(&mut self, root: &SessionId, entries: Vec<Entry>) {
        let Some(run) = self.runs.get_mut(root) else { return };
        let is_no_gap = |entry: &&Entry| !matches!(entry.action, Action::Gap(_));
        let lacks_gap = entries.len() > run.entries.len();
        if lacks_gap
            || run.expects_entries()
            || !run.entries.iter().filter(is_no_gap).eq(entries.iter().filter(is_no_gap))
        {
            run.set_entries(entries);
        }
    }

    pub(super) fn on_link(&mut self, event: LinkEvent, now: Millis) {
        match event {
            LinkEvent::Up(Greeting { peer, listings }) => {
                (self.mirror.outage, self.mirror.abilities) = (None, Some(peer.can));
                self.mirror.sessions = listings.into_iter().collect();
                for root in Vec::from_iter(self.runs.keys().cloned()) {
                    self.runs.get_mut(&root).into_iter().for_each(|run| run.on_link_up(now));
                    self.open_feeds(&root);
                }
            }
            LinkEvent::Down(why) => {
                let since = now - if let RpcError::Silent(silence) = why { silence } else { 0 };
                self.runs.values_mut().for_each(|run| run.on_link_down(since));
                let outage =
                    self.mirror.outage.get_or_insert(Outage { since, failing_since: since, why: String::new() });
                outage.why = why.outage_words();
            }
            LinkEvent::Host(event) => {
                let Some(listing) = self.mirror.sessions.apply(&event).cloned() else { return };
                let root = self.mirror.sessions.root_of(&listing.id).clone();
                if let (HostEvent::Listed(_), Some(run)) = (event, self.runs.get_mut(&root)) {
                    let request = run.open_feed(&listing, Start::Beginning, &mut self.mirror.serials);
                    self.outputs.extend(request.map(|request| Output::Read(root, request)));
                }
            }
        }
    }

    pub(super) fn on_read(&mut self, root: &SessionId, read: Read, now: Millis) {
        if let Read::Feed { event: FeedEvent::Live { events, .. }, .. } = &read {
            let inserted = events.iter().flat_map(|event| match &event.body {
                Body::Inbox(splice) => &splice.inserted[..],
                _ => &[],
            });
            let logged = inserted.filter_map(|message| Some(Note::Logged(root.clone(), message.request_id.clone()?)));
            self.outputs.extend(logged.map(Output::Note));
        }
        if let Some(earlier) = self.runs.get_mut(root).and_then(|run| run.on_read(read, now)) {
            self.note(Note::Replaced(root.clone(), earlier.into()));
        }
    }
}
