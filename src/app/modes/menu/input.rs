//! Keys in a menu, and in the editor that one of its items opened.

use crossterm::event::KeyEvent;
use serde_json::Value;

use super::settings::spelled;
use super::{Menu, MenuKind, Target};
use crate::app::editor::{Editor, is_escape, is_plain_enter};
use crate::app::keys::Action;
use crate::app::modes::{Hint, fixed};
use crate::app::{App, Intent, Mode};
use crate::domain::command::Command;
use crate::domain::message::{Lane, Purpose};
use crate::domain::{Millis, SessionId};
use crate::protocol::order::Order;
use crate::session::agent::Agent;
use crate::words::tr;

pub(in crate::app) fn edit_hints() -> Vec<Hint> {
    fixed([("Enter", tr("done")), ("Esc", tr("cancel"))])
}

impl App {
    pub(in crate::app) fn menu_hints(&self, menu: &Menu, now: Millis) -> Vec<Hint> {
        let (items, worded) = (self.menu_items(menu, now), |action, word| self.worded(action, word));
        let goal = self.run().and_then(|run| run.engine.session().goal.as_ref());
        let mut hints = match menu.position(&items).and_then(|at| items[at].target.as_ref()) {
            Some(Target::Filter(..) | Target::Choice(_) | Target::Model(_)) => {
                vec![worded(Action::Inspect, tr("choose"))]
            }
            Some(Target::Turn(_)) => vec![worded(Action::Inspect, tr("go-there"))],
            Some(Target::Setting(_)) => vec![worded(Action::Inspect, tr("change")), worded(Action::Deny, tr("reset"))],
            Some(Target::Queued(_)) => vec![
                worded(Action::Inspect, tr("edit")),
                worded(Action::Deny, tr("withdraw")),
                worded(Action::Pause, tr("promote-to-steer")),
            ],
            Some(Target::Child(_)) => vec![self.hint(Action::Steer), self.hint(Action::Stop)],
            Some(Target::Goal) if goal.is_some_and(|goal| goal.phase == "active") => {
                vec![worded(Action::Pause, tr("pause-ending-its-turn"))]
            }
            Some(Target::Goal) => vec![worded(Action::Pause, tr("resume"))],
            Some(Target::Line(_)) | None => Vec::new(),
        };
        hints.extend([self.pair(Action::Down, Action::Up, tr("move")), worded(Action::Back, tr("close"))]);
        hints
    }

    pub(in crate::app) fn open_menu(&mut self, kind: MenuKind) -> Vec<Intent> {
        self.mode = Mode::Menu(Menu::new(kind));
        matches!(kind, MenuKind::Models | MenuKind::Plugins).then_some(Intent::Ask(kind)).into_iter().collect()
    }

    pub(in crate::app) fn in_menu(&mut self, mut menu: Menu, action: Option<Action>, now: Millis) -> Vec<Intent> {
        let items = self.menu_items(&menu, now);
        let target = menu.position(&items).and_then(|at| items[at].target.clone());
        let Some(action) = action else { return self.keep_open(menu, Vec::new()) };
        let root = self.open.clone().unwrap_or_default();
        let command = match (action, target) {
            (Action::Inspect | Action::Back | Action::Quit, Some(Target::Choice(word))) => {
                let (key, selected) = (menu.setting.clone(), Some(Target::Setting(menu.setting.clone())));
                let saved = (action == Action::Inspect).then(|| self.save(key, Some(word)));
                return self
                    .keep_open(Menu { kind: MenuKind::Settings, selected, ..menu }, saved.into_iter().collect());
            }
            (Action::Back | Action::Quit, _) => return Vec::new(),
            (Action::Up | Action::Down | Action::PageUp | Action::PageDown | Action::Top | Action::Follow, target) => {
                let targets: Vec<_> = items.into_iter().filter_map(|item| item.target).collect();
                menu.scroll.cursor = targets.iter().position(|other| Some(other) == target.as_ref());
                menu.selected = targets.get(menu.scroll.apply(action, targets.len())).cloned();
                return self.keep_open(menu, Vec::new());
            }
            (Action::Inspect, Some(Target::Filter(filter, _))) => {
                (self.stream.filter, self.stream.scroll.cursor) = (filter, None);
                return Vec::new();
            }
            (Action::Inspect, Some(Target::Turn(row))) => {
                (self.stream.scroll.cursor, self.stream.scroll.top) = (self.rows_from(row).next(), row);
                return Vec::new();
            }
            (Action::Inspect, Some(Target::Model(route))) => {
                return self.order(Order::Send(Command::SelectModel { root, route }));
            }
            (Action::Inspect, Some(Target::Setting(key))) => return self.change_setting(menu, key),
            (Action::Deny, Some(Target::Setting(key))) => {
                return self.keep_open(menu, vec![self.save(key, None)]);
            }
            (Action::Inspect, Some(Target::Queued(id))) => {
                let item = items.iter().find(|item| item.target == Some(Target::Queued(id.clone())));
                let text = item.map(|item| item.text.clone()).unwrap_or_default();
                return self.edit(menu, Target::Queued(id), &text);
            }
            (Action::Inspect | Action::Steer, Some(Target::Child(id)))
                if self.child(&id).is_some_and(|child| child.is_one_shot) =>
            {
                self.tell(tr("this-sub-agent-is-one-shot"), now);
                None
            }
            (Action::Inspect | Action::Steer, Some(child @ Target::Child(_))) => return self.edit(menu, child, ""),
            (Action::Deny, Some(Target::Queued(message_id))) => Some(Command::Withdraw { from: root, message_id }),
            (Action::Pause, Some(Target::Queued(message_id))) => Some(Command::Promote { root, message_id }),
            (Action::Stop, Some(Target::Child(id))) => {
                self.child(&id).map(|child| Command::Cancel { agent: child.address.clone(), turn: child.turn })
            }
            (Action::Pause, Some(Target::Goal)) => {
                self.run().and_then(|run| run.engine.session().goal.clone()).map(|goal| {
                    let (id, revision) = (goal.id, goal.revision);
                    if goal.phase == "active" {
                        Command::PauseGoal { root, id, revision }
                    } else {
                        Command::ResumeGoal { root, id, revision }
                    }
                })
            }
            _ => None,
        };
        let intents = command.map(|command| self.order(Order::Send(command))).unwrap_or_default();
        self.keep_open(menu, intents)
    }

    fn child(&self, id: &SessionId) -> Option<&Agent> {
        self.run()?.engine.session().agent(id)
    }

    fn keep_open(&mut self, menu: Menu, intents: Vec<Intent>) -> Vec<Intent> {
        self.mode = Mode::Menu(menu);
        intents
    }

    fn edit(&mut self, mut menu: Menu, target: Target, text: &str) -> Vec<Intent> {
        let editor =
            if matches!(target, Target::Setting(_)) { Editor::offering(text) } else { Editor::with_text(text) };
        menu.selected = Some(target);
        self.mode = Mode::Edit { menu, editor };
        Vec::new()
    }

    /// A switch flips. A choice is picked, as going round would pass through `off` and lift every hold.
    fn change_setting(&mut self, menu: Menu, key: String) -> Vec<Intent> {
        let rules = self.shown_rules();
        match rules.settings.get(&key).cloned().unwrap_or_default() {
            Value::Bool(on) => self.keep_open(menu, vec![self.save(key, Some((!on).to_string()))]),
            Value::String(word) => self.keep_open(
                Menu { kind: MenuKind::Choices, selected: Some(Target::Choice(word)), setting: key, ..menu },
                Vec::new(),
            ),
            value => self.edit(menu, Target::Setting(key.clone()), &spelled(&key, &value, rules.prices.currency)),
        }
    }

    pub(in crate::app) fn in_edit(&mut self, menu: Menu, mut editor: Editor, key: KeyEvent) -> Vec<Intent> {
        if !is_escape(key) && !is_plain_enter(key) {
            editor.press(key);
            self.mode = Mode::Edit { menu, editor };
            return Vec::new();
        }
        let (text, root) = (editor.text(), self.open.clone().unwrap_or_default());
        let intents = match menu.selected.clone() {
            _ if is_escape(key) => Vec::new(),
            Some(Target::Setting(key)) => vec![self.save(key, Some(text))],
            _ if text.is_empty() => Vec::new(),
            Some(Target::Queued(message_id)) => self.order(Order::Send(Command::Rewrite { root, message_id, text })),
            Some(Target::Child(id)) => {
                let to = self.child(&id).map(|child| child.address.clone());
                let request_id = Purpose::Say.request_id(uuid::Uuid::new_v4());
                to.map(|to| self.order(Order::Send(Command::Prompt { to, request_id, lane: Lane::NextStep, text })))
                    .unwrap_or_default()
            }
            _ => Vec::new(),
        };
        self.keep_open(menu, intents)
    }
}
