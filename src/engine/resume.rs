//! Taking up a run that has ended: by itself after a passing fault, or at the operator's word.
//!
//! The enforcer first records a plan, so that every console shows the same countdown and a successor can carry it out.
//! The message that resumes is a notice. It resets no budget, and a hold that comes meanwhile stops its turn.

use super::wire::Sent;
use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::event::{Body, Event};
use crate::domain::message::{Lane, Purpose};
use crate::domain::result::{ResultKind, RunResult};
use crate::domain::text::one_line;
use crate::domain::{MINUTE, Millis, SECOND};
use crate::guards::entry::{Action, Entry};
use crate::guards::notices;
use crate::guards::recovery::{LONGEST_DELAY, MOST_UNATTENDED, Plan};
use crate::guards::settings::Preset;

/// A resume that the harness has not taken after this long is not sent again.
const SENT_FOR: Millis = MINUTE;
/// The judge has this long to carry out a plan.
const BACKUP_WAITS: Millis = 3 * SECOND;
const LONGEST_STAGGER: Millis = 2 * SECOND;

/// This engine's part in resuming its run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resumer {
    #[default]
    None,
    /// Enforcers on two machines know nothing of each other, so each waits a different while, from 0 to 100.
    /// The later one then sees the other's message.
    Enforcer { stagger_pct: u8 },
    /// The judge knows only the runs that have moved since it started. This engine stands in for the others.
    Backup,
}

#[derive(Debug, Default)]
pub(super) struct Recovery {
    plan: Option<Plan>,
    /// When the plan's message first went out.
    sent: Option<Millis>,
    /// The last turn whose failure has been decided on.
    decided: Option<u32>,
    /// Why that one is not resumed.
    refusal: Option<String>,
    is_operators_decision: bool,
    /// Since the last progress, and since a person last spoke.
    failures_in_a_row: u32,
    failures: u32,
    pub interruptions: u32,
}

impl Recovery {
    pub fn on_root_event(&mut self, event: &Event) {
        match &event.body {
            Body::Reply(reply) if !reply.interrupted => self.failures_in_a_row = 0,
            Body::TurnEnd(ending) if ending.is_passing_fault() || ending.is_crash() => {
                self.failures_in_a_row += 1;
                self.failures += 1;
            }
            Body::TurnEnd(ending) if !ending.is_completed() => self.plan = None,
            // Another's message may be about to start a turn, which needs no resume.
            Body::Inbox(splice) if !splice.inserted.is_empty() && self.sent.is_none() => {
                self.plan.iter_mut().for_each(|plan| plan.due = plan.due.max(event.time + SECOND));
            }
            _ => {}
        }
    }

    pub fn follow_clock(&mut self, by: Millis) {
        self.plan.iter_mut().map(|plan| &mut plan.due).chain(&mut self.sent).for_each(|time| *time += by);
    }

    pub fn on_entry(&mut self, entry: &Entry) {
        match &entry.action {
            Action::ResumePlanned(plan) => {
                *self = Self {
                    plan: Some(plan.clone()),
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
            Action::NotResumed { turn, why } if self.decided <= Some(*turn) => {
                *self = Self {
                    plan: None,
                    decided: Some(*turn),
                    refusal: why.clone(),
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
        let mut result = self.session.result(self.hold.as_ref().map(|hold| hold.finding.words()), is_loaded, now)?;
        if let Some(why) =
            self.recovery.refusal.clone().filter(|_| self.recovery.decided == Some(self.session.root.turn))
        {
            let note = Action::NotResumed { turn: self.session.root.turn, why: Some(why) }.to_string();
            result.reason += &format!("; {note}");
            result.notes.push(note);
        }
        Some(result)
    }

    pub fn result_kind(&self, now: Millis) -> Option<ResultKind> {
        self.session.result_kind(self.hold.as_ref().map(|_| String::new()), true, now).map(|(kind, _)| kind)
    }

    /// It is done, and no job can wake it.
    pub fn has_nothing_to_stop(&self, now: Millis) -> bool {
        self.result_kind(now) == Some(ResultKind::Done)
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

    /// The operator resumes the run, and whatever is left of its goal.
    pub fn resume(&mut self, now: Millis) -> Effects {
        self.effects.commands.push(self.resume_message(now));
        let is_left = |phase: &str| phase != "complete" && !self.session.work.is_goal_armed;
        if let Some(goal) = self.session.goal.as_ref().filter(|goal| is_left(&goal.phase)) {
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

    /// Whether the operator has resumed the run after its last turn, or called that off.
    pub fn was_resume_decided_by_operator(&self) -> bool {
        self.recovery.is_operators_decision && self.recovery.decided == Some(self.session.root.turn)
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

    /// Whether the settings and the operator let it do more than warn.
    pub(super) fn acts_unattended(&self) -> bool {
        self.is_armed() && self.policy().settings.all.preset != Preset::Wild
    }

    pub(super) fn poll_resume(&mut self, now: Millis) {
        if self.session.root.running {
            self.set_watched(self.session.root.turn);
        }
        if self.present.resumer != Resumer::None {
            self.decide_on_failure(now);
            self.carry_out_plan(now);
        }
        let has_lapsed =
            self.present.resumer == Resumer::Backup && !self.session.is_running() && self.has_hold_lapsed();
        self.present.lapsed = has_lapsed.then(|| self.present.lapsed.unwrap_or(now));
        // The message makes the harness load the run, and its judge then ends the hold.
        if let Some(hold) =
            self.hold.as_ref().filter(|_| self.present.lapsed.is_some_and(|since| now - since >= BACKUP_WAITS))
        {
            self.effects.commands.extend(self.commands_after_lapse(hold));
            self.present.lapsed = Some(now + SENT_FOR);
        }
    }

    fn decide_on_failure(&mut self, now: Millis) {
        let (root, settings) = (&self.session.root, &self.policy().settings.recovery);
        let is_new = !root.running && self.was_end_watched() && self.recovery.decided != Some(root.turn);
        let Some(ending) = root.last_ending.as_ref().filter(|_| is_new) else { return };
        let (is_fresh_fault, stagger_pct) = match self.present.resumer {
            Resumer::Enforcer { stagger_pct } => {
                (ending.is_passing_fault() && now - root.ended_at < LONGEST_DELAY, stagger_pct)
            }
            _ => (false, 0),
        };
        if !is_fresh_fault && !ending.is_crash() {
            return;
        }
        let (turn, attempt) = (root.turn, self.recovery.failures_in_a_row.max(1));
        let is_wanted = settings.resumes && (is_fresh_fault || settings.resumes_after_crash);
        if !is_wanted || !self.acts_unattended() || self.hold.is_some() || self.spoken > self.root_ended {
            self.recovery = Recovery {
                plan: None,
                decided: Some(turn),
                refusal: None,
                is_operators_decision: false,
                ..self.recovery
            };
            return;
        }
        let delay = settings.delay(attempt);
        let due = now + delay + (delay / 2).min(LONGEST_STAGGER) * Millis::from(stagger_pct) / 100;
        let cause = one_line(&if ending.is_crash() { ending.words() } else { ending.detail.clone() }, 200);
        let action = match self.out_of_tries().or_else(|| self.bar_to_resuming()) {
            None => Action::ResumePlanned(Plan { turn, due, attempt, cause }),
            why => Action::NotResumed { turn, why },
        };
        self.record_on_root(now, action);
    }

    fn carry_out_plan(&mut self, now: Millis) {
        let Some(Plan { turn, due, attempt, .. }) = self.standing_plan(now).cloned() else { return };
        // A job or a sub-agent may have woken the root meanwhile, which leaves only the goal to see to.
        let (needs_message, needs_goal) = (self.rests_after(turn), self.session.work.is_goal_owed);
        let is_backup = self.present.resumer == Resumer::Backup;
        let due = due + if is_backup { BACKUP_WAITS } else { 0 };
        self.wake_at(due, now);
        if !(needs_message || needs_goal) || (is_backup && now < due) {
            return;
        }
        if let Some(why) = self.bar_to_resuming() {
            return self.record_on_root(now, Action::NotResumed { turn, why: Some(why) });
        }
        if now < due {
            return;
        }
        if needs_message {
            self.send_once(Sent::Resume(due), self.resume_message(now), now);
        }
        if let Some(command) = self.resume_goal().filter(|_| needs_goal) {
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
        self.session.root.turn == turn && !self.session.root.running && self.spoken <= self.root_ended
    }

    fn out_of_tries(&self) -> Option<String> {
        let (most_in_a_row, recovery) = (self.policy().settings.recovery.max_tries, &self.recovery);
        if most_in_a_row > 0 && u64::from(recovery.failures_in_a_row) > most_in_a_row {
            return Some(format!("giving up after {most_in_a_row} tries without progress"));
        }
        (recovery.failures > MOST_UNATTENDED)
            .then(|| format!("giving up after {MOST_UNATTENDED} resumes since a person last spoke"))
    }

    /// A budget bars it also where its gate only warns.
    fn bar_to_resuming(&self) -> Option<String> {
        if !self.acts_unattended() || !self.policy().settings.recovery.resumes {
            return Some("the run is disarmed, or its settings have changed".into());
        }
        let mut gates = self.gates.iter().filter(|(id, _)| self.is_on(&self.session.id, *id));
        gates
            .find_map(|(_, gate)| gate.before_step(&self.session.root, self.policy()))
            .map(|finding| finding.to_string())
    }

    /// Its id is the same for every process and for the operator, so that the harness drops a repeat.
    fn resume_message(&self, now: Millis) -> Command {
        let root = &self.session.root;
        let ending = match self.session.result_kind(None, true, now) {
            Some((kind, cause)) => format!("{}: {}", kind.name(), one_line(&cause, 300)),
            None => root.last_ending.as_ref().map(|ending| one_line(&ending.words(), 300)).unwrap_or_default(),
        };
        Command::Prompt {
            to: root.address.clone(),
            request_id: Purpose::Resume.request_id(format!("{}-{}", root.turn, root.ended_at)),
            // A queued message would wait behind parked prompts.
            lane: Lane::NextStep,
            text: [notices::resumption(&ending)]
                .into_iter()
                .chain(notices::lost_messages(&root.inbox.lost))
                .collect::<Vec<_>>()
                .join(" "),
        }
    }
}
