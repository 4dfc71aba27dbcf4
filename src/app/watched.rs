//! One followed run: its engine, its entries and what is kept of it for the screen.

use std::collections::VecDeque;
use std::sync::Arc;

use super::transcript::Transcript;
use crate::domain::entry::{Entry, make_room};
use crate::domain::event::{Body, Delta, Event};
use crate::domain::judge::Rules;
use crate::domain::signal::SignalCounts;
use crate::domain::{Millis, SessionId};
use crate::engine::{Effects, Engine, Phase, Policy};

/// The end of a reply that is being written; its start has scrolled away by then.
const STREAMING_LIMIT: usize = 8 * 1024;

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

#[derive(Debug, Default)]
pub struct Streaming {
    pub text: String,
    pub reasoning: String,
}

#[derive(Debug)]
pub struct Watched {
    pub engine: Engine,
    /// The newest; the transcript has them all.
    pub entries: Vec<Entry>,
    /// The time up to which some of them were dropped.
    pub forgotten_until: Option<Millis>,
    /// Kept only for a run on screen.
    pub transcript: Option<Transcript>,
    /// The root's reply that is being written.
    pub streaming: Streaming,
    pub history: History,
    /// Of the root's newest turn.
    pub signals: SignalCounts,
    /// Of the processes on this machine, this one has the run: it enforces unless the plugin does, and it notifies.
    pub leads: bool,
    /// In force while the plugin guards the run.
    pub judges_rules: Option<Rules>,
}

impl Watched {
    pub fn new(root: SessionId, policy: Arc<Policy>, on_screen: bool) -> Self {
        Self {
            engine: Engine::new(root, policy),
            entries: Vec::new(),
            forgotten_until: None,
            transcript: on_screen.then(Transcript::default),
            streaming: Streaming::default(),
            history: History::Loading { pct: 0 },
            signals: SignalCounts::default(),
            leads: false,
            judges_rules: None,
        }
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
        let is_root = *agent == self.engine.run().id;
        if is_root && matches!(event.body, Body::Reply(_) | Body::TurnEnd(_)) {
            self.streaming = Streaming::default();
        }
        if is_root && event.body == Body::TurnStart {
            self.signals = SignalCounts::default();
        }
        effects.marks.iter().filter(|mark| !mark.from_harness).for_each(|mark| self.signals.add(mark.signal));
        // A child's tail belongs somewhere among the root's rows; it takes its place with the history.
        if let Some(transcript) = self.transcript.as_mut().filter(|_| is_root || phase != Phase::Glimpse) {
            transcript.add_event(agent, event, &effects, self.engine.run());
        }
        effects
    }

    /// The total, which is never shown as more certain than it is.
    pub fn total_cost(&self) -> String {
        let total = self.engine.run().meter.total;
        let is_partial = total.unpriced_calls == 0 && self.history != History::Whole;
        format!("{}{}", if is_partial { "≥" } else { "" }, total.shown(self.engine.policy().prices.currency))
    }

    /// Keeps an entry that this run's engine has applied.
    pub fn keep(&mut self, entry: Entry) {
        self.transcript.iter_mut().for_each(|transcript| transcript.add_entry(&entry));
        self.forgotten_until = make_room(&mut self.entries).or(self.forgotten_until);
        self.entries.push(entry);
    }

    /// Follows an entry of the past.
    pub fn recall(&mut self, entry: Entry) {
        self.engine.apply(&entry);
        self.keep(entry);
    }

    pub fn stream(&mut self, agent: &SessionId, delta: Delta, now: Millis) {
        // A reset also comes with each snapshot, which is no sign of life.
        if delta != Delta::Reset {
            self.engine.heard(now);
        }
        let (so_far, more) = match delta {
            _ if *agent != self.engine.run().id || self.transcript.is_none() => return,
            Delta::Reset => return self.streaming = Streaming::default(),
            Delta::Arguments => return,
            Delta::Text(more) => (&mut self.streaming.text, more),
            Delta::Reasoning(more) => (&mut self.streaming.reasoning, more),
        };
        so_far.push_str(&more);
        if so_far.len() > 2 * STREAMING_LIMIT {
            *so_far = so_far.split_off(so_far.ceil_char_boundary(so_far.len() - STREAMING_LIMIT));
        }
    }
}

/// Rebuilds a run from its past events, in order of time, and from its entries.
#[derive(Debug)]
pub struct Replay {
    watched: Box<Watched>,
    entries: VecDeque<Entry>,
}

impl Replay {
    pub fn new(watched: Watched, entries: Vec<Entry>) -> Self {
        Self { watched: Box::new(watched), entries: entries.into() }
    }

    pub fn event(&mut self, agent: &SessionId, event: &Event) {
        while self.entries.front().is_some_and(|entry| entry.after < event.time) {
            self.entries.pop_front().into_iter().for_each(|entry| self.watched.recall(entry));
        }
        drop(self.watched.observe(agent, event, Phase::History));
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.watched.engine
    }

    pub fn finish(mut self) -> Box<Watched> {
        self.entries.into_iter().for_each(|entry| self.watched.recall(entry));
        self.watched
    }
}
