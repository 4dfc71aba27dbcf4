//! Where one task of a run ends and the next begins, and which endings nobody has seen.

use super::result::End;
use super::task::{LastReply, Task};
use super::{Folded, Session};
use crate::domain::Millis;
use crate::domain::event::{Body, Event, Goal};
use crate::domain::message::{Author, Message};
use crate::domain::result::ResultKind;

/// The most earlier tasks that a run keeps. Those that need nobody are forgotten first, and then the oldest.
const TASKS_KEPT: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Tasks {
    pub current: Task,
    /// The oldest first.
    earlier: Vec<EndedTask>,
    /// How many earlier ones are no longer kept.
    pub forgotten: usize,
    /// The last turn that had ended when a person last wrote to the run.
    seen_through: u32,
    opening: Opening,
}

/// How far the root's turn has come in saying which task it serves.
#[derive(Clone, Debug, Default, PartialEq)]
enum Opening {
    #[default]
    Open,
    /// The message with this id has said it.
    By(String),
    /// The model has replied, so any further message steers the work that is under way.
    Over,
}

#[derive(Clone, Debug)]
pub struct EndedTask {
    pub task: Task,
    /// When its last agent ended.
    pub ended: Millis,
    pub kind: ResultKind,
    pub(super) end: End,
    last_turn: u32,
    /// Another task came between two rounds of its goal, which had not given up.
    awaits_round: bool,
}

impl Session {
    /// The tasks before the present one that have ended, the oldest first.
    pub fn earlier_tasks(&self) -> impl Iterator<Item = &EndedTask> {
        let goes_on = self.work.is_goal_armed || self.work.is_goal_owed;
        self.tasks.earlier.iter().filter(move |ended| !(ended.awaits_round && goes_on))
    }

    /// The tasks that have ended since a person last wrote to the run.
    pub fn unseen_tasks(&self) -> impl Iterator<Item = &EndedTask> {
        self.earlier_tasks().filter(|ended| self.is_unseen(ended))
    }

    pub fn is_unseen(&self, ended: &EndedTask) -> bool {
        ended.last_turn > self.tasks.seen_through
    }

    /// The earlier task that needs a person most, among those that nobody has seen.
    pub fn neglected_task(&self) -> Option<&EndedTask> {
        self.unseen_tasks().filter(|ended| ended.kind.needs_person()).min_by_key(|ended| ended.kind)
    }

    /// The run's goal, if `task` is the one that works on it.
    pub fn goal_of(&self, task: &Task) -> Option<&Goal> {
        self.goal.as_ref().filter(|goal| task.goal.as_ref() == Some(&goal.id))
    }

    /// Takes an event of the root, before the run's goal and its work do.
    pub(super) fn fold_tasks(&mut self, event: &Event, folded: &Folded) {
        if matches!(event.body, Body::SlashCommand(_)) || folded.arrived.iter().any(|message| message.is_human(true)) {
            self.tasks.seen_through = self.root.turn.saturating_sub(self.root.running.into());
        }
        for message in &folded.claimed {
            if self.tasks.opening == Opening::Open && self.open_turn_with(message) {
                self.tasks.opening = Opening::By(message.id.clone());
                self.tasks.current.last_reply = LastReply::NoAnswer;
            }
        }
        match (&event.body, &self.tasks.opening) {
            (Body::TurnStart, _) => self.tasks.opening = Opening::Open,
            (Body::Reply(_), _) => self.tasks.opening = Opening::Over,
            (Body::Delivered(message), Opening::By(first)) if *first != message.id && gives_task(message) => {
                self.tasks.current.ask_also(&message.text);
            }
            (Body::Goal(Some(goal)), _) => {
                let is_new = self.goal.as_ref().is_none_or(|known| known.id != goal.id);
                // A goal that a person sets at rest begins a task of its own, with its first round.
                let is_this_tasks = match self.root.running {
                    true => is_new || goal.phase != "paused",
                    false => is_new && goal.phase != "active",
                };
                if is_this_tasks {
                    self.tasks
                        .earlier
                        .retain(|ended| !ended.awaits_round || ended.task.goal.as_ref() != Some(&goal.id));
                    self.tasks.current.goal = Some(goal.id.clone());
                }
            }
            _ => {}
        }
    }

    /// Returns whether `message` says which task the turn serves.
    fn open_turn_with(&mut self, message: &Message) -> bool {
        let turn = self.root.turn;
        if message.is_resumption() {
            let named = message.resumed_task();
            if let Some(task) = self.take_earlier(|ended| Some(ended.task.first_turn) == named) {
                self.go_on_with(task);
            }
        } else if message.author == Author::Goal {
            if self.goal_of(&self.tasks.current).is_none()
                && let Some(goal) = self.goal.clone()
            {
                let begun = self.take_earlier(|ended| ended.task.goal.as_ref() == Some(&goal.id));
                let new = Task { goal: Some(goal.id.clone()), ..self.tasks.current.successor(&goal.objective, turn) };
                self.go_on_with(begun.unwrap_or(new));
            }
            // The harness starts each round with no todos.
            self.tasks.current.todos.clear();
        } else if gives_task(message) || message.is_scheduled() {
            self.go_on_with(self.tasks.current.successor(&message.text, turn));
        } else {
            return false;
        }
        true
    }

    fn take_earlier(&mut self, is_meant: impl Fn(&EndedTask) -> bool) -> Option<Task> {
        let at = self.tasks.earlier.iter().rposition(is_meant)?;
        Some(self.tasks.earlier.remove(at).task)
    }

    /// Ends the present task as the root's last turn left it.
    fn go_on_with(&mut self, next: Task) {
        let end = self.end_of_task();
        let task = std::mem::replace(&mut self.tasks.current, next);
        // A window of the log can begin in a task whose message it lacks.
        let Some(end) = end.filter(|_| task.first_turn > 0) else { return };
        self.tasks.earlier.push(EndedTask {
            ended: self.ended_at(),
            kind: task.verdict(&end).0,
            last_turn: self.root.turn.saturating_sub(1),
            awaits_round: self.work.is_goal_armed && self.goal_of(&task).is_some(),
            task,
            end,
        });
        if self.tasks.earlier.len() > TASKS_KEPT {
            let Tasks { earlier, seen_through, forgotten, .. } = &mut self.tasks;
            let needs_nobody = |ended: &EndedTask| !ended.kind.needs_person() || ended.last_turn <= *seen_through;
            earlier.remove(earlier[..TASKS_KEPT].iter().position(needs_nobody).unwrap_or(0));
            *forgotten += 1;
        }
    }
}

fn gives_task(message: &Message) -> bool {
    message.is_human(true) && !message.asks_release()
}
