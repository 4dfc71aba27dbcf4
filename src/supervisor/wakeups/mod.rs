//! Decides when a person is woken. A wake-up follows from the state, as "this hold has not been announced", so that
//! none is lost in an outage or a restart. Each names what it is about, by which a machine sends it only once.

mod troubles;
mod wording;

use std::collections::{BTreeMap, HashMap};

use self::troubles::Troubles;
use super::board::{Board, Plugin};
use super::messages::Setup;
use super::run::{History, Run};
use crate::domain::notify::NotifySettings;
use crate::domain::result::ResultKind;
use crate::domain::secret::masked;
use crate::domain::text::one_line;
use crate::domain::ui::Language;
use crate::domain::wakeup::{Announcement, Kind, Urgency, Wakeup};
use crate::domain::words::speaking;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::Waiting;
use crate::guards::entry::{Action, Entry, Settled};
use crate::guards::recovery::LONGEST_DELAY;
use crate::guards::{Finding, GateId, daily};

/// A run that rests this long has ended; goal rounds and sub-agents wake it sooner.
const REST: Millis = 2 * SECOND;

/// A compaction that fails once or twice may succeed at the next step.
const FAILED_COMPACTIONS: u32 = 3;

/// Wake-ups of one topic share a rate limit.
type Topic = (SessionId, Kind);

/// When a hold began, and how many reminders of it have been due.
type ToldHold = (Millis, u32);

/// What this process has announced of one run.
#[derive(Debug, Default)]
struct Told {
    hold: Option<ToldHold>,
    /// When the turn ended that was last announced, and whether it was to be resumed.
    ending: Option<(Millis, bool)>,
    /// When the newest task ended that was announced after the next had begun.
    earlier_task: Millis,
    /// The last sign of life before the stall that was announced.
    stall: Option<Millis>,
    has_compaction_trouble: bool,
    /// Requests, and whether each had its reminder.
    requests: HashMap<String, bool>,
}

#[derive(Debug, Default)]
pub(super) struct Wakeups {
    told: HashMap<SessionId, Told>,
    troubles: Troubles,
    /// The passing of the daily budget that was last announced.
    daily_hold: Option<ToldHold>,
    last_sent: HashMap<Topic, Millis>,
    /// The newest wake-up of each topic that has not had its turn yet.
    put_off: BTreeMap<Topic, Announcement>,
}

impl Wakeups {
    /// Denials and warnings leave no state behind, so they are taken as their entries pass.
    pub fn note(&mut self, root: &SessionId, entry: &Entry, language: Language) {
        if matches!(entry.action, Action::Held { .. } | Action::Lifted { .. }) {
            // What was put off is out of date now.
            self.put_off.retain(|(of, kind), _| of != root || !matches!(kind, Kind::Gate | Kind::Warning));
        }
        if matches!(entry.action, Action::Settled { how, .. } if how != Settled::Expired) {
            self.expect_operator(root);
        }
        speaking(language, || wording::of_entry(root, entry))
            .into_iter()
            .for_each(|announcement| self.put_off(root, announcement));
    }

    fn put_off(&mut self, root: &SessionId, announcement: Announcement) {
        self.put_off.insert((root.clone(), announcement.wakeup.kind), announcement);
    }

    /// The operator has just answered, so the run's next request need not wait its turn.
    pub fn expect_operator(&mut self, root: &SessionId) {
        self.last_sent.remove(&(root.clone(), Kind::Waiting));
    }

    pub fn due(&mut self, board: &Board, setup: &Setup, now: Millis) -> Vec<Announcement> {
        speaking(setup.notify.language, || self.due_of_board(board, setup, now))
    }

    fn due_of_board(&mut self, board: &Board, setup: &Setup, now: Millis) -> Vec<Announcement> {
        let (mut due, settings) = (self.troubles.due(board, now), &setup.notify);
        self.told.retain(|root, _| board.runs.contains_key(root));
        self.last_sent.retain(|_, sent| (0..settings.min_interval_ms).contains(&(now - *sent)));
        for (root, run) in board.runs.iter().filter(|(_, run)| run.is_current() && !run.expects_entries()) {
            // What the journal says of a hold may be old news, until the judge has said its own.
            if board.plugin != Plugin::Judging || run.has_judges_entries() {
                due.extend(self.new_hold(root, run, settings, now));
            }
            due.extend(self.new_requests(root, run, settings, now));
            if !matches!(run.history, History::Loading { .. }) {
                self.look_for_trouble(root, run, now);
                if run.is_settled() {
                    due.extend(self.new_task_ends(root, run, now));
                }
            }
            let rests = now - run.engine.session().heard_at >= REST && run.is_settled();
            if rests && !matches!(run.history, History::Loading { .. }) {
                due.extend(self.look_for_end(root, run, board.is_loaded(root), now));
            }
        }
        let place = |wakeup: &mut Wakeup| {
            let root = wakeup.session.as_ref();
            wakeup.title = root.map_or_else(|| board.label().to_owned(), |root| board.title(root));
            wakeup.cwd = root.map(|root| board.folder(root).to_owned());
            wakeup.machine = board.machine(&setup.machine);
            wakeup.harness = board.label().to_owned();
        };
        self.let_out(due, settings, place, now)
    }

    /// For the judge of a headless harness, whose runs nobody else can see. They have ended when the harness has.
    pub fn due_of_headless(
        &mut self,
        runs: &[&Run],
        has_ended: bool,
        settings: &NotifySettings,
        place: impl Fn(&mut Wakeup),
        now: Millis,
    ) -> Vec<Announcement> {
        let mut due = Vec::new();
        self.last_sent.retain(|_, sent| !has_ended && (0..settings.min_interval_ms).contains(&(now - *sent)));
        speaking(settings.language, || {
            for run in runs {
                let root = &run.engine.session().id;
                due.extend(self.new_hold(root, run, settings, now));
                self.look_for_trouble(root, run, now);
                if has_ended {
                    due.extend(self.look_for_end(root, run, false, now));
                }
            }
        });
        let mut due = self.let_out(due, settings, place, now);
        for announcement in &mut due {
            // Such a run takes no orders.
            (announcement.sheet.matter, announcement.sheet.buttons) = (None, Vec::new());
        }
        due
    }

    /// Adds those whose turn has come. `place` fills in where each is from.
    fn let_out(
        &mut self,
        mut due: Vec<Announcement>,
        settings: &NotifySettings,
        place: impl Fn(&mut Wakeup),
        now: Millis,
    ) -> Vec<Announcement> {
        for (topic, announcement) in
            self.put_off.extract_if(.., |topic, _| !self.last_sent.contains_key(topic)).collect::<Vec<_>>()
        {
            self.last_sent.insert(topic, now);
            due.push(announcement);
        }
        due.retain(|announcement| settings.kinds.contains(&announcement.wakeup.kind));
        for Announcement { wakeup, .. } in &mut due {
            place(wakeup);
            wakeup.title = one_line(&masked(&wakeup.title), 80);
        }
        due
    }

    /// A hold never waits for its turn: only a person can end one, so they can't come in a flood.
    fn new_hold(
        &mut self,
        root: &SessionId,
        run: &Run,
        settings: &NotifySettings,
        now: Millis,
    ) -> Option<Announcement> {
        let hold = run.engine.hold().filter(|hold| hold.finding.gate() != GateId::Operator)?;
        if hold.paused && !run.engine.still_waits(hold) {
            // Whoever cancelled the run has seen its hold.
            return None;
        }
        let (since, told) = match &hold.finding {
            Finding::Daily(daily::Finding::Daily { since, .. }) if self.daily_hold > Some((*since, u32::MAX)) => {
                return None;
            }
            Finding::Daily(daily::Finding::Daily { since, .. }) => (*since, &mut self.daily_hold),
            _ => (hold.since, &mut self.told.entry(root.clone()).or_default().hold),
        };
        // The waits double, so reminder n is due after 2ⁿ − 1 of them.
        let wait = settings.hold_reminder_ms;
        let reminders = ((now - since).max(0).checked_div(wait).unwrap_or(0) + 1).ilog2();
        match told.replace((since, reminders)).filter(|(earlier, _)| *earlier == since) {
            None => Some(wording::of_hold(&run.engine, hold, 0, hold.since)),
            Some((_, told)) if told >= reminders => None,
            Some(_) => Some(wording::of_hold(&run.engine, hold, reminders, since + wait * ((1 << reminders) - 1))),
        }
    }

    fn new_requests(
        &mut self,
        root: &SessionId,
        run: &Run,
        settings: &NotifySettings,
        now: Millis,
    ) -> Vec<Announcement> {
        let (engine, mut due) = (&run.engine, Vec::new());
        let told = &mut self.told.entry(root.clone()).or_default().requests;
        told.retain(|id, _| engine.waiting().iter().any(|waiting| waiting.request.id == *id));
        // The log that names an approval's command, and dates it, may be a moment behind the request.
        let patience = if run.is_settled() { SECOND } else { 3 * SECOND };
        let is_described = |waiting: &&Waiting| waiting.call.is_some() || now - waiting.opened >= patience;
        for waiting in engine.waiting().iter().filter(|waiting| waiting.is_confirmed()).filter(is_described) {
            let (id, kind, deadline) = (&waiting.request.id, waiting.request.ask.kind(), engine.deadline(waiting, now));
            let is_nearly_over = deadline.is_some_and(|end| {
                end - now <= settings.reminder_ms.min(engine.timeout(&waiting.request.agent, kind) / 2)
            });
            let topic = (root.clone(), Kind::Waiting);
            let reminder = match told.get(id) {
                // Requests take their turns one by one, but a last chance is never put off.
                None if is_nearly_over || !self.last_sent.contains_key(&topic) => false,
                Some(false) if is_nearly_over && settings.reminder_ms > 0 => true,
                _ => continue,
            };
            told.insert(id.clone(), is_nearly_over);
            self.last_sent.extend((!reminder).then_some((topic, now)));
            due.push(wording::of_request(engine, waiting, reminder, now));
        }
        due
    }

    fn look_for_trouble(&mut self, root: &SessionId, run: &Run, now: Millis) {
        let (session, told) = (run.engine.session(), self.told.entry(root.clone()).or_default());
        let mut tell = |words: &str, subject: String| {
            self.put_off.insert((root.clone(), Kind::Stalled), wording::of_trouble(root, words, subject, now));
        };
        let trouble = session.compaction_trouble().filter(|(count, _)| *count >= FAILED_COMPACTIONS);
        let was_told = std::mem::replace(&mut told.has_compaction_trouble, trouble.is_some());
        if let Some((_, words)) = trouble.filter(|_| !was_told && session.latest() > run.following.since) {
            tell(&words, format!("compaction {}", session.work.began));
        }
        let alive_at = session.work.alive_at;
        if let Some(words) = run.engine.stall_words(now).filter(|_| told.stall.replace(alive_at) != Some(alive_at)) {
            tell(&words, alive_at.to_string());
        }
    }

    /// Tasks whose successor began at once, so that the run never rested after them. They never wait for their turn:
    /// a person has queued each, and a later one would take its place.
    fn new_task_ends(&mut self, root: &SessionId, run: &Run, now: Millis) -> Vec<Announcement> {
        let told = self.told.entry(root.clone()).or_default();
        let told_at_rest = told.ending.map_or(0, |(ended, _)| ended);
        let news_from = told.earlier_task.max(told_at_rest).max(run.following.since - REST);
        let mut due = Vec::new();
        for task in run.engine.session().unseen_tasks().filter(|task| task.ended > news_from) {
            told.earlier_task = task.ended;
            if task.kind != ResultKind::Stopped {
                due.push(wording::of_earlier_task(root, task, now));
            }
        }
        due
    }

    /// Puts off the wake-up for the end of the run's last task. Returns an earlier one that can wait no longer.
    fn look_for_end(&mut self, root: &SessionId, run: &Run, is_loaded: bool, now: Millis) -> Option<Announcement> {
        let (engine, ended) = (&run.engine, run.engine.session().ended_at());
        let plan = engine.planned_resume(now);
        let told = &mut self.told.entry(root.clone()).or_default().ending;
        if *told == Some((ended, plan.is_some())) {
            return None;
        }
        let result = engine.task_result(is_loaded, now)?;
        *told = Some((ended, plan.is_some()));
        // A crash is dated by the last event before it, which may be older than our first look.
        let is_news = ended > run.following.since - REST || engine.was_end_watched();
        let is_retry = plan.is_some_and(|plan| {
            let is_long_named_wait = plan.provider_named && plan.due - now > LONGEST_DELAY;
            engine.keeps_failing() && !is_long_named_wait
        });
        // A hold has woken the operator already, or is the operator's own.
        if !is_news || is_retry || engine.hold().is_some() || engine.was_resume_decided_by_operator() {
            return None;
        }
        // More of a trouble that was just announced would ring after the news that the run is over.
        self.put_off.retain(|topic @ (of, kind), _| {
            of != root
                || !matches!(kind, Kind::Gate | Kind::Warning | Kind::Stalled)
                || !self.last_sent.contains_key(topic)
        });
        let would_hide = !result.kind.needs_person() && engine.session().neglected_task().is_some();
        let announcement = wording::of_ending(engine, result, ended, now);
        let displaced = self.put_off.insert((root.clone(), announcement.wakeup.kind), announcement)?;
        (would_hide && displaced.sheet.urgency > Urgency::Quiet).then_some(displaced)
    }
}
