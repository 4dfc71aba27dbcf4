//! Consoles, guards and commands: what each has opened, and what it asks.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Supervisor;
use super::harness::Harness;
use super::messages::{ConnectionId, HarnessId, Output};
use super::orders::{Issuer, Ticket};
use super::publishing::Published;
use super::taps::Relay;
use crate::domain::{Listing, SessionId};
use crate::follow::sessions::{Sessions, Unresolved};
use crate::guards::rules::Rules;
use crate::protocol::drill::DrillOrder;
use crate::protocol::view::Plugin;
use crate::protocol::{Ask, Files, Location, Opening, Reply, Role, Watch};
use crate::words::{Language, speaking};

#[derive(Debug, Default)]
pub(super) struct Client {
    pub harness: Option<HarnessId>,
    /// Only a client of the daemon itself has them, so one on a plugin's route can't use this machine's channels.
    pub files: Option<Files>,
    /// That of its opening, which counts until it has a watch.
    pub language: Language,
    pub watch: Option<Watch>,
    pub named: Option<Result<SessionId, Unresolved>>,
    /// The runs that it has named or opened.
    pub guarded: BTreeSet<SessionId>,
    /// The runs whose entries and rules it gets.
    pub followed: BTreeSet<SessionId>,
    pub published: Published,
    pub relay: Option<Relay>,
    /// One that has not begun yet.
    pub drill: Option<DrillOrder>,
}

impl Client {
    pub fn role(&self) -> Role {
        let of_relay = self.relay.as_ref().map(|relay| relay.role);
        self.watch.as_ref().map(|watch| watch.role).or(of_relay).unwrap_or_default()
    }

    pub fn shows_coverage(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.role == Role::Console || watch.wants_coverage)
    }

    pub fn language(&self) -> Language {
        self.watch.as_ref().map_or(self.language, |watch| watch.language)
    }
}

impl Supervisor {
    pub(super) fn on_opened(&mut self, connection: ConnectionId, opening: Opening) {
        let language = if let Opening::Machine { language, .. } = opening { language } else { Language::English };
        let (harness, files) = match opening {
            Opening::Plugin { protocol, pid, started, location, files } => {
                return self.on_plugin_opened(connection, protocol, (pid, started), location, files);
            }
            Opening::Route { pid } => {
                let is_its =
                    |it: &&Harness| it.connection().is_some() && it.plugged.as_ref().is_some_and(|it| it.pid == pid);
                (self.harnesses.values().find(is_its).map(|harness| harness.id), None)
            }
            Opening::Harness { location: Some(location), only_plugged: true, .. } => {
                (self.harness_at(&location.address).filter(|it| it.connection().is_some()).map(|it| it.id), None)
            }
            Opening::Harness { location: Some(location), files, .. } => (Some(self.harness_for(location, files)), None),
            Opening::Harness { location: None, files, .. } => (Some(self.add_harness(None, files)), None),
            Opening::Machine { files, .. } => (None, Some(files)),
            Opening::Proxy { .. } | Opening::Stop => return,
        };
        if harness.is_none() && files.is_none() {
            return self.output(Output::ToClient(connection, Reply::NotHere));
        }
        self.clients.insert(connection, Client { harness, files, language, ..Client::default() });
        self.output(Output::ToClient(connection, Reply::Opened));
    }

    /// A client's login and files count only where no plugin has given the harness's own, and nobody else guards it.
    fn harness_for(&mut self, location: Location, files: Files) -> HarnessId {
        let Some(known) = self.harness_at(&location.address) else { return self.add_harness(Some(location), files) };
        let (id, is_plugged) = (known.id, known.connection().is_some());
        if !self.is_attended(known) && known.files != files {
            self.set_files(id, files);
        }
        if !is_plugged {
            self.set_location(id, location);
        }
        id
    }

    pub(super) fn set_files(&mut self, id: HarnessId, files: Files) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        let has_moved = std::mem::replace(&mut harness.files, files).dsh_home != harness.files.dsh_home;
        if has_moved {
            harness.home = None;
            self.scan_home(id);
        }
        self.apply_settings();
    }

    pub(super) fn on_closed(&mut self, connection: ConnectionId) {
        match self.clients.remove(&connection) {
            Some(client) if client.role() != Role::Command => self.apply_settings(),
            Some(_) => {}
            None => self.on_plugin_closed(connection),
        }
    }

    pub(super) fn on_ask(&mut self, connection: ConnectionId, ask: Ask) {
        let Some(client) = self.clients.get_mut(&connection) else { return };
        match (ask, client.harness, client.files.clone()) {
            (Ask::Watch(watch), Some(_), _) => self.on_watch(connection, watch),
            (Ask::Follow(root), Some(harness), _) => {
                client.followed.insert(root.clone());
                client.published.tell_again(&root);
                self.attach(harness, &root);
                if let Some(supervised) = self.runs.get(&root).filter(|supervised| supervised.has_journal) {
                    let entries = Reply::Entries(root.clone(), supervised.run.entries.clone());
                    self.output(Output::ToClient(connection, entries));
                }
                self.note_urgent_news(&root);
            }
            (Ask::Unfollow(root), ..) => {
                client.followed.remove(&root);
                client.published.rules.remove(&Some(root));
            }
            (Ask::Guard(root), Some(harness), _) => {
                client.guarded.insert(root.clone());
                self.attach(harness, &root);
                self.apply_rules(&root);
            }
            (Ask::Order { id, root, order, seen }, Some(harness), _) => {
                self.take_order(Ticket { issuer: Issuer::Client(connection), id }, harness, root, order, seen);
            }
            (Ask::Drill(order), Some(_), _) => client.drill = Some(order),
            (Ask::Queue(order), Some(harness), _) => self.on_queue_order(connection, harness, order),
            (Ask::Unstarted, harness, files) => {
                let files = files.or_else(|| Some(self.harnesses.get(&harness?)?.files.clone())).unwrap_or_default();
                let tasks = speaking(self.clients[&connection].language(), || self.unstarted_tasks(&files));
                self.output(Output::ToClient(connection, Reply::Unstarted(tasks)));
            }
            (Ask::Reviewed, ..) => self.output(Output::ToClient(connection, Reply::Reviewed(self.reviewed_turns()))),
            (Ask::Leave, ..) => self.on_leave(connection),
            (Ask::Status, _, Some(_)) => {
                let status = speaking(self.clients[&connection].language(), || self.status(connection));
                self.output(Output::ToClient(connection, Reply::Status(status.into())));
            }
            (Ask::Checkpoint(root), _, Some(_)) => self.on_checkpoint_asked(connection, &root),
            (Ask::Rewind(order), _, Some(_)) => self.on_rewind_asked(connection, *order),
            (Ask::Trial { purpose, button }, _, Some(files)) => self.begin_trial(connection, &files, purpose, button),
            (Ask::Relay { role, name, reply }, _, Some(files)) => {
                self.on_relayed(connection, &files, role, name, *reply)
            }
            _ => {}
        }
    }

    fn on_watch(&mut self, connection: ConnectionId, watch: Watch) {
        let Some(client) = self.clients.get_mut(&connection) else { return };
        let (is_new, id) = (client.watch.replace(watch.clone()).is_none(), client.harness);
        (client.published.are_all_outdated, client.published.is_urgent) = (true, true);
        if is_new && client.shows_coverage() {
            self.forget_surveys();
        }
        let Some(harness) = id.and_then(|id| self.harnesses.get(&id)) else { return };
        let shown = self.runs.iter().filter(|(root, _)| self.shows(harness, root));
        let entries =
            shown.flat_map(|(root, supervised)| supervised.run.entries.iter().map(move |entry| (root, entry)));
        let missed = entries.filter(|(_, entry)| watch.entries_since.is_some_and(|since| entry.time >= since));
        let missed = Vec::from_iter(missed.map(|(root, entry)| Reply::Entry(root.clone(), entry.clone())));
        let (id, now, is_over_wire) = (harness.id, self.now + harness.ahead, harness.plugin != Plugin::Connected);
        self.outputs.extend(missed.into_iter().map(|entry| Output::ToClient(connection, entry)));
        // Over the wire nothing has timed the requests, so a person gets the chance to answer those that are overdue.
        if is_new && watch.role == Role::Console && is_over_wire {
            let of_harness = self.runs.values_mut().filter(|supervised| supervised.harness == id);
            of_harness.for_each(|supervised| supervised.run.engine.show_waiting(now));
        }
        self.resolve_name(connection);
        if watch.role != Role::Command {
            self.apply_settings();
        }
    }

    /// Finds the run that the client has named, once its harness has listed the sessions.
    pub(super) fn resolve_name(&mut self, connection: ConnectionId) {
        let Some(client) = self.clients.get(&connection).filter(|client| client.named.is_none()) else { return };
        let wanted = client.watch.as_ref().and_then(|watch| watch.session.as_ref());
        let harness = client.harness.and_then(|id| self.harnesses.get(&id));
        let is_listed = |harness: &&Harness| harness.is_linked() || (harness.is_headless() && harness.stored.is_some());
        let Some((wanted, harness)) = wanted.zip(harness.filter(is_listed)) else { return };
        let unlisted = self.shown_roots(harness).into_iter().filter(|root| !harness.sessions.has(root));
        let unlisted = unlisted.map(|root| Listing { id: root.clone(), ..Listing::default() });
        let named = match Sessions::from_iter(harness.sessions.all().cloned().chain(unlisted)).resolve(wanted) {
            // Whether it is a headless run of the harness's home is not known yet.
            Err(Unresolved::Unknown(_)) if harness.stored.is_none() => return,
            named => named,
        };
        let (id, is_lasting) = (harness.id, client.role() != Role::Command);
        if let Ok(root) = &named {
            if is_lasting {
                self.on_ask(connection, Ask::Guard(root.clone()));
            } else if let Some(harness) = self.harnesses.get_mut(&id) {
                harness.unread.push_front(root.clone());
            }
            self.outdate_view(root);
        }
        self.clients.get_mut(&connection).into_iter().for_each(|client| client.named = Some(named.clone()));
    }

    /// The runs that only this client had guarded over the wire are given up, and no alarm is left to ring for them.
    fn on_leave(&mut self, connection: ConnectionId) {
        let Some(client) = self.clients.remove(&connection) else { return };
        let is_its = |root: &&SessionId| self.records.watched.get(*root).is_some_and(|it| it.over_wire.is_some());
        let of_harness = client.harness.and_then(|id| self.harnesses.get(&id));
        let given_up = self.records.watched.keys().filter(is_its).filter(|root| {
            let was_covered =
                client.watch.as_ref().is_some_and(|it| it.session.is_none()) || client.guarded.contains(*root);
            of_harness.is_some_and(|harness| {
                // A harness that is down may never have listed its runs to this daemon.
                let is_there = harness.sessions.has(root) || self.records.watched[*root].is_at(harness);
                was_covered && is_there && self.guard_among_clients(harness, root).is_none()
            })
        });
        Vec::from_iter(given_up.cloned()).iter().for_each(|root| self.records.unwatch(root));
        client.relay.iter().for_each(|relay| self.post.end_alarm(&relay.board.view.address));
        let unattended = client.harness.filter(|id| self.harnesses.get(id).is_some_and(|it| !self.is_attended(it)));
        if let Some(harness) = unattended.and_then(|id| self.harnesses.get_mut(&id)) {
            harness.was_busy_at_last_sight = false;
            self.post.end_alarm(harness.address());
        }
        self.apply_settings();
        self.output(Output::ToClient(connection, Reply::Left));
    }

    /// Attaches the runs that clients and orders asked for before the harness had listed them.
    pub(super) fn attach_wanted(&mut self, id: HarnessId) {
        let of_clients = self.clients.values().flat_map(|client| client.followed.iter().chain(&client.guarded));
        let wanted = of_clients.chain(self.pending.iter().map(|pending| &pending.root));
        Vec::from_iter(wanted.cloned()).iter().for_each(|root| self.attach(id, root));
    }

    pub(super) fn watches_of(&self, harness: HarnessId) -> impl Iterator<Item = (ConnectionId, &Watch)> {
        let of_harness = self.clients.iter().filter(move |(_, client)| client.harness == Some(harness));
        of_harness.filter_map(|(id, client)| Some((*id, client.watch.as_ref()?)))
    }

    pub(super) fn is_wanted_by_client(&self, root: &SessionId) -> bool {
        let wants =
            |client: &Client| client.followed.contains(root) || matches!(&client.named, Some(Ok(it)) if it == root);
        self.clients.values().any(wants)
            || self.pending.iter().any(|pending| pending.root == *root)
            || self.queue.follows(root)
    }

    /// What a console shows in its list: the harness's own settings, under that console's.
    pub(super) fn general_rules(&self, harness: &Harness, client: &Client) -> Arc<Rules> {
        let rules = self.rules_for(harness, None);
        match client.watch.as_ref().filter(|watch| watch.role != Role::Command && !watch.overrides.is_empty()) {
            Some(watch) => Rules::clone(&rules).overridden(&watch.overrides).into(),
            None => rules,
        }
    }

    /// Tells each console and guard whose harness `is_meant`, in its own language.
    pub(super) fn tell_clients(&mut self, is_meant: impl Fn(&Self, &Harness) -> bool, reply: impl Fn() -> Reply) {
        let mut outputs = Vec::new();
        for (id, client) in self.clients.iter().filter(|(_, client)| client.role() != Role::Command) {
            if client.harness.and_then(|id| self.harnesses.get(&id)).is_some_and(|harness| is_meant(self, harness)) {
                outputs.push(Output::ToClient(*id, speaking(client.language(), &reply)));
            }
        }
        self.outputs.extend(outputs);
    }

    pub(super) fn send_to_followers(&mut self, root: &SessionId, reply: impl Fn() -> Reply) {
        let followers = self.clients.iter().filter(|(_, client)| client.followed.contains(root));
        self.outputs.extend(followers.map(|(id, _)| Output::ToClient(*id, reply())));
    }
}
