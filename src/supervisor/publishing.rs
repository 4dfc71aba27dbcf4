//! Sends each client the views that have changed since it was last told.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::Supervisor;
use super::clients::Client;
use super::harness::Harness;
use super::messages::{ConnectionId, Output};
use super::views::GREETING;
use crate::domain::coverage::Coverage;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::rules::Rules;
use crate::protocol::Reply;
use crate::protocol::view::{HarnessView, RunView};
use crate::words::speaking;

/// A busy run's figures are sent this often. What needs a person is sent at once.
const PACE: Millis = 100;
/// A client takes a daemon that is silent for three times as long for frozen.
const HEARTBEAT: Millis = SECOND;

/// Views that are made in one go. A client of thousands of runs gets them in turns, so that no verdict waits for that.
const VIEWS_AT_ONCE: usize = 512;

/// What one client has been told, and what it is owed.
#[derive(Debug, Default)]
pub(super) struct Published {
    harness: Option<HarnessView>,
    /// The hash of each run's view.
    runs: BTreeMap<SessionId, u64>,
    /// By followed run, and for the harness as a whole.
    pub rules: BTreeMap<Option<SessionId>, Arc<Rules>>,
    outdated: BTreeSet<SessionId>,
    pub are_all_outdated: bool,
    pub is_urgent: bool,
    /// Its last turn was too short for all that was outdated.
    has_backlog: bool,
    /// When its views were last compared, and when it last got a message.
    compared_at: Millis,
    told_at: Millis,
}

impl Published {
    /// For a run that the client begins to follow. A console may have dropped its state.
    pub fn tell_again(&mut self, root: &SessionId) {
        self.rules.remove(&Some(root.clone()));
        self.runs.get_mut(root).into_iter().for_each(|hash| *hash = 0);
    }
}

impl Client {
    pub(super) fn publication_due(&self) -> Option<Millis> {
        let Published { harness, outdated, are_all_outdated, has_backlog, compared_at, .. } = &self.published;
        if *has_backlog {
            return Some(*compared_at);
        }
        let awaits_read = harness.as_ref().is_none_or(|view| !view.is_read && view.outage.is_none());
        let wait = if awaits_read { GREETING / 3 } else { PACE };
        let is_owed = self.watch.is_some() && (awaits_read || *are_all_outdated || !outdated.is_empty());
        is_owed.then_some(compared_at + wait)
    }
}

fn hash(view: &impl Serialize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(view).unwrap_or_default())
}

impl Supervisor {
    pub(super) fn outdate_view(&mut self, root: &SessionId) {
        let watching = self.clients.values_mut().filter(|client| client.watch.is_some());
        watching.for_each(|client| _ = client.published.outdated.insert(root.clone()));
    }

    pub(super) fn outdate_all_views(&mut self) {
        for Client { published, .. } in self.clients.values_mut() {
            (published.are_all_outdated, published.is_urgent) = (true, true);
        }
    }

    /// Something about the run has begun or ceased to need a person.
    pub(super) fn note_urgent_news(&mut self, root: &SessionId) {
        self.touched.insert(root.clone());
        self.clients.values_mut().for_each(|client| client.published.is_urgent = true);
    }

    pub(super) fn publish(&mut self, is_sweep: bool, touched: &BTreeSet<SessionId>) {
        touched.iter().for_each(|root| self.outdate_view(root));
        for id in Vec::from_iter(self.clients.keys().copied()) {
            let client = &self.clients[&id];
            let is_due = client.publication_due().is_some_and(|due| !(self.now + 1..=self.now + PACE).contains(&due));
            if client.watch.is_some() && (is_due || is_sweep || client.published.is_urgent) {
                self.publish_to(id);
            }
        }
    }

    fn publish_to(&mut self, id: ConnectionId) {
        self.resolve_name(id);
        self.clients.get(&id).and_then(|client| client.harness).into_iter().for_each(|harness| self.count_day(harness));
        let Some(mut published) = self.clients.get_mut(&id).map(|client| std::mem::take(&mut client.published)) else {
            return;
        };
        let language = self.clients[&id].language();
        let replies = speaking(language, || self.news_for(&self.clients[&id], &mut published));
        if let Some(harness) = self.clients[&id].harness.filter(|_| self.clients[&id].shows_coverage()) {
            let views = replies.iter().flat_map(|it| if let Reply::Views { runs, .. } = it { &runs[..] } else { &[] });
            let awaiting = views.filter(|view| view.coverage == Coverage::Awaited);
            self.survey_for(harness, awaiting.map(|view| view.listing.clone()).collect());
        }
        self.outputs.extend(replies.into_iter().map(|reply| Output::ToClient(id, reply)));
        self.clients.get_mut(&id).into_iter().zip([published]).for_each(|(client, told)| client.published = told);
    }

    fn news_for(&self, client: &Client, published: &mut Published) -> Vec<Reply> {
        let Some(harness) = client.harness.and_then(|id| self.harnesses.get(&id)) else { return Vec::new() };
        let mut replies = Vec::new();
        let of_followed =
            client.followed.iter().filter_map(|root| Some((Some(root), self.runs.get(root)?.rules.clone())));
        for (root, rules) in [(None, self.general_rules(harness, client))].into_iter().chain(of_followed) {
            let known = published.rules.insert(root.cloned(), rules.clone());
            if known.is_none_or(|known| !Arc::ptr_eq(&known, &rules) && known != rules) {
                replies.push(Reply::Rules(root.cloned(), rules));
            }
        }
        let (runs, gone) = self.changed_views(harness, client, published);
        let mut view = self.harness_view(harness, Some(client));
        // A client that has been told so once has a view of each run.
        view.is_read &= !published.has_backlog || published.harness.as_ref().is_some_and(|told| told.is_read);
        // Without a hold that time is the present, and would make every view differ.
        view.day.since = if view.day.held_at.is_some() { view.day.since } else { 0 };
        let changed = (published.harness.replace(view.clone()).as_ref() != Some(&view)).then(|| Box::new(view));
        let has_news = changed.is_some() || !runs.is_empty() || !gone.is_empty();
        if has_news || !(0..HEARTBEAT - PACE).contains(&(self.now - published.told_at)) {
            replies.push(Reply::Views { now: self.now + harness.ahead, harness: changed, runs, gone });
            published.told_at = self.now;
        }
        (published.compared_at, published.is_urgent) = (self.now, false);
        replies
    }

    /// Those that differ from what the client has, and the runs that are gone.
    fn changed_views(
        &self,
        harness: &Harness,
        client: &Client,
        published: &mut Published,
    ) -> (Vec<RunView>, Vec<SessionId>) {
        let outdated = &mut published.outdated;
        if std::mem::take(&mut published.are_all_outdated) {
            outdated.extend(self.shown_roots(harness).into_iter().chain(published.runs.keys()).cloned());
        }
        let named = client.named.as_ref().and_then(|named| named.as_ref().ok());
        let skips_quiet_runs = client.watch.as_ref().is_some_and(|watch| watch.skips_quiet_runs);
        let first = named.and_then(|root| outdated.take(root));
        let (mut runs, mut gone, mut made) = (Vec::new(), Vec::new(), 0);
        let mut roots = first.into_iter().chain(std::iter::from_fn(|| outdated.pop_first()));
        while made < VIEWS_AT_ONCE
            && let Some(root) = roots.next()
        {
            let is_named = named == Some(&root);
            let is_skipped = skips_quiet_runs && !is_named && self.is_quiet(harness, &root);
            let is_shown = !is_skipped && self.shows(harness, &root);
            made += usize::from(is_shown);
            match is_shown.then(|| self.run_view(harness, &root, is_named)).flatten() {
                Some(view) => {
                    let hash = hash(&view);
                    runs.extend((published.runs.insert(root, hash) != Some(hash)).then_some(view));
                }
                None => gone.extend(published.runs.remove(&root).map(|_| root)),
            }
        }
        published.has_backlog = !published.outdated.is_empty();
        (runs, gone)
    }
}
