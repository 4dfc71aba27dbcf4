//! A model of the daemon's link to one harness, with its feeds and its questions to the plugin's route.

use std::collections::VecDeque;

use dsh_watch::domain::command::{Address, Command};
use dsh_watch::domain::event::Event;
use dsh_watch::domain::link::{Extent, FeedEvent, Greeting, HostEvent, LinkEvent, Start};
use dsh_watch::domain::link_error::RpcError;
use dsh_watch::domain::{Millis, SECOND, SessionId};
use dsh_watch::follow::run::Replay;
use dsh_watch::follow::{Read, ReadRequest};
use dsh_watch::supervisor::messages::{HarnessId, Input};
use fastrand::Rng;

use crate::home::Home;
use crate::night::World;

/// How many events a feed's tail has.
const TAIL: usize = 12;
/// A link that falls silent looks open for this long.
pub const SILENCE: Millis = 7 * SECOND;
const RETRY_EVERY: Millis = SECOND / 2;

#[derive(Clone, Copy, PartialEq)]
enum Link {
    /// To the harness's process of this id.
    Up(u32),
    Silent {
        noticed_at: Millis,
    },
    Down {
        retry_at: Millis,
    },
}

struct Feed {
    root: SessionId,
    serial: u64,
    agent: usize,
    start: Start,
    /// How much of the log it has reported, and how many of the log's cuts it knew of then.
    told: Option<(usize, usize)>,
    /// It last read the log while another harness had it.
    was_foreign: bool,
    is_new_connection: bool,
}

pub struct Wire {
    pub harness: usize,
    /// When the plugin's route is asked next.
    pub probe_at: Option<Millis>,
    id: HarnessId,
    link: Link,
    /// Of each message, each way.
    latency: Millis,
    news_read: usize,
    feeds: Vec<Feed>,
    inbound: VecDeque<(Millis, Input)>,
    histories: Vec<(Millis, Input)>,
    rng: Rng,
}

/// A command on its way. It arrives whatever becomes of the daemon.
pub struct Sent {
    pub arrives_at: Millis,
    pub harness: usize,
    pub root: SessionId,
    pub command: Command,
    /// The daemon and the link that wait for the answer.
    pub sender: (u32, HarnessId),
}

impl Wire {
    pub fn open(id: HarnessId, harness: usize, now: Millis, mut rng: Rng) -> Self {
        let (feeds, inbound, histories) = Default::default();
        let (link, latency) = (Link::Down { retry_at: now }, [1, 5, 40, 150][rng.usize(0..4)]);
        Self { harness, probe_at: None, id, link, latency, news_read: 0, feeds, inbound, histories, rng }
    }

    pub fn is_up(&self) -> bool {
        matches!(self.link, Link::Up(_))
    }

    pub fn reconnect(&mut self, now: Millis) {
        self.link = Link::Down { retry_at: now + 100 };
    }

    pub fn deadline(&self) -> Option<Millis> {
        let of_link = match self.link {
            Link::Up(_) => self.probe_at,
            Link::Silent { noticed_at: at } | Link::Down { retry_at: at } => Some(at),
        };
        self.inbound.front().into_iter().chain(&self.histories).map(|(at, _)| *at).chain(of_link).min()
    }

    pub fn send(&self, daemon: u32, root: SessionId, command: Command, now: Millis) -> Sent {
        Sent { arrives_at: now + self.latency, harness: self.harness, root, command, sender: (daemon, self.id) }
    }

    pub fn read(&mut self, root: SessionId, request: ReadRequest, home: &Home) {
        match request {
            ReadRequest::Feed { serial, listing, start } => {
                let agent = home.index(&listing.id);
                self.feeds.push(Feed {
                    root,
                    serial,
                    agent,
                    start,
                    told: None,
                    was_foreign: false,
                    is_new_connection: true,
                });
            }
            ReadRequest::History { serial, logs, replay } => {
                let outcome = if self.is_up() { Ok(self.replayed(replay, &logs, home)) } else { Err(RpcError::Down) };
                let answer = Input::Read(root, Read::History { serial, outcome });
                self.histories.push((home.clock.now + self.rng.i64(10..1_500), answer));
            }
            ReadRequest::Stop => self.feeds.retain(|feed| feed.root != root),
        }
    }

    pub fn arrive(&mut self, input: Input, now: Millis) {
        self.inbound.push_back((now + self.latency, input));
    }

    pub fn take_arrived(&mut self, now: Millis) -> impl Iterator<Item = Input> {
        let arrived = self.inbound.iter().take_while(|(at, _)| *at <= now).count();
        self.inbound
            .drain(..arrived)
            .chain(self.histories.extract_if(.., move |(at, _)| *at <= now))
            .map(|(_, input)| input)
    }

    /// Puts on the link what the harness has to say.
    pub fn listen(&mut self, World { home, plugins, .. }: &World) {
        self.mend(home);
        let (harness, now) = (&home.harnesses[self.harness], home.clock.now);
        if !self.is_up() {
            return;
        }
        for event in &harness.news[std::mem::replace(&mut self.news_read, harness.news.len())..] {
            self.tell(LinkEvent::Host(event.clone()), now);
        }
        for at in 0..self.feeds.len() {
            for event in self.feeds[at].read(self.harness, home) {
                let Feed { root, serial, agent, .. } = &self.feeds[at];
                let read = Read::Feed { serial: *serial, agent: home.agents[*agent].listing.id.clone(), event };
                self.arrive(Input::Read(root.clone(), read), now);
            }
        }
        if self.probe_at.is_some_and(|at| at <= now) {
            self.probe_at = Some(now + SECOND);
            self.arrive(Input::Probed(self.id, plugins[self.harness].state()), now);
        }
    }

    fn tell(&mut self, event: LinkEvent, now: Millis) {
        self.arrive(Input::Link(self.id, event), now);
    }

    fn mend(&mut self, home: &Home) {
        let (harness, now) = (&home.harnesses[self.harness], home.clock.now);
        let why = match self.link {
            Link::Up(pid) if pid == harness.pid && harness.is_reachable(now) => return,
            Link::Up(_) if harness.is_up && harness.is_cut_silent && now < harness.cut_until => {
                return self.link = Link::Silent { noticed_at: now + SILENCE };
            }
            Link::Silent { noticed_at: at } | Link::Down { retry_at: at } if now < at => return,
            Link::Silent { .. } => RpcError::Silent(SILENCE),
            Link::Down { .. } if harness.is_reachable(now) => return self.greet(home),
            Link::Up(_) | Link::Down { .. } => RpcError::Down,
        };
        self.link = Link::Down { retry_at: now + RETRY_EVERY };
        self.tell(LinkEvent::Down(why), now);
    }

    fn greet(&mut self, home: &Home) {
        let (harness, now) = (&home.harnesses[self.harness], home.clock.now);
        (self.link, self.news_read) = (Link::Up(harness.pid), harness.news.len());
        self.probe_at = self.probe_at.map(|_| now);
        self.feeds.iter_mut().for_each(|feed| feed.is_new_connection = true);
        self.tell(LinkEvent::Up(Greeting { listings: home.listings(self.harness), ..Greeting::default() }), now);
        for waiting in &home.waiting {
            if home.agent(&waiting.request.agent).harness == self.harness {
                self.tell(LinkEvent::Host(HostEvent::RequestOpened(waiting.request.clone())), now);
            }
        }
    }

    fn replayed(&self, mut replay: Replay, logs: &[(Address, Extent)], home: &Home) -> Replay {
        let mut events = Vec::new();
        for (Address { id, .. }, extent) in logs {
            let (log, seen) = (&home.agent(id).log, home.events_seen_from(self.harness, home.index(id)));
            let dated = seen.into_iter().enumerate().map(|(at, event)| (log[at.min(log.len() - 1)].at, id, event));
            events.extend(dated.take(extent.seqs.end as usize));
        }
        events.sort_by_key(|(at, ..)| *at);
        events.into_iter().for_each(|(_, agent, event)| replay.event(agent, &event));
        replay
    }
}

impl Feed {
    fn read(&mut self, harness: usize, home: &Home) -> Vec<FeedEvent> {
        let agent = &home.agents[self.agent];
        let (is_foreign, is_new_connection) = (agent.harness != harness, std::mem::take(&mut self.is_new_connection));
        // A harness doesn't follow a log that another one writes.
        if !is_new_connection
            && (is_foreign || (!self.was_foreign && self.told == Some((agent.log.len(), agent.cuts.len()))))
        {
            return Vec::new();
        }
        let foreign = is_foreign.then(|| home.events_seen_from(harness, self.agent));
        let end = foreign.as_ref().map_or(agent.log.len(), Vec::len);
        let events = |from: usize, to: usize| -> Vec<Event> {
            match &foreign {
                Some(events) => events[from..to].to_vec(),
                None => agent.log[from..to].iter().map(|logged| logged.event.clone()).collect(),
            }
        };
        let live =
            |from, to, caught_up| FeedEvent::Live { extent: agent.extent(to), events: events(from, to), caught_up };
        let was_foreign = std::mem::replace(&mut self.was_foreign, is_foreign);
        match self.told.replace((end, agent.cuts.len())) {
            None if self.start == Start::Tail => {
                let tail = FeedEvent::Tail { extent: agent.extent(end), events: events(end.saturating_sub(TAIL), end) };
                vec![tail, live(end, end, true)]
            }
            Some((told, cuts)) if was_foreign || agent.cuts[cuts..].iter().any(|length| *length < told) => {
                vec![FeedEvent::Rewound(agent.extent(end)), live(end, end, true)]
            }
            // A long gap comes in pages.
            Some((told, _)) if end - told > TAIL => vec![live(told, end - TAIL, false), live(end - TAIL, end, true)],
            told => vec![live(told.map_or(0, |(told, _)| told), end, true)],
        }
    }
}
