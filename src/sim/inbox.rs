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

pub struct Message {
    id: String,
    pub words: Delivered,
}

impl Message {
    pub fn to_json(&self) -> Value {
        let source = json!({"kind": "user", "rpcId": self.words.request_id});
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
        if !self.request_ids.insert(request_id.to_owned()) {
            return None;
        }
        let message = Message { id: new_id(), words: Delivered { request_id: request_id.into(), text: text.into() } };
        let waiting = &mut self.lanes[lane as usize];
        let splice = json!({"target": lane.name(), "start": waiting.len(), "inserted": [message.to_json()]});
        waiting.push(message);
        Some(splice)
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
    pub fn remove(&mut self, item_id: &str) -> Option<Value> {
        [Lane::NextStep, Lane::NextTurn].into_iter().find_map(|lane| {
            let waiting = &mut self.lanes[lane as usize];
            let at = waiting.iter().position(|message| message.id == item_id)?;
            self.request_ids.remove(&waiting.remove(at).words.request_id);
            Some(json!({"target": lane.name(), "start": at, "removedCount": 1, "inserted": [], "outcome": "canceled"}))
        })
    }

    pub fn projection(&self) -> Value {
        let [steers, queued] = self.lanes.each_ref().map(|lane| Value::from_iter(lane.iter().map(Message::to_json)));
        json!({"next-turn": queued, "next-step": steers})
    }
}
