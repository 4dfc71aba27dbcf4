//! The operator's orders, and commands to the harness. An order acts on the target that it names, or on nothing.

use super::Supervisor;
use super::board::Plugin;
use super::messages::{Note, Output};
use super::protection::Enforcer;
use crate::domain::command::{Address, Command};
use crate::domain::link_error::RpcError;
use crate::domain::message::{Lane, Purpose};
use crate::domain::money::Money;
use crate::domain::request::Settlement;
use crate::domain::words::{retold, tr};
use crate::domain::{Millis, SessionId};
use crate::engine::{Effects, Release};
use crate::guards::entry::{Action, Entry, Target};
use crate::protocol::{Role, Rules, ToJudge, Typing};

/// What the operator wants done to a run.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Say(Outgoing),
    /// A command that no gate has a say in.
    Send(Command),
    Settle {
        request: String,
        with: Settlement,
    },
    TimeOut {
        request: String,
    },
    Typing {
        request: String,
        is_typing: bool,
    },
    /// With an amount, it allows that much more money.
    Release(Target, Option<Money>),
    /// Takes up the run as this turn of its root left it.
    Resume(u32),
    /// Calls off the resume that is planned after this turn.
    DeclineResume(u32),
    /// Ends what the run has been waiting for since this sign of life.
    Interrupt(Millis),
    Disarm(Target),
    Arm,
    Stop,
}

/// The operator's message to a run's root.
#[derive(Clone, Debug, PartialEq)]
pub struct Outgoing {
    pub request_id: String,
    /// `None` injects it as context, which starts no turn.
    pub lane: Option<Lane>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The hold or request that it names is gone, or another has come.
    Stale,
    Unreachable,
    Unconfirmed,
    /// The enforcer is a release that would take a release with an amount for a plain one.
    OlderEnforcer,
    NotSaved(String),
}

impl Refusal {
    pub fn words(&self) -> String {
        match self {
            Self::Stale => tr("Nothing was done: the run has changed since you looked. Look again").into(),
            Self::Unreachable => {
                tr("Nothing was done: the run's enforcer can't be reached now. Try again when it is back").into()
            }
            Self::Unconfirmed => tr("The judge did not confirm that. Look at the run before you try again").into(),
            Self::OlderEnforcer => tr("Nothing was done: the run's enforcer is an older dsh-watch that knows no amounts. Upgrade and restart it").into(),
            Self::NotSaved(error) => {
                tr!("The run's enforcer was not told, since the journal can't be written ({error})", error)
            }
        }
    }
}

/// The operator's decisions that have no answer yet.
#[derive(Debug, Default)]
pub(super) struct InFlight {
    pub commands: Vec<Command>,
    /// On their way to the judge or into the journal.
    pub entries: Vec<(SessionId, Entry)>,
}

impl InFlight {
    /// False if it was not in flight.
    pub fn take_entry(&mut self, root: &SessionId, entry: &Entry) -> bool {
        self.entries.extract_if(.., |(of, ours)| of == root && ours == entry).count() > 0
    }
}

/// What to tell the operator of a command that failed, unless the engine will see to it.
pub fn failure_words(command: &Command, error: &RpcError) -> Option<String> {
    let what = match command {
        Command::Prompt { request_id, .. } | Command::Inject { request_id, .. } => match Purpose::of(request_id) {
            Some(Purpose::Release) => tr("Not released"),
            Some(Purpose::Resume) => tr("The run was not resumed"),
            Some(Purpose::Notice) => tr("A warning did not reach the model"),
            _ if matches!(command, Command::Prompt { to: Address { parent: Some(_), .. }, .. }) => {
                tr("Not sent to the sub-agent; your text is now a draft for the root")
            }
            _ => tr("Not sent; your text is kept in the draft"),
        },
        // The notice was delivered first, or the sub-agent had just ended.
        Command::Withdraw { .. } => return None,
        Command::Cancel { agent, .. } if agent.parent.is_some() && matches!(error, RpcError::Refused { .. }) => {
            return None;
        }
        Command::KillJob { .. } if matches!(error, RpcError::Refused { .. }) => return None,
        Command::Cancel { .. } | Command::KillJob { .. } => tr("Could not stop the run, trying again"),
        Command::Settle { .. } => tr("Your decision was not confirmed. Read what waits now before you decide again"),
        Command::Rewrite { .. } => tr("Not changed; your text is kept in the draft"),
        Command::Promote { .. } => tr("Not promoted"),
        Command::SelectModel { .. } => tr("The model was not changed"),
        Command::PauseGoal { .. } => tr("The goal was not paused"),
        Command::ResumeGoal { .. } | Command::ExtendGoal { .. } => tr("The goal was not resumed"),
    };
    Some(format!("{what}: {}", retold(&error.brief())))
}

impl Supervisor {
    /// Whether an order would be lost, or its fate unknown, if this process ended now.
    pub fn has_orders_in_flight(&self) -> bool {
        !self.in_flight.commands.is_empty() || !self.in_flight.entries.is_empty() || !self.inputs.is_empty()
    }

    pub(super) fn on_order(&mut self, root: &SessionId, order: Order) {
        let Some(run) = self.board.runs.get_mut(root) else { return };
        let is_current = run.is_current();
        let heeds_amounts = run.enforcer.rules(&self.board.rules).is_some_and(Rules::heeds_amounts);
        let (engine, now) = (&mut run.engine, self.now);
        let waits = |id: &String| engine.waiting().iter().any(|waiting| waiting.request.id == *id);
        let mut effects = match order {
            Order::Say(Outgoing { request_id, lane: None, text }) => return self.inject(root, request_id, text),
            Order::Say(Outgoing { request_id, lane: Some(lane), text }) => {
                let to = engine.session().root.address.clone();
                return self.send(root, Command::Prompt { to, request_id, lane, text });
            }
            Order::Send(command) => return self.send(root, command),
            Order::Typing { request, is_typing } => return self.tell_typing(root, request, is_typing),
            Order::Settle { request, with } if waits(&request) => engine.settle(&request, with),
            Order::TimeOut { request } if waits(&request) => engine.time_out(&request, now),
            Order::Release(_, Some(_)) if !heeds_amounts => {
                let is_known = run.enforcer.rules(&self.board.rules).is_some() || run.enforcer == Enforcer::Peer(None);
                let refusal = if is_known { Refusal::OlderEnforcer } else { Refusal::Unreachable };
                return self.note(Note::Refused(root.clone(), refusal));
            }
            Order::Release(target, amount) if target == engine.target() => match engine.release(amount, now) {
                Some(Release::Entry(entry)) => return self.decide(root, entry),
                Some(Release::Message(command)) => Effects { commands: vec![command], ..Effects::default() },
                None => return self.note(Note::Refused(root.clone(), Refusal::Stale)),
            },
            Order::Resume(turn) if is_current && engine.resumable(now) == Some(turn) => engine.resume(now),
            Order::DeclineResume(turn) if engine.planned_resume(now).is_some_and(|plan| plan.turn == turn) => {
                let entry =
                    Entry::new(now, engine.session().latest(), root.clone(), Action::NotResumed { turn, why: None });
                return self.decide(root, entry);
            }
            Order::Interrupt(since) if since == engine.session().work.alive_at => match engine.interruption(false, now)
            {
                Some(entry) => return self.decide(root, entry),
                None => return self.note(Note::Refused(root.clone(), Refusal::Stale)),
            },
            Order::Disarm(target) if target == engine.target() => {
                let entry = engine.decision(Action::Disarmed, now);
                return self.decide(root, entry);
            }
            Order::Arm => {
                let entry = engine.decision(Action::Armed, now);
                return self.decide(root, entry);
            }
            Order::Stop => {
                // A one-shot command stays until the run rests, as there may be no enforcer to see to that.
                run.following.keeps_stopping = self.board.role == Role::OneShot;
                if is_current { engine.stop(now) } else { engine.stop_after(now, now) }
            }
            Order::Settle { .. }
            | Order::TimeOut { .. }
            | Order::Release(..)
            | Order::Disarm(_)
            | Order::Resume(_)
            | Order::DeclineResume(_)
            | Order::Interrupt(_) => {
                return self.note(Note::Refused(root.clone(), Refusal::Stale));
            }
        };
        self.execute_for_operator(root, std::mem::take(&mut effects.commands));
        self.carry_out(root, effects);
    }

    /// A decision shows only once the enforcer has it, or the screen could say ARMED of a run that isn't.
    fn decide(&mut self, root: &SessionId, entry: Entry) {
        match self.board.runs.get(root).map(|run| &run.enforcer) {
            Some(Enforcer::ThisProcess) => {
                self.share(root, &entry);
                self.adopt(root, entry, true);
            }
            Some(Enforcer::Judge(_)) if self.board.plugin == Plugin::Judging && self.board.outage.is_none() => {
                self.submit_to_judge(root, &entry);
            }
            Some(Enforcer::Judge(_)) => self.note(Note::Refused(root.clone(), Refusal::Unreachable)),
            _ => {
                self.in_flight.entries.push((root.clone(), entry.clone()));
                self.share(root, &entry);
            }
        }
    }

    /// The enforcer's countdown waits while an answer is being typed.
    fn tell_typing(&mut self, root: &SessionId, request: String, is_typing: bool) {
        let Some(run) = self.board.runs.get_mut(root) else { return };
        run.engine.typing(&request, is_typing, self.now);
        let Some(waiting) = run.engine.waiting().iter().find(|waiting| waiting.request.id == request) else { return };
        let (root, agent) = (root.clone(), waiting.request.agent.clone());
        match run.enforcer {
            Enforcer::Judge(_) => self.output(Output::ToJudge(ToJudge::Typing { root, agent, is_typing })),
            Enforcer::Peer(_) => self.output(Output::Typing(root, Typing { request, is_typing, time: self.now })),
            _ => {}
        }
    }

    fn send(&mut self, root: &SessionId, command: Command) {
        if !self.change_deferred(root, &command) {
            self.execute_for_operator(root, vec![command]);
        }
    }

    pub(super) fn execute_for_operator(&mut self, root: &SessionId, commands: Vec<Command>) {
        self.in_flight.commands.extend(commands.iter().cloned());
        self.execute(root, commands);
    }

    pub(super) fn execute(&mut self, root: &SessionId, commands: Vec<Command>) {
        if !commands.is_empty() {
            self.output(Output::Execute { root: root.clone(), commands });
        }
    }

    pub(super) fn on_executed(&mut self, root: SessionId, command: Command, outcome: Result<(), RpcError>) {
        if let Some(at) = self.in_flight.commands.iter().position(|sent| *sent == command) {
            self.in_flight.commands.remove(at);
        }
        if outcome == Err(RpcError::SteerRefused) && self.defer(&root, &command) {
            return;
        }
        if let Command::Settle { request, .. } = &command {
            // The harness tells every client that a request is settled, except the one that settled it.
            self.board.requests.retain(|waiting| waiting.id != *request || outcome.is_err());
            if let Some(run) = self.board.runs.get_mut(&root) {
                let effects = run.engine.settlement_sent(request, outcome.is_ok(), self.now);
                self.carry_out(&root, effects);
            }
        }
        self.note(Note::Executed(root, command, outcome));
    }
}
