//! Messages that wait for an agent. Each change returns the data of its `agent/inbox/spliced` event.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::script::Delivered;
use super::wire::{new_id, text_content};

#[derive(Clone, Copy)]
pub enum Lane {
    /// Steers.
    NextStep,
    /// Queued prompts.
    NextTurn,
}

impl Lane {
    fn name(self) -> &'static str {
        match self {
            Self::NextStep => "next-step",
            Self::NextTurn => "next-turn",
        }
    }
}

#[derive(Debug)]
pub struct Message {
    pub id: String,
    pub words: Delivered,
}

impl Message {
    /// With an empty `request_id` it is the plugin's notice.
    pub fn new(request_id: &str, text: &str) -> Self {
        Self { id: new_id(), words: Delivered { request_id: request_id.into(), text: text.into() } }
    }

    pub fn to_json(&self) -> Value {
        let source = match self.words.request_id.as_str() {
            "" => json!({"kind": "dsh-watch", "form": "notice", "summary": self.words.text}),
            request_id => json!({"kind": "user", "rpcId": request_id}),
        };
        json!({"content": text_content(&self.words.text), "source": source, "role": "user", "id": self.id})
    }
}

#[derive(Default)]
pub struct Inbox {
    lanes: [Vec<Message>; 2],
    request_ids: HashSet<String>,
}

impl Inbox {
    pub fn has(&self, lane: Lane) -> bool {
        !self.lanes[lane as usize].is_empty()
    }

    /// None for a request that is already waiting, or was delivered.
    pub fn insert(&mut self, lane: Lane, request_id: &str, text: &str) -> Option<Value> {
        let is_new = request_id.is_empty() || self.request_ids.insert(request_id.to_owned());
        is_new.then(|| self.insert_at(lane, self.lanes[lane as usize].len(), Message::new(request_id, text)))
    }

    pub fn insert_at(&mut self, lane: Lane, at: usize, message: Message) -> Value {
        let splice = json!({"target": lane.name(), "start": at, "inserted": [message.to_json()]});
        self.lanes[lane as usize].insert(at, message);
        splice
    }

    /// Takes every steer, or the first queued prompt: each of those gets a turn of its own.
    pub fn claim(&mut self, lane: Lane) -> Option<(Vec<Message>, Value)> {
        let waiting = Some(&mut self.lanes[lane as usize]).filter(|waiting| !waiting.is_empty())?;
        let count = match lane {
            Lane::NextStep => waiting.len(),
            Lane::NextTurn => 1,
        };
        let splice = json!({"target": lane.name(), "start": 0, "removedCount": count, "inserted": []});
        Some((waiting.drain(..count).collect(), splice))
    }

    /// A removed request may be sent again.
    pub fn remove(&mut self, item_id: &str) -> Option<(Message, Value)> {
        [Lane::NextStep, Lane::NextTurn].into_iter().find_map(|lane| {
            let waiting = &mut self.lanes[lane as usize];
            let at = waiting.iter().position(|message| message.id == item_id)?;
            let message = waiting.remove(at);
            self.request_ids.remove(&message.words.request_id);
            let splice =
                json!({"target": lane.name(), "start": at, "removedCount": 1, "inserted": [], "outcome": "canceled"});
            Some((message, splice))
        })
    }

    pub fn projection(&self) -> Value {
        let [steers, queued] = self.lanes.each_ref().map(|lane| Value::from_iter(lane.iter().map(Message::to_json)));
        json!({"next-turn": queued, "next-step": steers})
    }
}
