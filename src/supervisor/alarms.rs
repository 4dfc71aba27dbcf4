//! Which harnesses have an alarm that rings if they fall silent, and when that is taken back.

use super::Supervisor;
use super::harness::{Harness, Link, UPGRADE_GAP};
use super::messages::HarnessId;
use crate::delivery::Pulse;
use crate::domain::{MINUTE, Millis};
use crate::protocol::view::Plugin;
use crate::protocol::{Files, Role};

/// A shorter headless run gets no heartbeat, since each costs two messages.
const HEADLESS_FROM: Millis = MINUTE;

impl Supervisor {
    /// The pulse of each harness that has an alarm, with the files that name its channels. The other alarms are ended.
    pub(super) fn pulses(&mut self) -> Vec<(Files, Pulse)> {
        let mut pulses = self.relayed_pulses();
        for id in Vec::from_iter(self.harnesses.keys().copied()) {
            let harness = &self.harnesses[&id];
            let is_busy = self.is_busy(id) || harness.is_lost_at_work();
            let alarm = self.alarm_of(harness, is_busy);
            if let Some(name) = alarm.clone() {
                let machine = self.origin(harness).machine;
                let pulse = Pulse { harness: name, machine, is_busy, is_seen: harness.is_seen() };
                pulses.push((harness.files.clone(), pulse));
            }
            // An earlier daemon may have left one for a harness that is now seen to be well, and that nobody guards.
            let has_no_plugin = !harness.plugin.guards() && harness.plugin != Plugin::Unknown;
            let is_known_well = harness.is_linked() && has_no_plugin && self.has_read_runs(harness);
            let earlier = harness.alarm.clone().or_else(|| is_known_well.then(|| harness.address().into()));
            earlier.filter(|it| Some(it) != alarm.as_ref()).into_iter().for_each(|it| self.post.end_alarm(&it));
            self.harnesses.get_mut(&id).into_iter().for_each(|harness| harness.alarm.clone_from(&alarm));
        }
        if self.is_stopping { Vec::new() } else { pulses }
    }

    /// Call it when the plugin's connection or the link ends, before another harness can take up the runs.
    pub(super) fn note_last_sight(&mut self, id: HarnessId) {
        let is_busy = self.is_busy(id);
        let harness = self.harnesses.get_mut(&id).into_iter();
        harness.for_each(|harness| harness.was_busy_at_last_sight = is_busy && harness.alarm.is_some());
    }

    /// The name of the harness's alarm. It has none once its guarding has ended on purpose, or it has gone at rest.
    fn alarm_of(&self, harness: &Harness, is_busy: bool) -> Option<String> {
        let unloaded = harness.plugged.as_ref().filter(|it| it.said_bye && harness.is_plugin_gone(self.now));
        // A harness that is quit unloads its plugin first. One that goes long after has only lost the plugin.
        let was_quit = match (unloaded, &harness.link) {
            (Some(plugged), Link::Down { since, .. }) => since - harness.ahead < plugged.ended_at + UPGRADE_GAP,
            _ => false,
        };
        let is_guarded_over_wire = self.runs_of(harness.id).any(|(root, _)| self.wire_guard(root).is_some());
        // Once the runs of a console that has gone are at rest, nothing more is to be guarded.
        let is_left_alone =
            harness.plugged.is_none() && self.watches_of(harness.id).all(|(_, it)| it.role == Role::Command);
        let is_over = !is_busy && (harness.is_down() || (is_left_alone && self.has_read_runs(harness)));
        let has_ended = was_quit || (unloaded.is_some() && !is_guarded_over_wire) || is_over;
        // What became of the work of a harness that this daemon has never seen is unknown, so an earlier alarm stays set.
        let is_unseen = harness.plugged.is_none() && !harness.is_linked() && harness.sessions.all().next().is_none();
        let is_wanted = self.is_attended(harness) || harness.is_lost_at_work();
        match &harness.plugged {
            _ if has_ended || is_unseen || !is_wanted => None,
            Some(plugged) if harness.is_headless() => {
                (self.now - plugged.started >= HEADLESS_FROM).then(|| format!("headless {}", plugged.pid))
            }
            _ => Some(harness.address().into()),
        }
    }
}
