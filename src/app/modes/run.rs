//! The stream of one run.

use std::collections::HashMap;

use super::menu::MenuKind;
use super::{Hint, direct, fixed};
use crate::app::browse::{Filter, Search};
use crate::app::keys::Action;
use crate::app::scroll::Scroll;
use crate::app::{App, Intent};
use crate::domain::Millis;
use crate::words::tr;

/// Where the operator is in the open run. It starts afresh with each run.
#[derive(Debug, Default)]
pub struct Stream {
    pub scroll: Scroll,
    pub filter: Filter,
    pub search: Search,
    /// Esc leads back to the list only where the run was opened from it.
    pub came_from_list: bool,
    /// By the id of its call, the end of what each running command has printed.
    pub printed: HashMap<String, String>,
}

/// The player takes these keys before the console does.
pub fn replay_hints() -> Vec<Hint> {
    fixed([("Space", tr("play")), ("+ -", tr("speed")), (".", tr("one-row")), ("e", tr("to-end"))])
}

impl App {
    pub(in crate::app) fn in_run(&mut self, action: Action, now: Millis) -> Vec<Intent> {
        match action {
            _ if action.needs_harness() && self.playback.is_some() => self.tell(tr("replay-can-act-on-nothing"), now),
            _ if direct::ACTIONS.contains(&action) => return self.direct_run(action, now),
            Action::PreviousSignal | Action::NextSignal => self.jump_to_signal(action == Action::NextSignal, now),
            Action::NextMatch | Action::PreviousMatch => self.next_match(action == Action::NextMatch, now),
            Action::Filter => return self.open_menu(MenuKind::Filter),
            Action::Timeline => return self.open_menu(MenuKind::Timeline),
            Action::Manage => return self.open_menu(MenuKind::Manage),
            Action::Model => return self.open_menu(MenuKind::Models),
            Action::Inspect => {
                let row = self.stream.scroll.cursor.or_else(|| self.rows_before(usize::MAX).next());
                return row.and_then(|row| self.inspect(row)).into_iter().collect();
            }
            Action::Back if !self.stream.search.query.is_empty() => {
                self.stream.search = Search::default();
                return vec![Intent::Search];
            }
            Action::Back if self.stream.scroll.cursor.is_some() => self.stream.scroll.cursor = None,
            Action::Back if self.stream.filter.is_on() => self.stream.filter = Default::default(),
            Action::Back if self.stream.came_from_list => self.open = None,
            _ => self.move_cursor(action),
        }
        Vec::new()
    }

    pub(super) fn run_hints(&self, now: Millis) -> Vec<Hint> {
        let hint = |action| self.hint(action);
        if self.playback.is_some() {
            let shared = [Action::NextSignal, Action::Search, Action::Timeline, Action::Quit, Action::Help];
            return replay_hints().into_iter().chain(shared.map(hint)).collect();
        }
        let mut hints = self.decision_hints(now);
        hints.extend(
            (!self.stream.search.matches.is_empty())
                .then(|| self.pair(Action::NextMatch, Action::PreviousMatch, tr("matches"))),
        );
        hints.extend(self.stream.scroll.cursor.map(|_| hint(Action::Follow)));
        hints.extend(self.direction_hints());
        hints.extend(self.attention_hint(now));
        hints.extend(self.stream.came_from_list.then(|| self.worded(Action::Back, tr("sessions"))));
        hints.push(self.pair(Action::PreviousSignal, Action::NextSignal, tr("signals")));
        hints.extend([Action::Search, Action::Inspect, Action::Verbose, Action::Manage].map(hint));
        hints.extend([Action::Timeline, Action::Filter, Action::Quit, Action::Help].map(hint));
        hints
    }
}
