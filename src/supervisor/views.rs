//! The views of a harness and its runs, as one client is to see them.

use std::collections::BTreeSet;

use super::Supervisor;
use super::clients::Client;
use super::harness::{Harness, Link};
use super::runs::is_open;
use super::state::{condition_of, state_of};
use crate::domain::link_error::RpcError;
use crate::domain::record::StoreProblem;
use crate::domain::result::ResultKind;
use crate::domain::{DAY, Listing, Millis, SECOND, SessionId, drill};
use crate::protocol::protection::{By, Protection, State};
use crate::protocol::view::{Condition, HarnessView, Outage, Plugin, RunState, RunView};
use crate::protocol::{ClientStatus, DaemonStatus, HarnessStatus, Role};
use crate::words::{language, tr};

/// The harness repeats what waits right after its greeting, and marks no end to that.
pub(super) const GREETING: Millis = 60;
/// A plugin that is going to connect does so long before.
const PLUGIN_PATIENCE: Millis = 2 * SECOND;

/// A look at the runs waits this long for the changes of one that has just ended, which are part of its result.
const SUM_PATIENCE: Millis = SECOND;

impl Supervisor {
    /// Whether the harness's clients see this run: one that it lists, a task of it, or a headless one of its home.
    pub(super) fn shows(&self, harness: &Harness, root: &SessionId) -> bool {
        harness.sessions.get(root).is_some_and(|listing| listing.parent.is_none())
            || self.has_unbegun_task(harness, root)
            || self.records.headless.get(root).is_some_and(|headless| Some(headless.home) == harness.home)
    }

    pub(super) fn shown_roots<'a>(&'a self, harness: &'a Harness) -> BTreeSet<&'a SessionId> {
        let headless = self.records.headless.keys().filter(|root| self.shows(harness, root));
        harness.sessions.roots().map(|root| &root.id).chain(headless).chain(self.unbegun_tasks(harness)).collect()
    }

    /// `None` for a run of which nothing is left to show. The words are in the language that is being spoken.
    pub(super) fn run_view(&self, viewer: &Harness, root: &SessionId, is_named: bool) -> Option<RunView> {
        let task = self.task_stage(root);
        if task.is_some_and(|stage| !stage.has_begun()) {
            return self.view_of_task(viewer, root, is_named).map(|view| self.with_review(view));
        }
        let mut view = self.view_of_session(viewer, root, is_named).filter(|view| {
            let billed = view.state.iter().flat_map(|state| &state.by_route).map(|(route, _)| route);
            view.listing.running || !drill::is_leftover(root, billed)
        })?;
        if let Some((state, changes)) = view.state.as_mut().zip(self.checkpoints.brief(root))
            && let Some(result) = &mut state.result
        {
            let tells_result = state.reason == result.gist();
            result.add_changes(changes);
            state.reason = if tells_result { result.gist() } else { std::mem::take(&mut state.reason) };
        }
        Some(self.with_review(RunView { task, changes: self.checkpoints.newest_brief(root).cloned(), ..view }))
    }

    /// Whether a status line would pass over the run. It costs far less than the run's view.
    pub(super) fn is_quiet(&self, viewer: &Harness, root: &SessionId) -> bool {
        let is_listed_at_rest = viewer.sessions.get(root).is_none_or(|listing| !listing.running);
        let has_ended_well = match self.summary(viewer, root) {
            Some(summary) => matches!(summary.condition, Condition::Ended(_) | Condition::Idle),
            None => !self.runs.contains_key(root),
        };
        is_listed_at_rest
            && has_ended_well
            && !self.arriving.contains_key(root)
            && !self.records.watched.contains_key(root)
            && self.task_stage(root).is_none_or(|stage| stage.has_begun())
    }

    fn view_of_session(&self, viewer: &Harness, root: &SessionId, is_named: bool) -> Option<RunView> {
        let is_headless = self.records.headless.contains_key(root);
        let (summary, in_memory) = (self.summary(viewer, root), self.run_in_memory(root));
        if let Some((supervised, harness, now)) = in_memory.filter(|(run, ..)| summary.is_none() || run.is_read()) {
            let (run, mut listing) = (&supervised.run, harness.sessions.get(root)?.clone());
            // With the plugin the log is ahead of the wire, and without it behind.
            listing.running = run.engine.session().is_running() || (listing.running && supervised.hooks.is_none());
            let condition = match condition_of(&run.engine, listing.running, now) {
                // A headless run's hold is its end, which shows once its harness has gone.
                _ if harness.is_headless() => Condition::Running,
                Condition::Held if is_headless && !listing.loaded => Condition::of_result(ResultKind::Stopped),
                condition => condition,
            };
            let mut state = RunState { deferred: supervised.deferred.clone(), ..state_of(run, &listing, now) };
            state.is_current &= supervised.has_journal && (harness.is_linked() || supervised.hooks.is_some());
            if harness.is_headless() {
                (listing.running, state.result, state.reason) = (true, None, tr("headless").into());
            }
            listing.title.clone_from(&state.title);
            let protection = self.protection(harness, root, Some(supervised));
            let coverage = self.coverage(harness, &listing);
            return Some(RunView {
                listing,
                is_headless,
                condition,
                protection,
                coverage,
                state: Some(state.into()),
                ..RunView::default()
            });
        }
        let mut listing = viewer.sessions.get(root).cloned().or_else(|| Some(summary?.listing(root)));
        let is_elsewhere = self.works_in_unseen_harness(viewer, root) || self.arriving.contains_key(root);
        if is_elsewhere {
            listing.get_or_insert_with(|| Listing { id: root.clone(), ..Listing::default() }).running = true;
        }
        let mut listing = listing?;
        let is_recent = |state: &RunState| state.alive_at.max(listing.prompted_at) > self.now + viewer.ahead - DAY;
        let is_wanted = is_named || listing.loaded || in_memory.is_some();
        let state = summary.map(|it| Box::new(it.states.get(language()))).filter(|state| is_wanted || is_recent(state));
        let summary = state.as_ref().and(summary);
        if summary.is_none() && !is_elsewhere && !viewer.sessions.has(root) {
            return None;
        }
        listing.title = match &state {
            Some(state) => state.title.clone(),
            None if listing.title.is_empty() => root.short(),
            None => listing.title,
        };
        let condition =
            if listing.running { Condition::Running } else { summary.map_or(Condition::Idle, |it| it.condition) };
        let protection = match is_elsewhere {
            true => Protection { state: State::CatchingUp, by: Some(By::Plugin) },
            false => self.protection(viewer, root, in_memory.map(|(supervised, ..)| supervised)),
        };
        let coverage = self.coverage(viewer, &listing);
        Some(RunView { listing, is_headless, condition, protection, coverage, state, ..RunView::default() })
    }

    pub(super) fn harness_view(&self, harness: &Harness, client: Option<&Client>) -> HarnessView {
        let setup = self.setup(harness);
        let outage = match &harness.link {
            Link::Down { since, failing_since, why, .. } => {
                let needs_operator = matches!(why, RpcError::NotLoggedIn { .. } | RpcError::UntrustedHost { .. });
                let why = if needs_operator { why.to_string() } else { why.brief() };
                Some(Outage { since: *since, failing_since: *failing_since, why })
            }
            _ => None,
        };
        let guards_all = self.watches_of(harness.id).any(|(_, watch)| watch.role != Role::Command);
        let channels = setup.notify.channels();
        HarnessView {
            address: harness.address().into(),
            release: harness.peer.name.into(),
            version: harness.known_version().map(String::from),
            is_proven: self.is_proven(harness),
            release_notice: harness.peer.notice(),
            is_linked: harness.is_linked() && harness.plugin != Plugin::Unknown,
            outage,
            plugin: harness.plugin.clone(),
            lacks: self.lacks(harness),
            is_guarded: harness.plugin.guards() || guards_all,
            named: client.and_then(|client| client.named.clone()),
            is_read: client.is_some_and(|client| self.is_read_for(harness, client)),
            day: harness.day,
            is_day_read: self.is_day_read(harness),
            is_busy: self.is_busy(harness.id),
            settings_files: setup.paths.clone(),
            settings_problem: setup.problem.as_ref().map(ToString::to_string),
            is_journal_unwritten: self
                .records
                .write_problems
                .iter()
                .any(|it| matches!(it, StoreProblem::JournalNotWritten(_))),
            store_problems: self.records.problems().iter().map(ToString::to_string).collect(),
            channels: channels.iter().filter(|channel| channel.takes_wakeups()).map(|channel| channel.name()).collect(),
            channel_problems: self.post.problems(&channels, self.now),
            undelivered: self.post.undelivered(self.now),
            unparsed: self.unparsed,
        }
    }

    fn is_read_for(&self, harness: &Harness, client: &Client) -> bool {
        let now = self.now + harness.ahead;
        let has_greeted = match harness.link {
            Link::Up { since } => !(0..GREETING).contains(&(now - since)),
            _ => harness.is_headless(),
        };
        let is_plugin_known = match harness.plugin {
            Plugin::Unknown => false,
            Plugin::Unreached { since } => now - since >= PLUGIN_PATIENCE,
            _ => true,
        };
        let is_run_read = |root: &SessionId| match self.run_in_memory(root) {
            _ if self.task_stage(root).is_some_and(|stage| !stage.has_begun()) => true,
            _ if self.arriving.contains_key(root) => false,
            Some((supervised, ..)) => supervised.is_read(),
            None => self.summary(harness, root).is_some() || self.works_in_unseen_harness(harness, root),
        };
        let is_named = client.watch.as_ref().is_some_and(|watch| watch.session.is_some());
        let are_runs_read = match &client.named {
            Some(Ok(root)) => is_run_read(root),
            None if is_named => false,
            _ => self.has_read_runs(harness),
        };
        has_greeted && is_plugin_known && are_runs_read && !self.awaits_any_changes(SUM_PATIENCE)
    }

    pub(super) fn status(&self, asker: super::messages::ConnectionId) -> DaemonStatus {
        let of_harness = |harness: &Harness| HarnessStatus {
            address: harness.location.as_ref().map(|location| location.address.clone()),
            home: harness.files.dsh_home.clone().filter(|_| harness.home.is_some()),
            up: harness.is_seen(),
            plugin: harness.connection().is_some(),
            guarded: harness.connection().is_some()
                || self.watches_of(harness.id).any(|(_, watch)| watch.role != Role::Command)
                || self.runs_of(harness.id).any(|(root, _)| self.wire_guard(root).is_some()),
            working_runs: self
                .runs_of(harness.id)
                .filter(|(_, it)| is_open(&it.run.engine, self.now + harness.ahead))
                .count(),
        };
        let of_client = |client: &Client| ClientStatus {
            kind: client.role(),
            harness: client.harness.and_then(|id| Some(self.harnesses.get(&id)?.address().to_owned())),
        };
        let is_real = |harness: &&Harness| harness.location.is_some() || harness.plugged.is_some();
        let problems = self.records.problems().into_iter().map(|problem| problem.to_string());
        DaemonStatus {
            harnesses: self.harnesses.values().filter(is_real).map(of_harness).collect(),
            clients: self.clients.iter().filter(|(id, _)| **id != asker).map(|(_, client)| of_client(client)).collect(),
            undelivered: self.post.undelivered(self.now),
            problems: problems.chain(self.post.problems(&self.post.channels(), self.now)).collect(),
            ..DaemonStatus::default()
        }
    }
}
