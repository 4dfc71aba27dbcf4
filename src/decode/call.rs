//! Tool calls and their results.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::content::Content;
use super::mend_surrogates;
use crate::domain::event::{Call, Change, Event, Outcome, is_shell};
use crate::domain::text::clipped;

/// Arguments that name what a call is about, the most telling first.
const SUBJECT_KEYS: [&str; 10] =
    ["command", "pattern", "file_path", "path", "url", "description", "objective", "job_id", "name", "code"];

/// `arguments` is JSON as the model wrote it, so it may be none.
pub fn call(id: String, tool: String, arguments: &str) -> Call {
    let mut hasher = Xxh3Default::new();
    hasher.update(tool.as_bytes());
    hasher.update(b"\0");
    let mut changes = Vec::new();
    let subject = match serde_json::from_str::<Value>(&mend_surrogates(arguments)) {
        Ok(mut value) => {
            if let (true, Some(fields)) = (is_shell(&tool), value.as_object_mut()) {
                // Free text that a looping model rewords each time.
                fields.remove("description");
            }
            changes.extend(asked_change(&value));
            value.sort_all_objects();
            let canonical = value.to_string();
            hasher.update(canonical.as_bytes());
            clipped(subject(&value).unwrap_or(&canonical))
        }
        Err(_) => {
            hasher.update(arguments.as_bytes());
            clipped(arguments)
        }
    };
    Call { id, tool, fingerprint: hasher.digest(), subject, arguments: clipped(arguments), nested: false, changes }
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

fn subject(arguments: &Value) -> Option<&str> {
    let question = || arguments.pointer("/questions/0/question")?.as_str();
    let todo = || arguments["todos"].as_array()?.iter().find(|todo| todo["status"] != "completed")?["content"].as_str();
    let plan = || arguments["plan"].as_str()?.lines().next();
    SUBJECT_KEYS
        .iter()
        .find_map(|key| arguments[key].as_str())
        .or_else(question)
        .or_else(todo)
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
    Outcome {
        call_id,
        digest: xxh3_64(text.as_bytes()),
        lines: text.lines().count(),
        is_error,
        code: error.and_then(|error| error.code),
        exit: exit_status(&text),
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

/// A shell result's last line is the only place that holds it. Death by a signal counts as -1.
fn exit_status(text: &str) -> Option<i32> {
    let note = text.trim_end().rsplit('\n').next()?.strip_prefix('[')?.strip_suffix(']')?;
    if note.starts_with("killed by signal") { Some(-1) } else { note.strip_prefix("exit code: ")?.parse().ok() }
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

    #[test]
    fn the_exit_status_is_the_last_line_alone() {
        let texts =
            ["hi\n[exit code: 3]", "[exit code: 3]\nmore", "said [exit code: 3]", "[killed by signal: SIGKILL]"];
        assert_eq!(texts.map(exit_status), [Some(3), None, None, Some(-1)]);
    }
}
