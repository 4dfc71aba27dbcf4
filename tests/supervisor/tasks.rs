//! Nights with a queue: an operator gives tasks and withdraws some, and a model of the calls that start one.

use std::collections::BTreeMap;

use dsh_watch::domain::link_error::RpcError;
use dsh_watch::domain::queue::{Folder, Launched, Offer, Request};
use dsh_watch::domain::when::When;
use dsh_watch::domain::{MINUTE, Millis, SECOND, SessionId};
use dsh_watch::protocol::order::Order;
use dsh_watch::protocol::queue::QueueOrder;
use dsh_watch::protocol::{Ask, Role};
use dsh_watch::supervisor::messages::{HarnessId, Input};
use rayon::prelude::*;

use crate::home::Work;
use crate::night::{Night, World};
use crate::number_from;

const NIGHTS_IN_CI: u64 = 120;
const MOST_TASKS: usize = 6;

/// A try to start a task, whose next call is on its way. That arrives whatever becomes of the daemon.
pub struct Launching {
    pub task: SessionId,
    pub cwd: String,
    pub harness: usize,
    pub call: Call,
    pub arrives_at: Millis,
    pub sender: (u32, HarnessId),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Look,
    Create,
    Prompt,
}

pub fn offer(folders: Vec<String>) -> Offer {
    let found = |path: String| (path.clone(), Ok(Folder { path, cannot_commit: false }));
    Offer { folders: folders.into_iter().map(found).collect(), ..Offer::default() }
}

pub fn is_task(root: &SessionId) -> bool {
    root.as_str().starts_with("task-")
}

impl Night {
    /// Each order is a command of its own, as `run` and `stop` are.
    pub fn use_queue(&mut self) {
        let known = Vec::from_iter(self.world.ledger.tasks.keys().cloned());
        let (now, earlier) = (self.now(), self.rng.choice(&known).cloned());
        let ask = match (self.rng.u32(0..12), earlier) {
            (0..4, earlier) if known.len() < MOST_TASKS => {
                let request = Request {
                    id: format!("task-{}", known.len()).as_str().into(),
                    text: "Do the task".into(),
                    cwd: format!("/srv/project-{}", self.rng.u32(0..3)),
                    after: earlier.filter(|_| self.rng.u32(0..3) == 0).map(|id| id.to_string()),
                    at: (self.rng.u32(0..4) == 0).then(|| When::In(self.rng.i64(0..30 * SECOND))),
                    ..Request::default()
                };
                self.world.ledger.on_task_given(&request);
                Ask::Queue(QueueOrder { tasks: vec![request], ..QueueOrder::default() })
            }
            (4, Some(root)) if self.world.ledger.tasks[&root].started_at.is_none() => {
                let id = root.as_str()["task-".len()..].parse().unwrap();
                self.world.ledger.on_order("the command line", &root, &Order::Stop);
                self.world.ledger.tasks.get_mut(&root).unwrap().may_be_stopped = true;
                Ask::Order { id, root, order: Order::Stop, seen: 0 }
            }
            _ => return,
        };
        self.open_client(Role::Command, 0).errand = Some((now, ask));
    }

    pub fn deliver_launches(&mut self) {
        let (now, World { home, launches, ledger, .. }) = (self.now(), &mut self.world);
        for mut launch in Vec::from_iter(launches.extract_if(.., |launch| launch.arrives_at <= now)) {
            let agent = home.agents.iter().position(|agent| agent.listing.id == launch.task);
            let has_begun = agent.is_some_and(|agent| !home.agents[agent].log.is_empty());
            let outcome = match (launch.call, agent) {
                _ if !home.harnesses[launch.harness].is_reachable(now) => Some(Launched::Interrupted(RpcError::Down)),
                (Call::Look, _) if has_begun => Some(Launched::Begun),
                (Call::Look, _) | (Call::Create, Some(_)) => None,
                (Call::Create, None) => {
                    home.create_named(launch.harness, launch.task.clone(), launch.cwd.clone());
                    None
                }
                (Call::Prompt, agent) => {
                    // The harness drops a prompt whose request id it has had.
                    if !has_begun {
                        ledger.on_task_started(&launch.task, home);
                        home.start_task(
                            launch.harness,
                            agent.unwrap(),
                            Work { is_runaway: false, steps: self.rng.u32(1..4) },
                        );
                    }
                    Some(Launched::Begun)
                }
            };
            let daemon = self.daemon.as_mut().filter(|daemon| daemon.pid == launch.sender.0);
            match (daemon.and_then(|daemon| daemon.wires.get_mut(&launch.sender.1)), outcome) {
                (Some(wire), Some(outcome)) => wire.arrive(Input::Launched(launch.task, outcome), now),
                (Some(_), None) => {
                    launch.call = if launch.call == Call::Look { Call::Create } else { Call::Prompt };
                    launches.push(Launching { arrives_at: now + self.rng.i64(1..400), ..launch });
                }
                (None, _) => ledger.tell(format!("the start of {} is cut off", launch.task)),
            }
        }
        self.strike_while_task_starts();
    }

    /// A start is over too soon to be hit by chance.
    fn strike_while_task_starts(&mut self) {
        let is_fresh = |facts: &crate::invariants::TaskFacts| facts.started_at == Some(self.now());
        let is_starting = !self.world.launches.is_empty() || self.world.ledger.tasks.values().any(is_fresh);
        match self.rng_if(is_starting && self.is_stormy()).map(|rng| rng.u32(0..24)) {
            Some(0) => {
                self.daemon.iter_mut().for_each(|daemon| daemon.is_killed = true);
                self.world.ledger.starts_struck += 1;
            }
            Some(1) => {
                self.crash_harness(0, 3 * SECOND);
                self.world.ledger.starts_struck += 1;
            }
            _ => {}
        }
    }

    fn rng_if(&mut self, is_needed: bool) -> Option<&mut fastrand::Rng> {
        is_needed.then_some(&mut self.rng)
    }

    /// Once all is calm, each task has started, or the daemon says which person it waits for.
    fn play_with_tasks(&mut self) -> Result<(), String> {
        self.has_tasks = true;
        self.play()?;
        self.wait(3 * MINUTE, |night| night.world.ledger.tasks.values().all(|facts| !facts.is_owed()));
        self.world.clients.retain(|client| client.is_lasting());
        self.open_client(Role::Command, 0);
        self.wait(10 * SECOND, |night| night.world.clients.last().unwrap().view.as_ref().is_some_and(|it| it.is_read));
        self.wait(SECOND, |_| false);
        let World { ledger, clients, .. } = &mut self.world;
        ledger.check_tasks_started(clients.last().unwrap());
        ledger.breach.clone().map_or(Ok(()), Err)
    }
}

#[test]
fn each_task_starts_once_and_in_its_turn() {
    let play = |seed| {
        let mut night = Night::new(seed);
        (night.play_with_tasks().err().map(|breach| format!("TASK_NIGHT={seed}: {breach}")), night.world.ledger)
    };
    if let Some(seed) = number_from("TASK_NIGHT") {
        let (breach, ledger) = play(seed);
        println!("{}", ledger.story.join("\n"));
        return assert_eq!(breach, None);
    }
    let nights = number_from("NIGHTS").unwrap_or(NIGHTS_IN_CI);
    let count = |(breach, ledger): (_, crate::ledger::Ledger)| {
        let tasks = || ledger.tasks.values();
        let counts = [
            ("started", tasks().filter(|facts| facts.started_at.is_some()).count()),
            (
                "started after another",
                tasks().filter(|facts| facts.started_at.is_some() && facts.after.is_some()).count(),
            ),
            ("withdrawn", tasks().filter(|facts| facts.is_withdrawn).count()),
            ("lost in a crash", tasks().filter(|facts| facts.losses > 0).count()),
            ("struck while starting", ledger.starts_struck),
        ];
        (breach, counts)
    };
    let (breaches, counts): (Vec<_>, Vec<_>) = (0..nights).into_par_iter().map(play).map(count).unzip();
    let breaches = Vec::from_iter(breaches.into_iter().flatten());
    assert!(breaches.is_empty(), "{} of {nights} nights failed:\n{}", breaches.len(), breaches.join("\n"));
    let mut totals = BTreeMap::<_, usize>::new();
    counts.into_iter().flatten().for_each(|(what, count)| *totals.entry(what).or_default() += count);
    println!("{nights} nights: {totals:#?}");
    assert!(totals.values().all(|count| *count as u64 >= nights / 20), "{totals:?}");
}
