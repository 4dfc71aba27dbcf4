//! The plugin of a simulated harness. As the real one, it passes events and asks on to the daemon, and obeys.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::Shared;
use super::agent::Agent;
use super::tool::{Outcome, Rejection};
use super::wire::Millis;

const VERSION: &str = "0.2.1-rc.2";

pub struct Plugin {
    /// What its route answers.
    pub state: String,
    lines: UnboundedSender<String>,
    /// By session.
    told: HashMap<String, Told>,
    asks: u64,
}

/// What the daemon knows of a session.
#[derive(Default)]
struct Told {
    events: usize,
    ask: Option<u64>,
    request: Option<String>,
}

/// Connects the plugin to a daemon. `None` if the daemon closes the line without a greeting.
pub async fn connect(
    mut line: impl AsyncBufRead + AsyncWrite + Unpin + Send + 'static,
    state: String,
    shared: &Arc<Shared>,
) -> Option<()> {
    line.read_line(&mut String::new()).await.ok().filter(|length| *length > 0)?;
    let ((reader, mut writer), (lines, mut unsent)) = (tokio::io::split(line), unbounded_channel::<String>());
    let plugin = Plugin { state, lines, told: HashMap::new(), asks: 0 };
    plugin.send(json!({"type": "version", "text": VERSION}));
    shared.change(|world, _| world.plug(plugin));
    shared.spawn(async move {
        while let Some(line) = unsent.recv().await
            && writer.write_all(line.as_bytes()).await.is_ok()
        {}
    });
    let (mut orders, context) = (tokio::io::BufReader::new(reader).lines(), Arc::clone(shared));
    shared.spawn(async move {
        while let Ok(Some(order)) = orders.next_line().await {
            context.change(|world, now| world.obey(&serde_json::from_str(&order).unwrap_or_default(), now));
        }
    });
    Some(())
}

impl Plugin {
    /// Tells the daemon all that is new about the agent.
    pub fn relay(&mut self, agent: &mut Agent) {
        let (root, known) = (agent.session.id.clone(), self.told.remove(&agent.session.id));
        let kind = match known {
            Some(_) => "event",
            None if agent.is_idle() => return,
            None => "past",
        };
        let mut told = known.unwrap_or_default();
        for event in agent.session.log.events_from(told.events) {
            self.send(format!(r#"{{"type":"{kind}","root":"{root}","agent":"{root}","event":{event}}}"#));
            told.events += 1;
        }
        if kind == "past" {
            self.send(json!({"type": "ready", "root": root, "unguarded": true, "cwd": agent.session.cwd}));
        }

        let question = agent.question.take();
        if let Some(id) = told.ask.take_if(|_| question.is_some() || !agent.awaits_verdict()) {
            self.send(json!({"type": "withdraw", "root": root, "id": id}));
        }
        if let Some(mut ask) = question {
            self.asks += 1;
            told.ask = Some(self.asks);
            [ask["type"], ask["id"]] = [json!("ask"), json!(self.asks)];
            [ask["root"], ask["agent"]] = [json!(root), json!(root)];
            self.send(ask);
        }

        let waiting = agent.request().map(|frame| (format!("plugin-{}", text(&frame["eventId"])), &frame["request"]));
        if let Some(id) = told.request.take_if(|told| waiting.as_ref().is_none_or(|(id, _)| id != told)) {
            self.send(json!({"type": "request-closed", "root": root, "id": id}));
        }
        if told.request.is_none()
            && let Some((id, request)) = waiting
        {
            let time = agent.session.now;
            self.send(
                json!({"type": "request", "id": id, "root": root, "agent": root, "time": time, "request": request}),
            );
            told.request = Some(id);
        }
        self.told.insert(root, told);
    }

    /// Carries out the order, if it is about this agent.
    pub fn obey(&mut self, order: &Value, agent: &mut Agent, now: Millis) {
        let Some(told) = self.told.get_mut(&agent.session.id) else { return };
        let is_named = order["agent"] == agent.session.id;
        match text(&order["type"]) {
            "verdict" if told.ask.take_if(|id| order["id"] == *id).is_some() => agent.on_verdict(order, now),
            "expire" if told.request.as_deref() == order["id"].as_str() => {
                let error = Rejection { code: Some("ASK_TIMEOUT".into()), message: text(&order["words"]).into() };
                let Some(frame) = agent.request().cloned() else { return };
                agent.session.announcements.push(json!({"type": "cancel", "eventId": frame["eventId"]}));
                let is_approval = frame["event"] == "approval/request";
                let outcome = if is_approval {
                    Outcome::Result { value: "rejected".into() }
                } else {
                    Outcome::Rejected { error }
                };
                agent.settle(outcome, now);
            }
            "cancel" if is_named => {
                agent.cancel_for(json!({"kind": "hook", "reason": order["reason"]}), now);
                order["then"].as_str().into_iter().for_each(|words| agent.notify(words, now));
            }
            "steer" if is_named => agent.notify(text(&order["text"]), now),
            "remove" if is_named => _ = agent.withdraw(text(&order["message"]), now),
            _ => {}
        }
    }

    fn send(&self, message: impl std::fmt::Display) {
        let _ = self.lines.send(format!("{message}\n"));
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
