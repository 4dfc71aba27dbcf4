//! Commands as methods and arguments, and settlements as responses.

use serde_json::{Value, json};

use super::frames::Pending;
use crate::domain::command::{Address, Command};
use crate::domain::link_error::RpcError;
use crate::domain::message::Lane;
use crate::domain::request::Settlement;
use crate::rpc::call::Call;
use crate::rpc::shapes::{content, mode, queue_update};

pub(super) fn encode(command: &Command) -> Result<Call<'static>, RpcError> {
    Ok(match command {
        Command::Prompt { to: Address { id, parent: None }, lane, text, .. } => {
            Call::new("session.prompt", json!({"sessionId": id, "mode": mode(*lane), "content": content(text)}))
        }
        // Whatever a sub-agent is sent becomes a turn of its own.
        Command::Prompt { lane: Lane::NextStep, .. } => return Err(RpcError::SteerRefused),
        Command::Prompt { to: Address { id, parent }, text, .. } => Call::new(
            "subagent.prompt",
            json!({"parentSessionId": parent, "childSessionId": id, "mode": "continuable", "content": content(text)}),
        ),
        Command::SelectModel { root, route } => Call::new(
            "session.selectModel",
            json!({"sessionId": root, "provider": route.provider, "model": route.model}),
        ),
        Command::Cancel { agent: Address { id, parent: None }, .. } => {
            Call::new("session.cancel", json!({"sessionId": id}))
        }
        Command::Cancel { agent: Address { id, parent }, .. } => Call::new(
            "subagent.interrupt",
            json!({"parentSessionId": parent, "childSessionId": id, "mode": "continuable"}),
        ),
        other => Call::new("session.updateQueue", queue_update(other).ok_or(RpcError::NoSuchCommand)?),
    })
}

pub(super) fn result(Pending { session, approval }: &Pending, settlement: &Settlement) -> Value {
    let decided =
        |outcome| json!({"ok": true, "value": {"sessionId": session, "approvalId": approval, "outcome": outcome}});
    match settlement {
        Settlement::Answers(answers) => {
            json!({"ok": true, "value": {"sessionId": session, "answer": {"answers": answers}}})
        }
        Settlement::Allow => decided("allowed-once"),
        Settlement::Refuse | Settlement::DeclinePackage => decided("rejected"),
        // The harness takes no other code, and drops the message.
        Settlement::TimeOut(_) | Settlement::Dismiss => {
            json!({"ok": false, "error": {"code": "cancelled", "message": "dismissed", "details": {}}})
        }
    }
}
