//! What people do in a night: they prompt in a browser, and decide at a console on what it showed a moment ago.

use dsh_watch::delivery::ntfy::Reply;
use dsh_watch::domain::wakeup::{Deed, Matter};
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::protocol::Role;
use dsh_watch::supervisor::messages::Input;
use dsh_watch::supervisor::orders::Order;

use crate::harness::Work;
use crate::invariants::Occasion;
use crate::night::Night;
use crate::plugin::Plugin;

const MOST_RUNS: usize = 3;

/// An operator has looked, and will press the key at this time.
pub struct Intent {
    pub at: Millis,
    pid: u32,
    root: SessionId,
    order: Order,
}

impl Night {
    pub fn let_people_act(&mut self) {
        if self.harness.roots().len() < MOST_RUNS && self.rng.u32(0..12) == 0 {
            self.harness.create(None);
        }
        let root = self.rng.choice(self.harness.roots()).unwrap();
        if self.rng.bool() {
            self.prompt(&root)
        } else {
            self.look(root.clone())
        }
        if self.rng.u32(0..6) == 0 {
            self.tap();
        }
        if self.rng.u32(0..6) == 0 && self.harness.continue_automatically(self.harness.index(&root)) {
            self.ledger.tell(format!("another plugin continues {root}"));
            self.ledger.count(Occasion::AutomaticContinue);
        }
    }

    /// One of the newest buttons, whether or not it is out of date or has been tapped before.
    fn tap(&mut self) {
        let phone = self.machines[self.rng.usize(0..self.machines.len())].phone.clone();
        let phone = &mut *phone.borrow_mut();
        let buttons = phone.buttons.iter().rev().filter(|(_, deed, _)| !matches!(deed, Deed::Stop | Deed::Resume));
        let Some((Matter { root, what }, _, code)) = self.rng.choice(buttons.take(4).collect::<Vec<_>>()) else {
            return;
        };
        self.ledger.on_tap(root, what);
        phone.replies.push(Reply { id: phone.replies.len().to_string(), message: code.clone() });
    }

    pub fn press_keys(&mut self) {
        let now = self.now();
        for Intent { pid, root, order, .. } in
            self.intents.extract_if(.., |intent| intent.at <= now).collect::<Vec<_>>()
        {
            let Some(at) = self.processes.iter().position(|process| process.pid == pid && process.is_awake(now)) else {
                continue;
            };
            // A tunnel may hold a decision up for long enough that the run has gone on to its next hold.
            let is_late = matches!(order, Order::Release(..)) && self.rng.u32(0..3) == 0;
            let held_up_until = is_late.then(|| now + self.rng.i64(0..20 * SECOND));
            self.ledger.on_order(pid, &root, &order, held_up_until);
            self.with_process(at, |process, world| {
                process.held_up_until = held_up_until;
                process.handle(Input::Order(root, order), world);
                process.held_up_until = None;
                process.handle(Input::Tick, world);
            });
        }
    }

    fn prompt(&mut self, root: &SessionId) {
        let agent = self.harness.index(root);
        let is_paused = self.plugin.as_ref().is_some_and(|plugin| plugin.is_pausing(agent));
        if !self.harness.agents[agent].listing.running || is_paused {
            let is_runaway = self.rng.bool();
            self.ledger.on_prompt(root, is_runaway, !self.plugin.as_ref().is_some_and(Plugin::is_judge_away));
            self.harness.prompt(agent, Work { is_runaway, steps: if is_runaway { 16 } else { self.rng.u32(1..10) } });
        }
    }

    fn look(&mut self, root: SessionId) {
        let now = self.now();
        let consoles = self
            .processes
            .iter()
            .filter(|process| process.supervisor.board.role == Role::Console && process.is_awake(now));
        let Some(console) = self.rng.choice(consoles.collect::<Vec<_>>()) else { return };
        let Some(engine) = console.supervisor.board.runs.get(&root).map(|run| &run.engine) else { return };
        let order = match (engine.waiting().first(), self.rng.u32(0..12)) {
            _ if engine.is_disarmed() => Order::Arm,
            (_, 0) => Order::Disarm(engine.target()),
            (_, 1) => Order::Stop,
            _ if engine.hold().is_some() => Order::Release(engine.target(), None),
            (Some(waiting), 2..6) => {
                let request = waiting.request.id.clone();
                match waiting.request.ask.decision(true) {
                    Some(with) => Order::Settle { request, with },
                    None => Order::TimeOut { request },
                }
            }
            _ => return,
        };
        let hesitation = if self.rng.u32(0..3) == 0 { 15 * SECOND } else { SECOND };
        self.intents.push(Intent { at: now + self.rng.i64(0..hesitation), pid: console.pid, root, order });
    }
}
