//! What the wire tells: the link going and coming, the harness's clock, its sessions and its requests.

use super::Supervisor;
use super::harness::Link;
use super::messages::{HarnessId, Output};
use crate::domain::lack::Method;
use crate::domain::link::{Greeting, HostEvent, LinkEvent, Start};
use crate::domain::link_error::RpcError;
use crate::domain::{Millis, SECOND};
use crate::protocol::Reply;
use crate::protocol::plugin::{DaemonState, PluginState};
use crate::protocol::view::Plugin;

/// No tick comes this late unless the daemon or its machine slept, and the harness has dropped the link by then.
const SLEEP: Millis = 5 * SECOND;
/// After a tick that is this late, what the harness said meanwhile may still be unread in the socket.
const NAP: Millis = SECOND;
/// The estimate of a far harness's clock moves by less than this.
const SMALLEST_JUMP: Millis = 3 * SECOND;

impl Supervisor {
    pub(super) fn on_link(&mut self, id: HarnessId, event: LinkEvent) {
        match event {
            LinkEvent::Up(greeting) => self.on_link_up(id, greeting),
            LinkEvent::Down(why) => {
                let silence = if let RpcError::Silent(silence) = why { silence } else { 0 };
                self.on_link_down(id, self.now - silence, why);
            }
            LinkEvent::Host(event) if self.pass_event_to_drill(id, &event) => {}
            LinkEvent::Host(event) => self.on_host_event(id, event),
        }
    }

    /// After a sleep the sockets still look open, and the countdowns are stale.
    pub(super) fn notice_sleep(&mut self, now: Millis) {
        if now - self.now >= NAP {
            self.drowsy_until = now + NAP;
        }
        if now - self.now < SLEEP {
            return;
        }
        for id in Vec::from_iter(self.harnesses.values().filter(|harness| harness.is_linked()).map(|up| up.id)) {
            self.output(Output::Reconnect(id));
            self.on_link_down(id, self.now, RpcError::Slept);
        }
        for harness in self.harnesses.values_mut() {
            // The harness may have been well all along, so the time asleep is no reason to wake anyone.
            if let Link::Down { failing_since, .. } = &mut harness.link {
                *failing_since = now + harness.ahead;
            }
        }
    }

    pub(super) fn on_machine_clock_set(&mut self, by: Millis, now: Millis) {
        (self.now, self.drowsy_until, self.sweep_at) = (self.now + by, self.drowsy_until + by, now);
        self.records.ledger.clock_was_set(by, now);
        self.post.clock_was_set(by);
        self.checkpoints.clock_was_set(by);
        self.queue.clock_was_set(by);
        self.harnesses.values_mut().for_each(|harness| harness.machine_clock_was_set(by));
        self.pending.iter_mut().flat_map(|pending| &mut pending.expires).for_each(|expires| *expires += by);
        Vec::from_iter(self.harnesses.keys().copied()).into_iter().for_each(|id| self.move_times(id, by));
    }

    /// With the plugin, the times of its events say more than a reply's header.
    pub(super) fn on_skew(&mut self, id: HarnessId, ahead: Millis) {
        let Some(harness) = self.harnesses.get_mut(&id).filter(|harness| harness.connection().is_none()) else {
            return;
        };
        match ahead - harness.ahead {
            by if by.abs() >= SMALLEST_JUMP && !matches!(harness.link, Link::Connecting) => {
                self.on_harness_clock_set(id, by)
            }
            _ => harness.ahead = ahead,
        }
    }

    pub(super) fn on_harness_clock_set(&mut self, id: HarnessId, by: Millis) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        harness.ahead += by;
        self.records.ledger.clock_was_set(by, self.now + harness.ahead);
        self.move_times(id, by);
    }

    /// Each span that is under way keeps its length.
    fn move_times(&mut self, id: HarnessId, by: Millis) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        match &mut harness.link {
            Link::Down { since, failing_since, .. } => (*since, *failing_since) = (*since + by, *failing_since + by),
            Link::Up { since } => *since += by,
            Link::Connecting => {}
        }
        for supervised in self.runs.values_mut().filter(|supervised| supervised.harness == id) {
            supervised.run.engine.clock_was_set(by, self.now + harness.ahead);
            supervised.news_since.iter_mut().for_each(|since| *since += by);
        }
        harness.troubles.clock_was_set(by);
        if let Plugin::Unreached { since } = &mut harness.plugin {
            *since += by;
        }
    }

    /// `since` is on this machine's clock.
    fn on_link_down(&mut self, id: HarnessId, since: Millis, why: RpcError) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        if let Link::Down { why: known, .. } = &mut harness.link {
            return *known = why;
        }
        let since = since + harness.ahead;
        harness.link = Link::Down { since, failing_since: since, why, has_successor: false };
        for supervised in self.runs.values_mut().filter(|run| run.harness == id && run.hooks.is_none()) {
            supervised.run.on_link_down(since);
        }
        self.note_last_sight(id);
        self.sweep_at = self.now;
        self.outdate_all_views();
    }

    fn on_link_up(&mut self, id: HarnessId, Greeting { peer, mut listings }: Greeting) {
        listings.retain(|listing| !self.is_of_drill(id, &listing.id));
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        let now = self.now + harness.ahead;
        (harness.link, harness.peer) = (Link::Up { since: now }, peer);
        harness.requests.clear();
        self.records.ledger.outdate();
        // A session that is gone stays known while its run is in memory.
        let known = &harness.sessions;
        let kept = known.all().filter(|listing| self.runs.contains_key(known.root_of(&listing.id)));
        harness.sessions = kept.cloned().chain(listings).collect();
        for root in Vec::from_iter(self.runs_of(id).map(|(root, _)| root.clone())) {
            let Some(supervised) = self.runs.get_mut(&root) else { continue };
            supervised.run.engine.relinked(now);
            supervised.run.on_link_up(now);
            self.open_feeds(&root, Start::Beginning);
            self.touched.insert(root);
        }
        self.output(Output::CheckMethods(id));
        self.doubt_launches(id);
        self.scan_home(id);
        self.attach_wanted(id);
        self.queue_unread(id);
        self.sweep_at = self.now;
        self.outdate_all_views();
    }

    fn on_host_event(&mut self, id: HarnessId, event: HostEvent) {
        let is_attended = self.watches_of(id).any(|(_, watch)| watch.role == crate::protocol::Role::Console);
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        let now = self.now + harness.ahead;
        match event {
            HostEvent::Failed(session, why) => {
                let root = harness.sessions.root_of(&session).clone();
                self.tell_clients(|_, harness| harness.id == id, || Reply::Failed(root.clone(), why.clone()));
            }
            HostEvent::RequestOpened(request) if request.is_hold_card() => {}
            HostEvent::RequestOpened(request) => {
                let root = harness.sessions.root_of(&request.agent).clone();
                harness.requests.retain(|other| other.id != request.id);
                harness.requests.push(request.clone());
                match self.runs.get_mut(&root) {
                    Some(supervised) if supervised.harness == id => {
                        supervised.run.engine.request_opened(request, now, is_attended);
                    }
                    Some(_) => {}
                    None => self.attach(id, &root),
                }
                self.note_urgent_news(&root);
            }
            HostEvent::RequestClosed(request) => {
                let closed = harness.requests.extract_if(.., |other| other.id == request).next();
                let Some(root) = closed.map(|closed| harness.sessions.root_of(&closed.agent).clone()) else { return };
                if let Some(supervised) = self.runs.get_mut(&root).filter(|supervised| supervised.harness == id) {
                    supervised.run.engine.request_closed(&request);
                    self.on_settled_elsewhere(&request);
                }
                self.note_urgent_news(&root);
            }
            event => {
                let Some(listing) = harness.sessions.apply(&event).cloned() else { return };
                let root = harness.sessions.root_of(&listing.id).clone();
                if matches!(event, HostEvent::Listed(_)) {
                    self.records.ledger.on_listed(&listing.id);
                    self.open_feed(id, &root, &listing, Start::Beginning);
                }
                if let (HostEvent::Unloaded(session), Some(harness)) = (&event, self.harnesses.get_mut(&id)) {
                    // The lock that the scan of its home found was its own.
                    harness
                        .stored
                        .iter_mut()
                        .filter_map(|stored| stored.get_mut(session))
                        .for_each(|logs| logs.is_locked = false);
                }
                let has_woken = listing.running || (listing.loaded && !matches!(event, HostEvent::Running(..)));
                if has_woken {
                    self.on_woken(id, &root);
                }
                self.touched.insert(root);
            }
        }
    }

    pub(super) fn on_methods_checked(&mut self, id: HarnessId, lacking: Vec<Method>) {
        self.drills.get_mut(&id).into_iter().for_each(|drill| drill.has_checked_methods = true);
        if let Some(harness) = self.harnesses.get_mut(&id).filter(|harness| harness.methods_lacking != lacking) {
            harness.methods_lacking = lacking;
            self.outdate_all_views();
        }
    }

    pub(super) fn on_probed(&mut self, id: HarnessId, state: Option<PluginState>) {
        let Some(harness) = self.harnesses.get_mut(&id).filter(|harness| harness.connection().is_none()) else {
            return;
        };
        harness.hooks_lacking = state.iter().flat_map(|state| state.lacks.clone()).collect();
        harness.version.take_if(|_| state.is_none());
        let plugin = match (state.map(|state| (state.daemon, state.trouble)), &harness.plugin) {
            (None, Plugin::Unknown | Plugin::Absent) => Plugin::Absent,
            (None, _) => Plugin::Gone,
            (Some((DaemonState::Failed, trouble)), _) => Plugin::Failed(trouble),
            (Some((DaemonState::Away, trouble)), _) if trouble != Default::default() => Plugin::Away(trouble),
            (Some(_), Plugin::Unreached { since }) => Plugin::Unreached { since: *since },
            (Some(_), _) => Plugin::Unreached { since: self.now + harness.ahead },
        };
        if std::mem::replace(&mut harness.plugin, plugin.clone()) != plugin {
            harness.plugin_changed_at = self.now;
            self.on_harness_settings(id);
            self.outdate_all_views();
        }
    }
}
