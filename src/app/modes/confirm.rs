//! The console's own questions: whether to stop or interrupt the run, to mark a route as free, or to quit.

use crossterm::event::{KeyCode, KeyEvent};

use super::{Hint, Mode, fixed};
use crate::app::keys::Action;
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::domain::setting::Change;
use crate::domain::usage::Route;
use crate::protocol::order::Order;
use crate::words::tr;

#[derive(Clone, Debug, PartialEq)]
pub enum Confirm {
    Stop,
    Withdraw,
    /// Asked while the run has not stalled yet. It holds the run's last sign of life, and what the run waits for.
    Interrupt(Millis, String),
    Free(Route),
    /// A decision is still on its way to the daemon. The quit goes on by itself once it has arrived.
    QuitBeforeDecision,
    /// A working run is guarded only for this console's sake.
    QuitWhileGuarding,
}

impl Confirm {
    pub fn title(&self) -> &'static str {
        match self {
            Self::Stop => tr("stop-run"),
            Self::Withdraw => tr("withdraw-task-question"),
            Self::Interrupt(..) => tr("interrupt-it"),
            Self::Free(_) => tr("is-this-route-free"),
            _ => tr("quit-text"),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Free(route) => tr!("this-saves-price-of-0", route),
            Self::Interrupt(_, what) => tr!("run-has-not-stalled-yet", what),
            Self::Stop => tr("its-turn-sub-agents-and-background").into(),
            Self::Withdraw => tr("withdraw-task-text").into(),
            Self::QuitBeforeDecision => tr("waiting-for-your-last-decision-to-arrive").into(),
            Self::QuitWhileGuarding => tr("run-is-still-at-work").into(),
        }
    }

    pub(super) fn hints(&self) -> Vec<Hint> {
        match self {
            Self::QuitWhileGuarding => {
                fixed([("y", tr("quit-keep-guarding")), ("n", tr("quit-stop-guarding")), ("Esc", tr("stay"))])
            }
            Self::Stop => fixed([("y", tr("stop")), ("Esc", tr("leave-it"))]),
            Self::Withdraw => fixed([("y", tr("withdraw-task")), ("Esc", tr("leave-it"))]),
            Self::Interrupt(..) => fixed([("y", tr("interrupt")), ("Esc", tr("leave-it"))]),
            Self::Free(_) => fixed([("y", tr("mark-free")), ("Esc", tr("leave-it"))]),
            _ => fixed([("y", tr("quit")), ("Esc", tr("stay"))]),
        }
    }
}

impl App {
    pub(super) fn in_confirm(&mut self, question: Confirm, key: KeyEvent) -> Vec<Intent> {
        let (is_yes, is_quit) = (key.code == KeyCode::Char('y'), self.keys.action(key) == Some(Action::Quit));
        match question {
            Confirm::Stop | Confirm::Withdraw if is_yes => self.order(Order::Stop),
            Confirm::Free(route) if is_yes => vec![Intent::Save(Change::Free(route))],
            Confirm::Interrupt(since, _) if is_yes => self.order(Order::Interrupt(since)),
            Confirm::Stop | Confirm::Withdraw | Confirm::Free(_) | Confirm::Interrupt(..) => Vec::new(),
            // A second press of the quit key is no answer to a question that has only just appeared.
            Confirm::QuitBeforeDecision if is_quit => self.quit(),
            Confirm::QuitWhileGuarding if key.code == KeyCode::Char('n') => vec![Intent::Quit],
            _ if is_yes || is_quit => vec![Intent::Detach],
            _ => Vec::new(),
        }
    }

    pub(super) fn quit(&mut self) -> Vec<Intent> {
        self.mode = Mode::Confirm(match () {
            () if self.has_decision_in_flight() => Confirm::QuitBeforeDecision,

            () if self.guards_open_work() => Confirm::QuitWhileGuarding,
            () => return vec![Intent::Quit],
        });
        Vec::new()
    }

    /// Goes on with a quit that waited for a decision. If that failed, the console stays to show it.
    pub fn resume_quit(&mut self) -> Vec<Intent> {
        if !matches!(self.mode, Mode::Confirm(Confirm::QuitBeforeDecision)) || self.has_decision_in_flight() {
            return Vec::new();
        }
        self.mode = Mode::Browse;
        if self.flash.as_ref().is_some_and(|flash| flash.is_error) { Vec::new() } else { self.quit() }
    }

    pub fn has_decision_in_flight(&self) -> bool {
        self.decision_due_at().is_some() || self.boards.iter().any(|board| board.has_orders_in_flight())
    }
}
