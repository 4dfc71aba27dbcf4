//! The boards of several harnesses as one. A single harness is a fleet too, so there is one way to show either.

use std::collections::{BTreeMap, HashSet};

use super::Board;
use crate::domain::money::{Cost, Currency, Money};
use crate::domain::text::one_line;
use crate::domain::{Millis, SessionId};
use crate::follow::sessions::Unresolved;
use crate::protocol::view::RunView;

/// There is one board at least.
#[derive(Clone)]
pub struct Fleet<'a>(pub Vec<&'a Board>);

impl<'a> Fleet<'a> {
    pub fn of(boards: impl IntoIterator<Item = &'a Board>) -> Self {
        Self(boards.into_iter().collect())
    }

    pub fn is_several(&self) -> bool {
        self.0.len() > 1
    }

    /// A home that was copied has the same sessions as its original. The harness that has loaded one is then its own.
    pub fn place_of(&self, root: &SessionId) -> Option<usize> {
        let places =
            self.0.iter().enumerate().filter_map(|(at, board)| Some((!board.rows.get(root)?.listing.loaded, at)));
        places.min().map(|(_, at)| at)
    }

    pub fn board_of(&self, root: &SessionId) -> &'a Board {
        self.0[self.place_of(root).filter(|_| self.is_several()).unwrap_or(0)]
    }

    /// All roots, the most urgent first.
    pub fn ranked(&self, now: Millis) -> Vec<&'a RunView> {
        let of_board = |board: &'a Board| board.rows.all().map(move |row| (board.urgency(row, now), row));
        let mut rows = Vec::from_iter(self.0.iter().copied().flat_map(of_board));
        rows.sort_by(|(one, _), (other, _)| one.cmp(other));
        let mut seen = HashSet::new();
        rows.into_iter().map(|(_, row)| row).filter(|row| !self.is_several() || seen.insert(row.id())).collect()
    }

    /// The run that the boards' watches name as `wanted`.
    pub fn named(&self, wanted: &str) -> Result<SessionId, Unresolved> {
        let mut found = BTreeMap::new();
        for board in &self.0 {
            match &board.view.named {
                Some(Ok(root)) => _ = found.insert(root.clone(), board.title(root)),
                Some(Err(ambiguous @ Unresolved::Ambiguous { .. })) => return Err(ambiguous.clone()),
                _ => {}
            }
        }
        Unresolved::only_one(wanted, found)
    }

    /// Each machine that can't be seen, and why.
    pub fn down(&self) -> impl Iterator<Item = (&'a str, String)> {
        self.0.iter().filter_map(|board| Some((board.label(), one_line(&board.outage()?.why, 400))))
    }

    /// That of the first harness that has answered.
    pub fn currency(&self) -> Currency {
        let first = self.0.iter().find(|board| board.outage().is_none()).unwrap_or(&self.0[0]);
        first.rules.prices.currency
    }

    /// An amount of `board` in the fleet's currency.
    pub fn converted(&self, board: &Board, amount: Money) -> Money {
        let prices = &board.rules.prices;
        prices.exchange.convert(amount, prices.currency, self.currency())
    }

    /// Of the last 24 hours, and whether nothing is missing from it.
    pub fn day(&self) -> (Cost, bool) {
        let cost = |board: &&Board| {
            let [known, estimate] =
                [board.view.day.cost.known, board.view.day.cost.estimate].map(|money| self.converted(board, money));
            Cost { known, estimate, ..board.view.day.cost }
        };
        (self.0.iter().map(cost).sum(), self.0.iter().all(|board| board.view.is_day_read && board.outage().is_none()))
    }

    /// Each harness has a budget of its own, so only a single one's is shown.
    pub fn day_cost(&self) -> String {
        match (&self.0[..], self.day()) {
            ([only], _) => only.day_cost(),
            (_, (cost, is_whole)) => cost.show_part(self.currency(), is_whole),
        }
    }
}
