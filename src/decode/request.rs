//! Requests that wait for a person.

use serde_json::Value;

use super::text;
use crate::domain::SessionId;
use crate::domain::request::{Ask, Choice, Question, Request};

/// A question or an approval, as the harness hands it to its answerers.
pub fn request(id: &str, agent: SessionId, request: &Value) -> Request {
    let ask = match request.get("questions") {
        Some(list) => questions(list),
        None => {
            let reason = request.pointer("/displayReason/en").unwrap_or(&request["reason"]);
            Ask::Approval { tool: text(&request["toolName"]), reason: text(reason) }
        }
    };
    let call_id = ["/callId", "/wait/callId", "/questions/0/intent/callId"]
        .iter()
        .find_map(|path| request.pointer(path)?.as_str());
    Request { id: id.to_owned(), agent, call_id: call_id.map(str::to_owned), ask }
}

/// Lenient, since the model wrote these and a question that we drop would wait unseen.
pub fn questions(list: &Value) -> Ask {
    let list = list.as_array().map_or(&[][..], Vec::as_slice);
    match list {
        [only] if only["intent"]["kind"] == "plan-review" => {
            Ask::PlanReview { question: question(only), approve: text(&only["intent"]["approve"]) }
        }
        _ => Ask::Questions(list.iter().map(question).collect()),
    }
}

fn question(value: &Value) -> Question {
    let choice = |option: &Value| Choice { label: text(&option["label"]), description: text(&option["description"]) };
    Question {
        id: text(&value["id"]),
        header: text(&value["header"]),
        text: text(&value["question"]),
        detail: text(&value["detail"]),
        options: value["options"].as_array().into_iter().flatten().map(choice).collect(),
        multi_select: value["multiSelect"] == true,
    }
}
