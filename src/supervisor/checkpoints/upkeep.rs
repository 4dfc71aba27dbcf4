//! What checkpoints would not cover, the store's size, and the room on the disks.

use std::collections::{BTreeMap, BTreeSet};

use crate::checkpoint::jobs::{Disk, Job, Limits, Take, Taken};
use crate::domain::coverage::{Coverage, Gap, Problem};
use crate::domain::lack::Hook;
use crate::domain::text::{capitalized, one_line, size};
use crate::domain::wakeup::{Announcement, Kind, Mark, Urgency, Wakeup};
use crate::domain::{DAY, HOUR, Listing, Millis, SECOND, SessionId};
use crate::guards::checkpoints::Settings;
use crate::protocol::view::Plugin;
use crate::supervisor::Supervisor;
use crate::supervisor::harness::Harness;
use crate::supervisor::messages::{HarnessId, Output};
use crate::words::{speaking, tr};

const LOOK_AT_DISKS_EVERY: Millis = 5 * SECOND;
const PRUNE_EVERY: Millis = HOUR;
/// A daemon's first seconds belong to whoever has started it.
const FIRST_PRUNE: Millis = 5 * SECOND;
const SURVEYS_AT_ONCE: usize = 2;
const FOLDERS_KEPT: usize = 1_000;

#[derive(Debug, Default)]
pub(super) struct Upkeep {
    /// By folder, as its last checkpoint or survey found them.
    gaps: BTreeMap<String, Vec<Gap>>,
    /// The folders that are to be surveyed, each with a harness that works there and the runs whose views wait.
    unsurveyed: BTreeMap<String, (HarnessId, BTreeSet<SessionId>)>,
    surveying: BTreeSet<String>,
    /// What the last pruning left, and at most what has been added since it began.
    pruned_bytes: u64,
    new_bytes: u64,
    prune_at: Option<Millis>,
    is_pruning: bool,
    look_at_disks_at: Millis,
    /// The harnesses whose disks are being looked at.
    looking: BTreeSet<HarnessId>,
    /// By device: whether it was last said to be nearly full.
    disks: BTreeMap<u64, bool>,
}

impl Upkeep {
    pub fn on_pruned(&mut self, bytes: u64) {
        (self.pruned_bytes, self.is_pruning) = (bytes, false);
    }

    pub fn clock_was_set(&mut self, by: Millis) {
        self.prune_at.iter_mut().chain([&mut self.look_at_disks_at]).for_each(|time| *time += by);
    }
}

fn or_unlimited(limit: u64) -> u64 {
    if limit == 0 { u64::MAX } else { limit }
}

impl Supervisor {
    pub(in crate::supervisor) fn coverage(&self, harness: &Harness, listing: &Listing) -> Coverage {
        match harness.plugin {
            _ if !listing.loaded => return Coverage::Unknown,
            Plugin::Connected if !harness.hooks_lacking.contains(&Hook::Call) => {}
            Plugin::Unknown | Plugin::Unreached { .. } | Plugin::Away(_) => return Coverage::Unknown,
            _ => return Coverage::NoPlugin,
        }
        let folder = self.present_folder(listing);
        match self.checkpoints.upkeep.gaps.get(&folder) {
            _ if !self.checkpoint_settings(harness, Some(&listing.id), &folder).enabled => Coverage::Off,
            Some(gaps) => Coverage::AllBut(gaps.clone()),
            None => Coverage::Awaited,
        }
    }

    fn present_folder(&self, listing: &Listing) -> String {
        self.folders_of(&listing.id, &listing.id).pop().unwrap_or_else(|| listing.cwd.clone())
    }

    fn checkpoint_settings(&self, harness: &Harness, root: Option<&SessionId>, folder: &str) -> Settings {
        match root.and_then(|root| self.runs.get(root)) {
            Some(supervised) => supervised.run.engine.policy().settings.checkpoints.clone(),
            None => self.rules_for(harness, root).policy_in(folder).settings.checkpoints,
        }
    }

    /// All settings files share the one store, so the most generous of them counts. 0 is no limit.
    fn store_setting(&self, of: impl Fn(&Settings) -> u64) -> u64 {
        let all = self.settings.values().map(|setup| of(&setup.rules.policy().settings.checkpoints));
        all.max_by_key(|limit| or_unlimited(*limit)).unwrap_or_default()
    }

    pub(super) fn limits_of(&self, root: &SessionId) -> Limits {
        let of_run = self.runs.get(root).map(|it| it.run.engine.policy().settings.checkpoints.clone());
        self.limits(&of_run.unwrap_or_default())
    }

    fn limits(&self, settings: &Settings) -> Limits {
        let Upkeep { pruned_bytes, new_bytes, .. } = self.checkpoints.upkeep;
        Limits {
            file_bytes: or_unlimited(settings.file_bytes),
            folder_bytes: or_unlimited(settings.folder_bytes),
            new_bytes: or_unlimited(self.store_setting(|it| it.store_bytes)).saturating_sub(pruned_bytes + new_bytes),
            harness_homes: self.settings.keys().filter_map(|files| files.dsh_home.clone()).collect(),
        }
    }

    /// A client that shows coverage has these runs in view.
    pub(in crate::supervisor) fn survey_for(&mut self, harness: HarnessId, awaiting: Vec<Listing>) {
        for listing in awaiting {
            let folder = self.present_folder(&listing);
            self.checkpoints.upkeep.unsurveyed.entry(folder).or_insert((harness, BTreeSet::new())).1.insert(listing.id);
        }
        self.start_surveys();
    }

    /// A survey can't tell that a checkpoint would fail or take too long, so only the next one ends that news.
    pub(in crate::supervisor) fn forget_surveys(&mut self) {
        let is_lasting = |gap: &Gap| matches!(gap, Gap::Folder(_, Problem::Failed(_) | Problem::TookTooLong));
        self.checkpoints.upkeep.gaps.retain(|_, gaps| gaps.iter().any(is_lasting));
    }

    fn start_surveys(&mut self) {
        let Upkeep { unsurveyed, surveying, .. } = &self.checkpoints.upkeep;
        let due = unsurveyed.iter().filter(|(folder, _)| !surveying.contains(*folder));
        let due = due.take(SURVEYS_AT_ONCE.saturating_sub(surveying.len())).map(|(folder, (harness, _))| {
            let settings = self.harnesses.get(harness).map(|harness| self.checkpoint_settings(harness, None, folder));
            (folder.clone(), self.limits(&settings.unwrap_or_default()))
        });
        for (folder, limits) in Vec::from_iter(due) {
            self.checkpoints.upkeep.surveying.insert(folder.clone());
            self.output(Output::Checkpoint(Job::Survey { folder, limits }));
        }
    }

    pub(super) fn on_surveyed(&mut self, folder: String, gaps: Vec<Gap>) {
        let upkeep = &mut self.checkpoints.upkeep;
        upkeep.surveying.remove(&folder);
        let (_, awaiting) = upkeep.unsurveyed.remove(&folder).unwrap_or_default();
        self.keep_gaps(folder, gaps);
        awaiting.iter().for_each(|root| self.outdate_view(root));
        self.start_surveys();
    }

    pub(super) fn note_coverage(&mut self, root: &SessionId, take: &Take, outcome: Result<Taken, Problem>) {
        self.checkpoints.upkeep.new_bytes += outcome.as_ref().map_or(0, |taken| taken.new_bytes);
        if !take.is_open && outcome.is_ok() {
            return;
        }
        let Some(folder) = self.folders_of(root, root).pop() else { return };
        let gaps = outcome.map_or_else(|why| vec![Gap::Folder(folder.clone(), why)], |taken| taken.gaps);
        let lacks_room = |gap: &&Gap| matches!(gap, Gap::Folder(_, Problem::DiskFull | Problem::StoreFull));
        gaps.iter().find(lacks_room).into_iter().for_each(|gap| self.wake_for_lack_of_room(root, gap));
        self.keep_gaps(folder, gaps);
        self.outdate_view(root);
    }

    /// Wakes a person, once a day at most. A disk can be far from full, and still too small for a large folder.
    fn wake_for_lack_of_room(&mut self, root: &SessionId, gap: &Gap) {
        let Some((_, harness, _)) = self.run_in_memory(root) else { return };
        if self.checkpoints.upkeep.disks.values().any(|is_full| *is_full) {
            return;
        }
        let (id, files) = (harness.id, harness.files.clone());
        let mut announcement = speaking(self.setup(harness).notify.language, || {
            let wakeup = Wakeup::new(Kind::Disk, self.now, None, &capitalized(&tr!("no-checkpoint-covers-gap", gap)));
            Announcement::new(wakeup, Mark::Once(format!("no room {}", self.now / DAY)), tr("checkpoints-lack-room"))
        });
        self.origin(harness).mark(&mut announcement.wakeup);
        self.announce(&files, announcement, |_, harness| harness.id == id);
    }

    fn keep_gaps(&mut self, folder: String, gaps: Vec<Gap>) {
        let known = &mut self.checkpoints.upkeep.gaps;
        if known.len() >= FOLDERS_KEPT {
            known.pop_first();
        }
        known.insert(folder, gaps);
    }

    /// Call it when the settings files have changed.
    pub(in crate::supervisor) fn on_checkpoint_settings(&mut self) {
        self.forget_surveys();
        self.checkpoints.upkeep.prune_at = None;
    }

    pub(super) fn maintain_store(&mut self) {
        self.note_unchecked_neighbours();
        if self.now >= self.checkpoints.upkeep.look_at_disks_at {
            self.look_at_disks();
        }
        let upkeep = &mut self.checkpoints.upkeep;
        let is_time = self.now >= *upkeep.prune_at.get_or_insert(self.now + FIRST_PRUNE);
        if upkeep.is_pruning || (!is_time && upkeep.new_bytes == 0) {
            return;
        }
        let (new_bytes, max_bytes) = (upkeep.new_bytes, self.store_setting(|it| it.store_bytes));
        if is_time || new_bytes > or_unlimited(max_bytes) / 20 {
            let upkeep = &mut self.checkpoints.upkeep;
            upkeep.pruned_bytes += std::mem::take(&mut upkeep.new_bytes);
            (upkeep.prune_at, upkeep.is_pruning) = (Some(self.now + PRUNE_EVERY), true);
            let max_age = self.store_setting(|it| it.keep_ms.unsigned_abs()) as Millis;
            self.output(Output::Checkpoint(Job::Prune { max_age, max_bytes }));
        }
    }

    /// Has the free room measured on each disk where a plugin's runs are at work, whether or not they take checkpoints.
    pub(super) fn look_at_disks(&mut self) {
        let mut by_harness = BTreeMap::<HarnessId, BTreeSet<String>>::new();
        for (root, supervised) in
            self.runs.iter().filter(|(_, it)| it.hooks.is_some() && it.run.engine.session().is_running())
        {
            by_harness.entry(supervised.harness).or_default().extend(self.folders_of(root, root));
        }
        self.checkpoints.upkeep.look_at_disks_at = self.now + LOOK_AT_DISKS_EVERY;
        for (harness, folders) in by_harness {
            if self.checkpoints.upkeep.looking.insert(harness) {
                self.output(Output::Checkpoint(Job::Disks { harness, folders }));
            }
        }
    }

    /// A disk is nearly full until it has twice the room that it lacked, so that one near the limit wakes only once.
    pub(super) fn on_disks(&mut self, id: HarnessId, disks: Vec<Disk>) {
        self.checkpoints.upkeep.looking.remove(&id);
        let Some(harness) = self.harnesses.get(&id) else { return };
        let (language, files, origin) =
            (self.setup(harness).notify.language, harness.files.clone(), self.origin(harness));
        for disk in disks.into_iter().filter(|disk| !(disk.least_free()..2 * disk.least_free()).contains(&disk.free)) {
            let is_full = disk.free < disk.least_free();
            let was_full = self.checkpoints.upkeep.disks.insert(disk.device, is_full);
            if was_full != Some(is_full) {
                let mut announcement = speaking(language, || of_disk(&disk, is_full, self.now));
                announcement.is_for_terminal = is_full || was_full.is_some();
                origin.mark(&mut announcement.wakeup);
                self.announce(&files, announcement, |_, harness| harness.id == id);
            }
        }
    }
}

fn of_disk(disk: &Disk, is_full: bool, now: Millis) -> Announcement {
    let (name, folder, free) = (format!("disk-{}", disk.device), one_line(&disk.folder, 150), size(disk.free));
    let (text, brief, mark) = match is_full {
        true => (tr!("disk-is-nearly-full", folder, free), tr("disk-is-nearly-full-brief"), Mark::Begin(name)),
        false => (tr!("disk-has-room-again", folder, free), tr("disk-has-room-again-brief"), Mark::End(name)),
    };
    let mut announcement = Announcement::new(Wakeup::new(Kind::Disk, now, None, &text), mark, brief);
    announcement.sheet.urgency = if is_full { Urgency::Trouble } else { Urgency::Quiet };
    announcement
}
