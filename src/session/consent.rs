//! A plan, an approval or a question that nobody answered, and whether the agent found a way on without it.
//!
//! It is read from what the model was told, so that a log tells it with no journal beside it.

use super::answered::Answered;
use super::shell::ShellCommand;
use crate::domain::event::Outcome;
use crate::domain::message::{APPROVAL_TIMED_OUT, Author, Message, NOBODY_COULD_APPROVE, QUESTION_TIMED_OUT};
use crate::domain::request::AskKind;
use crate::domain::text::one_line;

/// How an agent says that it left the work undone.
#[rustfmt::skip]
const GIVING_UP: &[&str] = &[
    "cannot", "can't", "could not", "couldn't", "unable", "not able", "i did not", "i didn't", "i have not", "i haven't",
    "gave up", "give up", "changed nothing", "did nothing", "no changes", "i stopped", "stopping", "i'll wait",
    "i will wait", "need your", "needs your", "once you", "无法", "未能", "不能", "没有执行", "未执行", "放弃", "等待",
];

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
    pub kind: AskKind,
    /// The agent has run or changed something since.
    has_acted: bool,
    fingerprint: u64,
}

impl Unanswered {
    /// An assumption can take the place of an answer, and other work that of an approval. Nothing replaces a plan's.
    pub fn ended_the_work(&self, last_words: &str) -> bool {
        let words = last_words.to_lowercase().replace('’', "'");
        let gives_up = GIVING_UP.iter().any(|phrase| words.contains(phrase));
        match self.kind {
            AskKind::Question => gives_up,
            AskKind::Approval => gives_up || !self.has_acted,
            AskKind::PlanReview => true,
        }
    }
}

impl Consent {
    pub fn on_approval_asked(&mut self, call_id: &str) {
        self.asked_about = Some(call_id.to_owned());
    }

    pub fn on_result(&mut self, Answered { call, commands, .. }: &Answered, outcome: &Outcome) {
        let kind = match call.tool.as_str() {
            "exit_plan_mode" => AskKind::PlanReview,
            _ if call.asks_person() => AskKind::Question,
            _ => AskKind::Approval,
        };
        if !outcome.is_error {
            let is_asked_again = |open: &Unanswered| kind != AskKind::Approval && open.kind == kind;
            self.unanswered.take_if(|open| open.fingerprint == call.fingerprint || is_asked_again(open));
            if let Some(open) = &mut self.unanswered {
                let runs = !commands.iter().all(ShellCommand::only_looks);
                open.has_acted |= !outcome.failed() && (runs || !call.changes.is_empty());
            }
        } else if kind != AskKind::Approval || outcome.was_denied() || self.asked_about.as_ref() == Some(&call.id) {
            let subject = one_line(&if kind == AskKind::Approval { call.name() } else { call.subject.clone() }, 80);
            self.refused = Some(Unanswered { subject, kind, has_acted: false, fingerprint: call.fingerprint });
            if outcome.text.contains(QUESTION_TIMED_OUT) || outcome.text.contains(NOBODY_COULD_APPROVE) {
                self.time_out();
            }
        }
    }

    pub fn on_message(&mut self, message: &Message) {
        let tells_of_timeout =
            [APPROVAL_TIMED_OUT, QUESTION_TIMED_OUT].iter().any(|words| message.text.contains(words));
        if message.author == Author::Notice && tells_of_timeout {
            self.time_out();
        }
    }

    /// A question doesn't take the place of a plan or an approval, which weigh more.
    fn time_out(&mut self) {
        let counts = |new: &Unanswered| new.kind != AskKind::Question || self.unanswered.is_none();
        self.unanswered = self.refused.take().filter(counts).or(self.unanswered.take());
    }
}
