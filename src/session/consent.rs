//! A plan or an approval that nobody answered, and whether the agent found a way on without it.
//!
//! It is read from what the model was told, so that a log tells it with no journal beside it.

use super::answered::Answered;
use super::shell::Simple;
use crate::domain::event::Outcome;
use crate::domain::message::{APPROVAL_TIMED_OUT, Author, Message, NOBODY_COULD_APPROVE, QUESTION_TIMED_OUT};
use crate::domain::text::one_line;

#[derive(Clone, Debug, Default)]
pub(super) struct Consent {
    /// The call that was last put to a person.
    asked_about: Option<String>,
    /// The last one that got no yes. The reason may follow in a notice.
    refused: Option<Unanswered>,
    pub unanswered: Option<Unanswered>,
}

#[derive(Clone, Debug)]
pub(super) struct Unanswered {
    pub subject: String,
    pub is_plan: bool,
    /// The agent has changed something since, by other means.
    pub was_worked_around: bool,
    fingerprint: u64,
}

impl Consent {
    pub fn on_approval_asked(&mut self, call_id: &str) {
        self.asked_about = Some(call_id.to_owned());
    }

    pub fn on_result(&mut self, Answered { call, commands, .. }: &Answered, outcome: &Outcome) {
        let is_plan = call.tool == "exit_plan_mode";
        if !outcome.is_error {
            self.unanswered.take_if(|open| open.fingerprint == call.fingerprint || (open.is_plan && is_plan));
            if let Some(open) = &mut self.unanswered {
                // In plan mode, a command is research for the plan.
                let runs = call.is_shell() && !open.is_plan;
                let acts = runs && !commands.iter().all(Simple::only_looks);
                open.was_worked_around |= !outcome.failed() && (acts || !call.changes.is_empty());
            }
        } else if is_plan || outcome.was_denied() || self.asked_about.as_ref() == Some(&call.id) {
            let subject = one_line(&if is_plan { call.subject.clone() } else { call.name() }, 80);
            self.refused =
                Some(Unanswered { subject, is_plan, was_worked_around: false, fingerprint: call.fingerprint });
            if outcome.text.contains(QUESTION_TIMED_OUT) || outcome.text.contains(NOBODY_COULD_APPROVE) {
                self.unanswered = self.refused.take();
            }
        } else if call.asks_person() {
            self.refused = None;
        }
    }

    pub fn on_message(&mut self, message: &Message) {
        let tells_of_timeout =
            [APPROVAL_TIMED_OUT, QUESTION_TIMED_OUT].iter().any(|words| message.text.contains(words));
        if message.author == Author::Notice && tells_of_timeout && self.refused.is_some() {
            self.unanswered = self.refused.take();
        }
    }
}
