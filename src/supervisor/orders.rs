//! The operator's orders, from a client or from the phone, until each has its outcome.

use super::Supervisor;
use super::messages::{ConnectionId, HarnessId, Output};
use super::queue::TaskOrder;
use super::receipts::{Effect, failure};
use crate::domain::command::Command;
use crate::domain::link_error::RpcError;
use crate::domain::message::{Lane, Purpose};
use crate::domain::money::Money;
use crate::domain::request::Settlement;
use crate::domain::{Millis, SECOND, SessionId};
use crate::engine::{Effects, Engine, Hold, Release};
use crate::follow::run::{History, Run};
use crate::guards::GateId;
use crate::guards::entry::{Action, Entry, Target};
use crate::protocol::order::{Order, Outcome, Outgoing};
use crate::protocol::view::Plugin;
use crate::protocol::{Reply, Role};
use crate::words::{Language, speaking, tr};

/// An order that has no outcome by then is forgotten. Its client has given up before.
const PATIENCE: Millis = 35 * SECOND;
/// The harness gives a job a few seconds to end by itself before it kills it.
const JOBS_PATIENCE: Millis = 6 * SECOND;
/// How long a receipt waits for a slash command's words, since a compaction can take minutes.
const COMMAND_PATIENCE: Millis = 5 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Issuer {
    Client(ConnectionId),
    Phone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ticket {
    pub issuer: Issuer,
    pub id: u64,
}

/// An order that has no last outcome yet.
#[derive(Debug)]
pub(super) struct Pending {
    pub ticket: Ticket,
    pub root: SessionId,
    harness: HarnessId,
    /// The order and what the operator had seen, while the run is not read far enough to judge it.
    postponed: Option<(Order, Millis)>,
    /// The order's commands that the harness has not answered.
    pub commands: Vec<Command>,
    effect: Effect,
    is_taken: bool,
    /// `None` while its message waits for the end of a turn.
    pub expires: Option<Millis>,
}

impl Supervisor {
    pub(super) fn take_order(
        &mut self,
        ticket: Ticket,
        harness: HarnessId,
        root: SessionId,
        order: Order,
        seen: Millis,
    ) {
        if !self.harnesses.get(&harness).is_some_and(|harness| self.shows(harness, &root)) {
            return self.tell_outcome(ticket, Outcome::Stale);
        }
        self.attach(harness, &root);
        let (commands, effect, expires) = (Vec::new(), Effect::None, Some(self.now + PATIENCE));
        let postponed = Some((order, seen));
        self.pending.push(Pending { ticket, root, harness, postponed, commands, effect, is_taken: false, expires });
        self.try_order(ticket);
    }

    pub(super) fn language_of(&self, ticket: Ticket) -> Language {
        match ticket.issuer {
            Issuer::Client(id) => self.clients.get(&id).map(|client| client.language()).unwrap_or_default(),
            Issuer::Phone => self.post.language_of_order(ticket.id),
        }
    }

    fn try_order(&mut self, ticket: Ticket) {
        let Some(at) = self.pending.iter().position(|pending| pending.ticket == ticket) else { return };
        let Pending { root, postponed: Some((order, seen)), .. } = &self.pending[at] else { return };
        let (root, order, seen) = (root.clone(), order.clone(), *seen);
        if let (Order::Review(turn), harness) = (&order, self.pending[at].harness) {
            let outcome = speaking(self.language_of(ticket), || self.review(harness, &root, *turn));
            self.save_records();
            return outcome.into_iter().for_each(|outcome| self.end_order(ticket, outcome));
        }
        match speaking(self.language_of(ticket), || self.order_for_task(&root, &order)) {
            TaskOrder::ForTheRun => {}
            TaskOrder::TooEarly => return,
            TaskOrder::Done(outcome) => {
                self.save_records();
                return self.end_order(ticket, outcome);
            }
        }
        let Some((supervised, harness, now)) = self.run_in_memory(&root).filter(|(it, ..)| it.has_journal) else {
            return;
        };
        let is_loading = matches!(supervised.run.history, History::Loading { .. }) || !supervised.run.is_current();
        let may_be_read_soon = is_loading && !harness.is_down();
        let refusal = speaking(self.language_of(ticket), || match (&order, &harness.plugin) {
            _ if harness.is_headless() => Some(Outcome::failed(tr("that-run-is-in-headless-harness"))),
            (Order::Say(Outgoing { lane: None, .. }), plugin) if *plugin != Plugin::Connected => {
                Some(Outcome::failed(tr("injecting-needs-plugin-install")))
            }
            // Only the daemon that the plugin asks can put these into force.
            (
                Order::Release(..) | Order::Disarm(_) | Order::Arm | Order::Interrupt(_) | Order::DeclineResume(_),
                Plugin::Unreached { .. } | Plugin::Away(_),
            ) => Some(Outcome::failed(tr("nothing-was-done-plugin"))),
            (Order::Release(target, amount), _) => unfit_release(&supervised.run.engine, *target, *amount),
            _ => None,
        });
        if let Some(refusal) = refusal {
            return self.end_order(ticket, refusal);
        }
        let (id, is_guarded) = (harness.id, harness.plugin.guards() || self.wire_guard(&root).is_some());
        let Some(supervised) = self.runs.get_mut(&root) else { return };
        match carry_out(&mut supervised.run, order, seen, is_guarded, now) {
            None if may_be_read_soon => {}
            None => self.end_order(ticket, Outcome::Stale),
            Some((commands, effect)) => {
                let pending = &mut self.pending[at];
                (pending.postponed, pending.effect, pending.commands) = (None, effect, commands.clone());
                let commands = self.keep_back_for_deferred(&root, commands);
                self.send_for_operator(id, &root, commands);
                self.settle(&root);
                self.note_urgent_news(&root);
            }
        }
    }

    /// The plugin carries out what only it can do, or does better than the wire.
    pub(super) fn send_for_operator(&mut self, id: HarnessId, root: &SessionId, commands: Vec<Command>) {
        let mut over_wire = Vec::new();
        for command in commands {
            match command {
                Command::Inject { to, request_id, text } => self.inject(id, to, request_id, text),
                Command::Settle { .. } if self.expire_through_plugin(root, &command) => self.take_command(&command),
                command => over_wire.push(command),
            }
        }
        self.execute(id, root, over_wire);
    }

    pub(super) fn on_executed(&mut self, root: &SessionId, command: Command, outcome: Result<(), RpcError>) {
        let ticket = self.pending.iter().find(|pending| pending.commands.contains(&command)).map(|it| it.ticket);
        if outcome == Err(RpcError::SteerRefused) && self.defer(root, &command) {
            return;
        }
        if let (Command::Settle { request, .. }, Some(supervised)) = (&command, self.runs.get_mut(root))
            && let Some(harness) = self.harnesses.get_mut(&supervised.harness)
        {
            // The harness tells every client that a request is settled, except the one that settled it.
            harness.requests.retain(|waiting| waiting.id != *request || outcome.is_err());
            let effects = supervised.run.engine.settlement_sent(request, outcome.is_ok(), self.now + harness.ahead);
            supervised.run.absorb(effects);
            self.note_urgent_news(root);
        }
        self.take_command(&command);
        let Err(error) = outcome else { return };
        // A stop outwaits a cancel that fails, unless no further try can work.
        let is_hopeless = matches!((&command, &error), (Command::Cancel { .. }, RpcError::NoSuchMethod { .. }));
        match ticket.or_else(|| if is_hopeless { self.stop_of(root) } else { None }) {
            Some(ticket) => {
                let failure = speaking(self.language_of(ticket), || failure(&command, &error));
                failure.into_iter().for_each(|failure| self.end_order(ticket, failure));
            }
            None if failure(&command, &error).is_none() => {}
            None => {
                let words = || failure(&command, &error).and_then(|failure| failure.failure()).unwrap_or_default();
                self.tell_clients(|all, harness| all.shows(harness, root), || Reply::Problem(root.clone(), words()));
            }
        }
    }

    pub(super) fn take_command(&mut self, command: &Command) {
        self.pending.iter_mut().for_each(|pending| pending.commands.retain(|awaited| awaited != command));
    }

    /// Another client of the harness has settled this request, or the harness has ended it.
    pub(super) fn on_settled_elsewhere(&mut self, request: &str) {
        let is_late = |pending: &&Pending| {
            let is_ours = |command: &Command| matches!(command, Command::Settle { .. });
            matches!(&pending.effect, Effect::Settled { waiting, .. } if waiting.request.id == request)
                && pending.commands.iter().any(is_ours)
        };
        if let Some(ticket) = self.pending.iter().find(is_late).map(|pending| pending.ticket) {
            let words = || tr("someone-else-settled-that-request-first");
            self.end_order(ticket, Outcome::failed(speaking(self.language_of(ticket), words)));
        }
    }

    /// While a stop waits for its run to rest, each turn that wakes is cancelled, also where nothing guards the run.
    pub(super) fn is_being_stopped(&self, root: &SessionId) -> bool {
        self.stop_of(root).is_some()
    }

    fn stop_of(&self, root: &SessionId) -> Option<Ticket> {
        let is_stop = |pending: &&Pending| pending.root == *root && matches!(pending.effect, Effect::Stopped { .. });
        self.pending.iter().find(is_stop).map(|pending| pending.ticket)
    }

    /// Whether the order that waits for this command comes from a client that stays.
    pub(super) fn is_from_console(&self, pending: &Pending) -> bool {
        let Issuer::Client(id) = pending.ticket.issuer else { return false };
        self.clients.get(&id).is_some_and(|client| client.role() == Role::Console)
    }

    pub(super) fn confirm_orders(&mut self) {
        for ticket in Vec::from_iter(self.pending.iter().map(|pending| pending.ticket)) {
            self.try_order(ticket);
            let Some(at) = self.pending.iter().position(|pending| pending.ticket == ticket) else { continue };
            let (pending, language) = (&self.pending[at], self.language_of(ticket));
            if pending.expires.is_some_and(|expires| !(1..=PATIENCE).contains(&(expires - self.now))) {
                let words = speaking(language, || tr("harness-has-not-confirmed"));
                match pending.is_taken {
                    true => _ = self.pending.remove(at),
                    false => self.end_order(ticket, Outcome::failed(words)),
                }
            } else if pending.postponed.is_none() && pending.commands.is_empty() {
                let receipt = speaking(language, || self.receipt(&pending.root, &pending.effect));
                if !std::mem::replace(&mut self.pending[at].is_taken, true) {
                    self.tell_outcome(ticket, Outcome::Taken);
                }
                receipt.into_iter().for_each(|receipt| self.end_order(ticket, Outcome::Confirmed(receipt)));
            }
        }
    }

    pub(super) fn end_order(&mut self, ticket: Ticket, outcome: Outcome) {
        self.pending.retain(|pending| pending.ticket != ticket);
        self.tell_outcome(ticket, outcome);
    }

    pub(super) fn tell_outcome(&mut self, ticket: Ticket, outcome: Outcome) {
        match ticket.issuer {
            Issuer::Client(id) => self.output(Output::ToClient(id, Reply::Outcome(ticket.id, outcome))),
            Issuer::Phone => self.on_outcome_for_phone(ticket.id, &outcome),
        }
    }
}

/// Why a release of the hold that is in force can't have this amount, or needs one.
fn unfit_release(engine: &Engine, target: Target, amount: Option<Money>) -> Option<Outcome> {
    let gate = engine.releasable().filter(|_| target == engine.target() && !engine.takes_release(amount))?;
    let cause = engine.hold().map_or_else(|| gate.name().to_owned(), |hold| hold.finding.words());
    Some(match amount {
        Some(_) => Outcome::Unfit(tr!("that-hold-is-not-about-money", cause)),
        None => Outcome::failed(tr("daily-budget-holds-every-run")),
    })
}

/// Puts the order into force in the run's engine, and returns the commands that its outcome waits for.
/// `None` where what it names is not there.
fn carry_out(
    run: &mut Run,
    order: Order,
    seen: Millis,
    is_guarded: bool,
    now: Millis,
) -> Option<(Vec<Command>, Effect)> {
    let (is_current, engine) = (run.is_current(), &mut run.engine);
    let (root, hold) = (engine.session().id.clone(), engine.hold().cloned());
    let open = |id: &String| engine.waiting().iter().find(|it| it.request.id == *id && it.settling.is_none()).cloned();
    // Where the gates act, they take up a stopped goal when they see the message.
    let goal_resumption = hold.as_ref().filter(|_| !is_guarded).and_then(|hold| engine.goal_resumption(hold));
    let (mut effects, mut decision, mut effect) = (Effects::default(), None, Effect::None);
    match order {
        Order::Say(Outgoing { request_id, lane, text }) => {
            effects.commands.push(match lane {
                Some(lane) => Command::Prompt { to: engine.session().root.address.clone(), request_id, lane, text },
                None => Command::Inject { to: root, request_id, text },
            });
            let ends_hold = |hold: &&Hold| hold.lets_goal_outlive_steer() && !hold.finding.gate().covers_all_runs();
            if lane.is_some() && hold.as_ref().filter(ends_hold).is_some_and(|hold| hold.stopped_goal) {
                effects.commands.extend(goal_resumption);
            }
            effect = Effect::Said { hold: hold.map(Box::new), is_context: lane.is_none() };
        }
        Order::Send(command) => {
            if matches!(command, Command::Slash { .. }) {
                effect = Effect::Commanded(engine.session().last_command.0, now + COMMAND_PATIENCE);
            }
            effects.commands.push(command);
        }
        Order::Deny { request, reason, id } => {
            let waiting = open(&request)?;
            let mut with = waiting.request.ask.decision(false)?;
            let mut words = None;
            match &mut with {
                _ if reason.trim().is_empty() => {}
                Settlement::Answers(answers) => {
                    answers.iter_mut().for_each(|it| (it.selected, it.custom) = (Vec::new(), Some(reason.clone())))
                }
                // A refusal carries no words, so they go ahead of it, and reach the model in the same step.
                _ => words = Some(format!("I denied this: {}. {reason}", waiting.subject())),
            }
            let (to, request_id) = (engine.session().root.address.clone(), Purpose::Reason.request_id(id));
            effects = engine.settle(&request, with);
            effects
                .commands
                .splice(..0, words.map(|text| Command::Prompt { to, request_id, lane: Lane::NextStep, text }));
            effect = Effect::Settled { waiting: waiting.into(), since: now };
        }
        Order::Typing { request, is_typing } => engine.typing(&request, is_typing, now),
        Order::Settle { request, with } => {
            effect = Effect::Settled { waiting: open(&request)?.into(), since: now };
            effects = engine.settle(&request, with);
        }
        Order::TimeOut { request } => effects = open(&request).map(|_| request).map(|id| engine.time_out(&id, now))?,
        Order::Release(target, amount) => {
            let gate = engine.releasable().filter(|_| target == engine.target())?;
            effect = Effect::Released { gate, grant: engine.grant(amount), target };
            match engine.release(amount, now)? {
                Release::Entry(entry) if engine.is_stale(&Entry { after: seen, ..entry.clone() }) => return None,
                Release::Entry(entry) => decision = Some(entry),
                Release::Message(command) => effects.commands.extend([command].into_iter().chain(goal_resumption)),
            }
        }
        Order::Resume(turn) if is_current && engine.resumable(now) == Some(turn) => {
            effect = Effect::Resumed { was: engine.result_kind(now) };
            effects = engine.resume(now);
        }
        Order::DeclineResume(turn) if engine.planned_resume(now).is_some_and(|plan| plan.turn == turn) => {
            decision = Some(Entry::new(now, engine.session().latest(), root, Action::not_resumed(turn, None)));
        }
        Order::Interrupt(since) if engine.session().work.alive_at <= since => {
            decision = Some(engine.interruption(false, now)?)
        }
        Order::Disarm(target) if target == engine.target() => decision = Some(engine.decision(Action::Disarmed, now)),
        Order::Arm => decision = Some(engine.decision(Action::Armed, now)),
        Order::Stop => {
            let has_work = engine.session().is_running() || !engine.jobs_left().is_empty();
            let was_stopped = engine.is_held_by(GateId::Operator) && !has_work;
            // No message among the events that have not arrived yet may end this stop.
            let stop = if is_current { engine.stop(now) } else { engine.stop_after(now, now) };
            // Its cancels are sent again while the run works, so its outcome doesn't wait for them.
            run.absorb(stop);
            return Some((Vec::new(), Effect::Stopped { was_stopped, jobs_end_by: now + JOBS_PATIENCE }));
        }
        Order::Resume(_) | Order::DeclineResume(_) | Order::Interrupt(_) | Order::Disarm(_) => return None,
        Order::Start | Order::Review(_) => return None,
    }
    let commands = std::mem::take(&mut effects.commands);
    run.absorb(effects);
    decision.into_iter().for_each(|entry| run.record(entry, now));
    Some((commands, effect))
}
