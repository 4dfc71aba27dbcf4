//! One night: its cast, and the clock that jumps from each deadline to the next.

use dsh_watch::domain::link_error::RpcError;
use dsh_watch::domain::money::Money;
use dsh_watch::domain::{MINUTE, Millis, SECOND};
use dsh_watch::protocol::Role;
use dsh_watch::supervisor::messages::{Input, Setup};
use fastrand::Rng;

use crate::client::Client;
use crate::clock::{Clock, START};
use crate::daemon::Daemon;
use crate::disk::Disk;
use crate::harness::Harness;
use crate::home::Home;
use crate::ledger::Ledger;
use crate::operator::Intent;
use crate::phone::Phone;
use crate::plugin::{Plugin, Presence};
use crate::settings::{CENT, setup};
use crate::tasks::Launching;
use crate::wire::Sent;

/// Things go wrong until then. Nights are short and crowded, since quiet hours test nothing.
const STORM_ENDS: Millis = START + 2 * MINUTE;
/// Longer than any fault and the recovery from it.
const CALM: Millis = 35 * SECOND;
/// A plugin or a client kills a daemon that has been frozen for this long.
const FROZEN_AFTER: Millis = 3 * SECOND;

/// All that the daemon reaches.
pub struct World {
    pub home: Home,
    /// One for each harness.
    pub plugins: Vec<Plugin>,
    pub clients: Vec<Client>,
    pub sent: Vec<Sent>,
    pub launches: Vec<Launching>,
    pub disk: Disk,
    pub phone: Phone,
    pub setup: Setup,
    pub ledger: Ledger,
}

pub struct Night {
    pub world: World,
    pub daemon: Option<Daemon>,
    pub is_plugin_installed: bool,
    /// Some consoles lay the preset that only warns over the settings.
    pub has_wild_consoles: bool,
    pub has_tasks: bool,
    pub intents: Vec<Intent>,
    pub frozen_since: Millis,
    pub rng: Rng,
    /// No daemon is started before this.
    next_start: Millis,
    next_fault: Millis,
    next_deed: Millis,
    serial: u32,
}

impl Night {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let daily_budget = Money(if rng.u32(0..3) == 0 { rng.u64(8..50) * CENT } else { 0 });
        let setup = setup(daily_budget, if rng.bool() { 25 * SECOND } else { SECOND });
        let (plugins, clients, sent, launches, disk, phone) = Default::default();
        let (home, ledger) = (Home::new(rng.fork(), Clock { now: START, behind: 0 }), Ledger::new(&setup));
        let mut night = Self {
            world: World { home, plugins, clients, sent, launches, disk, phone, setup, ledger },
            daemon: None,
            is_plugin_installed: rng.u32(0..5) < 3,
            has_wild_consoles: rng.u32(0..6) == 0,
            has_tasks: false,
            intents: Vec::new(),
            frozen_since: 0,
            next_start: START,
            next_fault: START + rng.i64(0..20 * SECOND),
            next_deed: START,
            serial: 0,
            rng,
        };
        for port in 0..1 + usize::from(night.rng.u32(0..3) == 0) {
            let harness = night.add_harness(Harness::web(3080 + port));
            night.world.home.create(harness, None);
        }
        let clients = if night.is_plugin_installed { night.rng.u32(0..=1) } else { night.rng.u32(1..=2) };
        (0..clients).for_each(|_| night.open_console_or_guard());
        night
    }

    pub fn now(&self) -> Millis {
        self.world.home.clock.now
    }

    pub fn is_stormy(&self) -> bool {
        self.now() < STORM_ENDS
    }

    pub fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// The error names the invariant that was broken.
    pub fn play(&mut self) -> Result<(), String> {
        self.play_until(STORM_ENDS)?;
        self.daemon.iter_mut().for_each(|daemon| daemon.outputs_left = None);
        self.play_until(STORM_ENDS + CALM / 2)?;
        // A look in the morning starts a daemon where none is left, and that one owes what the last one did.
        self.open_client(Role::Command, 0);
        self.play_until(STORM_ENDS + CALM)
    }

    fn play_until(&mut self, end: Millis) -> Result<(), String> {
        while self.now() < end {
            self.step();
            let World { home, plugins, clients, phone, ledger, .. } = &mut self.world;
            ledger.check(home, plugins, clients, phone, self.daemon.as_ref());
            ledger.breach.clone().map_or(Ok(()), Err)?;
            self.end_finished_commands();
            self.jump(end);
        }
        Ok(())
    }

    /// Lets up to this much time pass without the invariants, until `is_done`. Returns whether that came about.
    pub fn wait(&mut self, longest: Millis, is_done: impl Fn(&Self) -> bool) -> bool {
        let end = self.now() + longest;
        while self.now() < end && !is_done(self) {
            self.step();
            self.jump(end);
        }
        is_done(self)
    }

    fn jump(&mut self, end: Millis) {
        self.world.home.clock.now = self.next_deadline().clamp(self.now() + 1, end);
        self.world.ledger.now = self.now();
    }

    pub fn add_harness(&mut self, harness: Harness) -> usize {
        let at = self.world.plugins.len();
        self.world.home.harnesses.push(harness);
        self.world.plugins.push(Plugin::new(at, Presence::Absent));
        self.start_harness(at);
        at
    }

    fn start_harness(&mut self, at: usize) {
        let (pid, started) = (self.next_serial(), self.world.home.clock.wall());
        let harness = &mut self.world.home.harnesses[at];
        (harness.pid, harness.started, harness.is_up, harness.restarts_at) = (pid, started, true, None);
        harness.has_plugin = self.is_plugin_installed;
        self.world.plugins[at].presence = if self.is_plugin_installed { Presence::Loaded } else { Presence::Absent };
        self.world.ledger.tell(format!(
            "harness {at} starts, plugin: {}, headless: {}",
            harness.has_plugin,
            harness.is_headless()
        ));
        if harness.has_plugin && !harness.is_headless() {
            self.world.ledger.on_possible_successor(&self.world.home);
        }
    }

    fn step(&mut self) {
        let now = self.now();
        if (self.next_fault..STORM_ENDS).contains(&now) {
            self.next_fault = now + self.rng.i64(SECOND..22 * SECOND);
            self.strike();
        }
        if (self.next_deed..STORM_ENDS).contains(&now) {
            self.next_deed = now + self.rng.i64(300..5 * SECOND);
            self.strike_while_news_waits();
            self.let_people_act();
            if self.has_tasks {
                self.use_queue();
            }
        }
        for at in 0..self.world.plugins.len() {
            if self.world.home.harnesses[at].restarts_at.is_some_and(|time| time <= now) {
                self.start_harness(at);
            }
            self.world.plugins[at].advance(&mut self.world.home);
        }
        self.press_keys();
        self.world.home.advance();
        self.deliver_commands();
        self.deliver_launches();
        // Until the harnesses and the daemon have nothing more to say to each other.
        loop {
            self.pass_on_happenings();
            self.end_headless_harnesses();
            self.keep_daemon();
            let was_busy = self.daemon.as_mut().is_some_and(|daemon| daemon.advance(&mut self.world));
            if !was_busy && self.world.home.happenings.is_empty() {
                return self.keep_daemon();
            }
        }
    }

    pub fn pass_on_happenings(&mut self) {
        let World { home, plugins, ledger, .. } = &mut self.world;
        for happening in std::mem::take(&mut home.happenings) {
            ledger.on_happening(&happening, home);
            plugins.iter_mut().for_each(|plugin| plugin.hear(&happening, home));
        }
    }

    fn deliver_commands(&mut self) {
        let (now, World { home, sent, ledger, .. }) = (self.now(), &mut self.world);
        for Sent { harness, root, command, sender, .. } in sent.extract_if(.., |sent| sent.arrives_at <= now) {
            let is_reachable = home.harnesses[harness].is_reachable(now);
            let outcome = if is_reachable { home.execute(harness, &command) } else { Err(RpcError::Down) };
            ledger.on_arrival(&root, &command);
            let daemon = self.daemon.as_mut().filter(|daemon| daemon.pid == sender.0);
            if let Some(wire) = daemon.and_then(|daemon| daemon.wires.get_mut(&sender.1)) {
                wire.arrive(Input::Executed(root, command, outcome), now);
            }
        }
    }

    /// A headless harness exits when its root's turn has ended.
    fn end_headless_harnesses(&mut self) {
        for at in 0..self.world.plugins.len() {
            let home = &self.world.home;
            let works =
                || home.agents.iter().any(|it| it.harness == at && it.listing.parent.is_none() && it.listing.running);
            if home.harnesses[at].is_headless() && home.harnesses[at].is_up && !works() {
                self.world.home.shut_down(at);
                self.pass_on_happenings();
                self.world.plugins[at].unload(0, false);
                self.world.plugins[at].end();
                self.world.home.harnesses[at].is_up = false;
                self.world.ledger.tell(format!("harness {at} exits"));
            }
        }
    }

    fn is_daemon_wanted(&self) -> bool {
        self.world.plugins.iter().any(|plugin| plugin.presence == Presence::Loaded)
            || self.world.clients.iter().any(|client| !client.has_ended)
    }

    /// Nobody manages the daemon: whoever needs one starts it, and it leaves by itself.
    fn keep_daemon(&mut self) {
        let (now, is_wanted) = (self.now(), self.is_daemon_wanted());
        if let Some(daemon) = &mut self.daemon {
            daemon.is_killed |= is_wanted && now < daemon.frozen_until && now - self.frozen_since >= FROZEN_AFTER;
            if daemon.is_idle(now) && daemon.is_awake(now) && !is_wanted {
                daemon.stop(now);
            }
            if daemon.is_killed || daemon.has_stopped(now) {
                self.bury_daemon();
            }
        } else if is_wanted && now >= self.next_start {
            let pid = self.next_serial();
            self.world.ledger.tell(format!("daemon {pid} starts"));
            self.daemon = Some(Daemon::start(pid, &self.world, self.rng.fork()));
        }
        if self.daemon.as_ref().is_some_and(|daemon| daemon.stopping_since.is_none()) {
            self.connect_all();
        }
    }

    fn bury_daemon(&mut self) {
        let was_killed = self.daemon.take().is_some_and(|daemon| daemon.is_killed);
        let World { plugins, clients, disk, ledger, home, .. } = &mut self.world;
        for plugin in plugins {
            plugin.disconnect();
            plugin.unread.clear();
        }
        clients.iter_mut().for_each(Client::lose_daemon);
        disk.flush(home.clock.now);
        let lost = (std::mem::take(&mut disk.unwritten_entries), std::mem::take(&mut disk.unwritten_rows));
        ledger.on_daemon_ended(was_killed, &lost.0, &lost.1, disk);
        self.next_start = self.now() + self.rng.i64(20..2 * SECOND);
    }

    /// Plugins and clients find a new daemon one after the other, in any order.
    fn connect_all(&mut self) {
        for at in 0..self.world.plugins.len() {
            let plugin = &self.world.plugins[at];
            if plugin.presence == Presence::Loaded && plugin.connection.is_none() && self.rng.u32(0..4) > 0 {
                let connection = self.next_serial().into();
                self.world.plugins[at].connect(connection, &self.world.home);
            }
        }
        for at in 0..self.world.clients.len() {
            let client = &self.world.clients[at];
            if !client.has_ended && client.connection.is_none() && self.rng.u32(0..4) > 0 {
                let connection = self.next_serial().into();
                self.world.clients[at].connect(connection, &self.world.home);
            }
        }
    }

    fn next_deadline(&self) -> Millis {
        let (now, World { home, plugins, clients, sent, .. }) = (self.now(), &self.world);
        let awaits_daemon = plugins.iter().any(|it| it.presence == Presence::Loaded && it.connection.is_none())
            || clients.iter().any(|client| !client.has_ended && client.connection.is_none());
        let of_daemon = self.daemon.iter().map(|daemon| daemon.deadline(now));
        let of_servers = home.harnesses.iter().filter_map(|harness| harness.restarts_at);
        let of_servers = of_servers.chain(home.deadline()).chain(plugins.iter().filter_map(Plugin::deadline));
        let of_clients = clients.iter().filter_map(|client| Some(client.unread.front()?.0)).filter(|at| *at > now);
        let of_people = self.intents.iter().map(|intent| intent.at);
        let of_storm = [self.next_fault, self.next_deed].into_iter().filter(|at| *at < STORM_ENDS);
        let all = of_daemon.chain(of_servers).chain(of_clients).chain(of_people).chain(of_storm);
        let all = all
            .chain(sent.iter().map(|sent| sent.arrives_at))
            .chain(self.world.launches.iter().map(|it| it.arrives_at));
        all.chain(awaits_daemon.then_some(self.next_start.max(now + 50))).fold(now + SECOND / 2, Millis::min)
    }
}
