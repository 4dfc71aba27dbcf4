//! The list of sessions to pick from.

use super::run::Stream;
use super::{Confirm, Hint, Mode, direct};
use crate::app::cards::KEYS_IN_FLIGHT;
use crate::app::keys::Action;
use crate::app::scroll::Scroll;
use crate::app::{App, Intent};
use crate::domain::{Millis, SessionId};
use crate::words::tr;

use crate::protocol::order::Order;
use crate::protocol::view::{Condition, RunView};

/// The list's keys, beside those that act on the selected run.
pub(super) const ACTIONS: [Action; 18] = {
    use Action::*;
    [
        Down,
        Up,
        PageDown,
        PageUp,
        Top,
        Follow,
        Inspect,
        Search,
        NewTask,
        Verbose,
        NextAttention,
        Away,
        Plugins,
        Settings,
        Help,
        Back,
        Suspend,
        Quit,
    ]
};

/// The selected session, by id and not by index, since the list reorders itself.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub id: Option<SessionId>,
    /// Until the operator has chosen, the selection moves to the first session, unless its own has a card.
    pub is_chosen: bool,
    /// When the selection last moved without a key.
    moved_at: Millis,
    pub scroll: Scroll,
    /// Only sessions whose state, reason, title, folder, id or sub-agent holds it are listed.
    pub query: String,
    /// A reviewed run that is listed all the same, since the operator has asked for it.
    pub kept: Option<SessionId>,
    /// A task that was just queued, which is selected when its row comes.
    pub awaited: Option<SessionId>,
}

impl App {
    pub fn listed(&self, now: Millis) -> Vec<&RunView> {
        let (fleet, query) = (self.fleet(), self.list.query.to_lowercase());
        let matches = |row: &RunView| {
            let own = [row.condition.name(), row.reason(), &row.listing.title, &row.listing.cwd, row.id().bare()];
            let sub_agents = row.state.iter().flat_map(|state| &state.sub_agents).map(|agent| &*agent.name);
            let mut texts = own.into_iter().chain(fleet.board_of(row.id()).name.as_deref()).chain(sub_agents);
            texts.any(|text| text.to_lowercase().contains(&query))
        };
        let mut rows = fleet.ranked(now);
        let is_folded =
            |row: &RunView| row.is_reviewed && !self.is_verbose && Some(row.id()) != self.list.kept.as_ref();
        rows.retain(|row| if query.is_empty() { !is_folded(row) } else { matches(row) });
        rows
    }

    /// Call it before each frame. While something is being written or confirmed, the selection stays.
    pub fn follow_selection(&mut self, now: Millis) {
        if self.open.is_none() && self.review.is_none() && matches!(self.mode, Mode::Browse | Mode::Query) {
            if let Some(root) = self.list.awaited.take_if(|root| self.boards.iter().any(|it| it.rows.has(root))) {
                (self.list.id, self.list.is_chosen) = (Some(root), true);
            }
            let rows = self.listed(now);
            let at = self.list.position(&rows);
            // A card that is being read must not give way to another, which would get the key that was meant for it.
            let has_card = rows.get(at).is_some_and(|row| row.condition <= Condition::Waiting && !row.is_reviewed);
            let id = rows.get(if self.list.is_chosen || has_card { at } else { 0 }).map(|row| row.id().clone());
            if std::mem::replace(&mut self.list.id, id) != self.list.id {
                self.list.moved_at = now;
            }
        }
    }

    pub(in crate::app) fn in_list(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        (self.list.is_chosen, self.list.awaited) = (true, None);
        if direct::ACTIONS.contains(&action) {
            return self.direct_selected(action, now);
        }
        let (rows, mut scroll) = (self.listed(now), self.list.scroll.clone());
        scroll.cursor = Some(self.list.position(&rows));
        self.list.id = rows.get(scroll.apply(action, rows.len())).map(|row| row.id().clone());
        match (action, self.list.id.clone()) {
            (Action::Inspect, Some(root)) => return self.open_run(root, now),
            (Action::Back, _) => self.list.query.clear(),
            _ => {}
        }
        Vec::new()
    }

    /// A key decides only what is on screen, so a run whose card isn't in view is opened instead.
    fn direct_selected(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let Some(root) = self.list.id.clone() else { return Vec::new() };
        let (is_settled, is_unbegun) = (now - self.list.moved_at >= KEYS_IN_FLIGHT, self.is_unbegun(&root));
        let decides_card = matches!(action, Action::Allow | Action::Deny | Action::TimeOut);
        let is_unseen = decides_card && self.card().is_some_and(|waiting| !self.cards.is_shown(&waiting.request.id));
        let only_reads = matches!(action, Action::Result | Action::ReadRequest);
        let too_soon = tr("that-key-came-as-list-changed");
        match action {
            Action::Reviewed | Action::Rewind if !is_settled => self.tell(too_soon, now),
            _ if direct::REVIEWING.contains(&action) => return self.review_run(action, now),
            Action::Release if is_unbegun && is_settled => return self.order(Order::Start),
            Action::Release if is_unbegun => self.tell(too_soon, now),
            Action::Stop if is_unbegun => self.mode = Mode::Confirm(Confirm::Withdraw),
            _ if self.focused_run().is_none() || is_unseen => return self.open_run(root, now),
            _ if is_settled || only_reads => return self.direct_run(action, now),
            _ => self.tell(too_soon, now),
        }
        Vec::new()
    }

    pub(super) fn list_hints(&self, now: Millis) -> Vec<Hint> {
        let mut hints = self.decision_hints(now);
        if self.list.id.as_ref().is_some_and(|root| self.is_unbegun(root)) {
            hints.extend([
                self.worded(Action::Release, tr("start-now")),
                self.worded(Action::Stop, tr("withdraw-task")),
            ]);
        }
        let (mut directions, is_over) = (self.direction_hints(), self.focused_row().is_some_and(RunView::is_over));
        // An ended run is listed to be reviewed, so those keys come first: the footer may have room for no more.
        let reviewing = [Action::Changes, Action::Reviewed].map(|action| self.keys.name(action));
        hints.extend(directions.extract_if(.., |(key, _)| is_over && reviewing.contains(key)));
        hints.extend(self.list.id.as_ref().map(|_| self.worded(Action::Inspect, tr("open"))));
        hints.push(self.hint(Action::NewTask));
        hints.extend(self.list.id.as_ref().map(|_| self.pair(Action::Down, Action::Up, tr("move"))));
        hints.extend(directions);
        hints.extend([self.hint(Action::Away), self.worded(Action::Search, tr("filter"))]);
        hints.extend(self.attention_hint(now));
        hints.extend([Action::Settings, Action::Quit, Action::Help].map(|action| self.hint(action)));
        hints
    }

    fn is_unbegun(&self, root: &SessionId) -> bool {
        self.fleet().board_of(root).rows.get(root).is_some_and(RunView::is_unbegun)
    }

    pub(super) fn open_run(&mut self, root: SessionId, now: Millis) -> Vec<Intent> {
        if self.is_unbegun(&root) {
            self.tell_task_has_not_begun(now);
            (self.open, self.review, self.list.id, self.list.is_chosen) = (None, None, Some(root), true);
            return Vec::new();
        }
        if self.fleet().board_of(&root).rows.get(&root).is_some_and(RunView::is_headless_at_work) {
            self.tell(tr("headless-run-can-be-opened-once"), now);
            return Vec::new();
        }
        (self.list.is_chosen, self.review) = (true, None);
        self.stream = Stream { came_from_list: true, ..Stream::default() };
        self.open = Some(root.clone());
        self.list.id = Some(root);
        Vec::new()
    }

    /// Opens the next run that needs a person, the worst first, wrapping at the end.
    pub(super) fn open_next_in_need(&mut self, now: Millis) -> Vec<Intent> {
        let rows = self.fleet().ranked(now).into_iter().filter(|row| row.needs_person());
        let roots: Vec<_> = rows.map(|row| row.id().clone()).collect();
        let after = roots.iter().position(|root| Some(root) == self.open.as_ref()).map_or(0, |at| at + 1);
        match roots.iter().cycle().nth(after).filter(|root| Some(*root) != self.open.as_ref()) {
            Some(root) => self.open_run(root.clone(), now),
            None => {
                self.tell(tr("no-other-session-needs-you"), now);
                Vec::new()
            }
        }
    }
}

impl Selection {
    pub fn position(&self, rows: &[&RunView]) -> usize {
        rows.iter().position(|row| Some(row.id()) == self.id.as_ref()).unwrap_or(0)
    }
}
