//! Writing a message to the run's root. The draft is in the run's outbox, so it outlasts this mode.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{Hint, Mode, fixed};
use crate::app::editor::{is_escape, is_plain_enter};
use crate::app::{App, Intent};
use crate::domain::message::Lane;
use crate::protocol::order::Order;
use crate::words::tr;

impl App {
    pub(super) fn steer_hints(&self) -> Vec<Hint> {
        let is_running = self.focused_run().is_some_and(|run| run.engine.session().root.running);
        let send = [("Enter", if is_running { tr("steer-now") } else { tr("send") }), ("Tab", tr("next-turn"))];
        let inject = self.board().view.plugin.guards().then_some(("Ctrl-o", tr("inject")));
        fixed(send.into_iter().chain(inject).chain([("Ctrl-j", tr("new-line")), ("Esc", tr("keep-draft"))]))
    }

    pub(super) fn in_steer(&mut self, key: KeyEvent) -> Vec<Intent> {
        let Some(root) = self.focus().cloned() else { return Vec::new() };
        let lane = match key.code {
            _ if is_escape(key) => None,
            _ if is_plain_enter(key) => Some(Some(Lane::NextStep)),
            KeyCode::Tab => Some(Some(Lane::NextTurn)),
            KeyCode::Char('o') if key.modifiers == KeyModifiers::CONTROL => Some(None),
            _ => {
                self.outbox_of(&root).draft.press(key);
                self.mode = Mode::Steer;
                return Vec::new();
            }
        };
        let Some(outgoing) = lane.and_then(|lane| self.outbox_of(&root).send(lane)) else { return Vec::new() };
        self.stream.scroll.cursor = None;
        self.order(Order::Say(outgoing))
    }
}
