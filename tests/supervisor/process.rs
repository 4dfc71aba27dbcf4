//! A model of a console or a guard: a real supervisor, and the link, the feeds and the files that its host would give it.

use std::collections::{BTreeMap, VecDeque};

use dsh_watch::delivery::Pulse;
use dsh_watch::delivery::outbox::{Attempt, Rank, Sender};
use dsh_watch::delivery::station::{Shelf, Station};
use dsh_watch::domain::command::{Address, Command};
use dsh_watch::domain::link::{Extent, FeedEvent, Greeting, HostEvent, LinkEvent, Start};
use dsh_watch::domain::link_error::RpcError;
use dsh_watch::domain::message::Purpose;
use dsh_watch::domain::notify::{Detail, NotifySettings};
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::protocol::{JudgeEvent, Lease, Role, ToJudge};
use dsh_watch::supervisor::messages::{Input, Note, Output, Setup, Sight};
use dsh_watch::supervisor::post::Post;
use dsh_watch::supervisor::run::Replay;
use dsh_watch::supervisor::{Connected, Supervisor};
use fastrand::Rng;

use crate::harness::Harness;
use crate::ledger::{Ledger, Maker};
use crate::machine::Machine;
use crate::phone::{PhoneShelf, channel};
use crate::plugin::Plugin;

/// How many events a feed's tail has.
const TAIL: usize = 12;

/// All that a process reaches.
pub struct World<'a> {
    pub harness: &'a mut Harness,
    pub plugin: Option<&'a mut Plugin>,
    pub machine: &'a mut Machine,
    pub ledger: &'a mut Ledger,
}

struct Feed {
    serial: u64,
    agent: usize,
    start: Start,
    /// How much of the log it has reported, and how many of the log's cuts it knew of then.
    told: Option<(usize, usize)>,
    is_new_connection: bool,
}

/// A link that carries nothing. The process learns of it at `noticed_at`.
struct Cut {
    noticed_at: Option<Millis>,
    why: RpcError,
    until: Millis,
}

enum Outbound {
    Command(SessionId, Command),
    ToJudge(u64, ToJudge),
}

pub struct Process {
    pub pid: u32,
    pub machine: usize,
    pub supervisor: Supervisor,
    pub frozen_until: Millis,
    /// Until then a proxy lets nothing through on the judge's route.
    pub route_blocked_until: Millis,
    /// What it sends next is held up until then.
    pub held_up_until: Option<Millis>,
    /// Of each message, each way.
    latency: Millis,
    cut: Option<Cut>,
    judge_line: Option<u64>,
    news_read: usize,
    spending_read: usize,
    feeds: Vec<Feed>,
    entries_read: BTreeMap<SessionId, usize>,
    inbound: VecDeque<(Millis, Input)>,
    outbound: Vec<(Millis, Outbound)>,
    rebuilds: Vec<(Millis, Input)>,
    post: Post<PhoneShelf>,
    notify: NotifySettings,
    /// Calls to the ntfy server, with the time and the outcome of their answer.
    calls: Vec<(Millis, Attempt, Result<(), String>)>,
    replies_read: usize,
    next_delivery: Millis,
    rng: Rng,
}

fn greeting(harness: &Harness) -> Greeting {
    Greeting { listings: harness.listings(), ..Greeting::default() }
}

impl Process {
    pub fn start(role: Role, setup: Setup, machine: usize, mut rng: Rng, world: &mut World) -> Self {
        let (pid, now) = (setup.pid, world.harness.now);
        let plugin = world.plugin.as_ref().map(|plugin| plugin.state());
        let connected = Connected { address: "harness".into(), greeting: greeting(world.harness), plugin };
        let (mut shelf, notify) =
            (PhoneShelf { phone: world.machine.phone.clone(), pid, read: 0 }, setup.notify.clone());
        let rank = if role == Role::Guard { Rank::Guard } else { Rank::Console };
        shelf.attend(rank);
        let mut process = Self {
            post: Post::new(Station::new(channel(), shelf, Sender { rank, pid })),
            notify,
            calls: Vec::new(),
            replies_read: 0,
            next_delivery: 0,
            pid,
            machine,
            supervisor: Supervisor::new(role, setup, connected, now),
            frozen_until: 0,
            route_blocked_until: 0,
            held_up_until: None,
            latency: [1, 5, 40, 150][rng.usize(0..4)],
            cut: None,
            judge_line: None,
            news_read: 0,
            spending_read: 0,
            feeds: Vec::new(),
            entries_read: BTreeMap::new(),
            inbound: VecDeque::new(),
            outbound: Vec::new(),
            rebuilds: Vec::new(),
            rng,
        };
        process.repeat_requests(world.harness);
        process.handle(Input::FollowAll { may_be_held: Vec::new() }, world);
        process
    }

    pub fn is_awake(&self, now: Millis) -> bool {
        now >= self.frozen_until
    }

    /// Whether it can see all that happens.
    pub fn is_well(&self, now: Millis) -> bool {
        let is_held_up = self.outbound.iter().any(|(at, _)| *at > now + self.latency);
        self.is_awake(now) && self.cut.is_none() && now >= self.route_blocked_until && !is_held_up
    }

    /// Whether it has been given all that the logs hold.
    pub fn has_read_all(&self, now: Millis) -> bool {
        self.is_awake(now) && self.cut.is_none() && self.inbound.is_empty()
    }

    pub fn deadline(&self) -> Millis {
        let cut = self.cut.as_ref().map(|cut| cut.noticed_at.unwrap_or(cut.until));
        let arrivals = self.inbound.front().into_iter().chain(&self.rebuilds).map(|(at, _)| *at);
        let own = arrivals.chain(cut).fold(self.supervisor.deadline(), Millis::min).max(self.frozen_until);
        self.outbound.iter().map(|(at, _)| *at).fold(own, Millis::min)
    }

    /// With `silent_for`, the sockets look open for that long.
    pub fn cut_link(&mut self, silent_for: Millis, until: Millis, now: Millis, plugin: Option<&mut Plugin>) {
        let why = if silent_for > 0 { RpcError::Silent(silent_for) } else { RpcError::down() };
        let cut = self.cut.get_or_insert(Cut { noticed_at: Some(now + silent_for), why, until });
        cut.until = cut.until.max(until);
        self.close_judge_line(plugin);
    }

    pub fn close_judge_line(&mut self, plugin: Option<&mut Plugin>) -> bool {
        self.judge_line.take().zip(plugin).map(|(line, plugin)| plugin.close_line(line)).is_some()
    }

    /// What it has sent arrives, also while it is frozen.
    pub fn deliver(&mut self, world: &mut World) {
        let now = world.harness.now;
        for (_, message) in self.outbound.extract_if(.., |(at, _)| *at <= now).collect::<Vec<_>>() {
            match message {
                Outbound::ToJudge(line, message) => {
                    world.plugin.iter_mut().for_each(|plugin| plugin.receive(line, &message))
                }
                Outbound::Command(root, command) => {
                    let outcome =
                        if self.cut.is_some() { Err(RpcError::down()) } else { world.harness.execute(&command) };
                    if matches!(&command, Command::Prompt { request_id, .. } if Purpose::of(request_id) == Some(Purpose::Release))
                    {
                        // What a release allows is counted from its arrival.
                        world.ledger.beliefs.count_resends_anew(&root);
                    }
                    self.arrive(Input::Executed { root, command, outcome }, now);
                }
            }
        }
    }

    /// Takes what has arrived, and then a tick.
    pub fn advance(&mut self, world: &mut World) {
        let now = world.harness.now;
        if !self.is_awake(now) {
            return;
        }
        self.mend_link(world);
        let arrived = self.inbound.iter().take_while(|(at, _)| *at <= now).count();
        let rebuilt = self.rebuilds.extract_if(.., |(at, _)| *at <= now);
        let inputs: Vec<_> = self.inbound.drain(..arrived).chain(rebuilt).map(|(_, input)| input).collect();
        if !inputs.is_empty() || self.supervisor.deadline() <= now {
            let spent = world.machine.spending[self.spending_read..].to_vec();
            self.spending_read += spent.len();
            inputs.into_iter().chain([Input::Spent(spent), Input::Tick]).for_each(|input| self.handle(input, world));
            self.deliver_wakeups(world);
        }
    }

    fn deliver_wakeups(&mut self, world: &mut World) {
        let (now, phone) = (world.harness.now, world.machine.phone.clone());
        if now < self.next_delivery && self.calls.is_empty() {
            return;
        }
        self.next_delivery = now + SECOND / 2;
        for (_, attempt, outcome) in self.calls.extract_if(.., |(at, ..)| *at <= now) {
            self.post.station.finish(attempt, outcome, now);
        }
        let is_up = now >= phone.borrow().down_until;
        let replies = phone.borrow().replies[self.replies_read..].to_vec();
        for reply in replies.into_iter().filter(|_| is_up) {
            self.replies_read += 1;
            self.post.on_reply(reply);
        }
        self.post.follow(Some(&mut self.supervisor), now);
        self.carry_out(world);
        while let Some((attempt, parcel)) = self.post.station.take_job(&self.notify, &Pulse::default(), now) {
            world.ledger.tell(format!("{} calls ntfy (up: {is_up}): {:?}", self.pid, attempt.job));
            if is_up {
                let received = phone.borrow_mut().receive(&attempt, &parcel, &self.post.station.outbox, now);
                world.ledger.on_delivery(received, self.post.station.outbox.failure.is_some());
            }
            let takes = if !is_up && phone.borrow().hangs { parcel.time_limit() - SECOND } else { self.latency };
            self.calls.push((now + takes, attempt, if is_up { Ok(()) } else { Err("down".into()) }));
        }
    }

    /// Puts on its link what the harness and the plugin have to say. A frozen process reads no socket.
    pub fn listen(&mut self, world: &mut World) {
        let (harness, now) = (&*world.harness, world.harness.now);
        if self.cut.is_some() || !self.is_awake(now) {
            return;
        }
        for event in &harness.news[std::mem::replace(&mut self.news_read, harness.news.len())..] {
            self.arrive(Input::Link(LinkEvent::Host(event.clone())), now);
        }
        for at in 0..self.feeds.len() {
            for event in self.feeds[at].read(harness) {
                let Feed { serial, agent, .. } = self.feeds[at];
                self.arrive(Input::Feed { serial, agent: harness.agents[agent].listing.id.clone(), event }, now);
            }
        }
        let Some(plugin) = &mut world.plugin else { return };
        if now < self.route_blocked_until {
            if self.close_judge_line(Some(plugin)) {
                self.arrive(Input::Judge(JudgeEvent::Lost), now);
            }
            return;
        }
        let line = *self.judge_line.get_or_insert_with(|| plugin.open_line());
        for message in std::mem::take(plugin.lines.get_mut(&line).unwrap()) {
            self.arrive(Input::Judge(JudgeEvent::Said(message)), now);
        }
    }

    pub fn handle(&mut self, input: Input, world: &mut World) {
        self.supervisor.handle(input, world.harness.now);
        self.carry_out(world);
    }

    fn carry_out(&mut self, world: &mut World) {
        let now = world.harness.now;
        while let Some(output) = self.supervisor.poll_output() {
            if let Some(answer) = self.perform(output, world) {
                self.supervisor.handle(answer, now);
            }
        }
    }

    fn perform(&mut self, output: Output, world: &mut World) -> Option<Input> {
        let (now, maker) = (world.harness.now, Maker::Process { pid: self.pid, machine: self.machine });
        match output {
            Output::Look(roots) => {
                let look = |root| {
                    let lease = world.machine.look(&root, self.pid, now);
                    self.sight(root, lease, world.machine)
                };
                return Some(Input::Looked(roots.into_iter().map(look).collect()));
            }
            Output::TakeLease(root, claim) => {
                let lease = world.machine.take(&root, claim, now);
                world.ledger.tell(format!("{} asks for the lease of {root}: {}", self.pid, lease == Lease::Ours));
                return Some(Input::Looked(vec![self.sight(root, lease, world.machine)]));
            }
            Output::Append(root, entry) => {
                let outcome = world.machine.append(&root, &entry, now);
                world.ledger.on_entry(maker, &root, &entry, outcome.is_ok());
                return Some(Input::Appended { root, entry, outcome });
            }
            Output::Spent(record) => world.machine.spending.push(record),
            Output::UpdateClaim(root, claim) => world.machine.update(&root, claim, now),
            Output::DropLease(root) => world.machine.release(&root, self.pid),
            Output::Feed { serial, listing, start, .. } => {
                let agent = world.harness.index(&listing.id);
                self.feeds.push(Feed { serial, agent, start, told: None, is_new_connection: true });
            }
            Output::Rebuild { serial, root, logs, replay } => {
                let outcome =
                    if self.cut.is_some() { Err(RpcError::down()) } else { Ok(rebuild(replay, &logs, world.harness)) };
                self.rebuilds.push((now + self.rng.i64(10..1_500), Input::Rebuilt { serial, root, outcome }));
            }
            Output::Execute { root, commands } => {
                for command in commands {
                    world.ledger.on_command((self.pid, self.machine), &command, self.cut.is_some(), world.harness);
                    self.send(Outbound::Command(root.clone(), command), now);
                }
            }
            Output::ToJudge(message) => {
                self.judge_line.into_iter().for_each(|line| self.send(Outbound::ToJudge(line, message.clone()), now));
            }
            Output::Reconnect => self.cut_link(0, now + 100, now, world.plugin.as_deref_mut()),
            Output::Wake(announcement) => {
                let runs_command = self.post.announce(&announcement, Detail::Full, now);
                world.ledger.on_wakeup(self.pid, self.machine, &announcement, runs_command);
            }
            Output::Note(note) => {
                self.post.on_note(&note, now);
                if let Note::Refused(root, refusal) = note {
                    world.ledger.on_refusal(&root, &refusal);
                }
            }
            Output::Forget(_) | Output::Typing(..) => {}
        }
        None
    }

    fn sight(&mut self, root: SessionId, lease: Lease, machine: &Machine) -> Sight {
        let journal = machine.journal(&root);
        let read = self.entries_read.insert(root.clone(), journal.len()).unwrap_or(0);
        Sight { entries: journal[read..].to_vec(), root, lease, typing: None }
    }

    fn mend_link(&mut self, world: &mut World) {
        let now = world.harness.now;
        let Some(cut) = &mut self.cut else { return };
        if cut.noticed_at.take_if(|at| *at <= now).is_some() {
            let why = cut.why.clone();
            self.arrive(Input::Link(LinkEvent::Down(why)), now);
            self.arrive(Input::Judge(JudgeEvent::Lost), now);
        } else if cut.noticed_at.is_none() && cut.until <= now {
            self.cut = None;
            self.arrive(Input::Link(LinkEvent::Up(greeting(world.harness))), now);
            self.repeat_requests(world.harness);
            self.feeds.iter_mut().for_each(|feed| feed.is_new_connection = true);
        }
    }

    fn repeat_requests(&mut self, harness: &Harness) {
        self.news_read = harness.news.len();
        for waiting in &harness.waiting {
            self.arrive(Input::Link(LinkEvent::Host(HostEvent::RequestOpened(waiting.request.clone()))), harness.now);
        }
    }

    fn arrive(&mut self, input: Input, now: Millis) {
        self.inbound.push_back((now + self.latency, input));
    }

    fn send(&mut self, message: Outbound, now: Millis) {
        let to_judge = self.outbound.iter().filter(|(_, earlier)| matches!(earlier, Outbound::ToJudge(..)));
        // Each command has a connection of its own, but the line to the judge keeps its order.
        let behind = to_judge.map(|(at, _)| *at).max().filter(|_| matches!(message, Outbound::ToJudge(..)));
        self.outbound.push(((now + self.latency).max(self.held_up_until.max(behind).unwrap_or(0)), message));
    }
}

impl Feed {
    fn read(&mut self, harness: &Harness) -> Vec<FeedEvent> {
        let agent = &harness.agents[self.agent];
        let end = agent.log.len();
        let told = self.told.replace((end, agent.cuts.len()));
        if !std::mem::take(&mut self.is_new_connection) && told == self.told {
            return Vec::new();
        }
        let live = |from: usize, to: usize, caught_up| {
            let events = agent.log[from..to].iter().map(|logged| logged.event.clone()).collect();
            FeedEvent::Live { extent: agent.extent(to), events, caught_up }
        };
        match told {
            None if self.start == Start::Tail => {
                let events = agent.log[end.saturating_sub(TAIL)..].iter().map(|logged| logged.event.clone()).collect();
                vec![FeedEvent::Tail { extent: agent.extent(end), events }, live(end, end, true)]
            }
            Some((told, cuts)) if agent.cuts[cuts..].iter().any(|length| *length < told) => {
                vec![FeedEvent::Rewound(agent.extent(end)), live(end, end, true)]
            }
            // A long gap comes in pages.
            Some((told, _)) if end - told > TAIL => vec![live(told, end - TAIL, false), live(end - TAIL, end, true)],
            told => vec![live(told.map_or(0, |(told, _)| told), end, true)],
        }
    }
}

fn rebuild(mut replay: Replay, logs: &[(Address, Extent)], harness: &Harness) -> Replay {
    let mut events = Vec::new();
    for (Address { id, .. }, extent) in logs {
        let log = &harness.agents[harness.index(id)].log;
        events.extend(log.iter().take(extent.seqs.end as usize).map(|logged| (id, &logged.event)));
    }
    events.sort_by_key(|(_, event)| event.time);
    events.into_iter().for_each(|(agent, event)| replay.event(agent, event));
    replay
}
