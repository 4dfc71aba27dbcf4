//! Decides when a person is woken. Each wake-up names what it is about, by which a channel gets it only once.

mod told;
mod troubles;
mod wording;

use self::told::Circumstances;
pub(super) use self::told::{Told, has_rested};
pub(super) use self::troubles::Troubles;
use super::Supervisor;
use super::harness::Harness;
use super::records::WaitingWakeups;
use super::runs::{Supervised, is_open};
use crate::domain::record::Table;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::domain::wakeup::{Announcement, Wakeup};
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::Entry;
use crate::protocol::{Files, Reply};
use crate::words::speaking;

/// The wake-up for a run's end waits this long for the sum of its changes.
pub(super) const CHANGES_PATIENCE: Millis = 30 * SECOND;

/// Where a wake-up is from.
pub(super) struct Origin {
    /// The harness's name, or else its address.
    pub harness: String,
    pub machine: String,
    /// Its address is one of this machine.
    pub is_here: bool,
}

impl Origin {
    /// `own_machine` is the name of this one.
    pub fn new(address: &str, name: Option<&String>, own_machine: &str) -> Self {
        let host = url::Url::parse(address).ok().and_then(|url| url.host_str().map(String::from));
        let host = host.filter(|host| !matches!(&**host, "127.0.0.1" | "localhost" | "[::1]"));
        Self {
            is_here: host.is_none(),
            harness: name.map_or(address, String::as_str).into(),
            machine: name.cloned().or(host).unwrap_or_else(|| own_machine.into()),
        }
    }

    pub fn mark(&self, wakeup: &mut Wakeup) {
        (wakeup.harness, wakeup.machine) = (self.harness.clone(), self.machine.clone());
        if wakeup.session.is_none() {
            wakeup.title.clone_from(&self.harness);
        }
    }
}

impl Supervisor {
    pub(super) fn origin(&self, harness: &Harness) -> Origin {
        Origin::new(harness.address(), harness.location.as_ref().and_then(|it| it.name.as_ref()), &self.machine.name)
    }

    /// Whether a person counts on being woken for this run.
    fn is_run_attended(&self, harness: &Harness, root: &SessionId) -> bool {
        harness.connection().is_some()
            || self.records.watched.contains_key(root)
            || self.queue.has_at_work(root)
            || self.guard_among_clients(harness, root).is_some()
    }

    pub(super) fn note_entry_for_wakeups(&mut self, root: &SessionId, entry: &Entry) {
        let Some((_, harness, _)) = self.run_in_memory(root).filter(|(_, it, _)| self.is_run_attended(it, root)) else {
            return;
        };
        let language = self.setup(harness).notify.language;
        if let Some(Supervised { run, told, .. }) = self.runs.get_mut(root).map(Box::as_mut) {
            speaking(language, || told.note(&run.engine, entry));
        }
    }

    pub(super) fn wake_for(&mut self, root: &SessionId) {
        self.wake(root, false);
    }

    pub(super) fn wake_for_headless_end(&mut self, root: &SessionId) {
        self.wake(root, true);
    }

    fn wake(&mut self, root: &SessionId, has_harness_ended: bool) {
        let Some((supervised, harness, now)) = self.run_in_memory(root).filter(|(it, ..)| it.has_journal) else {
            return;
        };
        let is_attended = has_harness_ended || supervised.told.has_waiting() || self.is_run_attended(harness, root);
        let (engine, listing) = (&supervised.run.engine, harness.sessions.get(root).cloned().unwrap_or_default());
        let (settings, files, origin) =
            (self.setup(harness).notify.clone(), harness.files.clone(), self.origin(harness));
        // A run is no longer watched once its end has been announced.
        let was_told =
            self.was_ended_by_hold(root, engine) && !self.records.watched.contains_key(root) && !harness.is_headless();
        let given = Circumstances {
            settings: &settings,
            news_since: supervised.news_since.unwrap_or(now),
            is_loaded: !has_harness_ended && (listing.loaded || engine.session().is_running()),
            is_hold_told_by_another: was_told || self.is_daily_hold_told_by_another(root),
            changes: self.checkpoints.brief(root).cloned(),
            now,
        };
        let (is_headless, title) =
            (harness.is_headless() || has_harness_ended, super::state::title_of(engine.session(), &listing));
        let may_have_ended =
            !is_headless && harness.knows_ending_of(root) && !self.awaits_changes(root, CHANGES_PATIENCE);
        let Some(Supervised { run, told, news_since, .. }) = self.runs.get_mut(root).map(Box::as_mut) else { return };
        *news_since = is_attended.then_some(given.news_since);
        if !is_attended {
            return;
        }
        let mut due = speaking(settings.language, || match has_harness_ended {
            true => told.last_words(run, &given),
            false => told.due(run, &given, may_have_ended),
        });
        for announcement in due.iter_mut().chain(told.put_off.values_mut()) {
            let wakeup = &mut announcement.wakeup;
            (wakeup.title, wakeup.cwd) = (one_line(&masked(&title), 80), Some(listing.cwd.clone()));
            origin.mark(wakeup);
            speaking(settings.language, || wording::add_context(announcement, &run.engine));
            if is_headless {
                // Such a run takes no orders.
                (announcement.sheet.matter, announcement.sheet.buttons) = (None, Vec::new());
            }
        }
        let waiting = Vec::from_iter(told.put_off.values().map(|announcement| announcement.wakeup.id.clone()));
        if std::mem::replace(&mut told.saved, waiting) != told.saved {
            let stored =
                WaitingWakeups { files: files.clone(), announcements: told.put_off.values().cloned().collect() };
            match stored.announcements.is_empty() {
                true => self.records.delete(Table::WaitingWakeups, root),
                false => self.records.save(Table::WaitingWakeups, root, &stored),
            }
        }
        due.into_iter().for_each(|due| self.announce(&files, due, |all, harness| all.shows(harness, root)));
    }

    /// Of the runs that the daily budget holds in one home, the one that has waited longest has the notification. When
    /// that is stopped, the next gets one. A headless run is ended by the hold, so each is announced.
    fn is_daily_hold_told_by_another(&self, root: &SessionId) -> bool {
        let held_since = |root: &SessionId| {
            let (Supervised { run, .. }, harness, now) = self.run_in_memory(root)?;
            let hold = run.engine.hold().filter(|hold| hold.finding.gate().covers_all_runs())?;
            (is_open(&run.engine, now) && !self.records.headless.contains_key(root) && !harness.is_headless())
                .then_some((hold.since, harness, run))
        };
        let Some((since, harness, run)) = held_since(root) else { return false };
        let is_earlier = |other: &SessionId| {
            held_since(other).is_some_and(|(its, of, _)| of.shares_home_with(harness) && (its, other) < (since, root))
        };
        // A run that is not read yet may be the one, and a hold that is about to lapse needs no notification.
        let is_unread = |(other, supervised): (&SessionId, &Supervised)| {
            self.records.may_be_held.contains(other) && !supervised.is_read()
        };
        let may_be_held = |other: &SessionId| self.records.may_be_held.contains(other);
        let may_be_read = harness.unread.iter().any(may_be_held) || self.runs_of(harness.id).any(is_unread);
        let may_be_another = self.arriving.keys().any(may_be_held) || (may_be_read && !harness.is_down());
        may_be_another
            || !harness.day.is_over(run.engine.policy().settings.daily.budget)
            || self.runs.keys().any(is_earlier)
    }

    pub(super) fn wake_for_troubles(&mut self) {
        for id in Vec::from_iter(self.harnesses.values().filter(|it| !it.is_headless()).map(|harness| harness.id)) {
            let harness = &self.harnesses[&id];
            let (language, files, origin) =
                (self.setup(harness).notify.language, harness.files.clone(), self.origin(harness));
            let view = speaking(language, || self.is_attended(harness).then(|| self.harness_view(harness, None)));
            let Some(harness) = self.harnesses.get_mut(&id) else { continue };
            let now = self.now + harness.ahead;
            let due = speaking(language, || match view {
                Some(view) => harness.troubles.due(&view, now),
                // Its runs and its clients have moved on, so nobody waits for this address any more.
                None => {
                    let back = std::mem::take(&mut harness.troubles).link_is_back(harness.address(), now);
                    if harness.has_successor() { Vec::from_iter(back) } else { Vec::new() }
                }
            });
            for mut announcement in due {
                origin.mark(&mut announcement.wakeup);
                self.announce(&files, announcement, |_, harness| harness.id == id);
            }
        }
    }

    /// Sends it on the channels that `files` name, and to the terminals of the harnesses that `is_meant`.
    pub(super) fn announce(
        &mut self,
        files: &Files,
        announcement: Announcement,
        is_meant: impl Fn(&Self, &Harness) -> bool,
    ) {
        self.post_to_channels(files, &announcement);
        if announcement.is_for_terminal {
            self.tell_clients(is_meant, || Reply::Wakeup(announcement.clone().into()));
        }
    }
}
