//! Enforcement from outside the harness: steers for warnings, cancels for holds.
//!
//! Commands follow from the state, not from single events. A stop thus also takes each turn that wakes up later, and
//! nothing is sent for what came and went while the link was down.

use super::Engine;
use crate::domain::command::Command;
use crate::domain::lack::Hook;
use crate::domain::message::{Author, Lane, Purpose};
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::GateId;
use crate::session::agent::Agent;

/// A command that shows no result in this time is sent again.
const PATIENCE: Millis = 2 * SECOND;

/// What a command of a stop is about, by which a repeat of it is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sent {
    Cancel(SessionId, u32),
    Withdraw(String),
    KillJob(String),
    /// The notice after the cut, or for the resume, of this time.
    Resume(Millis),
    ResumeGoal(Millis),
}

impl Engine {
    pub(super) fn enforce_over_wire(&mut self, now: Millis) {
        if self.hold.is_none() {
            // A steer to an agent that has finished would start a turn, so a notice waits until another step is certain.
            return self.send_notices(now, |to| to.continuing);
        }
        self.stop_commands().into_iter().for_each(|(sent_as, command)| self.send_once(sent_as, command, now));
    }

    pub(super) fn send_once(&mut self, sent_as: Sent, command: Command, now: Millis) {
        self.present.sent.retain(|_, at| (now - PATIENCE + 1..=now).contains(at));
        if !self.present.sent.contains_key(&sent_as) {
            self.effects.commands.push(command);
        }
        let sent = *self.present.sent.entry(sent_as).or_insert(now);
        self.wake_at(sent + PATIENCE, now);
    }

    fn stop_commands(&self) -> Vec<(Sent, Command)> {
        let root = &self.session.root;
        // Left in the inbox, an old warning would reach the model after the release.
        let withdrawals =
            root.inbox.waiting().filter(|(_, message)| message.author == Author::Notice).map(|(_, notice)| {
                let command = Command::Withdraw { from: self.session.id.clone(), message_id: notice.id.clone() };
                (Sent::Withdraw(notice.id.clone()), command)
            });
        let cancels =
            self.session.agents().filter(|agent| agent.running && !agent.is_taking_human_message()).map(|agent| {
                let command = Command::Cancel { agent: agent.address.clone(), turn: agent.turn };
                (Sent::Cancel(agent.address.id.clone(), agent.turn), command)
            });
        let kill = |job: &String, owner: &SessionId| {
            (Sent::KillJob(job.clone()), Command::KillJob { owner: owner.clone(), job: job.clone() })
        };
        // Left alone, a workflow's script would go on to the next item each time that an agent is cancelled.
        let workflows = self.session.workflows.jobs.iter().map(|(id, owner)| kill(id, owner));
        // A gate's stop stands in for a pause, after which the work goes on and needs its jobs.
        let ends_jobs = self.is_held_by(GateId::Operator);
        let jobs = self.session.background_jobs().filter(|_| ends_jobs).map(|(id, job)| kill(id, &job.owner));
        withdrawals.chain(workflows).chain(jobs).chain(cancels).collect()
    }

    pub(super) fn send_notices(&mut self, now: Millis, is_ready: fn(&Agent) -> bool) {
        let session = &self.session;
        let is_due = |(to, _): &mut (SessionId, String)| session.agent(to).is_some_and(is_ready);
        for (to, text) in self.present.notices.extract_if(.., is_due).collect::<Vec<_>>() {
            self.steer_notice(&to, text, now);
        }
    }

    pub(super) fn steer_notice(&mut self, to: &SessionId, text: String, now: Millis) {
        if self.is_asked(Hook::Step) {
            return self.present.notices.push((to.clone(), text));
        }
        let request_id = Purpose::Notice.request_id(format!("{now}-{}", self.effects.commands.len()));
        let agent = self.session.agent_mut(to);
        let (to, is_one_shot) = (agent.address.clone(), agent.is_one_shot);
        // After its turn the notice would be stale, and would cost the sub-agent another.
        if to.parent.is_none() || (self.present.can.steer_children && !is_one_shot) {
            self.effects.commands.push(Command::Prompt { to, request_id, lane: Lane::NextStep, text });
        }
    }
}
