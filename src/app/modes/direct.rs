//! The keys that act on the run in focus. They are the same in its stream and in the list.

use super::{Confirm, Hint, Mode, Page};
use crate::app::keys::Action;
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::protocol::order::Order;
use crate::words::tr;

pub(super) const ACTIONS: [Action; 17] = {
    use Action::*;
    [
        Steer,
        Answer,
        TimeOut,
        Allow,
        Deny,
        ReadRequest,
        NextRequest,
        Release,
        ReleaseAmount,
        MarkFree,
        Stop,
        Interrupt,
        ToggleArmed,
        Result,
        Changes,
        Rewind,
        Reviewed,
    ]
};

/// The actions that need only a run's row in the list, and not its engine.
pub(super) const REVIEWING: [Action; 3] = [Action::Changes, Action::Rewind, Action::Reviewed];

impl App {
    pub(super) fn direct_run(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        if REVIEWING.contains(&action) {
            return self.review_run(action, now);
        }
        let Some(engine) = self.focused_run().map(|run| &run.engine) else { return Vec::new() };
        let its_time = now + self.board().clock_ahead;
        let (hold, planned) = (self.cards.hold_seen(now), engine.planned_resume(its_time).map(|plan| plan.turn));
        match (action, planned) {
            (Action::Steer, _) => self.mode = Mode::Steer,
            (Action::Result, _) => {
                self.workspace.want_fresh();
                self.show(Page::Result);
            }
            // A key that was meant for a hold resumes nothing else.
            (Action::Release, _) => match engine.resumable(its_time) {
                Some(turn) if hold.hold.is_none() => return self.order(Order::Resume(turn)),
                _ if engine.takes_release(None) => return self.order(Order::Release(hold, None)),
                _ if engine.releasable().is_some() => self.ask_amount(now),
                _ => self.tell(tr("nothing-to-release"), now),
            },
            (Action::ReleaseAmount, _) => self.ask_amount(now),
            (Action::MarkFree, _) => match engine.route_that_may_be_free() {
                Some(route) => self.mode = Mode::Confirm(Confirm::Free(route.clone())),
                None => self.tell(tr("no-hold-rests-on-this-run"), now),
            },
            (Action::Deny, Some(turn)) if self.card().is_none() => self.decide(Order::DeclineResume(turn), now),
            (Action::Stop, _) if engine.has_nothing_to_stop(its_time) => {
                self.tell(tr("nothing-to-stop-run-is-done"), now)
            }
            (Action::Stop, _) => self.mode = Mode::Confirm(Confirm::Stop),
            (Action::Interrupt, _) => {
                match (engine.awaited().map(|what| what.to_string()), engine.session().work.alive_at) {
                    (Some(_), since) if engine.stalled_for(its_time).is_some() => {
                        self.decide(Order::Interrupt(since), now)
                    }
                    (Some(what), since) => self.mode = Mode::Confirm(Confirm::Interrupt(since, what)),
                    (None, _) => self.tell(tr("nothing-to-interrupt"), now),
                }
            }
            (Action::ToggleArmed, _) => {
                return self.order(if engine.is_disarmed() { Order::Arm } else { Order::Disarm(hold) });
            }
            _ => return self.on_card(action, now),
        }
        Vec::new()
    }

    /// Hints for the keys that decide a waiting request, a hold, a resume or a stall.
    pub(super) fn decision_hints(&self, now: Millis) -> Vec<Hint> {
        let Some(engine) = self.focused_run().map(|run| &run.engine) else { return Vec::new() };
        let (mut hints, its_time) = (self.card_hints(), now + self.board().clock_ahead);
        hints.extend((self.waiting().len() > 1).then(|| self.hint(Action::NextRequest)));
        if engine.planned_resume(its_time).is_some() {
            hints.extend([self.worded(Action::Release, tr("now")), self.worded(Action::Deny, tr("dont-text"))]);
        } else if engine.resumable(its_time).is_some() {
            hints.push(self.worded(Action::Release, tr("resume")));
        } else {
            hints.extend(engine.takes_release(None).then(|| match engine.offer() {
                // A hold's card says how much. A warning has none.
                Some(grant) if engine.hold().is_none() => {
                    (self.keys.name(Action::Release), tr!("allow-grant-more", grant).into())
                }
                _ => self.hint(Action::Release),
            }));
            hints.extend(engine.offered_amount().map(|_| self.hint(Action::ReleaseAmount)));
        }
        hints.extend(engine.stalled_for(its_time).map(|_| self.hint(Action::Interrupt)));
        hints
    }

    /// Hints for the keys that act on the run whether or not anything waits.
    pub(super) fn direction_hints(&self) -> Vec<Hint> {
        let Some(row) = self.focused_row() else { return Vec::new() };
        let has_changes = row.changes.as_ref().is_some_and(|changes| !changes.is_empty())
            || self.loaded_changes().is_some_and(|changes| !changes.is_empty());
        let mut hints = Vec::from_iter(has_changes.then(|| self.hint(Action::Changes)));
        hints.extend(row.awaits_review().then(|| self.worded(Action::Reviewed, tr("mark-reviewed"))));
        hints.extend(row.is_reviewed.then(|| self.worded(Action::Reviewed, tr("not-reviewed"))));
        let Some(engine) = self.focused_run().map(|run| &run.engine) else { return hints };
        let has_draft = self.outbox().is_some_and(|outbox| !outbox.draft.is_blank());
        let steer = if has_draft { self.worded(Action::Steer, tr("edit-draft")) } else { self.hint(Action::Steer) };
        let can_stop = engine.session().is_running() && (engine.hold().is_none() || engine.is_paused());
        hints.extend([steer, self.hint(if can_stop { Action::Stop } else { Action::Result })]);
        hints
    }
}
