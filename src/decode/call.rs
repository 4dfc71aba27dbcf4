//! Tool calls and their results.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::content::Content;
use super::mend_surrogates;
use super::results::{exit_status, gist};
use crate::domain::event::{Call, Change, Event, Outcome, Todo, is_shell};
use crate::domain::text::clipped;

/// Arguments that name what a call is about, the most telling first.
const SUBJECT_KEYS: [&str; 10] =
    ["command", "pattern", "file_path", "path", "url", "description", "objective", "job_id", "name", "code"];

/// `arguments` is JSON as the model wrote it, so it may be none.
pub fn call(id: String, tool: String, arguments: &str) -> Call {
    let mut changes = Vec::new();
    let (subject, canonical) = match serde_json::from_str::<Value>(&mend_surrogates(arguments)) {
        Ok(mut value) => {
            if let (true, Some(fields)) = (is_shell(&tool), value.as_object_mut()) {
                // Free text that a looping model rewords each time.
                fields.remove("description");
            }
            changes.extend(asked_change(&value));
            value.sort_all_objects();
            let canonical = value.to_string();
            let subject = todo_list(&value).unwrap_or_else(|| subject(&value).unwrap_or(&canonical).to_owned());
            (clipped(&subject), canonical)
        }
        Err(_) => (clipped(arguments), arguments.to_owned()),
    };
    let (seed, mut bytes) = (xxh3_64(tool.as_bytes()), canonical.into_bytes());
    let fingerprint = xxh3_64_with_seed(&bytes, seed);
    bytes.retain(|byte| !byte.is_ascii_digit());
    let shape = xxh3_64_with_seed(&bytes, seed);
    Call { id, tool, fingerprint, shape, subject, arguments: clipped(arguments), nested: false, changes }
}

/// The file tools differ only in what they call their arguments.
fn asked_change(arguments: &Value) -> Option<Change> {
    let first = |keys: &[&str]| keys.iter().find_map(|key| arguments[key].as_str()).map(clipped);
    let (path, new) = (first(&["file_path", "path"])?, first(&["content", "new_string", "new_str", "file_text"])?);
    Some(Change { path, old: first(&["old_string", "old_str"]).unwrap_or_default(), new })
}

/// A result's `meta`, or a view of it that the harness made for its own page.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Diffs {
    card: Option<String>,
    diffs: Vec<DiffData>,
    view: Option<Box<Diffs>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DiffData {
    path: String,
    old_text: Option<String>,
    new_text: Option<String>,
}

impl Diffs {
    /// Each tool has a `meta` of its own, and one that is no diff must not cost the result.
    fn of(json: &RawValue) -> Self {
        json.get().contains("\"diffs\"").then(|| serde_json::from_str(json.get()).ok()).flatten().unwrap_or_default()
    }

    fn changes(self) -> Vec<Change> {
        let text = |text: Option<String>| clipped(&text.unwrap_or_default());
        self.diffs
            .into_iter()
            .map(|diff| Change { path: diff.path, old: text(diff.old_text), new: text(diff.new_text) })
            .collect()
    }
}

/// A `card: "diff"` view beside an event wins over what the event itself tells.
pub fn apply_view(event: &mut Event, view: &RawValue) {
    let mut view = Diffs::of(view);
    let view = view.view.take().map_or(view, |inner| *inner);
    if view.card.as_deref() == Some("diff") && !view.diffs.is_empty() {
        event.set_changes(view.changes());
    }
}

/// Its progress, and then a line for each item.
fn todo_list(arguments: &Value) -> Option<String> {
    let todos = Vec::<Todo>::deserialize(arguments.get("todos")?).ok()?;
    Some([Todo::progress(&todos)].into_iter().chain(todos.iter().map(Todo::line)).collect::<Vec<_>>().join("\n"))
}

fn subject(arguments: &Value) -> Option<&str> {
    let question = || arguments.pointer("/questions/0/question")?.as_str();
    let plan = || arguments["plan"].as_str()?.lines().next();
    SUBJECT_KEYS
        .iter()
        .find_map(|key| arguments[key].as_str())
        .or_else(question)
        .or_else(plan)
        .or_else(|| arguments["meta"]["description"].as_str())
}

#[derive(Deserialize)]
pub(super) struct ResultData<'a> {
    #[serde(borrow)]
    message: ResultMessage<'a>,
    #[serde(borrow)]
    meta: Option<&'a RawValue>,
    error: Option<ErrorData>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultMessage<'a> {
    tool_call_id: Option<String>,
    #[serde(default)]
    is_error: bool,
    #[serde(borrow, default)]
    content: Content<'a>,
}

#[derive(Deserialize)]
struct ErrorData {
    code: Option<String>,
}

impl From<ResultData<'_>> for Outcome {
    fn from(ResultData { message, meta, error }: ResultData<'_>) -> Self {
        Self { changes: meta.map(|meta| Diffs::of(meta).changes()).unwrap_or_default(), ..outcome(message, error) }
    }
}

fn outcome(message: ResultMessage, error: Option<ErrorData>) -> Outcome {
    let (call_id, is_error, content) = match message.tool_call_id {
        Some(call_id) => (call_id, message.is_error, message.content),
        None => message.content.nested_result().unwrap_or_default(),
    };
    let text = content.text();
    let exit = exit_status(&text);
    Outcome {
        call_id,
        digest: xxh3_64(text.as_bytes()),
        gist: gist(&text),
        lines: text.lines().count(),
        is_error,
        code: error.and_then(|error| error.code),
        exit,
        text: clipped(&text),
        changes: Vec::new(),
    }
}

/// A call that code made inside `run_code`, at its start or with its result.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NestedData<'a> {
    sub_call_id: String,
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(default)]
    is_error: bool,
    #[serde(borrow, default)]
    content: Content<'a>,
    error: Option<ErrorData>,
}

impl NestedData<'_> {
    pub fn call(self) -> Call {
        Call { nested: true, ..call(self.sub_call_id, self.name, self.arguments.map_or("{}", RawValue::get)) }
    }

    pub fn outcome(self) -> Outcome {
        outcome(
            ResultMessage { tool_call_id: Some(self.sub_call_id), is_error: self.is_error, content: self.content },
            self.error,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn print(tool: &str, arguments: &str) -> u64 {
        call(String::new(), tool.into(), arguments).fingerprint
    }

    #[test]
    fn identical_means_same_tool_and_complete_arguments() {
        assert_eq!(print("x", r#"{"a":1,"b":{"c":2,"d":3}}"#), print("x", r#"{ "b": {"d":3,"c":2}, "a": 1 }"#));
        assert_eq!(print("bash", r#"{"command":"true","description":"a"}"#), print("bash", r#"{"command":"true"}"#));
        assert_ne!(print("subagent", r#"{"description":"a"}"#), print("subagent", r#"{"description":"b"}"#));
        assert_ne!(print("read", "{}"), print("glob", "{}"));
        assert_ne!(print("x", "{not json"), print("x", "{nor this"));
        let long = |end| format!(r#"{{"command":"{}{end}"}}"#, "x".repeat(300_000));
        assert_ne!(print("bash", &long(1)), print("bash", &long(2)));
    }
}
