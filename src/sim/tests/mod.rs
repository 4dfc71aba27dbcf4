//! Agents played by hand, with no clock and no socket.

mod agent;
mod night;
mod wire;

use serde_json::{Value, json};

use super::agent::Agent;
use super::inbox::Lane;
use super::tool::Outcome;
use super::wire::new_id;
use super::{History, Script};

/// An agent that has just been given its first prompt.
fn prompted(script: impl Script) -> Agent {
    let mut agent = History::default().play("Test", 0);
    agent.set_script(script);
    agent.prompt(Lane::NextTurn, "first", "go", 0);
    agent
}

impl Agent {
    /// Stops early when it goes idle or waits for a person.
    fn play_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        while let Some(due) = self.due().filter(|_| !is_done(self)) {
            self.advance(due);
        }
    }

    fn play(&mut self) {
        self.play_until(|_| false);
    }

    fn steer(&mut self, id_prefix: &str, text: &str) {
        self.prompt(Lane::NextStep, &format!("{id_prefix}{}", new_id()), text, self.session.now);
    }

    fn stop(&mut self) {
        self.cancel(self.session.now);
    }

    fn answer(&mut self, value: Value) {
        self.settle(Outcome::Result { value }, self.session.now);
    }

    fn time_out(&mut self) {
        let error = json!({"name": "UserQuestionError", "code": "ASK_TIMEOUT", "message": "nobody"});
        self.settle(serde_json::from_value(json!({"kind": "rejected", "error": error})).unwrap(), self.session.now);
    }

    fn events(&self) -> Vec<Value> {
        let page = self.session.log.page(self.session.log.cursor(), None, Some(usize::MAX)).unwrap();
        serde_json::from_str::<Vec<Value>>(&page.records).unwrap().iter_mut().map(|row| row["event"].take()).collect()
    }

    /// The data of every event of this type.
    fn all(&self, kind: &str) -> Vec<Value> {
        self.events().iter_mut().filter(|event| event["type"] == kind).map(|event| event["data"].take()).collect()
    }

    fn types_from(&self, seq: i64) -> String {
        let events = self.events();
        events[seq as usize..].iter().map(|event| event["type"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }

    fn has_said(&self, words: &str) -> bool {
        self.all("assistant/message").iter().any(|data| {
            let blocks = data["message"]["content"].as_array().unwrap();
            blocks.iter().any(|block| block["type"] == "text" && block["text"].as_str().unwrap().contains(words))
        })
    }
}
