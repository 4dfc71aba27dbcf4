//! A client's side of its line to the daemon: the views, the orders on their way, and starting afresh after a loss.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::{Board, Note, Output};
use crate::domain::wakeup::Mark;
use crate::domain::{Millis, SECOND, SessionId};
use crate::guards::entry::Entry;
use crate::protocol::order::{Order, Outcome};
use crate::protocol::protection::State;
use crate::protocol::queue::QueueOrder;
use crate::protocol::view::{HarnessView, Outage, RunView};
use crate::protocol::{Ask, Reply, Role, Watch};
use crate::words::tr;

/// More than the holds and requests that can stand at one time.
const MARKS_KEPT: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct LineState {
    pub lost: Option<Outage>,
    /// The runs that the operator has opened. They stay guarded while this client is connected.
    pub guarded: BTreeSet<SessionId>,
    watch: Watch,
    is_open: bool,
    is_far: bool,
    is_catching_up: bool,
    /// The rows that the present line has not repeated yet.
    stale: BTreeSet<SessionId>,
    orders: BTreeMap<u64, Sent>,
    last_order: u64,
    /// The time of the newest views, and the entries since. A new line repeats the entries from that time on.
    heard_at: Option<Millis>,
    entries_since_heard: Vec<(SessionId, Entry)>,
    /// Those of the newest wake-ups. A new daemon announces again what still stands, and a terminal rings only once.
    marks: VecDeque<Mark>,
}

/// An order that the daemon has neither taken nor refused.
#[derive(Debug)]
struct Sent {
    root: SessionId,
    order: Order,
    is_deferred: bool,
    /// The id under which this machine's daemon asked for it, after a tap on the phone.
    tap: Option<u64>,
}

impl LineState {
    pub fn new(watch: Watch) -> Self {
        Self { watch, ..Self::default() }
    }

    /// Notes the mark, and returns whether it had come before. A trouble may begin and end any number of times.
    fn is_repeat(&mut self, mark: &Mark) -> bool {
        let is_repeat = self.marks.contains(mark);
        if !is_repeat && matches!(mark, Mark::Once(_)) {
            self.marks.truncate(MARKS_KEPT - 1);
            self.marks.push_front(mark.clone());
        }
        is_repeat
    }
}

impl Board {
    pub fn watch(&self) -> &Watch {
        &self.line.watch
    }

    /// Even an unchanged watch is sent, since it has the daemon look at the settings files at once.
    pub fn set_watch(&mut self, watch: Watch) {
        self.line.watch = watch.clone();
        self.ask(Ask::Watch(watch));
    }

    /// Whether some rows are from before a loss of the line, or the new daemon is still reading.
    pub fn is_catching_up(&self) -> bool {
        self.line.is_catching_up
    }

    /// Whether this client has asked for the run to be guarded. A daily budget needs all runs guarded.
    pub fn guards(&self, root: &SessionId) -> bool {
        self.line.watch.session.is_none() || self.line.guarded.contains(root) || !self.rules.daily_budget().is_zero()
    }

    pub fn is_connected(&self) -> bool {
        self.line.is_open
    }

    pub fn is_far(&self) -> bool {
        self.line.is_far
    }

    /// Its outcomes come as notes.
    pub fn order(&mut self, root: SessionId, order: Order) {
        self.send_order(Sent { root, order, is_deferred: false, tap: None });
    }

    /// Its answer comes as a note.
    pub fn queue(&mut self, order: QueueOrder) {
        self.ask(Ask::Queue(order));
    }

    /// Whether the fate of a decision would be unknown if this client ended now.
    pub fn has_orders_in_flight(&self) -> bool {
        self.line.orders.values().any(|sent| !sent.is_deferred && !matches!(sent.order, Order::Typing { .. }))
    }

    /// The place of the run's newest event that the operator can have seen.
    pub fn seen(&self, root: &SessionId) -> Millis {
        let mirrored = self.runs.get(root).filter(|run| run.is_current()).map(|run| run.engine.session().latest());
        mirrored.or_else(|| Some(self.rows.get(root)?.state.as_ref()?.latest)).unwrap_or(0)
    }

    fn send_order(&mut self, sent: Sent) {
        if !self.line.is_open {
            return self.tell_outcome(&sent, Outcome::failed(tr("nothing-was-done-daemon")));
        }
        self.line.last_order += 1;
        let (id, seen) = (self.line.last_order, self.seen(&sent.root));
        self.ask(Ask::Order { id, root: sent.root.clone(), order: sent.order.clone(), seen });
        self.line.orders.insert(id, sent);
    }

    fn tell_outcome(&mut self, sent: &Sent, outcome: Outcome) {
        match sent.tap {
            Some(id) => self.relay(Reply::Outcome(id, outcome)),
            None => self.note(Note::Outcome(sent.root.clone(), sent.order.clone(), outcome)),
        }
    }

    fn on_outcome(&mut self, id: u64, outcome: Outcome) {
        let Some(sent) = self.line.orders.remove(&id) else { return };
        let is_deferred = outcome == Outcome::Deferred;
        // Only a single command waits for the receipt. A console shows the run itself.
        let awaits_receipt = outcome == Outcome::Taken && self.line.watch.role == Role::Command;
        self.tell_outcome(&sent, outcome);
        if is_deferred || awaits_receipt {
            self.line.orders.insert(id, Sent { is_deferred, ..sent });
        }
    }

    pub(super) fn on_connected(&mut self, is_far: bool) {
        (self.line.is_open, self.line.is_far, self.line.stale) =
            (true, is_far, self.rows.all().map(RunView::id).cloned().collect());
        self.line.is_catching_up = self.line.heard_at.is_some();
        self.fail_orders();
        // A console gets all entries of the runs that it mirrors. Only a guard's output would have a hole.
        let entries_since = self.line.heard_at.filter(|_| self.line.watch.role == Role::Guard);
        let watch = Ask::Watch(Watch { entries_since, ..self.line.watch.clone() });
        let (guarded, followed) = (self.line.guarded.iter().cloned(), self.runs.keys().cloned());
        let asks = [watch].into_iter().chain(guarded.map(Ask::Guard)).chain(followed.map(Ask::Follow));
        self.outputs.extend(asks.map(Output::Ask));
    }

    pub(super) fn on_lost(&mut self, why: String, now: Millis) {
        let since = self.outage().map(|outage| outage.since).or(self.line.heard_at).unwrap_or(now);
        let failing_since = self.outage().map_or(now, |outage| outage.failing_since);
        (self.line.lost, self.line.is_open) = (Some(Outage { since, failing_since, why }), false);
        self.rows.change_all(|row| row.protection.state = State::Unseen);
        self.fail_orders();
        self.relay_views(now, Vec::new(), Vec::new());
    }

    fn fail_orders(&mut self) {
        for sent in std::mem::take(&mut self.line.orders).into_values() {
            let words = tr("daemon-was-lost-before-it-confirmed");
            self.tell_outcome(&sent, Outcome::failed(words));
        }
    }

    pub(super) fn on_reply(&mut self, reply: Reply, now: Millis) {
        match reply {
            Reply::Views { now: its_time, harness, runs, gone } => {
                // A message takes a moment to arrive, which must not make the countdowns jitter.
                if (its_time - now - self.clock_ahead).abs() >= SECOND {
                    self.clock_ahead = its_time - now;
                }
                self.on_views(its_time, harness.map(|view| *view), runs, gone);
            }
            Reply::Rules(root, rules) => {
                self.rules = if root.is_none() { rules.clone() } else { self.rules.clone() };
                if root.is_none() {
                    self.relay(Reply::Rules(None, rules.clone()));
                }
                self.on_rules(root, rules);
            }
            Reply::Entries(root, entries) => self.on_entries(&root, entries),
            Reply::Entry(root, entry) => {
                let told = (root.clone(), entry.clone());
                if !self.line.entries_since_heard.contains(&told) {
                    self.line.entries_since_heard.push(told);
                    self.runs.get_mut(&root).into_iter().for_each(|run| run.expect(entry.clone()));
                    self.tell(Some(root.clone()), Reply::Entry(root, entry));
                }
            }
            Reply::Outcome(id, outcome) => self.on_outcome(id, outcome),
            Reply::Wakeup(ref announcement) if self.line.is_repeat(&announcement.mark) => {}
            Reply::Wakeup(ref announcement) => self.tell(announcement.wakeup.session.clone(), reply),
            Reply::Problem(ref root, _) | Reply::Failed(ref root, _) => self.tell(Some(root.clone()), reply),
            other => self.tell(None, other),
        }
    }

    /// A client of one session passes over what happens to the others.
    fn tell(&mut self, root: Option<SessionId>, reply: Reply) {
        if root.is_none_or(|root| self.guards(&root)) {
            if matches!(reply, Reply::Wakeup(_)) {
                self.relay(reply.clone());
            }
            self.note(Note::Told(reply));
        }
    }

    fn on_views(&mut self, now: Millis, view: Option<HarnessView>, runs: Vec<RunView>, mut gone: Vec<SessionId>) {
        // A daemon that has just started knows nothing yet, and what was last seen is the better picture until it does.
        let is_informed = |view: &HarnessView| view.is_linked || view.outage.is_some();
        if let Some(view) = view.filter(|view| is_informed(view) || self.line.lost.is_none()) {
            (self.view, self.line.lost) = (view, None);
        }
        if let Some(Ok(named)) = self.view.named.as_ref().filter(|_| self.line.watch.role != Role::Command) {
            self.line.guarded.insert(named.clone());
        }
        runs.iter().for_each(|row| _ = self.line.stale.remove(row.id()));
        if self.view.is_read && self.line.lost.is_none() {
            gone.extend(std::mem::take(&mut self.line.stale));
            self.line.is_catching_up = false;
        }
        gone.iter().for_each(|root| self.rows.remove(root));
        self.line.heard_at = Some(now);
        self.line.entries_since_heard.retain(|(_, entry)| entry.time >= now);
        let relayed = if self.line.is_far { runs.clone() } else { Vec::new() };
        runs.into_iter().for_each(|row| self.rows.insert(row));
        if self.line.watch.role == Role::Console {
            self.rows.drop_old_states(|root| self.runs.contains_key(root));
        }
        self.relay_views(now, relayed, gone);
    }

    pub(super) fn relay_all(&mut self, now: Millis) {
        self.relay(Reply::Rules(None, self.rules.clone()));
        self.relay_views(now, self.rows.all().cloned().collect(), Vec::new());
    }

    fn relay_views(&mut self, now: Millis, runs: Vec<RunView>, gone: Vec<SessionId>) {
        let outage = self.line.lost.clone().or_else(|| self.view.outage.clone());
        let view = HarnessView { address: self.address.clone(), outage, ..self.view.clone() };
        self.relay(Reply::Views { now, harness: Some(view.into()), runs, gone });
    }

    fn relay(&mut self, reply: Reply) {
        let role = self.line.watch.role;
        if self.line.is_far && role != Role::Command {
            self.outputs.push(Output::Relay(Ask::Relay { role, name: self.name.clone(), reply: reply.into() }));
        }
    }

    pub(super) fn on_reply_to_relay(&mut self, reply: Reply) {
        match reply {
            Reply::Order { id, root, order } => {
                self.send_order(Sent { root, order, is_deferred: false, tap: Some(id) })
            }
            Reply::Status(status) => {
                (self.local_problems, self.local_undelivered) = (status.problems, status.undelivered)
            }
            _ => {}
        }
    }
}
