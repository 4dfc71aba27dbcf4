//! Markers for people. No gate depends on them.

mod plan_words;

use std::collections::{BTreeSet, VecDeque};

use crate::domain::event::{Body, Call, Event};
use crate::domain::signal::Signal;

const RECENT_CALLS: usize = 8;
const LOOP_AT: u64 = 3;

/// Guesses the trace signals of one agent.
#[derive(Clone, Debug, Default)]
pub struct Tracer {
    recent: VecDeque<u64>,
    in_a_row: u64,
    /// Tools whose last call in this turn failed.
    failed_tools: BTreeSet<String>,
    todos: Vec<String>,
}

impl Tracer {
    /// Forgets the calls so far, for when a person has spoken. The todo list is the agent's own, so it carries over.
    pub fn start_afresh(&mut self) {
        *self = Self { todos: std::mem::take(&mut self.todos), ..Self::default() };
    }

    /// `answered` is the call that a result belongs to.
    pub fn signals(&mut self, event: &Event, answered: Option<&Call>) -> Vec<Signal> {
        let signal = match &event.body {
            Body::Call(call) => {
                let restart = self.failed_tools.remove(&call.tool).then_some(Signal::PlanRestart);
                return self.repetition(call).into_iter().chain(restart).collect();
            }
            Body::Outcome(outcome) if outcome.failed() => {
                self.failed_tools.extend(answered.map(|call| call.tool.clone()));
                Some(Signal::ToolError)
            }
            Body::Reply(reply) => plan_words::announces_plan(&reply.text).then_some(Signal::PlanUpdate),
            Body::Todos(todos) => {
                let items: Vec<_> = todos.iter().map(|todo| todo.content.clone()).collect();
                (std::mem::replace(&mut self.todos, items) != self.todos).then_some(Signal::PlanUpdate)
            }
            Body::TurnEnd(_) => {
                self.failed_tools.clear();
                None
            }
            _ => None,
        };
        signal.into_iter().collect()
    }

    fn repetition(&mut self, call: &Call) -> Option<Signal> {
        let follows_itself = self.recent.back() == Some(&call.fingerprint);
        self.in_a_row = if follows_itself { self.in_a_row + 1 } else { 1 };
        let mut before_streak = self.recent.iter().rev().skip_while(|earlier| **earlier == call.fingerprint);
        let came_before = before_streak.any(|earlier| *earlier == call.fingerprint);
        if self.recent.len() == RECENT_CALLS {
            self.recent.pop_front();
        }
        self.recent.push_back(call.fingerprint);
        if self.in_a_row >= LOOP_AT { Some(Signal::LoopDetected) } else { came_before.then_some(Signal::RedundantCall) }
    }
}
