//! One task: what was asked, and the evidence on which its result rests.

use super::Folded;
use super::call_text::ends_on_call;
use super::checking::Checking;
use super::checks::Checks;
use super::consent::Consent;
use crate::domain::event::{Body, Event, Todo};
use crate::domain::text::{abridge, one_line};

/// In characters.
const ASKED_KEPT: usize = 600;
/// In bytes. A longer message keeps its start and its end.
const MESSAGE_KEPT: usize = 4_096;
const TODOS_KEPT: usize = 200;

/// It runs from a person's message, a new goal or a schedule's message to its end. Resumes and goal rounds continue it.
#[derive(Clone, Debug, Default)]
pub struct Task {
    /// The root's turn in which it began, which names it in every process.
    pub first_turn: u32,
    /// One safe line.
    pub asked: String,
    pub last_message: String,
    /// The newest call that has ended since that message, as its tool and its subject.
    pub last_call: Option<(String, String)>,
    pub todos: Vec<Todo>,
    /// The id of the goal that was set, taken up or worked on in it.
    pub goal: Option<String>,
    pub last_reply: LastReply,
    /// How many of its replies were a call written as text.
    pub calls_as_text: u32,
    pub checking: Checking,
    /// Those that the agent ran by itself.
    pub(super) checks: Checks,
    pub(super) consent: Consent,
}

/// What the root's last reply was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LastReply {
    /// There is none yet, it was empty, or it made a call.
    #[default]
    NoAnswer,
    Answer,
    CallAsText,
}

impl Task {
    pub(super) fn successor(&self, asked: &str, first_turn: u32) -> Self {
        let (asked, checking) = (one_line(asked, ASKED_KEPT), self.checking.successor());
        Self { asked, first_turn, checking, ..Self::default() }
    }

    /// For a further message that the model reads together with the first.
    pub(super) fn ask_also(&mut self, more: &str) {
        self.asked = one_line(&format!("{} + {more}", self.asked), ASKED_KEPT);
    }

    /// Takes an event of any agent: sub-agents work in the same files, so their checks count too.
    pub(super) fn fold(&mut self, event: &Event, folded: &Folded, is_root: bool) {
        self.checking.fold(event, folded, is_root);
        match (&event.body, &folded.answered) {
            (Body::Outcome(outcome), Some(answered)) => {
                self.checks.add(answered, outcome);
                self.consent.on_result(answered, outcome);
                if !answered.call.asks_person() {
                    let (tool, subject) = self.last_call.get_or_insert_default();
                    tool.clone_from(&answered.call.tool);
                    let whole = &answered.call.subject;
                    whole[..whole.floor_char_boundary(MESSAGE_KEPT)].clone_into(subject);
                }
            }
            (Body::ApprovalAsked { call_id }, _) if is_root => self.consent.on_approval_asked(call_id),
            (Body::Delivered(message), _) => self.consent.on_message(message),
            (Body::Todos(todos), _) if is_root => self.todos = todos.iter().take(TODOS_KEPT).cloned().collect(),
            (Body::Reply(reply), _) if is_root => {
                let words = reply.text.trim();
                self.last_reply = match words {
                    _ if reply.asks_for_calls || words.is_empty() => LastReply::NoAnswer,
                    _ if !reply.interrupted && ends_on_call(words) => LastReply::CallAsText,
                    _ => LastReply::Answer,
                };
                self.calls_as_text += u32::from(self.last_reply == LastReply::CallAsText);
                if !words.is_empty() {
                    (self.last_message, self.last_call) = (words.to_owned(), None);
                    abridge(&mut self.last_message, MESSAGE_KEPT);
                }
            }
            _ => {}
        }
    }
}
