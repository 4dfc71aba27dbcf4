//! The views of a harness's runs. A night can leave thousands at rest, so what is asked after each input walks none of those.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::{Millis, SessionId};
use crate::protocol::view::{Condition, RunView};

/// Of the runs that have ended and need nobody, a console keeps the figures of this many, the newest.
const STATES_KEPT: usize = 1_000;

#[derive(Debug, Default)]
pub struct Rows {
    /// They are boxed, since a map's nodes are half empty.
    by_id: BTreeMap<SessionId, Box<RunView>>,
    open: BTreeSet<SessionId>,
    /// Those that have ended, need nobody and have their state, by their last activity.
    ended: BTreeSet<(Millis, SessionId)>,
    changed: BTreeSet<SessionId>,
    last_active: Millis,
}

impl Rows {
    pub fn get(&self, root: &SessionId) -> Option<&RunView> {
        self.by_id.get(root).map(Box::as_ref)
    }

    pub fn has(&self, root: &SessionId) -> bool {
        self.by_id.contains_key(root)
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &RunView> {
        self.by_id.values().map(Box::as_ref)
    }

    /// Those that work, wait, are held or are about to be resumed.
    pub fn open(&self) -> impl Iterator<Item = &RunView> {
        self.open.iter().filter_map(|root| self.get(root))
    }

    /// The time of the newest activity in any run, on the harness's clock.
    pub fn last_active(&self) -> Millis {
        self.last_active
    }

    /// The runs that have changed since the last call.
    pub fn take_changed(&mut self) -> BTreeSet<SessionId> {
        std::mem::take(&mut self.changed)
    }

    pub fn insert(&mut self, row: RunView) {
        let root = row.id().clone();
        self.remove(&root);
        if matches!(row.condition, Condition::Ended(_)) && row.state.is_some() {
            self.ended.insert((row.last_active(), root.clone()));
        }
        if !row.condition.is_idle() || row.condition == Condition::Resuming || row.hold().is_some() {
            self.open.insert(root.clone());
        }
        self.last_active = self.last_active.max(row.last_active());
        self.changed.insert(root.clone());
        self.by_id.insert(root, row.into());
    }

    pub fn remove(&mut self, root: &SessionId) {
        if let Some(row) = self.by_id.remove(root) {
            self.ended.remove(&(row.last_active(), root.clone()));
        }
        self.open.remove(root);
        self.changed.remove(root);
    }

    /// Past [`STATES_KEPT`], the oldest runs keep only their condition, unless they are `in_use`.
    pub fn drop_old_states(&mut self, in_use: impl Fn(&SessionId) -> bool) {
        let excess = self.ended.len().saturating_sub(STATES_KEPT);
        for (_, root) in self.ended.extract_if(.., |(_, root)| !in_use(root)).take(excess) {
            self.by_id.get_mut(&root).into_iter().for_each(|row| row.state = None);
            self.changed.insert(root);
        }
    }

    /// `change` must leave each run's condition as it is.
    pub fn change_all(&mut self, change: impl FnMut(&mut RunView)) {
        self.by_id.values_mut().map(Box::as_mut).for_each(change);
    }
}

impl FromIterator<RunView> for Rows {
    fn from_iter<Views: IntoIterator<Item = RunView>>(views: Views) -> Self {
        let mut rows = Self::default();
        views.into_iter().for_each(|row| rows.insert(row));
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Listing;
    use crate::domain::result::ResultKind;
    use crate::protocol::view::RunState;

    fn row(number: usize, condition: Condition) -> RunView {
        let id = number.to_string().as_str().into();
        let state = Some(RunState { alive_at: number as Millis, ..RunState::default() }.into());
        RunView { listing: Listing { id, ..Listing::default() }, condition, state, ..RunView::default() }
    }

    #[test]
    fn only_the_oldest_ended_runs_that_are_not_in_use_lose_their_figures() {
        let done = Condition::of_result(ResultKind::Done);
        let mut rows = Rows::from_iter((1..=STATES_KEPT + 2).map(|number| row(number, done)));
        rows.insert(row(0, Condition::Held));
        rows.drop_old_states(|root| root.as_str() == "1");
        let bare = rows.all().filter(|row| row.state.is_none()).map(|row| (row.id().as_str(), row.condition));
        assert_eq!(Vec::from_iter(bare), [("2", done), ("3", done)]);
    }

    #[test]
    fn a_run_is_open_until_it_ends_or_goes() {
        let mut rows = Rows::from_iter((0..3).map(|number| row(number, Condition::Running)));
        rows.insert(row(0, Condition::of_result(ResultKind::Done)));
        rows.remove(&"1".into());
        assert_eq!(Vec::from_iter(rows.open().map(|row| row.id().as_str())), ["2"]);
    }
}
