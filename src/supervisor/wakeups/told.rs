//! What has been announced of one run, and what is due.
//!
//! A wake-up follows from the state, as "this hold has not been announced", so that none is lost in an outage or a restart.

use std::collections::{BTreeMap, HashMap};

use super::wording;
use crate::domain::changes::Brief;
use crate::domain::notify::NotifySettings;
use crate::domain::result::ResultKind;
use crate::domain::wakeup::{Announcement, Kind, Urgency};
use crate::domain::{Millis, SECOND};
use crate::engine::{Engine, Waiting};
use crate::follow::run::{History, Run};
use crate::guards::GateId;
use crate::guards::entry::{Action, Entry, Settled};
use crate::guards::recovery::LONGEST_DELAY;

/// A run that rests this long has ended; goal rounds and sub-agents wake it sooner.
const REST: Millis = 2 * SECOND;

/// A compaction that fails once or twice may succeed at the next step.
const FAILED_COMPACTIONS: u32 = 3;

#[derive(Debug, Default)]
pub(in crate::supervisor) struct Told {
    /// When the hold began, and how many reminders of it have been due.
    hold: Option<(Millis, u32)>,
    /// When the turn ended that was last announced, and whether it was to be resumed.
    ending: Option<(Millis, bool)>,
    /// When the newest task ended that was announced after the next had begun.
    earlier_task: Millis,
    /// The last sign of life before the stall that was announced.
    stall: Option<Millis>,
    has_compaction_trouble: bool,
    /// Requests, and whether each had its reminder.
    requests: HashMap<String, bool>,
    /// Wake-ups of one kind share a rate limit.
    last_sent: HashMap<Kind, Millis>,
    /// The newest wake-up of each kind that has not had its turn yet.
    pub(super) put_off: BTreeMap<Kind, Announcement>,
    /// The ids of the wake-ups in `put_off` that are stored.
    pub(super) saved: Vec<String>,
}

/// What decides whether something is announced, besides the run itself.
pub(super) struct Circumstances<'a> {
    pub settings: &'a NotifySettings,
    /// What happened from this time on is news.
    pub news_since: Millis,
    /// A harness has the run in memory.
    pub is_loaded: bool,
    /// Another notification stands for its hold: that of another run which the daily budget holds, or that of its end.
    pub is_hold_told_by_another: bool,
    pub changes: Option<Brief>,
    pub now: Millis,
}

impl Told {
    pub fn has_waiting(&self) -> bool {
        !self.put_off.is_empty()
    }

    /// Denials and warnings leave no state behind, so they are taken as their entries pass.
    pub(super) fn note(&mut self, engine: &Engine, entry: &Entry) {
        if matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }) {
            // What was put off is out of date now.
            self.put_off.retain(|kind, _| !matches!(kind, Kind::Gate | Kind::Warning));
        }
        // The operator has just answered, so the run's next request need not wait its turn.
        if matches!(entry.action, Action::Settled { how, .. } if how != Settled::Expired)
            || matches!(entry.action, Action::PlanDecided { .. })
        {
            self.last_sent.remove(&Kind::Waiting);
        }
        wording::of_entry(&engine.session().id, entry).into_iter().for_each(|it| _ = self.put_off(it));
    }

    fn put_off(&mut self, announcement: Announcement) -> Option<Announcement> {
        self.put_off.insert(announcement.wakeup.kind, announcement)
    }

    pub(super) fn due(&mut self, run: &Run, given: &Circumstances, may_have_ended: bool) -> Vec<Announcement> {
        let (now, mut due) = (given.now, Vec::new());
        self.last_sent.retain(|_, sent| (0..given.settings.min_interval_ms).contains(&(now - *sent)));
        if run.is_current() {
            due.extend(self.new_hold(&run.engine, given));
            due.extend(self.new_requests(run, given.settings, now));
        }
        if run.is_current() && !matches!(run.history, History::Loading { .. }) {
            self.look_for_trouble(&run.engine, given);
            if run.is_settled() {
                due.extend(self.new_task_ends(&run.engine, given));
            }
            if may_have_ended && run.is_settled() && has_rested(&run.engine, now) {
                due.extend(self.look_for_end(&run.engine, given));
            }
        }
        for (kind, announcement) in
            self.put_off.extract_if(.., |kind, _| !self.last_sent.contains_key(kind)).collect::<Vec<_>>()
        {
            self.last_sent.insert(kind, now);
            due.push(announcement);
        }
        due
    }

    /// All that is left to say of a run whose harness has ended with it.
    pub(super) fn last_words(&mut self, run: &Run, given: &Circumstances) -> Vec<Announcement> {
        let mut due = self.due(run, given, false);
        due.extend(self.look_for_end(&run.engine, given));
        due.extend(std::mem::take(&mut self.put_off).into_values());
        due
    }

    /// A hold never waits for its turn: only a person can end one, so they can't come in a flood.
    fn new_hold(&mut self, engine: &Engine, given: &Circumstances) -> Option<Announcement> {
        let hold = engine.hold().filter(|hold| hold.finding.gate() != GateId::Operator)?;
        // Whoever cancelled a paused run has seen its hold.
        if given.is_hold_told_by_another || (hold.paused && !engine.still_waits(hold)) {
            return None;
        }
        // The waits double, so reminder n is due after 2ⁿ − 1 of them.
        let (since, wait) = (hold.since, given.settings.hold_reminder_ms);
        let reminders = ((given.now - since).max(0).checked_div(wait).unwrap_or(0) + 1).ilog2();
        match self.hold.replace((since, reminders)).filter(|(earlier, _)| *earlier == since) {
            None => Some(wording::of_hold(engine, hold, 0, since)),
            Some((_, told)) if told >= reminders => None,
            Some(_) => Some(wording::of_hold(engine, hold, reminders, since + wait * ((1 << reminders) - 1))),
        }
    }

    fn new_requests(&mut self, run: &Run, settings: &NotifySettings, now: Millis) -> Vec<Announcement> {
        let (engine, told, mut due) = (&run.engine, &mut self.requests, Vec::new());
        told.retain(|id, _| engine.waiting().iter().any(|waiting| waiting.request.id == *id));
        // The log that names an approval's command, and dates it, may be a moment behind the request.
        let patience = if run.is_settled() { SECOND } else { 3 * SECOND };
        let is_described = |waiting: &&Waiting| waiting.call.is_some() || now - waiting.opened >= patience;
        for waiting in engine.waiting().iter().filter(|waiting| waiting.is_confirmed()).filter(is_described) {
            let (id, kind, deadline) = (&waiting.request.id, waiting.request.ask.kind(), engine.deadline(waiting, now));
            let is_nearly_over = deadline.is_some_and(|end| {
                end - now <= settings.reminder_ms.min(engine.timeout(&waiting.request.agent, kind) / 2)
            });
            let reminder = match told.get(id) {
                // Requests take their turns one by one, but a last chance is never put off.
                None if is_nearly_over || !self.last_sent.contains_key(&Kind::Waiting) => false,
                Some(false) if is_nearly_over && settings.reminder_ms > 0 => true,
                _ => continue,
            };
            told.insert(id.clone(), is_nearly_over);
            self.last_sent.extend((!reminder).then_some((Kind::Waiting, now)));
            due.push(wording::of_request(engine, waiting, reminder, now));
        }
        due
    }

    fn look_for_trouble(&mut self, engine: &Engine, &Circumstances { news_since, now, .. }: &Circumstances) {
        let session = engine.session();
        let trouble = session.compaction_trouble().filter(|(count, _)| *count >= FAILED_COMPACTIONS);
        let was_told = std::mem::replace(&mut self.has_compaction_trouble, trouble.is_some());
        if let Some((_, words)) = trouble
            && !was_told
            && session.latest() > news_since
        {
            self.put_off(wording::of_trouble(&session.id, &words, format!("compaction {}", session.work.began), now));
        }
        let alive_at = session.work.alive_at;
        if let Some(words) = engine.stall_words(now)
            && self.stall.replace(alive_at) != Some(alive_at)
        {
            self.put_off(wording::of_trouble(&session.id, &words, alive_at.to_string(), now));
        }
    }

    /// Tasks whose successor began at once, so that the run never rested after them. They never wait for their turn:
    /// a person has queued each, and a later one would take its place.
    fn new_task_ends(&mut self, engine: &Engine, given: &Circumstances) -> Vec<Announcement> {
        let told_at_rest = self.ending.map_or(0, |(ended, _)| ended);
        let news_from = self.earlier_task.max(told_at_rest).max(given.news_since - REST);
        let mut due = Vec::new();
        for task in engine.session().unseen_tasks().filter(|task| task.ended > news_from) {
            self.earlier_task = task.ended;
            if task.kind != ResultKind::Stopped {
                due.push(wording::of_earlier_task(&engine.session().id, task, given.now));
            }
        }
        due
    }

    /// Puts off the wake-up for the end of the run's last task. Returns an earlier one that can wait no longer.
    fn look_for_end(
        &mut self,
        engine: &Engine,
        &Circumstances { news_since, is_loaded, now, ref changes, .. }: &Circumstances,
    ) -> Option<Announcement> {
        let ended = engine.session().ended_at();
        let plan = engine.planned_resume(now);
        if self.ending == Some((ended, plan.is_some())) {
            return None;
        }
        let mut result = engine.task_result(is_loaded, now)?;
        changes.iter().for_each(|changes| result.add_changes(changes));
        self.ending = Some((ended, plan.is_some()));
        // A crash is dated by the last event before it, which may be older than our first look.
        let is_news = ended > news_since - REST || engine.was_end_watched();
        let is_retry = plan.is_some_and(|plan| {
            let is_long_named_wait = plan.provider_named && plan.due - now > LONGEST_DELAY;
            engine.keeps_failing() && !is_long_named_wait
        });
        // A hold has woken the operator already, or is the operator's own.
        if !is_news || is_retry || engine.hold().is_some() || engine.was_resume_decided_by_operator() {
            return None;
        }
        // More of a trouble that was just announced would ring after the news that the run is over.
        self.put_off.retain(|kind, _| {
            !matches!(kind, Kind::Gate | Kind::Warning | Kind::Stalled) || !self.last_sent.contains_key(kind)
        });
        let would_hide = !result.kind.needs_person() && engine.session().neglected_task().is_some();
        let announcement = wording::of_ending(engine, result, ended, now);
        let displaced = self.put_off(announcement)?;
        (would_hide && displaced.sheet.urgency > Urgency::Quiet).then_some(displaced)
    }
}

/// Whether the run has been silent for so long that no goal round and no sub-agent is about to wake it.
pub(in crate::supervisor) fn has_rested(engine: &Engine, now: Millis) -> bool {
    // An event in the future is from before the clock was set back.
    !(-REST..REST).contains(&(now - engine.session().heard_at))
}
