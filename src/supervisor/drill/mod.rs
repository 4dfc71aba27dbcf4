//! The drill: short runaways in throwaway sessions of a running harness, against its real gates and settings.
//!
//! A harness has one drill at a time. It waits for the plugin and the link, plays its scenes, has the plugin take them
//! away, and reports.

mod findings;
pub mod play;
pub mod record;
mod rehearsal;
mod report;
mod routing;
mod scripts;
mod stage;

use self::play::Mark;
use self::record::Drilled;
use self::stage::Stage;
use super::Supervisor;
use super::messages::{ConnectionId, HarnessId, Output};
use super::post::Trial;
use crate::delivery::letter::Purpose;
use crate::domain::drill::{self, Scene};
use crate::domain::notify::Channel;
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

#[derive(Default)]
pub(super) struct Drill {
    /// `None` for one that the daemon runs by itself.
    client: Option<ConnectionId>,
    order: DrillOrder,
    began: Millis,
    pub has_checked_methods: bool,
    /// With the plugin's connection on which it plays.
    stage: Option<(ConnectionId, Stage)>,
    ended: Option<Millis>,
    /// `None` until the scenes have ended, and where they were cut short.
    marks: Option<Vec<(Scene, Mark)>>,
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
        let due = self.harnesses.values().find(|harness| is_sweep && self.is_drill_due(harness));
        if let Some(id) = due.map(|harness| harness.id) {
            self.change_record(id, Drilled::begun);
            self.begin_drill(id, None, DrillOrder::default());
        }
        for (id, mut drill) in std::mem::take(&mut self.drills) {
            let goes_on =
                self.harnesses.contains_key(&id) && speaking(drill.order.language, || self.advance(id, &mut drill));
            self.drills.extend(goes_on.then_some((id, drill)));
        }
    }

    fn begin_drill(&mut self, id: HarnessId, client: Option<ConnectionId>, order: DrillOrder) {
        self.drills.insert(id, Drill { client, order, began: self.now, ..Drill::default() });
        self.output(Output::CheckMethods(id));
    }

    /// Returns whether the drill goes on.
    fn advance(&mut self, id: HarnessId, drill: &mut Drill) -> bool {
        let is_wanted = drill.client.is_none_or(|client| self.clients.contains_key(&client)) && !self.is_stopping;
        let (harness, now) = (&self.harnesses[&id], self.now);
        let Some((plugin, stage)) = &mut drill.stage else { return is_wanted && self.open_stage(id, drill) };
        let is_plugged = harness.connection() == Some(*plugin);
        if drill.ended.is_none() {
            let can_go_on = is_wanted && is_plugged && !stage.has_lost_link(harness) && now >= drill.began;
            let marks = can_go_on.then(|| stage.direct(harness, now)).flatten();
            self.outputs.extend(stage.rehearsal.outputs.drain(..));
            if marks.is_some() || !can_go_on {
                self.outputs.push_back(Output::ToPlugin(*plugin, Outgoing::Strike));
                (drill.ended, drill.marks) = (Some(now), marks);
            }
        }
        let (sessions, was_late) = (stage.sessions.clone(), stage.was_late);
        if let Some((trial, sent)) = &drill.trial {
            let tried = self.post.tried(trial);
            if tried.is_some() || !(0..WAKE_UP_PATIENCE).contains(&(now - sent)) {
                (drill.wakeup, drill.trial) = (Some(report::of_wakeup(tried.as_deref(), now - sent)), None);
            }
        }
        let (Some(ended), marks) = (drill.ended, &drill.marks) else { return true };
        let awaits_plugin = !drill.is_struck && is_plugged && (0..PATIENCE).contains(&(now - ended));
        if awaits_plugin || (drill.trial.is_some() && marks.is_some()) {
            return true;
        }
        if !drill.is_struck {
            self.forget_drill_sessions(id, sessions);
        }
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
}
