//! The operator's draft, and messages that the harness has not confirmed yet.

use std::collections::VecDeque;

use super::editor::Editor;
use crate::domain::message::{Lane, Purpose};
use crate::protocol::order::Outgoing;

/// Far more messages than arrive while one send is still open.
const REMEMBERED: usize = 64;

#[derive(Debug, Default)]
pub struct Outbox {
    pub draft: Editor,
    pub sending: Vec<Outgoing>,
    /// The last send that failed. It may have arrived all the same, with only the reply lost.
    in_doubt: Option<Outgoing>,
    /// The last messages that the harness is known to have, the newest first.
    arrived: VecDeque<String>,
}

impl Outbox {
    /// Takes the draft. Sent again unchanged, a message keeps its id, by which the harness drops a repeat.
    pub fn send(&mut self, lane: Option<Lane>) -> Option<Outgoing> {
        let text = Some(std::mem::take(&mut self.draft).text()).filter(|text| !text.is_empty())?;
        let request_id = match self.in_doubt.take() {
            Some(earlier) if earlier.text == text && earlier.lane.is_some() && lane.is_some() => earlier.request_id,
            _ => if lane.is_some() { Purpose::Say } else { Purpose::Inject }.request_id(uuid::Uuid::new_v4()),
        };
        self.sending.push(Outgoing { request_id, lane, text });
        self.sending.last().cloned()
    }

    /// Records that the harness has the message. True if that corrects a send that seemed to fail.
    pub fn arrived(&mut self, request_id: &str) -> bool {
        self.hand_over(request_id);
        self.arrived.truncate(REMEMBERED);
        self.arrived.push_front(request_id.to_owned());
        let corrected = self.in_doubt.take_if(|outgoing| outgoing.request_id == request_id);
        if corrected.as_ref().is_some_and(|outgoing| outgoing.text == self.draft.text()) {
            self.draft = Editor::default();
        }
        corrected.is_some()
    }

    /// Stops showing the message as being sent, since it now shows where it waits.
    pub fn hand_over(&mut self, request_id: &str) {
        self.sending.retain(|outgoing| outgoing.request_id != request_id);
    }

    /// Puts the text back into the draft. False if the log has shown it meanwhile.
    pub fn failed(&mut self, request_id: &str, text: &str) -> bool {
        if self.arrived.iter().any(|arrived| arrived == request_id) {
            return false;
        }
        self.draft.append(text);
        self.in_doubt = self.sending.extract_if(.., |outgoing| outgoing.request_id == request_id).next();
        true
    }
}
