//! The drill: short runaways in throwaway sessions of a running harness, against its real gates and settings.
//!
//! A harness has one drill at a time. It waits for the plugin and the link, plays its scenes, has the plugin take them
//! away, and reports.

pub mod play;
pub mod record;
mod rehearsal;
mod report;
mod routing;
mod scripts;
mod stage;

use self::play::Mark;
use self::record::{Drilled, TESTED_VERSIONS};
use self::stage::Stage;
use super::Supervisor;
use super::harness::{Harness, Link};
use super::messages::{ConnectionId, HarnessId, Output};
use super::post::Trial;
use crate::delivery::letter::Purpose;
use crate::domain::drill::{self, Scene};
use crate::domain::lack::Lack;
use crate::domain::notify::Channel;
use crate::domain::record::Table;
use crate::domain::wakeup::{self, Announcement, Kind, Wakeup};
use crate::domain::{Millis, SECOND};
use crate::guards::rules::Rules;
use crate::protocol::Reply;
use crate::protocol::drill::{DrillLine, DrillOrder};
use crate::protocol::plugin::Outgoing;
use crate::protocol::view::Plugin;
use crate::words::{phrase, speaking, tr};

pub(super) const LOOK_EVERY: Millis = 25;
/// For the plugin and the link before the scenes, and for the plugin's word after them.
const PATIENCE: Millis = 3 * SECOND;
const WAKE_UP_PATIENCE: Millis = 15 * SECOND;

pub(super) struct Drill {
    /// `None` for one that the daemon runs by itself.
    client: Option<ConnectionId>,
    order: DrillOrder,
    began: Millis,
    pub has_checked_methods: bool,
    /// With the plugin's connection on which it plays.
    stage: Option<(ConnectionId, Stage)>,
    /// When the scenes ended, and their marks unless they were cut short.
    end: Option<(Millis, Option<Vec<(Scene, Mark)>>)>,
    is_struck: bool,
    trial: Option<(Trial, Millis)>,
    wakeup: Option<DrillLine>,
}

impl Supervisor {
    pub(super) fn work_on_drills(&mut self, is_sweep: bool) {
        let asking = self.clients.iter().filter_map(|(id, client)| Some((*id, client.harness?, client.drill.clone()?)));
        for (client, harness, order) in Vec::from_iter(asking) {
            if !self.drills.contains_key(&harness) {
                self.clients.get_mut(&client).into_iter().for_each(|client| client.drill = None);
                self.begin_drill(harness, Some(client), order);
            }
        }
        let due = self.harnesses.values().filter(|harness| is_sweep && self.is_drill_due(harness));
        for id in Vec::from_iter(due.map(|harness| harness.id)) {
            self.change_record(id, Drilled::begun);
            self.begin_drill(id, None, DrillOrder::default());
        }
        for (id, mut drill) in std::mem::take(&mut self.drills) {
            let goes_on =
                self.harnesses.contains_key(&id) && speaking(drill.order.language, || self.advance(id, &mut drill));
            self.drills.extend(goes_on.then_some((id, drill)));
        }
    }

    fn is_drill_due(&self, harness: &Harness) -> bool {
        is_untested(harness)
            && self.setup(harness).drill
            && harness.connection().is_some()
            && !harness.is_headless()
            && !matches!(harness.link, Link::Connecting)
            && self.drills.is_empty()
            && self.drilled(harness).is_none_or(Drilled::is_due)
    }

    fn begin_drill(&mut self, id: HarnessId, client: Option<ConnectionId>, order: DrillOrder) {
        let (began, stage, end, trial, wakeup) = (self.now, None, None, None, None);
        let drill =
            Drill { client, order, began, has_checked_methods: false, stage, end, is_struck: false, trial, wakeup };
        self.drills.insert(id, drill);
        self.output(Output::CheckMethods(id));
    }

    /// Returns whether the drill goes on.
    fn advance(&mut self, id: HarnessId, drill: &mut Drill) -> bool {
        let is_wanted = drill.client.is_none_or(|client| self.clients.contains_key(&client)) && !self.is_stopping;
        let (harness, now) = (&self.harnesses[&id], self.now);
        let Some((plugin, stage)) = &mut drill.stage else { return is_wanted && self.open_stage(id, drill) };
        let is_plugged = harness.connection() == Some(*plugin);
        if drill.end.is_none() {
            let can_go_on = is_wanted && is_plugged && !stage.has_lost_link(harness) && now >= drill.began;
            let marks = can_go_on.then(|| stage.direct(harness, now)).flatten();
            self.outputs.extend(stage.rehearsal.outputs.drain(..));
            if marks.is_some() || !can_go_on {
                self.outputs.push_back(Output::ToPlugin(*plugin, Outgoing::Strike));
                drill.end = Some((now, marks));
            }
        }
        let (sessions, was_late) = (stage.sessions.clone(), stage.was_late);
        if let Some((trial, sent)) = &drill.trial {
            let tried = self.post.tried(trial);
            if tried.is_some() || !(0..WAKE_UP_PATIENCE).contains(&(now - sent)) {
                (drill.wakeup, drill.trial) = (Some(report::of_wakeup(tried.as_deref(), now - sent)), None);
            }
        }
        let Some((ended, marks)) = &drill.end else { return true };
        let awaits_plugin = !drill.is_struck && is_plugged && (0..PATIENCE).contains(&(now - ended));
        if awaits_plugin || (drill.trial.is_some() && marks.is_some()) {
            return true;
        }
        self.forget_drill_sessions(id, sessions);
        // A harness that is shutting down ends the scenes in ways that look like flaws.
        match (marks.as_ref().filter(|_| is_plugged), drill.client) {
            (Some(marks), Some(client)) => self.report_drill(id, client, marks, drill),
            (Some(marks), None) => self.end_own_drill(id, marks, was_late),
            (None, _) => self.refuse_drill(drill, tr("drill-was-cut-short")),
        }
        self.outdate_all_views();
        false
    }

    /// Returns false where there can be no drill.
    fn open_stage(&mut self, id: HarnessId, drill: &mut Drill) -> bool {
        let harness = &self.harnesses[&id];
        let may_wait = (0..PATIENCE).contains(&(self.now - drill.began));
        // A plugin that knows drills has named its harness's version.
        let Some(plugin) = harness.connection().filter(|_| harness.version.is_some() && !harness.is_headless()) else {
            let may_come = may_wait && !matches!(harness.plugin, Plugin::Absent | Plugin::Gone | Plugin::Failed(_));
            if !may_come {
                self.refuse_drill(drill, tr("drill-needs-plugin"));
            }
            return may_come;
        };
        if may_wait && !(harness.is_linked() && drill.has_checked_methods) {
            return true;
        }
        let rules = Rules::clone(&self.setup(harness).rules).overridden(&drill.order.overrides);
        let provider = drill::provider(&(self.machine.new_code)());
        drill.stage = Some((plugin, Stage::open(harness, plugin, provider, &rules, self.now)));
        let files = harness.files.clone();
        if drill.order.wakes {
            let trial = self.post_trial(&files, Purpose::Test, phrase("this-is-drill"), None, Channel::takes_wakeups);
            drill.trial = Some((trial, self.now));
        }
        true
    }

    fn refuse_drill(&mut self, drill: &Drill, why: &str) {
        self.outputs.extend(drill.client.map(|client| Output::ToClient(client, Reply::Drilled(Err(why.into())))));
    }

    fn report_drill(&mut self, id: HarnessId, client: ConnectionId, marks: &[(Scene, Mark)], drill: &Drill) {
        self.change_record(id, |record| record.ended(marks));
        let harness = &self.harnesses[&id];
        let report =
            report::report(&harness.name(), harness.known_version().map(String::from), marks, drill.wakeup.clone());
        self.output(Output::ToClient(client, Reply::Drilled(Ok(report.into()))));
    }

    fn end_own_drill(&mut self, id: HarnessId, marks: &[(Scene, Mark)], was_late: bool) {
        if was_late && self.drilled(&self.harnesses[&id]).is_some_and(Drilled::is_first_try) {
            return;
        }
        self.change_record(id, |record| record.ended(marks));
        let harness = &self.harnesses[&id];
        if !marks.iter().any(|(_, mark)| matches!(mark, Mark::Broken(_))) {
            return;
        }
        let (lacks, now) = (self.lacks(harness), self.now + harness.ahead);
        let mark = wakeup::Mark::Once(format!("drill-{}-{now}", harness.address()));
        let mut announcement = speaking(self.setup(harness).notify.language, || {
            let subjects = Vec::from_iter(lacks.iter().filter_map(Lack::failed_subject)).join(", ");
            let brief = tr!("drill-failed-on-harness", harness = harness.name(), subjects);
            let full = lacks.iter().fold(brief.clone(), |text, lack| format!("{text}\n{lack}"));
            let mut announcement = Announcement::new(Wakeup::new(Kind::Link, now, None, &full), mark, &brief);
            announcement.sheet.full = full;
            announcement
        });
        self.origin(harness).mark(&mut announcement.wakeup);
        self.announce(&harness.files.clone(), announcement, |_, harness| harness.id == id);
    }

    fn drilled(&self, harness: &Harness) -> Option<&Drilled> {
        self.records.drills.get(&record_key(harness)?)
    }

    /// `Some(true)` where its last drill found no fault, and `Some(false)` where neither a drill nor our tests have run on it.
    pub(super) fn is_proven(&self, harness: &Harness) -> Option<bool> {
        match self.drilled(harness) {
            Some(record) => record.found_no_fault().then_some(true),
            None => is_untested(harness).then_some(false),
        }
    }

    fn change_record(&mut self, id: HarnessId, change: impl FnOnce(Drilled) -> Drilled) {
        let Some(key) = self.harnesses.get(&id).and_then(record_key) else { return };
        let record = change(self.records.drills.remove(&key).unwrap_or_default());
        self.records.save(Table::Drills, &key, &record);
        self.records.drills.insert(key, record);
    }

    /// All that lowers the protection of the harness's runs, the gravest first.
    pub(super) fn lacks(&self, harness: &Harness) -> Vec<Lack> {
        let is_drilling = self.drills.contains_key(&harness.id);
        let mut lacks = Vec::from_iter(self.drilled(harness).into_iter().flat_map(|record| record.lacks(is_drilling)));
        let hooks = harness.hooks_lacking.iter().copied().map(Lack::Hook);
        let others = hooks.chain(harness.methods_lacking.iter().copied().map(Lack::Method));
        lacks.extend(Vec::from_iter(others.filter(|lack| !lacks.iter().any(|failed| failed.is_due_to(lack)))));
        lacks
    }
}

fn is_untested(harness: &Harness) -> bool {
    harness.version.as_deref().is_some_and(|version| !TESTED_VERSIONS.contains(&version))
}

/// A home has its own plugins and presets, so each version is drilled once in each.
fn record_key(harness: &Harness) -> Option<String> {
    Some(format!("{:016x} {}", harness.home?, harness.version.as_ref()?))
}
