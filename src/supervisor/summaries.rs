//! Runs that have come to rest. Each leaves a summary, by which it is shown without reading its logs again.
//!
//! A summary is a cache. It holds while no log of the run was written after it, and the prices and the release of
//! dsh-watch are the same.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::Supervisor;
use super::harness::Harness;
use super::messages::{HarnessId, Output, RestedRun};
use super::packed::PackedStates;
use super::runs::{Supervised, is_open};
use super::state::{condition_of, state_of};
use super::wakeups::CHANGES_PATIENCE;
use crate::domain::record::Table;
use crate::domain::{Listing, Millis, SECOND, SessionId};
use crate::follow::run::{History, Replay, Run};
use crate::guards::rules::Rules;
use crate::protocol::plugin::Outgoing;
use crate::protocol::view::Condition;
use crate::words::{Language, speaking};

/// Of the finished runs that are guarded, this many stay in memory. The others are read again if they go on.
pub(super) const FINISHED_KEPT: usize = 100;
/// By then a run's end has been announced, and the harness has written its log.
const REST: Millis = 3 * SECOND;
/// A crash is dated by the last event before it, so its announcement and its resume get this long after it was read.
const SEEN_AT_REST: Millis = 2_500;
/// Some file systems keep only every other second, so a log can be dated before its last event.
const FILE_TIME_LAG: Millis = 2 * SECOND;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    /// The logs were read up to this time on this machine's clock.
    pub made_at: Millis,
    /// The time of the root's last event. If its log is dated earlier, that was written since the clock was set back.
    logged_at: Millis,
    basis: u64,
    /// For a run that no harness lists.
    cwd: String,
    prompted_at: Millis,
    pub condition: Condition,
    pub states: PackedStates,
    /// Since it was loaded from the store, its logs have been seen to be unchanged.
    #[serde(skip)]
    is_checked: bool,
}

impl Summary {
    pub fn listing(&self, root: &SessionId) -> Listing {
        Listing { id: root.clone(), cwd: self.cwd.clone(), prompted_at: self.prompted_at, ..Listing::default() }
    }
}

/// A summary that has just been made, and the order for that run's report.
pub(super) struct SummedUp(Summary, Option<RestedRun>);

/// What a summary depends on besides the logs and the journal.
fn basis(rules: &Rules) -> u64 {
    xxh3_64(json!([env!("CARGO_PKG_VERSION"), rules.prices]).to_string().as_bytes())
}

impl Supervisor {
    pub(super) fn summary(&self, harness: &Harness, root: &SessionId) -> Option<&Summary> {
        let summary = self.records.summaries.get(root).filter(|summary| summary.is_checked)?;
        (harness.basis == summary.basis).then_some(summary)
    }

    pub(super) fn update_basis(&mut self, id: HarnessId) {
        let basis = self.harnesses.get(&id).map(|harness| basis(&self.setup(harness).rules)).unwrap_or_default();
        self.harnesses.get_mut(&id).into_iter().for_each(|harness| harness.basis = basis);
    }

    pub(super) fn forget_summary(&mut self, root: &SessionId) {
        if self.records.summaries.remove(root).is_some() {
            self.records.delete(Table::Summaries, root);
        }
    }

    /// Holds the summaries of the harness's runs against the logs in its home.
    pub(super) fn check_summaries(&mut self, id: HarnessId) {
        let Some(Harness { sessions, stored: Some(stored), .. }) = self.harnesses.get(&id) else { return };
        for (root, summary) in &mut self.records.summaries {
            if sessions.has(root) || stored.contains_key(root) {
                summary.is_checked = stored.get(root).is_some_and(|logs| {
                    logs.modified <= summary.made_at && logs.root_modified >= summary.logged_at - FILE_TIME_LAG
                });
            }
        }
    }

    /// Marks the open runs for the tick that follows, and puts away those that rest.
    pub(super) fn sweep_runs(&mut self) {
        let mut finished = Vec::new();
        for root in Vec::from_iter(self.runs.keys().cloned()) {
            if self.harnesses.len() > 1 {
                self.move_to_best_harness(&root);
            }
            let is_finished = self.put_to_rest(&root);
            match self.runs.get(&root) {
                Some(supervised) if is_finished => finished.push((supervised.run.engine.session().heard_at, root)),
                _ => _ = self.touched.insert(root),
            }
        }
        finished.sort_by_key(|(heard_at, _)| Reverse(*heard_at));
        for (rank, (_, root)) in finished.into_iter().enumerate() {
            let Some((supervised, harness, _)) = self.run_in_memory(&root) else { continue };
            let is_loaded = harness.sessions.get(&root).is_some_and(|listing| listing.loaded);
            let may_go_on = supervised.hooks.is_some() || (is_loaded && self.wire_guard(&root).is_some());
            if self.is_wanted_by_client(&root) || (may_go_on && rank < FINISHED_KEPT) {
                continue;
            }
            match supervised.hooks {
                // Only the plugin knows whether more of the run is on its way, so it has the last word.
                Some(_) => self.tell_plugin(harness.id, Outgoing::Finished { root }),
                None => self.forget_run(&root),
            }
        }
    }

    /// Returns whether the run has a summary, so that nothing is lost with its engine.
    fn put_to_rest(&mut self, root: &SessionId) -> bool {
        let Some((supervised, harness, now)) = self.run_in_memory(root) else { return false };
        let (run, listing) = (&supervised.run, harness.sessions.get(root).cloned().unwrap_or_default());
        let is_quiet = supervised.is_read()
            && (harness.is_linked() || supervised.hooks.is_some())
            && !is_open(&run.engine, now)
            && !listing.running
            && !self.awaits_changes(root, CHANGES_PATIENCE + REST)
            && (harness.knows_ending_of(root) || !self.records.watched.contains_key(root));
        let is_long_ago = !(0..REST).contains(&(now - run.engine.session().heard_at));
        let is_finished = is_quiet
            && is_long_ago
            && run.history == History::Whole
            && run.is_finished(now)
            && !supervised.has_errands()
            && supervised.hooks.as_ref().is_none_or(|hooks| hooks.is_idle())
            // A job that still runs is noted only while the harness has the run in memory.
            && (!listing.loaded || run.engine.session().work.jobs.is_empty());
        if self.summary(harness, root).is_some() && !self.records.watched.contains_key(root) {
            // A summary stands in for a run that is being read again, and is then made anew from that reading.
            if !supervised.is_read() && !listing.running {
                return false;
            }
            if is_finished && supervised.is_summed_up {
                return true;
            }
        }
        let is_live = supervised.hooks.is_some() || listing.loaded;
        let (id, made_at) = (harness.id, if is_live { self.now } else { supervised.read_from });
        // After the clock is set back the rest begins anew, or the run would be put away before its end is announced.
        let rests_since = is_quiet.then(|| supervised.rests_since.map_or(self.now, |since| since.min(self.now)));
        self.runs.get_mut(root).into_iter().for_each(|supervised| supervised.rests_since = rests_since);
        let has_rested = rests_since.is_some_and(|since| self.now - since >= SEEN_AT_REST);
        if has_rested && is_long_ago && self.records.watched.contains_key(root) {
            // A daemon that was frozen, or a machine that slept, has had no tick in which to announce the end.
            self.wake_for(root);
            self.records.unwatch(root);
        }
        if !is_finished || self.runs[root].has_errands() || self.records.watched.contains_key(root) {
            self.forget_summary(root);
            return false;
        }
        self.runs.get_mut(root).into_iter().for_each(|supervised| supervised.is_summed_up = true);
        let summary = self.summed_up(id, &self.runs[root].run, listing, made_at);
        self.keep_summary(root, summary);
        true
    }

    pub(super) fn summed_up(&self, id: HarnessId, run: &Run, listing: Listing, made_at: Millis) -> SummedUp {
        let harness = &self.harnesses[&id];
        let (basis, ahead, session) = (harness.basis, harness.ahead, run.engine.session());
        // A headless harness leaves its turn open when it dies, and no web harness has closed that yet.
        let has_died = session.is_running();
        let state = |language| {
            let state =
                speaking(language, || state_of(run, &Listing { loaded: false, ..listing.clone() }, self.now + ahead));
            if has_died { speaking(language, || state.crashed()) } else { state }
        };
        let states = Language::ALL.map(state);
        let condition = match &states[0].result {
            Some(result) => Condition::of_result(result.kind),
            None => condition_of(&run.engine, false, self.now + ahead),
        };
        let (Listing { cwd, prompted_at, .. }, states) = (listing, PackedStates::new(&states));
        let logged_at = session.root.logged_at.max(prompted_at) - ahead;
        let rested = harness.home.and(harness.files.dsh_home.clone()).map(|home| RestedRun {
            home,
            sessions: [&session.id].into_iter().chain(session.children.keys()).cloned().collect(),
            rules: self.setup(harness).rules.clone(),
            language: self.setup(harness).notify.language,
        });
        SummedUp(Summary { made_at, logged_at, basis, cwd, prompted_at, condition, states, is_checked: true }, rested)
    }

    pub(super) fn keep_summary(&mut self, root: &SessionId, SummedUp(summary, rested): SummedUp) {
        self.outputs.extend(rested.map(Output::PrepareReport));
        self.records.save(Table::Summaries, root, &summary);
        self.records.summaries.insert(root.clone(), summary.into());
        self.records.may_be_held.remove(root);
        self.outdate_view(root);
    }

    /// A run that no web harness lists counts for the day all the same, and a headless one is shown.
    pub(super) fn on_stored_run_read(&mut self, id: HarnessId, root: &SessionId, replay: Option<Replay>) {
        let Some(harness) = self.harnesses.get_mut(&id) else { return };
        harness.reading_files.remove(root);
        harness.lacks_stored_run |= replay.is_none();
        let logs = harness.stored.as_ref().and_then(|stored| stored.get(root)).cloned();
        let Some((run, logs)) = replay.map(Replay::finish).zip(logs).filter(|_| !self.runs.contains_key(root)) else {
            return;
        };
        self.count_spending(id, &run, true);
        let (session, is_headless) = (run.engine.session(), self.records.headless.contains_key(root));
        let prompted_at = session.work.first_began.unwrap_or(logs.modified);
        let listing = Listing { id: root.clone(), cwd: logs.cwd, prompted_at, ..Listing::default() };
        // A turn that was watched may be owed a wake-up or a resume, so its own harness must read it.
        let is_over = run.is_finished(self.now) && !self.records.watched.contains_key(root);
        let has_ended = if is_headless { !logs.is_locked } else { is_over };
        if has_ended {
            let summary = self.summed_up(id, &run, listing, logs.modified);
            self.keep_summary(root, summary);
        }
        if has_ended && is_headless && self.records.watched.contains_key(root) {
            // It has ended between two daemons, so its wake-up is still owed.
            let supervised = Supervised::new(run, id, Default::default(), self.now);
            self.runs.insert(root.clone(), Box::new(Supervised { has_journal: true, ..supervised }));
            self.restore_present(root);
            self.wake_for_headless_end(root);
            self.runs.remove(root);
            self.records.unwatch(root);
        }
    }
}
