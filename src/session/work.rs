//! What keeps a run at work: its signs of life, its jobs, and whether its goal drives it.

use std::collections::BTreeMap;

use super::Folded;
use super::agent::Agent;
use super::writing::{could_write, could_write_by};
use crate::domain::event::{Body, Event, JobBegan};
use crate::domain::message::{Author, Message};
use crate::domain::text::one_line;
use crate::domain::{Millis, SessionId};

const JOBS_KEPT: usize = 256;
const DETACHED_KEPT: usize = 5;

#[derive(Clone, Debug)]
pub struct Job {
    pub label: String,
    pub owner: SessionId,
    pub call_id: String,
}

#[derive(Clone, Debug, Default)]
pub struct Work {
    /// When the run's first turn began.
    pub first_began: Option<Millis>,
    /// When a person, a goal's round or a schedule last gave the root something new to do.
    pub began: Millis,
    /// When an agent last showed that it works, or a person ended a wait.
    pub alive_at: Millis,
    /// Those that run, by id.
    pub jobs: BTreeMap<String, Job>,
    /// The last commands that were started to outlive their shell. They are no jobs, so nothing can end them.
    pub detached: Vec<String>,
    /// An agent has asked for a call that could write, and how many such calls have run to their end.
    pub may_have_written: bool,
    pub writes: u64,
    /// The harness starts the goal's next round by itself. It doesn't log this, so it is inferred.
    pub is_goal_armed: bool,
    /// A fault or a crash disarmed the goal, and nobody has had a say since.
    pub is_goal_owed: bool,
    /// The goal has been set, paused, changed or cleared since the root's last turn ended.
    pub was_goal_changed_at_rest: bool,
    /// The goal was armed or owed until this turn's last step was cut short.
    had_goal: bool,
}

impl Work {
    /// `root` is given for the root's own events, as they have left it.
    pub(super) fn fold(&mut self, agent: &SessionId, event: &Event, folded: &Folded, root: Option<&Agent>) {
        if event.body.is_sign_of_life() {
            self.alive_at = self.alive_at.max(event.time);
        }
        match &event.body {
            Body::Job { id, began: Some(JobBegan { label, call_id }) } if self.jobs.len() < JOBS_KEPT => {
                let job = Job { label: label.clone(), owner: agent.clone(), call_id: call_id.clone() };
                self.jobs.insert(id.clone(), job);
            }
            Body::Job { id, began: None } => drop(self.jobs.remove(id)),
            Body::Call(call) if !self.may_have_written => self.may_have_written = could_write(call),
            _ => {}
        }
        if let (Body::Outcome(outcome), Some(answered)) = (&event.body, &folded.answered) {
            self.writes += u64::from(!outcome.is_error && could_write_by(&answered.call, &answered.commands));
            let started = answered.commands.iter().filter(|command| command.is_detached && !outcome.is_error);
            for command in started.map(|command| one_line(&command.words.join(" "), 60)) {
                self.detached.retain(|earlier| *earlier != command);
                self.detached.push(command);
                self.detached.drain(..self.detached.len().saturating_sub(DETACHED_KEPT));
            }
        }
        let Some(root) = root else { return };
        folded.claimed.iter().for_each(|message| self.take_message(message, root, event.time));
        match &event.body {
            Body::TurnStart => {
                self.first_began = self.first_began.or(Some(event.time));
                self.had_goal = false;
                self.was_goal_changed_at_rest = false;
            }
            Body::Goal(goal) => {
                self.is_goal_armed = goal.as_ref().is_some_and(|goal| goal.phase == "active");
                self.is_goal_owed = false;
                self.was_goal_changed_at_rest = !root.running;
            }
            Body::Reloaded => {
                self.jobs.clear();
                self.is_goal_armed = false;
            }
            // On some releases this is all that a cancel leaves. If a fault ended the step, the turn's end says so next.
            Body::StepEnd if !root.running => self.had_goal = self.disarm_goal(),
            Body::TurnEnd(ending) if !ending.is_completed() => {
                let had_goal = self.disarm_goal() || self.had_goal;
                self.is_goal_owed = had_goal && (ending.kind == "error" || ending.is_crash());
            }
            _ => {}
        }
    }

    /// Returns whether it was armed or owed.
    fn disarm_goal(&mut self) -> bool {
        std::mem::take(&mut self.is_goal_armed) | std::mem::take(&mut self.is_goal_owed)
    }

    fn take_message(&mut self, message: &Message, root: &Agent, time: Millis) {
        let is_human = message.is_human(true);
        self.is_goal_armed |= message.author == Author::Goal;
        self.is_goal_owed &= !is_human;
        let is_new = (is_human && !message.asks_release()) || message.author == Author::Goal || message.is_scheduled();
        // A message in mid-turn steers the work that is under way.
        if is_new && root.step <= 1 {
            self.began = time;
        }
    }
}
