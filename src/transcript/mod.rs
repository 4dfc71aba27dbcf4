//! The stream as rows: a compressed index of the whole run, and the texts of a small part of it.

mod blocks;
mod bodies;
pub mod diff;
mod encoding;
mod folds;
mod outline;
mod packed;
mod row;

use foldhash::HashMap;

pub use self::blocks::{Block, Blocks};
pub use self::bodies::Bodies;
use self::folds::Folds;
pub use self::outline::{Incident, Outline, Worst};
pub use self::packed::Packed;
pub use self::row::{Class, Row, RowKind, Step, Turn};
use crate::domain::event::{Body, Event};
use crate::domain::signal::{Mark, Signal};
use crate::domain::{Millis, SECOND, Seq, SessionId};
use crate::engine::Effects;
use crate::guards::entry::Entry;
use crate::session::Session;
use crate::session::meter::Bill;

/// How far a mark is looked for from the end, and how many may wait for their event.
const NEARBY: usize = 32;

#[derive(Debug, Default)]
pub struct Transcript {
    pub rows: Packed<Row>,
    pub blocks: Blocks,
    pub agents: Vec<SessionId>,
    pub turns: Vec<Turn>,
    pub steps: Packed<Step>,
    pub outline: Outline,
    pub bodies: Bodies,
    /// The events that are added now are so far from the end that their texts would only be dropped again.
    pub skips_texts: bool,
    entries: Packed<Entry>,
    folds: Folds,
    /// The rows that deserve a person, ascending. `[` and `]` stop at them.
    landmarks: Vec<usize>,
    /// The calls without a result, by agent and call id: each one's row, and whether it reads a file.
    open_calls: HashMap<(u32, String), (usize, bool)>,
    /// The newest event of each agent.
    newest: Vec<Seq>,
    /// Trace signals that came before the event that they mark.
    early_marks: Vec<(u32, Mark)>,
}

impl Transcript {
    /// `session` and `effects` are those after the engine took `event`.
    pub fn add_event(&mut self, id: &SessionId, event: &Event, effects: &Effects, session: &Session) {
        let agent = self.agent_index(id);
        self.follow_turn(session, event, *id == session.id);
        self.add_to_turn(effects.bill.as_slice());
        if let Some(bill) = effects.bill.as_ref().filter(|bill| !bill.is_estimated) {
            let step = Step::new(self.rows.len(), agent, bill.usage, bill.cost);
            self.outline.add(&step);
            self.steps.push(step);
        }
        if matches!(event.body, Body::ModelSelected(_)) {
            self.outline.note(Incident::RouteSwitch);
        }
        if let Some(silence) = effects.stalled_for {
            self.push(event.time - silence, agent, RowKind::Stall, (silence / SECOND).unsigned_abs());
            self.mark_row(self.rows.len() - 1, Signal::Stall);
        }
        let is_mid_turn = session.agent(id).is_some_and(|agent| agent.step > 1);
        for kind in RowKind::of(&event.body, is_mid_turn) {
            self.push(event.time, agent, kind, event.seq);
            self.fold_if_routine(&event.body);
        }
        if matches!(&event.body, Body::TurnEnd(ending) if ending.is_failure())
            || matches!(event.body, Body::CompactionFailed(_))
        {
            self.landmarks.push(self.rows.len() - 1);
        }
        if !self.skips_texts && is_shown(&event.body) {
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

    pub fn add_to_turn(&mut self, bills: &[Bill]) {
        if let Some(turn) = self.turns.last_mut() {
            turn.cost += bills.iter().map(|bill| bill.cost).sum();
        }
    }

    /// Takes back texts that had left memory.
    pub fn restore(&mut self, id: &SessionId, events: &[Event]) {
        let agent = self.agent_index(id);
        events.iter().filter(|event| is_shown(&event.body)).for_each(|event| self.bodies.insert(agent, event));
    }

    pub fn add_entry(&mut self, entry: &Entry) {
        let agent = self.agent_index(&entry.agent);
        self.landmarks.push(self.rows.len());
        let incident = Incident::of(&entry.action);
        self.outline.note(incident);
        self.turns.last_mut().into_iter().for_each(|turn| incident.count_in(&mut turn.signals));
        self.push(entry.time, agent, RowKind::Entry, self.entries.len() as u64);
        self.entries.push(entry.clone());
        self.fold_denied_call(agent, &entry.action);
    }

    pub fn entry_of(&self, row: &Row) -> Option<Entry> {
        (row.kind == RowKind::Entry).then(|| self.entries.at(row.key as usize))
    }

    /// The indices of the wanted rows. This unpacks the whole index.
    pub fn rows_that(&self, is_wanted: impl Fn(&Row) -> bool) -> Vec<usize> {
        self.rows.iter().filter(|(_, row)| is_wanted(row)).map(|(at, _)| at).collect()
    }

    pub fn turn_of(&self, row: usize) -> Option<&Turn> {
        self.turns.get(self.turn_index(row)?)
    }

    /// The model call that a row came from.
    pub fn step_of(&self, row: usize) -> Option<Step> {
        let agent = self.rows.get(row)?.agent;
        let earlier = 0..self.steps.partition_point(|step| step.row as usize <= row);
        earlier.map(|at| self.steps.at(at)).rfind(|step| step.agent == agent)
    }

    /// The calls that explain a row's signal or gate action, the nearest first.
    pub fn earlier_calls(&self, index: usize) -> Vec<usize> {
        let Some(row) = self.rows.get(index).filter(|row| row.fingerprint > 0 || row.kind == RowKind::Entry) else {
            return Vec::new();
        };
        let calls = (self.turn_of(index).map_or(0, |turn| turn.first_row)..index)
            .rev()
            .map(|at| (at, self.rows.at(at)))
            .filter(|(_, earlier)| earlier.agent == row.agent && earlier.fingerprint > 0)
            .take(NEARBY * 8);
        let mut failure = row.signals.contains(Signal::PlanRestart);
        let explains = |(_, earlier): &(usize, Row)| {
            let is_the_failure =
                earlier.kind == row.kind && earlier.signals.contains(Signal::ToolError) && std::mem::take(&mut failure);
            row.kind == RowKind::Entry || earlier.fingerprint == row.fingerprint || is_the_failure
        };
        calls.filter(explains).map(|(at, _)| at).take(9).collect()
    }

    /// The nearest row that deserves a person before `row`.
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
        let is_same = |row: &Row| (row.key, row.kind) == (wanted.key, wanted.kind) && is_same_agent(row);
        self.rows.iter().rfind(|(_, row)| is_same(row)).map(|(at, _)| at)
    }

    fn agent_index(&mut self, id: &SessionId) -> u32 {
        let known = self.agents.iter().rposition(|agent| agent == id);
        known.unwrap_or_else(|| {
            self.agents.push(id.clone());
            self.newest.push(0);
            self.agents.len() - 1
        }) as u32
    }

    fn follow_turn(&mut self, session: &Session, event: &Event, is_root: bool) {
        if self.turns.last().is_none_or(|turn| turn.number != session.root.turn) {
            self.turns.push(Turn {
                number: session.root.turn,
                first_row: self.rows.len(),
                began: event.time,
                ..Turn::default()
            });
        }
        let may_end = matches!(event.body, Body::StepStart | Body::StepEnd | Body::TurnEnd(_));
        if is_root
            && may_end
            && let Some(turn) = self.turns.last_mut()
        {
            turn.ended =
                if session.root.running { None } else { session.root.last_ending.clone().map(|end| (event.time, end)) };
        }
    }

    fn turn_index(&self, row: usize) -> Option<usize> {
        self.turns.partition_point(|turn| turn.first_row <= row).checked_sub(1)
    }

    fn push(&mut self, time: Millis, agent: u32, kind: RowKind, key: u64) {
        let (signals, confirmed) = Default::default();
        let row = Row {
            time,
            key: key as u32,
            result: 0,
            agent,
            fingerprint: 0,
            repeats: 1,
            reads: 0,
            unfolds_on_signal: false,
            is_folded: false,
            kind,
            signals,
            confirmed,
        };
        self.blocks.add(self.rows.len(), &row);
        self.rows.push(row);
    }

    fn pair_calls(&mut self, agent: u32, event: &Event) {
        let newest = self.rows.len().saturating_sub(1);
        match &event.body {
            Body::Call(call) => {
                self.rows.change(newest, |row| row.fingerprint = (call.fingerprint as u32).max(1));
                self.open_calls.insert((agent, call.id.clone()), (newest, call.tool == "read"));
            }
            Body::Outcome(outcome) => match self.open_calls.remove(&(agent, outcome.call_id.clone())) {
                Some((row, is_read)) => {
                    self.rows.change(row, |row| row.result = event.seq as u32);
                    self.fold_call(row, is_read, outcome);
                }
                // Its call lies before the window that is loaded.
                None => self.push(event.time, agent, RowKind::Event(Class::OtherCall), event.seq),
            },
            Body::TurnEnd(_) => {
                self.open_calls.retain(|(of, _), _| *of != agent);
                self.folds.end_turn(agent);
            }
            _ => {}
        }
    }

    /// An event without a row of its own passes its mark to the row before it.
    fn mark(&mut self, agent: u32, mark: Mark) {
        let mut candidates = self.rows.iter().rev().filter(|(_, row)| row.agent == agent);
        let is_before = |row: &Row| row.seqs().next().is_some_and(|seq| seq <= mark.seq);
        let exact = candidates.clone().take(NEARBY).find(|(_, row)| row.seqs().any(|seq| seq == mark.seq));
        let Some((row, _)) = exact.or_else(move || candidates.find(|(_, row)| is_before(row))) else { return };
        if mark.from_harness {
            self.rows.change(row, |row| row.confirmed.insert(mark.signal));
        }
        self.mark_row(row, mark.signal);
    }

    fn mark_row(&mut self, row: usize, signal: Signal) {
        if !self.rows.change(row, |row| row.signals.insert(signal)) {
            return;
        }
        self.blocks.mark(row, signal);
        self.unfold_for_signal(row);
        if signal.deserves_a_person()
            && let Err(at) = self.landmarks.binary_search(&row)
        {
            self.landmarks.insert(at, row);
        }
        if let Some(turn) = self.turn_index(row) {
            self.turns[turn].signals.add(signal);
        }
    }
}

fn is_shown(body: &Body) -> bool {
    matches!(body, Body::Outcome(_)) || RowKind::of(body, false).next().is_some()
}
