//! Commands as methods and arguments. An absent field is left out: the harness refuses `null`.

use serde_json::{Value, json};

use crate::domain::SessionId;
use crate::domain::command::{Address, Command};
use crate::domain::request::Settlement;
use crate::rpc::call::Call;
use crate::rpc::shapes::{content, mode, queue_update};

pub(super) fn encode(command: &Command, client_id: &str) -> Option<Call<'static>> {
    let requesting = |method, request: Value| Call::new(method, json!({"request": request}));
    Some(match command {
        Command::Prompt { to: Address { id, parent: None }, request_id, lane, text } => requesting(
            "session/prompt",
            json!({"requestId": request_id, "sessionId": id, "mode": mode(*lane), "content": content(text)}),
        ),
        Command::Prompt { to: Address { id, parent: Some(parent) }, request_id, lane, text } => requesting(
            "subagents/prompt",
            json!({
                "requestId": request_id, "parentSessionId": parent, "childSessionId": id,
                "mode": "continuable", "delivery": mode(*lane), "content": content(text),
            }),
        ),
        Command::SelectModel { root, route } => requesting(
            "session/selectModel",
            json!({"sessionId": root, "provider": route.provider, "model": route.model}),
        ),
        Command::Cancel { agent: Address { id, parent: None }, .. } => {
            requesting("session/cancel", json!({"sessionId": id}))
        }
        Command::KillJob { owner, job } => requesting("job/kill", json!({"sessionId": owner, "jobId": job})),
        Command::Settle { request, with } => {
            Call::new("$events/result", json!({"clientId": client_id, "eventId": request, "outcome": outcome(with)}))
        }
        other => requesting("session/updateQueue", queue_update(other)?),
    })
}

/// The ways to stop a sub-agent, the older first. A harness has one of them.
pub(super) fn interruptions(child: &SessionId, parent: &SessionId) -> [Call<'static>; 2] {
    [
        Call::new(
            "subagents/interruptByParent",
            json!({"childSessionId": child, "parentSessionId": parent, "mode": "continuable"}),
        ),
        Call::new("subagents/interruptByUser", json!({"childSessionId": child})),
    ]
}

fn outcome(settlement: &Settlement) -> Value {
    let rejected = |code, message: &str| json!({"kind": "rejected", "error": {"name": "UserQuestionError", "code": code, "message": message}});
    match settlement {
        Settlement::Answers(answers) => json!({"kind": "result", "value": {"answers": answers}}),
        Settlement::Allow => json!({"kind": "result", "value": "allowed-once"}),
        Settlement::Refuse | Settlement::DeclinePackage => json!({"kind": "result", "value": "rejected"}),
        Settlement::TimeOut(message) => rejected("ASK_TIMEOUT", message),
        Settlement::Dismiss => rejected("ASK_CANCELLED", "the question was dismissed"),
    }
}
