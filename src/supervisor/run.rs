//! One run: its engine, its entries, its enforcer, and what is kept of it for the screen.

use std::collections::VecDeque;

use super::day::Shown;
use super::feeds::Following;
use super::protection::Enforcer;
use super::streaming::Streaming;
use crate::domain::command::Address;
use crate::domain::event::{Body, Delta, Event};
use crate::domain::link::Extent;
use crate::domain::signal::SignalCounts;
use crate::domain::{Millis, SessionId};
use crate::engine::{Effects, Engine, Phase, Policies};
use crate::guards::entry::{Action, Entry, make_room};
use crate::protocol::{Blind, Rules};
use crate::transcript::{Incident, Transcript};

/// How much of a run's past is counted.
#[derive(Clone, Debug, PartialEq)]
pub enum History {
    Loading {
        pct: u64,
    },
    Whole,
    /// Part of it could not be read; the totals lack that part.
    Incomplete(String),
}

#[derive(Debug)]
pub struct Run {
    pub engine: Engine,
    /// The run's newest entries, including those that the present engine has not replayed yet.
    pub entries: Vec<Entry>,
    /// The time up to which some of them were dropped.
    pub forgotten_until: Option<Millis>,
    /// Kept only for a run on screen.
    pub transcript: Option<Transcript>,
    /// Kept only for a run on screen.
    pub streaming: Streaming,
    pub history: History,
    /// Of the root's newest turn.
    pub signals: SignalCounts,
    pub enforcer: Enforcer,
    /// Entries that belong after events which the engine has not been given yet.
    expected: VecDeque<Entry>,
    /// While the engine knows only the tail of the root's log: the time of that tail's first event.
    tail_from: Option<Millis>,
    pub(super) following: Following,
    pub(super) shown_to_ledger: Shown,
}

impl Run {
    pub fn new(root: SessionId, policies: impl Into<Policies>, on_screen: bool) -> Self {
        Self {
            engine: Engine::new(root, policies),
            entries: Vec::new(),
            forgotten_until: None,
            transcript: on_screen.then(Transcript::default),
            streaming: Streaming::default(),
            history: History::Loading { pct: 0 },
            signals: SignalCounts::default(),
            enforcer: Enforcer::Nobody,
            expected: VecDeque::new(),
            tail_from: None,
            following: Following::default(),
            shown_to_ledger: Shown::default(),
        }
    }

    /// A run on screen that began in `folder`, and whose stored log is about to be played.
    pub fn stored(root: SessionId, rules: &Rules, folder: &str) -> Self {
        Self { history: History::Whole, ..Self::new(root, Policies::new(rules, folder), true) }
    }

    /// The caller passes the effects' entries to [`Self::keep`].
    pub fn observe(&mut self, agent: &SessionId, event: &Event, phase: Phase) -> Effects {
        let effects = self.engine.observe(agent, event, phase);
        self.show(agent, event, phase, effects)
    }

    /// Takes an event of a stored log, with what the gates would have done.
    pub fn reenact(&mut self, agent: &SessionId, event: &Event) {
        let effects = self.engine.reenact(agent, event);
        self.show(agent, event, Phase::History, effects).entries.into_iter().for_each(|entry| self.keep(entry));
    }

    fn show(&mut self, agent: &SessionId, event: &Event, phase: Phase, effects: Effects) -> Effects {
        let is_root = *agent == self.engine.session().id;
        if event.body.ends_request() {
            self.streaming.add(agent, is_root, &Delta::Reset, event.time);
        }
        if is_root && event.body == Body::TurnStart {
            self.signals = SignalCounts::default();
        }
        effects.marks.iter().filter(|mark| !mark.from_harness).for_each(|mark| self.signals.add(mark.signal));
        // A child's tail belongs somewhere among the root's rows; it takes its place with the history.
        if let Some(transcript) = self.transcript.as_mut().filter(|_| is_root || phase != Phase::Glimpse) {
            transcript.add_event(agent, event, &effects, self.engine.session());
        }
        effects
    }

    /// The total, which is never shown as more certain than it is.
    pub fn total_cost(&self) -> String {
        let currency = self.engine.policy().prices.currency;
        self.engine.session().meter.total.cost.show_part(currency, self.history == History::Whole)
    }

    /// Why that total may be wrong, and what to do about it.
    pub fn cost_caveats(&self) -> Vec<String> {
        self.engine.session().meter.caveats(&self.engine.policy().prices)
    }

    /// Names the price lists behind it.
    pub fn price_sources(&self) -> String {
        self.engine.policy().prices.sources(self.engine.session().meter.by_route.keys())
    }

    /// Keeps an entry that this run's engine has applied.
    pub fn keep(&mut self, entry: Entry) {
        self.transcript.iter_mut().for_each(|transcript| transcript.add_entry(&entry));
        Incident::of(&entry.action).count_in(&mut self.signals);
        self.forgotten_until = make_room(&mut self.entries).or(self.forgotten_until);
        self.entries.push(entry);
    }

    pub(super) fn knows(&self, entry: &Entry) -> bool {
        self.forgotten_until >= Some(entry.time)
            || self.entries.iter().chain(&self.expected).rev().any(|known| known == entry)
    }

    /// Queues an entry for its place among the events.
    pub(super) fn expect(&mut self, entry: Entry) {
        self.expected.push_back(entry);
    }

    /// The one merge of entries with events, live and in a replay: an entry precedes the first event after its own.
    pub(super) fn take_entry_before(&mut self, place: Millis) -> Option<Entry> {
        self.expected.front().filter(|entry| entry.after < place)?;
        self.expected.pop_front()
    }

    pub(super) fn expects_entries(&self) -> bool {
        !self.expected.is_empty()
    }

    pub(super) fn expects_judgement(&self) -> bool {
        self.expected.iter().any(Entry::is_judgement)
    }

    /// Takes entries that only a rebuild can place among the events.
    pub(super) fn replace_entries(&mut self, entries: Vec<Entry>) {
        self.entries = entries;
        self.expected.clear();
        self.apply_what_stands();
    }

    pub(super) fn saw_tail(&mut self, from: Millis) {
        self.tail_from = Some(from);
        self.apply_what_stands();
    }

    /// A long history takes a while to read, but a disarmed or held run must be so from the first moment.
    fn apply_what_stands(&mut self) {
        let last = |is_meant: fn(&Action) -> bool| self.entries.iter().rfind(|entry| is_meant(&entry.action));
        if let Some(switch) = last(|action| matches!(action, Action::Armed | Action::Disarmed)) {
            self.engine.apply(switch);
        }
        // Only a tail that reaches back to the hold shows whether a person has ended it.
        let hold = last(|action| matches!(action, Action::Held { .. } | Action::Lifted { .. }));
        if let Some(hold) = hold.filter(|hold| self.tail_from.is_some_and(|from| from <= hold.after)) {
            self.engine.hold_if_it_stands(hold);
        }
    }

    /// Goes on with a run that was rebuilt from the whole history. Returns the transcript that it had until now.
    pub(super) fn replace_with(&mut self, mut fresh: Self) -> Option<Transcript> {
        for Address { id, parent } in self.following.feeds.values().map(|feed| &feed.address) {
            parent.iter().for_each(|parent| fresh.engine.introduce(id, parent));
        }
        fresh.engine.succeed(&mut self.engine);
        let trouble = self.following.feeds.values().find_map(|feed| feed.trouble.clone());
        self.history = trouble.map_or(History::Whole, History::Incomplete);
        self.engine = fresh.engine;
        self.signals = fresh.signals;
        self.tail_from = None;
        // The run may have left the screen meanwhile.
        std::mem::replace(self.transcript.as_mut()?, fresh.transcript?).into()
    }

    /// Each session's log, as far as its feed has come.
    pub fn logs(&self) -> Vec<(Address, Extent)> {
        self.following.feeds.values().filter_map(|feed| Some((feed.address.clone(), feed.extent.clone()?))).collect()
    }

    /// Whether the engine knows the root's log up to its present end.
    pub fn is_current(&self) -> bool {
        let Following { feeds, is_rewound, .. } = &self.following;
        !is_rewound && feeds.get(&self.engine.session().id).is_none_or(|feed| feed.caught_up)
    }

    pub fn has_judges_entries(&self) -> bool {
        self.following.has_judges_entries
    }

    /// Whether the engine knows the whole run, as far as that can be read.
    pub fn is_settled(&self) -> bool {
        let Following { feeds, rebuild_at, rebuild, .. } = &self.following;
        let is_read = rebuild_at.is_none() && rebuild.is_none() && self.expected.is_empty();
        is_read && feeds.values().all(|feed| feed.caught_up || feed.trouble.is_some())
    }

    /// Why this process can't see what the run does now.
    pub(super) fn blindness(&self) -> Option<Blind> {
        let session = self.engine.session();
        let may_be_at_work = |id| session.agent(id).is_none_or(|agent| agent.is_root() || agent.running);
        let mut feeds = self.following.feeds.iter();
        let trouble = feeds.find_map(|(id, feed)| feed.trouble.clone().filter(|_| may_be_at_work(id)));
        trouble.map(Blind::Unreadable).or((!self.is_current()).then_some(Blind::CatchingUp))
    }

    /// Nothing runs, waits or is in force, so its logs and its journal are all that is needed to take it up again.
    pub(super) fn is_finished(&self, now: Millis) -> bool {
        let engine = &self.engine;
        !engine.session().is_running()
            && engine.hold().is_none()
            && engine.waiting().is_empty()
            && !engine.is_disarmed()
            && engine.planned_resume(now).is_none()
    }

    pub(super) fn last_active(&self) -> Millis {
        self.engine.session().heard_at.max(self.following.since)
    }

    /// The caller passes the effects' entries to [`Self::keep`].
    pub fn stream(&mut self, agent: &SessionId, delta: Delta, now: Millis) -> Effects {
        if self.transcript.is_some() {
            self.streaming.add(agent, *agent == self.engine.session().id, &delta, now);
        }
        self.engine.stream(agent, &delta, now)
    }
}

/// Rebuilds a run from its past events, in order of time, and from its entries.
#[derive(Debug)]
pub struct Replay(Box<Run>);

impl Replay {
    pub fn new(run: Run, entries: Vec<Entry>) -> Self {
        Self(Box::new(Run { expected: entries.into(), ..run }))
    }

    /// Adds an entry that was made while the past was being read.
    pub fn entry(&mut self, entry: Entry) {
        self.0.expect(entry);
    }

    pub fn event(&mut self, agent: &SessionId, event: &Event) {
        self.recall_before(self.0.engine.session().place_of(agent, event));
        drop(self.0.observe(agent, event, Phase::History));
    }

    /// Without their texts, rows come faster. A text is then fetched when its row is in view.
    pub fn keep_texts(&mut self, are_kept: bool) {
        self.0.transcript.iter_mut().for_each(|transcript| transcript.skips_texts = !are_kept);
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.0.engine
    }

    pub fn finish(mut self) -> Run {
        self.recall_before(Millis::MAX);
        *self.0
    }

    fn recall_before(&mut self, place: Millis) {
        while let Some(entry) = self.0.take_entry_before(place) {
            self.0.engine.apply(&entry);
            self.0.keep(entry);
        }
    }
}
