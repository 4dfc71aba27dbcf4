//! Which session is the most urgent, and which one an id means.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::board::Board;
use crate::domain::result::ResultKind;
use crate::domain::text::one_line;
use crate::domain::words::tr;
use crate::domain::{Listing, Millis, SessionId};
use crate::guards::GateId;

/// How a run stands. The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Held,
    Waiting,
    Stalled,
    /// It ended in a way that needs a person.
    Troubled(ResultKind),
    /// It has failed, and its enforcer is about to take it up again.
    Resuming,
    Running,
    Ended(ResultKind),
    /// It has had no turn, or it is not read.
    Idle,
}

impl Condition {
    pub fn of_result(kind: ResultKind) -> Self {
        if kind.needs_person() { Self::Troubled(kind) } else { Self::Ended(kind) }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Held => tr("held"),
            Self::Waiting => tr("waiting"),
            Self::Stalled => tr("stalled"),
            Self::Troubled(kind) | Self::Ended(kind) => kind.name(),
            Self::Resuming => tr("resuming"),
            Self::Running => tr("running"),
            Self::Idle => tr("idle"),
        }
    }

    /// `state` in JSON, where the result has a field of its own.
    pub fn state(self) -> &'static str {
        if self.is_idle() { Self::Idle.name() } else { self.name() }
    }

    /// Nothing runs, waits or is held.
    pub fn is_idle(self) -> bool {
        !matches!(self, Self::Held | Self::Waiting | Self::Stalled | Self::Running)
    }

    pub fn needs_person(self) -> bool {
        self < Self::Resuming
    }
}

/// The roots, the most urgent first. Holds, stalls and results are known only of runs that are followed.
pub fn ranked(board: &Board, now: Millis) -> Vec<(Condition, &Listing)> {
    let running = board.running_roots();
    let waiting: BTreeSet<_> = board.requests.iter().map(|request| board.root_of(&request.agent)).collect();
    let condition = |root: &SessionId| match (board.runs.get(root).map(|run| &run.engine), board.headless_run(root)) {
        (_, Some(run)) => run.result.as_ref().map_or(Condition::Running, |result| Condition::of_result(result.kind)),
        (Some(engine), _) if engine.hold().is_some() => Condition::Held,
        _ if waiting.contains(root) => Condition::Waiting,
        (Some(engine), _) if engine.stalled_for(now).is_some() => Condition::Stalled,
        _ if running.contains(root) => Condition::Running,
        (Some(engine), _) if engine.planned_resume(now).is_some() => Condition::Resuming,
        (engine, _) => engine.and_then(|engine| engine.result_kind(now)).map_or(Condition::Idle, Condition::of_result),
    };
    let mut rows: Vec<_> = board.roots().map(|listing| (condition(&listing.id), listing)).collect();
    rows.sort_by_cached_key(|row| urgency(board, *row, now));
    rows
}

/// Among equals, what times out soonest comes first, and then the newest.
pub(super) fn urgency(board: &Board, (condition, listing): (Condition, &Listing), now: Millis) -> impl Ord + use<> {
    let deadline = || board.runs.get(&listing.id)?.engine.soonest_deadline(now);
    let left = (condition == Condition::Waiting).then(deadline).flatten().map_or(Millis::MAX, |end| end - now);
    // A run that the operator has stopped can wait, so it stands behind all that need a person.
    let is_stopped = board.runs.get(&listing.id).is_some_and(|run| run.engine.is_held_by(GateId::Operator));
    (if is_stopped { Condition::Resuming } else { condition }, left, Reverse(listing.prompted_at - now))
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unresolved {
    #[error("there is no session `{0}`.\nRun it without --session to see which there are.")]
    Unknown(String),
    #[error("`{wanted}` matches {count} sessions, such as {examples}.\nGive more of the id.")]
    Ambiguous { wanted: String, count: usize, examples: String },
}

/// The run that `wanted` names: an id or the start of one, with or without `session-`, of a root or a sub-agent.
pub fn resolve(board: &Board, wanted: &str) -> Result<SessionId, Unresolved> {
    let lowered = wanted.trim().to_lowercase();
    let start = lowered.strip_prefix("session-").unwrap_or(&lowered);
    let matches: Vec<_> = board.listings.keys().filter(|id| id.bare().to_lowercase().starts_with(start)).collect();
    let exact = matches.iter().find(|id| id.bare().len() == start.len());
    let roots: BTreeSet<_> =
        exact.map_or(&matches[..], std::slice::from_ref).iter().map(|id| board.root_of(id)).collect();
    let name = |root: &&SessionId| one_line(&format!("{} ({})", root.short(), one_line(&board.title(root), 24)), 40);
    match roots.first() {
        None => Err(Unresolved::Unknown(one_line(wanted, 60))),
        Some(root) if roots.len() == 1 => Ok((*root).clone()),
        Some(_) => {
            let examples = roots.iter().take(3).map(name).collect::<Vec<_>>().join(", ");
            Err(Unresolved::Ambiguous { wanted: one_line(wanted, 60), count: roots.len(), examples })
        }
    }
}
