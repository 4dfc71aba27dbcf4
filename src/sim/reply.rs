//! One model reply on its way: chunks first, then the stored message.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::script::{Call, Step};
use super::session::{Session, Usage};
use super::wire::{MODEL, Millis, PROVIDER, millis, new_id};

const BYTES_PER_TOKEN: usize = 4;

pub struct Reply {
    attempt_id: String,
    started_after_seq: i64,
    unsent: VecDeque<Value>,
    sent: Vec<(Millis, Value)>,
    blocks: Vec<Value>,
    usage: Usage,
    drip: Millis,
    call: Option<(String, Call)>,
}

impl Reply {
    pub fn start(step: Step, attempt: u64, session: &mut Session) -> Self {
        let call = step.call.map(|call| (format!("call_{:.12}", new_id().replace('-', "")), call));
        let prose = [("reasoning", &step.reasoning), ("text", &step.text)].into_iter();
        let prose = prose.filter(|(_, text)| !text.is_empty()).map(|(kind, text)| json!({"type": kind, "text": text}));
        let call_block = call.iter().map(|(id, call)| {
            json!({"type": "tool-call", "id": id, "name": call.name, "arguments": call.arguments.to_string()})
        });
        let blocks: Vec<Value> = prose.chain(call_block).collect();
        let bytes: usize = blocks.iter().map(|block| block.to_string().len()).sum();
        let usage = Usage { uncached: step.uncached, cached: step.cached, output: (bytes / BYTES_PER_TOKEN) as u64 };

        let mut unsent: VecDeque<Value> = blocks.iter().enumerate().flat_map(chunks_of).collect();
        let reason = json!({"kind": if call.is_some() { "tool-calls" } else { "stop" }});
        unsent.push_back(json!({"type": "usage", "usage": usage.to_json()}));
        unsent.push_back(json!({"type": "finish", "reason": reason, "replayState": replay_state(&blocks)}));

        let (attempt_id, started_after_seq) = (format!("{}:{attempt}", session.id), session.log.cursor());
        let drip = millis(step.drip);
        let reply = Self { attempt_id, started_after_seq, unsent, sent: Vec::new(), blocks, usage, drip, call };
        let mut frame = reply.identity(session);
        frame["type"] = "start".into();
        session.stream(|| frame);
        reply
    }

    /// Sends chunks up to the next pause and returns its length, or None once all are out.
    pub fn send_more(&mut self, session: &mut Session) -> Option<Millis> {
        while let Some(chunk) = self.unsent.pop_front() {
            let (id, index, time) = (&self.attempt_id, self.sent.len(), session.now);
            session.stream(|| json!({"type": "chunk", "attemptId": id, "index": index, "time": time, "chunk": chunk}));
            let is_word = chunk.get("text").is_some();
            self.sent.push((time, chunk));
            if is_word && self.drip > 0 {
                return Some(self.drip);
            }
        }
        None
    }

    /// Stores the whole message, and hands on its call with that call's id.
    pub fn commit(self, session: &mut Session) -> Option<(String, Call)> {
        let mut message = message(&self.blocks);
        message["source"]["replayState"] = replay_state(&self.blocks);
        session.bill(self.usage);
        self.store("assistant/message", json!({"message": message, "usage": self.usage.to_json()}), session);
        self.call
    }

    /// Stores what was said before a cancel. Such a reply reports no usage.
    pub fn interrupt(self, session: &mut Session) {
        let said = ["reasoning", "text"].into_iter().filter_map(|kind| {
            let delta = format!("{kind}-delta");
            let deltas = self.sent.iter().filter(|(_, chunk)| chunk["type"] == delta);
            let text: String = deltas.filter_map(|(_, chunk)| chunk["text"].as_str()).collect();
            (!text.is_empty()).then(|| json!({"type": kind, "text": text}))
        });
        match said.collect::<Vec<_>>().as_slice() {
            [] => self.store("assistant/attempt", json!({}), session),
            said => self.store("assistant/message", json!({"message": message(said), "interrupted": true}), session),
        }
    }

    /// What a snapshot taken now says of this reply.
    pub fn active_attempt(&self, session: &Session) -> Value {
        let mut attempt = self.identity(session);
        attempt["nextIndex"] = self.sent.len().into();
        attempt["stream"] = self.packed();
        attempt
    }

    fn identity(&self, session: &Session) -> Value {
        let (turn, step) = (session.turn, session.step);
        json!({"attemptId": self.attempt_id, "turn": turn, "step": step, "startedAfterSeq": self.started_after_seq})
    }

    fn store(&self, kind: &str, mut data: Value, session: &mut Session) {
        data["stream"] = self.packed();
        let seq = session.record_in_step(kind, data, None);
        session.stream(|| {
            let outcome = json!({"kind": "committed", "eventType": kind, "seq": seq});
            json!({"type": "end", "attemptId": self.attempt_id, "index": self.sent.len(), "outcome": outcome})
        });
    }

    /// The chunks so far as the harness stores them: each run of deltas becomes one entry.
    fn packed(&self) -> Value {
        let is_delta = |chunk: &Value| chunk["type"].as_str().is_some_and(|kind| kind.ends_with("-delta"));
        let runs = self.sent.chunk_by(|(_, one), (_, next)| is_delta(one) && is_delta(next));
        runs.map(|run| {
            let (time, first) = &run[0];
            let Some(kind) = first["type"].as_str().and_then(|kind| kind.strip_suffix("-delta")) else {
                return json!({"type": "chunk", "time": time, "chunk": first});
            };
            let gaps: Value = run.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
            let all = |key: &str| Value::from_iter(run.iter().map(|(_, chunk)| chunk[key].clone()));
            let mut entry =
                json!({"type": format!("{kind}-chunks"), "time0": time, "index": first["index"], "dt": gaps});
            if kind == "tool-call" {
                entry["id"] = first["id"].clone();
                entry["name"] = first["name"].clone();
                entry["args"] = all("argumentsDelta");
            } else {
                entry["texts"] = all("text");
            }
            entry
        })
        .collect()
    }
}

fn chunks_of((index, block): (usize, &Value)) -> Vec<Value> {
    let kind = block["type"].as_str().unwrap_or_default();
    let delta = format!("{kind}-delta");
    let mut chunks = vec![json!({"type": "block-start", "index": index, "blockType": kind})];
    match block["text"].as_str() {
        Some(text) => {
            chunks.extend(text.split_inclusive(' ').map(|word| json!({"type": delta, "index": index, "text": word})));
        }
        None => chunks.push(json!({
            "type": delta, "index": index,
            "id": block["id"], "name": block["name"], "argumentsDelta": block["arguments"],
        })),
    }
    chunks.push(json!({"type": "block-end", "index": index, "block": block}));
    chunks
}

fn message(blocks: &[Value]) -> Value {
    let source = json!({"kind": "model", "provider": PROVIDER, "model": MODEL});
    json!({"role": "assistant", "content": blocks, "source": source, "id": new_id()})
}

fn replay_state(blocks: &[Value]) -> Value {
    let kinds: Value = blocks.iter().map(|block| json!({"type": block["type"]})).collect();
    json!({"response": {"kind": "deepseek-messages", "version": 1, "model": MODEL}, "blocks": kinds})
}
