//! Whether an agent's calls bring anything new, also across compactions.

use std::collections::VecDeque;

use super::recent::Recent;
use super::{push, wider};
use crate::domain::event::Outcome;
use crate::session::answered::Answered;

/// How often a call has brought one result in a stretch of work. A compaction or a rest begins the next stretch.
#[derive(Clone, Copy, Debug, Default)]
struct Occurrences {
    count: u64,
    stretch: u64,
}

/// What one result adds.
pub(super) struct News {
    /// This call has never brought this result.
    pub is_new: bool,
    /// How often it has in this stretch.
    pub times_before: u64,
}

/// The results since the last compaction.
#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    new: u64,
    known: u64,
    /// The agent has made a new edit, or has waited.
    is_excused: bool,
}

#[derive(Debug, Default)]
pub(super) struct Results {
    /// By call and result.
    seen: Recent<(u64, u64), Occurrences>,
    /// The calls without their digits. One of them with a new result is the next item or page.
    shapes: Recent<u64>,
    stretch: u64,
    /// Whether each of the last calls brought nothing new.
    stale: VecDeque<bool>,
    tally: Tally,
    /// Compactions in a row that followed nothing but old work.
    stale_compactions: u64,
}

impl Results {
    /// A call that `is_exempt` is only remembered. `limit` is the most stale calls that are allowed.
    pub fn add(&mut self, answered: &Answered, outcome: &Outcome, is_exempt: bool, limit: u64) -> News {
        let (call, stretch) = (&answered.call, self.stretch);
        let times =
            |seen: Option<Occurrences>| seen.filter(|seen| seen.stretch == stretch).map_or(0, |seen| seen.count);
        let before =
            self.seen.update((call.fingerprint, outcome.gist), |seen| Occurrences { count: times(seen) + 1, stretch });
        let news =
            News { is_new: before.is_none() || answered.saw_teams_progress(outcome), times_before: times(before) };
        if answered.is_wait {
            self.stale.clear();
            self.tally.is_excused = true;
        } else if !is_exempt {
            let is_familiar = self.shapes.meet(call.shape);
            let is_progress = news.times_before == 0 && !outcome.failed();
            if is_progress && (is_familiar || call.is_shell() || !call.changes.is_empty()) {
                // Each item and each edit may be followed by the same checks, with the same results.
                self.stale.clear();
            }
            push(&mut self.stale, news.times_before > 0, wider(limit));
            *(if news.is_new { &mut self.tally.new } else { &mut self.tally.known }) += 1;
            self.tally.is_excused |= news.is_new && !outcome.failed() && answered.is_edit();
        }
        news
    }

    pub fn stale_calls(&self) -> u64 {
        self.stale.iter().filter(|is_stale| **is_stale).count() as u64
    }

    pub fn on_rest(&mut self) {
        self.begin_stretch();
        self.tally.is_excused = true;
    }

    /// Returns how many compactions in a row have now followed nothing but old work.
    pub fn on_compaction(&mut self) -> u64 {
        // What the model read before is gone from its context, so reading it once more is no repeat.
        self.begin_stretch();
        let Tally { new, known, is_excused } = std::mem::take(&mut self.tally);
        if is_excused || new > known / 4 {
            self.stale_compactions = 0;
        } else if known > 0 {
            self.stale_compactions += 1;
        }
        self.stale_compactions
    }

    fn begin_stretch(&mut self) {
        self.stretch += 1;
        self.stale.clear();
    }
}
