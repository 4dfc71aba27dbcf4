//! Each rule warns once, and holds only when the model has had a step to heed that.

use foldhash::HashMap;

use super::Finding;
use crate::guards::{self, Verdict};

/// The warning comes this many calls or rounds before the hold.
const WARNS_BEFORE: u64 = 2;
/// A second rule that comes to warn within this many replies sees the same trouble, and says nothing.
const FRESH_FOR: u64 = 4;
/// Past this many situations all are forgotten, so their warnings may be given again.
const SITUATIONS_KEPT: usize = 64;

/// What a warning is about. Several rules can see one situation, and only the first of them warns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Situation {
    /// The same calls or edits come round again. The loop breaker's warnings say so too.
    Circle,
    /// An error or a failed check, known by the first letters of its line.
    Problem(String),
    Compactions,
    NoWork,
}

impl Situation {
    fn of(finding: &guards::Finding) -> Option<Self> {
        let guards::Finding::Stuck(finding) = finding else {
            return matches!(finding, guards::Finding::Loop(_)).then_some(Self::Circle);
        };
        match finding {
            Finding::NothingNew { .. } | Finding::BackAndForth { .. } => Some(Self::Circle),
            // An error may quote what each call looked for, so the start of its line has to do.
            Finding::SameError { error: line, .. } | Finding::SameAnswer { answer: line, .. } => {
                Some(Self::Problem(line.chars().filter(|c| c.is_alphabetic()).take(12).collect()))
            }
            Finding::SameAfterCompactions { .. } => Some(Self::Compactions),
            Finding::IdleRounds { .. } | Finding::Handovers { .. } => Some(Self::NoWork),
            Finding::LoopingReply { .. } | Finding::LongWait { .. } => None,
        }
    }
}

/// What one agent was warned of.
#[derive(Debug, Default)]
pub(super) struct Warnings {
    /// How many replies the agent has given.
    pub replies: u64,
    /// The situations that were warned of, each with the number of replies before its warning.
    given: HashMap<Situation, u64>,
}

impl Warnings {
    pub fn on_warned(&mut self, finding: &guards::Finding) {
        if self.given.len() >= SITUATIONS_KEPT {
            self.given.clear();
        }
        self.given.extend(Situation::of(finding).map(|situation| (situation, self.replies)));
    }

    /// The situation is over, so its next occurrence is another.
    pub fn forget(&mut self, situation: &Situation) {
        self.given.remove(situation);
    }

    /// What follows when a rule has counted `count` of its `limit`.
    pub fn judge(
        &mut self,
        count: u64,
        limit: u64,
        may_hold: bool,
        finding: impl FnOnce() -> Finding,
    ) -> Option<Verdict> {
        if limit == 0 || count < limit.saturating_sub(WARNS_BEFORE).max(2) {
            return None;
        }
        let finding = finding().into();
        let situation = Situation::of(&finding)?;
        if let Some(fresh) = self.given.values().copied().max().filter(|at| self.replies - at <= FRESH_FOR) {
            self.given.entry(situation.clone()).or_insert(fresh);
        }
        match self.given.get(&situation) {
            None => Some(Verdict::Warn(finding)),
            Some(replies) if may_hold && count >= limit && *replies < self.replies => Some(Verdict::Hold(finding)),
            Some(_) => None,
        }
    }
}
