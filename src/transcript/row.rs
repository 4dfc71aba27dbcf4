//! The fixed-size records of a transcript.

use serde::{Deserialize, Serialize};

use crate::domain::event::{Body, Ending, Event};
use crate::domain::money::{Cost, Money};
use crate::domain::signal::{SignalCounts, SignalSet};
use crate::domain::usage::Usage;
use crate::domain::{Millis, Seq};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RowKind {
    /// The event at `key`, shown by its own type.
    Event(Class),
    /// The message at `key`, which reached the model in mid-turn.
    Steer,
    /// The reasoning of the reply at `key`.
    Thinking,
    /// The transcript's entry number `key`.
    Entry,
    /// A silence of `key` seconds.
    Stall,
}

/// What a filter chooses by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Message,
    Shell,
    Edit,
    OtherCall,
    Gate,
    Other,
}

impl RowKind {
    pub fn class(self) -> Class {
        match self {
            Self::Event(class) => class,
            Self::Steer => Class::Message,
            Self::Entry => Class::Gate,
            Self::Thinking | Self::Stall => Class::Other,
        }
    }

    /// The rows that an event makes.
    pub(super) fn of(body: &Body, is_mid_turn: bool) -> impl Iterator<Item = Self> + use<> {
        let event = |class| Some(Self::Event(class));
        let thinking =
            matches!(body, Body::Reply(reply) if !reply.reasoning.trim().is_empty()).then_some(Self::Thinking);
        thinking.into_iter().chain(match body {
            Body::Delivered(message) if message.is_human(true) && is_mid_turn => Some(Self::Steer),
            Body::Delivered(message) if message.is_human(true) => event(Class::Message),
            Body::Reply(reply) if !reply.text.trim().is_empty() => event(Class::Message),
            Body::Call(call) if call.is_shell() => event(Class::Shell),
            Body::Call(call) if !call.changes.is_empty() => event(Class::Edit),
            Body::Call(_) => event(Class::OtherCall),
            Body::CommandDone { text, .. } if !text.trim().is_empty() => event(Class::Other),
            Body::Delivered(_)
            | Body::TurnEnd(_)
            | Body::Retry(_)
            | Body::Compaction(_)
            | Body::CompactionFailed(_)
            | Body::ModelSelected(_)
            | Body::Goal(_)
            | Body::SlashCommand(_)
            | Body::Unknown(_) => event(Class::Other),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub time: Millis,
    pub key: u32,
    /// Where a call's result stands; 0 until it has one.
    pub result: u32,
    /// An index into the transcript's agents.
    pub agent: u32,
    /// Equal for identical calls; 0 for what is no call.
    pub fingerprint: u32,
    /// The identical calls in a row, with the same kind of result, that it stands for.
    pub repeats: u16,
    /// The reads of other files just before it that it stands for.
    pub reads: u16,
    /// Another row stands for it, or it says nothing that an operator needs.
    pub is_folded: bool,
    /// The row is folded only as long as it has no signal.
    pub unfolds_on_signal: bool,
    pub kind: RowKind,
    pub signals: SignalSet,
    /// Those of the signals that the harness gave itself.
    pub confirmed: SignalSet,
}

impl Row {
    /// The events that it shows.
    pub fn seqs(&self) -> impl Iterator<Item = Seq> + use<> {
        let own = (!matches!(self.kind, RowKind::Entry | RowKind::Stall)).then_some(self.key);
        own.into_iter().chain((self.result > 0).then_some(self.result)).map(Seq::from)
    }

    pub fn is_whole_in(&self, fetched: &[Event]) -> bool {
        self.seqs().count() <= fetched.len()
    }
}

/// A turn of the root, with what its children did until the next one.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub number: u32,
    pub first_row: usize,
    pub began: Millis,
    pub ended: Option<(Millis, Ending)>,
    pub signals: SignalCounts,
    pub cost: Cost,
}

/// One billed model call.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// Its rows begin here.
    pub row: u32,
    pub agent: u32,
    /// `Money` as a whole number, since serializing it would round it to a decimal.
    pub(super) cost: u64,
    pub(super) is_estimate: bool,
    pub(super) tokens: [u64; 4],
}

impl Step {
    pub(super) fn new(row: usize, agent: u32, usage: Usage, cost: Cost) -> Self {
        let tokens = [usage.uncached, usage.cache_read, usage.cache_write, usage.output];
        Self { row: row as u32, agent, cost: cost.total().0, is_estimate: cost.unpriced > 0, tokens }
    }

    pub fn cost(&self) -> Cost {
        match self.is_estimate {
            true => Cost { estimate: Money(self.cost), unpriced: 1, ..Cost::default() },
            false => Cost::known(Money(self.cost)),
        }
    }

    pub fn usage(&self) -> Usage {
        let [uncached, cache_read, cache_write, output] = self.tokens;
        Usage { uncached, cache_read, cache_write, output }
    }
}
