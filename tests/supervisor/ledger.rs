//! What the world did in a night, kept apart from what the daemon believes of it. All times are on the steady clock,
//! except where they name a hold.

use std::collections::{BTreeMap, BTreeSet};

use dsh_watch::domain::command::Command;
use dsh_watch::domain::message::Purpose;
use dsh_watch::domain::money::Money;
use dsh_watch::domain::record::Row;
use dsh_watch::domain::wakeup::{Deed, What};
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::guards::GateId;
use dsh_watch::guards::entry::{Action, Entry, Target};
use dsh_watch::protocol::Role;
use dsh_watch::protocol::order::Order;
use dsh_watch::supervisor::messages::{Output, Setup};

use crate::client::Client;
use crate::clock::{Clock, START};
use crate::daemon::Daemon;
use crate::disk::Disk;
use crate::home::{Happening, Home};
use crate::invariants::{Announced, Occasion, Posted, Promisor, TaskFacts};
use crate::plugin::{Plugin, Presence};
use crate::settings::cost_of;
use crate::store::Store;

/// Longer than any link's way there and back.
pub const IN_TRANSIT: Millis = SECOND;
/// A daemon that is well has this long to read a run's past and to act on what stands.
pub const CATCH_UP: Millis = 4 * SECOND;
/// By then a call has ended or is given up, and the pause after it is over.
const CALL_LAPSES: Millis = 18 * SECOND;
/// After this long between two turns, the cost fuse takes the cache for cold.
const FUSES_REST: Millis = 5 * SECOND;
/// No order or tap is on its way for longer.
const LONGEST_ORDER: Millis = 45 * SECOND;

pub struct Hold {
    pub root: SessionId,
    /// Its name, on the machine's clock.
    pub since: Millis,
    pub made_at: Millis,
    pub gate: GateId,
    pub is_paused: bool,
    pub is_headless: bool,
    /// Something has happened that may rightly end it.
    pub may_end: bool,
    /// The journal has its end, or a later hold.
    pub has_ended: bool,
}

#[derive(Default)]
pub struct RunFacts {
    /// When a person last prompted it, on both clocks, and whether the daemon must have seen that by now.
    pub prompt: Option<Clock>,
    pub is_prompt_seen: bool,
    /// When its agents were billed for a resend, since the last prompt that was heard before that.
    pub last_resend: Option<Millis>,
    /// The prompts that did not stay in the inbox for want of a daemon.
    pub heard_prompts: Vec<Millis>,
    /// The holds that an operator has named in a release since the last prompt.
    pub released: BTreeSet<Millis>,
    /// The newest hold that an operator has named in a release or a disarming.
    pub newest_target: Option<Millis>,
    pub is_disarmed: bool,
    /// Its last client was lost while it worked, and it has not rested since.
    pub is_kept: bool,
    /// Since when someone has counted on the daemon for it, and since when its gates have been meant to stop it too.
    pub guarded_since: Option<Millis>,
    pub armed_since: Option<Millis>,
    /// The last turn of its root that the daemon must have seen at work.
    pub watched_turn: u32,
    /// For each promise that it is protected: by agent, the resends in a row since that was made.
    pub resends: BTreeMap<Promisor, BTreeMap<usize, u32>>,
    /// Its root's turn has completed, and nobody has been told.
    pub is_ending_owed: bool,
    /// Its end has been announced, and nobody has followed up on that.
    pub is_ending_fresh: bool,
    /// Its root's turn has failed. It is to be planned for, or resumed, from this time on.
    pub resume_owed: Option<Millis>,
    pub resume_delay: Millis,
    /// The turns after which the plugin was told to resume it.
    pub resumed_turns: BTreeSet<u32>,
    /// When a request of it timed out, if nobody has been told.
    pub timeout_owed: Option<Millis>,
    /// When the last one that was announced did, on the machine's clock.
    pub timeout_told: Millis,
    /// When a request of it last got more time, as a person may have begun to look.
    pub shown_at: Millis,
}

#[derive(Default)]
pub struct HarnessFacts {
    /// Since when nothing has kept the daemon from seeing it and acting on it.
    pub well_since: Option<Millis>,
    /// Until when an accident has done so.
    pub troubled_until: Millis,
    /// A daemon was killed, and no later one has had reason to look at it. So none can tell if it has died too.
    pub is_forgotten: bool,
    /// The cuts of its link that no wake-up has told of.
    pub untold_cuts: u32,
    /// The last word was that its link is lost.
    pub is_told_lost: bool,
    /// It has died under its work, so its alarm is to ring by then.
    pub must_ring_by: Option<Millis>,
}

#[derive(Default)]
pub struct Ledger {
    pub now: Millis,
    pub story: Vec<String>,
    /// The first invariant that was broken.
    pub breach: Option<String>,
    pub occasions: BTreeMap<Occasion, u64>,
    pub store: Store,
    pub tasks: BTreeMap<SessionId, TaskFacts>,
    /// How often the daemon or a harness was killed while a task started.
    pub starts_struck: usize,
    pub holds: Vec<Hold>,
    pub runs: BTreeMap<SessionId, RunFacts>,
    pub harnesses: BTreeMap<usize, HarnessFacts>,
    pub decided_requests: BTreeSet<String>,
    /// By id, each wake-up that the daemon has put in the outbox.
    pub letters: BTreeMap<String, Posted>,
    pub announced: BTreeSet<Announced>,
    /// By client and run, since when its view has said that it is being read.
    pub catching_up: BTreeMap<(u32, SessionId), Millis>,
    pub daemon_well_since: Option<Millis>,
    /// The last daemon was killed, and no other runs yet.
    pub is_daemon_dead: bool,
    /// When a daemon last died with records that the disk had refused.
    pub records_lost_at: Millis,
    pub disk_full_until: Millis,
    /// Until then the ntfy server is down, or a wake-up may be late because it was.
    pub server_troubled_until: Millis,
    pub is_clock_set_back: bool,
    /// A console has laid the preset that only warns over the settings.
    pub is_wild: bool,
    /// When the stop key was last pressed.
    pub last_stop: Millis,
    /// All that was billed, and how much of it the daily budget and its releases allow. Both in 10⁻¹² dollars.
    pub billed: u64,
    pub day_limit: Option<u64>,
    pub daily_budget: u64,
    /// The most that an operator has allowed all runs, and until when such an order may be on its way.
    pub day_release: (Money, Millis),
    pub min_interval: Millis,
    pub next_look: Millis,
}

impl Ledger {
    pub fn new(setup: &Setup) -> Self {
        let daily_budget = setup.rules.daily_budget().0;
        let day_limit = (daily_budget > 0).then_some(daily_budget);
        Self { now: START, day_limit, daily_budget, min_interval: setup.notify.min_interval_ms, ..Self::default() }
    }

    pub fn tell(&mut self, text: String) {
        self.story.push(format!("{:>7} {text}", self.now - START));
    }

    pub fn count(&mut self, occasion: Occasion) {
        *self.occasions.entry(occasion).or_default() += 1;
    }

    pub fn run(&mut self, root: &SessionId) -> &mut RunFacts {
        self.runs.entry(root.clone()).or_default()
    }

    pub fn harness(&mut self, at: usize) -> &mut HarnessFacts {
        self.harnesses.entry(at).or_default()
    }

    /// The run's hold that nothing may have ended.
    pub fn standing_hold(&self, root: &SessionId) -> Option<&Hold> {
        self.holds.iter().rfind(|hold| hold.root == *root && !hold.may_end)
    }

    pub fn may_be_held(&self, root: &SessionId) -> bool {
        self.holds.iter().any(|hold| hold.root == *root && !hold.has_ended)
    }

    /// Since when the daemon has been able to see the run, and to act on it.
    pub fn well_since(&self, root: &SessionId, home: &Home) -> Option<Millis> {
        self.harnesses.get(&home.agent(root).harness)?.well_since
    }

    /// Since when it has also been meant to.
    pub fn steady_since(&self, root: &SessionId, home: &Home) -> Option<Millis> {
        Some(self.well_since(root, home)?.max(self.runs.get(root)?.guarded_since?))
    }

    /// Since when its gates have also been meant to stop it.
    pub fn enforced_since(&self, root: &SessionId, home: &Home) -> Option<Millis> {
        Some(self.well_since(root, home)?.max(self.runs.get(root)?.armed_since?))
    }

    /// Whether the daemon has had time to catch up, since `able_since` and since `time`.
    pub fn is_overdue(&self, able_since: Option<Millis>, time: Millis) -> bool {
        able_since.is_some_and(|since| self.now - since.max(time) >= CATCH_UP)
    }

    /// Works out what the daemon can do now, and for which runs it is counted on.
    pub fn take_stock(&mut self, home: &Home, plugins: &[Plugin], clients: &[Client], daemon: Option<&Daemon>) {
        let now = self.now;
        let since = |earlier: Option<Millis>, holds: bool| holds.then_some(earlier.unwrap_or(now));
        let working = daemon.filter(|daemon| daemon.is_awake(now) && daemon.stopping_since.is_none());
        self.daemon_well_since = since(self.daemon_well_since, working.is_some());
        self.is_daemon_dead &= daemon.is_none();
        let has_accident = self.is_daemon_dead || daemon.is_some_and(|daemon| !daemon.is_awake(now));
        for (at, (harness, plugin)) in home.harnesses.iter().zip(plugins).enumerate() {
            let is_linked = |daemon: &Daemon| daemon.wires.values().all(|wire| wire.harness != at || wire.is_up());
            let is_reachable = harness.is_headless() || harness.is_reachable(now);
            let is_plugin_well = plugin.presence == Presence::Absent || plugin.connection.is_some();
            let is_well = working.is_some_and(is_linked) && is_reachable && is_plugin_well;
            let facts = self.harness(at);
            facts.well_since = since(facts.well_since, is_well);
            facts.is_forgotten &=
                plugin.connection.is_none() && daemon.is_none_or(|it| it.wires.values().all(|wire| wire.harness != at));
            if has_accident || !is_reachable || facts.is_forgotten {
                facts.troubled_until = facts.troubled_until.max(now);
            }
        }
        // What a client that has just ended said last may be unread.
        let mut present = clients.iter().filter(|client| !client.has_ended || !client.unread.is_empty());
        let is_wild = present.clone().any(|client| !client.watch.overrides.is_empty());
        let has_console =
            present.any(|client| client.watch.role == Role::Console && now - client.connected_at < IN_TRANSIT);
        self.is_wild = is_wild;
        for root in home.roots() {
            let (agent, enforced_since) = (home.agent(&root), self.enforced_since(&root, home));
            let is_steady = self.is_overdue(self.steady_since(&root, home), 0);
            let has_plugin = matches!(
                plugins[agent.harness].presence,
                Presence::Loaded | Presence::Unloaded { has_successor: true, .. }
            );
            let has_plugin = has_plugin
                || (self.run(&root).guarded_since.is_some()
                    && !home.harnesses[agent.harness].is_up
                    && home.harnesses[agent.harness].has_plugin);
            let is_held = self.standing_hold(&root).is_some_and(|hold| hold.gate != GateId::Operator);
            let facts = self.run(&root);
            facts.is_kept &= home.is_running(&root) || is_held || facts.resume_owed.is_some();
            let is_guarded = has_plugin || facts.is_kept || clients.iter().any(|client| client.covers(&root, home));
            facts.guarded_since = since(facts.guarded_since, is_guarded);
            facts.armed_since = since(facts.armed_since, is_guarded && !facts.is_disarmed && !is_wild);
            facts.is_prompt_seen |= is_steady && facts.prompt.is_some_and(|prompt| now - prompt.now >= CATCH_UP);
            if is_steady && is_guarded && agent.listing.running && now - agent.turn_began >= IN_TRANSIT {
                facts.watched_turn = agent.turn;
            }
            if has_console
                || (enforced_since.is_none() && clients.iter().any(|client| client.watch.role == Role::Console))
            {
                facts.shown_at = now;
            }
            if facts.is_disarmed || is_wild {
                facts.resume_owed = None;
            }
        }
        if is_wild {
            self.on_wild_settings();
        }
    }

    /// Settings that only warn end a gate's hold.
    pub fn on_wild_settings(&mut self) {
        self.is_wild = true;
        self.holds.iter_mut().for_each(|hold| hold.may_end |= hold.gate != GateId::Operator && !hold.is_headless);
    }

    /// The run's holds up to this time may rightly end.
    pub fn let_end(&mut self, root: &SessionId, until: Millis) {
        self.holds.iter_mut().for_each(|hold| hold.may_end |= hold.root == *root && hold.since <= until);
    }

    /// Nobody counts on the daemon any more for the work that is under way.
    fn forgive_all(&mut self) {
        for facts in self.runs.values_mut() {
            (facts.is_kept, facts.is_ending_owed, facts.watched_turn) = (false, false, 0);
            (facts.resume_owed, facts.timeout_owed) = (None, None);
        }
    }
}

/// Faults, and changes that are made on purpose.
impl Ledger {
    pub fn on_cut(&mut self, harness: usize) {
        self.harness(harness).untold_cuts += 1;
    }

    pub fn on_crash(&mut self, harness: usize, lasts: Millis, home: &Home) {
        self.tell(format!("FAULT: harness {harness} crashes, for {lasts} ms"));
        self.on_cut(harness);
        self.expect_alarm(harness, lasts, home);
        // The end of a log is lost, and may have had a resend in it.
        for root in home.roots().iter().filter(|root| home.agent(root).harness == harness) {
            self.run(root).resends.clear();
        }
    }

    pub fn on_full_disk(&mut self, until: Millis) {
        self.tell(format!("FAULT: the disk is full for {} ms", until - self.now));
        self.disk_full_until = until;
    }

    pub fn on_server_down(&mut self, until: Millis, hangs: bool) {
        self.tell(format!("FAULT: the ntfy server is down for {} ms, hanging: {hangs}", until - self.now));
        self.server_troubled_until = until + CALL_LAPSES;
    }

    pub fn on_clock_set_back(&mut self, by: Millis) {
        self.tell(format!("FAULT: the clock is set back by {by} ms"));
        self.count(Occasion::ClockSetBack);
        self.is_clock_set_back = true;
    }

    pub fn on_death_before(&mut self, output: &Output) {
        self.tell(format!("FAULT: the daemon is killed before {:.100}", format!("{output:?}")));
        self.count(Occasion::KilledBetweenOutputs);
    }

    pub fn on_daemon_ended(
        &mut self,
        was_killed: bool,
        lost_entries: &[(SessionId, Entry)],
        lost_rows: &[Row],
        disk: &Disk,
    ) {
        self.tell(format!(
            "the daemon ends, killed: {was_killed}, with {} entries and {} rows unwritten",
            lost_entries.len(),
            lost_rows.len()
        ));
        self.is_daemon_dead = was_killed;
        self.daemon_well_since = None;
        for facts in self.harnesses.values_mut() {
            (facts.well_since, facts.is_forgotten) = (None, facts.is_forgotten || was_killed);
        }
        self.doubt_last_deliveries();
        // The documented price of a full disk: what it refused lasts only as long as the daemon does.
        if !lost_rows.is_empty() || !lost_entries.is_empty() {
            self.records_lost_at = self.now;
            self.forgive_all();
            self.forgive_letters();
        }
        for (root, _) in lost_entries {
            self.let_end(root, Millis::MAX);
            let switch =
                disk.journal(root).into_iter().rfind(|it| matches!(it.action, Action::Armed | Action::Disarmed));
            let facts = self.run(root);
            facts.is_disarmed = switch.is_some_and(|entry| entry.action == Action::Disarmed);
            facts.resends.clear();
            // A hold whose end is lost stands again.
            self.holds.iter_mut().for_each(|hold| hold.has_ended &= hold.root != *root);
        }
    }

    pub fn on_uninstall(&mut self) {
        self.tell("the plugin is uninstalled".into());
        self.on_deliberate_end();
        self.forgive_all();
        self.runs.values_mut().for_each(|facts| facts.resends.clear());
        // What the plugin has paused goes on without it.
        self.holds.iter_mut().for_each(|hold| hold.may_end |= hold.is_paused);
    }

    pub fn on_leave(&mut self, client: &Client) {
        self.tell(format!("client {} leaves on purpose", client.number));
        self.on_deliberate_end();
        self.forgive_all();
    }

    pub fn on_lost_client(&mut self, client: &Client, home: &Home) {
        self.tell(format!("FAULT: the terminal of client {} is lost", client.number));
        for root in home.roots().iter().filter(|root| client.covers(root, home)) {
            let (agent, facts) = (home.agent(root), self.run(root));
            if !home.harnesses[agent.harness].has_plugin && facts.watched_turn == agent.turn && agent.listing.running {
                facts.is_kept = true;
                self.count(Occasion::KeptAfterLostClient);
            }
        }
    }
}

/// What people do.
impl Ledger {
    pub fn on_prompt(&mut self, root: &SessionId, is_runaway: bool, is_heard: bool, clock: Clock) {
        self.tell(format!("a person prompts {root}, runaway: {is_runaway}"));
        // Under the daily budget's hold, too, a prompt stays in the inbox.
        let is_heard = is_heard
            && !self.holds.iter().any(|hold| hold.root == *root && hold.gate == GateId::Daily && !hold.has_ended);
        let facts = self.run(root);
        (facts.prompt, facts.is_prompt_seen) = (Some(clock), false);
        facts.heard_prompts.extend(is_heard.then_some(clock.now));
        facts.released.clear();
        facts.resends.values_mut().for_each(BTreeMap::clear);
        // No words end the daily budget's hold.
        self.holds.iter_mut().for_each(|hold| hold.may_end |= hold.root == *root && hold.gate != GateId::Daily);
    }

    pub fn on_order(&mut self, place: &str, root: &SessionId, order: &Order) {
        self.tell(format!("at {place}, on {root}: {order:?}"));
        match order {
            Order::Settle { request, .. } | Order::TimeOut { request } => {
                self.decided_requests.insert(request.trim_start_matches("plugin-").into());
            }
            Order::Stop => self.last_stop = self.now,
            Order::Release(target, _) | Order::Disarm(target) => {
                let is_named = |hold: &&Hold| hold.root == *root && Some(hold.since) == target.hold;
                let named_at = self.holds.iter().rfind(is_named).map(|hold| hold.made_at);
                let facts = self.run(root);
                facts.newest_target = facts.newest_target.max(target.hold);
                if matches!(order, Order::Release(..)) && named_at >= facts.prompt.map(|prompt| prompt.now) {
                    facts.released.extend(target.hold);
                }
                target.hold.into_iter().for_each(|since| self.let_end(root, since));
            }
            _ => {}
        }
        if let Order::Release(_, Some(amount)) = order {
            self.day_release = (self.day_release.0.max(*amount), self.now + LONGEST_ORDER);
            self.holds.iter_mut().for_each(|hold| hold.may_end |= hold.gate == GateId::Daily && !hold.is_headless);
        }
    }

    /// It may rightly act on what its button was for, and on nothing else.
    pub fn on_tap(&mut self, root: &SessionId, what: &What, deed: Deed) {
        self.count(Occasion::Tap);
        let order = match (what.clone(), deed) {
            (What::Request(request), _) => Order::TimeOut { request },
            (What::Hold(since), Deed::Release(amount)) => Order::Release(Target { hold: Some(since) }, amount),
            _ => return,
        };
        self.on_order("the phone", root, &order);
    }
}

/// What the harnesses and the daemon do.
impl Ledger {
    pub fn on_happening(&mut self, happening: &Happening, home: &Home) {
        match *happening {
            Happening::StepBegan(agent) => self.on_step(agent, home),
            Happening::Billed { agent, is_resend, requested_at, tokens } => {
                let (root, id) = (&home.agents[agent].root, &home.agents[agent].listing.id);
                self.billed += cost_of(tokens);
                if is_resend {
                    self.tell(format!("{id} resends, requested at {}", requested_at - START));
                    self.run(root).last_resend = Some(self.now);
                }
                self.check_resends(agent, is_resend, requested_at, home);
                self.check_request_was_not_held(root, requested_at, home);
                self.check_daily_budget(root, requested_at, home);
            }
            Happening::TurnEnded { agent, kind } => {
                let (now, agent) = (self.now, &home.agents[agent]);
                self.tell(format!("turn {} of {} ends: {kind}", agent.turn, agent.listing.id));
                let (is_headless, is_held) =
                    (home.harnesses[agent.harness].is_headless(), self.may_be_held(&agent.root));
                let facts = self.run(&agent.root);
                if agent.listing.parent.is_none()
                    && facts.watched_turn == agent.turn
                    && !agent.listing.running
                    && !is_held
                {
                    facts.is_ending_owed = kind == "completed";
                    facts.resume_owed = (matches!(kind, "error" | "interrupted") && !is_headless).then_some(now);
                }
            }
            Happening::Logged { agent, .. }
                if home.agents[agent].listing.parent.is_none() && home.agents[agent].listing.running =>
            {
                let facts = self.run(&home.agents[agent].root);
                (facts.is_ending_owed, facts.resume_owed) = (false, None);
            }
            Happening::RequestOpened(ref id) => self.tell(format!("{id} waits")),
            _ => {}
        }
    }

    /// A command has reached the harness.
    pub fn on_arrival(&mut self, root: &SessionId, command: &Command) {
        if matches!(command, Command::Prompt { request_id, .. } if Purpose::of(request_id) == Some(Purpose::Release)) {
            // What a release allows is counted from its arrival.
            self.run(root).resends.values_mut().for_each(BTreeMap::clear);
            self.allow_more_for_the_day();
        }
        // By the fuse's rule, a lone miss before a rest is no part of a row, and a hold that lapses can be such a rest.
        let has_rested = self.run(root).last_resend.is_some_and(|last| self.now - last >= FUSES_REST);
        if has_rested && matches!(command, Command::Prompt { request_id, .. } if request_id.contains(":lapse-")) {
            self.run(root).resends.values_mut().for_each(|counts| counts.retain(|_, count| *count > 1));
        }
    }

    fn allow_more_for_the_day(&mut self) {
        if self.now < self.day_release.1 {
            self.day_limit = self.day_limit.map(|limit| limit.max(self.billed + self.day_release.0.0));
        }
    }

    pub fn on_entry(&mut self, root: &SessionId, entry: &Entry, home: &Home) {
        let (now, time, after) = (self.now, entry.time - START, entry.after - START);
        self.tell(format!("the journal of {root} (time {time}, after {after}): {}", entry.action));
        match &entry.action {
            Action::Held { finding, paused } => self.on_hold(root, entry, finding.gate(), *paused, home),
            Action::Lifted { gate, by, .. } => {
                self.on_lift(root, entry.time, *by, home);
                if *gate == GateId::Daily && entry.action.grant().is_some() {
                    self.allow_more_for_the_day();
                }
            }
            Action::Disarmed => (self.run(root).is_disarmed, self.run(root).resends) = (true, BTreeMap::new()),
            Action::Armed => (self.run(root).is_disarmed, self.run(root).shown_at) = (false, now),
            // What a run spent while nothing guarded it counts again from a gate's first look.
            Action::Recounted { .. } if !self.is_overdue(self.enforced_since(root, home), 0) => {
                let by_views = self.run(root).resends.iter_mut().filter(|(by, _)| matches!(by, Promisor::View(_)));
                by_views.for_each(|(_, counts)| counts.clear());
            }
            Action::ResumePlanned(plan) => {
                let due = plan.due + home.clock.behind;
                self.run(root).resume_owed.iter_mut().for_each(|owed| *owed = due);
                self.run(root).resume_delay = due - now;
            }
            Action::NotResumed { .. } => self.run(root).resume_owed = None,
            Action::Settled { how, waited, .. } => self.on_settled(root, *how, entry.time, *waited),
            _ => {}
        }
    }
}
