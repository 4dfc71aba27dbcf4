//! How a hold begins and ends.

use super::{Effects, Engine};
use crate::domain::command::Command;
use crate::domain::event::Ending;
use crate::domain::grant::Grant;
use crate::domain::message::{Author, Lane, Message, Purpose, SIGNATURE};
use crate::domain::money::Money;
use crate::domain::{Millis, SessionId};
use crate::guards::entry::{Action, Entry, Lift, Target};
use crate::guards::notices;
use crate::guards::{Finding, GateId, Lifted};
use crate::session::agent::Agent;
use crate::words::{Language, speaking, tr};

/// The run waits for a person. It never times out.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Millis,
    /// The place of the newest event that its maker knew.
    pub after: Millis,
    /// The agent that tripped the gate.
    pub agent: SessionId,
    pub finding: Finding,
    /// Its agents wait before their next request and will go on; otherwise their turns are cancelled.
    pub paused: bool,
    /// Names of the sub-agents that were at work.
    pub interrupted: Vec<String>,
    /// Ids of the workflows that the stop ends.
    pub workflows: Vec<String>,
    /// Labels of the background jobs that a person's stop ends.
    pub jobs: Vec<String>,
    pub evidence: Vec<String>,
    /// The stop paused or disarmed a goal.
    pub stopped_goal: bool,
}

impl Hold {
    pub fn reason(&self) -> String {
        format!("dsh-watch, {}: {}", self.finding.gate().name(), self.finding)
    }

    /// A gate only interrupts a goal. A person who stopped one has to release it.
    pub fn lets_goal_outlive_steer(&self) -> bool {
        self.finding.gate() != GateId::Operator
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Release {
    /// A stopped run needs a message to go on. Its hold stays until the harness logs that message.
    Message(Command),
    /// A paused turn, or one with a warning, goes on when the daemon takes this decision.
    Entry(Entry),
}

/// How a hold ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Lifting {
    pub by: Lift,
    /// The person's message that did it.
    pub message: Option<String>,
}

impl Engine {
    pub fn lifting(&self) -> Option<&Lifting> {
        self.lifting.as_ref()
    }

    /// Whether a held turn is still open, and so resumes by itself when the hold ends.
    pub fn is_paused(&self) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.paused) && self.session.is_running()
    }

    pub fn hold(&self) -> Option<&Hold> {
        self.hold.as_ref()
    }

    /// The gate that a release would lift now: that of the hold, or one that has warned in the turn that runs.
    pub fn releasable(&self) -> Option<GateId> {
        let stands = |id| self.is_on(&self.session.id, id) && self.session.is_running();
        let warned = || self.gates.iter().find(|(id, gate)| gate.has_releasable_warning() && stands(*id));
        self.hold.as_ref().map(|hold| hold.finding.gate()).or_else(|| warned().map(|(id, _)| id))
    }

    /// What an operator who sees the run as it is now would be deciding on.
    pub fn target(&self) -> Target {
        Target { hold: self.hold.as_ref().map(|hold| hold.since) }
    }

    /// Whether an operator's decision was made for a hold, or a turn's warning, that is no longer in force.
    /// A hold is stale if its entry travelled slower than the person's message that ended it, or than a later stop.
    pub fn is_stale(&self, decision: &Entry) -> bool {
        if let Action::Interrupted { silent_for, .. } = decision.action {
            return self.session.work.alive_at > decision.after.max(decision.time - silent_for);
        }
        if matches!(decision.action, Action::Held { .. }) {
            let is_newer_stop = |hold: &Hold| hold.finding == Finding::OPERATOR_STOP && decision.time < hold.since;
            return self.was_answered(decision) || self.hold.as_ref().is_some_and(is_newer_stop);
        }
        let Some(target) = decision.target else {
            // The record of an earlier hold's end can arrive after a newer hold has begun.
            let is_older = |hold: &Hold| decision.time < hold.since && decision.after <= hold.after;
            return matches!(decision.action, Action::Lifted { .. }) && self.hold.as_ref().is_some_and(is_older);
        };
        let releases_warning = target.hold.is_none() && matches!(decision.action, Action::Lifted { .. });
        target != self.target() || (releases_warning && self.spoken > decision.after)
    }

    /// Whether a person has spoken since the events that a hold was made on, and so has ended that hold.
    pub fn was_answered(&self, held: &Entry) -> bool {
        self.spoken > held.after && !held.action.holds_all_runs()
    }

    /// Whether this is the release key's message for an earlier hold, which a slow link has delivered late.
    pub(super) fn is_stale_release(&self, message: &Message) -> bool {
        // The entry of a newer hold may still be on its way, but the words that began its turn are in the log.
        message.released_hold().is_some_and(|named| named < self.hold.as_ref().map_or(self.spoken, |hold| hold.since))
    }

    /// The operator stops the run. That takes the place of any gate's hold, so only a person starts the run again.
    pub fn stop(&mut self, now: Millis) -> Effects {
        self.stop_after(0, now)
    }

    /// Stops the run although its events up to `after` may not have arrived. No message among them ends this stop.
    pub fn stop_after(&mut self, after: Millis, now: Millis) -> Effects {
        if !self.is_held_by(GateId::Operator) {
            let held = Action::Held { finding: Finding::OPERATOR_STOP, paused: false };
            let entry = Entry { after: after.max(self.session.latest()), ..self.entry(&self.session.id, now, held) };
            self.apply(&entry);
            self.effects.entries.push(entry);
        }
        self.enforce_over_wire(now);
        self.take_effects()
    }

    /// What a release takes now. The caller sends it to the harness, or records it.
    pub fn release(&self, amount: Option<Money>, now: Millis) -> Option<Release> {
        let gate = self.releasable().filter(|_| self.takes_release(amount))?;
        let grant = self.grant(amount);
        let Some(hold) = self.hold.as_ref().filter(|_| !self.is_paused()) else {
            return Some(Release::Entry(self.decision(Action::lifted(gate, Lift::Release, grant), now)));
        };
        Some(Release::Message(Command::Prompt {
            to: self.session.root.address.clone(),
            request_id: Purpose::release_id(hold.since, grant),
            // A queued message would wait behind parked prompts.
            lane: Lane::NextStep,
            text: notices::release(&hold.finding, &self.left_undone(hold)),
        }))
    }

    /// An operator's decision on the run as it is now. It takes effect when it is [adopted](Self::adopt).
    pub fn decision(&self, action: Action, now: Millis) -> Entry {
        // Arming can do no harm to a hold that the operator has not seen.
        let target = (action != Action::Armed).then(|| self.target());
        Entry { target, ..self.entry(&self.session.id, now, action) }
    }

    /// Takes up a hold from before the events that this engine has seen, unless one of them ended it.
    pub fn hold_if_it_stands(&mut self, entry: &Entry) {
        if let Action::Held { finding, paused } = &entry.action
            && !self.was_answered(entry)
            && (!paused || self.session.is_running())
        {
            self.begin_hold(entry, finding, *paused);
        }
    }

    pub(super) fn hold_run(&mut self, agent: &SessionId, time: Millis, finding: Finding) {
        if self.hold.is_none() && self.is_on(agent, finding.gate()) {
            let paused = self.can_pause();
            self.record(agent, time, Action::Held { finding, paused });
        }
    }

    pub(super) fn begin_hold(&mut self, entry: &Entry, finding: &Finding, paused: bool) {
        self.present.notices.clear();
        self.last_hold_began = self.last_hold_began.max(entry.time);
        let gate = self.gates.get(finding.gate());
        let evidence = gate.zip(self.session.agent(&entry.agent)).map(|(gate, agent)| gate.evidence(agent, finding));
        let jobs = match finding.gate() {
            GateId::Operator => self.session.background_jobs().map(|(_, job)| job.label.clone()).collect(),
            _ => Vec::new(),
        };
        // What an earlier stop has cut short stays undone under the one that takes its place.
        let (mut interrupted, mut workflows, mut stopped_goal) = match self.hold.take() {
            Some(earlier) if finding.gate() == GateId::Operator => {
                (earlier.interrupted, earlier.workflows, earlier.stopped_goal)
            }
            _ => Default::default(),
        };
        if !paused && interrupted.is_empty() {
            interrupted.extend(self.session.children.values().filter(|child| child.running).map(Agent::name));
        }
        if !paused && workflows.is_empty() {
            workflows.extend(self.session.workflows.running().map(|workflow| workflow.id.clone()));
        }
        stopped_goal |= !paused && self.session.has_active_goal();
        self.hold = Some(Hold {
            since: entry.time,
            after: entry.after,
            agent: entry.agent.clone(),
            finding: finding.clone(),
            paused,
            interrupted,
            workflows,
            jobs,
            evidence: evidence.unwrap_or_default(),
            stopped_goal,
        });
    }

    /// Lifts only the gate that tripped. It may come twice: from the message, and from the entry that records it.
    pub(super) fn lift(&mut self, gate: GateId, by: Lift, grant: Option<Grant>, time: Millis) {
        let hold = self.hold.take();
        if hold.is_some() {
            self.lifting = Some(Lifting { by, message: None });
        }
        let hold = hold.as_ref().map(|hold| (&hold.agent, &hold.finding));
        let lifted = Lifted {
            by,
            time,
            grant,
            prices: &self.policies.of(&self.session.id).prices,
            hold,
            root_turn: self.session.root.turn,
        };
        self.gates.get_mut(gate).into_iter().for_each(|gate| gate.on_lifted(&lifted));
    }

    /// The hold or warning that a person's message ends. Any words end a hold, but only a release ends a warning.
    pub(super) fn lifted_by(&self, message: &Message, place: Millis) -> Option<(GateId, Lift)> {
        // Over a slow link, a hold's entry can arrive before older events.
        if self.hold.as_ref().is_some_and(|hold| place < hold.after) {
            return None;
        }
        let has_amount = message.released_grant(self.policy().prices.currency).is_some();
        if self.is_held_with_all_runs() && !has_amount && !self.has_hold_lapsed() {
            return None;
        }
        let by = if message.asks_release() { Lift::Release } else { Lift::Message };
        (self.hold.is_some() || by == Lift::Release).then_some((self.releasable()?, by))
    }

    /// The log alone lifts a hold, so one that a person ended while no gate ran doesn't come back.
    pub(super) fn lift_by_message(&mut self, gate: GateId, by: Lift, message: &Message, time: Millis, live: bool) {
        let held = self.hold.clone();
        if let Some(hold) = &held
            && live
        {
            self.resume_after(hold, by, message.author == Author::Release);
        }
        let action = Action::lifted(gate, by, message.released_grant(self.policy().prices.currency));
        if live {
            self.record_on_root(time, action);
        } else {
            self.lift(gate, by, action.grant(), time);
            self.unrecorded_lift =
                held.as_ref().map(|_| Entry { after: self.spoken, ..self.entry(&self.session.id, time, action) });
        }
        if held.is_some() {
            self.lifting = Some(Lifting { by, message: Some(message.id.clone()) });
        }
    }

    /// What takes up the goal that `hold` stopped.
    pub fn goal_resumption(&self, hold: &Hold) -> Option<Command> {
        if hold.stopped_goal || self.session.work.is_goal_owed { self.resume_goal() } else { None }
    }

    pub(super) fn resume_goal(&self) -> Option<Command> {
        let goal = self.session.goal.as_ref()?;
        Some(Command::ResumeGoal { root: self.session.id.clone(), id: goal.id.clone(), revision: goal.revision })
    }

    /// What the workflows that `hold` stopped have left. It can change until their last agent has ended.
    pub fn stopped_workflows(&self, hold: &Hold) -> Vec<String> {
        hold.workflows.iter().filter_map(|id| self.session.workflows.get(id)).map(notices::stopped_workflow).collect()
    }

    /// What became of the background jobs under a person's stop.
    pub fn words_on_jobs(&self) -> Option<String> {
        let hold = self.hold.as_ref().filter(|hold| hold.finding.gate() == GateId::Operator)?;
        let (left, count) = (self.jobs_left(), |jobs| tr!("n-background-jobs", count = jobs));
        let of_jobs = match (&left[..], &hold.jobs[..]) {
            ([], []) => None,
            ([], ended) => Some(tr!("jobs-ended-labels", jobs = count(ended.len()), labels = ended.join(", "))),
            _ => Some(tr!("jobs-still-running-labels", jobs = count(left.len()), labels = left.join(", "))),
        };
        let detached = &self.session.work.detached;
        let of_detached = (!detached.is_empty()).then(|| tr!("it-cant-end-what-may", commands = detached.join(", ")));
        of_jobs.into_iter().chain(of_detached).reduce(|jobs, detached| format!("{jobs}. {detached}"))
    }

    /// What `hold` has cut short, in words for the model, which is always told in English.
    pub(super) fn left_undone(&self, hold: &Hold) -> Vec<String> {
        let children = (!hold.interrupted.is_empty()).then(|| notices::interrupted_children(&hold.interrupted));
        let workflows = speaking(Language::English, || self.stopped_workflows(hold));
        let lost = notices::lost_messages(&self.session.root.inbox.lost);
        children.into_iter().chain(workflows).chain(lost).collect()
    }

    /// The plugin ends a paused turn to make way for a person's directions, and that also stops the goal.
    pub(super) fn resume_steered_goal(&mut self) {
        let root = &self.session.root;
        let has_moved_on = self.present.steered_turn.take_if(|turn| *turn != root.turn).is_some();
        // Any other ending was the model's, a fault's or a person's.
        if has_moved_on && root.last_ending.as_ref().is_some_and(Ending::is_by_hook) && self.hold.is_none() {
            self.effects.commands.extend(self.resume_goal());
        }
    }

    fn resume_after(&mut self, hold: &Hold, by: Lift, model_was_told: bool) {
        if by == Lift::Release || hold.lets_goal_outlive_steer() {
            self.effects.commands.extend(self.goal_resumption(hold));
        }
        if by == Lift::Message && hold.paused && self.session.root.running && self.session.work.is_goal_armed {
            self.present.steered_turn = Some(self.session.root.turn);
        }
        let left_undone = self.left_undone(hold).join(" ");
        // New directions replace the sub-agents' tasks, but the model may still count on its workflow.
        let is_news = !model_was_told && (by == Lift::Release || !hold.workflows.is_empty());
        if is_news && !left_undone.is_empty() {
            self.present.notices.push((self.session.id.clone(), format!("{SIGNATURE} {left_undone}")));
        }
    }
}
