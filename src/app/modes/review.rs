//! A run's changes: its files beside their diff, and the mark that it is reviewed.

use crossterm::event::{MouseButton, MouseEventKind};

use super::rewind::Scope;
use super::{Hint, Mode};
use crate::app::changes::{Review, Shown};
use crate::app::keys::Action;
use crate::app::scroll::wrapping_step;
use crate::app::{App, Intent};
use crate::domain::changes::Source;
use crate::domain::text::one_line;
use crate::domain::{Millis, SessionId};
use crate::protocol::order::Order;
use crate::words::tr;

const WHEEL_LINES: usize = 3;

impl App {
    /// The keys of [`super::direct::REVIEWING`], on any screen.
    pub(super) fn review_run(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let Some(row) = self.focused_row() else { return Vec::new() };
        let root = row.id().clone();
        match action {
            Action::Reviewed if row.is_reviewed => {
                self.tell(tr!("title-is-no-longer-reviewed", title = one_line(&row.listing.title, 60)), now);
                return self.order(Order::Review(None));
            }
            Action::Reviewed if row.condition.is_queued() => self.tell_task_has_not_begun(now),
            Action::Reviewed if !row.is_over() => self.tell(tr("run-is-not-over"), now),
            Action::Reviewed if row.state.is_some() => return self.mark_reviewed(root, now),
            _ if row.is_unbegun() => self.tell_task_has_not_begun(now),
            Action::Rewind if row.listing.running => {
                self.tell(tr!("rewind-must-wait-for-run", key = self.keys.name(Action::Stop)), now)
            }
            Action::Rewind => return self.plan_rewind(root, Scope::All),
            _ => {
                // A run that has long been at rest is read only once it is open.
                if row.state.is_none() && self.open.is_none() {
                    self.open_run(root, now);
                }
                self.begin_review();
            }
        }
        Vec::new()
    }

    pub(super) fn tell_task_has_not_begun(&mut self, now: Millis) {
        let [start, withdraw] = [Action::Release, Action::Stop].map(|action| self.keys.name(action));
        self.tell(tr!("task-has-not-begun-keys", start, withdraw), now);
    }

    /// Whether the console was started for one run, and so has no list to go back to.
    fn is_of_one_run(&self) -> bool {
        self.open.is_some() && !self.stream.came_from_list
    }

    /// Begins a steer that names the reviewed file, since the agent can't see which one is on screen.
    fn ask_for_change(&mut self) {
        let opening = self.reviewed_file().map(|(_, file)| tr!("about-file-prefix", file = one_line(&file.path, 200)));
        if let Some((root, opening)) = self.focus().cloned().zip(opening) {
            let draft = &mut self.outbox_of(&root).draft;
            if draft.is_blank() {
                draft.paste(&format!("{opening} "));
            }
        }
        self.mode = Mode::Steer;
    }

    fn begin_review(&mut self) {
        self.review = Some(Review::default());
        self.workspace.want_fresh();
    }

    /// Marks the run as reviewed, and moves on to the next one that awaits a review.
    fn mark_reviewed(&mut self, root: SessionId, now: Millis) -> Vec<Intent> {
        let turn = self.board().state(&root).map_or(0, |state| state.turn);
        let (intents, title) = (self.order(Order::Review(Some(turn))), one_line(&self.board().title(&root), 60));
        let rows = self.listed(now);
        let (before, after) = rows.split_at(rows.iter().position(|row| *row.id() == root).unwrap_or(0));
        let mut others = after.iter().chain(before).filter(|row| *row.id() != root);
        let next = others.clone().find(|row| row.awaits_review()).map(|row| (row.id().clone(), row.is_unbegun()));
        let neighbour = others.next().map(|row| row.id().clone());
        self.tell(
            if next.is_some() { tr!("title-is-reviewed", title) } else { tr!("title-was-last-to-review", title) },
            now,
        );
        if self.is_of_one_run() {
            self.review = None;
            return intents;
        }
        let goes_on = self.review.take().is_some() && next.as_ref().is_some_and(|(_, is_unbegun)| !is_unbegun);
        (self.open, self.list.kept, self.list.is_chosen) = (None, None, true);
        self.list.id = next.map(|(root, _)| root).or(neighbour);
        if goes_on {
            self.begin_review();
        }
        intents
    }

    pub(super) fn in_review(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        let (at, lines) = (self.reviewed_file().map_or(0, |(at, _)| at), self.diff_lines());
        let Some(review) = &mut self.review else { return Vec::new() };
        // A line stays in view across a page, by which the eye finds its place.
        let step = review.page.saturating_sub(1).max(1);
        match action {
            Action::Down => self.review_file(at + 1),
            Action::Up => self.review_file(at.saturating_sub(1)),
            Action::PageDown if review.top + review.page >= lines => self.review_file(at + 1),
            Action::PageDown => review.top += step,
            Action::PageUp => review.top = review.top.saturating_sub(step),
            Action::Top => review.top = 0,
            Action::Follow => review.top = lines,
            Action::PreviousSignal | Action::NextSignal => self.review_other_turn(action == Action::NextSignal, now),
            Action::Back | Action::Changes => self.review = None,
            Action::Inspect if self.open.is_some() => self.review = None,
            Action::Inspect => return self.focus().cloned().map(|root| self.open_run(root, now)).unwrap_or_default(),
            Action::Steer if self.focused_run().is_some() => self.ask_for_change(),
            Action::Rewind | Action::Reviewed | Action::Result => return self.direct_run(action, now),
            _ => {}
        }
        Vec::new()
    }

    pub(in crate::app) fn point_in_review(&mut self, kind: MouseEventKind, file: Option<usize>) {
        match (kind, file, &mut self.review) {
            (MouseEventKind::ScrollUp, _, Some(review)) => review.top = review.top.saturating_sub(WHEEL_LINES),
            (MouseEventKind::ScrollDown, _, Some(review)) => review.top += WHEEL_LINES,
            (MouseEventKind::Down(MouseButton::Left), Some(at), _) => self.review_file(at),
            _ => {}
        }
    }

    fn diff_lines(&self) -> usize {
        match self.diff() {
            Some(Ok(Shown::Hunks(hunks))) => hunks.count(),
            // A page must not pass over a file that is still being read.
            None => usize::MAX / 2,
            Some(_) => 0,
        }
    }

    fn review_file(&mut self, at: usize) {
        let name = self.loaded_changes().and_then(|changes| Some(changes.files.get(at)?.path.clone()));
        let is_other = self.reviewed_file().is_some_and(|(shown, _)| shown != at);
        if let Some(review) = &mut self.review
            && name.is_some()
            && is_other
        {
            (review.file, review.top) = (name, 0);
        }
    }

    /// Cycles through the whole run and each turn that changed a file.
    fn review_other_turn(&mut self, forwards: bool, now: Millis) {
        let stops = Vec::from_iter([None].into_iter().chain(self.workspace.turns.iter().copied().map(Some)));
        let Some(review) = self.review.as_mut().filter(|_| stops.len() > 2) else {
            return self.tell(tr("no-other-turn-changed-files"), now);
        };
        let at = stops.iter().position(|turn| *turn == review.turn).unwrap_or(0);
        (review.turn, review.top) = (stops[wrapping_step(at, stops.len(), forwards)], 0);
    }

    pub(super) fn review_hints(&self) -> Vec<Hint> {
        let (changes, row) = (self.loaded_changes(), self.focused_row());
        let has_more =
            self.review.as_ref().is_some_and(|it| it.top + it.page < self.diff_lines() && self.diff().is_some());
        let can_rewind = changes.is_some_and(|it| it.source == Source::Checkpoints && !it.files.is_empty())
            && row.is_some_and(|row| !row.listing.running);
        let reviewed = if self.is_of_one_run() { tr("reviewed") } else { tr("reviewed-next") };
        let hints = [
            row.filter(|row| row.awaits_review()).map(|_| self.worded(Action::Reviewed, reviewed)),
            can_rewind.then(|| self.hint(Action::Rewind)),
            changes.filter(|it| it.files.len() > 1).map(|_| self.pair(Action::Down, Action::Up, tr("file"))),
            has_more.then(|| (self.keys.last_name(Action::PageDown), tr("more").into())),
            Some(self.worded(Action::Steer, tr("ask-for-change"))),
            (self.workspace.turns.len() > 1)
                .then(|| self.pair(Action::PreviousSignal, Action::NextSignal, tr("turn-word"))),
            Some(self.hint(Action::Result)),
            Some(self.hint(Action::Back)),
        ];
        hints.into_iter().flatten().collect()
    }
}
