//! A summary is a cache: what a daemon shows from the stored ones equals what one shows that reads every log afresh.
//!
//! The summaries are those that a night has left. Some are then put out of date while no daemon runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use dsh_watch::domain::record::Table;
use dsh_watch::domain::{DAY, HOUR, MINUTE, SECOND, SessionId};
use dsh_watch::guards::daily::ledger::Day;
use dsh_watch::protocol::view::{Condition, RunState};
use dsh_watch::protocol::{Ask, Role, Watch};
use rayon::prelude::*;

use crate::home::Work;
use crate::night::Night;
use crate::number_from;
use crate::settings::{PICO_PRICES, cost_of, prices};

const SEEDS_IN_CI: u64 = 16;

struct Look {
    runs: BTreeMap<SessionId, (Condition, Option<RunState>)>,
    /// The runs whose logs were read for it.
    read: BTreeSet<SessionId>,
    day: Day,
}

impl Night {
    /// After this night nothing works, and no plugin, client or daemon is left.
    fn left_in_the_morning(seed: u64) -> Self {
        let mut night = Self::new(seed);
        night.play().unwrap_or_else(|breach| panic!("NIGHT={seed}: {breach}"));
        night.uninstall_plugin();
        night.end_all_clients_and_daemon();
        night.let_work_end();
        night
    }
    fn end_all_clients_and_daemon(&mut self) {
        let now = self.now();
        self.world.clients.iter_mut().for_each(|client| client.end(Some(Ask::Leave), now));
        self.daemon.iter_mut().for_each(|daemon| daemon.stop(now));
        assert!(self.wait(MINUTE, |night| night.daemon.is_none()));
        self.world.clients.clear();
    }

    /// Answers each request, so that all runs come to rest.
    fn let_work_end(&mut self) {
        let rests = |night: &Night| night.world.home.agents.iter().all(|agent| !agent.listing.running);
        while !self.wait(SECOND, rests) {
            for id in Vec::from_iter(self.world.home.waiting.iter().map(|waiting| waiting.request.id.clone())) {
                self.world.home.settle(&id).unwrap();
            }
        }
    }

    /// What `status` is told by a new daemon.
    fn look_with_new_daemon(&mut self) -> Look {
        self.look_with_new_daemon_and(|_| {})
    }

    fn look_with_new_daemon_and(&mut self, adjust: impl FnOnce(&mut Watch)) -> Look {
        adjust(&mut self.open_client(Role::Command, 0).watch);
        let is_read = |night: &Night| night.world.clients[0].view.as_ref().is_some_and(|view| view.is_read);
        assert!(self.wait(MINUTE, is_read));
        let runs = std::mem::take(&mut self.world.clients[0].runs);
        let runs =
            runs.into_iter().map(|(root, view)| (root, (view.condition, view.state.map(|state| *state)))).collect();
        let read = self.daemon.iter().flat_map(|daemon| daemon.runs_read.clone()).collect();
        let day = self.world.clients[0].view.as_ref().unwrap().day;
        self.end_all_clients_and_daemon();
        Look { runs, read, day }
    }
}

/// Returns how many summaries were used, and how many were rightly passed over.
fn compare(seed: u64) -> (usize, usize) {
    let mut night = Night::left_in_the_morning(seed);

    let is_summary = |(table, _): &(Table, String)| *table == Table::Summaries;
    let keys = night.world.disk.rows.keys().filter(|key| is_summary(key));
    let summed_up = Vec::from_iter(keys.map(|(_, root)| SessionId::from(root.as_str())));
    let mut outdated = Vec::new();
    match seed % 4 {
        0 => {
            Arc::make_mut(&mut night.world.setup.rules).prices = prices(PICO_PRICES.map(|price| price * 2));
            outdated.clone_from(&summed_up);
        }
        change @ (1 | 2) => {
            let home = &mut night.world.home;
            home.clock.behind += if change == 2 { HOUR } else { 0 };
            outdated.extend(summed_up.iter().find(|root| home.agent(root).harness == 0).cloned());
            outdated.iter().for_each(|root| home.prompt(home.index(root), Work { is_runaway: false, steps: 3 }));
            night.let_work_end();
        }
        _ => {}
    }

    let cached = night.look_with_new_daemon();
    night.world.disk.rows.retain(|key, _| !is_summary(key));
    let fresh = night.look_with_new_daemon();
    for root in &summed_up {
        assert!(fresh.read.contains(root), "seed {seed}: {root} was not read afresh");
        assert_eq!(cached.runs[root], fresh.runs[root], "seed {seed}: {root}");
    }
    for root in &outdated {
        assert!(cached.read.contains(root), "seed {seed}: the summary of {root} is out of date, and was used");
    }
    (summed_up.iter().filter(|root| !cached.read.contains(root)).count(), outdated.len())
}

#[test]
fn a_stored_summary_equals_a_fresh_read() {
    let seeds = number_from("NIGHT").map_or(0..number_from("NIGHTS").unwrap_or(SEEDS_IN_CI), |seed| seed..seed + 1);
    let (used, outdated) = seeds.clone().into_par_iter().map(compare).reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
    // A daemon that used no summary would pass every comparison.
    let least = seeds.count() / 3;
    assert!(used >= least && outdated >= least, "only {used} summaries were used, and {outdated} out of date");
}

#[test]
fn a_status_line_is_spared_only_the_runs_that_need_nobody() {
    let spared = |seed| {
        let mut night = Night::left_in_the_morning(seed);
        let whole = night.look_with_new_daemon().runs;
        let brief = night.look_with_new_daemon_and(|watch| watch.skips_quiet_runs = true).runs;
        for (root, run) in &whole {
            let needs_nobody = matches!(run.0, Condition::Ended(_) | Condition::Idle);
            assert!(brief.get(root).map_or(needs_nobody, |told| told == run), "seed {seed}: {root}");
        }
        whole.len() - brief.len()
    };
    assert!((0..6).into_par_iter().map(spared).sum::<usize>() > 0);
}

#[test]
fn a_lost_database_is_rebuilt_from_journals_and_logs() {
    let holds = |look: &Look| {
        let of_runs =
            look.runs.iter().filter_map(|(root, (_, state))| Some((root.clone(), state.as_ref()?.hold.clone()?)));
        Vec::from_iter(of_runs)
    };
    let rebuild = |seed| {
        let mut night = Night::left_in_the_morning(seed);
        let before = night.look_with_new_daemon();
        night.world.disk.rows.clear();
        let after = night.look_with_new_daemon();
        let logged = night.world.home.agents.iter().flat_map(|agent| &agent.log).map(|logged| cost_of(logged.tokens));
        assert_eq!(after.day.cost.known.0, logged.sum::<u64>(), "seed {seed}");
        assert_eq!((holds(&after), after.day.held_at), (holds(&before), before.day.held_at), "seed {seed}");
        holds(&after).len()
    };
    assert!((0..8).into_par_iter().map(rebuild).sum::<usize>() > 0);
}

#[test]
fn a_daemon_that_runs_for_days_drops_the_summaries_of_old_runs() {
    let dropped = |seed| {
        let mut night = Night::left_in_the_morning(seed);
        night.world.home.agents.iter_mut().for_each(|agent| agent.listing.loaded = false);
        let summaries = |night: &Night| night.world.disk.rows.keys().filter(|key| key.0 == Table::Summaries).count();
        night.open_client(Role::Command, 0);
        night.wait(10 * SECOND, |_| false);
        let before = summaries(&night);

        night.world.home.clock.now += 3 * DAY;
        night.wait(20 * SECOND, |_| false);

        assert_eq!(summaries(&night), 0, "seed {seed}");
        before
    };
    assert!((0..8).into_par_iter().map(dropped).sum::<usize>() > 0);
}
