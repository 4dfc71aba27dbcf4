//! Following the plugin's judge. While there is one, it enforces, and we show its entries and send it ours.

use std::collections::HashMap;

use serde_json::{Map, Value};
use tokio::sync::mpsc::UnboundedSender;

use super::{Supervisor, Task};
use crate::app::board::{Board, Plugin};
use crate::domain::SessionId;
use crate::domain::command::Command;
use crate::domain::entry::Entry;
use crate::domain::judge::{FromJudge, JudgeState, PluginState, ToJudge};
use crate::rpc::{JudgeEvent, RpcError};

pub(super) struct JudgeLine {
    outgoing: UnboundedSender<ToJudge>,
    /// Settings that this host asks the judge to apply to its runs.
    pub overrides: Map<String, Value>,
    /// Our decisions, until the judge repeats them.
    unconfirmed: Vec<(SessionId, Entry)>,
    injecting: HashMap<String, (SessionId, Command)>,
    _task: Task,
}

impl JudgeLine {
    pub fn new(outgoing: UnboundedSender<ToJudge>, overrides: Map<String, Value>, task: Task) -> Self {
        Self { outgoing, overrides, unconfirmed: Vec::new(), injecting: HashMap::new(), _task: task }
    }

    pub fn send(&self, message: ToJudge) {
        let _ = self.outgoing.send(message);
    }

    pub fn submit(&mut self, root: &SessionId, entry: &Entry) {
        self.unconfirmed.push((root.clone(), entry.clone()));
        self.send(ToJudge::Entry { root: root.clone(), entry: entry.clone() });
    }
}

pub(super) fn presence(state: Option<PluginState>) -> Plugin {
    match state.map(|state| (state.judge, state.trouble)) {
        None => Plugin::Absent,
        Some((JudgeState::Up, _)) => Plugin::Judging,
        Some((JudgeState::Away, trouble)) => Plugin::Away(trouble),
        Some((JudgeState::Failed, trouble)) => Plugin::Failed(trouble),
    }
}

impl Supervisor {
    pub fn has_judges_entries(&self, root: &SessionId) -> bool {
        self.tracked.get(root).is_some_and(|tracked| tracked.has_judges_entries)
    }

    /// The judge, if there is one, has all our decisions.
    pub fn is_confirmed(&self) -> bool {
        self.judge.unconfirmed.is_empty()
    }

    pub(super) fn on_judge(&mut self, board: &mut Board, event: JudgeEvent) {
        match event {
            JudgeEvent::Absent if matches!(board.plugin, Plugin::Absent | Plugin::Gone) => {}
            JudgeEvent::Absent => self.set_plugin(board, Plugin::Gone),
            JudgeEvent::Lost if board.plugin.guards() => self.set_plugin(board, Plugin::Away(String::new())),
            JudgeEvent::Lost => {}
            JudgeEvent::Said(FromJudge::State(state)) => {
                board.lacks.clone_from(&state.lacks);
                self.set_plugin(board, presence(Some(state)));
            }
            JudgeEvent::Said(FromJudge::Rules { root, rules }) => {
                board.runs.get_mut(&root).into_iter().for_each(|watched| watched.judges_rules = Some((*rules).clone()));
                self.apply_rules(board, &root);
            }
            JudgeEvent::Said(FromJudge::Entries { root, entries }) => {
                self.judge.unconfirmed.retain(|(of, entry)| *of != root || !entries.contains(entry));
                let ours: Vec<_> = self
                    .judge
                    .unconfirmed
                    .iter()
                    .filter(|(of, _)| *of == root)
                    .map(|(_, entry)| entry.clone())
                    .collect();
                ours.iter()
                    .for_each(|entry| self.judge.send(ToJudge::Entry { root: root.clone(), entry: entry.clone() }));
                self.tracked.get_mut(&root).into_iter().for_each(|tracked| tracked.has_judges_entries = true);
                self.replace_entries(board, &root, entries.into_iter().chain(ours).collect());
            }
            JudgeEvent::Said(FromJudge::Entry { root, entry }) => {
                self.judge.unconfirmed.retain(|(_, ours)| *ours != entry);
                if let Some(watched) = board.runs.get_mut(&root) {
                    self.adopt(&root, watched, entry);
                }
            }
            JudgeEvent::Said(FromJudge::Injected { request_id, refusal }) => {
                if let Some((root, command)) = self.judge.injecting.remove(&request_id) {
                    self.on_executed(board, root, command, refusal.map_or(Ok(()), |why| Err(RpcError::Closed(why))));
                }
            }
        }
    }

    pub(super) fn watch_at_judge(&self, board: &Board, root: &SessionId) {
        if board.plugin == Plugin::Judging {
            self.judge.send(ToJudge::Watch { root: root.clone(), overrides: self.judge.overrides.clone() });
        }
    }

    fn set_plugin(&mut self, board: &mut Board, plugin: Plugin) {
        if std::mem::replace(&mut board.plugin, plugin) == board.plugin {
            return;
        }
        for (_, (root, command)) in std::mem::take(&mut self.judge.injecting) {
            self.on_executed(board, root, command, Err(RpcError::Closed("the line to the plugin changed".into())));
        }
        if !board.plugin.guards() {
            self.judge.unconfirmed.clear();
            board.lacks.clear();
        }
        for root in board.runs.keys().cloned().collect::<Vec<_>>() {
            self.watch_at_judge(board, &root);
            if !board.plugin.guards() {
                board.runs.get_mut(&root).into_iter().for_each(|watched| watched.judges_rules = None);
                self.apply_rules(board, &root);
            }
        }
        self.assign_roles(board);
    }

    pub(super) fn inject(&mut self, board: &mut Board, root: &SessionId, request_id: String, text: String) {
        let command = Command::Inject { to: root.clone(), request_id: request_id.clone(), text: text.clone() };
        if board.plugin != Plugin::Judging {
            let why = "injecting needs the plugin (`dsh-watch plugin install`)";
            return self.on_executed(board, root.clone(), command, Err(RpcError::Closed(why.into())));
        }
        self.judge.injecting.insert(request_id.clone(), (root.clone(), command));
        self.judge.send(ToJudge::Inject { agent: root.clone(), request_id, text });
    }
}
