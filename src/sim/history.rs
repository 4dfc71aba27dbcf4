//! Turns that took place before anyone attached.

use std::time::Duration;

use serde_json::json;

use super::agent::Agent;
use super::inbox::Lane;
use super::script::{Step, steps};
use super::tool::Outcome;
use super::wire::{Millis, millis, new_id};

/// How long a past reply took, unless its step sets a delay.
const REPLY_TIME: Duration = Duration::from_secs(4);
const PAUSE_AFTER_TURN: Millis = 45_000;

/// Turns to play before a session is added. Their approvals are granted, and their questions skipped.
#[derive(Default)]
pub struct History {
    turns: Vec<(String, Vec<Step>)>,
    cwd: Option<String>,
}

impl History {
    pub fn in_folder(cwd: String) -> Self {
        Self { turns: Vec::new(), cwd: Some(cwd) }
    }

    /// Adds a turn, which ends at its first step without a call. If there is none, the agent says "Done."
    pub fn turn(mut self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut past = Vec::new();
        for step in steps.into_iter().chain([Step::say("Done.")]) {
            let (is_last, delay) = (step.call.is_none(), if step.delay.is_zero() { REPLY_TIME } else { step.delay });
            past.push(step.delay(delay).drip(Duration::ZERO));
            if is_last {
                break;
            }
        }
        self.turns.push((prompt.to_owned(), past));
        self
    }

    /// An idle agent that has lived through these turns by the time `end`.
    pub(super) fn play(self, title: &str, end: Millis) -> Agent {
        let mut now = end - self.length();
        let mut agent = Agent::new(title, now);
        self.cwd.into_iter().for_each(|cwd| agent.session.cwd = cwd);
        for (prompt, past) in self.turns {
            agent.set_script(steps(past));
            agent.prompt(Lane::NextTurn, &new_id(), &prompt, now);
            loop {
                if let Some(request) = agent.request() {
                    let is_approval = request["event"] == "approval/request";
                    let value = if is_approval { json!("allowed-once") } else { json!({"answers": []}) };
                    agent.settle(Outcome::Result { value }, now);
                }
                let Some(due) = agent.due() else { break };
                now = due;
                agent.advance(now);
            }
            now += PAUSE_AFTER_TURN;
        }
        agent.session.announcements.clear();
        agent
    }

    fn length(&self) -> Millis {
        let step = |step: &Step| millis(step.delay) + step.call.as_ref().map_or(0, |call| millis(call.takes));
        self.turns.iter().map(|(_, steps)| steps.iter().map(step).sum::<Millis>() + PAUSE_AFTER_TURN).sum()
    }
}
