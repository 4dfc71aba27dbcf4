//! What goes wrong in a night, and what is changed on purpose while runs work.

use dsh_watch::domain::{HOUR, Millis, SECOND};
use dsh_watch::protocol::Ask;

use crate::invariants::Occasion;
use crate::night::Night;
use crate::plugin::{HANDOVER, Presence};
use crate::settings::HEARTBEAT;

impl Night {
    pub fn strike(&mut self) {
        let (now, lasts) = (self.now(), self.rng.i64(200..20 * SECOND));
        let harness = self.rng.choice(self.web_harnesses()).unwrap();
        match self.rng.u32(0..37) {
            0..=1 => self.freeze_daemon(lasts),
            2..=8 => {
                let outputs = self.rng.u32(0..12);
                self.daemon.iter_mut().for_each(|daemon| daemon.outputs_left = Some(outputs));
            }
            9 => self.daemon.iter_mut().for_each(|daemon| daemon.is_killed = true),
            10..=12 => {
                let (is_silent, cut) = (self.rng.u32(0..3) == 0, &mut self.world.home.harnesses[harness]);
                (cut.cut_until, cut.is_cut_silent) = (cut.cut_until.max(now + lasts), is_silent);
                self.world
                    .ledger
                    .tell(format!("FAULT: the link to harness {harness} is cut for {lasts} ms, silent: {is_silent}"));
                self.world.ledger.on_cut(harness);
            }
            13 => self.crash_harness(harness, lasts),
            14 | 32 => self.crash_harness(harness, HEARTBEAT + 5 * SECOND),
            15..=16 => {
                self.world.disk.full_until = now + lasts;
                self.world.ledger.on_full_disk(now + lasts);
            }
            17..=19 => {
                self.world.home.provider_down_until = now + lasts;
                self.world.ledger.tell(format!("FAULT: the provider fails for {lasts} ms"));
            }
            20..=22 => {
                let phone = &mut self.world.phone;
                (phone.down_until, phone.hangs) = (phone.down_until.max(now + lasts), self.rng.bool());
                self.world.ledger.on_server_down(phone.down_until, phone.hangs);
            }
            23..=24 => self.upgrade(),
            25 if self.is_plugin_installed => self.uninstall_plugin(),
            25 => self.install_plugin(),
            26 => {
                let by = if self.rng.bool() { 10 * SECOND + lasts } else { HOUR };
                self.world.home.clock.behind += by;
                self.world.ledger.on_clock_set_back(by);
            }
            27..=28 | 33..=35 => self.end_client(None),
            29 => self.end_client(Some(Ask::Leave)),
            _ => self.open_console_or_guard(),
        }
    }

    /// News that waits for its turn is seldom hit by chance, and only the store can carry it to the next daemon.
    pub fn strike_while_news_waits(&mut self) {
        if let Some(daemon) = self.daemon.as_mut().filter(|_| self.world.ledger.is_news_put_off(&self.world.home)) {
            daemon.is_killed = true;
            self.world.ledger.count(Occasion::KilledWhileNewsWaited);
        }
    }

    pub fn web_harnesses(&self) -> Vec<usize> {
        (0..self.world.plugins.len()).filter(|at| !self.world.home.harnesses[*at].is_headless()).collect()
    }

    fn freeze_daemon(&mut self, lasts: Millis) {
        let now = self.now();
        if let Some(daemon) = self.daemon.as_mut().filter(|daemon| daemon.is_awake(now)) {
            (self.frozen_since, daemon.frozen_until) = (now, now + lasts);
            self.world.ledger.tell(format!("FAULT: the daemon freezes for {lasts} ms"));
        }
    }

    pub fn crash_harness(&mut self, at: usize, lasts: Millis) {
        let (now, world) = (self.now(), &mut self.world);
        if world.home.harnesses[at].is_up {
            world.ledger.on_crash(at, lasts, &world.home);
            world.plugins[at].end();
            world.home.lose_unwritten_tasks(at).iter().for_each(|task| world.ledger.on_task_lost(task));
            world.home.crash(at);
            (world.home.harnesses[at].is_up, world.home.harnesses[at].restarts_at) = (false, Some(now + lasts));
            self.pass_on_happenings();
        }
    }

    /// A newer build stops the daemon in good order, and `plugin install` replaces the plugin in each web harness.
    fn upgrade(&mut self) {
        let now = self.now();
        let Some(daemon) = self.daemon.as_mut().filter(|daemon| daemon.is_awake(now)) else { return };
        daemon.stop(now);
        self.world.ledger.tell("dsh-watch is upgraded".into());
        self.world.ledger.on_deliberate_end();
        self.world.ledger.count(Occasion::Upgrade);
        for at in self.web_harnesses() {
            if self.world.plugins[at].presence == Presence::Loaded {
                self.world.plugins[at].unload(now + self.rng.i64(0..HANDOVER), true);
            }
        }
    }

    fn install_plugin(&mut self) {
        self.is_plugin_installed = true;
        self.world.ledger.tell("the plugin is installed".into());
        for at in self.web_harnesses() {
            let harness = &mut self.world.home.harnesses[at];
            if harness.is_up {
                (harness.has_plugin, self.world.plugins[at].presence) = (true, Presence::Loaded);
            }
        }
    }

    pub fn uninstall_plugin(&mut self) {
        let now = self.now();
        self.is_plugin_installed = false;
        self.world.ledger.on_uninstall();
        for at in self.web_harnesses() {
            if self.world.plugins[at].presence != Presence::Absent {
                self.world.plugins[at].unload(now + HANDOVER, false);
            }
        }
    }

    /// Without a last word, its terminal is lost.
    fn end_client(&mut self, last_word: Option<Ask>) {
        let (now, world) = (self.now(), &mut self.world);
        let lasting = world.clients.iter_mut().filter(|client| client.is_lasting());
        if let Some(client) = self.rng.choice(Vec::from_iter(lasting)) {
            match last_word {
                Some(_) => world.ledger.on_leave(client),
                None => world.ledger.on_lost_client(client, &world.home),
            }
            client.end(last_word, now);
        }
    }
}
