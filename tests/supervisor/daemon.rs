//! A model of the daemon: the real supervisor, and what carries out its outputs. It can die between any two of them.

use std::collections::BTreeMap;

use dsh_watch::checkpoint::jobs as checkpoint;
use dsh_watch::delivery::error::CallError;
use dsh_watch::delivery::ntfy::Inbox;
use dsh_watch::delivery::outbox::Job;
use dsh_watch::delivery::parcel::Parcel;
use dsh_watch::domain::link_error::RpcError;
use dsh_watch::domain::queue::Launched;
use dsh_watch::domain::record::StoreProblem;
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::follow::ReadRequest;
use dsh_watch::follow::run::Replay;
use dsh_watch::protocol::plugin::Outgoing;
use dsh_watch::supervisor::messages::{HarnessId, Input, Output, StoredLogs};
use dsh_watch::supervisor::{LINGER, Machine, Supervisor};
use fastrand::Rng;

use crate::home::{Agent, Home};
use crate::night::World;
use crate::settings::files;
use crate::tasks::{Call, Launching, offer};
use crate::wire::Wire;

/// How long a daemon that stops stays for the calls that are on their way.
const LAST_CALLS: Millis = 2 * SECOND;

pub struct Daemon {
    pub pid: u32,
    pub wires: BTreeMap<HarnessId, Wire>,
    pub frozen_until: Millis,
    /// It is killed in place of the output that follows this many which change anything.
    pub outputs_left: Option<u32>,
    pub is_killed: bool,
    /// When it was told to stop.
    pub stopping_since: Option<Millis>,
    /// The runs whose whole log it has read, over the wire or from the files.
    pub runs_read: Vec<SessionId>,
    supervisor: Supervisor,
    /// Of the disk, the home and the ntfy server, each with the time at which it comes.
    answers: Vec<(Millis, Input)>,
    /// Of the store of checkpoints, each with the time at which it is done.
    jobs: Vec<(Millis, checkpoint::Job)>,
    /// The channel whose taps it listens for, and how many it has been given.
    listening: Option<(String, usize)>,
    has_store_problem: bool,
    /// How far it knows the clock to have been set back.
    behind: Millis,
    needed_at: Millis,
    rng: Rng,
}

impl Daemon {
    pub fn start(pid: u32, world: &World, mut rng: Rng) -> Self {
        let (clock, mut codes) = (world.home.clock, 0);
        let new_code = Box::new(move || {
            codes += 1;
            format!("code-{pid}-{codes}")
        });
        let machine = Machine { name: "night".into(), new_code, stagger_pct: rng.u8(0..=100) };
        let first = [Input::Settings(files(), world.setup.clone().into()), Input::Stored(world.disk.stored())];
        Self {
            pid,
            wires: BTreeMap::new(),
            frozen_until: 0,
            outputs_left: None,
            is_killed: false,
            stopping_since: None,
            runs_read: Vec::new(),
            supervisor: Supervisor::new(machine, clock.wall()),
            answers: first.map(|input| (clock.now, input)).into(),
            jobs: Vec::new(),
            listening: None,
            has_store_problem: false,
            behind: clock.behind,
            needed_at: clock.now,
            rng,
        }
    }

    pub fn is_awake(&self, now: Millis) -> bool {
        now >= self.frozen_until && !self.is_killed
    }

    pub fn stop(&mut self, now: Millis) {
        if self.stopping_since.is_none() {
            self.stopping_since = Some(now);
            self.answers.push((now, Input::Stopping));
        }
    }

    pub fn has_stopped(&self, now: Millis) -> bool {
        let is_told = self.answers.iter().all(|(_, input)| !matches!(input, Input::Stopping));
        let is_done = |since| !self.supervisor.has_calls_under_way() || now - since >= LAST_CALLS;
        is_told && self.stopping_since.is_some_and(is_done)
    }

    pub fn is_idle(&self, now: Millis) -> bool {
        now - self.needed_at >= LINGER
    }

    pub fn deadline(&self, now: Millis) -> Millis {
        let own = self.supervisor.deadline().saturating_add(self.behind).min(now + SECOND);
        let answers = self.answers.iter().map(|(at, _)| *at).chain(self.jobs.iter().map(|(at, _)| *at));
        answers.chain(self.wires.values().filter_map(Wire::deadline)).fold(own, Millis::min).max(self.frozen_until)
    }

    /// Takes what has arrived, and then a tick. Returns whether there was anything to do.
    pub fn advance(&mut self, world: &mut World) -> bool {
        let clock = world.home.clock;
        if !self.is_awake(clock.now) {
            return false;
        }
        let mut inputs = self.take_arrived(world);
        if clock.behind != self.behind {
            inputs.insert(0, Input::ClockSet(std::mem::replace(&mut self.behind, clock.behind) - clock.behind));
        }
        let has_inputs = !inputs.is_empty();
        if has_inputs || self.supervisor.deadline() <= clock.wall() {
            inputs.into_iter().chain([Input::Tick]).for_each(|input| self.handle(input, world));
            if self.supervisor.is_needed() {
                self.needed_at = clock.now;
            }
        }
        self.wires.values_mut().for_each(|wire| wire.listen(world));
        has_inputs
    }

    fn take_arrived(&mut self, world: &mut World) -> Vec<Input> {
        let now = world.home.clock.now;
        let mut inputs = Vec::from_iter(self.answers.extract_if(.., |(at, _)| *at <= now).map(|(_, input)| input));
        for (_, job) in self.jobs.extract_if(.., |(at, _)| *at <= now) {
            inputs.push(Input::Checkpoint(world.ledger.store.carry_out(job, now < world.disk.full_until)));
        }
        world.plugins.iter_mut().for_each(|plugin| inputs.append(&mut plugin.unread));
        for client in &mut world.clients {
            let arrived = client.unread.iter().take_while(|(at, _)| *at <= now).count();
            inputs.extend(client.unread.drain(..arrived).map(|(_, input)| input));
        }
        self.wires.values_mut().for_each(|wire| inputs.extend(wire.take_arrived(now)));
        if let Some((channel, read)) = self.listening.as_mut().filter(|_| now >= world.phone.down_until) {
            let taps = &world.phone.replies[std::mem::replace(read, world.phone.replies.len())..];
            inputs.extend(taps.iter().map(|tap| Input::Heard(channel.clone(), Inbox::Taps, tap.clone(), 0)));
        }
        let has_problem = !world.disk.flush(now);
        if std::mem::replace(&mut self.has_store_problem, has_problem) != has_problem {
            let problem = has_problem.then(|| StoreProblem::JournalNotWritten("No space left on device".into()));
            inputs.push(Input::StoreProblems(Vec::from_iter(problem)));
        }
        inputs
    }

    fn handle(&mut self, input: Input, world: &mut World) {
        if self.is_killed {
            return;
        }
        if let Input::Called(_, job, _) = &input {
            world.ledger.on_answer_of_server(job);
        }
        self.supervisor.handle(input, world.home.clock.wall());
        while let Some(output) = self.supervisor.poll_output() {
            if let Some(left) = self.outputs_left.as_mut().filter(|_| changes_anything(&output)) {
                if *left == 0 {
                    world.ledger.on_death_before(&output);
                    return self.is_killed = true;
                }
                *left -= 1;
            }
            self.carry_out(output, world);
        }
    }

    fn carry_out(&mut self, output: Output, world: &mut World) {
        let World { home, plugins, clients, disk, ledger, sent, launches, .. } = world;
        let now = home.clock.now;
        match output {
            Output::ToPlugin(connection, message) => {
                let plugin = plugins.iter_mut().find(|plugin| plugin.connection == Some(connection));
                plugin.into_iter().zip([message]).for_each(|(plugin, message)| plugin.obey(message, home, ledger));
            }
            Output::ToClient(connection, reply) => {
                if let Some(client) = clients.iter_mut().find(|client| client.connection == Some(connection)) {
                    ledger.on_reply(client, &reply);
                    client.hear(reply);
                }
            }
            Output::OpenLink(id, location) => {
                let harness = home.harnesses.iter().position(|harness| harness.is_at(&location.address)).unwrap();
                let wire = self.wires.entry(id).or_insert_with(|| Wire::open(id, harness, now, self.rng.fork()));
                if std::mem::replace(&mut wire.harness, harness) != harness {
                    ledger.fail(1, format!("the link to one harness was turned to {}", location.address));
                }
            }
            Output::Reconnect(id) => self.wires.get_mut(&id).into_iter().for_each(|wire| wire.reconnect(now)),
            Output::CloseLink(id) => drop(self.wires.remove(&id)),
            Output::Probe(id, is_on) => {
                self.wires.get_mut(&id).into_iter().for_each(|wire| wire.probe_at = is_on.then_some(now));
            }
            Output::Read { harness, root, request, .. } => {
                self.runs_read.extend(matches!(request, ReadRequest::History { .. }).then(|| root.clone()));
                if let Some(wire) = self.wires.get_mut(&harness) {
                    wire.read(root, request, home);
                }
            }
            Output::Execute(id, root, commands) => {
                for command in commands {
                    let wire = self.wires.get(&id).filter(|wire| wire.is_up());
                    ledger.on_command(&command, wire.map(|wire| wire.harness), home);
                    match wire {
                        Some(wire) => sent.push(wire.send(self.pid, root.clone(), command, now)),
                        None => self.answer(Input::Executed(root.clone(), command, Err(RpcError::Down)), 1, now),
                    }
                }
            }
            Output::ReadOffer { client, folders, .. } => {
                self.answer(Input::Offered(client, Ok(offer(folders))), 100, now)
            }
            Output::Launch(id, task) => match self.wires.get(&id).filter(|wire| wire.is_up()) {
                Some(&Wire { harness, .. }) => {
                    let (arrives_at, sender) = (now + self.rng.i64(1..150), (self.pid, id));
                    ledger.tell(format!("the daemon tries to start {}", task.id));
                    launches.push(Launching {
                        task: task.id,
                        cwd: task.cwd,
                        harness,
                        call: Call::Look,
                        arrives_at,
                        sender,
                    });
                }
                None => self.answer(Input::Launched(task.id, Launched::Interrupted(RpcError::Down)), 1, now),
            },
            Output::ReadJournal(root) => self.answer(Input::Journal(root.clone(), disk.journal(&root), None), 20, now),
            Output::Append(root, entry) => {
                ledger.on_entry(&root, &entry, home);
                disk.unwritten_entries.push((root, entry));
                disk.flush(now);
            }
            Output::Save(rows) => {
                rows.iter().for_each(|row| ledger.on_row(row, home));
                disk.unwritten_rows.extend(rows);
                disk.flush(now);
            }
            Output::ScanHome(id, _) => self.answer(Input::HomeScanned(id, scan(home)), 200, now),
            Output::ReadStoredRun { harness, sessions, mut replay, .. } => {
                let root = sessions[0].clone();
                disk.journal(&root).into_iter().for_each(|entry| replay.entry(entry));
                self.runs_read.push(root.clone());
                self.answer(Input::StoredRunRead(harness, root, Some(replayed(replay, &sessions, home))), 200, now);
            }
            Output::Checkpoint(job) => self.jobs.push((now + self.rng.i64(1..60), job)),
            Output::Call(channel, job, parcel) => self.call(channel, job, &parcel, world),
            Output::Listen(channel, server) => self.listening = server.map(|_| (channel, 0)),
            Output::CheckMethods(_) | Output::Discovery(..) | Output::PrepareReport(_) => {}
        }
    }

    fn answer(&mut self, input: Input, within: Millis, now: Millis) {
        self.answers.push((now + self.rng.i64(1..=within), input));
    }

    fn call(&mut self, channel: String, job: Job, parcel: &Parcel, World { phone, ledger, home, .. }: &mut World) {
        let (now, is_up) = (home.clock.now, home.clock.now >= phone.down_until);
        ledger.on_call(&job, parcel, is_up.then_some(&mut *phone));
        let takes = if !is_up && phone.hangs { parcel.time_limit() } else { self.rng.i64(1..150) };
        self.answers.push((
            now + takes,
            Input::Called(channel, job, if is_up { Ok(String::new()) } else { Err(CallError::other("down")) }),
        ));
    }
}

/// A death before any other output is the same as one before the next of these.
fn changes_anything(output: &Output) -> bool {
    match output {
        Output::ToPlugin(_, message) => !matches!(message, Outgoing::Standing { .. } | Outgoing::Pong),
        output => matches!(
            output,
            Output::Execute(..) | Output::Launch(..) | Output::Append(..) | Output::Save(_) | Output::Call(..)
        ),
    }
}

fn scan(home: &Home) -> BTreeMap<SessionId, StoredLogs> {
    let describe = |root: SessionId| {
        let modified = home.members(&root).map(Agent::written).max().unwrap_or(0);
        let sessions = home.members(&root).map(|agent| agent.listing.id.clone()).collect();
        let (root_modified, is_locked) = (home.agent(&root).written(), home.agent(&root).listing.loaded);
        let logs = StoredLogs { sessions, cwd: String::new(), modified, root_modified, is_locked };
        (root, logs)
    };
    home.roots().into_iter().map(describe).collect()
}

fn replayed(mut replay: Replay, sessions: &[SessionId], home: &Home) -> Replay {
    sessions[1..].iter().for_each(|child| replay.engine().introduce(child, &sessions[0]));
    let mut events = Vec::from_iter(sessions.iter().flat_map(|id| home.agent(id).log.iter().map(move |it| (id, it))));
    events.sort_by_key(|(_, logged)| logged.at);
    events.into_iter().for_each(|(agent, logged)| replay.event(agent, &logged.event));
    replay
}
