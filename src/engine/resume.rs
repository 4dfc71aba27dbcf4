//! Taking up a run that has ended: by itself after a passing fault, or at the operator's word.
//!
//! The daemon first records a plan, so that every console shows the same countdown and a successor can carry it out.
//! The message that resumes is a notice. It resets no budget, and a hold that comes meanwhile stops its turn.

use super::wire::Sent;
use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::event::{Body, Event};
use crate::domain::fault::Outlook;
use crate::domain::message::{Lane, Purpose, SIGNATURE};
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::text::one_line;
use crate::domain::{MINUTE, Millis, SECOND};
use crate::guards::entry::{Action, Entry};
use crate::guards::notices;
use crate::guards::recovery::{Cause, LONGEST_DELAY, LONGEST_NAMED_WAIT, MOST_UNATTENDED, Plan, Refusal};
use crate::guards::settings::Preset;
use crate::session::task::LastReply;
use crate::session::tasks::EndedTask;
use crate::words::{Language, speaking};

/// A resume that the harness has not taken after this long is not sent again.
const SENT_FOR: Millis = MINUTE;
const LONGEST_STAGGER: Millis = 2 * SECOND;
/// A provider rounds the time that it names, and its clock is not the harness's.
const AFTER_NAMED_TIME: Millis = SECOND;

/// This engine's part in resuming its run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resumer {
    #[default]
    None,
    /// Daemons on two machines know nothing of each other, so each waits a different while, from 0 to 100.
    /// The later one then sees the other's message.
    Enforcer { stagger_pct: u8 },
}

/// An ending after which a run may be resumed with no person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ResumeCause {
    Crash,
    Fault,
    /// The provider has named the time at which its fault is over.
    FaultUntil(Millis),
    CallAsText,
}

#[derive(Debug, Default)]
pub(super) struct Recovery {
    plan: Option<Plan>,
    /// When the plan was made.
    planned_at: Millis,
    /// When the plan's message first went out.
    sent: Option<Millis>,
    /// The last turn whose failure has been decided on.
    decided: Option<u32>,
    /// Why that one is not resumed.
    refusal: Option<Action>,
    is_operators_decision: bool,
    /// The failed turns since the last progress; `failures` counts those since a person last spoke.
    failures_in_a_row: u32,
    failures: u32,
    /// The failures since the last progress for which the provider named a time: how many, and when the first was.
    named_waits: Option<(u32, Millis)>,
    pub interruptions: u32,
}

impl Recovery {
    pub fn on_root_event(&mut self, event: &Event) {
        match &event.body {
            Body::Reply(reply) if !reply.interrupted => (self.failures_in_a_row, self.named_waits) = (0, None),
            Body::TurnEnd(ending) if !ending.is_completed() => match ending.outlook(event.time) {
                Outlook::Lasts if !ending.is_crash() => self.plan = None,
                Outlook::PassesAt(_) => self.named_waits.get_or_insert((0, event.time)).0 += 1,
                Outlook::Lasts | Outlook::Passes => {
                    self.failures_in_a_row += 1;
                    self.failures += 1;
                }
            },
            // Another's message may be about to start a turn, which needs no resume.
            Body::Inbox(splice) if !splice.inserted.is_empty() && self.sent.is_none() => {
                self.plan.iter_mut().for_each(|plan| plan.due = plan.due.max(event.time + SECOND));
            }
            _ => {}
        }
    }

    pub fn follow_clock(&mut self, by: Millis) {
        self.plan.iter_mut().map(|plan| &mut plan.due).chain(&mut self.sent).for_each(|time| *time += by);
        self.named_waits.iter_mut().for_each(|(_, since)| *since += by);
        self.planned_at += by;
    }

    pub fn on_entry(&mut self, entry: &Entry) {
        match &entry.action {
            Action::ResumePlanned(plan) => {
                *self = Self {
                    plan: Some(plan.clone()),
                    planned_at: entry.time.min(plan.due),
                    sent: None,
                    decided: Some(plan.turn),
                    refusal: None,
                    is_operators_decision: false,
                    ..*self
                };
            }
            Action::Resumed { attempt: Some(_), .. } => self.sent = Some(entry.time),
            Action::Resumed { turn, attempt: None } => {
                *self = Self { decided: Some(*turn), is_operators_decision: true, ..Self::default() }
            }
            Action::NotResumed { turn, why, .. } if self.decided <= Some(*turn) => {
                *self = Self {
                    plan: None,
                    decided: Some(*turn),
                    refusal: why.is_some().then(|| entry.action.clone()),
                    is_operators_decision: why.is_none(),
                    ..*self
                };
            }
            Action::Held { .. } => self.plan = None,
            Action::Interrupted { unattended: true, .. } => self.interruptions += 1,
            _ => {}
        }
    }
}

impl Engine {
    /// `None` while the run works. Without `is_loaded`, no harness has it in memory.
    pub fn result(&self, is_loaded: bool, now: Millis) -> Option<RunResult> {
        Some(self.with_refusal(self.session.result(self.stop_words(), is_loaded, now)?))
    }

    /// The same for the run's last task, whatever became of the earlier ones.
    pub fn task_result(&self, is_loaded: bool, now: Millis) -> Option<RunResult> {
        Some(self.with_refusal(self.session.task_result(self.stop_words(), is_loaded, now)?))
    }

    fn stop_words(&self) -> Option<String> {
        self.hold.as_ref().map(|hold| hold.finding.words())
    }

    fn with_refusal(&self, mut result: RunResult) -> RunResult {
        if let Some(refusal) = &self.recovery.refusal
            && self.recovery.decided == Some(self.session.root.turn)
        {
            let note = refusal.to_string();
            result.reason += &format!("; {note}");
            result.notes.push(note);
        }
        result
    }

    pub fn result_kind(&self, now: Millis) -> Option<ResultKind> {
        self.session.result_kind(self.hold.is_some(), now)
    }

    /// Whether the run's last task is done, and no job can wake the run.
    pub fn has_nothing_to_stop(&self, now: Millis) -> bool {
        matches!(self.session.task_verdict(self.stop_words(), now), Some((ResultKind::Done, _)))
            && self.session.work.jobs.is_empty()
            && self.planned_resume(now).is_none()
    }

    /// The resume whose countdown runs, or whose message is on its way.
    pub fn planned_resume(&self, now: Millis) -> Option<&Plan> {
        self.standing_plan(now).filter(|plan| self.rests_after(plan.turn))
    }

    /// The turn after which the operator can resume the run. A hold takes a release instead.
    pub fn resumable(&self, now: Millis) -> Option<u32> {
        let is_left_undone = self.planned_resume(now).is_some() || self.result_kind(now)? != ResultKind::Done;
        (is_left_undone && self.hold.is_none()).then_some(self.session.root.turn)
    }

    /// The operator resumes the task whose result the run shows, and whatever is left of that task's goal.
    pub fn resume(&mut self, now: Millis) -> Effects {
        let session = &self.session;
        let earlier = session.task_verdict(None, now).and_then(|(kind, _)| session.neglected_behind(kind));
        let message = self.resume_message(earlier, now);
        self.effects.commands.push(message);
        let task = earlier.map_or(&session.tasks.current, |ended| &ended.task);
        let goal = if session.work.is_goal_owed { session.goal.as_ref() } else { session.goal_of(task) };
        if let Some(goal) = goal.filter(|goal| goal.phase != "complete" && !session.work.is_goal_armed) {
            let (root, id, mut revision) = (self.session.id.clone(), goal.id.clone(), goal.revision);
            if goal.is_out_of_rounds() {
                let max_rounds = goal.max_goal_rounds.saturating_mul(2);
                self.effects.commands.push(Command::ExtendGoal {
                    root: root.clone(),
                    id: id.clone(),
                    revision,
                    max_rounds,
                });
                revision += 1;
            }
            self.effects.commands.push(Command::ResumeGoal { root, id, revision });
        }
        self.record_on_root(now, Action::Resumed { turn: self.session.root.turn, attempt: None });
        self.take_effects()
    }

    /// Whether a person has resumed the run after its last turn, or called that off.
    pub fn was_resume_decided_by_operator(&self) -> bool {
        let is_overruled = self.recovery.plan.is_some() && self.session.work.was_goal_changed_at_rest;
        (self.recovery.is_operators_decision || is_overruled) && self.recovery.decided == Some(self.session.root.turn)
    }

    /// Whether the run has failed again, with no progress since it was last resumed.
    pub fn keeps_failing(&self) -> bool {
        self.recovery.failures_in_a_row + self.recovery.named_waits.map_or(0, |(count, _)| count) > 1
    }

    /// Whether the run waits for its provider to work again, or is trying whether it does.
    pub fn is_in_outage(&self, now: Millis) -> bool {
        let (root, recovery) = (&self.session.root, &self.recovery);
        let has_failed =
            root.last_ending.as_ref().is_some_and(|ending| ending.outlook(root.ended_at) != Outlook::Lasts);
        let is_trying = root.running && (recovery.failures_in_a_row > 0 || recovery.named_waits.is_some());
        (has_failed && (is_trying || self.planned_resume(now).is_some()))
            || self.session.agents().any(|agent| agent.running && agent.retry.is_some())
    }

    /// A goal's next round needs no resume, so it only takes the notice along.
    pub(super) fn tell_round_of_call_as_text(&mut self) {
        if self.session.work.is_goal_armed && self.is_first_call_as_text() && self.acts_unattended() {
            self.present.notices.push((self.session.id.clone(), format!("{SIGNATURE} {}", notices::CALL_AS_TEXT)));
        }
    }

    fn is_first_call_as_text(&self) -> bool {
        let task = &self.session.tasks.current;
        let is_completed = self.session.root.last_ending.as_ref().is_some_and(|ending| ending.is_completed());
        is_completed && task.last_reply == LastReply::CallAsText && task.calls_as_text == 1
    }

    pub fn set_resumer(&mut self, resumer: Resumer) {
        self.present.resumer = resumer;
    }

    /// Says that dsh-watch saw this turn of the root at work.
    pub fn set_watched(&mut self, turn: u32) {
        self.present.watched = self.present.watched.max(Some(turn));
    }

    /// Whether the root's last turn ended under the eyes of dsh-watch.
    pub fn was_end_watched(&self) -> bool {
        self.present.watched == Some(self.session.root.turn)
    }

    /// Whether the settings and the operator let the engine resume or interrupt the run by itself.
    pub(super) fn acts_unattended(&self) -> bool {
        self.is_armed() && self.policy().settings.all.preset != Preset::Wild
    }

    pub(super) fn poll_resume(&mut self, now: Millis) {
        if self.session.root.running {
            self.set_watched(self.session.root.turn);
        }
        if self.present.resumer != Resumer::None {
            // No journal tells that the clock was set back. A plan from the future has its wait counted from now.
            if self.recovery.plan.is_some() && self.recovery.planned_at > now + LONGEST_STAGGER {
                self.recovery.follow_clock(now - self.recovery.planned_at);
            }
            self.decide_on_failure(now);
            self.carry_out_plan(now);
        }
    }

    fn decide_on_failure(&mut self, now: Millis) {
        let (root, settings) = (&self.session.root, &self.policy().settings.recovery);
        let is_new = !root.running && self.was_end_watched() && self.recovery.decided != Some(root.turn);
        let Some(ending) = root.last_ending.as_ref().filter(|_| is_new) else { return };
        let (trouble, stagger_pct) = match self.present.resumer {
            Resumer::Enforcer { stagger_pct } if ending.is_crash() => (Some(ResumeCause::Crash), stagger_pct),
            Resumer::Enforcer { stagger_pct } if now - root.ended_at < LONGEST_DELAY => {
                (self.resume_cause(), stagger_pct)
            }
            _ => (ending.is_crash().then_some(ResumeCause::Crash), 0),
        };
        let Some(trouble) = trouble else { return };
        let turn = root.turn;
        let is_wanted = settings.resumes && (trouble != ResumeCause::Crash || settings.resumes_after_crash);
        if !is_wanted || !self.acts_unattended() || self.hold.is_some() || self.has_person_decided_since_end() {
            self.recovery = Recovery {
                plan: None,
                decided: Some(turn),
                refusal: None,
                is_operators_decision: false,
                ..self.recovery
            };
            return;
        }
        let (cause, cause_kind) = speaking(Language::English, || match trouble {
            ResumeCause::Crash => (ending.words(), (ending.kind == "interrupted").then_some(Cause::Crash)),
            ResumeCause::CallAsText => {
                let cause = self.session.task_verdict(None, now).map(|(_, cause)| cause).unwrap_or_default();
                // A goal that is not reached takes the first place in the verdict.
                let is_about_call = cause == Cause::CallAsText.words();
                (cause, is_about_call.then_some(Cause::CallAsText))
            }
            ResumeCause::Fault | ResumeCause::FaultUntil(_) => (ending.detail.clone(), None),
        });
        let plan = self.delay_after(trouble, now).and_then(|delay| self.refusal_to_resume().map_or(Ok(delay), Err));
        let action = match plan {
            Ok(delay) => {
                let provider_named = matches!(trouble, ResumeCause::FaultUntil(_));
                let due = now + delay + (delay / 2).min(LONGEST_STAGGER) * Millis::from(stagger_pct) / 100;
                let attempt = (self.recovery.failures_in_a_row + u32::from(provider_named)).max(1);
                Action::ResumePlanned(Plan {
                    turn,
                    due,
                    attempt,
                    cause: one_line(&cause, 200),
                    cause_kind,
                    provider_named,
                })
            }
            Err(why) => Action::not_resumed(turn, Some(why)),
        };
        self.record_on_root(now, action);
        // An entry is never dated before the last hold, which may be in the future once the clock is set back.
        self.recovery.planned_at = now;
    }

    /// What ended the root's last turn, if that is worth another try and was no crash.
    fn resume_cause(&self) -> Option<ResumeCause> {
        let root = &self.session.root;
        match root.last_ending.as_ref()?.outlook(root.ended_at) {
            Outlook::Passes => Some(ResumeCause::Fault),
            Outlook::PassesAt(time) => Some(ResumeCause::FaultUntil(time)),
            Outlook::Lasts => {
                let rests = !self.session.work.is_goal_armed && !self.session.is_running();
                (rests && self.is_first_call_as_text()).then_some(ResumeCause::CallAsText)
            }
        }
    }

    /// The wait before the next try, or why there is none.
    fn delay_after(&self, trouble: ResumeCause, now: Millis) -> Result<Millis, Refusal> {
        let settings = &self.policy().settings.recovery;
        match trouble {
            ResumeCause::CallAsText => Ok(0),
            ResumeCause::Crash | ResumeCause::Fault => {
                self.out_of_tries().map_or(Ok(settings.delay(self.recovery.failures_in_a_row)), Err)
            }
            ResumeCause::FaultUntil(time) => {
                let (count, since) = self.recovery.named_waits.unwrap_or((1, self.session.root.ended_at));
                if time - since > LONGEST_NAMED_WAIT {
                    return Err(Refusal::LongLimit { millis: time - since });
                }
                // A provider that keeps naming a few seconds is asked less and less often.
                let least = if count > 1 { settings.delay(count - 1) } else { 0 };
                Ok((time + AFTER_NAMED_TIME - now).max(least))
            }
        }
    }

    fn carry_out_plan(&mut self, now: Millis) {
        let Some(Plan { turn, due, attempt, .. }) = self.standing_plan(now).cloned() else { return };
        // A job or a sub-agent may have woken the root meanwhile, which leaves only the goal to see to.
        let (needs_message, needs_goal) = (self.rests_after(turn), self.session.work.is_goal_owed);
        self.wake_at(due, now);
        if !(needs_message || needs_goal) {
            return;
        }
        if let Some(why) = self.refusal_to_resume() {
            return self.record_on_root(now, Action::not_resumed(turn, Some(why)));
        }
        if now < due {
            return;
        }
        if needs_message {
            self.send_once(Sent::Resume(due), self.resume_message(None, now), now);
        }
        if needs_goal && let Some(command) = self.resume_goal() {
            self.send_once(Sent::ResumeGoal(due), command, now);
        }
        if self.recovery.sent.is_none() {
            self.record_on_root(now, Action::Resumed { turn, attempt: Some(attempt) });
        }
    }

    /// A plan that nobody carried out in time lapses, or a console that opens in the morning would start work.
    fn standing_plan(&self, now: Millis) -> Option<&Plan> {
        let lapses = |plan: &Plan| self.recovery.sent.map_or(plan.due + LONGEST_DELAY, |sent| sent + SENT_FOR);
        self.recovery.plan.as_ref().filter(|plan| now < lapses(plan) && self.hold.is_none())
    }

    fn rests_after(&self, turn: u32) -> bool {
        self.session.root.turn == turn && !self.session.root.running && !self.has_person_decided_since_end()
    }

    /// Whether a person, in any client, has sent a message or changed the goal since the root's last turn ended.
    fn has_person_decided_since_end(&self) -> bool {
        self.spoken > self.root_ended || self.session.work.was_goal_changed_at_rest
    }

    fn out_of_tries(&self) -> Option<Refusal> {
        let (most_in_a_row, recovery) = (self.policy().settings.recovery.max_tries, &self.recovery);
        if most_in_a_row > 0 && u64::from(recovery.failures_in_a_row) > most_in_a_row {
            return Some(Refusal::NoProgress { tries: most_in_a_row });
        }
        (recovery.failures > MOST_UNATTENDED).then_some(Refusal::TooManyResumes { resumes: MOST_UNATTENDED })
    }

    /// Why the run must not be resumed now. A spent budget counts also where its gate only warns.
    fn refusal_to_resume(&self) -> Option<Refusal> {
        if !self.acts_unattended() || !self.policy().settings.recovery.resumes {
            return Some(Refusal::SwitchedOff);
        }
        let mut gates = self.gates.iter().filter(|(id, _)| self.is_on(&self.session.id, *id));
        gates
            .find_map(|(_, gate)| gate.before_step(&self.session.root, self.policy()))
            .map(|finding| Refusal::Gate { finding })
    }

    /// The message that takes up `earlier`, or else the run's last task.
    fn resume_message(&self, earlier: Option<&EndedTask>, now: Millis) -> Command {
        let root = &self.session.root;
        let of_earlier = earlier.map(|ended| (ended.kind, ended.result().reason));
        let ending = match of_earlier.or_else(|| self.session.task_verdict(None, now)) {
            Some((kind, cause)) => format!("{}: {}", kind.name(), one_line(&cause, 300)),
            None => root.last_ending.as_ref().map(|ending| one_line(&ending.words(), 300)).unwrap_or_default(),
        };
        let mut sentences = vec![notices::resumption(&ending)];
        sentences.extend(earlier.map(|ended| notices::earlier_task(&ended.task.asked)));
        if earlier.map_or(&self.session.tasks.current, |ended| &ended.task).last_reply == LastReply::CallAsText {
            sentences.push(notices::CALL_AS_TEXT.into());
        }
        sentences.extend(notices::lost_messages(&root.inbox.lost));
        Command::Prompt {
            to: root.address.clone(),
            request_id: Purpose::resume_id(root.turn, root.ended_at, earlier.map(|ended| ended.task.first_turn)),
            // A queued message would wait behind parked prompts.
            lane: Lane::NextStep,
            text: sentences.join(" "),
        }
    }
}
