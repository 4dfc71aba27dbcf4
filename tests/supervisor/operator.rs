//! What people do in a night: they prompt in a browser, start scripts, open clients, tap on the phone, and decide at a
//! console on what it showed a moment ago.

use dsh_watch::delivery::ntfy::Heard;
use dsh_watch::domain::money::Money;
use dsh_watch::domain::wakeup::{Deed, Matter};
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::guards::GateId;
use dsh_watch::guards::entry::Target;
use dsh_watch::guards::settings::Preset;
use dsh_watch::protocol::order::Order;
use dsh_watch::protocol::{Ask, Role, Watch};

use crate::client::Client;
use crate::harness::Harness;
use crate::home::Work;
use crate::invariants::Occasion;
use crate::night::{Night, World};
use crate::settings::{CENT, gates};
use crate::tasks::is_task;

const MOST_RUNS: usize = 3;
const MOST_HEADLESS_RUNS: usize = 2;
const MOST_CLIENTS: usize = 2;
/// `status` gives up after this long.
const PATIENCE: Millis = 10 * SECOND;

/// An operator has looked, and will press the key at this time.
pub struct Intent {
    pub at: Millis,
    client: u32,
    root: SessionId,
    order: Order,
    seen: Millis,
}

impl Night {
    pub fn let_people_act(&mut self) {
        let (home, web) = (&self.world.home, self.web_harnesses());
        let (harness, headless) = (self.rng.choice(&web).copied().unwrap(), home.harnesses.len() - web.len());
        match self.rng.u32(0..36) {
            0..3 if home.roots().len() - headless < MOST_RUNS && home.harnesses[harness].is_up => {
                self.world.home.create(harness, None);
            }
            3..5 if self.is_plugin_installed && headless < MOST_HEADLESS_RUNS => self.run_script(),
            5 => _ = self.open_client(Role::Command, harness),
            6..10 if !self.is_plugin_installed && !self.world.clients.iter().any(Client::is_lasting) => {
                self.open_console_or_guard()
            }
            _ => {}
        }
        let home = &self.world.home;
        let is_at_hand = |root: &SessionId| {
            let harness = &home.harnesses[home.agent(root).harness];
            harness.is_up && !harness.is_headless() && !is_task(root)
        };
        let Some(root) = self.rng.choice(Vec::from_iter(home.roots().into_iter().filter(is_at_hand))) else { return };
        let (is_slow, facts) = (self.world.ledger.min_interval > SECOND, self.world.ledger.run(&root));
        if is_slow && facts.is_ending_owed {
            // Whoever waits for the wake-up leaves the run alone, so no later end can stand in for this one.
        } else if is_slow && std::mem::take(&mut facts.is_ending_fresh) && !self.world.home.is_running(&root) {
            self.prompt_with(&root, Work { is_runaway: false, steps: 1 });
        } else if self.rng.bool() {
            self.prompt(&root)
        } else {
            self.look(root.clone())
        }
        if self.rng.u32(0..6) == 0 {
            self.tap();
        }
        let World { home, ledger, .. } = &mut self.world;
        if self.rng.u32(0..6) == 0 && home.continue_automatically(home.index(&root)) {
            ledger.tell(format!("another plugin continues {root}"));
            ledger.count(Occasion::AutomaticContinue);
        }
    }

    pub fn open_client(&mut self, role: Role, harness: usize) -> &mut Client {
        let number = self.next_serial();
        self.world.ledger.tell(format!("{role:?} {number} opens on harness {harness}"));
        let (watch, connected_at) = (Watch { role, ..Watch::default() }, self.now());
        self.world.clients.push(Client { number, harness, watch, connected_at, ..Client::default() });
        self.world.clients.last_mut().unwrap()
    }

    pub fn open_console_or_guard(&mut self) {
        if self.world.clients.iter().filter(|client| client.is_lasting()).count() >= MOST_CLIENTS {
            return;
        }
        let (home, harness) = (&self.world.home, self.rng.choice(self.web_harnesses()).unwrap());
        let own = home.roots().into_iter().filter(|root| home.agent(root).harness == harness);
        let root = self.rng.choice(Vec::from_iter(own));
        let role = if self.rng.u32(0..3) == 0 { Role::Guard } else { Role::Console };
        let (is_named, is_wild) = (self.rng.u32(0..6) == 0, self.has_wild_consoles && self.rng.bool());
        let overrides = is_wild.then(|| gates(Preset::Wild, self.world.setup.rules.daily_budget()).values());
        let client = self.open_client(role, harness);
        client.watch.session = root.as_ref().filter(|_| is_named).map(ToString::to_string);
        client.watch.overrides = overrides.unwrap_or_default();
        client.followed = root.filter(|_| role == Role::Console);
        let words = format!("  it names {:?}, follows {:?}, wild: {is_wild}", client.watch.session, client.followed);
        self.world.ledger.tell(words);
        if is_wild {
            self.world.ledger.on_wild_settings();
        }
    }

    /// `status` ends when it has been told everything.
    pub fn end_finished_commands(&mut self) {
        let (now, World { clients, ledger, home, .. }) = (self.now(), &mut self.world);
        clients.retain(|client| !client.has_ended || !client.unread.is_empty());
        for client in clients.iter_mut().filter(|client| client.watch.role == Role::Command && !client.has_ended) {
            if let Some((_, ask)) = client.errand.as_ref().filter(|(began, _)| now - began < PATIENCE) {
                if client.view.as_ref().is_some_and(|view| view.is_linked) && !client.has_asked {
                    client.ask(ask.clone(), now);
                    client.has_asked = true;
                }
            } else if client.view.as_ref().is_some_and(|view| view.is_read) {
                ledger.on_status(client, home);
                client.end(None, now);
            } else if now - client.connected_at > PATIENCE {
                client.end(None, now);
            }
        }
    }

    fn run_script(&mut self) {
        let harness = self.add_harness(Harness::default());
        let agent = self.world.home.create(harness, None);
        self.prompt(&self.world.home.agents[agent].root.clone());
    }

    /// One of the newest buttons, whether or not it is out of date or has been tapped before.
    fn tap(&mut self) {
        let World { phone, ledger, .. } = &mut self.world;
        let buttons = phone.buttons.iter().rev().filter(|(_, deed, _)| !matches!(deed, Deed::Stop | Deed::Resume));
        if let Some((Matter { root, what }, deed, code)) = self.rng.choice(Vec::from_iter(buttons.take(4))) {
            ledger.on_tap(root, what, *deed);
            phone.replies.push(Heard {
                id: phone.replies.len().to_string(),
                message: code.clone(),
                ..Heard::default()
            });
        }
    }

    pub fn press_keys(&mut self) {
        let (now, World { clients, ledger, .. }) = (self.now(), &mut self.world);
        for Intent { client, root, order, seen, .. } in self.intents.extract_if(.., |intent| intent.at <= now) {
            let Some(client) = clients.iter_mut().find(|it| it.number == client && it.connection.is_some()) else {
                continue;
            };
            // A tunnel may hold a decision up for long enough that the run has gone on to its next hold.
            let is_late = matches!(order, Order::Release(..)) && self.rng.u32(0..3) == 0;
            let delay = if is_late { self.rng.i64(0..20 * SECOND) } else { 0 };
            ledger.on_order(&format!("console {}, {delay} ms late", client.number), &root, &order);
            client.ask(Ask::Order { id: self.rng.u64(..), root, order, seen }, now + delay);
        }
    }

    fn prompt(&mut self, root: &SessionId) {
        let is_runaway = self.rng.bool();
        let steps = if is_runaway { 16 } else { self.rng.u32(1..10) };
        self.prompt_with(root, Work { is_runaway, steps });
    }

    fn prompt_with(&mut self, root: &SessionId, work: Work) {
        let World { home, plugins, ledger, .. } = &mut self.world;
        let agent = home.index(root);
        let (plugin, has_plugin) =
            (&plugins[home.agents[agent].harness], home.harnesses[home.agents[agent].harness].has_plugin);
        if !home.agents[agent].listing.running || plugin.is_pausing(agent) {
            ledger.on_prompt(root, work.is_runaway, !has_plugin || plugin.connection.is_some(), home.clock);
            home.prompt(agent, work);
        }
    }

    fn look(&mut self, root: SessionId) {
        let consoles =
            self.world.clients.iter().filter(|client| client.is_lasting() && client.watch.role == Role::Console);
        let Some(console) = self.rng.choice(Vec::from_iter(consoles)) else { return };
        let Some(state) = console.runs.get(&root).and_then(|view| view.state.as_ref()) else { return };
        let target = Target { hold: state.hold.as_ref().map(|hold| hold.since) };
        let order = match (state.waiting.first(), self.rng.u32(0..12)) {
            _ if state.is_disarmed => Order::Arm,
            (_, 0) => Order::Disarm(target),
            (_, 1) => Order::Stop,
            (_, 2..5) if state.releasable == Some(GateId::Daily) => Order::Stop,
            _ if state.releasable == Some(GateId::Daily) => Order::Release(target, Some(Money(12 * CENT))),
            _ if state.hold.is_some() => Order::Release(target, None),
            (Some((waiting, _)), 2..6) => {
                let request = waiting.request.id.clone();
                match waiting.request.ask.decision(true) {
                    Some(with) => Order::Settle { request, with },
                    None => Order::TimeOut { request },
                }
            }
            _ => return,
        };
        let hesitation = if self.rng.u32(0..3) == 0 { 15 * SECOND } else { SECOND };
        let at = self.now() + self.rng.i64(0..hesitation);
        self.intents.push(Intent { at, client: console.number, root, order, seen: state.latest });
    }
}
