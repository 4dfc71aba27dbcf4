//! The stream as rows: a fixed-size index of the whole run, and the texts of a small part of it.

mod bodies;

use std::collections::HashMap;

pub use self::bodies::Bodies;
use crate::domain::event::{Body, Event};
use crate::domain::money::Money;
use crate::domain::signal::{Mark, Signal, SignalCounts, SignalSet};
use crate::domain::{Millis, SECOND, Seq, SessionId};
use crate::engine::Effects;
use crate::session::Run;

/// How far a mark is looked for from the end, and how many may wait for their event.
const NEARBY: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// The event at `key`, shown by its own type.
    Event,
    /// The message at `key`, which reached the model in mid-turn.
    Steer,
    /// The reasoning of the reply at `key`.
    Thinking,
    /// The run's entry number `key`.
    Entry,
    /// A silence of `key` seconds.
    Stall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub time: Millis,
    pub key: u32,
    /// Where a call's result stands; 0 until it has one.
    pub result: u32,
    /// An index into [`Transcript::agents`].
    pub agent: u32,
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
}

/// A turn of the root, with what its children did until the next one.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    pub number: u32,
    pub first_row: usize,
    pub began: Millis,
    pub signals: SignalCounts,
    pub cost: Money,
    cost_before: Money,
}

#[derive(Debug, Default)]
pub struct Transcript {
    pub rows: Vec<Row>,
    pub agents: Vec<SessionId>,
    pub turns: Vec<Turn>,
    pub bodies: Bodies,
    /// The rows that `[` and `]` stop at, ascending.
    landmarks: Vec<usize>,
    open_calls: HashMap<(u32, String), usize>,
    /// The newest event of each agent.
    newest: Vec<Seq>,
    /// Trace signals that came before the event that they mark.
    early_marks: Vec<(u32, Mark)>,
}

impl Transcript {
    /// `run` and `effects` are those after the engine took `event`.
    pub fn add_event(&mut self, id: &SessionId, event: &Event, effects: &Effects, run: &Run) {
        let agent = self.agent_index(id);
        self.follow_turn(run, event.time);
        if let Some(silence) = effects.stalled_for {
            self.push(event.time - silence, agent, RowKind::Stall, (silence / SECOND).unsigned_abs());
            self.mark_row(self.rows.len() - 1, Signal::Stall);
        }
        let is_mid_turn = run.agent(id).is_some_and(|agent| agent.step > 1);
        for kind in row_kinds(&event.body, is_mid_turn) {
            self.push(event.time, agent, *kind, event.seq);
        }
        if is_shown(&event.body) {
            self.bodies.insert(agent, event);
        }
        self.pair_calls(agent, event);

        if !matches!(event.body, Body::Trace(_)) {
            self.newest[agent as usize] = event.seq;
        }
        self.early_marks.extend(effects.marks.iter().map(|mark| (agent, *mark)));
        let is_due = |(of, mark): &mut (u32, Mark)| mark.seq <= self.newest[*of as usize];
        let due: Vec<_> = self.early_marks.extract_if(.., is_due).collect();
        self.early_marks.truncate(NEARBY);
        due.into_iter().for_each(|(agent, mark)| self.mark(agent, mark));
    }

    /// Takes back texts that had left memory.
    pub fn restore(&mut self, id: &SessionId, events: &[Event]) {
        let agent = self.agent_index(id);
        events.iter().filter(|event| is_shown(&event.body)).for_each(|event| self.bodies.insert(agent, event));
    }

    pub fn add_entry(&mut self, id: &SessionId, time: Millis, number: usize) {
        let agent = self.agent_index(id);
        self.landmarks.push(self.rows.len());
        self.push(time, agent, RowKind::Entry, number as u64);
    }

    pub fn turn_of(&self, row: usize) -> Option<&Turn> {
        self.turns.get(self.turn_index(row)?)
    }

    /// The nearest row with a signal or a gate action before `row`.
    pub fn landmark_before(&self, row: usize) -> Option<usize> {
        self.landmarks[..self.landmarks.partition_point(|landmark| *landmark < row)].last().copied()
    }

    pub fn landmark_after(&self, row: usize) -> Option<usize> {
        self.landmarks.get(self.landmarks.partition_point(|landmark| *landmark <= row)).copied()
    }

    /// Where the row that `other` has at `index` stands here.
    pub fn locate(&self, other: &Self, index: usize) -> Option<usize> {
        let wanted = other.rows.get(index)?;
        let is_same_agent = |row: &Row| self.agents[row.agent as usize] == other.agents[wanted.agent as usize];
        self.rows.iter().rposition(|row| (row.key, row.kind) == (wanted.key, wanted.kind) && is_same_agent(row))
    }

    fn agent_index(&mut self, id: &SessionId) -> u32 {
        let known = self.agents.iter().rposition(|agent| agent == id);
        known.unwrap_or_else(|| {
            self.agents.push(id.clone());
            self.newest.push(0);
            self.agents.len() - 1
        }) as u32
    }

    fn follow_turn(&mut self, run: &Run, time: Millis) {
        let spent = run.meter.total.cost;
        match self.turns.last_mut() {
            Some(turn) if turn.number == run.root.turn => turn.cost = Money(spent.0.saturating_sub(turn.cost_before.0)),
            _ => {
                let (number, first_row) = (run.root.turn, self.rows.len());
                self.turns.push(Turn { number, first_row, began: time, cost_before: spent, ..Turn::default() });
            }
        }
    }

    fn turn_index(&self, row: usize) -> Option<usize> {
        self.turns.partition_point(|turn| turn.first_row <= row).checked_sub(1)
    }

    fn push(&mut self, time: Millis, agent: u32, kind: RowKind, key: u64) {
        let (signals, confirmed) = Default::default();
        self.rows.push(Row { time, key: key as u32, result: 0, agent, kind, signals, confirmed });
    }

    fn pair_calls(&mut self, agent: u32, event: &Event) {
        match &event.body {
            Body::Call(call) => drop(self.open_calls.insert((agent, call.id.clone()), self.rows.len() - 1)),
            Body::Outcome(outcome) => match self.open_calls.remove(&(agent, outcome.call_id.clone())) {
                Some(row) => self.rows[row].result = event.seq as u32,
                // Its call lies before the window that is loaded.
                None => self.push(event.time, agent, RowKind::Event, event.seq),
            },
            Body::TurnEnd(_) => self.open_calls.retain(|(of, _), _| *of != agent),
            _ => {}
        }
    }

    /// An event without a row of its own passes its mark to the row before it.
    fn mark(&mut self, agent: u32, mark: Mark) {
        let mut candidates = self.rows.iter().enumerate().rev().filter(|(_, row)| row.agent == agent);
        let is_before = |row: &Row| row.seqs().next().is_some_and(|seq| seq <= mark.seq);
        let exact = candidates.clone().take(NEARBY).find(|(_, row)| row.seqs().any(|seq| seq == mark.seq));
        let Some((row, _)) = exact.or_else(|| candidates.find(|(_, row)| is_before(row))) else { return };
        if mark.from_harness {
            self.rows[row].confirmed.insert(mark.signal);
        }
        self.mark_row(row, mark.signal);
    }

    fn mark_row(&mut self, row: usize, signal: Signal) {
        if !self.rows[row].signals.insert(signal) {
            return;
        }
        if let Err(at) = self.landmarks.binary_search(&row) {
            self.landmarks.insert(at, row);
        }
        if let Some(turn) = self.turn_index(row) {
            self.turns[turn].signals.add(signal);
        }
    }
}

fn is_shown(body: &Body) -> bool {
    matches!(body, Body::Outcome(_)) || !row_kinds(body, false).is_empty()
}

fn row_kinds(body: &Body, is_mid_turn: bool) -> &'static [RowKind] {
    match body {
        Body::Delivered(message) if is_mid_turn && message.is_human(true) => &[RowKind::Steer],
        Body::Reply(reply) => match (reply.reasoning.trim().is_empty(), reply.text.trim().is_empty()) {
            (true, true) => &[],
            (true, false) => &[RowKind::Event],
            (false, true) => &[RowKind::Thinking],
            (false, false) => &[RowKind::Thinking, RowKind::Event],
        },
        Body::Delivered(_)
        | Body::Call(_)
        | Body::TurnEnd(_)
        | Body::Retry(_)
        | Body::Compaction(_)
        | Body::ModelSelected(_)
        | Body::Goal(_)
        | Body::Unknown(_) => &[RowKind::Event],
        _ => &[],
    }
}
