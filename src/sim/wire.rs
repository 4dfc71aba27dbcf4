//! The wire's basic types: times, ids, errors and streams.

use std::fmt::Display;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;

/// Milliseconds; since the epoch, where it is a moment.
pub type Millis = i64;

pub const PROVIDER: &str = "deepseek-official";
pub const MODEL: &str = "deepseek-flash";
pub const CONTEXT_WINDOW: u64 = 1_000_000;
pub const CWD: &str = "/srv/billing";

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

pub fn text_content(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

pub fn emit(event: &str, args: Value) -> Value {
    json!({"type": "emit", "event": event, "args": args})
}

#[derive(Debug)]
pub struct Fault {
    pub code: &'static str,
    pub message: String,
}

impl Fault {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn to_json(&self) -> Value {
        json!({"code": self.code, "message": self.message, "details": {}})
    }
}

/// One open stream of a socket. As in the harness, frames for a slow reader queue without a bound.
#[derive(Clone)]
pub struct Stream {
    quoted_id: String,
    socket: mpsc::UnboundedSender<String>,
}

impl Stream {
    pub fn new(id: &str, socket: mpsc::UnboundedSender<String>) -> Self {
        Self { quoted_id: json!(id).to_string(), socket }
    }

    /// `value` must display as JSON.
    pub fn send(&self, value: impl Display) {
        // A socket that has closed takes its streams away itself.
        let _ = self.socket.send(format!(r#"{{"type":"item","streamId":{},"value":{value}}}"#, self.quoted_id));
    }

    pub fn fail(&self, fault: &Fault) {
        let error = fault.to_json();
        let _ = self.socket.send(format!(r#"{{"type":"error","streamId":{},"error":{error}}}"#, self.quoted_id));
    }

    pub fn is(&self, other: &Self) -> bool {
        self.quoted_id == other.quoted_id && self.socket.same_channel(&other.socket)
    }
}
