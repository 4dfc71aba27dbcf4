//! The runs that the operator has dealt with. A mark names a turn, so any later work leaves it behind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Supervisor;
use super::messages::HarnessId;
use crate::domain::record::Table;
use crate::domain::{DAY, Millis, SessionId};
use crate::protocol::order::Outcome;
use crate::protocol::view::RunView;
use crate::words::tr;

const KEPT_FOR: Millis = 365 * DAY;

/// It is stored, so fields may only be added.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Review {
    turn: u32,
    /// On the harness's clock.
    time: Millis,
}

impl Supervisor {
    pub(super) fn with_review(&self, view: RunView) -> RunView {
        let stands = |review: &Review| match view.state.as_ref().filter(|state| state.is_current && !view.is_unbegun())
        {
            Some(state) => state.turn == review.turn,
            None => view.listing.prompted_at <= review.time,
        };
        RunView { is_reviewed: view.is_over() && self.records.reviews.get(view.id()).is_some_and(stands), ..view }
    }

    /// `seen_turn` is the last turn that the operator knows of; without one the mark is taken off. `None` while the run
    /// is not read far enough to tell.
    pub(super) fn review(&mut self, harness: HarnessId, root: &SessionId, seen_turn: Option<u32>) -> Option<Outcome> {
        let harness = self.harnesses.get(&harness)?;
        let (view, time) = (self.run_view(harness, root, true)?, self.now + harness.ahead);
        let title = &view.listing.title;
        let receipt = match seen_turn {
            None => {
                self.records.reviews.remove(root);
                self.records.delete(Table::Reviews, root);
                tr!("title-is-no-longer-reviewed", title)
            }
            Some(_) if !view.is_over() => return Some(Outcome::failed(tr("run-is-not-over"))),
            Some(turn) if turn != view.state.as_ref().filter(|state| state.is_current)?.turn => {
                return Some(Outcome::failed(tr("run-has-worked-since")));
            }
            Some(turn) => {
                let review = Review { turn, time: time.max(view.listing.prompted_at) };
                self.records.save(Table::Reviews, root, &review);
                self.records.reviews.insert(root.clone(), review);
                tr!("title-is-reviewed", title)
            }
        };
        self.note_urgent_news(root);
        Some(Outcome::Confirmed(receipt))
    }

    /// Each marked run, with the turn that its mark names.
    pub(super) fn reviewed_turns(&self) -> BTreeMap<SessionId, u32> {
        self.records.reviews.iter().map(|(root, review)| (root.clone(), review.turn)).collect()
    }

    pub(super) fn forget_old_reviews(&mut self) {
        let old = Vec::from_iter(self.records.reviews.extract_if(.., |_, review| self.now - review.time > KEPT_FOR));
        old.into_iter().for_each(|(root, _)| self.records.delete(Table::Reviews, root));
    }
}
