//! Folds one run's events into its report. It keeps no more for a million events than for a thousand.

use std::collections::VecDeque;
use std::ops::Range;

use jiff::tz::TimeZone;

use super::run::{RunReport, WhatIf};
use super::standing::{Circumstances, Standing};
use crate::domain::event::{Body, Event};
use crate::domain::signal::Signal;
use crate::domain::text::one_line;
use crate::domain::{MINUTE, Millis, Seq, SessionId};
use crate::engine::{Engine, Policies};
use crate::guards::entry::{Action, Entry};
use crate::session::meter::{Bill, Spend};
use crate::store::logs::StoredRun;
use crate::words::tr;

const DEAREST: usize = 3;
/// Of each list in a run's report. The counts beside them stay exact.
const LISTED: usize = 1_000;
/// Marks that a later trace signal may repeat.
const RECENT_MARKS: usize = 64;
/// In every time zone, a day begins on a quarter of an hour.
const DAY_BEGINS_ON: Millis = 15 * MINUTE;

pub(super) struct Tally {
    engine: Engine,
    zone: TimeZone,
    since: Option<Millis>,
    report: RunReport,
    has_events: bool,
    /// Events that `since` leaves out for want of a time.
    pub undated: usize,
    turn: (u32, Spend),
    /// The date of the last bill, and the span of [`DAY_BEGINS_ON`] that it holds for.
    day: (Option<Millis>, String),
    /// The hold in `what_if` that is still in force.
    open_hold: Option<usize>,
    marks: VecDeque<(Seq, Signal)>,
    /// The times in which the plugin kept the run waiting for a person. In the log they look like work.
    waits: VecDeque<Range<Millis>>,
    /// The journal's requests and checks, which no log has, until their place among the events.
    auxiliary: VecDeque<Entry>,
}

impl Tally {
    pub fn new(
        run: &StoredRun,
        policies: Policies,
        journal: Vec<Entry>,
        zone: TimeZone,
        since: Option<Millis>,
    ) -> Self {
        let (id, project) = (run.root().id.clone(), run.root().cwd.clone().unwrap_or_default());
        let (engine, waits) = (Engine::new(id.clone(), policies), waits(&journal));
        let is_unlogged =
            |it: &Entry| matches!(it.action, Action::Billed(_) | Action::Checking { .. } | Action::Checked { .. });
        let (auxiliary, journal): (Vec<_>, _) = journal.into_iter().partition(is_unlogged);
        let report = RunReport { id, project, journal, ..RunReport::default() };
        Self {
            engine,
            waits,
            auxiliary: auxiliary.into(),
            zone,
            since,
            report,
            has_events: false,
            undated: 0,
            turn: Default::default(),
            day: Default::default(),
            open_hold: None,
            marks: VecDeque::new(),
        }
    }

    pub fn add(&mut self, agent: &SessionId, event: &Event) {
        let counts = self.since.is_none_or(|since| event.time >= since);
        if !self.auxiliary.is_empty() {
            self.bill_auxiliary_before(self.engine.session().place_of(agent, event));
        }
        let mut waited = 0;
        while self.waits.front().is_some_and(|wait| wait.end <= event.time)
            && let Some(wait) = self.waits.pop_front()
        {
            self.engine.wait_ended(wait.end);
            waited += (wait.end - wait.start.max(self.report.ended)).max(0);
        }
        self.note_task(agent, event);
        if counts {
            self.note(agent, event, waited);
        }
        if event.body == Body::Bookkeeping {
            return;
        }
        let effects = self.engine.reenact(agent, event);
        if !counts {
            self.undated += usize::from(event.time == 0);
            return;
        }
        effects.bill.iter().for_each(|bill| self.bill(agent, bill));
        effects.stalled_for.into_iter().for_each(|_| self.report.signals.add(Signal::Stall));
        for mark in effects.marks {
            if !mark.from_harness || !self.marks.contains(&(mark.seq, mark.signal)) {
                self.report.signals.add(mark.signal);
            }
            self.marks.truncate(RECENT_MARKS);
            self.marks.push_front((mark.seq, mark.signal));
        }
        effects.entries.into_iter().for_each(|entry| self.would(entry));
    }

    fn note_task(&mut self, agent: &SessionId, event: &Event) {
        let (asked, is_root) = (&mut self.report.asked, *agent == self.report.id);
        let task = match &event.body {
            Body::Delivered(message) if is_root && message.is_human(true) => {
                Some(&message.text).filter(|_| !message.asks_release())
            }
            Body::Goal(Some(goal)) if is_root && goal.revision == 1 => Some(&goal.objective),
            _ => None,
        };
        if let Some(task) = task.map(|task| one_line(task, 600)).filter(|task| !asked.contains(task)) {
            asked.truncate(1);
            asked.push(task);
        }
    }

    /// Before the engine takes the event, while its call is still open. `waited` is the time since the last event
    /// that the journal shows to have been a person's.
    fn note(&mut self, agent: &SessionId, event: &Event, waited: Millis) {
        let (run, report) = (self.engine.session(), &mut self.report);
        if event.time > 0 {
            let elapsed = if report.ended > 0 { (event.time - report.ended).max(0) } else { 0 };
            let is_in_wait = self.waits.front().is_some_and(|wait| wait.start <= report.ended);
            if is_in_wait || run.agents().any(|agent| agent.waits_for_person()) {
                report.waiting += elapsed;
            } else if run.is_running() {
                report.waiting += waited.min(elapsed);
                report.working += elapsed - waited.min(elapsed);
            }
            (report.began, report.ended) =
                (if report.began > 0 { report.began } else { event.time }, report.ended.max(event.time));
        }
        self.has_events |= !event.body.is_bookkeeping() || self.since.is_none();
        match &event.body {
            Body::TurnStart if *agent == run.id => report.turns += 1,
            Body::Call(call) if !call.nested => report.tool_calls += 1,
            Body::Retry(why) => report.retries = (report.retries.0 + 1, one_line(&why.to_string(), 200)),
            Body::CompactionFailed(why) => {
                report.failed_compactions = (report.failed_compactions.0 + 1, one_line(why, 200))
            }
            Body::Outcome(outcome) => {
                let Some(open) = run.agent(agent).and_then(|agent| agent.open_call(&outcome.call_id)) else { return };
                let got_no_answer = outcome.was_aborted()
                    || outcome.code.as_deref().is_some_and(|code| code.starts_with("ASK_") || code == "NO_PROVIDER");
                if open.call.asks_person() && got_no_answer && report.unanswered.len() < LISTED {
                    report.unanswered.push(one_line(&open.call.subject, 200));
                }
                let changed =
                    open.call.changes.iter().filter(|_| !outcome.failed()).map(|change| one_line(&change.path, 300));
                report.files.extend(changed.take((100 * LISTED).saturating_sub(report.files.len())));
            }
            _ => {}
        }
    }

    fn bill_auxiliary_before(&mut self, place: Millis) {
        while self.auxiliary.front().is_some_and(|entry| entry.after < place)
            && let Some(entry) = self.auxiliary.pop_front()
        {
            self.engine.apply(&entry);
            if self.since.is_none_or(|since| entry.time >= since) {
                self.engine.bills_of(&entry).iter().for_each(|bill| self.bill(&entry.agent, bill));
            }
        }
    }

    fn bill(&mut self, agent: &SessionId, bill: &Bill) {
        let turn = self.engine.session().root.turn;
        if self.turn.0 != turn {
            self.close_turn(turn);
        }
        let quarter = (bill.time > 0).then_some(bill.time / DAY_BEGINS_ON);
        if self.day.0 != quarter || self.day.1.is_empty() {
            let time = jiff::Timestamp::from_millisecond(bill.time).ok().filter(|_| bill.time > 0);
            self.day =
                (quarter, time.map_or(tr("undated").to_owned(), |time| self.zone.to_datetime(time).date().to_string()));
        }
        let report = &mut self.report;
        let child = (*agent != report.id).then(|| &mut report.by_agent.entry(agent.clone()).or_default().1);
        let after_hold = self.open_hold.and_then(|at| report.what_if[at].spent_after.as_mut());
        let always = [
            &mut report.spend,
            &mut self.turn.1,
            report.by_model.entry(bill.route.model.clone()).or_default(),
            report.by_day.entry(self.day.1.clone()).or_default(),
        ];
        always.into_iter().chain(child).chain(after_hold).for_each(|spend| spend.add(bill));
    }

    fn close_turn(&mut self, next: u32) {
        let (dearest, turn) =
            (&mut self.report.dearest_turns, std::mem::replace(&mut self.turn, (next, Spend::default())));
        dearest.extend((turn.1 != Spend::default()).then_some(turn));
        dearest.sort_by_key(|(_, spend)| std::cmp::Reverse((spend.cost.total(), spend.usage.missed())));
        dearest.truncate(DEAREST);
    }

    fn would(&mut self, entry: Entry) {
        let (report, is_hold) = (&mut self.report, matches!(entry.action, Action::Held { .. }));
        match entry.action {
            Action::Warned { .. } => report.warnings += 1,
            Action::Denied { .. } | Action::Cut { .. } => report.denials += 1,
            Action::Held { .. } => report.holds += 1,
            Action::Noted { .. } => return,
            Action::Lifted { .. } => return self.open_hold = None,
            _ => {}
        }
        // Holds matter most, so they have room of their own.
        if report.what_if.len() < if is_hold { 2 * LISTED } else { LISTED } {
            self.open_hold = is_hold.then_some(report.what_if.len()).or(self.open_hold);
            report.what_if.push(WhatIf {
                differs: !entry.happened_in(&report.journal),
                entry,
                turn: self.engine.session().root.turn,
                spent_after: is_hold.then(Spend::default),
            });
        }
    }

    /// `None` where nothing of the run falls into the time asked for, and nothing of it is still open.
    /// `is_loaded` says whether a harness has the run in memory, where that is known.
    pub fn finish(mut self, is_loaded: Option<bool>) -> Option<RunReport> {
        self.bill_auxiliary_before(Millis::MAX);
        self.close_turn(0);
        self.waits.iter().for_each(|wait| self.engine.wait_ended(wait.end));
        self.engine.end_reenactment();
        let (run, mut report) = (self.engine.session(), self.report);
        report.title = one_line(&run.name(), 200);
        let (journal, since, now) = (&report.journal, self.since, jiff::Timestamp::now().as_millisecond());
        report.standing = Standing::of(&self.engine, Circumstances { journal, is_loaded, since, now });
        report.moved_to = run.root.workspace.clone().filter(|folder| *folder != report.project);
        (report.may_have_written, report.writes) = (run.work.may_have_written, run.work.writes);
        report.first_began = run.work.first_began.filter(|began| *began > 0);
        report.routes = run.meter.by_route.keys().cloned().collect();
        report.caveats = run.meter.caveats(&self.engine.policy().prices);
        report.outcome = match &run.root.last_ending {
            _ if run.is_running() => "unfinished".to_owned(),
            Some(ending) => one_line(&ending.words(), 200),
            None => "no turn".to_owned(),
        };
        let open = run.agents().flat_map(|agent| &agent.open_calls).filter(|open| open.call.asks_person());
        report.unanswered.extend(open.map(|open| one_line(&open.call.subject, 200)));
        for (id, (name, _)) in &mut report.by_agent {
            *name = run.agent(id).map(|agent| one_line(&agent.name(), 60)).unwrap_or_default();
        }
        report.journal.retain(|entry| self.since.is_none_or(|since| entry.time >= since));
        (self.has_events || self.since.is_none() || report.standing.is_open()).then_some(report)
    }
}

/// Each pause until its end, and each card of the plan gate until its answer.
fn waits(journal: &[Entry]) -> VecDeque<Range<Millis>> {
    let mut paused_since = None;
    let wait = |entry: &Entry| match entry.action {
        Action::Held { paused, .. } => {
            Some(std::mem::replace(&mut paused_since, paused.then_some(entry.time))?..entry.time)
        }
        Action::Lifted { .. } => Some(paused_since.take()?..entry.time),
        Action::PlanDecided { .. } => Some(entry.after..entry.time),
        _ => None,
    };
    journal.iter().filter_map(wait).collect()
}
