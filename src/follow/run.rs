//! One run: its engine, its entries, and what is kept of it for the screen.

use std::collections::VecDeque;

use super::feeds::Following;
use super::streaming::Streaming;
use crate::domain::command::{Address, Command};
use crate::domain::event::{Body, Delta, Event};
use crate::domain::link::Extent;
use crate::domain::link_error::RpcError;
use crate::domain::signal::SignalCounts;
use crate::domain::{Millis, SessionId};
use crate::engine::{Effects, Engine, Phase, Policies};
use crate::guards::entry::{Action, Entry, make_room};
use crate::guards::rules::Rules;
use crate::transcript::{Incident, Transcript};

/// How much of a run's past is counted.
#[derive(Clone, Debug, PartialEq)]
pub enum History {
    Loading {
        pct: u64,
    },
    Whole,
    /// Part of it could not be read; the totals lack that part.
    Incomplete,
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
    /// Why the last read of the history failed.
    pub history_error: Option<RpcError>,
    /// What the engine has recorded and asked for, until the run's owner takes it.
    pub new_entries: Vec<Entry>,
    pub commands: Vec<Command>,
    /// Entries that belong after events which the engine has not been given yet.
    expected: VecDeque<Entry>,
    /// While the engine knows only the tail of the root's log: the time of that tail's first event.
    tail_from: Option<Millis>,
    pub(super) following: Following,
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
            history_error: None,
            new_entries: Vec::new(),
            commands: Vec::new(),
            expected: VecDeque::new(),
            tail_from: None,
            following: Following::default(),
        }
    }

    /// A run on screen that began in `folder`, and whose stored log is about to be played. The gates act anew, so of its
    /// `journal` only the money counts.
    pub fn stored(root: SessionId, rules: &Rules, folder: &str, journal: &[Entry]) -> Self {
        let expected = journal.iter().filter(|entry| entry.auxiliary().is_some()).cloned().collect();
        Self { history: History::Whole, expected, ..Self::new(root, Policies::new(rules, folder), true) }
    }

    /// The caller passes the effects to [`Self::absorb`].
    pub fn observe(&mut self, agent: &SessionId, event: &Event, phase: Phase) -> Effects {
        let effects = self.engine.observe(agent, event, phase);
        self.show(agent, event, phase, effects)
    }

    /// Takes an event of a stored log, with what the gates would have done.
    pub fn reenact(&mut self, agent: &SessionId, event: &Event) {
        self.recall_before(self.engine.session().place_of(agent, event));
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
        if let Some(transcript) = &mut self.transcript
            && (is_root || phase != Phase::Tail)
        {
            transcript.add_event(agent, event, &effects, self.engine.session());
        }
        effects
    }

    /// Why the run's total may be wrong, and what to do about it.
    pub fn cost_caveats(&self) -> Vec<String> {
        self.engine.session().meter.caveats(&self.engine.policy().prices)
    }

    /// Names the price lists behind the run's total.
    pub fn price_sources(&self) -> String {
        self.engine.policy().prices.sources(self.engine.session().meter.by_route.keys())
    }

    /// Keeps an entry that this run's engine has applied.
    pub fn keep(&mut self, entry: Entry) {
        match &mut self.transcript {
            Some(transcript) if entry.auxiliary().is_some() => transcript.add_to_turn(&self.engine.bills_of(&entry)),
            Some(transcript) => transcript.add_entry(&entry),
            None => {}
        }
        Incident::of(&entry.action).count_in(&mut self.signals);
        self.following.rebuild.iter_mut().for_each(|rebuild| rebuild.entries.push(entry.clone()));
        self.forgotten_until = make_room(&mut self.entries).or(self.forgotten_until);
        self.entries.push(entry);
    }

    /// Keeps the entries that the engine has made, and leaves them and its commands for the run's owner.
    pub fn absorb(&mut self, effects: Effects) {
        effects.entries.iter().for_each(|entry| self.keep(entry.clone()));
        self.new_entries.extend(effects.entries);
        self.commands.extend(effects.commands);
    }

    /// Puts an entry into force that the engine has not made itself, such as an operator's decision.
    pub fn record(&mut self, entry: Entry, now: Millis) {
        let effects = self.engine.adopt(&entry, now);
        self.keep(entry.clone());
        self.new_entries.push(entry);
        self.absorb(effects);
    }

    /// Queues an entry that was made elsewhere, until the events before it have arrived here too.
    pub fn expect(&mut self, entry: Entry) {
        self.expected.push_back(entry);
    }

    pub fn expects_entries(&self) -> bool {
        !self.expected.is_empty()
    }

    /// The one merge of entries with events, live and in a replay: an entry precedes the first event after its own.
    fn take_entry_before(&mut self, place: Millis) -> Option<Entry> {
        self.expected.front().filter(|entry| entry.after < place)?;
        self.expected.pop_front()
    }

    pub fn recall_before(&mut self, place: Millis) {
        while let Some(entry) = self.take_entry_before(place) {
            self.engine.apply(&entry);
            self.keep(entry);
        }
    }

    pub fn adopt_entries_before(&mut self, place: Millis, now: Millis) {
        while let Some(entry) = self.take_entry_before(place) {
            drop(self.engine.adopt(&entry, now));
            self.keep(entry);
        }
    }

    /// Takes the entries of the run's past, which only a rebuild can place among the events.
    pub fn set_entries(&mut self, entries: Vec<Entry>) {
        self.entries = entries;
        self.expected.clear();
        self.apply_what_stands();
        self.want_rebuild();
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
        // Only a tail that reaches back to the hold shows whether a person has ended it, if a message can.
        let hold = last(|action| matches!(action, Action::Held { .. } | Action::Lifted { .. }));
        if let Some((hold, from)) = hold.zip(self.tail_from)
            && (from <= hold.after || hold.action.holds_all_runs())
        {
            self.engine.hold_if_it_stands(hold);
        }
    }

    /// Goes on with a run that was rebuilt from the whole history. Returns the transcript that it had until now.
    pub(super) fn replace_with(&mut self, mut fresh: Self) -> Option<Transcript> {
        for Address { id, parent } in self.following.feeds.values().map(|feed| &feed.address) {
            parent.iter().for_each(|parent| fresh.engine.introduce(id, parent));
        }
        fresh.engine.succeed(&mut self.engine);
        self.history = if self.trouble(false).is_some() { History::Incomplete } else { History::Whole };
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
        let Following { feeds, is_outdated, .. } = &self.following;
        !is_outdated && feeds.get(&self.engine.session().id).is_none_or(|feed| feed.caught_up)
    }

    /// Why the totals lack a part of the run.
    pub fn why_incomplete(&self) -> Option<String> {
        let why = || self.trouble(false).or_else(|| self.history_error.as_ref().map(RpcError::brief));
        (self.history == History::Incomplete).then(why).flatten()
    }

    /// Whether the engine knows the whole run, as far as that can be read.
    pub fn is_settled(&self) -> bool {
        let Following { feeds, rebuild_at, rebuild, is_outdated, .. } = &self.following;
        let is_read = !is_outdated && rebuild_at.is_none() && rebuild.is_none() && self.expected.is_empty();
        is_read && feeds.values().all(|feed| feed.caught_up || feed.trouble.is_some())
    }

    /// Nothing runs, waits or is in force, so its logs and its journal are all that is needed to take it up again.
    pub fn is_finished(&self, now: Millis) -> bool {
        let engine = &self.engine;
        !engine.session().is_running()
            && engine.hold().is_none()
            && engine.waiting().is_empty()
            && !engine.is_disarmed()
            && engine.planned_resume(now).is_none()
    }

    /// Takes a piece of a reply that is being written.
    pub fn stream(&mut self, agent: &SessionId, delta: Delta, now: Millis) {
        if self.transcript.is_some() {
            self.streaming.add(agent, *agent == self.engine.session().id, &delta, now);
        }
        let effects = self.engine.stream(agent, &delta, now);
        self.absorb(effects);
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
        let session = self.0.engine.session();
        if event.body == Body::InheritedEnd && *agent == session.id && session.root.logged_at > 0 {
            return self.drop_inheritance();
        }
        let place = session.place_of(agent, event);
        self.0.recall_before(place);
        drop(self.0.observe(agent, event, Phase::History));
    }

    /// The run turns out to be a fork, so its events until here are a copy of another's, and were billed there.
    fn drop_inheritance(&mut self) {
        let Run { engine, entries, expected, transcript, .. } = &mut *self.0;
        let fresh = Run::new(engine.session().id.clone(), engine.policies().unmoved(), transcript.is_some());
        let entries = entries.drain(..).chain(expected.drain(..)).collect();
        *self = Self::new(fresh, entries);
    }

    /// Without their texts, rows come faster. A text is then fetched when its row is in view.
    pub fn keep_texts(&mut self, are_kept: bool) {
        self.0.transcript.iter_mut().for_each(|transcript| transcript.skips_texts = !are_kept);
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.0.engine
    }

    pub fn finish(mut self) -> Run {
        self.0.recall_before(Millis::MAX);
        Run { history: History::Whole, ..*self.0 }
    }
}
