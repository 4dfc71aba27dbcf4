//! Commands as methods and arguments. An absent field is left out: the harness refuses `null`.

use serde_json::{Value, json};

use crate::domain::SessionId;
use crate::domain::command::{Address, Command};
use crate::domain::message::Lane;
use crate::domain::request::Settlement;

pub(super) fn encode(command: &Command, client_id: &str) -> Option<(&'static str, Value)> {
    Some(match command {
        Command::Inject { .. } => return None,
        Command::Prompt { to, request_id, lane, text } => {
            let mode = if *lane == Lane::NextStep { "steer" } else { "queue" };
            let content = json!([{"type": "text", "text": text}]);
            match &to.parent {
                None => {
                    let request =
                        json!({"requestId": request_id, "sessionId": to.id, "mode": mode, "content": content});
                    ("session/prompt", json!({"request": request}))
                }
                Some(parent) => {
                    let request = json!({
                        "requestId": request_id, "parentSessionId": parent, "childSessionId": to.id,
                        "mode": "continuable", "delivery": mode, "content": content,
                    });
                    ("subagents/prompt", json!({"request": request}))
                }
            }
        }
        Command::Withdraw { from, message_id } => update_queue(from, message_id, json!({"kind": "remove"})),
        Command::Promote { root, message_id } => update_queue(root, message_id, json!({"kind": "steer"})),
        Command::Rewrite { root, message_id, text } => {
            update_queue(root, message_id, json!({"kind": "edit", "content": [{"type": "text", "text": text}]}))
        }
        Command::SelectModel { root, route } => (
            "session/selectModel",
            json!({"request": {"sessionId": root, "provider": route.provider, "model": route.model}}),
        ),
        Command::PauseGoal { root, id, revision } => {
            ("goals/pause", json!({"agentId": root, "ref": {"id": id, "revision": revision}}))
        }
        Command::Settle { request, with: Settlement::DeclinePackage } => (
            "dynamicCordisRunner/resolveRequestRun",
            json!({"requestId": request, "resolution": {"ok": false, "reason": "rejected"}}),
        ),
        Command::Cancel { agent: Address { id, parent: None }, .. } => {
            ("session/cancel", json!({"request": {"sessionId": id}}))
        }
        Command::Cancel { agent: Address { id, parent: Some(parent) }, .. } => (
            "subagents/interruptByParent",
            json!({"childSessionId": id, "parentSessionId": parent, "mode": "continuable"}),
        ),
        Command::Settle { request, with } => {
            ("$events/result", json!({"clientId": client_id, "eventId": request, "outcome": outcome(with)}))
        }
        Command::ResumeGoal { root, id, revision } => {
            ("goals/resume", json!({"agentId": root, "ref": {"id": id, "revision": revision}}))
        }
    })
}

fn update_queue(root: &SessionId, message_id: &str, action: Value) -> (&'static str, Value) {
    ("session/updateQueue", json!({"request": {"sessionId": root, "itemId": message_id, "action": action}}))
}

fn outcome(settlement: &Settlement) -> Value {
    match settlement {
        Settlement::Answers(answers) => json!({"kind": "result", "value": {"answers": answers}}),
        Settlement::Allow => json!({"kind": "result", "value": "allowed-once"}),
        Settlement::Refuse | Settlement::DeclinePackage => json!({"kind": "result", "value": "rejected"}),
        Settlement::TimeOut(message) => {
            json!({"kind": "rejected", "error": {"name": "UserQuestionError", "code": "ASK_TIMEOUT", "message": message}})
        }
    }
}
